//! Reads TOML into serde types, with errors that give the line, the cause and the remedy.
//!
//! The `toml` crate parses the text. Its own deserializer is not used, since it can neither ignore
//! the case of keys nor suggest the nearest one. The keys of a map are users' names, and keep
//! their case.

use std::fmt::{self, Display};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor,
};
use tangere_common::{Problem, quoted, unknown};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::typed_toml::standard_toml;
use super::values::FieldError;

/// What the reader must know about a kind of file, beyond its serde types.
pub struct Format {
    /// What messages call the file.
    pub noun: &'static str,
    /// If given, a file that states another `version` is refused before anything else is read.
    pub version: Option<u32>,
    /// The keys that hold `[[tables]]`, each with the most that a file may have.
    pub lists: &'static [(&'static str, usize)],
    pub typed: &'static [TypedTable],
}

/// A table whose `type` decides which other keys it takes. A key that no type lists suits all.
pub struct TypedTable {
    /// The name of its Rust type.
    pub definition: &'static str,
    pub noun: &'static str,
    /// Each type, its required keys and its optional keys, with spaces between keys.
    pub types: &'static [[&'static str; 3]],
}

impl TypedTable {
    /// The keys that one row of `types` lists.
    pub fn keys(row: &[&'static str; 3]) -> impl Iterator<Item = &'static str> {
        row[1..].iter().flat_map(|keys| keys.split_whitespace())
    }

    /// Whether the type in this row takes a key.
    pub(crate) fn takes(&self, row: &[&'static str; 3], key: &str) -> bool {
        let lists = |row| Self::keys(row).any(|it| it == key);
        lists(row) || !self.types.iter().any(lists)
    }
}

/// Reads `text` as a `T`, and passes it to `check` with the means to find the line of any value.
pub fn read_toml<T: DeserializeOwned, R>(
    typed: &str,
    format: &Format,
    check: impl FnOnce(T, Node) -> Result<R, Problem>,
) -> Result<R, Problem> {
    let text = &standard_toml(typed);
    let line_ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let file = &File {
        text,
        line_ends,
        format,
    };
    let root = Node {
        file,
        key: format.noun,
        value: &file.parse(typed)?,
        settings: &[],
    };
    root.check_outline()?;
    check(T::deserialize(root).map_err(|it| root.explain(it))?, root)
}

struct File<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
    format: &'a Format,
}

impl<'a> File<'a> {
    fn line(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|&end| end < offset)
    }

    /// An error quotes the line as it was `typed`.
    fn parse(&self, typed: &str) -> Result<Spanned<DeValue<'a>>, Problem> {
        let table = DeTable::parse(self.text).map_err(|error| {
            let line = self.line(error.span().unwrap_or_default().start);
            let shown = typed.lines().nth(line - 1).unwrap_or_default().trim();
            let remedy = if shown.contains(['“', '”', '‘', '’']) {
                "use straight quotes"
            } else if shown.contains('\\') {
                "write paths with /, or in single quotes"
            } else {
                "write each `key = value` once, with text in quotes and numbers like 0.5"
            };
            let (shown, cause) = (quoted(shown), error.message());
            let message = format!("{shown} is not valid TOML: {cause}; {remedy}");
            Problem::at(line, message)
        })?;
        let span = table.span();
        Ok(Spanned::new(span, DeValue::Table(table.into_inner())))
    }
}

/// One value in a file.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    file: &'a File<'a>,
    /// What messages call it.
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
    /// The keys of the file's top level, once that has been entered.
    settings: &'static [&'static str],
}

impl<'a> Node<'a> {
    pub fn line(self) -> usize {
        self.file.line(self.value.span().start)
    }

    /// The items of the list under `key`.
    pub fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// Puts an error about this table on the line of its field, or else of the nearest table.
    pub fn locate(self, error: FieldError) -> Problem {
        let steps = error.path.split('.');
        let found = steps.scan(self, |node, step| node.get(step).inspect(|it| *node = *it));
        Problem::at(found.last().unwrap_or(self).line(), error.message)
    }

    /// The value under a key of a table, or at an index of a list.
    pub fn get(self, step: &str) -> Option<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => Some(self.child(self.key, items.get(step.parse::<usize>().ok()?)?)),
            None => self.entries().find(|it| it.key.eq_ignore_ascii_case(step)),
        }
    }

    fn child(self, key: &'a str, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key, value, ..self }
    }

    fn items(self) -> impl Iterator<Item = Self> {
        let items = self.value.get_ref().as_array().into_iter().flatten();
        items.map(move |value| self.child(self.key, value))
    }

    fn entries(self) -> impl Iterator<Item = Self> {
        let entries = self.value.get_ref().as_table().into_iter().flatten();
        entries.map(move |(key, value)| self.child(key.get_ref(), value))
    }

    fn number(self) -> Option<f64> {
        match self.value.get_ref() {
            DeValue::Float(number) => number.as_str().parse().ok(),
            DeValue::Integer(it) => Some(i128::from_str_radix(it.as_str(), it.radix()).ok()? as _),
            _ => None,
        }
    }

    fn is_list_of_tables(self, key: &str) -> bool {
        self.file.format.lists.iter().any(|list| list.0 == key)
    }

    /// Checks the version of a whole file, and the number of its tables.
    fn check_outline(self) -> Result<(), Problem> {
        if let Some((known, stated)) = self.file.format.version.zip(self.get("version"))
            && stated.number() != Some(known.into())
        {
            let wanted = format!("the number {known} for this release of Tangere");
            return Err(stated.explain(Error::Expected(wanted)));
        }
        for &(key, most) in self.file.format.lists {
            if let Some(extra) = self.list(key).nth(most) {
                let message = format!("there may be at most {most} [[{key}]] tables; remove some");
                return Err(Problem::at(extra.line(), message));
            }
        }
        Ok(())
    }

    /// The entries of a struct's table, in the file's order and under the struct's own spelling.
    fn fields(self, name: &str, known: &'static [&'static str]) -> Result<Vec<Self>, Problem> {
        let mut typed = self.file.format.typed.iter();
        let typed = typed.find(|it| it.definition == name).and_then(|table| {
            let word = self.get("type")?.value.get_ref().as_str()?;
            let mut rows = table.types.iter();
            Some((table, rows.find(|row| row[0].eq_ignore_ascii_case(word))?))
        });
        let takes = |key: &&str| typed.is_none_or(|(table, row)| table.takes(row, key));
        let mut entries = Vec::from_iter(self.entries());
        entries.sort_by_key(|it| it.value.span().start);
        for entry in &mut entries {
            let setting = spelling(self.settings, entry.key);
            let setting = setting.filter(|key| !self.is_list_of_tables(key));
            let message = match (spelling(known, entry.key), typed, setting) {
                (Some(key), Some((table, row)), _) if !takes(&key) => format!(
                    "a {} {} has no `{key}`; remove it, or use one of `{}`",
                    row[0],
                    table.noun,
                    Vec::from_iter(TypedTable::keys(row)).join("`, `")
                ),
                (Some(key), ..) => {
                    entry.key = key;
                    if self.settings.is_empty() {
                        entry.settings = known;
                    }
                    continue;
                }
                (None, _, Some(key)) => format!(
                    "`{key}` belongs to the whole {}; move it above the first table",
                    self.file.format.noun
                ),
                (None, _, None) => {
                    let offered = known.iter().copied().filter(takes);
                    unknown(&format!("{} key", self.key), entry.key, offered)
                }
            };
            return Err(Problem::at(entry.line(), message));
        }
        Ok(entries)
    }

    /// Words an error that arose in reading this value.
    fn explain(self, error: Error) -> Problem {
        let (key, written) = (self.key, self.file.text.get(self.value.span()));
        let written = quoted(written.unwrap_or_default());
        let message = match (error, self.file.format.version) {
            (Error::Explained(problem), _) => return problem,
            (Error::Expected(wanted), _) => format!("`{key}` must be {wanted}, not {written}"),
            (Error::Missing("version"), Some(known)) => {
                format!("the {key} has no `version`; begin it with `version = {known}`")
            }
            (Error::Missing(field), _) => FieldError::missing(key, field).message,
            (Error::Repeated(field), _) => format!("this {key} has `{field}` twice; remove one"),
            (Error::Word(word, known), _) => unknown(key, &word, known.iter().copied()),
            (Error::Other(remedy), _) => format!("`{key}` cannot be {written}: {remedy}"),
        };
        Problem::at(self.line(), message)
    }
}

/// The one of the `known` words that `given` is, in any case.
fn spelling(known: &[&'static str], given: &str) -> Option<&'static str> {
    (known.iter().copied()).find(|word| word.eq_ignore_ascii_case(given))
}

/// What serde reports. It becomes a [`Problem`] once the value at fault is known.
#[derive(Debug)]
pub enum Error {
    Explained(Problem),
    Expected(String),
    Missing(&'static str),
    Repeated(&'static str),
    Word(String, &'static [&'static str]),
    Other(String),
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{self:?}")
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: Display>(remedy: T) -> Self {
        Self::Other(remedy.to_string())
    }

    fn invalid_type(_: Unexpected, wanted: &dyn Expected) -> Self {
        let wanted = wanted.to_string();
        let plain = match wanted.as_str() {
            "a string" | "path string" => "text in quotes",
            "a boolean" => "true or false",
            "a sequence" => "a list in square brackets",
            "a map" => "a table",
            "f64" => "a number",
            "u64" | "usize" => "a whole number",
            other if other.starts_with("struct ") => "a table",
            other => other,
        };
        Self::Expected(plain.to_owned())
    }

    fn invalid_value(given: Unexpected, wanted: &dyn Expected) -> Self {
        Self::invalid_type(given, wanted)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::Word(word.to_owned(), known)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::Repeated(field)
    }
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match (self.value.get_ref(), self.number()) {
            (DeValue::Integer(_), Some(it)) if it.abs() < 1e15 => visitor.visit_i64(it as i64),
            (_, Some(number)) => visitor.visit_f64(number),
            (DeValue::String(text), _) => visitor.visit_str(text),
            (DeValue::Boolean(flag), _) => visitor.visit_bool(*flag),
            (DeValue::Array(_), _) => visitor.visit_seq(Children::of(self.items().collect())),
            (DeValue::Table(_), _) => visitor.visit_map(Children::of(self.entries().collect())),
            _ => Err(de::Error::invalid_type(Unexpected::Unit, &visitor)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    /// The wrapper's own `expecting` describes the value better than what it wraps does.
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let wanted = de::Error::invalid_type(Unexpected::Unit, &visitor);
        visitor
            .visit_newtype_struct(self)
            .map_err(|error| match error {
                Error::Expected(_) => wanted,
                other => other,
            })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.value.get_ref().is_array() && self.is_list_of_tables(self.key) {
            let wanted = format!("a list of tables, each headed [[{}]]", self.key);
            return Err(Error::Expected(wanted));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.items().count() != length {
            let wanted = format!("{length} numbers in square brackets, with decimal points");
            return Err(Error::Expected(wanted));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if !self.value.get_ref().is_table() {
            return Err(de::Error::invalid_type(Unexpected::Unit, &visitor));
        }
        visitor.visit_map(Children::of(
            self.fields(name, known).map_err(Error::Explained)?,
        ))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let word: String = de::Deserialize::deserialize(self)?;
        visitor.visit_enum(spelling(known, &word).unwrap_or(&word).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple_struct map identifier ignored_any
    }
}

/// The unread items of a list, or entries of a table.
struct Children<'a>(std::vec::IntoIter<Node<'a>>);

impl<'a> Children<'a> {
    fn of(nodes: Vec<Node<'a>>) -> Self {
        Self(nodes.into_iter())
    }
}

impl<'de> de::SeqAccess<'de> for Children<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let read = |node: Node| {
            seed.deserialize(node)
                .map_err(|it| Error::Explained(node.explain(it)))
        };
        self.0.next().map(read).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Children<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let key = self.0.as_slice().first().map(|node| node.key);
        key.map(|key| seed.deserialize(key.into_deserializer()))
            .transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        Ok(de::SeqAccess::next_element_seed(self, seed)?.expect("a value follows its key"))
    }
}
