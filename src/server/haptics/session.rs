//! A device's session: turns its samples and the newest tick into feedback. The caller supplies the
//! time.

mod grab;
mod report;
mod teleoperation;

use std::sync::Arc;
use std::time::Duration;

use arrayvec::ArrayVec;
use tangere_engine::haptics::fixtures::Effect;
use tangere_engine::haptics::oscillation::{Exchange, OscillationDetector};
use tangere_engine::haptics::{
    Answer, Gains, Gripper, Guard, Link, RoundTrip, SamplePeriod, SharedHold, Snapshot, State,
};
use tangere_engine::math::{Pose, Twist, Wrench};
use tangere_engine::realtime::{DeviceInput, DeviceOutput, Queues};
use tangere_proto::couple_response::Response;
use tangere_proto::{self as proto, DeviceSample, Feedback, Reason, Recentre};
use tonic::Status;

use super::declaration::Declaration;
use super::gains::{DeviceGains, HeldTool};
use super::input::InputMapper;

use crate::server::relay::{RelayDevice, Standing};

/// Contacts older than this, in seconds, are no longer trusted, and force fades.
const STALLED_AFTER: f64 = 0.25;
/// Smaller jumps than these, in N and N·m, are no worse than those of ordinary contact.
const JUMP: [f64; 2] = [0.2, 0.01];
/// The seconds over which the force of a new grab ramps in.
const GRAB_RAMP: f64 = 0.45;
/// With both a tool and a grab, each has this share of its damper, since the device bears the sum.
const SHARED_DAMPING: f64 = 0.6;

/// Lets go of everything when dropped.
pub(crate) struct Session {
    queues: Arc<Queues>,
    port: usize,
    input: InputMapper,
    gains: DeviceGains,
    round_trip: RoundTrip,
    sample_period: SamplePeriod,
    /// Absent if no force crosses the link.
    detector: Option<OscillationDetector>,
    last_proxy: Option<Pose>,
    /// The hand's side of the tool's coupling, on its way to what `gains` has. Its springs are
    /// shares of the body's, which the world changes at its own pace.
    eased: Gains,
    guard: Guard,
    gripper: Gripper,
    /// Why a real robot holds the hand back.
    restrained: Option<Reason>,
    shared_hold: Option<SharedHold>,
    device_input: DeviceInput,
    /// The newest tick for this device, or the default before the first.
    output: DeviceOutput,
    grabs: u64,
    /// The name of the body in the input's grab, and whether it has taken hold.
    grabbed: Option<(Arc<str>, bool)>,
    /// When the grab took hold.
    grabbed_at: f64,
    paused: bool,
    /// The last wrench, in the scene.
    sent: Wrench,
    /// Of the newest sample.
    sequence: Option<u64>,
    heard: f64,
    /// In a relay: its place on the link to the server, and how that stood at the last look.
    pub(crate) relay_device: Option<RelayDevice>,
    standing: Option<Standing>,
    /// Messages for the client that are not feedback.
    pub(crate) notices: Vec<Response>,
}

impl Session {
    /// Takes over `port` for a `device` number that no session has had.
    pub(crate) fn new(
        queues: Arc<Queues>,
        (port, device): (usize, u64),
        declared: &Declaration,
        gains: DeviceGains,
        now: Duration,
    ) -> Self {
        let now = now.as_secs_f64();
        let session = Self {
            queues,
            port,
            input: InputMapper::new(declared),
            gains,
            round_trip: RoundTrip::default(),
            sample_period: SamplePeriod::default(),
            detector: (gains.closes_loop()).then(|| {
                OscillationDetector::new(
                    declared.device.lever_squared.sqrt(),
                    declared.device.damping,
                )
            }),
            last_proxy: None,
            eased: gains.relative(),
            guard: Guard::new(
                gains.device(),
                declared.motors,
                gains.limits_in_scene(),
                now,
            ),
            gripper: declared.gripper,
            restrained: None,
            shared_hold: None,
            device_input: DeviceInput {
                device,
                tool: gains.tool().map(|tool| tool.grip),
                tool_generation: gains.tool().map_or(0, |tool| tool.generation),
                gains: gains.body_gains(),
                ..DeviceInput::default()
            },
            output: DeviceOutput::default(),
            grabs: 0,
            grabbed: None,
            grabbed_at: now,
            paused: false,
            sent: Wrench::default(),
            sequence: None,
            heard: now,
            relay_device: None,
            standing: None,
            notices: Vec::new(),
        };
        session.publish();
        session
    }

    /// Whether a tick has seen this device yet.
    pub(crate) fn has_ticked(&self) -> bool {
        self.output.device == self.device_input.device
    }

    pub(crate) fn is_abandoned(&self, now: Duration) -> bool {
        self.guard.is_abandoned(now.as_secs_f64())
    }

    /// Seconds since the last sample that counted.
    pub(crate) fn silence(&self, now: Duration) -> f64 {
        now.as_secs_f64() - self.heard
    }

    pub(crate) fn is_faulted(&self) -> bool {
        self.guard.poll(self.heard).state == State::Fault
    }

    /// The feedback for a sample that arrives `now`, unless it is old or repeated.
    pub(crate) fn answer(
        &mut self,
        now: Duration,
        sample: &DeviceSample,
    ) -> Result<Option<Feedback>, Status> {
        let now = now.as_secs_f64();
        let reading = self.input.read(sample)?;
        let opening = sample
            .opening
            .map(|it| proto::within("opening", it, 0.0, 1.0));
        let (opening, silence) = (opening.transpose()?, now - self.heard);
        if Some(sample.sequence) <= self.sequence {
            return Ok(None);
        }
        self.refresh(now);
        self.time_link(now, sample)?;
        if sample.clutch && !self.input.workspace.is_clutched() {
            // The hand stops dead, which a damper would answer.
            self.guard.soften(false);
        }
        let pull = (self.sent, self.guard.share(), self.gains.limits());
        let tool = self.output.tool.map(|tool| Snapshot {
            proxy: self.output.shift.undo(&tool.proxy),
            ..tool
        });
        let placed = (self.input).place(now, reading, tool.as_ref(), pull)?;
        self.guard.set_paused(self.pauses(now).next().is_some());
        self.eased = self.eased.eased(&self.gains.relative(), now - self.heard);
        self.follow_shared_hold(silence);
        let links = self.links(&self.output, now);
        let answer = self.guard.answer(now, &placed, &links);
        (self.sequence, self.heard) = (Some(sample.sequence), now);
        self.device_input.sample_period = self.guard.usual_interval();
        Ok(answer.map(|answer| {
            self.watch_for_oscillation(&answer, &links);
            self.follow_gripper(opening, &answer, silence);
            self.conclude(now, &answer, false)
        }))
    }

    /// Lowers the gains if the device oscillates. Force then fades and ramps in again.
    fn watch_for_oscillation(&mut self, answer: &Answer, links: &[Link]) {
        let Some(detector) = &mut self.detector else {
            return;
        };
        if answer.hand.is_none() || answer.state == State::Paused {
            return detector.restart();
        }
        let ((interval, moved), workspace) = (self.guard.last_motion(), &self.input.workspace);
        let proxy = links
            .first()
            .filter(|_| links.len() == 1)
            .map(|it| it.snapshot.proxy);
        let proxies = std::mem::replace(&mut self.last_proxy, proxy).zip(proxy);
        // The work of two couplings cannot be told apart, so the hand's own motion stands in.
        let proxy_moved = proxies.map_or(moved, |(last, now)| Twist::between(&last, &now));
        let sum = |gain: fn(&Gains) -> f64| links.iter().map(|link| gain(&link.gains)).sum();
        let exchange = Exchange {
            interval,
            moved: workspace.motion_at_hand(&moved),
            proxy_moved: workspace.motion_at_hand(&proxy_moved),
            wrench: workspace.wrench_at_hand(&answer.wrench),
            touching: matches!(links, [link] if link.snapshot.contacts > 0),
            is_timed: self.round_trip.measured() > 0.0,
            latency: self.gains.device().latency,
            vibration: answer.vibration * workspace.scale().force,
            gains: workspace.scale().gains_at_hand(Gains {
                stiffness: sum(|it| it.stiffness),
                damping: sum(|it| it.damping),
                angular_stiffness: sum(|it| it.angular_stiffness),
                angular_damping: sum(|it| it.angular_damping),
                ..Gains::default()
            }),
        };
        if let Some(oscillation) = detector.note(&exchange) {
            detector.restart();
            self.guard.restart_ramp();
            self.change_gains(|gains| gains.calm(oscillation));
            // No force is getting through, so there is no step to avoid.
            self.eased = self.gains.relative();
        }
    }

    /// The feedback for `now`, with no new sample.
    pub(crate) fn poll(&mut self, now: Duration) -> Feedback {
        let now = now.as_secs_f64();
        self.refresh(now);
        self.conclude(now, &self.guard.poll(now), true)
    }

    /// The last feedback of all: no force.
    pub(crate) fn end(&mut self, now: Duration) -> Feedback {
        self.guard.shut_down();
        self.poll(now)
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    pub(crate) fn clear_fault(&mut self) {
        self.guard.clear_fault();
        self.change_gains(DeviceGains::forget_oscillation);
    }

    pub(crate) fn recentre(&mut self, recentre: &Recentre) -> Result<(), Status> {
        self.input.recentre(recentre)?;
        self.guard.relocate();
        Ok(())
    }

    /// Takes the tool that now has the name of this device's, and says whether it could.
    pub(crate) fn retune(&mut self, tool: HeldTool) -> bool {
        if !self.gains.suits(&tool) {
            return false;
        }
        self.device_input.tool = Some(tool.grip);
        self.device_input.tool_generation = tool.generation;
        self.change_gains(|gains| gains.set_tool(tool));
        true
    }

    /// Measures the round trip and the sample period, and moves the gains to what they can carry.
    fn time_link(&mut self, now: f64, sample: &DeviceSample) -> Result<(), Status> {
        let reported = proto::figure("round_trip_seconds", sample.round_trip_seconds)?;
        let (interval, declared) = (self.guard.last_motion().0, self.gains.device().period);
        if (self.round_trip).note(now, sample.sequence, sample.acknowledged, reported)
            | self.sample_period.note(now, interval, declared)
        {
            let (round_trip, period) =
                (self.round_trip.allowance(), self.sample_period.allowance());
            self.change_gains(|gains| gains.set_link(round_trip, period));
        }
        Ok(())
    }

    /// Makes a change, and tells the world, the guard and the client of it.
    fn change_gains(&mut self, change: impl FnOnce(&mut DeviceGains)) {
        let old = self.gains;
        change(&mut self.gains);
        let device = self.gains.device();
        self.guard.set_device(device);
        self.device_input.gains = self.gains.body_gains();
        if let Some(grab) = &mut self.device_input.grab {
            grab.device = device;
        }
        self.publish();
        let grab_changes = self.grabbed.is_some() && device != old.device();
        if self.gains.at_hand() != old.at_hand() || grab_changes {
            self.notices.push(Response::Retuned(self.retuned()));
        }
    }

    /// Changes over to these fixtures.
    pub(crate) fn set_fixtures(&mut self, effects: &[Arc<Effect>]) {
        self.guard.fixtures.set(effects);
    }

    fn publish(&self) {
        self.queues.ports[self.port]
            .device_input
            .force_push(self.device_input);
    }

    fn contact_age(&self, now: f64) -> f64 {
        (now - self.output.stamp.as_secs_f64()).max(0.0)
    }

    /// Each cause of a pause that holds.
    fn pauses(&self, now: f64) -> impl Iterator<Item = Reason> + use<> {
        let stalled = self.has_ticked() && self.contact_age(now) > STALLED_AFTER;
        let causes = [
            self.paused.then_some(Reason::DevicePaused),
            (self.input.workspace.is_clutched()).then_some(Reason::Clutched),
            self.output.paused.then_some(Reason::WorldPaused),
            stalled.then_some(Reason::PhysicsStalled),
            self.standing.and_then(|it| it.pause),
        ];
        causes.into_iter().flatten()
    }

    /// Takes the newest tick, and acts on what has happened since the last.
    fn refresh(&mut self, now: f64) {
        let newest = self.queues.ports[self.port].output.pop();
        if let Some(output) = newest.filter(|output| output.device == self.device_input.device) {
            let last = std::mem::replace(&mut self.output, output);
            self.guard.shift = output.shift;
            if output.rollbacks != last.rollbacks {
                self.guard.fault();
            }
            if output.displacements != last.displacements {
                self.take_hold_afresh();
            } else if output.discontinuities != last.discontinuities && self.has_jumped(&last, now)
            {
                self.guard.soften(true);
            }
            self.follow_grab(now);
        }
        self.standing = self
            .relay_device
            .as_ref()
            .map(|relay_device| relay_device.standing(now));
        if let Some(standing) = self.standing {
            self.restrain(standing.restraint);
        }
        self.guard.set_paused(self.pauses(now).next().is_some());
    }

    /// Starts the ramp again, and the tool's glide from where it now stands.
    fn take_hold_afresh(&mut self) {
        self.guard.take_hold_afresh();
        self.input.workspace.lose_tool();
        self.gripper.let_go();
        self.device_input.opening = None;
        (self.device_input.hand, self.device_input.displacements) =
            (None, self.output.displacements);
        self.publish();
    }

    /// Whether the newest tick gives the same hand a very different force from the `last`.
    fn has_jumped(&self, last: &DeviceOutput, now: f64) -> bool {
        let Some(hand) = self.device_input.hand else {
            return false;
        };
        let stretch = |link: &Link, output: &DeviceOutput| {
            let hand = output.shift.apply(&hand).carrying(&link.offset);
            Twist::between(&hand.pose, &link.snapshot.follow(&hand, link.elapsed).0)
        };
        let (before, after) = (self.links(last, now), self.links(&self.output, now));
        let jumped = |(before, after): (&Link, &Link)| {
            let moved = stretch(after, &self.output) - stretch(before, last);
            let jump = self.input.workspace.wrench_at_hand(&Wrench {
                force: moved.linear * after.gains.stiffness,
                torque: moved.angular * after.gains.angular_stiffness,
            });
            jump.force.norm() > JUMP[0] || jump.torque.norm() > JUMP[1]
        };
        // The guard itself smooths over a link that comes or goes.
        before.len() == after.len() && before.iter().zip(&after).any(jumped)
    }

    /// The grab's link, unless the tick still had an earlier grab.
    fn grab_in<'a>(&self, output: &'a DeviceOutput) -> Option<&'a Link> {
        let is_current = self.grabbed.is_some() && output.grab_serial == self.grabs;
        output.grab.as_ref().filter(|_| is_current)
    }

    /// The tool first, then the grab, and then the spring to other hands.
    fn links(&self, output: &DeviceOutput, now: f64) -> ArrayVec<Link, 3> {
        let elapsed = (now - output.stamp.as_secs_f64()).clamp(0.0, STALLED_AFTER);
        let tool = self
            .gains
            .tool()
            .zip(output.tool)
            .map(|(tool, snapshot)| Link {
                order: tool.order,
                gains: Gains {
                    stiffness: self.eased.stiffness * snapshot.gains.stiffness,
                    angular_stiffness: self.eased.angular_stiffness
                        * snapshot.gains.angular_stiffness,
                    ..self.eased
                },
                snapshot,
                elapsed,
                ..Link::default()
            });
        let grab_share = ((now - self.grabbed_at) / GRAB_RAMP).clamp(0.0, 1.0);
        let grab = self.grab_in(output).map(|&link| Link {
            // The guard sees a change of grip by its slot, so each grab is given another.
            slot: 1 + (self.grabs % 62) as usize,
            gains: link.gains.scaled(grab_share),
            elapsed,
            ..link
        });
        let mut links: ArrayVec<Link, 3> = tool.into_iter().chain(grab).collect();
        let other = self.shared_hold.filter(|_| !links.is_empty());
        let share = match (links.len(), other) {
            (2, _) => 1.0 - (1.0 - SHARED_DAMPING) * grab_share,
            (_, Some(_)) => SHARED_DAMPING,
            _ => 1.0,
        };
        for link in &mut links {
            link.gains.damping *= share;
            link.gains.angular_damping *= share;
        }
        links.extend(other.map(|it| it.link(63)));
        links
    }

    /// Gives the world the answer's hand, and makes the answer into feedback.
    fn conclude(&mut self, now: f64, answer: &Answer, unsolicited: bool) -> Feedback {
        if answer.state == State::Fault {
            self.release(false);
        }
        // Before the hand, so that a recording finds both in one tick.
        self.queues.ports[self.port].sent.force_push(answer.wrench);
        let (input, opening) = (&mut self.device_input, self.gripper.command());
        if (input.hand, input.opening) != (answer.hand, opening) {
            (input.hand, input.opening, input.heard) = (answer.hand, opening, now);
            self.publish();
        }
        self.sent = answer.wrench;
        self.feedback(now, answer, unsolicited)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.device_input = DeviceInput::default();
        self.publish();
    }
}
