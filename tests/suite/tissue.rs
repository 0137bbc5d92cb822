//! Soft bodies are read and saved, felt, cut, grabbed, watched and recorded.

use std::collections::BTreeMap;

use tangere::{Pose, Scene, Simulation};
use tonic::Streaming;

use crate::harness::device::Device;
use crate::harness::proto::couple_request::Request;
use crate::harness::proto::couple_response::Response;
use crate::harness::proto::recordings_client::RecordingsClient;
use crate::harness::proto::*;
use crate::harness::served::*;
use crate::harness::{Folder, assert_mentions};

/// A bar that is pinned at both ends, under a knife.
const BAR: &str = "version = 1
gravity = [0, 0, 0]
[[body]]
name = 'knife'
shape = { type = 'box', size = [0.0004, 0.06, 0.01] }
motion = 'dynamic'
position = [0.003, 0, 0.02]
[[tool]]
name = 'knife'
body = 'knife'
order = 'first'
stiffness = 1000
[[blade]]
body = 'knife'
from = [0, -0.03, -0.005]
to = [0, 0.03, -0.005]
back = [0, 0, 0.01]
[[soft_body]]
name = 'bar'
shape = { type = 'box', size = [0.06, 0.02, 0.02] }
resolution = 3
young_modulus = 30000
pin = [{ min = [-1, -1, -1], max = [-0.029, 1, 1] }, { min = [0.029, -1, -1], max = [1, 1, 1] }]
";

fn refusal(text: &str) -> String {
    let started = Scene::parse(text, "scene.toml").and_then(|scene| Simulation::new(&scene));
    started.unwrap_err().to_string()
}

#[test]
fn a_mistake_in_a_soft_body_or_a_blade_is_named() {
    for (old, new, phrase) in [
        (
            "young_modulus",
            "youngs_modulus",
            "did you mean `young_modulus`?",
        ),
        ("resolution = 3", "poisson_ratio = 0.5", "from 0 to 0.499"),
        ("resolution = 3", "units = 'mm'", "in metres"),
        ("resolution = 3", "scale = 1e-6", "set `units` or `scale`"),
        ("resolution = 3", "mesh = 'bar.msh'", "remove one"),
        (
            "resolution = 3",
            "attach = [{ body = 'knive', min = [0, 0, 0], max = [1, 1, 1] }]",
            "`knife`",
        ),
        ("name = 'bar'", "name = 'knife'", "rename one"),
        ("name = 'bar'", "name = 'bar#2'", "leave it out"),
        ("max = [-0.029", "max = [-0.5", "holds no node"),
        ("max = [-0.029", "max = [-2", "swap them"),
        (
            "[0.003, 0, 0.02]",
            "[0.003, 0, 0.01]",
            "touches or crosses `knife`",
        ),
        (
            "back = [0, 0, 0.01]",
            "back = [0, 0.01, 0]",
            "across the edge",
        ),
        ("to = [0, 0.03,", "to = [0, -0.03,", "another point"),
    ] {
        assert_mentions(&refusal(&BAR.replace(old, new)), &["scene.toml", phrase]);
    }
}

#[test]
fn a_saved_scene_is_felt_to_the_same_bits() {
    let (folder, scene) = (Folder::new(), Scene::parse(BAR, "bar.toml").unwrap());
    scene.save(folder.path("saved.toml")).unwrap();
    let [first, second] = [scene, Scene::load(folder.path("saved.toml")).unwrap()].map(|scene| {
        let mut simulation = Simulation::new(&scene).unwrap();
        let knife = simulation.tool("knife").unwrap();
        simulation
            .set_hand(knife, Pose::at([0.003, 0.0, 0.005]))
            .unwrap();
        (0..300).for_each(|_| _ = simulation.step());
        (simulation.wrench(knife).force, simulation.soft_pieces())
    });
    assert!(first == second && first.0[2] > 0.1);
}

#[test]
fn the_examples_scalpel_cuts_its_organ_in_two() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/config/scenes/organ.toml");
    let mut simulation = Simulation::new(&Scene::load(path).unwrap()).unwrap();
    let scalpel = simulation.tool("scalpel").unwrap();
    let mut hand = simulation.pose(simulation.body("scalpel").unwrap());
    let whole = simulation.soft_pieces()[0].mass;
    for _ in 0..1500 {
        hand.position[2] = (hand.position[2] - 5e-5).max(-0.004);
        simulation.set_hand(scalpel, hand).unwrap();
        simulation.step();
    }
    let masses = Vec::from_iter(simulation.soft_pieces().iter().map(|it| it.mass / whole));
    assert!(masses.len() == 2 && masses[1] > 0.1, "{masses:?}");
    assert!((masses[0] + masses[1] - 1.0).abs() < 1e-9);
}

/// The tissue as a client has it after each frame.
fn follow(known: &mut Option<TissueState>, frame: Frame) {
    let Some(mut state) = frame.tissue else {
        return drop(known.take_if(|_| frame.complete));
    };
    if !state.has_triangles {
        let last = known.take().unwrap();
        assert_eq!(last.topology, state.topology);
        for (piece, old) in state.pieces.iter_mut().zip(last.pieces) {
            (piece.triangles, piece.walls) = (old.triangles, old.walls);
        }
    }
    for piece in &state.pieces {
        assert_eq!(
            *piece.triangles.iter().max().unwrap() as usize + 1,
            piece.positions.len() / 3
        );
    }
    *known = Some(state);
}

async fn watch(served: &Served) -> Streaming<Frame> {
    let frames = served.scene().watch(WatchRequest { rate_hz: 50.0 }).await;
    frames.unwrap().into_inner()
}

async fn until_pieces(
    frames: &mut Streaming<Frame>,
    known: &mut Option<TissueState>,
    count: usize,
) {
    let arrives = async {
        while known.as_ref().is_none_or(|it| it.pieces.len() != count) {
            follow(known, frames.message().await.unwrap().unwrap());
        }
    };
    tokio::time::timeout(PATIENCE, arrives).await.unwrap();
}

#[tokio::test]
async fn a_cut_is_felt_watched_saved_recorded_and_undone_by_a_reset() {
    let served = Served::with(BAR, "--recordings .").await;
    let (mut frames, mut known) = (watch(&served).await, None);
    until_pieces(&mut frames, &mut known, 1).await;
    let mut device = Device::holding(&served, "knife").await;
    device.engage([0.003, 0.0, 0.02]).await;
    device
        .hold([0.003, 0.0, 0.0145], |it| it.force()[2] > 0.1)
        .await;
    // Begun in contact, so that it must hold the patches that are then felt.
    let mut recordings = RecordingsClient::new(served.channel.clone());
    let request = StartRecordingRequest { name: "cut".into() };
    let name = recordings
        .start_recording(request)
        .await
        .unwrap()
        .into_inner()
        .name;
    for step in 0..40 {
        let depth = 0.0145 - 0.001 * f64::from(step);
        let follows = |it: &Feedback| position(it.proxy)[2] < depth + 0.0015;
        device.hold([0.003, 0.0, depth], follows).await;
    }
    until_pieces(&mut frames, &mut known, 2).await;
    recordings
        .stop_recording(StopRecordingRequest {})
        .await
        .unwrap();
    let pieces = &known.as_ref().unwrap().pieces;
    assert!(pieces[1].name == "bar#2" && pieces.iter().all(|it| !it.walls.is_empty()));

    let (folder, mut files) = (Folder::new(), BTreeMap::<_, Vec<u8>>::new());
    let mut chunks = served
        .scene()
        .save_scene(SaveSceneRequest {})
        .await
        .unwrap()
        .into_inner();
    while let Some(chunk) = chunks.message().await.unwrap() {
        files.entry(chunk.name).or_default().extend(chunk.data);
    }
    files
        .iter()
        .for_each(|(name, data)| drop(folder.write(name, data)));
    let again = Simulation::new(&Scene::load(folder.path("scene.toml")).unwrap()).unwrap();
    let masses = Vec::from_iter(again.soft_pieces().iter().map(|it| it.mass));
    assert!((masses[0] + masses[1] - pieces[0].mass - pieces[1].mass).abs() < 1e-9);

    let request = PlayRecordingRequest {
        name: name.clone(),
        ..Default::default()
    };
    let (mut parts, mut played) = (
        recordings
            .play_recording(request)
            .await
            .unwrap()
            .into_inner(),
        None,
    );
    while let Some(part) = parts.message().await.unwrap() {
        if let Some(playback::Part::Moment(moment)) = part.part {
            follow(&mut played, moment.frame.unwrap());
        }
    }
    assert_eq!(played.unwrap().pieces[1].triangles, pieces[1].triangles);
    let file = format!("{}.mcap", name.trim_end_matches(".mcap"));
    served.folder.run(&format!("replay {file}")).succeeded();

    drop(device);
    served.reset().await;
    until_pieces(&mut frames, &mut known, 1).await;
}

#[tokio::test]
async fn a_grab_holds_tissue_with_no_jump_and_feels_it_stretch() {
    let served = Served::start(BAR).await;
    let (mut pointer, hand) = (Device::holding(&served, "").await, [0.0, 0.1, 0.1]);
    pointer.engage(hand).await;
    pointer.send(Request::Grab(Grab {
        body: "bar".into(),
        point: vector([-0.01, 0.01, 0.01]),
        ..Grab::default()
    }));
    assert!(matches!(pointer.notice(hand).await, Response::Grabbed(_)));
    assert_near(pointer.go(hand).await.force(), [0.0; 3], 1e-6);
    let drawn = |it: &Feedback| it.force()[1] < -0.1 && position(it.grab_proxy)[1] > 0.0105;
    pointer.hold([0.0, 0.105, 0.1], drawn).await;
    pointer.send(Request::Release(Release {}));
    pointer.feel([0.0, 0.105, 0.1], [0.0; 3]).await;
}

#[tokio::test]
async fn tissue_is_felt_and_cut_through_a_relay() {
    let server = Served::start(BAR).await;
    let (mut frames, mut known) = (watch(&server).await, None);
    let relay = crate::relaying::relay(&server).await;
    let mut device = crate::relaying::holding(&relay, "knife").await;
    device.engage([0.003, 0.0, 0.02]).await;
    device
        .hold([0.003, 0.0, 0.0145], |it| it.force()[2] > 0.1)
        .await;
    for step in 0..40 {
        let depth = 0.0145 - 0.001 * f64::from(step);
        let follows = |it: &Feedback| position(it.proxy)[2] < depth + 0.0015;
        device.hold([0.003, 0.0, depth], follows).await;
    }
    until_pieces(&mut frames, &mut known, 2).await;
}

#[test]
fn bench_times_tissue_apart_from_the_tick() {
    let folder = Folder::new();
    folder.write("bar.toml", BAR);
    let text = folder
        .run("bench bar.toml --seconds 0.2")
        .succeeded()
        .stdout;
    assert_mentions(&text, &["200 ticks", "tissue, CPU time"]);
}
