//! The time from sending a sample to reading its feedback, beside a bare tonic echo.
//!
//! Both servers are processes of their own on loopback. One client samples each at 1 kHz in
//! alternate blocks, so that both meet the same machine, while its tool presses on a floor.

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use proto::couple_request::Request as Asked;
use proto::couple_response::Response as Told;
use proto::haptics_client::HapticsClient;
use proto::haptics_server::{Haptics, HapticsServer};
use proto::{CoupleRequest, CoupleResponse, Feedback};
use tangere_proto as proto;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::codegen::BoxStream;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

type Outcome<T> = Result<T, Box<dyn Error>>;

const PERIOD: Duration = Duration::from_millis(1);
/// Short enough that neither device goes stale while the other is sampled.
const BLOCK: u32 = 40;
const WARM_BLOCKS: usize = 20;
const BLOCKS: usize = 125;
/// The most that Tangere's median may be, as a multiple of the echo's.
const TARGET: f64 = 2.0;

const SCENE: &str = r#"
version = 1

[[body]]
name = "floor"
shape = { type = "plane", size = 1 }

[[body]]
name = "cube"
shape = { type = "box", size = [0.02, 0.02, 0.02] }
motion = "dynamic"
position = [0, 0, 0.02]

[[tool]]
name = "hand"
body = "cube"
order = "first"
"#;

/// Answers each sample with feedback of about the usual size, and does nothing else.
struct Echo;

#[tonic::async_trait]
impl Haptics for Echo {
    type CoupleStream = BoxStream<CoupleResponse>;

    async fn couple(
        &self,
        request: Request<Streaming<CoupleRequest>>,
    ) -> Result<Response<Self::CoupleStream>, Status> {
        let answers = request.into_inner().map(|request| {
            let response = match request?.request {
                Some(Asked::Sample(sample)) => Some(Told::Feedback(Feedback {
                    sequence: sample.sequence,
                    proxy: sample.pose,
                    ..Feedback::default()
                })),
                _ => None,
            };
            Ok(CoupleResponse { response })
        });
        Ok(Response::new(Box::pin(answers)))
    }
}

async fn serve_echo() -> Outcome<()> {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())?.with_nodelay(Some(true));
    eprintln!(r#"{{"address": "{}"}}"#, incoming.local_addr()?);
    let server = tonic::transport::Server::builder().add_service(HapticsServer::new(Echo));
    Ok(server.serve_with_incoming(incoming).await?)
}

/// A server's process, killed when dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A server, and a stream attached to it.
struct Subject {
    outbox: mpsc::Sender<CoupleRequest>,
    inbox: Streaming<CoupleResponse>,
    sequence: u64,
    round_trips: Vec<Duration>,
    _process: Process,
}

impl Subject {
    async fn start(command: &mut Command) -> Outcome<Self> {
        let mut process = Process(command.stderr(Stdio::piped()).spawn()?);
        let log = BufReader::new(process.0.stderr.as_mut().ok_or("no log")?);
        let address = log.lines().map_while(Result::ok).find_map(|line| {
            let entry: serde_json::Value = serde_json::from_str(&line).unwrap_or_default();
            if entry["level"] == "WARN" || entry.is_null() {
                eprintln!("{line}");
            }
            Some(format!("http://{}", entry["address"].as_str()?))
        });
        let mut client = HapticsClient::connect(address.ok_or("a server did not start")?).await?;
        let (outbox, requests) = mpsc::channel(1);
        let request = Some(Asked::Attach(proto::Attach {
            tool: "hand".to_owned(),
            ..Default::default()
        }));
        outbox.send(CoupleRequest { request }).await?;
        let inbox = client.couple(ReceiverStream::new(requests)).await?;
        Ok(Self {
            outbox,
            inbox: inbox.into_inner(),
            sequence: 0,
            round_trips: Vec::new(),
            _process: process,
        })
    }

    async fn sample_block(&mut self) -> Outcome<()> {
        let start = Instant::now();
        for index in 1..=BLOCK {
            // Blocking is exact, and this thread has nothing else to do.
            std::thread::sleep((start + PERIOD * index).saturating_duration_since(Instant::now()));
            let sent = Instant::now();
            self.exchange().await?;
            self.round_trips.push(sent.elapsed());
        }
        Ok(())
    }

    async fn exchange(&mut self) -> Outcome<()> {
        self.sequence += 1;
        let (x, y, z) = (0.01 * (self.sequence as f64 * 0.003).sin(), 0.0, 0.008);
        let pose = proto::Pose {
            position: Some(proto::Vector3 { x, y, z }),
            orientation: Some(proto::Quaternion {
                w: 1.0,
                ..Default::default()
            }),
        };
        let request = Some(Asked::Sample(proto::DeviceSample {
            sequence: self.sequence,
            pose: Some(pose),
            ..Default::default()
        }));
        self.outbox.send(CoupleRequest { request }).await?;
        loop {
            match self
                .inbox
                .message()
                .await?
                .ok_or("the stream ended")?
                .response
            {
                Some(Told::Feedback(it)) if it.sequence == self.sequence => return Ok(()),
                _ => {}
            }
        }
    }

    /// Prints a row of percentiles, and gives the median in µs.
    fn report(mut self, name: &str) -> f64 {
        let mut measured = self.round_trips.split_off(WARM_BLOCKS * BLOCK as usize);
        measured.sort_unstable();
        let [p50, p99, p999] = [500, 990, 999]
            .map(|thousandths| measured[measured.len() * thousandths / 1000].as_secs_f64() * 1e6);
        println!("{name:<12}{p50:>8.0}{p99:>8.0}{p999:>8.0}");
        p50
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<ExitCode> {
    if std::env::args().any(|argument| argument == "--echo") {
        return serve_echo().await.map(|()| ExitCode::SUCCESS);
    }
    let scene = tempfile::NamedTempFile::with_suffix(".toml")?;
    std::fs::write(&scene, SCENE)?;
    let mut serve = Command::new(env!("CARGO_BIN_EXE_tangere"));
    serve.arg("serve").arg(scene.path());
    serve.args([
        "--listen=127.0.0.1:0",
        "--log-format=json",
        "--log-level=info",
    ]);
    let mut echo = Subject::start(Command::new(std::env::current_exe()?).arg("--echo")).await?;
    let mut tangere = Subject::start(&mut serve).await?;
    for _ in 0..WARM_BLOCKS + BLOCKS {
        echo.sample_block().await?;
        tangere.sample_block().await?;
    }
    println!("{:<12}{:>8}{:>8}{:>8}", "µs", "p50", "p99", "p99.9");
    let floor = echo.report("tonic echo");
    let ratio = tangere.report("tangere") / floor;
    println!("median round trip: {ratio:.2} times the echo's; the target is at most {TARGET}");
    Ok(ExitCode::from(u8::from(ratio > TARGET)))
}
