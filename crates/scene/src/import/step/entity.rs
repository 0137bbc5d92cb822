//! The instances of a STEP file, and typed access to their attributes.

use std::collections::HashMap;
use std::fmt;

use crate::import::part::shortened;
use crate::import::quoted;
use crate::import::source::is_coordinate;

pub(super) enum Value<'a> {
    Number(f64),
    Reference(u64),
    Text(&'a str),
    /// An enumeration, without its dots.
    Word(&'a str),
    List(Box<[Value<'a>]>),
    Unset,
}

pub(super) struct Record<'a> {
    pub(super) kind: &'a str,
    pub(super) values: Box<[Value<'a>]>,
}

pub(super) struct Table<'a> {
    instances: Vec<(u64, Box<[Record<'a>]>)>,
    places: HashMap<u64, usize>,
}

impl<'a> Table<'a> {
    pub(super) fn new(instances: Vec<(u64, Box<[Record<'a>]>)>) -> Result<Self, String> {
        let mut places = HashMap::with_capacity(instances.len());
        for (place, (id, _)) in instances.iter().enumerate() {
            if places.insert(*id, place).is_some() {
                return Err(format!("defines #{id} twice; export it again"));
            }
        }
        Ok(Self { instances, places })
    }

    /// In the file's order.
    pub(super) fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        (0..self.instances.len()).map(|place| self.entity(place))
    }

    pub(super) fn of_kind(&self, kind: &str) -> impl Iterator<Item = Entity<'_>> {
        self.entities().filter_map(move |entity| entity.view(kind))
    }

    fn entity(&self, place: usize) -> Entity<'_> {
        let (id, records) = &self.instances[place];
        Entity {
            table: self,
            id: *id,
            records,
            record: &records[0],
        }
    }
}

/// An instance, seen through one of its records. Most have only one.
#[derive(Clone, Copy)]
pub(super) struct Entity<'a> {
    table: &'a Table<'a>,
    pub(super) id: u64,
    records: &'a [Record<'a>],
    record: &'a Record<'a>,
}

impl<'a> Entity<'a> {
    /// Unlike its id, this differs from those of other files' instances.
    pub(super) fn key(self) -> usize {
        self.records.as_ptr().addr()
    }

    pub(super) fn table(self) -> &'a Table<'a> {
        self.table
    }

    pub(super) fn kind(self) -> &'a str {
        self.record.kind
    }

    /// Whether it has several records, each with only the attributes that its own type adds.
    pub(super) fn is_complex(self) -> bool {
        self.records.len() > 1
    }

    /// The same instance through its record of this kind.
    pub(super) fn view(self, kind: &str) -> Option<Self> {
        let record = self.records.iter().find(|record| record.kind == kind)?;
        Some(Self { record, ..self })
    }

    pub(super) fn at(self, index: usize) -> Field<'a> {
        Field {
            owner: self,
            value: self.record.values.get(index).unwrap_or(&Value::Unset),
        }
    }

    /// Counts back from the last attribute, which a simple and a complex instance have alike.
    pub(super) fn back(self, index: usize) -> Field<'a> {
        self.at(self.record.values.len().wrapping_sub(index + 1))
    }

    pub(super) fn unsupported(self) -> String {
        format!("{self} is of a kind that Tangere does not read")
    }

    pub(super) fn malformed(self) -> String {
        format!("{self} is malformed")
    }
}

impl fmt::Display for Entity<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "#{} {}", self.id, quoted(self.kind()))
    }
}

/// An attribute, or an item of one.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    owner: Entity<'a>,
    value: &'a Value<'a>,
}

impl<'a> Field<'a> {
    pub(super) fn is_set(self) -> bool {
        !matches!(self.value, Value::Unset)
    }

    pub(super) fn number(self) -> Result<f64, String> {
        match *self.value {
            Value::Number(number) if is_coordinate(number) => Ok(number),
            _ => Err(self.owner.malformed()),
        }
    }

    pub(super) fn entity(self) -> Result<Entity<'a>, String> {
        let (Value::Reference(id), owner) = (self.value, self.owner) else {
            return Err(self.owner.malformed());
        };
        let missing = || format!("{owner} uses #{id}, which the file lacks");
        Ok(owner
            .table
            .entity(*owner.table.places.get(id).ok_or_else(missing)?))
    }

    pub(super) fn items(self) -> Result<impl ExactSizeIterator<Item = Self>, String> {
        match self.value {
            Value::List(values) => Ok(values.iter().map(move |value| Self { value, ..self })),
            _ => Err(self.owner.malformed()),
        }
    }

    /// The item of a list that another attribute numbers, from 1.
    pub(super) fn item(self, number: Self) -> Result<Self, String> {
        let (Value::List(values), number) = (self.value, number.number()?) else {
            return Err(self.owner.malformed());
        };
        let value = values.get((number as usize).wrapping_sub(1));
        let value = value.ok_or_else(|| self.owner.malformed())?;
        Ok(Self { value, ..self })
    }

    pub(super) fn numbers(self) -> Result<Vec<f64>, String> {
        self.items()?.map(Self::number).collect()
    }

    pub(super) fn word(self) -> Option<&'a str> {
        match self.value {
            Value::Word(word) => Some(word),
            _ => None,
        }
    }

    pub(super) fn flag(self) -> Result<bool, String> {
        let word = self.word().ok_or_else(|| self.owner.malformed())?;
        Ok(word != "F")
    }

    /// Empty for anything but text.
    pub(super) fn text(self) -> String {
        match *self.value {
            Value::Text(text) => unescape(&text[..text.floor_char_boundary(1024)]),
            _ => String::new(),
        }
    }

    /// Empty too for the words by which exporters mean no name.
    pub(super) fn name(self) -> String {
        match self.text() {
            text if ["NONE", "UNKNOWN"].contains(&&*text) => String::new(),
            text => shortened(&text),
        }
    }
}

/// Undoes a string's escapes: `''`, `\\`, `\S\c`, `\X\HH` and `\X2\HHHH...\X0\`.
fn unescape(mut text: &str) -> String {
    let mut plain = String::new();
    let hex = |digits: &[u8]| u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    while let Some(letter) = text.chars().next() {
        let mut taken = letter.len_utf8();
        if let Some((wide, _)) = text
            .strip_prefix("\\X2\\")
            .and_then(|it| it.split_once("\\X0\\"))
        {
            let units = wide.as_bytes().chunks(4).filter_map(hex);
            plain.extend(char::decode_utf16(units).flatten());
            taken = wide.len() + 8;
        } else if let [b'\\', b'X', b'\\', high, low, ..] = *text.as_bytes()
            && let Some(code) = hex(&[high, low])
        {
            plain.push((code as u8).into());
            taken = 5;
        } else if let [b'\\', b'S', b'\\', code @ ..128, ..] = *text.as_bytes() {
            plain.push((code + 128).into());
            taken = 4;
        } else {
            plain.push(letter);
            taken += usize::from(text.starts_with("''") || text.starts_with("\\\\"));
        }
        text = &text[taken..];
    }
    plain
}
