//! The soak test's server, with TLS and tokens, and the credentials for it.

use std::fmt::Write;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use tempfile::TempDir;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use super::{DEVICES, Outcome};

/// Small, so that the server soon feels a watcher that does not read.
const WINDOW_BYTES: u32 = 64 << 10;

pub type Channel = InterceptedService<tonic::transport::Channel, Bearer>;

#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        (request.metadata_mut()).insert("authorization", self.0.clone());
        Ok(request)
    }
}

/// The server is killed when this is dropped.
pub struct Site {
    pub address: String,
    process: Child,
    folder: TempDir,
}

/// A floor, and a row of cubes 0.1 m apart, each a tool named by its number.
fn scene() -> Outcome<String> {
    let mut scene = "version = 1\n".to_owned();
    scene += "[[body]]\nname = 'floor'\nshape = { type = 'plane', size = 4 }\n";
    for index in 0..DEVICES {
        writeln!(
            scene,
            "[[body]]\nname = 'cube{index}'\nmotion = 'dynamic'\nposition = [0.{index}, 0, 0.011]
            shape = {{ type = 'box', size = [0.02, 0.02, 0.02] }}
            [[tool]]\nname = 'tool{index}'\nbody = 'cube{index}'\norder = 'first'"
        )?;
    }
    Ok(scene)
}

impl Site {
    pub fn start() -> Outcome<Self> {
        let folder = tempfile::tempdir()?;
        let command = |program: &str, arguments: &str| {
            let mut command = Command::new(program);
            command.args(arguments.split(' ')).current_dir(&folder);
            command.stderr(Stdio::inherit());
            command
        };
        let (tangere, root) = (env!("CARGO_BIN_EXE_tangere"), env!("CARGO_MANIFEST_DIR"));
        let certify = format!("{root}/config/deploy/make-certificate");
        command(&certify, "server 127.0.0.1").status()?;
        for (name, role) in [
            ("device", "touch"),
            ("watcher", "watch"),
            ("flood", "touch"),
            ("editor", "edit"),
        ] {
            let arguments = format!("token {name} --role {role} --tokens tokens.toml");
            let token = command(tangere, &arguments).output()?.stdout;
            fs::write(folder.path().join(name), token)?;
        }
        fs::write(folder.path().join("stranger"), "unknown")?;
        fs::write(folder.path().join("scene.toml"), scene()?)?;

        let serve = "serve scene.toml --listen=127.0.0.1:0 --log-format=json --log-level=info \
                     --tls-cert=server.pem --tls-key=server.key --tokens=tokens.toml";
        let mut process = command(tangere, serve).stderr(Stdio::piped()).spawn()?;
        let log = BufReader::new(process.stderr.take().ok_or("no log")?);
        let mut log = log.lines().map_while(Result::ok);
        let address = log.find_map(|line| {
            let entry = serde_json::from_str::<serde_json::Value>(&line);
            let entry = entry.inspect_err(|_| eprintln!("{line}")).ok()?;
            entry["address"].as_str().map(str::to_owned)
        });
        thread::spawn(|| log.for_each(drop));
        Ok(Self {
            address: address.ok_or("the server did not start")?,
            process,
            folder,
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A new connection, with the token of this name.
    pub async fn connect(&self, token: &str) -> Outcome<Channel> {
        let authority = Certificate::from_pem(fs::read(self.file("ca.pem"))?);
        let endpoint = Endpoint::from_shared(format!("https://{}", self.address))?
            .initial_stream_window_size(WINDOW_BYTES)
            .tls_config(ClientTlsConfig::new().ca_certificate(authority))?;
        let header = format!("Bearer {}", fs::read_to_string(self.file(token))?.trim());
        let bearer = Bearer(header.parse()?);
        Ok(InterceptedService::new(endpoint.connect().await?, bearer))
    }

    pub fn resident_mebibytes(&self) -> Outcome<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let line = status.split("VmRSS:").nth(1).ok_or("the server has died")?;
        let kibibytes = line.split_whitespace().next().unwrap_or_default();
        Ok(kibibytes.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
