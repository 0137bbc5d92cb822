//! The messages of `proto/`, and short ways to write and read them.

pub use tangere_proto::*;

pub fn vector([x, y, z]: [f64; 3]) -> Option<Vector3> {
    Some(Vector3 { x, y, z })
}

pub fn parts(vector: Option<Vector3>) -> [f64; 3] {
    vector.map(|Vector3 { x, y, z }| [x, y, z]).unwrap()
}

/// Upright at this position.
pub fn at(position: [f64; 3]) -> Option<Pose> {
    let (w, x, y, z) = (1.0, 0.0, 0.0, 0.0);
    Some(Pose {
        position: vector(position),
        orientation: Some(Quaternion { w, x, y, z }),
    })
}

pub fn position(pose: Option<Pose>) -> [f64; 3] {
    parts(pose.unwrap().position)
}

pub fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2])
}

#[track_caller]
pub fn assert_near(found: [f64; 3], wanted: [f64; 3], tolerance: f64) {
    assert!(
        distance(found, wanted) <= tolerance,
        "{found:?} is not {wanted:?}"
    );
}

pub trait ReadFeedback {
    fn force(&self) -> [f64; 3];
    fn says(&self, reason: Reason) -> bool;
}

impl ReadFeedback for Feedback {
    fn force(&self) -> [f64; 3] {
        parts(self.wrench.unwrap().force)
    }

    fn says(&self, reason: Reason) -> bool {
        self.reasons().any(|it| it == reason)
    }
}

/// A 20 mm cube of 100 g.
pub fn cube(name: &str, motion: Motion, position: [f64; 3]) -> AddBody {
    AddBody {
        name: name.to_owned(),
        surface: vector([0.02; 3]).map(add_body::Surface::BoxSize),
        motion: motion.into(),
        pose: at(position),
        weight: Some(add_body::Weight::Mass(0.1)),
        ..AddBody::default()
    }
}

pub fn add(name: &str, motion: Motion, position: [f64; 3]) -> edit::Edit {
    edit::Edit::AddBody(cube(name, motion, position))
}

pub fn shaped(
    name: &str,
    motion: Motion,
    position: [f64; 3],
    surface: add_body::Surface,
) -> edit::Edit {
    edit::Edit::AddBody(AddBody {
        surface: Some(surface),
        ..cube(name, motion, position)
    })
}

pub fn remove(name: &str) -> edit::Edit {
    let body = name.to_owned();
    edit::Edit::RemoveBody(RemoveBody { body })
}

pub fn put(name: &str, position: [f64; 3]) -> edit::Edit {
    edit::Edit::MoveBody(MoveBody {
        body: name.to_owned(),
        pose: at(position),
        velocity: None,
    })
}

pub fn gravity(z: f64) -> edit::Edit {
    let gravity = vector([0.0, 0.0, z]);
    edit::Edit::SetGravity(SetGravity { gravity })
}

pub fn friction(name: &str, friction: f64) -> edit::Edit {
    edit::Edit::SetMaterial(SetMaterial {
        body: name.to_owned(),
        material: Some(Material {
            friction: Some(friction),
            ..Material::default()
        }),
    })
}

pub fn stiffness(tool: &str, stiffness: f64) -> edit::Edit {
    edit::Edit::TuneTool(TuneTool {
        tool: tool.to_owned(),
        gains: Some(Gains {
            stiffness: Some(stiffness),
            ..Gains::default()
        }),
        weight_compensation: None,
    })
}

pub fn push(name: &str, force: [f64; 3]) -> edit::Edit {
    edit::Edit::ApplyWrench(ApplyWrench {
        body: name.to_owned(),
        wrench: Some(Wrench {
            force: vector(force),
            torque: None,
        }),
    })
}

pub fn drive(name: &str, drive: drive_body::Drive) -> edit::Edit {
    let (body, drive) = (name.to_owned(), Some(drive));
    edit::Edit::DriveBody(DriveBody { body, drive })
}
