//! Describes a scene, checks it and compiles it to a model.
//!
//! Each kind of table has a module, with a serde type such as [`BodyDef`] that holds its keys. A
//! file is read into these types, a gRPC edit is converted to them, and a saved scene and the JSON
//! Schema are written from them. The range of a number is part of its type; every other check is
//! in the definition's `compile`.

mod assembly;
mod body;
mod common;
mod compile;
mod description;
mod drawing;
mod fit;
mod fixture;
mod gripper;
mod joint;
mod library;
mod load;
mod mechanisms;
mod overlap;
mod pairs;
mod remedies;
mod robot;
mod save;
mod shape;
mod soft_body;
mod starter;
mod surface;
mod survey;
mod tool;
mod visual;

pub use body::{Body, BodyDef, Weight, check_velocity, material};
pub(crate) use common::unit_rotation;
pub use common::{Names, RotationDef, check_name};
pub use compile::{DEFAULT_RATE, Scene};
pub use description::SceneDef;
pub use drawing::Drawing;
pub use fit::{FitDef, Overlap, relative_pose};
pub use fixture::{
    Fixture, FixtureDef, FixtureType, RegionDef, RegionType, effects_on, keep_out_edit,
};

pub use joint::axis::{AXES, Axis, AxisDef, GearingDef, UNLIMITED};
pub use joint::definition::JointDef;
pub use joint::model::{Joint, JointType, check_joint, free_axes, main_axis, mechanism_joints};
pub use library::MAX_SCENE_TRIANGLES;
#[cfg(any(test, fuzzing))]
pub(crate) use load::check_text;
pub use load::explain_refusal;
pub use overlap::Outcome;
pub use remedies::Remedies;
#[cfg(any(test, fuzzing))]
pub(crate) use robot::is_urdf;
pub use shape::{Outline, ShapeDef, ShapeType};
pub use starter::Starter;
pub use surface::{Geometry, Source};
pub use survey::{Finding, MOST_FINDINGS, MechanismSummary, in_metres};
pub use tangere_engine::math::REACH;
pub use tool::{Tool, ToolDef};

/// The JSON Schema of a scene file, for editors. A test keeps it in step with the definitions.
pub const SCHEMA: &str = include_str!("../../../../config/scene.schema.json");

#[cfg(test)]
mod tests;
