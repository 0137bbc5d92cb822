//! Unstructured grids in VTK's legacy format, up to version 5.1, as text or binary.

use tangere_engine::geometry::TetrahedralMesh;

use super::OTHER_SOLIDS;
use super::cursor::Cursor;
use crate::import::{Problem, quoted};

const INT: usize = 4;

pub(super) fn read(bytes: &[u8]) -> Result<TetrahedralMesh, Problem> {
    let is_binary = |lines: &[&str]| {
        lines
            .get(2)
            .is_some_and(|it| it.eq_ignore_ascii_case("binary"))
    };
    let mut cursor = Cursor::new(bytes, is_binary);
    let is_legacy = cursor.take("#") && cursor.take("vtk");
    if !is_legacy {
        return Err(Problem::new(
            "does not begin with `# vtk DataFile`; save it from ParaView as a legacy VTK file",
        ));
    }
    // The title may hold any word.
    cursor.line();
    cursor.line();
    cursor.seek(&["DATASET"])?;
    if !cursor.take("UNSTRUCTURED_GRID") {
        let kind = quoted(&cursor.word()?);
        return Err(cursor.problem(format!(
            "holds {kind}, not an unstructured grid of tetrahedra; save a surface as STL or PLY"
        )));
    }

    cursor.seek(&["POINTS"])?;
    let (count, width) = (cursor.count()?, width_of_type(&mut cursor, true)?);
    let nodes: Result<Vec<_>, _> = (0..count).map(|_| cursor.point(width)).collect();
    let (nodes, cells) = (nodes?, cells(&mut cursor)?);

    cursor.seek(&["CELL_TYPES"])?;
    if cursor.count()? != cells.len() as u64 {
        return Err(cursor.problem("has not one type for each cell; export the file again"));
    }
    cursor.end_heading();
    let mut tetrahedra = Vec::new();
    for (index, cell) in cells.iter().enumerate() {
        match cursor.whole(INT)? {
            // Linear, quadratic, Lagrange and Bézier tetrahedra all list their corners first.
            10 | 24 | 71 | 78 => {
                let known = |corners: &&[u64; 4]| corners.iter().all(|&it| it < count);
                let corners = cell.first_chunk().filter(known).ok_or_else(|| {
                    Problem::new(format!(
                        "cell {index} needs four of the points 0 to {}; export the file again",
                        count.saturating_sub(1)
                    ))
                })?;
                tetrahedra.push(corners.map(|node| node as u32));
            }
            // Points, lines and faces.
            0..=9 | 21..=23 | 28 | 30 | 34..=36 | 68..=70 | 75..=77 => {}
            _ => return Err(cursor.problem(OTHER_SOLIDS)),
        }
    }
    Ok(TetrahedralMesh { nodes, tetrahedra })
}

/// Reads the name of a type of number, which ends a heading.
fn width_of_type(cursor: &mut Cursor, is_real: bool) -> Result<usize, Problem> {
    let name = cursor.word()?.to_ascii_lowercase();
    let width = match (&*name, is_real) {
        ("float", true) | ("int" | "vtktypeint32", false) => 4,
        ("double", true) | ("long" | "vtktypeint64", false) => 8,
        _ => {
            let (name, remedy) = (quoted(&name), "save it again from ParaView");
            return Err(cursor.problem(format!("has numbers of type {name} here; {remedy}")));
        }
    };
    cursor.end_heading();
    Ok(width)
}

/// The points of each cell.
fn cells(cursor: &mut Cursor) -> Result<Vec<Vec<u64>>, Problem> {
    cursor.seek(&["CELLS"])?;
    let (count, size) = (cursor.count()?, cursor.count()?);
    if !cursor.take("OFFSETS") {
        cursor.end_heading();
        let cell = |_| {
            cursor
                .whole(INT)
                .and_then(|length| cursor.wholes(length, INT))
        };
        return (0..count).map(cell).collect();
    }
    let width = width_of_type(cursor, false)?;
    let offsets = cursor.wholes(count, width)?;
    cursor.seek(&["CONNECTIVITY"])?;
    let width = width_of_type(cursor, false)?;
    let points = cursor.wholes(size, width)?;
    let cell = |ends: &[u64]| Some(points.get(ends[0] as usize..ends[1] as usize)?.to_vec());
    let cells: Option<_> = offsets.windows(2).map(cell).collect();
    cells
        .ok_or_else(|| Problem::new("has offsets that do not fit its cells; export the file again"))
}
