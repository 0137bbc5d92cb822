//! A relay's disk cache of meshes, each named by its digest. Any file may be deleted at any time.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use prost::Message;
use tangere_engine::geometry::{Shape, TriangleMesh};
use tangere_engine::math::Vector;
use tangere_proto::SurfaceChunk;
use tangere_scene::import::StagedFile;
use tangere_scene::scene::REACH;

use super::{Digest, digest};

/// Gives the format's version. One `SurfaceChunk` follows.
const HEADER: &[u8] = b"tangere surface 1\n";
const EXTENSION: &str = "surface";

/// A mesh that is fit to build a shape from.
pub(super) struct Surface(TriangleMesh, f64);

impl Surface {
    pub(super) fn checked(whole: &SurfaceChunk, expected: &Digest) -> Result<Self, &'static str> {
        let mesh = TriangleMesh {
            vertices: Vec::from_iter(
                whole
                    .vertices
                    .chunks_exact(3)
                    .map(Vector::from_column_slice),
            ),
            triangles: whole.triangles.as_chunks().0.to_vec(),
        };
        if digest(&mesh, whole.rounding) != *expected {
            return Err("it is not the one that the server named, so it may have been replaced");
        }
        let sound = !mesh.triangles.is_empty()
            && (0.0..=REACH).contains(&whole.rounding)
            && whole.vertices.iter().all(|it| it.abs() <= 1e3 * REACH)
            && (whole.triangles.iter()).all(|&it| (it as usize) < mesh.vertices.len());
        (sound.then_some(Self(mesh, whole.rounding))).ok_or("it is not a sound mesh")
    }

    /// This can take seconds.
    pub(super) fn build(self) -> Shape {
        Shape::new(self.0, self.1)
    }
}

/// The default keeps nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cache {
    folder: Option<PathBuf>,
    /// In bytes.
    capacity: u64,
}

impl Cache {
    /// Makes the folder if need be.
    pub(crate) fn open(folder: &Path, capacity: u64) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let folder = Some(folder.to_owned());
        Ok(Self { folder, capacity })
    }

    fn path(&self, digest: &Digest) -> Option<PathBuf> {
        let name = String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")));
        Some(self.folder.as_ref()?.join(name).with_extension(EXTENSION))
    }

    /// A file that is damaged, or of another version, is as good as none.
    pub(super) fn read(&self, digest: &Digest) -> Option<Surface> {
        let path = self.path(digest)?;
        let whole = SurfaceChunk::decode(fs::read(&path).ok()?.strip_prefix(HEADER)?).ok()?;
        // If this fails, the file is merely the first to make room.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Surface::checked(&whole, digest).ok()
    }

    /// A failure only costs a download next time.
    pub(super) fn write(&self, digest: &Digest, whole: &SurfaceChunk) {
        let Some((path, folder)) = self.path(digest).zip(self.folder.as_ref()) else {
            return;
        };
        let write = || {
            let mut file = StagedFile::create(&path)?;
            file.write_all(HEADER)?;
            file.write_all(&whole.encode_to_vec())?;
            file.commit()?;
            self.make_room(folder)
        };
        if let Err(error) = write() {
            tracing::warn!(?folder, %error, "cannot cache a mesh; choose another --cache");
        }
    }

    /// Deletes the surfaces that were used longest ago, until the rest fit.
    fn make_room(&self, folder: &Path) -> io::Result<()> {
        let is_surface = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == EXTENSION)
                && (path.file_stem()).is_some_and(|it| it.len() == 2 * size_of::<Digest>())
        };
        let paths = fs::read_dir(folder)?.flatten().map(|it| it.path());
        let mut files = Vec::from_iter(paths.filter(is_surface).filter_map(|path| {
            let facts = path.metadata().ok()?;
            Some((facts.modified().ok()?, facts.len(), path))
        }));
        files.sort();
        let mut kept = 0;
        for (_, size, path) in files.into_iter().rev() {
            kept += size;
            if kept > self.capacity {
                // Another download may have deleted it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triangle(size: f64, last: u32) -> (Digest, SurfaceChunk) {
        let mesh = TriangleMesh {
            vertices: vec![Vector::zeros(), Vector::x() * size, Vector::y()],
            triangles: vec![[0, 1, last]],
        };
        let whole = SurfaceChunk {
            normals: Vec::new(),
            colours: Vec::new(),
            vertices: mesh.vertices.iter().flatten().copied().collect(),
            triangles: mesh.triangles.concat(),
            rounding: 0.0,
        };
        (digest(&mesh, 0.0), whole)
    }

    #[test]
    fn a_damaged_file_is_never_used() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, (digest, whole)) = (Cache::open(folder.path(), 1 << 20), triangle(1.0, 2));
        let cache = cache.unwrap();
        cache.write(&digest, &whole);
        assert_eq!(cache.read(&digest).unwrap().0.area(), 0.5);
        let path = cache.path(&digest).unwrap();
        let sound = fs::read(&path).unwrap();
        for index in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[index] ^= 1;
            for damaged in [&flipped, &sound[..index]] {
                fs::write(&path, damaged).unwrap();
                assert!(cache.read(&digest).is_none(), "{index}");
            }
        }
    }

    #[test]
    fn a_senseless_mesh_is_refused_even_under_its_own_digest() {
        for (digest, whole) in [triangle(f64::NAN, 2), triangle(1e300, 2), triangle(1.0, 3)] {
            assert!(Surface::checked(&whole, &digest).is_err());
        }
    }

    #[test]
    fn a_full_cache_drops_its_oldest_surface_and_no_other_file() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, notes) = (
            Cache::open(folder.path(), 250),
            folder.path().join("a.surface"),
        );
        let (cache, surfaces) = (cache.unwrap(), [1.0, 2.0, 3.0].map(|it| triangle(it, 2)));
        fs::write(&notes, [0; 1000]).unwrap();
        for (age, (digest, whole)) in surfaces.iter().enumerate() {
            cache.write(digest, whole);
            let then = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(age as u64);
            let file = File::open(cache.path(digest).unwrap()).unwrap();
            file.set_modified(then).unwrap();
        }
        let kept = surfaces.map(|(digest, _)| cache.read(&digest).is_some());
        assert_eq!((kept, notes.exists()), ([false, true, true], true));
    }
}
