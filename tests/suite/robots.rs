//! Robots from URDF files.

use tangere::Scene;

use crate::harness::mesh::Mesh;
use crate::harness::proto::assert_near;
use crate::harness::{Folder, assert_mentions};
use crate::mechanisms::joint_rows;

const ARM: &str = include_str!("../../config/robots/arm.urdf");
const PALM: &str = r#"<box size="0.03 0.08 0.02"/>"#;

fn with(urdf: &str, keys: &str) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("arm/urdf")).unwrap();
    folder.write("arm/urdf/arm.urdf", urdf);
    folder.write(
        "scene.toml",
        format!("version = 1\n[[robot]]\nurdf = 'arm/urdf/arm.urdf'\n{keys}"),
    );
    folder
}

#[test]
fn an_arm_stands_where_its_angles_say_and_its_motors_bear_its_weight() {
    let (shoulder, elbow) = (0.5_f64, 0.9);
    let folder = with(
        ARM,
        "start = [0, 0.5, 0.9, 0.02]\nmotors = true\nposition = [1, 2, 3]",
    );
    Scene::load(folder.path("scene.toml"))
        .unwrap()
        .save(folder.path("saved.toml"))
        .unwrap();
    for scene in ["scene.toml", "saved.toml"] {
        let joints = joint_rows(&folder, &format!("{scene} --seconds 0.2"));
        let bodies = folder.rows("result.csv");
        let tip = bodies.iter().rfind(|it| it.body() == "tip").unwrap();
        let [upper, lower] = [shoulder, shoulder + elbow].map(f64::sin_cos);
        let reached = [
            1.0 + 0.25 * (upper.0 + lower.0),
            2.0,
            3.12 + 0.25 * (upper.1 + lower.1),
        ];
        assert_near(tip.numbers(["x", "y", "z"]), reached, 1e-7);

        let last = |name, column| {
            joints
                .iter()
                .rfind(|it| it.text("joint") == name)
                .unwrap()
                .numbers([column])[0]
        };
        let at_elbow = -9.81 * lower.0 * (0.5 * 0.09 + 0.2 * 0.205 + 0.04 * 0.235);
        let at_shoulder = at_elbow - 9.81 * upper.0 * (0.9 * 0.11 + 0.74 * 0.25);
        let found = [
            last("shoulder", "effort"),
            last("elbow", "effort"),
            last("other_grip", "position"),
        ];
        assert_near(found, [at_shoulder, at_elbow, 0.02], 1e-6);
    }
}

#[test]
fn meshes_are_found_by_package_and_visual_ones_are_never_opened() {
    let meshed = |path: &str| {
        let mesh = format!(
            r#"<mesh filename="{path}" scale="0.001 0.001 0.001"/></geometry></collision>
            <visual><geometry><mesh filename="package://gone/palm.dae"/></geometry></visual>
            <collision><origin xyz="0 0 -0.02"/><geometry><sphere radius="0.005"/>"#
        );
        ARM.replace(PALM, &mesh)
    };
    for (path, keys, place) in [
        ("package://arm/palm.obj", "", "arm/palm.obj"),
        ("package://renamed/palm.obj", "", "arm/palm.obj"),
        (
            "package://parts/ring.obj",
            "packages = { parts = 'arm/urdf' }",
            "arm/urdf/ring.obj",
        ),
        ("../palm.obj", "", "arm/palm.obj"),
    ] {
        let folder = with(&meshed(path), keys);
        folder
            .run("check scene.toml")
            .refused(&["link `palm`", ".obj"]);
        folder.write(place, Mesh::torus(10.0, 3.0, 8).obj());
        assert_mentions(
            &folder.run("check scene.toml").succeeded().stdout,
            &["mobility: 4"],
        );
    }
}

#[test]
fn a_link_that_lacks_inertia_is_named_with_what_stands_in_for_it() {
    let inertia = r#"ixx="0.005" iyy="0.005" izz="0.0003""#;
    let turret = &ARM[ARM.find("<link name=\"turret\">").unwrap()
        ..ARM.find("<link name=\"upper_arm\">").unwrap()];
    for (urdf, phrases) in [
        (
            ARM.replace(inertia, r#"ixx="0" iyy="0" izz="0""#),
            ["`upper_arm`", "that of its shape"],
        ),
        (
            ARM.replace(r#"<mass value="0.9"/>"#, r#"<mass value="0"/>"#),
            ["`upper_arm`", "dense as water"],
        ),
        // The arm then reaches into its base, which it is jointed to through a link with no surface.
        (
            ARM.replace(turret, "<link name=\"turret\"/>")
                .replace("0 0 0.12\"", "0 0 0.07\""),
            ["`turret`", "1 g"],
        ),
    ] {
        let folder = with(&urdf, "start = { elbow = 1 }");
        let outcome = folder
            .run("simulate scene.toml --seconds 0.3 -o result.csv")
            .succeeded();
        assert_mentions(&outcome.stderr, &phrases);
        assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    }
}

#[test]
fn a_bad_robot_is_refused_by_name() {
    let twice = "[[robot]]\nurdf = 'arm/urdf/arm.urdf'\nposition = [1, 0, 0]";
    for (urdf, keys, phrases) in [
        (ARM.replace("</robot>", ""), "", ["arm.urdf", "not a URDF"]),
        (
            "<robot xmlns:xacro='x'><xacro:arm/></robot>".into(),
            "",
            ["arm.urdf", "xacro"],
        ),
        ("<a>".repeat(100_000), "", ["arm.urdf", "nest"]),
        (
            ARM.replace("<child link=\"tip\"/>", "<child link=\"top\"/>"),
            "",
            ["`to_tip`", "`top`"],
        ),
        (
            ARM.replace("<child link=\"tip\"/>", "<child link=\"base\"/>"),
            "",
            ["arm.urdf", "`tip`"],
        ),
        (
            ARM.replace("joint=\"grip\"", "joint=\"other_grip\""),
            "",
            ["`other_grip`", "cannot follow"],
        ),
        (
            ARM.replace("0 0 0.25\"", "0 0 NaN\""),
            "",
            ["`elbow`", "finite"],
        ),
        (
            ARM.replace(PALM, r#"<box size="0.03 -1 0.02"/>"#),
            "",
            ["`palm`", "-1"],
        ),
        (ARM.into(), "start = [0, 0, 0, 0, 0]", ["start", "up to 4"]),
        (ARM.into(), "start = { elbow = 90 }", ["`elbow`", "radians"]),
        (ARM.into(), "start = { knee = 0 }", ["`knee`", "`elbow`"]),
        (ARM.into(), twice, ["`base`", "`prefix`"]),
        (
            ARM.into(),
            "start = [0, 1.6, 2.4]\n[[body]]\nname = 'floor'\nshape = { type = 'plane' }",
            ["`floor`", "cross"],
        ),
    ] {
        with(&urdf, keys).run("check scene.toml").refused(&phrases);
    }
    with(ARM, &format!("{twice}\nprefix = 'other '"))
        .run("check scene.toml")
        .succeeded();
}
