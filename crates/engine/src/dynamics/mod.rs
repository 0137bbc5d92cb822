//! The rigid-body constraint solver, for contacts, friction and joints, and free rotation.
//!
//! Gauss's principle: of all the motions that the contacts allow, bodies take the one nearest to
//! their free motion. The unknowns are displacements, six for each body however many contacts it has.

mod assembly;
mod cholesky;
mod contact_constraint;
mod damper;
mod group;
mod joint_constraint;
mod newton;
mod ordering;
mod problem;
mod solver_body;
mod spin;
mod tree_joint;

pub use contact_constraint::ContactConstraint;
pub(crate) use contact_constraint::FIXED;
pub use damper::Damper;
pub use joint_constraint::JointConstraint;
pub(crate) use newton::solve_alone;
pub use problem::Problem;
pub use solver_body::SolverBody;
pub(crate) use spin::{free_spin, precession};
pub use tree_joint::TreeJoint;

/// The most bodies that are solved together.
pub(crate) const MAX_SOLVER_BODIES: usize = 4096;
/// The most contacts among them.
const MAX_ROWS: usize = 16384;
/// The most closures, gears, limits, frictions, motors and springs among them, axis by axis.
pub(crate) const MAX_JOINT_ROWS: usize = 8192;

type Block = nalgebra::Matrix6<f64>;
type Six = nalgebra::Vector6<f64>;

#[cfg(test)]
mod tests;
