//! An authenticated caller: its role, its rate limits and its open calls.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tonic::Status;

use super::{Limits, RateLimiter, Role, Scope};

const EXPIRED: &str = "the token has expired; ask the server's operator for another";

/// Whoever one set of limits applies to.
pub(super) struct Caller {
    /// The token's.
    pub(super) name: Option<String>,
    pub(super) role: Role,
    pub(super) scope: Scope,
    revoked: watch::Sender<bool>,
    limits: Limits,
    open_calls: Arc<Semaphore>,
    calls: RateLimiter,
    messages: RateLimiter,
}

impl Caller {
    pub(super) fn new(
        name: Option<String>,
        (role, scope): (Role, Scope),
        limits: Limits,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            role,
            scope,
            revoked: watch::Sender::new(false),
            limits,
            open_calls: Arc::new(Semaphore::new(limits.calls)),
            calls: RateLimiter::new(limits.calls_per_second),
            messages: RateLimiter::new(limits.messages_per_second),
        })
    }

    /// Ends every call that is open, and any that is being opened.
    pub(super) fn revoke(&self) {
        self.revoked.send_replace(true);
    }

    /// Opens a call, within the limits.
    pub(super) fn open(self: &Arc<Self>) -> Result<CallPermit, Status> {
        if self.scope.has_expired() {
            return Err(Status::unauthenticated(EXPIRED));
        }
        let place = self.open_calls.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!(
                "{} calls are open, which is `max_calls` for one caller; end some first",
                self.limits.calls
            ))
        })?;
        if !self.calls.take(1) {
            return Err(Status::resource_exhausted(format!(
                "over {} calls a second, which is `max_calls_per_second` for one caller; slow down",
                self.limits.calls_per_second
            )));
        }
        let call = Arc::new(Call {
            caller: self.clone(),
            _place: place,
        });
        Ok(CallPermit(call))
    }

    /// Whether an open call may go on, with so many more messages from the caller.
    pub(super) fn proceed(&self, messages: usize) -> Result<(), Status> {
        if *self.revoked.borrow() {
            let advice = match self.scope.has_expired() {
                true => EXPIRED,
                false => "the token was revoked or changed; ask the server's operator",
            };
            return Err(Status::unauthenticated(advice));
        }
        match messages == 0 || self.messages.take(messages) {
            true => Ok(()),
            false => Err(Status::resource_exhausted(format!(
                "over {} messages a second, which is `max_messages_per_second` for one caller; \
                 slow down",
                self.limits.messages_per_second
            ))),
        }
    }
}

/// An admitted call. It counts as open until the last clone is dropped.
#[derive(Clone)]
pub(crate) struct CallPermit(pub(super) Arc<Call>);

impl CallPermit {
    /// The name of the caller's token, if it has one, and its role.
    pub(crate) fn identity(&self) -> (Option<&str>, Role) {
        (self.caller().name.as_deref(), self.caller().role)
    }

    /// That of the caller who made a request.
    pub(crate) fn scope_of<T>(request: &tonic::Request<T>) -> Scope {
        let permit = request.extensions().get::<Self>();
        let scope = |it: &Self| Scope {
            token: it.caller().name.clone(),
            ..it.caller().scope.clone()
        };
        permit.map_or_else(Scope::default, scope)
    }

    pub(super) fn caller(&self) -> &Arc<Caller> {
        &self.0.caller
    }

    /// Is ready once the caller's token is revoked. It does not keep the call open.
    pub(crate) fn revocation(&self) -> impl Future<Output = ()> + use<> {
        let caller = self.0.caller.clone();
        // The sender is `caller`'s own, so the wait cannot fail.
        async move { drop(caller.revoked.subscribe().wait_for(|&it| it).await) }
    }
}

pub(super) struct Call {
    caller: Arc<Caller>,
    _place: OwnedSemaphorePermit,
}

impl Call {
    pub(super) fn is_revoked(&self) -> bool {
        *self.caller.revoked.borrow()
    }
}
