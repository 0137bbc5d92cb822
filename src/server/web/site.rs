//! Checks `Host` and `Origin`, so that other sites cannot call this server through a browser.

use std::net::IpAddr;
use std::str::FromStr;

use hyper::HeaderMap;
use hyper::header::{HOST, ORIGIN};
use hyper::http::uri::Authority;
use serde::Deserialize;
use tangere_scene::import::quoted;

use crate::server::Address;

/// A name that the server answers to, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct HostName(String);

impl FromStr for HostName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().trim_end_matches('.');
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-._".contains(it);
        match !name.is_empty() && name.chars().all(is_plain) {
            true => Ok(Self(name.to_ascii_lowercase())),
            false => Err(format!(
                "{} is not a host's name; write one such as rig.example.org, with no port",
                quoted(text)
            )),
        }
    }
}

impl TryFrom<String> for HostName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

pub(super) struct Site {
    /// Nothing under TLS, where the browser has matched the name to the certificate.
    names: Option<Vec<HostName>>,
}

impl Site {
    pub(super) fn new(address: &Address, others: &[HostName], tls: bool) -> Self {
        let (written, tls) = match address {
            Address::Tcp(address) => (address.rsplit_once(':').map(|it| it.0), tls),
            Address::Unix(_) => (None, false),
        };
        let own = written.into_iter().chain(["localhost"]);
        let names = (own.filter_map(|it| it.parse().ok())).chain(others.iter().cloned());
        Self {
            names: (!tls).then(|| names.collect()),
        }
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let only = |name| match Vec::from_iter(headers.get_all(name))[..] {
            [value] => value.to_str().ok(),
            _ => None,
        };
        let host = only(HOST).filter(|host| self.answers_to(host));
        let host =
            host.ok_or("this server does not answer to that `Host`; add it to --http-hosts")?;
        // Behind a proxy that ends TLS, the scheme is not this listener's.
        let origin =
            only(ORIGIN).and_then(|it| it.strip_prefix("http://").or(it.strip_prefix("https://")));
        match !headers.contains_key(ORIGIN)
            || origin.is_some_and(|it| it.eq_ignore_ascii_case(host))
        {
            true => Ok(()),
            false => Err("only the server's own page may call it, and that `Origin` is another's"),
        }
    }

    /// Another site can point a name of its own at this machine, but it cannot own an address.
    fn answers_to(&self, host: &str) -> bool {
        let Some(authority) = Authority::from_str(host)
            .ok()
            .filter(|_| !host.contains('@'))
        else {
            return false;
        };
        let host = authority.host();
        let is_listed = |names: &Vec<HostName>| host.parse().is_ok_and(|it| names.contains(&it));
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || self.names.as_ref().is_none_or(is_listed)
    }
}
