//! Straight pulls, by which most parts come out.

use tangere_engine::collision::Sought;
use tangere_engine::math::{Pose, Vector};

use super::space::{Obstacle, Prover, Space};
use crate::assembly::Bounds;
use crate::timeline::{motion, shifted};

/// A path keeps this share of the part's radius from obstacles where it can, and ends that far outside them.
pub(super) const COMFORT: f64 = 0.1;

/// How far a box must go along `way` to be outside all the rest.
fn length(space: &Space, own: &Bounds, way: &Vector) -> f64 {
    let gap = COMFORT * space.radius;
    let along = |axis: usize| {
        let beyond = [
            space.rest[1][axis] + gap - own[0][axis],
            own[1][axis] + gap - space.rest[0][axis],
        ];
        match beyond[0].min(beyond[1]) <= 0.0 && way[axis].abs() < 1e-9 {
            true => 0.0,
            false => beyond[usize::from(way[axis] < 0.0)].max(0.0) / way[axis].abs(),
        }
    };
    (0..3).map(along).fold(f64::INFINITY, f64::min)
}

/// The ends of pulls in some directions, the shortest first, and upwards before downwards.
pub(super) fn ends(space: &Space, from: &Pose, directions: &[Vector]) -> Vec<Pose> {
    let own = space.bounds(from);
    let pull = |way: &Vector| {
        let length = length(space, &own, way);
        (length * (1.0 - 0.3 * way.z), shifted(from, way * length))
    };
    let mut pulls = Vec::from_iter(directions.iter().map(pull));
    pulls.sort_by(|a, b| a.0.total_cmp(&b.0));
    pulls.into_iter().map(|it| it.1).collect()
}

/// The end of the pull that keeps most clearance from what the part does not start beside.
pub(super) fn best(
    space: &Space,
    from: &Pose,
    directions: &[Vector],
    prover: &mut Prover,
) -> Option<Pose> {
    let (comfort, still) = (COMFORT * space.radius, motion(from, from));
    let is_beside = |it: &&Obstacle| {
        space
            .past(it, &still, Sought::any_under(comfort), prover)
            .is_some()
    };
    let beside = Vec::from_iter(
        space
            .near(&still, comfort)
            .filter(is_beside)
            .map(|it| it.slot),
    );
    let mut best: Option<(f64, Pose)> = None;
    for end in ends(space, from, directions) {
        if !space.is_clear(from, &end, prover) {
            continue;
        }
        let (way, mut least) = (motion(from, &end), comfort);
        for obstacle in space
            .near(&way, comfort)
            .filter(|it| !beside.contains(&it.slot))
        {
            let sought = Sought {
                enough: 0.0,
                ..Sought::any_under(least)
            };
            least = space
                .past(obstacle, &way, sought, prover)
                .map_or(least, |hit| hit.distance);
        }
        best = best.filter(|it| 1.2 * it.0 >= least).or(Some((least, end)));
        if least == comfort {
            break;
        }
    }
    best.map(|it| it.1)
}
