//! The commands and the library, at both ends of a guarded link.

use tangere::Pose;
use tangere::client::{Attach, Credentials, ErrorKind, Event};
use tonic::Code;

use super::{MUTUAL_TLS, STATUS, TLS, TOKENS, call, keyed, secured, serve, start, token};
use crate::harness::served::{REST, assert_refused, eventually};
use crate::harness::{Folder, assert_mentions};

const SHOWN: &str = "--server-ca ca.pem --client-cert arm.pem --client-key arm.key";

#[tokio::test]
async fn listening_beyond_loopback_takes_tls_and_credentials_or_the_word_insecure() {
    let folder = keyed();
    for command in [
        "serve --listen",
        "serve --listen 127.0.0.1:0 --http",
        "demo --http 127.0.0.1:0 --listen",
        "demo --http",
    ] {
        for (flags, lacking) in [
            ("", ["--tls-cert", "--tokens"]),
            ("--insecure=false", ["--tls-cert", "--tokens"]),
            (TLS, ["--tokens", "--tls-client-ca"]),
            (TOKENS, ["--tls-cert", "--tls-key"]),
        ] {
            for address in ["0.0.0.0:0", "[::]:0"] {
                let outcome = folder.run(&format!("{command} {address} {flags}"));
                outcome.refused(&[address, "--insecure", lacking[0], lacking[1]]);
            }
        }
    }
    let unix = folder.run(&format!("serve --listen unix:socket {MUTUAL_TLS}"));
    unix.refused(&["unix:socket", "--tokens"]);

    let everywhere = "serve --listen 0.0.0.0:0";
    let mut served = start(folder, &format!("{everywhere} {TOKENS} --insecure")).await;
    served.address = served.address.replace("0.0.0.0", "127.0.0.1");
    assert_mentions(&served.transcript.lock().unwrap(), &["for lack of TLS"]);
    // The word waives nothing that is set up.
    let unknown = call(&served.endpoint().connect_lazy(), STATUS, "").await;
    assert_refused(unknown, Code::Unauthenticated, &[]);

    let mut served = start(keyed(), &format!("{everywhere} {MUTUAL_TLS}")).await;
    served.address = served.address.replace("0.0.0.0", "127.0.0.1");
    let channel = secured(&served, Some("arm"));
    call(&channel, STATUS, "").await.unwrap();
}

#[tokio::test]
async fn the_commands_show_their_credentials_and_explain_a_refusal() {
    let served = serve(&format!("{MUTUAL_TLS} {TOKENS}")).await;
    let run = |command: &str, flags: &str| {
        let server = &served.address;
        (served.folder).run(&format!(
            "{command} --seconds 0.1 --server {server} {flags}"
        ))
    };
    run("arm --tool hand", &format!("{SHOWN} --token-file touch")).succeeded();
    let named = format!("{SHOWN} --token-file edit --server-name localhost");
    run("link-check", &named).succeeded();
    let foreign = SHOWN.replace("arm.", "other/arm.");
    for (flags, phrase) in [
        (SHOWN, "needs a token"),
        (&format!("{SHOWN} --token-file watch"), "role `touch`"),
        (&format!("{SHOWN} --server-name other"), "--server-name"),
        (&SHOWN.replace("ca.pem", "other/ca.pem"), "--server-ca"),
        ("--client-cert arm.pem --client-key arm.key", "--server-ca"),
        ("--server-ca ca.pem --client-cert arm.pem", "--client-key"),
    ] {
        run("link-check", flags).refused(&[phrase]);
    }
    // The server only hangs up on these, and its reason may not arrive first.
    for (flags, phrase) in [
        ("--server-ca ca.pem", "--client-cert"),
        (&foreign, "--client-cert"),
        ("", "--server-ca"),
    ] {
        let outcome = run("link-check", flags);
        assert_ne!(outcome.status, Some(0));
        assert_mentions(&outcome.stderr, &[phrase]);
    }

    let arguments = format!("link-check --seconds 0.1 --server {}", served.address);
    let mut command = served.folder.command(&arguments);
    command.env("TANGERE_TOKEN", token(&served, "touch")).envs([
        ("TANGERE_SERVER_CA", "ca.pem"),
        ("TANGERE_CLIENT_CERT", "arm.pem"),
        ("TANGERE_CLIENT_KEY", "arm.key"),
    ]);
    assert!(command.output().unwrap().status.success());
    let demo = format!(
        "demo --seconds 0.1 --http 127.0.0.1:0 --realtime false {MUTUAL_TLS} {TOKENS} {SHOWN}"
    );
    (served.folder.run(&format!("{demo} --token-file touch"))).succeeded();
}

#[tokio::test]
async fn a_revoked_token_loses_its_tool_and_a_restored_one_gets_it_back() {
    let served = serve(&format!("{TLS} {TOKENS}")).await;
    let (folder, secret) = (&served.folder, token(&served, "touch"));
    let credentials = Credentials::new().server_ca(folder.path("ca.pem"));
    let connect = |it: &Credentials| Attach::tool("hand").connect_with(&served.address, it);
    assert_eq!(connect(&credentials).unwrap_err().kind(), ErrorKind::Denied);
    let credentials = credentials.token(&secret);
    let mut link = connect(&credentials).unwrap();
    assert!(!format!("{link:?} {credentials:?}").contains(&secret));

    let mut next_event = || {
        link.update(Pose::at(REST));
        link.next_event()
    };
    let tokens = folder.read("tokens.toml");
    let lowered = tokens.replace("role = \"touch\"", "role = \"watch\"");
    folder.write("tokens.toml", lowered);
    let denied =
        |it: &Event| matches!(it, Event::Disconnected(it) if it.kind() == ErrorKind::Denied);
    eventually(async || next_event().filter(denied)).await;
    folder.write("tokens.toml", tokens);
    eventually(async || next_event().filter(|it| matches!(it, Event::Reconnected(_)))).await;
}

#[tokio::test]
async fn a_token_holds_only_its_own_tools_and_only_until_it_expires() {
    let folder = keyed();
    let make = |flags: &str| folder.run(&format!("token {flags} --role touch {TOKENS}"));
    make("vague --expires-in 30").refused(&["with its unit"]);
    let [ours, theirs, old] = [
        "ours --tool hand --expires-in 30d",
        "theirs --tool crane",
        "old --expires-in 0s",
    ]
    .map(|flags| make(flags).succeeded().stdout);
    let served = start(
        folder,
        &format!("serve scene.toml --listen 127.0.0.1:0 {TOKENS}"),
    )
    .await;
    let connect = |token: &str| {
        Attach::tool("hand").connect_with(&served.address, &Credentials::new().token(token.trim()))
    };
    assert_mentions(
        &connect(&theirs).unwrap_err().to_string(),
        &["nothing but `crane`"],
    );
    assert_mentions(&connect(&old).unwrap_err().to_string(), &["expired"]);
    connect(&ours).unwrap();
}

#[test]
fn help_offers_credentials_wherever_there_is_a_link_and_shows_no_secret() {
    let folder = Folder::new();
    let help = |command: &str| {
        let mut command = folder.command(&format!("{command} --help"));
        for name in ["TOKEN", "TOKENS", "TOKEN_FILE", "TLS_KEY", "CLIENT_KEY"] {
            command.env(format!("TANGERE_{name}"), "a-secret");
        }
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let all = help("");
    let listed = all.split("Commands:\n").nth(1).unwrap().lines();
    let mut links = 0;
    for command in listed.map_while(|line| line.split_whitespace().next()) {
        let help = help(command);
        assert!(!help.contains("a-secret"), "{help}");
        for (link, flags) in [
            (
                "--server <",
                ["--token-file", "--server-ca", "--client-cert"],
            ),
            ("--listen <", ["--tokens", "--tls-cert", "--insecure"]),
        ] {
            if help.contains(link) {
                assert_mentions(&help, &flags);
                links += 1;
            }
        }
    }
    assert!(links >= 5);
}
