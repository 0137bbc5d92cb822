//! Tests of clearance and ray casts against brute force.

use std::cell::Cell;

use crate::collision::{cast_ray, clearance};
use crate::math::{Pose, Vector, place};
use crate::test_support::{Chance, Mesh, assert_close, assert_near, each, oracle};

#[test]
fn clearance_is_the_least_distance_between_any_two_triangles() {
    each(0..1500, |&seed| {
        let mut chance = Chance::new(seed);
        let (size, frame) = (chance.scale(1e-3, 1.0), chance.pose(100.0));
        let shapes = [chance.shape(size), chance.shape(size)];
        let poses = [(); 2].map(|()| frame * chance.pose(1.5 * size));
        let (shapes, poses, within) = (shapes.each_ref(), poses.each_ref(), 1e-7 * size);
        let expected = oracle::gap(shapes, poses, 100.0 * size).max(0.0);
        let found = clearance(shapes, poses, f64::INFINITY).unwrap();
        assert_near(found.distance, expected, within);
        assert!(clearance(shapes, poses, expected + within).is_some());
        if expected > within {
            assert!(clearance(shapes, poses, expected - within).is_none());
            assert_near((found.points[0] - found.points[1]).norm(), expected, within);
            for side in 0..2 {
                let height = oracle::height(&found.points[side], shapes[side], poses[side]);
                assert_near(height, 0.0, within);
            }
        }
    });
}

#[test]
fn a_ray_meets_the_first_triangle_in_its_way() {
    let hits = Cell::new(0);
    each(0..1000, |&seed| {
        let mut chance = Chance::new(seed);
        let (shape, pose) = (chance.debris(40, 0.1).shape(0.0), chance.pose(100.0));
        let from = chance.direction() * chance.scale(0.01, 50.0);
        let direction = (chance.point(0.1) - from).normalize();
        let ray = [from, from + direction * 100.0];
        let pierced = (shape.mesh().faces()).filter_map(|face| {
            Some((
                100.0 * oracle::piercing(&ray, &face)?,
                oracle::normal(&face)?,
            ))
        });
        let expected = pierced.min_by(|a, b| a.0.total_cmp(&b.0));
        let found = cast_ray(
            &shape,
            &pose,
            &place(&pose, &from),
            &(pose.rotation * direction),
        );
        assert_eq!(found.is_some(), expected.is_some());
        if let Some((hit, (distance, normal))) = found.zip(expected) {
            hits.set(hits.get() + 1);
            assert_near(hit.distance, distance, 1e-7);
            let facing = normal * -normal.dot(&direction).signum();
            assert_close(hit.normal, pose.rotation * facing, 1e-6);
        }
    });
    assert!(hits.get() > 200);
}

#[test]
fn a_ray_meets_a_capsule_where_marching_does() {
    let capsule = Mesh(vec![[[0.0; 3], [0.0, 0.0, 0.05], [0.0, 0.0, 0.05]]]).shape(0.02);
    each(0..300, |&seed| {
        let (mut chance, pose) = (Chance::new(seed), Pose::identity());
        let from = chance.direction() * 0.3;
        let direction = (chance.point(0.04) - from).normalize();
        let march = |gone: f64, _| {
            (gone + oracle::height(&(from + direction * gone), &capsule, &pose)).min(1.0)
        };
        let hit = cast_ray(&capsule, &pose, &from, &direction);
        assert_near(
            hit.map_or(1.0, |hit| hit.distance),
            (0..5000).fold(0.0, march),
            1e-7,
        );
    });
}

#[test]
fn no_ray_slips_through_a_seam() {
    let (mesh, mut chance) = (Mesh::sheet(1.0, 8), Chance::new(0));
    let (shape, pose) = (mesh.shape(0.0), chance.pose(10.0));
    for corner in mesh.0.as_flattened() {
        let direction = pose.rotation * (chance.point(0.5) + Vector::z()).normalize();
        let from = place(&pose, &(*corner).into()) - direction;
        assert_near(
            cast_ray(&shape, &pose, &from, &direction).unwrap().distance,
            1.0,
            1e-9,
        );
    }
}
