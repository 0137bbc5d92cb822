//! A body's surface as a renderer wants it: all triangles, with normals and colours.

use tangere_engine::geometry::{Primitive, Shape, TriangleMesh};
use tangere_engine::math::Vector;

use super::body::Body;
use super::shape::faceted;
use crate::memory;

/// The cosine of the angle, 35°, beyond which an edge is drawn sharp.
const CREASE: f64 = 0.82;
/// For what has no colour, beside what has.
const GREY: [u8; 3] = [180; 3];

#[derive(Default)]
pub struct Drawing {
    /// A vertex on a sharp edge is there once for each side.
    pub mesh: TriangleMesh,
    pub normals: Vec<[f32; 3]>,
    /// In sRGB. Empty if the body has no colour.
    pub colours: Vec<[u8; 3]>,
}

impl Drawing {
    /// A body's own surface, which is `shape`.
    pub fn of_surface(body: &Body, shape: &Shape) -> Result<Self, String> {
        let (mut drawing, radius) = (Self::default(), shape.rounding());
        let round = match shape.mesh().vertices[..] {
            _ if shape.is_point() => return Ok(drawing),
            [_] => Some(Primitive::Sphere { radius }),
            [low, high] => Some(Primitive::Capsule {
                radius,
                length: (high - low).norm(),
            }),
            _ => None,
        };
        let round = round.map(|it| faceted(&it).mesh(f64::INFINITY));
        drawing.add(round.as_ref().unwrap_or(shape.mesh()), body.colour)?;
        Ok(drawing)
    }

    /// A link's visual meshes, which this reads from their files.
    pub fn of_visuals(body: &Body) -> Result<Self, String> {
        let (mut drawing, has_colour) = (
            Self::default(),
            body.visuals.iter().any(|it| it.colour.is_some()),
        );
        for visual in &body.visuals {
            drawing.add(
                &visual.mesh()?.welded(),
                visual.colour.or(has_colour.then_some(GREY)),
            )?;
        }
        Ok(drawing)
    }

    fn add(&mut self, mesh: &TriangleMesh, colour: Option<[u8; 3]>) -> Result<(), String> {
        memory::check_triangles([mesh.triangles.len()])?;
        // Each vertex has a chain of sides: the first face's normal, the sum of all, and the next side.
        let mut sides = Vec::<(Vector, Vector, Option<usize>)>::new();
        let (mut chains, first) = (vec![None; mesh.vertices.len()], self.mesh.vertices.len());
        for (indices, corners) in mesh.triangles.iter().zip(mesh.faces()) {
            let edges = [0, 1, 2].map(|it| corners[(it + 1) % 3] - corners[it]);
            let Some(normal) = edges[0].cross(&edges[1]).try_normalize(0.0) else {
                continue;
            };
            let triangle = [0, 1, 2].map(|corner| {
                let chain = &mut chains[indices[corner] as usize];
                let smooth = std::iter::successors(*chain, |&it: &usize| sides[it].2)
                    .find(|&it| sides[it].0.dot(&normal) > CREASE);
                let side = smooth.unwrap_or_else(|| {
                    sides.push((normal, normal * 1e-9, chain.replace(sides.len())));
                    self.mesh.vertices.push(corners[corner]);
                    sides.len() - 1
                });
                // Weighed by its angle, a face counts the same however it is divided.
                sides[side].1 += normal * edges[corner].angle(&-edges[(corner + 2) % 3]);
                (first + side) as u32
            });
            self.mesh.triangles.push(triangle);
        }
        self.normals.extend(
            sides
                .iter()
                .map(|it| <[f32; 3]>::from(it.1.normalize().cast())),
        );
        self.colours.extend(sides.iter().filter_map(|_| colour));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::Scene;

    fn drawn(shape: &str) -> Drawing {
        let text =
            format!("version = 1\nbody = [{{ name = 'a', colour = '#102030', shape = {shape} }}]");
        let scene = Scene::parse(&text, "scene.toml").unwrap();
        Drawing::of_surface(&scene.bodies()[0], &scene.model().bodies[0].shape).unwrap()
    }

    #[test]
    fn a_box_is_flat_and_round_shapes_are_smooth_and_face_outwards() {
        let cube = drawn("{ type = 'box', size = [1, 2, 3] }");
        assert_eq!(cube.colours, [[0x10, 0x20, 0x30]; 24]);
        assert!(
            cube.normals
                .iter()
                .all(|it| it.iter().any(|part| part.abs() == 1.0))
        );
        for (shape, half) in [
            ("{ type = 'sphere', radius = 0.1 }", 0.0),
            ("{ type = 'capsule', radius = 0.1, length = 1 }", 0.5),
        ] {
            let Drawing { mesh, normals, .. } = drawn(shape);
            assert!(mesh.triangles.len() > 100);
            for (vertex, normal) in mesh.vertices.iter().zip(normals) {
                let out = (vertex - Vector::z() * vertex.z.clamp(-half, half)) / 0.1;
                assert!(
                    (out.norm() - 1.0).abs() < 1e-9
                        && out.dot(&Vector::from(normal.map(f64::from))) > 0.99
                );
            }
        }
    }
}
