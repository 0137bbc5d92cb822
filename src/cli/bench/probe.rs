//! The benchmark's default motion: a hand that presses and rubs its tool on nearby bodies.

use fastrand::Rng;
use tangere_engine::collision::clearance;
use tangere_engine::math::{self, Rotation, Twist, Vector};
use tangere_engine::world::BodyId;
use tangere_scene::scene::{DEFAULT_RATE, REACH, Scene, Tool};
use tangere_scene::simulation::{Pose, Simulation, ToolHandle, plain_pose};

/// The hand chooses what to rub, and which way, this often; s.
const STROKE: f64 = 0.4;
/// It looks where that is this often; s.
const GLANCE: f64 = 0.05;
/// In N.
const PRESSURE: f64 = 3.0;
/// The speed of rubbing, in m/s. A small tool goes slower.
const SPEED: f64 = 0.1;
/// The speed of reaching for something far away, in m/s.
const REACHING: f64 = 1.0;
/// In rad/s.
const SPIN: f64 = 1.0;
/// The furthest that the hand turns from the tool, in rad.
const TWIST: f64 = 0.1;
/// How many bodies are measured for each choice.
const CANDIDATES: usize = 8;

pub(super) struct Probe<'a> {
    scene: &'a Scene,
    tool: &'a Tool,
    random: Rng,
    /// The tool's size, in m.
    radius: f64,
    /// The furthest that the hand goes from the tool, in m.
    leash: f64,
    hand: math::Pose,
    velocity: Twist,
    target: Option<BodyId>,
    /// The way to rub, before the part towards the target is taken out.
    wish: Vector,
    next_stroke: f64,
    next_glance: f64,
}

impl<'a> Probe<'a> {
    pub(super) fn new(scene: &'a Scene, tool: &'a Tool, seed: u64) -> Self {
        let body = &scene.model().bodies[tool.body.0];
        let radius = body.shape.radius() + body.shape.rounding();
        let stiffness = (tool.tuning(scene.model(), 1.0 / DEFAULT_RATE).body).stiffness;
        Self {
            scene,
            tool,
            random: Rng::with_seed(seed ^ (tool.grip.0 as u64) << 32),
            radius,
            leash: (PRESSURE / stiffness).min(radius),
            hand: body.pose,
            velocity: Twist::default(),
            target: None,
            wish: Vector::zeros(),
            next_stroke: 0.0,
            next_glance: 0.0,
        }
    }

    /// Where the hand is at the end of the coming tick.
    pub(super) fn advance(&mut self, simulation: &Simulation) -> (ToolHandle, Pose) {
        let time = simulation.time();
        if time >= self.next_stroke {
            (self.next_stroke, self.next_glance) = (time + STROKE, time);
            self.target = self.choose(simulation);
            self.wish = self.direction();
            self.velocity.angular = self.direction() * SPIN;
        }
        if time >= self.next_glance {
            self.next_glance = time + GLANCE;
            self.velocity.linear = self.aim(simulation).unwrap_or_default();
        }
        // The tool turns about its own middle, however far away its frame's origin is.
        let tool = self.pose(simulation, self.tool.body);
        let centre = self.scene.model().bodies[self.tool.body.0].shape.centre();
        let [from, to] = [&tool, &self.hand].map(|pose| math::place(pose, centre));
        let step = self.velocity * simulation.rate().recip();
        let lead = (to - from + step.linear).cap_magnitude(self.leash);
        let turn = Twist::between(&tool, &self.hand).angular + step.angular;
        let rotation = Rotation::from_scaled_axis(turn.cap_magnitude(TWIST)) * tool.rotation;
        let position = (from + lead - rotation * centre).map(|it| it.clamp(-REACH, REACH));
        self.hand = math::pose(position, rotation);
        (ToolHandle(self.tool.grip.0), plain_pose(&self.hand))
    }

    fn direction(&mut self) -> Vector {
        let vector = Vector::from_fn(|_, _| self.random.f64() - 0.5);
        vector.try_normalize(0.0).unwrap_or_default()
    }

    fn pose(&self, simulation: &Simulation, body: BodyId) -> math::Pose {
        (simulation.world().body(body)).map_or_else(math::Pose::identity, |state| state.pose)
    }

    /// From the tool to the nearest point of another body, if that is within `limit`.
    fn gap(&self, simulation: &Simulation, other: BodyId, limit: f64) -> Option<Vector> {
        let pair = [self.tool.body, other];
        let shapes = pair.map(|body| &*self.scene.model().bodies[body.0].shape);
        let poses = pair.map(|body| self.pose(simulation, body));
        clearance(shapes, poses.each_ref(), limit).map(|gap| gap.points[1] - gap.points[0])
    }

    /// One of the bodies that are hardly further away than the nearest.
    fn choose(&mut self, simulation: &Simulation) -> Option<BodyId> {
        let bodies = &self.scene.model().bodies;
        let ball = |slot: usize| {
            let (shape, pose) = (&bodies[slot].shape, self.pose(simulation, BodyId(slot)));
            (math::place(&pose, shape.centre()), shape.radius())
        };
        let middle = ball(self.tool.body.0).0;
        let others = (0..bodies.len()).filter(|&slot| slot != self.tool.body.0);
        let mut others = Vec::from_iter(others.map(|slot| {
            let (centre, radius) = ball(slot);
            ((centre - middle).norm() - radius, BodyId(slot))
        }));
        others.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut near, mut limit) = (Vec::new(), REACH);
        for &(_, body) in others.iter().take(CANDIDATES) {
            if let Some(gap) = self.gap(simulation, body, limit) {
                limit = limit.min(gap.norm() + self.radius);
                near.push((body, gap.norm()));
            }
        }
        near.retain(|&(_, distance)| distance <= limit);
        self.random.choice(near).map(|(body, _)| body)
    }

    /// Straight at the target until it is near; then into it and along it.
    fn aim(&self, simulation: &Simulation) -> Option<Vector> {
        let gap = self.gap(simulation, self.target?, REACH)?;
        let (distance, towards) = (gap.norm(), gap.try_normalize(0.0)?);
        let speed = SPEED.min(5.0 * self.radius);
        if distance > speed * GLANCE {
            return Some(towards * (0.5 * distance / GLANCE).clamp(speed, REACHING));
        }
        Some((towards + self.wish - towards * towards.dot(&self.wish)) * speed)
    }
}
