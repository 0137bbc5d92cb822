//! Builds each view of the scene from the frames and the surfaces that have come.

use std::collections::BTreeMap;
use std::sync::Arc;

use tangere_common::Pose;
use tangere_proto::{Frame, JointState, SoftPiece};

use super::basis::Basis;
use super::mesh::Mesh;
use crate::{Error, JointAxis, wire};

/// The scene at one tick.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneView {
    /// Simulated time since the server's start, in s.
    pub seconds: f64,
    /// Whether time is stopped.
    pub paused: bool,
    /// The rigid bodies in order of name, and then the pieces of tissue.
    pub bodies: Vec<BodyView>,
    /// In order of name. They are SI whatever the convention.
    pub joints: Vec<JointAxis>,
    /// Why the link is lost, if it is. The rest is then the last that was known.
    pub lost: Option<Error>,
}

/// A rigid body, or a piece of tissue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BodyView {
    /// Unique among the bodies.
    pub name: Arc<str>,
    /// Its frame, in the mirror's convention. A piece of tissue has the world's.
    pub pose: Pose,
    /// `None` until it has come. It is the same allocation for as long as it is unchanged, and
    /// for all the bodies that look alike.
    pub mesh: Option<Arc<Mesh>>,
    /// Whether it is tissue, whose mesh changes as it moves.
    pub is_soft: bool,
}

#[derive(Default)]
pub(super) struct Known {
    seconds: f64,
    paused: bool,
    poses: BTreeMap<Arc<str>, Pose>,
    joints: BTreeMap<String, JointState>,
    /// As last sent with their triangles.
    pieces: Vec<SoftPiece>,
    tissue: Vec<BodyView>,
    revision: u64,
    pub(super) meshes: BTreeMap<String, Arc<Mesh>>,
}

impl Known {
    /// Says whether the scene must be described again.
    pub(super) fn take(&mut self, frame: Frame, basis: &Basis) -> bool {
        let is_revised = std::mem::replace(&mut self.revision, frame.revision) != frame.revision
            || frame.complete;
        if frame.complete {
            (self.poses, self.tissue) = Default::default();
        }
        if is_revised {
            self.joints.clear();
        }
        for name in &frame.removed {
            self.poses.remove(name.as_str());
        }
        for body in frame.bodies {
            let pose = basis.pose(wire::read_pose(body.pose.unwrap_or_default()));
            self.poses.insert(body.name.into(), pose);
        }
        self.joints
            .extend(frame.joints.into_iter().map(|it| (it.name.clone(), it)));
        if let Some(tissue) = frame.tissue {
            match tissue.has_triangles {
                true => self.pieces = tissue.pieces,
                false => (self.pieces.iter_mut().zip(tissue.pieces))
                    .for_each(|(old, new)| old.positions = new.positions),
            }
            self.tissue = Vec::from_iter(self.pieces.iter().map(|piece| BodyView {
                name: piece.name.as_str().into(),
                pose: Pose::default(),
                mesh: Mesh::of_piece(piece, basis).map(Arc::new),
                is_soft: true,
            }));
        }
        (self.seconds, self.paused) = (frame.time_seconds, frame.paused);
        is_revised
    }

    pub(super) fn view(&self, lost: Option<Error>) -> SceneView {
        let rigid = self.poses.iter().map(|(name, &pose)| BodyView {
            name: name.clone(),
            pose,
            mesh: self.meshes.get(&**name).cloned(),
            is_soft: false,
        });
        SceneView {
            seconds: self.seconds,
            paused: self.paused,
            bodies: rigid.chain(self.tissue.iter().cloned()).collect(),
            joints: (self.joints.values().map(std::slice::from_ref))
                .flat_map(wire::read_joints)
                .collect(),
            lost,
        }
    }
}
