//! A mesh file's named parts, units and notes, in a form that all formats share.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::geometry::archive::Archive;
use tangere_engine::math::Vector;
use wildmatch::WildMatch;

use super::{MeshPart, Units, quoted, unknown};
use crate::cache::Digest;

/// A file as read, in its own units and axes, before any repair.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MeshFile {
    /// In the file's order. There is at least one, each has a triangle, and no two share a name.
    pub parts: Vec<MeshPart>,
    /// `None` if neither the file nor its format says.
    pub units: Option<Units>,
    pub up: Up,
    /// How far the triangles may stray from the file's curved faces, in metres, if it has any.
    pub chord_tolerance: Option<f64>,
    /// How many tetrahedra there are behind the triangles, if the file holds a solid of them.
    pub tetrahedra: Option<usize>,
    /// What the user should know of how it was read. Each follows the file's name.
    pub notes: Vec<String>,
    /// The files that a STEP assembly keeps its parts in, from its own folder.
    pub(super) beside: Vec<(PathBuf, Digest)>,
}

/// Which of a file's axes points up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Up {
    X,
    Y,
    #[default]
    Z,
}

impl Up {
    /// Turns a mesh, exactly, so that this axis becomes z. With y up, its x axis stays.
    pub fn stand(self, mesh: &mut TriangleMesh) {
        for vertex in &mut mesh.vertices {
            *vertex = match self {
                Self::X => Vector::new(-vertex.y, -vertex.z, vertex.x),
                Self::Y => Vector::new(vertex.x, -vertex.z, vertex.y),
                Self::Z => return,
            };
        }
    }
}

impl MeshFile {
    /// Leaves out empty parts, and gives each of the others a name of its own.
    pub(super) fn new(mut parts: Vec<MeshPart>) -> Self {
        parts.retain(|part| part.triangles() > 0);
        number_repeats(&mut Vec::from_iter(
            parts.iter_mut().map(|it| &mut it.product_name),
        ));
        // A name means one part, so an instance yields its own if another's product has it.
        let taken = HashSet::<_>::from_iter(parts.iter().map(|part| part.product_name.clone()));
        let (mut counts, mut given) = (HashMap::new(), HashSet::new());
        let wanted = HashSet::<_>::from_iter(parts.iter().map(|part| part.name.clone()));
        for part in &mut parts {
            let (plain, own) = (part.name.clone(), &part.product_name);
            let count = counts.entry(plain.clone()).or_insert(1);
            let is_free =
                |name: &String| name == own || !taken.contains(name) && !given.contains(name);
            while !is_free(&part.name) || part.name != plain && wanted.contains(&part.name) {
                *count += 1;
                part.name = format!("{plain}-{count}");
            }
            given.insert(part.name.clone());
            if part.path.is_empty() {
                part.path.push(part.name.clone());
            }
        }
        Self {
            parts,
            ..Self::default()
        }
    }

    /// A file in a format that has no parts.
    pub(crate) fn of_mesh(mesh: TriangleMesh) -> Self {
        Self::new(vec![MeshPart::new("", mesh)])
    }

    /// Counting every instance.
    pub fn triangles(&self) -> usize {
        self.parts.iter().map(MeshPart::triangles).sum()
    }

    /// All the parts as one mesh.
    pub fn into_mesh(self) -> TriangleMesh {
        join(self.parts)
    }

    /// The parts that some words stand for, in the file's order; all of them if there is none. A
    /// word is a part's name or, failing that, a pattern for any run of names in a part's path.
    pub(crate) fn select(&self, words: &[String]) -> Result<Vec<usize>, String> {
        let mut found = BTreeSet::from_iter((0..self.parts.len()).filter(|_| words.is_empty()));
        for word in words {
            let is_named = |part: &MeshPart| part.name == *word || part.product_name == *word;
            if let Some(at) = self.parts.iter().position(is_named) {
                found.insert(at);
                continue;
            }
            let [name, path] = [word.clone(), format!("*/{word}/*")].map(|it| WildMatch::new(&it));
            let fits = Vec::from_iter((0..self.parts.len()).filter(|&at| {
                let part = &self.parts[at];
                name.matches(&part.name) || path.matches(&format!("/{}/", part.path.join("/")))
            }));
            if fits.is_empty() && word.contains(['*', '?', '/']) {
                return Err(format!(
                    "no part matches {}; `tangere inspect` lists them",
                    quoted(word)
                ));
            } else if fits.is_empty() {
                let known = self
                    .parts
                    .iter()
                    .flat_map(|it| it.path.iter().chain([&it.name]));
                return Err(unknown(
                    "part",
                    word,
                    BTreeSet::from_iter(known.map(String::as_str)),
                ));
            }
            found.extend(fits);
        }
        Ok(found.into_iter().collect())
    }

    pub(super) fn store(&self, archive: &mut impl Archive) -> Option<()> {
        archive.put(std::slice::from_ref(self))?;
        let mut firsts = HashMap::new();
        let first =
            |(at, part): (usize, &MeshPart)| *firsts.entry(Arc::as_ptr(&part.mesh)).or_insert(at);
        let firsts = Vec::from_iter(self.parts.iter().enumerate().map(first));
        archive.put(&firsts)?;
        let mut distinct = firsts.iter().enumerate().filter(|(at, first)| at == *first);
        distinct.try_for_each(|(at, _)| self.parts[at].mesh.store(archive))
    }

    pub(super) fn restore(archive: &mut impl Archive) -> Option<Self> {
        let mut file: Self = archive.take()?.pop()?;
        for (at, first) in archive.take::<usize>()?.into_iter().enumerate() {
            file.parts.get_mut(at)?.mesh = match at == first {
                true => Arc::new(TriangleMesh::restore(archive)?),
                false => Arc::clone(&file.parts.get(first)?.mesh),
            };
        }
        Some(file)
    }
}

/// Some parts as one mesh, where their file places them.
pub(crate) fn join(parts: Vec<MeshPart>) -> TriangleMesh {
    let mut meshes = parts.into_iter().map(MeshPart::into_mesh);
    let mut whole = meshes.next().unwrap_or_default();
    meshes.for_each(|mesh| whole.extend(&mesh));
    whole
}

/// Gives each name that repeats `-2`, `-3` and so on.
fn number_repeats(names: &mut [&mut String]) {
    let given = HashSet::<_>::from_iter(names.iter().map(|name| name.to_string()));
    let mut uses = HashMap::new();
    for name in names {
        let count = uses.entry(name.clone()).or_insert(0);
        *count += 1;
        if *count > 1 {
            while given.contains(&format!("{name}-{count}")) {
                *count += 1;
            }
            **name = format!("{name}-{count}");
        }
    }
}
