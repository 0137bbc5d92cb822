//! What would not fit in memory is refused before it is built, and a hand feels nothing of it.

use std::process::Command;

use tonic::Code;

use crate::harness::Folder;
use crate::harness::device::Device;
use crate::harness::mesh::Mesh;
use crate::harness::proto::MeshChunk;
use crate::harness::served::*;

/// A glTF file of one strip of 1,000 triangles, placed 2^`doublings` times.
fn instanced(doublings: usize) -> String {
    let pair = |next| format!(r#"{{"children": [{next}, {next}]}},"#);
    let (nodes, zeros) = (
        String::from_iter((1..=doublings).map(pair)),
        "A".repeat(16_032),
    );
    format!(
        r#"{{"asset": {{"version": "2.0"}}, "scenes": [{{"nodes": [0]}}], "nodes": [{nodes} {{"mesh": 0}}],
        "meshes": [{{"primitives": [{{"mode": 5, "attributes": {{"POSITION": 0}}}}]}}],
        "accessors": [{{"bufferView": 0, "componentType": 5126, "count": 1002, "type": "VEC3"}}],
        "bufferViews": [{{"buffer": 0, "byteLength": 12024}}],
        "buffers": [{{"byteLength": 12024, "uri": "data:;base64,{zeros}"}}]}}"#
    )
}

/// `tangere` with so many arguments, in 4 GB of address space.
fn capped(folder: &Folder, arguments: &str) -> Command {
    let mut command = Command::new("sh");
    let script = format!("ulimit -v 4000000 && exec \"$0\" {arguments}");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_tangere")]);
    // On a machine with many cores, each thread's heap would take some of that space.
    command.env("RAYON_NUM_THREADS", "2");
    command.env("TANGERE_CACHE", "");
    command.current_dir(folder.path(""));
    command
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "limits are read from /proc")]
async fn an_upload_of_millions_of_instanced_triangles_is_refused_under_a_pressing_hand() {
    let folder = Folder::new();
    folder.write("scene.toml", WALL);
    let command = capped(
        &folder,
        "serve scene.toml --listen 127.0.0.1:0 --realtime false",
    );
    let served = Served::spawn(folder, command).await;
    let mut device = Device::holding(&served, "hand").await;
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
    let upload = served
        .upload(["many", "gltf", ""], instanced(14).as_bytes())
        .await;
    assert_refused(
        upload,
        Code::ResourceExhausted,
        &["`many`", "memory budget"],
    );
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "limits are read from /proc")]
fn a_scene_is_counted_whole_before_any_of_it_is_built() {
    let folder = Folder::new();
    folder.write("many.gltf", instanced(12));
    // Each has 4 million triangles, which alone would fit.
    let group = |size: usize| {
        let cube = format!("type = 'box', size = [{size}e-3, 1e-3, 1e-3]");
        let row = format!("{{ {cube}, count = 1000, step = [0.1, 0, 0] }}");
        let rows =
            format!("{{ type = 'group', parts = [{row}], count = 333, step = [0, 0.1, 0] }}");
        format!("shape = {{ type = 'group', parts = [{rows}] }}")
    };
    let placed = |offset: usize| format!("mesh = 'many.gltf'\norigin = [{offset}, 0, 0]");
    for (surface, bodies, cause) in [
        (&group as &dyn Fn(usize) -> String, 5, "memory budget"),
        (&group, 12, "over 40000000 triangles"),
        (&placed, 5, "memory budget"),
    ] {
        let body = |index| format!("[[body]]\nname = 'b{index}'\n{}\n", surface(index));
        let bodies = String::from_iter((1..=bodies).map(body));
        folder.write("scene.toml", format!("version = 1\n{bodies}"));
        let outcome = capped(&folder, "check scene.toml").output().unwrap();
        let said = String::from_utf8(outcome.stderr).unwrap();
        assert!(
            outcome.status.code() == Some(2) && said.contains(cause),
            "{said}"
        );
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "use is read from /proc")]
async fn uploads_share_the_budget_and_give_it_back() {
    let served = Served::with(WALL, "--memory-megabytes 100").await;
    let file = Mesh::sheet(1.0, 150).binary_stl("");
    let mut count = 0;
    let refusal = loop {
        match served.upload([&count.to_string(), "stl", ""], &file).await {
            Ok(_) => count += 1,
            refusal => break refusal,
        }
        assert!(count < 20, "900,000 triangles do not fit in 100 MB");
    };
    assert_refused(refusal, Code::ResourceExhausted, &["memory_megabytes"]);
    for name in (0..count).map(|it| it.to_string()) {
        let request = crate::harness::proto::DeleteMeshRequest { name };
        served.scene().delete_mesh(request).await.unwrap();
    }
    served.upload(["again", "stl", ""], &file).await.unwrap();
}

#[tokio::test]
async fn a_chunk_may_have_four_mebibytes() {
    let served = Served::start(WALL).await;
    let mut data = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n#".to_vec();
    data.resize(4 << 20, b'.');
    let chunk = MeshChunk {
        name: "😀".repeat(128),
        format: "obj".to_owned(),
        units: "mm".to_owned(),
        data,
        ..Default::default()
    };
    let mesh = served.scene().upload_mesh(tokio_stream::once(chunk)).await;
    assert_eq!(mesh.unwrap().into_inner().triangles, 1);
}
