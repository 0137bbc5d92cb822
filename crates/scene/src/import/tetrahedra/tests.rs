//! Tests that every dialect gives the same solid, bad files are refused, and fills are accurate.

use std::collections::HashMap;
use std::f64::consts::PI;

use tangere_engine::math::{Pose, Vector};
use tangere_engine::test_support::{Chance, Mesh, assert_near, each, oracle};

use super::*;
use crate::import::{read_mesh, read_tetrahedra};
use tangere_engine::geometry::{Primitive, Revolution};
use tangere_engine::test_support::crossed;

const CORNERS: [[f64; 3]; 6] = [
    [0.0, 0.0, 0.0],
    [1.0, 0.0, 0.0],
    [0.0, 1.0, 0.0],
    [9.0, 9.0, 9.0],
    [0.0, 0.0, 1.5],
    [0.0, 0.0, -0.5],
];

/// Writes a template, whose words `i7`, `l7` and `d7` are an int, a long and a double. In binary,
/// `|` ends a line and other spaces between numbers vanish.
fn render(template: &str, big_endian: Option<bool>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for word in template.split_whitespace() {
        let (kind, number) = word.split_at(1);
        match (
            number.parse::<f64>().ok().filter(|_| "ild".contains(kind)),
            big_endian,
        ) {
            (Some(number), Some(big_endian)) => {
                let mut number = match kind {
                    "i" => (number as i32).to_le_bytes().to_vec(),
                    "l" => (number as i64).to_le_bytes().to_vec(),
                    _ => number.to_le_bytes().to_vec(),
                };
                if big_endian {
                    number.reverse();
                }
                bytes.extend(number);
            }
            (Some(_), None) => bytes.extend(format!("{number} ").bytes()),
            _ if word == "|" => bytes.push(b'\n'),
            _ => bytes.extend(format!("{word} ").bytes()),
        }
    }
    bytes
}

/// Two tetrahedra, one inside out and one of second order, a triangle and an unused node.
fn dialects() -> Vec<(&'static str, Vec<u8>)> {
    let point = |[x, y, z]: [f64; 3]| format!("d{x} d{y} d{z}");
    let points = CORNERS.map(point).join(" ");
    let parametric = CORNERS.map(|it| point(it) + " d0.5").join(" ");
    let tagged = [70, 3, 12, 5, 900, 0].iter().zip(CORNERS);
    let tagged = String::from_iter(tagged.map(|(tag, it)| format!("i{tag} {} ", point(it))));
    let (face, linear) = ("i70 i3 i12", "i70 i3 i12 i900");
    let quadratic = "i70 i3 i12 i0 i5 i5 i5 i5 i5 i5";

    let one = format!(
        "$NOD | 6 | {tagged} | $ENDNOD | $ELM | 3 | 1 2 1 1 3 {face} | 2 4 1 1 4 {linear} | \
         3 11 1 1 10 {quadratic} | $ENDELM"
    );
    let two = |format: &str, elements: String| {
        format!(
            "$MeshFormat | {format} | $EndMeshFormat | $PhysicalNames | 1 | 3 1 \"a b\" | \
             $EndPhysicalNames | $Nodes | 6 | {tagged} | $EndNodes | $Elements | 4 | {elements} | \
             $EndElements |"
        )
    };
    let text =
        format!("1 2 0 {face} | 2 4 3 1 1 -2 {linear} | 3 4 0 {linear} | 4 11 0 {quadratic}");
    let binary = format!(
        "i2 i1 i0 i1 {face} i4 i2 i1 i2 i7 {linear} i3 i7 {linear} i11 i1 i0 i4 {quadratic}"
    );
    let [face, linear, quadratic] = [face, linear, quadratic].map(|it| it.replace('i', "l"));
    let four = |format: &str| {
        format!(
            "$MeshFormat | {format} | $EndMeshFormat | $Entities | l0 l0 l0 l0 | $EndEntities | \
             $Nodes | l2 l6 l0 l900 i0 i1 i0 l0 i1 i1 i1 l6 l70 l3 l12 l5 l900 l0 {parametric} | \
             $EndNodes | $Elements | l3 l3 l1 l3 i2 i1 i2 l1 l1 {face} i3 i1 i4 l1 l2 {linear} \
             i3 i1 i11 l1 l3 {quadratic} | $EndElements |"
        )
    };
    let vtk = |encoding: &str, cells: &str| {
        format!(
            "# vtk DataFile Version 3.0 | DATASET of POINTS | {encoding} | DATASET UNSTRUCTURED_GRID | \
             POINTS 6 double | {points} | METADATA | INFORMATION 0 | | {cells} | CELL_TYPES 3 | i5 i10 i24"
        )
    };
    let counted = "CELLS 3 20 | i3 i0 i1 i2 i4 i0 i1 i2 i4 i10 i0 i1 i2 i5 i3 i3 i3 i3 i3 i3";
    let offset = "CELLS 4 17 | OFFSETS vtktypeint64 | l0 l3 l7 l17 | CONNECTIVITY vtktypeint64 | \
                  l0 l1 l2 l0 l1 l2 l4 l0 l1 l2 l5 l3 l3 l3 l3 l3 l3";
    let mut files = vec![
        ("msh", render(&one, None)),
        ("msh", render(&two("2.2 0 8", text), None)),
        ("msh", render(&four("4.1 0 8"), None)),
    ];
    for order in [Some(false), Some(true)] {
        files.push(("msh", render(&two("2.2 1 8 | i1", binary.clone()), order)));
        files.push(("msh", render(&four("4.1 1 8 | i1"), order)));
    }
    for cells in [counted, offset] {
        files.push(("vtk", render(&vtk("ASCII", cells), None)));
        files.push(("vtk", render(&vtk("BINARY", cells), Some(true))));
    }
    files
}

fn parse(extension: &str, bytes: &[u8]) -> Result<TetrahedralMesh, Problem> {
    [vtk::read, gmsh::read][usize::from(extension == "msh")](bytes).and_then(mend)
}

#[test]
fn every_dialect_gives_the_same_solid() {
    let expected = TetrahedralMesh {
        nodes: [0, 1, 2, 4, 5].map(|node| CORNERS[node].into()).into(),
        tetrahedra: vec![[0, 1, 2, 3], [0, 1, 4, 2]],
    };
    let folder = tempfile::tempdir().unwrap();
    each(
        dialects().into_iter().enumerate(),
        |(_, (extension, bytes))| {
            let path = folder
                .path()
                .join("solid")
                .with_extension(extension.to_uppercase());
            std::fs::write(&path, bytes).unwrap();
            assert_eq!(read_tetrahedra(&path, None).unwrap(), expected);
            let file = read_mesh(&path).unwrap();
            assert_eq!((file.tetrahedra, file.triangles()), (Some(2), 6));
        },
    );
}

#[test]
fn a_file_that_is_cut_off_is_refused_and_a_damaged_one_does_no_harm() {
    each(
        dialects().into_iter().enumerate(),
        |(seed, (extension, bytes))| {
            for length in 0..bytes.len() - 3 {
                assert!(parse(extension, &bytes[..length]).is_err(), "{length}");
            }
            let mut chance = Chance::new(*seed as u64);
            for _ in 0..500 {
                let mut bytes = bytes.clone();
                let at = chance.0.usize(..bytes.len());
                bytes[at] = [chance.0.u8(..), chance.0.u8(b'-'..=b'9')][at % 2];
                if let Ok(solid) = parse(extension, &bytes) {
                    assert!(
                        solid
                            .tetrahedra
                            .iter()
                            .all(|&it| solid.signed_volume(it) > 0.0)
                    );
                }
            }
        },
    );
}

#[test]
fn a_refusal_gives_its_cause() {
    let nodes = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n7\n1 0 0 0\n2 1 0 0\n3 0 1 0\n\
                 4 0 0 1\n5 0 0 -1\n6 0 0 2\n7 1 1 0\n$EndNodes\n$Elements\n";
    let cases = [
        ("1\n1 2 0 1 2 3", "holds no tetrahedra", None),
        (
            "1\n1 4 0 1 2 3 7",
            "flat tetrahedron at [0.0, 0.0, 0.0]",
            None,
        ),
        ("1\n1 4 0 1 2 3 8", "no node 8", Some(16)),
        ("1\n1 7 0 1 2 7 3 4", "not tetrahedra", Some(16)),
        (
            "1\n1 4 0 1 2 3 4\n2 4 0 1 2 3 5",
            "count may be wrong",
            Some(17),
        ),
        (
            "3\n1 4 0 1 2 3 4\n2 4 0 1 2 3 5\n3 4 0 1 2 3 6",
            "overlap",
            None,
        ),
    ];
    each(cases, |(elements, cause, line)| {
        let problem = parse(
            "msh",
            format!("{nodes}{elements}\n$EndElements\n").as_bytes(),
        )
        .unwrap_err();
        assert!(
            problem.message.contains(cause) && problem.line == *line,
            "{problem:?}"
        );
    });
    let open = Mesh(vec![[CORNERS[0], CORNERS[1], CORNERS[2]]]).indexed();
    assert!(fill(&open, 10).unwrap_err().contains("close the holes"));
    let wire = Mesh::torus(1.0, 0.01, 16).indexed();
    assert!(fill(&wire, 4).unwrap_err().contains("raise the resolution"));
    assert!(fill(&wire, 41).unwrap_err().contains("from 1 to 40"));
}

#[test]
fn a_box_is_filled_exactly_and_written_so_that_it_reads_back() {
    each([1, 3, 10], |&resolution| {
        let block = Mesh::cuboid([0.3, 0.11, 0.07])
            .shifted([1.0, 2.0, 3.0])
            .indexed();
        let (solid, [low, high]) = (fill(&block, resolution).unwrap(), block.bounds());
        assert_near(solid.volume() / (high - low).product(), 1.0, 1e-12);
        assert_eq!(parse("msh", write_gmsh(&solid).as_bytes()).unwrap(), solid);
    });
}

#[test]
fn a_filling_is_well_shaped_closed_and_close_to_its_surface() {
    each(0..6, |&seed| {
        let (mut chance, resolution) = (Chance::new(seed), 10 + seed as usize);
        let (shape, volume, genus) = match seed % 2 {
            0 => (Mesh::torus(1.0, 0.45, 32), 2.0 * PI * PI * 0.45 * 0.45, 1),
            _ => (
                Mesh::cuboid([1.0; 3]),
                Mesh::cuboid([1.0; 3]).indexed().area().powf(1.5) / 216_f64.sqrt(),
                0,
            ),
        };
        let mut surface = TriangleMesh::default();
        surface.append(&shape.indexed(), &chance.pose(1.0));
        let solid = fill(&surface, resolution).unwrap();
        assert!(solid.tetrahedra.iter().all(|&it| solid.quality(it) > 0.2));

        let (boundary, mut edges) = (solid.boundary(), HashMap::new());
        for edge in boundary
            .iter()
            .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]])
        {
            *edges.entry(edge).or_insert(0) += 1;
        }
        assert!(
            edges
                .iter()
                .all(|(&[a, b], &count)| count == 1 && edges.contains_key(&[b, a]))
        );
        let nodes = HashSet::<u32>::from_iter(boundary.as_flattened().iter().copied());
        assert_eq!(
            nodes.len() + boundary.len() + 2 * genus,
            edges.len() / 2 + 2
        );

        let unswollen = super::fill::fill_and_swell(&surface, resolution, 0).unwrap();
        let [low, high] = surface.bounds();
        let (cell, shape) = (
            (high - low).max() / resolution as f64,
            tangere_engine::geometry::Shape::new(surface, 0.0),
        );
        let height = |point: Vector| oracle::height(&point, &shape, &Pose::identity());
        let mean = |heights: &[f64]| heights.iter().sum::<f64>() / heights.len() as f64;
        let [before, after] = [&unswollen, &solid].map(|solid| {
            let (faces, place) = (solid.boundary(), |it: &u32| solid.nodes[*it as usize]);
            let centre = |face: &[u32; 3]| face.iter().map(place).sum::<Vector>() / 3.0;
            [
                Vec::from_iter(nodes.iter().map(place).map(height)),
                Vec::from_iter(faces.iter().map(centre).map(height)),
            ]
        });
        // Nodes are drawn onto the surface. Swelling lifts them, and brings the faces closer.
        assert!(mean(&before[0]) < 0.02 * cell);
        assert!(mean(&after[1]) < mean(&before[1]));
        assert!(after.concat().iter().all(|&it| it < 0.6 * cell));
        assert_near(solid.volume() / volume, 1.0, 0.02);
    });
}

#[test]
fn a_filling_has_its_surfaces_volume_and_stays_in_its_box() {
    let turned = |profile: &[[f64; 2]]| {
        Primitive::Revolve(Revolution {
            profile: profile.into(),
            sides: Some(48),
        })
    };
    let ball = Vec::from_iter(
        (0..=24)
            .map(|at| (PI * f64::from(at) / 24.0).sin_cos())
            .map(|(r, z)| [r * f64::from(r > 1e-9), -z]),
    );
    let shapes = [
        turned(&ball),
        turned(&[[0.0, 0.0], [1.0, 0.0], [0.0, 2.0]]),
        turned(&[[0.0, 0.0], [1.0, 0.0], [1.0, 5.0], [0.0, 5.0]]),
        turned(&[[0.0, 0.0], [1.0, 0.0], [1.0, 0.3], [0.0, 0.3]]),
        turned(&[[0.6, 0.0], [1.0, 0.0], [1.0, 2.0], [0.6, 2.0]]),
        turned(&[
            [0.0, -6.0],
            [2.1, -4.8],
            [2.6, -2.6],
            [1.5, 3.6],
            [0.8, 5.8],
            [0.0, 6.0],
        ]),
    ];
    let mut filled = 0;
    for ((index, shape), resolution) in crossed(shapes.iter().enumerate(), [3, 4, 6, 8, 10, 14]) {
        let surface = shape.mesh(1e-3);
        let Ok(solid) = fill(&surface, resolution) else {
            assert!(resolution < 10, "shape {index} at {resolution}");
            continue;
        };
        filled += 1;
        let (share, [low, high]) = (solid.volume() / shape.mass(1e-3).mass, surface.bounds());
        assert!(
            (share - 1.0).abs() < 0.02,
            "{share} of shape {index} at {resolution}"
        );
        assert!((solid.nodes.iter()).all(|it| low <= *it && *it <= high.add_scalar(1e-12)));
    }
    assert!(filled > 20);
}
