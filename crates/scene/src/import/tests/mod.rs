//! Tests of each format against the closed forms of the small files in `tests/meshes`.

mod collada;
mod limits;
mod meshes;
mod products;
mod step;

use std::path::Path;

use tangere_engine::geometry::TriangleMesh;

use super::{MeshFile, Units, parse_mesh, unit_doubt};

fn sample(name: &str) -> Vec<u8> {
    let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).join("tests/meshes");
    std::fs::read(folder.join(name)).unwrap()
}

/// A sample in which some text is replaced.
#[track_caller]
fn changed(name: &str, old: &str, new: &str) -> Vec<u8> {
    let text = String::from_utf8(sample(name)).unwrap();
    assert!(text.contains(old), "{name} has no {old}");
    text.replace(old, new).into()
}

#[track_caller]
fn read(name: &str) -> MeshFile {
    parse_mesh(name.rsplit('.').next().unwrap(), &sample(name)).unwrap()
}

#[track_caller]
fn assert_refused(extension: &str, bytes: &[u8], phrases: &[&str]) {
    let message = parse_mesh(extension, bytes).map(drop).unwrap_err().message;
    assert!(phrases.iter().all(|it| message.contains(it)), "{message}");
}

/// Positive if the triangles face outwards.
fn volume(mesh: &TriangleMesh) -> f64 {
    mesh.faces()
        .map(|[a, b, c]| a.dot(&b.cross(&c)) / 6.0)
        .sum()
}

/// Each part's name, and its bounds.
#[track_caller]
fn assert_parts(file: &MeshFile, expected: &[(&str, [f64; 3], [f64; 3])]) {
    assert_eq!(file.parts.len(), expected.len());
    for (part, (name, low, high)) in file.parts.iter().zip(expected) {
        let bounds = part.clone().into_mesh().bounds();
        let misses = bounds.iter().flatten().zip(low.iter().chain(high));
        let is_placed = misses.map(|(a, b)| (a - b).abs()).all(|miss| miss < 1e-9);
        assert!(part.name == *name && is_placed, "{} {bounds:?}", part.name);
    }
}

#[test]
fn an_unlikely_size_is_doubted_with_the_likely_unit() {
    let bolt = unit_doubt(40.0, None).unwrap();
    assert!(
        ["40 m ", "40 mm", "units = \"mm\""]
            .iter()
            .all(|it| bolt.contains(it)),
        "{bolt}"
    );
    assert!(
        unit_doubt(254.0, Some(Units::Metres))
            .unwrap()
            .contains("254 mm")
    );
    assert!(
        unit_doubt(0.04, Some(Units::Millimetres))
            .unwrap()
            .contains("units = \"m\"")
    );
    for (size, units) in [
        (0.04, None),
        (4.8, Some(Units::Metres)),
        (40e3, Some(Units::Millimetres)),
    ] {
        assert_eq!(unit_doubt(size, units), None);
    }
}
