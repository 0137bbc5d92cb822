//! A scene means the same, and is refused for the same reasons, in a file and over gRPC.

use tangere_engine::math::Vector;
use tangere_proto::add_body::{Surface, Weight};
use tangere_proto::edit::Edit as Asked;
use tangere_proto::shape::Shape as Solid;
use tangere_proto::*;
use tangere_scene::scene::Scene;
use tonic::Status;

use super::describe;
use super::edit_batch::plan;
use crate::server::catalog::Catalog;

const EMPTY: &str = "version = 1\nskin = 1e-4\n";
const LINKS: &str = "
body = [
    { name = 'a', motion = 'dynamic', shape = { type = 'sphere', radius = 0.01 } },
    { name = 'b', motion = 'dynamic', shape = { type = 'sphere', radius = 0.01 }, position = [0, 1, 0] },
]
tool = [{ name = 'a', body = 'a' }]
[[joint]]
name = 'first'
type = 'hinge'
parent = 'world'
child = 'a'
";

fn from_file(text: &str) -> Result<Catalog, String> {
    let scene = Scene::parse(&format!("{EMPTY}{text}"), "scene.toml");
    Ok(Catalog::new(&scene.map_err(|it| it.to_string())?, 1e-3))
}

/// Without the surfaces' serial numbers, which no two scenes share.
fn description(catalog: &Catalog) -> SceneDescription {
    let mut scene = describe::catalog(catalog);
    scene
        .bodies
        .iter_mut()
        .for_each(|it| (it.surface, it.drawing) = (0, 0));
    scene
}

fn edited(text: &str, edit: Asked) -> Result<Catalog, Status> {
    let (catalog, edit) = (from_file(text).unwrap(), Some(edit));
    let mut batch_poses = super::joints::BatchPoses::default();
    let poses = catalog.bodies().map(|(id, it)| (id, it.model.pose));
    batch_poses.poses.extend(poses);
    Ok(plan(&catalog, &Default::default(), batch_poses, &[Edit { edit }])?.0)
}

/// Adds to the scene `start` by both routes. `refusal` is a phrase of the cause, if both must refuse.
#[track_caller]
fn assert_agree(start: &str, table: &str, edit: Asked, refusal: Option<&str>) {
    match (
        from_file(&format!("{start}{table}")),
        edited(start, edit),
        refusal,
    ) {
        (Ok(file), Ok(live), None) => {
            assert_eq!(description(&file), description(&live), "{table}");
            for ((_, file), (_, live)) in file.bodies().zip(live.bodies()) {
                let (file, live) = (&file.model, &live.model);
                assert_eq!((file.mass, file.pose), (live.mass, live.pose), "{table}");
                assert_eq!(
                    file.shape.mesh().vertices,
                    live.shape.mesh().vertices,
                    "{table}"
                );
            }
        }
        (Err(file), Err(live), Some(phrase)) => {
            assert!(file.contains(phrase), "{file}");
            assert!(live.message().contains(phrase), "{live}");
        }
        (file, live, _) => panic!("{table}: {:?} but {:?}", file.err(), live.err()),
    }
}

fn vector(x: f64, y: f64, z: f64) -> Option<Vector3> {
    Some(Vector::new(x, y, z).into())
}

fn shape(solid: Solid) -> Shape {
    Shape { shape: Some(solid) }
}

fn body(solid: Solid) -> AddBody {
    AddBody {
        name: "a".into(),
        surface: Some(Surface::Shape(shape(solid))),
        motion: Motion::Dynamic.into(),
        ..AddBody::default()
    }
}

#[test]
fn every_shape_is_the_same_by_either_route() {
    let triangle = |low: f64, high: f64| Outline {
        corners: [(low, low), (high, low), (low, high)]
            .map(|(x, y)| Corner { x, y })
            .into(),
    };
    let rod = |radius| Rod {
        radius,
        length: 0.5,
    };
    let thread = |pitch| ScrewThread {
        diameter: 0.016,
        pitch,
        length: 0.01,
        sides: Some(12),
    };
    let gear = |bore| GearShape {
        teeth: 12,
        module: 0.002,
        length: 0.01,
        bore,
        backlash: Some(2e-4),
    };
    let row = |solid, step| {
        let pose = Some(Pose {
            position: vector(0.0, 0.0, 1.0),
            orientation: None,
        });
        let (shape, count) = (Some(shape(solid)), Some(3));
        Solid::Group(ShapeGroup {
            parts: vec![ShapePart {
                shape,
                pose,
                count,
                step,
            }],
        })
    };
    let threaded = "diameter = 0.016, length = 0.01, sides = 12";
    let toothed = "'gear', teeth = 12, module = 0.002, length = 0.01, backlash = 2e-4";
    let parts = "'group', parts = [{ position = [0, 0, 1], count = 3, length = 0.5, radius = 0.1";
    for (keys, solid, refusal) in [
        (
            "'box', size = [1, 2, 3]",
            Solid::BoxSize(vector(1.0, 2.0, 3.0).unwrap()),
            None,
        ),
        ("'sphere', radius = 0", Solid::SphereRadius(0.0), None),
        (
            "'sphere', radius = -1",
            Solid::SphereRadius(-1.0),
            Some("from 0 to 10000 m"),
        ),
        (
            "'capsule', radius = 0.1, length = 0.5",
            Solid::Capsule(rod(0.1)),
            None,
        ),
        (
            "'cylinder', radius = 0, length = 0.5",
            Solid::Cylinder(rod(0.0)),
            Some("from 1e-6"),
        ),
        (
            "'plane', size = 2",
            Solid::PlaneSize(2.0),
            Some("always static"),
        ),
        (
            "'revolve', profile = [[1, 1], [2, 1], [1, 2]], sides = 5",
            Solid::Revolve(RevolvedShape {
                profile: Some(triangle(1.0, 2.0)),
                sides: Some(5),
            }),
            None,
        ),
        (
            "'extrude', outline = [[0, 0], [9, 0], [0, 9]], holes = [[[1, 1], [2, 1], [1, 2]]], length = 3",
            Solid::Extrude(ExtrudedShape {
                outline: Some(triangle(0.0, 9.0)),
                holes: vec![triangle(1.0, 2.0)],
                length: 3.0,
            }),
            None,
        ),
        (
            &format!("{toothed}, bore = 0.005"),
            Solid::Gear(gear(Some(0.005))),
            None,
        ),
        (
            &format!("{toothed}, bore = 1"),
            Solid::Gear(gear(Some(1.0))),
            Some("`bore` must be"),
        ),
        (
            &format!("'bolt', {threaded}, pitch = 0.002"),
            Solid::Bolt(thread(0.002)),
            None,
        ),
        (
            &format!("'bolt', {threaded}, pitch = 1"),
            Solid::Bolt(thread(1.0)),
            Some("to 0.008 m"),
        ),
        (
            &format!("'nut', {threaded}, pitch = 0.002, width = 0.03, clearance = 1e-4"),
            Solid::Nut(NutShape {
                thread: Some(thread(0.002)),
                width: Some(0.03),
                clearance: Some(1e-4),
            }),
            None,
        ),
        (
            &format!("{parts}, type = 'cylinder', step = [1, 0, 0] }}]"),
            row(Solid::Cylinder(rod(0.1)), vector(1.0, 0.0, 0.0)),
            None,
        ),
        (
            &format!("{parts}, type = 'cylinder' }}]"),
            row(Solid::Cylinder(rod(0.1)), None),
            Some("no `step`"),
        ),
        (
            &format!("{parts}, type = 'capsule' }}]"),
            row(Solid::Capsule(rod(0.1)), None),
            Some("cannot hold"),
        ),
    ] {
        let table =
            format!("[[body]]\nname = 'a'\nmotion = 'dynamic'\nshape = {{ type = {keys} }}");
        assert_agree("", &table, Asked::AddBody(body(solid)), refusal);
    }
}

#[test]
fn a_body_weighs_the_same_by_either_route() {
    let inertia = |zz| {
        Some(Inertia {
            xx: 2.0,
            yy: 3.0,
            zz,
            xy: 0.1,
            xz: 0.2,
            yz: 0.3,
        })
    };
    let (mass, centre) = (Some(Weight::Mass(5.0)), vector(0.1, 0.2, 0.3));
    for (keys, weight, centre_of_mass, inertia, refusal) in [
        ("", None, None, None, None),
        (
            "mass = 5\ncentre_of_mass = [0.1, 0.2, 0.3]",
            mass,
            centre,
            None,
            None,
        ),
        (
            "mass = 5\ninertia = [2, 3, 4, 0.1, 0.2, 0.3]",
            mass,
            None,
            inertia(4.0),
            None,
        ),
        (
            "mass = 5\ninertia = [2, 3, 9, 0.1, 0.2, 0.3]",
            mass,
            None,
            inertia(9.0),
            Some("a real body"),
        ),
        (
            "centre_of_mass = [0.1, 0.2, 0.3]",
            None,
            centre,
            None,
            Some("goes with a `mass`"),
        ),
    ] {
        let table = format!(
            "tool = [{{ name = 'a', body = 'a', order = 'first' }}]
            [[body]]\nname = 'a'\nmotion = 'dynamic'\nshape = {{ type = 'sphere', radius = 1 }}\n{keys}"
        );
        let tool = Some(Order::First.into());
        let add = AddBody {
            weight,
            centre_of_mass,
            inertia,
            tool,
            ..body(Solid::SphereRadius(1.0))
        };
        assert_agree("", &table, Asked::AddBody(add), refusal);
    }
}

#[test]
fn a_joint_is_the_same_by_either_route() {
    let along = |axis: JointAxis| Joint {
        axes: vec![axis],
        ..Joint::default()
    };
    let follows = |joint: &str, ratio, ratio_is_zero| {
        let follows = Some(Gearing {
            joint: joint.into(),
            ratio,
            ratio_is_zero,
            ..Gearing::default()
        });
        along(JointAxis {
            follows,
            ..JointAxis::default()
        })
    };
    let pitched = Joint {
        pitch: Some(0.01),
        ..Joint::default()
    };
    let driven = along(JointAxis {
        axis: Axis::Y.into(),
        upper: Some(1.0),
        damping: 2.0,
        motor: Some(Motor {
            position: Some(0.5),
            ..Motor::default()
        }),
        ..JointAxis::default()
    });
    use JointType::{Hinge, Screw};
    for (kind, keys, joint, refusal) in [
        (
            Hinge,
            "follows = { joint = 'first' }",
            follows("first", 0.0, false),
            None,
        ),
        (
            Hinge,
            "follows = { joint = 'first', ratio = 0 }",
            follows("first", 0.0, true),
            None,
        ),
        (
            Hinge,
            "follows = { joint = 'first', ratio = -2 }",
            follows("first", -2.0, false),
            None,
        ),
        (
            Hinge,
            "follows = { joint = 'frist' }",
            follows("frist", 0.0, false),
            Some("did you mean `first`?"),
        ),
        (
            Hinge,
            "follows = { joint = 'second' }",
            follows("second", 0.0, false),
            Some("another axis"),
        ),
        (
            Hinge,
            "y = { limits = [-1e9, 1], damping = 2, motor_position = 0.5 }",
            driven,
            None,
        ),
        (
            Hinge,
            "pitch = 0.01",
            pitched.clone(),
            Some("`pitch` is for a screw"),
        ),
        (Screw, "pitch = 0.01", pitched, None),
        (Screw, "", Joint::default(), Some("no `pitch`")),
    ] {
        let table = format!(
            "[[joint]]\nname = 'second'\ntype = '{kind:?}'\nparent = 'world'\nchild = 'b'\n{keys}"
        );
        let (name, parent, child) = ("second".into(), "world".into(), "b".into());
        let joint = Joint {
            name,
            parent,
            child,
            r#type: kind.into(),
            ..joint
        };
        assert_agree(LINKS, &table, Asked::SetJoint(joint), refusal);
    }
}

#[test]
fn whatever_a_file_describes_can_be_sent_back_unchanged() {
    let text = "
[[joint]]
name = 'second'
type = 'planar'
parent = 'a'
child = 'b'
follows = { joint = 'first', ratio = 0 }
y = { limits = [-1, 1], stiffness = 3, rest_position = 0.1, friction = 4, motor_effort = 5 }
[[fixture]]
name = 'lane'
type = 'line'
position = [1, 2, 3]
direction = [1, 1, 0]
tools = ['a', 'a']
[[fixture]]
name = 'shake'
type = 'vibration'
amplitude = 1
frequency = 9
region = { type = 'capsule', start = [0, 0, 0], end = [1, 0, 0], radius = 2 }";
    let text = format!("{LINKS}{text}");
    let described = description(&from_file(&text).unwrap());
    let joints = described.joints.iter().cloned().map(Asked::SetJoint);
    let fixtures = described.fixtures.iter().cloned().map(Asked::SetFixture);
    for edit in joints.chain(fixtures) {
        assert_eq!(description(&edited(&text, edit).unwrap()), described);
    }
}
