use std::f64::consts::FRAC_PI_2;

use tangere_engine::math::{Rotation, Vector, Wrench};
use tangere_engine::world::{BodyId, Edit, JointId};

use crate::import::InputError;
use crate::scene::Scene;

const MESHES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/meshes");
const MASS: &str = r#"<inertial><origin xyz="0.1 0 0"/><mass value="1"/>
    <inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial>"#;

/// A robot of the link `base` and these `elements`, in a scene that goes on with `more`.
fn load(elements: &str, more: &str) -> Result<Scene, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let urdf = format!("<robot version='1.1'><link name='base'/>\n{elements}</robot>");
    std::fs::write(folder.path().join("r.urdf"), urdf).unwrap();
    let text = format!("version = 1\n[[robot]]\nurdf = 'r.urdf'\n{more}");
    Scene::parse(&text, folder.path().join("scene.toml"))
}

/// A link, and a joint of the same name that turns it about y on `base`.
fn arm(name: &str, link: &str, joint: &str) -> String {
    format!(
        "<link name='{name}'>{MASS}{link}</link><joint name='{name}' type='revolute'>
        <parent link='base'/><child link='{name}'/><axis xyz='0 1 0'/>{joint}
        <limit lower='0' upper='0.8'/></joint>"
    )
}

fn solid(geometry: &str) -> String {
    format!("<collision><geometry>{geometry}</geometry></collision>")
}

#[test]
fn meshes_stand_and_are_scaled_as_in_rviz() {
    let folder = tempfile::tempdir().unwrap();
    let y_up = folder.path().join("box.DAE");
    let text = std::fs::read_to_string(format!("{MESHES}/box.dae")).unwrap();
    std::fs::write(&y_up, text.replace("Z_UP", "Y_UP")).unwrap();
    for (file, scale, size) in [
        (format!("{MESHES}/box.dae"), "", [0.01, 0.02, 0.03]),
        (y_up.display().to_string(), "1 1 10", [0.01, 0.02, 0.3]),
        (format!("{MESHES}/box.glb"), "1 1 0.1", [1.0, 3.0, 0.2]),
        (format!("{MESHES}/box.3mf"), "0.1 0.1 0.1", [0.1, 0.2, 0.3]),
    ] {
        let mesh = solid(&format!("<mesh filename='{file}' scale='{scale}'/>"));
        let scene = load(&arm("arm", &mesh, ""), "").unwrap();
        let [low, high] = scene.model().bodies[0].shape.mesh().bounds();
        assert!((high - low - Vector::from(size)).norm() < 1e-12, "{file}");
    }
}

#[test]
fn a_mimic_follows_its_leader_past_its_own_limits() {
    let follower = arm("b", "", "<mimic joint='a' multiplier='-1'/>");
    let scene = load(&(arm("a", "", "") + &follower), "").unwrap();
    let mut world = scene.start(1e-3).unwrap();
    // With the follower's weight against it, the leader needs a push.
    let torque = Wrench {
        force: Vector::zeros(),
        torque: Vector::y(),
    };
    let push = Edit::Load(BodyId(0), torque);
    world.apply(&mut [push]).unwrap();
    (0..1000).for_each(|_| _ = world.step());
    let angles = [0, 1].map(|slot| world.joint(JointId(slot)).unwrap().positions[3]);
    assert!(
        (angles[0] - 0.8).abs() + (angles[1] + 0.8).abs() < 1e-3,
        "{angles:?}"
    );
}

#[test]
fn what_physics_never_uses_may_be_half_written() {
    let clean = load(&arm("arm", "", ""), "").unwrap();
    let link = "<visual/><visual><material><texture/><color rgba='${red}'/></material></visual>";
    let joint =
        "<safety_controller/><calibration rising='?'/><mimic joint=''/><origin xyz=''/><dynamics/>";
    let beside = "<material/><transmission><joint/></transmission><xacro:property name='a'/>
        <gazebo><sensor:camera/><xacro:plugin/>this & that</gazebo>";
    let scene = load(&(arm("arm", link, joint) + beside), "").unwrap();
    assert_eq!(
        (scene.bodies(), scene.joints()),
        (clean.bodies(), clean.joints())
    );
    assert_eq!(scene.warnings(), [""; 0]);
    let fixed = arm("arm", "", "<axis xyz='0'/><limit lower='?'/>").replace("revolute", "fixed");
    assert!(load(&fixed, "").unwrap().joints().is_empty());
}

#[test]
fn an_origin_may_have_a_quaternion() {
    let scene = load(&arm("arm", "", "<origin quat_xyzw='0 0 1 1'/>"), "").unwrap();
    let quarter = Rotation::new(Vector::z() * FRAC_PI_2);
    assert!(scene.bodies()[0].pose.rotation.angle_to(&quarter) < 1e-7);
}

#[test]
fn xacro_is_refused_wherever_it_could_hide_something() {
    for elements in [
        "<xacro:arm/>".to_owned(),
        "<include filename='arm.xacro'/>".to_owned(),
        arm("arm", "<xacro:inertia_of_box/>", ""),
        arm("${side}_arm", "", ""),
        arm("arm", "", "<origin rpy='0 0 ${pi}'/>"),
        arm("arm", &solid("<mesh filename='$(find arm)/arm.stl'/>"), ""),
    ] {
        let error = load(&elements, "").unwrap_err().to_string();
        assert!(
            error.contains("r.urdf, line") && error.contains("xacro robot"),
            "{error}"
        );
    }
}

#[test]
fn what_is_assumed_in_place_of_a_limit_or_a_shape_is_said() {
    let arms = arm("a", "", "<limit lower='0' upper='0'/>") + &arm("b", "", "<limit/>");
    let warnings = load(&(arms + &arm("c", "<collision/>", "")), "")
        .unwrap()
        .warnings();
    assert!(warnings[0].contains("`c` has an empty"), "{warnings:?}");
    assert!(warnings[1].contains("freely: `a`, `b`;"), "{warnings:?}");
}

#[test]
fn a_mimic_of_no_joint_moves_by_itself_within_its_limits() {
    let scene = load(&arm("a", "", "<mimic joint='gone'/>"), "").unwrap();
    let turn = scene.joints()[0].model.axes[3].unwrap();
    assert_eq!((turn.gearing, turn.limits), (None, [0.0, 0.8]));
    assert!(scene.warnings()[0].contains("unknown joint `gone`"));
}

#[test]
fn only_the_links_of_one_robot_that_overlap_at_its_start_are_spared() {
    let block = |size| solid(&format!("<box size='{size}'/>"));
    let arms = [
        arm("a", &block("0.1 0.1 0.1"), ""),
        arm(
            "crossing",
            &block("0.02 0.02 0.2"),
            "<origin xyz='0.03 0 0'/>",
        ),
        arm("inside", &block("0.01 0.01 0.01"), ""),
        arm("near", &block("0.1 0.1 0.1"), "<origin xyz='0 0.101 0'/>"),
    ]
    .concat();
    let scene = load(&arms, "").unwrap();
    scene.start(1e-3).unwrap();
    let [warning] = &scene.warnings()[..] else {
        panic!("{:?}", scene.warnings());
    };
    assert!(
        warning.ends_with("collide: `a` and `crossing`, `a` and `inside`"),
        "{warning}"
    );
    assert!(
        scene
            .model()
            .ignored
            .iter()
            .map(|it| it.until_apart)
            .eq([false; 2])
    );

    let listed = load(&arms, "[[ignore]]\nbodies = ['crossing', 'a']").unwrap();
    assert!(!listed.remedies().always_ignores(["a", "crossing"]));
    let twice = "[[robot]]\nurdf = 'r.urdf'\nprefix = 'other '\nposition = [0.02, 0.02, 0.02]";
    assert!(load(&arms, twice).unwrap().start(1e-3).is_err());
}

#[test]
fn a_link_is_drawn_by_its_visuals_in_their_colours() {
    let visuals = format!(
        "<visual><origin xyz='1 0 0'/><geometry><mesh filename='{MESHES}/box.dae' scale='-1 1 1'/></geometry><material name='red'/></visual>
        <visual><geometry><box size='0.1 0.1 0.1'/></geometry></visual>"
    );
    let red = "<material name='red'><color rgba='1 0 0 1'/></material>";
    let scene = load(&(arm("arm", &visuals, "") + red), "").unwrap();
    let drawing = crate::scene::Drawing::of_visuals(&scene.bodies()[0]).unwrap();
    assert_eq!(
        drawing.colours,
        [[[255, 0, 0]; 24], [[180; 3]; 24]].concat()
    );
    let volume: f64 = drawing
        .mesh
        .faces()
        .map(|[a, b, c]| a.cross(&b).dot(&c) / 6.0)
        .sum();
    assert!(
        (volume - 1e-3 - 6e-6).abs() < 1e-12 && drawing.mesh.bounds()[1].x > 0.99,
        "{volume}"
    );
}
