//! What the delay study's hand presses on: each is a tool that starts at `RUN_UP` and stops at z = 0.

use std::fmt::Write;

use tangere_scene::scene::Scene;

/// How far above its stop the tool starts, in m.
pub(crate) const RUN_UP: f64 = 0.12;

const SLAB: &str = "{ name = 'slab', shape = { type = 'box', size = [4, 4, 0.1] }, \
                    position = [0, 0, -0.06001], friction = 0 },";
/// From a door's hinge to its handle, in m.
const DOOR: f64 = 0.8;
const SHOULDER: [f64; 3] = [-0.5, 0.0, 0.15];
const ELBOW: [f64; 3] = [-0.3, 0.0, 0.5];
const WRIST: [f64; 3] = [0.0, 0.0, 0.25];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Subject {
    /// A cube on a slab
    Wall,
    /// A door, held by its handle and shut against its hinge's limit
    Door,
    /// The same cube and slab, at the end of a seven-axis arm
    Arm,
}

impl Subject {
    /// `gains` are more keys for the tool `hand`, each after a comma.
    pub(crate) fn scene(self, gains: &str) -> Scene {
        let (bodies, joints) = match self {
            Self::Wall => (SLAB.to_owned(), String::new()),
            Self::Door => (String::new(), hinge()),
            Self::Arm => arm(),
        };
        let shape = match self {
            Self::Door => format!(
                "{{ type = 'group', parts = [{{ type = 'box', size = [0.4, {DOOR}, 0.02], position = [0, {}, 0] }}] }}",
                -DOOR / 2.0
            ),
            _ => "{ type = 'box', size = [0.02, 0.02, 0.02] }".to_owned(),
        };
        let text = format!(
            "version = 1\nskin = 1e-5\njoint = [{joints}]
            body = [{bodies} {{ name = 'held', shape = {shape}, motion = 'dynamic', position = [0, 0, {RUN_UP}] }}]
            tool = [{{ name = 'hand', body = 'held', order = 'first'{gains} }}]"
        );
        Scene::parse(&text, "study.toml").expect("the study's scene is valid")
    }
}

/// It is level with the middle of the handle's arc, which so ends straight below its start.
fn hinge() -> String {
    let (height, shut) = (RUN_UP / 2.0, -2.0 * (RUN_UP / 2.0).atan2(DOOR));
    format!(
        "{{ name = 'hinge', type = 'hinge', parent = 'world', child = 'held', \
         anchor = [0, -{DOOR}, {height}], axis = [1, 0, 0], limits = [{shut}, 1] }}"
    )
}

/// The slab and six links, and seven hinges: three at the shoulder, one at the elbow and three at the wrist.
fn arm() -> (String, String) {
    let along = |from: [f64; 3], to: [f64; 3]| [0, 1, 2].map(|it| to[it] - from[it]);
    let (y, z) = ([0.0, 1.0, 0.0], [0.0, 0.0, 1.0]);
    let hinges = [
        (SHOULDER, z),
        (SHOULDER, y),
        (SHOULDER, along(SHOULDER, ELBOW)),
        (ELBOW, y),
        (WRIST, along(ELBOW, WRIST)),
        (WRIST, y),
        (WRIST, z),
    ];
    let names = ["world", "1", "2", "3", "4", "5", "6", "held"];
    let (mut bodies, mut joints) = (SLAB.to_owned(), String::new());
    for (index, (anchor, axis)) in hinges.into_iter().enumerate() {
        let (parent, child) = (names[index], names[index + 1]);
        let _ = write!(
            joints,
            "{{ name = '{child}', type = 'hinge', parent = '{parent}', child = '{child}', anchor = {anchor:?}, axis = {axis:?} }},"
        );
        if child != "held" {
            // Each link is a ball beside its hinge, clear of the others.
            let position = [anchor[0], 0.05 * (index % 4) as f64, anchor[2]];
            let _ = write!(
                bodies,
                "{{ name = '{child}', shape = {{ type = 'sphere', radius = 0.02 }}, motion = 'dynamic', position = {position:?} }},"
            );
        }
    }
    (bodies, joints)
}
