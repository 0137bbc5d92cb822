//! A constrained Delaunay triangulation of the picture's plane, in pixels, with y down.

use spade::handles::{FaceHandle, FixedVertexHandle, InnerTag};
use spade::{CdtEdge, ConstrainedDelaunayTriangulation, Point2, Triangulation};
use tangere_engine::geometry::Sets;

pub(super) type Sheet = ConstrainedDelaunayTriangulation<Point2<f64>>;
pub(super) type Face<'a> = FaceHandle<'a, InnerTag, Point2<f64>, (), CdtEdge<()>, ()>;

pub(super) fn insert(sheet: &mut Sheet, point: Point2<f64>) -> FixedVertexHandle {
    (sheet.insert(point)).expect("a point of the picture is in the triangulation's range")
}

/// The triangles of the regions between constraints whose faces' votes sum to more than zero.
/// A region that no constraint parts from the outside is never chosen.
pub(super) fn chosen(sheet: &Sheet, vote: &dyn Fn(Face) -> f64) -> Vec<[u32; 3]> {
    let mut regions = Sets::new(sheet.num_all_faces());
    for edge in sheet
        .undirected_edges()
        .filter(|it| !it.is_constraint_edge())
    {
        let edge = edge.as_directed();
        regions.join(edge.face().index(), edge.rev().face().index());
    }
    let mut votes = vec![0.0; sheet.num_all_faces()];
    for face in sheet.inner_faces() {
        votes[regions.find(face.index())] += vote(face);
    }
    votes[regions.find(sheet.outer_face().index())] = 0.0;
    let faces = (sheet.inner_faces()).filter(|face| votes[regions.find(face.index())] > 0.0);
    (faces.map(|face| face.vertices().map(|it| it.index() as u32))).collect()
}
