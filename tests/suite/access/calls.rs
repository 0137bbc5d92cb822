//! Every call that the protocol has, with every kind of credential.

use std::collections::BTreeSet;

use prost::Message;
use prost_types::FileDescriptorSet;
use prost_types::field_descriptor_proto::Type;
use tonic::Code;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::{MUTUAL_TLS, ROLES, STATUS, TLS, TOKENS, call, descriptors, secured, serve, token};
use crate::harness::served::{Served, assert_refused};

/// The path of each call, ours and the standard ones, with the rank of the role that the manual
/// gives it. A call that is added to `proto/` is tested here with no further word.
pub(super) fn every_call() -> Vec<(String, usize)> {
    let standard = [
        tonic_health::pb::FILE_DESCRIPTOR_SET,
        tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
        tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
    ];
    let standard = standard.map(|bytes| FileDescriptorSet::decode(bytes).unwrap());
    let manual = include_str!("../../../docs/reference/security.md");
    let row = |role| (manual.lines()).find(|line| line.starts_with(&format!("| `{role}` |")));
    let rows = ROLES.map(|role| row(role).unwrap());
    let mut calls = Vec::new();
    for file in (standard.into_iter().chain([descriptors()])).flat_map(|set| set.file) {
        for service in &file.service {
            for method in &service.method {
                let (service, method) = (service.name(), method.name());
                let name = format!("`{service}.{method}`");
                let rank = rows.iter().position(|row| row.contains(&name));
                let rank = rank
                    .unwrap_or_else(|| panic!("docs/reference/security.md gives {name} no role"));
                calls.push((format!("/{}.{service}/{method}", file.package()), rank));
            }
        }
    }
    assert!(calls.len() > 20);
    calls
}

/// Makes every call with a credential of this rank.
async fn assert_role(channel: &Channel, token: &str, rank: usize) {
    for (path, needed) in every_call() {
        let outcome = call(channel, &path, token).await;
        if rank < needed {
            assert_refused(outcome, Code::PermissionDenied, &[&path, ROLES[needed]]);
        } else if let Err(status) = outcome {
            // The service itself may dislike an empty request.
            let barred = [Code::Unauthenticated, Code::PermissionDenied].contains(&status.code());
            let unlisted = status.message().contains("no such call");
            let undelivered = std::error::Error::source(&status).is_some();
            assert!(!barred && !unlisted && !undelivered, "{path}: {status:?}");
        }
    }
}

/// Walks a server that has tokens.
pub(super) async fn assert_tokens_rule(served: &Served, connect: impl Fn() -> Channel) {
    let real = token(served, "edit");
    let file = served.folder.read("tokens.toml");
    let digest = file.rsplit('"').nth(1).unwrap();
    for wrong in ["", &real[..real.len() - 1], &real.to_uppercase(), digest] {
        let channel = connect();
        for (path, _) in every_call() {
            let outcome = call(&channel, &path, wrong).await;
            assert_refused(outcome, Code::Unauthenticated, &["token"]);
        }
    }
    // One connection for all: a call gains nothing from the one before it.
    let channel = connect();
    for (rank, role) in ROLES.into_iter().enumerate().rev() {
        assert_role(&channel, &token(served, role), rank).await;
    }
    let unlisted = call(&channel, "/tangere.v1.Scene/Unlisted", &real).await;
    assert_refused(unlisted, Code::Unimplemented, &["no such call"]);
    assert_refused(call(&channel, STATUS, "").await, Code::Unauthenticated, &[]);
}

#[tokio::test]
async fn a_missing_wrong_or_lesser_token_is_refused_on_every_call_and_never_logged() {
    let flags = format!("{TLS} {TOKENS} --listen unix:socket --log-level trace");
    let mut served = serve(&flags).await;
    assert_tokens_rule(&served, || secured(&served, None)).await;
    assert_tokens_rule(&served, || served.unix_endpoint().connect_lazy()).await;
    let secret = token(&served, "edit");
    assert!(call(&served.channel, STATUS, &secret).await.is_err());

    assert_eq!(served.logged("refused")["peer"], "127.0.0.1");
    assert_eq!(served.stop("TERM").await, Some(0));
    let log = served.transcript.lock().unwrap().to_lowercase();
    let key = served.folder.read("server.key").to_lowercase();
    let tokens = ROLES.map(|role| token(&served, role));
    for secret in tokens.iter().map(|it| &it[4..40]).chain(key.lines().nth(2)) {
        assert!(!log.contains(secret));
    }
}

#[tokio::test]
async fn a_missing_foreign_or_lesser_certificate_is_refused_on_every_call() {
    for (flag, rank) in [("--certificate-role watch", 0), ("", 1)] {
        let served = serve(&format!("{MUTUAL_TLS} {flag}")).await;
        assert_role(&secured(&served, Some("arm")), "", rank).await;
        // The last is from the right authority, but is not a client's.
        for certificate in [None, Some("other/arm"), Some("server")] {
            let channel = secured(&served, certificate);
            for (path, _) in every_call().into_iter().filter(|it| it.1 == rank) {
                let status = call(&channel, &path, "").await.unwrap_err();
                assert!(std::error::Error::source(&status).is_some(), "{status:?}");
            }
        }
    }
}

#[tokio::test]
async fn with_both_kinds_of_credential_each_is_needed() {
    let served = serve(&format!("{MUTUAL_TLS} {TOKENS}")).await;
    assert_tokens_rule(&served, || secured(&served, Some("arm"))).await;
    let secret = token(&served, "edit");
    assert!(
        call(&secured(&served, None), STATUS, &secret)
            .await
            .is_err()
    );
}

#[tokio::test]
async fn the_health_port_answers_probes_and_nothing_else() {
    let served = serve(&format!(
        "{MUTUAL_TLS} {TOKENS} --health-listen unix:probes"
    ))
    .await;
    let address = format!("unix:{}", served.folder.path("probes").display());
    let channel = Endpoint::from_shared(address).unwrap().connect_lazy();
    let mut health = HealthClient::new(channel.clone());
    let reply = health.check(HealthCheckRequest::default()).await.unwrap();
    assert_eq!(reply.get_ref().status(), ServingStatus::Serving);
    for (path, _) in every_call() {
        if !path.starts_with("/grpc.health.") {
            let outcome = call(&channel, &path, &token(&served, "edit")).await;
            assert_refused(outcome, Code::Unimplemented, &[]);
        }
    }
    // A probe's call holds no place, so those who watch there cannot crowd a probe out.
    let mut watches = Vec::new();
    for _ in 0..40 {
        let address = format!("unix:{}", served.folder.path("probes").display());
        let channel = Endpoint::from_shared(address).unwrap().connect_lazy();
        let watch = call(&channel, "/grpc.health.v1.Health/Watch", "").await;
        watches.push(watch.unwrap());
    }
}

#[test]
fn no_request_has_a_field_for_a_path() {
    let files = descriptors().file;
    let methods = files.iter().flat_map(|it| &it.service);
    let mut waiting = Vec::from_iter(methods.flat_map(|it| &it.method).map(|it| it.input_type()));
    let mut seen = BTreeSet::new();
    while let Some(name) = waiting.pop().and_then(|it| it.rsplit('.').next()) {
        let mut messages = files.iter().flat_map(|it| &it.message_type);
        let message = messages.find(|it| it.name() == name).unwrap();
        for field in message
            .field
            .iter()
            .filter(|it| seen.insert((name, it.name())))
        {
            let words = [
                "path",
                "file",
                "filename",
                "folder",
                "directory",
                "url",
                "uri",
            ];
            let suspect = field.name().split('_').any(|word| words.contains(&word));
            match field.r#type() {
                Type::Message => waiting.push(field.type_name()),
                Type::String => assert!(!suspect, "{name}.{}", field.name()),
                _ => {}
            }
        }
    }
    assert!(seen.contains(&("MeshChunk", "name")) && seen.len() > 100);
}
