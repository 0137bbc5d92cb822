//! The loaded certificates and tokens, reloaded when their files change.

use std::collections::HashMap;

use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tangere_scene::import::{InputError, Problem};
use tokio_rustls::rustls::ServerConfig;

use super::caller::Caller;
use super::{Access, tls, tokens};
use crate::server::locked;

/// What tells one state of a file from the next. Pipes and missing files have none.
type Stamp = Option<[i128; 4]>;

/// An editor that saves by renaming or truncating leaves a file missing, empty or half written for
/// a moment. So a change is read once so many further looks have found the same, a quarter of a
/// second apart; and a file with no token in it, which revokes everybody, waits longer.
const SETTLED: u32 = 1;
const SETTLED_EMPTY: u32 = 4;

/// Some files as they were last seen.
#[derive(Default)]
struct Watched {
    stamps: Vec<Stamp>,
    /// How many further looks have found them so. `None` once they have been read.
    looks: Option<u32>,
}

impl Watched {
    /// Notes the present stamps, and gives how many looks an unread change has lasted.
    fn look(&mut self, stamps: Vec<Stamp>) -> Option<u32> {
        self.looks = match self.stamps == stamps {
            true => self.looks.map(|it| it + 1),
            false => Some(0),
        };
        self.stamps = stamps;
        self.looks
    }
}

#[derive(Default)]
pub(super) struct Keys {
    tls: Mutex<Option<ServerConfig>>,
    /// By digest. How long a look-up takes can betray only a digest, which is no credential.
    tokens: Mutex<HashMap<String, Arc<Caller>>>,
    /// The files for TLS, and the file of tokens.
    watched: Mutex<[Watched; 2]>,
}

impl Keys {
    pub(super) fn read(access: &Access) -> Result<Self, InputError> {
        let keys = Self {
            watched: Mutex::new(stamps(access).map(|stamps| Watched {
                stamps,
                looks: None,
            })),
            ..Self::default()
        };
        keys.read_tls(access)?;
        if let Some(path) = &access.tokens {
            let entries = tokens::read(path)?;
            if entries.is_empty() {
                return Err(
                    Problem::new("has no token; add one with `tangere token`").in_file(path)
                );
            }
            keys.set_tokens(entries, access);
        }
        Ok(keys)
    }

    pub(super) fn tls(&self) -> Option<ServerConfig> {
        locked(&self.tls).clone()
    }

    pub(super) fn holder(&self, token: &str) -> Option<Arc<Caller>> {
        let digest = tokens::fingerprint(token.as_bytes());
        locked(&self.tokens).get(&digest).cloned()
    }

    /// Reads again whatever has changed. What cannot be read stays as it was, but a file of tokens
    /// that has gone holds none.
    pub(super) fn refresh(&self, access: &Access) {
        let callers = Vec::from_iter(locked(&self.tokens).values().cloned());
        (callers.iter().filter(|it| it.scope.has_expired())).for_each(|it| it.revoke());
        let [for_tls, for_tokens] = stamps(access);
        let [certificates, tokens] = &mut *locked(&self.watched);
        if certificates.look(for_tls) >= Some(SETTLED) {
            certificates.looks = None;
            match self.read_tls(access) {
                Ok(()) => tracing::info!("read the certificates again"),
                Err(error) => tracing::error!(%error, "keeping the old certificates"),
            }
        }
        let (Some(path), Some(looks @ SETTLED..)) = (&access.tokens, tokens.look(for_tokens))
        else {
            return;
        };
        let entries = match path.try_exists() {
            Ok(false) => Ok(Vec::new()),
            _ => tokens::read(path),
        };
        let needed = match &entries {
            Ok(entries) if entries.is_empty() => SETTLED_EMPTY,
            _ => SETTLED,
        };
        // A save may have begun since the look.
        if looks < needed || stamps(access)[1] != tokens.stamps {
            return;
        }
        tokens.looks = None;
        match entries {
            Ok(entries) => {
                let count = entries.len();
                self.set_tokens(entries, access);
                tracing::info!(count, "read the tokens again");
            }
            Err(error) => tracing::error!(%error, "keeping the old tokens"),
        }
    }

    fn read_tls(&self, access: &Access) -> Result<(), InputError> {
        let config = tls::configure(access)?;
        *locked(&self.tls) = config;
        Ok(())
    }

    /// A token that is as it was keeps its calls. Any other old one loses them.
    fn set_tokens(&self, entries: Vec<tokens::Entry>, access: &Access) {
        let mut old = locked(&self.tokens).clone();
        let mut new = HashMap::new();
        for entry in entries {
            let (scope, tokens::Entry { role, sha256, .. }) = (entry.scope(), &entry);
            let (name, role, sha256) = (Some(entry.name.clone()), *role, sha256.clone());
            let is_same =
                |it: &Arc<Caller>| (&it.name, it.role, &it.scope) == (&name, role, &scope);
            let same = old.get(&sha256).is_some_and(is_same);
            let kept = same.then(|| old.remove(&sha256)).flatten();
            let caller = kept.unwrap_or_else(|| Caller::new(name, (role, scope), access.limits));
            new.insert(sha256, caller);
        }
        *locked(&self.tokens) = new;
        old.values().for_each(|caller| caller.revoke());
    }
}

/// Unlike the time of modification, the inode's own time cannot be set back.
#[cfg(unix)]
fn stamp_of(file: &Metadata) -> [i128; 4] {
    use std::os::unix::fs::MetadataExt;
    [
        file.ino().into(),
        file.len().into(),
        file.ctime().into(),
        file.ctime_nsec().into(),
    ]
}

#[cfg(windows)]
fn stamp_of(file: &Metadata) -> [i128; 4] {
    use std::os::windows::fs::MetadataExt;
    [file.creation_time(), file.len(), file.last_write_time(), 0].map(i128::from)
}

fn stamps(access: &Access) -> [Vec<Stamp>; 2] {
    let stamp = |path: &Option<PathBuf>| {
        let it = path.as_ref()?.metadata().ok().filter(|it| it.is_file())?;
        Some(stamp_of(&it))
    };
    let for_tls = [&access.tls_cert, &access.tls_key, &access.tls_client_ca];
    [for_tls.map(stamp).into(), vec![stamp(&access.tokens)]]
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::server::access::{Role, add_token};

    #[test]
    fn a_file_that_stays_empty_or_missing_revokes_everybody_and_a_save_revokes_nobody() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tokens.toml");
        let token = add_token(&path, "arm", Role::Touch, &Default::default()).unwrap();
        let whole = fs::read_to_string(&path).unwrap();
        let access = Access {
            tokens: Some(path.clone()),
            ..Access::default()
        };
        let keys = Keys::read(&access).unwrap();
        let leave = |text: Option<&str>, looks| {
            (text.map_or_else(|| fs::remove_file(&path), |it| fs::write(&path, it))).unwrap();
            (0..looks).for_each(|_| keys.refresh(&access));
        };
        let commented = String::from_iter(whole.lines().map(|line| format!("# {line}\n")));
        for text in [
            None,
            Some(""),
            Some("\r\n"),
            Some("version = 1"),
            Some(&commented),
        ] {
            let caller = keys.holder(token.reveal()).unwrap();
            leave(text, SETTLED_EMPTY);
            leave(Some(&whole), 9);
            assert!(caller.proceed(0).is_ok(), "{text:?}");
            leave(text, SETTLED_EMPTY + 1);
            assert!(caller.proceed(0).is_err() && keys.holder(token.reveal()).is_none());
            leave(Some(&whole), SETTLED + 1);
        }
    }
}
