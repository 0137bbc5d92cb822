//! Tests of sweeps against the closed form in chapter 2 of Redon's thesis (Évry, 2002).
//!
//! If a screw's slide keeps pace with `u`, the tangent of half its angle, then each condition for
//! two features to be coplanar, times `1 + u²`, is a cubic in `u`.

use std::cell::Cell;

use super::{Flight, Move, Twist, standing};
use crate::math::{Pose, Rotation, Vector, pose};
use crate::test_support::oracle::{Corners, edges, is_over, normal, passing};
use crate::test_support::{Chance, assert_near, crossed, each};

const SIZE: f64 = 0.02;
const SKIN: f64 = 1e-4;

/// The roots from 0 to 1 of a function that is known to be a cubic.
fn roots(cubic: impl Fn(f64) -> f64) -> Vec<f64> {
    let [d, one, back, two] = [0.0, 1.0, -1.0, 2.0].map(&cubic);
    let (b, odd) = ((one + back) / 2.0 - d, (one - back) / 2.0);
    let a = (two - d - 4.0 * b - 2.0 * odd) / 6.0;
    let c = odd - a;
    let value = |x: f64| ((a * x + b) * x + c) * x + d;
    assert_near(value(0.4), cubic(0.4), 1e-9 * SIZE.powi(3));

    // Between its turning points it is monotonic.
    let q = -(b + (b * b - 3.0 * a * c).sqrt().copysign(b));
    let mut stops = vec![0.0, q / (3.0 * a), c / q, 1.0];
    stops.retain(|stop| (0.0..=1.0).contains(stop));
    stops.sort_by(f64::total_cmp);
    let halve = |(low, high): (f64, f64), _| match (low + high) / 2.0 {
        middle if value(low) * value(middle) > 0.0 => (middle, high),
        middle => (low, middle),
    };
    let brackets = stops
        .windows(2)
        .filter(|ends| value(ends[0]) * value(ends[1]) < 0.0);
    brackets
        .map(|ends| (0..50).fold((ends[0], ends[1]), halve).0)
        .collect()
}

fn carry(pose: &Pose, triangle: &Corners) -> Corners {
    triangle.map(|corner| pose.transform_point(&corner.into()).coords)
}

/// The share of its turn, or of its slide if it has none, at which the first shape touches.
fn first_contact(flight: &Flight) -> Option<f64> {
    let Move { start, pivot, step } = flight.moves[0];
    let angle = step.angular.norm();
    let tangent = |share: f64| share * (angle / 2.0).tan();
    let time = |share: f64| {
        if angle > 0.0 {
            2.0 * tangent(share).atan() / angle
        } else {
            share
        }
    };
    let screw = |share: f64| {
        let turn = Rotation::new(step.angular * time(share));
        pose(pivot - turn * pivot + step.linear * share, turn) * start
    };
    let mut contacts = Vec::new();
    for moving in flight.shapes[0].mesh().faces() {
        for fixed in flight.shapes[1].mesh().faces() {
            let fixed = carry(&flight.moves[1].start, &fixed);
            let mut solve = |pick: &dyn Fn([Corners; 2]) -> [Vector; 4],
                             within: fn([Vector; 4]) -> bool| {
                let points = |share| pick([carry(&screw(share), &moving), fixed]);
                let volume = |share| {
                    let [a, b, c, d] = points(share);
                    (b - a).dot(&(c - a).cross(&(d - a))) * (1.0 + tangent(share).powi(2))
                };
                contacts.extend(
                    roots(volume)
                        .into_iter()
                        .filter(|&root| within(points(root))),
                );
            };
            for (side, corner) in crossed(0..2, 0..3) {
                let pick = |pair: [Corners; 2]| {
                    let [a, b, c] = pair[1 - side];
                    [pair[side][corner], a, b, c]
                };
                solve(&pick, |[point, face @ ..]| {
                    normal(&face).is_some_and(|normal| is_over(&point, &face, &normal))
                });
            }
            for (ours, theirs) in crossed(0..3, 0..3) {
                let pick = |[first, second]: [Corners; 2]| {
                    let ([a, b], [c, d]) = (edges(&first)[ours], edges(&second)[theirs]);
                    [a, b, c, d]
                };
                solve(&pick, |[a, b, c, d]| {
                    passing(&[a, b], &[c, d])
                        .iter()
                        .all(|share| (0.0..=1.0).contains(share))
                });
            }
        }
    }
    contacts.into_iter().reduce(f64::min).map(time)
}

fn assert_agreement(step: fn(&mut Chance) -> Twist) {
    let (hits, prompt) = (Cell::new(0), Cell::new(0));
    each(0..400, |&seed| {
        let mut chance = Chance::new(seed);
        let movement = Move {
            start: chance.pose(SIZE),
            pivot: chance.point(4.0 * SIZE),
            step: step(&mut chance),
        };
        let flight = Flight {
            shapes: [4, 10].map(|count| chance.soup(count, SIZE).shape(0.0)),
            moves: [movement, standing(chance.pose(SIZE))],
            skin: SKIN,
        };
        if flight.gap(0.0, SIZE) < SKIN {
            return;
        }
        let contact = first_contact(&flight);
        for mut memory in flight.memories() {
            let reach = flight.full_reach(&mut memory);
            match contact {
                Some(time) => {
                    assert!(reach < time, "{reach} is past {time}");
                    hits.set(hits.get() + 1);
                    let short = (time - reach) * flight.speed();
                    prompt.set(prompt.get() + u32::from(short < 20.0 * SKIN));
                }
                None => assert!(reach == 1.0 || flight.gap(reach, SIZE) < SKIN),
            }
        }
    });
    let (hits, prompt) = (hits.get(), prompt.get());
    assert!(hits > 100 && prompt * 10 > hits * 8, "{prompt} of {hits}");
}

#[test]
fn slides_stop_before_the_first_root() {
    assert_agreement(|chance| Twist {
        linear: chance.point(3.0 * SIZE),
        angular: Vector::zeros(),
    });
}

#[test]
fn turns_stop_before_the_first_root() {
    assert_agreement(|chance| Twist {
        linear: Vector::zeros(),
        angular: chance.direction() * chance.between(0.1, 1.9),
    });
}

#[test]
fn screws_stop_before_the_first_root() {
    assert_agreement(|chance| {
        let (axis, angle) = (chance.direction(), chance.between(0.1, 0.5));
        // A steady slide strays from Redon's by under angle² / 30 of its length. That is kept to
        // a fifth of the skin, which is less than any sweep leaves.
        Twist {
            linear: axis * (0.2 * SKIN * 30.0 / (angle * angle)),
            angular: axis * angle,
        }
    });
}
