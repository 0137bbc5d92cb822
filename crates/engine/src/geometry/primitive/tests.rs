use std::collections::HashMap;

use super::*;
use crate::test_support::oracle;

const TOLERANCE: f64 = 1e-6;

fn m16(length: f64) -> Thread {
    Thread {
        diameter: 0.016,
        pitch: 0.002,
        length,
        sides: Some(96),
    }
}

fn gear(teeth: usize) -> Gear {
    Gear {
        teeth,
        module: 0.002,
        length: 0.01,
        bore: 0.008,
        backlash: 1e-4,
    }
}

#[test]
fn every_generated_solid_is_watertight_and_faces_outward() {
    let clockwise_ell = vec![
        [0.0, 0.0],
        [0.0, 3.0],
        [1.0, 3.0],
        [1.0, 1.0],
        [3.0, 1.0],
        [3.0, 0.0],
    ];
    let hole = vec![[0.2, 0.3], [0.7, 0.2], [0.5, 0.8]];
    let mut solids = vec![
        Primitive::Box {
            size: [1.0, 2.0, 3.0],
        },
        Primitive::Cylinder {
            radius: 0.1,
            length: 0.3,
        },
        Primitive::Revolve(Revolution {
            profile: clockwise_ell.clone(),
            sides: Some(7),
        }),
        Primitive::Extrude(Extrusion {
            outline: clockwise_ell,
            holes: vec![hole],
            length: 1.0,
        }),
    ];
    solids.extend([10, 20, 29, 80].map(|teeth| Primitive::Gear(gear(teeth))));
    for length in [0.001, 0.004, 0.013, 0.02037] {
        solids.push(Primitive::Bolt(m16(length)));
        solids.push(Primitive::Nut {
            thread: m16(length),
            width: 0.024,
            clearance: 2e-4,
        });
    }
    for solid in solids {
        let mesh = solid.mesh(TOLERANCE);
        let mut edges = HashMap::new();
        for &[a, b, c] in &mesh.triangles {
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *edges.entry((from.min(to), from.max(to))).or_insert(0) +=
                    if from < to { 1 } else { -1 };
            }
        }
        assert!(
            edges.values().all(|&balance| balance == 0),
            "{solid:?} leaks"
        );
        let volume: f64 = mesh
            .faces()
            .map(|[a, b, c]| a.dot(&b.cross(&c)) / 6.0)
            .sum();
        assert!(
            (volume / solid.mass(TOLERANCE).mass - 1.0).abs() < 1e-4,
            "{solid:?}"
        );
        assert!(
            mesh.triangles.len() as f64 <= solid.most_triangles(TOLERANCE),
            "{solid:?}"
        );
    }
}

#[test]
fn round_solids_weigh_what_their_finely_cut_meshes_do() {
    let (radius, length) = (0.02, 0.05);
    let stadium = |length: f64| {
        let quarter = |step: i32| polar(radius, f64::from(step) / 256.0);
        let lower = (-64..=0).map(quarter).map(|[r, z]| [r, z - length / 2.0]);
        lower
            .chain((0..=64).map(quarter).map(|[r, z]| [r, z + length / 2.0]))
            .collect()
    };
    let revolved = |profile| {
        Primitive::Revolve(Revolution {
            profile,
            sides: None,
        })
    };
    let cylinder = Primitive::Cylinder { radius, length };
    for (exact, cut) in [
        (Primitive::Sphere { radius }, revolved(stadium(0.0))),
        (
            Primitive::Capsule { radius, length },
            revolved(stadium(length)),
        ),
        (cylinder.clone(), cylinder),
    ] {
        let (exact, cut) = (
            exact.mass(TOLERANCE),
            MassProperties::of_mesh(&cut.mesh(TOLERANCE)),
        );
        assert!((cut.mass / exact.mass - 1.0).abs() < 1e-3);
        assert!((cut.inertia - exact.inertia).norm() < 1e-3 * exact.inertia.norm());
    }
}

#[test]
fn a_cylinder_keeps_within_its_tolerance() {
    for radius in [0.001, 0.02, 0.5, 3.0] {
        let mesh = Primitive::Cylinder {
            radius,
            length: 1.0,
        }
        .mesh(TOLERANCE);
        let sides = mesh.vertices.len() / 2;
        assert!(sides >= 256 && radius * (1.0 - (PI / sides as f64).cos()) <= TOLERANCE);
    }
}

#[test]
fn a_gears_flanks_are_involutes() {
    // An involute's normals all touch its base circle.
    let base = 0.02 * 20_f64.to_radians().cos();
    let flanks = Primitive::Gear(gear(20))
        .mesh(TOLERANCE)
        .faces()
        .filter_map(|face @ [a, b, c]| {
            let radii = Vector::from(face.map(|corner| corner.xy().norm()));
            let normal = (b - a).cross(&(c - a)).normalize();
            (normal.z == 0.0 && radii.min() > 1.01 * base && radii.max() - radii.min() > 1e-9)
                .then(|| a.cross(&normal).z.abs())
        })
        .map(|lever| assert!((lever / base - 1.0).abs() < 0.01, "{lever}"))
        .count();
    assert!(flanks > 20 * 2 * 8);
}

#[test]
fn the_flanks_of_a_thread_of_any_size_are_within_the_tolerance() {
    for diameter in [0.002, 0.016, 0.1, 1.0] {
        let pitch = diameter / 6.0;
        let bolt = Primitive::Bolt(Thread {
            diameter,
            pitch,
            length: 3.0 * pitch,
            sides: None,
        });
        let mesh = bolt.mesh(1e-6);
        let edges = (0..mesh.triangles.len()).flat_map(|it| oracle::edges(&mesh.corners(it)));
        let mut on_flanks = 0;
        for middle in edges.map(|[from, to]| (from + to) / 2.0) {
            let phase = middle.z / pitch - middle.y.atan2(middle.x) / (2.0 * PI);
            let descent = (phase - phase.round()).abs() - 1.0 / 16.0;
            if middle.z.abs() < 0.6 * pitch && (0.01..0.3).contains(&descent) {
                let radius = diameter / 2.0 - descent * pitch * 3.0_f64.sqrt();
                // A flank leans by 30 degrees.
                let error = (middle.xy().norm() - radius).abs() / 2.0;
                assert!(error < 1e-6, "{error} m off a bolt of {diameter} m");
                on_flanks += 1;
            }
        }
        assert!(on_flanks > 256);
    }
}

#[test]
fn threads_are_right_handed_helices_with_the_nut_clear_of_the_bolt() {
    let nut = Primitive::Nut {
        thread: m16(0.02),
        width: 0.024,
        clearance: 2e-4,
    };
    for (solid, crest) in [(Primitive::Bolt(m16(0.02)), 0.008), (nut, 0.0082)] {
        let mut on_crest = 0;
        for vertex in solid
            .mesh(TOLERANCE)
            .vertices
            .iter()
            .filter(|vertex| vertex.z.abs() < 0.008)
        {
            let phase = vertex.z / 0.002 - vertex.y.atan2(vertex.x) / (2.0 * PI);
            let is_crest = (phase - phase.round()).abs() < 0.1;
            // ISO 68-1 puts the minor diameter 1.0825 pitches inside the major.
            let expected = if is_crest { crest } else { crest - 0.001_082_5 };
            assert!((vertex.xy().norm() - expected).abs() < 1e-7);
            on_crest += usize::from(is_crest);
        }
        assert!(on_crest >= 7 * 2 * 96);
    }
}
