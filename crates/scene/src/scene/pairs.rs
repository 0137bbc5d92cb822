//! A model's bodies as placed shapes, and the pairs of them that are near each other.

use tangere_engine::collision::{Piece, PiecePair};
use tangere_engine::math::{Vector, place};
use tangere_engine::world::{Model, Motion};

/// Two slots, the smaller body first.
pub(super) type Pair = [usize; 2];

pub(super) fn pieces(model: &Model) -> Vec<Piece<'_>> {
    let pieces = model.bodies.iter().map(|body| Piece {
        shape: &body.shape,
        pose: body.pose,
        mobility: match body.motion {
            Motion::Static => 0.0,
            // Its path is given, so it yields only where little else can.
            Motion::Kinematic => 1e-4,
            Motion::Dynamic => 1.0,
        },
    });
    pieces.collect()
}

pub(super) fn piece_pair<'a>(pieces: &[Piece<'a>], pair: Pair) -> PiecePair<'a> {
    PiecePair(pair.map(|slot| pieces[slot]))
}

pub(super) fn is_static(pieces: &[Piece], pair: Pair) -> bool {
    pair.iter().all(|&slot| pieces[slot].mobility == 0.0)
}

/// The pairs whose bounds come within `margin`.
pub(super) fn near_pairs<'a>(pieces: &'a [Piece], margin: f64) -> impl Iterator<Item = Pair> + 'a {
    let bounds = Vec::from_iter(pieces.iter().map(|Piece { shape, pose, .. }| {
        let half = pose.rotation.to_rotation_matrix().matrix().abs() * shape.half_size();
        let half = half.inf(&Vector::repeat(shape.radius()));
        (
            place(pose, shape.centre()),
            half.add_scalar(shape.rounding()),
        )
    }));
    // Sweep and prune, along the axis on which the bodies are most spread out.
    let mean = bounds.iter().map(|it| it.0).sum::<Vector>() / bounds.len() as f64;
    let spread: Vector = bounds.iter().map(|it| (it.0 - mean).abs()).sum();
    let axis = spread.imax();
    let solid = (0..pieces.len()).filter(|&slot| !pieces[slot].shape.is_point());
    let mut lows = Vec::from_iter(solid.map(|it| (bounds[it].0[axis] - bounds[it].1[axis], it)));
    lows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut pairs = Vec::new();
    for (index, &(_, slot)) in lows.iter().enumerate() {
        let (centre, half) = bounds[slot];
        let high = centre[axis] + half[axis] + margin;
        for &(_, other) in lows[index + 1..].iter().take_while(|it| it.0 <= high) {
            let theirs = &bounds[other];
            if (0..3).all(|k| (centre[k] - theirs.0[k]).abs() - half[k] - theirs.1[k] <= margin) {
                pairs.push([slot.max(other), slot.min(other)].map(|it| it as u32));
            }
        }
    }
    pairs.sort_unstable();
    (pairs.into_iter()).map(|pair| ordered(pieces, pair.map(|it| it as usize)))
}

/// Orders a pair as the world does, so that both measure the same gap.
pub(super) fn ordered(pieces: &[Piece], [first, second]: Pair) -> Pair {
    let size = |slot: usize| (pieces[slot].shape.radius(), std::cmp::Reverse(slot));
    if size(first) > size(second) {
        [second, first]
    } else {
        [first, second]
    }
}
