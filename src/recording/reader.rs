//! Reads a recording tick by tick.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use prost::Message;
use tangere_proto::{
    EpisodeMark, RecordedChange, RecordedInput, RecordedPatches, RecordedStart, RecordedSurface,
    RecordedTick,
};
use tangere_scene::import::{Problem, Progress};

use super::file::Messages;
use super::format::{Topic, VERSION};
use super::playback_scene::PlaybackScene;
use super::surface::Surface;

pub(crate) struct Reader {
    messages: Messages,
    pub(crate) start: RecordedStart,
    /// All so far, each of them sound.
    pub(super) surfaces: HashMap<u64, Surface>,
    /// After the tick that was last read.
    pub(crate) scene: PlaybackScene,
    /// The inputs of that tick.
    pub(super) taken: Taken,
}

#[derive(Default)]
pub(super) struct Taken {
    pub(super) stamp: Duration,
    pub(super) change: Option<RecordedChange>,
    pub(super) inputs: Vec<RecordedInput>,
    pub(super) marks: Vec<EpisodeMark>,
    /// These two are present if it took a tissue step's result.
    pub(super) patches: Option<RecordedPatches>,
    pub(super) tissue_exact: Vec<u8>,
}

impl Reader {
    /// Reads as far as the state that the recording began from.
    pub(crate) fn open(path: &Path) -> Result<Self, Problem> {
        let mut messages = Messages::open(path)?;
        let empty = || Problem::new("ends before its first tick, so it holds nothing to use");
        let start = match messages.next()? {
            Some((Topic::Start, bytes)) => RecordedStart::decode(&*bytes).ok(),
            None if messages.cut_short => return Err(empty()),
            _ => None,
        };
        let foreign =
            "is not a recording of Tangere's; name one that `tangere serve --record` wrote";
        let start =
            (start.filter(|it| it.format_version > 0)).ok_or_else(|| Problem::new(foreign))?;
        if start.format_version > VERSION {
            return Err(Problem::new(format!(
                "has format version {}, and this release reads version {VERSION}; \
                 install a newer one",
                start.format_version
            )));
        }
        let mut reader = Self {
            messages,
            start,
            surfaces: HashMap::new(),
            scene: PlaybackScene::default(),
            taken: Taken::default(),
        };
        reader.advance()?.then_some(reader).ok_or_else(empty)
    }

    /// Reads the next tick, if there is a whole one. If not, the scene stays at the last.
    pub(crate) fn advance(&mut self) -> Result<bool, Problem> {
        let (mut taken, mut surfaces) = (Taken::default(), HashMap::<u64, Surface>::new());
        let mut tick = loop {
            let Some((topic, bytes)) = self.messages.next()? else {
                return Ok(false);
            };
            match topic {
                Topic::Start => return Err(self.messages.damaged("a second start")),
                Topic::Surfaces => {
                    let part: RecordedSurface = self.decode(&bytes)?;
                    let surface = surfaces.entry(part.surface).or_default();
                    surface.append(&part.chunk.unwrap_or_default());
                }
                Topic::Changes => taken.change = Some(self.decode(&bytes)?),
                Topic::Inputs => taken.inputs.push(self.decode(&bytes)?),
                Topic::Ticks => break self.decode::<RecordedTick>(&bytes)?,
            }
        };
        taken.stamp = Duration::from_nanos(tick.stamp_nanoseconds);
        taken.patches = tick.patches.take();
        taken.marks = std::mem::take(&mut tick.marks);
        taken.tissue_exact = std::mem::take(&mut tick.tissue_exact);
        self.taken = taken;
        let number = tick.tick;
        let nonsense = || format!("tick {number} does not follow from those before it");
        match self.apply(surfaces, tick) {
            Some(()) => Ok(true),
            None => Err(self.messages.damaged(nonsense())),
        }
    }

    fn decode<T: Message + Default>(&self, bytes: &[u8]) -> Result<T, Problem> {
        T::decode(bytes).map_err(|error| self.messages.damaged(error))
    }

    fn apply(&mut self, surfaces: HashMap<u64, Surface>, tick: RecordedTick) -> Option<()> {
        surfaces.values().all(Surface::is_sound).then_some(())?;
        self.surfaces.extend(surfaces);
        if let Some(change) = &self.taken.change {
            let mut entered = change.entered.iter();
            (entered.all(|body| self.surfaces.contains_key(&body.surface))).then_some(())?;
            self.scene.take_change(change)?;
        }
        (self.taken.inputs.iter()).try_for_each(|input| self.scene.take_input(input))?;
        self.scene.take_tick(tick)
    }

    /// In seconds, without reading it all.
    pub(crate) fn duration(&self) -> f64 {
        self.messages.duration()
    }

    pub(crate) fn show_progress(&self, bar: &Progress) {
        let [read, whole] = self.messages.progress();
        bar.show(read, whole);
    }

    /// Once it is all read: whether it ended without being stopped, or has lost its end since.
    pub(crate) fn is_cut_short(&self) -> bool {
        self.messages.cut_short
    }
}
