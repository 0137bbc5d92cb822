//! Reads files whose headings are text, and whose numbers are either text or binary.

use std::borrow::Cow;

use tangere_engine::math::Vector;

use crate::import::source::{check_vertex, parse_coordinate};
use crate::import::text::decode_text;
use crate::import::{Problem, quoted};

const CUT_OFF: &str = "ends too soon; the file may be cut off, so export it again";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

pub(super) struct Cursor<'a> {
    bytes: Cow<'a, [u8]>,
    at: usize,
    pub(super) encoding: Encoding,
}

impl<'a> Cursor<'a> {
    /// `is_binary` judges by the file's first lines. Binary numbers start as big-endian.
    pub(super) fn new(bytes: &'a [u8], is_binary: impl Fn(&[&str]) -> bool) -> Self {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]);
        let (bytes, encoding) = match is_binary(&Vec::from_iter(head.lines().map(str::trim))) {
            true => (bytes.into(), Encoding::BigEndian),
            false => match decode_text(bytes) {
                Cow::Borrowed(text) => (text.as_bytes().into(), Encoding::Text),
                Cow::Owned(text) => (text.into_bytes().into(), Encoding::Text),
            },
        };
        Self {
            bytes,
            at: 0,
            encoding,
        }
    }

    /// A problem with what was read last.
    pub(super) fn problem(&self, message: impl std::fmt::Display) -> Problem {
        let breaks = self.bytes[..self.at]
            .trim_ascii_end()
            .iter()
            .filter(|&&it| it == b'\n');
        match self.encoding {
            Encoding::Text => Problem::at(1 + breaks.count(), message),
            _ => Problem::new(message),
        }
    }

    /// The rest of this line, trimmed.
    pub(super) fn line(&mut self) -> Cow<'_, str> {
        let rest = &self.bytes[self.at..];
        let length = rest
            .iter()
            .position(|&it| it == b'\n')
            .map_or(rest.len(), |at| at + 1);
        self.at += length;
        String::from_utf8_lossy(rest[..length].trim_ascii())
    }

    /// Where the next word begins and ends.
    fn next_word(&self) -> [usize; 2] {
        let rest = self.bytes[self.at..].trim_ascii_start();
        let start = self.bytes.len() - rest.len();
        let length = rest.iter().position(u8::is_ascii_whitespace);
        [start, start + length.unwrap_or(rest.len())]
    }

    pub(super) fn word(&mut self) -> Result<Cow<'_, str>, Problem> {
        let [start, end] = self.next_word();
        self.at = end;
        if start == end {
            return Err(self.problem(CUT_OFF));
        }
        Ok(String::from_utf8_lossy(&self.bytes[start..end]))
    }

    /// Takes the next word if it is this one, in either case.
    pub(super) fn take(&mut self, word: &str) -> bool {
        let [start, end] = self.next_word();
        let is_next = self.bytes[start..end].eq_ignore_ascii_case(word.as_bytes());
        self.at = if is_next { end } else { self.at };
        is_next
    }

    /// Goes to just after the next of these words, and says which it was.
    pub(super) fn seek(&mut self, words: &[&str]) -> Result<usize, Problem> {
        loop {
            if let Some(found) = words.iter().position(|word| self.take(word)) {
                return Ok(found);
            }
            if self.word().is_err() {
                let missing = words[0];
                return Err(Problem::new(format!("has no `{missing}`, or {CUT_OFF}")));
            }
        }
    }

    /// Binary numbers begin on the line after their heading.
    pub(super) fn end_heading(&mut self) {
        if self.encoding != Encoding::Text {
            self.line();
        }
    }

    /// A whole number that is text even in a binary file.
    pub(super) fn count(&mut self) -> Result<u64, Problem> {
        let word = self.word()?;
        // Only tags that nothing reads are ever negative, and as these no node can be found.
        let number = word
            .parse::<i64>()
            .map(i64::cast_unsigned)
            .map_err(|_| quoted(&word));
        number.map_err(|word| {
            self.problem(format!(
                "{word} is not a whole number; a count may be wrong, so export the file again"
            ))
        })
    }

    /// A whole number, which takes `width` bytes if it is binary.
    pub(super) fn whole(&mut self, width: usize) -> Result<u64, Problem> {
        if self.encoding == Encoding::Text {
            return self.count();
        }
        let bytes = self.bytes.get(self.at..self.at + width);
        let bytes = bytes.ok_or_else(|| self.problem(CUT_OFF))?.iter();
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        self.at += width;
        Ok(match self.encoding {
            Encoding::BigEndian => bytes.fold(0, append),
            _ => bytes.rfold(0, append),
        })
    }

    pub(super) fn wholes(&mut self, count: u64, width: usize) -> Result<Vec<u64>, Problem> {
        (0..count).map(|_| self.whole(width)).collect()
    }

    pub(super) fn real(&mut self, width: usize) -> Result<f64, Problem> {
        match (self.encoding, width) {
            (Encoding::Text, _) => parse_coordinate(&self.word()?).map_err(|it| self.problem(it)),
            (_, 4) => Ok(f32::from_bits(self.whole(4)? as u32).into()),
            _ => self.whole(8).map(f64::from_bits),
        }
    }

    pub(super) fn point(&mut self, width: usize) -> Result<Vector, Problem> {
        let point = Vector::new(self.real(width)?, self.real(width)?, self.real(width)?);
        check_vertex(point).map_err(|message| self.problem(message))
    }
}
