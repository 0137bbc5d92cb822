use std::io::{Cursor, Write};

use super::*;
use crate::import::{parse_limited, read_mesh};
use crate::test_fuzzing::packaged;

#[test]
fn a_header_that_claims_billions_is_refused() {
    let (triangles, vertices) = (
        ["more than 20000000 triangles"],
        ["more than 60000000 vertices"],
    );
    assert_refused(
        "ply",
        &changed("box.ply", "face 6", "face 4000000000"),
        &triangles,
    );
    assert_refused(
        "ply",
        &changed("box.ply", "vertex 8", "vertex 4000000000"),
        &vertices,
    );
    assert_refused(
        "off",
        &changed("box.off", "8 7", "8 4000000000"),
        &triangles,
    );
    assert_refused("off", &changed("box.off", "8 7", "4000000000 7"), &vertices);
    assert_refused(
        "off",
        &changed("box.off", "4 0 1", "4000000000 0 1"),
        &["65536 corners"],
    );
    let gltf = changed("assembly.gltf", "\"count\": 24", "\"count\": 12000000000");
    assert_refused("gltf", &gltf, &["accessor 1"]);
}

#[test]
fn every_format_may_reach_the_limit_on_triangles_but_not_pass_it() {
    for name in [
        "box.stl",
        "box-binary.stl",
        "box.obj",
        "box.off",
        "box.ply",
        "box-strips.ply",
    ] {
        let read = |most| parse_limited(&name[name.len() - 3..], &sample(name), most);
        assert!(read(12).is_ok() && read(11).unwrap_err().message.contains("11 triangles"));
    }
    // Instances count, though the file holds their triangles once.
    let items = "<item objectid=\"2\"/>".repeat(3);
    let triangles = "<triangle v1=\"0\" v2=\"1\" v3=\"2\"/>".repeat(88);
    let model =
        String::from_utf8(changed("assembly.model", "</build>", &(items + "</build>"))).unwrap();
    let file = packaged(
        model
            .replace("</triangles>", &(triangles + "</triangles>"))
            .as_bytes(),
    );
    assert_eq!(parse_limited("3mf", &file, 800).unwrap().triangles(), 800);
    assert!(
        parse_limited("3mf", &file, 799)
            .unwrap_err()
            .message
            .contains("799 triangles")
    );
}

#[test]
fn endless_assemblies_are_refused() {
    let chain = |nodes: usize, children: fn(usize) -> String| {
        let nodes = String::from_iter(
            (1..nodes).map(|next| format!("{{\"children\":[{}]}},", children(next))),
        );
        format!("{{\"scenes\":[{{\"nodes\":[0]}}],\"nodes\":[{nodes}{{}}]}}").into_bytes()
    };
    assert_refused("gltf", &chain(2, |_| "0".into()), &["holds itself"]);
    assert_refused("gltf", &chain(300, |next| next.to_string()), &["256 deep"]);
    assert_refused(
        "gltf",
        &chain(60, |next| format!("{next},{next}")),
        &["1000000 parts"],
    );
    let model = changed(
        "assembly.model",
        "<component objectid=\"1\"",
        "<component objectid=\"2\"",
    );
    assert_refused("3mf", &packaged(&model), &["holds itself"]);
}

#[test]
fn deep_nesting_is_refused() {
    assert_refused(
        "3mf",
        &packaged("<a>".repeat(1000).as_bytes()),
        &["256 deep"],
    );
    assert_refused(
        "gltf",
        format!("{{\"extras\":{}", "[".repeat(100_000)).as_bytes(),
        &["not whole glTF"],
    );
    let step = changed("pin.step", "(3)", &"(".repeat(100_000));
    assert_refused("step", &step, &["cannot be read after #2"]);
}

#[test]
fn an_archive_that_unpacks_to_too_much_is_refused_whatever_it_declares() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    archive.start_file("3D/3dmodel.model", options).unwrap();
    archive.write_all(&vec![b' '; 1 << 16]).unwrap();
    let honest = archive.finish().unwrap().into_inner();
    let directory = honest
        .windows(4)
        .position(|it| it == b"PK\x01\x02")
        .unwrap();
    for (size, phrase) in [(1_u32 << 30, "200 times its size"), (100, "cannot be read")] {
        let mut bytes = honest.clone();
        bytes[directory + 24..][..4].copy_from_slice(&size.to_le_bytes());
        assert_refused("3mf", &bytes, &[phrase]);
    }
}

#[test]
fn a_file_that_is_too_large_is_not_read() {
    for (suffix, mebibytes) in [(".ply", 2048), (".step", 512)] {
        let file = tempfile::NamedTempFile::with_suffix(suffix).unwrap();
        file.as_file().set_len((mebibytes << 20) + 1).unwrap();
        let message = read_mesh(file.path()).unwrap_err().to_string();
        assert!(message.contains(&format!("{mebibytes} MiB")), "{message}");
    }
}
