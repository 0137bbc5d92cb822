//! Poisson's equation on a weighted grid, by conjugate gradients with a multigrid preconditioner.

use tangere_scene::import::Progress;

use super::grid::{Grid, places};

/// The share of the first error, in the preconditioner's norm, at which to stop.
const TOLERANCE: f64 = 1e-5;
const MOST_ROUNDS: usize = 100;

/// A grid of nodes, each linked to the next in its row and to the next in its column.
pub(super) struct Network {
    /// The weights of those links, which are 0 at the far edges.
    pub(super) links: [Grid<f32>; 2],
}

impl Network {
    pub(super) fn new(size: [usize; 2]) -> Self {
        Self {
            links: [Grid::filled(size, 0.0), Grid::filled(size, 0.0)],
        }
    }

    fn size(&self) -> [usize; 2] {
        self.links[0].size()
    }

    /// What flows out of a node, and the weight of its links. Differences keep single precision
    /// exact enough where the values are large and smooth.
    #[inline(always)]
    fn outflow(&self, values: &[f32], node: usize) -> (f32, f32) {
        let (mut flow, mut weight, own) = (0.0, 0.0, values[node]);
        for (links, stride) in self.links.iter().zip([1, self.links[0].width]) {
            let before = node.wrapping_sub(stride);
            for (link, other) in [(before, before), (node, node + stride)] {
                if let (Some(link), Some(other)) = (links.cells.get(link), values.get(other)) {
                    (flow, weight) = (flow + link * (own - other), weight + link);
                }
            }
        }
        (flow, weight)
    }

    /// Gauss-Seidel on the nodes of one colour of a chessboard.
    fn relax(&self, values: &mut [f32], load: &[f32], colour: usize) {
        let [width, height] = self.size();
        for y in 0..height {
            for node in (y * width + (y + colour) % 2..(y + 1) * width).step_by(2) {
                let (flow, weight) = self.outflow(values, node);
                values[node] += (load[node] - flow) / weight;
            }
        }
    }

    /// Each block of two by two as one node. Halving the links makes up for the steps between blocks.
    fn coarsened(&self) -> Self {
        let [width, height] = self.size();
        let mut coarse = Self::new([width.div_ceil(2), height.div_ceil(2)]);
        for (axis, (fine, coarse)) in self.links.iter().zip(&mut coarse.links).enumerate() {
            for [x, y] in places([width, height]).filter(|it| it[axis] % 2 == 1) {
                coarse[[x / 2, y / 2]] += fine[[x, y]] / 2.0;
            }
        }
        coarse
    }
}

/// A coarser network, with room for its share of a cycle.
struct Level {
    network: Network,
    values: Grid<f32>,
    load: Grid<f32>,
}

/// One symmetric V-cycle from zero.
fn cycle(network: &Network, values: &mut [f32], load: &[f32], coarser: &mut [Level]) {
    values.fill(0.0);
    let Some((next, rest)) = coarser.split_first_mut() else {
        return;
    };
    let [width, height] = network.size();
    for colour in [0, 1, 0, 1] {
        network.relax(values, load, colour);
    }
    next.load.cells.fill(0.0);
    for y in 0..height {
        // The colour that was relaxed last has no residual.
        for x in (y % 2..width).step_by(2) {
            let node = y * width + x;
            next.load[[x / 2, y / 2]] += load[node] - network.outflow(values, node).0;
        }
    }
    cycle(
        &next.network,
        &mut next.values.cells,
        &next.load.cells,
        rest,
    );
    for (y, row) in values.chunks_mut(width).enumerate() {
        for (x, value) in row.iter_mut().enumerate() {
            *value += next.values[[x / 2, y / 2]];
        }
    }
    for colour in [1, 0, 1, 0] {
        network.relax(values, load, colour);
    }
}

/// The values at which each node's outflow is its load, up to a constant, and whether they were
/// reached. The network must be connected, and the loads must sum to zero.
pub(super) fn solve(network: Network, load: Grid<f32>) -> (Grid<f32>, bool) {
    let progress = Progress::doing("finding heights", super::is_large(load.size()));
    let mut levels = Vec::<Level>::new();
    while levels.last().is_none_or(|it| it.load.cells.len() > 1) {
        let network = levels.last().map_or(&network, |it| &it.network).coarsened();
        levels.push(Level {
            values: Grid::filled(network.size(), 0.0),
            load: Grid::filled(network.size(), 0.0),
            network,
        });
    }
    let mut values = Grid::filled(load.size(), 0.0);
    let mut residual = load.cells;
    let (mut direction, mut work) = (values.cells.clone(), values.cells.clone());
    let (mut first, mut previous) = (None, f64::INFINITY);
    for _ in 0..MOST_ROUNDS {
        // Rounding leaves a net load, which no values could carry.
        let net = residual.iter().map(|&it| f64::from(it)).sum::<f64>() / residual.len() as f64;
        residual.iter_mut().for_each(|it| *it -= net as f32);
        cycle(&network, &mut work, &residual, &mut levels);
        let error = dot(&residual, &work);
        let left = (error / *first.get_or_insert(error)).sqrt();
        if error <= 0.0 || left < TOLERANCE {
            return (values, true);
        }
        progress.show((100.0 * left.ln() / TOLERANCE.ln()) as usize, 100);
        let kept = (error / previous) as f32;
        (direction.iter_mut().zip(&work)).for_each(|(it, new)| *it = new + kept * *it);
        for (node, flow) in work.iter_mut().enumerate() {
            *flow = network.outflow(&direction, node).0;
        }
        let step = (error / dot(&direction, &work)) as f32;
        (values.cells.iter_mut().zip(&direction)).for_each(|(it, along)| *it += step * along);
        (residual.iter_mut().zip(&work)).for_each(|(it, flow)| *it -= step * flow);
        previous = error;
    }
    (values, false)
}

fn dot(one: &[f32], other: &[f32]) -> f64 {
    (one.iter()
        .zip(other)
        .map(|(a, b)| f64::from(*a) * f64::from(*b)))
    .sum()
}
