//! A device gets safe, fresh force over TCP and over a Unix socket, whatever it does.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::oneshot;
use tokio_stream::StreamExt;
use tonic::Code;
use tonic::transport::Endpoint;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::harness::assert_mentions;
use crate::harness::device::{Device, tool};
use crate::harness::proto::couple_request::Request;
use crate::harness::proto::couple_response::Response;
use crate::harness::proto::*;
use crate::harness::served::*;

const PUSH: [f64; 3] = [0.0, 0.0, PRESSING];

/// Takes the tool as soon as it is free.
async fn take_over(endpoint: &Endpoint) -> Device {
    eventually(async || Device::attach(endpoint, tool("hand")).await.ok()).await
}

#[tokio::test]
async fn a_wall_is_felt_and_never_entered() {
    let served = Served::start(WALL).await;
    for endpoint in served.endpoints() {
        let mut device = take_over(&endpoint).await;
        assert_eq!(device.attached.gains.unwrap().stiffness, Some(1000.0));
        let free = device.feel(REST, [0.0; 3]).await;
        let pressed = device.feel(PRESSED, PUSH).await;
        assert_near(position(pressed.proxy), [0.0, 0.0, 0.01001], 5e-6);
        assert!(pressed.tick > free.tick && pressed.contacts > 0 && free.contacts == 0);
        assert!(pressed.contact_age_seconds > 0.0 && !pressed.unsolicited);
    }
}

#[tokio::test]
async fn attaching_inside_a_wall_starts_from_no_force_and_ends_at_the_declared_limit() {
    let served = Served::start(WALL).await;
    let limited = Attach {
        max_force: Some(3.0),
        ..tool("hand")
    };
    let mut device = Device::attach(&served.endpoint(), limited).await.unwrap();
    assert_near(position(device.attached.pose), REST, 1e-9);
    let first = device.go([0.0, 0.0, -0.02]).await;
    assert_eq!(
        (first.force(), first.state()),
        ([0.0; 3], DeviceState::Engaging)
    );
    let last = device.feel([0.0, 0.0, -0.02], [0.0, 0.0, 3.0]).await;
    assert!(last.says(Reason::ForceLimit));
}

#[tokio::test]
async fn force_fades_unasked_when_samples_stop_and_ramps_back() {
    let served = Served::start(WALL).await;
    for endpoint in served.endpoints() {
        let mut device = take_over(&endpoint).await;
        let mut last = device.feel(PRESSED, PUSH).await;
        while last.force() != [0.0; 3] {
            let next = device.feedback().await.unwrap();
            assert!(next.unsolicited && next.sequence == device.sequence);
            assert!(next.force()[2] <= last.force()[2]);
            last = next;
        }
        assert!(last.state() == DeviceState::Disabled && last.says(Reason::StalePose));
        assert_eq!(device.go(PRESSED).await.force(), [0.0; 3]);
        device.feel(PRESSED, PUSH).await;
    }
}

#[tokio::test]
async fn a_paused_device_feels_nothing_and_leaves_its_tool_behind() {
    let served = Served::start(WALL).await;
    let mut device = Device::holding(&served, "hand").await;
    device.feel(PRESSED, PUSH).await;
    device.send(Request::Pause(PauseDevice { paused: true }));
    let paused = device.hold(PRESSED, |it| it.force() == [0.0; 3]).await;
    assert!(paused.state() == DeviceState::Paused && paused.says(Reason::DevicePaused));
    let aside = [0.05, 0.0, 0.05];
    let later = device.hold(aside, |it| it.tick > paused.tick + 50).await;
    assert_near(position(later.proxy), [0.0, 0.0, 0.01], 1e-4);
    device.send(Request::Pause(PauseDevice { paused: false }));
    device
        .hold(aside, |it| distance(position(it.proxy), aside) < 1e-6)
        .await;
}

#[tokio::test]
async fn old_and_repeated_samples_get_no_answer() {
    let served = Served::start(WALL).await;
    let mut device = Device::holding(&served, "hand").await;
    device.sequence = 10;
    device.go(REST).await;
    device.sequence = 9;
    (0..2).for_each(|_| device.sample([0.3, 0.0, 0.3]));
    device.sample(REST);
    let answer = eventually(async || device.feedback().await.ok().filter(|it| !it.unsolicited));
    assert_eq!(answer.await.sequence, 12);
    let counted = async || {
        served
            .status()
            .await
            .devices
            .pop()
            .filter(|it| it.samples == 2)
    };
    assert_eq!(eventually(counted).await.ignored_samples, 2);
}

#[tokio::test]
async fn a_senseless_sample_ends_force_and_the_next_client_is_served() {
    let served = Served::start(WALL).await;
    let turned = |orientation| {
        let position = vector(REST);
        Some(Pose {
            position,
            orientation,
        })
    };
    let racing = Some(Twist {
        linear: vector([f64::NAN, 0.0, 0.0]),
        angular: None,
    });
    let samples = [
        (at([0.0, 0.0, f64::NAN]), None, "pose.position.z"),
        (at([f64::INFINITY, 0.0, 0.0]), None, "pose.position.x"),
        (at([0.0, 1e300, 0.0]), None, "pose.position.y"),
        (
            turned(Some(Quaternion::default())),
            None,
            "pose.orientation",
        ),
        (turned(None), None, "w = 1"),
        (None, None, "pose"),
        (at(REST), racing, "velocity.linear.x"),
    ];
    for (index, (pose, velocity, field)) in samples.into_iter().enumerate() {
        let endpoint = &served.endpoints()[index % 2];
        let mut device = Device::attach(endpoint, tool("hand")).await.unwrap();
        device.hold(PRESSED, |it| it.force()[2] > 0.01).await;
        device.send(Request::Sample(DeviceSample {
            sequence: u64::MAX,
            pose,
            velocity,
            ..DeviceSample::default()
        }));
        let (last, end) = device.end().await;
        assert!(last.force() == [0.0; 3] && last.says(Reason::StreamEnding));
        assert_refused(end, Code::InvalidArgument, &[field]);
    }
    Device::holding(&served, "hand")
        .await
        .feel(PRESSED, PUSH)
        .await;
}

#[tokio::test]
async fn a_bad_attachment_is_refused_with_its_remedy_and_disturbs_nobody() {
    let served = Served::start(WALL).await;
    let labelled = |label: &str, name| Attach {
        label: label.to_owned(),
        ..tool(name)
    };
    let owner = Device::attach(&served.endpoint(), labelled("left", "hand")).await;
    let mut owner = owner.unwrap();
    let negative = Attach {
        max_force: Some(-1.0),
        ..tool("")
    };
    for endpoint in served.endpoints() {
        for (attach, code, phrase) in [
            (tool("hnad"), Code::NotFound, "`hand`"),
            (tool("hand"), Code::FailedPrecondition, "`left`"),
            (labelled(&"x".repeat(129), ""), Code::InvalidArgument, "128"),
            (negative.clone(), Code::InvalidArgument, "max_force"),
        ] {
            assert_refused(Device::attach(&endpoint, attach).await, code, &[phrase]);
            owner.go(REST).await;
        }
        let unattached = Device::open(&endpoint, Request::Release(Release {})).await;
        assert_refused(unattached, Code::InvalidArgument, &["attach"]);
    }
    owner.send(Request::Attach(tool("hand")));
    assert!(matches!(owner.notice(REST).await, Response::Declined(_)));
    assert_near(position(owner.go(REST).await.proxy), REST, 1e-9);
}

#[tokio::test]
async fn the_seventeenth_device_is_refused() {
    let served = Served::start(WALL).await;
    let mut devices = Vec::new();
    for _ in 0..16 {
        devices.push(Device::holding(&served, "").await);
        devices.iter_mut().for_each(|device| device.sample(REST));
    }
    let extra = Device::attach(&served.endpoint(), tool("hand")).await;
    assert_refused(extra, Code::ResourceExhausted, &["16 devices"]);
    devices.pop();
    take_over(&served.endpoint()).await;
}

#[tokio::test]
async fn a_slow_reader_gets_fresh_force_and_no_backlog() {
    const SAMPLES: u64 = 3000;
    let served = Served::start(WALL).await;
    let acknowledging = Attach {
        max_unread: 2,
        ..tool("hand")
    };
    for endpoint in served.endpoints() {
        // What a client's own window holds is beyond the server's reach, unless it acknowledges.
        let narrow = endpoint.clone().initial_stream_window_size(1024);
        for (endpoint, attach, most) in [
            (narrow, tool("hand"), 150),
            (endpoint, acknowledging.clone(), 4),
        ] {
            let attach = async || Device::attach(&endpoint, attach.clone()).await.ok();
            let mut device = eventually(attach).await;
            for _ in 0..SAMPLES / 10 {
                (0..10).for_each(|_| device.sample(REST));
                tokio::time::sleep(std::time::Duration::from_micros(100)).await;
            }
            let heard = async || {
                served
                    .status()
                    .await
                    .devices
                    .pop()
                    .filter(|it| it.samples == SAMPLES)
            };
            assert!(eventually(heard).await.dropped_feedback > SAMPLES - 150);
            let mut stale = 0;
            while device.read < SAMPLES {
                stale += u32::from(!device.feedback().await.unwrap().unsolicited);
                device.sample(REST);
            }
            assert!(stale <= most, "{stale} old answers came first");
        }
    }
}

#[tokio::test]
async fn a_client_that_stays_silent_loses_its_tool() {
    let served = Served::start(WALL).await;
    let mut device = Device::holding(&served, "hand").await;
    device.go(REST).await;
    assert_refused(
        device.end().await.1,
        Code::DeadlineExceeded,
        &["attach again"],
    );
    Device::holding(&served, "hand").await;
}

#[tokio::test]
async fn a_peer_that_vanishes_is_cut_off_by_keepalives() {
    let served = Served::with(WALL, "--keepalive-seconds 1").await;
    let cable = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Endpoint::from_shared(format!("http://{}", cable.local_addr().unwrap()));
    let mut server = TcpStream::connect(&served.address).await.unwrap();
    let (unplug, unplugged) = oneshot::channel::<()>();
    let carry = async {
        let mut client = cable.accept().await.unwrap().0;
        tokio::select! {
            _ = tokio::io::copy_bidirectional(&mut client, &mut server) => panic!("closed early"),
            _ = unplugged => {}
        }
        // Neither end is told. This returns only when the server hangs up.
        let hung_up = tokio::time::timeout(PATIENCE, async {
            tokio::io::copy(&mut server, &mut tokio::io::sink()).await
        });
        assert!(hung_up.await.is_ok());
    };
    let hold = async {
        let mut device = Device::attach(&endpoint.unwrap(), tool("hand"))
            .await
            .unwrap();
        device.go(REST).await;
        drop(unplug);
        device
    };
    let _device = tokio::join!(carry, hold);
    take_over(&served.endpoint()).await;
}

#[tokio::test]
async fn a_signal_zeroes_every_force_and_ends_the_server_cleanly() {
    for signal in ["TERM", "INT"] {
        let mut served = Served::start(WALL).await;
        let mut device = Device::attach(&served.unix_endpoint(), tool("hand"))
            .await
            .unwrap();
        let _watcher = served
            .scene()
            .watch(WatchRequest { rate_hz: 0.1 })
            .await
            .unwrap();
        device.hold(PRESSED, |it| it.force()[2] > 0.01).await;
        let (status, (last, end)) = tokio::join!(served.stop(signal), device.end());
        assert_eq!((status, last.force()), (Some(0), [0.0; 3]));
        assert_refused(end, Code::Unavailable, &["shutting down"]);
        assert!(!served.folder.path("socket").exists());
    }
}

#[tokio::test]
async fn health_and_reflection_answer() {
    let served = Served::start(WALL).await;
    for endpoint in served.endpoints() {
        let channel = endpoint.connect().await.unwrap();
        for service in ["", "tangere.v1.Haptics"].map(str::to_owned) {
            let mut health = HealthClient::new(channel.clone());
            let reply = health.check(HealthCheckRequest { service }).await.unwrap();
            assert_eq!(reply.get_ref().status(), ServingStatus::Serving);
        }
        let question = tokio_stream::once(ServerReflectionRequest {
            host: String::new(),
            message_request: Some(MessageRequest::ListServices(String::new())),
        });
        let mut reflection = ServerReflectionClient::new(channel);
        let replies = reflection.server_reflection_info(question).await.unwrap();
        let listed = format!("{:?}", replies.into_inner().next().await);
        assert_mentions(
            &listed,
            &["v1.Haptics", "v1.Scene", "v1.Monitor", "v1.Health"],
        );
    }
}

#[tokio::test]
async fn a_unix_socket_takes_the_authority_that_the_c_library_sends() {
    let served = Served::start(WALL).await;
    let mut socket = UnixStream::connect(served.folder.path("socket"))
        .await
        .unwrap();
    let headers = b"@\x05:path\x04/a/b@\x0a:authority\x0crun%2Fsocket\x83\x86";
    let settings = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
    let head = [0, 0, headers.len() as u8, 1, 5, 0, 0, 0, 1];
    socket
        .write_all(&[&settings[..], &head, headers].concat())
        .await
        .unwrap();
    loop {
        let mut head = [0; 9];
        socket.read_exact(&mut head).await.unwrap();
        if head[8] == 1 {
            // The stream is answered with HEADERS, and is not reset.
            return assert_eq!(head[3], 1);
        }
        socket
            .read_exact(&mut vec![0; head[2].into()])
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn the_status_shows_the_timing_and_each_device() {
    let served = Served::with(WALL, "--rate-hz 2000").await;
    let hostile = Attach {
        label: "arm\n\x1b[2J".to_owned(),
        ..tool("hand")
    };
    let mut device = Device::attach(&served.endpoint(), hostile).await.unwrap();
    assert_eq!(served.logged("attached")["label"], r#""arm\n\u{1b}[2J""#);
    device.engage(REST).await;
    let status = served.status().await;
    assert_eq!((status.rate_hz, device.attached.rate_hz), (2000.0, 2000.0));
    for it in [status.tick_time.unwrap(), status.lateness.unwrap()] {
        assert!(
            [
                1e-9,
                it.p50_seconds,
                it.p99_seconds,
                it.p999_seconds,
                it.max_seconds
            ]
            .is_sorted()
        );
    }
    assert_eq!(status.devices[0].tool, "hand");
    assert_eq!(position(status.devices[0].pose), REST);
    assert!(served.describe().await.tools[0].held);
}
