//! One simulated arm in closed loop with a session and the real world.

use std::collections::VecDeque;

use tangere_engine::math::{Twist, Wrench};
use tangere_proto::Reason;

use super::super::*;
use super::case::{Case, RUN_UP, Tool};
use crate::device::{Arm, BuzzDetector};
use crate::server::delay_study::{Network, Route};

/// How long after a 1 kHz arm's sample the next tick begins, in seconds.
const PHASE: f64 = 0.55e-3;
const TAP_SPEED: f64 = 0.3;

pub(super) struct Run {
    pub(super) case: Case,
    pub(super) rig: Rig,
    arm: Arm,
    pub(super) aim: Vector,
    pub(super) clutch: bool,
    next_tick: Duration,
    /// Each answer on its way to the motors, with the time at which it gets there.
    answers: VecDeque<(Duration, Wrench)>,
    exerted: Wrench,
    /// The gains at the hand on a local link, which no later gains exceed.
    gains: proto::Gains,
    /// The last reading and its force, and the handle's recent speed as the encoders show it.
    last: (Vector, Vector),
    velocity: Vector,
    speed: f64,
    buzz: BuzzDetector,
    /// Whether the server has said that the arm oscillated.
    pub(super) tripped: bool,
    /// The motors' work on the handle so far, and the most that it has been, in J.
    work: f64,
    pub(super) gained: f64,
    /// The friction, in N·s/m, whose work is taken off that, and that work.
    friction: f64,
    rubbed: f64,
    /// The largest change of force, in N, beyond what the handle's own motion accounts for.
    pub(super) step: f64,
}

impl Run {
    /// Engaged at the tool's own place, and just after some late ticks.
    pub(super) fn new(case: Case) -> Self {
        let (mut rig, aim) = (
            Rig::declaring(&case.scene(), &case.attach()),
            Vector::z() * RUN_UP,
        );
        rig.reading = false;
        while rig.now.as_secs_f64() < 0.92 {
            for _ in 0..(0.02 / case.period) as u32 {
                let round_trip_seconds = case.reported.then_some(case.delay);
                let sample = DeviceSample {
                    round_trip_seconds,
                    ..at(aim.into())
                };
                rig.send(case.period, sample).unwrap();
            }
            rig.tick();
        }
        let mut run = Self {
            case,
            arm: Arm::new(case.model, aim.into()),
            aim,
            clutch: false,
            next_tick: rig.now + Duration::from_secs_f64(PHASE),
            answers: VecDeque::new(),
            exerted: Wrench::default(),
            gains: rig.session.attached().gains.unwrap(),
            last: (aim, Vector::zeros()),
            velocity: Vector::zeros(),
            speed: 0.0,
            buzz: BuzzDetector::default(),
            tripped: false,
            work: 0.0,
            gained: 0.0,
            friction: 0.0,
            rubbed: 0.0,
            step: 0.0,
            rig,
        };
        run.pass(0.05, Vector::zeros());
        run
    }

    pub(super) fn position(&self) -> Vector {
        self.arm.reading().translation.vector
    }

    /// Puts the handle and the hand's aim elsewhere, at rest and with no force on its way.
    pub(super) fn place(&mut self, position: Vector) {
        (self.arm, self.aim) = (Arm::new(self.case.model, position.into()), position);
        (self.answers, self.exerted) = Default::default();
        (self.last, self.speed) = ((position, Vector::zeros()), 0.0);
    }

    /// Starts again at the top, attached to a relay that is 50 ms from its server.
    pub(super) fn move_to_relay(&mut self) {
        // A relay takes no joints.
        if let Tool::Robot(mass) = self.case.tool {
            self.case.tool = Tool::Ball(mass);
        }
        let scene = Scene::parse(&self.case.scene(), "relayed.toml").unwrap();
        let attach = Attach {
            tool: "hand".to_owned(),
            ..self.case.attach()
        };
        let network = Network {
            round_trip: 0.05,
            ..Network::default()
        };
        let link = SimulatedLink::new(&scene, &attach, Route::Relayed, network).unwrap();
        (self.rig.session, self.rig.now) = self.rig.link.insert(link).take_session();
        self.next_tick = self.rig.now + Duration::from_secs_f64(PHASE);
        self.place(Vector::z() * RUN_UP);
        self.pass(0.4, Vector::zeros());
    }

    /// Sends one sample, and spends a period with the hand's aim moving at `velocity`. Gives the
    /// handle's own.
    pub(super) fn step(&mut self, velocity: Vector) -> Vector {
        let (before, Case { period, delay, .. }) = (self.arm.reading(), self.case);
        let (mut reading, count) = (before, self.case.encoder_step);
        let position = &mut reading.translation.vector;
        position.apply(|it| *it = (*it / count).round() * count);
        let sample = DeviceSample {
            pose: Some(reading.into()),
            round_trip_seconds: self.case.reported.then_some(delay),
            clutch: self.clutch,
            ..DeviceSample::default()
        };
        let feedback = self.rig.send(0.0, sample).unwrap();
        let (now, wrench) = (self.rig.now, feedback.wrench.unwrap().checked().unwrap());
        self.tripped |= says(&feedback, Reason::Oscillation);
        self.buzz.note(now.as_secs_f64(), &wrench);
        self.note_step(reading.translation.vector, wrench.force);
        self.answers
            .push_back((now + Duration::from_secs_f64(delay), wrench));

        let end = now + Duration::from_secs_f64(period);
        let mut time = now;
        while time < end {
            while let Some((_, due)) = self.answers.pop_front_if(|it| it.0 <= time) {
                self.exerted = due;
            }
            let until = self.answers.front().map_or(end, |it| it.0.min(end));
            let (from, seconds) = (self.arm.reading(), (until - time).as_secs_f64());
            self.aim += velocity * seconds;
            self.arm.step(&self.aim.into(), &self.exerted, seconds);
            let moved = Twist::between(&from, &self.arm.reading());
            self.work += self.exerted.dot(&moved);
            self.rubbed += self.friction * moved.linear.norm_squared() / seconds;
            time = until;
        }
        self.gained = self.gained.max(self.work - self.rubbed);
        self.tick_until(end);
        (self.position() - before.translation.vector) / period
    }

    fn note_step(&mut self, position: Vector, force: Vector) {
        let (period, last) = (
            self.case.period,
            std::mem::replace(&mut self.last, (position, force)),
        );
        self.velocity = (self.velocity * 0.002 + position - last.0) / (0.002 + period);
        // A tool with mass goes on for a while after the handle has slowed.
        self.speed = self.velocity.norm().max(self.speed * (1.0 - period / 0.2));
        let own = 2.0 * self.speed * (self.gains.stiffness() * period + self.gains.damping());
        self.step = self.step.max((force - last.1).norm() - own);
    }

    /// Lets time pass with ticks and no samples.
    pub(super) fn tick_until(&mut self, end: Duration) {
        while self.next_tick < end {
            self.rig.now = self.rig.now.max(self.next_tick);
            self.rig.tick();
            self.next_tick += Duration::from_secs_f64(PERIOD);
        }
        self.rig.now = end;
    }

    pub(super) fn pass(&mut self, seconds: f64, velocity: Vector) {
        (0..(seconds / self.case.period).round() as u32).for_each(|_| _ = self.step(velocity));
    }

    /// Comes to rest back at the start, and counts the motors' work from there.
    pub(super) fn withdraw(&mut self) {
        self.pass(0.5, (Vector::z() * RUN_UP - self.aim) * 2.0);
        self.time_to_rest();
        (self.work, self.rubbed, self.gained) = (0.0, 0.0, 0.0);
    }

    /// Runs into the surface and stops pushing there. Gives the handle's speed as it comes back
    /// out over its speed as it went in, both where the ball just touches.
    pub(super) fn tap(&mut self) -> f64 {
        // On a slow link the derived gains count on the arm's own friction, which the hand never
        // gets back. That of the run-up would hide too much, so it is forgotten at the wall.
        self.friction = self.case.model.linear.damping * f64::from(!self.case.is_local());
        let mut arriving = 0.0;
        while self.position().z > 0.0 {
            arriving = -self.step(Vector::z() * -TAP_SPEED).z;
        }
        if self.friction > 0.0 {
            (self.work, self.rubbed) = (self.work.min(0.0), 0.0);
        }
        let leaving = (0..(0.4 / self.case.period) as u32).find_map(|_| {
            let speed = self.step(Vector::zeros()).z;
            (self.position().z > 0.0).then_some(speed)
        });
        leaving.unwrap_or(0.0) / arriving
    }

    /// Leans in askew with about 2 N, or 0.1 m deep where the spring is too soft for that.
    pub(super) fn lean(&mut self) {
        let stiffness = self.rig.session.attached().gains.unwrap().stiffness();
        let depth = 2.0 / self.case.model.linear.hand_stiffness + (2.0 / stiffness).min(0.1);
        self.pass(0.5, (Vector::new(0.2, 0.0, -1.0) * depth - self.aim) * 2.0);
    }

    /// The seconds until the handle has kept within five encoder counts for half a second, if that
    /// happens within a minute.
    pub(super) fn time_to_rest(&mut self) -> Option<f64> {
        let rests = |_: &u32| {
            self.buzz = BuzzDetector::default();
            let (mut low, mut high) = (self.position(), self.position());
            for _ in 0..(0.5 / self.case.period) as u32 {
                self.step(Vector::zeros());
                (low, high) = (low.inf(&self.position()), high.sup(&self.position()));
            }
            (high - low).max() < 5.0 * self.case.encoder_step
        };
        (1..=120).find(rests).map(|halves| f64::from(halves) / 2.0)
    }

    /// Whether the force went on swinging in the half second in which the handle came to rest.
    pub(super) fn buzzes(&self) -> bool {
        self.buzz.found.is_some()
    }

    /// The mean upward force of the last half second, in N.
    pub(super) fn mean_force(&self) -> f64 {
        let count = (0.5 / self.case.period) as usize;
        self.rig.forces.iter().rev().take(count).sum::<Vector>().z / count as f64
    }
}
