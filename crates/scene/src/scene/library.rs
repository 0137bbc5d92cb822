//! The surface cache: reads each mesh file once, and builds each distinct surface once.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::body::Body;
use super::surface::{Geometry, MeshSource, Source, count_triangles};
use crate::import::{MAX_TRIANGLES, MeshFile, Problem, read_instances};
use crate::memory;

/// The most triangles in a scene. A surface that bodies share counts once.
pub const MAX_SCENE_TRIANGLES: usize = 2 * MAX_TRIANGLES;

/// A file, and the bits of the chord tolerance at which it is read.
type Reading = (PathBuf, Option<u64>);

#[derive(Default)]
pub(super) struct Library {
    /// Files that have been read, but not yet built.
    read: HashMap<Reading, MeshFile>,
    built: HashMap<String, Arc<Geometry>>,
    /// The triangles of each surface that has been counted, built or not.
    counted: HashMap<String, usize>,
    /// What looks wrong about the files.
    pub(super) doubts: BTreeSet<String>,
}

impl Library {
    /// Supplies a file that the caller has already read.
    pub(super) fn lend(&mut self, path: &Path, file: MeshFile) {
        self.read.insert(reading(path, None), file);
    }

    /// The file of an assembly, whose parts are not all to be joined.
    pub(super) fn assembly(&mut self, source: &MeshSource) -> Result<&MeshFile, String> {
        Ok(
            match self
                .read
                .entry(reading(&source.path, source.chord_tolerance))
            {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let file = read_instances(&source.path, source.chord_tolerance);
                    new.insert(file.map_err(|error| error.to_string())?)
                }
            },
        )
    }

    /// Counts the generated surfaces of a scene with this skin, and refuses a scene that is too large.
    pub(super) fn count_shapes(&mut self, bodies: &[Body], skin: f64) -> Result<(), Problem> {
        let mut largest = None;
        for body in bodies {
            if let Source::Shape(primitive, _) = &body.source {
                let count = count_triangles(primitive, skin).map_err(|it| body.blame(&it))?;
                self.counted.insert(key(&body.source), count);
                largest = largest
                    .filter(|&(_, most)| most >= count)
                    .or(Some((body, count)));
            }
        }
        largest.map_or(Ok(()), |(body, _)| self.check_counts(body))
    }

    /// Whether all that has been counted is within the limit, and what is left to build fits in memory.
    fn check_counts(&self, culprit: &Body) -> Result<(), Problem> {
        if self.counted.values().sum::<usize>() > MAX_SCENE_TRIANGLES {
            let cause = format!(
                "it brings the scene over {MAX_SCENE_TRIANGLES} triangles; simplify or remove some bodies"
            );
            return Err(culprit.blame(&cause));
        }
        let unbuilt = (self.counted.iter()).filter(|(key, _)| !self.built.contains_key(*key));
        memory::check_triangles(unbuilt.map(|(_, &count)| count))
            .map_err(|cause| culprit.blame(&format!("with it, the scene's {cause}")))
    }

    /// Builds the surfaces that come from files, once all of them have been read and counted.
    pub(super) fn build_meshes(&mut self, bodies: &[Body]) -> Result<(), Problem> {
        let mut files = BTreeMap::<_, BTreeMap<_, (&Body, &MeshSource)>>::new();
        for body in bodies {
            if let Source::File(source) = &body.source {
                let uses = files
                    .entry(reading(&source.path, source.chord_tolerance))
                    .or_default();
                uses.entry(key(&body.source)).or_insert((body, source));
            }
        }
        let mut opened = Vec::new();
        for (reading, uses) in files {
            let mut uses = Vec::from_iter(uses);
            // One that leaves the unit unsaid comes first, since it has the most to doubt.
            uses.sort_by_key(|(_, (_, source))| source.units.is_some());
            let (_, (body, source)) = uses[0];
            let file = self.read.remove(&reading).map_or_else(|| source.open(), Ok);
            let file = file.map_err(|cause| body.blame(&cause))?;
            self.doubts.extend(source.doubts(&file));
            for (key, (body, source)) in uses {
                let cutout = source.take(&file).map_err(|cause| body.blame(&cause))?;
                self.counted.insert(key.clone(), cutout.triangles());
                opened.push((key, body, source, cutout));
            }
            self.check_counts(body)?;
        }
        for (key, body, source, cutout) in opened {
            self.keep(key, body, source.build(cutout))?;
        }
        Ok(())
    }

    /// A body's surface. A generated one has curves fine enough for a scene with this skin.
    pub(super) fn geometry(&mut self, body: &Body, skin: f64) -> Result<Arc<Geometry>, Problem> {
        let key = key(&body.source);
        match self.built.get(&key) {
            Some(known) => Ok(Arc::clone(known)),
            None => self.keep(key, body, Geometry::of_source(&body.source, skin)),
        }
    }

    fn keep(
        &mut self,
        key: String,
        body: &Body,
        built: Result<Geometry, String>,
    ) -> Result<Arc<Geometry>, Problem> {
        let geometry = Arc::new(built.map_err(|cause| body.blame(&cause))?);
        self.built.insert(key, Arc::clone(&geometry));
        Ok(geometry)
    }
}

fn reading(path: &Path, chord_tolerance: Option<f64>) -> Reading {
    let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    (file, chord_tolerance.map(f64::to_bits))
}

fn key(source: &Source) -> String {
    match source {
        Source::File(it) => format!("{:?} {}", reading(&it.path, it.chord_tolerance), it.key()),
        // Floats cannot be hashed, but their printed form is exact.
        Source::Shape(primitive, _) => format!("{primitive:?}"),
    }
}
