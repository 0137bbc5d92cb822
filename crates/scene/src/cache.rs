//! The cache on disk, of meshes that were read and surfaces that were built.
//!
//! An entry is named by a digest of all that it was made from, the program included, so it is never
//! stale. One that is missing, damaged or cannot be written only costs the time to make it again.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};
use std::time::SystemTime;

use ring::digest::{Context, SHA256};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tangere_engine::geometry::archive::Archive;

/// A process that writes to the cache first trims it to this, by dropping what was used longest ago.
const MOST_BYTES: u64 = 4 << 30;
/// Lists are coded in blocks of about this many bytes, so that none is ever held twice.
const BLOCK: usize = 1 << 16;
const EXTENSION: &str = "entry";

pub(crate) type Digest = [u8; 32];

static CACHE: OnceLock<Cache> = OnceLock::new();

/// Turns the cache on, for the rest of the process. `program` is the file that holds this code.
pub fn keep_in(folder: PathBuf, program: &std::path::Path) {
    if let Ok(program) = fs::metadata(program) {
        let build = format!("{:?}", (program.len(), program.modified()));
        CACHE.get_or_init(|| Cache::new(folder, build));
    }
}

pub(crate) fn digest(bytes: &[u8]) -> Digest {
    let mut digest = Digest::default();
    digest.copy_from_slice(ring::digest::digest(&SHA256, bytes).as_ref());
    digest
}

/// The entry for whatever is made from what `describe` gives, if the cache is on.
pub(crate) fn entry(describe: impl FnOnce(&mut dyn FnMut(&[u8]))) -> Option<Entry<'static>> {
    Some(CACHE.get()?.entry(describe))
}

#[derive(Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    build: String,
    trimmed: Once,
}

impl Cache {
    pub(crate) fn new(folder: PathBuf, build: String) -> Self {
        Self {
            folder,
            build,
            trimmed: Once::new(),
        }
    }

    pub(crate) fn entry(&self, describe: impl FnOnce(&mut dyn FnMut(&[u8]))) -> Entry<'_> {
        let mut context = Context::new(&SHA256);
        context.update(self.build.as_bytes());
        describe(&mut |bytes| context.update(bytes));
        let name = String::from_iter(
            context
                .finish()
                .as_ref()
                .iter()
                .map(|it| format!("{it:02x}")),
        );
        Entry { cache: self, name }
    }

    fn trim(&self, most_bytes: u64) {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let entries = files
            .map(|it| it.path())
            .filter(|it| it.extension() == Some(EXTENSION.as_ref()));
        let mut entries = Vec::from_iter(entries.filter_map(|path| {
            let found = path.metadata().ok()?;
            Some((found.modified().ok()?, found.len(), path))
        }));
        entries.sort_unstable();
        let mut bytes = 0;
        for (_, length, path) in entries.iter().rev() {
            bytes += length;
            if bytes > most_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Entry<'a> {
    cache: &'a Cache,
    name: String,
}

impl Entry<'_> {
    /// The entry for something else that is made from the same.
    pub(crate) fn sibling(&self, what: &str) -> Self {
        let name = format!("{}-{what}", self.name);
        Self { name, ..*self }
    }

    fn path(&self) -> PathBuf {
        self.cache.folder.join(&self.name).with_extension(EXTENSION)
    }

    pub(crate) fn read<T>(&self, restore: impl FnOnce(&mut Lists) -> Option<T>) -> Option<T> {
        let file = File::open(self.path()).ok()?;
        let _ = file.set_modified(SystemTime::now());
        restore(&mut Lists::new(&file))
    }

    pub(crate) fn write(&self, store: impl FnOnce(&mut Lists) -> Option<()>) {
        let Cache { folder, .. } = self.cache;
        (self.cache.trimmed).call_once(|| self.cache.trim(MOST_BYTES));
        write_whole(folder, &self.path(), store);
    }
}

fn write_whole(
    folder: &Path,
    path: &Path,
    store: impl FnOnce(&mut Lists) -> Option<()>,
) -> Option<()> {
    fs::create_dir_all(folder).ok()?;
    // What a killed process leaves is trimmed like any entry.
    let staged = tempfile::NamedTempFile::with_suffix_in(format!(".{EXTENSION}"), folder).ok()?;
    store(&mut Lists::new(staged.as_file()))?;
    staged.persist(path).ok().map(drop)
}

/// An entry's file: for each list, a block with its length and then those with its items.
pub(crate) struct Lists<'a> {
    file: &'a File,
    block: Vec<u8>,
}

impl<'a> Lists<'a> {
    fn new(file: &'a File) -> Self {
        let block = Vec::new();
        Self { file, block }
    }

    fn put_block(&mut self, value: &(impl Serialize + ?Sized)) -> Option<()> {
        self.block.clear();
        self.block = postcard::to_extend(value, std::mem::take(&mut self.block)).ok()?;
        let head = [self.block.len() as u32, crc32fast::hash(&self.block)];
        (self
            .file
            .write_all(head.map(u32::to_le_bytes).as_flattened()))
        .ok()?;
        self.file.write_all(&self.block).ok()
    }

    fn take_block<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut head = [[0; 4]; 2];
        self.file.read_exact(head.as_flattened_mut()).ok()?;
        let [length, checksum] = head.map(u32::from_le_bytes);
        self.block.clear();
        (self.file.take(length.into()).read_to_end(&mut self.block)).ok()?;
        (crc32fast::hash(&self.block) == checksum)
            .then(|| postcard::from_bytes(&self.block).ok())?
    }
}

impl Archive for Lists<'_> {
    fn put<T: Serialize>(&mut self, list: &[T]) -> Option<()> {
        self.put_block(&list.len())?;
        (list.chunks(BLOCK.div_ceil(size_of::<T>()))).try_for_each(|items| self.put_block(items))
    }

    fn take<T: DeserializeOwned>(&mut self) -> Option<Vec<T>> {
        let (count, mut list) = (self.take_block()?, Vec::new());
        list.try_reserve_exact(count).ok()?;
        while list.len() < count {
            list.append(&mut self.take_block()?);
        }
        Some(list)
    }
}

#[cfg(test)]
mod tests {
    use tangere_engine::geometry::Shape;
    use tangere_engine::test_support::Mesh;

    use super::*;

    #[test]
    fn a_shape_comes_back_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("new"), "one".into());
        let entry = cache.entry(|add| add(b"ring"));
        let shape = Shape::new(Mesh::torus(0.003, 0.001, 24).indexed().welded(), 0.0);
        entry.write(|lists| shape.store(lists));
        let read = |entry: &Entry| entry.read(|lists| Shape::restore(lists));
        let after_serial =
            |shape: &Shape| format!("{shape:?}").split_once(',').unwrap().1.to_owned();
        assert!(after_serial(&read(&entry).unwrap()) == after_serial(&shape));

        let rebuilt = Cache::new(cache.folder.clone(), "two".into());
        assert!(read(&rebuilt.entry(|add| add(b"ring"))).is_none());
        let (whole, mut random) = (fs::read(entry.path()).unwrap(), fastrand::Rng::with_seed(1));
        for round in 0..40 {
            let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
            match round % 2 {
                0 => bytes[at] ^= 1 << random.u8(..8),
                _ => bytes.truncate(at),
            }
            fs::write(entry.path(), bytes).unwrap();
            assert!(read(&entry).is_none(), "{round}");
        }
    }

    #[test]
    fn trimming_drops_what_was_used_longest_ago_and_nothing_of_the_users() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), String::new());
        let entries = [1, 2, 3].map(|name| cache.entry(|add| add(&[name])));
        for (entry, seconds) in entries.iter().zip(1..) {
            entry.write(|lists| lists.put(&[0_u8; 1000]));
            let long_ago = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            File::open(entry.path())
                .unwrap()
                .set_modified(long_ago)
                .unwrap();
        }
        fs::write(folder.path().join("notes.txt"), [0; 9000]).unwrap();
        entries[0].read(|lists| lists.take::<u8>()).unwrap();
        cache.trim(2500);
        assert_eq!(entries.map(|it| it.path().exists()), [true, false, true]);
        assert!(folder.path().join("notes.txt").exists());
    }
}
