//! Tissue shared between threads, and the job that carries one step to its thread and back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use super::yielding::Standing;
use super::{
    Answer, MAX_GRASPS, MAX_NEARBY_BODIES, PoseOf, SoftBody, Tally, Tissue, TissueInput, View,
};

/// A running tissue. The tick only ever passes it on.
pub struct SharedTissue {
    serial: u64,
    /// As they began.
    pub bodies: Vec<SoftBody>,
    tissue: Mutex<Tissue>,
    /// Locked separately, so that reading it never waits for a step.
    newest: Mutex<Arc<Outcome>>,
}

/// The results of one step.
#[derive(Default)]
pub struct Outcome {
    pub answer: Answer,
    /// Among the rigid proxies. [`Self::view_among`] has it among the bodies themselves.
    pub view: Arc<View>,
    standing: Option<Standing>,
    pub tally: Tally,
    /// The seconds in a step.
    pub period: f64,
}

/// One step's input or outcome. It is preallocated for the largest input.
#[derive(Clone, Default)]
pub struct TissueJob {
    shared: Option<Arc<SharedTissue>>,
    input: TissueInput,
    /// With the serial number of the tissue that gave it, unless that is not in this process.
    outcome: Option<(Option<u64>, Arc<Outcome>)>,
}

impl Outcome {
    fn of(tissue: &Tissue, answer: Answer) -> Arc<Self> {
        Arc::new(Self {
            answer,
            view: Arc::new(tissue.view()),
            standing: Some(Standing::of(tissue)),
            tally: tissue.tally(),
            period: tissue.period,
        })
    }

    /// The surfaces at a tick since the step, having given way to the bodies as they then lie.
    pub fn view_among(&self, pose_of: PoseOf) -> Arc<View> {
        let yielded = self.standing.as_ref().and_then(|standing| {
            let (positions, mut view) = (standing.among(pose_of)?, View::clone(&self.view));
            for (piece, nodes) in view.pieces.iter_mut().zip(&standing.piece_nodes) {
                piece.vertices = nodes.iter().map(|&it| positions[it as usize]).collect();
            }
            Some(Arc::new(view))
        });
        yielded.unwrap_or_else(|| self.view.clone())
    }
}

/// A tissue between two steps.
pub(crate) struct SavedTissue(Tissue, Arc<Outcome>);

impl SharedTissue {
    pub(crate) fn save(&self) -> SavedTissue {
        let tissue = self.tissue.lock().unwrap_or_else(PoisonError::into_inner);
        SavedTissue(tissue.clone(), self.newest())
    }

    pub(crate) fn restore(&self, SavedTissue(tissue, newest): &SavedTissue) {
        *self.tissue.lock().unwrap_or_else(PoisonError::into_inner) = tissue.clone();
        *self.newest.lock().unwrap_or_else(PoisonError::into_inner) = newest.clone();
    }

    pub fn new(tissue: Tissue, answer: Answer) -> Arc<Self> {
        Arc::new(Self {
            serial: tissue.serial,
            bodies: tissue.model.bodies.clone(),
            newest: Mutex::new(Outcome::of(&tissue, answer)),
            tissue: Mutex::new(tissue),
        })
    }

    pub fn newest(&self) -> Arc<Outcome> {
        (self.newest.lock().unwrap_or_else(PoisonError::into_inner)).clone()
    }

    /// Waits for the current step, if there is one.
    pub fn inspect<T>(&self, look: impl FnOnce(&Tissue) -> T) -> T {
        look(&self.tissue.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// After a panic the tissue gives no more patches, since its last ones would soon be wrong.
    fn step(&self, input: &TissueInput) -> Arc<Outcome> {
        let step = || {
            let mut tissue = self.tissue.lock().ok()?;
            let answer = tissue.step(input);
            Some(Outcome::of(&tissue, answer))
        };
        let outcome = catch_unwind(AssertUnwindSafe(step)).ok().flatten();
        let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        *newest = outcome.unwrap_or_else(|| {
            let mut tally = newest.tally;
            tally.rollbacks += 1;
            Arc::new(Outcome {
                answer: Answer {
                    failed: true,
                    ..Answer::default()
                },
                view: newest.view.clone(),
                standing: None,
                tally,
                period: newest.period,
            })
        });
        newest.clone()
    }
}

impl TissueJob {
    pub fn new() -> Self {
        let mut job = Self::default();
        job.input.bodies.reserve(MAX_NEARBY_BODIES);
        job.input.grasps.reserve(MAX_GRASPS);
        job
    }

    /// A job that carries an answer from another server or from a recording.
    pub fn bringing(answer: Answer) -> Self {
        let outcome = Outcome {
            answer,
            ..Outcome::default()
        };
        Self {
            outcome: Some((None, Arc::new(outcome))),
            ..Self::default()
        }
    }

    /// Addresses an idle job to a tissue, and returns its input to be filled in.
    pub fn send(&mut self, to: &Arc<SharedTissue>) -> &mut TissueInput {
        self.shared = Some(to.clone());
        &mut self.input
    }

    /// Steps the tissue, if it has been sent to one. This allocates and frees.
    pub fn run(&mut self) -> Option<&Outcome> {
        let shared = self.shared.take()?;
        let outcome = shared.step(&self.input);
        self.input.bodies.clear();
        self.input.grasps.clear();
        Some(&self.outcome.insert((Some(shared.serial), outcome)).1)
    }

    /// The job's outcome, unless it came from a tissue other than `expected`.
    pub(crate) fn outcome(&self, expected: Option<&SharedTissue>) -> Option<&Arc<Outcome>> {
        let (serial, outcome) = self.outcome.as_ref()?;
        (*serial == expected.map(|shared| shared.serial)).then_some(outcome)
    }
}
