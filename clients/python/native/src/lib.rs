//! `tangere.simulation._native`: the command, and simulation in Python's own process.
//! `_native.pyi` has its types and its documentation.

mod plan;
mod scene;
mod simulation;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

#[pyfunction]
fn run_command(python: Python, program: PathBuf, arguments: Vec<OsString>) -> u8 {
    python.detach(|| tangere::cli::run_with(program, arguments))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::{
        plan::NoWayFound, run_command, scene::Scene, simulation::SavedState,
        simulation::Simulation, values::InputError,
    };
}
