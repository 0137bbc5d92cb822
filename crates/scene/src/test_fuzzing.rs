//! What the fuzzer in `fuzz/` feeds, and a quick seeded run of the same.

use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::LazyLock;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::import::{decode_text, parse_limited};
use crate::scene::{Scene, check_text, is_urdf};
use crate::simulation::Trace;

/// A thousandth of the real limit, so that an input that reaches it costs a thousandth as much.
const MOST_TRIANGLES: usize = 20_000;

/// Gives bytes to a reader, and says whether it took them. It may refuse, but never panic.
pub fn feed(target: &str, bytes: &[u8]) -> bool {
    static SCENE: LazyLock<Scene> = LazyLock::new(Scene::built_in);
    match target {
        "scene" => check_text(&decode_text(bytes), Path::new("absent")).is_ok(),
        "urdf" => is_urdf(&decode_text(bytes)),
        "trace" => Trace::parse(&decode_text(bytes), &SCENE).is_ok(),
        // A checksum would stop nearly every change short of the model.
        "3mf" if !bytes.starts_with(b"PK") => feed_mesh(target, &packaged(bytes)),
        _ => feed_mesh(target, bytes),
    }
}

fn feed_mesh(extension: &str, bytes: &[u8]) -> bool {
    let Ok(file) = parse_limited(extension, bytes, MOST_TRIANGLES) else {
        return false;
    };
    for part in &file.parts {
        assert_eq!(crate::scene::check_name(&part.name), Ok(()));
    }
    let mesh = file.into_mesh();
    assert!((1..=MOST_TRIANGLES).contains(&mesh.triangles.len()));
    assert!(mesh.area().is_finite());
    let (_, condition) = mesh.repaired();
    assert!(condition.volume.is_none_or(f64::is_finite));
    true
}

/// A 3MF file that holds one model.
pub fn packaged(model: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    archive.start_file("3D/3dmodel.model", stored).unwrap();
    archive.write_all(model).unwrap();
    archive.finish().unwrap().into_inner()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const WORDS: [&str; 12] = [
        "0",
        "1",
        "2",
        "-1",
        "7",
        "1e12",
        "1e-300",
        "1e999",
        "nan",
        "4294967295",
        "18446744073709551615",
        "",
    ];

    fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
        let at = random.usize(..bytes.len());
        let end = bytes.len().min(at + random.usize(1..40));
        match random.u8(..8) {
            0 => bytes[at] = random.u8(..),
            1 => drop(bytes.drain(at.max(1)..end)),
            2 => {
                let (copy, to) = (bytes[at..end].to_vec(), random.usize(..bytes.len()));
                bytes.splice(to..to, copy);
            }
            // A changed number leaves the syntax sound, and so reaches the deepest.
            _ => {
                let start = at
                    + bytes[at..]
                        .iter()
                        .take_while(|it| !it.is_ascii_digit())
                        .count();
                let digits = bytes[start..]
                    .iter()
                    .take_while(|it| it.is_ascii_digit())
                    .count();
                bytes.splice(
                    start..start + digits,
                    WORDS[random.usize(..WORDS.len())].bytes(),
                );
            }
        }
    }

    fn is_assembly(path: &Path) -> bool {
        ["step", "toml"]
            .iter()
            .all(|it| path.with_extension(it).exists())
    }

    #[test]
    fn no_damage_to_a_file_makes_its_reader_panic() {
        let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        let mut targets = std::collections::BTreeSet::new();
        for folder in [
            "tests/meshes",
            "config/scenes",
            "config/robots",
            "fuzz/seeds",
        ] {
            for path in fs::read_dir(root.join(folder))
                .unwrap()
                .map(|it| it.unwrap().path())
            {
                let (target, rounds) = match path.extension().unwrap().to_str().unwrap() {
                    "glb" => ("gltf", 1000),
                    "model" => ("3mf", 1000),
                    // An example assembly is more than a fed file may be, and a fed scene has no files.
                    "step" | "toml" if is_assembly(&path) => continue,
                    "toml" => ("scene", 200),
                    "csv" => ("trace", 1000),
                    "step" => ("step", 100),
                    other => (other, 1000),
                };
                let (sound, mut random) = (fs::read(&path).unwrap(), fastrand::Rng::with_seed(1));
                assert!(feed(target, &sound), "{path:?}");
                let refusals = (0..rounds).filter(|_| {
                    let mut bytes = sound.clone();
                    (0..random.u8(1..4)).for_each(|_| mutate(&mut bytes, &mut random));
                    !feed(target, &bytes)
                });
                assert!((1..rounds).contains(&refusals.count()), "{path:?}");
                targets.insert(target.to_owned());
            }
        }
        assert_eq!(targets.len(), 13);
    }
}
