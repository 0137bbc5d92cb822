//! Receives, builds and stores the meshes that clients upload.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tangere_engine::geometry::TriangleMesh;
use tangere_proto::{Mesh, MeshChunk};
use tangere_scene::import::{
    MAX_TRIANGLES, MeshPart, Problem, Units, likely_units, parse_instances, parse_mesh, quoted,
    unknown,
};
use tangere_scene::memory;
use tangere_scene::scene::{Geometry, Scene, check_name};
use tokio::time::timeout;
use tonic::{Code, Status, Streaming};

use crate::server::transport::replies::TRANSFER_TIMEOUT;

const MAX_UPLOAD_BYTES: usize = 256 << 20;
/// The largest message to the `Scene` service: a chunk of 4 MiB, and its name, format and units.
pub(crate) const MAX_SCENE_MESSAGE: usize = (4 << 20) + 4096;
/// Of the parts of an upload: dry steel on steel.
const FRICTION: f64 = 0.2;
const MAX_MESHES: usize = 256;

/// What an upload is kept as.
#[derive(Clone)]
pub(crate) enum Kept {
    Whole(Arc<Geometry>),
    /// A static body for each part.
    Parts(Arc<Scene>),
}

#[derive(Clone, Default)]
pub(crate) struct Meshes(BTreeMap<String, (Mesh, Kept)>);

impl Meshes {
    pub(crate) fn list(&self) -> Vec<Mesh> {
        self.0.values().map(|(mesh, _)| mesh.clone()).collect()
    }

    pub(crate) fn get(&self, name: &str) -> Result<Arc<Geometry>, Status> {
        match self.find(name)? {
            Kept::Whole(geometry) => Ok(geometry),
            Kept::Parts(_) => Err(Status::failed_precondition(
                "a body needs a mesh that was uploaded without `keep_parts`",
            )),
        }
    }

    pub(crate) fn parts(&self, name: &str) -> Result<Arc<Scene>, Status> {
        match self.find(name)? {
            Kept::Parts(parts) => Ok(parts),
            Kept::Whole(_) => Err(Status::failed_precondition(
                "upload the mesh with `keep_parts` to add its parts",
            )),
        }
    }

    fn find(&self, name: &str) -> Result<Kept, Status> {
        let missing = || Status::not_found(unknown("mesh", name, self.0.keys().map(|it| &**it)));
        Ok(self.0.get(name).ok_or_else(missing)?.1.clone())
    }

    pub(crate) fn remove(&mut self, name: &str) -> Result<(), Status> {
        self.find(name)?;
        self.0.remove(name);
        Ok(())
    }

    pub(crate) fn insert(&mut self, mesh: Mesh, kept: Kept) -> Result<(), Status> {
        let others = self.0.values().filter(|(other, _)| other.name != mesh.name);
        let triangles: u64 = others.clone().map(|(other, _)| other.triangles).sum();
        if others.count() >= MAX_MESHES || triangles + mesh.triangles > MAX_TRIANGLES as u64 {
            return Err(Status::resource_exhausted(format!(
                "mesh {} would pass the limit of {MAX_MESHES} meshes and {MAX_TRIANGLES} \
                 triangles; delete some first",
                quoted(&mesh.name)
            )));
        }
        self.0.insert(mesh.name.clone(), (mesh, kept));
        Ok(())
    }
}

/// A whole file, not yet read.
pub(crate) struct Upload {
    whole: MeshChunk,
    /// `None` leaves it to the file.
    units: Option<Units>,
}

impl Upload {
    pub(crate) async fn receive(mut chunks: Streaming<MeshChunk>) -> Result<Self, Status> {
        let stalled = |_| Status::deadline_exceeded("no chunk came for 30 s; upload it again");
        let mut next = async || {
            timeout(TRANSFER_TIMEOUT, chunks.message())
                .await
                .map_err(stalled)?
        };
        let mut whole = next().await?.unwrap_or_default();
        check_name(&whole.name).map_err(Status::invalid_argument)?;
        let units = match Units::NAMES.iter().find(|(name, _)| *name == whole.units) {
            Some(&(_, units)) => Some(units),
            None if whole.units.is_empty() => None,
            None => {
                let advice = unknown("units", &whole.units, Units::NAMES.map(|(name, _)| name));
                return Err(Status::invalid_argument(advice));
            }
        };
        while let Some(chunk) = next().await? {
            append(&mut whole, &chunk.data)?;
        }
        Ok(Self { whole, units })
    }

    /// Reads the file and builds its tree, which can take seconds.
    pub(crate) fn build(self) -> Result<(Mesh, Kept), Status> {
        let Self { whole, units } = self;
        let refuse = |problem: Problem| {
            let code = match memory::is_refusal(&problem.message) {
                true => Code::ResourceExhausted,
                false => Code::InvalidArgument,
            };
            let error = problem.in_file(format!("mesh {}", quoted(&whole.name)).as_ref());
            Status::new(code, error.to_string())
        };
        let parse = if whole.keep_parts {
            parse_instances
        } else {
            parse_mesh
        };
        let mut file = parse(whole.format.trim_start_matches('.'), &whole.data).map_err(refuse)?;
        let vertices = Vec::from_iter(file.parts.iter().flat_map(MeshPart::bounds));
        let mut corners = TriangleMesh {
            triangles: (0..vertices.len() as u32).map(|it| [it; 3]).collect(),
            vertices,
        };
        file.up.stand(&mut corners);
        let ([low, high], units) = (corners.bounds(), units.or(file.units));
        let rest = whole.guess_beside.filter(|_| units.is_none());
        let guess = rest.map(|rest| likely_units((high - low).max(), rest));
        let units = units.or(guess).unwrap_or_default();
        let [low, high] = [low, high].map(|it| it.map(|part| units.to_metres(part)));
        let mut counted = HashSet::new();
        let distinct = file
            .parts
            .iter()
            .filter(|it| counted.insert(Arc::as_ptr(it.shared())) || !whole.keep_parts);
        let mesh = Mesh {
            name: whole.name.clone(),
            triangles: distinct.map(|it| it.triangles() as u64).sum(),
            bounds_min: Some(low.into()),
            bounds_max: Some(high.into()),
            guessed_units: guess.map_or("", Units::name).to_owned(),
            parts: file.parts.len() as u32,
            declared_units: file.units.map_or("", Units::name).to_owned(),
        };
        if !whole.keep_parts {
            let (up, mut read) = (file.up, file.into_mesh());
            up.stand(&mut read);
            let geometry = Geometry::of_mesh(read, units).map_err(Problem::new);
            return Ok((mesh, Kept::Whole(geometry.map_err(refuse)?.into())));
        }
        if let [only] = &mut file.parts[..] {
            only.name = whole
                .name
                .rsplit_once('.')
                .filter(|it| check_name(it.0).is_ok())
                .map_or(&*whole.name, |it| it.0)
                .to_owned();
        }
        let text = format!(
            "version = 1\n[[assembly]]\nmesh = 'upload'\nunits = '{}'\nfriction = {FRICTION}\n",
            units.name()
        );
        let parts = Scene::parse_with(&text, "", vec![("upload", file)]);
        Ok((
            mesh,
            Kept::Parts(parts.map_err(|it| refuse(Problem::new(it.message)))?.into()),
        ))
    }
}

fn append(whole: &mut MeshChunk, data: &[u8]) -> Result<(), Status> {
    if whole.data.len() + data.len() > MAX_UPLOAD_BYTES {
        return Err(Status::resource_exhausted(format!(
            "mesh {} is over the limit of {} MiB; simplify or split it",
            quoted(&whole.name),
            MAX_UPLOAD_BYTES >> 20
        )));
    }
    let length = whole.data.len() + data.len();
    if length > whole.data.capacity() {
        // The buffer grows by doubling.
        memory::check_bytes(2 * length as u64, "the upload").map_err(Status::resource_exhausted)?;
    }
    whole.data.extend_from_slice(data);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Keeps one triangle, and says that it is so many.
    fn keep(meshes: &mut Meshes, name: &str, triangles: u64) -> Result<(), Code> {
        let whole = MeshChunk {
            name: name.to_owned(),
            format: "obj".to_owned(),
            data: b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n".to_vec(),
            ..MeshChunk::default()
        };
        let units = None;
        let (mesh, geometry) = Upload { whole, units }.build().unwrap();
        (meshes.insert(Mesh { triangles, ..mesh }, geometry)).map_err(|it| it.code())
    }

    #[test]
    fn a_unit_is_guessed_only_when_asked_and_suits_the_scene() {
        for (side, units, guess_beside, metres, guessed) in [
            (4.0, None, None, 4.0, ""),
            (4.0, None, Some(0.0), 0.004, "mm"),
            (4.0, Some(Units::Centimetres), Some(0.1), 0.04, ""),
            (2.0, None, Some(0.06), 0.002, "mm"),
            (2.0, None, Some(1.5), 2.0, "m"),
            (0.25, None, Some(0.001), 0.25, "m"),
        ] {
            let whole = MeshChunk {
                format: "obj".to_owned(),
                data: format!("v 0 0 0\nv {side} 0 0\nv 0 0.1 0\nf 1 2 3\n").into(),
                guess_beside,
                ..MeshChunk::default()
            };
            let (mesh, _) = Upload { whole, units }.build().unwrap();
            let found = (mesh.bounds_max.unwrap().x, &*mesh.guessed_units);
            assert_eq!(found, (metres, guessed));
        }
    }

    #[test]
    fn an_upload_may_fill_its_limit_but_not_pass_it() {
        // Pages of zeros that are never written take no memory.
        let mut whole = MeshChunk {
            data: vec![0; 256 << 20],
            ..MeshChunk::default()
        };
        whole.data.pop();
        append(&mut whole, &[1]).unwrap();
        let refusal = append(&mut whole, &[1]).unwrap_err();
        assert_eq!(refusal.code(), Code::ResourceExhausted);
        assert!(refusal.message().contains("256 MiB"));
    }

    #[test]
    fn a_full_store_of_meshes_takes_only_a_replacement() {
        for (count, triangles) in [(256, 1), (2, 10_000_000)] {
            let mut meshes = Meshes::default();
            for name in 0..count {
                keep(&mut meshes, &name.to_string(), triangles).unwrap();
            }
            assert_eq!(keep(&mut meshes, "more", 1), Err(Code::ResourceExhausted));
            assert_eq!(meshes.list().len(), count);
            keep(&mut meshes, "0", triangles).unwrap();
            meshes.remove("1").unwrap();
            keep(&mut meshes, "more", 1).unwrap();
        }
    }
}
