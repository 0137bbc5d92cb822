//! An assembly is taken apart, and its paths are planned and judged, with the commands alone.

use serde_json::Value;

use crate::harness::mesh::Mesh;
use crate::harness::{Folder, Row, assert_mentions};

/// In millimetres: a pin of its hole's own size, a bush that is 0.1 mm over, and a post beside them.
pub fn parts() -> String {
    let mut base = vec![
        ([100.0, 60.0, 4.0], [0.0, 0.0, -12.0]),
        ([4.0, 4.0, 80.0], [12.0, 22.0, 30.5]),
    ];
    for (x, side) in [(-20.0, -1.0), (-20.0, 1.0), (20.0, -1.0), (20.0, 1.0)] {
        base.push(([4.0, 18.0, 20.0], [x + 7.0 * side, 0.0, 0.5]));
    }
    let parts = [
        ("base", base),
        ("pin", vec![([10.0, 10.0, 30.0], [-20.0, 0.0, 6.0])]),
        ("=bush", vec![([10.2, 10.0, 30.0], [20.0, 0.0, 6.0])]),
    ];
    let mut text = String::new();
    for (name, boxes) in parts {
        text += &format!("o {name}\n");
        for (size, [x, y, z]) in boxes {
            for triangle in Mesh::cuboid(size).0 {
                text.extend(triangle.map(|[a, b, c]| format!("v {} {} {}\n", a + x, b + y, c + z)));
                text += "f -3 -2 -1\n";
            }
        }
    }
    text
}

fn write_parts(folder: &Folder) {
    folder.write("parts.obj", parts());
    folder
        .run("init parts.obj --units mm --take-apart")
        .succeeded();
}

fn positions<'a>(rows: &'a [Row], body: &'a str) -> impl DoubleEndedIterator<Item = [f64; 3]> {
    let own = rows.iter().filter(move |it| it.body() == body);
    own.map(|it| it.numbers(["x", "y", "z"]))
}

fn near(found: [f64; 3], wanted: [f64; 3], within: f64) -> bool {
    (0..3).all(|it| (found[it] - wanted[it]).abs() < within)
}

#[test]
fn parts_stay_where_one_hand_leaves_them_and_settle_close_to_home() {
    let folder = Folder::new();
    write_parts(&folder);
    assert_mentions(
        &folder.read("scene.toml"),
        &["max_interference = 0.0001", "stays = true"],
    );
    folder.write(
        "trace.csv",
        "t,body,x,y,z\n0,pin,-0.02,0,0.006\n0.2,pin,-0.02,0,0.06\n0.3,pin,-0.02,0,0.06\n\
         0.4,=bush,0.02,0,0.006\n0.5,=bush,0.02,0,0.0066\n0.6,=bush,0.02,0,0.0066\n1,PIN,-0.02,0,0.06\n",
    );
    let rows = folder.simulate("scene.toml --trace trace.csv");
    assert!(
        positions(&rows, "pin")
            .skip(300)
            .all(|it| near(it, [-0.02, 0.0, 0.06], 1e-5))
    );
    let bush = Vec::from_iter(positions(&rows, "'=bush"));
    assert!(
        near(bush[400], [0.02, 0.0, 0.006], 1e-9) && near(bush[600], [0.02, 0.0, 0.0066], 2e-5)
    );
    assert!(near(bush[999], [0.02, 0.0, 0.006], 2e-6), "{:?}", bush[999]);

    folder.write("fixed.csv", "t,body,x,y,z\n0,base,0,0,0\n");
    (folder.run("simulate scene.toml --trace fixed.csv -o out.csv")).refused(&[
        "fixed.csv",
        "2",
        "base",
        "dynamic",
    ]);
}

#[test]
fn each_planned_step_is_followed_by_a_hand_and_passes_its_verdict() {
    let folder = Folder::new();
    write_parts(&folder);
    folder
        .run("plan scene.toml --all --output steps")
        .succeeded();
    let order: Value = serde_json::from_str(&folder.read("steps/order.json")).unwrap();
    assert_eq!(order["steps"].as_array().unwrap().len(), 2);
    for step in order["steps"].as_array().unwrap() {
        let [body, path] = ["body", "path"].map(|key| step[key].as_str().unwrap());
        let study = format!("scene.toml --trace steps/{path}");
        let planned = folder.rows(&format!("steps/{path}"));
        let [end, reached] = [&planned, &folder.simulate(&study)]
            .map(|rows| positions(rows, planned[0].body()).next_back().unwrap());
        assert!(near(reached, end, 1e-4), "{reached:?} is not {end:?}");
        folder
            .run(&format!(
                "verify {study} --body={body} --report report.html"
            ))
            .succeeded();
        assert_mentions(&folder.read("report.html"), &["Pass", body]);
        folder
            .run(&format!(
                "envelope {study} --body={body} --tolerance 0.003 -o room.stl"
            ))
            .succeeded();
        assert_mentions(
            &folder.run("inspect room.stl").succeeded().stdout,
            &["0 open"],
        );
    }
}

#[test]
fn a_path_that_crosses_or_comes_too_near_fails_and_says_where() {
    let folder = Folder::new();
    write_parts(&folder);
    let verify = |y: f64, margin: f64| {
        let rows = format!(
            "t,x,y,z\n0,-0.02,0,0.006\n1,-0.02,0,0.06\n2,-0.02,{y},0.06\n3,0.04,{y},0.06\n"
        );
        folder.write("path.csv", rows);
        let outcome = folder.run(&format!(
            "verify scene.toml --body pin --trace path.csv --json --min-clearance {margin}"
        ));
        let verdict: Value = serde_json::from_str(&outcome.stdout).unwrap();
        (outcome.status, verdict["obstacles"][0].clone())
    };
    let (status, nearest) = verify(0.013, 0.0019);
    assert_eq!((status, &nearest["body"]), (Some(0), &"base".into()));
    assert!(
        (nearest["clearance"].as_f64().unwrap() - 0.002).abs() < 1e-7,
        "{nearest}"
    );
    assert!(
        (nearest["place"][1].as_f64().unwrap() - 0.02).abs() < 1e-7,
        "{nearest}"
    );
    assert_eq!(verify(0.013, 0.0021).0, Some(1));
    let (status, nearest) = verify(0.016, 0.0);
    assert_eq!((status, &nearest["crosses"]), (Some(1), &true.into()));
}

#[test]
fn a_simulation_is_recorded_as_it_ran_and_its_recording_has_the_same_verdict() {
    let folder = Folder::new();
    write_parts(&folder);
    folder.write(
        "trace.csv",
        "t,body,x,y,z\n0,pin,-0.02,0,0.006\n0.2,pin,-0.02,0,0.06\n0.3,pin,-0.02,0.013,0.06\n0.5,pin,-0.02,0.013,0.06\n\
         0.8,pin,0.04,0.013,0.06\n0.9,pin,0.04,0.013,0.06\n1,=bush,0.02,0,0.006\n1.2,=bush,0.02,0,0.001\n",
    );
    let rows = folder.simulate("scene.toml --trace trace.csv --record run.mcap");
    assert_mentions(
        &folder
            .run("replay run.mcap -o replayed.csv")
            .succeeded()
            .stdout,
        &["bit"],
    );
    let replayed = folder.rows("replayed.csv");
    for body in ["pin", "'=bush"] {
        let both = positions(&rows, body)
            .rev()
            .zip(positions(&replayed, body).rev());
        assert_eq!(
            both.take(1100)
                .filter(|(ours, theirs)| near(*ours, *theirs, 1e-7))
                .count(),
            1100
        );
    }
    let outcome = folder
        .run("verify run.mcap --body pin --json --report report.html")
        .succeeded();
    let nearest = &serde_json::from_str::<Value>(&outcome.stdout).unwrap()["obstacles"][0];
    assert!(
        (nearest["clearance"].as_f64().unwrap() - 0.002).abs() < 1e-5,
        "{nearest}"
    );
    assert_mentions(&folder.read("report.html"), &["Pass", "Force on the hand"]);
    folder
        .run("envelope run.mcap --body pin --tolerance 0.004 -o room.stl")
        .succeeded();
    assert_mentions(
        &folder
            .run("export run.mcap --body pin -o path.csv")
            .succeeded()
            .stdout,
        &["2.00"],
    );
    folder
        .run("simulate scene.toml --seconds 0.1 -o out.csv --record run.mcap")
        .refused(&["run.mcap", "another --record"]);
}

#[test]
fn a_study_that_cannot_be_made_is_refused_with_its_remedy() {
    let folder = Folder::new();
    write_parts(&folder);
    folder.write(
        "path.csv",
        "t,body,x,y,z\n0,pin,-0.02,0,0.006\n1,pin,-0.02,0,0.06\n",
    );
    for (command, phrases) in [
        ("plan scene.toml --body pn -o way.csv", &["pn", "pin"][..]),
        (
            "plan scene.toml --body pin --to 1,2 -o way.csv",
            &["three numbers"],
        ),
        ("plan scene.toml --body pin -o scene.toml", &["inputs"]),
        ("plan scene.toml --all -o path.csv", &["not a folder"]),
        ("verify scene.toml --body pin", &["--trace"]),
        (
            "verify scene.toml --body base --trace path.csv",
            &["path.csv", "no row"],
        ),
        (
            "envelope scene.toml --body pin --trace path.csv -o room.obj",
            &[".stl"],
        ),
    ] {
        folder.run(command).refused(phrases);
    }
    let blocked = folder.run("plan scene.toml --body pin --to 0,0,-0.01 -o way.csv");
    assert!(blocked.status == Some(1) && !folder.path("way.csv").exists());
    assert_mentions(&blocked.stderr, &["no way was found", "blocked by", "base"]);
}
