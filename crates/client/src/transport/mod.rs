//! What both ends of a link need: addresses, tokens and certificates. The `tangere` server and its
//! commands use this too; it is not a stable API.
#![allow(missing_docs)]

mod address;
mod pem;
mod secrets;

pub use address::Address;
pub use pem::{provider, read_authorities, read_identity};
pub use secrets::{Token, hex, read_secret, redacted};
