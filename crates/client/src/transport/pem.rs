//! Certificates and keys, from PEM files.

use std::path::Path;

use tangere_common::{InputError, Problem};
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::{Error, RootCertStore};

use super::read_secret;

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds far faster than what has"
)]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// The text of a file, and the certificates in it. The parser's errors quote lines, so none is shown.
fn certificates(path: &Path) -> Result<(String, Vec<CertificateDer<'static>>), InputError> {
    let text = read_secret(path)?;
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok((text, found)),
        _ => Err(no_certificate(path)),
    }
}

fn no_certificate(path: &Path) -> InputError {
    let advice = "holds no usable certificate; give an X.509 version 3 one as PEM, \
                  which begins with `-----BEGIN CERTIFICATE-----`";
    Problem::new(advice).in_file(path)
}

/// The authorities that a file names.
pub fn read_authorities(path: &Path) -> Result<RootCertStore, InputError> {
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates(path)?.1) {
        (0, _) => Err(no_certificate(path)),
        _ => Ok(roots),
    }
}

/// A chain of certificates and the key that fits it, parsed and as the two files' text.
pub fn read_identity(
    certificate: &Path,
    key: &Path,
) -> Result<(CertifiedKey, [String; 2]), InputError> {
    let ((chain_text, chain), key_text) = (certificates(certificate)?, read_secret(key)?);
    let refuse = |cause: &str| Problem::new(cause).in_file(key);
    let unusable = "holds no usable private key; give an ECDSA (P-256 or P-384), Ed25519 or RSA \
                    (2048 to 4096 bits) one as PEM, with no passphrase";
    let parsed = PrivateKeyDer::from_pem_slice(key_text.as_bytes());
    let parsed = parsed.map_err(|_| refuse(unusable))?;
    match CertifiedKey::from_der(chain, parsed, &provider()) {
        Ok(identity) => Ok((identity, [chain_text, key_text])),
        Err(Error::InconsistentKeys(_)) => Err(refuse(&format!(
            "is not the key of the first certificate in {}; give the pair that belongs together",
            certificate.display()
        ))),
        Err(Error::InvalidCertificate(_)) => Err(no_certificate(certificate)),
        Err(_) => Err(refuse(unusable)),
    }
}
