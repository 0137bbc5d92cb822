//! Devices that drive a server: a simulated arm, and bridges to hardware.

pub(crate) mod bridge;
mod buzz;
mod driver;
mod fitting;
#[cfg(test)]
mod tests;

pub(crate) use buzz::BuzzDetector;
pub(crate) use driver::{Driver, Exchange, PERIOD};
pub(crate) use fitting::{BORE_DEPTH, aim};
pub(crate) use tangere_engine::haptics::{Arm, ArmModel};
