use super::*;
use crate::geometry::Primitive;
use crate::math::{Rotation, pose};
use crate::test_support::{Chance, Mesh};

fn cube_at(position: [f64; 3]) -> TriangleMesh {
    let mut mesh = TriangleMesh::default();
    let cube = Primitive::Box { size: [1.0; 3] }.mesh(0.0);
    mesh.append(&cube, &pose(position.into(), Rotation::identity()));
    mesh
}

fn signed_volume(mesh: &TriangleMesh) -> f64 {
    mesh.faces()
        .map(|[a, b, c]| a.dot(&b.cross(&c)) / 6.0)
        .sum()
}

#[test]
fn a_spoilt_solid_is_mended_and_every_fault_is_counted() {
    let clean = Mesh::torus(3.0, 1.0, 12);
    let (count, (whole, _)) = (clean.0.len(), clean.indexed().repaired());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let mut soup = Mesh(whole.faces().map(|it| it.map(Into::into)).collect());
        let flipped = random.usize(..=count);
        random.shuffle(&mut soup.0);
        soup.0[..flipped].iter_mut().for_each(|it| it.reverse());
        for _ in 0..7 {
            let mut copy = soup.0[random.usize(..count)];
            random.shuffle(&mut copy);
            soup.0.extend([copy, [copy[0], copy[1], copy[0]]]);
        }
        let (mesh, condition) = soup.indexed().repaired();
        let expected = Condition {
            degenerate: 7,
            duplicates: 7,
            flipped,
            components: 1,
            volume: condition.volume,
            ..Condition::default()
        };
        assert_eq!((condition, mesh.triangles.len()), (expected, count));
        assert!((condition.volume.unwrap() - signed_volume(&whole)).abs() < 1e-9);
        assert!((signed_volume(&mesh) - signed_volume(&whole)).abs() < 1e-9);
    }
}

#[test]
fn cracks_of_rounding_close_and_real_gaps_stay() {
    let mut chance = Chance::new(2);
    for (width, open_edges) in [(1e-7, 0), (1e-4, 36)] {
        let mut soup = Mesh::cuboid([1.0; 3]).indexed();
        (soup.vertices.iter_mut()).for_each(|vertex| *vertex += chance.point(width));
        assert_eq!(soup.repaired().1.open_edges, open_edges);
    }
    let mut pair = cube_at([0.0; 3]);
    pair.extend(&cube_at([1.0 + 1e-9, 0.0, 0.0]));
    let (_, condition) = pair.repaired();
    assert_eq!((condition.snapped, condition.components), (0, 2));
}

#[test]
fn solids_that_share_a_wall_both_stay_closed() {
    let mut pair = cube_at([0.5, 0.0, 0.0]);
    let mut mirrored = pair.clone();
    (mirrored.vertices.iter_mut()).for_each(|vertex| vertex.x = -vertex.x);
    pair.extend(&mirrored);
    let mut twice = pair.clone();
    twice.extend(&pair);
    for (mesh, duplicates) in [(pair, 0), (twice, 24)] {
        let (mesh, condition) = mesh.repaired();
        assert_eq!(
            (condition.duplicates, condition.open_edges),
            (duplicates, 0)
        );
        assert!((condition.volume.unwrap() - 2.0).abs() < 1e-12);
        assert!((signed_volume(&mesh) - 2.0).abs() < 1e-12);
    }
}

#[test]
fn a_cavity_faces_inwards() {
    let mut mesh = Primitive::Box { size: [2.0; 3] }.mesh(0.0);
    mesh.extend(&cube_at([0.1; 3]));
    let (mesh, condition) = mesh.repaired();
    assert_eq!((condition.flipped, condition.components), (12, 2));
    assert!((signed_volume(&mesh) - 7.0).abs() < 1e-12);
}

#[test]
fn an_open_sheet_keeps_the_side_that_most_of_it_had() {
    for side in [1.0, -1.0] {
        let mut sheet = Mesh::sheet(1.0, 4).indexed();
        let up = vector_area(&sheet.corners(0)).z * side;
        let turned = if side > 0.0 { 0..3 } else { 3..32 };
        sheet.triangles[turned]
            .iter_mut()
            .for_each(|it| it.reverse());
        let (mesh, found) = sheet.repaired();
        assert_eq!(
            (found.flipped, found.open_edges, found.volume),
            (3, 16, None)
        );
        assert!(mesh.faces().all(|face| vector_area(&face).z * up > 0.0));
    }
}

#[test]
fn a_sliver_stays_and_a_line_goes() {
    for (width, kept) in [(1e-9, 1), (0.0, 0)] {
        let sliver = Mesh(vec![[[0.0; 3], [1000.0, 0.0, 0.0], [300.0, width, 0.0]]]);
        let (mesh, condition) = sliver.indexed().repaired();
        assert_eq!(
            (mesh.triangles.len(), condition.degenerate),
            (kept, 1 - kept)
        );
    }
}

#[test]
fn any_debris_keeps_its_area() {
    let mut chance = Chance::new(3);
    for count in 1..200 {
        let debris = chance.debris(count, 1.0).indexed();
        let (mesh, condition) = debris.clone().repaired();
        assert!((mesh.area() - debris.area()).abs() < 1e-5);
        assert_eq!(
            mesh.triangles.len() + condition.degenerate + condition.duplicates,
            count
        );
    }
}
