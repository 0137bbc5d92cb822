//! A mesh reader's input, and the size limits that hold for every format.

use std::path::Path;

use tangere_engine::math::Vector;

use super::{InputError, Problem, Progress, parse_number, quoted, read_file};
use crate::memory;

/// The most triangles in one file, counting every instance.
pub const MAX_TRIANGLES: usize = 20_000_000;
/// The most bytes of a file, of the buffers beside it, or of what it unpacks to.
pub(super) const MAX_BYTES: u64 = 2 << 30;
/// How deep assemblies, elements and lists may nest.
pub(super) const MAX_DEPTH: usize = 256;
/// The least and the most that the user may let triangles stray from a curved face, in metres.
pub const CHORD_TOLERANCES: [f64; 2] = [1e-7, 1e-2];
/// The most corners of one face. Splitting a concave one can take quadratic time.
const MAX_CORNERS: usize = 65_536;
/// The largest coordinate, in the file's own units.
const MAX_COORDINATE: f64 = 1e12;

pub(super) struct Source<'a> {
    pub(super) bytes: &'a [u8],
    /// Where the files that it names lie. `None` for an upload, which may open nothing.
    pub(super) folder: Option<&'a Path>,
    /// In metres. `None` leaves it to the reader.
    pub(super) chord_tolerance: Option<f64>,
    /// [`MAX_TRIANGLES`], except in tests. The limits on vertices and work follow from it.
    pub(super) most_triangles: usize,
    /// The triangles that the memory budget had room for when reading began.
    pub(super) room: usize,
    /// Whether its instances will go on sharing their meshes, and so take no room.
    pub(super) shares: bool,
    pub(super) progress: Progress,
}

impl<'a> Source<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            folder: None,
            chord_tolerance: None,
            most_triangles: MAX_TRIANGLES,
            room: memory::room_for_triangles(),
            shares: false,
            progress: Progress::default(),
        }
    }

    pub(super) fn check_triangles(&self, count: usize) -> Result<(), String> {
        check_count(count, [self.most_triangles, self.room], "triangles")
    }

    pub(super) fn check_vertices(&self, count: usize) -> Result<(), String> {
        check_count(
            count,
            [3 * self.most_triangles, self.room.saturating_mul(3)],
            "vertices",
        )
    }

    /// Takes the triangles and the vertices of the meshes, and of all their instances.
    pub(super) fn check_instances(
        &self,
        held: [usize; 2],
        placed: [usize; 2],
    ) -> Result<(), String> {
        check_count(placed[0], [self.most_triangles, usize::MAX], "triangles")?;
        check_count(placed[1], [3 * self.most_triangles, usize::MAX], "vertices")?;
        let [triangles, vertices] = if self.shares { held } else { placed };
        self.check_triangles(triangles)?;
        self.check_vertices(vertices)
    }

    /// A few assemblies that each use the next one twice stand for billions of parts.
    pub(super) fn check_placements(&self, count: usize) -> Result<(), String> {
        check_count(
            count,
            [self.most_triangles / 20, self.room / 2],
            "parts and assemblies",
        )
    }

    /// The lines of the file's text, counted from 1. Taking them moves the progress bar.
    pub(super) fn lines<'t>(&self, text: &'t str) -> impl Iterator<Item = (&'t str, usize)> {
        text.lines().zip(1..).inspect(move |(line, number)| {
            let done = || line.as_ptr().addr() - text.as_ptr().addr();
            self.progress.step(*number, done(), text.len());
        })
    }
}

pub(super) fn check_count(
    count: usize,
    [most, room]: [usize; 2],
    things: &str,
) -> Result<(), String> {
    if count > most {
        return Err(format!(
            "has more than {most} {things}; simplify or split the mesh"
        ));
    }
    if count > room {
        return Err(format!(
            "has more {things} than the {room} that the memory budget has room for; {}",
            memory::REMEDY
        ));
    }
    Ok(())
}

pub(super) fn check_corners(corners: usize) -> Result<(), String> {
    match corners {
        ..3 => Err(format!(
            "a face has {corners} corners and needs three; export the file again"
        )),
        3..=MAX_CORNERS => Ok(()),
        _ => Err(format!(
            "a face has more than {MAX_CORNERS} corners; export it as triangles"
        )),
    }
}

pub(super) fn is_coordinate(number: f64) -> bool {
    number.abs() <= MAX_COORDINATE
}

pub(super) fn check_vertex(vertex: Vector) -> Result<Vector, String> {
    if vertex.iter().copied().all(is_coordinate) {
        return Ok(vertex);
    }
    Err(format!(
        "a coordinate is not a number within ±{MAX_COORDINATE:e}; export the file again"
    ))
}

pub(super) fn parse_coordinate(word: &str) -> Result<f64, String> {
    let number = parse_number(word).filter(|&number| is_coordinate(number));
    number.ok_or_else(|| {
        let word = quoted(word);
        format!("{word} is not a number within ±{MAX_COORDINATE:e}; export the file again")
    })
}

/// Takes the three coordinates of a vertex.
pub(super) fn take_vertex<'a>(words: &mut impl Iterator<Item = &'a str>) -> Result<Vector, String> {
    let mut vertex = Vector::zeros();
    for coordinate in &mut vertex {
        *coordinate = parse_coordinate(words.next().ok_or(
            "a vertex needs three coordinates; the file may be cut off, so export it again",
        )?)?;
    }
    Ok(vertex)
}

/// A line of text up to its `#`.
pub(super) fn without_comment(line: &str) -> &str {
    line.split_once('#')
        .map_or(line, |(before, _)| before)
        .trim_ascii_end()
}

/// Reads a file of at most `limit` bytes, if the memory budget has room for so many `copies` of it.
pub(super) fn read_within_budget(
    path: &Path,
    limit: u64,
    copies: u64,
) -> Result<Vec<u8>, InputError> {
    let length = path.metadata().map_or(0, |it| it.len());
    if length <= limit {
        let refuse = |cause| Problem::new(cause).in_file(path);
        memory::check_bytes(copies * length, "reading it").map_err(refuse)?;
    }
    read_file(path, limit)
}
