//! STL, as text or binary.

use std::io::{self, Write};

use tangere_engine::geometry::{TriangleMesh, Welder, split_face};
use tangere_engine::math::Vector;

use super::source::{Source, check_corners, is_coordinate, take_vertex};
use super::text::{decode_text, is_text};
use super::{MeshFile, MeshPart, Problem, quoted};

const HEADER: usize = 84;
const RECORD: usize = 50;

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    let bytes = source.bytes;
    // Binary headers often begin with `solid` too, so the first word proves nothing.
    let sized_as_binary =
        split_header(bytes).is_some_and(|(count, rest)| count * RECORD as u64 == rest.len() as u64);
    if !sized_as_binary && is_text(bytes) {
        read_text(source, &decode_text(bytes))
    } else {
        read_binary(source)
            .map(MeshFile::of_mesh)
            .map_err(Problem::new)
    }
}

/// Writes a mesh as binary STL, which holds single precision.
pub fn write_stl(mesh: &TriangleMesh, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{:80}", "Tangere, in metres")?;
    out.write_all(&(mesh.triangles.len() as u32).to_le_bytes())?;
    for [a, b, c] in mesh.faces() {
        let normal = (b - a).cross(&(c - a)).try_normalize(0.0);
        for &number in [normal.unwrap_or_default(), a, b, c].iter().flatten() {
            out.write_all(&(number as f32).to_le_bytes())?;
        }
        out.write_all(&[0; 2])?;
    }
    Ok(())
}

/// The count of triangles that a binary header declares, and what follows it.
fn split_header(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (header, rest) = bytes.split_first_chunk::<HEADER>()?;
    Some((u32::from_le_bytes(*header.last_chunk()?).into(), rest))
}

fn read_binary(source: &Source) -> Result<TriangleMesh, String> {
    let (mut declared, mut rest) = split_header(source.bytes)
        .ok_or("is cut off within its header; export or copy it again")?;
    // A writer that streams cannot go back to fill in the count.
    if declared == 0 && rest.len().is_multiple_of(RECORD) {
        declared = (rest.len() / RECORD) as u64;
    }
    let (mut welder, mut total) = (Welder::default(), 0);
    loop {
        let (records, _) = rest.as_chunks::<RECORD>();
        let miscounted = || {
            let held = records.len();
            format!("declares {declared} triangles but holds {held}; export or copy it again")
        };
        let solid = records.get(..declared as usize).ok_or_else(miscounted)?;
        source.check_triangles(total + solid.len())?;
        for record in solid {
            total += 1;
            source
                .progress
                .step(total, total * RECORD, source.bytes.len());
            welder.add(&corners(record).ok_or_else(|| {
                format!("triangle {total} has a coordinate that is not finite or is absurdly large; export the file again")
            })?);
        }
        rest = &rest[solid.len() * RECORD..];
        if holds_triangles(rest) {
            return Err(miscounted());
        }
        match split_header(rest) {
            Some(next @ (1.., after)) if next.0 <= (after.len() / RECORD) as u64 => {
                (declared, rest) = next
            }
            _ => return Ok(welder.finish()),
        }
    }
}

fn corners(record: &[u8; RECORD]) -> Option<[Vector; 3]> {
    let (numbers, _) = record.as_chunks();
    let corners = [3, 6, 9]
        .map(|first| Vector::from_fn(|axis, _| f32::from_le_bytes(numbers[first + axis]).into()));
    corners
        .iter()
        .flatten()
        .all(|&number| is_coordinate(number))
        .then_some(corners)
}

/// Whether bytes beyond the declared triangles are more triangles, rather than padding or a note.
fn holds_triangles(bytes: &[u8]) -> bool {
    let (records, remainder) = bytes.as_chunks::<RECORD>();
    remainder.is_empty()
        && !is_text(bytes)
        && records.iter().all(|record| corners(record).is_some())
        && records
            .iter()
            .filter_map(corners)
            .any(|[a, b, c]| a != b && b != c)
}

fn read_text(source: &Source, text: &str) -> Result<MeshFile, Problem> {
    let mut reader = TextReader::default();
    let mut last = 0;
    for (line, number) in source.lines(text) {
        reader
            .read_line(line)
            .and_then(|()| source.check_triangles(reader.triangles))
            .map_err(|message| Problem::at(number, message))?;
        last = number;
    }
    if reader.place != Place::Outside {
        return Err(Problem::at(
            last,
            "ends before `endsolid`, so it is cut off; export or copy it again",
        ));
    }
    reader.end_solid();
    Ok(MeshFile::new(reader.solids))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Outside,
    Solid,
    Facet,
}

#[derive(Default)]
struct TextReader {
    solids: Vec<MeshPart>,
    triangles: usize,
    name: String,
    welder: Welder,
    place: Place,
    corners: Vec<Vector>,
}

impl TextReader {
    fn read_line(&mut self, line: &str) -> Result<(), String> {
        let mut words = line.split_ascii_whitespace().peekable();
        // A solid's name is free text, but some writers put the whole file on its line.
        let mut naming = false;
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
            let next = words.peek().copied().unwrap_or_default();
            let precedes = |keyword: &str| next.eq_ignore_ascii_case(keyword);
            match self.place {
                Place::Facet if is("vertex") => self.corners.push(take_vertex(&mut words)?),
                Place::Facet if is("endfacet") => self.end_facet()?,
                Place::Facet if is("facet") || is("endsolid") => {
                    return Err(
                        "the facet before this has no `endfacet`; export the file again".into(),
                    );
                }
                // Normals are often wrong or not numbers at all, and are never needed.
                Place::Facet => {}
                _ if is("facet") && (precedes("normal") || !naming) => {
                    (self.place, naming) = (Place::Facet, false)
                }
                _ if is("endsolid") => (self.place, naming) = (Place::Outside, true),
                Place::Solid if naming && self.name.len() < 256 => self.name.extend([" ", word]),
                _ if naming => {}
                _ if is("solid") => {
                    self.end_solid();
                    (self.place, naming) = (Place::Solid, true)
                }
                Place::Solid if is("end") && precedes("solid") => {
                    (self.place, naming) = (Place::Outside, true)
                }
                Place::Solid if !is("color") && !word.starts_with(['#', ';']) => {
                    let word = quoted(word);
                    return Err(format!(
                        "expected `facet` or `endsolid`, not {word}; export the file again"
                    ));
                }
                // A colour, a comment, or a note between solids.
                _ => break,
            }
        }
        Ok(())
    }

    fn end_solid(&mut self) {
        let mesh = std::mem::take(&mut self.welder).finish();
        if !mesh.triangles.is_empty() {
            self.solids.push(MeshPart::new(&self.name, mesh));
        }
        self.name.clear();
    }

    fn end_facet(&mut self) -> Result<(), String> {
        check_corners(self.corners.len())?;
        split_face(&self.corners, |triangle| {
            self.welder.add(&triangle.map(|at| self.corners[at]));
            self.triangles += 1;
        })?;
        self.corners.clear();
        self.place = Place::Solid;
        Ok(())
    }
}
