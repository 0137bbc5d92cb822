//! Loads a mesh file: chooses its reader, keeps to the limits of size and memory, and uses the cache.

use std::path::{Path, PathBuf};

use tangere_engine::geometry::TetrahedralMesh;

use super::source::{MAX_BYTES, Source, check_count, read_within_budget};
use super::tetrahedra::{self, GROWTH, MOST_BYTES, RESOLUTION, fill};
use super::{
    InputError, MeshFile, Problem, Progress, collada, gltf, obj, off, ply, quoted, step, stl,
    threemf, unsupported,
};
use crate::cache::{self, Entry};
use crate::memory;

struct Format {
    /// In lower case.
    extensions: &'static [&'static str],
    read: fn(&Source) -> Result<MeshFile, Problem>,
    most_bytes: u64,
    /// The most bytes that reading takes for each of the file's, apart from what the reader counts.
    growth: u64,
    /// From this size on, reading takes long enough to show its progress.
    slow_bytes: usize,
}

const FORMATS: [Format; 10] = [
    format(&["stl"], stl::read),
    format(&["obj"], obj::read),
    format(&["ply"], ply::read),
    format(&["off"], off::read),
    format(&["gltf", "glb"], gltf::read),
    Format {
        most_bytes: 256 << 20,
        growth: 8,
        ..format(&["dae"], collada::read)
    },
    Format {
        slow_bytes: 1 << 20,
        ..format(&["3mf"], threemf::read)
    },
    Format {
        most_bytes: step::MOST_BYTES,
        growth: 3,
        slow_bytes: 1 << 18,
        ..format(&["step", "stp", "p21"], step::read)
    },
    Format {
        most_bytes: MOST_BYTES,
        growth: GROWTH,
        ..format(&["msh"], tetrahedra::read_gmsh)
    },
    Format {
        most_bytes: MOST_BYTES,
        growth: GROWTH,
        ..format(&["vtk"], tetrahedra::read_vtk)
    },
];

impl Format {
    /// A glTF file is as quick to read as the cache, and any small mesh is quicker.
    fn is_cached(&self, bytes: usize) -> bool {
        self.extensions[0] == "step" || self.extensions[0] != "gltf" && bytes >= 1 << 16
    }
}

const fn format(
    extensions: &'static [&'static str],
    read: fn(&Source) -> Result<MeshFile, Problem>,
) -> Format {
    Format {
        extensions,
        read,
        most_bytes: MAX_BYTES,
        growth: 1,
        slow_bytes: 16 << 20,
    }
}

/// Reads at least one finite triangle, in the file's own units.
pub(crate) fn read_mesh(path: &Path) -> Result<MeshFile, InputError> {
    read_mesh_within(path, None)
}

/// The same, with triangles that stray at most `chord_tolerance` metres from curved faces.
pub fn read_mesh_within(path: &Path, chord_tolerance: Option<f64>) -> Result<MeshFile, InputError> {
    read(path, chord_tolerance, false)
}

/// The same for a caller that never joins the parts, so that instances need no memory.
pub(crate) fn read_instances(
    path: &Path,
    chord_tolerance: Option<f64>,
) -> Result<MeshFile, InputError> {
    read(path, chord_tolerance, true)
}

fn read(path: &Path, chord_tolerance: Option<f64>, shares: bool) -> Result<MeshFile, InputError> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let format = format_of(&extension).map_err(|problem| problem.in_file(path))?;
    let bytes = read_within_budget(path, format.most_bytes, 1)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = quoted(&name.replace(char::is_control, " "));
    let source = Source {
        folder: path.parent(),
        chord_tolerance,
        shares,
        progress: Progress::reading(&name, bytes.len() >= format.slow_bytes),
        ..Source::new(&bytes)
    };
    let entry = (format.is_cached(bytes.len())).then(|| {
        cache::entry(|add| {
            // A file is meshed more coarsely where memory is short.
            let room = source.room.min(source.most_triangles).checked_ilog2();
            add(format!("{:?}", (format.extensions, chord_tolerance, room)).as_bytes());
            add(&bytes);
        })
    });
    parse_or_recall(&extension, &source, entry.flatten()).map_err(|problem| problem.in_file(path))
}

pub(super) fn parse_or_recall(
    extension: &str,
    source: &Source,
    entry: Option<Entry>,
) -> Result<MeshFile, Problem> {
    let Some(entry) = entry else {
        return parse_source(extension, source);
    };
    let is_current = |(name, digest): &(PathBuf, _)| {
        let bytes = source
            .folder
            .map(|it| read_within_budget(&it.join(name), MAX_BYTES, 1));
        matches!(bytes, Some(Ok(bytes)) if cache::digest(&bytes) == *digest)
    };
    let known = entry.read(|lists| MeshFile::restore(lists));
    let fits = |file: &MeshFile| source.shares || file.triangles() <= source.room;
    if let Some(file) = known.filter(|file| fits(file) && file.beside.iter().all(is_current)) {
        return Ok(file);
    }
    let file = parse_source(extension, source)?;
    entry.write(|lists| file.store(lists));
    Ok(file)
}

/// Reads a solid in the file's own units. A surface is stood upright, and filled with `resolution`
/// cells along its longest side.
pub(crate) fn read_tetrahedra(
    path: &Path,
    resolution: Option<usize>,
) -> Result<TetrahedralMesh, InputError> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let bytes = || read_within_budget(path, MOST_BYTES, 1 + GROWTH);
    let solid = match extension.to_str() {
        Some("msh") => tetrahedra::parse_gmsh(&bytes()?),
        Some("vtk") => tetrahedra::parse_vtk(&bytes()?),
        _ => {
            let file = read_mesh(path)?;
            let (up, mut surface) = (file.up, file.into_mesh());
            up.stand(&mut surface);
            fill(&surface, resolution.unwrap_or(RESOLUTION)).map_err(Problem::new)
        }
    };
    solid.map_err(|problem| problem.in_file(path))
}

/// Reads the bytes of a mesh file with this extension. It opens no file, whatever they say.
pub fn parse_mesh(extension: &str, bytes: &[u8]) -> Result<MeshFile, Problem> {
    parse_source(extension, &Source::new(bytes))
}

/// The same for a caller that never joins the parts, so that instances need no memory.
pub fn parse_instances(extension: &str, bytes: &[u8]) -> Result<MeshFile, Problem> {
    let source = Source {
        shares: true,
        ..Source::new(bytes)
    };
    parse_source(extension, &source)
}

/// The same under a lower limit, which bounds the work as well.
#[cfg(any(test, fuzzing))]
pub fn parse_limited(
    extension: &str,
    bytes: &[u8],
    most_triangles: usize,
) -> Result<MeshFile, Problem> {
    let mut source = Source::new(bytes);
    source.most_triangles = most_triangles;
    parse_source(extension, &source)
}

/// Whether a path's extension is that of a mesh or CAD format, even one that must be converted.
pub fn is_mesh_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    format_of(&extension).is_ok() || unsupported::advice(&extension).is_some()
}

fn parse_source(extension: &str, source: &Source) -> Result<MeshFile, Problem> {
    let format = format_of(extension)?;
    if let Some(advice) = unsupported::impostor(source.bytes) {
        return Err(Problem::new(advice));
    }
    let bytes = format.growth * source.bytes.len() as u64;
    memory::check_bytes(bytes, "reading it").map_err(Problem::new)?;
    let file = (format.read)(source)?;
    let room = if source.shares {
        usize::MAX
    } else {
        source.room
    };
    check_count(file.triangles(), [source.most_triangles, room], "triangles")
        .map_err(Problem::new)?;
    if file.parts.is_empty() {
        return Err(Problem::new(
            "holds no triangles; export the part as a surface mesh",
        ));
    }
    Ok(file)
}

fn format_of(extension: &str) -> Result<&'static Format, Problem> {
    let matches = |known: &&str| extension.eq_ignore_ascii_case(known);
    let format = FORMATS.iter().find(|it| it.extensions.iter().any(matches));
    format.ok_or_else(|| {
        Problem::new(unsupported::advice(extension).unwrap_or_else(|| {
            let known = FORMATS.iter().flat_map(|format| format.extensions);
            let known = Vec::from_iter(known.map(|name| format!(".{name}"))).join(", ");
            format!("is not in a mesh format that Tangere reads; export it as one of {known}")
        }))
    })
}
