//! Fixtures mean the same in a file and over the API, offline and served.

use tangere::Scene;
use tonic::Code;

use crate::harness::device::{Device, tool};
use crate::harness::proto::fixture::Effect;
use crate::harness::proto::*;
use crate::harness::served::{REST, Served, WALL, assert_refused, eventually};
use crate::harness::{Folder, assert_mentions};

/// For the tool of `WALL`: a soft guide to y = 0, and a fence that stops the cube's middle at
/// x = 10 mm, since it rests a tenth of a skin in.
const FENCED: &str = r#"
[[fixture]]
name = "fence"
type = "keep_out"
tools = ["hand"]
region = { type = "half_space", position = [0.019999, 0, 0], normal = [-1, 0, 0] }

[[fixture]]
name = "lane"
type = "plane"
position = [0, 0, 0]
normal = [0, 1, 0]
stiffness = 400
"#;
const OTHER_TOOL: &str = r#"
[[body]]
name = "ball"
shape = { type = "sphere", radius = 0.005 }
motion = "dynamic"
position = [0, 0, 0.1]

[[tool]]
name = "other"
body = "ball"
order = "first"
stiffness = 1000
"#;
/// Against the fence, the guide and the floor at once.
const STRAYED: [f64; 3] = [0.013, 0.005, 0.008];
const FELT: [f64; 3] = [-3.0, -2.0, 2.01];

fn set(name: &str, effect: Effect) -> edit::Edit {
    edit::Edit::SetFixture(Fixture {
        name: name.to_owned(),
        tools: Vec::new(),
        effect: Some(effect),
    })
}

fn unset(name: &str) -> edit::Edit {
    let fixture = name.to_owned();
    edit::Edit::RemoveFixture(RemoveFixture { fixture })
}

fn towards(target: guide::Target) -> Effect {
    Effect::Guide(Guide {
        target: Some(target),
        ..Guide::default()
    })
}

fn point(position: [f64; 3]) -> Effect {
    towards(guide::Target::Point(vector(position).unwrap()))
}

fn within(shape: region::Shape) -> Region {
    Region { shape: Some(shape) }
}

#[tokio::test]
async fn a_file_gives_the_same_forces_offline_and_served_to_the_tools_that_it_names() {
    let scene = [WALL, OTHER_TOOL, FENCED].concat();
    let (held_out, beyond) = ([0.01, 0.005, 0.01001], [0.013, 0.005, 0.1]);
    let folder = Folder::new();
    folder.write("scene.toml", &scene);
    let trace = "t,tool,x,y,z\n0,hand,0,0,0.02\n0,other,0,0,0.1\n\
                 0.2,hand,0.013,0.005,0.008\n0.2,other,0.013,0.005,0.1\n";
    folder.write("trace.csv", trace);
    let rows = folder.simulate("scene.toml --trace trace.csv --seconds 0.5");
    let mut cube = rows.iter().filter(|row| row.body() == "cube");
    assert!(cube.all(|row| row.numbers(["x"])[0] < 0.01 + 1e-6));
    let [.., ball, cube] = &rows[..] else {
        panic!("no rows")
    };
    for (row, place, force) in [(cube, held_out, FELT), (ball, beyond, [0.0, -2.0, 0.0])] {
        assert_near(row.numbers(["x", "y", "z"]), place, 1e-6);
        assert_near(row.numbers(["fx", "fy", "fz"]), force, 1e-3);
    }

    let served = Served::start(&scene).await;
    let mut device = Device::holding(&served, "hand").await;
    assert_near(
        position(device.feel(STRAYED, FELT).await.proxy),
        held_out,
        1e-6,
    );
    let mut device = Device::holding(&served, "other").await;
    assert_near(
        position(device.feel(beyond, [0.0, -2.0, 0.0]).await.proxy),
        beyond,
        1e-6,
    );
}

#[tokio::test]
async fn a_hand_feels_each_edit_and_a_reset_brings_back_the_fixtures_of_the_file() {
    let served = Served::start(&[WALL, FENCED].concat()).await;
    let first = served.describe().await.fixtures;
    let mut device = Device::holding(&served, "hand").await;
    device.feel(STRAYED, FELT).await;
    served.edit([unset("fence"), unset("lane")]).await.unwrap();
    device.feel(STRAYED, [0.0, 0.0, 2.01]).await;
    for x in [0.004, -0.002] {
        served
            .edit([set("lure", point([x, 0.0, 0.02]))])
            .await
            .unwrap();
        device.feel(REST, [1000.0 * x, 0.0, 0.0]).await;
        assert_eq!(served.describe().await.fixtures.len(), 1);
    }
    served.reset().await;
    assert_eq!(served.describe().await.fixtures, first);
    device.feel(REST, [0.0; 3]).await;
    device.feel(STRAYED, FELT).await;
}

#[tokio::test]
async fn fixtures_are_no_stiffer_than_the_device_declares() {
    let served = Served::start(&[WALL, FENCED].concat()).await;
    let mut attach = tool("hand");
    attach.device.get_or_insert_default().max_stiffness = Some(200.0);
    let mut device = Device::attach(&served.endpoint(), attach).await.unwrap();
    device.feel(STRAYED, [-0.6, -1.0, 0.402]).await;
}

#[tokio::test]
async fn a_slow_link_softens_a_guide_as_much_as_a_wall() {
    let served = Served::start(&[WALL, FENCED].concat()).await;
    let mut device = Device::holding(&served, "hand").await;
    let [x, y, z] = eventually(async || {
        device.sequence += 1;
        device.send(couple_request::Request::Sample(DeviceSample {
            sequence: device.sequence,
            pose: at(STRAYED),
            round_trip_seconds: Some(0.05),
            ..DeviceSample::default()
        }));
        let mut feedback = device.feedback().await.unwrap();
        while feedback.sequence < device.sequence {
            feedback = device.feedback().await.unwrap();
        }
        let [x, y, z] = feedback.force();
        let soft =
            z < 0.1 && (x / z + 3.0 / 2.01).abs() < 0.01 && (y / z + 5.0 / 2.01).abs() < 0.01;
        (feedback.state() == DeviceState::Enabled && soft).then_some([x, y, z])
    })
    .await;
    assert!(x < 0.0 && y < 0.0 && z > 0.0);
}

#[tokio::test]
async fn every_kind_is_listed_as_it_was_set_and_is_saved_with_the_scene() {
    let (here, there, up) = (
        [0.1, 0.2, 0.3],
        vector([0.4, 0.5, 0.6]),
        vector([0.0, 0.0, 1.0]),
    );
    let (position, pose, radius) = (vector(here), at(here), 0.07);
    let plane = Plane {
        position,
        normal: up,
    };
    let targets = [
        guide::Target::Point(position.unwrap()),
        guide::Target::Line(Line {
            position,
            direction: up,
        }),
        guide::Target::Plane(plane),
        guide::Target::Path(Path {
            points: vec![position.unwrap(), there.unwrap()],
        }),
        guide::Target::Route(tangere_proto::Route {
            poses: vec![pose.unwrap(), at([0.0; 3]).unwrap()],
            lever: 0.02,
        }),
        guide::Target::Snap(Snap {
            pose,
            angular_stiffness: Some(0.5),
        }),
    ];
    let guides = targets.map(|target| {
        Effect::Guide(Guide {
            target: Some(target),
            range: Some(0.03),
            stiffness: Some(300.0),
            damping: None,
            max_force: Some(2.0),
        })
    });
    let others = [
        Effect::KeepOut(within(region::Shape::HalfSpace(plane))),
        Effect::KeepOut(within(region::Shape::Box(BoxRegion { pose, size: there }))),
        Effect::Viscosity(Viscosity {
            region: Some(within(region::Shape::Sphere(SphereRegion {
                position,
                radius,
            }))),
            damping: 2.0,
            angular_damping: 0.01,
        }),
        Effect::Vibration(Vibration {
            region: Some(within(region::Shape::Capsule(CapsuleRegion {
                start: position,
                end: there,
                radius,
            }))),
            amplitude: 0.5,
            frequency: 80.0,
            direction: up,
        }),
    ];
    let named = |(index, effect)| Fixture {
        name: format!("\"{index}\""),
        tools: vec!["hand".to_owned()],
        effect: Some(effect),
    };
    let fixtures = Vec::from_iter(guides.into_iter().chain(others).enumerate().map(named));
    let served = Served::start(WALL).await;
    served
        .edit(fixtures.iter().rev().cloned().map(edit::Edit::SetFixture))
        .await
        .unwrap();
    assert_eq!(served.describe().await.fixtures, fixtures);

    let saved = served.scene().save_scene(SaveSceneRequest {}).await;
    let file = saved
        .unwrap()
        .into_inner()
        .message()
        .await
        .unwrap()
        .unwrap();
    let again = Served::start(str::from_utf8(&file.data).unwrap()).await;
    assert_eq!(again.describe().await.fixtures, fixtures);
}

#[tokio::test]
async fn a_fixture_goes_with_the_last_tool_that_it_names() {
    let served = Served::start(&[WALL, OTHER_TOOL, FENCED].concat()).await;
    served.edit([remove("cube")]).await.unwrap();
    let left = served.describe().await.fixtures;
    assert!(left.iter().map(|it| &it.name).eq(["lane"]));
}

#[tokio::test]
async fn a_bad_fixture_is_refused_by_field_and_changes_nothing() {
    let served = Served::start(WALL).await;
    let path = |points| towards(guide::Target::Path(Path { points }));
    let line = |position, direction| {
        towards(guide::Target::Line(Line {
            position,
            direction,
        }))
    };
    let flat = BoxRegion {
        pose: at(REST),
        size: vector([1.0, 0.0, 1.0]),
    };
    for (effect, phrase) in [
        (point([0.0, f64::NAN, 0.0]), "point.y"),
        (Effect::Guide(Guide::default()), "give a target"),
        (line(None, vector(REST)), "`line.position`"),
        (line(vector(REST), None), "`line.direction` some length"),
        (path(vec![Vector3::default(); 2]), "two different points"),
        (Effect::KeepOut(Region::default()), "a shape"),
        (
            Effect::KeepOut(within(region::Shape::Box(flat))),
            "box.size.y",
        ),
        (
            Effect::Viscosity(Viscosity {
                damping: -1.0,
                ..Viscosity::default()
            }),
            "damping",
        ),
        (Effect::Vibration(Vibration::default()), "from 0.1 to 400"),
    ] {
        let refused = served
            .edit([set("good", point(REST)), set("bad", effect)])
            .await;
        assert_refused(
            refused,
            Code::InvalidArgument,
            &["edits[1]: fixture `bad`", phrase],
        );
    }
    let stranger = Fixture {
        name: "a".to_owned(),
        tools: vec!["foot".to_owned()],
        effect: Some(point(REST)),
    };
    assert_refused(
        served.edit([edit::Edit::SetFixture(stranger)]).await,
        Code::NotFound,
        &["`foot`", "`hand`"],
    );
    assert_refused(
        served.edit([unset("a")]).await,
        Code::NotFound,
        &["unknown fixture `a`"],
    );
    let long = set("a", path(vec![Vector3::default(); 257]));
    assert_refused(served.edit([long]).await, Code::ResourceExhausted, &["256"]);
    let many = |count| (0..count).map(|index: u8| set(&index.to_string(), point(REST)));
    assert_refused(
        served.edit(many(33)).await,
        Code::ResourceExhausted,
        &["32 fixtures"],
    );
    assert_eq!(served.describe().await.fixtures, []);
    served.edit(many(32).chain(many(1))).await.unwrap();
}

#[test]
fn a_mistake_in_a_file_is_named_with_its_line_and_remedy() {
    let long = format!("type = 'path'\npoints = [{}]", "[0, 0, 0],".repeat(257));
    // Each mistake is on the last line.
    for (keys, phrase) in [
        ("type = 'keepout'", "did you mean `keep_out`?"),
        (
            "type = 'point'\npositon = [0, 0, 0]",
            "did you mean `position`?",
        ),
        (
            "type = 'keep_out'\nstiffness = 5",
            "no `stiffness`; remove it, or use one of `region`",
        ),
        ("type = 'point'\nposition = [0, 0, nan]", "10000 m"),
        (
            "type = 'point'\nposition = [0, 0, 0]\nrange = 0",
            "from 1e-6",
        ),
        (
            "type = 'point'\nposition = [0, 0, 0]\nstiffness = -1",
            "N/m",
        ),
        (
            "type = 'point'\nposition = [0, 0, 0]\ntools = ['hand']",
            "unknown tool `hand`",
        ),
        (
            "type = 'point'\nposition = [0, 0, 0]\ntools = 'hand'",
            "a list of names",
        ),
        (
            "type = 'point'\nposition = [0, 0, 0]\ntools = []",
            "leave it out",
        ),
        (
            "type = 'plane'\nposition = [0, 0, 0]\nnormal = [0, 0, 0]",
            "some length",
        ),
        ("type = 'path'\npoints = [[0, 0, 0]]", "add another"),
        (&long, "thin it out"),
        ("type = 'keep_out'\nregion = 'sphere'", "a table such as"),
        (
            "type = 'keep_out'\nregion = { type = 'sphere', radius = 1 }",
            "no `position`",
        ),
        (
            "type = 'vibration'\namplitude = 1\nfrequency = 1000",
            "400 Hz",
        ),
    ] {
        let text = format!("version = 1\n[[fixture]]\nname = 'a'\n{keys}");
        let error = Scene::parse(&text, "scene.toml").unwrap_err().to_string();
        assert_mentions(
            &error,
            &[
                &format!("scene.toml, line {}:", text.lines().count()),
                phrase,
            ],
        );
    }
    for (table, most) in [("fixture", 32), ("tool", 48)] {
        let text = format!("version = 1\n{}", format!("[[{table}]]\n").repeat(most + 1));
        let error = Scene::parse(&text, "scene.toml").unwrap_err().to_string();
        assert_mentions(&error, &[&format!("at most {most} [[{table}]]")]);
    }
}

#[test]
fn the_scene_in_the_manual_loads() {
    let manual = include_str!("../../docs/reference/fixtures.md");
    let (_, tables) = manual.split_once("```toml").unwrap();
    let tables = tables.split("```").next().unwrap();
    Scene::parse(&[WALL, tables].concat(), "manual.toml").unwrap();
}
