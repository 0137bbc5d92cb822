//! Loads a glTF file's buffers: from its binary chunk, from data URIs, or from files beside it.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use gltf::json::{Index, buffer};
use percent_encoding::percent_decode_str;

use super::document::{Document, entry};
use crate::import::quoted;
use crate::import::source::read_within_budget;
use crate::import::source::{MAX_BYTES, Source};

type Bytes<'a> = Cow<'a, [u8]>;

/// Splits a GLB file into its JSON and its binary chunk. Any other file is all JSON.
pub(super) fn split_container(bytes: &[u8]) -> Result<(Bytes<'_>, Option<Bytes<'_>>), String> {
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes.into(), None));
    }
    // The crate subtracts the header's 12 bytes from its length unchecked.
    let has_header = !matches!(bytes.get(8..12), Some([..12, 0, 0, 0]));
    match has_header.then(|| gltf::Glb::from_slice(bytes)) {
        Some(Ok(glb)) => Ok((glb.json, glb.bin)),
        Some(Err(gltf::Error::Binary(gltf::binary::Error::Version(version)))) => {
            Err(format!("is glTF {version}; export it as glTF 2.0"))
        }
        _ => Err("is cut off or damaged; export or copy it again".into()),
    }
}

/// Loads each buffer when it is first needed, so those of images and animations never are.
pub(super) struct Buffers<'a> {
    source: &'a Source<'a>,
    pub(super) document: &'a Document,
    binary: Option<&'a [u8]>,
    loaded: Vec<OnceCell<Bytes<'a>>>,
    bytes_left: Cell<u64>,
    entries_left: Cell<usize>,
}

impl<'a> Buffers<'a> {
    pub(super) fn new(
        source: &'a Source,
        document: &'a Document,
        binary: Option<&'a [u8]>,
    ) -> Self {
        Self {
            source,
            document,
            binary,
            loaded: vec![OnceCell::new(); document.buffers.len()],
            bytes_left: Cell::new(MAX_BYTES),
            entries_left: Cell::new(12 * source.most_triangles),
        }
    }

    /// Counts entries that are about to be read. Any number of arrays may share the same bytes.
    pub(super) fn spend(&self, entries: usize) -> Result<(), String> {
        let left = self.entries_left.get().checked_sub(entries);
        let refusal =
            "reuses its data too often to be read; export it again, without morph targets";
        self.entries_left.set(left.ok_or(refusal)?);
        Ok(())
    }

    /// The bytes of a view, and its stride or 0.
    pub(super) fn view(&self, index: Index<buffer::View>) -> Result<(&[u8], usize), String> {
        let view = entry(&self.document.buffer_views, index.value(), "buffer view")?;
        let slot = entry(&self.loaded, view.buffer.value(), "buffer")?;
        let buffer = match slot.get() {
            Some(buffer) => buffer,
            None => self
                .load(view.buffer.value())
                .map(|it| slot.get_or_init(|| it))?,
        };
        let bytes = buffer.get(view.byte_offset.unwrap_or_default().0 as usize..);
        let bytes = bytes.and_then(|it| it.get(..view.byte_length.0 as usize));
        let short = || format!("buffer {} is cut off; export or copy it again", view.buffer);
        Ok((
            bytes.ok_or_else(short)?,
            view.byte_stride.map_or(0, |it| it.0),
        ))
    }

    fn load(&self, index: usize) -> Result<Bytes<'a>, String> {
        let Some(uri) = &self.document.buffers[index].uri else {
            let empty = || format!("buffer {index} has no data; export the file again");
            return Ok(self.binary.filter(|_| index == 0).ok_or_else(empty)?.into());
        };
        if let Some(data) = uri.strip_prefix("data:") {
            let (_, encoded) = data.split_once(";base64,").unwrap_or(("", "?"));
            let damaged = |_| format!("buffer {index} is not valid base64; export the file again");
            let decoded = STANDARD_NO_PAD.decode(encoded.trim_end_matches('='));
            return Ok(decoded.map_err(damaged)?.into());
        }
        let refuse = |why: &str| format!("keeps its data in {}, {why}", quoted(uri));
        let folder = (self.source.folder)
            .ok_or_else(|| refuse("but an upload must be one file; export it as .glb"))?;
        let name = percent_decode_str(uri)
            .decode_utf8_lossy()
            .replace('\\', "/");
        if Path::new(&name).has_root() || name.contains(':') {
            return Err(refuse("which is not a relative path; export it as .glb"));
        }
        // Some exporters do not escape a name's own percent signs. A pipe would never end.
        let mut paths = [name.as_str(), uri].into_iter().map(|it| folder.join(it));
        let path = (paths.find(|path| path.is_file()))
            .ok_or_else(|| refuse("which is missing; copy that file too, or export it as .glb"))?;
        let bytes = read_within_budget(&path, self.bytes_left.get(), 1)
            .map_err(|error| error.to_string())?;
        self.bytes_left.update(|left| left - bytes.len() as u64);
        Ok(bytes.into())
    }
}
