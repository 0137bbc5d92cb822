//! Starts the server's threads and services, and stops them in order.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tangere_engine::realtime::{Engine, Queues, Replica};
use tangere_proto::DESCRIPTORS;
use tangere_proto::haptics_server::{self, HapticsServer};
use tangere_proto::monitor_server::{self, MonitorServer};
use tangere_proto::recordings_server::{self, RecordingsServer};
use tangere_proto::scene_server::{self, SceneServer};
use tangere_proto::studies_server::{self, StudiesServer};
use tangere_proto::teleoperation_server::{self, TeleoperationServer};
use tangere_scene::import::{InputError, Problem};
use tangere_scene::scene::Scene;
use tokio::runtime::{self, Handle};
use tokio::sync::{oneshot, watch};
use tokio::time::sleep;
use tonic::service::Routes;
use tonic_health::ServingStatus;

use super::access::Gate;
use super::catalog::Catalog;
use super::haptics::service::HapticsService;
use super::mirror::Mirror;
use super::monitor::service::MonitorService;
use super::recordings::service::RecordingsService;
use super::recordings::store::RecordingStore;
use super::relay::{Parts, RelayState};
use super::scene::meshes::MAX_SCENE_MESSAGE;
use super::scene::service::SceneService;
use super::studies::service::StudiesService;
use super::teleoperation::service::TeleoperationService;
use super::transport::grpc_listener::GrpcListeners;
use super::transport::offload::Offload;
use super::web::Web;
use super::workers::Workers;
use super::{Address, Options, Shared, StartError};
use crate::recording::Recorder;
use crate::threads::{HeapTrimmer, Physics, Placement, Role, TissueThread};

/// The largest message from a device, in bytes.
const MAX_DEVICE_MESSAGE: usize = 4096;
/// And from a probe.
const MAX_PROBE_MESSAGE: usize = 1024;
/// How often the mirror reads the change log when no call makes it.
const UPKEEP: Duration = Duration::from_millis(4);

/// A running server. Dropping it zeroes every force, closes the sockets and stops the threads.
pub(crate) struct Server {
    shared: Arc<Shared>,
    addresses: Vec<Address>,
    health_address: Option<Address>,
    url: Option<String>,
    /// In the order in which they stop.
    web: Option<JoinHandle<()>>,
    devices: Option<JoinHandle<()>>,
    _scene: oneshot::Sender<()>,
    physics: Physics,
    _tissue_thread: TissueThread,
    _heap_trimmer: HeapTrimmer,
}

impl Server {
    /// Returns once the world is ticking and clients can connect.
    pub(crate) fn start(scene: &Scene, options: &Options) -> Result<Self, StartError> {
        Self::launch(scene, options, None)
    }

    /// The same for a relay, which serves devices alone, from a replica that ticks at its server's rate.
    pub(crate) fn relay(parts: Parts, options: &Options) -> Result<Self, StartError> {
        let (rate, relay) = (parts.rate, (parts.replica, parts.relay_state));
        Self::launch(
            &parts.scene,
            &Options {
                rate,
                ..options.clone()
            },
            Some(relay),
        )
    }

    fn launch(
        scene: &Scene,
        options: &Options,
        relay: Option<(Replica, Arc<RelayState>)>,
    ) -> Result<Self, StartError> {
        let period = options.rate.recip();
        let placement = placement(options)?;
        let place = placement.clone();
        let heap_trimmer = HeapTrimmer::start(move || place.enter(Role::Ordinary))?;
        let world = Box::new(scene.start(period)?);
        let listeners = GrpcListeners::bind(options)?;
        let addresses = listeners.addresses.clone();
        let health_address = listeners.health_address.clone();
        let web = Web::bind(options, &listeners.gate)?;
        let url = web.as_ref().map(|web| web.url.clone());

        let queues = Arc::new(Queues::new());
        let catalog = Arc::new(Catalog::new(scene, period));
        let mirror = Mutex::new(Mirror::new(catalog.clone()));
        let (tissue, place) = (world.tissue().cloned(), placement.clone());
        let tissue_thread =
            TissueThread::start(queues.clone(), move || place.enter(Role::Ordinary))?;
        let mut engine = Engine::new(world, period, queues.clone());
        let (replica, relay_state) = relay.unzip();
        replica.into_iter().for_each(|it| engine.replicate(it));
        let start = (&*catalog, tissue.as_deref());
        let recordings = RecordingStore::new(options, queues.clone(), placement.clone(), start)?;
        let physics = Physics::start(engine, placement.clone())?;
        recordings.wait(Recorder::has_begun);
        let shared = Arc::new(Shared {
            queues,
            gate: listeners.gate.clone(),
            rate: options.rate,
            privileges: physics.privileges.clone(),
            roster: Default::default(),
            recordings,
            catalog: Mutex::new(catalog),
            mirror,
            relay_state,
            tissue: Mutex::new(tissue),
            stopping: watch::Sender::new(false),
        });

        let (offload, scene_thread) = scene_thread(&shared, &placement)?;
        let workers = Workers::new(&placement)?;
        let scene_service = SceneService::new(shared.clone(), workers.clone(), scene.clone());
        let teleoperation = TeleoperationService::new(shared.clone(), workers);
        let recordings = RecordingsService::new(shared.clone(), Workers::new(&placement)?);
        let studies = StudiesService::new(shared.clone(), Workers::new(&placement)?);

        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let routes = runtime.block_on(routes(
            &shared,
            (scene_service, recordings, studies, teleoperation),
            &offload,
        ));
        let web = web.map(|web| web.serve(&shared, routes[0].clone(), &placement));
        let web = web.transpose()?;
        let serving = listeners.serve(routes, offload.clone(), shared.stopping.clone());
        let devices = thread::Builder::new()
            .name("devices".into())
            .spawn(move || {
                placement.enter(Role::Urgent);
                runtime.block_on(serving);
            })?;
        Ok(Self {
            shared,
            addresses,
            health_address,
            url,
            web,
            devices: Some(devices),
            _scene: scene_thread,
            physics,
            _tissue_thread: tissue_thread,
            _heap_trimmer: heap_trimmer,
        })
    }

    /// With hosts resolved, and ports of 0 filled in.
    pub(crate) fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// Where probes are answered, if anywhere.
    pub(crate) fn health_address(&self) -> Option<&Address> {
        self.health_address.as_ref()
    }

    /// Where the workbench is served, if anywhere.
    pub(crate) fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }

    pub(crate) fn gate(&self) -> &Arc<Gate> {
        &self.shared.gate
    }

    /// What the physics thread asked the system for in vain, with causes and remedies.
    pub(crate) fn lacks(&self) -> &[String] {
        &self.physics.privileges.lacks
    }

    /// False if a thread that the server cannot do without has died.
    pub(crate) fn is_running(&self) -> bool {
        self.physics.is_running() && self.devices.as_ref().is_some_and(|it| !it.is_finished())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopping.send_replace(true);
        // A panic has already printed itself.
        let _ = self.web.take().map(JoinHandle::join);
        let _ = self.devices.take().map(JoinHandle::join);
        self.shared.recordings.finish();
    }
}

fn placement(options: &Options) -> Result<Placement, InputError> {
    if !options.realtime {
        return Ok(Placement::default());
    }
    Placement::realtime(options.core).map_err(|usable| {
        let advice = format!("`core` must be one that this process may use: {usable:?}");
        Problem::new(advice).into()
    })
}

/// Starts the `scene` thread, which runs until the sender is dropped.
fn scene_thread(
    shared: &Arc<Shared>,
    placement: &Placement,
) -> io::Result<(Handle, oneshot::Sender<()>)> {
    let place = placement.clone();
    let runtime = runtime::Builder::new_current_thread()
        .max_blocking_threads(16)
        .thread_name("scene")
        .on_thread_start(move || place.enter(Role::Ordinary))
        .enable_time()
        .build()?;
    let (shared, placement) = (shared.clone(), placement.clone());
    runtime.spawn(async move {
        loop {
            drop(shared.mirror());
            sleep(UPKEEP).await;
        }
    });
    let (handle, (running, stopped)) = (runtime.handle().clone(), oneshot::channel());
    thread::Builder::new().name("scene".into()).spawn(move || {
        placement.enter(Role::Ordinary);
        _ = runtime.block_on(stopped);
        runtime.shutdown_background();
    })?;
    Ok((handle, running))
}

/// Every service, and then what probes may call.
async fn routes(
    shared: &Arc<Shared>,
    (scene_service, recordings, studies, teleoperation): (
        SceneService,
        RecordingsService,
        StudiesService,
        TeleoperationService,
    ),
    offload: &Handle,
) -> [Routes; 2] {
    let (reporter, health) = tonic_health::server::health_reporter();
    let mut names = vec![
        "",
        haptics_server::SERVICE_NAME,
        monitor_server::SERVICE_NAME,
    ];
    // A relay has no scene of its own to show, edit or record.
    let has_scene = shared.relay_state.is_none();
    if has_scene {
        names.extend([
            recordings_server::SERVICE_NAME,
            scene_server::SERVICE_NAME,
            studies_server::SERVICE_NAME,
            teleoperation_server::SERVICE_NAME,
        ]);
    }
    for &name in &names {
        reporter
            .set_service_status(name, ServingStatus::Serving)
            .await;
    }
    let stopping = shared.clone();
    offload.spawn(async move {
        stopping.stopped().await;
        for name in names {
            reporter
                .set_service_status(name, ServingStatus::NotServing)
                .await;
        }
    });
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let valid = "the descriptors were compiled with the program";
    let haptics = HapticsServer::new(HapticsService(shared.clone()));
    let health = Offload::new(health.max_decoding_message_size(MAX_PROBE_MESSAGE), offload);
    let mut all = Routes::new(haptics.max_decoding_message_size(MAX_DEVICE_MESSAGE))
        .add_service(Offload::new(
            MonitorServer::new(MonitorService(shared.clone())),
            offload,
        ))
        .add_service(health.clone())
        .add_service(Offload::new(reflection().build_v1().expect(valid), offload))
        .add_service(Offload::new(
            reflection().build_v1alpha().expect(valid),
            offload,
        ));
    if has_scene {
        let teleoperation = TeleoperationServer::new(teleoperation);
        let teleoperation =
            teleoperation.max_decoding_message_size(TeleoperationService::MAX_MESSAGE);
        let scene_service =
            SceneServer::new(scene_service).max_decoding_message_size(MAX_SCENE_MESSAGE);
        all = (all.add_service(Offload::new(scene_service, offload)))
            .add_service(Offload::new(RecordingsServer::new(recordings), offload))
            .add_service(Offload::new(StudiesServer::new(studies), offload))
            .add_service(Offload::new(teleoperation, offload));
    }
    [all, Routes::new(health)]
}
