//! Closed-loop stability tests, with an arm that exerts each wrench one period late.

use tangere_engine::haptics::{Hand, Order, RequestedGains};
use tangere_engine::math::{Pose, Twist, Vector, Wrench, place};

use super::rig::{Rig, Setup, height};
use crate::device::{Arm, ArmModel};

/// Stiffness, damping and mass: a loose hand, a loose and heavy one, and a firm one.
const HANDS: [[f64; 3]; 3] = [[50.0, 1.0, 0.0], [50.0, 1.0, 1.0], [600.0, 6.0, 0.5]];

fn arm_model(mass: f64, damping: f64, encoder_step: f64, hand: [f64; 3]) -> ArmModel {
    let mut model = ArmModel::default();
    for (axis, lever) in [(&mut model.linear, 1.0), (&mut model.angular, 0.05)] {
        let scale = lever * lever;
        (axis.mass, axis.damping) = (mass * scale, damping * scale);
        axis.encoder_step = encoder_step / lever;
        [axis.hand_stiffness, axis.hand_damping, axis.hand_mass] = hand.map(|part| part * scale);
    }
    model
}

struct Loop {
    rig: Rig,
    arm: Arm,
    model: ArmModel,
    period: f64,
    /// Without the guard, the arm is sent the bare spring.
    guarded: bool,
    command: Wrench,
    /// Work that the motors have done on the handle, in J.
    work: f64,
}

impl Loop {
    fn new(setup: &Setup, model: ArmModel) -> Self {
        Self {
            rig: setup.build().engaged(),
            arm: Arm::new(model, height(setup.start)),
            model,
            period: 1e-3,
            guarded: true,
            command: Wrench::default(),
            work: 0.0,
        }
    }

    fn step(&mut self, target: &Pose) {
        let (before, reading) = (self.arm.handle.pose, self.arm.reading());
        let mut next = self.rig.send(self.period, reading).wrench;
        if !self.guarded {
            let link = self.rig.link();
            let (proxy, _) = (link.snapshot).follow(&Hand::at_rest(reading), 0.0);
            next.force = Twist::between(&reading, &proxy).linear * link.gains.stiffness;
        }
        self.arm.step(target, &self.command, self.period);
        let exerted = Wrench {
            force: self
                .command
                .force
                .cap_magnitude(self.model.linear.max_effort),
            torque: self
                .command
                .torque
                .cap_magnitude(self.model.angular.max_effort),
        };
        self.work += exerted.dot(&Twist::between(&before, &self.arm.handle.pose));
        self.command = next;
    }

    /// Leans on the floor with 2 N, and gives how far the handle still moves in the end, in m.
    fn ripple(&mut self, tilt: f64, seconds: f64) -> f64 {
        let start = self.arm.handle.pose.translation.z;
        let depth = 2.0 / self.model.linear.hand_stiffness + 2.0 / self.rig.tuning.device.stiffness;
        let (mut low, mut high) = (Vector::repeat(f64::MAX), Vector::repeat(f64::MIN));
        for step in 0..(seconds / self.period) as u32 {
            let time = f64::from(step) * self.period;
            let phase = time.min(1.0);
            let aim = Vector::z() * (start - (start + depth) * phase);
            self.step(&Pose::new(aim, Vector::y() * tilt * phase));
            if time > seconds - 0.3 {
                let tip = place(&self.arm.handle.pose, &(Vector::x() * 0.05));
                (low, high) = (low.inf(&tip), high.sup(&tip));
            }
        }
        (high - low).max()
    }

    /// Taps the floor five times, withdraws, and gives the energy that the handle gained, in J.
    fn tap(&mut self) -> f64 {
        let start = self.arm.handle.pose.translation.z;
        let mut strongest: f64 = 0.0;
        for step in 0..(4.0 / self.period) as u32 {
            let phase = (2.0 * f64::from(step) * self.period).min(5.0) * std::f64::consts::TAU;
            self.step(&height(start - 0.015 * (1.0 - phase.cos())));
            strongest = strongest.max(self.command.force.z);
        }
        assert!(strongest > 0.5, "the floor was not felt");
        self.work
    }
}

/// Arms of 0.05 to 1 kg in every hand, holding tools with no mass or with 1 g to 10 kg.
fn cases(seed: u64) -> impl Iterator<Item = (Setup, ArmModel)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut between = move |low: f64, high: f64| low * (high / low).powf(random.f64());
    (0..48).map(move |case| {
        let setup = Setup {
            order: [Order::First, Order::Second][case % 2],
            mass: between(0.001, 10.0),
            requested: RequestedGains::default(),
            ..Setup::default()
        };
        // The first cases take the hardest arm of all.
        let model = match case {
            0..12 => arm_model(0.05, 0.5, 5e-5, HANDS[case % 3]),
            _ => arm_model(
                between(0.05, 1.0),
                between(0.5, 5.0),
                between(1e-5, 5e-5),
                HANDS[case % 3],
            ),
        };
        (setup, model)
    })
}

#[test]
fn a_hand_gains_no_energy_from_a_wall() {
    for (setup, model) in cases(1) {
        let gained = Loop::new(&setup, model).tap();
        assert!(gained < 0.0, "{gained} J from {setup:?} to {model:?}");
    }
}

#[test]
fn a_hand_that_leans_on_a_wall_comes_to_rest() {
    for (setup, model) in cases(2) {
        let steps = Loop::new(&setup, model).ripple(0.0, 6.0) / model.linear.encoder_step;
        assert!(steps < 5.0, "{steps} steps from {setup:?} to {model:?}");
    }
}

#[test]
fn arms_that_sample_slower_or_faster_than_the_ticks_are_stable_too() {
    for period in [1.9e-3, 2.7e-4] {
        for (setup, model) in cases(4).take(6) {
            let run = || Loop {
                period,
                ..Loop::new(&setup, model)
            };
            let (gained, ripple) = (run().tap(), run().ripple(0.0, 6.0));
            assert!(
                gained < 0.0 && ripple < 5.0 * model.linear.encoder_step,
                "{gained} J and {ripple} m at {period} s from {setup:?} to {model:?}"
            );
        }
    }
}

#[test]
fn a_rod_pressed_askew_comes_to_rest_on_arms_with_and_without_torque() {
    for (case, (mut setup, mut model)) in cases(3).take(24).enumerate() {
        setup.half_length = 0.05;
        if case % 4 > 1 {
            (setup.requested.max_torque, model.angular.max_effort) = (Some(0.0), 0.0);
        }
        let steps = Loop::new(&setup, model).ripple(0.2, 6.0) / model.linear.encoder_step;
        assert!(steps < 5.0, "{steps} steps from {setup:?} to {model:?}");
    }
}

#[test]
fn a_heavy_tools_damper_would_make_a_light_arm_buzz_but_is_not_sent() {
    let model = arm_model(0.05, 0.5, 2e-5, HANDS[0]);
    let mut derived = Loop::new(&Setup::massive(10.0), model);
    let mut shared = Loop::new(&Setup::massive(10.0), model);
    shared.rig.tuning.device = shared.rig.tuning.body;
    let (calm, buzz) = (derived.ripple(0.0, 6.0), shared.ripple(0.0, 6.0));
    assert!(calm < 1e-4 && buzz > 1e-3, "{calm} m and {buzz} m");
}

/// Whether an arm comes to rest on a first-order wall in every hand.
fn settles(arm: [f64; 2], stiffness: f64, damping: Option<f64>, guarded: bool) -> bool {
    let mut setup = Setup::default();
    (setup.requested.stiffness, setup.requested.damping) = (Some(stiffness), damping);
    HANDS.into_iter().all(|hand| {
        let mut run = Loop::new(&setup, arm_model(arm[0], arm[1], 2e-5, hand));
        run.guarded = guarded;
        run.ripple(0.0, 15.0) < 1e-4
    })
}

#[test]
fn passivity_control_calms_a_wall_that_is_too_stiff_for_the_arm() {
    let mut setup = Setup::default();
    (setup.requested.stiffness, setup.requested.damping) = (Some(3000.0), Some(0.0));
    let ripple = |guarded| {
        let mut run = Loop::new(&setup, arm_model(0.2, 2.0, 2e-5, HANDS[0]));
        run.guarded = guarded;
        run.ripple(0.0, 3.0)
    };
    let (with, without) = (ripple(true), ripple(false));
    assert!(with < 1e-4 && without > 1e-3, "{with} m and {without} m");
}

#[test]
#[ignore = "measures the table in docs/reference/safety.md"]
fn highest_stable_stiffness() {
    println!(
        "\nkg, N·s/m: N/m for a bare spring, with passivity control, with default damping too"
    );
    for arm in [[0.05, 0.5], [0.2, 2.0], [1.0, 5.0]] {
        let highest =
            [(Some(0.0), false), (Some(0.0), true), (None, true)].map(|(damping, guarded)| {
                let (mut stable, mut unstable) = (200.0_f64, 20_000.0);
                while unstable > 1.03 * stable {
                    let middle = (stable * unstable).sqrt();
                    match settles(arm, middle, damping, guarded) {
                        true => stable = middle,
                        false => unstable = middle,
                    }
                }
                stable
            });
        println!("{arm:?}: {highest:.0?}");
        assert!(highest.is_sorted());
    }
}
