//! Bearer tokens, and reading secrets without echoing them in errors.

use std::fmt;
use std::path::Path;

use ring::rand::{SecureRandom, SystemRandom};
use tangere_common::{InputError, Problem, read_text};

/// Begins each token that is made here, so that one in the wrong place can be recognised.
const PREFIX: &str = "tgr_";
const MAX_TOKEN_BYTES: usize = 512;

/// A bearer token. It has no `Display`, and its `Debug` shows nothing of it.
#[derive(Clone, PartialEq, Eq)]
pub struct Token(String);

impl Token {
    /// 256 random bits, unless the system has none to give.
    pub fn generate() -> Option<Self> {
        let mut bits = [0; 32];
        SystemRandom::new().fill(&mut bits).ok()?;
        Some(Self(format!("{PREFIX}{}", hex(&bits))))
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let text = text.trim();
        let fits = (1..=MAX_TOKEN_BYTES).contains(&text.len());
        match fits && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            true => Ok(Self(text.to_owned())),
            false => Err(Problem::new(format!(
                "a token is one word of at most {MAX_TOKEN_BYTES} ASCII characters; \
                 give just what `tangere token` printed"
            ))),
        }
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Token(hidden)")
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Reads a file of tokens, keys or certificates. A secret given in place of its path is not echoed.
pub fn read_secret(path: &Path) -> Result<String, InputError> {
    let name = path.to_string_lossy();
    if redacted(&name) != name && !path.exists() {
        let advice = "a token or a key was given where a path belongs; name a file that holds it";
        return Err(Problem::new(advice).into());
    }
    read_text(path, 4 << 20)
}

/// `text`, up to the first thing in it that looks like a token or a key.
pub fn redacted(text: &str) -> &str {
    let starts = [PREFIX, "-----BEGIN"].map(|mark| text.find(mark));
    &text[..starts.into_iter().flatten().min().unwrap_or(text.len())]
}
