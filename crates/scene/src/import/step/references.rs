//! Reads the files in which a STEP assembly keeps its parts.
//!
//! Only files in the assembly's own folder, or below it, are opened. An upload opens none.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::entity::Table;
use super::products::Assembly;
use super::{MOST_BYTES, REMEDY, syntax};
use crate::cache::{Digest, digest};
use crate::import::quoted;
use crate::import::source::{Source, read_within_budget};

pub(super) const MOST_FILES: usize = 4096;
const MOST_NESTED: usize = 32;

/// Reads an assembly and all that it refers to. It is lent room for each file's text and table.
pub(super) struct Reader<'a> {
    source: &'a Source<'a>,
    room: std::iter::Zip<
        std::slice::Iter<'a, OnceCell<String>>,
        std::slice::Iter<'a, OnceCell<Table<'a>>>,
    >,
    /// Each file's node, unless it is still being read.
    known: HashMap<PathBuf, Option<usize>>,
    bytes_left: u64,
    pub(super) whole: Assembly<'a>,
    /// Relative to the first file's folder.
    pub(super) opened: Vec<(PathBuf, Digest)>,
    pub(super) faces: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn read(
        source: &'a Source,
        texts: &'a [OnceCell<String>],
        tables: &'a [OnceCell<Table<'a>>],
    ) -> Result<Self, String> {
        let mut reader = Self {
            source,
            room: texts.iter().zip(tables),
            known: HashMap::new(),
            bytes_left: MOST_BYTES.saturating_sub(source.bytes.len() as u64),
            whole: Assembly::default(),
            opened: Vec::new(),
            faces: 0,
        };
        reader.whole.root = reader.add(source.bytes, Path::new(""), 0)?;
        Ok(reader)
    }

    /// Gives the node that holds all of a file, which lies in the folder `within`.
    fn add(&mut self, bytes: &[u8], within: &Path, depth: usize) -> Result<usize, String> {
        let (text, table) = (self.room.next().filter(|_| depth <= MOST_NESTED)).ok_or(format!(
            "leads to over {MOST_FILES} files, or over {MOST_NESTED} deep; export it as one file"
        ))?;
        let parsed = syntax::parse(self.source, text.get_or_init(|| syntax::text(bytes)))?;
        let table = table.get_or_init(|| parsed);
        self.faces += table.of_kind("ADVANCED_FACE").count();
        let own = Assembly::of(table).map_err(|cause| format!("{cause}; {REMEDY}"))?;
        if own.solids.is_empty() && own.elsewhere.is_empty() {
            return Err(format!("holds no solid and no sheet; {REMEDY}"));
        }
        let root = self.whole.graft(own);
        for (node, name) in std::mem::take(&mut self.whole.elsewhere) {
            let found = self.follow(&name, within, depth).map_err(|cause| {
                let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
                format!("keeps a part in {}, which {cause}", quoted(name))
            })?;
            self.whole.fill(node, found);
        }
        Ok(root)
    }

    fn follow(&mut self, name: &str, within: &Path, depth: usize) -> Result<usize, String> {
        let folder = (self.source.folder)
            .ok_or("is not opened, as an upload must be one file; export the assembly as one")?;
        let path = find(folder, within, name)
            .ok_or("is not beside it; copy that file too, or export the assembly as one")?;
        if let Some(known) = self.known.get(&path) {
            return known.ok_or("holds itself; export the assembly again".into());
        }
        self.known.insert(path.clone(), None);
        let bytes = read_within_budget(&folder.join(&path), self.bytes_left, 4)
            .map_err(|error| format!("cannot be read: {error}"))?;
        self.bytes_left -= bytes.len() as u64;
        self.opened.push((path.clone(), digest(&bytes)));
        let node = self.add(&bytes, path.parent().unwrap_or(within), depth + 1)?;
        self.known.insert(path, Some(node));
        Ok(node)
    }
}

/// Exporters write paths of their own machine, whose file names may have had any case. So any but
/// a plain relative path counts for its last name alone.
fn find(folder: &Path, within: &Path, name: &str) -> Option<PathBuf> {
    let written = PathBuf::from(name.replace('\\', "/"));
    let is_plain =
        (written.components()).all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
    let last = written.file_name()?;
    let beside =
        std::iter::once_with(|| std::fs::read_dir(Path::new(".").join(folder).join(within)));
    let alike = (beside.flatten().flatten().flatten())
        .map(|entry| entry.file_name())
        .filter(|it| it.eq_ignore_ascii_case(last));
    let names = (is_plain.then(|| written.as_os_str().to_owned()).into_iter())
        .chain([last.to_owned()])
        .chain(alike);
    // A pipe would never end.
    (names.map(|name| within.join(name))).find(|path| folder.join(path).is_file())
}
