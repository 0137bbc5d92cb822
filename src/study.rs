//! What the commands and the API share of an assembly study: its parts, and the words for its results.

use std::io::Write;

use tangere_engine::world::BodyId;
use tangere_scene::import::{as_text, quoted, unknown};
use tangere_scene::scene::{Scene, in_metres};
use tangere_study::assembly::Assembly;
use tangere_study::envelope::MOST_TRIANGLES;
use tangere_study::plan::{NotFound, Step, Swing};

/// The most parts, and the most blockers of each, that a message names.
const NAMED: usize = 6;

/// A scene's rigid bodies at its start.
pub fn assembly_of(scene: &Scene) -> Assembly {
    let model = scene.model();
    let named = |(slot, body): (usize, _)| {
        Some((scene.body_name(BodyId(slot)).to_owned(), Clone::clone(body)))
    };
    Assembly::new(
        model.bodies.iter().enumerate().map(named).collect(),
        model.joints.iter().cloned().map(Some).collect(),
        &model.ignored,
        (model.fits.clone(), model.skin),
    )
}

pub(crate) fn slot(assembly: &Assembly, name: &str) -> Result<usize, String> {
    let names = assembly.parts.values().map(|it| &*it.name);
    assembly
        .slot(name)
        .ok_or_else(|| unknown("body", name, names))
}

/// The slot of the part of this `name`, which from now on carries the parts that go `with` it.
pub(crate) fn join(assembly: &mut Assembly, name: &str, with: &[String]) -> Result<usize, String> {
    let part = slot(assembly, name)?;
    for other in with {
        assembly.weld([part, slot(assembly, other)?]);
    }
    Ok(part)
}

/// A name for a message on one line.
pub(crate) fn label(name: &str) -> String {
    quoted(&name.replace(char::is_control, " "))
}

/// A name as part of a file's, on any system.
pub(crate) fn file_stem(name: &str) -> String {
    format!(
        "{:.60}",
        name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
    )
}

/// Writes a step as a trace.
pub(crate) fn write_path(assembly: &Assembly, step: &Step, out: impl Write) -> csv::Result<()> {
    let mut rows = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(out);
    rows.write_record("t,body,x,y,z,qw,qx,qy,qz".split(','))?;
    let name = as_text(assembly.name(step.slot));
    for (time, pose) in &step.keyframes {
        let [x, y, z, w]: [f64; 4] = pose.rotation.coords.into();
        let position: [f64; 3] = pose.translation.vector.into();
        rows.serialize((time, &name, position, [w, x, y, z]))?;
    }
    Ok(rows.flush()?)
}

/// Says what is in the way, and where.
pub fn explain(assembly: &Assembly, failure: &NotFound, seconds: f64) -> String {
    let mut message = format!("no way was found in {seconds:.1} s, though one may exist");
    for (part, blockers) in failure.stuck.iter().take(NAMED) {
        let blockers = blockers.iter().take(NAMED).map(|it| {
            let place = in_metres(&it.place.map(|length| (length * 1e5).round() / 1e5));
            format!("{} at {place}", label(assembly.name(it.slot)))
        });
        let (part, blockers) = (
            label(assembly.name(*part)),
            Vec::from_iter(blockers).join(", "),
        );
        message += &match blockers.is_empty() {
            true => format!("; {part} was not tried to the end"),
            false => format!("; {part} is blocked by {blockers}"),
        };
    }
    if let Some(more @ 1..) = failure.stuck.len().checked_sub(NAMED) {
        message += &format!("; {more} more part(s) are left");
    }
    message
}

pub(crate) fn describe_swing(assembly: &Assembly, swing: &Swing) -> String {
    let Some(limits) = swing.limits else {
        return "the wrench can swing all the way round".to_owned();
    };
    let [back, on] = limits.map(|(angle, it)| {
        format!(
            "{:.1}° to {}",
            angle.to_degrees(),
            label(assembly.name(it.slot))
        )
    });
    let whole = swing.angle().to_degrees();
    format!("the wrench can swing through {whole:.1}°: {back} one way, and {on} the other")
}

/// Why a tolerance is refused, given one that will do.
pub(crate) fn too_fine(enough: f64) -> String {
    format!(
        "the envelope would take over {MOST_TRIANGLES} triangles to make; raise the tolerance to {enough} m"
    )
}
