//! The values that descriptions are made of. A number carries its range in its type, so a file, a
//! message and the JSON Schema all hold it to the same one.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tangere_common::unknown;
use tangere_engine::math::Vector;

/// What is wrong with one field of a description.
#[derive(Debug)]
pub struct FieldError {
    /// The keys and indices that lead to the field, such as `parts.2.step`. Empty for the table.
    pub(super) path: String,
    pub kind: ErrorKind,
    /// The cause and the remedy.
    pub message: String,
}

#[derive(Clone, Copy, Debug)]
pub enum ErrorKind {
    Invalid,
    UnknownName,
    OverLimit,
}

impl FieldError {
    pub fn new(path: impl Display, message: impl Display) -> Self {
        Self {
            path: path.to_string(),
            kind: ErrorKind::Invalid,
            message: message.to_string(),
        }
    }

    pub fn expected(key: &str, wanted: impl Display) -> Self {
        Self::new(key, format!("`{key}` must be {wanted}"))
    }

    pub fn missing(noun: &str, key: &str) -> Self {
        Self::new("", format!("this {noun} has no `{key}`; add one"))
    }

    pub fn unknown<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let kind = ErrorKind::UnknownName;
        Self {
            kind,
            ..Self::new("", unknown(noun, name, known))
        }
    }

    pub(crate) fn over_limit(key: &str, message: impl Display) -> Self {
        let kind = ErrorKind::OverLimit;
        Self {
            kind,
            ..Self::new(key, message)
        }
    }

    /// The same error, as seen from the table that holds its value under `path`.
    pub fn under(mut self, path: impl Display) -> Self {
        self.path = format!("{path}.{}", self.path);
        self
    }
}

/// The range of a number, its unit, and whether it must be whole.
pub struct Bounds {
    pub range: RangeInclusive<f64>,
    pub unit: &'static str,
    pub whole: bool,
}

impl Bounds {
    fn contains(&self, number: f64) -> bool {
        self.range.contains(&number) && !(self.whole && number.fract() != 0.0)
    }
}

impl Display for Bounds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [low, high] = [self.range.start(), self.range.end()].map(|end| {
            let [plain, scientific] = [format!("{end}"), format!("{end:e}")];
            let is_long = plain.len() > 6 && scientific.len() < plain.len();
            if is_long { scientific } else { plain }
        });
        let kind = if self.whole { "whole number" } else { "number" };
        let text = format!("a {kind} from {low} to {high} {}", self.unit);
        out.write_str(text.trim_end())
    }
}

impl Visitor<'_> for Bounds {
    type Value = f64;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, out)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<f64, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<f64, E> {
        match self.contains(number) {
            true => Ok(number),
            false => Err(E::invalid_value(Unexpected::Float(number), &self)),
        }
    }
}

/// A kind of number. [`quantities!`] declares them.
pub trait Quantity: Copy {
    const BOUNDS: Bounds;
}

/// Declares kinds of number, each as `Name: range, "unit";`. Add `, whole` for a count.
#[macro_export]
macro_rules! quantities {
    ($($(#[$doc:meta])* $name:ident: $range:expr, $unit:literal $(, $whole:ident)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name;

        impl $crate::import::values::Quantity for $name {
            const BOUNDS: $crate::import::values::Bounds = $crate::import::values::Bounds {
                range: $range,
                unit: $unit,
                whole: !stringify!($($whole)?).is_empty(),
            };
        }
    )*};
}
pub use quantities;

/// A number within the bounds of `Q`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Number<Q>(f64, PhantomData<Q>);

impl<Q: Quantity> Number<Q> {
    /// The number under `key`, if it is also within a range that other keys have narrowed.
    pub fn within(self, key: &str, range: RangeInclusive<f64>) -> Result<f64, FieldError> {
        let bounds = Bounds { range, ..Q::BOUNDS };
        let error = || FieldError::expected(key, format!("{bounds}, not `{}`", self.0));
        bounds.contains(self.0).then_some(self.0).ok_or_else(error)
    }
}

impl<'de, Q: Quantity> Deserialize<'de> for Number<Q> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_f64(Q::BOUNDS).map(Self::unchecked)
    }
}

impl<Q: Quantity> Serialize for Number<Q> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match Q::BOUNDS.whole {
            true => out.serialize_i64(self.0 as i64),
            false => out.serialize_f64(self.0),
        }
    }
}

/// `[x, y, z]`
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(transparent, bound = "Q: Quantity")]
#[cfg_attr(test, schemars(bound = "Q: Quantity", rename = "Triple"))]
pub struct Triple<Q>([Number<Q>; 3]);

/// A checked value, and the plain one that it stands for.
pub trait Value: Sized {
    type Plain;

    fn plain(&self) -> Self::Plain;

    /// For saving, which must write what is there even if it is out of range.
    fn unchecked(plain: Self::Plain) -> Self;

    /// For values that come from no TOML file. The error calls the value `field`.
    fn checked(field: &str, plain: Self::Plain) -> Result<Self, FieldError>;
}

impl<Q: Quantity> Value for Number<Q> {
    type Plain = f64;

    fn plain(&self) -> f64 {
        self.0
    }

    fn unchecked(number: f64) -> Self {
        Self(number, PhantomData)
    }

    fn checked(field: &str, number: f64) -> Result<Self, FieldError> {
        if !Q::BOUNDS.contains(number) {
            let message = format!("{field} is {number:?}; give {}", Q::BOUNDS);
            return Err(FieldError::new(field, message));
        }
        Ok(Self::unchecked(number))
    }
}

impl<Q: Quantity> Value for Triple<Q> {
    type Plain = Vector;

    fn plain(&self) -> Vector {
        self.0.map(|it| it.0).into()
    }

    fn unchecked(vector: Vector) -> Self {
        Self(<[f64; 3]>::from(vector).map(Number::unchecked))
    }

    fn checked(field: &str, vector: Vector) -> Result<Self, FieldError> {
        let part = |name, index| Number::checked(&format!("{field}.{name}"), vector[index]);
        Ok(Self([part('x', 0_usize)?, part('y', 1)?, part('z', 2)?]))
    }
}

impl<T: Value> Value for Option<T> {
    type Plain = Option<T::Plain>;

    fn plain(&self) -> Self::Plain {
        self.as_ref().map(T::plain)
    }

    fn unchecked(plain: Self::Plain) -> Self {
        plain.map(T::unchecked)
    }

    fn checked(field: &str, plain: Self::Plain) -> Result<Self, FieldError> {
        plain.map(|it| T::checked(field, it)).transpose()
    }
}

/// An enum from elsewhere, with the words that files use for it.
pub trait Words: Copy + PartialEq + 'static {
    const WORDS: &[&str];
    /// In the order of the words.
    const VALUES: &[Self];
}

/// A `T` that is written as a word, in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Word<T>(pub T);

impl<'de, T: Words> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let word = String::deserialize(source)?;
        let index = (T::WORDS.iter()).position(|it| it.eq_ignore_ascii_case(&word));
        let index = index.ok_or_else(|| de::Error::unknown_variant(&word, T::WORDS))?;
        Ok(Self(T::VALUES[index]))
    }
}

impl<T: Words> Serialize for Word<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let index = T::VALUES.iter().position(|it| *it == self.0);
        out.serialize_str(T::WORDS[index.expect("every value has a word")])
    }
}

/// A key that takes either a list or one other form. Serde's `untagged` would lose the reason why
/// neither fits, so it is used only to write.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline, description = ""))]
#[serde(untagged)]
pub enum ListOr<Item, Other> {
    List(Vec<Item>),
    Other(Other),
}

impl<'de, L: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for ListOr<L, T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(EitherForm(PhantomData))
    }
}

struct EitherForm<L, T>(PhantomData<(L, T)>);

impl<'de, L: Deserialize<'de>, T: Deserialize<'de>> Visitor<'de> for EitherForm<L, T> {
    type Value = ListOr<L, T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value, or a list of values")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(ListOr::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(entries)).map(ListOr::Other)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        T::deserialize(text.into_deserializer()).map(ListOr::Other)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        T::deserialize(number.into_deserializer()).map(ListOr::Other)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_f64(number as f64)
    }
}

/// The file that the text under `key` names, starting from `folder`.
pub fn file_path(key: &str, written: &str, folder: &Path) -> Result<PathBuf, FieldError> {
    if written.trim().is_empty() {
        return Err(FieldError::expected(key, "the name of a file"));
    }
    let path = folder.join(written);
    // A path typed on Windows should open anywhere.
    Ok(match written.contains('\\') && !path.exists() {
        true => folder.join(written.replace('\\', "/")),
        false => path,
    })
}
