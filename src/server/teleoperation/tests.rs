//! Followers of a real world, on a simulated clock.

use std::sync::Arc;

use tangere_engine::haptics::Hand;
use tangere_engine::haptics::fixtures::{Effect, Region};
use tangere_engine::math::{Pose, Twist, Vector};
use tangere_engine::realtime::TickRecord;
use tangere_engine::test_support::{Chance, assert_near, each, oracle};
use tangere_engine::world::{BodyState, Edit, World};
use tangere_proto::{DeviceState, FollowRequest, Proxy};
use tangere_scene::scene::Scene;

use super::follow::Follower;
use crate::server::catalog::Catalog;
use crate::server::mirror::history::PoseHistory;

const PERIOD: f64 = 1e-3;
/// A rod above a table and beside a keep-out ball.
const SCENE: &str = "version = 1
body = [
  { name = 'rod', motion = 'dynamic', shape = { type = 'capsule', radius = 0.003, length = 0.02 } },
  { name = 'table', position = [0, 0, -0.04], shape = { type = 'box', size = [0.04, 0.04, 0.03] } },
]
tool = [{ name = 'rod', body = 'rod', order = 'first' }]
fixture = [{ name = 'ball', type = 'keep_out', region = { type = 'sphere', position = [0, 0.04, 0], radius = 0.015 } }]
";

struct Rig {
    world: World,
    catalog: Arc<Catalog>,
    history: PoseHistory,
    counters: TickRecord,
    follower: Follower,
    /// Whether the client reads its stream.
    reading: bool,
    sent: Vec<Proxy>,
    /// Every pose that the tool was swept to.
    swept: Vec<Pose>,
}

fn pose(proxy: &Proxy) -> Pose {
    proxy.pose.unwrap().checked().unwrap()
}

fn along_x(x: f64) -> Pose {
    Pose::translation(x, 0.0, 0.0)
}

impl Rig {
    fn new(request: FollowRequest) -> Self {
        let scene = Scene::parse(SCENE, "scene.toml").unwrap();
        let catalog = Arc::new(Catalog::new(&scene, PERIOD));
        let tool = "rod".to_owned();
        let mut rig = Self {
            world: scene.start(PERIOD).unwrap(),
            follower: Follower::new(&catalog, FollowRequest { tool, ..request }).unwrap(),
            catalog,
            history: PoseHistory::new(),
            counters: TickRecord::default(),
            reading: true,
            sent: Vec::new(),
            swept: Vec::new(),
        };
        rig.hold(Pose::identity(), 3);
        rig
    }

    fn hold(&mut self, hand: Pose, ticks: usize) -> Proxy {
        for _ in 0..ticks {
            self.counters.tick += 1;
            let (tool, paused) = (&self.catalog.tools[0], self.counters.paused);
            self.world.drive(tool.grip, Some(Hand::at_rest(hand)));
            if !paused {
                self.world.step();
            }
            let states = self.catalog.bodies().map(|it| self.world.body(it.0));
            let bodies: Vec<(BodyState, u64)> = states.map(|it| (it.unwrap(), 0)).collect();
            let waypoints = if paused { &[] } else { self.world.waypoints() };
            (self.swept).extend(waypoints.iter().map(|it| it.1).chain([bodies[0].0.pose]));
            (self.history).note(&self.catalog, self.counters, (&bodies, &[]), waypoints);
            while self.follower.read(&self.catalog, &self.history).unwrap() && self.reading {
                self.sent.push(self.follower.next(DeviceState::Enabled));
            }
        }
        self.sent.last().unwrap().clone()
    }

    fn edit(&mut self, change: impl FnOnce(&mut Catalog)) {
        let catalog = Arc::make_mut(&mut self.catalog);
        catalog.revision += 1;
        change(catalog);
    }

    /// The seconds that the tool's path takes at the default limits, with a stop at every pose.
    fn stopping_everywhere(&self) -> f64 {
        let steps = (self.swept.windows(2).filter(|it| it[0] != it[1])).map(|it| {
            let step = Twist::between(&it[0], &it[1]);
            let (travel, turn) = (step.linear.norm(), step.angular.norm());
            let cruising = travel.max(turn / 6.0);
            2.0 * (travel / 20.0).hypot(turn / 200.0).sqrt() + cruising + 2.0 * PERIOD
        });
        steps.sum()
    }

    /// The velocity from each message to the next.
    fn velocities(&self) -> Vec<Twist> {
        let step = |it: &[Proxy]| Twist::between(&pose(&it[0]), &pose(&it[1])) * PERIOD.recip();
        self.sent.windows(2).map(step).collect()
    }

    /// The highest speed, and the highest acceleration over `ticks`, each as linear and angular.
    fn peaks(&self, ticks: usize) -> [f64; 4] {
        let velocities = self.velocities();
        let most = |all: &[Twist]| {
            let larger =
                |[a, b]: [f64; 2], it: &Twist| [a.max(it.linear.norm()), b.max(it.angular.norm())];
            all.iter().fold([0.0; 2], larger)
        };
        let change = |it: &[Twist]| (it[ticks] - it[0]) * (ticks as f64 * PERIOD).recip();
        let changes = Vec::from_iter(velocities.windows(ticks + 1).map(change));
        let ([speed, spin], [linear, angular]) = (most(&velocities), most(&changes));
        [speed, spin, linear, angular]
    }
}

#[test]
fn a_follower_of_a_wild_hand_keeps_its_limits_crosses_nothing_and_catches_up() {
    // In the last three, contact makes the tool zigzag as a noisy sensor would.
    each((0..15).chain([86, 151, 165]), |&seed| {
        let (mut chance, mut rig) = (Chance::new(seed), Rig::new(FollowRequest::default()));
        let mut hand = Pose::identity();
        for _ in 0..8 {
            let (from, ticks) = (hand, chance.scale(1.0, 100.0).floor());
            let behind = [Vector::new(0.0, 0.0, -0.04), Vector::new(0.0, 0.04, 0.0)];
            let middle = behind[usize::from(chance.between(0.0, 1.0) > 0.5)];
            hand = Pose::new(middle + chance.point(0.04), chance.point(0.3));
            for tick in 1..=ticks as u32 {
                rig.hold(from.lerp_slerp(&hand, f64::from(tick) / ticks), 1);
            }
        }
        rig.hold(hand, 20);
        let ticks = (rig.stopping_everywhere() / PERIOD) as usize;
        let caught_up = (0..ticks).any(|_| rig.hold(hand, 1).lag_seconds == 0.0);
        let last = rig.sent.last().unwrap();
        assert!(caught_up && last.jumps == 0, "{last:?}");
        let peaks = rig.peaks(1);
        let is_within = |(peak, limit): (f64, f64)| peak < limit;
        assert!(
            peaks
                .into_iter()
                .zip([1.0 + 1e-9, 6.0 + 1e-9, 20.01, 200.1])
                .all(is_within),
            "{peaks:?}"
        );

        let models = Vec::from_iter(rig.catalog.bodies().map(|it| &it.1.model));
        let (rod, table) = (&*models[0].shape, models[1]);
        for pose in rig.sent.iter().map(pose) {
            assert!(oracle::gap([rod, &table.shape], [&pose, &table.pose], 1e-5) > 0.0);
            assert!(oracle::height(&Vector::new(0.0, 0.04, 0.0), rod, &pose) > 0.015 - 1e-5);
        }
    });
}

#[test]
fn a_glitch_is_followed_at_exactly_the_limits_that_were_asked_for() {
    let mut rig = Rig::new(FollowRequest {
        max_speed: Some(0.5),
        max_acceleration: Some(5.0),
        ..FollowRequest::default()
    });
    rig.hold(along_x(0.1), 10);
    // Each way takes distance / speed + speed / acceleration.
    assert!(rig.hold(along_x(0.0), 584).lag_seconds > 0.5);
    assert_eq!(rig.hold(along_x(0.0), 10).lag_seconds, 0.0);
    let [speed, _, acceleration, _] = rig.peaks(1);
    assert_near(speed, 0.5, 1e-9);
    assert_near(acceleration, 5.0, 0.01);
}

#[test]
fn ordinary_motion_lags_only_by_the_distance_to_brake() {
    // Samples a second, noise in m, and the most lag in s while the hand moves.
    let devices = [(1000, 0.0, 0.008), (1000, 3e-5, 0.012), (90, 2e-4, 0.03)];
    each(devices, |&(rate, noise, most)| {
        let (mut chance, mut rig) = (Chance::new(1), Rig::new(FollowRequest::default()));
        let mut worst = 0.0_f64;
        for sample in 0..2 * rate {
            // A circle at 0.3 m/s, and then a still hand.
            let (sine, cosine) = (6.0 * (sample as f64 / rate as f64).min(1.0)).sin_cos();
            let place = Vector::new(sine, 0.0, 1.0 - cosine) * 0.05 + chance.point(1.0) * noise;
            let lag = rig.hold(place.into(), 1000 / rate).lag_seconds;
            // Braking to rest takes twice the lag.
            let moving = if sample <= rate { 1.0 } else { 0.5 };
            worst = worst.max(lag * moving * f64::from(sample > rate / 10));
        }

        assert!(worst < most, "{worst} s");
        assert!(noise > 0.0 || rig.peaks(1)[2] < 20.01);
    });
    let mut rig = Rig::new(FollowRequest::default());
    assert!((1..100).all(|it| rig.hold(along_x(1.5e-5 * f64::from(it)), 1).lag_seconds == 0.0));
}

#[test]
fn a_noisy_hand_that_never_leaves_contact_is_not_followed_ever_later() {
    let (mut chance, mut rig) = (Chance::new(1), Rig::new(FollowRequest::default()));
    let pressed = Vector::new(0.0, 0.0, -0.03);
    assert!(rig.hold(pressed.into(), 500).contacts > 0);
    let lags = (0..3000).map(|_| rig.hold((pressed + chance.point(3e-5)).into(), 1));
    let worst = lags.skip(1500).map(|it| it.lag_seconds).fold(0.0, f64::max);
    assert!(worst < 0.012, "{worst} s");
}

#[test]
fn a_slow_reader_and_a_pause_skip_none_of_the_way() {
    let mut rig = Rig::new(FollowRequest::default());
    let before = rig.hold(along_x(0.5), 100);
    rig.reading = false;
    rig.hold(along_x(0.5), 2000);
    rig.reading = true;
    let resumed = rig.sent.len();
    rig.hold(along_x(0.5), 100);
    let step = Twist::between(&pose(&before), &pose(&rig.sent[resumed]));
    assert!(rig.sent[resumed].tick > before.tick + 1900 && step.linear.norm() < 3e-5);

    rig.counters.paused = true;
    let stopped = rig.hold(along_x(0.5), 52);
    assert_eq!(rig.hold(along_x(0.5), 100).pose, stopped.pose);
    rig.counters.paused = false;
    let end = rig.hold(along_x(0.5), 500);
    assert_near(pose(&end).translation.x, 0.5, 1e-9);
    assert!(end.jumps == 0 && rig.peaks(1)[0] < 1.0 + 1e-9);
}

#[test]
fn a_follower_brakes_and_is_told_when_no_clear_way_is_left() {
    each(["placed", "blocked", "lost"], |&cause| {
        let mut rig = Rig::new(FollowRequest::default());
        let mut hand = along_x(0.5);
        rig.hold(hand, 100);
        match cause {
            "placed" => {
                hand = along_x(-0.3);
                let edit = Edit::Place(rig.catalog.tools[0].body, hand, Twist::default());
                rig.world.apply(&mut [edit]).unwrap();
                rig.edit(|_| {});
            }
            "blocked" => rig.edit(|catalog| {
                let (centre, radius) = (Vector::x() * 0.3, 0.01);
                let region = Region::Sphere { centre, radius };
                catalog.fixtures[0].effect = Effect::KeepOut(region).into();
            }),
            _ => rig.counters.tick += 5,
        }
        let end = rig.hold(hand, 60);
        assert_eq!((end.jumps, pose(&end)), (1, hand));
        rig.sent.retain(|it| it.jumps == 0);
        assert_near(rig.peaks(1)[2], 20.0, 1e-6);
        assert!(rig.velocities().last().unwrap().linear.norm() < 1e-9);
    });
}

#[test]
fn a_limit_that_is_not_positive_is_refused_by_name() {
    let catalog = Rig::new(FollowRequest::default()).catalog;
    let request = FollowRequest {
        tool: "rod".to_owned(),
        max_angular_speed: Some(0.0),
        ..FollowRequest::default()
    };
    let refusal = Follower::new(&catalog, request).err().unwrap();
    assert!(refusal.message().contains("max_angular_speed"));
}
