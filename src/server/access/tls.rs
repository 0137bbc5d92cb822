//! The server's side of TLS.

use std::sync::Arc;

use tangere_client::transport::{provider, read_authorities, read_identity};
use tangere_scene::import::{InputError, Problem};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::sign::SingleCertAndKey;

use super::Access;

/// How to serve TLS, if it is asked for.
pub(super) fn configure(access: &Access) -> Result<Option<ServerConfig>, InputError> {
    let identity = match (&access.tls_cert, &access.tls_key, &access.tls_client_ca) {
        (Some(certificate), Some(key), _) => read_identity(certificate, key)?.0,
        (None, None, None) => return Ok(None),
        _ => return Err(Problem::new("TLS needs both --tls-cert and --tls-key").into()),
    };
    let provider = Arc::new(provider());
    let clients = match &access.tls_client_ca {
        Some(path) => {
            let roots = Arc::new(read_authorities(path)?);
            let verifier = WebPkiClientVerifier::builder_with_provider(roots, provider.clone());
            (verifier.build()).map_err(|error| Problem::new(error).in_file(path))?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Problem::new)?
        .with_client_cert_verifier(clients)
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    Ok(Some(config))
}
