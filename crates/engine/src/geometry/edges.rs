//! Edge adjacency: the triangles that share each edge of a welded mesh.

use super::TriangleMesh;

/// One side of one triangle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Side {
    /// Its ends, the lower first.
    pub(crate) edge: [u32; 2],
    /// The triangle's third vertex.
    pub(crate) opposite: u32,
    /// `3 × triangle + side`.
    pub(crate) index: u32,
}

impl Side {
    pub(crate) fn triangle(&self) -> usize {
        self.index as usize / 3
    }
}

pub(super) fn is_collapsed([a, b, c]: &[u32; 3]) -> bool {
    a == b || b == c || c == a
}

/// Calls `visit` with the sides on each edge, in order. Collapsed triangles have none.
pub(crate) fn for_each_edge(mesh: &TriangleMesh, mut visit: impl FnMut(&[Side])) {
    let side = |index: u32| {
        let corners = mesh.triangles[index as usize / 3];
        let [from, to, opposite] = [0, 1, 2].map(|turn| corners[(index as usize + turn) % 3]);
        Side {
            edge: [from.min(to), from.max(to)],
            opposite,
            index,
        }
    };
    let sides = || {
        let whole = mesh.triangles.iter().zip(0_u32..);
        let whole = whole.filter(|(corners, _)| !is_collapsed(corners));
        whole.flat_map(|(_, triangle)| 3 * triangle..3 * triangle + 3)
    };
    // A counting sort by the lower end takes linear time, and little memory.
    let mut ends = vec![0_u32; mesh.vertices.len() + 1];
    sides().for_each(|index| ends[side(index).edge[0] as usize + 1] += 1);
    (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
    let mut sorted = vec![0; ends[mesh.vertices.len()] as usize];
    for index in sides() {
        let end = &mut ends[side(index).edge[0] as usize];
        sorted[*end as usize] = index;
        *end += 1;
    }
    let (mut start, mut around) = (0, Vec::new());
    for end in ends.into_iter().map(|end| end as usize) {
        around.clear();
        around.extend(sorted[start..end].iter().copied().map(side));
        around.sort_unstable();
        around
            .chunk_by(|a, b| a.edge == b.edge)
            .for_each(&mut visit);
        start = end;
    }
}
