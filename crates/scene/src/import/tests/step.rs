use std::f64::consts::{PI, SQRT_2};

use tangere_engine::math::Vector;
use tangere_engine::test_support::each;

use super::*;
use crate::import::{parse_limited, read_mesh_within};

#[test]
fn every_kind_of_surface_gives_a_closed_solid_of_its_true_size() {
    // Of an ellipse whose half-axes are 5 and 3.
    let perimeter = 25.526_998_86;
    let tip = 0.6_f64.acos();
    let solids = [
        ("tip.step", (3.03 * 4.95 + 9.0009) * PI, 1.32 * 9.0909 * PI),
        (
            "fillet.step",
            (222.0 + 6.0 * PI) * PI,
            (1420.0 / 3.0 + 6.0 * PI) * PI,
        ),
        (
            "spindle.step",
            (44.0 - 30.0 * tip) * PI,
            (236.0 / 3.0 - 75.0 * tip) * PI,
        ),
        ("pin.step", 250.0 * PI, 500.0 * PI),
        ("composite.step", 10.0 * PI + 12.0, 6.0 * PI),
        ("tessellated.step", 24.0, 8.0),
        ("offset.step", 250.0 * PI, 500.0 * PI),
        ("cone.step", (1.0 + SQRT_2) * PI, PI / 3.0),
        ("revolved.step", 24.0 * PI, 12.0 * PI),
        ("dome.step", 12.0 * PI, 16.0 / 3.0 * PI),
        (
            "ball.step",
            (64.0 + 8.0 * PI) * PI,
            (256.0 / 3.0 - 4.0 * PI) * PI,
        ),
        ("extruded.step", 30.0 * PI + 10.0 * perimeter, 150.0 * PI),
    ];
    each(solids, |&(name, area, enclosed)| {
        let mesh = read(name).into_mesh();
        assert!((mesh.area() / area - 1.0).abs() < 0.003);
        assert!((volume(&mesh) / enclosed - 1.0).abs() < 0.006);
        let (_, found) = mesh.repaired();
        assert_eq!(
            [found.open_edges, found.branching_edges, found.flipped],
            [0; 3]
        );
    });
}

#[test]
fn a_seam_finds_its_way_round_holes() {
    let sheets = [
        ("sleeve.step", 200.0 * PI - 160.0),
        ("notched.step", SQRT_2 * (100.0 * PI - 12.5)),
    ];
    each(sheets, |(name, area)| {
        assert!((read(name).into_mesh().area() / area - 1.0).abs() < 0.001)
    });
}

#[test]
fn no_triangle_strays_beyond_the_chord_tolerance() {
    type Gap = fn(Vector) -> f64;
    let tube: Gap = |at| (at.xy().norm() - 5.0).abs();
    let pin: Gap = |at| {
        (at.xy().norm() - 5.0)
            .abs()
            .min(at.z.abs())
            .min((at.z - 20.0).abs())
    };
    let ball: Gap = |at| {
        (at.norm() - 4.0)
            .abs()
            .min(((at.xy().norm() - 2.0).hypot(at.z) - 1.0).abs())
    };
    let dome: Gap = |at| (at.norm() - 2.0).abs().min(at.z.abs());
    let cone: Gap = |at| 25.4 * ((at.xy().norm() + at.z - 1.0).abs() / SQRT_2).min(at.z.abs());
    let cases = [
        ("sleeve.step", tube),
        ("offset.step", pin),
        ("ball.step", ball),
        ("dome.step", dome),
        ("cone.step", cone),
    ];
    each(cases, |(name, gap)| {
        for asked in [Some(1e-5), Some(3e-6), None] {
            let millimetres = asked.unwrap_or(8e-7) * 1e3;
            let path = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
                .join("tests/meshes")
                .join(name);
            let mesh = read_mesh_within(&path, asked).unwrap().into_mesh();
            let shares = (0..=6)
                .flat_map(|i| (0..=6 - i).map(move |j| [i, j].map(|it| f64::from(it) / 6.0)));
            let points = mesh.faces().flat_map(|[a, b, c]| {
                shares
                    .clone()
                    .map(move |[i, j]| a + (b - a) * i + (c - a) * j)
            });
            let worst = points.map(gap).fold(0.0, f64::max) / millimetres;
            assert!((0.3..=1.0).contains(&worst), "{asked:?} {worst}");
        }
    });
}

#[test]
fn an_assembly_places_each_part_whatever_their_units() {
    assert_eq!(read("cone.step").units, Some(Units::Inches));
    let file = read("assembly.step");
    assert_eq!(file.units, Some(Units::Millimetres));
    assert_parts(
        &file,
        &[
            ("écrou", [24.4, 25.4, 0.0], [25.4, 26.4, 1.0]),
            ("écrou-2", [-25.4, 49.8, 0.0], [-24.4, 50.8, 1.0]),
            ("écrou-3", [0.0, 0.0, 50.8], [1.0, 1.0, 51.8]),
        ],
    );
}

#[test]
fn a_line_may_end_anywhere() {
    let bytes = sample("dome.step");
    let wrapped = Vec::from_iter(bytes.chunks(7)).join(&b"\r\n"[..]);
    assert_eq!(parse_mesh("stp", &wrapped), Ok(read("dome.step")));
}

#[test]
fn a_face_that_cannot_be_meshed_is_named() {
    let text = String::from_utf8(sample("pin.step")).unwrap();
    let side = text
        .lines()
        .find_map(|line| line.split_once("=ADVANCED_FACE"));
    let face = format!("face {} of `pin` cannot be meshed", side.unwrap().0);
    for (old, new, cause) in [
        ("CYLINDRICAL_SURFACE", "BLENDED_SURFACE", "BLENDED_SURFACE"),
        ("CIRCLE", "CLOTHOID", "CLOTHOID"),
        (
            "CYLINDRICAL_SURFACE",
            "SPHERICAL_SURFACE",
            "from its surface",
        ),
        (
            "VERTEX_POINT('',#",
            "VERTEX_POINT('',#999",
            "which the file lacks",
        ),
    ] {
        assert_refused("step", &changed("pin.step", old, new), &[&face, cause]);
    }
    let crossed = changed("sleeve.step", ",12.)", ",5.)");
    assert_refused("step", &crossed, &["of `sleeve` cannot be meshed"]);
}

#[test]
fn a_loop_that_runs_the_wrong_way_never_gives_the_wrong_face() {
    for name in ["pin.step", "cone.step", "dome.step", "fillet.step"] {
        let (text, area) = (
            String::from_utf8(sample(name)).unwrap(),
            read(name).into_mesh().area(),
        );
        for bound in text.lines().filter(|line| line.contains("FACE_BOUND")) {
            let file = parse_mesh("step", &changed(name, bound, &bound.replace(".T.", ".F.")));
            assert!(
                (file.unwrap().into_mesh().area() / area - 1.0).abs() < 1e-3,
                "{name} {bound}"
            );
        }
    }
}

#[test]
fn a_face_whose_side_is_in_doubt_is_refused() {
    let text = String::from_utf8(sample("spindle.step")).unwrap();
    let torus = text.lines().find(|line| line.contains("TOROIDAL")).unwrap();
    let ball = text.replace(
        torus,
        &torus
            .replace("TOROIDAL", "SPHERICAL")
            .replace("3.,5.", "2."),
    );
    assert!(parse_mesh("step", ball.as_bytes()).is_ok());
    let bound = ball
        .lines()
        .find(|line| line.contains("FACE_BOUND"))
        .unwrap();
    let turned = ball.replace(bound, &bound.replace(".T.", ".F."));
    assert_refused("step", turned.as_bytes(), &["either side of its edges"]);
}

#[test]
fn no_part_is_lost_or_misplaced_in_silence() {
    let unplaced = changed("assembly.step", "=MAPPED_ITEM", "=CSG_SOLID");
    assert_refused("step", &unplaced, &["CSG_SOLID"]);
    let text = String::from_utf8(sample("assembly.step")).unwrap();
    let without =
        |word: &str| Vec::from_iter(text.lines().filter(|it| !it.contains(word))).concat();
    let unplaced = without("CONTEXT_DEPENDENT")
        .replace("_WITH_TRANSFORMATION", "_X")
        .replace("(REPRESENTATION_RELATIONSHIP(", "(X(");
    assert_refused(
        "step",
        unplaced.as_bytes(),
        &["does not say where its part stands"],
    );
    let external =
        without("FACETED_BREP_SHAPE").replace("DATA;", "DATA;#999=DOCUMENT_FILE('nut.stp','');");
    assert_refused("step", external.as_bytes(), &["nut.stp"]);
}

#[test]
fn a_huge_face_is_coarsened_unless_a_tolerance_is_asked_for() {
    let planet = changed("ball.step", ",4.);", ",4000000.);");
    let file = parse_mesh("step", &planet).unwrap();
    assert!(file.triangles() < 600_000 && file.chord_tolerance > Some(1e-3));
    let saved = tempfile::NamedTempFile::with_suffix(".step").unwrap();
    std::fs::write(&saved, planet).unwrap();
    let refusal = read_mesh_within(saved.path(), Some(1e-5)).unwrap_err();
    assert!(refusal.to_string().contains("20000000 triangles"));
}

#[test]
fn a_file_is_coarsened_before_it_is_refused() {
    let fine = read("dome.step").triangles();
    let coarse = parse_limited("step", &sample("dome.step"), fine / 2).unwrap();
    assert_eq!(coarse.chord_tolerance.map(|it| it as f32), Some(1e-5));
}

#[test]
fn a_tip_that_is_flattened_by_a_hair_leaves_no_hole() {
    each([2e-4, 1e-3, 3e-3, 1e-2], |radius: &f64| {
        let height = format!("{:.9}", 4.0 - radius * 4.0 / 3.0);
        let text = String::from_utf8(sample("tip.step")).unwrap();
        let text = (text.replace("-0.029699774898,0.0042336002418", &format!("{radius},0.")))
            .replace("#18,0.03", &format!("#18,{radius}"))
            .replace("3.96)", &format!("{height})"));
        let (_, found) = parse_mesh("step", text.as_bytes())
            .unwrap()
            .into_mesh()
            .repaired();
        assert_eq!([found.open_edges, found.branching_edges], [0; 2]);
        assert!((found.volume.unwrap() / (12.0 * PI) - 1.0).abs() < 0.003);
    });
}

#[test]
fn a_balls_seam_may_lie_anywhere() {
    each(0..12, |&turn| {
        let (y, x) = (0.53 * f64::from(turn)).sin_cos();
        let turned = changed("knob.step", "0.6,0.8,0.", &format!("{x:.6},{y:.6},0."));
        let mesh = parse_mesh("step", &turned).unwrap().into_mesh();
        assert!((mesh.area() / (3.96 * PI) - 1.0).abs() < 0.002);
    });
}

#[test]
fn edges_may_overshoot_each_other_at_a_cusp_but_not_cross() {
    let dipping = |dip: f64| changed("cusp.step", "-0.047", &format!("{:.4}", -dip));
    each([0.0, 0.01, 0.047, 0.08], |&dip| {
        let mesh = parse_mesh("step", &dipping(dip)).unwrap().into_mesh();
        let area: f64 = (mesh
            .faces()
            .map(|[a, b, c]| (b - a).cross(&(c - a)).z / 2.0))
        .sum();
        assert!((area - 4.0 / 3.0 * (1.0 - dip)).abs() < 0.015, "{area}");
        // By Euler's formula, a disc with no hole has this many edges on its rim.
        let rim = 2 * mesh.vertices.len() - mesh.triangles.len() - 2;
        assert_eq!(mesh.repaired().1.open_edges, rim);
    });
    assert_refused("step", &dipping(0.4), &["cross each other"]);
}

#[test]
fn a_pin_is_one_strip_between_two_ends_that_are_no_fans() {
    let mesh = read("pin.step").into_mesh();
    let is_end = |face: &[Vector; 3]| face.iter().all(|it| it.z == face[0].z);
    let sides = mesh.faces().filter(|face| !is_end(face)).count() as f64 / 2.0;
    let sag = 5.0 * (1.0 - (PI / sides).cos());
    assert!((7e-4..8e-4).contains(&sag), "{sag}");
    for corner in mesh.faces().filter(|face| !is_end(face)).flatten() {
        assert!((corner.xy().norm() - 5.0).abs() < 1e-9);
        assert!(corner.z == 0.0 || corner.z == 20.0);
    }
    let mut degrees = vec![0; mesh.vertices.len()];
    (mesh.triangles.iter().flatten()).for_each(|&at| degrees[at as usize] += 1);
    assert!(degrees.iter().all(|&it| it <= 20), "{degrees:?}");
}

#[test]
fn a_solid_has_its_own_colour_or_else_its_first_faces() {
    let text = String::from_utf8(sample("composite.step")).unwrap();
    let cases = [
        (50, "COLOUR_RGB('',1.,0.5,0.)", Some([255, 128, 0])),
        (
            42,
            "DRAUGHTING_PRE_DEFINED_COLOUR('cyan')",
            Some([0, 255, 255]),
        ),
        (48, "COLOUR_RGB('',1.,0.5,0.)", None),
    ];
    each(cases, |&(item, colour, wanted)| {
        let styles = format!(
            "#70=STYLED_ITEM('',(#71),#{item});#71=PRESENTATION_STYLE_ASSIGNMENT((#72));\
             #72=SURFACE_STYLE_USAGE(.BOTH.,#73);#73=SURFACE_SIDE_STYLE('',(#74));\
             #74=SURFACE_STYLE_FILL_AREA(#75);#75=FILL_AREA_STYLE('',(#76));\
             #76=FILL_AREA_STYLE_COLOUR('',#77);#77={colour};#90="
        );
        let file = parse_mesh("step", text.replace("#90=", &styles).as_bytes()).unwrap();
        assert_eq!(file.parts[0].colour, wanted);
    });
}
