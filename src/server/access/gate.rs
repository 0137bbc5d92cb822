//! The gate: authenticates, authorises and limits every listener's connections and calls.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use tangere_scene::import::InputError;
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;
use tonic::codegen::http::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use tonic::{Code, Status};

use super::caller::Caller;
use super::keys::Keys;
use super::peer::Peers;
use super::tokens::fingerprint;
use super::{Access, CallPermit, Limits, Peer, RateLimiter, Role, Scope, roles};
use crate::server::{Address, locked};

/// The most refusals that are logged in a second.
const LOGGED_REFUSALS: f64 = 5.0;
const PROBE_CONNECTIONS: usize = 32;
/// The kinds of refusal that are counted.
const CAUSES: [(&str, Code); 4] = [
    ("credential", Code::Unauthenticated),
    ("role", Code::PermissionDenied),
    ("limit", Code::ResourceExhausted),
    ("unknown_call", Code::Unimplemented),
];

/// The credentials and limits of one server.
pub(crate) struct Gate {
    access: Access,
    keys: Keys,
    /// Those who call by a certificate alone, by its digest.
    certified: Mutex<HashMap<String, Weak<Caller>>>,
    for_probes: bool,
    peers: Mutex<Peers>,
    log: RateLimiter,
    refusals: [AtomicU64; CAUSES.len()],
}

impl Gate {
    /// Reads the files that `access` names.
    pub(crate) fn new(access: &Access) -> Result<Arc<Self>, InputError> {
        Ok(Self::with(access.clone(), Keys::read(access)?, false))
    }

    /// For the health port. Anybody may call there, so nobody's call keeps a connection's place.
    pub(crate) fn for_probes() -> Arc<Self> {
        let limits = Limits {
            connections: PROBE_CONNECTIONS,
            calls: 4,
            calls_per_second: 50.0,
            messages_per_second: 50.0,
        };
        let access = Access {
            limits,
            ..Access::default()
        };
        Self::with(access, Keys::default(), true)
    }

    fn with(access: Access, keys: Keys, for_probes: bool) -> Arc<Self> {
        Arc::new(Self {
            access,
            keys,
            certified: Mutex::default(),
            for_probes,
            peers: Mutex::default(),
            log: RateLimiter::new(LOGGED_REFUSALS),
            refusals: Default::default(),
        })
    }

    /// Takes up any change to the files of certificates and tokens. It blocks.
    pub(crate) fn refresh(&self) {
        self.keys.refresh(&self.access);
    }

    pub(crate) fn has_tls(&self) -> bool {
        self.access.tls_cert.is_some()
    }

    /// Whether callers must show a token or a certificate.
    pub(crate) fn has_credentials(&self) -> bool {
        self.access.has_credentials()
    }

    /// How many connections and calls have been refused, by cause.
    pub(crate) fn refusals(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let counts = self.refusals.iter().map(|it| it.load(Ordering::Relaxed));
        CAUSES.into_iter().map(|(cause, _)| cause).zip(counts)
    }

    /// Refuses an address that it would not be safe to listen on, or warns of it.
    pub(crate) fn allow(&self, address: &Address, host: Option<IpAddr>) -> Result<(), InputError> {
        if !self.for_probes
            && let Some(lacking) = self.access.judge(address, host)?
        {
            tracing::warn!(%address, "others can move the devices, for lack of {lacking}");
        }
        Ok(())
    }

    /// The TLS acceptor, offering these protocols by ALPN.
    pub(crate) fn acceptor(&self, protocols: &[&str]) -> Option<TlsAcceptor> {
        let mut config = self.keys.tls()?;
        config.alpn_protocols = protocols.iter().map(|it| it.as_bytes().to_vec()).collect();
        Some(Arc::new(config).into())
    }

    /// Takes a new connection, if there is room. It must close when the receiver is ready.
    pub(crate) fn connect(&self, address: Option<IpAddr>) -> Option<(Peer, oneshot::Receiver<()>)> {
        let limit = self.access.limits.connections;
        let place = locked(&self.peers).add(address, limit);
        if place.is_none() {
            let cause = format!("{limit} connections are busy, which is `max_connections`");
            self.note_refusal(address, None, &Status::resource_exhausted(cause));
        }
        place
    }

    /// Notes the certificate that TLS has verified.
    pub(crate) fn certify(&self, peer: &Peer, certificate: &[u8]) {
        let (role, limits) = (self.access.certificate_role, self.access.limits);
        let mut certified = locked(&self.certified);
        certified.retain(|_, caller| caller.strong_count() > 0);
        let known = certified.entry(fingerprint(certificate)).or_default();
        let caller = (known.upgrade())
            .unwrap_or_else(|| Caller::new(None, (role, Scope::default()), limits));
        *known = Arc::downgrade(&caller);
        peer.0.caller.get_or_init(|| caller);
    }

    /// Counts it, and logs it unless too many have been.
    pub(crate) fn note_refusal(
        &self,
        host: Option<IpAddr>,
        token_name: Option<&str>,
        why: &Status,
    ) {
        if let Some(index) = CAUSES.iter().position(|(_, code)| *code == why.code()) {
            self.refusals[index].fetch_add(1, Ordering::Relaxed);
        }
        if self.log.take(1) {
            let peer = host.map(tracing::field::display);
            tracing::warn!(peer, token_name, cause = why.message(), "refused");
        }
    }

    /// Checks a request's credential, role and limits. The credential is taken out of `headers`,
    /// so that nothing further on can log or record it.
    pub(crate) fn admit(
        &self,
        path: &str,
        headers: &mut HeaderMap,
        peer: &Peer,
    ) -> Result<CallPermit, Status> {
        let note = |name, status: &Status| self.note_refusal(peer.0.address, name, status);
        let caller = self.identify(headers.remove(AUTHORIZATION), peer);
        let caller = caller.inspect_err(|status| note(None, status))?;
        (self.open_call(path, &caller, peer)).inspect_err(|it| note(caller.name.as_deref(), it))
    }

    fn identify(&self, header: Option<HeaderValue>, peer: &Peer) -> Result<Arc<Caller>, Status> {
        if self.access.tokens.is_none() {
            let anybody = || Caller::new(None, (Role::Edit, Scope::default()), self.access.limits);
            let caller = match self.access.tls_client_ca {
                Some(_) => peer.0.caller.get(),
                None => Some(peer.0.caller.get_or_init(anybody)),
            };
            let missing = || Status::unauthenticated("this server needs a client certificate");
            return caller.cloned().ok_or_else(missing);
        }
        let words = (header.as_ref()).and_then(|it| it.to_str().ok()?.trim().split_once(' '));
        let bearer = words.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let missing = "this server needs a token; send it as `authorization: Bearer TOKEN`, or \
                       give a command --token-file";
        let (_, token) = bearer.ok_or_else(|| Status::unauthenticated(missing))?;
        let wrong = "this server does not know that token; ask its operator for another";
        (self.keys.holder(token.trim())).ok_or_else(|| Status::unauthenticated(wrong))
    }

    fn open_call(
        &self,
        path: &str,
        caller: &Arc<Caller>,
        peer: &Peer,
    ) -> Result<CallPermit, Status> {
        let unknown = || Status::unimplemented("this server has no such call");
        let needed = roles::needed(path).ok_or_else(unknown)?;
        if caller.role < needed {
            return Err(Status::permission_denied(format!(
                "{path} needs the role `{needed}`, and this credential has `{}`",
                caller.role
            )));
        }
        let permit = caller.open()?;
        if !self.for_probes {
            peer.keep_for(&permit);
        }
        Ok(permit)
    }
}
