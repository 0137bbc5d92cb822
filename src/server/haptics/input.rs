//! Maps a device's sample, in the client's units and axes, to a hand in the scene.

use tangere_engine::haptics::{Admittance, Hand, Limits, Sample, Snapshot, Workspace};
use tangere_engine::math::{Matrix, Rotation, Twist, Wrench, pose};
use tangere_proto::{self as proto, DeviceSample, Recentre};
use tonic::Status;

use super::declaration::{Convention, Declaration, UnitCheck};

/// A checked sample, in SI and the world's handedness, but still in the device's space.
pub(crate) struct Reading {
    sample: Sample,
    clutch: bool,
    push: Wrench,
}

pub(crate) struct InputMapper {
    pub(crate) convention: Convention,
    pub(crate) workspace: Workspace,
    /// Projections on the axes that are sensed, along and about.
    sensed: [Matrix; 2],
    admittance: Option<Admittance>,
    units: UnitCheck,
}

impl InputMapper {
    pub(crate) fn new(declared: &Declaration) -> Self {
        Self {
            convention: declared.convention,
            workspace: declared.workspace,
            sensed: declared.sensed,
            admittance: declared.admittance,
            units: declared.units,
        }
    }

    pub(crate) fn read(&self, sample: &DeviceSample) -> Result<Reading, Status> {
        let [along, about] = self.sensed;
        let turns = about != Matrix::zeros();
        let given = (sample.pose).filter(|pose| pose.orientation.is_some() || !turns);
        let advice = "the sample has no pose.orientation; a device that senses none gives w = 1";
        let mut given = given.ok_or_else(|| Status::invalid_argument(advice))?;
        given.orientation = given.orientation.filter(|_| turns);
        let read = self.convention.read_pose(&given)?;
        let rotation = match about == Matrix::identity() {
            true => read.rotation,
            false => Rotation::from_scaled_axis(about * read.rotation.scaled_axis()),
        };
        let velocity = sample.velocity.map(|it| self.convention.read_twist(&it));
        let push = match (sample.wrench, self.admittance) {
            (Some(wrench), Some(_)) => self.convention.read_wrench(&wrench)?,
            (None, Some(_)) => {
                let advice = "the sample has no wrench; in admittance mode give the hand's";
                return Err(Status::invalid_argument(advice));
            }
            (_, None) => Wrench::default(),
        };
        Ok(Reading {
            sample: Sample {
                sequence: sample.sequence,
                pose: pose(along * read.translation.vector, rotation),
                velocity: velocity.transpose()?.map(|it| Twist {
                    linear: along * it.linear,
                    angular: about * it.angular,
                }),
                time: sample.time_seconds,
            },
            clutch: sample.clutch,
            push: Wrench {
                force: along * push.force,
                torque: about * push.torque,
            },
        })
    }

    /// Puts a new reading in the scene. The last argument is for admittance: the coupling's last
    /// wrench in the scene, the ramp's share, and the limits at the hand.
    pub(crate) fn place(
        &mut self,
        now: f64,
        reading: Reading,
        tool: Option<&Snapshot>,
        (pull, share, limits): (Wrench, f64, Limits),
    ) -> Result<Sample, Status> {
        let Reading {
            mut sample,
            clutch,
            push,
        } = reading;
        let expected = tool.and_then(|it| self.workspace.locate(&it.proxy.translation.vector));
        (self.units).check(now, &sample.pose.translation.vector, expected)?;
        if let Some(admittance) = &mut self.admittance {
            let wrenches = [push, self.workspace.wrench_at_hand(&pull)];
            // A clutched handle is coupled to nothing, and must still move.
            let share = if clutch { 1.0 } else { share };
            let hand = admittance.advance(now, &sample.pose, wrenches, limits, share);
            (sample.pose, sample.velocity, sample.time) = (hand.pose, Some(hand.velocity), None);
        }
        let pose = self.workspace.follow(&sample.pose, clutch, tool);
        let position = Some(pose.translation.vector.into());
        proto::point("in the scene, pose.position", position)?;
        Ok(Sample {
            pose,
            velocity: sample.velocity.map(|it| self.workspace.velocity(&it)),
            ..sample
        })
    }

    /// What an admittance device is to do. It is told to stand still unless it is `coupled`.
    pub(crate) fn command(&self, now: f64, coupled: bool) -> Option<Hand> {
        let command = self.admittance?.command(now)?;
        Some(if coupled {
            command
        } else {
            Hand::at_rest(command.pose)
        })
    }

    pub(crate) fn recentre(&mut self, recentre: &Recentre) -> Result<(), Status> {
        let target = recentre.pose.map(|it| self.convention.read_pose(&it));
        let advice = "there is no pose to re-centre yet; send a sample first";
        (self.workspace.recentre(target.transpose()?).then_some(()))
            .ok_or_else(|| Status::failed_precondition(advice))
    }
}
