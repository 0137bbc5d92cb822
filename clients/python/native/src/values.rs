//! Rows of numbers and errors, as Python has them.

use std::fmt::Display;

use numpy::{AllowTypeChange, PyArray1, PyArrayDyn, PyArrayLikeDyn, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tangere::{Pose, Quaternion, Wrench};

pyo3::create_exception!(tangere.simulation, InputError, PyValueError);

/// Whatever numpy can make an array of.
pub(crate) type Given<'py> = PyArrayLikeDyn<'py, f64, AllowTypeChange>;
pub(crate) type Array<'py> = Bound<'py, PyArrayDyn<f64>>;

pub(crate) fn refused(cause: impl Display) -> PyErr {
    InputError::new_err(cause.to_string())
}

pub(crate) fn array<'py>(
    python: Python<'py>,
    numbers: Vec<f64>,
    shape: &[usize],
) -> PyResult<Array<'py>> {
    PyArray1::from_vec(python, numbers).reshape(shape)
}

pub(crate) fn pose_row(
    Pose {
        position: [a, b, c],
        orientation: Quaternion { w, x, y, z },
    }: Pose,
) -> [f64; 7] {
    [a, b, c, w, x, y, z]
}

pub(crate) fn wrench_row(
    Wrench {
        force: [a, b, c],
        torque: [x, y, z],
    }: Wrench,
) -> [f64; 6] {
    [a, b, c, x, y, z]
}

/// A position alone takes the orientation given.
pub(crate) fn read_pose(row: &[f64], orientation: Quaternion) -> PyResult<Pose> {
    match *row {
        [x, y, z] => Ok(Pose {
            position: [x, y, z],
            orientation,
        }),
        [a, b, c, w, x, y, z] => Ok(Pose {
            position: [a, b, c],
            orientation: Quaternion { w, x, y, z },
        }),
        _ => Err(refused(format!(
            "a pose has {} numbers; give x, y, z, and perhaps qw, qx, qy, qz",
            row.len()
        ))),
    }
}

/// In order of rows, whatever its layout in memory.
pub(crate) fn numbers(given: &Given) -> Vec<f64> {
    given.as_array().iter().copied().collect()
}
