//! Turns joints into solver constraints: tree joints, closures, gears, limits, motors and springs.

use super::posed::{Law, Posed};
use super::reading::{End, Reading};
use super::{Chart, Freedom, Joints, Motor};
use crate::dynamics::{FIXED, JointConstraint, Problem, TreeJoint};
use crate::math::Twist;
use crate::world::BodyId;

/// A motor closes on its position with this time constant, in seconds.
const APPROACH: f64 = 0.05;
/// Closures start from this share of their last force. Those that repeat each other would
/// otherwise build up stress from every rounding error.
const MEMORY: f64 = 0.98;

/// What a solve is for.
#[derive(Clone, Copy)]
pub(in crate::world) enum Aim {
    /// The rest of a tick's motion.
    Step(Stepping),
    /// A change of velocity, after which blocked axes stand still and so do no work.
    Impact,
    /// A displacement outside time, which takes away this share of every gap.
    Repair(f64),
    /// A whole repair, which also takes axes to where they start.
    Assembly,
}

#[derive(Clone, Copy)]
pub(in crate::world) struct Stepping {
    pub(in crate::world) period: f64,
    /// Whether to allow for the curve of the guessed steps, so that joints are whole at their end.
    pub(in crate::world) curved: bool,
    pub(in crate::world) massless: bool,
    /// Whether the step stands for many periods of a hand.
    pub(in crate::world) late: bool,
    /// The step closes gaps of up to this length. Closing wider ones would show in the velocities.
    pub(in crate::world) closing: f64,
    /// The force at which a motor stalls whatever its effort, rather than crush without end.
    pub(in crate::world) stall: f64,
}

impl Joints {
    #[inline(always)]
    fn read_for(
        &self,
        slot: usize,
        aim: &Aim,
        end: &impl Fn(BodyId) -> End,
    ) -> Option<Reading<'_>> {
        let mut reading = self.read(slot, end)?;
        if matches!(aim, Aim::Step(stepping) if stepping.curved && !stepping.massless) {
            let ([parent, child], now) = (&reading.ends, &reading.chart.positions);
            let poses = [&parent.destination(), &child.destination()];
            let then = Chart::new(reading.joint, poses, now).positions;
            for axis in (0..6).filter(|&axis| !reading.joint.tumbles(axis)) {
                reading.curve[axis] = then[axis] - now[axis] - reading.guess[axis];
            }
        }
        Some(reading)
    }

    /// `None` means that the problem is full.
    pub(in crate::world) fn pose(
        &self,
        slot: usize,
        aim: &Aim,
        end: &impl Fn(BodyId) -> End,
        (problem, posed): (&mut Problem, &mut Posed),
    ) -> Option<()> {
        let own = self.read_for(slot, aim, end)?;
        let tree_joint = own.slot.tree_joint.map(|side| {
            problem.tree_joints.push(own.tree_joint(side, aim));
            problem.tree_joints.len() - 1
        });
        let mut add = |axis: usize, law: Law, scale: f64, mut joint_row: JointConstraint| {
            own.weigh(&mut joint_row, axis, scale);
            problem.add_joint_row(joint_row)?;
            posed.joint_rows.push((axis, law, scale));
            Some(())
        };
        for (axis, freedom) in own.joint.axes.iter().enumerate() {
            let unit = own.slot.unit(axis);
            let Some(freedom) = freedom else {
                if tree_joint.is_none() {
                    let change = own.closing(axis, aim) * unit;
                    add(axis, Law::Hold, unit, own.holding(axis, change, unit, aim))?;
                }
                continue;
            };
            own.act(axis, freedom, aim, &mut |law, joint_row| {
                add(axis, law, unit, joint_row)
            })?;
            if let Some(gearing) = &freedom.gearing {
                let leader = self.read_for(gearing.joint.0, aim, end)?;
                let (slip, scale) = own.slip(axis, gearing, &leader);
                let mut joint_row = own.holding(axis, aim.closing(slip * scale), scale, aim);
                leader.weigh(&mut joint_row, gearing.axis, -gearing.ratio * scale);
                add(axis, Law::Hold, scale, joint_row)?;
            }
        }
        posed
            .joints
            .push((slot, own.chart, tree_joint, posed.joint_rows.len()));
        Some(())
    }
}

impl Aim {
    /// The change wanted of a length that should be zero and is `gap`.
    fn closing(&self, gap: f64) -> f64 {
        match *self {
            Self::Step(Stepping { closing, .. }) => -gap * f64::from(gap.abs() <= closing),
            Self::Impact => 0.0,
            Self::Repair(share) => -gap * share,
            Self::Assembly => -gap,
        }
    }
}

impl Motor {
    fn velocity_at(&self, position: f64, period: f64) -> f64 {
        let speed = self.velocity.abs();
        let towards = |goal: f64| {
            ((goal - position) / APPROACH.max(period))
                .max(-speed)
                .min(speed)
        };
        self.position.map_or(self.velocity, towards)
    }
}

impl Reading<'_> {
    /// The change wanted of a blocked axis.
    fn closing(&self, axis: usize, aim: &Aim) -> f64 {
        let unit = self.slot.unit(axis);
        aim.closing(self.chart.positions[axis] * unit) / unit
    }

    fn tree_joint(&self, side: usize, aim: &Aim) -> TreeJoint {
        let (child, parent) = (&self.ends[side], &self.ends[1 - side]);
        let (lever, offset) = (child.pivot - parent.pivot, child.pivot - self.chart.point);
        let relative = (0..6).fold(Twist::default(), |sum, axis| {
            sum + self.chart.motion(axis)
                * match self.joint.axes[axis] {
                    Some(_) => self.guess[axis],
                    None => self.closing(axis, aim) - self.curve[axis],
                }
        });
        let given = parent.step.at(&lever) * f64::from(parent.solver_body == FIXED);
        let relative = relative.at(&offset) * [-1.0, 1.0][side] + given;
        let freedoms = self
            .joint
            .freedoms()
            .map(|(axis, _)| self.chart.motion(axis).at(&offset));
        TreeJoint::new(
            [child.solver_body, parent.solver_body],
            lever,
            relative,
            freedoms,
        )
    }

    /// Adds `scale` times an axis's change to a constraint's sum.
    fn weigh(&self, joint_row: &mut JointConstraint, axis: usize, scale: f64) {
        joint_row.allow_for(self.curve[axis] * scale);
        for (end, sign) in self.ends.iter().zip([-scale, scale]) {
            let wrench = self
                .chart
                .wrench(axis)
                .about(&(end.pivot - self.chart.point))
                * sign;
            match end.solver_body {
                FIXED => joint_row.allow_for(wrench.dot(&end.step)),
                solver_body => joint_row.add(solver_body, &wrench),
            }
        }
    }

    /// A law's last effort, if the solve is of the same kind.
    fn last(&self, axis: usize, law: Law, aim: &Aim) -> f64 {
        match aim {
            Aim::Step(_) => self.slot.efforts[axis][law as usize],
            _ => 0.0,
        }
    }

    fn holding(&self, axis: usize, change: f64, scale: f64, aim: &Aim) -> JointConstraint {
        let force = MEMORY * self.last(axis, Law::Hold, aim) / scale;
        JointConstraint::within([change; 2], f64::INFINITY, force)
    }

    /// Gives `add` a constraint for each thing that acts along a free axis.
    fn act(
        &self,
        axis: usize,
        freedom: &Freedom,
        aim: &Aim,
        add: &mut impl FnMut(Law, JointConstraint) -> Option<()>,
    ) -> Option<()> {
        let (position, unit) = (self.chart.positions[axis], self.slot.unit(axis));
        let mut within = |law, span: [f64; 2], effort: f64| {
            let force = self.last(axis, law, aim) / unit;
            add(
                law,
                JointConstraint::within(span.map(|end| end * unit), effort / unit, force),
            )
        };
        if freedom.limits.iter().any(|limit| limit.is_finite()) {
            let [low, high] = freedom.limits.map(|limit| limit - position);
            let back = aim.closing(-0.0_f64.max(low).min(high) * unit) / unit;
            let span = [low.min(back.max(0.0)), high.max(back.min(0.0))];
            within(Law::Limit, span, f64::INFINITY)?;
        }
        let stepping = match (*aim, freedom.start) {
            (Aim::Step(stepping), _) => stepping,
            (Aim::Assembly, Some(start)) => {
                return within(Law::Motor, [start - position; 2], f64::INFINITY);
            }
            _ => return Some(()),
        };
        let (period, began) = (stepping.period, self.slot.began[axis]);
        let mut moved = position - began;
        if self.joint.tumbles(axis) && moved.abs() > 1.0 {
            // The rotation vector has wrapped round.
            moved = 0.0;
        }
        if freedom.friction > 0.0 {
            within(Law::Friction, [-moved; 2], freedom.friction)?;
        }
        if let Some(motor) = freedom.motor_at(self.slot.state.opening) {
            let change = motor.velocity_at(began, period) * period - moved;
            within(
                Law::Motor,
                [change; 2],
                motor.effort.min(stepping.stall * unit),
            )?;
        }
        if freedom.stiffness + freedom.damping > 0.0 {
            // Newmark's mean of three ticks neither gains nor loses energy, at any stiffness.
            // But it lags by a step, which a hand would feel if that were long.
            let (share, before) = match stepping.massless || stepping.late {
                true => (1.0, 0.0),
                false => (0.25, self.slot.state.rates[axis] * period),
            };
            let (spring, damper) = (freedom.stiffness, freedom.damping / period);
            let effort =
                spring * (freedom.rest - began - share * (moved - before)) - damper * moved;
            add(
                Law::Spring,
                JointConstraint::spring((share * spring + damper) / (unit * unit), effort / unit),
            )?;
        }
        Some(())
    }
}
