//! Wavefront OBJ. Only vertices and faces matter to touch, so materials are never opened.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;

use tangere_engine::geometry::TriangleMesh;

use super::faces::Faces;
use super::part::shortened;
use super::source::{Source, check_corners, take_vertex, without_comment};
use super::text::decode_text;
use super::{MeshFile, MeshPart, Problem, quoted};

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    let text = decode_text(source.bytes);
    let mut reader = Reader {
        faces: Faces::new(source),
        corners: Vec::new(),
        objects: Runs::default(),
        groups: Runs::default(),
        highest: (0, 0),
    };
    let mut joined = String::new();
    let mut lines = source.lines(&text);
    while let Some((whole, number)) = lines.next() {
        let mut line = without_comment(whole);
        // A name or a Windows path may end in a backslash without meaning to continue.
        if line.ends_with('\\')
            && matches!(
                line.split_ascii_whitespace().next(),
                Some("v" | "f" | "f\\" | "v\\")
            )
        {
            joined.clear();
            while let Some(start) = line.strip_suffix('\\') {
                joined.extend([start, " "]);
                line = lines.next().map_or("", |(next, _)| without_comment(next));
            }
            joined.push_str(line);
            line = &joined;
        }
        reader
            .read_line(line, whole, number)
            .map_err(|message| Problem::at(number, message))?;
    }
    reader.finish()
}

struct Reader<'a> {
    faces: Faces<'a>,
    corners: Vec<u32>,
    objects: Runs,
    groups: Runs,
    /// The highest vertex number that any face uses, and that face's line.
    highest: (usize, usize),
}

impl Reader<'_> {
    fn read_line(&mut self, line: &str, with_comment: &str, number: usize) -> Result<(), String> {
        let mut words = line.split_whitespace();
        // `Body#2` is a name, and ` # ...` a comment.
        let name = || {
            with_comment.trim_start()[1..]
                .split(" #")
                .next()
                .unwrap_or_default()
        };
        match words.next() {
            Some("v" | "V") => self.faces.add_vertex(take_vertex(&mut words)?)?,
            Some("f" | "F" | "fo") => self.read_face(words, number)?,
            Some("o" | "O") => self.objects.begin(name(), self.faces.triangles()),
            Some("g" | "G") => self.groups.begin(name(), self.faces.triangles()),
            Some("surf") => {
                return Err(
                    "free-form surfaces cannot be read; export the part as polygons".into(),
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn read_face<'a>(
        &mut self,
        words: impl Iterator<Item = &'a str>,
        line: usize,
    ) -> Result<(), String> {
        self.corners.clear();
        for word in words {
            let vertex = self.vertex_number(word).ok_or_else(|| {
                format!(
                    "{} names no vertex: they count from 1, or back from -1; export the file again",
                    quoted(word)
                )
            })?;
            if vertex as usize > self.highest.0 {
                self.highest = (vertex as usize, line);
            }
            self.corners.push(vertex - 1);
            check_corners(self.corners.len().max(3))?;
        }
        self.faces.add_face(&self.corners)
    }

    /// The vertex, counted from 1, of a corner such as `7`, `7/2/3` or `-1//4`.
    fn vertex_number(&self, corner: &str) -> Option<u32> {
        let given: i64 = corner.split('/').next()?.parse().ok()?;
        let from = if given < 0 {
            self.faces.vertices() as i64 + 1
        } else {
            0
        };
        u32::try_from(from + given)
            .ok()
            .filter(|&number| number > 0)
    }

    fn finish(self) -> Result<MeshFile, Problem> {
        let ((highest, line), held) = (self.highest, self.faces.vertices());
        if highest > held {
            let message = format!(
                "a face uses vertex {highest}, but the file has {held}; export or copy it again"
            );
            return Err(Problem::at(line, message));
        }
        let mesh = self.faces.finish().map_err(Problem::new)?;
        let [objects, groups] =
            [self.objects, self.groups].map(|it| it.gather(mesh.triangles.len()));
        // Within several objects, groups mostly stand for materials.
        let by_object = objects.len() > 1
            || (groups.len() == 1 && objects.iter().any(|(name, _)| !name.is_empty()));
        let named = if by_object { objects } else { groups };
        Ok(MeshFile::new(match &named[..] {
            [(name, _)] => vec![MeshPart::new(name, mesh)],
            _ => divide(&mesh, &named),
        }))
    }
}

/// A name, and the stretches of triangles that bear it.
type Named = (String, Vec<Range<usize>>);

/// Each name that `o` or `g` gives, with the first triangle to follow it.
#[derive(Default)]
struct Runs(Vec<(String, usize)>);

impl Runs {
    fn begin(&mut self, name: &str, first: usize) {
        self.0.pop_if(|(_, start)| *start == first);
        self.0.push((shortened(name), first));
    }

    /// A name that comes again goes on with the same part.
    fn gather(self, triangles: usize) -> Vec<Named> {
        let (mut named, mut places) = (Vec::new(), HashMap::new());
        let (mut name, mut start) = (String::new(), 0);
        for (next, end) in self.0.into_iter().chain([(String::new(), triangles)]) {
            if start < end {
                let place = *places.entry(name.clone()).or_insert(named.len());
                if place == named.len() {
                    named.push((name, Vec::new()));
                }
                named[place].1.push(start..end);
            }
            (name, start) = (next, end);
        }
        named
    }
}

fn divide(whole: &TriangleMesh, named: &[Named]) -> Vec<MeshPart> {
    // For each vertex, the last part to take it, and its index there.
    let mut taken = vec![(u32::MAX, 0); whole.vertices.len()];
    let parts = named.iter().zip(0..).map(|((name, runs), part)| {
        let mut mesh = TriangleMesh::default();
        for triangle in runs.iter().flat_map(|run| &whole.triangles[run.clone()]) {
            mesh.triangles.push(triangle.map(|index| {
                let taken = &mut taken[index as usize];
                if taken.0 != part {
                    *taken = (part, mesh.vertices.len() as u32);
                    mesh.vertices.push(whole.vertices[index as usize]);
                }
                taken.1
            }));
        }
        MeshPart::new(name, mesh)
    });
    parts.collect()
}

/// Writes a mesh so that it reads back exactly.
pub fn write_obj(mesh: &TriangleMesh, out: &mut impl Write) -> io::Result<()> {
    for vertex in &mesh.vertices {
        writeln!(out, "v {:?} {:?} {:?}", vertex.x, vertex.y, vertex.z)?;
    }
    for [a, b, c] in &mesh.triangles {
        writeln!(out, "f {} {} {}", a + 1, b + 1, c + 1)?;
    }
    Ok(())
}
