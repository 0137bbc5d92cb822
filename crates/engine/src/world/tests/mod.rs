//! Tests of the world against closed forms, with every run checked by a distance oracle.

mod caps;
mod clearances;
mod edits;
mod fits;
mod following;
mod free_bodies;
mod friction;
mod grips;
mod hollows;
mod ignored;
mod islands;
mod keep_out;
mod kinematic;
mod mechanisms;
mod parts;
mod piles;
mod rig;
mod smooth;
mod tissue;
mod touch;
