//! A mechanism's configuration, Jacobians and loop equations, in spanning-tree coordinates.
//!
//! Every coordinate and equation is a length: angles are scaled by the mechanism's size.

use std::collections::BTreeMap;

use tangere_engine::math::{Pose, Rotation, Twist, Vector, Wrench, pose};
use tangere_engine::world::{BodyId, Chart, Joint, JointId, Linkage, Mechanism};

use super::{Column, Dense, NEGLIGIBLE};

/// Mobility is not counted if the loops' equations times the freedoms are more than this.
const MOST_ENTRIES: usize = 1 << 20;

#[derive(Clone)]
pub struct Posture<'a> {
    linkage: &'a Linkage,
    mechanism: &'a Mechanism,
    pub poses: BTreeMap<BodyId, Pose>,
    pub positions: BTreeMap<JointId, [f64; 6]>,
    /// Each link's parent in the tree, its joint, and its first coordinate.
    branches: BTreeMap<BodyId, (Option<BodyId>, Option<JointId>, usize)>,
    pub freedoms: usize,
    pub(super) size: f64,
}

/// How many ways a mechanism can move at its present pose, and how many of its constraints repeat
/// the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mobility {
    pub freedoms: usize,
    pub redundant: usize,
}

/// Rows of the coordinates' changes, each with the change that is wanted of it.
#[derive(Default)]
pub(super) struct Equations(pub(super) Vec<(Column, f64)>);

impl Equations {
    pub(super) fn matrix(&self, columns: usize) -> Dense {
        Dense::from_fn(self.0.len(), columns, |row, column| self.0[row].0[column])
    }

    pub(super) fn wanted(&self) -> Column {
        Column::from_iterator(self.0.len(), self.0.iter().map(|row| row.1))
    }
}

impl<'a> Posture<'a> {
    pub fn new(linkage: &'a Linkage, mechanism: &'a Mechanism) -> Self {
        let links = || mechanism.links.iter().map(|link| link.0);
        let joints = mechanism.links.iter().filter_map(|link| link.1);
        let joints = joints.chain(mechanism.closures.iter().copied());
        let first = linkage.pose(mechanism.links[0].0).translation.vector;
        let away = |link| (linkage.pose(link).translation.vector - first).norm();
        let (mut branches, mut freedoms) = (BTreeMap::new(), 0);
        for &(link, id) in &mechanism.links {
            let joint = id.map(|id| linkage.joint(id).0);
            let parent = joint.and_then(|it| it.bodies[usize::from(it.bodies[0] == Some(link))]);
            branches.insert(link, (parent, id, freedoms));
            freedoms += joint.map_or(6, |joint| joint.freedoms().count());
        }
        Self {
            linkage,
            mechanism,
            poses: links().map(|link| (link, linkage.pose(link))).collect(),
            positions: joints.map(|id| (id, linkage.joint(id).1)).collect(),
            branches,
            freedoms,
            size: links()
                .map(|it| away(it) + linkage.reach(it))
                .fold(0.0, f64::max),
        }
    }

    /// `None` if the mechanism is too large to count.
    pub(crate) fn mobility(&self) -> Option<Mobility> {
        (6 * self.mechanism.closures.len() * self.freedoms <= MOST_ENTRIES).then_some(())?;
        let loops = self.loops(false).matrix(self.freedoms);
        let rank = if loops.is_empty() {
            0
        } else {
            loops.rank(NEGLIGIBLE)
        };
        Some(Mobility {
            freedoms: self.freedoms - rank,
            redundant: loops.nrows() - rank,
        })
    }

    fn pose(&self, body: Option<BodyId>) -> Pose {
        let standing = |id| {
            self.poses
                .get(&id)
                .copied()
                .unwrap_or(self.linkage.pose(id))
        };
        body.map_or(Pose::identity(), standing)
    }

    fn chart(&self, id: JointId) -> (&'a Joint, Chart) {
        let joint = self.linkage.joint(id).0;
        let [parent, child] = joint.bodies.map(|body| self.pose(body));
        (
            joint,
            Chart::new(joint, [&parent, &child], &self.positions[&id]),
        )
    }

    fn unit(&self, axis: usize) -> f64 {
        if axis < 3 { 1.0 } else { self.size }
    }

    /// The work that a wrench at a point of a body does, for a unit of each coordinate.
    pub(super) fn row(&self, mut body: Option<BodyId>, point: &Vector, wrench: &Wrench) -> Column {
        let mut row = Column::zeros(self.freedoms);
        while let Some((&link, &(parent, id, first))) =
            body.and_then(|it| self.branches.get_key_value(&it))
        {
            let Some((joint, chart)) = id.map(|id| self.chart(id)) else {
                let own = wrench.about(&(self.poses[&link].translation.vector - point));
                row.rows_mut(first, 3).copy_from(&own.force);
                row.rows_mut(first + 3, 3)
                    .copy_from(&(own.torque / self.size));
                break;
            };
            let sign = if joint.bodies[1] == Some(link) {
                1.0
            } else {
                -1.0
            };
            for (index, (axis, _)) in joint.freedoms().enumerate() {
                let motion = chart.motion(axis).at(&(point - chart.point));
                row[first + index] = sign * wrench.dot(&motion) / self.unit(axis);
            }
            body = parent;
        }
        row
    }

    /// How an axis changes, and where it stands.
    fn axis(&self, id: JointId, axis: usize) -> (Column, f64) {
        let (joint, chart) = self.chart(id);
        let [parent, child] = joint
            .bodies
            .map(|it| self.row(it, &chart.point, &chart.wrench(axis)));
        (child - parent, chart.positions[axis])
    }

    /// What closes the loops and keeps the gears, and if asked, the `limits` of closures.
    pub(super) fn loops(&self, limits: bool) -> Equations {
        let mut equations = Equations::default();
        let mut add = |axis, row: Column, wanted: f64| {
            equations
                .0
                .push((row * self.unit(axis), wanted * self.unit(axis)));
        };
        for &id in &self.mechanism.closures {
            for (axis, freedom) in self.linkage.joint(id).0.axes.iter().enumerate() {
                let ([low, high], position) = (
                    freedom.map_or([0.0; 2], |it| it.limits),
                    self.positions[&id][axis],
                );
                if freedom.is_none() || limits && !(low..=high).contains(&position) {
                    add(
                        axis,
                        self.axis(id, axis).0,
                        position.clamp(low, high) - position,
                    );
                }
            }
        }
        for &id in self.positions.keys() {
            let joint = self.linkage.joint(id).0;
            for (axis, gearing) in joint.gearings() {
                let (own, leader) = (self.axis(id, axis), self.axis(gearing.joint, gearing.axis));
                let rolls = joint.tumbles(axis)
                    || self.linkage.joint(gearing.joint).0.tumbles(gearing.axis);
                let slip = gearing.ratio * leader.1 + gearing.offset - own.1;
                add(
                    axis,
                    own.0 - leader.0 * gearing.ratio,
                    slip * f64::from(!rolls),
                );
            }
        }
        equations
    }

    /// The coordinates that are at a limit, and that this step would take past it.
    pub(super) fn stopped<'b>(&'b self, step: &'b Column) -> impl Iterator<Item = usize> + 'b {
        let jointed = self
            .branches
            .values()
            .filter_map(|&(_, id, first)| Some((id?, first)));
        jointed.flat_map(move |(id, first)| {
            let freedoms = (first..).zip(self.linkage.joint(id).0.freedoms());
            freedoms.filter_map(move |(at, (axis, freedom))| {
                let (position, [low, high]) = (self.positions[&id][axis], freedom.limits);
                (position <= low && step[at] < 0.0 || position >= high && step[at] > 0.0)
                    .then_some(at)
            })
        })
    }

    /// With the joints of the tree at these positions, as far as their limits allow.
    pub fn at(&self, positions: &BTreeMap<JointId, [f64; 6]>) -> Self {
        let mut start = self.clone();
        start.positions.extend(positions);
        start.moved(&Column::zeros(self.freedoms))
    }

    /// After a step, with every axis of the tree kept within its limits.
    pub(super) fn moved(&self, step: &Column) -> Self {
        let mut next = self.clone();
        for &(link, _) in &self.mechanism.links {
            let (parent, id, first) = self.branches[&link];
            let turned = |at: usize, from: &Rotation| {
                Rotation::new(step.fixed_rows::<3>(at) / self.size) * from
            };
            let Some(id) = id else {
                let Pose {
                    translation,
                    rotation,
                } = self.poses[&link];
                let moved = pose(
                    translation.vector + step.fixed_rows::<3>(first),
                    turned(first + 3, &rotation),
                );
                next.poses.insert(link, moved);
                continue;
            };
            let (joint, before) = (self.linkage.joint(id).0, self.positions[&id]);
            let mut positions = [0.0; 6];
            for (at, (axis, _)) in (first..).zip(joint.freedoms()) {
                positions[axis] = before[axis] + step[at] / self.unit(axis);
            }
            if joint.tumbles(3) {
                let turn = turned(
                    first + joint.freedoms().count() - 3,
                    &joint.displacement(&before).rotation,
                );
                let turn = Twist::between(&Pose::identity(), &pose(Vector::zeros(), turn)).angular;
                positions[3..].copy_from_slice(turn.as_slice());
            }
            for (axis, freedom) in joint.freedoms() {
                positions[axis] = positions[axis].clamp(freedom.limits[0], freedom.limits[1]);
            }
            let across =
                joint.frames[0] * joint.displacement(&positions) * joint.frames[1].inverse();
            let forward = joint.bodies[1] == Some(link);
            let mut placed = next.pose(parent) * if forward { across } else { across.inverse() };
            placed.rotation.renormalize_fast();
            next.poses.insert(link, placed);
            next.positions.insert(id, positions);
        }
        for &id in &self.mechanism.closures {
            next.positions.insert(id, next.chart(id).1.positions);
        }
        next
    }
}
