use tangere_engine::math::Vector;

use super::*;
use crate::import::Up;

const USE: &str = r##"<instance_node url="#stretched%20cube"/>"##;

#[track_caller]
fn with(old: &str, new: &str) -> MeshFile {
    parse_mesh("dae", &changed("box.dae", old, new)).unwrap()
}

#[test]
fn a_nodes_transforms_apply_from_the_last_to_the_first() {
    for transforms in [
        "<translate>10 0 0</translate><rotate>0 0 2 90</rotate><rotate>0 0 0 0</rotate>",
        "<matrix>0 -1 0 10  1 0 0 0  0 0 1 0  0 0 0 1</matrix>",
        "<lookat>10 0 0  10 0 -5  -1 0 0</lookat>",
    ] {
        let nested = format!("<translate>0 0 1</translate>{USE}<node>{transforms}{USE}</node>");
        let expected = [
            ("stretched cube", [0.0, 0.0, 1.0], [1.0, 2.0, 4.0]),
            ("stretched cube-2", [8.0, 0.0, 1.0], [10.0, 1.0, 4.0]),
        ];
        assert_parts(&with(USE, &nested), &expected);
    }
    let mirrored = with("1 2 3</scale>", "1 -2 3</scale>").into_mesh();
    assert_eq!(volume(&mirrored), 6.0);
}

#[test]
fn any_unit_and_up_axis_are_taken() {
    let odd = with("meter=\"0.01\"", "meter=\"0,5\"");
    assert_eq!(odd.units, Some(Units::Metres));
    assert_parts(&odd, &[("stretched cube", [0.0; 3], [0.5, 1.0, 1.5])]);
    let unsaid = with("asset>", "extra>");
    assert_eq!((unsaid.units, unsaid.up), (Some(Units::Metres), Up::Y));
    for (axis, height) in [("X_UP", 1.0), ("Y_UP", 2.0), ("Z_UP", 3.0)] {
        let file = with("Z_UP", axis);
        let (up, mut mesh) = (file.up, file.into_mesh());
        up.stand(&mut mesh);
        assert_eq!((mesh.bounds()[1].z, volume(&mesh)), (height, 6.0));
    }
}

#[test]
fn a_skinned_mesh_and_one_in_no_scene_are_read_as_they_are_stored() {
    let skinned = r##"<instance_controller url="#skin"/></node>
        <controller id="skin"><skin source="#cube"/></controller><node>"##;
    let skinned = with(r##"<instance_geometry url="#cube"/>"##, skinned);
    assert_eq!(skinned, read("box.dae"));
    let bare = with("visual_scene", "other").into_mesh();
    assert_eq!(bare.bounds()[1], Vector::repeat(1.0));
}

#[test]
fn a_fault_is_refused_with_its_line() {
    for (old, new, line, phrase) in [
        ("0 4 5  0 5 1", "0 4 5  0 5 8", Some(29), "vertex 8"),
        ("4 3 3", "4 3 4", Some(29), "whole faces"),
        ("0 3 0 2</p>", "0 3 0</p>", Some(24), "whole faces"),
        ("0 9 1 1 ", "0 9 1 one ", Some(10), "`one`"),
        ("stride=\"4\"", "stride=\"0\"", Some(15), "three"),
        ("url=\"#cube\"", "url=\"b.dae#cube\"", Some(39), "one file"),
        ("<p>2 3 7 6</p>", "<ph/>", Some(31), "holes"),
        ("1 2 3</scale>", "1 2</scale>", Some(39), "3 numbers"),
        ("0.01", "0", Some(3), "unit"),
        ("Z_UP", "Z", Some(3), "`Z_UP`"),
        ("</COLLADA>", "", Some(50), "ends before"),
        ("<scale>1 2 3</scale>", USE, None, "holds itself"),
    ] {
        let problem = parse_mesh("dae", &changed("box.dae", old, new)).unwrap_err();
        assert!(
            problem.line == line && problem.message.contains(phrase),
            "{problem:?}"
        );
    }
    assert_refused("dae", "<a>".repeat(100_000).as_bytes(), &["nest"]);
}
