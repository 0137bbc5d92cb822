//! Tests of depenetration against closed forms and a brute-force oracle.

use super::*;
use crate::math::{Rotation, pose};
use crate::test_support::{Chance, Mesh, assert_close, assert_near, each, oracle};

const SKIN: f64 = 1e-5;

fn piece(shape: &Shape, at: [f64; 3], mobility: f64) -> Piece<'_> {
    let pose = pose(at.into(), Rotation::identity());
    Piece {
        shape,
        pose,
        mobility,
    }
}

fn depenetrator() -> Depenetrator {
    Depenetrator::new(SKIN, &-Vector::z())
}

/// In skins, up to two.
fn gap(pieces: [Piece; 2], shift: Vector) -> f64 {
    let moved = Pose::from(shift) * pieces[0].pose;
    oracle::gap(
        pieces.map(|it| it.shape),
        [&moved, &pieces[1].pose],
        2.0 * SKIN,
    ) / SKIN
}

/// The shifts, and how many pairs still touch. None may come to touch that did not.
fn part(pieces: &[Piece], bound: f64) -> (Vec<Vector>, usize) {
    let mut depenetrator = depenetrator();
    let all = (0..pieces.len()).flat_map(|later| (0..later).map(move |it| [later, it]));
    let moving = all.filter(|pair| pair.iter().any(|&it| pieces[it].mobility > 0.0));
    let pairs = Vec::from_iter(moving.map(|pair| Neighbours {
        pieces: pair,
        gap: depenetrator.gap(&PiecePair(pair.map(|it| pieces[it]))),
    }));
    let shifts = depenetrator.part(pieces, &pairs, bound);
    assert!(shifts.iter().all(|it| it.norm() <= 1.000_001 * bound));
    let touches = |pair: &&Neighbours| {
        let [first, second] = pair.pieces;
        gap(
            pair.pieces.map(|it| pieces[it]),
            shifts[first] - shifts[second],
        ) < TOUCHING
    };
    let stuck = Vec::from_iter(pairs.iter().filter(touches));
    assert!(stuck.iter().all(|pair| pair.gap == 0.0));
    (shifts, stuck.len())
}

#[test]
fn a_stack_shares_one_skin_among_its_faces_however_it_is_turned_or_meshed() {
    let floor = Mesh::sheet(1.0, 3).shape(0.0);
    let cubes = [Mesh::cuboid([0.02; 3]), Mesh::cuboid([0.02; 3]).ragged()].map(|it| it.shape(0.0));
    each(0..12, |&seed| {
        let (frame, height) = (Chance::new(seed).pose(50.0), 1 << (seed % 4));
        let cube = |level| {
            piece(
                &cubes[seed as usize % 3 / 2],
                [0.0, 0.0, 0.01 + 0.02 * f64::from(level)],
                1.0,
            )
        };
        let mut pieces =
            Vec::from_iter((0..height).map(cube).chain([piece(&floor, [0.0; 3], 0.0)]));
        pieces.iter_mut().for_each(|it| it.pose = frame * it.pose);
        let (shifts, stuck) = part(&pieces, 1.001 * SKIN);
        assert_eq!(stuck, 0);
        for (level, shift) in (1..=height).zip(shifts) {
            let up = frame.rotation * Vector::z() * f64::from(level) / f64::from(height);
            assert_close(shift / SKIN, up, 0.05);
        }
    });
}

#[test]
fn a_wall_of_bricks_in_a_corner_is_parted_on_every_face_edge_and_corner() {
    let (brick, slab) = (
        Mesh::cuboid([0.02; 3]).shape(0.0),
        Mesh::cuboid([1.0; 3]).shape(0.0),
    );
    let place =
        |index: i32| [index % 3, index / 3 % 3, index / 9].map(|it| 0.01 + 0.02 * f64::from(it));
    let bricks = (0..27).map(|index| piece(&brick, place(index), 1.0));
    let walls = (0..3).map(|axis| piece(&slab, Vector::ith(axis, -0.5).into(), 0.0));
    assert_eq!(part(&Vec::from_iter(bricks.chain(walls)), SKIN).1, 0);
}

#[test]
fn a_block_is_freed_from_a_slot_only_if_there_is_room() {
    let cube = Mesh::cuboid([0.02; 3]).shape(0.0);
    for (room, stuck) in [(0.0, 1), (0.05 * SKIN, 0), (3.0 * SKIN, 0)] {
        let around = [
            [-0.02, 0.0, 0.0],
            [0.02 + room, 0.0, 0.0],
            [0.0, 0.0, -0.02],
        ];
        let mut pieces = Vec::from(around.map(|at| piece(&cube, at, 0.0)));
        pieces.push(piece(&cube, [0.0; 3], 1.0));
        assert_eq!(part(&pieces, SKIN).1, stuck);
    }
}

#[test]
fn the_way_out_is_no_longer_than_any_that_brute_force_finds() {
    each(0..60, |&seed| {
        let mut chance = Chance::new(seed);
        let shapes = [(); 2].map(|()| chance.shape(0.01));
        let mut pieces = [0, 1].map(|side| piece(&shapes[side], [0.0; 3], 1.0 - side as f64));
        pieces[0].pose = chance.pose(0.003);
        let found = depenetrator().way_out(&PiecePair(pieces), 0.1).unwrap();
        assert!(gap(pieces, found) > TOUCHING);
        for _ in 0..40 {
            let shorter = chance.direction() * found.norm() * chance.between(0.5, 0.9);
            // A way out may be longer only so as not to shut one shape inside the other.
            let is_out = gap(pieces, shorter) > NARROWEST && !PiecePair(pieces).encloses(&shorter);
            assert!(
                !is_out || found == Vector::zeros(),
                "{shorter:?} beats {found:?}"
            );
        }
    });
}

#[test]
fn fine_meshes_that_cross_deeply_are_parted_by_their_depth() {
    let ring = Mesh::torus(0.02, 0.005, 96).shape(0.0);
    let pieces = [
        piece(&ring, [0.047, 0.0, 0.0], 1.0),
        piece(&ring, [0.0; 3], 0.0),
    ];
    let found = depenetrator().way_out(&PiecePair(pieces), 0.004).unwrap();
    assert_near(found.norm(), 0.003, 3e-5);
    assert!(depenetrator().way_out(&PiecePair(pieces), 0.0029).is_none());
}

#[test]
fn a_sheet_that_lies_on_a_solid_goes_outwards_and_one_on_a_sheet_goes_up() {
    let (label, floor) = (
        Mesh::sheet(0.01, 1).shape(0.0),
        Mesh::sheet(1.0, 1).shape(0.0),
    );
    let cube = Mesh::cuboid([0.04; 3]).shape(0.0);
    for (other, height, way) in [(&cube, 0.02, 1.0), (&cube, -0.02, -1.0), (&floor, 0.0, 1.0)] {
        let pieces = [
            piece(other, [0.0; 3], 0.0),
            piece(&label, [0.0, 0.0, height], 1.0),
        ];
        assert_close(part(&pieces, SKIN).0[1], [0.0, 0.0, way * SKIN], 1e-9);
    }
}
