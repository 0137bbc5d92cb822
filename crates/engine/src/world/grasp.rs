//! Grabs of tissue. The proxy is a point between the hand's spring and the tissue's, and turns
//! freely.

use serde::{Deserialize, Serialize};

use super::{GripId, World};
use crate::dynamics::SolverBody;
use crate::haptics::{Gains, Hand, Snapshot, Surroundings};
use crate::math::{Matrix, Pose, Twist, Vector, pose};
use crate::tissue::{Grasp, PatchTarget};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct TissueGrab {
    grip: usize,
    serial: u64,
    point: Vector,
    gains: Gains,
    hand: Option<Hand>,
    proxy: Pose,
    velocity: Twist,
}

impl TissueGrab {
    pub(super) fn input(&self) -> Grasp {
        let target = self.hand.map_or(self.proxy, |hand| hand.pose);
        Grasp {
            grip: self.grip,
            serial: self.serial,
            point: self.point,
            target: target.translation.vector,
            stiffness: self.gains.stiffness,
        }
    }

    /// Its proxy's position and velocity.
    pub(super) fn motion(&self) -> [Vector; 2] {
        [self.proxy.translation.vector, self.velocity.linear]
    }

    pub(super) fn patch_target(&self) -> PatchTarget {
        PatchTarget::Grasp(self.grip, self.serial)
    }
}

impl World {
    /// Takes hold of the tissue nearest to where a slack spring stands, if there is any tissue.
    /// `serial` must differ from that of the grip's earlier grasps.
    pub(crate) fn grasp(
        &mut self,
        grip: GripId,
        serial: u64,
        spring: Pose,
        gains: Gains,
    ) -> Option<()> {
        self.let_go_of_tissue(grip);
        let grasp = TissueGrab {
            grip: grip.0,
            serial,
            point: spring.translation.vector,
            gains,
            hand: None,
            proxy: spring,
            velocity: Twist::default(),
        };
        self.has_tissue()
            .then(|| self.soft.grasps.try_push(grasp).ok())?
    }

    pub(crate) fn let_go_of_tissue(&mut self, grip: GripId) {
        self.soft.grasps.retain(|grasp| grasp.grip != grip.0);
    }

    /// Where the grasp on this grip took hold, and its gains, if there is one.
    pub(crate) fn grasp_on(&self, grip: GripId) -> Option<(Vector, Gains)> {
        let grasp = self.soft.grasps.iter().find(|it| it.grip == grip.0)?;
        Some((grasp.point, grasp.gains))
    }

    pub(crate) fn drive_grasp(&mut self, grip: GripId, hand: Option<Hand>, gains: Gains) {
        if let Some(grasp) = self.soft.grasps.iter_mut().find(|it| it.grip == grip.0) {
            (grasp.hand, grasp.gains) = (hand, gains);
        }
    }

    /// The tissue's stiffness at a grasp, and its force on the proxy.
    fn tissue_spring(&self, grasp: &TissueGrab) -> (f64, Vector) {
        let (patches, at) = (&self.state.patches, grasp.proxy.translation.vector);
        let springs = patches
            .on(grasp.patch_target())
            .map(|patch| patches.spring(patch));
        springs.fold(Default::default(), |(stiffness, force), spring| {
            let pull = (spring.rest - at) * spring.stiffness;
            (stiffness + spring.stiffness, force + pull)
        })
    }

    pub(super) fn step_grasps(&mut self, period: f64) {
        for index in 0..self.soft.grasps.len() {
            let (stiffness, force) = self.tissue_spring(&self.soft.grasps[index]);
            let grasp = &mut self.soft.grasps[index];
            let hand = grasp.hand.unwrap_or(Hand::at_rest(grasp.proxy));
            let (at, gains) = (grasp.proxy.translation.vector, &grasp.gains);
            let pull = (hand.pose.translation.vector - at) * gains.stiffness
                + hand.velocity.linear * gains.damping;
            let moved = (force + pull) / (stiffness + gains.stiffness + gains.damping / period);
            if moved.sum().is_finite() {
                grasp.proxy = pose(at + moved, hand.pose.rotation);
                grasp.velocity = Twist {
                    linear: moved / period,
                    angular: hand.velocity.angular,
                };
            }
        }
    }

    pub(super) fn grasp_snapshot(&self, grip: GripId) -> Option<Snapshot> {
        let grasp = self.soft.grasps.iter().find(|it| it.grip == grip.0)?;
        let (stiffness, force) = self.tissue_spring(grasp);
        let mut body = SolverBody::default();
        body.attach(
            &Vector::zeros(),
            stiffness,
            &Matrix::zeros(),
            &Twist::default(),
        );
        body.push(&crate::math::Wrench {
            force,
            torque: Vector::zeros(),
        });
        Some(Snapshot {
            proxy: grasp.proxy,
            velocity: grasp.velocity,
            gains: grasp.gains,
            contacts: u32::from(stiffness > 0.0),
            lagging: false,
            surroundings: grasp.hand.map(|_| Surroundings {
                body,
                dynamics: None,
                screw: None,
                damper: None,
                tether: None,
                lone: None,
                supports: Default::default(),
                stops: Default::default(),
                period: self.state.period,
                skin: self.state.skin,
            }),
        })
    }
}
