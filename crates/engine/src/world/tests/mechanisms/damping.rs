//! Tests that derived damping suits the whole mechanism, wherever it is held.

use super::*;
use crate::haptics::{Order, RequestedGains};
use crate::world::GripId;

/// A body of 1 g, with the gains that a scene would give it.
fn tip(place: Pose, requested: RequestedGains) -> Part {
    let part = ball(0.004).loose(0.001).placed(place);
    let tuning = requested.resolve(&part.model.mass, &Vector::zeros(), Order::Second, PERIOD);
    (part.tool(Order::Second)).gripped(|grip| grip.gains = tuning.body)
}

/// The tip, welded beside the centre of a free block.
fn welded(mass: f64, requested: RequestedGains) -> Rig {
    let mut build = Build::default();
    let tip = build.add(tip(Pose::identity(), requested));
    let heavy = block([0.1, 0.06, 0.04]).loose(mass);
    let heavy = build.add(heavy.placed(at(0.07, 0.02, 0.0)));
    build.join([heavy, tip], &[], [0.0; 3], X);
    build.start(Setting::Plain, GRAVITY)
}

#[test]
fn a_light_body_welded_to_a_heavy_one_settles_on_every_axis_without_overshoot_or_creep() {
    each([0.1, 3.0, 30.0], |&mass| {
        let mut rig = welded(mass, RequestedGains::default());
        rig.run(2);
        let target = at(0.002, -0.001, 0.001) * turned([1.0, 2.0, 3.0], 3.0);
        // The hand jumps, so that no damper helps the body along.
        rig.hands[0] = target;
        let gains = rig.model.grips[0].gains;
        let energy = |rig: &Rig| {
            let left = crate::math::Twist::between(&rig.state(0).pose, &target);
            gains.stiffness * left.linear.norm_squared()
                + gains.angular_stiffness * left.angular.norm_squared()
        };
        // Eight time constants of the slowest mode, which turns the block about the tip.
        let ticks = 8.0 * (mass * 0.0065 / gains.angular_stiffness).sqrt() / PERIOD;
        let energies = rig.trace(ticks as usize, energy);
        assert!(
            energies
                .windows(2)
                .all(|it| it[1] <= it[0].max(1e-6 * energies[0]))
        );
        assert!(energies[energies.len() - 1] < 1e-4 * energies[0]);
    });
}

#[test]
fn damping_that_a_scene_sets_is_not_added_to() {
    let requested = RequestedGains {
        damping: Some(1.0),
        angular_damping: Some(1e-3),
        ..RequestedGains::default()
    };
    let mut rig = welded(3.0, requested);
    rig.run(2);
    rig.hands[0] = at(0.007, 0.002, 0.0);
    let path = rig.trace(1000, |rig| rig.position(0).x - 0.007);
    // The swing of 3 kg on 1 N·s/m decays by a sixth in a second.
    assert!(greatest(path[500..].iter().copied()) > 0.8 * 0.007);
}

#[test]
fn random_arms_held_by_a_light_tip_stop_ringing_in_any_posture() {
    each(0..16, |&seed| {
        let (mut chance, mut build) = (Chance::new(seed), Build::default());
        let links = 1 + seed as usize % 6;
        let points = Vec::from_iter((0..=links).map(|index| {
            <[f64; 3]>::from(Vector::x() * (0.15 * index as f64) + chance.point(0.1))
        }));
        let start = pose(points[links].into(), Rotation::identity());
        let tip = build.add(tip(start, RequestedGains::default()));
        let mut last = WORLD;
        for ends in points.windows(2) {
            let link = build.add(bar(ends[0], ends[1]).loose(chance.scale(0.5, 3.0)));
            let free = [HINGE, HINGE, SLIDER][chance.0.usize(..3)];
            build.join([last, link], free, ends[0], chance.direction().into());
            last = link;
        }
        build.join([last, tip], &[], points[links], X);
        let mut rig = build.start(Setting::Plain, GRAVITY);
        rig.pass_through_each_other();
        // Moving the first joint alone gives a pose that the arm can reach.
        let base = rig.model.joints[0].frames[0];
        let motion = match rig.model.joints[0].axes[0] {
            Some(_) => at(0.1, 0.0, 0.0),
            None => turned(X, 30.0),
        };
        let target = base * motion * base.inverse() * start;
        let peak = most(&rig.glide(target, 500), |it| it.force.norm());
        rig.run(2500);
        let left = most(&rig.run(500), |it| it.force.norm());
        // A redundant arm may still be coasting in the motions that leave its tip still.
        assert!(left < 0.1 && left < 0.02 * peak, "{left} N of {peak}");

        let snapshot = rig.world.snapshot(GripId(0)).unwrap();
        let next = rig.tick(&[at(0.0, 3e-4, 3e-4) * target]);
        let foreseen = snapshot.follow(&rig.world.state.hands[0].unwrap(), PERIOD);
        assert_close(foreseen.0.translation.vector, next.position, 5e-5);
    });
}
