//! An assembly is added, rearranged, planned and judged over the API.

use tangere_proto::studies_client::StudiesClient;
use tangere_proto::{
    ArrangeSceneRequest, Arrangement, Fixture, Guide, ListScenesRequest, MeshChunk, Motion,
    PlanOutcome, PlanRequest, Route, SceneList, StudyFile, StudyPathRequest, edit, fixture, guide,
};
use tonic::{Code, Status};

use crate::harness::device::Device;
use crate::harness::proto::{add, assert_near, distance, parts, position, put, vector};
use crate::harness::served::{Served, assert_refused, eventually};

const PIN: [f64; 3] = [-0.02, 0.0, 0.006];

async fn arrange(served: &Served, arrangement: Arrangement, bodies: &[&str]) -> Result<(), Status> {
    let request = ArrangeSceneRequest {
        arrangement: arrangement.into(),
        bodies: bodies.iter().map(|it| it.to_string()).collect(),
        mesh: "parts".to_owned(),
        position: vector([0.0, 0.2 * served.names().await.len() as f64, 0.0]),
    };
    served.scene().arrange_scene(request).await.map(drop)
}

async fn assembled(arrangement: Arrangement) -> Served {
    let served = Served::start("version = 1").await;
    let chunk = MeshChunk {
        name: "parts".to_owned(),
        format: "obj".to_owned(),
        units: "mm".to_owned(),
        data: crate::studies::parts().into(),
        keep_parts: true,
        ..MeshChunk::default()
    };
    let mesh = served.scene().upload_mesh(tokio_stream::once(chunk)).await;
    assert_eq!(mesh.unwrap().get_ref().parts, 3);
    arrange(&served, arrangement, &[]).await.unwrap();
    served
}

async fn loose(served: &Served) -> Vec<String> {
    let bodies = served.describe().await.bodies.into_iter();
    bodies
        .filter(|it| it.motion() == Motion::Dynamic)
        .map(|it| it.name)
        .collect()
}

async fn list(served: &Served) -> SceneList {
    served
        .scene()
        .list_scenes(ListScenesRequest {})
        .await
        .unwrap()
        .into_inner()
}

async fn plan(served: &Served, request: PlanRequest) -> Result<PlanOutcome, Status> {
    let mut studies = StudiesClient::connect(served.endpoint()).await.unwrap();
    let mut news = studies.plan(request).await?.into_inner();
    loop {
        if let Some(outcome) = news.message().await?.unwrap().outcome {
            return Ok(outcome);
        }
    }
}

#[tokio::test]
async fn parts_are_freed_with_their_fits_grouped_fixed_and_removed_and_each_is_undone() {
    let served = assembled(Arrangement::Add).await;
    assert!(loose(&served).await.is_empty());
    arrange(&served, Arrangement::Free, &["pin", "=bush"])
        .await
        .unwrap();
    served.run_for(200).await;
    assert_near(position(served.body("pin").await.pose), PIN, 1e-9);
    arrange(&served, Arrangement::Group, &["pin", "=bush"])
        .await
        .unwrap();
    assert_eq!(served.describe().await.joints.len(), 1);
    arrange(&served, Arrangement::Ungroup, &["pin"])
        .await
        .unwrap();
    arrange(&served, Arrangement::Fix, &["pin"]).await.unwrap();
    arrange(&served, Arrangement::Remove, &["base"])
        .await
        .unwrap();
    arrange(&served, Arrangement::AddLoose, &[]).await.unwrap();
    assert_eq!(loose(&served).await, ["=bush", "=bush-2", "pin-2"]);

    for (bodies, free, joints) in [
        (2, 1, 0),
        (3, 1, 0),
        (3, 2, 0),
        (3, 2, 1),
        (3, 2, 0),
        (3, 0, 0),
        (0, 0, 0),
    ] {
        arrange(&served, Arrangement::Undo, &[]).await.unwrap();
        let scene = served.describe().await;
        assert_eq!(
            (
                scene.bodies.len(),
                loose(&served).await.len(),
                scene.joints.len()
            ),
            (bodies, free, joints)
        );
        assert!(!scene.paused);
    }
    assert_refused(
        arrange(&served, Arrangement::Undo, &[]).await,
        Code::FailedPrecondition,
        &["nothing to undo"],
    );
    assert_refused(
        arrange(&served, Arrangement::Free, &["pin"]).await,
        Code::NotFound,
        &["pin"],
    );
    assert!(!served.describe().await.paused);
}

#[tokio::test]
async fn a_part_is_sent_home_unless_that_is_taken_and_the_scene_says_when_it_has_work() {
    let served = assembled(Arrangement::AddLoose).await;
    served
        .edit([
            put("pin", [0.0, 0.0, 0.2]),
            add("lump", Motion::Static, PIN),
        ])
        .await
        .unwrap();
    assert!(list(&served).await.has_work && !list(&served).await.can_undo);
    assert_refused(
        arrange(&served, Arrangement::SendHome, &["pin"]).await,
        Code::FailedPrecondition,
        &["pin", "lump"],
    );
    arrange(&served, Arrangement::Remove, &["lump"])
        .await
        .unwrap();
    arrange(&served, Arrangement::SendHome, &["pin"])
        .await
        .unwrap();
    assert_near(position(served.body("pin").await.pose), PIN, 1e-12);
    arrange(&served, Arrangement::Undo, &[]).await.unwrap();
    assert_near(
        position(served.body("pin").await.pose),
        [0.0, 0.0, 0.2],
        1e-12,
    );
    served.reset().await;
    let list = list(&served).await;
    assert_eq!(
        (list.has_work, list.can_undo, &*list.role),
        (false, false, "edit")
    );
}

#[tokio::test]
async fn a_plan_is_judged_and_guides_a_device_to_its_end() {
    let served = assembled(Arrangement::AddLoose).await;
    let outcome = plan(&served, PlanRequest::default()).await.unwrap();
    assert_eq!((outcome.steps.len(), &*outcome.failure), (2, ""));
    let step = outcome
        .steps
        .into_iter()
        .find(|it| it.body == "pin")
        .unwrap();
    let request = StudyPathRequest {
        step: Some(step.clone()),
        file: StudyFile::Report.into(),
        ..StudyPathRequest::default()
    };
    let mut studies = StudiesClient::connect(served.endpoint()).await.unwrap();
    let mut chunks = studies.study_path(request).await.unwrap().into_inner();
    assert!(
        chunks
            .message()
            .await
            .unwrap()
            .unwrap()
            .verdict
            .unwrap()
            .passes
    );
    assert_eq!(
        chunks.message().await.unwrap().unwrap().file.unwrap().name,
        "pin-report.html"
    );

    arrange(&served, Arrangement::MakeTool, &["pin"])
        .await
        .unwrap();
    let poses = Vec::from_iter(step.keyframes.iter().flat_map(|it| it.pose));
    let end = position(poses.last().copied());
    let guide = Guide {
        target: Some(guide::Target::Route(Route {
            poses,
            lever: 0.015,
        })),
        ..Guide::default()
    };
    let fixture = Fixture {
        name: "way".to_owned(),
        tools: vec!["pin".to_owned()],
        effect: Some(fixture::Effect::Guide(guide)),
    };
    served
        .edit([edit::Edit::SetFixture(fixture)])
        .await
        .unwrap();
    // The hand heads 45 degrees off the way, and yields to what it feels.
    let (mut device, mut hand) = (Device::holding(&served, "pin").await, PIN);
    device.engage(hand).await;
    let heading =
        [0, 1, 2].map(|it| (end[it] - PIN[it]) / distance(end, PIN) + [0.7, 0.7, 0.0][it]);
    let mut feedback = device.go(hand).await;
    for _ in 0..4000 {
        let force = parts(feedback.wrench.unwrap_or_default().force);
        hand = [0, 1, 2].map(|it| hand[it] + 1e-4 * (0.3 * heading[it] + force[it]));
        feedback = device.engage(hand).await;
    }
    assert!(distance(hand, end) < 0.005, "{hand:?} {feedback:?}");
}

#[tokio::test]
async fn only_three_studies_run_at_once_and_each_ends_with_its_call() {
    let caged = "version = 1\ngravity = [0, 0, 0]\nbody = [
        { name = 'cage', shape = { type = 'box', size = [0.1, 0.1, 0.1] } },
        { name = 'bird', motion = 'dynamic', shape = { type = 'box', size = [0.01, 0.02, 0.03] } }]";
    let served = Served::start(caged).await;
    let request = |seconds| PlanRequest {
        body: "bird".to_owned(),
        seconds,
        ..PlanRequest::default()
    };
    let mut studies = StudiesClient::connect(served.endpoint()).await.unwrap();
    let running = [
        studies.plan(request(600.0)).await.unwrap(),
        studies.plan(request(600.0)).await.unwrap(),
        studies.plan(request(600.0)).await.unwrap(),
    ];
    assert_refused(
        plan(&served, request(0.5)).await,
        Code::ResourceExhausted,
        &["3 studies"],
    );
    drop(running);
    let outcome = eventually(async || {
        plan(&served, request(0.5))
            .await
            .ok()
            .filter(|it| !it.blockers.is_empty())
    })
    .await;
    assert!(outcome.failure.contains("no way was found") && outcome.blockers[0].obstacle == "cage");
}
