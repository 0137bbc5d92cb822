//! Tests of adding, changing and removing joints, and of their collision filtering.

use super::*;
use crate::math::Twist;
use crate::world::{Edit, IgnoredPair, Refusal, World};

impl Rig {
    pub(super) fn pass_through_each_other(&mut self) {
        let count = self.model.bodies.len();
        let pairs = (0..count).flat_map(|one| (0..one).map(move |other| [one, other].map(BodyId)));
        self.model.ignored = pairs
            .map(|bodies| IgnoredPair {
                bodies,
                until_apart: false,
            })
            .collect();
        (self.world, self.judge_every) = (World::new(&self.model, PERIOD).unwrap(), usize::MAX);
    }
}

fn set(slot: usize, joint: Option<&Joint>) -> Edit {
    Edit::Joint(JointId(slot), joint.cloned().map(Box::new))
}

#[test]
fn jointed_and_welded_bodies_may_overlap_and_no_edit_leaves_them_crossed() {
    let mut build = Build::default();
    let parts = [0.0, 0.005, 0.01].map(|it| build.add(cube().loose(0.1).placed(at(it, it, it))));
    build.join([parts[0], parts[1]], &[], [0.0; 3], X);
    build.join([parts[1], parts[2]], HINGE, [0.0; 3], X);
    let mut rig = build.start(Setting::Plain, GRAVITY);
    for slot in 0..2 {
        assert!(matches!(
            rig.apply(&mut [set(slot, None)]),
            Err(Refusal::Crossed(_))
        ));
    }
    let colliding = Joint {
        collides: true,
        ..build.joints[1].clone()
    };
    assert!(matches!(
        rig.apply(&mut [set(1, Some(&colliding))]),
        Err(Refusal::Crossed(_))
    ));
    assert_eq!(
        rig.apply(&mut [Edit::Body(BodyId(2), None)]),
        Err(Refusal::Disjointed(JointId(1)))
    );
    let away = || {
        Edit::Place(
            BodyId(2),
            at(0.0, 0.0, 0.1),
            twist([0.0, 0.0, -1.0], [0.0; 3]),
        )
    };
    assert_eq!(
        rig.apply(&mut [away()]),
        Err(Refusal::Disjointed(JointId(1)))
    );

    let mut untouched = build.start(Setting::Plain, GRAVITY);
    assert_eq!(
        (rig.after(10), rig.joint(1)),
        (untouched.after(10), untouched.joint(1))
    );
    rig.apply(&mut [set(1, None), away()]).unwrap();
    rig.judge_every = 1;
    assert!(rig.run(200).iter().any(|moment| moment.report.contacts > 0));
}

#[test]
fn bodies_collide_again_when_their_joint_goes() {
    let mut build = Build::default();
    let (base, lid) = (
        build.add(tile()),
        build.add(tile().loose(0.1).placed(at(0.0, 0.0, 0.0105))),
    );
    build.join([base, lid], &[], [0.0; 3], X);
    let mut rig = build.start(Setting::Plain, GRAVITY);
    rig.run(400);
    assert!(rig.state(1).asleep);
    assert_close(rig.joint(0).load.force, [0.0, 0.0, 0.1 * GRAVITY], 1e-9);
    rig.apply(&mut [set(0, None)]).unwrap();
    rig.run(100);
    assert_near(rig.position(1).z, 0.01001, 2e-6);
}

#[test]
fn a_new_motor_wakes_its_mechanism_and_keeps_count_of_the_turns() {
    let mut build = Build::single(ball(0.02).loose(0.1), HINGE, Z, motor(20.0, 1.0));
    let mut rig = build.start(Setting::Plain, GRAVITY);
    for (velocity, angle) in [(20.0, 10.0), (0.0, 10.0), (-4.0, 8.0)] {
        build.joints[0].axes[3] = Some(motor(velocity, 1.0));
        rig.apply(&mut [set(0, Some(&build.joints[0]))]).unwrap();
        assert_eq!(rig.after(500).state.asleep, velocity == 0.0);
        assert_near(rig.joint(0).positions[3], angle, 1e-3);
    }
}

#[test]
fn a_gap_is_repaired_with_no_velocity_and_never_through_a_wall() {
    each(
        [(0.1, 0.002), (2.0 * HALF + 0.001, 0.0)],
        |&(wall, least)| {
            let mut build = Build::single(cube().loose(0.1), BALL, X, Freedom::default());
            build.add(cube().placed(at(wall, 0.0, 0.0)));
            let mut rig = build.start(Setting::Plain, 0.0);
            rig.judge_every = 1;
            build.joints[0].frames[0].translation.x += 0.002;
            rig.apply(&mut [set(0, Some(&build.joints[0]))]).unwrap();
            let moments = rig.run(50);
            let speed = |velocity: Twist| velocity.linear.norm() + velocity.angular.norm() * HALF;
            assert_near(most(&moments, |it| speed(it.state.velocity)), 0.0, 1e-9);
            assert!(
                (least - 1e-7..(wall - 2.0 * HALF).min(0.002001)).contains(&moments[49].position.x)
            );
        },
    );
}
