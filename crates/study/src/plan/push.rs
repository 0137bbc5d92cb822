//! The pushes and twists that a search tries, and how one is chosen.

use fastrand::Rng;
use tangere_engine::collision::cast_ray;
use tangere_engine::math::{Pose, Rotation, Vector, place, pose};

use super::axes::Axes;
use super::space::Space;

/// The hand leads the part by this share of its radius,
const LEAD: f64 = 0.5;
/// and by this many radians.
const TURN: f64 = 0.4;
/// Angular stiffnesses, as shares of what suits the part's size.
const LOOSE: f64 = 2e-3;
const YIELDING: f64 = 0.1;
const FIRM: f64 = 1.0;
/// The rays that look for an opening.
const RAYS: usize = 192;

/// How the hand turns.
#[derive(Clone, Copy, Debug)]
pub(super) enum Turn {
    /// Not at all, so that contact turns the part.
    Free,
    Towards(Rotation),
    /// About a unit vector, without end.
    Spin(Vector),
}

/// Draws a point of the part towards a point of the world.
#[derive(Clone, Copy, Debug)]
pub(super) struct Push {
    /// In the configuration's frame.
    pub(super) anchor: Vector,
    pub(super) target: Vector,
    pub(super) turn: Turn,
    pub(super) firmness: f64,
}

pub(super) fn random_direction(random: &mut Rng) -> Vector {
    let (height, angle) = (
        2.0 * random.f64() - 1.0,
        std::f64::consts::TAU * random.f64(),
    );
    let radius = (1.0 - height * height).sqrt();
    Vector::new(radius * angle.cos(), radius * angle.sin(), height)
}

/// Evenly among all orientations.
pub(super) fn random_rotation(random: &mut Rng) -> Rotation {
    let (forward, up) = (random_direction(random), random_direction(random));
    Rotation::face_towards(&forward, &up)
}

impl Push {
    /// Where the hand is for the next step, and how far it turns.
    pub(super) fn hand(&self, space: &Space, at: &Pose) -> (Pose, Vector) {
        let anchor = place(at, &self.anchor);
        let (turn, lead) = match self.turn {
            Turn::Free => (Vector::zeros(), LEAD),
            Turn::Towards(goal) => (
                (goal * at.rotation.inverse())
                    .scaled_axis()
                    .cap_magnitude(TURN),
                LEAD,
            ),
            Turn::Spin(axis) => (axis * TURN, LEAD / 8.0),
        };
        let position = anchor + (self.target - anchor).cap_magnitude(lead * space.radius);
        let coasting = turn * f64::from(matches!(self.turn, Turn::Spin(_)));
        (pose(position, Rotation::new(turn) * at.rotation), coasting)
    }

    /// How far it has yet to go.
    pub(super) fn remaining(&self, space: &Space, at: &Pose) -> f64 {
        let turn = match self.turn {
            Turn::Towards(goal) => {
                goal.angle_to(&at.rotation) * space.radius * self.firmness.sqrt()
            }
            _ => 0.0,
        };
        (self.target - place(at, &self.anchor)).norm() + turn
    }

    /// Draws `anchor` along `way` until the part must be outside the rest, and no farther than a few of its sizes.
    fn along(
        space: &Space,
        at: &Pose,
        anchor: Vector,
        way: Vector,
        (turn, firmness): (Turn, f64),
    ) -> Self {
        let across = (space.rest[1] - space.rest[0])
            .norm()
            .min(16.0 * space.radius);
        Self {
            anchor,
            target: place(at, &anchor) + way * (across + 3.0 * space.radius),
            turn,
            firmness,
        }
    }

    pub(super) fn towards(goal: &Pose, firmness: f64) -> Self {
        Self {
            anchor: Vector::zeros(),
            target: goal.translation.vector,
            turn: Turn::Towards(goal.rotation),
            firmness,
        }
    }

    /// What is tried first: along each of the part's axes, a right-handed twist and a plain pull.
    pub(super) fn openers(space: &Space, axes: &Axes, at: &Pose) -> Vec<Self> {
        let ways = axes.own_directions(&at.rotation);
        let twist = |way| Self::along(space, at, Vector::zeros(), way, (Turn::Spin(way), FIRM));
        let pull = |way| Self::along(space, at, Vector::zeros(), way, (Turn::Free, LOOSE));
        ways.map(twist).into_iter().chain(ways.map(pull)).collect()
    }

    pub(super) fn random(space: &Space, axes: &Axes, at: &Pose, random: &mut Rng) -> Self {
        let directions = axes.directions(&at.rotation);
        let known = directions[random.usize(..directions.len())];
        let square = axes.squared(&at.rotation, random.usize(..axes.others.len()));
        let anchor = anchor(space, axes, random);
        let tilt = Rotation::new(random_direction(random) * (1.5 * random.f64())) * at.rotation;
        let turn = [
            (Turn::Free, LOOSE),
            (Turn::Towards(square), FIRM),
            (Turn::Towards(square), YIELDING),
            (Turn::Towards(tilt), FIRM),
        ][random.usize(..4)];
        match random.u8(..10) {
            0..3 => Self::along(space, at, anchor, known, turn),
            3..5 => Self::along(space, at, anchor, random_direction(random), turn),
            5 => {
                let axis = known * [1.0, -1.0][random.usize(..2)];
                Self::along(space, at, Vector::zeros(), known, (Turn::Spin(axis), FIRM))
            }
            _ => {
                let way = opening(space, &place(at, &anchor), random);
                // The end that is drawn goes first, as a thread does through a needle.
                let leading = Rotation::rotation_between(&(at.rotation * anchor), &way)
                    .unwrap_or_default()
                    * at.rotation;
                let square = axes.squared(&leading, random.usize(..axes.others.len()));
                let turn =
                    [turn, (Turn::Free, LOOSE), (Turn::Towards(square), FIRM)][random.usize(..3)];
                Self::along(space, at, anchor, way, turn)
            }
        }
    }
}

/// The part's middle, one of its ends, or any of its vertices.
fn anchor(space: &Space, axes: &Axes, random: &mut Rng) -> Vector {
    let mover = &space.movers[random.usize(..space.movers.len())];
    let vertices = &mover.shape.mesh().vertices;
    let mut vertex = || place(&mover.offset, &vertices[random.usize(..vertices.len())]);
    let sample = [vertex(), vertex(), vertex(), vertex()];
    let far = sample
        .into_iter()
        .max_by(|a, b| a.norm().total_cmp(&b.norm()))
        .unwrap_or_default();
    let within = axes.own.inverse() * far;
    match random.u8(..4) {
        0 => Vector::zeros(),
        1 => sample[0],
        _ => axes.own * Vector::ith(within.iamax(), within[within.iamax()]),
    }
}

/// A direction in which nothing is seen from a point, or else the one in which most is.
fn opening(space: &Space, from: &Vector, random: &mut Rng) -> Vector {
    let mut best = (0.0, Vector::z());
    for _ in 0..RAYS.min(8 * RAYS / space.obstacles.len().max(1)).max(4) {
        let way = random_direction(random);
        let hits =
            (space.obstacles.iter()).filter_map(|it| cast_ray(&it.shape, &it.pose, from, &way));
        match hits.map(|hit| hit.distance).reduce(f64::min) {
            None => return way,
            Some(distance) if distance > best.0 => best = (distance, way),
            Some(_) => {}
        }
    }
    best.1
}
