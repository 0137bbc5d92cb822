//! The same rules hold at a relay and on the HTTP listener, and no recording holds a secret.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use tangere::Pose;
use tangere::client::{Attach, Credentials, State};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::calls::{assert_tokens_rule, every_call};
use super::{MUTUAL_TLS, ROLES, STATUS, TLS, TOKENS, call, keyed, secured, serve, start, token};
use crate::harness::assert_mentions;
use crate::harness::served::{PATIENCE, PRESSED, Served, eventually};

#[tokio::test]
async fn a_relay_shows_its_own_credentials_and_asks_for_its_clients() {
    let mut server = serve(&format!("{MUTUAL_TLS} {TOKENS} --record run.mcap")).await;
    let shown = [
        ("server-ca", "ca.pem"),
        ("client-cert", "arm.pem"),
        ("client-key", "arm.key"),
        ("token-file", "touch"),
    ];
    let flag = |(flag, name)| format!(" --{flag} {}", server.folder.path(name).display());
    let upstream = format!("{}{}", server.address, String::from_iter(shown.map(flag)));
    let own = format!("--listen 127.0.0.1:0 {TLS} {TOKENS} --cache meshes --log-level trace");
    let mut relay = start(keyed(), &format!("relay --server {upstream} {own}")).await;
    assert_tokens_rule(&relay, || secured(&relay, None)).await;

    let credentials = Credentials::new()
        .server_ca(relay.folder.path("ca.pem"))
        .token(token(&relay, "touch"));
    let link = Attach::tool("hand").connect_with(&relay.address, &credentials);
    let mut link = link.unwrap();
    let mut feel = || link.update(Pose::at(PRESSED));
    eventually(async || Some(feel()).filter(|it| it.state == State::Enabled)).await;
    let (channel, editor) = (secured(&server, Some("arm")), token(&server, "edit"));
    let reset = call(&channel, "/tangere.v1.Scene/ResetScene", &editor).await;
    reset.unwrap();

    relay.stop("TERM").await;
    server.stop("TERM").await;
    let recording = std::fs::read(server.folder.path("run.mcap")).unwrap();
    let mut kept = Vec::new();
    for message in mcap::MessageStream::new(&recording).unwrap() {
        kept.extend_from_slice(&message.unwrap().data);
    }
    let log = relay.transcript.lock().unwrap();
    let kept = String::from_utf8_lossy(&[&kept, &recording, log.as_bytes()].concat()).into_owned();
    assert_mentions(&kept, &["floor", "listening"]);
    for served in [&server, &relay] {
        for role in ROLES {
            assert!(!kept.contains(&token(served, role)[4..40]));
        }
    }
    assert!(!kept.contains("PRIVATE KEY"));
}

/// The head of the answer to one HTTP/1.1 request over TLS, in lower case. A POST is gRPC-Web.
fn https(
    served: &Served,
    address: &str,
    certified: bool,
    [line, token]: [&str; 2],
) -> io::Result<String> {
    let path = |name| served.folder.path(name);
    let certificate = |name| CertificateDer::from_pem_file(path(name)).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate("ca.pem")).unwrap();
    #[expect(deprecated, reason = "it is the provider that the server has")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let config = ClientConfig::builder_with_provider(Arc::new(provider));
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_root_certificates(roots);
    let key = PrivateKeyDer::from_pem_file(path("arm.key")).unwrap();
    let config = match certified {
        true => (config.with_client_auth_cert(vec![certificate("arm.pem")], key)).unwrap(),
        false => config.with_no_client_auth(),
    };
    let tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    let socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let mut stream = StreamOwned::new(tls, socket);
    let request = format!(
        "{line} HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\
         content-type: application/grpc-web+proto\r\ncontent-length: 5\r\n\r\n\0\0\0\0\0"
    );
    stream.write_all(request.as_bytes())?;
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.extend(byte.to_ascii_lowercase());
    }
    Ok(String::from_utf8(head).unwrap())
}

#[tokio::test]
async fn the_http_listener_has_the_same_tls_and_roles() {
    let served = serve(&format!("{MUTUAL_TLS} {TOKENS} --http 127.0.0.1:0")).await;
    let address = eventually(async || {
        let log = served.transcript.lock().unwrap();
        let rest = log.split("https://").nth(1)?;
        Some(rest.split(['"', '/']).next()?.to_owned())
    });
    let (address, watcher) = (address.await, token(&served, "watch"));
    let ask = |line: &str, token: &str| https(&served, &address, true, [line, token]).unwrap();
    for (path, rank) in every_call() {
        let line = format!("POST {path}");
        for wrong in ["", "wrong"] {
            assert_mentions(&ask(&line, wrong), &["grpc-status: 16\r"]);
        }
        if let Some(lower) = rank.checked_sub(1) {
            let lesser = token(&served, ROLES[lower]);
            assert_mentions(&ask(&line, &lesser), &["grpc-status: 7\r"]);
        }
    }
    assert!(!ask(&format!("POST {STATUS}"), &watcher).contains("grpc-status"));
    assert_mentions(&ask("GET /metrics", ""), &["http/1.1 401"]);
    assert_mentions(&ask("GET /metrics", &watcher), &["http/1.1 200"]);
    assert!(https(&served, &address, false, ["GET /metrics", &watcher]).is_err());
}
