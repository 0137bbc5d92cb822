//! The settings of every command that listens: TLS, credentials and limits.

use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use serde::Deserialize;

use super::within::Within;
use crate::server::Address;
use crate::server::access::{Access, Role};

const HEADING: &str = "Guarding the listeners";

/// What one source says: the flags and the environment, or a file's `[access]` table.
#[derive(clap::Args, Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AccessChoices {
    /// Serve TLS, with the chain of certificates in this PEM file
    #[arg(long, env = "TANGERE_TLS_CERT", value_name = "FILE")]
    #[arg(help_heading = HEADING, hide_env_values = true)]
    tls_cert: Option<PathBuf>,

    /// That certificate's key
    #[arg(long, env = "TANGERE_TLS_KEY", value_name = "FILE")]
    #[arg(help_heading = HEADING, hide_env_values = true)]
    tls_key: Option<PathBuf>,

    /// Require of each client a certificate from an authority in this PEM file
    #[arg(long, env = "TANGERE_TLS_CLIENT_CA", value_name = "FILE")]
    #[arg(help_heading = HEADING, hide_env_values = true)]
    tls_client_ca: Option<PathBuf>,

    /// Require of each call a token from this file, which `tangere token` writes
    #[arg(long, env = "TANGERE_TOKENS", value_name = "FILE")]
    #[arg(help_heading = HEADING, hide_env_values = true)]
    tokens: Option<PathBuf>,

    /// What a client's certificate allows without --tokens: watch, touch or edit [default: touch]
    #[arg(long, env = "TANGERE_CERTIFICATE_ROLE", value_name = "ROLE")]
    #[arg(help_heading = HEADING)]
    certificate_role: Option<Role>,

    /// Listen beyond loopback even without TLS and credentials [default: false]
    #[arg(long, env = "TANGERE_INSECURE", value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(help_heading = HEADING, value_parser = BoolishValueParser::new())]
    insecure: Option<bool>,

    /// Also answer health probes here, with no TLS and no credentials
    #[arg(long, env = "TANGERE_HEALTH_LISTEN", value_name = "ADDRESS")]
    #[arg(help_heading = HEADING)]
    health_listen: Option<Address>,

    /// The most connections at once [default: 256]
    #[arg(long, env = "TANGERE_MAX_CONNECTIONS", value_name = "COUNT")]
    #[arg(help_heading = HEADING)]
    max_connections: Option<Within<1, 10_000>>,

    /// The most calls and streams that one caller may have open [default: 100]
    #[arg(long, env = "TANGERE_MAX_CALLS", value_name = "COUNT")]
    #[arg(help_heading = HEADING)]
    max_calls: Option<Within<1, 10_000>>,

    /// The most calls that one caller may begin in a second [default: 2000]
    #[arg(long, env = "TANGERE_MAX_CALLS_PER_SECOND", value_name = "RATE")]
    #[arg(help_heading = HEADING)]
    max_calls_per_second: Option<Within<1, 1_000_000>>,

    /// The most messages that one caller may send in a second [default: 50000]
    #[arg(long, env = "TANGERE_MAX_MESSAGES_PER_SECOND", value_name = "RATE")]
    #[arg(help_heading = HEADING)]
    max_messages_per_second: Option<Within<100, 10_000_000>>,
}

impl AccessChoices {
    /// These choices over the defaults, for a command that reads no file of settings.
    pub(super) fn settle(&self) -> Access {
        self.over(&Access::default())
    }

    pub(super) fn over(&self, below: &Access) -> Access {
        let path = |own: &Option<PathBuf>, below: &Option<PathBuf>| own.clone().or(below.clone());
        let mut limits = below.limits;
        limits.connections = (self.max_connections).map_or(limits.connections, |it| it.0 as usize);
        limits.calls = self.max_calls.map_or(limits.calls, |it| it.0 as usize);
        limits.calls_per_second =
            (self.max_calls_per_second).map_or(limits.calls_per_second, |it| it.0);
        limits.messages_per_second =
            (self.max_messages_per_second).map_or(limits.messages_per_second, |it| it.0);
        Access {
            tls_cert: path(&self.tls_cert, &below.tls_cert),
            tls_key: path(&self.tls_key, &below.tls_key),
            tls_client_ca: path(&self.tls_client_ca, &below.tls_client_ca),
            tokens: path(&self.tokens, &below.tokens),
            certificate_role: self.certificate_role.unwrap_or(below.certificate_role),
            insecure: self.insecure.unwrap_or(below.insecure),
            health_listen: self.health_listen.clone().or(below.health_listen.clone()),
            limits,
        }
    }

    /// Makes the paths that a file of settings gives relative to that file.
    pub(super) fn anchor(&mut self, file: &Path) {
        let paths = [
            &mut self.tls_cert,
            &mut self.tls_key,
            &mut self.tls_client_ca,
            &mut self.tokens,
        ];
        for path in paths.into_iter().flatten() {
            *path = file.with_file_name(&path);
        }
    }
}
