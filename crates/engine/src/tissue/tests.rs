//! Tests of tissue alone against closed forms. `world` tests it with rigid bodies and hands.

use std::sync::Arc;

use super::element::six_volume;
use super::*;
use crate::test_support::soft::{below, block, soft_body};
use crate::test_support::{Chance, assert_near, each};

fn start(body: SoftBody, period: f64) -> Tissue {
    let model = Model {
        bodies: vec![body],
        ..Model::default()
    };
    Tissue::new(&model, period, &TissueInput::default())
        .unwrap()
        .0
}

fn run(tissue: &mut Tissue, gravity: Vector, steps: usize) {
    let input = TissueInput {
        gravity,
        ..TissueInput::default()
    };
    (0..steps).for_each(|_| _ = tissue.step(&input));
    assert_eq!(tissue.tally().rollbacks, 0);
}

/// The mean displacement of the nodes that are farthest along an axis.
fn tip(tissue: &Tissue, axis: usize) -> Vector {
    let soft_mesh = &tissue.soft_mesh;
    let end = Region::around(soft_mesh.rest.iter().copied()).max[axis];
    let tips = (soft_mesh.rest.iter().zip(&soft_mesh.positions)).filter(|it| it.0[axis] == end);
    tips.clone().map(|(rest, now)| now - rest).sum::<Vector>() / tips.count() as f64
}

#[test]
fn a_cantilever_sags_ever_closer_to_beam_theory() {
    let (length, depth, young, density, gravity) = (0.1, 0.01, 1e6, 1000.0, 1.0);
    let theory = 1.5 * density * gravity * f64::powi(length, 4) / (young * depth * depth);
    let shares = [2, 4, 8, 12].map(|cells| {
        let width = depth / cells as f64;
        let mut beam = soft_body(
            block([depth, width, length], [cells, 1, 10 * cells]),
            young,
            0.0,
        );
        (beam.pins, beam.self_collision) = (vec![below(0.0)], false);
        let mut tissue = start(beam, 1.0);
        run(&mut tissue, Vector::x() * gravity, 4);
        tip(&tissue, 2).x / theory
    });
    println!("sag over beam theory: {shares:.3?}");
    assert!(shares.is_sorted(), "{shares:?}");
    assert_near(shares[3], 1.0, 0.05);
}

#[test]
fn a_column_shortens_alike_at_any_rate() {
    each([0.005, 0.01, 0.02], |&period| {
        let mut column = soft_body(block([0.02, 0.02, 0.04], [2, 2, 6]), 2e4, 0.0);
        column.pins = vec![below(0.0)];
        let mut tissue = start(column, period);
        run(&mut tissue, Vector::z() * -9.81, (0.6 / period) as usize);
        let theory = 1000.0 * 9.81 * 0.04 * 0.04 / (2.0 * 2e4);
        assert_near(-tip(&tissue, 2).z, theory, 0.005 * theory);
    });
}

#[test]
fn a_free_body_keeps_its_momentum_and_its_shape_as_it_turns() {
    let mut tissue = start(soft_body(block([0.04; 3], [2; 3]), 1e4, 0.45), 0.01);
    let spin = |at: &Vector| Vector::new(0.1, 0.0, 0.0) + Vector::new(0.0, 1.0, 3.0).cross(at);
    tissue.soft_mesh.velocities = tissue.soft_mesh.positions.iter().map(spin).collect();
    let momentum = |soft_mesh: &SoftMesh| -> Vector {
        (soft_mesh.nodes.iter().zip(&soft_mesh.velocities))
            .map(|(node, it)| it * node.mass)
            .sum()
    };
    let (before, energy) = (momentum(&tissue.soft_mesh), tissue.energy());
    run(&mut tissue, Vector::zeros(), 100);
    assert!((momentum(&tissue.soft_mesh) - before).norm() < 0.01 * before.norm());
    assert!(
        (0.75 * energy..=energy).contains(&tissue.energy()),
        "{}",
        tissue.energy() / energy
    );
}

#[test]
fn a_body_comes_back_from_being_scrambled_flattened_or_mirrored() {
    each(0..6, |&seed| {
        let mut body = soft_body(block([0.04; 3], [3; 3]), 1e4, 0.3);
        body.self_collision = false;
        let (mut tissue, mut chance) = (start(body, 0.01), Chance::new(seed));
        for place in &mut tissue.soft_mesh.positions {
            match seed {
                0 => place.z = 0.0,
                1 => place.z *= -0.5,
                _ => *place += chance.point(0.015),
            }
        }
        run(&mut tissue, Vector::zeros(), 100);
        let soft_mesh = &tissue.soft_mesh;
        for element in &soft_mesh.elements {
            let [now, rest] =
                [&soft_mesh.positions, &soft_mesh.rest].map(|it| six_volume(&element.corners(it)));
            assert_near(now / rest, 1.0, 0.05);
        }
    });
}

#[test]
fn soft_bodies_that_start_crossed_are_refused() {
    let first = soft_body(block([0.04; 3], [2; 3]), 1e4, 0.3);
    let mut second = first.clone();
    (Arc::make_mut(&mut second.mesh).nodes.iter_mut()).for_each(|it| it.add_scalar_mut(0.013));
    let model = Model {
        bodies: vec![first, second],
        ..Model::default()
    };
    let refusal = Tissue::new(&model, 0.01, &TissueInput::default()).err();
    assert_eq!(refusal, Some(Overlap::Soft([0, 1])));
}

#[test]
fn a_body_inside_another_or_with_a_shut_slit_is_refused() {
    let outer = soft_body(block([0.04; 3], [2; 3]), 1e4, 0.3);
    let refusal = |bodies| {
        let model = Model {
            bodies,
            ..Model::default()
        };
        Tissue::new(&model, 0.01, &TissueInput::default()).err()
    };
    let mut inner = soft_body(block([0.01; 3], [1; 3]), 1e4, 0.3);
    (Arc::make_mut(&mut inner.mesh).nodes.iter_mut()).for_each(|it| it.z += 0.01);
    for bodies in [[&outer, &inner], [&inner, &outer]] {
        let bodies = bodies.map(SoftBody::clone).into();
        assert_eq!(refusal(bodies), Some(Overlap::Soft([0, 1])));
    }

    let (mut stack, upper) = (outer.clone(), &outer.mesh);
    let (mesh, first) = (Arc::make_mut(&mut stack.mesh), upper.nodes.len() as u32);
    (mesh.nodes).extend(upper.nodes.iter().map(|it| it + Vector::z() * 0.04));
    (mesh.tetrahedra).extend(
        upper
            .tetrahedra
            .iter()
            .map(|it| it.map(|node| first + node)),
    );
    assert_eq!(refusal(vec![stack.clone()]), Some(Overlap::Itself(0)));
    stack.self_collision = false;
    assert_eq!(refusal(vec![stack]), None);
}

#[test]
fn a_body_that_falls_out_of_the_scene_stops() {
    let mut tissue = start(soft_body(block([0.04; 3], [2; 3]), 1e4, 0.3), 0.02);
    run(&mut tissue, Vector::z() * -9.81, 400);
    assert_near(tip(&tissue, 2).z, -20.05, 0.06);
}

#[test]
fn a_step_that_is_not_finite_says_so_and_is_not_taken() {
    let mut tissue = start(soft_body(block([0.04; 3], [2; 3]), 1e4, 0.3), 0.01);
    let spoilt = TissueInput {
        gravity: Vector::repeat(f64::NAN),
        ..TissueInput::default()
    };
    assert!(tissue.step(&spoilt).failed);
    assert_eq!(tissue.soft_mesh.positions, tissue.soft_mesh.rest);
    assert!(!tissue.step(&TissueInput::default()).failed);
}
