//! A cutaway picture of a tight spot, drawn without a graphics card.

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use tangere_engine::geometry::{Primitive, Shape, TriangleMesh};
use tangere_engine::math::{Matrix, Pose, Vector, place};

pub(super) const SIZE: [usize; 2] = [900, 640];
const PAPER: [f64; 3] = [246.0, 247.0, 249.0];

/// An orthographic view, from which all that is nearer than its middle is cut away.
pub(super) struct Picture {
    /// From the world to pixels, about the middle. The third axis points at the eye.
    projection: Matrix,
    middle: Vector,
    depths: Vec<f32>,
    pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// `toward` is a unit vector to the eye, and `height` is how many metres the picture covers.
    pub(super) fn new(middle: Vector, toward: Vector, height: f64) -> Self {
        let right = (Vector::z().cross(&toward).try_normalize(1e-3)).unwrap_or(Vector::x());
        let right = (right - toward * right.dot(&toward)).normalize();
        let axes = Matrix::from_columns(&[right, right.cross(&toward), toward]);
        Self {
            projection: axes.transpose() * (SIZE[1] as f64 / height),
            middle,
            depths: vec![f32::MIN; SIZE[0] * SIZE[1]],
            pixels: vec![PAPER.map(|it| it as u8); SIZE[0] * SIZE[1]],
        }
    }

    /// A point's column and row, and how near it is.
    pub(super) fn project(&self, point: &Vector) -> Vector {
        let centre = Vector::new(SIZE[0] as f64, SIZE[1] as f64, 0.0) / 2.0;
        self.projection * (point - self.middle) + centre
    }

    pub(super) fn draw(&mut self, shape: &Shape, pose: &Pose, colour: [f64; 3]) {
        let rounded = (shape.rounding() > 0.0).then(|| rounded(shape));
        let mesh = rounded.as_ref().unwrap_or(shape.mesh());
        let corners = Vec::from_iter(
            mesh.vertices
                .iter()
                .map(|it| self.project(&place(pose, it))),
        );
        // Each pixel's nearest face of this shape, and how many faces lie behind the cut.
        let mut layer = vec![(f32::MIN, 0.0_f32, 0_u8); self.pixels.len()];
        for triangle in &mesh.triangles {
            fill(&mut layer, triangle.map(|it| corners[it as usize]));
        }
        for (index, (depth, light, crossings)) in layer.into_iter().enumerate() {
            let is_cut = crossings % 2 == 1 && mesh.triangles.len() > 2;
            let hatched = (index % SIZE[0] + index / SIZE[0]) % 12 < 2;
            let (depth, light) = match is_cut {
                true => (0.0, if hatched { 0.55 } else { 0.8 }),
                false => (depth, light),
            };
            if depth > self.depths[index] {
                // What lies behind the cut is paler, so that the cut stands out.
                let pale = if is_cut { 0.0 } else { 0.4 };
                let shade =
                    |it: usize| colour[it] * f64::from(light) * (1.0 - pale) + PAPER[it] * pale;
                (self.depths[index], self.pixels[index]) =
                    (depth, [0, 1, 2].map(|it| shade(it) as u8));
            }
        }
    }

    pub(super) fn to_png(&self) -> Vec<u8> {
        let (mut bytes, [width, height]) = (Vec::new(), SIZE.map(|it| it as u32));
        let pixels = self.pixels.as_flattened();
        (PngEncoder::new(&mut bytes).write_image(pixels, width, height, ExtendedColorType::Rgb8))
            .expect("the pixels fill the picture, and memory takes any write");
        bytes
    }
}

fn fill(layer: &mut [(f32, f32, u8)], [a, b, c]: [Vector; 3]) {
    let normal = (b - a).cross(&(c - a));
    let light = 0.5
        + 0.5
            * normal
                .normalize()
                .dot(&Vector::new(-0.3, -0.4, 0.866))
                .abs();
    let (low, high) = (a.inf(&b).inf(&c), a.sup(&b).sup(&c));
    if normal.z == 0.0 || low.z > 0.0 {
        return;
    }
    let range = |axis: usize| {
        low[axis].max(0.0) as usize..(high[axis] + 1.0).min(SIZE[axis] as f64) as usize
    };
    for row in range(1) {
        for column in range(0) {
            // The odd offsets keep a sample off the edges of a mesh that lies square to the picture.
            let at = Vector::new(column as f64 + 0.4987, row as f64 + 0.5029, 0.0);
            let weights = [(b, c), (c, a), (a, b)]
                .map(|(from, to)| (from - at).xy().perp(&(to - at).xy()) / normal.z);
            let depth = (weights[0] * a.z + weights[1] * b.z + weights[2] * c.z) as f32;
            if weights.iter().all(|&it| it >= 0.0) && depth <= 0.0 {
                let (nearest, lit, crossings) = &mut layer[row * SIZE[0] + column];
                *crossings = crossings.wrapping_add(1);
                if depth > *nearest {
                    (*nearest, *lit) = (depth, light as f32);
                }
            }
        }
    }
}

/// A sphere or a capsule as triangles: a ball whose two halves are drawn to the ends of its core.
fn rounded(shape: &Shape) -> TriangleMesh {
    let (radius, [low, high]) = (shape.rounding(), shape.mesh().bounds());
    let (middle, half) = ((low + high) / 2.0, (high - low) / 2.0);
    let mut mesh = Primitive::Box { size: [2.0; 3] }.mesh(1.0);
    for _ in 0..5 {
        mesh = subdivided(&mesh);
    }
    for vertex in &mut mesh.vertices {
        *vertex = middle + half * vertex.dot(&half).signum() + vertex.normalize() * radius;
    }
    mesh
}

fn subdivided(mesh: &TriangleMesh) -> TriangleMesh {
    let mut finer = TriangleMesh::default();
    for [a, b, c] in mesh.faces() {
        let first = finer.vertices.len() as u32;
        (finer.vertices).extend([a, b, c, (a + b) / 2.0, (b + c) / 2.0, (c + a) / 2.0]);
        let quarters = [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]];
        (finer.triangles).extend(quarters.map(|corners| corners.map(|it| first + it)));
    }
    finer
}
