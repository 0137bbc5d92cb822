//! `inspect` tells the state of a mesh, and a mesh in any state can be used.

use serde_json::{Value, json};
use tonic::Code;

use crate::harness::mesh::Mesh;
use crate::harness::served::{Served, assert_refused};
use crate::harness::{Folder, assert_mentions};

#[test]
fn inspect_tells_faults_volume_and_a_likely_mistake_of_unit() {
    let (folder, mut bolt) = (Folder::new(), Mesh::cuboid([8.0, 8.0, 40.0]));
    bolt.0[3].reverse();
    bolt.0.extend([bolt.0[0], [[0.0; 3]; 3]]);
    folder.write("bolt.stl", bolt.binary_stl(""));
    folder.write("sheet.obj", Mesh::sheet(0.1, 2).obj());
    let report = |name: &str| -> Value {
        serde_json::from_str(
            &folder
                .run(&format!("inspect {name} --json"))
                .succeeded()
                .stdout,
        )
        .unwrap()
    };
    let (bolt, sheet) = (report("bolt.stl"), report("sheet.obj"));
    let keys = [
        "triangles",
        "components",
        "open_edges",
        "degenerate_triangles",
        "duplicate_triangles",
        "flipped_triangles",
    ];
    assert_eq!(
        json!(keys.map(|key| &bolt[key])),
        json!([14, 1, 0, 1, 1, 1])
    );
    assert!((bolt["volume"].as_f64().unwrap() - 2560.0).abs() < 1e-9);
    assert_eq!(
        json!(["open_edges", "volume", "warnings"].map(|key| &sheet[key])),
        json!([8, null, []])
    );
    let text = folder.run("inspect bolt.stl").succeeded().stdout;
    assert_mentions(
        &text,
        &["2560", "1 turned over", "40 m long", "units = \"mm\""],
    );
}

#[test]
fn inspect_states_the_chord_tolerance_of_a_step_file() {
    let folder = Folder::new();
    folder.write("pin.STP", include_bytes!("../meshes/pin.step"));
    for (flag, tolerance) in [("", "0.0008 mm"), ("--chord-tolerance 1e-6", "0.001 mm")] {
        let text = folder
            .run(&format!("inspect pin.STP {flag}"))
            .succeeded()
            .stdout;
        assert_mentions(&text, &[tolerance, "0 open", "pin ("]);
    }
}

#[test]
fn a_small_tool_slides_evenly_over_huge_faces_and_long_slivers() {
    let strip = |column: usize, row: usize| {
        [
            2000.0 * row as f64 - 1000.0,
            1e-4 * column as f64 - 0.02,
            0.0,
        ]
    };
    for floor in [Mesh::sheet(2000.0, 1), Mesh::grid(400, 1, strip)] {
        let folder = Folder::new();
        folder.write("floor.obj", floor.obj());
        folder.write("cube.obj", Mesh::cuboid([0.002; 3]).obj());
        folder.write(
            "trace.csv",
            "t,x,y,z\n0,0,-0.005,0.002\n0.02,0,-0.005,0\n0.1,0.003,0.005,0\n",
        );
        folder.write(
            "scene.toml",
            "version = 1\nskin = 1e-5\n\
             body = [{ name = 'floor', mesh = 'floor.obj', friction = 0 }, \
             { name = 'cube', mesh = 'cube.obj', motion = 'dynamic', position = [0, -0.005, 0.002] }]\n\
             tool = [{ name = 'hand', body = 'cube', order = 'first', stiffness = 1000, damping = 0 }]",
        );
        let rows = folder.simulate("scene.toml --trace trace.csv");
        for row in &rows[30..] {
            let [x, y, z] = row.numbers(["fx", "fy", "fz"]);
            assert!(x.hypot(y) < 0.01 && (z - 1.01).abs() < 0.011, "{x} {y} {z}");
        }
    }
}

#[tokio::test]
async fn an_upload_keeps_its_declared_unit_and_opens_no_file() {
    let served = Served::start("version = 1").await;
    let top = async |format, units, bytes| {
        let mesh = served.upload(["part", format, units], bytes).await.unwrap();
        crate::harness::proto::parts(mesh.bounds_max)
    };
    let glb: &[u8] = include_bytes!("../meshes/box.glb");
    assert_eq!(top("glb", "", glb).await, [1.0, 0.0, 2.0]);
    assert_eq!(top("glb", "mm", glb).await, [0.001, 0.0, 0.002]);
    assert_eq!(
        top("3mf", "", include_bytes!("../meshes/box.3mf")).await,
        [0.01, 0.02, 0.03]
    );
    assert_eq!(
        top("step", "", include_bytes!("../meshes/pin.step")).await[2],
        0.02
    );

    let folder = Folder::new();
    let buffer = folder.write("box.bin", &glb[glb.len() - 200..]);
    let json = String::from_utf8_lossy(&glb[20..glb.len() - 208]);
    let json = json.replace("\"byteLength\":200", &format!("\"uri\":{}", json!(buffer)));
    let refusal = served.upload(["part", "gltf", ""], json.as_bytes()).await;
    assert_refused(
        refusal,
        Code::InvalidArgument,
        &["an upload must be one file"],
    );
}
