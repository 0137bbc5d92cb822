//! `tangere device` gives each vendor's device the right wrench, and always leaves it at none.

mod rig;
mod stand_ins;

use std::net::TcpListener;

use rig::Vendor::{self, ForceDimension, Haply, OpenHaptics};
use rig::{Bridge, Hand};

use crate::harness::served::{Served, eventually};
use crate::harness::{Folder, assert_mentions};

const VENDORS: [Vendor; 3] = [ForceDimension, OpenHaptics, Haply];

/// A cube 1 mm from a floor, a wall in front and a wall on the left. Its springs are so soft that
/// no delay on a loaded machine lowers them.
const CORNER: &str = r#"
version = 1
skin = 1e-5

[[body]]
name = "floor"
shape = { type = "box", size = [0.2, 0.2, 0.02] }
position = [0, 0, -0.031]

[[body]]
name = "front"
shape = { type = "box", size = [0.02, 0.2, 0.2] }
position = [0.031, 0, 0]

[[body]]
name = "left"
shape = { type = "box", size = [0.2, 0.02, 0.2] }
position = [0, 0.031, 0]

[[body]]
name = "cube"
shape = { type = "box", size = [0.04, 0.04, 0.04] }
motion = "dynamic"

[[tool]]
name = "hand"
body = "cube"
order = "first"
stiffness = 10
damping = 0
angular_stiffness = 0.01
angular_damping = 0
"#;

/// Into the corner, and twisted too gently to tip the cube. So the corner pushes off centre.
const PUSH: Hand = Hand {
    moved: [0.021, 0.031, -0.041],
    turned: [0.03, -0.02, 0.05],
    ..Hand::REST
};
const FORCE: [f64; 3] = [-0.2, -0.3, 0.4];
const TORQUE: [f64; 3] = [-3e-4, 2e-4, -5e-4];
const NOTHING: [f64; 3] = [0.0; 3];

async fn pushing(vendor: Vendor, served: &Served, flags: &str) -> Bridge {
    let mut bridge = Bridge::start(vendor, served, flags);
    bridge.says("enabled: touching nothing").await;
    push(vendor, &mut bridge).await;
    bridge
}

async fn push(vendor: Vendor, bridge: &mut Bridge) {
    bridge.hold(PUSH);
    let torque = if vendor == Haply { NOTHING } else { TORQUE };
    bridge.feels(FORCE, torque).await;
}

/// The cube's position, and the vector part of its orientation.
async fn cube(served: &Served) -> [f64; 6] {
    let pose = served.body("cube").await.pose.unwrap();
    let (at, turn) = (pose.position.unwrap(), pose.orientation.unwrap());
    let [x, y, z] = [turn.x, turn.y, turn.z].map(|it| it * turn.w.signum());
    [at.x, at.y, at.z, x, y, z]
}

async fn is_at(served: &Served, expected: [f64; 6]) -> bool {
    (cube(served).await.iter().zip(expected)).all(|(it, expected)| (it - expected).abs() < 1e-4)
}

async fn assert_left_safe(vendor: Vendor, bridge: &Bridge, served: &Served) {
    assert_eq!(bridge.wrenches.last(), Some(&[0.0; 6]), "{vendor:?}");
    assert!(
        vendor == Haply
            || bridge
                .events
                .ends_with(&["force off", "closed"].map(String::from))
    );
    eventually(async || (!served.describe().await.tools[0].held).then_some(())).await;
}

#[tokio::test]
async fn an_off_centre_push_arrives_in_the_device_s_units_and_axes_and_a_signal_ends_it() {
    for (vendor, signals) in [
        (ForceDimension, ["INT", "HUP"]),
        (OpenHaptics, ["TERM", "QUIT"]),
        (Haply, ["INT", "TSTP"]),
    ] {
        for signal in signals {
            let served = Served::start(CORNER).await;
            let mut bridge = pushing(vendor, &served, "").await;
            bridge.says("enabled: in contact").await;
            bridge.signal(signal);
            assert_mentions(&bridge.ends().await.succeeded().stderr, &["zero force"]);
            assert_left_safe(vendor, &bridge, &served).await;
        }
    }
}

#[tokio::test]
async fn the_tool_starts_where_it_is_follows_at_scale_and_waits_for_the_clutch() {
    for vendor in VENDORS {
        let served = Served::start(CORNER).await;
        let mut bridge = Bridge::start(vendor, &served, "--motion-scale 2 --clutch-button 2");
        bridge.says("enabled: touching nothing").await;
        assert!(is_at(&served, [0.0; 6]).await);
        assert!(
            bridge
                .wrenches
                .as_flattened()
                .iter()
                .all(|it| it.abs() < 1e-6)
        );

        let mut hand = Hand {
            moved: [-0.01, -0.02, 0.03],
            turned: [0.02, 0.04, -0.06],
            buttons: 0b01,
            ..Hand::REST
        };
        bridge.hold(hand);
        let there = [-0.02, -0.04, 0.06, 0.01, 0.02, -0.03];
        eventually(async || is_at(&served, there).await.then_some(())).await;

        hand.buttons = 0b10;
        bridge.hold(hand);
        bridge.says("the clutch is held").await;
        hand.moved = NOTHING;
        bridge.hold(hand);
        bridge.next(1000).await;
        assert!(is_at(&served, there).await);

        hand.buttons = 0;
        bridge.hold(hand);
        let said = bridge.output().len();
        (bridge.until("return", |it| {
            it.output()[said..].contains("enabled: touching")
        }))
        .await;
        hand.moved = [0.0, 0.0, 0.01];
        bridge.hold(hand);
        let higher = [-0.02, -0.04, 0.08, 0.01, 0.02, -0.03];
        eventually(async || is_at(&served, higher).await.then_some(())).await;
    }
}

#[tokio::test]
async fn unplugging_in_contact_ends_cleanly_and_says_why() {
    for (vendor, condition, cause) in [
        (ForceDimension, "unplugged", "communication error"),
        (OpenHaptics, "unplugged", "communication error, 0x0302"),
        (Haply, "unplugged", "no longer lists it"),
        (Haply, "stuck", "silent"),
    ] {
        let served = Served::start(CORNER).await;
        let mut bridge = pushing(vendor, &served, "").await;
        bridge.hold(Hand { condition, ..PUSH });
        let outcome = bridge.ends().await;
        assert_eq!(outcome.status, Some(1));
        assert_mentions(
            &outcome.stderr,
            &["lost the", vendor.best_model(), cause, "cable"],
        );
        assert_left_safe(vendor, &bridge, &served).await;
    }
}

#[tokio::test]
async fn a_scheduler_that_stops_has_its_force_turned_off() {
    let served = Served::start(CORNER).await;
    let mut bridge = pushing(OpenHaptics, &served, "").await;
    bridge.hold(Hand {
        condition: "stuck",
        ..PUSH
    });
    assert_mentions(&bridge.ends().await.stderr, &["scheduler has stopped"]);
    assert_eq!(bridge.events, ["force on", "force off", "closed"]);
}

#[tokio::test]
async fn zeros_keep_flowing_while_the_server_is_lost_until_the_bridge_gives_up() {
    for (vendor, seconds) in [(ForceDimension, 1000), (OpenHaptics, 0), (Haply, 0)] {
        let mut served = Served::start(CORNER).await;
        let mut bridge = pushing(vendor, &served, &format!("--reconnect-seconds {seconds}")).await;
        served.stop("KILL").await;
        if seconds > 0 {
            bridge.says("disabled: the link is lost").await;
            bridge.feels(NOTHING, NOTHING).await;
            assert!(bridge.next(200).await.iter().all(|it| *it == [0.0; 6]));
            assert_eq!(bridge.events, ["watchdog on", "force on"]);
        } else {
            let outcome = bridge.ends().await;
            assert_eq!(
                (outcome.status, bridge.wrenches.last()),
                (Some(1), Some(&[0.0; 6]))
            );
            assert_mentions(&outcome.stderr, &["the server was lost"]);
        }
    }
}

#[tokio::test]
async fn a_device_that_is_not_ready_gets_no_force_moves_no_tool_and_says_why() {
    for (vendor, trip) in VENDORS
        .into_iter()
        .zip(["too fast", "too fast", "not ready"])
    {
        let served = Served::start(CORNER).await;
        let mut bridge = Bridge::with(vendor, vendor.best_model(), "uncalibrated", &served, "");
        bridge.says("no force: the device is not calibrated").await;
        bridge.hold(Hand {
            condition: "uncalibrated",
            ..PUSH
        });
        assert!(bridge.next(300).await.iter().all(|it| *it == [0.0; 6]));
        assert!(is_at(&served, [0.0; 6]).await);
        bridge.hold(Hand {
            condition: "uncalibrated",
            ..Hand::REST
        });
        bridge.next(1000).await;

        bridge.hold(Hand::REST);
        bridge.says("enabled: touching nothing").await;
        push(vendor, &mut bridge).await;
        bridge.hold(Hand {
            condition: "tripped",
            ..PUSH
        });
        bridge.says(trip).await;
        assert!(bridge.next(100).await.iter().all(|it| *it == [0.0; 6]));
        // Force that the device itself cut is not turned back on.
        assert!(bridge.events.iter().filter(|it| *it == "force on").count() <= 1);
    }
}

#[tokio::test]
async fn the_preset_follows_the_model_and_an_unknown_one_must_be_chosen() {
    let scene = CORNER.replace("order =", "max_force = 100\norder =");
    for (vendor, model, flags, expected) in [
        (
            ForceDimension,
            "omega.3",
            "",
            ["omega preset", "12 N and 0 N·m"],
        ),
        (
            ForceDimension,
            "custom",
            "--model falcon",
            ["falcon preset", "8 N and 0 N·m"],
        ),
        (
            OpenHaptics,
            "Touch",
            "--max-force 50",
            ["touch preset", "3 N and 0 N·m"],
        ),
        (
            Haply,
            "minverse",
            "--model inverse3 --max-force 2",
            ["inverse3 preset", "2 N and 0 N·m"],
        ),
    ] {
        let served = Served::start(&scene).await;
        let mut bridge = Bridge::with(vendor, model, "ready", &served, flags);
        bridge.says("enabled: touching nothing").await;
        assert_mentions(&bridge.output(), &expected);
        bridge.hold(Hand {
            turned: NOTHING,
            ..PUSH
        });
        bridge.feels(FORCE, NOTHING).await;
    }
    let served = Served::start(CORNER).await;
    for vendor in VENDORS {
        let mut bridge = Bridge::with(vendor, "novel\u{1b}", "ready", &served, "");
        let outcome = bridge.ends().await;
        outcome.refused(&["no preset", "novel", "--model"]);
        assert!(!outcome.stderr.contains('\u{1b}') && !bridge.events.contains(&"force on".into()));
    }
}

#[tokio::test]
async fn a_declared_mass_damping_and_resolution_raise_the_derived_stiffness() {
    let served = Served::start(&CORNER.replace("\nstiffness = 10\ndamping = 0", "")).await;
    let mut stiffnesses = Vec::new();
    for flags in ["", "--mass 0.5 --damping 5 --resolution 1e-5"] {
        let mut bridge = Bridge::with(ForceDimension, "omega.3", "ready", &served, flags);
        bridge.says(" N/m").await;
        let output = bridge.output();
        let before = output.split_once(" N/m").unwrap().0;
        stiffnesses.push(before.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
        bridge.signal("INT");
        bridge.ends().await.succeeded();
        eventually(async || (!served.describe().await.tools[0].held).then_some(())).await;
    }
    assert!(stiffnesses[1] > 2.0 * stiffnesses[0], "{stiffnesses:?}");
}

#[test]
fn the_newest_library_of_an_unpacked_sdk_is_found_by_its_folder() {
    let folder = Folder::new();
    ForceDimension.install(&folder, "omega.3", "ready");
    std::fs::create_dir(folder.path("sdk")).unwrap();
    folder.write("sdk/libdhd.so.3.9.1", "no library");
    std::fs::copy(
        stand_ins::library("dhd"),
        folder.path("sdk/libdhd.so.3.17.6"),
    )
    .unwrap();
    for (flags, path) in [("--library sdk", ""), ("", "absent:sdk")] {
        let mut command = folder.command(&format!("device dhd --server unix:none {flags}"));
        let said = command
            .env("LD_LIBRARY_PATH", path)
            .output()
            .unwrap()
            .stderr;
        assert_mentions(&String::from_utf8(said).unwrap(), &["tangere serve"]);
    }
}

#[test]
fn what_is_missing_is_named_with_what_to_install_or_start() {
    let run = |folder: &Folder, device: &str| folder.run(&format!("{device} --server unix:none"));
    let folder = Folder::new();
    for (vendor, other, product, function) in [
        (
            "force-dimension",
            "hd",
            "Install the Force Dimension SDK",
            "dhdOpenID",
        ),
        ("openhaptics", "dhd", "Install OpenHaptics", "hdInitDevice"),
    ] {
        run(&folder, &format!("device {vendor} --library absent.so"))
            .refused(&["absent.so", product]);
        std::fs::copy(stand_ins::library(other), folder.path("other.so")).unwrap();
        run(&folder, &format!("device {vendor} --library other.so")).refused(&[function, product]);
    }

    // The port stays this test's own, but nothing on it speaks WebSocket.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let service = listener.local_addr().unwrap();
    std::thread::spawn(move || drop(listener.accept()));
    let outcome = run(&folder, &format!("device haply --service {service}"));
    assert_eq!(outcome.status, Some(1));
    assert_mentions(&outcome.stderr, &[&service.to_string(), "Haply Hub"]);

    for vendor in VENDORS {
        for (condition, remedy) in [("unplugged", "cable"), ("ready", "tangere serve")] {
            let folder = Folder::new();
            let outcome = run(
                &folder,
                &vendor.install(&folder, vendor.best_model(), condition),
            );
            assert_eq!(outcome.status, Some(1));
            assert_mentions(&outcome.stderr, &[remedy]);
            assert!(!folder.read("log").contains("force on"));
        }
    }
}

#[tokio::test]
async fn a_gripper_or_else_a_button_closes_the_tools_jaws() {
    // The finger stops halfway, as on a part.
    let jaws = "gripper = [{ joint = 'grip', closed = -0.01, open = 0 }]
        [[body]]\nname = 'finger'\nshape = { type = 'sphere', radius = 0.005 }\nmotion = 'dynamic'\nposition = [0, 0, 0.1]
        [[joint]]\nname = 'grip'\ntype = 'slider'\nparent = 'cube'\nchild = 'finger'\nlimits = [-0.005, 0]";
    let scene = CORNER.replace("stiffness = 10\n", "stiffness = 200\n") + jaws;
    for vendor in VENDORS {
        let served = Served::start(&scene).await;
        let mut bridge = Bridge::start(vendor, &served, "");
        bridge.says("enabled").await;
        let closing = if vendor == ForceDimension { 4 } else { 2 };
        for (buttons, position) in [(closing, -0.005), (0, 0.0)] {
            bridge.hold(Hand {
                buttons,
                ..Hand::REST
            });
            eventually(async || {
                let state = served.describe().await.joints.remove(0).state?;
                ((state.axes[0].position - position).abs() < 1e-4).then_some(())
            })
            .await;
            let is_felt = |it: &mut Bridge| it.events.iter().any(|it| it == "grasp felt");
            bridge
                .until("grasp", |it| is_felt(it) == (vendor == ForceDimension))
                .await;
        }
    }
}
