//! One `Follow` stream: reads a tool's ticks, and makes the messages for a robot.

use std::collections::VecDeque;

use tangere_engine::math::{Twist, Vector};
use tangere_engine::world::GripId;
use tangere_proto::{self as proto, AxisState, DeviceState, FollowRequest, JointState, Proxy};
use tonic::Status;

use super::limiter::Limiter;
use super::path::{Limits, Path, Sweep};
use crate::server::catalog::Catalog;
use crate::server::mirror::history::{Axis, Configuration, PoseHistory, ToolTick};

/// A reader that is further behind than this, in seconds, skips to the newest tick.
const PATIENCE: f64 = 0.02;

pub(crate) struct Follower {
    tool: String,
    /// The tool's slot and generation, which tell it from a later tool of the same name.
    identity: (GripId, u64),
    /// Each change of the gripper's command, with its tick, from the one in force at the follower's pose.
    openings: VecDeque<(u64, Option<f64>)>,
    /// The tool's centre of mass, and its radius about that.
    ball: (Vector, f64),
    limits: Limits,
    period: f64,
    /// The ticks from one message to the next.
    stride: u64,
    /// The tick to send next.
    due: u64,
    /// The newest tick that has been read.
    newest: Option<u64>,
    /// The ticks that have been read and not yet given to the limiter.
    pending: VecDeque<ToolTick>,
    /// Absent until the first tick.
    limiter: Option<Limiter>,
}

impl Follower {
    pub(crate) fn new(catalog: &Catalog, request: FollowRequest) -> Result<Self, Status> {
        let tool = catalog.tool(&request.tool)?;
        let most = catalog.period.recip().round();
        let rate = match request.rate_hz {
            0.0 => most,
            rate => proto::within("rate_hz", rate, 1.0, most)?,
        };
        let limit = |field, given: Option<f64>, default| {
            proto::within(field, given.unwrap_or(default), 1e-3, 1e6)
        };
        let ball = catalog.entry(tool.body).map(|entry| {
            let (shape, centre) = (&entry.model.shape, entry.model.mass.centre);
            let radius = (shape.centre() - centre).norm() + shape.radius() + shape.rounding();
            (centre, radius)
        });
        Ok(Self {
            identity: (tool.grip, catalog.generation(tool)),
            ball: ball.unwrap_or_default(),
            limits: Limits {
                speed: limit("max_speed", request.max_speed, 1.0)?,
                acceleration: limit("max_acceleration", request.max_acceleration, 20.0)?,
                angular_speed: limit("max_angular_speed", request.max_angular_speed, 6.0)?,
                angular_acceleration: limit(
                    "max_angular_acceleration",
                    request.max_angular_acceleration,
                    200.0,
                )?,
                joint_acceleration: (request
                    .max_joint_acceleration
                    .map(|it| limit("max_joint_acceleration", Some(it), 0.0)))
                .transpose()?,
            },
            tool: request.tool,
            openings: VecDeque::new(),
            period: catalog.period,
            stride: (most / rate).round() as u64,
            due: 0,
            newest: None,
            pending: VecDeque::new(),
            limiter: None,
        })
    }

    pub(super) fn tool(&self) -> &str {
        &self.tool
    }

    /// Reads the new ticks, and says whether a message is due. It is an error if the tool has been
    /// removed.
    pub(crate) fn read(
        &mut self,
        catalog: &Catalog,
        history: &PoseHistory,
    ) -> Result<bool, Status> {
        let tool = catalog.tool(&self.tool)?;
        if (tool.grip, catalog.generation(tool)) != self.identity {
            let advice = "the tool was removed, and another has its name; follow that one afresh";
            return Err(Status::not_found(advice));
        }
        for tick in history.since(tool.grip, self.newest) {
            let (mut tick, number) = (tick.clone(), tick.counters.tick);
            // The way across ticks that were lost is not known.
            tick.placed |= self.newest.is_some_and(|newest| newest + 1 != number);
            self.newest = Some(number);
            self.pending.push_back(tick);
        }
        let Some(newest) = self.newest else {
            return Ok(false);
        };
        if newest.saturating_sub(self.due) as f64 * self.period > PATIENCE {
            // The robot has had no poses and has stopped, so it goes on from where it was left.
            while self.pending.len() > 1 {
                self.take_tick().1.halt();
            }
            self.limiter.iter_mut().for_each(Limiter::halt);
            self.due = newest;
        }
        Ok(newest >= self.due)
    }

    /// The message that [`Self::read`] has said is due.
    pub(crate) fn next(&mut self, state: DeviceState) -> Proxy {
        let (due, period) = (self.due, self.period);
        loop {
            let (tick, limiter) = self.take_tick();
            let (before, jumps) = (limiter.configuration(), limiter.jumps);
            limiter.step(tick.counters.paused);
            if tick.counters.tick < due {
                continue;
            }
            let after = limiter.configuration();
            let before = if limiter.jumps == jumps {
                before
            } else {
                after.clone()
            };
            let mut proxy = Proxy {
                opening: None,
                tick: tick.counters.tick,
                time_seconds: tick.counters.steps as f64 * period,
                pose: Some(after.pose.into()),
                velocity: Some((Twist::between(&before.pose, &after.pose) * period.recip()).into()),
                joints: joint_states(limiter.axes(), [&before, &after], period),
                state: state.into(),
                contacts: tick.state.contacts,
                jumps: limiter.jumps,
                lag_seconds: limiter.lag(tick.counters.tick),
            };
            // A gripper must not open before the robot has arrived.
            let shown = tick.counters.tick as f64 - proxy.lag_seconds / period;
            while self.openings.get(1).is_some_and(|it| it.0 as f64 <= shown) {
                self.openings.pop_front();
            }
            proxy.opening = self.openings.front().and_then(|it| it.1);
            self.due = proxy.tick + self.stride;
            return proxy;
        }
    }

    /// Adds the oldest pending tick to the path. There must be one.
    fn take_tick(&mut self) -> (ToolTick, &mut Limiter) {
        let tick = self.pending.pop_front().expect("a tick is pending");
        let (end, (centre, radius)) = (
            Configuration {
                pose: tick.state.pose,
                positions: tick.positions.clone(),
            },
            self.ball,
        );
        let start = || {
            Limiter::new(Path::new(
                (end.clone(), tick.axes.clone()),
                centre,
                self.limits,
                self.period,
            ))
        };
        if self.openings.back().is_none_or(|it| it.1 != tick.opening) {
            self.openings.push_back((tick.counters.tick, tick.opening));
        }
        let is_first = self.limiter.is_none();
        let limiter = self.limiter.get_or_insert_with(start);
        (tick.new_obstacles.iter()).for_each(|obstacle| limiter.avoid(obstacle, radius));
        if tick.placed && !is_first || limiter.newest().axes != tick.axes {
            limiter.jump(end, tick.axes.clone());
        } else if !is_first {
            let sweep = Sweep {
                tick: tick.counters.tick,
                touches: tick.state.contacts > 0,
            };
            // In free space a link's later sweeps only close its joints, in zigzags that are no way to follow.
            if !tick.axes.is_empty() && !sweep.touches {
                limiter.extend(&end, sweep);
                return (tick, limiter);
            }
            // Joints are known only at ticks, so their motion is shared among the sweeps by length.
            let mut poses = vec![limiter.newest().end.pose];
            poses.extend(tick.waypoints.iter().chain([&end.pose]));
            let steps = poses.windows(2).map(|it| Twist::between(&it[0], &it[1]));
            let lengths =
                Vec::from_iter(steps.map(|it| it.linear.norm() + it.angular.norm() * radius));
            for (index, &pose) in tick.waypoints.iter().enumerate() {
                let share =
                    lengths[index] / lengths[index..].iter().sum::<f64>().max(f64::MIN_POSITIVE);
                let ends = limiter.newest().end.positions.iter().zip(&end.positions);
                let positions = ends.map(|(from, to)| from + (to - from) * share).collect();
                limiter.extend(&Configuration { pose, positions }, sweep);
            }
            limiter.extend(&end, sweep);
        }
        (tick, limiter)
    }
}

fn joint_states(
    axes: &[Axis],
    [before, after]: [&Configuration; 2],
    period: f64,
) -> Vec<JointState> {
    let mut joints = Vec::<JointState>::new();
    for (axis, (before, &position)) in axes
        .iter()
        .zip(before.positions.iter().zip(&after.positions))
    {
        if joints.last().is_none_or(|it| it.name != axis.name) {
            joints.push(JointState {
                name: axis.name.clone(),
                ..JointState::default()
            });
        }
        let state = AxisState {
            axis: axis.index as i32 + 1,
            position,
            rate: (position - before) / period,
            effort: 0.0,
        };
        joints
            .last_mut()
            .into_iter()
            .for_each(|it| it.axes.push(state));
    }
    joints
}
