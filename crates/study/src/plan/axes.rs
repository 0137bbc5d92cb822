//! The directions in which a part is likely to go: those that its own faces and its neighbours' suggest.

use std::collections::BTreeMap;

use tangere_engine::geometry::Shape;
use tangere_engine::math::{Matrix, Rotation, Vector};

use super::space::Space;
use crate::assembly::separation;

/// The neighbours whose axes are tried.
const MOST_NEIGHBOURS: usize = 4;

/// The frame of a shape's largest flat, and of the largest that is square to that. A bore's or a
/// shaft's axis is among its three.
fn principal(shape: &Shape) -> Rotation {
    let mut flats = BTreeMap::<[i32; 3], Vector>::new();
    for [a, b, c] in shape.mesh().faces() {
        let area = (b - a).cross(&(c - a));
        // Opposite faces count together. No usual normal is square to this odd direction.
        let area = area * area.dot(&Vector::new(0.331, 0.573, 0.752)).signum();
        if let Some(normal) = area.try_normalize(0.0) {
            *flats
                .entry(normal.map(|it| (it * 500.0).round() as i32).into())
                .or_default() += area;
        }
    }
    let largest = |among: &dyn Fn(&Vector) -> bool| {
        let flats = flats.values().filter(|it| among(&it.normalize()));
        flats
            .max_by(|a, b| a.norm().total_cmp(&b.norm()))
            .map(Vector::normalize)
    };
    let Some(first) = largest(&|_| true) else {
        return Rotation::identity();
    };
    let any = first.cross(&Vector::ith(first.iamin(), 1.0));
    Rotation::face_towards(
        &first,
        &largest(&|it| it.dot(&first).abs() < 1e-3).unwrap_or(any),
    )
}

pub(super) struct Axes {
    /// The first mover's principal frame, in the configuration's.
    pub(super) own: Rotation,
    /// The world's frame, and those of the largest obstacles near the start.
    pub(super) others: Vec<Rotation>,
}

fn six(frame: Rotation) -> [Vector; 6] {
    [2, 0, 1, 5, 3, 4].map(|it| frame * Vector::ith(it % 3, if it < 3 { 1.0 } else { -1.0 }))
}

impl Axes {
    pub(super) fn of(space: &Space) -> Self {
        let around = space.rough_bounds(&space.start);
        let mut near = Vec::from_iter(
            space
                .obstacles
                .iter()
                .filter(|it| separation(&around, &it.bounds) < space.radius),
        );
        near.sort_by(|a, b| b.shape.radius().total_cmp(&a.shape.radius()));
        let frames = near
            .iter()
            .take(MOST_NEIGHBOURS)
            .map(|it| it.pose.rotation * principal(&it.shape));
        Self {
            own: space.movers[0].offset.rotation * principal(&space.movers[0].shape),
            others: [Rotation::identity()].into_iter().chain(frames).collect(),
        }
    }

    /// The part's own six, when it is turned so.
    pub(super) fn own_directions(&self, rotation: &Rotation) -> [Vector; 6] {
        six(rotation * self.own)
    }

    /// All the directions, each once.
    pub(super) fn directions(&self, rotation: &Rotation) -> Vec<Vector> {
        let mut all = Vec::<Vector>::new();
        let others = self.others.iter().flat_map(|it| six(*it));
        for way in others.chain(self.own_directions(rotation)) {
            all.extend(all.iter().all(|it| (it - way).norm() > 1e-5).then_some(way));
        }
        all
    }

    /// The orientation nearest to `rotation` in which the part is square to one of the other frames.
    pub(super) fn squared(&self, rotation: &Rotation, frame: usize) -> Rotation {
        let frame = self.others[frame];
        let mut within = (frame.inverse() * rotation * self.own)
            .to_rotation_matrix()
            .into_inner();
        let mut square = Matrix::zeros();
        for step in 0..3 {
            let (row, column) = within.iamax_full();
            square[(row, column)] = within[(row, column)].signum();
            within.row_mut(row).fill(0.0);
            within.column_mut(column).fill(0.0);
            if step == 2 {
                square[(row, column)] *= square.determinant();
            }
        }
        let axes = [0, 1, 2].map(|it| square.column(it).into_owned());
        frame * Rotation::from_basis_unchecked(&axes) * self.own.inverse()
    }
}
