//! The test rig: runs a world, asserting that nothing crosses, rolls back or allocates.

use super::parts::{GRAVITY, InFit, Part, at, turned};
use crate::collision::{InstructionSet, TIGHTEST};
use crate::fitting::Fitter;
use crate::haptics::{Hand, Order};
use crate::math::{Pose, Twist, Vector, Wrench};
use crate::test_support::{crossed, each, heap_calls, oracle};
use crate::world::{
    BodyId, BodyModel, BodyState, Edit, Fit, Grip, GripId, Joint, Model, Motion, Refusal,
    StepReport, World,
};

pub(super) const PERIOD: f64 = 1e-3;

/// What should make no difference to a test.
#[derive(Clone, Copy, Debug)]
pub(super) enum Setting {
    Plain,
    /// Turned, 150 m from the origin, and without vector instructions.
    Far,
    /// Turned, with a fifth of the skin.
    Fine,
    /// Plain, with this skin.
    Skin(f64),
}

pub(super) const SETTINGS: [Setting; 3] = [Setting::Plain, Setting::Far, Setting::Fine];

/// Runs a test with a tool of each order, in every setting.
#[track_caller]
pub(super) fn in_any_hand(test: impl Fn(Setting, Order)) {
    each(
        crossed(SETTINGS, [Order::First, Order::Second]),
        |&(setting, order)| test(setting, order),
    );
}

impl Setting {
    pub(super) fn skin(self) -> f64 {
        match self {
            Self::Plain | Self::Far => 1e-5,
            Self::Fine => 2e-6,
            Self::Skin(skin) => skin,
        }
    }

    pub(super) fn start(self, parts: impl IntoIterator<Item = Part>) -> Rig {
        self.start_under(-GRAVITY * Vector::z(), parts)
    }

    pub(super) fn start_weightless(self, parts: impl IntoIterator<Item = Part>) -> Rig {
        self.start_under(Vector::zeros(), parts)
    }

    /// Each hand starts where its grip is.
    pub(super) fn start_under(self, gravity: Vector, parts: impl IntoIterator<Item = Part>) -> Rig {
        self.start_jointed(gravity, parts, Vec::new())
    }

    pub(super) fn start_jointed(
        self,
        gravity: Vector,
        parts: impl IntoIterator<Item = Part>,
        mut joints: Vec<Joint>,
    ) -> Rig {
        let (frame, instructions) = match self {
            Self::Plain | Self::Skin(_) => (Pose::identity(), InstructionSet::detect()),
            Self::Far => (
                at(-120.0, 80.0, 41.0) * turned([3.0, -1.0, 2.0], 71.0),
                InstructionSet::PORTABLE,
            ),
            Self::Fine => (turned([1.0, 4.0, -2.0], 200.0), InstructionSet::detect()),
        };
        let (mut bodies, mut grips, mut hands) = (Vec::new(), Vec::new(), Vec::new());
        let mut fits = Vec::new();
        for Part {
            model,
            grips: own,
            fit,
        } in parts
        {
            fits.extend(fit.map(|fit| (bodies.len(), fit)));
            let body = BodyId(bodies.len());
            hands.extend(own.iter().map(|grip| model.pose * grip.anchor));
            grips.extend(own.iter().map(|&grip| Grip { body, ..grip }));
            bodies.push(BodyModel {
                pose: frame * model.pose,
                velocity: rotated(&frame, &model.velocity),
                ..model
            });
        }
        for joint in &mut joints {
            for (_, own) in joint
                .bodies
                .iter()
                .zip(&mut joint.frames)
                .filter(|it| it.0.is_none())
            {
                *own = frame * *own;
            }
        }
        let mut fitter = Fitter::new(self.skin());
        let fit = |(
            slot,
            InFit {
                interference,
                holding_force,
            },
        ): (usize, InFit)| {
            let (ours, theirs) = (&bodies[slot], &bodies[slot + 1]);
            let (ids, drawn) = (
                [slot, slot + 1].map(BodyId),
                theirs.pose.inv_mul(&ours.pose),
            );
            let fit = Fit::new(
                &mut fitter,
                ids,
                [&ours.shape, &theirs.shape],
                drawn,
                interference,
            );
            Fit {
                holding_force,
                ..fit.expect("the parts are a fit")
            }
        };
        let model = Model {
            fits: fits.into_iter().map(fit).collect(),
            gravity: frame.rotation * gravity,
            skin: self.skin(),
            bodies,
            grips,
            ignored: Vec::new(),
            joints,
        };
        Rig {
            world: World::on(instructions, &model, PERIOD).unwrap(),
            model,
            frame,
            hands,
            ticks: 0,
            judge_every: 7,
            least_gap: f64::MAX,
        }
    }
}

fn rotated(by: &Pose, twist: &Twist) -> Twist {
    Twist {
        linear: by.rotation * twist.linear,
        angular: by.rotation * twist.angular,
    }
}

/// Its methods speak in the test's own frame, whatever the setting. Only `world` does not.
pub(super) struct Rig {
    pub(super) world: World,
    pub(super) model: Model,
    frame: Pose,
    pub(super) hands: Vec<Pose>,
    ticks: usize,
    pub(super) judge_every: usize,
    /// The least that the oracle has seen, in skins, if under one.
    pub(super) least_gap: f64,
}

/// The first body and the first grip after a tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moment {
    pub(super) position: Vector,
    pub(super) state: BodyState,
    pub(super) force: Vector,
    pub(super) torque: Vector,
    pub(super) report: StepReport,
}

impl Rig {
    pub(super) fn state(&self, body: usize) -> BodyState {
        let state = self.world.body(BodyId(body)).unwrap();
        BodyState {
            pose: self.frame.inv_mul(&state.pose),
            velocity: rotated(&self.frame.inverse(), &state.velocity),
            ..state
        }
    }

    pub(super) fn position(&self, body: usize) -> Vector {
        self.state(body).pose.translation.vector
    }

    pub(super) fn wrench(&self, grip: usize) -> Wrench {
        let held = self
            .world
            .grip(GripId(grip))
            .zip(self.world.state.hands[grip]);
        let felt = held
            .map(|(grip, hand)| -self.world.pull_of(grip, &hand))
            .unwrap_or_default();
        Wrench {
            force: self.frame.inverse_transform_vector(&felt.force),
            torque: self.frame.inverse_transform_vector(&felt.torque),
        }
    }

    /// Edits are in the world's frame.
    pub(super) fn apply(&mut self, edits: &mut [Edit]) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        assert_eq!(heap_calls(|| outcome = self.world.apply(edits)), 0);
        outcome
    }

    /// Moves the first hands to these poses, and steps once.
    pub(super) fn tick(&mut self, poses: &[Pose]) -> Moment {
        let mut report = StepReport::default();
        let calls = heap_calls(|| {
            for (grip, before) in self.hands.iter_mut().enumerate() {
                let now = *poses.get(grip).unwrap_or(before);
                let velocity = rotated(&self.frame, &Twist::between(before, &now)) * PERIOD.recip();
                self.world.drive(
                    GripId(grip),
                    Some(Hand {
                        pose: self.frame * now,
                        velocity,
                    }),
                );
                *before = now;
            }
            report = self.world.step();
            if let Some((snapshot, hand)) = self
                .world
                .snapshot(GripId(0))
                .zip(self.world.state.hands[0])
            {
                assert!(snapshot.follow(&hand, PERIOD).1.is_finite());
            }
        });
        assert_eq!((calls, report.rolled_back), (0, false));
        self.ticks += 1;
        if self.ticks.is_multiple_of(self.judge_every) {
            self.judge();
        }
        let (state, Wrench { force, torque }) = (self.state(0), self.wrench(0));
        Moment {
            position: state.pose.translation.vector,
            state,
            force,
            torque,
            report,
        }
    }

    pub(super) fn judge(&mut self) {
        let bodies = self
            .world
            .state
            .bodies
            .iter()
            .take(self.model.bodies.len() + 8);
        let placed = Vec::from_iter(
            bodies
                .enumerate()
                .filter_map(|(slot, body)| body.shape().map(|_| (slot, body))),
        );
        for (index, &(one, first)) in placed.iter().enumerate() {
            for &(other, second) in &placed[index + 1..] {
                let poses = [&first.state.pose, &second.state.pose];
                let [here, there] = [first.pivot(), second.pivot()];
                let exempt = self.world.state.is_exempt([one, other]);
                if !exempt && (here - there).norm() < 1.1 * (first.arm + second.arm) {
                    let state = &self.world.state;
                    let shapes = state.fits.shapes(&state.bodies, [one, other]).unwrap();
                    let gap = oracle::gap(shapes, poses, self.model.skin) / self.model.skin;
                    let is_tight = state.touching(one).any(|(pair, manifold)| {
                        state.neighbours.other(pair, one) == other && manifold.gaps.is_tight()
                    });
                    let least = if is_tight {
                        TIGHTEST / self.model.skin
                    } else {
                        1.0
                    };
                    assert!(
                        gap > 0.2 * least,
                        "a gap of {gap} skins at tick {}",
                        self.ticks
                    );
                    self.least_gap = self.least_gap.min(gap);
                }
            }
        }
    }

    pub(super) fn run(&mut self, ticks: usize) -> Vec<Moment> {
        (0..ticks).map(|_| self.tick(&[])).collect()
    }

    /// Moves the first hand steadily to a pose.
    pub(super) fn glide(&mut self, to: Pose, ticks: usize) -> Vec<Moment> {
        let from = self.hands[0];
        let along = |tick: usize| from.lerp_slerp(&to, tick as f64 / ticks as f64);
        (1..=ticks).map(|tick| self.tick(&[along(tick)])).collect()
    }

    pub(super) fn after(&mut self, ticks: usize) -> Moment {
        self.run(ticks)[ticks - 1]
    }

    /// Glides, and then waits for a tool with mass to settle.
    pub(super) fn reach(&mut self, to: Pose, ticks: usize) -> Moment {
        self.glide(to, ticks);
        self.after(250)
    }

    /// The kinetic and potential energy of the dynamic bodies.
    pub(super) fn energy(&self) -> f64 {
        let energy = |(mass, centre, velocity, spin): (f64, Vector, Twist, Vector)| {
            (mass * velocity.linear.norm_squared() + spin.dot(&velocity.angular)) / 2.0
                - mass * self.model.gravity.dot(&centre)
        };
        self.masses().map(energy).sum()
    }

    /// Linear momentum, and angular momentum about the origin.
    pub(super) fn momentum(&self) -> Twist {
        self.masses()
            .fold(Twist::default(), |sum, (mass, centre, velocity, spin)| {
                let linear = velocity.linear * mass;
                sum + Twist {
                    linear,
                    angular: spin + centre.cross(&linear),
                }
            })
    }

    /// Each dynamic body's mass, centre, velocity and own angular momentum, in the world's axes.
    fn masses(&self) -> impl Iterator<Item = (f64, Vector, Twist, Vector)> {
        let bodies = self.model.bodies.iter().enumerate();
        bodies
            .filter(|(_, body)| body.motion == Motion::Dynamic)
            .map(|(slot, body)| {
                let BodyState { pose, velocity, .. } = self.world.body(BodyId(slot)).unwrap();
                let mass = body.mass.placed(&pose);
                (
                    mass.mass,
                    mass.centre - self.frame.translation.vector,
                    velocity,
                    mass.inertia * velocity.angular,
                )
            })
    }
}

/// The greatest value over a run.
pub(super) fn most(moments: &[Moment], of: impl Fn(&Moment) -> f64) -> f64 {
    moments.iter().map(of).max_by(f64::total_cmp).unwrap()
}

/// How far a vector strays during a run from where it ends.
pub(super) fn wander(moments: &[Moment], of: impl Fn(&Moment) -> Vector) -> f64 {
    let last = of(moments.last().unwrap());
    most(moments, |moment| (of(moment) - last).norm())
}
