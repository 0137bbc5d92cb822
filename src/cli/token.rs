//! `tangere token`: makes a bearer token, and adds its digest to a server's token file.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::{Failure, print};
use crate::server::access::{Role, Scope, add_token};

const LONGEST: Duration = Duration::from_secs(100 * 366 * 86_400);

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Who will hold it, for the server's log
    name: String,

    /// What it allows: watch, touch or edit
    #[arg(long)]
    role: Role,

    /// How long it lasts, such as 8h or 30d [default: until it is deleted]
    #[arg(long, value_name = "TIME", value_parser = lifetime)]
    expires_in: Option<Duration>,

    /// A tool that its devices may hold, and then nothing else; may be repeated [default: anything]
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,

    /// The server's file of tokens, which gains the digest. It is made if it is missing
    #[arg(long, env = "TANGERE_TOKENS", value_name = "FILE")]
    #[arg(hide_env_values = true)]
    tokens: PathBuf,
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).ok();
    (time.filter(|it| *it <= LONGEST))
        .ok_or("give a time with its unit, such as 8h or 30d, up to 100y")
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let scope = Scope {
        expires: arguments.expires_in.map(|it| SystemTime::now() + it),
        tools: arguments.tools.clone(),
        token: None,
    };
    print(add_token(&arguments.tokens, &arguments.name, arguments.role, &scope)?.reveal())
}
