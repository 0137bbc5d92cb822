use super::*;
use crate::geometry::{Part, Primitive};
use crate::math::{Rotation, pose};
use crate::test_support::Chance;

fn cuboid(size: [f64; 3]) -> (TriangleMesh, MassProperties) {
    let primitive = Primitive::Box { size };
    (primitive.mesh(0.0), primitive.mass(0.0))
}

#[track_caller]
fn assert_alike(found: &MassProperties, expected: &MassProperties) {
    assert_within(found, expected, 1e-7);
}

#[track_caller]
fn assert_within(found: &MassProperties, expected: &MassProperties, share: f64) {
    let radius = (expected.inertia.trace() / expected.mass).sqrt();
    let alike = (found.mass / expected.mass - 1.0).abs() < share
        && (found.centre - expected.centre).norm() < share * radius
        && (found.inertia - expected.inertia).norm() < share * expected.inertia.norm();
    assert!(alike, "{found:?} is not {expected:?}");
}

/// The same surface at `pose`: unwelded, with T-junctions and mixed winding.
fn ragged(mesh: &TriangleMesh, pose: &Pose, random: &mut fastrand::Rng) -> TriangleMesh {
    let mut soup = TriangleMesh::default();
    for [a, b, c] in mesh.faces() {
        let middle = (a + b) / 2.0;
        let split = random.f64() < 0.3;
        for piece in if split {
            vec![[a, middle, c], [middle, b, c]]
        } else {
            vec![[a, b, c]]
        } {
            let triangles = vec![if random.bool() { [0, 1, 2] } else { [2, 1, 0] }];
            soup.append(
                &TriangleMesh {
                    vertices: piece.into(),
                    triangles,
                },
                pose,
            );
        }
    }
    soup.welded()
}

#[test]
fn a_ragged_solid_weighs_the_same_as_a_clean_one_wherever_it_lies() {
    let profile = vec![
        [0.0, 0.0],
        [3.0, 0.0],
        [3.0, 4.0],
        [2.0, 4.0],
        [2.0, 1.0],
        [0.0, 1.0],
    ];
    let cup = Primitive::Revolve(crate::geometry::Revolution {
        profile,
        sides: Some(24),
    })
    .mesh(0.0);
    let clean_cup = MassProperties::of_mesh(&cup);
    let polygon = 12.0 * (std::f64::consts::TAU / 24.0).sin();
    assert!((clean_cup.mass - polygon * (9.0 * 4.0 - 4.0 * 3.0)).abs() < 1e-9);

    let mut random = fastrand::Rng::with_seed(2);
    for (mesh, expected) in [cuboid([1.0, 2.0, 3.0]), (cup, clean_cup)] {
        for _ in 0..50 {
            let mut vector = |scale| Vector::from_fn(|_, _| (random.f64() - 0.5) * scale);
            let pose = pose(vector(1000.0), Rotation::from_scaled_axis(vector(6.0)));
            assert_alike(
                &MassProperties::of_mesh(&ragged(&mesh, &pose, &mut random)),
                &expected.placed(&pose),
            );
        }
    }
}

#[test]
fn a_cavity_is_taken_away_however_it_is_wound() {
    let ((mut mesh, outer), (hollow, inner)) = (cuboid([4.0; 3]), cuboid([1.0, 2.0, 3.0]));
    mesh.append(&hollow, &Pose::identity());
    let expected = outer.joined(&inner.with_mass(-inner.mass));
    assert_alike(&MassProperties::of_mesh(&mesh), &expected);
    let mut random = fastrand::Rng::with_seed(3);
    assert_alike(
        &MassProperties::of_mesh(&ragged(&mesh, &Pose::identity(), &mut random)),
        &expected,
    );
}

#[test]
fn parts_that_stand_apart_abut_or_overlap_weigh_as_their_union() {
    for offset in [
        [3.0, 0.0, 0.0],
        [1.0, 0.0, 0.0],
        [1.0, 0.3, 0.1],
        [0.5, 0.3, 0.1],
        [0.25, 0.0, 0.0],
    ] {
        let (mut mesh, one) = cuboid([1.0; 3]);
        let mut inside_out = mesh.clone();
        inside_out
            .triangles
            .iter_mut()
            .for_each(|triangle| triangle.reverse());
        let beside = pose(offset.into(), Rotation::identity());
        mesh.append(&inside_out, &beside);
        let shared = cuboid(offset.map(|it: f64| (1.0 - it).max(1e-30))).1;
        let shared = shared.placed(&at(offset.map(|it| it / 2.0)));
        let union = (one.joined(&one.placed(&beside))).joined(&shared.with_mass(-shared.mass));
        let slack = if offset[0] < 1.0 { 1e-3 } else { 1e-7 };
        assert_within(&MassProperties::of_mesh(&mesh.welded()), &union, slack);
    }
}

fn at(position: [f64; 3]) -> Pose {
    pose(position.into(), Rotation::identity())
}

#[test]
fn boxes_at_any_angle_weigh_what_a_count_of_points_within_them_gives() {
    let mut chance = Chance::new(5);
    for _ in 0..6 {
        let boxes = [[3.0, 0.5, 0.7], [0.6, 2.8, 0.8], [1.0, 1.1, 2.6]].map(|size| Part {
            shape: Primitive::Box { size },
            pose: pose(
                chance.point(0.3),
                Rotation::from_scaled_axis(chance.point(3.0)),
            ),
            count: 1,
            step: [0.0; 3],
        });
        let holds = |part: &Part, point: &Vector| {
            let Primitive::Box { size } = part.shape else {
                unreachable!()
            };
            let local = place(&part.pose.inverse(), point);
            (0..3).all(|axis| local[axis].abs() < size[axis] / 2.0)
        };
        let cells = (0..64 * 64 * 64).map(|it| [it % 64, it / 64 % 64, it / 4096].map(f64::from));
        let points = cells.map(|cell| Vector::from(cell).add_scalar(-31.5) / 16.0);
        let within = Vec::from_iter(points.filter(|it| boxes.iter().any(|part| holds(part, it))));
        let centre = within.iter().sum::<Vector>() / within.len() as f64;
        let spread: Matrix = (within
            .iter()
            .map(|it| (it - centre) * (it - centre).transpose()))
        .sum();
        let counted = MassProperties {
            mass: within.len() as f64 / 4096.0,
            centre,
            inertia: inertia_of(&spread) / 4096.0,
        };
        let group = Primitive::Group {
            parts: boxes.into(),
        };
        assert_within(&group.mass(0.0), &counted, 0.01);
        assert_within(&MassProperties::of_mesh(&group.mesh(0.0)), &counted, 0.01);
    }
}

#[test]
fn a_pin_whose_ends_are_buried_is_no_cavity() {
    let fork = [
        [-5, -2],
        [5, -2],
        [5, 2],
        [1, 2],
        [1, -1],
        [-1, -1],
        [-1, 2],
        [-5, 2],
    ];
    let fork = Primitive::Extrude(crate::geometry::Extrusion {
        outline: fork.map(|it| it.map(f64::from)).into(),
        holes: Vec::new(),
        length: 4.0,
    });
    let mut pair = TriangleMesh::default();
    for x in [-3.0, 3.0] {
        pair.append(&cuboid([4.0; 3]).0, &at([x, 0.0, 0.0]));
    }
    for (mut mesh, volume) in [(fork.mesh(0.0), 136.0), (pair, 128.0)] {
        mesh.append(&cuboid([9.0, 1.0, 1.0]).0, &Pose::identity());
        assert!((MassProperties::of_mesh(&mesh).mass - volume - 2.0).abs() < 0.02);
    }
}

#[test]
fn a_mesh_within_another_mesh_is_no_cavity() {
    let (outer, whole) = cuboid([4.0; 3]);
    let found = MassProperties::of_meshes(&[&outer, &cuboid([1.0, 2.0, 3.0]).0]);
    assert_within(&found, &whole, 1e-4);
}

#[test]
fn a_sheet_leaves_a_solid_beside_it_solid() {
    let (cube, solid) = cuboid([1.0; 3]);
    let mut random = fastrand::Rng::with_seed(6);
    // Above it, through it, along one of its edges, and below it.
    for (size, place) in [
        (9.0, [0.0, 0.0, 0.6]),
        (3.0, [0.0; 3]),
        (1.0, [1.0, 0.0, 0.5]),
        (9.0, [0.0, 0.0, -0.6]),
    ] {
        let torn = ragged(&cube, &Pose::identity(), &mut random);
        for mut mesh in [cube.clone()]
            .into_iter()
            .chain((size > 1.0).then_some(torn))
        {
            mesh.append(&Primitive::Plane { size }.mesh(0.0), &at(place));
            assert_alike(&MassProperties::of_mesh(&mesh.welded()), &solid);
        }
    }
    let mut sail = Primitive::Plane { size: 100.0 }.mesh(0.0);
    sail.extend(&cube);
    assert!((MassProperties::of_mesh(&sail).mass - 11.0).abs() < 1e-9);
}

#[test]
fn an_open_surface_is_a_thin_shell() {
    let sheet = Primitive::Plane { size: 2.0 }.mesh(0.0);
    let plate =
        |sheets: f64| MassProperties::principal(sheets * 4e-3, Vector::new(1.0, 1.0, 2.0) / 3.0);
    assert_alike(&MassProperties::of_mesh(&sheet), &plate(1.0));

    let mut two_sided = sheet.clone();
    two_sided
        .triangles
        .extend(sheet.triangles.iter().map(|&[a, b, c]| [c, b, a]));
    assert_alike(&MassProperties::of_mesh(&two_sided), &plate(2.0));

    let (cube, _) = cuboid([1.0; 3]);
    let without = |lid: fn(f64) -> bool| {
        let mut mesh = cube.clone();
        mesh.triangles.retain(|corners| {
            !corners.iter().all(|&at| {
                cube.vertices[at as usize].z == cube.vertices[corners[0] as usize].z
                    && lid(cube.vertices[at as usize].z)
            })
        });
        MassProperties::of_mesh(&mesh)
    };
    let (tray, tube) = (without(|z| z > 0.0), without(|_| true));
    assert!((tray.mass - 5e-3).abs() < 1e-12 && (tray.centre.z + 0.1).abs() < 1e-12);
    assert!((tube.mass - 4e-3).abs() < 1e-12);
}

#[test]
fn a_small_hole_leaves_a_solid_solid() {
    let rod = Primitive::Cylinder {
        radius: 1.0,
        length: 2.0,
    };
    let mut mesh = rod.mesh(1.0);
    mesh.triangles.swap_remove(17);
    assert!((MassProperties::of_mesh(&mesh).mass / rod.mass(1.0).mass - 1.0).abs() < 0.01);
}

#[test]
fn any_soup_has_an_inertia_that_a_real_body_could_have() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let thinness = Vector::from_fn(|_, _| 10_f64.powi(-random.i32(0..8)));
        let count = random.u32(3..9);
        let vertices = (0..count)
            .map(|_| thinness.map(|scale| random.f64() * scale))
            .collect();
        let mut triangles = vec![[0, 1, 2]];
        triangles.extend((0..random.usize(0..20)).map(|_| [(); 3].map(|()| random.u32(0..count))));
        let found = MassProperties::of_mesh(&TriangleMesh {
            vertices,
            triangles,
        });
        let moments = found.inertia.symmetric_eigenvalues();
        assert!(found.mass > 0.0 && moments.min() > 0.0, "{found:?}");
        assert!(
            2.0 * moments.max() <= moments.sum() * (1.0 + 1e-9),
            "{found:?}"
        );
    }
}
