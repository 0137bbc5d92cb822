//! The flags of every command that connects to a server.

use std::path::PathBuf;

use tangere_client::{Credentials, Remote};

use super::Failure;
use crate::server::Address;

const HEADING: &str = "Credentials for the server";

/// Which server, and with what credentials.
#[derive(clap::Args)]
pub(super) struct RemoteFlags {
    /// The server: HOST:PORT or unix:PATH
    #[arg(long, global = true, value_name = "ADDRESS")]
    #[arg(default_value = "127.0.0.1:50051")]
    server: Address,

    #[command(flatten)]
    credentials: CredentialFlags,
}

impl RemoteFlags {
    pub(super) fn remote(&self) -> Result<Remote, Failure> {
        self.credentials.remote(self.server.clone())
    }
}

/// No flag takes a token itself, since every user of a machine can read a command line.
#[derive(clap::Args)]
pub(super) struct CredentialFlags {
    /// A file that holds a bearer token [env: TANGERE_TOKEN_FILE, or the token in TANGERE_TOKEN]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    token_file: Option<PathBuf>,

    /// Use TLS, and trust the authorities in this PEM file [env: TANGERE_SERVER_CA]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    server_ca: Option<PathBuf>,

    /// The name in the server's certificate, if not the address's host [env: TANGERE_SERVER_NAME]
    #[arg(long, global = true, value_name = "NAME", help_heading = HEADING)]
    server_name: Option<String>,

    /// A certificate to show, for mutual TLS [env: TANGERE_CLIENT_CERT]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    client_cert: Option<PathBuf>,

    /// That certificate's key [env: TANGERE_CLIENT_KEY]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    client_key: Option<PathBuf>,

    /// Let the token leave this machine without TLS [env: TANGERE_PLAINTEXT_TOKEN]
    #[arg(long, global = true, help_heading = HEADING)]
    plaintext_token: bool,
}

impl CredentialFlags {
    /// The flags override the environment.
    pub(super) fn remote(&self, server: Address) -> Result<Remote, Failure> {
        let mut all = Credentials::from_environment();
        all = self.token_file.iter().fold(all, Credentials::token_file);
        all = self.server_ca.iter().fold(all, Credentials::server_ca);
        all = self.server_name.iter().fold(all, Credentials::server_name);
        all = self.client_cert.iter().fold(all, Credentials::client_cert);
        all = self.client_key.iter().fold(all, Credentials::client_key);
        if self.plaintext_token {
            all = all.plaintext_token();
        }
        Ok(Remote::new(server, &all)?)
    }
}
