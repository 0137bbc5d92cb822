//! The envelope of a path: a closed mesh that holds a part at every pose, and stands off by at most a
//! tolerance.
//!
//! The distance to the swept surface is found at the nodes of a lattice of tetrahedra, and the mesh is
//! a level of its linear interpolant. That differs from the distance by at most a tetrahedron's
//! circumradius, so a level just above that radius holds the part, and stands off by under twice it.

mod decimate;
mod field;
mod lattice;

use tangere_engine::geometry::TriangleMesh;

use self::field::Field;
use crate::assembly::reach;
use crate::timeline::Timeline;

/// The shares of the tolerance that go to the lattice's circumradius, to straightening the path,
/// and to merging triangles. Each can err both ways, so they add up to under a half.
const LATTICE: f64 = 0.365;
const PATH: f64 = 0.04;
const MERGING: f64 = 0.075;
/// The most triangles before they are merged.
pub const MOST_TRIANGLES: usize = 24_000_000;

/// Why there is no envelope.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoEnvelope {
    /// The mesh would have too many triangles. A tolerance of this many metres will do.
    TooFine(f64),
    Stopped,
}

/// A fiftieth of the part's size, in metres, to one digit.
pub fn usual_tolerance(timeline: &Timeline, part: usize) -> f64 {
    let shape = &timeline.assembly.parts[&part].shape;
    one_digit(reach(shape, shape.centre()) / 25.0)
}

fn one_digit(length: f64) -> f64 {
    format!("{length:.0e}").parse().unwrap_or(length)
}

/// The envelope of a part and of what is welded to it. `progress` is told the share that is done,
/// and returns whether to go on.
pub fn envelope(
    timeline: &Timeline,
    part: usize,
    tolerance: f64,
    progress: &(dyn Fn(f64) -> bool + Sync),
) -> Result<TriangleMesh, NoEnvelope> {
    let size = usual_tolerance(timeline, part) * 50.0;
    let level = |tolerance: f64, most: usize, progress: &(dyn Fn(usize) -> bool + Sync)| {
        let field = Field::new(timeline, part, PATH * tolerance);
        let level = (LATTICE + PATH + MERGING + 0.02) * tolerance;
        lattice::level_set(&field, level, LATTICE * tolerance, most, progress)
    };
    // A coarse envelope tells how large the fine one will be, before the long work begins.
    let coarse = (8.0 * tolerance).max(size / 16.0);
    let rough =
        level(coarse, MOST_TRIANGLES, &|_| progress(0.0)).map_err(|is_full| match is_full {
            true => NoEnvelope::TooFine(one_digit(4.0 * coarse)),
            false => NoEnvelope::Stopped,
        })?;
    let expected = rough.triangles.len() as f64 * (coarse / tolerance).powi(2);
    let fitting = one_digit(1.5 * tolerance * (expected / MOST_TRIANGLES as f64).sqrt().max(1.0));
    if expected > MOST_TRIANGLES as f64 {
        return Err(NoEnvelope::TooFine(fitting));
    }
    let fine = level(tolerance, MOST_TRIANGLES, &|done| {
        progress((done as f64 / expected).min(1.0))
    });
    match fine {
        Ok(mesh) => Ok(decimate::decimate(mesh, MERGING * tolerance)),
        Err(true) => Err(NoEnvelope::TooFine(fitting)),
        Err(false) => Err(NoEnvelope::Stopped),
    }
}
