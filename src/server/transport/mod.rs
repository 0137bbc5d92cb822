//! Sockets, and serving gRPC on them.

#[cfg(unix)]
pub(super) mod authority;
pub(super) mod grpc_listener;
pub(super) mod listen;
pub(super) mod offload;
pub(super) mod replies;
pub(super) mod socket;
#[cfg(unix)]
mod unix;
