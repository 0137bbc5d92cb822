//! The test rig: a tool above a floor, a guard, and a simulated clock.

use std::sync::Arc;

use tangere_engine::geometry::{MassProperties, Shape, TriangleMesh};
use tangere_engine::haptics::{
    Answer, Device, Guard, Link, Motors, Order, RequestedGains, Sample, Tuning,
};
use tangere_engine::math::{Matrix, Pose, Twist, Vector};
pub(super) use tangere_engine::test_support::assert_near;
use tangere_engine::world::{BodyId, BodyModel, Grip, GripId, Material, Model, Motion, World};

pub(super) const TICK: f64 = 1e-3;
const RADIUS: f64 = 0.01;
const SKIN: f64 = 1e-5;
const TOOL: GripId = GripId(0);

/// The pose at which the tool's origin is `z` above where it rests on the floor.
pub(super) fn height(z: f64) -> Pose {
    Pose::translation(0.0, 0.0, z)
}

/// The tool is a ball, or a capsule along x, and starts `start` above the floor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Setup {
    pub(super) order: Order,
    pub(super) mass: f64,
    pub(super) half_length: f64,
    pub(super) requested: RequestedGains,
    pub(super) start: f64,
    pub(super) gravity: f64,
    /// The floor rises at this speed.
    pub(super) floor_speed: f64,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            order: Order::First,
            mass: 0.1,
            half_length: 0.0,
            requested: RequestedGains {
                stiffness: Some(1000.0),
                max_force: Some(1000.0),
                max_torque: Some(100.0),
                ..RequestedGains::default()
            },
            start: 0.01,
            gravity: 0.0,
            floor_speed: 0.0,
        }
    }
}

impl Setup {
    /// The default, with a tool that has this mass.
    pub(super) fn massive(mass: f64) -> Self {
        Self {
            order: Order::Second,
            mass,
            ..Self::default()
        }
    }

    fn body(&self, corners: [Vector; 3], rounding: f64, z: f64) -> BodyModel {
        let mesh = TriangleMesh {
            vertices: corners.to_vec(),
            triangles: vec![[0, 1, 2]],
        };
        BodyModel {
            shape: Arc::new(Shape::new(mesh, rounding)),
            motion: Motion::Static,
            pose: height(z),
            velocity: Twist::default(),
            mass: MassProperties {
                mass: self.mass,
                centre: Vector::zeros(),
                inertia: Matrix::identity() * self.mass * (RADIUS + self.half_length).powi(2) * 0.4,
            },
            material: Material::default(),
            home: None,
        }
    }

    pub(super) fn build(&self) -> Rig {
        let sheet = [(-9.0, -9.0), (9.0, -9.0), (0.0, 9.0)].map(|(x, y)| Vector::new(x, y, 0.0));
        let mut floor = self.body(sheet, 0.0, -RADIUS - SKIN);
        if self.floor_speed != 0.0 {
            floor.motion = Motion::Kinematic;
            floor.velocity.linear.z = self.floor_speed;
        }
        let end = Vector::x() * self.half_length;
        let mut tool = self.body([-end, end, end], RADIUS, self.start);
        tool.motion = Motion::Dynamic;
        let tuning = (self.requested).resolve(&tool.mass, &Vector::zeros(), self.order, TICK);
        let model = Model {
            gravity: Vector::z() * -self.gravity,
            skin: SKIN,
            bodies: vec![floor, tool],
            joints: Vec::new(),
            grips: vec![Grip {
                body: BodyId(1),
                anchor: Pose::identity(),
                order: self.order,
                gains: tuning.body,
                weight_compensation: 0.0,
                parks: true,
            }],
            ignored: Vec::new(),
            fits: Default::default(),
        };
        Rig {
            world: World::new(&model, TICK).unwrap(),
            guard: Guard::new(Device::LIGHTEST, Motors::default(), tuning.limits, 0.0),
            tuning,
            order: self.order,
            now: 0.0,
            ticks: 0,
            sequence: 0,
        }
    }
}

/// What the server does, without threads: samples are answered between the world's ticks.
pub(super) struct Rig {
    pub(super) world: World,
    pub(super) guard: Guard,
    pub(super) tuning: Tuning,
    order: Order,
    pub(super) now: f64,
    ticks: u32,
    pub(super) sequence: u64,
}

impl Rig {
    /// Lets time pass with no sample.
    pub(super) fn wait(&mut self, seconds: f64) -> Answer {
        self.now += seconds;
        // Ticks fall between the samples of a 1 kHz device, as they nearly always will.
        while Self::time_of(self.ticks + 1) <= self.now {
            self.ticks += 1;
            let hand = self.guard.poll(Self::time_of(self.ticks)).hand;
            self.world.drive(TOOL, hand);
            self.world.step();
        }
        self.guard.poll(self.now)
    }

    fn time_of(tick: u32) -> f64 {
        (f64::from(tick) - 0.45).max(0.0) * TICK
    }

    pub(super) fn link(&self) -> Link {
        Link {
            order: self.order,
            gains: self.tuning.device,
            snapshot: self.world.snapshot(TOOL).unwrap(),
            elapsed: self.now - Self::time_of(self.ticks),
            ..Link::default()
        }
    }

    /// The next sample in sequence.
    pub(super) fn sample(&mut self, pose: Pose) -> Sample {
        self.sequence += 1;
        Sample {
            sequence: self.sequence,
            pose,
            ..Sample::default()
        }
    }

    /// Sends a pose after `interval`.
    pub(super) fn send(&mut self, interval: f64, pose: Pose) -> Answer {
        self.wait(interval);
        let sample = self.sample(pose);
        (self.guard.answer(self.now, &sample, &[self.link()])).unwrap()
    }

    /// Follows a path, whose time starts at zero, and gives every answer.
    pub(super) fn trace(
        &mut self,
        rate: f64,
        seconds: f64,
        path: impl Fn(f64) -> Pose,
    ) -> Vec<Answer> {
        (1..=(seconds * rate).round() as u32)
            .map(|sample| self.send(rate.recip(), path(f64::from(sample) / rate)))
            .collect()
    }

    /// Stays at one pose, sampling at 1 kHz, and gives the last answer.
    pub(super) fn hold(&mut self, seconds: f64, pose: Pose) -> Answer {
        self.trace(1000.0, seconds, |_| pose).pop().unwrap()
    }

    /// Takes hold at the tool's own pose, and waits for full force.
    pub(super) fn engaged(mut self) -> Self {
        self.hold(1.0, self.link().snapshot.proxy);
        self
    }
}

/// The largest change in force from one answer to the next.
pub(super) fn largest_step(answers: &[Answer]) -> f64 {
    (answers.windows(2))
        .map(|pair| (pair[1].wrench.force - pair[0].wrench.force).norm())
        .fold(0.0, f64::max)
}
