//! How far a wrench can swing on a fastener.

use std::f64::consts::TAU;

use tangere_engine::collision::Move;
use tangere_engine::geometry::MassProperties;
use tangere_engine::math::{Twist, Vector, place};

use super::Blocker;
use super::space::{Prover, Space};

/// A part has an axis if two of its principal moments agree to this share, and the third does not.
const ROUND: f64 = 0.02;
/// A turn is swept in this many steps.
const STEPS: u32 = 24;

/// The turn that a wrench has from where it stands, about its fastener's axis.
#[derive(Clone, Debug)]
pub struct Swing {
    pub axis: Vector,
    /// Anticlockwise about the axis and clockwise: the angle in radians, and what ends it. `None` is all the way round.
    pub limits: Option<[(f64, Blocker); 2]>,
}

impl Swing {
    /// In radians.
    pub fn angle(&self) -> f64 {
        self.limits.map_or(TAU, |[one, other]| one.0 + other.0)
    }
}

/// The first mover is the fastener, and the rest hold it. `None` if it has no axis.
pub(super) fn swing(space: &Space) -> Option<Swing> {
    let fastener = space
        .movers
        .first()
        .filter(|it| it.shape.mesh().area() > 0.0)?;
    let MassProperties {
        centre, inertia, ..
    } = MassProperties::of_mesh(fastener.shape.mesh());
    let principal = inertia.symmetric_eigen();
    let moments = principal.eigenvalues;
    let differ = |one: usize, other: usize| (moments[one % 3] / moments[other % 3] - 1.0).abs();
    let own = (0..3).min_by(|&a, &b| differ(a + 1, a + 2).total_cmp(&differ(b + 1, b + 2)))?;
    (differ(own + 1, own + 2) < ROUND && differ(own, own + 1) > ROUND).then_some(())?;
    let frame = space.start * fastener.offset;
    let axis = frame.rotation * principal.eigenvectors.column(own).into_owned();
    let axis = axis * axis[axis.iamax()].signum();

    // The fastener turns in its thread, or the wrench ratchets on it, so only the wrench can be stopped.
    let mut wrench = space.clone();
    (wrench.obstacles.iter_mut()).for_each(|it| it.meetings[0] = None);
    let limit = |sense: f64| {
        let whole = Move {
            start: space.start,
            pivot: place(&frame, &centre),
            step: Twist {
                linear: Vector::zeros(),
                angular: axis * (sense * TAU),
            },
        };
        let mut prover = Prover::new();
        (0..STEPS).find_map(|step| {
            let span = [step, step + 1].map(|it| f64::from(it) / f64::from(STEPS));
            let hit = wrench.first_blocker(&whole.part(span), &mut prover)?;
            Some((
                TAU * (span[0] + hit.time / f64::from(STEPS)),
                Blocker::of(&hit),
            ))
        })
    };
    let limits = limit(1.0).zip(limit(-1.0)).map(<[_; 2]>::from);
    Some(Swing { axis, limits })
}
