//! The solid that keeps one body out of one region.
//!
//! It is the region, shrunk by as much as the body is already inside. So it never pushes, and as
//! the body leaves it grows back.

use serde::{Deserialize, Serialize};

use crate::collision::{ClearanceQuery, Work, cast_ray};
use crate::geometry::Shape;
use crate::haptics::fixtures::Region;
use crate::math::{Pose, Vector, place};
use crate::world::body::Body;

/// In skins: how far a barrier lies under its region's surface. Surfaces rest a skin apart, so a
/// body rests on the region itself, a tenth of a skin in, and can never get a whole skin in.
const MARGIN: f64 = 1.1;
/// The same for a box, whose corners lie √3 times as deep as its faces. Surfaces stay a quarter of
/// a skin apart, so this keeps a corner less than a skin into a body.
const BOX_MARGIN: f64 = 0.72;
/// Each step of growth closes at least 57% of the gap that is left.
const GROWTH_STEPS: usize = 20;
/// The work of casting one ray.
const RAY: u64 = 100;

/// Bit `k` of a corner's index is its side along axis `k`.
const BOX_TRIANGLES: [[u32; 3]; 12] = [
    [0, 4, 6],
    [0, 6, 2],
    [0, 1, 5],
    [0, 5, 4],
    [0, 2, 3],
    [0, 3, 1],
    [1, 3, 7],
    [1, 7, 5],
    [2, 6, 7],
    [2, 7, 3],
    [4, 5, 7],
    [4, 7, 6],
];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::world) struct Barrier {
    pub(in crate::world) body: usize,
    /// The hidden body slot that has its shape, in world coordinates.
    pub(in crate::world) slot: usize,
    /// Its pair with the body, in the broad phase.
    pub(in crate::world) pair: usize,
    pub(in crate::world) region: Region,
    /// How far the body is inside the region.
    inset: f64,
    /// A half-space is one triangle, which covers the part of its plane under this ball.
    covered: (Vector, f64),
    /// Once its region has gone, the seconds since it last bore a load.
    pub(in crate::world) unloaded: Option<f64>,
}

impl Barrier {
    pub(in crate::world) fn new([body, slot]: [usize; 2], region: Region) -> Self {
        Self {
            body,
            slot,
            pair: 0,
            region,
            inset: 0.0,
            covered: Default::default(),
            unloaded: None,
        }
    }

    fn margin(&self) -> f64 {
        match self.region {
            Region::Box { .. } => BOX_MARGIN,
            _ => MARGIN,
        }
    }

    pub(in crate::world) fn is_released(&self) -> bool {
        self.unloaded.is_some()
    }

    /// Makes it as large as leaves the body outside. False means that the body is over the very
    /// middle of the region, where it can go no deeper. If the work runs out, it is not valid.
    pub(in crate::world) fn fit(
        &mut self,
        bodies: &mut [Body],
        skin: f64,
        clearance_query: &mut ClearanceQuery,
        work: &mut Work,
    ) -> bool {
        let (pivot, arm) = (bodies[self.body].pivot(), bodies[self.body].arm);
        let bound = (arm + skin - self.region.distance(&pivot)).max(0.0);
        let deepest = (self.region.thickness() - self.margin() * skin).max(0.0);
        self.inset = bound.min(deepest);
        self.extend_plane(&pivot, arm);
        self.build(bodies, skin);
        let blocked = bound > deepest
            && (self.is_within(0.5 * skin, bodies, clearance_query, work)
                || self.is_enclosed(bodies, work));
        if !blocked {
            self.grow(bodies, skin, clearance_query, work);
        }
        !blocked
    }

    /// Grows back until it is a skin from the body, and returns whether it grew.
    pub(in crate::world) fn grow(
        &mut self,
        bodies: &mut [Body],
        skin: f64,
        clearance_query: &mut ClearanceQuery,
        work: &mut Work,
    ) -> bool {
        let before = self.inset;
        if before == 0.0 || self.is_within(1.02 * skin, bodies, clearance_query, work) {
            return false;
        }
        // A box's corners move out faster than its faces.
        let speed = match self.region {
            Region::Box { .. } => 3_f64.sqrt(),
            _ => 1.0,
        };
        for _ in 0..GROWTH_STEPS {
            let Some((shapes, poses)) = self.placed(bodies).filter(|_| self.inset > 0.0) else {
                break;
            };
            let limit = 2.0 * skin + speed * self.inset;
            let gap = (clearance_query.measure(shapes, poses, limit, work))
                .map_or(limit, |it| it.distance);
            if work.is_spent() || gap < 1.001 * skin {
                break;
            }
            self.inset = (self.inset - (gap - skin) / speed).max(0.0);
            self.build(bodies, skin);
        }
        self.inset < before
    }

    /// Moves it, unless it would meet the body's other side, and returns whether it moved.
    pub(in crate::world) fn shift(
        &mut self,
        by: &Vector,
        bodies: &mut [Body],
        skin: f64,
        clearance_query: &mut ClearanceQuery,
        work: &mut Work,
    ) -> bool {
        let region = self.region;
        self.region = region.shifted(by);
        self.build(bodies, skin);
        let blocked = self.is_within(0.5 * skin, bodies, clearance_query, work) || work.is_spent();
        if blocked {
            self.region = region;
            self.build(bodies, skin);
        }
        self.region != region
    }

    /// Returns whether anything is left of it.
    pub(in crate::world) fn shrink(&mut self, by: f64, bodies: &mut [Body], skin: f64) -> bool {
        self.inset += by;
        self.build(bodies, skin);
        self.inset < self.region.thickness()
    }

    /// Makes a half-space cover the plane under a ball, and returns whether it must be built again.
    pub(in crate::world) fn extend_plane(&mut self, centre: &Vector, radius: f64) -> bool {
        let (middle, covered) = self.covered;
        // A triangle that is far too large would be culled poorly in single precision.
        let suits = (centre - middle).norm() + radius < covered && covered < 64.0 * radius;
        let changes = !suits && matches!(self.region, Region::HalfSpace { .. });
        if changes {
            self.covered = (*centre, 4.0 * radius);
        }
        changes
    }

    /// Writes its shape into its slot.
    pub(in crate::world) fn build(&self, bodies: &mut [Body], skin: f64) {
        let shape = bodies[self.slot].barrier.get_or_insert_with(Shape::small);
        let inset = self.inset + self.margin() * skin;
        let shrunk = |length: f64| (length - inset).max(0.0);
        match self.region {
            Region::Sphere { centre, radius } => {
                shape.rebuild(&[centre], &[[0, 0, 0]], shrunk(radius));
            }
            Region::Capsule { ends, radius } => shape.rebuild(&ends, &[[0, 1, 1]], shrunk(radius)),
            Region::Box { pose, size } => {
                let corners: [Vector; 8] = std::array::from_fn(|corner| {
                    let side = |k: usize| [-1.0, 1.0][corner >> k & 1] * shrunk(size[k] / 2.0);
                    place(&pose, &Vector::from_fn(|k, _| side(k)))
                });
                shape.rebuild(&corners, &BOX_TRIANGLES, 0.0);
            }
            Region::HalfSpace { point, normal } => {
                let (centre, radius) = self.covered;
                let foot = centre - normal * (normal.dot(&(centre - point)) + inset);
                let u = normal.cross(&Vector::ith(normal.iamin(), 1.0)).normalize() * radius;
                let v = normal.cross(&u) * 3_f64.sqrt();
                let corners = [foot + 2.0 * u, foot - u + v, foot - u - v];
                shape.rebuild(&corners, &[[0, 1, 2]], 0.0);
            }
        }
    }

    /// The body and the barrier, as collision queries take them.
    fn placed<'a>(&self, bodies: &'a [Body]) -> Option<([&'a Shape; 2], [&'a Pose; 2])> {
        let both = [&bodies[self.body], &bodies[self.slot]];
        let poses = both.map(|it| &it.state.pose);
        Some(([both[0].shape()?, both[1].shape()?], poses))
    }

    fn is_within(
        &self,
        gap: f64,
        bodies: &[Body],
        clearance_query: &mut ClearanceQuery,
        work: &mut Work,
    ) -> bool {
        (self.placed(bodies))
            .is_some_and(|(shapes, poses)| clearance_query.any_near(shapes, poses, gap, work))
    }

    /// Whether it is inside the body, where it would be trapped. Meshes may be open or of mixed
    /// winding, so the test is that the body is in the way in all of 26 directions.
    fn is_enclosed(&self, bodies: &[Body], work: &mut Work) -> bool {
        let Some(([shape, own], [pose, _])) = self.placed(bodies) else {
            return false;
        };
        let directions = (0..27).map(|n| Vector::from([n % 3, n / 3 % 3, n / 9].map(f64::from)));
        let mut directions = directions.filter_map(|it| it.add_scalar(-1.0).try_normalize(0.5));
        directions.all(|direction| {
            work.add(RAY);
            cast_ray(shape, pose, own.centre(), &(pose.rotation * direction)).is_some()
        })
    }
}
