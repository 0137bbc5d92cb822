//! STEP (AP203, AP214 and AP242): exact solids and sheets, meshed to a chord tolerance.
//!
//! Each edge is sampled once. Each face's loops are carried into the parameters of its surface,
//! cut open if they go round it, filled with Delaunay triangles, and refined where those stray.
//! Spheres and tori start from a lattice.

mod budget;
mod chart;
mod colours;
mod context;
mod curve;
mod cusp;
mod documents;
mod edge;
mod entity;
mod face;
mod lattice;
mod outline;
mod plan;
mod products;
mod references;
mod refine;
mod seam;
mod settings;
mod solid;
mod spline;
mod surface;
mod syntax;
mod tessellated;

use std::cell::OnceCell;
use std::sync::atomic::{AtomicUsize, Ordering};

use budget::Budget;
use context::Measures;
use entity::Entity;
use plan::{ORDINARY, Plan};
use products::Assembly;
use references::{MOST_FILES, Reader};
use settings::Settings;

use super::instances::{Instance, Transform, flatten, place};
use super::source::Source;
use super::{MeshFile, Problem, quoted};

/// Of a file, together with those that it keeps its parts in.
pub(super) const MOST_BYTES: u64 = 512 << 20;
const REMEDY: &str = "export the part again as solids, or as STL or 3MF";

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    let files = if source.folder.is_some() {
        MOST_FILES
    } else {
        1
    };
    let texts = vec![OnceCell::new(); files];
    let tables = Vec::from_iter((0..files).map(|_| OnceCell::new()));
    let file = Reader::read(source, &texts, &tables).and_then(|read| mesh_file(source, read));
    file.map_err(Problem::new)
}

fn mesh_file(source: &Source, read: Reader) -> Result<MeshFile, String> {
    let Assembly {
        nodes,
        root,
        solids,
        ..
    } = read.whole;
    let mut instances = flatten(source, &nodes, &nodes[root])?;
    let mut uses = vec![0.0; solids.len()];
    instances.iter().for_each(|it| uses[it.mesh] += 1.0);
    if uses.contains(&0.0) {
        return Err("has an assembly that holds itself; export it again".into());
    }
    let units = solids[0].1.units();
    for instance in &mut instances {
        instance.transform = in_units(&instance.transform, units.to_metres(1.0));
    }

    let mesh = |plan: &Plan| mesh_parts(source, plan, &solids, &instances, read.faces);
    let mut file = match source.chord_tolerance {
        Some(tolerance) => MeshFile {
            chord_tolerance: Some(tolerance),
            ..mesh(&Plan::uniform(tolerance))?
        },
        None => {
            let (ordinary, budget) = (Plan::uniform(ORDINARY), Budget::new(source));
            let demands = (solids.iter()).map(|&(item, measures)| {
                solid::demands(item, settings(&ordinary, measures, &budget))
            });
            let plan = Plan::within_allowances(&Vec::from_iter(demands.zip(uses)));
            // Fineness that nobody asked for is no reason to refuse a file.
            let is_too_large = |cause: &str| !cause.ends_with(REMEDY);
            match mesh(&plan) {
                Err(cause) if is_too_large(&cause) => mesh(&plan.relaxed())?,
                meshed => meshed?,
            }
        }
    };
    (file.units, file.beside) = (Some(units), read.opened);
    if solids.iter().any(|(_, measures)| measures.metres.is_none()) {
        file.notes
            .push("declares no unit of length, and is read as millimetres".to_owned());
    }
    Ok(file)
}

fn settings<'a>(plan: &'a Plan, measures: Measures, budget: &'a Budget) -> Settings<'a> {
    Settings {
        plan,
        metres: measures.length(),
        radians: measures.radians,
        budget,
    }
}

fn mesh_parts(
    source: &Source,
    plan: &Plan,
    solids: &[(Entity, Measures)],
    instances: &[Instance],
    faces: usize,
) -> Result<MeshFile, String> {
    let (budget, done, relaxed) = (Budget::new(source), AtomicUsize::new(0), plan.relaxed());
    let mut worst = 0.0;
    let colours = colours::of(solids.iter().map(|it| it.0));
    let parts = place(source, instances, |instance| {
        let (item, measures) = solids[instance.mesh];
        let tick = || (source.progress).show(done.fetch_add(1, Ordering::Relaxed), faces);
        let mesh = |plan| solid::mesh(item, settings(plan, measures, &budget), tick);
        let meshed = mesh(plan).or_else(|_| mesh(&relaxed));
        let (mesh, tolerance) = meshed.or_else(|(face, cause)| {
            budget.check()?;
            let face = face.map_or(String::new(), |id| format!("face #{id} of "));
            let name = match instance.name {
                "" => format!("solid #{}", item.id),
                name => quoted(name),
            };
            Err(format!("{face}{name} cannot be meshed: {cause}; {REMEDY}"))
        })?;
        worst = tolerance.max(worst);
        Ok((mesh, colours[instance.mesh]))
    })?;
    Ok(MeshFile {
        chord_tolerance: Some(worst).filter(|it| *it > 0.0),
        ..MeshFile::new(parts)
    })
}

/// A transform to metres, as one to a unit of that many metres. Dividing, where multiplying
/// would round, leaves the coordinates of a part that is already in that unit as they are.
fn in_units(transform: &Transform, metres: f64) -> Transform {
    let mut scaled = transform / metres;
    scaled[(3, 3)] = 1.0;
    scaled
}
