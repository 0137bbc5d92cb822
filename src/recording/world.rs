//! A whole world with its state, to and from public messages.

use std::time::Duration;

use tangere_engine::collision::Work;
use tangere_engine::geometry::stored::Shapes;
use tangere_engine::math::Vector;
use tangere_engine::realtime::{Change, Engine, MAX_TOOLS, Retuning};
use tangere_engine::world::{BodyId, Edit, GripId, IgnoredPair, MAX_BODIES, Model, World};
use tangere_proto::{RecordedHold, RecordedPair, RecordedWorld};

use super::edits::{self, Edits};
use super::inputs::{read_patches, write_patches};
use super::values::{amount, slot};

/// `tunings` are those that the scene gives its tools. A tool may have other gains for now: it may
/// be on its way to them, or have its device's.
pub(super) fn write(world: &World, tunings: &[(GripId, Retuning)]) -> RecordedWorld {
    let mut edits = world.as_edits();
    // Grabs come back with their devices.
    edits.retain(|edit| !matches!(edit, Edit::Grip(id, _) if id.0 >= MAX_TOOLS));
    let mut tunings = tunings.to_vec();
    tunings.retain(|(id, tuning)| world.grip(*id).map(edits::tuning_of) != Some(*tuning));
    // A pair that waits to be apart is listed both ways, and that one comes last.
    let ignored = world
        .ignored()
        .map(|it| (it.bodies.map(slot), it.until_apart));
    let pair = |([first, second], until_apart): ([u32; 2], bool)| RecordedPair {
        first,
        second,
        until_apart,
    };
    let (tissue_step_seconds, answer) = world.tissue_patches().unwrap_or_default();
    let acts = |body, target| world.patch_target(body) == Some(target);
    RecordedWorld {
        skin: world.skin(),
        edits: edits::write(&edits, &tunings),
        ignored: std::collections::BTreeMap::from_iter(ignored)
            .into_iter()
            .map(pair)
            .collect(),
        tissue_step_seconds,
        patches: Some(write_patches(&answer, acts)),
        holds: Vec::new(),
    }
}

/// The world of a copy of the running engine, with the grabs that its devices have made.
pub(super) fn write_running(mut engine: Engine, tunings: &[(GripId, Retuning)]) -> RecordedWorld {
    let mut recorded = write(engine.world(), tunings);
    // A paused tick moves nothing, and reports on each device.
    engine.queues().changes.force_push(Change::Pause(true));
    engine.tick(Duration::ZERO);
    for (port, queues) in (0..).zip(&engine.queues().ports) {
        let Some(output) = queues.output.pop().filter(|it| it.grab_serial > 0) else {
            continue;
        };
        let grip = output
            .grab
            .and_then(|link| engine.world().grip(GripId(link.slot)));
        recorded.holds.push(RecordedHold {
            port,
            serial: output.grab_serial,
            body_end: grip.map(|grip| grip.anchor.into()),
            hand_end: output.grab.map(|link| link.offset.into()),
        });
    }
    recorded
}

type Retunings = Vec<(GripId, Retuning)>;

/// Gives the world, and the tunings that its tools are to move to. `None` means that no server
/// has had such a world.
pub(super) fn read(
    recorded: &RecordedWorld,
    shapes: &Shapes,
    period: f64,
) -> Option<(Box<World>, Retunings)> {
    let pair = |pair: &RecordedPair| {
        let bodies = [pair.first, pair.second].map(|it| BodyId(it as usize));
        let until_apart = pair.until_apart;
        (bodies[0] < bodies[1] && bodies[1].0 < MAX_BODIES).then_some(IgnoredPair {
            bodies,
            until_apart,
        })
    };
    let empty = Model {
        gravity: Vector::zeros(),
        skin: amount(recorded.skin).filter(|&it| it > 0.0)?,
        bodies: Vec::new(),
        grips: Vec::new(),
        fits: Default::default(),
        ignored: recorded.ignored.iter().map(pair).collect::<Option<_>>()?,
        joints: Vec::new(),
    };
    let mut world = Box::new(World::new(&empty, period).ok()?);
    let Edits { mut edits, tunings } = edits::read(&recorded.edits, shapes)?;
    // Joints go in together, since one may follow a later one. The recorded run kept its bodies
    // apart, so that is not proven again.
    for batch in edits.chunk_by_mut(|a, b| matches!((a, b), (Edit::Joint(..), Edit::Joint(..)))) {
        (world.apply_within(batch, &|_, _| true, &mut Work::capped(u64::MAX))).ok()?;
    }
    if amount(recorded.tissue_step_seconds)? > 0.0 {
        let answer = read_patches(recorded.patches.as_ref()?, |body| world.patch_target(body))?;
        world.set_tissue_patches(recorded.tissue_step_seconds, &answer);
    }
    Some((world, tunings))
}
