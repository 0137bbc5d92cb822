//! Tests of tissue among rigid bodies, with both rates running as they do in `simulate`.

mod cutting;
mod holding;
mod impacts;
mod pressing;

use std::sync::Arc;

use crate::geometry::{MassProperties, Shape, TriangleMesh};
use crate::haptics::{Gains, Hand, Order};
use crate::math::{Matrix, Pose, Twist, Vector, place};
use crate::test_support::heap_calls;
use crate::test_support::oracle::Corners;
use crate::test_support::soft::{block, crossings, enclosed, faces};
use crate::tissue::{self, Blade, SoftBody, Tally, TissueJob, View};
use crate::world::{BodyId, BodyModel, Grip, GripId, Material, Model, Motion, World};

const PERIOD: f64 = 1e-3;
const GAINS: Gains = Gains {
    stiffness: 1000.0,
    damping: 0.0,
    angular_stiffness: 20.0,
    angular_damping: 0.0,
    derived_damping: [false; 2],
};

fn solid(shape: Shape, size: [f64; 3], at: [f64; 3], mass: f64) -> BodyModel {
    let squares = Vector::from(size).map(|side| mass * side * side / 12.0);
    BodyModel {
        shape: Arc::new(shape),
        motion: if mass > 0.0 {
            Motion::Dynamic
        } else {
            Motion::Static
        },
        pose: Pose::translation(at[0], at[1], at[2]),
        velocity: Twist::default(),
        mass: MassProperties {
            mass,
            centre: Vector::zeros(),
            inertia: Matrix::from_diagonal(&squares.map(|own| squares.sum() - own)),
        },
        home: None,
        material: Material {
            friction: 0.3,
            static_friction: 0.3,
            restitution: 0.0,
        },
    }
}

/// A box about `at`. With no mass, it is static.
fn brick(size: [f64; 3], at: [f64; 3], mass: f64) -> BodyModel {
    let cell = block(size, [1; 3]);
    let mesh = TriangleMesh {
        triangles: cell.boundary(),
        vertices: cell
            .nodes
            .iter()
            .map(|it| it - Vector::z() * size[2] / 2.0)
            .collect(),
    };
    solid(Shape::new(mesh, 0.0), size, at, mass)
}

fn ball(radius: f64, at: [f64; 3], mass: f64) -> BodyModel {
    let point = TriangleMesh {
        vertices: vec![Vector::zeros()],
        triangles: vec![[0; 3]],
    };
    solid(Shape::new(point, radius), [1.55 * radius; 3], at, mass)
}

fn table() -> BodyModel {
    brick([1.0, 1.0, 0.02], [0.0, 0.0, -0.01], 0.0)
}

fn shifted(mut body: SoftBody, by: [f64; 3]) -> SoftBody {
    (Arc::make_mut(&mut body.mesh).nodes.iter_mut()).for_each(|it| *it += Vector::from(by));
    body
}

/// What a world is to start with. The tools take the first slots.
#[derive(Clone, Default)]
struct Plan {
    gravity: f64,
    tools: Vec<(BodyModel, Order, Option<Blade>)>,
    rigid: Vec<BodyModel>,
    soft: Vec<SoftBody>,
    rate: Option<f64>,
}

struct Theatre {
    world: World,
    job: TissueJob,
    hands: Vec<Pose>,
    /// After the last tissue step.
    view: Arc<View>,
    tally: Tally,
    most_energy: f64,
    judge_every: u64,
    /// The slots of the static bodies that the tissue must not cross.
    fixed: Vec<usize>,
    seconds: Vec<f64>,
}

impl Plan {
    fn start(self) -> Theatre {
        let grips = self.tools.iter().enumerate().map(|(slot, tool)| Grip {
            body: BodyId(slot),
            anchor: Pose::identity(),
            order: tool.1,
            gains: Gains {
                damping: if tool.1 == Order::Second { 5.0 } else { 0.0 },
                ..GAINS
            },
            weight_compensation: 1.0,
            parks: true,
        });
        let model = Model {
            gravity: Vector::z() * -self.gravity,
            skin: 1e-5,
            bodies: (self.tools.iter().map(|tool| tool.0.clone()))
                .chain(self.rigid)
                .collect(),
            grips: grips.collect(),
            ignored: Vec::new(),
            fits: Default::default(),
            joints: Vec::new(),
        };
        let blades = self.tools.iter().enumerate();
        let soft = tissue::Model {
            bodies: self.soft,
            blades: blades
                .filter_map(|(slot, tool)| Some((slot, tool.2?)))
                .collect(),
            rate: self.rate.unwrap_or(tissue::DEFAULT_RATE),
            scene_skin: model.skin,
            ignore_crossed: false,
        };
        let mut world = World::new(&model, PERIOD).unwrap();
        world.start_tissue(&soft).unwrap();
        let view = world.tissue().unwrap().newest().view.clone();
        let slots = 0..model.bodies.len();
        Theatre {
            world,
            job: TissueJob::new(),
            hands: self.tools.iter().map(|tool| tool.0.pose).collect(),
            view,
            tally: Tally::default(),
            most_energy: 0.0,
            judge_every: 5,
            fixed: slots
                .filter(|&it| model.bodies[it].motion == Motion::Static)
                .collect(),
            seconds: Vec::new(),
        }
    }
}

impl Theatre {
    /// Steps once with a tool's hand at `to`, and returns the force that this hand feels.
    fn tick(&mut self, tool: usize, to: Option<Pose>) -> Vector {
        let mut force = Vector::zeros();
        let calls = heap_calls(|| {
            for (grip, pose) in self.hands.iter_mut().enumerate() {
                let now = to.filter(|_| grip == tool).unwrap_or(*pose);
                let velocity = Twist::between(pose, &now) * PERIOD.recip();
                self.world.drive(
                    GripId(grip),
                    Some(Hand {
                        pose: now,
                        velocity,
                    }),
                );
                *pose = now;
            }
            assert!(!self.world.step().rolled_back);
            let hand = self.world.state.hands[tool];
            if let Some((snapshot, hand)) = self.world.snapshot(GripId(tool)).zip(hand) {
                let proxy = snapshot.follow(&hand, 0.0).0;
                force = Twist::between(&hand.pose, &proxy).linear * GAINS.stiffness;
            }
            if self.world.awaits_tissue() {
                self.world.exchange_tissue_job(&mut self.job);
            }
        });
        assert_eq!(calls, 0);
        let began = cpu_time::ThreadTime::now();
        if let Some(outcome) = self.job.run() {
            self.seconds.push(began.elapsed().as_secs_f64());
            let tally = outcome.tally;
            (self.view, self.tally) = (outcome.view.clone(), tally);
            let energy = self.world.tissue().unwrap().inspect(tissue::Tissue::energy);
            self.most_energy = self.most_energy.max(energy);
            assert_eq!(tally.rollbacks, 0);
            if tally.steps.is_multiple_of(self.judge_every) {
                self.judge();
            }
        }
        force
    }

    /// Checks that the surfaces are closed, and cross neither each other nor anything static.
    fn judge(&self) {
        let (pieces, step) = (&self.view.pieces, self.view.step);
        assert!(pieces.iter().all(|piece| enclosed(piece) > 0.0));
        let soft: Vec<Corners> = pieces.iter().flat_map(faces).collect();
        assert_eq!(crossings(&soft, &soft), 0, "with itself, at step {step}");
        for body in self
            .fixed
            .iter()
            .map(|&slot| &self.world.state.bodies[slot])
        {
            let placed = |face: Corners| face.map(|it| place(&body.state.pose, &it));
            let rigid = Vec::from_iter(body.shape().unwrap().mesh().faces().map(placed));
            let count = crossings(&soft, &rigid) + crossings(&rigid, &soft);
            assert_eq!(count, 0, "with a rigid body, at step {step}");
        }
    }

    fn wait(&mut self, ticks: usize) -> Vec<Vector> {
        (0..ticks).map(|_| self.tick(0, None)).collect()
    }

    /// Moves a hand steadily by an offset.
    fn glide(&mut self, tool: usize, by: [f64; 3], ticks: usize) -> Vec<Vector> {
        let from = self.hands[tool];
        let along = |tick: usize| {
            let moved = Vector::from(by) * (tick as f64 / ticks as f64);
            Some(Pose::from(moved) * from)
        };
        (1..=ticks)
            .map(|tick| self.tick(tool, along(tick)))
            .collect()
    }

    fn position(&self, slot: usize) -> Vector {
        self.world.state.bodies[slot].state.pose.translation.vector
    }
}

/// The most that a force changes in a tick.
fn roughness(forces: &[Vector]) -> f64 {
    forces
        .windows(2)
        .map(|it| (it[1] - it[0]).norm())
        .fold(0.0, f64::max)
}

fn last(forces: &[Vector]) -> Vector {
    forces[forces.len() - 1]
}
