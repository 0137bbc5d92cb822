//! A recording may begin at any tick, and costs that tick no allocation. Its own build replays it
//! to the bit, and any other from its public messages.

use std::fs::File;
use std::path::Path;

use tangere_engine::tissue::TissueJob;
use tangere_proto::drive_body::Drive;

use super::*;
use crate::recording::{Reader, Replay, Study};
use crate::server::recordings::store::note;

/// Waits for the writer with no tick, so that how quick it is does not change what happens.
fn soon(is_done: impl Fn() -> bool) -> bool {
    (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(2));
        is_done()
    })
}

impl Rig {
    /// The writer waits for `settle` before it does anything.
    fn record_after(&mut self, path: &Path, settle: impl FnOnce() + Send + 'static) {
        let (file, scene) = (
            File::create(path).unwrap(),
            note(None, &self.mirror.catalog),
        );
        let recorder = Recorder::start(file, (self.queues.clone(), PERIOD), scene, settle);
        self.recorder = Some(recorder.unwrap());
    }

    /// Keeps the hand at `position` until the recording has begun.
    fn record(&mut self, path: &Path, position: [f64; 3]) {
        self.record_after(path, || {});
        self.hold(position, 1);
        while !soon(|| self.recorder.as_ref().unwrap().has_begun()) {
            self.hold(position, 1);
        }
    }

    /// Gives the recording's error, if any.
    fn stop_recording(&mut self) -> Option<String> {
        let recorder = self.recorder.take().unwrap();
        recorder.stop();
        self.tick();
        while !soon(|| !recorder.is_running()) {
            self.tick();
        }
        recorder.error().map(str::to_owned)
    }

    /// Does one thing at random near `centre`, and perhaps misses some ticks.
    fn meddle(&mut self, random: &mut fastrand::Rng, centre: Vector) {
        let name = format!("part {}", random.u8(..3));
        let spot = (centre + Vector::from_fn(|_, _| 0.08 * random.f64() - 0.02)).into();
        let present = self.mirror.catalog.find(&name).is_some();
        match random.u8(..10) {
            0 if random.u8(..4) == 0 => self.reset(),
            1 => self.pause(random.u8(..4) == 0),
            2 | 3 => self.now += Duration::from_millis(random.u64(..5)),
            4 | 5 if present => self.grab(&name),
            6 if present => drop(self.edit([remove(&name)])),
            7 => drop(self.edit([part("passing", spot), remove("passing")])),
            _ if present => drop(self.edit([put(&name, spot)])),
            _ => drop(self.edit([part(&name, spot)])),
        }
    }
}

fn replayed(path: &Path) -> Replay {
    replay_all(Reader::open(path).unwrap())
}

fn replay_all(reader: Reader) -> Replay {
    let mut replay = Replay::new(reader, Default::default()).unwrap();
    while replay.advance().unwrap() {}
    replay
}

/// The farthest that any body strays at any tick, in m, when another build replays a recording.
fn stray_in_another_build(path: &Path) -> f64 {
    let mut reader = Reader::open(path).unwrap();
    (reader.start.build, reader.start.exact) = ("another".to_owned(), Vec::new());
    let divergence = replay_all(reader).divergence;
    divergence.map_or(0.0, |it| it.farthest.0)
}

#[test]
fn a_recording_begun_at_any_tick_replays_in_this_build_and_in_another() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (seed, scene) in (1..).zip([
        SCENE,
        include_str!("../../../config/scenes/pachinko.toml"),
        include_str!("../../../config/scenes/six-cubes.toml"),
        include_str!("../../../config/scenes/peg-in-hole.toml"),
        include_str!("../../../config/scenes/cabinet.toml"),
    ]) {
        let mut rig = Rig::declaring(scene, &Attach::default());
        let mut random = fastrand::Rng::with_seed(seed);
        let tool = rig.mirror.catalog.tools[0].body;
        let home = rig.mirror.state(tool).pose.translation.vector;
        let hand = |round: u32| {
            let (sine, cosine) = (0.2 * f64::from(round)).sin_cos();
            // A zero with a sign, which protobuf's plain fields would lose.
            [home.x + 0.004 * sine, -0.0, home.z - 0.015 + 0.002 * cosine]
        };
        // Parts fall beside the stack of cubes, whose toppling would magnify the last bits.
        let aside = Vector::x() * if scene.contains("cube-6") { 0.12 } else { 0.0 };
        rig.hold(hand(0), 700);
        for stretch in 0..3 {
            rig.record(file.path(), hand(30 * stretch));
            for round in 30 * stretch..30 * (stretch + 1) {
                rig.hold(hand(round), 5);
                rig.meddle(&mut random, home + aside);
            }
            let last = rig.mirror.counters.tick;
            assert_eq!(rig.stop_recording(), None);
            let replay = replayed(file.path());
            assert_eq!(replay.divergence, None, "scene {seed}, stretch {stretch}");
            let stray = stray_in_another_build(file.path());
            assert!(stray < 1e-3, "scene {seed}, stretch {stretch}: {stray} m");
            assert!(replay.reader.scene.tick >= last && !replay.reader.is_cut_short());
            assert_eq!(
                replay.reader.scene.bodies.len(),
                rig.mirror.catalog.bodies().count()
            );
        }
    }
}

#[test]
fn a_pile_too_large_for_the_first_room_is_recorded_all_the_same() {
    let (mut rig, file) = (Rig::new(), tempfile::NamedTempFile::new().unwrap());
    // Rods that lie askew are all near each other, and each such pair takes room.
    let rod = |index: u32| {
        let spot = [1.0 + 0.003 * f64::from(index), 0.0, 0.00102];
        let Edit::AddBody(mut rod) = add(
            &format!("rod {index}"),
            proto::Motion::Dynamic,
            [0.002, 1.0, 0.002],
            spot,
        ) else {
            unreachable!();
        };
        rod.pose = Some(Pose::new(spot.into(), Vector::z() * 0.7).into());
        Edit::AddBody(rod)
    };
    (0..160).for_each(|index| assert!(rig.edit([rod(index)]).is_ok()));
    rig.record(file.path(), PRESSED);
    rig.hold(PRESSED, 3);
    assert_eq!(rig.stop_recording(), None);
    let replay = replayed(file.path());
    assert!(replay.reader.start.exact.len() > (32 << 10) + 162 * (1 << 10));
    assert_eq!(replay.divergence, None);
}

#[test]
fn a_writer_that_stalls_ends_the_recording_and_not_the_force() {
    let (mut rig, file) = (Rig::pressing(), tempfile::NamedTempFile::new().unwrap());
    let (resume, stalled) = std::sync::mpsc::channel::<()>();
    rig.record_after(file.path(), move || _ = stalled.recv());
    rig.hold(PRESSED, 17_000);
    rig.assert_force(PRESSING);
    rig.assert_no_step_over(0.01);
    drop(resume);
    assert!(rig.stop_recording().unwrap().contains("faster disk"));
    let replay = replayed(file.path());
    assert!(replay.divergence.is_none() && replay.reader.scene.seconds > 10.0);
}

#[test]
fn a_study_misses_neither_a_force_between_ticks_nor_a_close_pass_of_one_tick() {
    let (mut rig, file) = (Rig::pressing(), tempfile::NamedTempFile::new().unwrap());
    // The cube's face is 20 mm from this one's.
    rig.edit([add(
        "post",
        proto::Motion::Static,
        [0.02; 3],
        [0.04, 0.0, 0.02],
    )])
    .unwrap();
    rig.sample([0.0, 0.0, 0.001]);
    rig.hold(PRESSED, 300);
    rig.record(file.path(), PRESSED);
    rig.forces.clear();
    rig.hold(PRESSED, 3);
    rig.sample([0.0, 0.0, 0.004]);
    rig.hold(PRESSED, 3);
    rig.hold([0.001, 0.0, 0.006], 1);
    rig.hold(PRESSED, 3);
    assert_eq!(rig.stop_recording(), None);
    let study = Study {
        body: None,
        from: 0.0,
        to: f64::INFINITY,
        ignored: vec!["floor".to_owned()],
        format: proto::PathFormat::Csv,
    };
    let summary = (study.export(file.path(), &mut std::io::sink(), &mut |_| Ok(()))).unwrap();
    let peak = rig.forces.iter().map(Vector::norm).fold(0.0, f64::max);
    assert!(peak > PRESSING + 1.0 && summary.peak_force.unwrap().value == peak);
    assert!((summary.least_clearance.unwrap().value - 0.019).abs() < 1e-6);
}

const STORED: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/data/version-1/recording.mcap"
);

#[test]
fn a_recording_of_the_first_release_still_replays() {
    let replay = replayed(STORED.as_ref());
    // The physics may change, so the bits need not be the same.
    let stray = replay.divergence.as_ref().map_or(0.0, |it| it.farthest.0);
    assert!(stray < 1e-5, "{:?}", replay.divergence);
    let bodies = &replay.reader.scene.bodies;
    let cube = bodies.values().find(|it| it.entry.name == "cube").unwrap();
    let height = replay.state(cube).unwrap().pose.translation.z;
    assert!((height - 0.01001).abs() < 1e-5, "{height}");
}

/// A tool above a pad and beside a keep-out region, a geared motor, a conveyor and a loose part.
const WORKSHOP: &str = "version = 1
    body = [
        { name = 'floor', shape = { type = 'plane', size = 10 }, friction = 0.5, position = [0, 0, -0.05] },
        { name = 'cube', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, motion = 'dynamic', position = [0, 0, 0.02] },
        { name = 'wheel', shape = { type = 'box', size = [0.05, 0.01, 0.01] }, motion = 'dynamic', position = [1, 0, 0] },
        { name = 'rack', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, motion = 'dynamic', position = [1, 1, 0] },
        { name = 'conveyor', shape = { type = 'sphere', radius = 0.01 }, motion = 'kinematic', position = [2, 0, 0] },
        { name = 'ghost', shape = { type = 'sphere', radius = 0.05 }, position = [2, 0, 0] },
        { name = 'loose', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, motion = 'dynamic', friction = 0.5, position = [0, 1, -0.0399] },
    ]
    ignore = [{ bodies = ['conveyor', 'ghost'], when = 'always' }]
    tool = [{ name = 'hand', body = 'cube', stiffness = 1000 }]
    fixture = [{ name = 'wall', type = 'keep_out', region = { type = 'half_space', position = [0.012, 0, 0], normal = [-1, 0, 0] } }]
    joint = [
        { name = 'slide', type = 'slider', parent = 'world', child = 'rack', axis = [1, 0, 0], follows = { joint = 'axle', ratio = 0.01 } },
        { name = 'axle', type = 'hinge', parent = 'world', child = 'wheel', axis = [0, 0, 1], motor_velocity = 20 },
    ]
    [[soft_body]]
    name = 'pad'
    shape = { type = 'box', size = [0.05, 0.05, 0.05] }
    resolution = 2
    position = [0, 0, -0.017]
    young_modulus = 10000
    pin = [{ min = [-1, -1, -1], max = [1, 1, -0.04] }]";

#[test]
fn another_build_replays_joints_tissue_fixtures_grabs_gains_and_every_edit() {
    let device = Some(proto::Device {
        max_stiffness: Some(300.0),
        ..Default::default()
    });
    let weak = Attach {
        device,
        ..Attach::default()
    };
    let (mut rig, file) = (
        Rig::declaring(WORKSHOP, &weak),
        tempfile::NamedTempFile::new().unwrap(),
    );
    rig.queues.jobs_back.force_push(TissueJob::new());
    let press = |rig: &mut Rig, y: f64, ticks: usize| {
        for _ in 0..ticks {
            rig.hold([0.006, y, 0.014], 1);
            if let Some(mut job) = rig.queues.jobs_out.pop() {
                job.run();
                rig.queues.jobs_back.force_push(job);
            }
        }
    };
    let drive = |drive| {
        Edit::DriveBody(proto::DriveBody {
            body: "conveyor".into(),
            drive: Some(drive),
        })
    };
    let load = |newtons: f64| {
        let (body, force) = ("loose".into(), Some((Vector::y() * newtons).into()));
        Edit::ApplyWrench(proto::ApplyWrench {
            body,
            wrench: Some(proto::Wrench {
                force,
                torque: None,
            }),
        })
    };
    let pose = Some(Pose::translation(2.1, 0.0, 0.0).into());
    rig.edit([
        drive(Drive::Target(proto::Target { pose, seconds: 2.0 })),
        load(0.3),
    ])
    .unwrap();
    rig.grab("loose");
    press(&mut rig, 0.0, 900);
    // The tool is against the region and in the pad, and its grab is stretched.
    assert!((rig.position("cube").x - 0.002).abs() < 1e-4 && rig.position("cube").z > 0.0145);

    rig.record(file.path(), [0.006, 0.0, 0.014]);
    rig.hold([0.006, 0.0, 0.014], 19);
    press(&mut rig, 0.002, 100);
    let velocity = Drive::Velocity(proto::Twist {
        linear: Some(Vector::z().into()),
        angular: None,
    });
    let motor = Some(proto::Motor {
        velocity: Some(-5.0),
        ..Default::default()
    });
    let material = Some(proto::Material {
        friction: Some(0.0),
        ..Default::default()
    });
    let Edit::AddBody(spare) = part("spare", [3.0, 0.0, 0.5]) else {
        unreachable!()
    };
    for edit in [
        drive(velocity),
        load(-0.5),
        tune(200.0, 2.0),
        Edit::DriveJoint(proto::DriveJoint {
            joint: "axle".into(),
            motor,
            ..Default::default()
        }),
        Edit::RemoveJoint(proto::RemoveJoint {
            joint: "slide".into(),
        }),
        Edit::SetMaterial(proto::SetMaterial {
            body: "loose".into(),
            material,
        }),
        Edit::SetGravity(proto::SetGravity {
            gravity: Some((Vector::z() * -3.0).into()),
        }),
        // A tool stays where it is left, and any other body would fall.
        Edit::AddBody(proto::AddBody {
            tool: Some(proto::Order::Second.into()),
            ..spare
        }),
        Edit::RemoveFixture(proto::RemoveFixture {
            fixture: "wall".into(),
        }),
        put("cube", [0.0, 0.0, 0.02]),
    ] {
        rig.edit([edit]).unwrap();
        press(&mut rig, 0.002, 30);
    }
    rig.reset();
    press(&mut rig, 0.0, 200);
    assert_eq!(rig.stop_recording(), None);
    assert_eq!(replayed(file.path()).divergence, None);
    let stray = stray_in_another_build(file.path());
    assert!(stray < 1e-5, "{stray} m");
}
