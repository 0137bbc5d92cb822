//! Tests that no sweep misses a hit, and that none stops far short of one.

use std::cell::Cell;

use super::{Flight, Move, Twist, Work, standing};
use crate::math::{Rotation, Vector, pose};
use crate::test_support::{Chance, Mesh, each};

fn twist(chance: &mut Chance, slide: f64, turn: f64) -> Twist {
    Twist {
        linear: chance.point(slide),
        angular: chance.direction() * chance.between(0.0, turn),
    }
}

/// Two shapes that start apart and head roughly for each other.
fn flight(chance: &mut Chance) -> Flight {
    let size = chance.scale(1e-3, 1.0);
    let origin = chance.direction() * chance.scale(1e-3, 1e3);
    let second = match chance.0.u8(..5) {
        0 => Mesh::sheet(size * chance.scale(10.0, 1e4), 1).shape(0.0),
        _ => chance.shape(size),
    };
    let mut flight = Flight {
        shapes: [chance.shape(size), second],
        moves: [standing(Default::default()); 2],
        skin: size * chance.scale(1e-4, 1e-2),
    };
    loop {
        let starts =
            [3.0, 0.1].map(|reach| pose(origin, Rotation::identity()) * chance.pose(reach * size));
        flight.moves = starts.map(|start| {
            let turn = [0.0, 0.05, 0.9][chance.0.usize(..3)];
            Move {
                start,
                pivot: start.translation.vector + chance.point(size),
                step: twist(chance, size / 2.0, turn),
            }
        });
        let towards = origin - starts[0].translation.vector;
        flight.moves[0].step.linear += towards * chance.scale(0.5, 20.0);
        if chance.0.bool() {
            flight.moves[1] = standing(starts[1]);
        }
        if flight.gap(0.0, size) > flight.skin {
            return flight;
        }
    }
}

/// A flight that starts within a few skins of touching, and takes a step of a few more.
fn graze(chance: &mut Chance) -> Flight {
    loop {
        let mut flight = flight(chance);
        let Some(touch) = flight.first_touch(1.0) else {
            continue;
        };
        let before = touch - chance.between(0.5, 5.0) * flight.skin / flight.speed();
        let starts = flight.poses(before);
        let (stride, size) = (
            flight.skin * chance.scale(1.0, 100.0),
            flight.shapes[0].radius(),
        );
        flight.moves = starts.map(|start| Move {
            step: twist(chance, stride, (stride / size).min(0.5)),
            ..standing(start)
        });
        if flight.gap(0.0, flight.skin) > 0.3 * flight.skin {
            return flight;
        }
    }
}

fn assert_exact(make: fn(&mut Chance) -> Flight, cases: u64) {
    let (hits, early) = (Cell::new(0), Cell::new(0));
    each(0..cases, |&seed| {
        let flight = make(&mut Chance::new(seed));
        let reaches = flight.memories().map(|mut memory| {
            let reach = flight.full_reach(&mut memory);
            if reach < 1.0 {
                hits.set(hits.get() + 1);
                let gap = flight.gap(reach, f64::MAX) / flight.skin;
                early.set(early.get() + u64::from(gap > 1.0));
                assert!(
                    gap > 0.85 || !memory.manifold.contacts.is_empty(),
                    "no contact at {gap}"
                );
            }
            reach
        });
        assert_eq!(
            flight.first_touch(reaches[0].max(reaches[1])),
            None,
            "{reaches:?}"
        );
    });
    let (hits, early) = (hits.get(), early.get());
    assert!(
        (cases / 2..cases * 9 / 5).contains(&hits),
        "{hits} hits prove little"
    );
    assert!(
        early * 100 <= hits,
        "{early} of {hits} stops were over a skin away"
    );
}

#[test]
fn long_sweeps_stop_just_short_of_the_first_touch() {
    assert_exact(flight, 1000);
}

#[test]
fn grazing_sweeps_stop_just_short_of_the_first_touch() {
    assert_exact(graze, 600);
}

#[test]
fn a_starved_sweep_proves_nothing_or_tells_the_truth() {
    let starved = Cell::new(0);
    each(0..150, |&seed| {
        let flight = flight(&mut Chance::new(seed));
        let touch = flight.first_touch(1.0).unwrap_or(f64::MAX);
        for mut memory in flight.memories() {
            // The memory is kept, since an abandoned sweep must leave nothing false behind.
            for cap in (0..30).map(|step| 1.4_f64.powi(step) as u64) {
                match flight.reach(&mut memory, &mut Work::capped(cap)) {
                    Some(reach) => assert!(reach < touch, "{reach} with {cap} units"),
                    None => starved.set(starved.get() + 1),
                }
            }
        }
    });
    assert!(starved.get() > 1000);
}

#[test]
fn a_sweep_that_follows_a_nearby_one_misses_nothing() {
    each(0..200, |&seed| {
        let mut chance = Chance::new(seed);
        let mut flight = graze(&mut chance);
        let mut memories = flight.memories();
        for _ in 0..8 {
            let reaches = memories.each_mut().map(|memory| flight.full_reach(memory));
            assert_eq!(flight.first_touch(reaches[0].max(reaches[1])), None);
            let taken = reaches[0].min(reaches[1]) * chance.between(0.0, 0.5);
            let (starts, stray) = (flight.poses(taken), flight.skin * chance.scale(0.01, 10.0));
            let turn = (stray / flight.shapes[0].radius()).min(0.05);
            for (movement, start) in flight.moves.iter_mut().zip(starts) {
                movement.start = start;
                movement.pivot += movement.step.linear * taken;
                movement.step = movement.step * (1.0 - taken);
            }
            flight.moves[0].step = flight.moves[0].step + twist(&mut chance, stray, turn);
        }
    });
}

#[test]
fn a_slide_along_a_floor_at_the_resting_gap_is_not_stopped() {
    each([1, 7, 40], |&cells| {
        let (skin, frame) = (1e-5, Chance::new(0).pose(50.0));
        let start = frame * pose(Vector::new(-0.1, 0.0, 0.01 + skin), Rotation::identity());
        let step = Twist {
            linear: frame.rotation * Vector::new(0.2, 0.03, 0.0),
            angular: frame.rotation * Vector::new(0.0, 0.0, 0.3),
        };
        let flight = Flight {
            shapes: [Mesh::cuboid([0.02; 3]), Mesh::sheet(0.5, cells).ragged()]
                .map(|mesh| mesh.shape(0.0)),
            moves: [
                Move {
                    step,
                    ..standing(start)
                },
                standing(frame),
            ],
            skin,
        };
        for mut memory in flight.memories() {
            // A pair's proof has only so many trials, so where a turning slide of 20,000 skins
            // pauses depends on the order of the pairs.
            let travel = flight.full_reach(&mut memory) * step.linear.norm();
            assert!(travel > 1000.0 * skin, "{travel}");
        }
    });
}
