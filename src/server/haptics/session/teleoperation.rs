//! What a session adds for teleoperation: a gripper, a real robot's restraint, and other hands.

use tangere_engine::haptics::{Answer, SharedHold};
use tangere_proto::{Reason, Restraint};

use super::Session;

impl Session {
    pub(super) fn follow_gripper(&mut self, opening: Option<f64>, answer: &Answer, silence: f64) {
        let gains = self.gains.at_hand().unwrap_or_default();
        let stiffness = self.input.workspace.scale().gains_at_hand(gains).stiffness;
        let (openings, share) = ([opening, self.output.opening], self.guard.share());
        self.gripper
            .advance(openings, (answer, share), stiffness, silence);
    }

    /// Holds the hand back as a real robot asks, or lets it go.
    pub(crate) fn restrain(&mut self, restraint: Option<Restraint>) {
        let direction = restraint.and_then(|it| it.direction?.checked().ok());
        let mut direction = direction.unwrap_or_default();
        for way in [&mut direction.linear, &mut direction.angular] {
            *way = way.try_normalize(0.5).unwrap_or_default();
        }
        self.guard.restrain(direction);
        self.restrained = restraint.map(|it| it.reason());
    }

    /// Moves the spring to those who hold the same body, and tells the relay of its gains.
    pub(super) fn follow_shared_hold(&mut self, interval: f64) {
        let Some((standing, relay_device)) = self.standing.zip(self.relay_device.as_ref()) else {
            return;
        };
        let (status, device) = (standing.status, self.gains.device());
        let delay =
            status.round_trip_seconds + 2.0 * status.jitter_seconds + status.staleness_seconds;
        let hold = self.shared_hold.or(standing.shared.map(SharedHold::new));
        self.shared_hold =
            hold.and_then(|it| it.advance(standing.shared, delay, &device, interval));
        if hold.is_some() {
            let hold = standing.shared.and(self.shared_hold);
            relay_device.share(hold.map(|it| it.gains_on_server(&device)));
        }
    }

    pub(super) fn teleoperation_reasons(&self) -> impl Iterator<Item = Reason> + use<> {
        let latched = self.gripper.is_latched().then_some(Reason::GripperLatched);
        [
            latched,
            self.restrained,
            self.shared_hold.map(|_| Reason::SharedHold),
        ]
        .into_iter()
        .flatten()
    }
}
