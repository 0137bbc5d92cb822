//! Parses a PLY file's header: its encoding, elements and properties.

use crate::import::text::decode_text;
use crate::import::{Problem, quoted};

const LONGEST: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Text,
    Little,
    Big,
}

/// A type of number, with its size in bytes.
#[derive(Clone, Copy)]
pub(super) enum Scalar {
    Signed(usize),
    Unsigned(usize),
    Real(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Axis(usize),
    Corners,
    Ignored,
}

pub(super) struct Property {
    pub(super) role: Role,
    /// The type of its length, if it is a list.
    pub(super) length: Option<Scalar>,
    pub(super) value: Scalar,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Vertex,
    Face,
    Strips,
    Other,
}

pub(super) struct Element {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) count: usize,
    pub(super) properties: Vec<Property>,
}

#[derive(Default)]
pub(super) struct Header {
    pub(super) encoding: Option<Encoding>,
    pub(super) elements: Vec<Element>,
    pub(super) lines: usize,
}

impl Header {
    /// Splits a file into its header and its body.
    pub(super) fn split(bytes: &[u8]) -> Result<(Self, &[u8]), Problem> {
        let (mut header, mut rest) = (Self::default(), bytes.trim_ascii_start());
        if !(rest.get(..3)).is_some_and(|start| start.eq_ignore_ascii_case(b"ply")) {
            let message = "does not begin with `ply`, so it is no PLY file; export it again";
            return Err(Problem::new(message));
        }
        while bytes.len() - rest.len() < LONGEST
            && let Some(end) = rest.iter().position(|byte| b"\r\n".contains(byte))
        {
            let line = decode_text(&rest[..end]).to_ascii_lowercase();
            // A binary body may begin with bytes that look like more line ends.
            rest = &rest[end + 1 + usize::from(rest[end..].starts_with(b"\r\n"))..];
            header.lines += 1;
            let words = Vec::from_iter(line.split_ascii_whitespace().take(6));
            if words.first() == Some(&"end_header") {
                header.check().map_err(Problem::new)?;
                return Ok((header, rest));
            }
            header.read_line(&words).ok_or_else(|| {
                let line = quoted(line.trim());
                let message = format!("the header cannot have {line}; export the file again");
                Problem::at(header.lines, message)
            })?;
        }
        Err(Problem::new(
            "has no `end_header` within its first MiB; export or copy it again",
        ))
    }

    fn read_line(&mut self, words: &[&str]) -> Option<()> {
        match *words {
            ["format", "ascii", ..] => self.encoding = Some(Encoding::Text),
            ["format", "binary_little_endian", ..] => self.encoding = Some(Encoding::Little),
            ["format", "binary_big_endian", ..] => self.encoding = Some(Encoding::Big),
            ["element", name, count] => self.elements.push(Element {
                name: name.to_owned(),
                kind: match name {
                    "vertex" => Kind::Vertex,
                    "face" => Kind::Face,
                    "tristrips" => Kind::Strips,
                    _ => Kind::Other,
                },
                count: count.parse().ok()?,
                properties: Vec::new(),
            }),
            ["property", "list", length, value, name, ..] => {
                self.add(name, Some(scalar(length)?), scalar(value)?)?
            }
            ["property", value, name, ..] => self.add(name, None, scalar(value)?)?,
            ["format" | "element" | "property", ..] => return None,
            // A comment, which some scanners do not mark as one.
            _ => {}
        }
        Some(())
    }

    fn add(&mut self, name: &str, length: Option<Scalar>, value: Scalar) -> Option<()> {
        let element = self.elements.last_mut()?;
        let role = match (element.kind, name, length) {
            (Kind::Vertex, "x", None) => Role::Axis(0),
            (Kind::Vertex, "y", None) => Role::Axis(1),
            (Kind::Vertex, "z", None) => Role::Axis(2),
            (Kind::Face | Kind::Strips, "vertex_indices" | "vertex_index", Some(_)) => {
                Role::Corners
            }
            _ => Role::Ignored,
        };
        element.properties.push(Property {
            role,
            length,
            value,
        });
        Some(())
    }

    fn check(&self) -> Result<(), String> {
        self.encoding.ok_or("has no `format`; export it again")?;
        for element in self.elements.iter().filter(|element| element.count > 0) {
            let once = |role| {
                element
                    .properties
                    .iter()
                    .filter(|it| it.role == role)
                    .count()
                    == 1
            };
            let lacking = match element.kind {
                Kind::Vertex if !(0..3).map(Role::Axis).all(once) => "one `x`, `y` and `z`",
                Kind::Face | Kind::Strips if !once(Role::Corners) => "one list `vertex_indices`",
                _ => continue,
            };
            let name = &element.name;
            return Err(format!("each {name} needs {lacking}; export it again"));
        }
        Ok(())
    }
}

fn scalar(name: &str) -> Option<Scalar> {
    Some(match name {
        "char" | "int8" => Scalar::Signed(1),
        "short" | "int16" => Scalar::Signed(2),
        "int" | "int32" => Scalar::Signed(4),
        "int64" => Scalar::Signed(8),
        "uchar" | "uint8" => Scalar::Unsigned(1),
        "ushort" | "uint16" => Scalar::Unsigned(2),
        "uint" | "uint32" => Scalar::Unsigned(4),
        "uint64" => Scalar::Unsigned(8),
        "float" | "float32" => Scalar::Real(4),
        "double" | "float64" => Scalar::Real(8),
        _ => return None,
    })
}
