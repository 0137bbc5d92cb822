//! Tests of mobility against Grübler's count, and of inverse kinematics against geometry.

use tangere_engine::math::{Rotation, Vector};
use tangere_engine::test_support::{Chance, assert_close, assert_near, each};
use tangere_engine::world::{BodyId, Linkage};

use super::posture::Mobility;
use super::{Posture, Target};
use crate::scene::Scene;

/// Each joint's parent, child, type, place in the plane y = 0, and other keys. A body is a point
/// at the place of the first joint whose child it is.
fn scene(joints: &[(&str, &str, &str, [f64; 2], &str)]) -> (Scene, Linkage) {
    let (mut text, mut known) = ("version = 1\n".to_owned(), vec!["world"]);
    for (index, &(parent, child, kind, [x, z], more)) in joints.iter().enumerate() {
        for body in [child, parent] {
            if !known.contains(&body) {
                known.push(body);
                text += &format!(
                    "[[body]]\nname = '{body}'\nmotion = 'dynamic'\nposition = [{x}, 0, {z}]\nshape = {{ type = 'sphere', radius = 0 }}\n"
                );
            }
        }
        text += &format!(
            "[[joint]]\nname = '{index}'\ntype = '{kind}'\nparent = '{parent}'\nchild = '{child}'\nanchor = [{x}, 0, {z}]\naxis = [0, 1, 0]\n{more}\n"
        );
    }
    let scene = Scene::parse(&text, "linkage.toml").unwrap();
    let linkage = scene.model().linkage().unwrap();
    (scene, linkage)
}

fn target(scene: &Scene, body: &str, position: [f64; 3]) -> Target {
    let body = BodyId(
        scene
            .bodies()
            .iter()
            .position(|it| it.name == body)
            .unwrap(),
    );
    Target {
        body,
        point: Vector::zeros(),
        position: Some(position.into()),
        rotation: None,
    }
}

fn four_bar(kinds: [&str; 4]) -> (Scene, Linkage) {
    scene(&[
        ("world", "crank", kinds[0], [0.0, 0.0], ""),
        ("crank", "coupler", kinds[1], [0.0, 0.1], ""),
        ("coupler", "rocker", kinds[2], [0.3, 0.25], ""),
        ("world", "rocker", kinds[3], [0.35, 0.0], ""),
    ])
}

#[test]
fn four_bars_have_the_mobility_and_redundancy_of_the_textbooks() {
    let (hinge, ball) = ("hinge", "ball");
    let cases = [
        ([hinge; 4], 1, 3),
        ([hinge, ball, ball, hinge], 2, 0),
        ([ball; 4], 6, 0),
        ([hinge, "weld", hinge, hinge], 0, 3),
    ];
    each(cases, |&(kinds, freedoms, redundant)| {
        let linkage = four_bar(kinds).1;
        let mechanisms = linkage.mechanisms();
        assert_eq!(
            Posture::new(&linkage, &mechanisms[0]).mobility(),
            Some(Mobility {
                freedoms,
                redundant
            })
        );
    });
}

#[test]
fn a_loop_stays_closed_while_its_crank_reaches_as_near_as_it_can() {
    let (scene, linkage) = four_bar(["hinge"; 4]);
    let (mechanisms, wish) = (
        linkage.mechanisms(),
        target(&scene, "coupler", [0.3, 0.2, 0.4]),
    );
    let posture = Posture::new(&linkage, &mechanisms[0]).reach(&[wish]);
    assert_close(
        posture.poses[&wish.body].translation.vector,
        [0.06, 0.0, 0.08],
        1e-6,
    );
    assert_near(posture.loops(true).wanted().norm(), 0.0, 1e-9);
}

#[test]
fn a_figure_keeps_its_feet_and_reaches_the_target_that_it_prefers() {
    let (scene, linkage) = scene(&[
        ("trunk", "left thigh", "ball", [-0.1, 0.9], ""),
        ("left thigh", "left shin", "hinge", [-0.15, 0.5], ""),
        ("left shin", "left foot", "ball", [-0.1, 0.0], ""),
        ("trunk", "right thigh", "ball", [0.1, 0.9], ""),
        ("right thigh", "right shin", "hinge", [0.15, 0.5], ""),
        ("right shin", "right foot", "ball", [0.1, 0.0], ""),
        ("trunk", "left arm", "ball", [-0.2, 1.4], ""),
        ("left arm", "left forearm", "hinge", [-0.3, 1.1], ""),
        ("left forearm", "left hand", "weld", [-0.3, 0.8], ""),
        ("trunk", "right arm", "ball", [0.2, 1.4], ""),
        ("right arm", "right forearm", "hinge", [0.3, 1.1], ""),
        ("right forearm", "right hand", "weld", [0.3, 0.8], ""),
    ]);
    let mechanisms = linkage.mechanisms();
    let planted = |foot, x| Target {
        rotation: Some(Rotation::identity()),
        ..target(&scene, foot, [x, 0.0, 0.0])
    };
    let feet = [planted("left foot", -0.1), planted("right foot", 0.1)];
    let hands = [
        target(&scene, "left hand", [-1.3, 0.2, 1.0]),
        target(&scene, "right hand", [1.3, -0.2, 1.0]),
    ];
    each([0, 1], |&preferred| {
        let targets = [feet[0], feet[1], hands[preferred], hands[1 - preferred]];
        let start = Posture::new(&linkage, &mechanisms[0]);
        let (without, posture) = (start.clone().reach(&targets[..3]), start.reach(&targets));
        for met in &targets[..3] {
            assert_near(
                met.error(&posture).linear.norm() + met.error(&posture).angular.norm(),
                0.0,
                1e-8,
            );
        }
        // The hands can be 1.63 m apart, and their targets are 2.63 m apart.
        let left = targets[3].error(&posture).linear.norm();
        assert!(
            (0.99..1.1).contains(&left) && left < targets[3].error(&without).linear.norm(),
            "{left}"
        );
    });
}

#[test]
fn a_straight_arm_bends_to_what_it_can_reach_and_keeps_its_limits() {
    let (scene, linkage) = scene(&[
        ("world", "upper", "hinge", [0.0, 0.0], ""),
        ("upper", "lower", "hinge", [0.3, 0.0], "limits = [0, 2]"),
        ("lower", "tip", "weld", [0.6, 0.0], ""),
    ]);
    let mechanisms = linkage.mechanisms();
    each(0..30, |&seed| {
        let mut chance = Chance::new(seed);
        let (radius, angle) = (
            chance.between(0.1, 0.8),
            chance.between(-1.5, 1.5) * (seed % 2) as f64,
        );
        let wish = target(
            &scene,
            "tip",
            [radius * angle.cos(), 0.0, radius * angle.sin()],
        );
        let posture = Posture::new(&linkage, &mechanisms[0]).reach(&[wish]);
        let nearest = radius.clamp(0.6 * 1.0_f64.cos(), 0.6);
        assert_near(
            wish.error(&posture).linear.norm(),
            (radius - nearest).abs(),
            1e-6,
        );
        assert!((0.0..=2.0).contains(&posture.positions[&tangere_engine::world::JointId(1)][3]));
    });
}
