//! Tests of the forces that the guard sends a simulated arm from a real world.

mod engagement;
mod fixtures;
mod force;

mod rig;
mod stability;
