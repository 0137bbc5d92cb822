//! Tests that every kind of edit reaches the replica.

use tangere_proto::DeviceState;

use super::*;

fn remove(name: &str) -> Edit {
    let body = name.to_owned();
    Edit::RemoveBody(proto::RemoveBody { body })
}

#[test]
fn a_wall_that_is_removed_fades_and_one_that_is_reset_comes_back() {
    let scene = scene(&slab("static"));
    let mut trial = Trial::pressing(&scene, RIGID, troubled(0.2));
    trial.simulation.edit([remove("slab")]);
    trial.rest(0.8);
    assert!(trial.force().norm() < 1e-6);
    trial.simulation.reset(&scene);
    let mut highest = 0.0_f64;
    trial.watch(trial.aim, 2.0, |it, _| {
        highest = highest.max(it.positions("cube")[1].z)
    });
    assert_near(highest, RUN_UP, 1e-3);
    assert_near(trial.force().z, 2.0, 0.1);
    trial.assert_agreed("cube", 1e-4);
    assert!(trial.steepest < 0.7, "{} N", trial.steepest);
}

#[test]
fn gains_friction_and_pauses_follow_the_server() {
    let mut trial = Trial::pressing(&scene(&slab("static")), RIGID, steady(0.05));
    let rough = |name: &str| {
        let mut material = proto::Material::default();
        material.friction.replace(0.5);
        let (body, material) = (name.to_owned(), Some(material));
        Edit::SetMaterial(proto::SetMaterial { body, material })
    };
    let mut tune = proto::TuneTool::default();
    tune.gains.get_or_insert_default().stiffness = Some(trial.simulation.stiffness() / 2.0);
    tune.tool.push_str("hand");
    (trial.simulation).edit([rough("slab"), rough("cube"), Edit::TuneTool(tune)]);
    trial.rest(0.1);
    trial.simulation.revise("hand");
    trial.rest(0.7);
    assert_near(trial.force().z, 1.0, 0.05);
    trial.travel(trial.aim + Vector::x() * 0.01, 0.5);
    assert_near(trial.force().x, -0.5, 0.15);

    trial.simulation.pause(true);
    trial.rest(0.3);
    assert!(trial.says(Reason::WorldPaused) && trial.force().norm() == 0.0);
    trial.simulation.pause(false);
    trial.rest(1.1);
    assert_eq!(trial.feedback.state(), DeviceState::Enabled);
    assert_near(trial.force().z, 1.0, 0.05);
}

#[test]
fn a_load_and_gravity_are_felt_through_a_box() {
    let lid = "{ name = 'lid', shape = { type = 'box', size = [0.01, 0.01, 0.01] }, \
               motion = 'dynamic', position = [0, 0, 0.1351], mass = 0.1 },";
    let mut trial = Trial::relayed(&scene(lid), RIGID, steady(0.2));
    trial.rest(0.3);
    assert_near(trial.force().z, -0.981, 0.05);
    let (body, force, torque) = ("lid".to_owned(), Some(up(-1.0).into()), None);
    let (wrench, gravity) = (Some(proto::Wrench { force, torque }), Some(up(-5.0).into()));
    trial.simulation.edit([
        Edit::ApplyWrench(proto::ApplyWrench { body, wrench }),
        Edit::SetGravity(proto::SetGravity { gravity }),
    ]);
    trial.rest(0.8);
    assert_near(trial.force().z, -1.5, 0.05);
}

#[test]
fn a_fixture_that_is_added_is_felt_and_guards_the_servers_tool() {
    let mut trial = Trial::relayed(&scene(""), RIGID, troubled(0.2));
    let half_space = proto::region::Shape::HalfSpace(proto::Plane {
        position: Some(up(0.09).into()),
        normal: Some(up(1.0).into()),
    });
    let (shape, name) = (Some(half_space), "below".to_owned());
    trial.simulation.edit([Edit::SetFixture(proto::Fixture {
        name,
        effect: Some(proto::fixture::Effect::KeepOut(proto::Region { shape })),
        ..Default::default()
    })]);
    trial.rest(0.5);
    trial.simulation.revise("hand");
    trial.rest(0.5);
    trial.travel(up(0.099), 0.2);
    trial.rest(0.8);
    assert_near(trial.force().z, trial.simulation.stiffness() * 0.001, 0.1);
    assert_near(trial.positions("cube")[0].z, 0.1, 1e-4);
}

#[test]
fn pairs_that_the_server_ignores_pass_through_each_other_however_many_there_are() {
    let body = |name: &str, x: f64, z: f64| {
        let shape = "shape = { type = 'box', size = [0.04, 0.04, 0.04] }";
        format!("{{ name = '{name}', {shape}, position = [{x}, 0, {z}] }},")
    };
    let crowd = Vec::from_iter((10..370).map(|index| index.to_string()));
    let far = String::from_iter(crowd.iter().map(|it| body(it, it.parse().unwrap(), 0.0)));
    let scene = parse(&format!(
        "body = [{far}{}{}
            {{ name = 'cube', shape = {{ type = 'box', size = [0.02, 0.02, 0.02] }}, \
               motion = 'dynamic', position = [0, 0, {RUN_UP}] }}]
        tool = [{{ name = 'hand', body = 'cube', order = 'first' }}]
        ignore = [{{ bodies = ['cube', 'socket'] }}, {{ bodies = ['cube', 'ghost'], when = 'always' }},
                  {{ bodies = {crowd:?}, when = 'always' }}]",
        body("socket", 0.0, RUN_UP - 0.02),
        body("ghost", 0.0, RUN_UP + 0.04),
    ));
    let mut trial = Trial::relayed(&scene, RIGID, steady(0.2));
    assert!(trial.strongest(up(RUN_UP + 0.05), 0.5) < 1e-6);
    trial.travel(up(RUN_UP + 0.009), 0.5);
    for _ in 0..2 {
        trial.rest(1.5);
        assert_near(trial.force().z, trial.simulation.stiffness() * 0.00101, 0.1);
        trial.assert_agreed("cube", 1e-5);
        trial.simulation.reconnect();
    }
}

#[test]
fn a_relayed_hand_leaves_the_next_tool_in_its_slot_alone_and_takes_up_its_namesake() {
    let tool = |name: &str, position| {
        let Edit::AddBody(mut body) = add(name, proto::Motion::Dynamic, [0.02; 3], position) else {
            unreachable!()
        };
        body.tool = Some(proto::Order::First.into());
        Edit::AddBody(body)
    };
    let mut trial = Trial::pressing(&scene(&slab("static")), RIGID, steady(0.05));
    let aside = Vector::new(0.2, 0.0, 0.1);
    trial
        .simulation
        .edit([remove("cube"), tool("other", aside)]);
    trial.rest(1.0);
    assert!(trial.says(Reason::NothingHeld) && trial.force() == Vector::zeros());
    trial.simulation.edit([tool("hand", up(RUN_UP))]);
    // Until the relay's device has noticed the new tool, the server must not move it.
    trial.rest(0.5);
    assert_eq!(trial.positions("hand"), [up(RUN_UP); 2]);
    trial.simulation.revise("hand");
    trial.rest(2.5);
    assert_near(trial.force().z, 2.0, 0.1);
    trial.assert_agreed("hand", 1e-4);
    assert_eq!(trial.positions("other"), [aside; 2]);
    assert!(trial.steepest < 0.5, "{} N", trial.steepest);
}
