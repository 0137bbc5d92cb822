//! `tangere simulate` follows any sound trace, refuses any other by line, and loses nothing.

use tangere::{Pose, Scene, Simulation};

use crate::harness::proto::assert_near;
use crate::harness::{Folder, Row, assert_mentions, utf16};

const SCENE: &str = "version = 1
[[body]]
name = 'cube'
shape = { type = 'box', size = [0.02, 0.02, 0.02] }
motion = 'dynamic'
[[tool]]
name = 'hand'
body = 'cube'
order = 'first'
";
const TRACE: &str = "t,x,y,z,qw,qx,qy,qz\n0,0,0,0,1,0,0,0\n0.01,0.0125,-0.002,0.004,1,0,0,0\n";
const RUN: &str = "scene.toml --trace trace.csv";

fn folder_with(scene: &str, trace: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write("scene.toml", scene);
    folder.write("trace.csv", trace);
    folder
}

fn physics(scene: &str, trace: impl AsRef<[u8]>) -> Vec<[f64; 14]> {
    folder_with(scene, trace)
        .simulate(RUN)
        .iter()
        .map(Row::physics)
        .collect()
}

#[test]
fn a_free_tool_follows_its_trace_by_the_shorter_turn_at_any_rate() {
    let (sine, cosine) = 0.05_f64.sin_cos();
    let trace = format!(
        "t,x,y,z,qw,qx,qy,qz\n7,0,0,0,1,0,0,0\n7.1,0.01,0,0,{},0,0,{}",
        -cosine, -sine
    );
    let folder = folder_with(SCENE, trace);
    for (rate, ticks) in [(500, 50), (1000, 100), (5000, 500)] {
        let rows = folder.simulate(&format!("{RUN} --rate {rate}"));
        assert_eq!(rows.len(), ticks + 1);
        for (tick, row) in rows.iter().enumerate() {
            let ([t, x, qz], share) = (row.numbers(["t", "x", "qz"]), tick as f64 / ticks as f64);
            assert!((t - 7.0 - 0.1 * share).abs() < 1e-12, "{row:?}");
            assert!(
                (x - 0.01 * share).abs() < 1e-7 && (qz - (0.05 * share).sin()).abs() < 1e-5,
                "{row:?}"
            );
        }
    }
}

#[test]
fn a_trace_gives_the_same_result_however_it_is_saved() {
    let expected = physics(SCENE, TRACE);
    let forms: Vec<Vec<u8>> = vec![
        format!("\u{feff}{}", TRACE.replace('\n', "\r\n")).into(),
        TRACE.replace('\n', "\r\r\n").into(),
        TRACE.replace(',', ";").replace('.', ",").into(),
        utf16(&TRACE.replace(',', "\t")),
        format!(
            "Run 3: t, x and y\n\n{}",
            TRACE
                .to_uppercase()
                .replace(',', ", ")
                .replace('\n', "\n,,\n\n")
        )
        .into(),
        format!("# {}# the end", TRACE.replace(',', "   ")).into(),
        TRACE.replace('-', "\u{2212}").into(),
        "note,Z,Y,X,Time,Tool\n\"a, b\",0,0,0,0,HAND\n,0.004,-0.002,\"0.0125\",0.01,hand".into(),
        "t,x,y,z\n[ms],mm,mm,-\n0,0,0,0\n10,12.5,-2,0.004".into(),
        "t,x,y,z\n0,0,0,0\nt,x,y,z\n0.01,0.0125,-0.002,0.004".into(),
        "t,x,y,z,note\n0,0,0,0\n0.01,0.0125,-0.002,0.004,\"two\nlines\"".into(),
        "t (ms);x [mm];y;z\n0;0;0;0\n10,000;12,500;-0,002;0,004".into(),
        "t (ms),x [mm],y [mm],z [mm]\n0,0,0,0\n10.000,12.500,-2.000,4.000".into(),
        "t (ms),x [mm],y (mm),z (cm)\n0,0,0,0\n10,12.5,-2,0.4".into(),
    ];
    for form in forms {
        assert_eq!(
            physics(SCENE, &form),
            expected,
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn positions_alone_keep_the_bodys_orientation_and_say_so_if_angles_are_ignored() {
    let turned = SCENE.replace("motion", "rotation = { w = 0.8, x = 0.6 }\nmotion");
    let folder = folder_with(&turned, "t,x,y,z,yaw\n0,0,0,0,0\n0.01,0.001,0,0,90");
    let [qx] = folder.simulate(RUN)[10].numbers(["qx"]);
    assert!((qx - 0.6).abs() < 1e-9);
    assert_mentions(
        &folder.run(&format!("simulate {RUN} -o out.csv")).stderr,
        &["never turn", "`yaw`"],
    );
}

#[test]
fn a_bad_trace_is_refused_by_line_and_leaves_the_old_result() {
    for (trace, line, phrase) in [
        ("", 1, "no header"),
        ("title\nt,x,y,z\n", 2, "no rows"),
        ("t,x,z\n0,0,0", 1, "no `y`"),
        ("t,x,y,z,qw\n0,0,0,0,1", 1, "no `qx`"),
        ("t,x,y,z,X\n0,0,0,0,1", 1, "two `x`"),
        ("t,x (yd),y,z\n0,0,0,0", 1, "unknown unit `yd`"),
        ("t,x,y,z\r\n1,0,0,0\r\n\r\n0.5,0,0,0", 4, "backwards"),
        ("t,x,y,z\n0,0,0,0\n1,0,,0", 3, "no `y`"),
        ("t,x,y,z\n0,0,0,0\n1,0,0", 3, "no `z`"),
        ("t,x,y,z\n0,0,0,0\n0,5,0,0,0", 3, "more cells"),
        ("t;x;y;z\n0,5;0;0;0\n1.000;0;0;0", 3, "decimal mark"),
        ("t,x,y,z\n0,0,0,0\n1,\"1,250\",0,0", 3, "1.25 or 1250"),
        ("t;x;y;z\n0;-1,250;0;0\n1;12,500;0;0", 2, "-1.25 or -1250"),
        ("t;x;y;z\n0;0;0;0\n1;1.250;0;0", 3, "1.25 or 1250"),
        (
            "t (ms)\tx\ty\tz\n900\t0\t0\t0\n1,100\t0\t0\t0",
            3,
            "or 1100",
        ),
        ("t,x,y,z,trial\n0,0,0,7\n1,0,0,0,7", 2, "fewer cells"),
        ("t x y z trial\n0 0 0 0 7\n1   0 0 7", 3, "fewer cells"),
        ("t,x,y,z,note\n0,0,0,0,\"5 mm\n1,0,0,0,", 2, "quote"),
        ("t,x,y,z\n1,0,0,0\nt,x,y,z\n0,0,0,0", 4, "backwards"),
        ("t,x,y,z\n0,nan,0,0", 2, "`nan`"),
        ("t,x,y,z\n0,1e9,0,0", 2, "metres"),
        ("t,x,y,z,qw,qx,qy,qz\n0,0,0,0,0,0,0,0", 2, "quaternion"),
        ("t,x,y,z,tool\n0,0,0,0,hnad", 2, "did you mean `hand`?"),
    ] {
        let folder = folder_with(SCENE, trace);
        folder.write("result.csv", "earlier");
        folder
            .run(&format!("simulate {RUN} -o result.csv"))
            .refused(&[&format!("trace.csv, line {line}:"), phrase]);
        assert_eq!(
            (folder.read("result.csv").as_str(), folder.file_count()),
            ("earlier", 3)
        );
    }
}

#[test]
fn bad_arguments_are_refused_and_no_input_is_overwritten() {
    let folder = folder_with(SCENE, TRACE);
    folder.write("slow.csv", "t,x,y,z\n0,0,0,0\n5e9,0,0,0");
    for (arguments, phrase) in [
        ("--trace trace.csv -o ./trace.csv", "inputs"),
        ("--seconds 1 -o scene.toml", "inputs"),
        ("--seconds 1 -o absent/out.csv", "absent/out.csv"),
        ("--seconds 1 -o .", "cannot be written"),
        ("--seconds -1 -o out.csv", "from 0"),
        ("--seconds 1 --rate 100 -o out.csv", "500 to 5000"),
        ("--trace slow.csv -o out.csv", "t (ms)"),
        ("-o out.csv", "--seconds"),
    ] {
        folder
            .run(&format!("simulate scene.toml {arguments}"))
            .refused(&[phrase]);
    }
    assert_eq!(
        [folder.read("scene.toml"), folder.read("trace.csv")],
        [SCENE, TRACE]
    );
    assert_eq!(folder.file_count(), 3);
}

#[test]
fn each_hand_takes_hold_at_its_own_first_row_and_names_stay_text() {
    let other = SCENE
        .replace("version = 1", "")
        .replace("cube", "=1+1")
        .replace("hand", "left");
    let scene = format!(
        "{SCENE}{}",
        other.replace("motion", "position = [0, 1, 0]\nmotion")
    );
    let folder = folder_with(
        &scene,
        "t,x,y,z,tool\n0,0,0,0,hand\n0.002,0.001,0,0,hand\n0.005,0.001,1,0,left",
    );
    let rows = folder.simulate(&format!("{RUN} --seconds 0.006"));
    let moved = |body| {
        Vec::from_iter(
            rows.iter()
                .filter(|row| row.body() == body)
                .map(|row| (row.numbers(["x"])[0] * 2e3).round()),
        )
    };
    assert_eq!(moved("cube"), [0.0, 1.0, 2.0, 2.0, 2.0, 2.0, 2.0]);
    assert_eq!(moved("'=1+1"), [0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 2.0]);

    folder.write("trace.csv", TRACE);
    folder
        .run(&format!("simulate {RUN} -o out.csv"))
        .refused(&["`tool` column"]);
}

#[test]
fn the_result_holds_the_librarys_numbers_to_the_bit() {
    let scene = SCENE.replace("first", "second");
    let target = Pose::at([1e-3 / 3.0, -1e-11, 0.0]);
    let rows = folder_with(&scene, format!("t,x,y,z\n0,{},-1e-11,0", 1e-3 / 3.0))
        .simulate(&format!("{RUN} --seconds 0.02"));
    let mut simulation = Simulation::new(&Scene::parse(&scene, "scene.toml").unwrap()).unwrap();
    let (tool, cube) = (
        simulation.tool("hand").unwrap(),
        simulation.body("cube").unwrap(),
    );
    simulation.set_hand(tool, target).unwrap();
    assert_eq!(rows.len(), 21);
    for row in rows {
        assert_eq!(row.numbers(["x", "y", "z"]), simulation.pose(cube).position);
        assert_eq!(
            row.numbers(["fx", "fy", "fz"]),
            simulation.wrench(tool).force
        );
        simulation.step();
    }
    assert!(simulation.set_hand(tool, Pose::at([f64::NAN; 3])).is_err());
    simulation.release(tool);
    simulation.step();
    assert_eq!(simulation.wrench(tool).force, [0.0; 3]);
}

#[cfg(unix)]
#[test]
fn a_result_goes_through_links_and_streams_without_replacing_them() {
    let folder = folder_with(SCENE, TRACE);
    let log = folder.write("log.csv", "earlier\n");
    let appending = std::fs::File::options().append(true).open(&log).unwrap();
    let mut command = folder.command(&format!("simulate {RUN} -o /dev/stdout"));
    assert!(command.stdout(appending).status().unwrap().success());
    assert!(folder.read("log.csv").starts_with("earlier\nt,body,"));

    std::os::unix::fs::symlink(&log, folder.path("result.csv")).unwrap();
    folder.simulate(RUN);
    assert!(
        folder.path("result.csv").is_symlink() && folder.read("log.csv").starts_with("t,body,")
    );
}

#[test]
fn two_hands_on_one_body_meet_where_their_springs_balance() {
    for order in ["first", "second"] {
        let tool = |name, stiffness| {
            format!(
                "[[tool]]\nname = '{name}'\nbody = 'cube'\norder = '{order}'\nstiffness = {stiffness}\n"
            )
        };
        let body = SCENE.split("[[tool]]").next().unwrap();
        let text = [body, &tool("left", 100), &tool("right", 300)].concat();
        let mut simulation = Simulation::new(&Scene::parse(&text, "scene.toml").unwrap()).unwrap();
        let [left, right] = ["left", "right"].map(|name| simulation.tool(name).unwrap());
        simulation
            .set_hand(left, Pose::at([-0.004, 0.0, 0.0]))
            .unwrap();
        simulation
            .set_hand(right, Pose::at([0.004, 0.0, 0.0]))
            .unwrap();
        (0..1000).for_each(|_| _ = simulation.step());
        let cube = simulation.body("cube").unwrap();
        assert_near(simulation.pose(cube).position, [0.002, 0.0, 0.0], 1e-6);
        assert_near(simulation.wrench(left).force, [0.6, 0.0, 0.0], 1e-3);
        assert_near(simulation.wrench(right).force, [-0.6, 0.0, 0.0], 1e-3);

        // The hand that is left has the body to itself.
        simulation.release(right);
        (0..1000).for_each(|_| _ = simulation.step());
        assert_near(simulation.pose(cube).position, [-0.004, 0.0, 0.0], 1e-6);

        // A result has the sum of their wrenches.
        let trace = "t,tool,x,y,z\n0,left,-0.004,0,0\n0,right,0.004,0,0\n";
        let rows = folder_with(&text, trace).simulate(&format!("{RUN} --seconds 1"));
        assert_near(
            rows.last().unwrap().numbers(["x", "fx", "fz"]),
            [0.002, 0.0, 0.0],
            1e-5,
        );
    }
}
