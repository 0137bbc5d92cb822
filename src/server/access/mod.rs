//! Access control: TLS, tokens, roles and rate limits. All listeners share one [`Gate`].

mod caller;
mod gate;
mod guarded;
mod keys;
mod peer;
mod places;
mod rate_limiter;
mod roles;
mod scope;
mod tls;
mod tokens;

use std::net::IpAddr;
use std::path::PathBuf;

pub(crate) use caller::CallPermit;
pub(crate) use gate::Gate;
pub(crate) use guarded::Guarded;
pub(crate) use peer::Peer;
pub(crate) use places::{Place, Places};
pub(crate) use rate_limiter::RateLimiter;
pub(crate) use roles::Role;
pub(crate) use scope::Scope;
pub(crate) use tangere_client::transport::{Token, read_secret, redacted};
use tangere_scene::import::{InputError, Problem};
pub(crate) use tokens::add_token;

use super::Address;

/// What guards a server. It names the files that hold secrets, and holds none itself.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Access {
    pub(crate) tls_cert: Option<PathBuf>,
    pub(crate) tls_key: Option<PathBuf>,
    /// Whose certificates clients must show.
    pub(crate) tls_client_ca: Option<PathBuf>,
    pub(crate) tokens: Option<PathBuf>,
    /// What a client's certificate allows, where there are no tokens.
    pub(crate) certificate_role: Role,
    /// Whether to listen beyond loopback without TLS and credentials.
    pub(crate) insecure: bool,
    /// Where probes may ask about health, and nothing else.
    pub(crate) health_listen: Option<Address>,
    pub(crate) limits: Limits,
}

/// All but the first are for each caller: a token, or else a certificate, or else a connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limits {
    pub(crate) connections: usize,
    pub(crate) calls: usize,
    pub(crate) calls_per_second: f64,
    pub(crate) messages_per_second: f64,
}

impl Access {
    fn has_credentials(&self) -> bool {
        self.tokens.is_some() || self.tls_client_ca.is_some()
    }

    /// Refuses an address that it would not be safe to listen on, or else says what `insecure`
    /// excuses there, if anything. A Unix socket has no `host`.
    pub(super) fn judge(
        &self,
        address: &Address,
        host: Option<IpAddr>,
    ) -> Result<Option<String>, InputError> {
        let Some(host) = host else {
            return match self.has_credentials() && self.tokens.is_none() {
                true => Err(Problem::new(format!(
                    "{address} has no TLS, so no client could show a certificate; add --tokens"
                )))?,
                false => Ok(None),
            };
        };
        let (tls, credentials) = (
            "TLS (--tls-cert and --tls-key)",
            "credentials (--tokens or --tls-client-ca)",
        );
        let lacking = match (self.tls_cert.is_some(), self.has_credentials()) {
            _ if host.to_canonical().is_loopback() => return Ok(None),
            (true, true) => return Ok(None),
            (true, false) => credentials.to_owned(),
            (false, true) => tls.to_owned(),
            (false, false) => format!("{tls} and {credentials}"),
        };
        match self.insecure {
            true => Ok(Some(lacking)),
            false => Err(Problem::new(format!(
                "other machines can reach {address}, and could move the devices; \
                 set up {lacking}, or accept that with --insecure"
            )))?,
        }
    }
}

impl Default for Access {
    fn default() -> Self {
        Self {
            tls_cert: None,
            tls_key: None,
            tls_client_ca: None,
            tokens: None,
            certificate_role: Role::Touch,
            insecure: false,
            health_listen: None,
            limits: Limits {
                connections: 256,
                calls: 100,
                calls_per_second: 2000.0,
                messages_per_second: 50_000.0,
            },
        }
    }
}
