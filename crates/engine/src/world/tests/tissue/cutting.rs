//! Tests of cutting tissue with blades.

use super::*;
use crate::geometry::TetrahedralMesh;
use crate::test_support::soft::{below, soft_body};
use crate::test_support::{Chance, assert_near, each};

/// A knife in the plane x = 0 of its frame, with the middle of its edge at `at`.
fn knife(length: f64, at: [f64; 3], order: Order) -> (BodyModel, Order, Option<Blade>) {
    let (half, depth) = (length / 2.0, 0.02);
    let corner = |x: f64, end: f64, z: f64| Vector::new(x, end * half, z);
    let section = |end| {
        [
            corner(0.0, end, 0.0),
            corner(5e-4, end, depth),
            corner(-5e-4, end, depth),
        ]
    };
    let sides = (0..3).flat_map(|a| {
        [
            [a, (a + 1) % 3, a + 3],
            [(a + 1) % 3, (a + 1) % 3 + 3, a + 3],
        ]
    });
    let mesh = TriangleMesh {
        vertices: [section(-1.0), section(1.0)].concat(),
        triangles: sides.chain([[0, 1, 2], [3, 4, 5]]).collect(),
    };
    let blade = Blade {
        from: corner(0.0, -1.0, 0.0),
        to: corner(0.0, 1.0, 0.0),
        back: Vector::z() * depth,
    };
    (
        solid(Shape::new(mesh, 0.0), [0.01, length, depth], at, 0.05),
        order,
        Some(blade),
    )
}

/// A bar along x, pinned at both ends, under a knife.
fn bar(x: f64, order: Order) -> Theatre {
    let mut bar = soft_body(block([0.06, 0.02, 0.03], [6, 2, 3]), 3e4, 0.4);
    let mut ends = [below(1.0); 2];
    (ends[0].max.x, ends[1].min.x) = (-0.0299, 0.0299);
    bar.pins = ends.into();
    Plan {
        tools: vec![knife(0.08, [x, 0.0, 0.032], order)],
        soft: vec![bar],
        ..Plan::default()
    }
    .start()
}

fn mass(view: &View) -> f64 {
    view.pieces.iter().map(|piece| piece.mass).sum()
}

#[test]
fn below_the_cutting_force_a_blade_only_pushes() {
    let mut theatre = bar(0.003, Order::First);
    let before = theatre.view.topology;
    let force = last(&theatre.glide(0, [0.0, 0.0, -0.0035], 400)).z;
    assert!((0.3..1.0).contains(&force), "{force}");
    assert_eq!(theatre.view.topology, before);
}

#[test]
fn above_it_a_blade_meets_that_force_until_it_has_made_two_bodies() {
    each(
        [
            (0.0, Order::First),
            (0.0037, Order::First),
            (0.0061, Order::Second),
        ],
        |&(x, order)| {
            let mut theatre = bar(x, order);
            theatre.judge_every = 1;
            let mut forces = theatre.glide(0, [0.0, 0.0, -0.02], 500);
            assert_eq!(theatre.view.pieces.len(), 1);
            assert!(theatre.view.pieces[0].walls.contains(&true));
            // It dips for a moment where the edge passes right through a node.
            (forces[300..].iter()).for_each(|force| assert_near(force.z, 1.0, 0.4));
            assert_near(forces[300..].iter().sum::<Vector>().z / 200.0, 1.0, 0.1);
            forces.extend(theatre.glide(0, [0.0, 0.0, -0.06], 1500));
            assert!(roughness(&forces) < 0.2, "{}", roughness(&forces));
            assert!(last(&forces).norm() < 1e-3);
            let pieces = &theatre.view.pieces;
            assert_eq!(
                Vec::from_iter(pieces.iter().map(|it| &it.name)),
                ["soft", "soft#2"]
            );
            assert_near(mass(&theatre.view), 0.036, 1e-12);
            assert_near(pieces[1].mass, 0.6 * (0.03 - x), 0.0015);
            assert_near(pieces.iter().map(enclosed).sum(), 3.6e-5, 3.6e-7);
        },
    );
}

#[test]
fn a_blade_is_held_by_its_slit_and_comes_out_freely() {
    let mut theatre = bar(0.003, Order::First);
    theatre.glide(0, [0.0, 0.0, -0.018], 400);
    theatre.glide(0, [0.0, 0.0, 0.005], 200);
    assert!(last(&theatre.glide(0, [0.003, 0.0, 0.0], 200)).x < -0.2);
    theatre.glide(0, [-0.003, 0.0, 0.0], 200);
    let forces = theatre.glide(0, [0.0, 0.0, 0.02], 400);
    assert!(forces.iter().all(|force| force.norm() < 0.3));
    assert_eq!(theatre.view.pieces.len(), 1);
    // Clear again, it is a solid that pushes.
    theatre.glide(0, [-0.015, 0.0, 0.0], 100);
    let before = theatre.view.topology;
    let force = last(&theatre.glide(0, [0.0, 0.0, -0.0098], 400)).z;
    assert!((0.1..1.0).contains(&force), "{force}");
    assert_eq!(theatre.view.topology, before);
}

#[test]
fn only_the_edge_cuts() {
    // A short knife is buried, and then drawn end first, or rolled over and drawn spine first.
    each(
        [(0.0, Vector::y()), (1.0, Vector::x()), (-1.0, -Vector::x())],
        |&(roll, way)| {
            let mut block = soft_body(block([0.1, 0.1, 0.04], [7, 7, 4]), 3e4, 0.4);
            block.pins = vec![below(0.0)];
            let mut small = knife(0.03, [0.002, 0.003, 0.042], Order::First);
            let mut mesh = small.0.shape.mesh().clone();
            mesh.vertices.iter_mut().for_each(|it| it.z *= 0.4);
            (small.0.shape, small.2.as_mut().unwrap().back.z) =
                (Arc::new(Shape::new(mesh, 0.0)), 0.008);
            let mut theatre = Plan {
                tools: vec![small],
                soft: vec![block],
                ..Plan::default()
            }
            .start();
            theatre.glide(0, [0.0, 0.0, -0.025], 300);
            let buried = theatre.hands[0];
            for tick in 1..=200 {
                let turn =
                    Vector::y() * (roll * std::f64::consts::FRAC_PI_2 * f64::from(tick) / 200.0);
                theatre.tick(0, Some(buried * Pose::rotation(turn)));
            }
            let walls = |it: &Theatre| it.view.pieces[0].walls.iter().filter(|it| **it).count();
            let before = walls(&theatre);
            let force = last(&theatre.glide(0, (way * 0.03).into(), 400));
            assert!(force.dot(&way) < -2.0, "{force}");
            assert!(before > 0 && walls(&theatre) <= before + before / 4);
        },
    );
}

#[test]
fn a_blade_at_three_metres_a_second_is_felt_at_once_and_cuts() {
    each(0..4, |&phase| {
        let mut theatre = bar(0.003, Order::First);
        theatre.glide(0, [0.0, -0.1, 0.15], 100);
        theatre.wait(20 + 3 * phase);
        // It comes in aslant, and meets the bar after 51 ticks.
        let forces = theatre.glide(0, [0.0, 0.13, -0.195], 65);
        assert!(forces[..50].iter().all(|it| it.norm() < 1e-6) && forces[51].z > 0.5);
        let later = theatre.wait(300);
        assert!(forces.iter().chain(&later).all(|it| it.norm() < 3.0));
        assert!(theatre.view.pieces[0].walls.contains(&true));
    });
}

#[test]
fn wandering_strokes_leave_closed_surfaces_that_do_not_cross() {
    each(0..2, |&seed| {
        let (mut theatre, mut chance) = (bar(0.0, Order::First), Chance::new(seed));
        theatre.judge_every = 2;
        for _ in 0..6 {
            let aim = chance.point(0.015) + Vector::z() * 0.018;
            let to = crate::math::pose(aim, crate::math::Rotation::new(chance.point(0.3)));
            let from = theatre.hands[0];
            for tick in 1..=200 {
                theatre.tick(0, Some(from.lerp_slerp(&to, f64::from(tick) / 200.0)));
            }
        }
        assert_near(mass(&theatre.view), 0.036, 1e-12);
        assert!(theatre.view.pieces[0].walls.contains(&true) && theatre.most_energy < 0.3);
    });
}

/// Lays an organ of 20 cm on a table, presses it with a ball, and cuts it across its length.
fn press_and_halve(mut mesh: TetrahedralMesh) {
    let ends = |mesh: &TetrahedralMesh| {
        let start = [Vector::repeat(f64::MAX), Vector::repeat(f64::MIN)];
        mesh.nodes
            .iter()
            .fold(start, |[low, high], it| [low.inf(it), high.sup(it)])
    };
    let [low, high] = ends(&mesh);
    let (size, mut axes) = (high - low, [0, 1, 2]);
    axes.sort_by(|&a, &b| size[b].total_cmp(&size[a]));
    let [x, z] = [axes[0], axes[2]].map(|axis| Vector::ith(axis, 1.0));
    let turn = Matrix::from_columns(&[x, z.cross(&x), z]).transpose() * (0.2 / size.max());
    let lift = Vector::z() * (0.1 * size.min() / size.max() + 0.001);
    mesh.nodes
        .iter_mut()
        .for_each(|it| *it = turn * (*it - (low + high) / 2.0) + lift);
    let (top, count) = (ends(&mesh)[1].z, mesh.tetrahedra.len());
    let mut theatre = Plan {
        gravity: 9.81,
        tools: vec![
            (ball(0.01, [0.0, 0.0, top + 0.02], 0.02), Order::First, None),
            knife(0.35, [0.2, 0.0, top + 0.02], Order::First),
        ],
        rigid: vec![table()],
        soft: vec![soft_body(mesh, 1e4, 0.45)],
        ..Plan::default()
    }
    .start();
    theatre.judge_every = 1;
    let whole = (mass(&theatre.view), enclosed(&theatre.view.pieces[0]));
    let report = |theatre: &mut Theatre, stage: &str, forces: &[Vector]| {
        let mut seconds = std::mem::take(&mut theatre.seconds);
        seconds.sort_by(f64::total_cmp);
        println!(
            "{count} tetrahedra, {stage}: {:.1} ms a step (p99 {:.1}), {:.2} N, steps of {:.3} N, {:.3} J, {:?}",
            1e3 * seconds.iter().sum::<f64>() / seconds.len() as f64,
            1e3 * seconds[seconds.len() * 99 / 100],
            forces.iter().map(Vector::norm).fold(0.0, f64::max),
            roughness(forces),
            theatre.most_energy,
            theatre.tally,
        );
    };
    let forces = theatre.wait(1500);
    report(&mut theatre, "settling", &forces);
    let middle = |theatre: &Theatre| {
        let vertices = &theatre.view.pieces[0].vertices;
        let height = vertices.iter().map(|it| it.z).fold(0.0, f64::max);
        let mean = vertices.iter().sum::<Vector>() / vertices.len() as f64;
        Vector::new(mean.x, mean.y, height + 0.012)
    };
    let over = middle(&theatre) - theatre.position(0);
    let mut forces = theatre.glide(0, over.into(), 200);
    theatre.seconds.clear();
    while last(&forces).z < 1.5 {
        forces.extend(theatre.glide(0, [0.0, 0.0, -5e-4], 10));
        assert!(theatre.position(0).z > 0.02, "the ball missed");
    }
    forces.extend(theatre.glide(0, [0.0, 0.0, 0.05], 1000));
    report(&mut theatre, "pressed", &forces);
    theatre.glide(0, [-0.1, 0.0, 0.1], 100);
    let over = middle(&theatre);
    theatre.glide(1, (over - theatre.position(1)).into(), 200);
    theatre.seconds.clear();
    let forces = theatre.glide(1, [0.0, 0.0, -over.z - 0.001], (2e4 * over.z) as usize);
    report(&mut theatre, "cut", &forces);
    theatre.wait(100);
    let forces = theatre.glide(1, [0.0, 0.0, over.z], 1000);
    report(&mut theatre, "withdrawn", &forces);
    let pieces = &theatre.view.pieces;
    let volume: f64 = pieces.iter().map(enclosed).sum();
    let masses = Vec::from_iter(pieces.iter().map(|it| it.mass));
    println!(
        "{masses:.4?} kg of {:.4}; {:.4} of the volume",
        whole.0,
        volume / whole.1
    );
    assert!(masses.len() == 2 && masses[1] > 0.15 * whole.0);
    assert_near(mass(&theatre.view), whole.0, 1e-9);
    assert!(theatre.most_energy < whole.0 * 9.81 * top / 2.0);
}

/// The tetrahedra of a Gmsh 1 text file. The real reader is in a crate above this one.
fn read_gmsh_1(text: &str) -> crate::geometry::TetrahedralMesh {
    let mut mesh = crate::geometry::TetrahedralMesh::default();
    let mut indices = std::collections::HashMap::new();
    for line in text.lines() {
        match *Vec::from_iter(line.split_whitespace().flat_map(str::parse::<f64>)) {
            [tag, x, y, z] => {
                indices.insert(tag as u64, mesh.nodes.len() as u32);
                mesh.nodes.push([x, y, z].into());
            }
            [_, 4.0, _, _, 4.0, a, b, c, d] => {
                let mut corners = [a, b, c, d].map(|tag| indices[&(tag as u64)]);
                if mesh.signed_volume(corners) < 0.0 {
                    corners.swap(0, 1);
                }
                mesh.tetrahedra.push(corners);
            }
            _ => {}
        }
    }
    mesh
}

#[test]
#[ignore = "needs Gmsh 1 meshes: set ORGANS to their paths, parted as in PATH"]
fn organs_are_pressed_and_cut_in_two() {
    let paths = std::env::var_os("ORGANS").expect("ORGANS is not set");
    for path in std::env::split_paths(&paths) {
        press_and_halve(read_gmsh_1(&std::fs::read_to_string(path).unwrap()));
    }
}
