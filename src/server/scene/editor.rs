//! Sends changes to the physics thread one at a time, and frees what they displace.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tangere_engine::math::Twist;
use tangere_engine::realtime::{Change, Outcome};
use tangere_engine::world::{BodyId, Edit, MAX_BODIES, Refusal, World};
use tangere_proto::{self as proto, Applied, ArrangeSceneRequest, Arrangement, SceneList};
use tangere_scene::scene::{Scene, explain_refusal};
use tonic::{Code, Status};

use super::arrangement::{Undo, arrange};
use super::choices::Choices;
use super::describe::SceneSnapshot;
use super::edit_batch::{MAX_EDITS, adds_bodies, plan};
use super::joints::BatchPoses;
use super::meshes::Meshes;
use crate::server::catalog::{Catalog, Entry};
use crate::server::workers::Workers;
use crate::server::{Shared, locked};

/// The physics thread wakes nobody, so an outcome is looked for at each turn of tokio's 1 ms timer.
const POLL: Duration = Duration::from_micros(100);

const MAX_UNDOS: usize = 32;

/// What a reset goes back to.
struct Start {
    scene: Arc<Scene>,
    catalog: Arc<Catalog>,
    /// Whether anything has been edited or arranged since.
    is_edited: bool,
    /// The arrangements since the last other change, the newest last.
    undos: Vec<Arc<Undo>>,
}

impl Start {
    fn new(scene: Arc<Scene>, catalog: Arc<Catalog>) -> Self {
        Self {
            scene,
            catalog,
            is_edited: false,
            undos: Vec::new(),
        }
    }
}

/// Changes the running scene. Its futures must not be cancelled, or the next change would take the
/// cancelled one's outcome for its own.
pub(crate) struct Editor {
    shared: Arc<Shared>,
    workers: Workers,
    choices: Arc<Choices>,
    /// Held from reading one revision until the next is made or refused.
    lock: tokio::sync::Mutex<Start>,
    pub(crate) meshes: Mutex<Meshes>,
}

impl Editor {
    /// For a server that has just started with the scene `start`.
    pub(crate) fn new(shared: Arc<Shared>, workers: Workers, start: Scene) -> Self {
        let scene = Arc::new(start);
        let choices = Arc::new(Choices::new(scene.clone()));
        let start = Start::new(scene, shared.catalog());
        Self {
            shared,
            workers,
            choices,
            lock: start.into(),
            meshes: Default::default(),
        }
    }

    pub(crate) async fn edit(&self, batch: Vec<proto::Edit>) -> Result<Applied, Status> {
        proto::at_most("edits", batch.len(), MAX_EDITS)?;
        let mut start = self.lock.lock().await;
        let catalog = self.shared.catalog();
        let asked = batch.clone();
        let batch_poses = BatchPoses::for_batch(&batch, &self.shared.mirror());
        let (next, change) = if adds_bodies(&batch) {
            let meshes = locked(&self.meshes).clone();
            self.workers
                .build(move || plan(&catalog, &meshes, batch_poses, &batch))
                .await?
        } else {
            plan(&catalog, &Meshes::default(), batch_poses, &batch)?
        };
        let applied = self.commit_asked(next, change, asked).await?;
        (start.is_edited, start.undos) = (true, Vec::new());
        Ok(applied)
    }

    /// Time stops meanwhile, so that the new world starts from where the old one stands.
    pub(crate) async fn arrange(&self, asked: ArrangeSceneRequest) -> Result<Applied, Status> {
        proto::at_most("bodies", asked.bodies.len(), MAX_BODIES)?;
        let mut start = self.lock.lock().await;
        if self.shared.tissue().is_some() {
            let advice =
                "a scene with soft bodies cannot be rearranged; edit it, or change its file";
            return Err(Status::failed_precondition(advice));
        }
        let undo = (asked.arrangement() == Arrangement::Undo).then(|| start.undos.last().cloned());
        let undo = undo
            .map(|it| it.ok_or_else(|| Status::failed_precondition("there is nothing to undo")));
        let (undo, runs) = (undo.transpose()?, !self.shared.mirror().counters.paused);
        self.set_paused(true).await?;
        let (now, meshes) = (
            SceneSnapshot::of(&self.shared.mirror(), None),
            locked(&self.meshes).clone(),
        );
        let build = move || {
            let (next, undo) = match undo {
                Some(undo) => (undo.restore(&now.as_start()), None),
                None => arrange(now.as_start(), &meshes, &asked).map(|it| (it.0, Some(it.1)))?,
            };
            let world = Box::new(next.world().map_err(|refusal| refused(refusal, &next))?);
            Ok((next, world, undo))
        };
        let mut applied = async {
            let (next, world, undo) = self.workers.build(build).await?;
            let applied = self.replace(next, world).await?;
            match undo {
                Some(undo) => start.undos.push(Arc::new(undo)),
                None => drop(start.undos.pop()),
            }
            let forgotten = start.undos.len().saturating_sub(MAX_UNDOS);
            start.undos.drain(..forgotten);
            start.is_edited = true;
            Ok(applied)
        }
        .await;
        if runs {
            let resumed = self.set_paused(false).await;
            applied = applied.and(resumed);
        }
        applied
    }

    /// A new world's tools all count as the scene's own, so any others go in afterwards by an edit.
    async fn replace(&self, mut next: Catalog, mut world: Box<World>) -> Result<Applied, Status> {
        let mut own = next.clone();
        own.tools.retain(|it| next.generation(it) == 0);
        let (mut edits, revision) = (Vec::new(), self.shared.catalog().revision + 2);
        for slot in next.tools.iter().map(|it| it.grip) {
            if next.tool_generations[slot.0] != 0 {
                next.tool_generations[slot.0] = revision;
                edits.extend(world.grip(slot).map(|&grip| Edit::Grip(slot, grip)));
                // Emptying a slot is never refused.
                let _ = world.set_grip(slot, None);
            }
        }
        let applied = self.commit(own, Change::Replace(world)).await?;
        if edits.is_empty() {
            return Ok(applied);
        }
        let tunings = Vec::new();
        self.commit(next, Change::Edit { edits, tunings }).await
    }

    pub(crate) async fn pause(&self, paused: bool) -> Result<Applied, Status> {
        let _lock = self.lock.lock().await;
        self.set_paused(paused).await
    }

    async fn set_paused(&self, paused: bool) -> Result<Applied, Status> {
        let same = Catalog::clone(&self.shared.catalog());
        self.commit(same, Change::Pause(paused)).await
    }

    pub(crate) async fn reset(&self) -> Result<Applied, Status> {
        let mut start = self.lock.lock().await;
        let change = self.restart(&start).await?;
        *start = Start::new(start.scene.clone(), start.catalog.clone());
        self.commit(Catalog::clone(&start.catalog), change).await
    }

    pub(crate) async fn list(&self) -> SceneList {
        let (start, mirror) = (self.lock.lock().await, self.shared.mirror());
        let is_left_elsewhere = |(id, entry): (BodyId, &Entry)| {
            let stays =
                entry.model.home.is_some() || mirror.catalog.tools.iter().any(|it| it.body == id);
            let moved = Twist::between(&entry.model.pose, &mirror.state(id).pose);
            stays && (moved.linear.norm() > 1e-4 || moved.angular.norm() > 1e-2)
        };
        SceneList {
            scenes: self.choices.list(),
            chosen: start.catalog.scene_name.to_string(),
            has_work: start.is_edited || mirror.catalog.bodies().any(is_left_elsewhere),
            can_undo: !start.undos.is_empty(),
            ..SceneList::default()
        }
    }

    pub(crate) async fn choose(&self, name: String) -> Result<Applied, Status> {
        let mut start = self.lock.lock().await;
        let (choices, period) = (self.choices.clone(), start.catalog.period);
        let load = move || {
            let scene = choices.load(&name)?;
            let catalog = Arc::new(Catalog::new(&scene, period));
            Ok(Start::new(scene, catalog))
        };
        let next = self.workers.build(load).await?;
        let change = self.restart(&next).await?;
        // A tool's slot means another tool in another scene, so no hand may stay on one.
        let _closed = self.shared.roster.recall_tools().await;
        let applied = self.commit(Catalog::clone(&next.catalog), change).await?;
        *start = next;
        Ok(applied)
    }

    async fn restart(&self, start: &Start) -> Result<Change, Status> {
        let (scene, period) = (start.scene.clone(), start.catalog.period);
        let begin = move || match scene.start(period) {
            Ok(world) => Ok(Change::Replace(Box::new(world))),
            Err(error) => Err(Status::internal(error.to_string())),
        };
        self.workers.build(begin).await
    }

    /// Makes `next` the catalog if the world accepts `change`.
    async fn commit(&self, next: Catalog, change: Change) -> Result<Applied, Status> {
        self.commit_asked(next, change, Vec::new()).await
    }

    /// As `commit`, and gives a running recording the edits that the client `asked` for.
    async fn commit_asked(
        &self,
        mut next: Catalog,
        change: Change,
        asked: Vec<proto::Edit>,
    ) -> Result<Applied, Status> {
        let shared = &self.shared;
        let _no_recording_starts = shared.recordings.lock.lock().await;
        next.revision = shared.catalog().revision + 1;
        let next = Arc::new(next);
        shared
            .recordings
            .note([&shared.catalog(), &next], &change, asked);
        shared.mirror().stage(next.clone());
        let tissue = match &change {
            Change::Replace(world) => world.tissue().cloned(),
            _ => shared.tissue(),
        };
        // The queue is empty, since the last change has come back.
        shared.queues.changes.force_push(change);
        let returned = async {
            loop {
                tokio::time::sleep(POLL).await;
                if let Some(outcome) = shared.queues.outcomes.pop() {
                    return Ok(outcome);
                }
            }
        };
        let Outcome { spent, result } = shared.until_stopped(returned).await?;
        self.workers.discard(spent);
        let tick = result.map_err(|refusal| refused(refusal, &next))?;
        let revision = next.revision;
        // Freed only after the lock is released.
        let _last = std::mem::replace(&mut *locked(&shared.catalog), next);
        let _old = std::mem::replace(&mut *locked(&shared.tissue), tissue);
        // The change log has this tick already, unless it overflowed and has yet to restart.
        while shared.mirror().counters.tick < tick && !*shared.stopping.borrow() {
            tokio::time::sleep(POLL).await;
        }
        Ok(Applied { revision, tick })
    }
}

fn refused(refusal: Refusal, next: &Catalog) -> Status {
    let name = |id| next.entry(id).map_or("", |entry| &*entry.name);
    let cause = explain_refusal(refusal, next.skin, name, |id| next.joint_name(id));
    let code = match refusal {
        Refusal::Crowded(_) => Code::ResourceExhausted,
        _ => Code::FailedPrecondition,
    };
    Status::new(code, format!("no edit was made: {cause}"))
}
