//! Where a server listens: a TCP port or a Unix socket.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Deserialize;
use tangere_common::quoted;

/// `HOST:PORT` or `unix:PATH`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Address {
    Tcp(String),
    Unix(PathBuf),
}

impl Address {
    /// Where this machine reaches a server that is bound here, which may be to every interface.
    pub fn reached_locally(&self) -> Self {
        match self.to_string().rsplit_once(':') {
            Some(("0.0.0.0", port)) => Self::Tcp(format!("127.0.0.1:{port}")),
            Some(("[::]", port)) => Self::Tcp(format!("[::1]:{port}")),
            _ => self.clone(),
        }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let path = text.strip_prefix("unix://").or(text.strip_prefix("unix:"));
        let has_port = |(host, port): (&str, &str)| {
            !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok()
        };
        match path {
            Some(path) if !path.is_empty() => Ok(Self::Unix(path.into())),
            None if text.rsplit_once(':').is_some_and(has_port) => Ok(Self::Tcp(text.to_owned())),
            _ => Err(format!(
                "{} is not an address; write HOST:PORT, such as 127.0.0.1:50051, or unix:PATH",
                quoted(text)
            )),
        }
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(out, "{address}"),
            Self::Unix(path) => write!(out, "unix:{}", path.display()),
        }
    }
}
