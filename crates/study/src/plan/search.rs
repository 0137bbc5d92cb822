//! Grows trees of configurations by pushing the part through the contact solver, after Tian and
//! others, "Assemble Them All" (2022), with the bias of a rapidly-exploring random tree.
//!
//! A round gives each of a fixed number of lanes a few steps, and then takes their results in order.
//! So the path depends on the seed alone, and not on how many cores there are.

use std::collections::BTreeMap;

use fastrand::Rng;
use rayon::prelude::*;
use tangere_engine::collision::Sought;
use tangere_engine::math::{Pose, Vector, pose};
use tangere_engine::world::Model;

use super::axes::Axes;
use super::push::{Push, random_rotation};
use super::slider::{self, Slider};
use super::space::{Prover, Space};
use super::tree::Tree;
use super::{Blocker, Watch, pull};
use crate::timeline::motion;

const LANES: usize = 12;
/// The most steps of one lane in a round.
const STEPS: usize = 24;
/// A push ends after this many steps that have not brought it nearer by this share of the part's radius,
const PATIENCE: u32 = 3;
const GAIN: f64 = 1e-3;
/// A search gives up at this many nodes, which take about 300 MB.
const MOST_NODES: usize = 1_000_000;

#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// Outside the box of all the rest.
    Out,
    /// This far from everything.
    Clear(f64),
    At(Pose),
}

/// A push under way.
struct Attempt {
    push: Push,
    tree: usize,
    node: usize,
    at: Pose,
    is_held: bool,
    least_remaining: f64,
    idle: u32,
}

/// How a lane's round ended.
enum Ending {
    /// The push goes on in the next round.
    Unfinished,
    /// With the obstacles that it bore on.
    Stopped(Vec<(usize, Vector, f64)>),
    /// With the rest of the path, after the last pose.
    Found(Vec<Pose>),
}

struct Lane {
    slider: Option<Slider>,
    prover: Prover,
    random: Rng,
    attempt: Option<Attempt>,
    /// The tree and the node at which its last push ended, if that got anywhere.
    last: Option<(usize, usize)>,
}

pub(super) struct Search<'a> {
    space: &'a Space,
    axes: &'a Axes,
    goal: Goal,
    model: Model,
    /// From the start, and from the goal if that is a pose.
    trees: Vec<Tree>,
    openers: Vec<(usize, Push)>,
    random: Rng,
    nodes: usize,
    /// By obstacle: all the load that it bore, and how far the part had got at its place.
    blockers: BTreeMap<usize, (f64, f64, Vector)>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        space: &'a Space,
        axes: &'a Axes,
        start: Pose,
        goal: Goal,
        seed: u64,
    ) -> Self {
        let mut roots = vec![start];
        if let Goal::At(end) = goal {
            roots.push(end);
        }
        let openers = |(tree, root)| {
            Push::openers(space, axes, root)
                .into_iter()
                .map(move |it| (tree, it))
        };
        let model = slider::model(&Space {
            start,
            ..space.clone()
        });
        Self {
            openers: Vec::from_iter(roots.iter().enumerate().flat_map(openers).rev()),
            trees: roots
                .into_iter()
                .map(|root| Tree::new(space, root))
                .collect(),
            random: Rng::with_seed(seed),
            nodes: 0,
            blockers: BTreeMap::new(),
            model,
            space,
            axes,
            goal,
        }
    }

    /// A proven path, or else what was in the way.
    pub(super) fn run(mut self, rounds: u64, watch: &dyn Watch) -> Result<Vec<Pose>, Vec<Blocker>> {
        let lane = |_| Lane {
            slider: None,
            prover: Prover::new(),
            random: self.random.fork(),
            attempt: None,
            last: None,
        };
        let mut lanes = Vec::from_iter((0..LANES).map(lane));
        for _ in 0..rounds {
            // A push that gains for a whole round follows a thread or a groove. Every step there is
            // dear, so the others wait for it.
            if lanes.iter().all(|it| it.attempt.is_none()) {
                for lane in &mut lanes {
                    lane.attempt = Some(self.choose(lane.last.take()));
                }
            }
            let results: Vec<_> = lanes
                .par_iter_mut()
                .with_max_len(1)
                .map(|it| self.advance(it, watch))
                .collect();
            // A lane that was cut short would make the path depend on the clock.
            if !watch.go_on() || self.nodes > MOST_NODES {
                break;
            }
            for (lane, (ways, ending)) in lanes.iter_mut().zip(results) {
                if let Some(path) = self.take(lane, ways, ending) {
                    return Ok(path);
                }
            }
            watch.searched(self.trees.iter().map(Tree::reached).sum());
        }
        let mut blockers = Vec::from_iter(self.blockers);
        blockers.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        Err(blockers
            .into_iter()
            .map(|(slot, (_, _, place))| Blocker { slot, place })
            .collect())
    }

    fn choose(&mut self, last: Option<(usize, usize)>) -> Attempt {
        let (space, random) = (self.space, &mut self.random);
        let (index, node, push) = match (self.openers.pop(), last.filter(|_| random.u8(..5) < 2)) {
            (Some((tree, push)), _) => (tree, 0, Some(push)),
            (_, Some((tree, node))) => (tree, node, None),
            _ => {
                let index = random.usize(..self.trees.len());
                let other = self.trees.get(1 - index).map(|it| it.pose(it.any(random)));
                let tree = &mut self.trees[index];
                match (random.u8(..10), other) {
                    (0..3, None) => (index, tree.outermost(), None),
                    (0..3, Some(goal)) => (
                        index,
                        tree.nearest(space, &goal, random),
                        Some(Push::towards(&goal, 1.0)),
                    ),
                    (3, _) => (index, tree.freshest(), None),
                    (4, _) => (index, tree.any(random), None),
                    (kind, _) => {
                        let around = tree.pose(tree.any(random)).translation.vector;
                        let shift =
                            Vector::from_fn(|_, _| (2.0 * random.f64() - 1.0) * 2.0 * space.radius);
                        let goal = pose(around + shift, random_rotation(random));
                        let push =
                            (kind < 8).then(|| Push::towards(&goal, [1.0, 0.1][random.usize(..2)]));
                        (index, tree.nearest(space, &goal, random), push)
                    }
                }
            }
        };
        let at = self.trees[index].pose(node);
        let push = push.unwrap_or_else(|| Push::random(space, self.axes, &at, random));
        Attempt {
            least_remaining: push.remaining(space, &at),
            push,
            tree: index,
            node,
            at,
            is_held: false,
            idle: 0,
        }
    }

    /// Gives the poses of each step.
    fn advance(&self, lane: &mut Lane, watch: &dyn Watch) -> (Vec<Vec<Pose>>, Ending) {
        let mut ways = Vec::new();
        let ending = self.push_on(lane, &mut ways, watch);
        (ways, ending.unwrap_or(Ending::Stopped(Vec::new())))
    }

    fn push_on(
        &self,
        lane: &mut Lane,
        ways: &mut Vec<Vec<Pose>>,
        watch: &dyn Watch,
    ) -> Option<Ending> {
        let (space, attempt) = (self.space, lane.attempt.as_mut()?);
        if lane.slider.is_none() {
            lane.slider = Slider::new(&self.model);
        }
        let (slider, push) = (lane.slider.as_mut()?, attempt.push);
        if !std::mem::replace(&mut attempt.is_held, true) {
            slider.hold(space, &attempt.at, &push.anchor, push.firmness)?;
        }
        let mut ending = Ending::Unfinished;
        for _ in (0..STEPS).take_while(|_| watch.go_on()) {
            let (hand, turn) = push.hand(space, &attempt.at);
            let way = slider.step(space, hand, turn)?;
            let before = std::mem::replace(&mut attempt.at, *way.last()?);
            let moved = space.distance(&before, &attempt.at);
            ways.push(way);
            let remaining = push.remaining(space, &attempt.at);
            // A thread takes several steps to gain anything, so a part that moves has longer.
            attempt.idle += if moved > 0.01 * space.radius { 1 } else { 4 };
            if remaining < attempt.least_remaining - GAIN * space.radius {
                (attempt.least_remaining, attempt.idle) = (remaining, 0);
            }
            if attempt.idle >= 4 * PATIENCE
                || moved < GAIN * space.radius / 10.0
                || remaining < GAIN * space.radius
            {
                ending = Ending::Stopped(slider.contacts(space).collect());
                break;
            }
        }
        let rest = self.finish(
            attempt.tree,
            &attempt.at,
            &mut lane.prover,
            &mut lane.random,
        );
        Some(rest.map_or(ending, Ending::Found))
    }

    /// The poses from `at` to the goal, if that is in plain sight.
    fn finish(
        &self,
        tree: usize,
        at: &Pose,
        prover: &mut Prover,
        random: &mut Rng,
    ) -> Option<Vec<Pose>> {
        let space = self.space;
        match self.goal {
            Goal::Out => {
                let directions = self.axes.directions(&at.rotation);
                let mut ends = pull::ends(space, at, &directions).into_iter().take(3);
                ends.find(|end| space.is_clear(at, end, prover))
                    .map(|end| vec![end])
            }
            Goal::Clear(margin) => {
                let near = space.closest(&motion(at, at), Sought::any_under(margin), prover);
                near.is_none().then(Vec::new)
            }
            Goal::At(_) => {
                let other = &self.trees[1 - tree];
                let mut rest = other.path(other.nearest(space, at, random));
                rest.reverse();
                space.is_clear(at, rest.first()?, prover).then_some(rest)
            }
        }
    }

    /// Adds a lane's steps to its tree, and gives the path if it has found one.
    fn take(&mut self, lane: &mut Lane, ways: Vec<Vec<Pose>>, ending: Ending) -> Option<Vec<Pose>> {
        let attempt = lane.attempt.as_mut()?;
        let tree = &mut self.trees[attempt.tree];
        let reached = tree.reached();
        self.nodes += ways.len();
        for way in ways {
            attempt.node = tree.add(self.space, attempt.node, way);
        }
        match ending {
            Ending::Unfinished => {}
            Ending::Found(rest) => {
                let mut path = [tree.path(attempt.node), rest].concat();
                if attempt.tree == 1 {
                    path.reverse();
                }
                return Some(path);
            }
            Ending::Stopped(contacts) => {
                let far =
                    (attempt.at.translation.vector - self.space.start.translation.vector).norm();
                for (slot, place, load) in contacts {
                    let known = self.blockers.entry(slot).or_insert((0.0, far, place));
                    *known = match far > known.1 {
                        true => (known.0 + load, far, place),
                        false => (known.0 + load, known.1, known.2),
                    };
                }
                lane.last = (tree.reached() > reached).then_some((attempt.tree, attempt.node));
                lane.attempt = None;
            }
        }
        None
    }
}
