//! Predicts a proxy from its last snapshot and the hand's newest pose, in one implicit step.
//!
//! The step takes the hand's acceleration to be steady. When ticks are late the hand departs from
//! that, and the dampers would turn the departure into force. So a late step is solved twice: for
//! the velocity with the departure left out, and for the pose with the body carried along by it.

use arrayvec::ArrayVec;

use super::{Dynamics, Hand, MAX_STOPS, MAX_SUPPORTS, Snapshot, Stop, Support, Surroundings};
use crate::dynamics::{ContactConstraint, JointConstraint, SolverBody, solve_alone};
use crate::math::{Pose, Rotation, Twist, Vector, pose};

/// The motion of a surface that does not yield is extrapolated over at most this many periods.
const FORESIGHT: f64 = 10.0;
/// A step starts to count as late at this many periods, and does so fully at twice as many.
const LATE: f64 = 4.0;
/// A step along a screw is solved again while its turn changes by more than this many radians,
const TURN_TOLERANCE: f64 = 0.01;
/// up to this many times in all.
const MAX_ROUNDS: usize = 3;

/// One step from a snapshot. Motions are about the proxy's origin, in the axes that it starts in.
struct Step<'a> {
    snapshot: &'a Snapshot,
    around: &'a Surroundings,
    elapsed: f64,
    velocity: Twist,
    /// A steady acceleration takes the body this many times itself beyond its coasting, in s².
    reach: f64,
    /// The motion beyond coasting, over the change in velocity that goes with it, in seconds.
    response: f64,
    /// From 0 when ticks are on time, to 1.
    lateness: f64,
}

impl Snapshot {
    /// Where the proxy would be, and how fast, for a hand seen `elapsed` seconds after the tick.
    ///
    /// With the tick's own hand and no time elapsed, this is the tick's own proxy unless it lags.
    pub fn follow(&self, hand: &Hand, elapsed: f64) -> (Pose, Twist) {
        let Some(around) = &self.surroundings else {
            return (self.proxy, self.velocity);
        };
        let step = Step::new(self, around, elapsed.max(0.0));
        let (departure, none) = (step.departure(hand), Twist::default());
        let steady = Hand {
            pose: displaced(&hand.pose, &-departure),
            ..*hand
        };
        let mut moved = step.solve(&steady, &none);
        let velocity = step.velocity + (moved - step.drift()) * step.response.recip();
        if departure != none {
            moved = step.solve(hand, &departure);
        }
        let free = (
            step.pose_after(&moved),
            step.turned(&velocity, &moved.angular),
        );
        self.tethered(free, elapsed)
    }

    /// A proxy and its velocity, kept within the tether if there is one.
    pub(super) fn tethered(&self, free: (Pose, Twist), elapsed: f64) -> (Pose, Twist) {
        let tether = self.surroundings.as_ref().and_then(|it| it.tether);
        tether.map_or(free, |it| it.restrain(&self.proxy, free, elapsed))
    }
}

fn displaced(start: &Pose, by: &Twist) -> Pose {
    let rotation = Rotation::new_eps(by.angular, 0.0) * start.rotation;
    pose(start.translation.vector + by.linear, rotation)
}

impl<'a> Step<'a> {
    fn new(snapshot: &'a Snapshot, around: &'a Surroundings, elapsed: f64) -> Self {
        let (period, span) = (around.period, around.period + elapsed);
        let reach = period * period + elapsed * span / 2.0;
        let (elapsed, response, lateness) = match &around.dynamics {
            Some(dynamics) => (elapsed, reach / span, span / (LATE * dynamics.tick) - 1.0),
            None => (elapsed.min(FORESIGHT * period), period, 0.0),
        };
        Self {
            snapshot,
            around,
            elapsed,
            velocity: around.screw.unwrap_or(snapshot.velocity),
            reach,
            response,
            lateness: lateness.clamp(0.0, 1.0),
        }
    }

    fn drift(&self) -> Twist {
        self.velocity * self.elapsed
    }

    /// How far beyond its coasting a unit of the tick's acceleration takes a body.
    fn carry(&self) -> f64 {
        self.reach - self.around.period * self.around.period
    }

    /// How far the hand is from where a steady acceleration would have taken it, if the step is late.
    fn departure(&self, hand: &Hand) -> Twist {
        let dynamics = self.around.dynamics.as_ref();
        let departure = dynamics.filter(|_| self.lateness > 0.0).map(|it| {
            let change = hand.velocity - it.hand.velocity;
            let steady = it.hand.velocity * self.elapsed + change * self.response;
            (Twist::between(&it.hand.pose, &hand.pose) - steady) * self.lateness
        });
        departure.unwrap_or_default()
    }

    /// A link moves along a screw, which is exact for any one joint. Other bodies move straight.
    fn pose_after(&self, moved: &Twist) -> Pose {
        let (angle, mut chord) = (moved.angular.norm(), *moved);
        if self.around.screw.is_some() && angle > 1e-6 {
            let across = moved.angular.cross(&moved.linear);
            chord.linear += across * ((1.0 - angle.cos()) / angle.powi(2))
                + moved.angular.cross(&across) * ((angle - angle.sin()) / angle.powi(3));
        }
        displaced(&self.snapshot.proxy, &chord)
    }

    /// A twist whose axes have turned with a screw.
    fn turned(&self, twist: &Twist, turn: &Vector) -> Twist {
        self.around.screw.map_or(*twist, |_| {
            let turn = Rotation::new_eps(*turn, 0.0);
            Twist {
                linear: turn * twist.linear,
                angular: turn * twist.angular,
            }
        })
    }

    /// The proxy's motion. A screw is found by the Gauss-Newton method.
    fn solve(&self, hand: &Hand, departure: &Twist) -> Twist {
        let guided = self.around.screw.is_some();
        let mut moved = self.drift() * f64::from(guided && self.around.dynamics.is_some());
        for _ in 0..MAX_ROUNDS {
            let (guess, back) = (moved, -moved.angular);
            let left = Twist::between(&self.pose_after(&guess), &hand.pose);
            let stretch = guess + self.turned(&left, &back);
            moved = self.solve_linear(&stretch, &self.turned(&hand.velocity, &back), departure);
            if !guided || (moved - guess).angular.norm() < TURN_TOLERANCE {
                break;
            }
        }
        moved
    }

    fn solve_linear(&self, stretch: &Twist, hand_velocity: &Twist, departure: &Twist) -> Twist {
        let (around, origin) = (self.around, Vector::zeros());
        let mut body = match &around.dynamics {
            Some(dynamics) => self.resistance(dynamics, hand_velocity, departure),
            None => around.body,
        };
        let damper_rest =
            self.drift() + (*hand_velocity - self.velocity) * self.response + *departure;
        (self.snapshot.gains).attach(&mut body, &origin, stretch, &damper_rest, self.response);
        if let Some(damper) = &around.damper {
            damper.attach(&mut body, &origin, &damper_rest, self.response);
        }
        // Filled in place, since collecting would copy each list's whole capacity.
        let mut contacts = ArrayVec::<ContactConstraint, MAX_SUPPORTS>::new();
        let mut stops = ArrayVec::<JointConstraint, MAX_STOPS>::new();
        contacts.extend((around.supports.iter().flatten()).map(|it| self.contact(it, departure)));
        stops.extend(around.stops.iter().flatten().map(stop_row));
        solve_alone(&mut body, &mut contacts, &mut stops, around.skin);
        body.motion()
    }

    /// Everything that acts on a body with mass, besides this grip and its contacts.
    fn resistance(
        &self,
        dynamics: &Dynamics,
        hand_velocity: &Twist,
        departure: &Twist,
    ) -> SolverBody {
        let drift = self.drift();
        let mut body = (self.around.body).scaled(self.around.period / self.response, 1.0);
        body.shift(&drift);
        let mut add = |mut part: SolverBody, slack_at: Twist| {
            part.shift(&slack_at);
            body.add(&part, 1.0);
        };
        let expected = drift + dynamics.acceleration * self.carry() + *departure;
        add(dynamics.inertia.scaled(self.reach.recip(), 0.0), expected);
        let swerve = (*hand_velocity - dynamics.hand.velocity) * self.response + *departure;
        for attachment in dynamics.attachments.iter().flatten() {
            let shared = swerve * (attachment.correlation * self.lateness);
            add(attachment.springs.scaled(1.0, self.elapsed), shared);
            add(
                attachment.dampers.scaled(self.response.recip(), 0.0),
                drift + shared,
            );
        }
        body
    }

    /// In a late step, a body that is being pushed along resists with its mass, and not as a wall.
    fn contact(&self, support: &Support, departure: &Twist) -> ContactConstraint {
        let Some(other) = support.yielding.filter(|_| self.lateness > 0.01) else {
            return support.row(self.elapsed.min(FORESIGHT * self.around.period));
        };
        let stiffness = other.mass / (self.reach * self.lateness);
        let slack_at = support.velocity * self.elapsed
            + other.acceleration * self.carry()
            + departure.at(&support.lever).linear
            + support.force / stiffness;
        ContactConstraint {
            gap: support.gap - support.normal.dot(&slack_at),
            slip: -slack_at,
            spring: Some(stiffness),
            ..support.row(0.0)
        }
    }
}

fn stop_row(stop: &Stop) -> JointConstraint {
    let mut row = JointConstraint::within([-stop.gap, f64::INFINITY], f64::INFINITY, stop.force);
    row.add(0, &stop.direction);
    row
}
