//! Replay: gives a recording's inputs to an engine, and compares the results.

mod public;
mod watchdog;

use std::fmt;
use std::time::{Duration, Instant};

use tangere_engine::collision::InstructionSet;
use tangere_engine::geometry::stored::Shapes;
use tangere_engine::realtime::{BUILD, DeviceInput, Engine, MAX_DEVICES};
use tangere_engine::tissue::TissueJob;
use tangere_engine::world::{BodyId, BodyState};
use tangere_first_release as first_release;
use tangere_scene::import::{Problem, quoted};

use self::public::PublicSource;
pub(crate) use self::watchdog::Watchdog;
use super::format::read_exact;
use super::playback_scene::PlaybackBody;
use super::reader::{Reader, Taken};
use super::values::{amount, finite};

pub(crate) struct Replay {
    pub(crate) reader: Reader,
    engine: Box<Engine>,
    /// Absent if this build made the recording, and so reads its private state.
    public: Option<PublicSource>,
    shapes: Shapes,
    /// Each port's last input.
    device_inputs: [DeviceInput; MAX_DEVICES],
    watchdog: Watchdog,
    /// How long the last tick took.
    pub(crate) spent: Duration,
    pub(crate) divergence: Option<Divergence>,
}

/// Where a replay first differs from its recording, and how far it strays.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Divergence {
    pub(crate) tick: u64,
    time: f64,
    what: String,
    /// The farthest that any body's origin strays, in metres, with its name.
    pub(crate) farthest: (f64, String),
}

impl fmt::Display for Divergence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tick, time, what) = (self.tick, self.time, &self.what);
        write!(
            out,
            "diverges at tick {tick} (t = {time:.4} s), where {what}"
        )?;
        match &self.farthest {
            (0.0, _) => Ok(()),
            (most, name) => write!(out, "; at most, body {} strays {most:.2e} m", quoted(name)),
        }
    }
}

impl Replay {
    /// Stands where the recording began.
    pub(crate) fn new(mut reader: Reader, watchdog: Watchdog) -> Result<Self, Problem> {
        let mut shapes = Shapes::new();
        build_shapes(&reader, &mut shapes);
        let started = watchdog.during(|| start(&mut reader, &mut shapes));
        let (public, engine) = started.ok_or_else(|| unsound(&reader))?;
        let mut replay = Self {
            reader,
            engine,
            public,
            shapes,
            device_inputs: Default::default(),
            watchdog,
            spent: Duration::ZERO,
            divergence: None,
        };
        (replay.feed_devices()).ok_or_else(|| unsound(&replay.reader))?;
        if replay.public.is_none() {
            // A restored engine has taken these inputs already.
            (replay.engine.queues().ports.iter()).for_each(|port| _ = port.device_input.pop());
        }
        Ok(replay)
    }

    /// Recomputes the next tick, if there is one.
    pub(crate) fn advance(&mut self) -> Result<bool, Problem> {
        if !self.reader.advance()? {
            return Ok(false);
        }
        build_shapes(&self.reader, &mut self.shapes);
        let stepped = self.watchdog.clone().during(|| self.step());
        stepped.ok_or_else(|| unsound(&self.reader))?;
        // As the server's mirror does, or the tick would be timed without writing its change log.
        while self.engine.queues().change_log.pop().is_some() {}
        self.compare();
        Ok(true)
    }

    /// A body as it was recomputed, unless the replay has diverged and lacks it.
    pub(crate) fn state(&self, body: &PlaybackBody) -> Option<BodyState> {
        self.engine.world().body(BodyId(body.entry.slot as usize))
    }

    /// Who made the recording and who is reading it, to explain a difference.
    pub(crate) fn builds(&self) -> String {
        let (start, here) = (&self.reader.start, InstructionSet::detect().name());
        let instructions = quoted(&start.instruction_set);
        match self.public {
            None => format!(
                "this build recorded it with {instructions} instructions, and has `{here}` here"
            ),
            Some(_) => format!(
                "another build recorded it (release {}, {instructions} instructions), so it was \
                 replayed from its public messages",
                quoted(&start.release),
            ),
        }
    }

    /// Gives the engine what the recorded tick took, and runs the tick.
    fn step(&mut self) -> Option<()> {
        if is_first_release(&self.reader) {
            complete(&mut self.reader.taken)?;
        }
        self.feed_devices()?;
        let (taken, engine, shapes) = (&self.reader.taken, &self.engine, &mut self.shapes);
        let change = match (&mut self.public, &taken.change) {
            (None, Some(change)) => Some(read_exact(&change.exact, shapes)?),
            // It changed nothing, whatever this build would make of it.
            (Some(_), Some(change)) if change.refused => None,
            (Some(public), Some(change)) => Some(public.change(change, shapes, engine.period())?),
            (_, None) => None,
        };
        if let Some(change) = change {
            engine.queues().changes.force_push(change);
        }
        if let Some(patches) = &taken.patches {
            let answer = match &mut self.public {
                Some(public) => public.tissue(patches, engine)?,
                None => read_exact(&taken.tissue_exact, shapes)?,
            };
            engine.queues().jobs_out.pop();
            (engine.queues().jobs_back).force_push(TissueJob::bringing(answer));
        }
        let began = Instant::now();
        self.engine.tick(taken.stamp);
        self.spent = began.elapsed();
        Some(())
    }

    fn feed_devices(&mut self) -> Option<()> {
        for recorded in &self.reader.taken.inputs {
            let port = recorded.port as usize;
            let input = &mut self.device_inputs[port];
            match &mut self.public {
                Some(public) => *input = public.input(recorded, &self.engine)?,
                None if recorded.exact.is_empty() => {}
                None => *input = read_exact(&recorded.exact, &mut self.shapes)?,
            }
            input.hand = self.reader.scene.devices[port].hand;
            input.opening = self.reader.scene.devices[port].opening;
            input.heard = finite(recorded.heard_seconds)?;
            input.sample_period = amount(recorded.sample_period_seconds)?;
            (self.engine.queues().ports[port].device_input).force_push(*input);
        }
        Some(())
    }

    fn compare(&mut self) {
        let refused = (self.engine.queues().outcomes.pop()).map(|it| it.result.is_err());
        let was_refused = refused.and(self.reader.taken.change.as_ref().map(|it| it.refused));
        let mut what = (refused != was_refused).then(|| match was_refused {
            Some(true) => "a change that was refused is accepted".to_owned(),
            _ => "a change that was accepted is refused".to_owned(),
        });
        let scene = &self.reader.scene;
        let mut farthest = (0.0, "");
        for body in scene.bodies.values() {
            // A missing body follows from a refusal, which is reported.
            let Some(state) = self.state(body) else {
                continue;
            };
            if (state.pose, state.velocity, state.contacts)
                == (body.pose, body.velocity, body.contacts)
            {
                continue;
            }
            let name = &*body.entry.name;
            let apart = (state.pose.translation.vector - body.pose.translation.vector).norm();
            what.get_or_insert_with(|| match apart {
                0.0 => format!("body {} turns, moves or touches otherwise", quoted(name)),
                _ => format!("body {} is {apart:.2e} m from where it was", quoted(name)),
            });
            if apart > farthest.0 {
                farthest = (apart, name);
            }
        }
        if let Some(what) = what {
            let divergence = self.divergence.get_or_insert_with(|| Divergence {
                tick: scene.tick,
                time: scene.time,
                what,
                farthest: Default::default(),
            });
            if farthest.0 > divergence.farthest.0 {
                divergence.farthest = (farthest.0, farthest.1.to_owned());
            }
        }
    }
}

fn is_first_release(reader: &Reader) -> bool {
    reader.start.build.is_empty()
}

/// Fills in the public messages that a tick of the first release lacks.
fn complete(taken: &mut Taken) -> Option<()> {
    if let Some(change) = taken.change.as_mut().filter(|it| !it.exact.is_empty()) {
        first_release::complete_change(change)?;
    }
    for input in taken.inputs.iter_mut().filter(|it| !it.exact.is_empty()) {
        input.coupling = Some(first_release::coupling(&input.exact)?);
    }
    if !taken.tissue_exact.is_empty() {
        taken.patches = Some(first_release::patches(&taken.tissue_exact)?);
    }
    Some(())
}

/// The engine at the start: restored if this build stored it, or else built anew.
fn start(reader: &mut Reader, shapes: &mut Shapes) -> Option<(Option<PublicSource>, Box<Engine>)> {
    if reader.start.build == BUILD {
        return Some((None, Box::new(read_exact(&reader.start.exact, shapes)?)));
    }
    if is_first_release(reader) {
        reader.taken.change.as_mut()?.world = Some(first_release::world(&reader.start.exact)?);
        complete(&mut reader.taken)?;
    }
    PublicSource::start(reader, shapes).map(|(source, engine)| (Some(source), engine))
}

/// Builds the trees of any new surfaces.
fn build_shapes(reader: &Reader, shapes: &mut Shapes) {
    if shapes.len() < reader.surfaces.len() {
        let surfaces = reader.surfaces.iter();
        shapes.extend(surfaces.map(|(&serial, surface)| (serial, surface.shape().clone())));
    }
}

fn unsound(reader: &Reader) -> Problem {
    Problem::new(format!(
        "is damaged or forged: this build cannot take up the state at tick {}; copy it again, or \
         use `tangere export`",
        reader.scene.tick
    ))
}
