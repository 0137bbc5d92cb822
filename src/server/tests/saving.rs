//! What is saved is what was there: it loads, is described alike, and goes on in the same way.

use std::f64::consts::TAU;

use tangere_engine::math::{REACH, Twist, Wrench};
use tangere_engine::test_support::{Chance, assert_close, assert_near, each};
use tangere_proto::drive_body::Drive;
use tangere_proto::{Joint, JointAxis, JointType, Motion};

use super::*;
use crate::server::scene::describe::{self, SceneSnapshot};
use crate::server::scene::joints::BatchPoses;

/// Beside the floor and the tool of [`SCENE`]: a nut on a screw, and a parallelogram.
const MECHANISMS: &str = "
    { name = 'nut', shape = { type = 'box', size = [0.02, 0.03, 0.01] }, motion = 'dynamic', position = [1, 0, 1] },
    { name = 'left', shape = { type = 'box', size = [0.01, 0.01, 0.2] }, motion = 'dynamic', position = [2, 0, 0.9] },
    { name = 'right', shape = { type = 'box', size = [0.01, 0.01, 0.2] }, motion = 'dynamic', position = [2.2, 0, 0.9] },
    { name = 'seat', shape = { type = 'box', size = [0.2, 0.01, 0.01] }, motion = 'dynamic', position = [2.1, 0, 0.8] },
]
joint = [
    { name = 'screw', type = 'screw', parent = 'world', child = 'nut', pitch = 0.001, motor_velocity = 100 },
    { name = 'a', type = 'hinge', parent = 'world', child = 'left', anchor = [2, 0, 1], axis = [0, 1, 0], position = 0.3 },
    { name = 'b', type = 'hinge', parent = 'left', child = 'seat', anchor = [2, 0, 0.8], axis = [0, 1, 0] },
    { name = 'c', type = 'hinge', parent = 'seat', child = 'right', anchor = [2.2, 0, 0.8], axis = [0, 1, 0] },
    { name = 'd', type = 'hinge', parent = 'world', child = 'right', anchor = [2.2, 0, 1], axis = [0, 1, 0] },
]
tool =";

impl Rig {
    fn with_mechanisms() -> Self {
        let (bodies, tool) = SCENE.split_once("]\n    tool =").unwrap();
        Self::declaring(&format!("{bodies}{MECHANISMS}{tool}"), &Attach::default())
    }

    fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.tick());
    }

    fn accepts(&mut self, edit: Edit) -> bool {
        let batch = [proto::Edit { edit: Some(edit) }];
        let poses = BatchPoses::for_batch(&batch, &self.mirror);
        let planned = plan(&self.mirror.catalog, &Meshes::default(), poses, &batch);
        planned.is_ok_and(|(next, change)| self.change(next, change).is_ok())
    }

    fn described(&self, joint: &str) -> Joint {
        let mut joints = describe::scene(&self.mirror, &[]).joints.into_iter();
        joints.find(|it| it.name == joint).unwrap()
    }

    fn saved(&self) -> String {
        let files = SceneSnapshot::of(&self.mirror, None).files(&Default::default());
        files.unwrap().0
    }

    /// Saves and loads. Both then run, and each body must end within `tolerance` of its twin.
    fn assert_goes_on_alike(&mut self, ticks: usize, tolerance: f64) {
        let text = self.saved();
        let mut loaded = Self::declaring(&text, &Attach::default());
        match self.mirror.counters.paused {
            true => self.pause(false),
            false => self.tick(),
        }
        let [ours, theirs] = [&mut *self, &mut loaded].map(|rig| {
            rig.run(ticks);
            let mut scene = describe::scene(&rig.mirror, &[]);
            scene.bodies.sort_by(|a, b| a.name.cmp(&b.name));
            scene.joints.sort_by(|a, b| a.name.cmp(&b.name));
            scene.tools.sort_by(|a, b| a.name.cmp(&b.name));
            scene
        });
        let lists = |it: &proto::SceneDescription| {
            let bodies = it.bodies.iter().cloned();
            let bodies = bodies.map(|it| proto::Body {
                state: None,
                surface: 0,
                drawing: 0,
                ..it
            });
            let joints = it.joints.iter().cloned();
            let joints = joints.map(|it| (it.name, it.r#type, it.parent, it.child, it.axes));
            let (bodies, joints) = (Vec::from_iter(bodies), Vec::from_iter(joints));
            (bodies, joints, it.tools.clone(), it.gravity)
        };
        assert_eq!(lists(&ours), lists(&theirs));
        for (ours, theirs) in ours.bodies.iter().zip(&theirs.bodies) {
            let pose = |it: &proto::Body| it.state.as_ref()?.pose?.checked().ok();
            let miss = Twist::between(&pose(ours).unwrap(), &pose(theirs).unwrap());
            let miss = miss.linear.norm() + 0.02 * miss.angular.norm();
            assert!(
                miss < tolerance,
                "{} is {miss} m astray in\n{text}",
                ours.name
            );
        }
        let axes = |it: proto::SceneDescription| {
            it.joints.into_iter().flat_map(|it| it.state.unwrap().axes)
        };
        for (ours, theirs) in axes(ours).zip(axes(theirs)) {
            assert_near(ours.position, theirs.position, 100.0 * tolerance);
        }
    }
}

fn unjoin(joint: &str) -> Edit {
    let joint = joint.to_owned();
    Edit::RemoveJoint(proto::RemoveJoint { joint })
}

fn drive(body: &str, drive: Drive) -> Edit {
    let (body, drive) = (body.to_owned(), Some(drive));
    Edit::DriveBody(proto::DriveBody { body, drive })
}

/// An edit of the bodies `0` to `3` and their joints, which may well be refused.
fn random_edit(chance: &mut Chance) -> Edit {
    let mut pick = |count: usize| chance.between(0.0, count as f64) as usize;
    let (kind, slot, other, variety) = (pick(14), pick(4), pick(6), pick(6));
    let (body, joint) = (slot.to_string(), format!("joint {slot}"));
    // Far apart, since an impact would magnify the rounding of a saved scene.
    let place = Pose::translation(2.0 * slot as f64, 3.0, 5.0) * chance.pose(0.2);
    let [linear, angular] = [0.5, 5.0].map(|most| chance.point(most));
    let (twist, share) = (Twist { linear, angular }, chance.between(0.0, 1.0));
    let motor = Some(proto::Motor {
        position: (variety % 2 == 0).then_some(share),
        velocity: Some(angular.x),
        effort: Some(0.1 * share),
    });
    match kind {
        0..3 => {
            let motion = if slot == 0 {
                Motion::Kinematic
            } else {
                Motion::Dynamic
            };
            add(
                &body,
                motion,
                [0.1, 0.2, 0.15],
                place.translation.vector.into(),
            )
        }
        3 if variety == 0 => remove(&body),
        3 if variety == 1 => unjoin(&joint),
        3 => Edit::MoveBody(proto::MoveBody {
            body,
            pose: Some(place.into()),
            velocity: Some(twist.into()),
        }),
        4 => Edit::SetGravity(proto::SetGravity {
            gravity: Some(angular.into()),
        }),
        5 => Edit::SetMaterial(proto::SetMaterial {
            body,
            material: Some(proto::Material {
                friction: Some(share),
                ..Default::default()
            }),
        }),
        6 | 7 => Edit::ApplyWrench(proto::ApplyWrench {
            body,
            wrench: Some(
                Wrench {
                    force: linear,
                    torque: angular * 1e-3,
                }
                .into(),
            ),
        }),
        8 if variety < 2 => drive("0", Drive::Velocity(twist.into())),
        8 => {
            let pose = Some((Pose::translation(0.0, 3.0, 5.0) * chance.pose(0.05)).into());
            let seconds = 0.1 + 0.3 * share;
            drive("0", Drive::Target(proto::Target { pose, seconds }))
        }
        9..12 => {
            use JointType::*;
            let kind = [Weld, Hinge, Slider, Ball, Planar, Screw][variety];
            let axis = JointAxis {
                lower: Some(-1.0 - share),
                stiffness: 0.1 * share,
                damping: 0.01 * share,
                ..Default::default()
            };
            Edit::SetJoint(Joint {
                name: joint,
                r#type: kind.into(),
                parent: Some(other.to_string())
                    .filter(|_| (1..slot).contains(&other))
                    .unwrap_or_default(),
                child: body,
                axis: Some(linear.into()),
                pitch: (kind == Screw).then_some(0.01),
                axes: Vec::from_iter((kind != Weld).then_some(axis)),
                ..Default::default()
            })
        }
        12 => Edit::DriveJoint(proto::DriveJoint {
            joint,
            motor,
            ..Default::default()
        }),
        _ => tune(100.0 + 900.0 * share, share),
    }
}

#[test]
fn after_any_accepted_edits_a_saved_scene_is_the_same_and_moves_the_same() {
    each(0..150, |&seed| {
        let (mut rig, mut chance) = (Rig::with_mechanisms(), Chance::new(seed));
        let mut accepted = 0;
        for _ in 0..4 {
            for turn in 0..16 {
                if turn == 12 && seed % 2 == 0 {
                    rig.pause(true);
                }
                accepted += usize::from(rig.accepts(random_edit(&mut chance)));
                rig.run(chance.between(0.0, 8.0) as usize);
            }
            rig.assert_goes_on_alike(20, 1e-5);
        }
        assert!(accepted >= 20, "{accepted}");
    });
}

#[test]
fn a_loop_that_an_edit_left_open_is_saved_as_it_stands() {
    for (joint, axis, ticks) in [
        ("b", 0, 0),
        ("b", 0, 100),
        ("b", 1, 100),
        ("d", 1, 0),
        ("d", 1, 100),
    ] {
        let mut rig = Rig::with_mechanisms();
        let mut joint = rig.described(joint);
        let mut frame = joint.child_frame.unwrap().checked().unwrap();
        frame.translation.vector[axis] += 1e-3;
        joint.child_frame = Some(frame.into());
        rig.pause(ticks == 0);
        assert!(rig.accepts(Edit::SetJoint(joint)));
        rig.run(ticks);
        let is_closed = axis == 0 && ticks > 0;
        assert_eq!(rig.saved().contains("assemble = false"), !is_closed);
        rig.assert_goes_on_alike(100, 1e-5);
    }
}

#[test]
fn a_joint_that_is_removed_and_set_again_keeps_its_turns() {
    let stale = |it| it;
    let stateless = |it| Joint { state: None, ..it };
    let by_pitch = |it| Joint {
        pitch: Some(0.001),
        axes: Vec::new(),
        state: None,
        ..it
    };
    let as_hinge = |it| Joint {
        r#type: JointType::Cylindrical.into(),
        axes: Vec::new(),
        ..it
    };
    type Way = fn(Joint) -> Joint;
    let ways: [(Way, usize); 4] = [(stale, 0), (stateless, 0), (by_pitch, 0), (as_hinge, 300)];
    for (resend, described_at) in ways {
        let mut rig = Rig::with_mechanisms();
        rig.run(described_at);
        let screw = rig.described("screw");
        rig.run(300 - described_at);
        rig.pause(true);
        let angle = |rig: &Rig| rig.described("screw").state.unwrap().axes[1].position;
        let (turned, height) = (angle(&rig), rig.position("nut").z);
        assert!(turned > 4.0 * TAU);
        assert!(rig.accepts(unjoin("screw")) && rig.accepts(Edit::SetJoint(resend(screw))));
        assert_near(angle(&rig), turned, 1e-6);
        rig.assert_goes_on_alike(1, 1e-6);
        assert_near(rig.position("nut").z, height, 1e-4);
    }
}

#[test]
fn a_blocked_ram_is_saved_with_the_velocity_that_it_was_asked_for() {
    let mut rig = Rig::new();
    let linear = Vector::new(0.0, 0.0, -0.1);
    let down = Drive::Velocity(
        Twist {
            linear,
            ..Twist::default()
        }
        .into(),
    );
    let ram = add("ram", Motion::Kinematic, [0.02; 3], [1.0, 0.0, 0.032]);
    rig.edit([ram, part("part", [1.0, 0.0, 0.0101]), drive("ram", down)])
        .unwrap();
    rig.run(100);
    let mut loaded = Rig::declaring(&rig.saved(), &Attach::default());
    assert_near(loaded.position("ram").z, 0.03, 1e-4);
    loaded.edit([remove("part")]).unwrap();
    loaded.run(99);
    assert_near(loaded.position("ram").z, 0.02, 2e-4);
}

#[test]
fn what_would_leave_the_scene_stops_says_so_and_can_be_brought_back() {
    let mut rig = Rig::new();
    let linear = Vector::new(1000.0, 0.0, 0.0);
    let away = Drive::Velocity(
        Twist {
            linear,
            ..Twist::default()
        }
        .into(),
    );
    let ram = add(
        "ram",
        Motion::Kinematic,
        [0.02; 3],
        [REACH - 50.0, 0.0, 0.0],
    );
    let [first, second] =
        [("a", 0.0), ("b", 0.1)].map(|(name, z)| part(name, [20.0, 0.0, 0.3 - REACH + z]));
    rig.edit([ram, drive("ram", away), first, second]).unwrap();
    let (name, parent, child) = ("link".into(), "a".into(), "b".into());
    let r#type = JointType::Ball.into();
    assert!(rig.accepts(Edit::SetJoint(Joint {
        name,
        r#type,
        parent,
        child,
        ..Default::default()
    })));
    let stopped = |rig: &Rig| {
        let states = describe::scene(&rig.mirror, &[])
            .bodies
            .into_iter()
            .flat_map(|it| it.state);
        Vec::from_iter(states.filter(|it| it.out_of_reach).map(|it| it.name))
    };
    rig.run(400);
    assert_eq!(stopped(&rig), ["ram", "a", "b"]);
    let ends = ["ram", "a"].map(|name| rig.position(name).amax());
    assert!(
        ends.iter().all(|end| (REACH - 4.0..=REACH).contains(end)),
        "{ends:?}"
    );
    assert_close(rig.position("b") - rig.position("a"), [0.0, 0.0, 0.1], 1e-6);
    rig.assert_goes_on_alike(1, 1e-4);

    rig.edit([put("a", [20.0, 0.0, 0.0]), put("b", [20.0, 0.0, 0.1])])
        .unwrap();
    rig.run(99);
    assert_eq!(stopped(&rig), ["ram"]);
    assert_near(rig.position("a").z, -9.81 * 0.1 * 0.1 / 2.0, 1e-3);
}
