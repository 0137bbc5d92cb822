//! The token file. It holds only digests, so reading it gives nobody a way in.

use std::io::Write;
use std::path::Path;
use std::time::UNIX_EPOCH;

use humantime::{format_rfc3339_seconds, parse_rfc3339_weak};
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use tangere_client::transport::hex;
use tangere_scene::import::{Format, InputError, Problem, StagedFile, read_toml};

use super::{Role, Scope, Token, read_secret, redacted};

const MAX_NAME_BYTES: usize = 64;
/// Said in place of the parser's own message, which would quote a token pasted into the file.
const FORM: &str = "is not understood; after `version = 1`, each [[token]] has a `name`, a `role` \
                    (watch, touch or edit) and a `sha256`, and may have `expires` and a list \
                    of `tools`, all in quotes, as `tangere token` writes";

const FORMAT: Format = Format {
    noun: "file",
    version: None,
    lists: &[],
    typed: &[],
};

#[derive(Deserialize)]
struct File {
    version: u64,
    #[serde(default)]
    token: Vec<Entry>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) sha256: String,
    expires: Option<String>,
    #[serde(default)]
    tools: Vec<String>,
}

impl Entry {
    /// An expiry that cannot be read has passed.
    pub(super) fn scope(&self) -> Scope {
        let read = |it: &String| parse_rfc3339_weak(it.trim()).unwrap_or(UNIX_EPOCH);
        Scope {
            expires: self.expires.as_ref().map(read),
            tools: self.tools.clone(),
            token: None,
        }
    }
}

/// SHA-256, in hex. Tokens are random and long, so a slow hash would add nothing.
pub(super) fn fingerprint(bytes: &[u8]) -> String {
    hex(digest(&SHA256, bytes).as_ref())
}

pub(super) fn read(path: &Path) -> Result<Vec<Entry>, InputError> {
    parse(&read_secret(path)?).map_err(|it| it.in_file(path))
}

/// Whether it has nothing but comments.
fn is_blank(text: &str) -> bool {
    (text.lines().map(str::trim)).all(|line| line.is_empty() || line.starts_with('#'))
}

fn parse(text: &str) -> Result<Vec<Entry>, Problem> {
    if is_blank(text) {
        return Ok(Vec::new());
    }
    let read = read_toml(text, &FORMAT, |file: File, root| {
        Ok((file, Vec::from_iter(root.list("token").map(|it| it.line()))))
    });
    let (file, lines) = read.map_err(|it| Problem::at(it.line.unwrap_or(1), FORM))?;
    if file.version != 1 {
        let advice = "this release reads version 1; install a newer one";
        return Err(Problem::new(advice));
    }
    let mut entries = Vec::new();
    for (mut entry, line) in file.token.into_iter().zip(lines) {
        entry.sha256 = entry.sha256.trim().to_ascii_lowercase();
        check(&entry, &entries).map_err(|cause| Problem::at(line, cause))?;
        entries.push(entry);
    }
    Ok(entries)
}

fn check(entry: &Entry, earlier: &[Entry]) -> Result<(), String> {
    let Entry { name, sha256, .. } = entry;
    let plain = |letter: char| !letter.is_control() && !"\"\\".contains(letter);
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
    if !fits || !name.chars().all(plain) || redacted(name) != name {
        return Err(format!(
            "a token's name says who holds it, in 1 to {MAX_NAME_BYTES} bytes with no quote or backslash"
        ));
    }
    if sha256.len() != 64 || !sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(format!(
            "the `sha256` of `{name}` must be the token's digest in 64 hex digits, and not the token"
        ));
    }
    if entry.scope().expires == Some(UNIX_EPOCH) {
        return Err(format!(
            "the `expires` of `{name}` must be a time in UTC, such as \"2030-01-31T18:00:00Z\""
        ));
    }
    // What a script writes when the variable that should hold the token is not set.
    if *sha256 == fingerprint(b"") {
        return Err(format!("`{name}` is an empty token; make another"));
    }
    match (earlier.iter()).find(|other| other.name == *name || other.sha256 == *sha256) {
        Some(other) if other.name == *name => Err(format!(
            "there is already a token named `{name}`; choose another name, or delete that one"
        )),
        Some(other) => Err(format!(
            "`{name}` is the same token as `{}`; give each its own",
            other.name
        )),
        None => Ok(()),
    }
}

/// Makes a token and adds its digest to the file, which is made if it is missing.
pub(crate) fn add_token(
    path: &Path,
    name: &str,
    role: Role,
    scope: &Scope,
) -> Result<Token, InputError> {
    let refuse = |cause: String| Problem::new(cause).in_file(path);
    let unwritable = |error| refuse(format!("cannot be written: {error}; check the path"));
    // Held to the end, so that two commands at once do not lose one's token.
    let folder = std::path::absolute(path).map_err(unwritable)?;
    let folder = match cfg!(windows) {
        // Windows cannot lock a folder.
        true => std::fs::File::create(std::env::temp_dir().join("tangere-tokens.lock")),
        false => std::fs::File::open(folder.parent().unwrap_or(&folder)),
    };
    let folder = folder.map_err(unwritable)?;
    // Not every file system has locks.
    let _ = folder.lock();

    let old = path.exists().then(|| read_secret(path)).transpose()?;
    let mut old = old.unwrap_or_default();
    if is_blank(&old) {
        old.insert_str(0, "version = 1\n");
    }
    let earlier = parse(&old).map_err(|it| it.in_file(path))?;
    let token = Token::generate().ok_or(Problem::new("the system gives no random numbers"))?;
    let sha256 = fingerprint(token.reveal().as_bytes());
    let expires = (scope.expires).map(|it| format_rfc3339_seconds(it).to_string());
    let mut text = format!(
        "{}\n\n[[token]]\nname = \"{name}\"\nrole = \"{role}\"\nsha256 = \"{sha256}\"\n",
        old.trim_end()
    );
    text.extend(expires.iter().map(|it| format!("expires = \"{it}\"\n")));
    if !scope.tools.is_empty() {
        // A list of strings in JSON is one in TOML too.
        text += &format!("tools = {}\n", serde_json::json!(scope.tools));
    }
    let entry = Entry {
        name: name.to_owned(),
        role,
        sha256,
        expires,
        tools: scope.tools.clone(),
    };
    check(&entry, &earlier).map_err(refuse)?;
    // A table cannot be added to a list that was written inline.
    parse(&text).map_err(|it| it.in_file(path))?;
    let mut file = StagedFile::create(path).map_err(unwritable)?;
    file.write_all(text.as_bytes()).map_err(unwritable)?;
    file.commit().map_err(unwritable)?;
    Ok(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_of_version_1_still_open() {
        let stored = parse(include_str!("../../../tests/data/version-1/tokens.toml")).unwrap();
        assert_eq!((&*stored[0].name, stored[0].role), ("arm", Role::Touch));
        assert_eq!(
            stored[0].sha256,
            fingerprint(b"a token of the first release")
        );
    }
}
