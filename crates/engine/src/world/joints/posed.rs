//! Maps joints to their constraints in a solved problem, to read back efforts and loads.

use super::{Chart, Joints, MAX_JOINTS};
use crate::dynamics::{MAX_JOINT_ROWS, Problem};
use crate::math::{Vector, Wrench};
use crate::world::BodyId;
use crate::world::body::Body;

/// The kind of a joint constraint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Law {
    /// A closure's blocked axis, or a gear.
    Hold,
    Limit,
    Friction,
    Motor,
    Spring,
}
pub(super) const LAWS: usize = 5;

/// Where the joints that were last posed are in the problem.
pub(in crate::world) struct Posed {
    /// Each joint's slot and chart, its tree joint, and where its constraints end.
    pub(super) joints: Vec<(usize, Chart, Option<usize>, usize)>,
    /// Each constraint's axis and law, and the effort for a unit of its force.
    pub(super) joint_rows: Vec<(usize, Law, f64)>,
}

impl Posed {
    pub(in crate::world) fn new() -> Self {
        Self {
            joints: Vec::with_capacity(MAX_JOINTS),
            joint_rows: Vec::with_capacity(MAX_JOINT_ROWS),
        }
    }

    pub(in crate::world) fn clear(&mut self, problem: &mut Problem) {
        self.joints.clear();
        self.joint_rows.clear();
        problem.tree_joints.clear();
        problem.joint_rows.clear();
    }

    /// The indices of the constraints that are limits.
    pub(in crate::world) fn limits(&self) -> impl Iterator<Item = usize> {
        (0..self.joint_rows.len()).filter(|&joint_row| self.joint_rows[joint_row].1 == Law::Limit)
    }

    /// The force that a solved problem passes between a body and its joints.
    pub(in crate::world) fn force_on(
        &self,
        body: BodyId,
        joints: &Joints,
        problem: &Problem,
    ) -> f64 {
        let is_ours = |slot| {
            joints
                .get(slot)
                .is_some_and(|it| it.bodies.contains(&Some(body)))
        };
        let ours = (0..self.joints.len()).filter(|&index| is_ours(self.joints[index].0));
        ours.map(|index| {
            self.load(index, joints, problem, |_| Vector::zeros())
                .force
                .norm()
        })
        .sum()
    }

    /// The index of each joint row that is a spring, with its stiffness and damping along that row.
    pub(in crate::world) fn springs(
        &self,
        joints: &Joints,
    ) -> impl Iterator<Item = (usize, f64, f64)> {
        let rows = (0..self.joints.len())
            .flat_map(|index| self.joint_rows_of(index).map(move |row| (index, row)));
        rows.filter_map(|(index, row)| {
            let (axis, law, scale) = self.joint_rows[row];
            let joint = joints
                .get(self.joints[index].0)
                .filter(|_| law == Law::Spring)?;
            let (freedom, squared) = (joint.axes[axis].as_ref()?, scale * scale);
            Some((row, freedom.stiffness / squared, freedom.damping / squared))
        })
    }

    fn joint_rows_of(&self, index: usize) -> std::ops::Range<usize> {
        index
            .checked_sub(1)
            .map_or(0, |before| self.joints[before].3)..self.joints[index].3
    }

    fn load(
        &self,
        index: usize,
        joints: &Joints,
        problem: &Problem,
        pivot: impl Fn(usize) -> Vector,
    ) -> Wrench {
        let (slot, chart, tree_joint, _) = &self.joints[index];
        let borne = tree_joint
            .zip(joints.slots[*slot].tree_joint)
            .map(|(tree_joint, side)| {
                problem.tree_joints[tree_joint]
                    .load
                    .about(&(chart.point - pivot(side)))
                    * [-1.0, 1.0][side]
            });
        self.joint_rows_of(index)
            .fold(borne.unwrap_or_default(), |sum, joint_row| {
                let (axis, _, scale) = self.joint_rows[joint_row];
                sum + chart.wrench(axis) * (problem.joint_rows[joint_row].force * scale)
            })
    }

    /// Keeps the efforts and loads of a solved step, and adds to each link's strain.
    pub(in crate::world) fn keep(
        &self,
        problem: &Problem,
        joints: &mut Joints,
        bodies: &mut [Body],
    ) {
        for (index, &(slot, ref chart, ..)) in self.joints.iter().enumerate() {
            let ends = joints.get(slot).map_or([None; 2], |joint| joint.bodies);
            let pivot = |side: usize| ends[side].map_or(chart.point, |id| bodies[id.0].pivot());
            let load = self.load(index, joints, problem, pivot);
            let own = &mut joints.slots[slot];
            own.efforts = Default::default();
            for joint_row in self.joint_rows_of(index) {
                let (axis, law, scale) = self.joint_rows[joint_row];
                own.efforts[axis][law as usize] = problem.joint_rows[joint_row].force * scale;
            }
            (own.state.load, own.state.efforts) =
                (load, own.efforts.map(|it| it[Law::Motor as usize]));
            for id in ends
                .into_iter()
                .flatten()
                .filter(|id| joints.topology.is_link(id.0))
            {
                let link = &mut bodies[id.0];
                link.strain += load.force.norm() * (chart.point - link.pivot()).norm();
            }
        }
    }
}
