//! Tests of the engine, the mirror and sessions together, on a simulated clock with no sockets.
//! Every tick is checked to allocate and free nothing.

mod closed_loop;
mod declared;
mod force;
mod generations;
mod overload;
mod recorded;
mod saving;
mod ticks;
mod tissue;
mod workspace;

use std::sync::Arc;
use std::time::Duration;

use tangere_engine::haptics::{Device, Order, RequestedGains};
use tangere_engine::math::{Pose, Vector};
use tangere_engine::realtime::{Change, Engine, Grab, Queues};
use tangere_engine::test_support::heap_calls;
use tangere_engine::world::Refusal;
use tangere_proto::edit::Edit;
use tangere_proto::{self as proto, Attach, DeviceSample, Feedback};
use tangere_scene::scene::Scene;

use super::catalog::Catalog;
use super::delay_study::SimulatedLink;
use super::haptics::declaration::Declaration;
use super::haptics::gains::{DeviceGains, HeldTool};
use super::haptics::session::Session;
use super::mirror::Mirror;
use super::scene::edit_batch::plan;
use super::scene::meshes::Meshes;
use crate::recording::Recorder;

const PERIOD: f64 = 0.001;
const SCENE: &str = "version = 1
    body = [
        { name = 'floor', shape = { type = 'plane', size = 10 } },
        { name = 'cube', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, motion = 'dynamic', position = [0, 0, 0.02] },
    ]
    tool = [{ name = 'hand', body = 'cube', order = 'first', stiffness = 1000 }]";
/// 4 mm and a skin below where the cube can go.
const PRESSED: [f64; 3] = [0.0, 0.0, 0.006];
const PRESSING: f64 = 4.01;

struct Rig {
    scene: Scene,
    queues: Arc<Queues>,
    engine: Engine,
    mirror: Mirror,
    /// Whether the mirror keeps up.
    reading: bool,
    now: Duration,
    session: Session,
    sequence: u64,
    /// Every force sent so far.
    forces: Vec<Vector>,
    recorder: Option<Recorder>,
    /// If present, the session is on its relay, and it ticks in place of `engine`.
    link: Option<SimulatedLink>,
}

impl Rig {
    fn new() -> Self {
        Self::declaring(SCENE, &Attach::default())
    }

    fn declaring(scene: &str, declared: &Attach) -> Self {
        let scene = Scene::parse(scene, "rig.toml").unwrap();
        let (queues, catalog) = (Arc::new(Queues::new()), Catalog::new(&scene, PERIOD));
        let world = Box::new(scene.start(PERIOD).unwrap());
        let mut rig = Self {
            engine: Engine::new(world, PERIOD, queues.clone()),
            session: declare(&queues, &catalog, declared, (0, 1), Duration::ZERO),
            mirror: Mirror::new(Arc::new(catalog)),
            scene,
            queues,
            reading: true,
            now: Duration::ZERO,
            sequence: 0,
            forces: Vec::new(),
            recorder: None,
            link: None,
        };
        rig.tick();
        rig
    }

    /// A rig whose hand has long been pressing on the floor.
    fn pressing() -> Self {
        let mut rig = Self::new();
        rig.hold(PRESSED, 1200);
        rig.assert_force(PRESSING);
        rig.forces.drain(..1199);
        rig
    }

    fn tick(&mut self) {
        if let Some(link) = &mut self.link {
            return link.tick_at(self.now);
        }
        assert_eq!(heap_calls(|| self.engine.tick(self.now)), 0);
        if self.reading {
            self.mirror.catch_up(&self.queues);
        }
    }

    /// Sends a sample one period after the last.
    fn sample(&mut self, position: [f64; 3]) -> Feedback {
        self.send(PERIOD, at(position)).unwrap()
    }

    /// Sends the next sample, `interval` seconds after the last.
    fn send(&mut self, interval: f64, sample: DeviceSample) -> Result<Feedback, tonic::Status> {
        self.now += Duration::from_secs_f64(interval);
        self.sequence += 1;
        let sequence = self.sequence;
        let sample = DeviceSample { sequence, ..sample };
        let feedback = self.session.answer(self.now, &sample)?.unwrap();
        self.forces
            .push(feedback.wrench.unwrap().checked().unwrap().force);
        Ok(feedback)
    }

    /// Samples and ticks in turn, and gives the last feedback.
    fn hold(&mut self, position: [f64; 3], ticks: usize) -> Feedback {
        let both = |_| (self.sample(position), self.tick()).0;
        (0..ticks).map(both).reduce(|_, last| last).unwrap()
    }

    fn change(&mut self, mut next: Catalog, change: Change) -> Result<u64, Refusal> {
        next.revision = self.mirror.catalog.revision + 1;
        if let Some(recorder) = &self.recorder {
            recorder.note(
                super::recordings::store::note(Some(&self.mirror.catalog), &next),
                &change,
            );
        }
        self.mirror.stage(Arc::new(next));
        assert!(self.queues.changes.push(change).is_ok());
        self.tick();
        self.queues.outcomes.pop().unwrap().result
    }

    fn edit(&mut self, edits: impl IntoIterator<Item = Edit>) -> Result<u64, Refusal> {
        let batch = Vec::from_iter(edits.into_iter().map(|it| proto::Edit { edit: Some(it) }));
        let poses = crate::server::scene::joints::BatchPoses::for_batch(&batch, &self.mirror);
        match plan(&self.mirror.catalog, &Meshes::default(), poses, &batch) {
            Ok((next, change)) => self.change(next, change),
            // A new body that overlaps another too deeply for a fit never reaches the world.
            Err(status) if status.message().contains("max_interference") => {
                Err(Refusal::Crossed([tangere_engine::world::BodyId(0); 2]))
            }
            Err(status) => panic!("{status}"),
        }
    }

    fn pause(&mut self, paused: bool) {
        let same = Catalog::clone(&self.mirror.catalog);
        self.change(same, Change::Pause(paused)).unwrap();
    }

    fn reset(&mut self) {
        let world = Box::new(self.scene.start(PERIOD).unwrap());
        let first = Catalog::new(&self.scene, PERIOD);
        self.change(first, Change::Replace(world)).unwrap();
    }

    /// A grab of a body's origin that bears all its weight.
    fn grab_of(&self, name: &str) -> Grab {
        let (body, entry) = self.mirror.catalog.body(name).unwrap();
        Grab {
            serial: 0,
            body,
            revision: self.mirror.catalog.revision,
            point: Some(Vector::zeros()),
            ends: None,
            order: Order::Second,
            requested: RequestedGains::default(),
            device: Device::LIGHTEST,
            mass: entry.model.mass,
            weight_compensation: 0.0,
        }
    }

    fn grab(&mut self, name: &str) {
        self.session.grab(name.into(), self.grab_of(name));
    }

    fn position(&self, name: &str) -> Vector {
        let body = self.mirror.catalog.body(name).unwrap().0;
        self.mirror.state(body).pose.translation.vector
    }

    /// Asserts that the last force was this one, upward.
    #[track_caller]
    fn assert_force(&self, force: f64) {
        let last = self.forces.last().unwrap();
        assert!(
            (last - Vector::z() * force).norm() < 0.02,
            "{last:?} is not {force}"
        );
    }

    /// Asserts that force never changed by more than this from one sample to the next.
    #[track_caller]
    fn assert_no_step_over(&self, most: f64) {
        let steps = self
            .forces
            .windows(2)
            .map(|pair| (pair[1] - pair[0]).norm());
        let (index, step) = steps
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap();
        assert!(step <= most, "force stepped by {step} N at sample {index}");
    }
}

/// A session that holds the scene's tool.
fn attach(queues: &Arc<Queues>, catalog: &Catalog, seat: (usize, u64), now: Duration) -> Session {
    declare(queues, catalog, &Attach::default(), seat, now)
}

fn declare(
    queues: &Arc<Queues>,
    catalog: &Catalog,
    attach: &Attach,
    seat: (usize, u64),
    now: Duration,
) -> Session {
    let declared = Declaration::new(attach).unwrap();
    let tool = HeldTool::find(catalog, &catalog.tools[0].name).unwrap();
    let device_gains = DeviceGains::new(&declared, Some(tool), PERIOD);
    Session::new(queues.clone(), seat, &declared, device_gains, now)
}

fn at([x, y, z]: [f64; 3]) -> DeviceSample {
    DeviceSample {
        pose: Some(Pose::translation(x, y, z).into()),
        ..DeviceSample::default()
    }
}

fn says(feedback: &Feedback, reason: proto::Reason) -> bool {
    feedback.reasons().any(|it| it == reason)
}

/// A box of 100 g.
fn add(name: &str, motion: proto::Motion, size: [f64; 3], [x, y, z]: [f64; 3]) -> Edit {
    Edit::AddBody(proto::AddBody {
        name: name.to_owned(),
        surface: Some(proto::add_body::Surface::BoxSize(Vector::from(size).into())),
        motion: motion.into(),
        pose: Some(Pose::translation(x, y, z).into()),
        weight: Some(proto::add_body::Weight::Mass(0.1)),
        ..Default::default()
    })
}

/// A loose 20 mm cube.
fn part(name: &str, position: [f64; 3]) -> Edit {
    add(name, proto::Motion::Dynamic, [0.02; 3], position)
}

fn remove(name: &str) -> Edit {
    let body = name.to_owned();
    Edit::RemoveBody(proto::RemoveBody { body })
}

fn put(name: &str, [x, y, z]: [f64; 3]) -> Edit {
    Edit::MoveBody(proto::MoveBody {
        body: name.to_owned(),
        pose: Some(Pose::translation(x, y, z).into()),
        velocity: None,
    })
}

fn tune(stiffness: f64, damping: f64) -> Edit {
    Edit::TuneTool(proto::TuneTool {
        tool: "hand".to_owned(),
        gains: Some(proto::Gains {
            stiffness: Some(stiffness),
            damping: Some(damping),
            ..Default::default()
        }),
        weight_compensation: None,
    })
}
