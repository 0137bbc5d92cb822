//! A persistent contact: a pair of features, tracked over the surfaces as they slide.
//!
//! Only a local minimum of the distance between two surfaces is a true contact. A triangle that
//! merely borders one has a tilted normal, which would be felt as a catch at every seam. So a
//! contact walks downhill until no triangle at either of its points is nearer to the other point.
//! The test is by position, not by adjacency, and so holds for unwelded meshes and T-junctions.

use serde::{Deserialize, Serialize};

use super::cull::facets_near;
use super::features::{Approach, Face, Features, Triangle, each_approach, nearest_on_triangle};
use super::gaps::{FLOOR, TIGHTEST};
use super::smooth::smoothed;
use super::{ShapePair, Work};
use crate::geometry::tree::Facet;
use crate::math::Vector;

/// Normals closer than this angle count as the same. It bounds any false sideways force, as a
/// share of the normal force.
const ANGLE: f64 = 2e-3;
/// One less the cosine of that angle.
const LEVEL: f64 = ANGLE * ANGLE / 2.0;
/// On a smooth surface, a smaller turn of the normal than this, as one less its cosine, is no valley.
const VALLEY: f64 = 1e-3;
/// The most triangles that a contact crosses in one walk.
const STRIDES: usize = 8;
/// For this many moves after its last load a contact is kept, so that a part can settle.
pub(super) const GRACE: u8 = 24;
/// Triangles within this share of the resting gap of a point count as meeting there.
const SEAM: f64 = 0.02;

/// In metres.
const HOLD_GAP: f64 = 0.1;

/// A contact's force and slip, kept for warm starting and static friction. In world axes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Load {
    /// On the first shape.
    pub force: Vector,
    /// How far the first shape has slid over the second during this tick.
    pub slip: Vector,
    /// Whether its friction is at the limit.
    pub sliding: bool,
    /// Its slip during the tick before, if it really moved; otherwise zero.
    pub slid: Vector,
    /// Whether it has broken loose from static friction.
    pub loose: bool,
}

/// Whether a contact is at its closest features, or is only their plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum ContactKind {
    /// The far side of a valley that the shapes have just crossed. Without it, a part pressed
    /// into the valley would swing from one side to the other.
    Behind,
    Here,
    /// Found further along a path than the shapes have come.
    Ahead,
}

/// Where two surfaces touch, or are about to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Contact {
    facets: [Facet; 2],
    features: Features,
    /// Each on its own shape's triangles, in that shape's frame.
    points: [Vector; 2],
    /// From the second of those points towards the first, in the second shape's frame.
    direction: Vector,
    /// The same points and direction, and their gap, on the smooth surfaces where there are any.
    anchors: [Vector; 2],
    pub normal: Vector,
    pub gap: f64,
    pub(super) interior: bool,
    /// Whether it is between a round face and a hollow of the same size.
    pub(crate) conforms: bool,
    /// The direction when the contact was last found to be a local minimum.
    settled_direction: Vector,
    pub(super) standing: ContactKind,
    /// Moves since it last bore a load.
    pub(super) idle: u8,
    /// The friction, in N, that a fit gives it whatever its pressure. Such a contact has no features.
    pub holding: f64,
    pub load: Load,
}

impl ShapePair<'_> {
    pub(super) fn rounding(&self) -> f64 {
        self.shapes[0].rounding() + self.shapes[1].rounding()
    }

    /// On an edge, a normal that is nearly a face's is taken to be that face's. An impact would
    /// multiply the difference by its whole impulse.
    fn normal(&self, facets: [Facet; 2], approach: &Approach) -> Vector {
        let direction = approach.direction();
        if approach.interior && !matches!(approach.features, Features::EdgeEdge(..)) {
            return direction;
        }
        let triangles = self.triangles(facets);
        let faces = triangles
            .iter()
            .rev()
            .filter_map(|triangle| Face::of(triangle).normal.try_normalize(0.0));
        let mut outward = faces.map(|face| face * face.dot(&direction).signum());
        outward
            .find(|face| face.dot(&direction) > 1.0 - 4.0 * LEVEL)
            .unwrap_or(direction)
    }

    /// Whether the first shape has a face within `reach` of a point of the second, and along the
    /// wall that has this `normal` there.
    pub(crate) fn first_faces(
        &self,
        point: &Vector,
        normal: &Vector,
        reach: f64,
        work: &mut Work,
    ) -> bool {
        let (shape, point) = (self.shapes[0], self.placement.point_back(point));
        let normal = self.placement.rotation.tr_mul(normal);
        let near = facets_near(self.instructions, shape, &point, reach, work);
        work.add(Work::FEATURE * near.len() as u64);
        near.into_iter().map(|it| shape.corners(it)).any(|corners| {
            let face = Face::of(&corners).normal;
            face.dot(&normal).abs() > 0.8 * face.norm()
                && (nearest_on_triangle(&point, &corners).0 - point).norm() < reach
        })
    }

    pub(super) fn triangles(&self, [first, second]: [Facet; 2]) -> [Triangle; 2] {
        [
            self.placement.triangle(&self.shapes[0].corners(first)),
            self.shapes[1].corners(second),
        ]
    }
}

impl Contact {
    pub(super) fn new(shape_pair: &ShapePair, facets: [Facet; 2], approach: &Approach) -> Self {
        let points = [
            shape_pair.placement.point_back(&approach.points[0]),
            approach.points[1],
        ];
        let direction = shape_pair.normal(facets, approach);
        Self {
            facets,
            features: approach.features,
            points,
            direction,
            anchors: points,
            normal: direction,
            gap: approach.distance() - shape_pair.rounding(),
            interior: approach.interior,
            settled_direction: Vector::zeros(),
            standing: ContactKind::Here,
            conforms: false,
            idle: 0,
            holding: 0.0,
            load: Load::default(),
        }
    }

    /// A place where a fit holds: `point` is in the first shape's frame, and `normal` in the
    /// second's. Its gap is too wide for it ever to press.
    pub(super) fn hold(shape_pair: &ShapePair, [point, normal]: [Vector; 2], holding: f64) -> Self {
        let half = normal * (HOLD_GAP / 2.0 + shape_pair.shapes[0].rounding());
        let point = shape_pair.placement.point(&point);
        let approach = Approach::new(Features::VertexFace(0), [point + half, point - half], true);
        Self {
            holding,
            ..Self::new(shape_pair, [Facet::default(); 2], &approach)
        }
    }

    /// The point of the first shape, within any rounding, in its frame.
    pub fn point(&self) -> &Vector {
        &self.anchors[0]
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.load.force != Vector::zeros()
    }

    /// Whether two contacts make the same constraint.
    pub(super) fn repeats(&self, other: &Self, rest: f64) -> bool {
        (self.points[0] - other.points[0]).norm_squared() < rest * rest
            && self.direction.dot(&other.direction) > 1.0 - LEVEL
    }

    /// The same features at another placement of the shapes.
    pub(super) fn carried_to(&self, shape_pair: &ShapePair) -> Self {
        let [first, second] = shape_pair.triangles(self.facets);
        Self::new(
            shape_pair,
            self.facets,
            &self.features.approach([&first, &second]),
        )
    }

    fn move_to(&mut self, shape_pair: &ShapePair, approach: &Approach) {
        *self = Self {
            settled_direction: self.settled_direction,
            idle: self.idle,
            load: self.load,
            ..Self::new(shape_pair, self.facets, approach)
        };
    }

    /// The gap to the plane through the second point, which goes on where its triangle ends.
    fn plane_gap(&self, shape_pair: &ShapePair) -> f64 {
        let offset = shape_pair.placement.point(&self.anchors[0]) - self.anchors[1];
        self.normal.dot(&offset) - shape_pair.rounding()
    }

    /// Moves a contact that is on its triangles to the smooth surfaces, if there are any, and
    /// returns whether it has strayed from those triangles.
    pub(super) fn smooth(
        &mut self,
        shape_pair: &ShapePair,
        rest: f64,
        work: &mut Work,
    ) -> Option<bool> {
        // Triangles that have come this close are what stops the sweep, so they must be what is felt.
        (self.gap > FLOOR * rest).then_some(())?;
        let plane = (self.direction, self.gap);
        let found = smoothed(shape_pair, self.facets, self.points, plane, work)?;
        work.add(3 * Work::FEATURE);
        self.anchors = [
            shape_pair.placement.point_back(&found.points[0]),
            found.points[1],
        ];
        (self.normal, self.conforms) = (found.normal, found.conforms);
        self.gap = self.plane_gap(shape_pair);
        Some(found.strayed)
    }

    /// The room that is left if the first shape goes on along `heading` until its gap should be
    /// closed, provided that the surfaces have then turned aside to let it by.
    pub(crate) fn room_beyond(
        &self,
        shape_pair: &ShapePair,
        heading: &Vector,
        rest: f64,
        work: &mut Work,
    ) -> Option<f64> {
        let closing = -self.direction.dot(heading);
        let (mut beyond, gap) = (shape_pair.placement, self.triangle_gap(shape_pair));
        let is_aside = gap * gap * (1.0 - closing * closing) > TIGHTEST * TIGHTEST;
        (closing > 0.2 && is_aside && self.holding == 0.0).then_some(())?;
        work.add(Work::FEATURE);
        beyond.translation += heading * ((gap - TIGHTEST / 4.0) / closing);
        let beyond = ShapePair {
            placement: beyond,
            ..*shape_pair
        };
        let mut probe = self.carried_to(&beyond);
        (probe.gap > TIGHTEST).then_some(())?;
        probe.settle(&beyond, rest, work);
        let has_turned = probe.direction.dot(heading).abs() < 0.5 * closing;
        (has_turned && probe.gap > TIGHTEST).then_some(probe.gap)
    }

    fn triangle_gap(&self, shape_pair: &ShapePair) -> f64 {
        let offset = shape_pair.placement.point(&self.points[0]) - self.points[1];
        self.direction.dot(&offset) - shape_pair.rounding()
    }

    /// Brings the contact up to date. Once the shapes have `arrived`, none stays ahead.
    /// One that crosses a valley leaves the other side in `behind`.
    pub(super) fn follow(
        &mut self,
        shape_pair: &ShapePair,
        rest: f64,
        arrived: bool,
        behind: &mut Option<Self>,
        work: &mut Work,
    ) {
        work.add(2 * Work::FEATURE);
        self.idle = if self.is_loaded() {
            0
        } else {
            self.idle.saturating_add(1)
        };
        let before = *self;
        let [first, second] = shape_pair.triangles(self.facets);
        let approach = self.features.approach([&first, &second]);
        if self.standing != ContactKind::Here {
            self.gap = self.plane_gap(shape_pair);
            let stays = match self.standing {
                ContactKind::Ahead => {
                    let gap = approach.distance() - shape_pair.rounding();
                    !arrived && gap > self.triangle_gap(shape_pair) + 0.1 * rest
                }
                _ => !approach.interior && (1..GRACE).contains(&self.idle),
            };
            if stays {
                return;
            }
        }
        self.move_to(shape_pair, &approach);
        let settled = match self.interior {
            true => self.settled_direction != Vector::zeros(),
            false => self.direction.dot(&self.settled_direction) > 1.0 - LEVEL / 4.0,
        };
        if settled && self.smooth(shape_pair, rest, work) != Some(true) {
            return;
        }
        if settled {
            self.move_to(shape_pair, &approach);
        }
        self.settle(shape_pair, rest, work);
        let level = self
            .smooth(shape_pair, rest, work)
            .map_or(LEVEL, |_| VALLEY);
        let gap = before.plane_gap(shape_pair);
        if before.is_loaded() && self.gap < gap && self.normal.dot(&before.normal) < 1.0 - level {
            *behind = Some(Self {
                gap,
                standing: ContactKind::Behind,
                load: Load {
                    force: Vector::zeros(),
                    ..before.load
                },
                ..before
            });
        }
    }

    /// Walks to the nearest local minimum of the distance.
    pub(super) fn settle(&mut self, shape_pair: &ShapePair, rest: f64, work: &mut Work) {
        self.settled_direction = Vector::zeros();
        for _ in 0..STRIDES {
            let mut sides = [1, 0].into_iter();
            let nearer =
                sides.find_map(|side| Some((side, self.nearer(shape_pair, side, rest, work)?)));
            let Some((side, (facet, squared))) = nearer else {
                self.settled_direction = self.direction;
                return;
            };
            self.facets[side] = facet;
            // A flat pair of triangles has many equally close features: keep to this place.
            let here = shape_pair.placement.point(&self.points[0]);
            let [first, second] = shape_pair.triangles(self.facets);
            let mut best = (f64::INFINITY, None);
            work.add(Work::EXACT);
            each_approach([&first, &second], |approach| {
                let border = if approach.interior { 0.0 } else { rest * rest };
                let away = (approach.points[0] - here).norm_squared() + border;
                if approach.squared <= squared * (1.0 + LEVEL) && away < best.0 {
                    best = (away, Some(approach));
                }
            });
            let approach = best
                .1
                .unwrap_or_else(|| self.features.approach([&first, &second]));
            self.move_to(shape_pair, &approach);
        }
    }

    /// The triangle at one of the points that is nearest to the other point, and its squared
    /// distance, if that is less than the contact's.
    fn nearer(
        &self,
        shape_pair: &ShapePair,
        side: usize,
        rest: f64,
        work: &mut Work,
    ) -> Option<(Facet, f64)> {
        let (shape, own) = (shape_pair.shapes[side], &self.points[side]);
        let other = match side {
            0 => shape_pair.placement.point_back(&self.points[1]),
            _ => shape_pair.placement.point(&self.points[0]),
        };
        let present = (other - own).norm_squared();
        // Far from a surface, as a ball's centre is, a sliver is too narrow to be any gain.
        let seam = (SEAM * rest).max(ANGLE * present.sqrt());
        let mut least = present * (1.0 - 2.0 * LEVEL);
        let mut best = None;
        for facet in facets_near(shape_pair.instructions, shape, own, seam, work) {
            work.add(Work::FEATURE);
            let triangle = shape.corners(facet);
            let squared_to =
                |point| (nearest_on_triangle(point, &triangle).0 - point).norm_squared();
            let squared = squared_to(&other);
            if squared < least && squared_to(own) <= seam * seam {
                (least, best) = (squared, Some((facet, squared)));
            }
        }
        best
    }
}
