//! A running `tangere serve`, and clients for it that know only the `.proto` files.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};

use super::proto::edit::Edit;
use super::proto::monitor_client::MonitorClient;
use super::proto::scene_client::SceneClient;
use super::proto::{self, Applied, BodyState, SceneDescription, ServerStatus};
use super::{Folder, assert_mentions};

/// Far longer than anything should take, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A 20 mm cube, 10 mm above a floor, that the tool `hand` holds with 1000 N/m and no inertia.
pub const WALL: &str = r#"
version = 1
skin = 1e-5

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
stiffness = 1000
damping = 0
angular_stiffness = 5
angular_damping = 0
"#;
/// Where the cube starts.
pub const REST: [f64; 3] = [0.0, 0.0, 0.02];
/// A hand 2 mm and one skin below where the cube can go, and the force that it feels.
pub const PRESSED: [f64; 3] = [0.0, 0.0, 0.008];
pub const PRESSING: f64 = 2.01;

/// A server on a port of its own and on a Unix socket. It is killed when dropped.
pub struct Served {
    pub folder: Folder,
    pub address: String,
    pub channel: Channel,
    process: Child,
    log: Receiver<Value>,
    /// Every line that has been logged so far.
    pub transcript: Arc<Mutex<String>>,
}

impl Served {
    pub async fn start(scene: &str) -> Self {
        Self::with(scene, "").await
    }

    pub async fn with(scene: &str, flags: &str) -> Self {
        let folder = Folder::new();
        folder.write("scene.toml", scene);
        let listen = "--listen 127.0.0.1:0 --listen unix:socket";
        let mut command = folder.command(&format!("serve scene.toml {listen} {flags}"));
        // Many servers run at once here, and would all claim the same core.
        command.env("TANGERE_REALTIME", "false");
        Self::spawn(folder, command).await
    }

    /// The first address that `command` listens on must be a TCP one.
    pub async fn spawn(folder: Folder, mut command: Command) -> Self {
        command.env("TANGERE_LOG_FORMAT", "json");
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let (sender, log) = channel();
        let transcript = Arc::new(Mutex::new(String::new()));
        let written = transcript.clone();
        std::thread::spawn(move || {
            let lines = lines.inspect(|line| written.lock().unwrap().extend(line.as_deref()));
            let entry = |line: String| serde_json::from_str(&line).unwrap_or(Value::String(line));
            (lines.map_while(Result::ok)).try_for_each(|line| sender.send(entry(line)))
        });
        let mut served = Self {
            folder,
            address: String::new(),
            channel: Endpoint::from_static("http://127.0.0.1").connect_lazy(),
            process,
            log,
            transcript,
        };
        served.address = served.logged("listening")["address"]
            .as_str()
            .unwrap()
            .into();
        served.channel = served.endpoint().connect().await.unwrap();
        served
    }

    /// Waits for the next line of the log with this message.
    pub fn logged(&self, message: &str) -> Value {
        let mut skipped = Vec::new();
        loop {
            match self.log.recv_timeout(PATIENCE) {
                Ok(entry) if entry["message"] == message => return entry,
                Ok(entry) => skipped.push(entry),
                Err(_) => panic!("the log has no {message:?}: {skipped:?}"),
            }
        }
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::from_shared(format!("http://{}", self.address)).unwrap()
    }

    pub fn unix_endpoint(&self) -> Endpoint {
        Endpoint::from_shared(format!("unix:{}", self.folder.path("socket").display())).unwrap()
    }

    /// The port, then the Unix socket.
    pub fn endpoints(&self) -> [Endpoint; 2] {
        [self.endpoint(), self.unix_endpoint()]
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.process.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Sends a signal, and gives the exit status.
    pub async fn stop(&mut self, signal: &str) -> Option<i32> {
        self.signal(signal);
        eventually(async || self.process.try_wait().unwrap())
            .await
            .code()
    }

    pub fn scene(&self) -> SceneClient<Channel> {
        SceneClient::new(self.channel.clone())
    }

    pub async fn status(&self) -> ServerStatus {
        let mut monitor = MonitorClient::new(self.channel.clone());
        let reply = monitor.get_status(proto::GetStatusRequest {}).await;
        reply.unwrap().into_inner()
    }

    pub async fn describe(&self) -> SceneDescription {
        let reply = self
            .scene()
            .describe_scene(proto::DescribeSceneRequest {})
            .await;
        reply.unwrap().into_inner()
    }

    pub async fn names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.describe().await.bodies.into_iter().map(|it| it.name));
        names.sort();
        names
    }

    pub async fn body(&self, name: &str) -> BodyState {
        let mut bodies = self.describe().await.bodies.into_iter();
        bodies.find(|it| it.name == name).unwrap().state.unwrap()
    }

    pub async fn edit(&self, edits: impl IntoIterator<Item = Edit>) -> Result<Applied, Status> {
        let edits = Vec::from_iter(edits.into_iter().map(|it| proto::Edit { edit: Some(it) }));
        let reply = self
            .scene()
            .edit_scene(proto::EditSceneRequest { edits })
            .await;
        reply.map(|it| it.into_inner())
    }

    /// Uploads a file in chunks of 1000 bytes.
    pub async fn upload(
        &self,
        [name, format, units]: [&str; 3],
        file: &[u8],
    ) -> Result<proto::Mesh, Status> {
        let chunk = |data: &[u8]| proto::MeshChunk {
            name: name.to_owned(),
            format: format.to_owned(),
            units: units.to_owned(),
            data: data.to_vec(),
            ..Default::default()
        };
        let chunks = tokio_stream::iter(Vec::from_iter(file.chunks(1000).map(chunk)));
        Ok(self.scene().upload_mesh(chunks).await?.into_inner())
    }

    pub async fn pause(&self, paused: bool) {
        let request = proto::PauseSceneRequest { paused };
        self.scene().pause_scene(request).await.unwrap();
    }

    pub async fn reset(&self) {
        let request = proto::ResetSceneRequest {};
        self.scene().reset_scene(request).await.unwrap();
    }

    /// Waits for so many more ticks.
    pub async fn run_for(&self, ticks: u64) {
        let end = self.status().await.tick + ticks;
        eventually(async || (self.status().await.tick >= end).then_some(())).await;
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Tries until there is a result.
pub async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(result) = attempt().await {
            return result;
        }
        assert!(Instant::now() < deadline, "it never happened");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Asserts a refusal with this code, and a message with each of these phrases.
#[track_caller]
pub fn assert_refused<T>(result: Result<T, Status>, code: Code, phrases: &[&str]) {
    let Err(status) = result else {
        panic!("expected {code:?} with {phrases:?}, but it was accepted");
    };
    assert_eq!(status.code(), code, "{status:?}");
    assert_mentions(status.message(), phrases);
}
