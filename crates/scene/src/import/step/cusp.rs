//! Cuts the cusps from a STEP face's loops. Two edges that meet almost tangentially, as at the end
//! of a fillet, may cross by a few micrometres, and so bound nothing that could be filled.

use tangere_engine::math::Vector;

use super::curve::gap_to_chord;
use super::outline::Corner;

/// Zips up each cusp for as long as it is thinner than `width`. Gives the slivers that the ring
/// loses, which run the way that it does.
pub(super) fn clip(ring: &mut Vec<Corner>, width: f64) -> Vec<[Vector; 3]> {
    let count = ring.len();
    // The corners before and after each one that is left.
    let mut links =
        Vec::from_iter((0..count).map(|at| [(at + count - 1) % count, (at + 1) % count]));
    let (mut is_left, mut slivers) = (vec![true; count], Vec::new());
    let point = |at: usize| ring[at].point;
    for tip in 0..count {
        let (mut ends, mut passed) = (links[tip], [tip; 2]);
        let mut corner = tip;
        while is_left[corner] && ring[corner].free.is_none() && slivers.len() + 2 < count {
            let reach = ends.map(|end| (point(end) - point(tip)).norm());
            let near = usize::from(reach[1] < reach[0]);
            let facing = [passed[1 - near], ends[1 - near]].map(point);
            if gap_to_chord(&point(ends[near]), &facing) > width {
                break;
            }
            slivers.push([ends[0], corner, ends[1]].map(point));
            is_left[corner] = false;
            (links[ends[0]][1], links[ends[1]][0]) = (ends[1], ends[0]);
            corner = ends[near];
            (passed[near], ends) = (corner, links[corner]);
        }
    }
    let mut is_left = is_left.into_iter();
    ring.retain(|_| is_left.next() == Some(true));
    slivers
}
