//! The client's error type.

use tonic::{Code, Status};

/// A failure, whose message gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The address, the declaration, a sample or a request is wrong.
    Invalid,
    /// The scene has no such tool or body.
    NotFound,
    /// It cannot be done now: another client holds the tool, say, or the server is full.
    Busy,
    /// The server cannot be reached, is silent or is stopping.
    Unavailable,
    /// A token or a certificate is missing, is not trusted, or does not allow this.
    Denied,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    #[doc(hidden)]
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(super) fn coded(code: Code, message: &str) -> Self {
        match code {
            Code::InvalidArgument | Code::OutOfRange => Self::new(ErrorKind::Invalid, message),
            Code::Unauthenticated | Code::PermissionDenied => Self::new(ErrorKind::Denied, message),
            Code::NotFound => Self::new(ErrorKind::NotFound, message),
            Code::FailedPrecondition | Code::ResourceExhausted => {
                Self::new(ErrorKind::Busy, message)
            }
            _ => Self::unavailable(format!("the link to the server ended: {message}")),
        }
    }

    #[doc(hidden)]
    pub fn of(status: Status) -> Self {
        Self::coded(status.code(), status.message())
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}
