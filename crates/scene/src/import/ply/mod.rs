//! Stanford PLY, as text or as binary in either byte order.

mod header;

use std::str::SplitWhitespace;

use header::{Element, Encoding, Header, Kind, Role, Scalar};
use tangere_engine::math::Vector;

use super::faces::{Faces, strip};
use super::source::{Source, check_vertex};
use super::text::decode_text;
use super::{MeshFile, Problem, parse_number, quoted};

const CUT_OFF: &str = "the file is cut off here; export or copy it again";

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    let decoded;
    let bytes = match source.bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => rest,
        [0xFF | 0xFE | 0, ..] | [_, 0, ..] => {
            decoded = decode_text(source.bytes);
            decoded.as_bytes()
        }
        bytes => bytes,
    };
    let (header, rest) = Header::split(bytes)?;
    if header.encoding == Some(Encoding::Text) {
        let text = decode_text(rest);
        let body = Text {
            lines: text.lines(),
            words: "".split_whitespace(),
            line: header.lines,
        };
        read_body(source, &header, body)
    } else {
        let is_big = header.encoding == Some(Encoding::Big);
        read_body(source, &header, Binary { rest, is_big })
    }
}

fn read_body(source: &Source, header: &Header, mut body: impl Body) -> Result<MeshFile, Problem> {
    let elements = || (header.elements.iter()).filter(|it| !it.properties.is_empty());
    let mut total: usize = 0;
    for element in elements() {
        let within = match element.kind {
            Kind::Vertex => source.check_vertices(element.count),
            Kind::Face | Kind::Strips => source.check_triangles(element.count),
            Kind::Other => Ok(()),
        };
        within.map_err(Problem::new)?;
        total = total.saturating_add(element.count);
    }
    let (mut faces, mut corners, mut done) = (Faces::new(source), Vec::new(), 0);
    for element in elements() {
        for number in 1..=element.count {
            done += 1;
            source.progress.step(done, done, total);
            read_element(source, element, &mut body, &mut faces, &mut corners).map_err(
                |cause| {
                    let (name, count) = (quoted(&element.name), element.count);
                    Problem {
                        line: body.line(),
                        message: format!("{name} {number} of {count}: {cause}"),
                    }
                },
            )?;
        }
    }
    if faces.triangles() == 0 && faces.vertices() > 0 {
        return Err(Problem::new(
            "is a point cloud, with no triangles; reconstruct its surface in MeshLab or CloudCompare",
        ));
    }
    let mut file = MeshFile::of_mesh(faces.finish().map_err(Problem::new)?);
    if !body.is_spent() {
        let note = "goes on after all that its header declares; the rest is ignored";
        file.notes.push(note.to_owned());
    }
    Ok(file)
}

/// Stands for the -1 that ends one strip and begins another.
const RESTART: u32 = u32::MAX;

fn read_element(
    source: &Source,
    element: &Element,
    body: &mut impl Body,
    faces: &mut Faces,
    corners: &mut Vec<u32>,
) -> Result<(), String> {
    let mut vertex = Vector::zeros();
    corners.clear();
    body.begin_element()?;
    for property in &element.properties {
        let length = match property.length {
            Some(scalar) => whole(body.number(scalar)?)?,
            None => 1,
        };
        for _ in 0..length {
            match property.role {
                Role::Ignored => body.skip(property.value)?,
                Role::Axis(axis) => vertex[axis] = body.number(property.value)?,
                Role::Corners => {
                    source.check_vertices(corners.len())?;
                    corners.push(match body.number(property.value)? {
                        -1.0 if element.kind == Kind::Strips => RESTART,
                        index => whole(index)?,
                    });
                }
            }
        }
    }
    match element.kind {
        Kind::Vertex => faces.add_vertex(check_vertex(vertex)?),
        // A face of fewer corners is a point or a line.
        Kind::Face if corners.len() >= 3 => faces.add_face(corners),
        Kind::Strips => (corners.split(|&index| index == RESTART))
            .flat_map(strip)
            .try_for_each(|triangle| faces.add_face(&triangle)),
        _ => Ok(()),
    }
}

fn whole(number: f64) -> Result<u32, String> {
    if f64::from(number as u32) != number {
        return Err(format!(
            "{number:?} is no count or vertex; export the file again"
        ));
    }
    Ok(number as u32)
}

/// The numbers that follow the header.
trait Body {
    fn begin_element(&mut self) -> Result<(), String>;
    fn number(&mut self, scalar: Scalar) -> Result<f64, String>;
    fn skip(&mut self, scalar: Scalar) -> Result<(), String>;
    fn line(&self) -> Option<usize>;
    /// Whether nothing but padding is left.
    fn is_spent(&mut self) -> bool;
}

struct Text<'a> {
    lines: std::str::Lines<'a>,
    words: SplitWhitespace<'a>,
    line: usize,
}

impl<'a> Text<'a> {
    fn word(&mut self) -> Result<&'a str, String> {
        let short = "the line is shorter than the header says; export or copy the file again";
        Ok(self.words.next().ok_or(short)?)
    }
}

impl Body for Text<'_> {
    fn begin_element(&mut self) -> Result<(), String> {
        loop {
            let line = self.lines.next().ok_or(CUT_OFF)?.trim_start();
            self.line += 1;
            if !line.is_empty() && !line.starts_with('#') && !line.starts_with("comment") {
                self.words = line.split_whitespace();
                return Ok(());
            }
        }
    }

    fn number(&mut self, _: Scalar) -> Result<f64, String> {
        let word = self.word()?;
        parse_number(word)
            .ok_or_else(|| format!("{} is not a number; export the file again", quoted(word)))
    }

    fn skip(&mut self, _: Scalar) -> Result<(), String> {
        self.word().map(drop)
    }

    fn line(&self) -> Option<usize> {
        Some(self.line)
    }

    fn is_spent(&mut self) -> bool {
        self.begin_element().is_err()
    }
}

struct Binary<'a> {
    rest: &'a [u8],
    is_big: bool,
}

impl Body for Binary<'_> {
    fn begin_element(&mut self) -> Result<(), String> {
        Ok(())
    }

    fn number(&mut self, scalar: Scalar) -> Result<f64, String> {
        let (Scalar::Signed(size) | Scalar::Unsigned(size) | Scalar::Real(size)) = scalar;
        let bytes = self.rest.split_off(..size).ok_or(CUT_OFF)?.iter();
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = match self.is_big {
            true => bytes.fold(0, append),
            false => bytes.rfold(0, append),
        };
        let unused = 64 - 8 * size;
        Ok(match scalar {
            Scalar::Signed(_) => ((bits << unused).cast_signed() >> unused) as f64,
            Scalar::Unsigned(_) => bits as f64,
            Scalar::Real(4) => f32::from_bits(bits as u32).into(),
            Scalar::Real(_) => f64::from_bits(bits),
        })
    }

    fn skip(&mut self, scalar: Scalar) -> Result<(), String> {
        self.number(scalar).map(drop)
    }

    fn line(&self) -> Option<usize> {
        None
    }

    fn is_spent(&mut self) -> bool {
        (self.rest.iter()).all(|byte| *byte == 0 || byte.is_ascii_whitespace())
    }
}
