//! Gmsh's formats 1, 2 and 4.1, as text or binary.

use std::collections::HashMap;
use std::fmt::Write;

use tangere_engine::geometry::TetrahedralMesh;

use super::OTHER_SOLIDS;
use super::cursor::{Cursor, Encoding};
use crate::import::{Problem, quoted};

/// The number of nodes of each type of element, from type 1 on.
const NODES: [u64; 31] = [
    2, 3, 4, 4, 8, 6, 5, 3, 6, 9, 10, 27, 18, 14, 1, 8, 20, 15, 13, 9, 10, 12, 15, 15, 21, 4, 5, 6,
    20, 35, 56,
];
/// The bytes of a C `int`, and of a `double`.
const INT: usize = 4;
const DOUBLE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
    /// With the bytes of a `size_t`.
    Four(usize),
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    solid: TetrahedralMesh,
    /// Each node's index, by its tag.
    indices: HashMap<u64, u32>,
}

pub(super) fn read(bytes: &[u8]) -> Result<TetrahedralMesh, Problem> {
    let is_binary = |lines: &[&str]| {
        let format = lines
            .iter()
            .skip_while(|line| **line != "$MeshFormat")
            .nth(1);
        format.is_some_and(|line| line.split_whitespace().nth(1) == Some("1"))
    };
    let mut reader = Reader {
        cursor: Cursor::new(bytes, is_binary),
        solid: TetrahedralMesh::default(),
        indices: HashMap::new(),
    };
    let version = reader.header()?;
    reader.nodes(version)?;
    reader.end(["$EndNodes", "$ENDNOD"])?;
    reader.cursor.seek(&["$Elements", "$ELM"])?;
    reader.elements(version)?;
    reader.end(["$EndElements", "$ENDELM"])?;
    Ok(reader.solid)
}

impl Reader<'_> {
    /// Reads up to the nodes.
    fn header(&mut self) -> Result<Version, Problem> {
        let cursor = &mut self.cursor;
        let first = cursor.seek(&["$NOD", "$MeshFormat"]).map_err(|_| {
            Problem::new("is not a Gmsh mesh, which begins with `$MeshFormat`; export it from Gmsh")
        })?;
        if first == 0 {
            return Ok(Version::One);
        }
        let name = cursor.word()?.replace(',', ".");
        let (_, width) = (cursor.count()?, cursor.count()?);
        let version = match &*name {
            "2" | "2.0" | "2.1" | "2.2" => Version::Two,
            "4.1" => Version::Four(if width == 4 { 4 } else { 8 }),
            _ => {
                let name = quoted(&name);
                return Err(cursor.problem(format!(
                    "is in Gmsh's format {name}; convert it with `gmsh IN.msh -save -format msh41 -o OUT.msh`"
                )));
            }
        };
        cursor.end_heading();
        if cursor.encoding != Encoding::Text && cursor.whole(INT)? != 1 {
            cursor.encoding = Encoding::LittleEndian;
        }
        cursor.seek(&["$Nodes"])?;
        Ok(version)
    }

    fn end(&mut self, words: [&str; 2]) -> Result<(), Problem> {
        if words.iter().any(|word| self.cursor.take(word)) {
            return Ok(());
        }
        let (found, end) = (quoted(&self.cursor.word()?), words[0]);
        Err(self.cursor.problem(format!(
            "{found} stands where `{end}` should; a count may be wrong, so export the file again"
        )))
    }

    /// The number of blocks in a section of format 4.1, or of items in an older one.
    fn length(&mut self, version: Version) -> Result<u64, Problem> {
        if let Version::Four(size) = version {
            self.cursor.end_heading();
            return Ok(self.cursor.wholes(4, size)?[0]);
        }
        let length = self.cursor.count()?;
        self.cursor.end_heading();
        Ok(length)
    }

    fn nodes(&mut self, version: Version) -> Result<(), Problem> {
        for _ in 0..self.length(version)? {
            let Version::Four(size) = version else {
                let tag = self.cursor.whole(INT)?;
                self.node(tag)?;
                continue;
            };
            let (block, count) = (self.cursor.wholes(3, INT)?, self.cursor.whole(size)?);
            let parameters = if block[2] == 0 { 0 } else { block[0] };
            for tag in self.cursor.wholes(count, size)? {
                self.node(tag)?;
                (0..parameters).try_for_each(|_| self.cursor.real(DOUBLE).map(drop))?;
            }
        }
        Ok(())
    }

    fn node(&mut self, tag: u64) -> Result<(), Problem> {
        let (point, index) = (self.cursor.point(DOUBLE)?, self.solid.nodes.len() as u32);
        self.solid.nodes.push(point);
        match self.indices.insert(tag, index) {
            Some(old) if self.solid.nodes[old as usize] != point => Err(self.cursor.problem(
                format!("node {tag} is in two places; give each node a number of its own"),
            )),
            Some(old) => {
                self.indices.insert(tag, old);
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn elements(&mut self, version: Version) -> Result<(), Problem> {
        let mut left = self.length(version)?;
        while left > 0 {
            left -= 1;
            match version {
                Version::One => {
                    let kind = self.cursor.wholes(5, INT)?[1];
                    self.element(kind, 0, INT)?;
                }
                Version::Two if self.cursor.encoding == Encoding::Text => {
                    let head = self.cursor.wholes(3, INT)?;
                    self.element(head[1], head[2], INT)?;
                }
                Version::Two => {
                    let head = self.cursor.wholes(3, INT)?;
                    (0..head[1]).try_for_each(|_| self.element(head[0], head[2] + 1, INT))?;
                    left = (left + 1).saturating_sub(head[1]);
                }
                Version::Four(size) => {
                    let (kind, count) = (self.cursor.wholes(3, INT)?[2], self.cursor.whole(size)?);
                    (0..count).try_for_each(|_| self.element(kind, 1, size))?;
                }
            }
        }
        Ok(())
    }

    /// Passes over some tags, and keeps the corners of a tetrahedron of any order.
    fn element(&mut self, kind: u64, tags: u64, width: usize) -> Result<(), Problem> {
        let cursor = &mut self.cursor;
        let count = match kind {
            5..=7 | 12..=14 | 17..=19 => return Err(cursor.problem(OTHER_SOLIDS)),
            1..=31 => NODES[kind as usize - 1],
            _ => {
                let remedy = "mesh it with first-order tetrahedra";
                return Err(cursor.problem(format!("has an element of type {kind}; {remedy}")));
            }
        };
        cursor.wholes(tags, width)?;
        let nodes = cursor.wholes(count, width)?;
        if matches!(kind, 4 | 11 | 29..=31) {
            let mut corners = [0; 4];
            for (corner, tag) in corners.iter_mut().zip(nodes) {
                *corner = *self.indices.get(&tag).ok_or_else(|| {
                    let tag = tag.cast_signed();
                    cursor.problem(format!("there is no node {tag}; export the file again"))
                })?;
            }
            self.solid.tetrahedra.push(corners);
        }
        Ok(())
    }
}

/// The text of a file in format 2.2, which reads back exactly.
pub fn write_gmsh(solid: &TetrahedralMesh) -> String {
    let mut text = String::from("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n");
    // Writing to a string cannot fail.
    let _ = writeln!(text, "$Nodes\n{}", solid.nodes.len());
    for (tag, node) in (1..).zip(&solid.nodes) {
        let _ = writeln!(text, "{tag} {:?} {:?} {:?}", node.x, node.y, node.z);
    }
    let _ = writeln!(text, "$EndNodes\n$Elements\n{}", solid.tetrahedra.len());
    for (tag, corners) in (1..).zip(&solid.tetrahedra) {
        let [a, b, c, d] = corners.map(|node| node + 1);
        let _ = writeln!(text, "{tag} 4 2 0 1 {a} {b} {c} {d}");
    }
    text + "$EndElements\n"
}
