//! Scenes can be chosen and tools added, and no hand ever finds another tool in place of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use tonic::transport::Endpoint;
use tonic::{Code, Status};

use crate::harness::Folder;
use crate::harness::device::{Device, tool};
use crate::harness::proto::*;
use crate::harness::served::*;

async fn choose(served: &Served, name: &str) -> Result<Applied, Status> {
    let request = ChooseSceneRequest { name: name.into() };
    Ok(served.scene().choose_scene(request).await?.into_inner())
}

async fn list(served: &Served) -> SceneList {
    let reply = served.scene().list_scenes(ListScenesRequest {}).await;
    reply.unwrap().into_inner()
}

fn new_tool(name: &str, motion: Motion, position: [f64; 3]) -> edit::Edit {
    edit::Edit::AddBody(AddBody {
        tool: Some(Order::First.into()),
        ..cube(name, motion, position)
    })
}

#[tokio::test]
async fn every_example_can_be_chosen_and_so_can_the_servers_own_scene_again() {
    let served = Served::start(WALL).await;
    let SceneList { scenes, chosen, .. } = list(&served).await;
    assert_eq!((&*scenes[0].name, &*chosen), ("scene", "scene"));
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/config/scenes");
    assert_eq!(
        scenes.len(),
        1 + (std::fs::read_dir(examples).unwrap().flatten())
            .filter(|it| it.path().extension().unwrap() == "toml")
            .count()
    );
    // The browser tests start the CAD examples, which take long to mesh.
    for example in scenes[1..]
        .iter()
        .filter(|it| !["bay", "gearbox"].contains(&&*it.name))
    {
        assert!(!example.summary.is_empty(), "{example:?}");
        choose(&served, &example.name).await.unwrap();
        assert_eq!(list(&served).await.chosen, example.name);
        let names = served.names().await;
        assert_ne!(names, ["cube", "floor"]);
        served.reset().await;
        assert_eq!(served.names().await, names);
    }
    assert_refused(
        choose(&served, "../scene").await,
        Code::NotFound,
        &["scene"],
    );
    choose(&served, "scene").await.unwrap();
    assert_eq!(served.names().await, ["cube", "floor"]);
}

#[tokio::test]
async fn choosing_a_scene_ends_the_force_of_a_hand_on_a_tool() {
    let served = Served::start(WALL).await;
    let mut device = Device::holding(&served, "hand").await;
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
    choose(&served, "peg-in-hole").await.unwrap();
    let (last, end) = device.end().await;
    assert_eq!(last.force(), [0.0; 3]);
    assert_refused(end, Code::Aborted, &["another scene", "attach again"]);
    let peg = Device::holding(&served, "peg").await.attached.pose;
    assert_near(position(peg), [0.0, 0.0, 0.01], 1e-12);
}

#[tokio::test]
async fn an_added_tool_stays_where_it_is_left_and_its_successor_is_not_the_old_devices() {
    let served = Served::start(WALL).await;
    let (start, goal) = ([0.1, 0.0, 0.1], [0.1, 0.05, 0.1]);
    let fixed = served.edit([new_tool("part", Motion::Static, start)]).await;
    assert_refused(fixed, Code::FailedPrecondition, &["dynamic"]);
    let twin = served
        .edit([new_tool("hand", Motion::Dynamic, start)])
        .await;
    assert_refused(twin, Code::AlreadyExists, &["tool"]);
    let part = |name| [new_tool(name, Motion::Dynamic, start)];
    served.edit(part("part")).await.unwrap();
    served.run_for(100).await;
    assert_near(position(served.body("part").await.pose), start, 1e-12);

    let mut device = Device::holding(&served, "part").await;
    let arrived = |it: &Feedback| distance(position(it.proxy), goal) < 1e-6;
    device.hold(goal, arrived).await;
    served.edit([remove("part")]).await.unwrap();
    device.go(goal).await;
    served.edit(part("other")).await.unwrap();
    let is_empty = |it: &Feedback| it.says(Reason::NothingHeld);
    device.hold(goal, is_empty).await;
    served.run_for(100).await;
    assert_near(position(served.body("other").await.pose), start, 1e-12);
}

#[tokio::test]
async fn a_clearance_with_no_second_body_is_to_the_nearest_that_is_not_ignored() {
    let sleeve = "[[body]]\nname = 'sleeve'\nshape = { type = 'sphere', radius = 0.012 }
        position = [0, 0, 0.02]\n[[ignore]]\nbodies = ['sleeve', 'cube']\nwhen = 'always'";
    let served = Served::start(&format!("{WALL}{sleeve}")).await;
    for (name, x, nearest, gap) in [("far", 0.2, "floor", 0.01), ("near", 0.024, "near", 0.004)] {
        let added = add(name, Motion::Static, [x, 0.0, 0.02]);
        served.edit([added]).await.unwrap();
        let (first, second) = ("cube".into(), String::new());
        let request = MeasureClearanceRequest { first, second };
        let found = served.scene().measure_clearance(request).await.unwrap();
        assert_eq!(found.get_ref().second, nearest);
        assert!((found.get_ref().distance - gap).abs() < 1e-12);
    }
}

/// A process that is killed when dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::test]
async fn the_demos_arm_gives_way_to_a_visitor_and_comes_back_with_its_scene() {
    let folder = Folder::new();
    let mut command = folder.command("demo --realtime false --http 127.0.0.1:0");
    let mut demo = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(demo.0.stdout.take().unwrap()).lines();
    let first = lines.next().unwrap().unwrap();
    drop(lines);
    let address = first.split(' ').find(|word| word.contains(':')).unwrap();
    let endpoint = Endpoint::from_shared(format!("http://{}", address.trim_end_matches('.')));
    let endpoint = endpoint.unwrap();
    let scene = scene_client::SceneClient::new(endpoint.connect().await.unwrap());
    let is_held = async || {
        let described = scene.clone().describe_scene(DescribeSceneRequest {}).await;
        described.unwrap().get_ref().tools[0].held
    };
    eventually(async || is_held().await.then_some(())).await;

    let mut visitor = Device::attach(&endpoint, tool("")).await.unwrap();
    visitor.send(couple_request::Request::Grab(Grab {
        body: "peg".into(),
        ..Grab::default()
    }));
    eventually(async || {
        visitor.go([0.0, 0.0, 0.03]).await;
        (!is_held().await).then_some(())
    })
    .await;
    drop(visitor);
    for names in [&["peg-in-hole"][..], &["gear-pair", "peg-in-hole"]] {
        for &name in names {
            let request = ChooseSceneRequest { name: name.into() };
            scene.clone().choose_scene(request).await.unwrap();
        }
        eventually(async || is_held().await.then_some(())).await;
    }
}

#[tokio::test]
async fn a_links_clearance_is_not_to_a_body_that_it_is_jointed_to() {
    let served = Served::start(WALL).await;
    choose(&served, "slider-crank").await.unwrap();
    let (first, second) = ("rod".into(), String::new());
    let request = MeasureClearanceRequest { first, second };
    let found = served.scene().measure_clearance(request).await.unwrap();
    assert_eq!(found.get_ref().second, "bed");
}
