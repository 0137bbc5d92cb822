//! Tells real self-contact from neighbouring features of a mesh that is finer than the margin.
//!
//! At a real contact the way from one feature to the other leaves the surface. Between neighbours
//! it runs along it.

use super::nearest::{Closest, Kind};
use super::topology::Surface;
use crate::collision::features::nearest_on_triangle;
use crate::math::Vector;

/// The cosine of the widest angle at which a direction still runs along the surface.
const ALONG: f64 = 0.5;

/// Whether at `time` the surface itself leads from either closest point towards the other.
pub(super) fn are_neighbours(
    surface: &Surface,
    kind: Kind,
    ranks: &[u32; 4],
    time: f64,
    closest: &Closest,
) -> bool {
    let topology = surface.topology;
    let place = |rank: u32| {
        let vertex = topology.used[rank as usize] as usize;
        surface.from[vertex].lerp(&surface.to[vertex], time)
    };
    let leads = |feature: std::ops::Range<usize>, towards: Vector| {
        let mut support = feature
            .filter(|&k| closest.weights[k] != 0.0)
            .map(|k| ranks[k]);
        let (Some(vertex), end, None) = (support.next(), support.next(), support.next()) else {
            return false;
        };
        let origin = place(vertex);
        let spoke = |to: u32| (place(to) - origin).try_normalize(0.0).unwrap_or_default();
        topology
            .fan(vertex)
            .iter()
            .any(|corner| match (end, corner.others) {
                (None, others) => {
                    // As good as the endless sector between the two spokes.
                    let [one, other] = others.map(|to| spoke(to) * 1e6);
                    let (foot, _) = nearest_on_triangle(&towards, &[Vector::zeros(), one, other]);
                    foot.norm() > ALONG
                }
                (Some(end), [one, other]) if one == end || other == end => {
                    let (along, wing) = (spoke(end), spoke(if one == end { other } else { one }));
                    let across = wing - along * along.dot(&wing);
                    across.dot(&towards) > ALONG * across.norm()
                }
                _ => false,
            })
    };
    leads(0..kind.split(), -closest.normal) || leads(kind.split()..4, closest.normal)
}
