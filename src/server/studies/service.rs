//! Admits the calls of the `Studies` service, and gives each the scene as it stands.

use std::sync::Arc;

use tangere_proto::studies_server::Studies;
use tangere_proto::{PlanProgress, PlanRequest, StudyChunk, StudyPathRequest};
use tangere_study::assembly::Assembly;
use tokio::runtime::Handle;

use tonic::{Request, Status};

use super::{judging, planning};
use crate::server::Shared;
use crate::server::access::{Place, Places};
use crate::server::scene::describe::SceneSnapshot;
use crate::server::scene::service::Reply;
use crate::server::transport::replies::{self, BlockingSender, Replies};
use crate::server::workers::Workers;

const MAX_STUDIES: usize = 3;

pub(crate) struct StudiesService {
    shared: Arc<Shared>,
    /// Separate from the scene's workers, so that edits never wait behind a plan.
    workers: Workers,
    places: Places,
}

impl StudiesService {
    pub(crate) fn new(shared: Arc<Shared>, workers: Workers) -> Self {
        let places = Places::new("studies", MAX_STUDIES);
        Self {
            shared,
            workers,
            places,
        }
    }

    fn study<T: Send + 'static>(
        &self,
        place: Place,
        work: impl FnOnce(Assembly, &BlockingSender<T>) -> Result<(), Status> + Send + 'static,
    ) -> Reply<Replies<T>> {
        let snapshot = SceneSnapshot::of(&self.shared.mirror(), None);
        let (workers, runtime) = (self.workers.clone(), Handle::current());
        Ok(replies::stream(place, 16, |sender| async move {
            let work = move || work(assembly(&snapshot), &BlockingSender { sender, runtime });
            workers.build(work).await
        }))
    }
}

fn assembly(snapshot: &SceneSnapshot) -> Assembly {
    let catalog = snapshot.as_start();
    let bodies = catalog.slots.iter().map(|it| {
        it.as_ref()
            .map(|it| (it.name.to_string(), it.model.clone()))
    });
    let joints = catalog
        .joint_slots
        .iter()
        .map(|it| Some(it.as_ref()?.model.clone()));
    let fits = (*catalog.fits).clone();
    Assembly::new(
        bodies.collect(),
        joints.collect(),
        &catalog.ignored(),
        (fits, catalog.skin),
    )
}

#[tonic::async_trait]
impl Studies for StudiesService {
    type PlanStream = Replies<PlanProgress>;
    type StudyPathStream = Replies<StudyChunk>;

    async fn plan(&self, request: Request<PlanRequest>) -> Reply<Self::PlanStream> {
        self.study(self.places.admit(&request)?, move |assembly, stream| {
            planning::plan(assembly, request.get_ref(), stream)
        })
    }

    async fn study_path(&self, request: Request<StudyPathRequest>) -> Reply<Self::StudyPathStream> {
        let place = self.places.admit(&request)?;
        let (shared, asked) = (self.shared.clone(), request.into_inner());
        self.study(place, move |assembly, stream| {
            let recording =
                (!asked.recording.is_empty()).then(|| shared.recordings.file(&asked.recording));
            judging::judge(assembly, recording.transpose()?.as_deref(), &asked, stream)
        })
    }
}
