//! Each tool's poses over the last half second, for followers to read.

use std::collections::VecDeque;
use std::sync::Arc;

use tangere_engine::haptics::fixtures::{Effect, Region};
use tangere_engine::math::{Pose, Twist, place};
use tangere_engine::realtime::{MAX_TOOLS, TickRecord};
use tangere_engine::world::{BodyId, BodyState, GripId, JointId, JointState, Motion};
use tangere_scene::scene::Tool;

use crate::server::catalog::Catalog;

/// A slot's state, and the tick that last changed it.
type Dated<T> = (T, u64);

/// In seconds. A follower whose task is held up for longer loses its way, and is told so.
const KEPT: f64 = 0.5;
/// Nothing moves more than this many skins in a tick without showing it in its velocity.
const CREEP: f64 = 20.0;

/// A mechanism with more free axes than this is followed by its tool's pose alone.
pub(crate) const MAX_AXES: usize = 32;

/// A free axis of a tool's mechanism.
#[derive(Debug, PartialEq)]
pub(crate) struct Axis {
    joint: JointId,
    /// Its joint's.
    pub(crate) name: String,
    pub(crate) index: usize,
    pub(crate) max_velocity: Option<f64>,
}

/// A tool's pose, and where each of its axes stands.
#[derive(Clone, PartialEq)]
pub(crate) struct Configuration {
    pub(crate) pose: Pose,
    pub(crate) positions: Vec<f64>,
}

/// A tool at one tick.
#[derive(Clone)]
pub(crate) struct ToolTick {
    pub(crate) counters: TickRecord,
    /// The poses that it passed through since the tick before.
    pub(crate) waypoints: Vec<Pose>,
    pub(crate) state: BodyState,
    pub(crate) axes: Arc<[Axis]>,
    /// What its gripper is asked for.
    pub(crate) opening: Option<f64>,
    pub(crate) positions: Vec<f64>,
    /// Whether an edit or a reset put it here.
    pub(crate) placed: bool,
    /// Bounds of the bodies and keep-out regions that an edit has just added or moved.
    pub(crate) new_obstacles: Vec<Region>,
}

pub(crate) struct PoseHistory {
    /// By tool, oldest first.
    ticks: [VecDeque<ToolTick>; MAX_TOOLS],
    /// As the last tick had it.
    catalog: Option<Arc<Catalog>>,
}

impl PoseHistory {
    pub(crate) fn new() -> Self {
        Self {
            ticks: std::array::from_fn(|_| VecDeque::new()),
            catalog: None,
        }
    }

    /// Adds a tick.
    pub(crate) fn note(
        &mut self,
        catalog: &Arc<Catalog>,
        counters: TickRecord,
        (bodies, joints): (&[Dated<BodyState>], &[Dated<JointState>]),
        waypoints: &[(BodyId, Pose)],
    ) {
        let before = self.catalog.replace(catalog.clone());
        let is_same = before
            .as_ref()
            .is_some_and(|it| it.revision == catalog.revision);
        let before = before.filter(|it| it.revision != catalog.revision);
        for tool in &catalog.tools {
            let (ticks, state) = (&mut self.ticks[tool.grip.0], bodies[tool.body.0].0);
            let own = |it: &&(BodyId, Pose)| it.0 == tool.body && !state.rolled_back;
            let last = ticks.back().filter(|_| before.is_some());
            let known = ticks.back().filter(|_| is_same).map(|it| it.axes.clone());
            let axes = known.unwrap_or_else(|| axes_of(catalog, tool));
            let tick = ToolTick {
                counters,
                opening: axes.iter().find_map(|it| joints[it.joint.0].0.opening),
                positions: axes
                    .iter()
                    .map(|it| joints[it.joint.0].0.positions[it.index])
                    .collect(),
                axes,
                waypoints: waypoints.iter().filter(own).map(|it| it.1).collect(),
                state,
                placed: last.is_some_and(|last| has_leapt(catalog, tool, [&last.state, &state])),
                new_obstacles: before.as_ref().map_or_else(Vec::new, |before| {
                    new_obstacles([before, catalog], tool, bodies, counters.tick)
                }),
            };
            if ticks.len() as f64 * catalog.period > KEPT {
                ticks.pop_front();
            }
            ticks.push_back(tick);
        }
    }

    /// A tool's ticks after `tick`, or else its newest alone.
    pub(crate) fn since(&self, tool: GripId, tick: Option<u64>) -> impl Iterator<Item = &ToolTick> {
        let ticks = &self.ticks[tool.0];
        let first = tick.map_or(ticks.len().saturating_sub(1), |tick| {
            ticks.partition_point(|it| it.counters.tick <= tick)
        });
        ticks.range(first..)
    }
}

fn axes_of(catalog: &Catalog, tool: &Tool) -> Arc<[Axis]> {
    let axes = catalog.mechanism(tool.body).flat_map(|(joint, it)| {
        it.model.freedoms().map(move |(index, freedom)| Axis {
            joint,
            name: it.name.clone(),
            index,
            max_velocity: freedom.max_velocity,
        })
    });
    let axes = Vec::from_iter(axes.take(MAX_AXES + 1));
    if axes.len() > MAX_AXES {
        Arc::default()
    } else {
        axes.into()
    }
}

/// Whether a tool went farther in one tick than its velocity explains.
fn has_leapt(catalog: &Catalog, tool: &Tool, [from, to]: [&BodyState; 2]) -> bool {
    catalog.entry(tool.body).is_some_and(|entry| {
        let (shape, centre) = (&entry.model.shape, &entry.model.mass.centre);
        let arm = shape.radius() + shape.rounding() + centre.norm();
        let size = |step: Twist| step.linear.norm() + step.angular.norm() * arm;
        let step = Twist {
            linear: place(&to.pose, centre) - place(&from.pose, centre),
            ..Twist::between(&from.pose, &to.pose)
        };
        let explained = (size(from.velocity) + size(to.velocity)) * catalog.period;
        size(step) > explained + CREEP * catalog.skin
    })
}

fn new_obstacles(
    [before, catalog]: [&Catalog; 2],
    tool: &Tool,
    bodies: &[(BodyState, u64)],
    tick: u64,
) -> Vec<Region> {
    let balls = catalog.bodies().filter_map(|(id, entry)| {
        let ((state, changed), shape) = (&bodies[id.0], &entry.model.shape);
        let moved = entry.model.motion == Motion::Static && *changed == tick;
        (moved || !catalog.continues(before, id)).then(|| Region::Sphere {
            centre: place(&state.pose, shape.centre()),
            radius: shape.radius() + shape.rounding(),
        })
    });
    let (known, effects) = (before.effects(&tool.name), catalog.effects(&tool.name));
    let regions = effects.iter().filter_map(|effect| match **effect {
        Effect::KeepOut(region) if !known.contains(effect) => Some(region),
        _ => None,
    });
    balls.chain(regions).collect()
}
