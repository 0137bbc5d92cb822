//! The table of open connections, and which idle one to close when it is full.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use tokio::sync::oneshot;

use super::RateLimiter;
use super::caller::{Call, CallPermit, Caller};
use crate::server::locked;

/// A connection's refusals beyond so many a second are answered late.
const PROMPT_REFUSALS: f64 = 50.0;

/// One connection. Each request carries its own in its extensions.
#[derive(Clone)]
pub(crate) struct Peer(pub(super) Arc<State>);

pub(super) struct State {
    /// A Unix socket has none.
    pub(super) address: Option<IpAddr>,
    /// Who calls, where no token says.
    pub(super) caller: OnceLock<Arc<Caller>>,
    /// Those that are open, and some that have ended.
    pub(super) calls: Mutex<Vec<Weak<Call>>>,
    pub(super) was_admitted: AtomicBool,
    pub(super) refusals: RateLimiter,
}

impl Peer {
    /// Keeps this connection from being displaced while the call is open.
    pub(super) fn keep_for(&self, CallPermit(call): &CallPermit) {
        let mut calls = locked(&self.0.calls);
        calls.retain(|it| it.strong_count() > 0);
        calls.push(Arc::downgrade(call));
        self.0.was_admitted.store(true, Ordering::Relaxed);
    }
}

/// Each peer, oldest first. Dropping its sender closes the connection.
#[derive(Default)]
pub(super) struct Peers(Vec<(Peer, oneshot::Sender<()>)>);

impl Peers {
    /// Finds room for one more, if need be by closing a connection that has no call open. So idle
    /// connections can lock nobody out.
    pub(super) fn add(
        &mut self,
        address: Option<IpAddr>,
        limit: usize,
    ) -> Option<(Peer, oneshot::Receiver<()>)> {
        self.0.retain(|(_, sender)| !sender.is_closed());
        if self.0.len() >= limit {
            self.0.remove(self.most_dispensable()?);
        }
        let peer = Peer(Arc::new(State {
            address,
            caller: OnceLock::new(),
            calls: Mutex::default(),
            was_admitted: AtomicBool::new(false),
            refusals: RateLimiter::new(PROMPT_REFUSALS),
        }));
        let (sender, closed) = oneshot::channel();
        self.0.push((peer.clone(), sender));
        Some((peer, closed))
    }

    /// The oldest of the largest crowd of idle connections. A crowd shares an address, and either
    /// all or none of it have shown a credential.
    fn most_dispensable(&self) -> Option<usize> {
        let mut crowds = HashMap::new();
        for (index, (Peer(peer), _)) in self.0.iter().enumerate() {
            // A revoked call stays open here for as long as its client does not read.
            let counts = |call: &Weak<Call>| call.upgrade().is_some_and(|it| !it.is_revoked());
            if !locked(&peer.calls).iter().any(counts) {
                let crowd = (peer.address, peer.was_admitted.load(Ordering::Relaxed));
                crowds.entry(crowd).or_insert((0, Reverse(index))).0 += 1;
            }
        }
        let (_, Reverse(oldest)) = crowds.into_values().max()?;
        Some(oldest)
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;
    use crate::server::access::{Access, Role};

    fn caller() -> Arc<Caller> {
        Caller::new(
            None,
            (Role::Watch, Default::default()),
            Access::default().limits,
        )
    }

    #[test]
    fn a_revoked_call_keeps_no_connection() {
        let (mut peers, caller) = (Peers::default(), caller());
        let (peer, _closed) = peers.add(None, 1).unwrap();
        let call = caller.open().unwrap();
        peer.keep_for(&call);
        assert!(peers.add(None, 1).is_none());
        caller.revoke();
        assert!(peers.add(None, 1).is_some());
    }

    #[test]
    fn a_crowd_of_idle_connections_displaces_only_its_own() {
        let host = |last: u8| Some(IpAddr::from([127, 0, 0, last]));
        let mut peers = Peers::default();
        let mut kept = [1, 2, 2].map(|last| peers.add(host(last), 6).unwrap());
        let call = caller().open().unwrap();
        kept[1].0.keep_for(&call);
        kept[2].0.0.was_admitted.store(true, Ordering::Relaxed);
        let mut crowd = Vec::from_iter((0..50).map(|_| peers.add(host(2), 6).unwrap()));
        let is_open = |(_, closed): &mut (Peer, oneshot::Receiver<()>)| {
            closed.try_recv() == Err(TryRecvError::Empty)
        };
        assert!(kept.iter_mut().all(is_open));
        let open = Vec::from_iter(crowd.iter_mut().map(is_open));
        assert_eq!(open, [vec![false; 47], vec![true; 3]].concat());
    }
}
