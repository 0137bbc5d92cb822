//! Tests of a device's declared units, axes and limits, and of slow links.

use tangere_engine::math::Wrench;
use tangere_proto::couple_response::Response;
use tangere_proto::{ConventionPreset, DeviceModel, Quaternion, Reason};

use super::*;

pub(super) fn of_model(model: DeviceModel) -> Attach {
    let model = model.into();
    Attach {
        device: Some(proto::Device {
            model,
            ..Default::default()
        }),
        ..Attach::default()
    }
}

fn speaking(preset: ConventionPreset) -> Attach {
    let preset = preset.into();
    Attach {
        convention: Some(proto::Convention {
            preset,
            ..Default::default()
        }),
        ..Attach::default()
    }
}

impl Rig {
    /// Sends the same sample and ticks, in turn, and gives the last feedback.
    pub(super) fn repeat(&mut self, sample: DeviceSample, ticks: usize) -> Feedback {
        let both = |_| (self.send(PERIOD, sample).unwrap(), self.tick()).0;
        (0..ticks).map(both).reduce(|_, last| last).unwrap()
    }
}

pub(super) fn felt(feedback: &Feedback) -> Wrench {
    feedback.wrench.unwrap().checked().unwrap()
}

/// The cube pressed on the floor by one corner, off to one side.
pub(super) fn askew() -> DeviceSample {
    let pose = Pose::new(Vector::new(0.03, -0.02, 0.009), Vector::new(0.3, -0.2, 0.1));
    DeviceSample {
        pose: Some(pose.into()),
        ..DeviceSample::default()
    }
}

#[test]
fn one_off_centre_push_is_the_same_in_every_convention_and_for_either_sign_of_q() {
    type Rewrite = fn([f64; 3]) -> [f64; 3];
    // From the world's axes, written out by hand: for an arrow, and for a turn.
    let conventions: [(ConventionPreset, Rewrite, Rewrite, f64, f64); 6] = [
        (ConventionPreset::Ros, |v| v, |v| v, 1.0, 1.0),
        (
            ConventionPreset::Unity,
            |[x, y, z]| [-y, z, x],
            |[x, y, z]| [y, -z, -x],
            1.0,
            1.0,
        ),
        (
            ConventionPreset::Unreal,
            |[x, y, z]| [x, -y, z],
            |[x, y, z]| [-x, y, -z],
            100.0,
            1.0,
        ),
        (
            ConventionPreset::Openxr,
            |[x, y, z]| [-y, z, -x],
            |[x, y, z]| [-y, z, -x],
            1.0,
            1.0,
        ),
        (
            ConventionPreset::Openhaptics,
            |[x, y, z]| [-y, z, -x],
            |[x, y, z]| [-y, z, -x],
            1e3,
            1e3,
        ),
        (
            ConventionPreset::ForceDimension,
            |[x, y, z]| [-x, -y, z],
            |[x, y, z]| [-x, -y, z],
            1.0,
            1.0,
        ),
    ];
    let scene = SCENE.replace(
        "size = 10 }",
        "size = 10 }, rotation = { w = 1, x = 0.02, y = 0.04, z = 0 }",
    );
    let plain = Rig::declaring(&scene, &Attach::default()).repeat(askew(), 1200);
    let (world, hand) = (felt(&plain), askew().pose.unwrap().checked().unwrap());
    assert!(
        world.force.abs().min() > 0.05 && world.torque.abs().min() > 1e-4,
        "{world:?}"
    );
    let proxy = plain.proxy.unwrap().checked().unwrap();

    for (preset, arrow, turn, length, torque) in conventions {
        let arrow = |vector: Vector| Vector::from(arrow(vector.into()));
        let turn = |vector: Vector| Vector::from(turn(vector.into()));
        for sign in [1.0, -1.0] {
            let [x, y, z] = (turn(hand.rotation.imag()) * sign).into();
            let pose = Some(proto::Pose {
                position: Some((arrow(hand.translation.vector) * length).into()),
                orientation: Some(Quaternion {
                    w: hand.rotation.w * sign,
                    x,
                    y,
                    z,
                }),
            });
            let sample = DeviceSample { pose, ..askew() };
            let feedback = Rig::declaring(&scene, &speaking(preset)).repeat(sample, 1200);
            let (got, shown) = (felt(&feedback), feedback.proxy.unwrap().checked().unwrap());
            let errors = [
                got.force - arrow(world.force),
                got.torque / torque - turn(world.torque),
                shown.translation.vector / length - arrow(proxy.translation.vector),
                shown.rotation.scaled_axis() - turn(proxy.rotation.scaled_axis()),
            ];
            assert!(
                errors.iter().all(|it| it.norm() < 1e-6),
                "{preset:?}: {errors:?}"
            );
        }
    }
}

#[test]
fn a_model_bounds_the_scenes_gains_says_so_and_leaves_them_as_it_found_them() {
    let mut rig = Rig::declaring(SCENE, &of_model(DeviceModel::Touch));
    let attached = rig.session.attached();
    assert_eq!(attached.gains.unwrap().stiffness(), 400.0);
    assert_eq!((attached.max_force, attached.max_torque), (3.3, 0.0));
    assert!(attached.explanation.contains("stiffness") && attached.explanation.contains("400"));
    rig.hold(PRESSED, 1200);
    rig.assert_force(PRESSING * 0.4);

    let spare = attach(
        &Arc::new(Queues::new()),
        &rig.mirror.catalog,
        (0, 1),
        rig.now,
    );
    drop(std::mem::replace(&mut rig.session, spare));
    rig.session = attach(&rig.queues, &rig.mirror.catalog, (1, 2), rig.now);
    rig.tick();
    rig.hold(PRESSED, 1200);
    rig.assert_force(PRESSING);
}

#[test]
fn axes_that_are_not_sensed_are_ignored_and_those_without_motors_get_nothing() {
    let mut falcon = Rig::declaring(SCENE, &of_model(DeviceModel::Falcon));
    let mut unturned = askew();
    let turned = falcon.repeat(askew(), 1200);
    unturned.pose.as_mut().unwrap().orientation = None;
    assert!(
        (felt(&falcon.repeat(unturned, 5)) - felt(&turned))
            .force
            .norm()
            < 1e-9
    );
    assert!((felt(&turned).force.z - 1.01).abs() < 0.01);

    // Unity's y is up, and its x is sideways.
    let full = felt(&Rig::new().repeat(askew(), 1200));
    let mut declared = speaking(ConventionPreset::Unity);
    let actuated = Some(proto::AxisSet {
        x: true,
        about_x: true,
        ..Default::default()
    });
    declared.device = Some(proto::Device {
        actuated,
        ..Default::default()
    });
    let motors = Declaration::new(&declared).unwrap().motors;
    assert_eq!(motors.angular * full.torque, Vector::y() * full.torque.y);
    let pressed = Rig::declaring(SCENE, &declared).hold([0.0, 0.006, 0.0], 1200);
    assert!(pressed.contacts > 0 && felt(&pressed).force.norm() < 1e-6);
}

#[test]
fn the_cue_is_the_force_that_gives_the_torque_on_its_lever() {
    let full = felt(&Rig::new().repeat(askew(), 1200));
    let cued = Attach {
        max_torque: Some(0.0),
        torque_cue_lever: Some((Vector::z() * 0.05).into()),
        ..Attach::default()
    };
    let cued = felt(&Rig::declaring(SCENE, &cued).repeat(askew(), 1500));
    let along = askew().pose.unwrap().checked().unwrap().rotation * Vector::z();
    let across = full.torque - along * along.dot(&full.torque);
    let moment = (along * 0.05).cross(&(cued.force - full.force));
    assert!(
        across.norm() > 0.01 && (moment - across).norm() < 1e-4,
        "{moment:?}"
    );
    assert_eq!(cued.torque, Vector::zeros());
}

fn delayed(seconds: f64) -> DeviceSample {
    DeviceSample {
        round_trip_seconds: Some(seconds),
        ..at(PRESSED)
    }
}

#[test]
fn a_scenes_gains_fall_only_on_a_lastingly_slow_link_and_come_back_smoothly() {
    let mut rig = Rig::pressing();
    rig.repeat(delayed(0.0049), 3000);
    rig.repeat(delayed(0.05), 600);
    rig.repeat(delayed(0.001), 2000);
    // The derived damper does change, and is felt a little while it does.
    assert!(rig.forces.iter().all(|force| force.z > PRESSING - 0.15));
    rig.session.notices.clear();

    assert!(says(&rig.repeat(delayed(0.02), 3000), Reason::SlowLink));
    let carried = crate::server::carriable_stiffness(&Default::default(), 0.02).unwrap();
    // With a lag of 22.5 ms, a stiff hand's resonance holds the damper to 0.406 N·s/m.
    assert!(
        (carried - 0.5 * (0.5 + 0.405_598) / 0.0225).abs() < 1e-4,
        "{carried}"
    );
    rig.assert_force(PRESSING * carried / 1000.0);
    let Some(Response::Retuned(told)) = rig.session.notices.pop() else {
        panic!("the client was not told");
    };
    assert!(told.gains.unwrap().stiffness() == carried && told.explanation.contains("20.0 ms"));

    assert!(rig.repeat(delayed(0.001), 3000).reasons.is_empty());
    rig.assert_force(PRESSING);
    rig.assert_no_step_over(0.1);
}

#[test]
fn a_slow_link_softens_the_hands_side_of_a_grab_too_but_never_a_tracker() {
    let mut rig = Rig::pressing();
    rig.edit([part("load", [0.04, 0.0, 0.5])]).unwrap();
    rig.grab("load");
    rig.repeat(delayed(0.01), 6000);
    // The load hangs as it does on a local link, and the hand feels less of it.
    let [local, carried] = [0.001, 0.01].map(|it| Device::LIGHTEST.carriable_stiffness(it));
    assert!((0.5 - rig.position("load").z - 0.981 / local).abs() < 1e-5);
    rig.assert_force(PRESSING * carried / 1000.0 - 0.981 * carried / local);

    let mut tracker = Rig::declaring(SCENE, &of_model(DeviceModel::Tracker));
    assert!(tracker.repeat(delayed(0.05), 3000).reasons.is_empty());
}

#[test]
fn a_tool_keeps_hold_of_its_load_however_slow_the_link_or_the_device() {
    for (round_trip, period) in [(0.02, 0.001), (0.1, 0.001), (1.0, 0.001), (0.001, 0.05)] {
        let mut rig = Rig::declaring(&SCENE.replace(", stiffness = 1000", ""), &Attach::default());
        rig.edit([part("load", [0.0, 0.0, 0.04001])]).unwrap();
        rig.hold([0.0, 0.0, 0.02], 1200);
        let (before, sample) = (rig.position("cube").z, at([0.0, 0.0, 0.02]));
        let every = (period / PERIOD) as u32;
        for tick in 0..4000 {
            rig.now += Duration::from_secs_f64(PERIOD);
            if tick % every == 0 {
                rig.send(
                    0.0,
                    DeviceSample {
                        round_trip_seconds: Some(round_trip),
                        ..sample
                    },
                )
                .unwrap();
            }
            rig.tick();
        }
        let sag = before - rig.position("cube").z;
        assert!(
            sag < if every > 1 { 0.009 } else { 1e-5 },
            "{sag} m at {round_trip} s"
        );
        assert!((1e-4..0.3).contains(&-rig.forces.last().unwrap().z));
    }
}

/// The refusal, if any, of two seconds of a path at 100 Hz.
fn refusal(declared: &Attach, path: impl Fn(f64) -> [f64; 3]) -> Option<String> {
    let mut rig = Rig::declaring(SCENE, declared);
    (0..200).find_map(|step| {
        rig.tick();
        let end = rig.send(0.01, at(path(f64::from(step) * 0.01))).err();
        end.map(|status| status.message().to_owned())
    })
}

#[test]
fn poses_in_the_wrong_unit_are_refused_with_a_guess() {
    let (plain, touch) = (Attach::default(), of_model(DeviceModel::Touch));
    let stirring = |time: f64| [30.0 * (3.0 * time).sin(), 30.0 * (3.0 * time).cos(), 40.0];
    for (refused, guess) in [
        (refusal(&plain, |_| [0.0, 0.0, 20.0]), "millimetres"),
        (refusal(&plain, |_| [0.0, 0.0, 2.0]), "centimetres"),
        (refusal(&plain, stirring), "millimetres"),
        (refusal(&touch, |_| [12.0, -40.0, 7.0]), "millimetres"),
    ] {
        assert!(
            refused.as_ref().is_some_and(|it| it.contains(guess)),
            "{refused:?}"
        );
    }
    assert_eq!(
        refusal(&speaking(ConventionPreset::Openhaptics), stirring),
        None
    );
}

#[test]
fn honest_poses_are_not_refused_however_far_fast_or_jumpy() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let reach = 10_f64.powf(4.0 * random.f64() - 1.0);
        let [start, jump] = [(); 2].map(|()| Vector::from_fn(|_, _| reach * random.f64()));
        let path = |time: f64| {
            let swing = Vector::new((10.0 * time).sin(), (10.0 * time).cos(), 0.0);
            (start + swing + jump * (time * 2.0).floor()).into()
        };
        assert_eq!(refusal(&Attach::default(), path), None);
    }
    let mut insisting = Attach::default();
    insisting.convention.get_or_insert_default().length_unit = proto::LengthUnit::Metre.into();
    assert_eq!(refusal(&insisting, |time| [60.0 * time, 0.0, 20.0]), None);
}

#[test]
fn a_senseless_declaration_is_refused_by_its_field() {
    type Mistake = fn(&mut Attach);
    let mistakes: [(Mistake, &str); 9] = [
        (
            |it| it.device.get_or_insert_default().mass = Some(f64::NAN),
            "device.mass",
        ),
        (
            |it| it.device.get_or_insert_default().model = 99,
            "device.model",
        ),
        (
            |it| it.convention.get_or_insert_default().x = 1,
            "right angles",
        ),
        (
            |it| it.workspace.get_or_insert_default().motion_scale = Some(0.0),
            "motion_scale",
        ),
        (
            |it| it.workspace.get_or_insert_default().poses = 3,
            "tracker",
        ),
        (
            |it| it.admittance.get_or_insert_default().mass = Some(-1.0),
            "admittance.mass",
        ),
        (
            |it| it.torque_cue_lever = Some(Default::default()),
            "torque_cue_lever",
        ),
        (
            |it| it.torque_cue_lever = Some(Vector::x().into()),
            "max_torque",
        ),
        (
            |it| {
                it.workspace.get_or_insert_default().base =
                    Some(Pose::translation(1e9, 0.0, 0.0).into())
            },
            "workspace.base",
        ),
    ];
    for (mistake, phrase) in mistakes {
        let mut attach = Attach::default();
        mistake(&mut attach);
        let refusal = Declaration::new(&attach).err().unwrap();
        assert!(refusal.message().contains(phrase), "{refusal}");
    }
}
