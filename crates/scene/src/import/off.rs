//! Geomview's OFF, as text. Normals, colours and texture coordinates follow what is read here on
//! each line, and are ignored.

use super::faces::{Faces, check_index};
use super::source::{Source, check_corners, take_vertex, without_comment};
use super::text::decode_text;
use super::{MeshFile, Problem, quoted};

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    let text = decode_text(source.bytes);
    let mut lines = (source.lines(&text))
        .map(|(line, number)| (without_comment(line).trim_ascii_start(), number))
        .filter(|(line, _)| !line.is_empty());
    let [vertices, polygons] = read_counts(&mut lines)?;
    (source.check_vertices(vertices))
        .and(source.check_triangles(polygons))
        .map_err(Problem::new)?;

    let (mut faces, mut corners) = (Faces::new(source), Vec::new());
    for index in 0..vertices + polygons {
        let (line, number) = lines.next().ok_or_else(|| {
            Problem::new(format!(
                "declares {vertices} vertices and {polygons} faces, but is cut off; export or copy it again"
            ))
        })?;
        let mut words = line.split_whitespace();
        let added = if index < vertices {
            take_vertex(&mut words).and_then(|vertex| faces.add_vertex(vertex))
        } else {
            take_face(words, vertices, &mut corners).and_then(|()| match corners.len() {
                // A point or a line.
                1 | 2 => Ok(()),
                _ => faces.add_face(&corners),
            })
        };
        added.map_err(|message| Problem::at(number, message))?;
    }
    let mut file = MeshFile::of_mesh(faces.finish().map_err(Problem::new)?);
    file.notes.extend(lines.next().map(|(_, number)| {
        format!("goes on from line {number}, after the faces that it declares; the rest is ignored")
    }));
    Ok(file)
}

/// How many vertices and faces there are.
fn read_counts<'a>(
    lines: &mut impl Iterator<Item = (&'a str, usize)>,
) -> Result<[usize; 2], Problem> {
    let (mut line, mut number) = lines.next().unwrap_or(("", 1));
    // The keyword is optional, and ModelNet's files have no space after it.
    if let Some(end) = line.to_ascii_uppercase().find("OFF") {
        let (kind, rest) = (&line[..end], line[end + 3..].trim_start());
        if kind.contains(['4', 'n']) || rest.to_ascii_uppercase().starts_with("BINARY") {
            let message = "is binary or not three-dimensional; export it as plain OFF or as PLY";
            return Err(Problem::new(message));
        }
        line = rest;
        if rest.is_empty() {
            (line, number) = lines.next().unwrap_or(("", number));
        }
    }
    let mut counts = line.split_whitespace().map(str::parse);
    match (counts.next(), counts.next()) {
        (Some(Ok(vertices)), Some(Ok(faces))) => Ok([vertices, faces]),
        _ => Err(Problem::at(
            number,
            format!(
                "expected the counts of vertices and faces, not {}; export the file again",
                quoted(line)
            ),
        )),
    }
}

fn take_face<'a>(
    mut words: impl Iterator<Item = &'a str>,
    vertices: usize,
    corners: &mut Vec<u32>,
) -> Result<(), String> {
    let mut take = || {
        let word = (words.next())
            .ok_or("a face lacks corners; the file may be cut off, so export it again")?;
        word.parse::<u32>().map_err(|_| {
            let word = quoted(word);
            format!("a face has {word} for a count or a vertex; export the file again")
        })
    };
    let count = take()? as usize;
    check_corners(count.max(3))?;
    corners.clear();
    for _ in 0..count {
        corners.push(check_index(take()?, vertices)?);
    }
    Ok(())
}
