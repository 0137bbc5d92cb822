//! A server is safe to expose: it serves only those whom it knows, as far as their roles and its
//! limits allow, and tells nobody a secret.

mod calls;
mod commands;
mod elsewhere;
mod files;
mod limits;

use std::process::Command;

use prost::Message;
use prost_types::FileDescriptorSet;
use tokio_stream::Stream;
use tonic::client::Grpc;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Request, Status, Streaming};
use tonic_prost::ProstCodec;

use crate::harness::Folder;
use crate::harness::served::{Served, WALL};

const ROLES: [&str; 3] = ["watch", "touch", "edit"];
const TOKENS: &str = "--tokens tokens.toml";
const TLS: &str = "--tls-cert server.pem --tls-key server.key";
const MUTUAL_TLS: &str = "--tls-cert server.pem --tls-key server.key --tls-client-ca ca.pem";
const STATUS: &str = "/tangere.v1.Monitor/GetStatus";
const WATCH: &str = "/tangere.v1.Scene/Watch";

/// A scene; a file named after each role, with its token; certificates for `server` and `arm`; and
/// in `other/`, one for `arm` from another authority.
fn keyed() -> Folder {
    let folder = Folder::new();
    folder.write("scene.toml", WALL);
    for role in ROLES {
        let made = folder.run(&format!("token {role} --role {role} {TOKENS}"));
        folder.write(role, made.succeeded().stdout);
    }
    std::fs::create_dir(folder.path("other")).unwrap();
    certify(&folder, ".", "server localhost 127.0.0.1");
    certify(&folder, ".", "arm");
    certify(&folder, "other", "arm");
    folder
}

fn certify(folder: &Folder, inside: &str, arguments: &str) {
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/config/deploy/make-certificate"
    );
    let mut command = Command::new(script);
    command.args(arguments.split(' '));
    let status = command.current_dir(folder.path(inside)).status().unwrap();
    assert!(status.success(), "it needs openssl");
}

async fn start(folder: Folder, arguments: &str) -> Served {
    let mut command = folder.command(arguments);
    command.env("TANGERE_REALTIME", "false");
    Served::spawn(folder, command).await
}

async fn serve(flags: &str) -> Served {
    let arguments = format!("serve scene.toml --listen 127.0.0.1:0 {flags}");
    start(keyed(), &arguments).await
}

fn token(served: &Served, role: &str) -> String {
    served.folder.read(role).trim().to_owned()
}

/// TLS, showing the certificate of this name if there is one. It connects at the first call.
fn secured(served: &Served, certificate: Option<&str>) -> Channel {
    let read = |name: &str| served.folder.read(name);
    let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read("ca.pem")));
    if let Some(name) = certificate {
        let [certificate, key] = ["pem", "key"].map(|ending| read(&format!("{name}.{ending}")));
        tls = tls.identity(Identity::from_pem(certificate, key));
    }
    let endpoint = Endpoint::from_shared(format!("https://{}", served.address)).unwrap();
    endpoint.tls_config(tls).unwrap().connect_lazy()
}

/// Begins any call. An empty `token` is none. What comes back is read as empty messages.
async fn open<T: Message + 'static>(
    channel: &Channel,
    path: &str,
    token: &str,
    messages: impl Stream<Item = T> + Send + 'static,
) -> Result<Streaming<()>, Status> {
    let mut request = Request::new(messages);
    if !token.is_empty() {
        let value = format!("Bearer {token}").parse().unwrap();
        request.metadata_mut().insert("authorization", value);
    }
    let mut client = Grpc::new(channel.clone());
    (client.ready().await).map_err(|error| Status::from_error(error.into()))?;
    let call = client.streaming(request, path.parse().unwrap(), ProstCodec::default());
    Ok(call.await?.into_inner())
}

/// Begins a call with one empty message, which is valid protobuf of every type.
async fn call(channel: &Channel, path: &str, token: &str) -> Result<Streaming<()>, Status> {
    open(channel, path, token, tokio_stream::once(())).await
}

/// Reads a call to its end.
async fn drain(call: Result<Streaming<()>, Status>) -> Result<(), Status> {
    let mut responses = call?;
    while responses.message().await?.is_some() {}
    Ok(())
}

fn descriptors() -> FileDescriptorSet {
    FileDescriptorSet::decode(tangere_proto::DESCRIPTORS).unwrap()
}
