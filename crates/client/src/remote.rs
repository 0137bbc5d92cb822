//! A server's address and credentials, and opening a gRPC channel to it.

use std::error::Error as Cause;
use std::net::IpAddr;
use std::time::Duration;
use std::{fmt, io};

use tokio_rustls::rustls;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Endpoint;
use tonic::{Request, Status};

use super::credentials::invalid;
use super::{Credentials, Error, ErrorKind};
use crate::transport::Address;

/// Just over the time after which the server gives up on a silent device, and frees its tool.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(6);
/// A connection with a call open is pinged after this much silence, and given up after as much again.
const KEEPALIVE: Duration = Duration::from_secs(10);

/// A connection that sends the token with every call.
pub type Channel = InterceptedService<tonic::transport::Channel, Bearer>;

/// The `authorization` header, if there is one.
#[derive(Clone)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(value) = self.0.clone() {
            request.metadata_mut().insert("authorization", value);
        }
        Ok(request)
    }
}

/// It displays as its address.
#[derive(Clone)]
pub struct Remote {
    address: Address,
    endpoint: Endpoint,
    bearer: Bearer,
}

impl Remote {
    /// Reads and checks the credentials, but does not connect.
    pub fn new(address: Address, credentials: &Credentials) -> Result<Self, Error> {
        let token = credentials.read_token()?;
        let (uri, tls) = match (&address, credentials.read_tls()?) {
            (Address::Unix(_), _) => (address.to_string(), None),
            (Address::Tcp(_), Some(tls)) => (format!("https://{address}"), Some(tls)),
            (Address::Tcp(host), None) => {
                if token.is_some() && !credentials.plaintext_token && !is_loopback(host) {
                    return Err(invalid(format!(
                        "anybody on the way to {address} could read the token; \
                         use TLS with --server-ca, or accept that with --plaintext-token"
                    )));
                }
                (format!("http://{address}"), None)
            }
        };
        let misnamed = |_| {
            invalid(format!(
                "the host of {address}, or --server-name, is no name"
            ))
        };
        let mut endpoint = (Endpoint::from_shared(uri).map_err(misnamed)?)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE);
        if let Some(tls) = tls {
            endpoint = endpoint.tls_config(tls).map_err(misnamed)?;
        }
        let header = token.map(|token| format!("Bearer {}", token.reveal()).parse());
        let mut header: Option<AsciiMetadataValue> = header.transpose().map_err(invalid)?;
        // Keeps it out of `Debug` output, and out of HTTP/2's compression tables.
        header.iter_mut().for_each(|it| it.set_sensitive(true));
        Ok(Self {
            address,
            endpoint,
            bearer: Bearer(header),
        })
    }

    pub(super) fn parse(address: &str, credentials: &Credentials) -> Result<Self, Error> {
        Self::new(address.parse().map_err(invalid)?, credentials)
    }

    pub(super) fn silent(&self) -> Error {
        Error::unavailable(format!("{self} did not answer in {CONNECT_TIMEOUT:?}"))
    }

    /// Connects.
    pub async fn channel(&self) -> Result<Channel, Error> {
        let channel = self
            .endpoint
            .connect()
            .await
            .map_err(|error| self.unreachable(&error))?;
        Ok(InterceptedService::new(channel, self.bearer.clone()))
    }

    /// Why a connection's first call failed. A server that dislikes a client's TLS, or its lack,
    /// may only hang up.
    pub fn refusal(&self, status: Status) -> Error {
        // Only a failure of the transport has a source.
        match status.source() {
            Some(cause) => self.unreachable(cause),
            None => Error::of(status),
        }
    }

    fn unreachable(&self, error: &(dyn Cause + 'static)) -> Error {
        let causes = std::iter::successors(Some(error), |&it| it.source());
        let tls = (causes.clone())
            .find_map(|it| it.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref());
        if let Some(cause) = tls {
            let remedy = match cause {
                rustls::Error::InvalidCertificate(_) => "check --server-ca and --server-name",
                rustls::Error::AlertReceived(_) => "check --client-cert and --client-key",
                _ => "if the server has no TLS, leave out --server-ca",
            };
            let message = format!("TLS with {self} failed: {cause}; {remedy}");
            return Error::new(ErrorKind::Denied, message);
        }
        let remedy = match self.endpoint.uri().scheme_str() {
            Some("https") => "It must have TLS, and may need --client-cert",
            _ => "If it has TLS, give --server-ca",
        };
        Error::unavailable(format!(
            "cannot reach {self}: {}; is `tangere serve` listening there? {remedy}",
            causes.last().unwrap_or(error)
        ))
    }
}

/// Judged by the text alone, since a name may resolve differently on connecting.
fn is_loopback(address: &str) -> bool {
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
    let number = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || number.is_ok_and(|it| it.to_canonical().is_loopback())
}

impl fmt::Display for Remote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(out)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Remote({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_leaves_the_machine_in_the_clear_only_on_request() {
        let credentials = Credentials::new().token("a-secret");
        // Nothing connects: the address is only judged.
        for (address, local) in [
            ("127.0.0.1:1", true),
            ("[::1]:1", true),
            ("LOCALHOST:1", true),
            ("unix:socket", true),
            ("192.0.2.1:1", false),
            ("localhost.invalid:1", false),
            ("127.0.0.1.invalid:1", false),
            ("127.0.0.1:1@other.invalid:1", false),
        ] {
            let remote = |credentials| Remote::new(address.parse().unwrap(), credentials);
            let outcome = remote(&credentials);
            assert_eq!(outcome.is_ok(), local, "{address}");
            assert!(!format!("{outcome:?} {credentials:?}").contains("a-secret"));
            let accepted = credentials.clone().plaintext_token();
            remote(&accepted).unwrap();
        }
    }
}
