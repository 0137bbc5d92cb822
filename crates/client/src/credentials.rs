//! [`Credentials`]: a client's bearer token and TLS files.

use std::path::{Path, PathBuf};
use std::{env, fmt};

use tangere_common::InputError;
use tonic::transport::{ClientTlsConfig, Identity};

use super::{Error, ErrorKind};
use crate::transport::{Token, read_authorities, read_identity, read_secret};

/// A token, and the files for TLS. By default there are none, which suits a server on loopback.
///
/// Files are read once, on connecting. `Debug` shows no secret.
///
/// ```no_run
/// use tangere_client::{Attach, Credentials};
///
/// let credentials = Credentials::new().server_ca("ca.pem").token_file("arm.token");
/// let connection = Attach::tool("peg").connect_with("lab.example.org:50051", &credentials)?;
/// # Ok::<(), tangere_client::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Credentials {
    token: Option<Source>,
    server_ca: Option<PathBuf>,
    server_name: Option<String>,
    client_cert: Option<PathBuf>,
    client_key: Option<PathBuf>,
    pub(super) plaintext_token: bool,
}

#[derive(Clone)]
enum Source {
    Text(String),
    File(PathBuf),
}

impl Credentials {
    /// No token and no TLS.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the `tangere` commands read: `TANGERE_TOKEN_FILE` or else `TANGERE_TOKEN`,
    /// `TANGERE_SERVER_CA`, `TANGERE_SERVER_NAME`, `TANGERE_CLIENT_CERT`, `TANGERE_CLIENT_KEY` and
    /// `TANGERE_PLAINTEXT_TOKEN`. An empty variable counts as not set.
    pub fn from_environment() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let path = |name| variable(name).map(PathBuf::from);
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let is_yes = |value: String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
        let token_file = path("TANGERE_TOKEN_FILE").map(Source::File);
        Self {
            token: token_file.or_else(|| text("TANGERE_TOKEN").map(Source::Text)),
            server_ca: path("TANGERE_SERVER_CA"),
            server_name: text("TANGERE_SERVER_NAME"),
            client_cert: path("TANGERE_CLIENT_CERT"),
            client_key: path("TANGERE_CLIENT_KEY"),
            plaintext_token: text("TANGERE_PLAINTEXT_TOKEN").is_some_and(is_yes),
        }
    }

    /// Sends this bearer token with every call.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(Source::Text(token.into()));
        self
    }

    /// Sends the token that this file holds.
    pub fn token_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.token = Some(Source::File(path.into()));
        self
    }

    /// Uses TLS, and trusts only the authorities in this PEM file. A Unix socket never has TLS.
    pub fn server_ca(mut self, path: impl Into<PathBuf>) -> Self {
        self.server_ca = Some(path.into());
        self
    }

    /// The name that the server's certificate must have, in place of the address's host.
    pub fn server_name(mut self, name: impl Into<String>) -> Self {
        self.server_name = Some(name.into());
        self
    }

    /// Shows the certificate in this PEM file, for mutual TLS.
    pub fn client_cert(mut self, path: impl Into<PathBuf>) -> Self {
        self.client_cert = Some(path.into());
        self
    }

    /// The PEM file with that certificate's key.
    pub fn client_key(mut self, path: impl Into<PathBuf>) -> Self {
        self.client_key = Some(path.into());
        self
    }

    /// Lets a token leave this machine without TLS, for a network that encrypts by itself.
    pub fn plaintext_token(mut self) -> Self {
        self.plaintext_token = true;
        self
    }

    pub(super) fn read_token(&self) -> Result<Option<Token>, Error> {
        let read = |path: &Path| Token::parse(&read_secret(path)?).map_err(|it| it.in_file(path));
        let token = self.token.as_ref().map(|source| match source {
            Source::Text(text) => Token::parse(text).map_err(InputError::from),
            Source::File(path) => read(path),
        });
        token.transpose().map_err(invalid)
    }

    pub(super) fn read_tls(&self) -> Result<Option<ClientTlsConfig>, Error> {
        let pair = match (&self.client_cert, &self.client_key) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err(invalid("give both --client-cert and --client-key")),
        };
        let Some(authorities) = &self.server_ca else {
            return match pair.is_some() || self.server_name.is_some() {
                true => Err(invalid("TLS needs --server-ca, to know the server by")),
                false => Ok(None),
            };
        };
        let roots = read_authorities(authorities).map_err(invalid)?.roots;
        let mut config = ClientTlsConfig::new().trust_anchors(roots);
        if let Some(name) = &self.server_name {
            config = config.domain_name(name);
        }
        if let Some((certificate, key)) = pair {
            let (_, [certificate, key]) = read_identity(certificate, key).map_err(invalid)?;
            config = config.identity(Identity::from_pem(certificate, key));
        }
        Ok(Some(config))
    }
}

pub(super) fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, message.to_string())
}

impl fmt::Debug for Credentials {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Credentials")
            .field("has_token", &self.token.is_some())
            .field("server_ca", &self.server_ca)
            .field("server_name", &self.server_name)
            .field("client_cert", &self.client_cert)
            .finish_non_exhaustive()
    }
}
