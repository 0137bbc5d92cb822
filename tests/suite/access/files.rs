//! The files that guard a server, and those that deploy it.

use std::time::Instant;

use tonic::Code;

use super::{
    STATUS, TLS, TOKENS, WATCH, call, certify, drain, keyed, secured, serve, start, token,
};
use crate::harness::served::assert_refused;
use crate::harness::utf16;

#[test]
fn a_bad_file_is_refused_with_a_remedy_and_a_misplaced_secret_is_not_echoed() {
    let folder = keyed();
    let (tokens, secret) = (folder.read("tokens.toml"), folder.read("edit"));
    let (secret, digest) = (secret.trim(), tokens.rsplit('"').nth(1).unwrap());
    let key = folder.read("server.key");
    let refused = |arguments: &str, phrases: &[&str]| {
        let outcome = folder.run(arguments);
        outcome.refused(phrases);
        for secret in [&secret[4..30], "a-secret", key.lines().nth(2).unwrap()] {
            assert!(!outcome.stderr.contains(secret), "{}", outcome.stderr);
        }
    };
    let serve = "serve --listen 127.0.0.1:0 --realtime false";
    for (text, phrase) in [
        (tokens.replace(digest, secret), "not the token"),
        (tokens.replace("name = \"edit", "name = \"touch"), "already"),
        (
            tokens.replace("role = \"edit", "role = \"a-secret"),
            "line 15",
        ),
        (
            tokens.replace("name = \"edit", &format!("name = \"{secret}")),
            "name",
        ),
        (format!("{tokens}secret = 'a-secret'"), "line 17"),
        (tokens.replace("version = 1", "version = 2"), "newer"),
        ("version = 1".to_owned(), "no token"),
        (secret.to_owned(), "tangere token"),
    ] {
        folder.write("bad", text);
        refused(&format!("{serve} --tokens bad"), &["bad", phrase]);
    }
    for line in ["token = 'a-secret'", &format!("max_calls = '{secret}'")] {
        folder.write("bad", format!("version = 1\n[access]\n{line}"));
        refused(&format!("{serve} --config bad"), &["bad, line 3"]);
    }
    folder.write("cut.key", key.replace("-----END", "END"));
    for (flags, phrase) in [
        ("--tls-cert server.pem", "--tls-key"),
        ("--tls-client-ca ca.pem", "--tls-cert"),
        (
            "--tls-cert server.key --tls-key server.pem",
            "no usable certificate",
        ),
        (
            "--tls-cert server.pem --tls-key cut.key",
            "no usable private key",
        ),
        (
            "--tls-cert server.pem --tls-key arm.key",
            "belongs together",
        ),
        (&format!("--tokens {secret}"), "where a path belongs"),
    ] {
        refused(&format!("{serve} {flags}"), &[phrase]);
    }
    refused(&format!("token edit --role edit {TOKENS}"), &["already"]);
    refused(&format!("token a\"b --role edit {TOKENS}"), &["no quote"]);
    assert_eq!(folder.read("tokens.toml"), tokens);
    assert!(!tokens.contains(&secret[4..]));
}

#[tokio::test]
async fn settings_name_files_beside_themselves_however_those_were_saved() {
    let folder = keyed();
    for name in ["tokens.toml", "server.pem", "server.key"] {
        let saved = utf16(&folder.read(name).replace('\n', "\r\n"));
        folder.write(&format!("other/saved-{name}"), saved);
    }
    let settings = "version = 1\nlisten = '127.0.0.1:0'\n[access]\ntokens = 'saved-tokens.toml'
        tls_cert = 'saved-server.pem'\ntls_key = 'saved-server.key'";
    folder.write("other/settings.toml", settings);
    let served = start(folder, "serve --config other/settings.toml").await;
    let (channel, secret) = (secured(&served, None), token(&served, "watch"));
    call(&channel, STATUS, &secret).await.unwrap();
    assert_refused(call(&channel, STATUS, "").await, Code::Unauthenticated, &[]);
}

#[tokio::test]
async fn changed_files_take_effect_and_disturb_only_whom_they_name() {
    let served = serve(&format!("{TLS} {TOKENS}")).await;
    let (folder, channel) = (&served.folder, secured(&served, None));
    let [stays, goes] = ["watch", "edit"].map(|role| token(&served, role));
    let began = Instant::now();
    let mut staying = call(&channel, WATCH, &stays).await.unwrap();
    let going = call(&channel, WATCH, &goes).await;
    let tokens = folder.read("tokens.toml");
    // As an editor or the kubelet does it.
    let replace = |from: &str, to: &str| std::fs::rename(folder.path(from), folder.path(to));

    folder.write("new", "not a file of tokens");
    replace("new", "tokens.toml").unwrap();
    served.logged("keeping the old tokens");
    call(&channel, STATUS, &goes).await.unwrap();

    folder.write("new", tokens.rsplit_once("[[token]]").unwrap().0);
    let added = folder.run("token added --role watch --tokens new");
    replace("new", "tokens.toml").unwrap();
    assert_refused(drain(going).await, Code::Unauthenticated, &["revoked"]);
    let revoked = call(&channel, STATUS, &goes).await;
    assert_refused(revoked, Code::Unauthenticated, &[]);
    call(&channel, STATUS, added.stdout.trim()).await.unwrap();

    certify(folder, "other", "server 127.0.0.1");
    for name in ["server.pem", "server.key", "ca.pem"] {
        replace(&format!("other/{name}"), name).unwrap();
    }
    served.logged("read the certificates again");
    call(&secured(&served, None), STATUS, &stays).await.unwrap();
    // A stream that had been ended would end among the frames of those seconds.
    for _ in 0..began.elapsed().as_millis() * 60 / 1000 + 2 {
        staying.message().await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn the_unit_and_the_manifest_start_a_guarded_server() {
    for text in [
        include_str!("../../../config/deploy/tangere.service"),
        include_str!("../../../config/deploy/kubernetes.yaml"),
    ] {
        let flags =
            (text.split_whitespace()).filter_map(|it| it.strip_prefix("--")?.split_once('='));
        let local = flags.map(|(flag, value)| {
            let value = match value.rsplit(['/', ':']).next().unwrap() {
                "50051" | "50052" => "127.0.0.1:0".to_owned(),
                name => name
                    .replace("tls.crt", "server.pem")
                    .replace("tls.", "server."),
            };
            format!(" --{flag}={value}")
        });
        let served = start(keyed(), &format!("serve{}", String::from_iter(local))).await;
        assert!(
            served
                .transcript
                .lock()
                .unwrap()
                .contains("answering probes")
        );
        let channel = secured(&served, None);
        assert_refused(call(&channel, STATUS, "").await, Code::Unauthenticated, &[]);
    }
}
