//! A polygonal region of the plane, as a constrained Delaunay triangulation that can be refined.

use std::collections::{BTreeSet, HashMap};

use spade::handles::{FixedUndirectedEdgeHandle, FixedVertexHandle};
use spade::{
    ConstrainedDelaunayTriangulation, HasPosition, Point2, PositionInTriangulation, Triangulation,
    mitigate_underflow,
};

/// All that lies within an odd number of rings. Its points are numbered through the rings in
/// order, and then as they are added. Of equal points, the first stands for all.
pub struct Region {
    triangulation: ConstrainedDelaunayTriangulation<Site>,
    handles: Vec<FixedVertexHandle>,
}

struct Site(Point2<f64>, usize);

impl HasPosition for Site {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        self.0
    }
}

fn position([x, y]: [f64; 2]) -> Point2<f64> {
    // Adding zero turns -0 into 0, which it equals.
    mitigate_underflow(Point2::new(x + 0.0, y + 0.0))
}

impl Region {
    /// `None` if the rings cross, or are not finite.
    pub fn new(rings: &[Vec<[f64; 2]>]) -> Option<Self> {
        let (mut sites, mut handles, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let mut sides = BTreeSet::new();
        for ring in rings {
            let first = handles.len();
            for point in ring.iter().copied().map(position) {
                let bits = [point.x, point.y].map(f64::to_bits);
                let site = *known.entry(bits).or_insert(sites.len());
                if site == sites.len() {
                    sites.push(Site(point, handles.len()));
                }
                handles.push(FixedVertexHandle::from_index(site));
            }
            // A side that is walked twice, such as a bridge to a hole, is no boundary.
            for (&from, &to) in around(&handles[first..]).filter(|(from, to)| from != to) {
                let side = [from.min(to), from.max(to)];
                if !sides.remove(&side) {
                    sides.insert(side);
                }
            }
        }
        let mut triangulation =
            ConstrainedDelaunayTriangulation::bulk_load_cdt(sites, Vec::new()).ok()?;
        for [from, to] in sides {
            triangulation.try_add_constraint(from, to).first()?;
        }
        Some(Self {
            triangulation,
            handles,
        })
    }

    /// The triangles within, anticlockwise. `None` if sides of the rings partly coincide.
    pub fn triangles(&self) -> Option<Vec<[usize; 3]>> {
        let mut within = vec![None; self.triangulation.num_all_faces()];
        within[self.triangulation.outer_face().index()] = Some(false);
        let mut pending = Vec::from_iter(self.triangulation.convex_hull().map(|it| (it, false)));
        let mut triangles = Vec::new();
        while let Some((edge, is_within)) = pending.pop() {
            let (across, is_within) = (edge.rev(), is_within != edge.is_constraint_edge());
            match within[across.face().index()].replace(is_within) {
                Some(known) if known != is_within => return None,
                Some(_) => {}
                None => {
                    let sides = [across, across.next(), across.prev()];
                    pending.extend(sides[1..].iter().map(|&side| (side, is_within)));
                    triangles.extend(is_within.then(|| sides.map(|side| side.from().data().1)));
                }
            }
        }
        Some(triangles)
    }

    /// Whether two points are joined by a side of a ring, if they are joined at all.
    pub fn is_border(&self, from: usize, to: usize) -> Option<bool> {
        let (from, to) = (self.handles[from], self.handles[to]);
        // Walk both ends' edges in step: one end may have thousands.
        let mut spokes = [from, to].map(|at| self.triangulation.vertex(at).out_edges());
        loop {
            for (spokes, wanted) in spokes.iter_mut().zip([to, from]) {
                let spoke = spokes.next()?;
                if spoke.to().fix() == wanted {
                    return Some(spoke.is_constraint_edge());
                }
            }
        }
    }

    /// The triangle that holds a point, whether or not it is within.
    pub fn triangle_at(&self, point: [f64; 2]) -> Option<[usize; 3]> {
        let point = position(point);
        spade::validate_vertex(&point).ok()?;
        let face = match self.triangulation.locate(point) {
            PositionInTriangulation::OnFace(face) => self.triangulation.face(face),
            PositionInTriangulation::OnEdge(edge) => {
                self.triangulation.directed_edge(edge).face().as_inner()?
            }
            _ => return None,
        };
        Some(face.vertices().map(|vertex| vertex.data().1))
    }

    /// Adds a point that lies `near` another, unless it would fall on a point or a ring.
    pub fn add(&mut self, point: [f64; 2], near: usize) -> Option<()> {
        let (point, hint) = (position(point), self.handles[near]);
        spade::validate_vertex(&point).ok()?;
        let is_free =
            |edge: FixedUndirectedEdgeHandle| !self.triangulation.is_constraint_edge(edge);
        match self.triangulation.locate_with_hint(point, hint) {
            PositionInTriangulation::OnFace(_) => {}
            PositionInTriangulation::OnEdge(edge) if is_free(edge.as_undirected()) => {}
            _ => return None,
        }
        let site = Site(point, self.handles.len());
        let handle = self.triangulation.insert_with_hint(site, hint).ok()?;
        self.handles.push(handle);
        Some(())
    }
}

/// Each point of a ring with the next, and the last with the first.
pub fn around<T>(ring: &[T]) -> impl Iterator<Item = (&T, &T)> {
    ring.iter().zip(ring.iter().cycle().skip(1))
}
