//! Snapshots of the tissue's surfaces, for display, recording and saving.

use std::sync::Arc;

use super::yielding::Standing;
use super::{Model, PoseOf, Tissue};
use crate::geometry::{Shape, TetrahedralMesh, TriangleMesh};
use crate::math::Vector;

/// The surfaces after a step, or at a tick since.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub step: u64,
    /// Changes whenever any triangles do, and is never the same for two tissues.
    pub topology: u64,
    pub pieces: Vec<Piece>,
}

/// A soft body, or a part that has been cut from one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Piece {
    pub name: String,
    /// The index of the scene's soft body.
    pub source: usize,
    pub mass: f64,
    /// In the world.
    pub vertices: Vec<Vector>,
    /// Closed, and wound outward.
    pub triangles: Arc<Vec<[u32; 3]>>,
    /// For each triangle, whether a cut made it.
    pub walls: Arc<Vec<bool>>,
}

impl Piece {
    /// Its surface as a rigid shape in the world's frame, for rays and clearances.
    pub fn shape(&self) -> Shape {
        let (vertices, triangles) = (self.vertices.clone(), self.triangles.to_vec());
        Shape::new(
            TriangleMesh {
                vertices,
                triangles,
            },
            0.0,
        )
    }
}

impl View {
    /// Whether every vertex is within a micrometre of its place in `other`, of the same topology.
    pub fn looks_like(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| it.pieces.iter().flat_map(|it| &it.vertices));
        ours.zip(theirs).all(|(a, b)| (a - b).amax() < 1e-6)
    }
}

impl Tissue {
    pub fn view(&self) -> View {
        let soft_mesh = &self.soft_mesh;
        let pieces = soft_mesh.parts.iter().map(|part| Piece {
            name: part.name.clone(),
            source: part.source,
            mass: part.mass,
            vertices: (part
                .nodes
                .iter()
                .map(|&node| soft_mesh.positions[node as usize]))
            .collect(),
            triangles: part.triangles.clone(),
            walls: part.walls.clone(),
        });
        View {
            step: self.tally.steps,
            topology: self.serial << 32 | soft_mesh.revision,
            pieces: pieces.collect(),
        }
    }

    /// The tissue as it stands among these bodies, cuts and all.
    pub fn as_model(&self, pose_of: PoseOf) -> Model {
        let (mut model, soft_mesh) = (self.model.clone(), &self.soft_mesh);
        let yielded = Standing::of(self).among(pose_of);
        for (source, body) in model.bodies.iter_mut().enumerate() {
            let own =
                (soft_mesh.elements.iter()).filter(|it| soft_mesh.parts[it.piece].source == source);
            let places = [
                &soft_mesh.rest,
                yielded.as_ref().unwrap_or(&soft_mesh.positions),
            ];
            let [rest, now] = places.map(|nodes| {
                let tetrahedra = own.clone().map(|element| element.nodes).collect();
                TetrahedralMesh {
                    nodes: nodes.clone(),
                    tetrahedra,
                }
                .without_unused_nodes()
            });
            body.material.density = own.map(|element| element.mass).sum::<f64>() / rest.volume();
            body.deformed = (now.nodes != rest.nodes).then(|| now.nodes.into());
            body.mesh = Arc::new(rest);
        }
        model
    }

    /// Kinetic and elastic together, in joules.
    #[cfg(test)]
    pub(crate) fn energy(&self) -> f64 {
        let soft_mesh = &self.soft_mesh;
        let moving = soft_mesh.nodes.iter().zip(&soft_mesh.velocities);
        let kinetic = moving.map(|(node, velocity)| node.mass * velocity.norm_squared() / 2.0);
        let elastic = soft_mesh.elements.iter().map(|element| {
            let source = soft_mesh.nodes[element.nodes[0] as usize].source;
            element.energy(&soft_mesh.positions, &self.model.bodies[source].material)
        });
        kinetic.chain(elastic).sum()
    }
}
