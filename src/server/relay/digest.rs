//! Content digests of surfaces, so that a relay need fetch each only once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use ring::digest::{Context, SHA256};
use tangere_engine::geometry::{Shape, TriangleMesh};

use crate::server::locked;

/// A surface of up to this many triangles is hashed in about a millisecond.
const SMALL: usize = 20_000;

pub(crate) type Digest = [u8; 32];

/// The SHA-256 of the rounding, the count of vertices, the vertices and the triangles, each
/// little-endian.
pub(crate) fn digest(mesh: &TriangleMesh, rounding: f64) -> Digest {
    let mut context = Context::new(&SHA256);
    context.update(&rounding.to_le_bytes());
    context.update(&(mesh.vertices.len() as u64).to_le_bytes());
    for vertices in mesh.vertices.chunks(1024) {
        let numbers = vertices.iter().flatten();
        context.update(&Vec::from_iter(numbers.flat_map(|it| it.to_le_bytes())));
    }
    for triangles in mesh.triangles.chunks(1024) {
        let numbers = triangles.iter().flatten();
        context.update(&Vec::from_iter(numbers.flat_map(|it| it.to_le_bytes())));
    }
    let mut digest = Digest::default();
    digest.copy_from_slice(context.finish().as_ref());
    digest
}

/// A shape, and its digest once that is known.
type Entry = (Weak<Shape>, Option<Digest>);

/// The digests of a server's shapes, by serial.
#[derive(Default)]
pub(crate) struct Digests(Mutex<HashMap<u64, Entry>>);

impl Digests {
    /// A large shape's is not known at first. It is added to `unknown`, once, to be `learn`t.
    pub(crate) fn of(&self, shape: &Arc<Shape>, unknown: &mut Vec<Arc<Shape>>) -> Option<Digest> {
        let mut known = locked(&self.0);
        if known.len() == known.capacity() {
            known.retain(|_, (shape, _)| shape.strong_count() > 0);
        }
        let first_sight = || {
            let is_small = shape.mesh().triangles.len() <= SMALL;
            unknown.extend((!is_small).then(|| shape.clone()));
            let digest = is_small.then(|| digest(shape.mesh(), shape.rounding()));
            (Arc::downgrade(shape), digest)
        };
        known.entry(shape.serial()).or_insert_with(first_sight).1
    }

    /// This can take seconds.
    pub(crate) fn learn(&self, shape: &Arc<Shape>) {
        let digest = digest(shape.mesh(), shape.rounding());
        locked(&self.0).insert(shape.serial(), (Arc::downgrade(shape), Some(digest)));
    }
}
