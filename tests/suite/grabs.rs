//! Devices grab bodies with no jump, and feel each other.

use crate::harness::device::Device;
use crate::harness::proto::couple_request::Request;
use crate::harness::proto::couple_response::Response;
use crate::harness::proto::*;
use crate::harness::served::*;

/// Where the part floats, until gravity is turned on.
const PART: [f64; 3] = [0.2, 0.0, 0.2];
const WEIGHT: f64 = 0.981;

async fn with_a_floating_part() -> Served {
    let served = Served::start(WALL).await;
    served
        .edit([gravity(0.0), add("part", Motion::Dynamic, PART)])
        .await
        .unwrap();
    served
}

fn grab(body: &str) -> Grab {
    Grab {
        body: body.to_owned(),
        gains: Some(Gains {
            stiffness: Some(1000.0),
            ..Gains::default()
        }),
        ..Grab::default()
    }
}

async fn take(device: &mut Device, hand: [f64; 3], grab: Grab) -> Gains {
    device.go(hand).await;
    device.send(Request::Grab(grab));
    match device.notice(hand).await {
        Response::Grabbed(grabbed) => grabbed.gains.unwrap(),
        other => panic!("{other:?}"),
    }
}

fn released(body: &str, requested: bool) -> Response {
    let body = body.to_owned();
    Response::Released(Released { body, requested })
}

#[tokio::test]
async fn a_pointer_grabs_a_far_point_with_no_jump_carries_it_and_drops_it() {
    let served = with_a_floating_part().await;
    let mut pointer = Device::holding(&served, "").await;
    let hand = [0.0, 0.1, 0.3];
    let empty = pointer.engage(hand).await;
    assert!(empty.proxy.is_none() && empty.says(Reason::NothingHeld));

    let point = vector([0.01, 0.0, 0.0]);
    take(
        &mut pointer,
        hand,
        Grab {
            point,
            ..grab("part")
        },
    )
    .await;
    for _ in 0..100 {
        let feedback = pointer.go(hand).await;
        assert_near(feedback.force(), [0.0; 3], 1e-6);
        assert_near(position(feedback.grab_proxy), [0.21, 0.0, 0.2], 1e-9);
    }
    let moved = [0.0, 0.105, 0.3];
    let arrived = |it: &Feedback| distance(position(it.grab_proxy), [0.21, 0.005, 0.2]) < 1e-6;
    pointer.hold(moved, arrived).await;

    served.edit([gravity(-9.81)]).await.unwrap();
    pointer.feel(moved, [0.0; 3]).await;
    pointer.send(Request::Release(Release {}));
    assert_eq!(pointer.notice(moved).await, released("part", true));
    eventually(async || (position(served.body("part").await.pose)[2] < 0.02).then_some(())).await;
}

#[tokio::test]
async fn the_tools_wrench_and_the_grabs_are_summed() {
    let served = with_a_floating_part().await;
    let mut device = Device::holding(&served, "hand").await;
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
    let heavy = Grab {
        point: vector([0.0; 3]),
        weight_compensation: Some(0.25),
        ..grab("part")
    };
    take(&mut device, PRESSED, heavy).await;
    served.edit([gravity(-9.81)]).await.unwrap();
    let both = device
        .feel(PRESSED, [0.0, 0.0, PRESSING - 0.75 * WEIGHT])
        .await;
    assert_near(
        parts(both.wrench.unwrap().torque),
        [0.0, 0.2 * 0.75 * WEIGHT, 0.0],
        0.01,
    );
    device.send(Request::Release(Release {}));
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
}

#[tokio::test]
async fn two_force_only_hands_share_a_body_and_turn_it() {
    let served = with_a_floating_part().await;
    let (mut left, mut right) = (
        Device::holding(&served, "").await,
        Device::holding(&served, "").await,
    );
    let force_only = Grab {
        force_only: true,
        ..grab("part")
    };
    let (a, b) = ([0.19, 0.0, 0.2], [0.21, 0.0, 0.2]);
    let (gains, _) = tokio::join!(
        take(&mut left, a, force_only.clone()),
        take(&mut right, b, force_only)
    );
    assert_eq!(
        (gains.angular_stiffness, gains.angular_damping),
        (Some(0.0), Some(0.0))
    );

    // The line between the hands turns about z, and is 2 mm too long for the part.
    let (along, across) = (0.011 * 0.8, 0.011 * 0.6);
    let (a, b) = ([0.2 - along, -across, 0.2], [0.2 + along, across, 0.2]);
    tokio::join!(
        left.feel(a, [0.8, 0.6, 0.0]),
        right.feel(b, [-0.8, -0.6, 0.0])
    );
    let turn = served.body("part").await.pose.unwrap().orientation.unwrap();
    assert!((2.0 * (turn.z / turn.w).atan() - 0.6_f64.asin()).abs() < 0.02);
}

#[tokio::test]
async fn two_tools_feel_each_other() {
    let second = "[[body]]\nname = 'other'\nshape = { type = 'box', size = [0.02, 0.02, 0.02] }
        motion = 'dynamic'\nposition = [0.021, 0, 0.02]
        [[tool]]\nname = 'second'\nbody = 'other'\norder = 'first'\nstiffness = 1000";
    let served = Served::start(&format!("{WALL}{second}")).await;
    let mut left = Device::holding(&served, "hand").await;
    let mut right = Device::holding(&served, "second").await;
    // The hands overlap by 4 mm and a skin, which two springs share.
    tokio::join!(
        left.feel([0.002, 0.0, 0.02], [-2.005, 0.0, 0.0]),
        right.feel([0.018, 0.0, 0.02], [2.005, 0.0, 0.0])
    );
}

#[tokio::test]
async fn a_grab_ends_when_its_body_is_moved_removed_or_reset() {
    let served = with_a_floating_part().await;
    let mut pointer = Device::holding(&served, "").await;
    let renew = || vec![remove("part"), add("part", Motion::Dynamic, PART)];
    for edits in [vec![put("part", [0.3, 0.0, 0.2])], renew(), vec![]] {
        take(&mut pointer, PART, grab("part")).await;
        match edits.is_empty() {
            true => served.reset().await,
            false => drop(served.edit(edits).await.unwrap()),
        }
        assert_eq!(pointer.notice(PART).await, released("part", false));
        let after = pointer.go(PART).await;
        assert_near(after.force(), [0.0; 3], 1e-6);
        assert_eq!(after.grab_proxy, None);
    }
}

#[tokio::test]
async fn a_client_that_leaves_drops_what_it_grabbed() {
    let served = with_a_floating_part().await;
    let mut pointer = Device::holding(&served, "").await;
    take(&mut pointer, PART, grab("part")).await;
    served.edit([gravity(-9.81)]).await.unwrap();
    drop(pointer);
    eventually(async || (position(served.body("part").await.pose)[2] < 0.02).then_some(())).await;
}

#[tokio::test]
async fn a_bad_grab_is_declined_and_the_force_goes_on() {
    let served = with_a_floating_part().await;
    let mut device = Device::holding(&served, "hand").await;
    let (point, weight_compensation) = (vector([f64::NAN; 3]), Some(2.0));
    for (bad, code, phrase) in [
        (grab("prat"), 5, "`part`"),
        (grab("floor"), 9, "static"),
        (
            Grab {
                point,
                ..grab("part")
            },
            3,
            "point.x",
        ),
        (
            Grab {
                weight_compensation,
                ..grab("part")
            },
            3,
            "0 to 1",
        ),
        (
            Grab {
                order: 7,
                ..grab("part")
            },
            3,
            "order",
        ),
    ] {
        device.send(Request::Grab(bad));
        let notice = device.notice(PRESSED).await;
        let fits = |it: &Declined| it.code == code && it.message.contains(phrase);
        assert!(
            matches!(&notice, Response::Declined(it) if fits(it)),
            "{notice:?}"
        );
    }
    device.feel(PRESSED, [0.0, 0.0, PRESSING]).await;
}

#[tokio::test]
async fn a_rays_body_point_grabs_the_place_that_it_hit_in_any_convention() {
    let served = with_a_floating_part().await;
    let ray = CastRayRequest {
        origin: vector([0.204, -0.007, 1.0]),
        direction: vector([0.0, 0.0, -1.0]),
        ..CastRayRequest::default()
    };
    let hit = served
        .scene()
        .cast_ray(ray)
        .await
        .unwrap()
        .into_inner()
        .hit
        .unwrap();
    let [x, y, z] = parts(hit.point);
    for (preset, place) in [
        (ConventionPreset::Ros, [x, y, z]),
        (ConventionPreset::Unity, [-y, z, x]),
        (ConventionPreset::Unreal, [x, -y, z].map(|it| 100.0 * it)),
    ] {
        let mut attach = Attach::default();
        attach.convention.get_or_insert_default().set_preset(preset);
        let mut pointer = Device::attach(&served.endpoint(), attach).await.unwrap();
        let by_the_hit = Grab {
            body_point: hit.body_point,
            ..grab(&hit.body)
        };
        take(&mut pointer, [0.0; 3], by_the_hit).await;
        let held = pointer.hold([0.0; 3], |it| it.grab_proxy.is_some()).await;
        assert_near(position(held.grab_proxy), place, 1e-4);
    }
}
