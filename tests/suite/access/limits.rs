//! Each limit refuses the one who passes it, and nobody else.

use std::time::Instant;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tonic::Code;

use super::{STATUS, TOKENS, WATCH, call, drain, open, serve, token};
use crate::harness::device::{Device, tool};
use crate::harness::proto::couple_request::Request;
use crate::harness::proto::{Attach, CoupleRequest, DeviceSample, MeshChunk, at};
use crate::harness::served::{PATIENCE, REST, Served, WALL, assert_refused, eventually};

const COUPLE: &str = "/tangere.v1.Haptics/Couple";

fn asking(request: Request) -> CoupleRequest {
    let request = Some(request);
    CoupleRequest { request }
}

#[tokio::test]
async fn open_calls_are_counted_for_each_token_over_all_its_connections() {
    let served = serve(&format!("{TOKENS} --max-calls 3")).await;
    let [watcher, other] = ["watch", "touch"].map(|role| token(&served, role));
    let watch = async |token| call(&served.endpoint().connect_lazy(), WATCH, token).await;
    let mut watches = Vec::new();
    for _ in 0..3 {
        watches.push(watch(&watcher).await.unwrap());
    }
    let refusal = watch(&watcher).await;
    assert_refused(refusal, Code::ResourceExhausted, &["3 calls", "max_calls"]);
    watch(&other).await.unwrap();
    watches.pop();
    eventually(async || watch(&watcher).await.ok()).await;
}

#[tokio::test]
async fn one_token_cannot_take_every_place() {
    let served = serve(TOKENS).await;
    let [greedy, other] = ["touch", "edit"].map(|role| token(&served, role));
    let couple = async |token| {
        let messages = tokio_stream::once(asking(Request::Attach(Attach::default())));
        let samples = tokio_stream::iter(1..).throttle(std::time::Duration::from_millis(100));
        let samples = samples.map(|sequence| {
            asking(Request::Sample(DeviceSample {
                sequence,
                pose: at(REST),
                ..Default::default()
            }))
        });
        let mut call = open(&served.channel, COUPLE, token, messages.chain(samples)).await?;
        call.message().await.map(|_| call)
    };
    let mut held = Vec::new();
    for _ in 0..12 {
        held.push(couple(&greedy).await.unwrap());
    }
    for _ in 0..48 {
        held.push(call(&served.channel, WATCH, &greedy).await.unwrap());
    }
    let watch = call(&served.channel, WATCH, &greedy).await;
    assert_refused(watch, Code::ResourceExhausted, &["48 of the server's 64"]);
    assert_refused(
        couple(&greedy).await,
        Code::ResourceExhausted,
        &["12 of the server's 16"],
    );
    call(&served.channel, WATCH, &other).await.unwrap();
    couple(&other).await.unwrap();
}

#[tokio::test]
async fn a_flood_of_calls_gains_nothing_by_reconnecting() {
    let began = Instant::now();
    let served = serve(&format!("{TOKENS} --max-calls-per-second 2")).await;
    let [flooder, other] = ["watch", "touch"].map(|role| token(&served, role));
    let ask = async |token| call(&served.endpoint().connect_lazy(), STATUS, token).await;
    let mut answered = 0;
    for _ in 0..40 {
        match ask(&flooder).await {
            Ok(_) => answered += 1,
            refusal => assert_refused(refusal, Code::ResourceExhausted, &["2 calls a second"]),
        }
    }
    // However slow the machine, it gets the rate, and two seconds' worth more.
    assert!((4..=4 + 2 * (began.elapsed().as_secs() + 1)).contains(&answered));
    ask(&other).await.unwrap();
    eventually(async || ask(&flooder).await.ok()).await;
}

#[tokio::test]
async fn a_flood_of_samples_ends_its_stream_and_frees_the_tool() {
    let served = Served::with(WALL, "--max-messages-per-second 100").await;
    let sample = |sequence| {
        asking(Request::Sample(DeviceSample {
            sequence,
            pose: at(REST),
            ..DeviceSample::default()
        }))
    };
    let first = tokio_stream::once(asking(Request::Attach(tool("hand"))));
    let flood = first.chain(tokio_stream::iter((1..5000).map(sample)));
    let end = drain(open(&served.channel, COUPLE, "", flood).await).await;
    assert_refused(end, Code::ResourceExhausted, &["100 messages a second"]);
    Device::holding(&served, "hand").await.go(REST).await;

    // Small chunks are no flood.
    let file = format!(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n{}",
        "#\n".repeat(300_000)
    );
    let mesh = served.upload(["mesh", "obj", ""], file.as_bytes()).await;
    assert_eq!(mesh.unwrap().triangles, 1);
}

#[tokio::test]
async fn a_message_that_is_too_large_is_refused() {
    let served = Served::start(WALL).await;
    let attach = asking(Request::Attach(Attach {
        label: "x".repeat(4096),
        ..Attach::default()
    }));
    let call = open(&served.channel, COUPLE, "", tokio_stream::once(attach));
    assert_refused(drain(call.await).await, Code::OutOfRange, &["4096"]);
    let chunk = tokio_stream::once(MeshChunk {
        data: vec![0; (4 << 20) + 4096],
        ..MeshChunk::default()
    });
    let call = open(&served.channel, "/tangere.v1.Scene/UploadMesh", "", chunk);
    assert_refused(call.await, Code::OutOfRange, &["4198400"]);
    served.status().await;
}

/// Reads past whatever the server says first, until it hangs up.
async fn assert_closed(mut socket: TcpStream) {
    let closed = timeout(PATIENCE, socket.read_to_end(&mut Vec::new())).await;
    assert!(closed.is_ok());
}

#[tokio::test]
async fn idle_connections_make_way_and_busy_ones_never_do() {
    let served = Served::with(WALL, "--max-connections 3").await;
    let watch = async || call(&served.endpoint().connect_lazy(), WATCH, "").await;
    let mut watches = vec![watch().await.unwrap()];
    let mut idlers = Vec::new();
    for _ in 0..20 {
        idlers.push(TcpStream::connect(&served.address).await.unwrap());
    }
    for _ in 0..2 {
        watches.push(watch().await.unwrap());
    }
    for idler in idlers {
        assert_closed(idler).await;
    }
    assert_closed(TcpStream::connect(&served.address).await.unwrap()).await;
    let cause = served.logged("refused")["cause"].to_string();
    assert!(cause.contains("max_connections"), "{cause}");
    for watch in &mut watches {
        for _ in 0..30 {
            watch.message().await.unwrap().unwrap();
        }
    }
    watches.pop();
    eventually(async || watch().await.ok()).await;
}

#[tokio::test]
async fn a_revoked_token_gives_up_its_places_though_it_neither_reads_nor_sends() {
    let served = serve(TOKENS).await;
    let [goes, stays] = ["edit", "watch"].map(|role| token(&served, role));
    // With no window, nothing can be sent to this client.
    let deaf = served
        .endpoint()
        .initial_stream_window_size(1)
        .connect_lazy();
    let mut unread = Vec::new();
    for _ in 0..48 {
        unread.push(call(&deaf, WATCH, &goes).await.unwrap());
    }
    let mut watches = Vec::new();
    for _ in 0..16 {
        watches.push(call(&served.channel, WATCH, &stays).await.unwrap());
    }
    let refused = call(&served.channel, WATCH, &stays).await;
    assert_refused(refused, Code::ResourceExhausted, &["64 watches"]);
    let silence = tokio_stream::pending::<MeshChunk>();
    let upload = open(
        &served.channel,
        "/tangere.v1.Scene/UploadMesh",
        &goes,
        silence,
    );
    let revoking = async {
        let tokens = served.folder.read("tokens.toml");
        let rest = tokens.rsplit_once("[[token]]").unwrap().0;
        served.folder.write("tokens.toml", rest);
    };
    let (upload, ()) = tokio::join!(upload, revoking);
    assert_refused(drain(upload).await, Code::Unauthenticated, &["revoked"]);
    for _ in 16..48 {
        watches.push(eventually(async || call(&served.channel, WATCH, &stays).await.ok()).await);
    }
    assert_refused(
        drain(Ok(unread.remove(0))).await,
        Code::Unauthenticated,
        &["revoked"],
    );

    std::fs::remove_file(served.folder.path("tokens.toml")).unwrap();
    assert_refused(
        drain(Ok(watches.remove(0))).await,
        Code::Unauthenticated,
        &["revoked"],
    );
}
