//! The scenes that are timed. None has friction until it is given some, but for the stirring.

use std::f64::consts::TAU;

use nalgebra::Vector3;

use super::case::{Body, Case, Frame, Grip, SKIN, Surface};
use super::solids::{blob, concave_parts, fine_cube};
use crate::mesh::Mesh;

/// The sides of the nut and the bolt, which makes about 42,000 triangles of the two.
pub const THREAD_SIDES: usize = 192;
const PITCH: f64 = 0.002;
/// Seconds in which a hand brings its tool into contact.
const APPROACH: f64 = 0.2;

pub const MASSLESS: Grip = Grip {
    order: "first",
    stiffness: [1000.0, 5.0],
    damping: [0.0; 2],
};

/// From 0 to 1 during the approach.
fn approach(time: f64) -> f64 {
    (time / APPROACH).clamp(0.0, 1.0)
}

fn wave(hertz: f64, time: f64) -> f64 {
    (TAU * hertz * time).sin()
}

/// A massless tool, which starts at its hand, against one fixed body at the origin.
fn pair(
    title: &'static str,
    surfaces: [Surface; 2],
    hand: impl Fn(f64) -> Frame + 'static,
) -> Case {
    let [fixed, tool] = surfaces;
    Case {
        title,
        meshes: Vec::new(),
        bodies: vec![
            Body::fixed("fixed", fixed, Frame::identity()),
            Body::fixed("tool", tool, hand(0.0)).weighing(0.05),
        ],
        friction: 0.0,
        grip: MASSLESS,
        hand: Box::new(hand),
        settling: 0.0,
        timed: [APPROACH, APPROACH + 3.0],
        slack: [0.004, 0.1],
    }
}

fn mesh_pair(
    title: &'static str,
    meshes: [Mesh; 2],
    hand: impl Fn(f64) -> Frame + 'static,
) -> Case {
    let names = ["fixed", "tool"];
    Case {
        meshes: names.into_iter().zip(meshes).collect(),
        ..pair(title, names.map(Surface::Mesh), hand)
    }
}

/// One blob goes over the other at about 0.1 m/s, pressed some 5 mm in, and turns as it goes.
pub fn blobs() -> Case {
    let hand = |time: f64| {
        let direction =
            Vector3::new(0.5 * wave(0.25, time), 0.4 * wave(0.35, time), 1.0).normalize();
        let distance = 0.11 - 0.013 * approach(time);
        Frame::new(direction * distance, Vector3::new(0.1, 0.3, 0.2) * time)
    };
    let mut case = mesh_pair("Two rough blobs", [blob(0.05), blob(0.05)], hand);
    (case.grip.stiffness[1], case.slack[0]) = (50.0, 0.015);
    case
}

/// A peg with 50 µm of play goes up and down its bore, turning, pressed sideways and tilted.
pub fn peg() -> Case {
    let hand = |time: f64| {
        let side = Vector3::new(wave(0.4, time), wave(0.4, time + 0.625), 0.0) * approach(time);
        let depth = 0.012 + 0.005 * wave(0.7, time);
        let turn = side * 0.01 + Vector3::z() * 0.5 * wave(0.3, time);
        Frame::new(side * 0.001 - Vector3::z() * depth, turn)
    };
    let meshes = [Mesh::bore(0.01, 0.02, 0.001), Mesh::peg(0.009_95, 0.04)];
    mesh_pair("Peg in its bore", meshes, hand)
}

/// An M16 nut, pressed along its bolt and turned down it and up again by `turns` times a sine.
fn screwing(title: &'static str, sides: usize, turns: f64, tremor: f64) -> Case {
    let hand = move |time: f64| {
        let (turned, begun) = (-turns * wave(0.2, time), approach(time));
        let shake = |hertz: [f64; 3]| Vector3::from(hertz.map(|hertz| wave(hertz, time)));
        let height = PITCH * (2.0 + turned) - 0.001 * begun;
        let unsteady = Frame::new(
            shake([8.0, 9.3, 11.0]) * 3e-4 * tremor * begun,
            shake([10.1, 8.7, 0.0]) * 0.015 * tremor * begun,
        );
        unsteady * Frame::new(Vector3::z() * height, Vector3::z() * TAU * turned)
    };
    let thread = |kind: &str, length: f64| {
        Surface::Shape(format!(
            "{{ type = {kind:?}, diameter = 0.016, pitch = {PITCH}, length = {length}, sides = {sides} }}"
        ))
    };
    pair(title, [thread("bolt", 0.04), thread("nut", 0.013)], hand)
}

/// It turns at up to half a turn a second.
pub fn nut(sides: usize) -> Case {
    screwing("Nut on its bolt", sides, 0.4, 0.0)
}

/// It turns three times as fast, and shakes by 0.3 mm and 0.9° at about 10 Hz.
pub fn trembling_nut(sides: usize) -> Case {
    screwing("Nut, trembling hand", sides, 1.2, 1.0)
}

/// A cube lies flat on a floor of 20,000 triangles, and slides and turns on it.
pub fn face() -> Case {
    let hand = |time: f64| {
        let height = 0.011 - 0.003 * approach(time);
        let position = Vector3::new(0.025 * wave(0.5, time), 0.02 * wave(0.3, time), height);
        Frame::new(position, Vector3::z() * 0.6 * time)
    };
    let meshes = [Mesh::sheet(0.1, 100), fine_cube(0.02)];
    mesh_pair("Fine face on a fine floor", meshes, hand)
}

/// Places on a square grid in z = `height`, nearest first, and no nearer the z axis than `clear`.
fn places(spacing: f64, clear: f64, height: f64) -> impl Iterator<Item = Frame> {
    let steps = || (-20..=20).map(move |step| f64::from(step) * spacing);
    let mut places = Vec::from_iter(steps().flat_map(|x| steps().map(move |y| [x, y])));
    places.retain(|[x, y]| x.hypot(*y) > clear);
    places.sort_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1])));
    (places.into_iter()).map(move |[x, y]| Frame::translation(x, y, height))
}

/// The peg in its bore, amid so many fixed parts.
pub fn peg_among(parts: usize) -> Case {
    let (mut case, kinds) = (peg(), concave_parts());
    let part = |(index, frame): (usize, Frame)| {
        let surface = Surface::Mesh(kinds[index % kinds.len()].0);
        Body::fixed(format!("part-{index:04}"), surface, frame)
    };
    (case.bodies).extend(places(0.022, 0.02, 0.001).take(parts).enumerate().map(part));
    case.meshes.extend(kinds);
    case
}

/// A paddle goes round a tub of 20 rings, cups and spools at 0.1 m/s. Others lie outside it.
pub fn stirring(sleepers: usize) -> Case {
    const SETTLING: f64 = 0.6;
    let hand = |time: f64| {
        let time = (time - SETTLING).max(0.0);
        let turn = Frame::rotation(Vector3::z() * 5.0 * time);
        turn * Frame::translation(0.02 * (time / 0.4).min(1.0), 0.0, 0.041)
    };
    let tub = [[0.05, 0.08], [0.05, 0.015], [0.035, 0.0], [0.0, 0.0]];
    let meshes = [Mesh::revolved(&tub, 32), Mesh::cuboid([0.02, 0.004, 0.08])];
    let mut case = Case {
        friction: 0.3,
        grip: Grip {
            order: "second",
            stiffness: [1000.0, 5.0],
            damping: [14.0, 0.02],
        },
        settling: SETTLING,
        timed: [SETTLING + 0.6, SETTLING + 3.6],
        slack: [0.015, 0.3],
        ..mesh_pair("Stirring 20 parts", meshes, hand)
    };
    let kinds = concave_parts();
    let loose = |name: &str, index: usize, frame| {
        let surface = Surface::Mesh(kinds[index % kinds.len()].0);
        Body::fixed(format!("{name}-{index:03}"), surface, frame).weighing(0.005)
    };
    let mut random = fastrand::Rng::with_seed(2);
    for index in 0..20 {
        let (layer, place) = ((index / 7) as f64, (index % 7) as f64);
        let tilt = Vector3::from_fn(|_, _| 0.4 * (random.f64() - 0.5));
        let frame = Frame::rotation(Vector3::z() * TAU * (place + layer / 2.0) / 7.0)
            * Frame::new(Vector3::new(0.03, 0.0, 0.008 + 0.018 * layer), tilt);
        case.bodies.push(loose("part", index, frame));
    }
    let table = Frame::translation(0.0, 0.0, -0.001);
    (case.bodies).push(Body::fixed("table", Surface::Mesh("table"), table));
    let beds = places(0.03, 0.065, SKIN - 0.001).take(sleepers).enumerate();
    (case.bodies).extend(beds.map(|(index, frame)| loose("sleeper", index, frame)));
    case.meshes.extend(kinds);
    case.meshes.push(("table", Mesh::sheet(1.0, 1)));
    case
}

/// A hand jabs a ring 40 mm past a 1 mm plate at 2 m/s, and holds it there with 40 N.
pub fn plate() -> Case {
    let hand = |time: f64| {
        let height = (0.02 - 2.0 * (time - APPROACH)).clamp(-0.04, 0.02);
        Frame::new(Vector3::z() * height, Vector3::x() * 0.3)
    };
    let meshes = [
        Mesh::cuboid([0.2, 0.2, 0.001]),
        Mesh::torus(0.008, 0.0025, 16),
    ];
    Case {
        timed: [APPROACH, APPROACH + 1.0],
        ..mesh_pair("Ring jabbed at a thin plate", meshes, hand)
    }
}

/// The stirring again, with nothing but boxes: 48 cubes in a square tray.
pub fn cubes() -> Case {
    let block = |name: String, size: [f64; 3], frame| {
        let shape = Surface::Shape(format!("{{ type = \"box\", size = {size:?} }}"));
        Body::fixed(name, shape, frame)
    };
    let stirring = stirring(0);
    let quarter = |turns: usize| Frame::rotation(Vector3::z() * TAU * turns as f64 / 4.0);
    let mut bodies = vec![
        block("tool".into(), [0.02, 0.004, 0.08], (stirring.hand)(0.0)).weighing(0.05),
        block(
            "floor".into(),
            [0.2, 0.2, 0.02],
            Frame::translation(0.0, 0.0, -0.01),
        ),
    ];
    bodies.extend((0..4).map(|side| {
        let frame = quarter(side) * Frame::translation(0.055, 0.0, 0.04);
        block(format!("wall-{side}"), [0.02, 0.13, 0.08], frame)
    }));
    bodies.extend((0..48).map(|index| {
        let (place, layer) = (index / 4 % 4, (index / 16) as f64);
        let [x, y] = [[0.02, 0.0], [0.035, 0.0], [0.02, 0.02], [0.035, 0.02]][place];
        let frame =
            quarter(index) * Frame::translation(x, y + 0.002 * layer, 0.007 + 0.014 * layer);
        block(format!("cube-{index:02}"), [0.012; 3], frame).weighing(0.005)
    }));
    Case {
        title: "Stirring 48 cubes",
        meshes: Vec::new(),
        bodies,
        ..stirring
    }
}

/// A net of 144 loose links hangs from ten fixed ones, and the hand swings one more at its hem.
pub fn net() -> Case {
    const PITCH: f64 = 0.027;
    const SETTLING: f64 = 0.4;
    let [upright, flat, edgeways] = [Vector3::x(), Vector3::zeros(), Vector3::y()];
    let link = |[column, row]: [f64; 2], axis: Vector3<f64>| {
        Frame::new(Vector3::new(column, 0.0, -row) * PITCH, axis * TAU / 4.0)
    };
    let held = link([4.0, 5.0], upright);
    let hand = move |time: f64| {
        let swing = 0.02 * wave(0.7, (time - SETTLING).max(0.0));
        Frame::translation(0.3 * swing, swing, -0.004) * held
    };
    let mut bodies = Vec::new();
    for (column, row) in (0..10).flat_map(|column| (0..6).map(move |row| (column, row))) {
        let [x, z] = [column, row].map(f64::from);
        let mut add = |name: String, frame, mass| {
            let body = Body::fixed(name, Surface::Mesh("link"), frame);
            bodies.push(Body { mass, ..body });
        };
        let name = |kind: &str| format!("{kind}-{column}-{row}");
        let loose = (row > 0).then_some(0.002);
        match (column, row) {
            (4, 5) => add("tool".into(), held, loose),
            _ => add(name("ring"), link([x, z], upright), loose),
        }
        if row > 0 {
            add(name("hanger"), link([x, z - 0.5], edgeways), loose);
        }
        if row > 0 && column > 0 {
            add(name("tie"), link([x - 0.5, z], flat), loose);
        }
    }
    Case {
        title: "A hanging net of 144 links",
        meshes: vec![("link", Mesh::torus(0.008, 0.001, 16))],
        bodies,
        friction: 0.0,
        grip: Grip {
            order: "second",
            stiffness: [200.0, 0.05],
            damping: [2.0, 1e-4],
        },
        hand: Box::new(hand),
        settling: SETTLING,
        timed: [SETTLING, SETTLING + 3.0],
        slack: [0.015, 1.0],
    }
}
