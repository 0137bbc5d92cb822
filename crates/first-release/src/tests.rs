//! The parts of the first release's state that its stored recording lacks, in that release's layout.

use serde_json::{Value, json};

use super::*;

fn pose(z: f64) -> Value {
    json!({ "rotation": [0.6, 0.0, 0.0, 0.8], "translation": [0.0, 0.0, z] })
}

fn gains(stiffness: f64) -> Value {
    json!({ "stiffness": stiffness, "damping": 1.0, "angular_stiffness": 2.0, "angular_damping": 3.0 })
}

fn body(motion: &str) -> Value {
    let (zero, material) = (
        [0.0; 3],
        json!({ "friction": 0.1, "static_friction": 0.2, "restitution": 0.3 }),
    );
    let still = json!({ "linear": zero, "angular": zero });
    let mass = json!({ "mass": 2.0, "centre": zero, "inertia": vec![1.0; 9] });
    json!({
        "model": { "shape": 7, "motion": motion, "pose": pose(0.0), "velocity": still, "mass": mass, "material": material },
        "state": { "pose": pose(0.5), "velocity": still, "asleep": true },
        "material": material, "placements": 2,
        "load": { "force": [4.0, 0.0, 0.0], "torque": zero }, "drive": { "Target": [pose(1.0), 0.25] },
    })
}

fn pad(bearer: Value) -> Value {
    let zero = [0.0; 3];
    json!({
        "bearer": bearer, "point": zero, "anchor": zero, "force": zero, "velocity": zero,
        "stiffness": 50.0, "damping": 1.0, "radius": 0.01, "hold": "Bond",
    })
}

#[test]
fn joints_drives_loads_lent_gains_ignored_pairs_and_tissue_come_through() {
    let axis = json!({
        "start": null, "limits": [-1.0, 9.0], "stiffness": 0.0, "rest": 0.0, "damping": 0.0, "friction": 0.0,
        "motor": { "position": null, "velocity": 6.0, "effort": 5.0 },
        "gearing": { "joint": 3, "axis": 0, "ratio": -2.0, "offset": 0.0 },
    });
    let joint = json!({
        "model": { "bodies": [null, 0], "frames": [pose(0.0), pose(0.0)], "axes": [null, null, null, axis, null, null], "collides": false },
        "state": { "positions": [0.0, 0.0, 0.0, 7.0, 0.0, 0.0] },
    });
    let pads = [
        json!({ "Body": [0, 1] }),
        json!({ "Body": [0, 2] }),
        json!({ "Grasp": [48, 1] }),
    ]
    .map(pad);
    let grip = json!({ "body": 0, "anchor": pose(0.0), "order": "First", "gains": gains(100.0), "weight_compensation": 1.0 });
    let state = json!({
        "bodies": [4096, [body("Dynamic"), body("Kinematic")]], "grips": [64, [grip]],
        "neighbours": { "ignored": { "pairs": [[0, 1]], "awaiting": [[[0, 1], false]] } },
        "pads": { "period": 0.01, "sets": [[], pads.clone().map(|pad| json!({ "pad": pad }))] },
        "joints": { "slots": [joint] }, "gravity": [0.0, 0.0, -9.0], "skin": 1e-5,
    });
    let holder = json!({
        "intent": { "tool": 0, "gains": gains(100.0), "grab": null, "displacements": 0 },
        "grab_serial": 0, "grab": { "offset": pose(0.0) }, "loan": { "scene": gains(900.0) },
    });
    let engine = json!({ "world": { "state": state }, "holders": [holder], "retunings": [48, []] });
    let answer = rmp_serde::to_vec(&json!({ "pads": pads, "failed": false })).unwrap();
    let world = world(&rmp_serde::to_vec(&engine).unwrap()).unwrap();
    assert!(world.ignored[0].until_apart && world.tissue_step_seconds == 0.01);
    let patches = [world.patches, patches(&answer)].map(|it| it.unwrap().patches.len());
    assert_eq!(patches, [1, 2]);
    let edits = Vec::from_iter(world.edits.into_iter().filter_map(|it| it.edit));
    let [
        _,
        Kind::Body(body),
        Kind::Load(load),
        _,
        Kind::Target(target),
        Kind::Joint(joint),
        Kind::Tool(_),
        Kind::Tuning(tuning),
    ] = &edits[..]
    else {
        panic!("{edits:?}");
    };
    let state = body.state.as_ref().unwrap();
    assert_eq!(
        (state.position[2], &state.orientation[..]),
        (0.5, &[0.8, 0.6, 0.0, 0.0][..])
    );
    assert_eq!((load.force.unwrap().x, target.seconds), (4.0, 0.25));
    let (axis, settings) = (&joint.axes[0], joint.axes[0].settings.as_ref().unwrap());
    assert_eq!(
        (axis.position, axis.follows_joint, settings.axis()),
        (Some(7.0), 3, proto::Axis::TurnX)
    );
    assert_eq!(settings.follows.as_ref().unwrap().axis(), proto::Axis::X);
    assert_eq!(tuning.gains.unwrap().gains.unwrap().stiffness, Some(900.0));
}
