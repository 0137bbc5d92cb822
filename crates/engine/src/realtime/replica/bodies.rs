//! Dead reckoning: extrapolates each body from the server's last report, and blends towards that.
//!
//! A body that a hand has disturbed is left to the replica's own physics, until the server's
//! reports include the same touch. A mechanism is corrected as one, by the track of its first link.

use arrayvec::ArrayVec;

use super::joint_tracks::JointTracks;
use super::{Clock, GENTLE, Report, size};
use crate::collision::Work;
use crate::math::{Pose, Twist, Wrench};
use crate::world::{BodyId, BodyModel, Edit, MAX_BODIES, MAX_JOINTS, Motion, World};

/// Away from the hands, an error shrinks by a factor of e in this many seconds,
const CLOSING: f64 = 0.03;
/// but no faster than this, in m/s, beyond the body's own speed.
const BRISK: f64 = 1.0;
/// The most that one nudge turns a body, in rad.
const MAX_TURN: f64 = 0.1;
/// A static body that has been moved further than this, in m, is set down and not slid there.
const FAR: f64 = 0.02;
/// The seconds by which the two clocks may differ before a moving body counts as out of place.
const TIMING: f64 = 0.005;
/// The seconds over which a kinematic body takes up a new velocity.
const SMOOTHING: f64 = 0.02;
/// What somebody else's hand will do cannot be foreseen for longer than this, in seconds.
const HUMAN: f64 = 0.03;
/// A free body's own physics is a better guide than a report older than this, in seconds.
const FRESH: f64 = 0.06;
/// A free body takes the server's velocity if its own differs by this much, in m/s.
const ASTRAY: f64 = 0.02;
/// The seconds of the server's reports, after a touch, for which a body is still left alone.
const SETTLING: f64 = 0.1;
/// A body whose way is barred for this many seconds, and a round trip, is set down beyond.
const STUCK: f64 = 0.3;
/// The most bodies nudged in a tick, and the most work on them all: about 0.5 ms.
const NUDGES: usize = 8;
const WORK: u64 = 50_000;

/// The correction state of one body.
#[derive(Default)]
pub(super) struct Track {
    pub(super) report: Report,
    /// A body that has yet to enter the world, and its load.
    pub(super) arrival: Option<Box<BodyModel>>,
    pub(super) load: Wrench,
    /// Whether it waits to be set down where the report says.
    pub(super) due: bool,
    /// Whether it is among those being set down, or was in this tick.
    pub(super) chosen: bool,
    /// A kinematic body's velocity here.
    pub(super) driven: Twist,
    /// When a hand last disturbed it, directly or through others.
    touched: Option<f64>,
    listed: bool,
    /// Whether its report has yet to be looked at.
    unread: bool,
    /// The seconds since it was last in place or nudged, and for which its way has been barred.
    waited: f64,
    stuck: f64,
}

/// One link of the body or mechanism that is being corrected.
struct Correction {
    link: BodyId,
    from: Pose,
    /// To where it is foreseen to be.
    way: Twist,
    /// Since its report, and its velocity then.
    travel: Twist,
    velocity: Twist,
}

pub(super) struct Tracks {
    pub(super) slots: Vec<Track>,
    pub(super) joints: JointTracks,
    corrections: Vec<Correction>,
    /// The bodies that may be out of place, in the order of their turns.
    listed: Vec<BodyId>,
    pub(super) due: Vec<BodyId>,
    pub(super) chosen: Vec<BodyId>,
    pub(super) edits: Vec<Edit>,
    /// The server's reports include all touches up to this time.
    seen: f64,
    /// The largest error among the bodies that touch the hands, in m.
    pub(super) slack: f64,
}

/// What is left of a tick's allowance.
struct Allowance {
    nudges: usize,
    work: Work,
}

impl Tracks {
    pub(super) fn new() -> Self {
        let slots = std::iter::repeat_with(Track::default).take(MAX_BODIES);
        let [listed, due, chosen] = [MAX_BODIES; 3].map(Vec::with_capacity);
        Self {
            slots: slots.collect(),
            joints: JointTracks::new(),
            corrections: Vec::with_capacity(MAX_BODIES),
            listed,
            due,
            chosen,
            edits: Vec::with_capacity(MAX_BODIES + MAX_JOINTS),
            seen: f64::MIN,
            slack: 0.0,
        }
    }

    pub(super) fn receive(&mut self, world: &World, id: BodyId, report: Report) {
        self.slots[id.0].report = report;
        self.slots[world.first_link(id).0].unread = true;
        self.list(world, id);
        // A held body may jump with its hand. If an edit moved it, the device's status says so.
        if report.jumped && !world.is_held(id) {
            self.put_back(id);
        }
    }

    pub(super) fn list(&mut self, world: &World, id: BodyId) {
        let id = world.first_link(id);
        if !std::mem::replace(&mut self.slots[id.0].listed, true) {
            self.listed.push(id);
        }
    }

    /// Gives up all that the replica has worked out for itself about the bodies near the hands.
    pub(super) fn put_back_disturbed(&mut self, world: &World) {
        for index in 0..self.listed.len() {
            let id = self.listed[index];
            if self.is_disturbed(world, id) && !world.is_held(id) {
                self.put_back(id);
            }
        }
    }

    fn is_disturbed(&self, world: &World, id: BodyId) -> bool {
        self.slots[world.first_link(id).0].touched > Some(self.seen)
    }

    /// Spreads the hands' touch by one body a tick, and lists whatever has moved by itself.
    pub(super) fn note_touches(&mut self, world: &World, now: f64) {
        for id in world.changed_bodies() {
            if world.is_held(id) {
                self.slots[world.first_link(id).0].touched = Some(now);
            }
            self.list(world, id);
        }
        for contact in world.contacts() {
            let [first, second] = contact.bodies.map(|id| world.first_link(id));
            if world.is_loose(first) && world.is_loose(second) {
                let [one, other] = [first, second].map(|id| self.slots[id.0].touched);
                let later = if one > other { one } else { other };
                (self.slots[first.0].touched, self.slots[second.0].touched) = (later, later);
            }
        }
    }

    pub(super) fn blend(&mut self, world: &mut World, clock: &Clock, now: f64, period: f64) {
        (self.seen, self.slack) = (clock.played - SETTLING, 0.0);
        let mut allowance = Allowance {
            nudges: NUDGES,
            work: Work::capped(WORK),
        };
        let (mut kept, mut served) = (0, 0);
        for index in 0..self.listed.len() {
            let id = self.listed[index];
            let has_turn = allowance.nudges > 0 && !allowance.work.is_spent();
            let listed = self.follow(world, id, (clock, now, period), &mut allowance);
            self.slots[id.0].listed = listed;
            self.listed[kept] = id;
            kept += usize::from(listed);
            served = if has_turn { kept } else { served };
        }
        self.listed.truncate(kept);
        self.listed.rotate_left(served);
    }

    /// Corrects one body or mechanism, and says whether it needs looking at again.
    fn follow(
        &mut self,
        world: &mut World,
        id: BodyId,
        (clock, now, period): (&Clock, f64, f64),
        allowance: &mut Allowance,
    ) -> bool {
        let Some(motion) = world.motion(id).filter(|_| world.first_link(id) == id) else {
            return false;
        };
        let loose = world.is_loose(id);
        let most_lead = match motion {
            _ if clock.paused => 0.0,
            Motion::Dynamic if !loose => HUMAN,
            _ => f64::INFINITY,
        };
        self.list_corrections(world, id, now + clock.ahead, most_lead);
        let expired = now > clock.expires;
        if let Some(own) = (self.corrections.first()).filter(|_| motion == Motion::Kinematic) {
            self.slots[id.0].drive(world, id, own.velocity * f64::from(!expired), period);
        }
        let unguided = loose && now > clock.heard + FRESH;
        let is_ours = world.is_held(id) || self.is_disturbed(world, id);
        if expired || unguided || self.slots[id.0].due || is_ours {
            self.slots[id.0].stuck = 0.0;
            return true;
        }

        let yielding = self.in_hands_way(world, id);
        let mut jointed = world.joints_of(id).flat_map(|it| world.ends(it));
        let bears = !yielding.is_empty() || jointed.any(|it| self.is_disturbed(world, it));
        drop(jointed);
        let (track, all) = (&mut self.slots[id.0], &self.corrections);
        let own = |it: &Correction| world.body(it.link).unwrap_or_default().velocity;
        let is_astray = largest(world, all, |it| it.velocity - own(it)) > ASTRAY;
        if std::mem::take(&mut track.unread) && loose && !bears && is_astray {
            (all.iter()).for_each(|it| world.set_velocity(it.link, it.velocity));
        }
        let error = largest(world, all, |it| it.way);
        let speed = largest(world, all, |it| it.velocity);
        let turn = |of: fn(&Correction) -> Twist| {
            let turns = all.iter().map(|it| of(it).angular.norm());
            turns.fold(0.0, f64::max)
        };
        let is_link = motion == Motion::Dynamic && world.has_joints(id);
        // Two piles at rest agree only to within their skins.
        let skins = if loose || is_link { 2.0 } else { 0.05 };
        // Links are foreseen to go straight, and in truth they curve.
        let curve = f64::from(is_link) * turn(|it| it.travel) * largest(world, all, |it| it.travel);
        if error <= skins * world.skin() + TIMING * speed + curve {
            (track.waited, track.stuck) = (0.0, 0.0);
            return speed > 0.0 || track.driven != Twist::default();
        }
        track.waited += period;
        let mut length = (error / CLOSING).clamp(GENTLE, BRISK + speed) * track.waited;
        if bears {
            (length, self.slack) = (GENTLE * period, self.slack.max(error));
        }
        if (motion == Motion::Static && error > FAR) || track.stuck > STUCK + clock.round_trip {
            track.stuck = 0.0;
            self.put_back(id);
        } else if allowance.nudges > 0 && !allowance.work.is_spent() {
            allowance.nudges -= 1;
            let share = (length / error).min(MAX_TURN / turn(|it| it.way)).min(1.0);
            let steps = all.iter().map(|it| (it.link, it.way * share));
            world.nudge(steps, &yielding, &mut allowance.work);
            let moved = largest(world, all, |it| world.way_to(it.link, &it.from));
            track.stuck = (track.stuck + track.waited) * f64::from(moved < 0.1 * share * error);
            track.waited = 0.0;
        }
        true
    }

    /// Foresees each link at the server's `time`, or `most_lead` seconds after its report.
    fn list_corrections(&mut self, world: &World, id: BodyId, time: f64, most_lead: f64) {
        self.corrections.clear();
        self.corrections.extend(world.links(id).map(|link| {
            let report = &self.slots[link.0].report;
            let (travel, velocity) = foresee(report, (time - report.time).max(0.0).min(most_lead));
            Correction {
                link,
                from: world.body(link).unwrap_or_default().pose,
                way: world.way_to(link, &world.advanced(link, &report.pose, travel)),
                travel,
                velocity,
            }
        }));
    }

    /// The held and disturbed bodies that these links touch, and those that they touch in turn.
    fn in_hands_way(&self, world: &World, id: BodyId) -> ArrayVec<BodyId, 8> {
        let mut found = ArrayVec::<BodyId, 8>::new();
        let (mut next, mut searched) = (Some(id), 0);
        while let Some(body) = next {
            for other in world.links(body).flat_map(|it| world.touching(it)) {
                let other = world.first_link(other);
                let felt = world.is_loose(other) && self.is_disturbed(world, other);
                if felt && other != id && !found.contains(&other) {
                    // Any more stand still, and bar the way.
                    let _ = found.try_push(other);
                }
            }
            (next, searched) = (found.get(searched).copied(), searched + 1);
        }
        found
    }
}

/// The farthest that any point of a link goes in its step.
fn largest(world: &World, all: &[Correction], step: impl Fn(&Correction) -> Twist) -> f64 {
    let sizes = all.iter().map(|it| size(&step(it), world.arm(it.link)));
    sizes.fold(0.0, f64::max)
}

impl Track {
    fn drive(&mut self, world: &mut World, id: BodyId, wanted: Twist, period: f64) {
        let lag = (self.driven - wanted) * (SMOOTHING / (SMOOTHING + period));
        let settled = size(&lag, world.arm(id)) < world.skin();
        self.driven = if settled { wanted } else { wanted + lag };
        world.set_velocity(id, self.driven);
    }
}

/// How far a body goes in the `lead` seconds after its report, and its velocity then.
fn foresee(report: &Report, lead: f64) -> (Twist, Twist) {
    let lead = lead.min(report.braking.recip());
    let lost = (report.braking * lead).min(1.0);
    (
        report.velocity * (lead * (1.0 - lost / 2.0)),
        report.velocity * (1.0 - lost),
    )
}
