//! Whether a server gives its memory back after scenes and meshes have come and gone.

use std::fmt::Write;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::Outcome;
use super::proto::edit::Edit;
use super::proto::monitor_client::MonitorClient;
use super::proto::scene_client::SceneClient;
use super::proto::{self, MeshChunk};
use super::site::{Channel, Site};

/// How many times its first idle memory a server may hold afterwards.
const MAX_RATIO: f64 = 2.0;
/// How long the server is left alone before its idle memory is read.
const REST: Duration = Duration::from_secs(3);
/// An uploaded sheet has up to twice the square of this many triangles.
const MOST_CELLS: usize = 500;

/// A rippled square of 0.5 m, as an OBJ file.
fn sheet(cells: usize) -> Outcome<String> {
    let (mut text, side) = (String::new(), cells + 1);
    for index in 0..side * side {
        let [x, y] = [index % side, index / side].map(|it| 0.5 * it as f64 / cells as f64);
        writeln!(text, "v {x:.5} {y:.5} {:.5}", 0.01 * (40.0 * x * y).sin())?;
    }
    for first in (0..cells * cells).map(|cell| 1 + cell + cell / cells) {
        let above = first + side;
        writeln!(text, "f {first} {} {} {above}", first + 1, above + 1)?;
    }
    Ok(text)
}

/// Uploads a mesh, makes a body of it far above the scene, saves the scene and deletes the mesh.
async fn use_mesh(scene: &mut SceneClient<Channel>, name: &str, cells: usize) -> Outcome<()> {
    let chunk = |data: &[u8]| MeshChunk {
        name: name.to_owned(),
        format: "obj".to_owned(),
        data: data.to_vec(),
        ..MeshChunk::default()
    };
    let chunks = Vec::from_iter(sheet(cells)?.as_bytes().chunks(1 << 20).map(chunk));
    scene.upload_mesh(tokio_stream::iter(chunks)).await?;
    let mut add = proto::AddBody {
        name: name.to_owned(),
        surface: Some(proto::add_body::Surface::Mesh(name.to_owned())),
        ..proto::AddBody::default()
    };
    let pose = add.pose.get_or_insert_default();
    pose.position.get_or_insert_default().z = 10.0;
    let edit = Some(Edit::AddBody(add));
    let edits = vec![proto::Edit { edit }];
    scene.edit_scene(proto::EditSceneRequest { edits }).await?;
    let saved = scene.save_scene(proto::SaveSceneRequest {}).await?;
    let mut saved = saved.into_inner();
    while saved.message().await?.is_some() {}
    let name = name.to_owned();
    scene.delete_mesh(proto::DeleteMeshRequest { name }).await?;
    Ok(())
}

/// Prints the memory before, during and after, and says whether it came back.
pub async fn churn(site: &Site, seconds: u64) -> Outcome<bool> {
    let channel = site.connect("editor").await?;
    let mut scene = SceneClient::new(channel.clone());
    let list = scene.list_scenes(proto::ListScenesRequest {}).await?;
    let list = list.into_inner();
    sleep(REST).await;
    let before = site.resident_mebibytes()?;
    let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
    let (mut rounds, mut peak) = (0, before);
    while start.elapsed().as_secs() < seconds {
        let name = list.scenes[rounds % list.scenes.len()].name.clone();
        scene
            .choose_scene(proto::ChooseSceneRequest { name })
            .await?;
        let cells = 1 + (random.f64().powi(2) * MOST_CELLS as f64) as usize;
        use_mesh(&mut scene, "sheet", cells).await?;
        peak = peak.max(site.resident_mebibytes()?);
        scene.reset_scene(proto::ResetSceneRequest {}).await?;
        rounds += 1;
    }
    let name = list.chosen;
    scene
        .choose_scene(proto::ChooseSceneRequest { name })
        .await?;
    sleep(REST).await;
    let after = site.resident_mebibytes()?;
    let mut monitor = MonitorClient::new(channel);
    let status = monitor.get_status(proto::GetStatusRequest {}).await?;
    let status = status.into_inner();
    println!("{rounds} rounds of a scene, an upload, an edit, a save and a reset");
    println!("Memory: {before:.1} MiB idle, up to {peak:.1} between calls, {after:.1} idle again");
    println!(
        "That is {:.2} times; the target is at most {MAX_RATIO}",
        after / before
    );
    println!(
        "Ticks began {:.0} µs late at p99. Real-time priority: {}",
        status.lateness.unwrap_or_default().p99_seconds * 1e6,
        status.realtime_priority
    );
    Ok(after <= MAX_RATIO * before)
}
