//! A scene and its trace, played by Rapier.

use std::time::{Duration, Instant};

use rapier3d_f64::math::Matrix;
use rapier3d_f64::prelude::{
    CoefficientCombineRule, ColliderBuilder, GenericJointBuilder, IntegrationParameters,
    JointAxesMask, JointAxis, MassProperties, MotorModel, PhysicsWorld, RigidBodyBuilder,
    RigidBodyHandle, SharedShape, TriMeshFlags,
};
use tangere_scene::simulation::contents::{Body, Tool};

use crate::stage::{Recording, Stage, pose, start, vector};
use crate::support::case::RATE;
use crate::support::timing::Stopwatch;

/// What Rapier's users would tune.
#[derive(Clone, Copy, clap::Args)]
pub struct Settings {
    /// Rapier's prediction distance, in skins.
    #[arg(long, value_name = "SKINS", default_value_t = 4.0)]
    pub prediction: f64,
    /// Rapier's soft CCD: the most that it adds to that distance along a body's velocity. It is
    /// all that guards a moving triangle mesh, which Rapier does not sweep.
    #[arg(long, value_name = "METRES", default_value_t = 0.01)]
    pub soft_ccd: f64,
    /// Have Rapier smooth contacts across the inner edges of meshes.
    #[arg(long, value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    pub fix_edges: bool,
}

/// The defaults suit metre-sized bodies at 60 Hz. These keep their proportions, with the skin as the
/// allowed error and with contacts as much stiffer as the rate is higher.
fn parameters(skin: f64, prediction: f64) -> IntegrationParameters {
    let mut parameters = IntegrationParameters::default();
    let quicker = RATE * parameters.dt;
    parameters.dt /= quicker;
    parameters.min_ccd_dt /= quicker;
    parameters.contact_softness.natural_frequency *= quicker;
    parameters.static_contact_softness.natural_frequency *= quicker;
    parameters.normalized_allowed_linear_error = skin;
    parameters.normalized_prediction_distance = prediction * skin;
    parameters.normalized_contact_recycle_distance = 10.0 * skin;
    parameters
}

fn add_body(
    world: &mut PhysicsWorld,
    body: &Body,
    shape: &SharedShape,
    skin: f64,
    settings: Settings,
) -> RigidBodyHandle {
    let builder = match (body.dynamic, body.kinematic) {
        (true, _) => RigidBodyBuilder::dynamic()
            .ccd_enabled(true)
            .soft_ccd_prediction(settings.soft_ccd),
        (_, true) => RigidBodyBuilder::kinematic_velocity_based(),
        _ => RigidBodyBuilder::fixed(),
    };
    let [linear, angular] = body.velocity.each_ref().map(vector);
    let mut shape = shape.clone();
    if let Some(mesh) = shape
        .make_mut()
        .as_trimesh_mut()
        .filter(|_| settings.fix_edges)
    {
        // Only the flags that ask for a topology can fail.
        let _ = mesh.set_flags(TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED);
    }
    let mut collider = ColliderBuilder::new(shape)
        .contact_skin(skin / 2.0)
        .friction(body.friction)
        .friction_combine_rule(CoefficientCombineRule::GeometricMean)
        .restitution(body.restitution)
        .restitution_combine_rule(CoefficientCombineRule::Min);
    if body.dynamic {
        let inertia = Matrix::from_cols_slice(body.inertia.as_slice());
        let mass = MassProperties::with_inertia_matrix(vector(&body.centre), body.mass, inertia);
        collider = collider.mass_properties(mass);
    }
    let builder = builder.pose(start(body)).linvel(linear).angvel(angular);
    world.insert(builder, collider).0
}

/// A kinematic hand, whose spring is a joint's six motors so that Rapier solves it implicitly.
fn add_hand(
    world: &mut PhysicsWorld,
    tool: &Tool,
    body: &Body,
    held: RigidBodyHandle,
) -> RigidBodyHandle {
    use JointAxis::{AngX, AngY, AngZ, LinX, LinY, LinZ};
    let hand = world.insert_body(RigidBodyBuilder::kinematic_position_based().pose(start(body)));
    let mut spring = GenericJointBuilder::new(JointAxesMask::empty());
    let inertias = [body.mass, body.inertia.diagonal().max()];
    for (kind, axes) in [[LinX, LinY, LinZ], [AngX, AngY, AngZ]]
        .into_iter()
        .enumerate()
    {
        // Rapier has no massless bodies, so an undamped tool gets critical damping.
        let damping = match tool.damping[kind] {
            0.0 => 2.0 * (tool.stiffness[kind] * inertias[kind]).sqrt(),
            damping => damping,
        };
        for axis in axes {
            spring = (spring.motor_model(axis, MotorModel::ForceBased)).motor_position(
                axis,
                0.0,
                tool.stiffness[kind],
                damping,
            );
        }
    }
    world.insert_impulse_joint(hand, held, spring);
    world.bodies[held].set_gravity_scale(1.0 - tool.weight_compensation, true);
    hand
}

pub fn play(stage: &Stage, settings: Settings, patience: Duration) -> Recording {
    let contents = &stage.contents;
    let mut world = PhysicsWorld::new();
    world.gravity = vector(&contents.gravity);
    world.integration_parameters = parameters(contents.skin, settings.prediction);
    let bodies = contents.bodies.iter().zip(&stage.shapes);
    let bodies = Vec::from_iter(
        bodies.map(|(body, shape)| add_body(&mut world, body, shape, contents.skin, settings)),
    );
    let hand = |tool: &Tool| {
        add_hand(
            &mut world,
            tool,
            &contents.bodies[tool.body],
            bodies[tool.body],
        )
    };
    let hands = Vec::from_iter(contents.tools.iter().map(hand));
    let (mut began, mut stopwatch, mut poses) = (Instant::now(), Stopwatch::default(), Vec::new());
    for tick in 1..=stage.ticks {
        for (tool, hand) in contents.hands(tick as f64 / RATE) {
            world.bodies[hands[tool]].set_next_kinematic_position(pose(hand));
            // By its own measure, a tool in a slow hand is still enough to sleep.
            world.bodies[bodies[contents.tools[tool].body]].wake_up(true);
        }
        stopwatch.time(|| world.step());
        poses.push(Vec::from_iter(
            bodies.iter().map(|&it| *world.bodies[it].position()),
        ));
        if tick <= stage.warm_up {
            began = Instant::now();
        } else if began.elapsed() > patience {
            break;
        }
    }
    stage.recording(stopwatch, poses)
}
