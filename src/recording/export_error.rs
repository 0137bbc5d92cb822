//! Why a recording gives no export.

use std::io;

use tangere_scene::import::Problem;

#[derive(Debug)]
pub(crate) enum ExportError {
    /// The recording is at fault, or does not have what was asked for.
    Input(Problem),
    Output(io::Error),
}

impl From<Problem> for ExportError {
    fn from(problem: Problem) -> Self {
        Self::Input(problem)
    }
}

impl From<io::Error> for ExportError {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}
