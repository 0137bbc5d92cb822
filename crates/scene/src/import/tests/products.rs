//! STEP's product tree: names, views, tessellations, and parts in other files.

use std::fs;

use super::*;
use crate::cache::Cache;
use crate::import::mesh::parse_or_recall;
use crate::import::read_mesh;
use crate::import::source::Source;

fn text(name: &str) -> String {
    String::from_utf8(sample(name)).unwrap()
}

/// The sample assembly, with names for the nut in an arm and for the two arms.
fn named(names: [&str; 3]) -> MeshFile {
    let usages = ["45", "61", "69"].into_iter().zip(names);
    let text = usages.fold(text("assembly.step"), |text, (id, name)| {
        text.replace(&format!("('{id}','',"), &format!("('{id}','{name}',"))
    });
    parse_mesh("step", text.as_bytes()).unwrap()
}

fn chosen(file: &MeshFile, word: &str) -> Vec<usize> {
    file.select(&[word.to_owned()]).unwrap()
}

#[test]
fn instances_keep_their_own_names_and_share_one_mesh() {
    let file = named(["nut:1", "left", "right"]);
    let names = Vec::from_iter(file.parts.iter().map(|it| (&*it.name, it.path.join("/"))));
    let expected = [
        ("nut:1", "top/left/nut:1"),
        ("nut:1-2", "top/right/nut:1"),
        ("écrou-3", "top/écrou"),
    ];
    assert_eq!(names, expected.map(|(name, path)| (name, path.to_owned())));
    assert!(
        (file.parts.iter()).all(|it| std::sync::Arc::ptr_eq(it.shared(), file.parts[0].shared()))
    );
    for (word, parts) in [
        ("right", &[1][..]),
        ("top", &[0, 1, 2]),
        ("nut*", &[0, 1]),
        ("left/nut:?", &[0]),
        ("*-3", &[2]),
    ] {
        assert_eq!(chosen(&file, word), parts, "{word}");
    }
    for (word, phrase) in [
        ("rigth", "did you mean `right`"),
        ("bolt*", "no part matches"),
    ] {
        assert!(file.select(&[word.into()]).unwrap_err().contains(phrase));
    }
    let unnamed = named(["NAUO12", "=>[0:1:1:2]", "Next assembly relationship"]);
    assert_eq!(unnamed, read("assembly.step"));
    assert_eq!(chosen(&unnamed, "arm-2"), [1]);
}

#[test]
fn a_products_name_means_the_same_solid_whatever_its_instances_are_called() {
    let plain = read("assembly.step");
    for name in ["nut", "écrou", "écrou-2", "écrou-3", "écrou-4"] {
        let file = named([name, "écrou", "écrou-3"]);
        for (at, part) in plain.parts.iter().enumerate() {
            assert_eq!(chosen(&file, &part.name), [at], "{name}");
            assert_eq!(chosen(&file, &file.parts[at].name), [at], "{name}");
        }
    }
}

#[test]
fn neither_a_saved_view_nor_a_picture_of_an_exact_solid_is_a_part() {
    let cube = text("tessellated.step");
    let shown = cube.lines().filter(|it| {
        ["#8=", "#9=", "#10=", "#11="]
            .iter()
            .any(|id| it.starts_with(id))
    });
    let shown = String::from_iter(shown).replace('#', "#10");
    let view = "#200=REPRESENTATION_MAP(#7,#90);#201=MAPPED_ITEM('',#200,#7);\
        #202=(DRAUGHTING_MODEL()REPRESENTATION('',(#201,#201),#3)SHAPE_REPRESENTATION());";
    let picture = "#200=TESSELLATED_SHAPE_REPRESENTATION('',(#1011),#3);";
    for extra in [
        view.to_owned(),
        format!("{shown}{picture}"),
        format!("{shown}{picture}#201=SHAPE_REPRESENTATION_RELATIONSHIP('','',#200,#90);"),
        format!("{shown}{picture}#201=SHAPE_DEFINITION_REPRESENTATION(#94,#200);"),
    ] {
        let file = parse_mesh(
            "step",
            &changed("knob.step", "DATA;", &format!("DATA;{extra}")),
        );
        assert!(file == Ok(read("knob.step")), "{extra}");
    }
}

#[test]
fn loose_triangulated_faces_are_one_part_and_a_bad_index_names_its_face() {
    let loose = parse_mesh("step", &changed("tessellated.step", "(#7,#11)", "(#9,#10)")).unwrap();
    assert_eq!(loose, read("tessellated.step"));
    for (old, new) in [
        ("(1,3,4)", "(1,3,5)"),
        ("(1,3,4)", "(0,3,4)"),
        ("(5,6,7,8)", "(5,6,7,9)"),
    ] {
        assert_refused(
            "step",
            &changed("tessellated.step", old, new),
            &["#9 `TRIANGULATED_FACE`"],
        );
    }
}

/// The sample assembly without its nut, which it says is in a file of this name, and that file.
fn divided(name: &str) -> [String; 2] {
    let whole = text("assembly.step");
    let link = format!(
        "DATA;#100=DOCUMENT_FILE('{name}','',$,$,'',$);#101=APPLIED_DOCUMENT_REFERENCE(#100,'',(#31));"
    );
    let top = String::from_iter(
        whole
            .lines()
            .filter(|it| !it.starts_with("#36=") && !it.starts_with("#37=")),
    );
    let nut = format!(
        "{}ENDSEC;END-ISO-10303-21;",
        whole.split_once("#38=").unwrap().0
    );
    [top.replace("DATA;", &link), nut]
}

#[test]
fn parts_in_files_beside_an_assembly_stand_where_they_would_within_it() {
    let folder = tempfile::tempdir().unwrap();
    let [top, nut] = ["top.step", "parts/nut.stp"].map(|it| folder.path().join(it));
    fs::create_dir(folder.path().join("parts")).unwrap();
    fs::write(&nut, &divided("")[1]).unwrap();
    fs::copy(&nut, folder.path().join("Copy.STP")).unwrap();
    for name in [
        "parts/nut.stp",
        "parts\\\\nut.stp",
        "C:\\\\work\\\\copy.stp",
        "/home/me/Copy.STP",
    ] {
        fs::write(&top, &divided(name)[0]).unwrap();
        assert_eq!(
            read_mesh(&top).unwrap().parts,
            read("assembly.step").parts,
            "{name}"
        );
    }
}

#[test]
fn an_assembly_opens_nothing_outside_its_folder_and_an_upload_nothing_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let [top, outside] = ["own/top.step", "nut.stp"].map(|it| folder.path().join(it));
    fs::create_dir(folder.path().join("own")).unwrap();
    fs::write(&outside, &divided("")[1]).unwrap();
    fs::write(top.with_file_name("cut.stp"), "ISO-10303-21;DATA;#1=").unwrap();
    for (name, phrase) in [
        ("../nut.stp", "`nut.stp`, which is not beside it"),
        (
            outside.to_str().unwrap(),
            "`nut.stp`, which is not beside it",
        ),
        ("top.step", "holds itself"),
        ("cut.stp", "`cut.stp`, which is cut off"),
    ] {
        let [text, _] = divided(name);
        fs::write(&top, &text).unwrap();
        let refusal = read_mesh(&top).unwrap_err().to_string();
        assert!(refusal.contains(phrase), "{refusal}");
        assert_refused("step", text.as_bytes(), &["an upload must be one file"]);
    }
}

#[test]
fn the_cache_gives_back_an_assembly_until_one_of_its_files_changes() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::new(folder.path().join("cache"), String::new());
    let [top, nut] = divided("nut.stp");
    let recall = |bytes: &str| {
        let source = Source {
            folder: Some(folder.path()),
            ..Source::new(bytes.as_bytes())
        };
        parse_or_recall("step", &source, Some(cache.entry(|add| add(b"top"))))
    };
    fs::write(folder.path().join("nut.stp"), &nut).unwrap();
    let first = recall(&top).unwrap();
    let again = recall("never parsed").unwrap();
    assert!(
        again == first && std::sync::Arc::ptr_eq(again.parts[0].shared(), again.parts[2].shared())
    );
    fs::write(
        folder.path().join("nut.stp"),
        nut.replace("(0.,0.,1.));\n#16", "(0.,0.,5.));\n#16"),
    )
    .unwrap();
    assert!(volume(&recall(&top).unwrap().into_mesh()) > 4.0 * volume(&first.into_mesh()));
}
