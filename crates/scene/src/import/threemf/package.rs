//! The ZIP archive of a 3MF file, and the XML within it.

use std::collections::HashMap;
use std::io::{BufReader, Cursor, Read};

use percent_encoding::percent_decode_str;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::import::quoted;
use crate::import::source::{MAX_BYTES, MAX_DEPTH, Source};

/// Meshes in XML pack about tenfold. Only a file made to exhaust memory comes near this.
const MAX_PACKING: u64 = 200;

pub(super) struct Package<'a> {
    source: &'a Source<'a>,
    archive: ZipArchive<Cursor<&'a [u8]>>,
    entries: HashMap<String, usize>,
    bytes_left: u64,
}

impl<'a> Package<'a> {
    pub(super) fn open(source: &'a Source) -> Result<Self, String> {
        let archive = ZipArchive::new(Cursor::new(source.bytes)).map_err(|error| {
            format!(
                "is not a whole ZIP archive, as 3MF files are ({error}); export or copy it again"
            )
        })?;
        let named = |index| Some((plain(&archive.name_for_index(index)?.ok()?), index));
        Ok(Self {
            source,
            entries: (0..archive.len()).filter_map(named).collect(),
            archive,
            bytes_left: MAX_BYTES.min(MAX_PACKING * source.bytes.len() as u64 + (16 << 20)),
        })
    }

    /// The entry at a path, if there is one.
    pub(super) fn find(&self, path: &str) -> Option<usize> {
        self.entries.get(&plain(path)).copied()
    }

    /// Hands over each element of an entry as it opens, with how many others it lies within.
    pub(super) fn read(
        &mut self,
        index: usize,
        mut visit: impl FnMut(&BytesStart, usize) -> Result<(), String>,
    ) -> Result<(), String> {
        let name = self.archive.name_for_index(index).and_then(Result::ok);
        let name = quoted(&name.unwrap_or_default());
        let damaged = |cause: &dyn ToString| {
            let cause = String::from_iter(cause.to_string().chars().take(200));
            format!("{name} cannot be read: {cause}; export or copy the file again")
        };
        let entry = self.archive.by_index(index).map_err(|it| damaged(&it))?;
        let size = entry.size();
        self.bytes_left = self.bytes_left.checked_sub(size).ok_or_else(|| {
            let limit = MAX_BYTES >> 20;
            format!("unpacks to over {limit} MiB, or {MAX_PACKING} times its size; simplify or split the mesh")
        })?;
        // The XML reader holds an element whole, and one element may fill the entry.
        crate::memory::check_bytes(2 * size, "unpacking it")?;
        // One byte more lets an honest entry reach its end, where its checksum is tested.
        let mut reader = Reader::from_reader(BufReader::new(entry.take(size + 1)));
        let (mut buffer, mut depth) = (Vec::new(), 0);
        for turn in 0.. {
            buffer.clear();
            let event = reader
                .read_event_into(&mut buffer)
                .map_err(|it| damaged(&it))?;
            let done = reader.buffer_position() as usize;
            self.source.progress.step(turn, done, size as usize);
            match event {
                Event::Start(_) if depth == MAX_DEPTH => {
                    return Err(damaged(&format!("it nests over {MAX_DEPTH} deep")));
                }
                Event::Start(element) => {
                    visit(&element, depth)?;
                    depth += 1;
                }
                Event::Empty(element) => visit(&element, depth)?,
                Event::End(_) => depth = depth.saturating_sub(1),
                Event::Eof => break,
                _ => {}
            }
        }
        if depth > 0 || reader.get_ref().get_ref().limit() != 1 {
            return Err(damaged(&"it is cut off"));
        }
        Ok(())
    }
}

/// Paths within a package ignore case, and may be escaped as URIs are.
fn plain(path: &str) -> String {
    let path = percent_decode_str(path)
        .decode_utf8_lossy()
        .replace('\\', "/");
    path.trim_start_matches("./")
        .trim_start_matches('/')
        .to_lowercase()
}
