//! Reading text files: size limits, encodings, line endings and numbers.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{InputError, Problem};

/// Reads a whole file of at most `limit` bytes.
pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, InputError> {
    let refuse = |message: String| Problem::new(message).in_file(path);
    let unreadable = |error| refuse(format!("cannot be read: {error}; check the path"));
    let too_large = || {
        refuse(format!(
            "is over the limit of {} MiB; split or simplify it",
            limit >> 20
        ))
    };
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    if length > limit {
        return Err(too_large());
    }
    // A pipe has no length, so the limit is applied to the reading too.
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Reads a text file of at most `limit` bytes, as [`decode_text`] does.
pub fn read_text(path: &Path, limit: u64) -> Result<String, InputError> {
    Ok(decode_text(&read_file(path, limit)?).into_owned())
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark, and otherwise Windows-1252.
/// Every kind of line ending becomes `\n`.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    // A statistical detector would be no better: chardetng takes a Western "5 µm" for Chinese.
    let unmarked = match bytes {
        [1..=127, 0, 1..=127, 0, ..] => UTF_16LE,
        [0, 1..=127, 0, 1..=127, ..] => UTF_16BE,
        _ if Encoding::utf8_valid_up_to(bytes) == bytes.len() => UTF_8,
        _ => WINDOWS_1252,
    };
    // A byte order mark overrules that.
    let (text, ..) = unmarked.decode(bytes);
    // MS-DOS programs end a file with Ctrl-Z.
    if !text.contains('\r') && !text.ends_with('\x1a') {
        return text;
    }
    let mut plain = String::with_capacity(text.len());
    let mut pieces = text.trim_end_matches('\x1a').split('\r');
    plain.extend(pieces.next());
    let mut pieces = pieces.peekable();
    while let Some(piece) = pieces.next() {
        // Python's csv module on Windows ends lines with "\r\r\n".
        let doubled = piece.is_empty() && pieces.peek().is_some_and(|next| next.starts_with('\n'));
        if !piece.starts_with('\n') && !doubled {
            plain.push('\n');
        }
        plain.push_str(piece);
    }
    plain.into()
}

/// Whether a file's first bytes could be text in an encoding that [`decode_text`] knows.
pub fn is_text(bytes: &[u8]) -> bool {
    let start = decode_text(&bytes[..bytes.len().min(512)]);
    !start.contains(|letter| letter < '\t')
}

/// The line, counted from 1, on which a byte of `text` stands.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// Reads a finite number, with a decimal point or a decimal comma, and either minus sign.
pub fn parse_number(word: &str) -> Option<f64> {
    let typed = || word.replace(',', ".").replace('\u{2212}', "-").parse().ok();
    word.parse()
        .ok()
        .or_else(typed)
        .filter(|number: &f64| number.is_finite())
}
