//! A relay stands in for its server, and a follower is given every tick. The physics of both is
//! tested in `src/server/relay`, on a simulated clock.

use tangere::client::{Credentials, ErrorKind, Follower, State};
use tonic::Code;

use crate::harness::Folder;
use crate::harness::device::{Device, tool};
use crate::harness::proto::add_body::Surface;
use crate::harness::proto::teleoperation_client::TeleoperationClient;
use crate::harness::proto::*;
use crate::harness::served::*;

async fn relay_in(folder: Folder, server: &str, flags: &str) -> Served {
    let listen = "--listen 127.0.0.1:0 --realtime false";
    let command = folder.command(&format!("relay --server {server} {listen} {flags}"));
    Served::spawn(folder, command).await
}

pub(crate) async fn relay(server: &Served) -> Served {
    relay_in(Folder::new(), &server.address, "--cache meshes").await
}

/// Waits for an attachment that the server allows.
pub(crate) async fn holding(served: &Served, name: &str) -> Device {
    eventually(async || Device::attach(&served.endpoint(), tool(name)).await.ok()).await
}

#[tokio::test]
async fn a_device_feels_the_servers_scene_and_moves_its_tool_through_a_relay() {
    let server = Served::start(WALL).await;
    let mut relay = relay(&server).await;
    let unknown = Device::attach(&relay.endpoint(), tool("hnad")).await;
    assert_refused(unknown, Code::NotFound, &["hand"]);
    let direct = Device::holding(&server, "hand").await;
    let taken = Device::attach(&relay.endpoint(), tool("hand")).await;
    assert_refused(taken, Code::FailedPrecondition, &["another client"]);
    drop(direct);

    let mut device = holding(&relay, "hand").await;
    let feedback = device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
    assert!(feedback.relay.unwrap().round_trip_seconds > 0.0);
    let taken = Device::attach(&server.endpoint(), tool("hand")).await;
    assert_refused(taken, Code::FailedPrecondition, &["another client"]);
    eventually(async || {
        device.go(PRESSED).await;
        let cube = position(server.body("cube").await.pose);
        let state = server.status().await.devices[0].state();
        (distance(cube, [0.0, 0.0, 0.01001]) < 1e-5 && state == DeviceState::Enabled).then_some(())
    })
    .await;

    drop(device);

    // A mesh that is too large to hash at once, and that takes many chunks.
    let mut text = String::new();
    for index in 0..21_000 {
        let x = 0.09 + 1e-6 * f64::from(index);
        text += &format!("v {x} -0.1 0.005\nv {x} 0.1 0.005\nv {x} 0 0.5\nf -1 -2 -3\n");
    }
    let upload = server.upload(["fins", "obj", "m"], text.as_bytes()).await;
    let fins = Surface::Mesh(upload.unwrap().name);
    let edit = shaped("fins", Motion::Static, [0.0; 3], fins);
    server.edit([edit]).await.unwrap();
    let is_large = |line: serde_json::Value| line["triangles"] == 21_000;
    assert!(is_large(relay.logged("the meshes are here")));
    let mut device = holding(&relay, "hand").await;
    device.feel([0.081, 0.0, 0.02], [-1.01, 0.0, 0.0]).await;

    // The relay's own clients cannot reach the server's scene through it.
    assert_refused(relay.edit([gravity(0.0)]).await, Code::Unimplemented, &[]);
    assert_eq!(relay.stop("TERM").await, Some(0));
    holding(&server, "hand").await;
}

#[tokio::test]
async fn a_relay_outlives_its_server_and_keeps_its_meshes() {
    let folder = Folder::new();
    let (socket, cache) = (folder.path("far"), folder.path("meshes"));
    let (address, cache) = (format!("unix:{}", socket.display()), cache.display());
    let serve = async |scene: &str| Served::with(scene, &format!("--listen {address}")).await;
    let server = serve(WALL).await;
    let relay = relay_in(Folder::new(), &address, &format!("--cache {cache}")).await;
    let mut device = holding(&relay, "hand").await;
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;

    drop(server);
    let lost = |it: &Feedback| it.says(Reason::ServerUnreachable) && it.force() == [0.0; 3];
    device.hold(PRESSED, lost).await;
    let server = serve(WALL).await;
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;

    drop(server);
    let _server = serve(&WALL.replace("1e-5", "1e-4")).await;
    assert_eq!(relay.logged("the meshes are here")["cached"], 2);
    relay.logged("listening");
    assert_eq!(device.end().await.0.force(), [0.0; 3]);
    let mut device = holding(&relay, "hand").await;
    device.feel(PRESSED, [0.0, 0.0, 2.1]).await;
}

#[tokio::test]
async fn a_relay_runs_with_the_cache_turned_off() {
    let (server, folder) = (Served::with(WALL, "").await, Folder::new());
    let place = folder.path("");
    let relay = relay_in(folder, &server.address, "").await;
    holding(&relay, "hand").await;
    assert_eq!(std::fs::read_dir(place).unwrap().count(), 0);
}

#[tokio::test]
async fn a_relay_needs_a_server_that_lets_it_touch() {
    let folder = Folder::new();
    for role in ["watch", "touch"] {
        let made = folder.run(&format!("token {role} --role {role} --tokens tokens.toml"));
        folder.write(role, made.succeeded().stdout);
    }
    let tokens = format!("--tokens {}", folder.path("tokens.toml").display());
    let server = Served::with(WALL, &tokens).await;
    let command = format!("relay --server {} --cache meshes", server.address);
    folder.run(&command).refused(&["token"]);
    (folder.run(&format!("{command} --token-file watch"))).refused(&["touch"]);
    let exposed = format!("{command} --token-file touch --listen 0.0.0.0:0 --realtime false");
    folder.run(&exposed).refused(&["--insecure"]);
    let absent = folder.run("relay --server unix:nobody --cache meshes");
    assert_eq!(absent.status, Some(1));
    assert!(absent.stderr.contains("cannot reach unix:nobody"));
    (folder.run("relay --server unix:nobody --cache touch/meshes")).refused(&["--cache"]);

    let relay = relay_in(folder, &server.address, "--cache meshes --token-file touch").await;
    holding(&relay, "hand").await;
}

#[tokio::test]
async fn a_joint_that_comes_and_goes_is_followed_through_a_relay() {
    let server = Served::start(WALL).await;
    let relay = relay(&server).await;
    let mut device = holding(&relay, "hand").await;
    let weld = edit::Edit::SetJoint(Joint {
        name: "weld".to_owned(),
        r#type: JointType::Weld.into(),
        parent: "floor".to_owned(),
        child: "sign".to_owned(),
        anchor: vector([0.3; 3]),
        ..Default::default()
    });
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
    let sign = add("sign", Motion::Dynamic, [0.3; 3]);
    server.edit([sign, weld]).await.unwrap();
    server.run_for(300).await;
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
    server.edit([remove("sign")]).await.unwrap();
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
}

#[tokio::test]
async fn a_senseless_relay_is_refused_and_its_tool_is_freed() {
    let server = Served::start(WALL).await;
    let status = Some(DeviceStatus {
        tool: "hand".to_owned(),
        ..Default::default()
    });
    let devices = vec![RelayedDevice { device: 1, status }];
    let hand = |change: fn(&mut RelayedHand)| {
        let mut hand = RelayedHand::default();
        change(&mut hand);
        hand
    };
    for (hand, field) in [
        (hand(|it| it.pose = at([f64::NAN; 3])), "pose.position"),
        (hand(|it| it.time_seconds = f64::INFINITY), "time_seconds"),
        (hand(|it| it.gains = Some(Gains::default())), "stiffness"),
        (
            hand(|it| it.grab = Some(RelayedGrab::default())),
            "stiffness",
        ),
    ] {
        let message = Uplink {
            sent_seconds: 0.0,
            devices: Some(RelayedDevices {
                devices: devices.clone(),
            }),
            hands: vec![hand],
        };
        let mut client = TeleoperationClient::new(server.channel.clone());
        let call = client.replicate(tokio_stream::iter([message])).await;
        let mut news = call.unwrap().into_inner();
        let end = eventually(async || news.message().await.err()).await;
        assert_refused::<()>(Err(end), Code::InvalidArgument, &[field]);
        assert!(server.status().await.devices.is_empty());
    }
}

#[tokio::test]
async fn a_follower_gets_every_tick_of_a_tool_that_never_enters_the_floor() {
    let server = Served::start(WALL).await;
    let (address, (felt, has_felt)) = (server.address.clone(), tokio::sync::oneshot::channel());
    let following = tokio::task::spawn_blocking(move || {
        let unknown = Follower::connect(&address, "hnad", &Credentials::new());
        assert_eq!(unknown.unwrap_err().kind(), ErrorKind::NotFound);
        let mut follower = Follower::connect(&address, "hand", &Credentials::new()).unwrap();
        let mut next = || follower.receive(PATIENCE).map(Option::unwrap);
        // A loaded machine may make it skip, but not for ever.
        let (mut last, mut run, mut has_skipped) = (next().unwrap(), 0, false);
        while run < 20 || last.state != State::Enabled || last.contacts == 0 {
            let proxy = next().unwrap();
            assert!(proxy.tick > last.tick && proxy.pose.position[2] > 0.01);
            // Only a server that has lost ticks to a loaded machine may jump.
            has_skipped |= proxy.tick > last.tick + 1;
            assert!(proxy.jumps == 0 || has_skipped);
            run = if proxy.tick == last.tick + 1 {
                run + 1
            } else {
                0
            };
            last = proxy;
        }
        felt.send(()).unwrap();
        while next().unwrap().jumps == last.jumps {}
        std::iter::repeat_with(next).find_map(Result::err).unwrap()
    });
    let mut device = Device::holding(&server, "hand").await;
    tokio::select! {
        _ = device.hold(PRESSED, |_| false) => {}
        felt = has_felt => felt.unwrap(),
    }
    server.edit([put("cube", [0.0, 0.0, 0.5])]).await.unwrap();
    server.run_for(500).await;
    server.edit([remove("cube")]).await.unwrap();
    assert_eq!(following.await.unwrap().kind(), ErrorKind::NotFound);
}

#[test]
fn the_study_of_delay_prints_a_table() {
    let folder = Folder::new();
    folder
        .run("delay-study --round-trips 0")
        .refused(&["from 1 to 1000"]);
    let table = folder
        .run("delay-study --round-trips 20 --subjects wall")
        .succeeded()
        .stdout;
    let row = table.lines().last().unwrap().split('|');
    let row = Vec::from_iter(row.filter_map(|it| it.trim().parse::<f64>().ok()));
    assert!(
        row[0] == 20.0 && row[1] > 50.0 && row[2] > 10.0 * row[1],
        "{table}"
    );
}
