//! Tests of the search against brute force, and of the sweeps against constructed contacts.

use super::narrow_phase::is_self_contact;
use super::sweep::first_contact;
use super::*;
use crate::math::{Rotation, Vector};
use crate::test_support::{Chance, assert_close, assert_near, crossed, each, oracle};

const KINDS: [Kind; 2] = [Kind::VertexFace, Kind::EdgeEdge];

struct Moving {
    topology: Topology,
    from: Vec<Vector>,
    to: Vec<Vector>,
    rounding: f64,
}

impl Moving {
    fn still(vertices: Vec<Vector>, triangles: Vec<[u32; 3]>) -> Self {
        Self {
            topology: Topology::new(triangles),
            to: vertices.clone(),
            from: vertices,
            rounding: 0.0,
        }
    }

    /// A square of cells, each of whose corners is placed by its two shares of the way across.
    fn sheet(cells: u32, mut place: impl FnMut(f64, f64) -> Vector) -> Self {
        let share = |index: u32| f64::from(index) / f64::from(cells);
        let vertices = crossed(0..=cells, 0..=cells).map(|(i, j)| place(share(i), share(j)));
        let triangles = crossed(0..cells, 0..cells).flat_map(|(i, j)| {
            let (a, b) = (i * (cells + 1) + j, (i + 1) * (cells + 1) + j);
            [[a, b, b + 1], [a, b + 1, a + 1]]
        });
        Self::still(vertices.collect(), triangles.collect())
    }

    /// A crumpled roll, loose debris, or a tangle of shared vertices, on its way somewhere.
    fn random(chance: &mut Chance) -> Self {
        let (curl, roughness) = (chance.between(0.1, 14.0), chance.scale(1e-3, 0.2));
        let mut moving = match chance.0.u8(..5) {
            0 => {
                let mut mesh = chance.debris(20, 0.5).indexed().welded();
                let size = chance.scale(1.0, 1e4);
                let first = mesh.vertices.len() as u32;
                mesh.vertices.extend(
                    [Vector::x(), Vector::y(), -Vector::x() - Vector::y()].map(|it| it * size),
                );
                mesh.triangles.push([first, first + 1, first + 2]);
                Self::still(mesh.vertices, mesh.triangles)
            }
            1 => {
                let vertices = (0..20).map(|_| chance.point(0.5)).collect();
                let triangle = |_| [(); 3].map(|()| 2 * chance.0.u32(..10));
                Self::still(vertices, (0..15).map(triangle).collect())
            }
            _ => Self::sheet(6, |u, v| {
                let radius = (1.0 + 0.3 * u) / curl;
                let [x, z] = [(u * curl).sin(), (u * curl).cos() - 1.0].map(|it| it * radius);
                Vector::new(x, v, z) + chance.point(roughness)
            }),
        };
        let (pose, drift) = (chance.pose(0.3), chance.point(0.2));
        let shake = chance.scale(1e-4, 0.2);
        for (from, to) in moving.from.iter_mut().zip(&mut moving.to) {
            *from = crate::math::place(&pose, from);
            *to = *from + drift + chance.point(shake);
        }
        moving.rounding = if chance.0.u8(..4) == 0 { 0.02 } else { 0.0 };
        moving
    }

    fn surface(&self) -> Surface<'_> {
        Surface {
            topology: &self.topology,
            from: &self.from,
            to: &self.to,
            rounding: self.rounding,
        }
    }

    /// Its vertices, edges and faces, found without the topology's help.
    fn features(&self) -> [Vec<Vec<u32>>; 3] {
        let mut features: [Vec<Vec<u32>>; 3] = Default::default();
        for &[a, b, c] in self.topology.triangles() {
            features[0].extend([a, b, c].map(|vertex| vec![vertex]));
            let edges = [(a, b), (b, c), (c, a)].into_iter().filter(|(a, b)| a != b);
            features[1].extend(edges.map(|(a, b)| vec![a.min(b), a.max(b)]));
            features[2].extend((a != b && b != c && c != a).then(|| vec![a, b, c]));
        }
        for list in &mut features[..2] {
            list.sort();
            list.dedup();
        }
        features
    }
}

fn search(bodies: &[Moving], margin: f64, detector: &mut Detector) -> Vec<Pair> {
    let (surfaces, mut pairs) = (
        Vec::from_iter(bodies.iter().map(Moving::surface)),
        Vec::new(),
    );
    detector.candidates(&surfaces, |_, _| true, margin, &mut pairs);
    pairs.sort();
    pairs
}

fn brute_force(bodies: &[Moving], margin: f64) -> Vec<Pair> {
    let features = Vec::from_iter(bodies.iter().map(Moving::features));
    let mut pairs = Vec::new();
    for ((a, b), kind) in crossed(crossed(0..bodies.len(), 0..bodies.len()), KINDS) {
        let split = kind.split();
        for (ours, theirs) in crossed(&features[a][split - 1], &features[b][3 - split]) {
            let is_repeat = kind == Kind::EdgeEdge && (a, ours) > (b, theirs);
            if is_repeat || a == b && ours.iter().any(|vertex| theirs.contains(vertex)) {
                continue;
            }
            let vertices = [0, 1, 2, 3].map(|k| *ours.iter().chain(theirs).nth(k).unwrap());
            let body = |k: usize| &bodies[if k < split { a } else { b }];
            let from = [0, 1, 2, 3].map(|k| body(k).from[vertices[k] as usize]);
            let to = [0, 1, 2, 3].map(|k| body(k).to[vertices[k] as usize]);
            let separation = margin + bodies[a].rounding + bodies[b].rounding;
            let counts = |time: f64| {
                let rank = |vertex| bodies[a].topology.used.binary_search(&vertex).unwrap() as u32;
                let surface = bodies[a].surface();
                is_self_contact(
                    &surface,
                    kind,
                    &vertices.map(rank),
                    [&from, &to],
                    time,
                    separation,
                )
            };
            if first_contact(kind, &from, &to, separation).is_some_and(|it| a != b || counts(it)) {
                let surfaces = [a, b];
                pairs.push(Pair {
                    kind,
                    surfaces,
                    vertices,
                });
            }
        }
    }
    pairs.sort();
    pairs
}

/// Compares the search with brute force, and gives its pairs.
fn assert_exact(bodies: &[Moving], margin: f64) -> Vec<Pair> {
    let (expected, mut detector) = (brute_force(bodies, margin), Detector::default());
    for without_cones in [false, true] {
        detector.without_cones = without_cones;
        let found = search(bodies, margin, &mut detector);
        assert!(found == expected, "{} of {}", found.len(), expected.len());
    }
    expected
}

#[test]
fn the_grid_finds_each_pair_of_brute_force_once_with_cones_on_or_off() {
    let counts = [(); 2].map(|()| std::cell::Cell::new(0));
    each(0..150, |&seed| {
        let mut chance = Chance::new(seed);
        let bodies = [(); 2].map(|()| Moving::random(&mut chance));
        let margin = [0.0, chance.scale(1e-4, 0.3)][usize::from(seed % 5 > 0)];
        for Pair {
            surfaces: [a, b], ..
        } in assert_exact(&bodies, margin)
        {
            counts[usize::from(a == b)].update(|count| count + 1);
        }
    });
    assert!(counts.iter().all(|count| count.get() > 5_000), "{counts:?}");
}

#[test]
fn cones_hide_no_contact_in_a_fan_however_it_is_wound_or_folded() {
    let (touching, cleared) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    each(0..3000, |&seed| {
        let mut chance = Chance::new(seed);
        let (spokes, turns) = (chance.0.u32(3..10), f64::from(chance.0.u8(1..3)));
        let (height, shake) = (chance.scale(1e-3, 3.0), chance.scale(1e-3, 1.0));
        let rim = (0..spokes).map(|k| {
            let share = (f64::from(k) + chance.between(0.0, 1.0)) / f64::from(spokes);
            let turn = Rotation::new(Vector::z() * share * turns * std::f64::consts::TAU);
            turn * Vector::new(
                chance.between(0.3, 1.0),
                0.0,
                chance.between(-height, height),
            )
        });
        let vertices = [Vector::zeros()].into_iter().chain(rim).collect();
        let triangles =
            (u32::from(seed % 4 == 0)..spokes).map(|k| [0, k + 1, (k + 1) % spokes + 1]);
        let mut fan = [Moving::still(vertices, triangles.collect())];
        fan[0]
            .to
            .iter_mut()
            .for_each(|to| *to += chance.point(shake));
        let margin = chance.scale(1e-3, 0.5);
        touching.update(|count| count + assert_exact(&fan, margin).len().min(1));
        let mut detector = Detector::default();
        search(&fan, margin, &mut detector);
        cleared.update(|count| count + usize::from(!detector.folds.contains(&0)));
    });
    assert!(
        touching.get() > 500 && cleared.get() > 200,
        "{touching:?} {cleared:?}"
    );
}

#[test]
fn a_flat_fine_sheet_does_not_touch_itself_even_within_a_margin_of_several_edges() {
    each(crossed(0..4, [1e-4, 0.05, 0.25]), |&(seed, margin)| {
        let mut chance = Chance::new(seed);
        let (pose, slant) = (chance.pose(1.0), chance.between(0.0, 2.0));
        let mut sheet = [Moving::sheet(12, |u, v| {
            let inner = |share: f64| f64::from(share > 0.0 && share < 1.0);
            let [u, v] = [u, v].map(|it| it + inner(it) * chance.between(-0.015, 0.015));
            crate::math::place(&pose, &Vector::new(u + slant * v, v, 0.0))
        })];
        sheet[0]
            .to
            .iter_mut()
            .for_each(|to| *to = *to * 0.9 + Vector::x());
        assert_eq!(search(&sheet, margin, &mut Detector::default()), []);
    });
}

#[test]
fn sheets_that_face_the_same_way_or_close_like_a_book_do_touch() {
    let roll = Moving::sheet(12, |u, v| {
        let turn = u * 4.0 * std::f64::consts::PI;
        Vector::new(turn.cos(), turn.sin(), 0.0) * (1.0 + 0.002 * u) + Vector::z() * v
    });
    let book = Moving::sheet(2, |u, v| Vector::new((u - 0.5).abs(), v, (u - 0.5) * 1e-3));
    for sheet in [roll, book] {
        let sheet = [sheet];
        assert!(!assert_exact(&sheet, 2e-3).is_empty());
        assert_eq!(search(&sheet, 1e-5, &mut Detector::default()), []);
    }
}

#[test]
fn vertices_whose_numbers_agree_in_sixteen_bits_are_told_apart() {
    let mut sheet = Moving::sheet(256, |u, v| Vector::new(u, v, 0.0));
    let far = sheet.from[1 << 16];
    let lifted = [[0.0, 0.0, 1e-3], [0.0, 1e-3, 1.0], [1e-3, 0.0, 1.0]].map(Vector::from);
    let mut triangles = sheet.topology.triangles().to_vec();
    triangles.retain(|triangle| triangle.iter().all(|&vertex| vertex > 2));
    triangles.push([0, 1, 2]);
    sheet.from[..3].copy_from_slice(&lifted.map(|offset| far + offset));
    let mut sheet = [Moving::still(sheet.from, triangles)];
    sheet[0].to[0].z = -1e-3;
    assert_eq!(sheet[0].topology.used[1 << 16], 1 << 16);
    let pairs = search(&sheet, 1e-5, &mut Detector::default());
    let faces = pairs
        .iter()
        .filter(|pair| pair.kind == Kind::VertexFace && pair.vertices[0] == 0);
    assert_eq!(faces.count(), sheet[0].topology.fan(1 << 16).len());
}

#[test]
fn empty_and_broken_surfaces_end_the_search_quietly() {
    each([f64::NAN, f64::INFINITY, 1e300], |&broken| {
        let mut chance = Chance::new(1);
        let empty = Moving::still(Vec::new(), Vec::new());
        let mut bodies = [
            Moving::random(&mut chance),
            Moving::random(&mut chance),
            empty,
        ];
        bodies[0].to[2].x = broken;
        let pairs = search(&bodies, 0.01, &mut Detector::default());
        assert!(pairs.iter().all(|pair| !pair.surfaces.contains(&2)));
    });
}

#[test]
fn surfaces_touch_when_an_independent_distance_says_so() {
    each(0..200, |&seed| {
        let mut chance = Chance::new(seed);
        let shapes = [(); 2].map(|()| chance.shape(1.0));
        let (pose, margin) = (crate::math::Pose::identity(), chance.scale(1e-3, 0.5));
        let bodies = shapes.each_ref().map(|shape| {
            let mesh = shape.mesh().clone().welded();
            let rounding = shape.rounding();
            Moving {
                rounding,
                ..Moving::still(mesh.vertices, mesh.triangles)
            }
        });
        let touch = Detector::default().touch([&bodies[0].surface(), &bodies[1].surface()], margin);
        assert_eq!(
            touch,
            oracle::gap(shapes.each_ref(), [&pose; 2], 1.0) <= margin
        );
    });
}

/// Four points whose features meet, often at a border or with some of them in line.
fn meeting(kind: Kind, chance: &mut Chance) -> [Vector; 4] {
    let mut points = [(); 4].map(|()| chance.point(1.0));
    let [s, t] = [(); 2].map(|()| chance.between(-0.3, 1.3).clamp(0.0, 1.0));
    let askew = chance.point(1.0) * [0.0, chance.scale(1e-14, 1.0), 1.0][chance.0.usize(..3)];
    points[3] =
        points[2] + (points[1] - points[usize::from(kind == Kind::VertexFace) * 2]) * 0.7 + askew;
    let [a, b, c, d] = points;
    let offset = match kind {
        Kind::VertexFace => b.lerp(&c.lerp(&d, s), t) - a,
        Kind::EdgeEdge => c.lerp(&d, s) - a.lerp(&b, t),
    };
    points[..kind.split()]
        .iter_mut()
        .for_each(|point| *point += offset);
    points
}

#[test]
fn a_sweep_stops_before_a_known_meeting_and_nearly_at_the_separation() {
    each(crossed(0..10_000, KINDS), |&(seed, kind)| {
        let mut chance = Chance::new(seed);
        let (points, time) = (meeting(kind, &mut chance), chance.between(0.0, 1.0));
        let (speed, separation) = (chance.scale(1e-3, 10.0), chance.scale(1e-7, 1e-1));
        let moves = [(); 4].map(|()| chance.point(speed));
        let at = |now: f64| [0, 1, 2, 3].map(|k| points[k] + moves[k] * (now - time));
        let stop = first_contact(kind, &at(0.0), &at(1.0), separation).unwrap();
        assert!(stop <= time);
        let reached = closest(kind, &at(stop)).distance;
        assert!(reached < 1.02 * separation, "{reached} for {separation}");
        for share in (1..=20).filter(|_| stop > 0.0) {
            assert!(
                closest(kind, &at(stop * f64::from(share) / 20.0)).distance > separation * 0.999
            );
        }
    });
}

#[test]
fn features_that_slide_and_turn_just_clear_of_each_other_raise_no_alarm() {
    each(crossed(0..2000, KINDS), |&(seed, kind)| {
        let mut chance = Chance::new(seed);
        let (pose, gap) = (chance.pose(10.0), chance.scale(1e-6, 1e-2));
        // A shear that grows steadily keeps two level planes parallel, and nearly as far apart.
        let [from, to] = [0.0, chance.between(-0.3, 0.3)].map(|shear| {
            let lever = if seed % 2 == 0 { 0.0 } else { shear };
            let flat = [0, 1, 2, 3].map(|k| {
                let mut point = Chance::new(4 * seed + k as u64).point(1.0);
                point.y += shear * k as f64;
                point.z = lever * point.x + if k < kind.split() { gap } else { 0.0 };
                point
            });
            flat.map(|point| crate::math::place(&pose, &point))
        });
        assert_eq!(first_contact(kind, &from, &to, gap / 2.0), None);
    });
}

#[test]
fn the_weights_of_the_closest_points_give_their_offset() {
    each(crossed(0..3000, KINDS), |&(seed, kind)| {
        let mut chance = Chance::new(seed);
        let (mut points, reach) = (meeting(kind, &mut chance), chance.scale(1e-6, 1.0));
        let offset = chance.point(reach);
        points[..kind.split()]
            .iter_mut()
            .for_each(|point| *point += offset);
        let Closest {
            weights,
            normal,
            distance,
            interior,
        } = closest(kind, &points);
        let sum: Vector = points
            .iter()
            .zip(weights)
            .map(|(point, weight)| point * weight)
            .sum();
        assert_close(sum, normal * distance, 1e-5);
        let (ours, theirs) = weights.split_at(kind.split());
        assert_near(ours.iter().map(|it| it.abs()).sum(), 1.0, 1e-12);
        assert_near(theirs.iter().sum(), -1.0, 1e-12);
        assert!(distance <= offset.norm() + 1e-9);
        assert!(!interior || normal.dot(&(points[3] - points[2])).abs() < 1e-5);
    });
}
