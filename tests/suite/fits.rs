//! A fit that is drawn with no clearance guides and blocks, however it came into the scene.

use crate::harness::Folder;
use crate::harness::device::Device;
use crate::harness::mesh::Mesh;
use crate::harness::proto::add_body::Surface;
use crate::harness::proto::*;
use crate::harness::served::Served;
use crate::relaying::{holding, relay};

/// Halfway down a blind bore of its own size.
const DRAWN: [f64; 3] = [0.0, 0.0, -0.01];
const BORE: &str = "{ name = 'bore', mesh = 'bore.stl', units = 'mm' }";
const SHAFT: &str = "{ name = 'shaft', mesh = 'shaft.stl', units = 'mm', motion = 'dynamic', \
                     position = [0, 0, -0.01] }]
                     tool = [{ name = 'shaft', body = 'shaft', order = 'first' }";

fn shaft() -> Vec<u8> {
    Mesh::peg(10.0, 30.0).binary_stl("")
}

async fn serve(folder: Folder) -> Served {
    let flags = "--listen 127.0.0.1:0 --realtime false --record run.mcap";
    let command = folder.command(&format!("serve scene.toml {flags}"));
    Served::spawn(folder, command).await
}

async fn serve_bodies(bodies: &[&str]) -> Served {
    let folder = Folder::new();
    folder.write("bore.stl", Mesh::bore(10.0, 20.0, 0.5).binary_stl(""));
    folder.write("shaft.stl", shaft());
    folder.write(
        "scene.toml",
        format!("version = 1\nbody = [{}]", bodies.join(",")),
    );
    serve(folder).await
}

/// Pulls the shaft aside and then past the bore's bottom, and draws it out and puts it back.
async fn assert_fits(mut device: Device) {
    device.engage(DRAWN).await;
    for (hand, wanted) in [
        ([2e-4, 0.0, -0.012], [0.0, 0.0, -0.012]),
        ([0.0, 0.0, -0.022], [0.0, 0.0, -0.02]),
        ([0.0, 0.0, 0.002], [0.0, 0.0, 0.002]),
        (DRAWN, DRAWN),
    ] {
        let is_there = |it: &Feedback| distance(position(it.proxy), wanted) < 4e-5;
        device.hold(hand, is_there).await;
    }
}

#[tokio::test]
async fn a_fit_lasts_through_a_reset_a_relay_and_a_recording() {
    let mut served = serve_bodies(&[BORE, SHAFT]).await;
    assert_fits(holding(&served, "shaft").await).await;
    served.reset().await;
    let relay = relay(&served).await;
    assert_fits(holding(&relay, "shaft").await).await;
    assert_eq!(served.stop("TERM").await, Some(0));
    let replayed = served.folder.run("replay run.mcap").succeeded();
    assert!(
        replayed.stdout.contains("bit for bit"),
        "{}",
        replayed.stdout
    );
}

#[tokio::test]
async fn a_body_that_is_added_gets_its_fit_and_keeps_it_once_saved() {
    let mut served = serve_bodies(&[BORE]).await;
    served
        .upload(["shaft", "stl", "mm"], &shaft())
        .await
        .unwrap();
    let body = AddBody {
        surface: Some(Surface::Mesh("shaft".to_owned())),
        tool: Some(Order::First.into()),
        ..cube("shaft", Motion::Dynamic, DRAWN)
    };
    served.edit([edit::Edit::AddBody(body)]).await.unwrap();
    assert_fits(holding(&served, "shaft").await).await;

    let (folder, mut files) = (
        Folder::new(),
        std::collections::BTreeMap::<_, Vec<u8>>::new(),
    );
    let saved = served.scene().save_scene(SaveSceneRequest {}).await;
    let mut chunks = saved.unwrap().into_inner();
    while let Some(chunk) = chunks.message().await.unwrap() {
        files.entry(chunk.name).or_default().extend(chunk.data);
    }
    files
        .iter()
        .for_each(|(name, data)| drop(folder.write(name, data)));
    let again = serve(folder).await;
    assert_fits(holding(&again, "shaft").await).await;
    assert_eq!(served.stop("TERM").await, Some(0));
    served.folder.run("replay run.mcap").succeeded();
}
