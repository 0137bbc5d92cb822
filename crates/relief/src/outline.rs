//! Traces a mask's outline as loops of pixel corners, and simplifies them.

use tangere_engine::math::Vector;

use super::grid::{Grid, around, places};

/// An error of height counts this many times one in the plane, where the pixels' steps hide more.
const HEIGHT_WEIGHT: f64 = 8.0;

pub(super) type Corner = [usize; 2];

/// Every loop that parts the mask from the rest, with each corner on it.
pub(super) fn trace(mask: &Grid<bool>) -> Vec<Vec<Corner>> {
    // Headings are right, down, left and up. An edge is walked with the mask on its right.
    let leaves = |corner: Corner, heading: usize| {
        let is_inside = |turn: usize| mask.get(around(corner)[(heading + turn) % 4]) == Some(true);
        is_inside(2) && !is_inside(1)
    };
    let (mut walked, mut loops) = (Grid::filled(mask.size(), false), Vec::new());
    for start in places(mask.size()) {
        if !mask[start] || walked[start] || !leaves(start, 0) {
            continue;
        }
        let (mut corners, mut corner, mut heading) = (Vec::new(), start, 0);
        while heading != 0 || !walked[corner] {
            corners.push(corner);
            let [x, y] = corner;
            corner = match heading {
                0 => {
                    walked[corner] = true;
                    [x + 1, y]
                }
                1 => [x, y + 1],
                2 => [x - 1, y],
                _ => [x, y - 1],
            };
            let mut turns = [3, 0, 1].into_iter().map(|turn| (heading + turn) % 4);
            heading = (turns.find(|&it| leaves(corner, it))).expect("an outline has no end");
        }
        loops.push(corners);
    }
    loops
}

/// The corners that keep a loop within `tolerance` pixels, by Douglas and Peucker's method, or
/// none if the whole loop is that small.
pub(super) fn simplified(corners: &[Corner], heights: &Grid<f32>, tolerance: f64) -> Vec<Corner> {
    let point = |index: usize| {
        let [x, y] = corners[index % corners.len()];
        Vector::new(
            x as f64,
            y as f64,
            HEIGHT_WEIGHT * f64::from(heights[[x, y]]),
        )
    };
    let (mut kept, mut spans) = (Vec::new(), vec![(0, corners.len())]);
    while let Some((first, last)) = spans.pop() {
        let (from, chord) = (point(first), point(last) - point(first));
        let length = chord.xy().norm_squared().max(1.0);
        let stray = |index: usize| {
            let offset = point(index) - from;
            let along = (offset.xy().dot(&chord.xy()) / length).clamp(0.0, 1.0);
            (index, (offset - chord * along).norm())
        };
        let farthest = (first + 1..last)
            .map(stray)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        match farthest.filter(|it| it.1 > tolerance) {
            Some((index, _)) => spans.extend([(index, last), (first, index)]),
            None => kept.push(corners[first]),
        }
    }
    if kept.len() < 3 { Vec::new() } else { kept }
}
