//! Finds a way out for a part, or a way to a pose, and an order in which an assembly comes apart.

mod axes;
mod keyframes;
mod pull;
mod push;
mod refine;
mod search;
mod sequence;
mod slider;
mod space;
mod swing;
mod tree;

use tangere_engine::collision::Sought;
use tangere_engine::math::{Pose, Vector};

use self::axes::Axes;
use self::search::{Goal, Search};
use self::space::{Hit, Prover, Space};
pub use self::swing::Swing;
use crate::assembly::{Assembly, Bounds, bounds};
use crate::timeline::{Keyframe, motion};

/// A margin is planned this much wider, which covers how a trace's rows stray from the plan.
const ALLOWANCE: f64 = 1.02;

/// The caller's hold on a plan that is being made. It is asked from every core.
pub trait Watch: Sync {
    /// False once the time is up, or the plan is no longer wanted.
    fn go_on(&self) -> bool;
    /// A part is being tried, with so many out of so many gone.
    fn begun(&self, _slot: usize, _done: [usize; 2]) {}
    /// Its search has reached so many distinct poses.
    fn searched(&self, _poses: usize) {}
}

/// Something in the way, and where the part met it.
#[derive(Clone, Copy, Debug)]
pub struct Blocker {
    pub slot: usize,
    pub place: Vector,
}

impl Blocker {
    fn of(hit: &Hit) -> Self {
        Self {
            slot: hit.slot,
            place: hit.points[1],
        }
    }
}

/// One part's way: the poses of its own frame, as a trace has them.
#[derive(Clone, Debug)]
pub struct Step {
    pub slot: usize,
    pub keyframes: Vec<Keyframe>,
}

/// No way was found, which does not prove that there is none.
#[derive(Clone, Debug)]
pub struct NotFound {
    /// Each part that is left, with what stopped it. What stopped it most comes first.
    pub stuck: Vec<(usize, Vec<Blocker>)>,
    /// The parts that did come out.
    pub steps: Vec<Step>,
}

pub struct Planner<'a> {
    assembly: &'a Assembly,
    boxes: Vec<Bounds>,
    margin: f64,
    seed: u64,
    watch: &'a dyn Watch,
}

impl<'a> Planner<'a> {
    /// Paths keep `margin` metres from everything, once they have left what they start nearer to.
    pub fn new(assembly: &'a Assembly, margin: f64, seed: u64, watch: &'a dyn Watch) -> Self {
        Self {
            boxes: assembly
                .parts
                .values()
                .map(|it| bounds(&it.shape, &it.pose))
                .collect(),
            margin: margin * ALLOWANCE,
            assembly,
            seed,
            watch,
        }
    }

    /// A way out for the first of some parts that move as one, or a way to a `goal` for its frame.
    pub fn find(&self, parts: &[usize], goal: Option<Pose>) -> Result<Step, NotFound> {
        let slot = parts[0];
        self.watch.begun(slot, [0, 1]);
        match self.way(
            &self.assembly.with_welded(parts),
            &|_| false,
            goal,
            u64::MAX,
        ) {
            Ok(keyframes) => Ok(Step { slot, keyframes }),
            Err(blockers) => Err(NotFound {
                stuck: vec![(slot, blockers)],
                steps: Vec::new(),
            }),
        }
    }

    /// How far the rest of some parts can swing about the axis of the first, if it has one.
    pub fn swing(&self, parts: &[usize]) -> Option<Swing> {
        swing::swing(&self.space(&self.assembly.with_welded(parts), &|_| false))
    }

    fn space(&self, moving: &[usize], gone: &dyn Fn(usize) -> bool) -> Space {
        Space::new(self.assembly, &self.boxes, moving, gone)
    }

    /// With no `rounds` of search, only straight pulls are tried.
    fn way(
        &self,
        moving: &[usize],
        gone: &(dyn Fn(usize) -> bool + Sync),
        goal: Option<Pose>,
        rounds: u64,
    ) -> Result<Vec<Keyframe>, Vec<Blocker>> {
        self.watch.go_on().then_some(()).ok_or_else(Vec::new)?;
        let (space, mut prover) = (self.space(moving, gone), Prover::new());
        let goal = goal.map(|it| it * space.movers[0].offset.inverse());
        let ends = Vec::from_iter([space.start].into_iter().chain(goal));
        if let Some(hit) = ends
            .iter()
            .find_map(|at| space.blocker(&motion(at, at), &mut prover))
        {
            return Err(vec![Blocker::of(&hit)]);
        }
        let axes = Axes::of(&space);
        if self.margin == 0.0 {
            let path = self.path(&space, &axes, space.start, goal, rounds)?;
            return keyframes::keyframes(&space, &path).ok_or_else(Vec::new);
        }
        // Each end first gets clear of what it starts too near, and the way between keeps the margin from all.
        let leave = |at: &Pose| self.leave(&space.grown(self.margin, &[*at]), &axes, at, rounds);
        let mut leaving = ends.iter().map(leave).collect::<Result<Vec<_>, _>>()?;
        let clear = Vec::from_iter(leaving.iter().map(|it| it[it.len() - 1]));
        let between = self.path(
            &space.grown(self.margin, &clear),
            &axes,
            clear[0],
            clear.get(1).copied(),
            rounds,
        )?;
        let arriving = leaving.split_off(1).into_iter().flatten().rev();
        let mut path = Vec::from_iter(leaving.into_iter().flatten().chain(between).chain(arriving));
        path.dedup();
        keyframes::keyframes(&space, &path).ok_or_else(Vec::new)
    }

    fn path(
        &self,
        space: &Space,
        axes: &Axes,
        start: Pose,
        goal: Option<Pose>,
        rounds: u64,
    ) -> Result<Vec<Pose>, Vec<Blocker>> {
        let (directions, mut prover) = (axes.directions(&start.rotation), Prover::new());
        let straight = match goal {
            Some(goal) => space.is_clear(&start, &goal, &mut prover).then_some(goal),
            None => pull::best(space, &start, &directions, &mut prover),
        };
        let path = match (straight, goal) {
            (Some(end), None) => return Ok(vec![start, end]),
            (Some(end), _) => vec![start, end],
            _ if rounds == 0 => return Err(pull_blockers(space, &start, &directions, &mut prover)),
            _ => Search::new(
                space,
                axes,
                start,
                goal.map_or(Goal::Out, Goal::At),
                self.seed,
            )
            .run(rounds, self.watch)?,
        };
        Ok(refine::refine(space, path, self.seed, self.watch))
    }

    /// A path from `at` to a pose that has the margin from everything. The obstacles that it has the
    /// margin from already are grown by it.
    fn leave(
        &self,
        space: &Space,
        axes: &Axes,
        at: &Pose,
        rounds: u64,
    ) -> Result<Vec<Pose>, Vec<Blocker>> {
        let (directions, mut prover) = (axes.directions(&at.rotation), Prover::new());
        let is_seat = |it: &&space::Obstacle| {
            std::sync::Arc::ptr_eq(&it.shape, &self.assembly.parts[&it.slot].shape)
        };
        let seats = Space {
            obstacles: space.obstacles.iter().filter(is_seat).cloned().collect(),
            ..space.clone()
        };
        // Beyond the margin by enough for any relief, and for the solver's gap.
        let reliefs = self
            .assembly
            .fits
            .iter()
            .map(|it| it.relieved.depth)
            .fold(0.0, f64::max);
        let wanted = self.margin * 1.05 + reliefs + 8.0 * space.skin;
        let lengths = (0..32).map(|it| wanted * 1.05 * (1.3_f64.powi(it) - f64::from(it == 0)));
        let pulls = lengths.flat_map(|length| {
            directions
                .iter()
                .map(move |way| crate::timeline::shifted(at, way * length))
        });
        for end in pulls {
            let is_free = seats
                .closest(&motion(&end, &end), Sought::any_under(wanted), &mut prover)
                .is_none();
            if is_free && space.is_clear(at, &end, &mut prover) {
                return Ok(vec![*at, end]);
            }
        }
        if rounds == 0 {
            return Err(pull_blockers(space, at, &directions, &mut prover));
        }
        let path = Search::new(space, axes, *at, Goal::Clear(wanted), self.seed)
            .run(rounds, self.watch)?;
        Ok(refine::refine(space, path, self.seed, self.watch))
    }
}

/// What each straight pull runs into, each obstacle once.
fn pull_blockers(
    space: &Space,
    from: &Pose,
    directions: &[Vector],
    prover: &mut Prover,
) -> Vec<Blocker> {
    let mut blockers = Vec::<Blocker>::new();
    for end in pull::ends(space, from, directions) {
        let way = motion(from, &end);
        let first = way.part([0.0, (space.radius / 20.0 / way.step.linear.norm()).min(1.0)]);
        let hit = space
            .blocker(&first, prover)
            .or_else(|| space.blocker(&way, prover));
        let is_new = |hit: &Hit| blockers.iter().all(|it| it.slot != hit.slot);
        blockers.extend(hit.filter(is_new).as_ref().map(Blocker::of));
    }
    blockers
}
