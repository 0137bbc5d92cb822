//! Meshes a STEP solid or sheet, face by face.

use std::collections::{BTreeMap, HashSet};
use std::f64::consts::PI;

use rayon::prelude::*;
use tangere_engine::geometry::{Sets, TriangleMesh};

use super::budget::Budget;
use super::edge::{Sampling, radius};
use super::entity::{Entity, Field};
use super::face::{Bend, Edge, Edges, Face, Meshed, is_mendable, unoriented};
use super::plan::Demands;
use super::settings::Settings;
use super::tessellated;

/// The chords of two edges that nearly touch can cross. Those of a face that fails are halved, at
/// most so many times.
const MOST_FINENESS: u32 = 4;

/// Why a solid has no mesh, and the face at fault if there is one.
pub(super) type Fault = (Option<u64>, String);

/// Whether an item of a representation is one that has exact faces.
pub(super) fn is_solid(item: Entity) -> bool {
    let kinds = [
        "MANIFOLD_SOLID_BREP",
        "BREP_WITH_VOIDS",
        "FACETED_BREP",
        "SHELL_BASED_SURFACE_MODEL",
        "FACE_BASED_SURFACE_MODEL",
    ];
    kinds.iter().any(|kind| item.view(kind).is_some())
}

/// What it would take to mesh. A face at fault is left out, for [`mesh`] to name.
pub(super) fn demands(item: Entity, settings: Settings) -> Demands {
    let Some(Ok(mut faces)) = is_solid(item).then(|| faces_of(item, settings.budget)) else {
        return Demands::default();
    };
    let mut edges = edges_of(&faces, settings);
    faces.retain(|face| face.bend() == Bend::Other);
    let needed = HashSet::<_>::from_iter(faces.iter().flat_map(Face::edges).map(|it| it.id));
    edges.retain(|id, edge| edge.sampling.sides.is_some() || needed.contains(id));
    (edges.par_iter_mut()).for_each(|(_, edge)| edge.sample(settings));
    let circles = edges.values().filter(|edge| edge.sampling.sides.is_some());
    let demand = |face: &Face| face.demand(&edges, settings).ok();
    Demands {
        sides: circles.flat_map(|edge| &edge.points).map(Vec::len).sum(),
        faces: faces.par_iter().filter_map(demand).collect(),
    }
}

/// Gives the triangles, and how far they may stray in metres. Calls `done` for each face.
pub(super) fn mesh(
    item: Entity,
    settings: Settings,
    done: impl Fn() + Sync,
) -> Result<(TriangleMesh, f64), Fault> {
    if !is_solid(item) {
        let mesh = tessellated::mesh(item, settings.budget);
        return Ok((mesh.map_err(|cause| (None, cause))?, 0.0));
    }
    let faces = faces_of(item, settings.budget)?;
    let mut edges = edges_of(&faces, settings);
    let mut meshes = vec![Meshed::default(); faces.len()];
    let mut pending = Vec::from_iter(0..faces.len());
    for fineness in 1.. {
        edges
            .par_iter_mut()
            .for_each(|(_, edge)| edge.sample(settings));
        let mesh = |&at: &usize| faces[at].mesh(&edges, settings).inspect(|_| done());
        let mut finer = HashSet::new();
        for (result, &at) in Vec::from_par_iter(pending.par_iter().map(mesh))
            .into_iter()
            .zip(&pending)
        {
            match result {
                Ok(mesh) => meshes[at] = mesh,
                Err(cause)
                    if fineness <= MOST_FINENESS
                        && is_mendable(&cause)
                        && faces[at].edges().next().is_some() =>
                {
                    finer.extend(faces[at].edges().map(|edge| edge.id))
                }
                Err(cause) => return Err((Some(faces[at].entity.id), cause)),
            }
        }
        settings.budget.check().map_err(|cause| (None, cause))?;
        if finer.is_empty() {
            break;
        }
        for edge in edges
            .values_mut()
            .filter(|edge| finer.contains(&edge.entity.id))
        {
            let sampling = Sampling {
                fineness,
                ..edge.sampling
            };
            *edge = Edge::new(edge.entity, sampling);
        }
        let is_changed = |at: &usize| faces[*at].edges().any(|edge| finer.contains(&edge.id));
        pending = (0..faces.len()).filter(is_changed).collect();
    }
    let curves = edges.values().filter(|edge| match &edge.points {
        Ok(points) => points.len() > 2,
        Err(_) => false,
    });
    let tolerances = (curves.map(|it| it.sampling.sag)).chain(meshes.iter().map(|it| it.tolerance));
    let tolerance = tolerances.fold(0.0, f64::max) * settings.metres;
    let whole = joined(meshes, settings).map_err(|cause| (None, cause))?;
    Ok((whole, tolerance))
}

fn joined(faces: Vec<Meshed>, settings: Settings) -> Result<TriangleMesh, String> {
    let (mut whole, mut tips) = (TriangleMesh::default(), Vec::new());
    for face in faces {
        whole.extend(&face.mesh);
        tips.extend(face.tips);
    }
    // What one face has drawn into a pole, its neighbours must too.
    for tip in tips {
        settings.budget.spend(whole.vertices.len())?;
        let vertices = whole.vertices.iter_mut();
        (vertices.filter(|it| (**it - tip).norm() < 2.0 * settings.near()))
            .for_each(|it| *it = tip);
    }
    // Triangles along a pole have two corners at one point.
    let corner = |at: u32| whole.vertices[at as usize];
    whole.triangles.retain(|triangle| {
        let [a, b, c] = triangle.map(corner);
        a != b && b != c && c != a
    });
    Ok(whole.welded())
}

/// Each edge is as fine as the finest of its faces needs. The rims of a cylinder or a cone have
/// one count of sides, so that a single strip of triangles joins them.
fn edges_of<'a>(faces: &[Face<'a>], settings: Settings) -> Edges<'a> {
    let Settings { plan, metres, .. } = settings;
    let mut found = BTreeMap::new();
    for face in faces {
        for edge in face.edges() {
            let place = found.len();
            let (.., sag) = (found.entry(edge.id))
                .or_insert_with(|| (edge, place, radius(edge, settings), f64::INFINITY));
            *sag = face.sag(plan).min(*sag);
        }
    }
    let mut rims = Sets::new(found.len());
    for face in faces.iter().filter(|face| face.bend() == Bend::Round) {
        let own = face.edges().map(|edge| found[&edge.id]);
        let circles = Vec::from_iter(own.filter_map(|(_, place, radius, _)| radius.map(|_| place)));
        circles.windows(2).for_each(|it| rims.join(it[0], it[1]));
    }
    let mut sides = vec![0.0_f64; found.len()];
    for &(_, place, radius, sag) in found.values() {
        let most = &mut sides[rims.find(place)];
        *most = most.max(radius.map_or(0.0, |radius| plan.sides(radius * metres, sag)));
    }
    let edges = found.into_values().map(|(edge, place, radius, sag)| {
        let sides = sides[rims.find(place)];
        let sampling = Sampling {
            sides: radius.map(|_| sides),
            sag: radius.map_or(sag / metres, |radius| radius * (PI / sides).powi(2) / 2.0),
            fineness: 0,
        };
        (edge.id, Edge::new(edge, sampling))
    });
    edges.collect()
}

fn faces_of<'a>(item: Entity<'a>, budget: &Budget) -> Result<Vec<Face<'a>>, Fault> {
    let whole = |cause| (None, cause);
    let mut faces = Vec::new();
    for shell in shells_of(item).map_err(whole)? {
        let (shell, agrees) = unoriented(shell).map_err(whole)?;
        for face in shell.at(1).items().map_err(whole)? {
            let (face, face_agrees) = unoriented(face).map_err(whole)?;
            let read = Face::read(face, agrees == face_agrees, budget);
            faces.push(read.map_err(|cause| (Some(face.id), cause))?);
        }
    }
    find_dissenters(&mut faces);
    Ok(faces)
}

fn shells_of(item: Entity<'_>) -> Result<Vec<Field<'_>>, String> {
    let mut shells = Vec::new();
    match item.view("MANIFOLD_SOLID_BREP") {
        Some(solid) => shells.push(solid.back(0)),
        None if item.kind().ends_with("_MODEL") => shells.extend(item.at(1).items()?),
        None => shells.push(item.at(1)),
    }
    if let Some(hollow) = item.view("BREP_WITH_VOIDS") {
        shells.extend(hollow.back(0).items()?);
    }
    Ok(shells)
}

/// Two faces walk the edge that they share in opposite ways. This finds each face that is written
/// against all of its neighbours, as even well-known systems sometimes write one.
fn find_dissenters(faces: &mut [Face]) {
    let mut uses = BTreeMap::<_, Vec<_>>::new();
    for (at, face) in faces.iter().enumerate() {
        (face.walks()).for_each(|(edge, way)| uses.entry(edge.id).or_default().push((at, way)));
    }
    let mut allied = Vec::new();
    for uses in uses.values() {
        match uses[..] {
            [(one, _), (other, _)] if one == other => {}
            [(one, way), (other, same)] if way == same => {
                (faces[one].dissents, faces[other].dissents) = (true, true)
            }
            [(one, _), (other, _)] => allied.extend([one, other]),
            _ => {}
        }
    }
    allied.into_iter().for_each(|at| faces[at].dissents = false);
}
