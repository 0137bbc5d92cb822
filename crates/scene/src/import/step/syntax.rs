//! Parses the text of a STEP file (ISO 10303-21) into numbered instances.

use super::entity::{Record, Table, Value};
use crate::import::quoted;
use crate::import::source::{MAX_DEPTH, Source};
use crate::import::text::decode_text;
use crate::memory;

/// A file's text without line ends, which the format lets fall anywhere, even within a number.
pub(super) fn text(bytes: &[u8]) -> String {
    decode_text(bytes).replace('\n', "")
}

pub(super) fn parse<'a>(source: &Source, text: &'a str) -> Result<Table<'a>, String> {
    // Each value ends with a comma or a bracket, and lists grow by doubling.
    let values = text.bytes().filter(|it| b",)".contains(it)).count();
    memory::check_bytes((2 * values * size_of::<Value>()) as u64, "parsing it")?;
    let mut parser = Parser {
        rest: text,
        values_left: 5 * source.most_triangles,
    };
    if parser.word() != "ISO-10303-21" || !parser.take(';') {
        return Err(
            "does not begin with `ISO-10303-21`, so it is no STEP file; export it again".into(),
        );
    }
    let (mut instances, mut last) = (Vec::new(), None);
    loop {
        let statement = if parser.take('#') {
            parser.instance().map(|(id, records)| {
                last = Some(id);
                instances.push((id, records));
            })
        } else {
            match parser.word() {
                "END-ISO-10303-21" => return Table::new(instances),
                "REFERENCE" => {
                    return Err("has a `REFERENCE` section, which Tangere does not read; export it as one file".into());
                }
                "" => None,
                // The header, and the marks between sections.
                _ if parser.take('(') => parser.list(0).map(drop),
                _ => Some(()),
            }
        };
        if statement.is_none() || !parser.take(';') {
            return Err(parser.refusal(last));
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// Bounds the memory, for a value takes far more of it than its text.
    values_left: usize,
}

impl<'a> Parser<'a> {
    fn refusal(&self, last: Option<u64>) -> String {
        let place = last.map_or("at its start".to_owned(), |id| format!("after #{id}"));
        if self.values_left == 0 {
            "holds too many values; export a part of it".to_owned()
        } else if self.rest.contains("END-ISO-10303-21") {
            format!(
                "cannot be read {place}, at {}; export it again",
                quoted(self.rest)
            )
        } else {
            format!("is cut off {place}; export or copy it again")
        }
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_ascii_start();
        while let Some(comment) = self.rest.strip_prefix("/*") {
            self.rest = comment
                .split_once("*/")
                .map_or("", |it| it.1)
                .trim_ascii_start();
        }
    }

    fn take(&mut self, mark: char) -> bool {
        self.skip_blanks();
        let after = self.rest.strip_prefix(mark);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// A keyword, a number or an enumeration.
    fn word(&mut self) -> &'a str {
        self.skip_blanks();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+.!".contains(byte);
        let word;
        (word, self.rest) = (self.rest).split_at(self.rest.bytes().take_while(is_part).count());
        word
    }

    fn instance(&mut self) -> Option<(u64, Box<[Record<'a>]>)> {
        let id = self.word().parse().ok()?;
        self.take('=').then_some(())?;
        if !self.take('(') {
            return Some((id, [self.record()?].into()));
        }
        // An instance of several types at once has a record for each. None has more than a dozen.
        let mut records = vec![self.record()?];
        while !self.take(')') {
            (records.len() < 64).then_some(())?;
            records.push(self.record()?);
        }
        Some((id, records.into()))
    }

    fn record(&mut self) -> Option<Record<'a>> {
        self.values_left = self.values_left.saturating_sub(2);
        let kind = self.word();
        (!kind.is_empty() && self.values_left > 0 && self.take('(')).then_some(())?;
        let values = self.list(0)?;
        Some(Record { kind, values })
    }

    /// The values up to a closing bracket.
    fn list(&mut self, depth: usize) -> Option<Box<[Value<'a>]>> {
        let mut values = Vec::new();
        while !self.take(')') {
            (depth < MAX_DEPTH && (values.is_empty() || self.take(','))).then_some(())?;
            self.values_left = self.values_left.checked_sub(1)?;
            values.push(self.value(depth)?);
        }
        Some(values.into())
    }

    fn value(&mut self, depth: usize) -> Option<Value<'a>> {
        if self.take('#') {
            self.word().parse().ok().map(Value::Reference)
        } else if self.take('(') {
            self.list(depth + 1).map(Value::List)
        } else if self.take('\'') {
            self.text().map(Value::Text)
        } else if self.take('$') || self.take('*') || self.rest.starts_with([',', ')']) {
            Some(Value::Unset)
        } else if self.take('"') {
            self.rest = self.rest.split_once('"')?.1;
            Some(Value::Unset)
        } else {
            let word = self.word();
            if self.take('(') {
                // A value that names its type, as `LENGTH_MEASURE(25.4)` does.
                Some(
                    self.list(depth + 1)?
                        .into_iter()
                        .next()
                        .unwrap_or(Value::Unset),
                )
            } else if let Some(word) = word.strip_prefix('.').and_then(|it| it.strip_suffix('.')) {
                Some(Value::Word(word))
            } else {
                word.parse().ok().map(Value::Number)
            }
        }
    }

    /// The rest of a string, within which a quote is doubled.
    fn text(&mut self) -> Option<&'a str> {
        let whole = self.rest;
        loop {
            self.rest = self.rest.split_once('\'')?.1;
            match self.rest.strip_prefix('\'') {
                Some(after) => self.rest = after,
                None => return Some(&whole[..whole.len() - self.rest.len() - 1]),
            }
        }
    }
}
