//! The local model of a held body that each tick publishes, for answering samples between ticks.
//!
//! After Ortega, Redon and Coquillart: the hand's newest displacement is projected on the last
//! known constraints. So force never waits for contact work, and a proxy that lags is not drag.

use serde::{Deserialize, Serialize};

use super::{Gains, Hand, Order, Tether};
use crate::dynamics::{ContactConstraint, Damper, FIXED, SolverBody};
use crate::geometry::MassProperties;
use crate::math::{Matrix, Pose, Twist, Vector, Wrench};

/// The most contacts that a snapshot holds.
pub(crate) const MAX_SUPPORTS: usize = 12;
/// The most limits and contacts that it holds from elsewhere in a mechanism.
pub(crate) const MAX_STOPS: usize = 8;

/// A grip as one tick left it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Snapshot {
    /// The body's end of the spring.
    pub proxy: Pose,
    pub velocity: Twist,
    pub gains: Gains,
    /// Contacts that bear on the held body.
    pub contacts: u32,
    /// Whether a cap stopped the body short, or made other bodies of its island wait.
    pub lagging: bool,
    /// Absent while no hand moves the body.
    pub surroundings: Option<Surroundings>,
}

/// Everything that acts on the held body besides this grip, about the proxy's origin.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings {
    /// Steady loads and blocked directions. In first order, also joints' springs and other hands.
    pub body: SolverBody,
    /// Absent in first order.
    pub dynamics: Option<Dynamics>,
    /// Present if joints block some direction: the velocity along the screw that they allow.
    pub screw: Option<Twist>,
    /// What the grip has beyond its gains, on a link.
    pub damper: Option<Damper>,
    pub tether: Option<Tether>,
    pub lone: Option<FreeBody>,
    pub supports: [Option<Support>; MAX_SUPPORTS],
    pub stops: [Option<Stop>; MAX_STOPS],
    /// The seconds that the tick stood for.
    pub period: f64,
    pub skin: f64,
}

/// How a held body with mass resists a change in its motion.
#[derive(Clone, Copy, Debug)]
pub struct Dynamics {
    /// Its mass matrix, held as a stiffness.
    pub(crate) inertia: SolverBody,
    pub(crate) acceleration: Twist,
    /// The joints' springs and dampers, and the other hands'.
    pub(crate) attachments: [Option<Attachment>; 2],
    /// This grip's hand at the tick.
    pub(crate) hand: Hand,
    /// The seconds in a tick that is on time.
    pub(crate) tick: f64,
}

/// Springs and dampers between a held body and something else.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attachment {
    /// Their load is the rate at which their far ends' motion adds to it.
    pub(crate) springs: SolverBody,
    /// The damping matrix, held as a stiffness.
    pub(crate) dampers: SolverBody,
    /// The share of a change in this hand's motion that their far ends are expected to make too.
    pub(crate) correlation: f64,
}

/// The other body of a contact, if the held one can push it along.
#[derive(Clone, Copy, Debug)]
pub struct Yielding {
    /// This contact's share.
    pub(crate) mass: f64,
    pub(crate) acceleration: Vector,
}

/// A held body with mass that has no joint and no other hand.
#[derive(Clone, Copy, Debug)]
pub struct FreeBody {
    /// In the proxy's frame.
    pub mass: MassProperties,
    /// The weight that is not spared and the applied wrench, about the centre of mass.
    pub load: Wrench,
    /// A count of its collisions, including those too brief for a snapshot to show.
    pub touches: u64,
    /// Whether its tick stood for more than one period.
    pub belated: bool,
}

/// One grip through which a device is coupled to the world.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Link {
    /// The grip's slot, below 64. A change in the set of slots is a grab or a release.
    pub slot: usize,
    /// The hand's end of the spring, in the device's frame. The identity for a tool.
    pub offset: Pose,
    pub order: Order,
    /// The device's side of the coupling: [`Tuning::device`](super::Tuning::device).
    pub gains: Gains,
    #[serde(skip)]
    pub snapshot: Snapshot,
    /// Seconds from the snapshot's tick to the sample.
    pub elapsed: f64,
}

/// A contact on the held body.
#[derive(Clone, Copy, Debug)]
pub struct Support {
    pub lever: Vector,
    /// Towards the held body.
    pub normal: Vector,
    /// How far the body may still approach.
    pub gap: f64,
    pub friction: f64,
    pub force: Vector,
    /// How far the body slid during the tick.
    pub slip: Vector,
    pub sliding: bool,
    /// Of the other surface.
    pub velocity: Vector,
    pub yielding: Option<Yielding>,
    /// As a [`ContactConstraint`] has them, for a surface that gives.
    pub spring: Option<f64>,
    pub preload: f64,
    pub holding: f64,
}

/// Something elsewhere in a mechanism that the held link cannot move past.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// The wrench on the link for a unit of its force, which also measures approach.
    pub direction: Wrench,
    pub gap: f64,
    pub force: f64,
}

impl Gains {
    /// Adds the coupling to one step of a body, implicitly, so that any mass is stable. The
    /// spring is slack if its end moves by `stretch`, and the damper if it moves by `damper_rest`.
    pub fn attach(
        &self,
        body: &mut SolverBody,
        lever: &Vector,
        stretch: &Twist,
        damper_rest: &Twist,
        period: f64,
    ) {
        let diagonal = Matrix::from_diagonal_element;
        body.attach(
            lever,
            self.stiffness,
            &diagonal(self.angular_stiffness),
            stretch,
        );
        body.attach(
            lever,
            self.damping / period,
            &diagonal(self.angular_damping / period),
            damper_rest,
        );
    }
}

impl Support {
    pub fn wrench(&self) -> Wrench {
        Wrench {
            force: self.force,
            torque: self.lever.cross(&self.force),
        }
    }

    pub fn row(&self, elapsed: f64) -> ContactConstraint {
        let carried = self.velocity * elapsed;
        ContactConstraint {
            solver_bodies: [0, FIXED],
            levers: [self.lever, Vector::zeros()],
            normal: self.normal,
            gap: self.gap - self.normal.dot(&carried),
            slip: self.slip - carried,
            friction: self.friction,
            force: self.force,
            sliding: self.sliding,
            spring: self.spring,
            preload: self.preload,
            holding: self.holding,
            ..ContactConstraint::default()
        }
    }
}
