//! The server's settings: flags over the environment, over a file, over the defaults.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use tangere_scene::import::{Format, InputError, Problem, read_text, read_toml};

use super::access::AccessChoices;
use super::logging::{LogFormat, LogLevel};
use super::within::Within;
use crate::server::access::redacted;
use crate::server::{Address, HostName, Options};

/// Read when no file is named, if it exists.
const USUAL_FILE: &str = "config/tangere.toml";

const FORMAT: Format = Format {
    noun: "settings file",
    version: None,
    lists: &[],
    typed: &[],
};

/// What one source says. Flags and files share this list, so neither can lack a setting.
#[derive(Args, Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Choices {
    /// A file of settings [default: config/tangere.toml, if it exists]
    #[arg(long, env = "TANGERE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,

    #[arg(skip)]
    #[serde(deserialize_with = "version")]
    version: Option<()>,

    /// HOST:PORT or unix:PATH; may be repeated [default: 127.0.0.1:50051]
    #[arg(
        long,
        env = "TANGERE_LISTEN",
        value_name = "ADDRESS",
        value_delimiter = ','
    )]
    #[serde(deserialize_with = "addresses")]
    listen: Option<Vec<Address>>,

    /// Also serve the workbench at / and Prometheus metrics at /metrics, on HOST:PORT
    #[arg(long, env = "TANGERE_HTTP", value_name = "ADDRESS")]
    http: Option<Address>,

    /// Names that a browser or Prometheus may use for it, besides addresses and localhost
    #[arg(
        long,
        env = "TANGERE_HTTP_HOSTS",
        value_name = "NAME",
        value_delimiter = ','
    )]
    http_hosts: Option<Vec<HostName>>,

    /// Ticks a second, from 500 to 5000 [default: 1000]
    #[arg(long, env = "TANGERE_RATE_HZ", value_name = "HZ")]
    rate_hz: Option<Within<500, 5000>>,

    /// Ask for a core, real-time priority and locked memory [default: true]
    #[arg(long, env = "TANGERE_REALTIME", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new())]
    realtime: Option<bool>,

    /// The physics thread's core [default: the last]
    #[arg(long, env = "TANGERE_CORE", value_name = "INDEX")]
    core: Option<usize>,

    /// Ping a quiet connection after this long, and close it after as long again [default: 10]
    #[arg(long, env = "TANGERE_KEEPALIVE_SECONDS", value_name = "SECONDS")]
    keepalive_seconds: Option<Within<1, 86_400>>,

    /// Refuse scenes and meshes that would take the process over this [default: 75% of its memory]
    #[arg(long, env = "TANGERE_MEMORY_MEGABYTES", value_name = "MB")]
    memory_megabytes: Option<Megabytes>,

    /// The folder of the recordings that clients start [default: recordings]
    #[arg(long, env = "TANGERE_RECORDINGS", value_name = "FOLDER")]
    recordings: Option<PathBuf>,

    /// The least severe lines to log [default: info]
    #[arg(
        long,
        env = "TANGERE_LOG_LEVEL",
        value_name = "LEVEL",
        ignore_case = true
    )]
    log_level: Option<LogLevel>,

    /// The form of the log, on standard error [default: text]
    #[arg(
        long,
        env = "TANGERE_LOG_FORMAT",
        value_name = "FORMAT",
        ignore_case = true
    )]
    log_format: Option<LogFormat>,

    #[command(flatten)]
    access: AccessChoices,
}

/// Every setting, decided.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Settings {
    pub(super) server: Options,
    pub(super) memory_megabytes: Option<f64>,
    pub(super) log_level: LogLevel,
    pub(super) log_format: LogFormat,
}

impl Choices {
    /// The file of settings in use, if any.
    pub(super) fn file(&self) -> Option<&Path> {
        let usual = Some(Path::new(USUAL_FILE)).filter(|path| path.exists());
        self.config.as_deref().or(usual)
    }

    /// Fills in what the flags and the environment left open.
    pub(super) fn settle(&self) -> Result<Settings, InputError> {
        let mut settings = Settings::default();
        if let Some(path) = self.file() {
            let file = Self::parse(&read_text(path, 1 << 20)?);
            let mut file = file.map_err(|it| it.in_file(path))?;
            file.access.anchor(path);
            file.recordings = file.recordings.map(|folder| path.with_file_name(folder));
            file.impose(&mut settings);
        }
        self.impose(&mut settings);
        Ok(settings)
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let choices = read_toml(text, &FORMAT, |choices: Self, _| Ok(choices)).map_err(|mut problem| {
            let safe = redacted(&problem.message);
            if safe != problem.message {
                problem.message = format!("{safe}...`: a secret does not belong here; keep it in a file of its own, and name that");
            }
            problem
        })?;
        match choices.version {
            Some(()) => Ok(choices),
            None => Err(Problem::new("has no version; begin it with `version = 1`")),
        }
    }

    fn impose(&self, settings: &mut Settings) {
        fn set<T>(setting: &mut T, choice: Option<T>) {
            if let Some(choice) = choice {
                *setting = choice;
            }
        }
        let keepalive = self
            .keepalive_seconds
            .map(|it| Duration::from_secs_f64(it.0));
        let server = &mut settings.server;
        set(&mut server.listen, self.listen.clone());
        set(&mut server.http, self.http.clone().map(Some));
        set(&mut server.http_hosts, self.http_hosts.clone());
        set(&mut server.rate, self.rate_hz.map(|rate| rate.0));
        set(&mut server.realtime, self.realtime);
        set(&mut server.core, self.core.map(Some));
        set(&mut server.keepalive, keepalive);
        set(&mut server.recordings, self.recordings.clone());
        server.access = self.access.over(&server.access);
        set(
            &mut settings.memory_megabytes,
            self.memory_megabytes.map(|it| Some(it.0)),
        );
        set(&mut settings.log_level, self.log_level);
        set(&mut settings.log_format, self.log_format);
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            server: Options::default(),
            memory_megabytes: None,
            log_level: LogLevel::Info,
            log_format: LogFormat::Text,
        }
    }
}

pub(super) type Megabytes = Within<1, 1_000_000_000>;

fn version<'de, D: Deserializer<'de>>(source: D) -> Result<Option<()>, D::Error> {
    match u64::deserialize(source)? {
        1 => Ok(Some(())),
        _ => Err(Error::custom(
            "this release reads version 1; install a newer one",
        )),
    }
}

fn addresses<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Vec<Address>>, D::Error> {
    let listed = match toml::Value::deserialize(source)? {
        toml::Value::Array(listed) if listed.is_empty() => Err(Error::custom("give an address"))?,
        toml::Value::Array(listed) => listed,
        one => vec![one],
    };
    let parse = |value: toml::Value| match value.as_str() {
        Some(text) => text.parse().map_err(Error::custom),
        None => Err(Error::custom(
            "write an address as \"HOST:PORT\" or \"unix:PATH\"",
        )),
    };
    listed
        .into_iter()
        .map(parse)
        .collect::<Result<_, _>>()
        .map(Some)
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};

    use super::*;

    /// Settings that share nothing with the defaults, so that any setting left out shows.
    fn imposed(choices: &Choices) -> Settings {
        let unusual = "version = 1\nlisten = 'unix:x'\nrate_hz = 501\nrealtime = false
            keepalive_seconds = 78
            log_level = 'trace'\nlog_format = 'json'
            [access]\ncertificate_role = 'edit'\ninsecure = true\nmax_connections = 1
            max_calls = 1\nmax_calls_per_second = 1\nmax_messages_per_second = 100";
        let mut settings = Settings::default();
        Choices::parse(unusual).unwrap().impose(&mut settings);
        choices.impose(&mut settings);
        settings
    }

    fn flags() -> Command {
        Choices::augment_args(Command::new("serve"))
    }

    #[test]
    fn the_shipped_file_states_the_defaults() {
        let shipped = Choices::parse(include_str!("../../config/tangere.toml")).unwrap();
        assert_eq!(imposed(&shipped), Settings::default());
    }

    #[test]
    fn the_help_and_the_manual_state_the_defaults() {
        let manual = concat!(
            include_str!("../../docs/reference/server.md"),
            include_str!("../../docs/reference/security.md")
        );
        let mut stated = vec!["serve".to_owned()];
        for flag in flags().get_arguments() {
            let (key, long) = (flag.get_id().as_str(), flag.get_long().unwrap());
            let variable = flag.get_env().unwrap().to_str().unwrap();
            assert_eq!(variable, format!("TANGERE_{}", key.to_uppercase()));
            let help = flag.get_help().unwrap().to_string();
            if let Some((_, default)) = help.split_once("[default: ")
                && !["config", "core", "memory_megabytes"].contains(&key)
            {
                let default = default.trim_end_matches(']');
                assert!(
                    manual.contains(&format!("| `{key}` | `{default}` |")),
                    "{key}"
                );
                stated.push(format!("--{long}={default}"));
            }
        }
        let choices = Choices::from_arg_matches(&flags().get_matches_from(stated)).unwrap();
        assert_eq!(imposed(&choices), Settings::default());
    }

    #[test]
    fn settings_of_version_1_keep_their_meaning() {
        let stored = include_str!("../../tests/data/version-1/settings.toml");
        let typed = "serve --listen 127.0.0.1:50061 --listen unix:tangere.sock
            --http 127.0.0.1:8081 --http-hosts rig.example.org --rate-hz 2000 --realtime false
            --core 0 --keepalive-seconds 30 --recordings kept --log-level debug --log-format json
            --tls-cert server.pem --tls-key server.key --tls-client-ca ca.pem --tokens tokens.toml
            --certificate-role watch --insecure --health-listen 127.0.0.1:50062
            --max-connections 64 --max-calls 50 --max-calls-per-second 1000
            --max-messages-per-second 20000";
        let typed = flags().get_matches_from(typed.split_whitespace());
        assert_eq!(
            imposed(&Choices::parse(stored).unwrap()),
            imposed(&Choices::from_arg_matches(&typed).unwrap())
        );
    }

    #[test]
    fn settings_mean_the_same_however_they_are_typed() {
        let [clean, typed] = [
            "version = 1\nrate_hz = 999.5\nlog_level = 'warn'\nrealtime = true\nlisten = ['unix:A', 'unix:b']",
            "Lab 2\nVersion\t=\t1\n\nRATE_HZ = 999,5\nlog_level = 'WARN'\nrealtime = TRUE\nlisten = ['unix:A'; 'unix:b']",
        ];
        let settings = |text| imposed(&Choices::parse(text).unwrap());
        assert_eq!(settings(typed), settings(clean));
    }

    #[test]
    fn a_bad_setting_is_refused_with_its_line_and_a_remedy() {
        for (line, remedy) in [
            ("rate_hz = 100", "from 500 to 5000"),
            ("rate_hz = nan", "from 500 to 5000"),
            ("rate_hz = '1000'", "a number"),
            ("rate = 1000", "rate_hz"),
            ("listen = 50051", "HOST:PORT"),
            ("listen = ['localhost']", "HOST:PORT"),
            ("http = '8080'", "HOST:PORT"),
            ("http_hosts = ['rig:8080']", "no port"),
            ("listen = []", "give an address"),
            ("log_format = 'xml'", "json"),
            (
                "config = 'other.toml'",
                "unknown settings file key `config`",
            ),
        ] {
            let problem = Choices::parse(&format!("version = 1\n\n{line}\n")).unwrap_err();
            assert_eq!(problem.line, Some(3), "{problem:?}");
            assert!(problem.message.contains(remedy), "{problem:?}");
        }
        assert!(
            Choices::parse("")
                .unwrap_err()
                .message
                .contains("version = 1")
        );
        assert!(
            Choices::parse("version = 2")
                .unwrap_err()
                .message
                .contains("newer")
        );
    }
}
