//! `tangere check`: whether a scene can start, where its bodies touch or cross, and how its
//! mechanisms can move.

use std::path::PathBuf;

use serde_json::json;
use tangere_engine::world::{BodyId, Motion};
use tangere_scene::import::quoted;
use tangere_scene::scene::{
    DEFAULT_RATE, Finding, MOST_FINDINGS, MechanismSummary, Outcome, Scene, in_metres,
};

use super::Failure;

/// Each outcome, its name in JSON, and its heading.
const OUTCOMES: [(Outcome, &str, &str); 6] = [
    (
        Outcome::Refused,
        "refused",
        "These stop the scene from starting",
    ),
    (
        Outcome::IgnoredUntilApart,
        "ignored_until_apart",
        "Ignored until they first separate",
    ),
    (Outcome::Fitted, "fitted", "Fits, which start as drawn"),
    (Outcome::Nudged, "nudged", "Parted by a nudge"),
    (Outcome::Ignored, "ignored", "Always ignored"),
    (Outcome::Static, "static", "Both static, which does no harm"),
];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The scene file (TOML), or a mesh file.
    scene: PathBuf,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let scene = Scene::load(&arguments.scene)?;
    let (start, findings) = (scene.start(DEFAULT_RATE.recip()), scene.survey());
    super::print(&match arguments.json {
        true => as_json(&scene, &findings, start.is_ok()),
        false => as_text(&scene, &findings, start.is_ok()),
    })?;
    Ok(start.map(drop)?)
}

fn as_json(scene: &Scene, findings: &[Finding], starts: bool) -> String {
    let pairs = findings.iter().map(
        |Finding {
             bodies,
             outcome,
             meeting,
             overlap,
             way_out,
         }| {
            json!({
                "bodies": bodies.map(|body| scene.body_name(body)),
                "outcome": OUTCOMES.iter().find(|it| it.0 == *outcome).map(|it| it.1),
                "crosses": meeting.crosses,
                "depth": overlap.map(|it| it.depth),
                "place": meeting.place.as_slice(),
                "bounds_min": meeting.bounds[0].as_slice(),
                "bounds_max": meeting.bounds[1].as_slice(),
                "way_out": way_out.as_ref().map(|shift| shift.as_slice()),
            })
        },
    );
    let nudges = (scene.nudges())
        .map(|(body, shift)| json!({ "body": scene.body_name(body), "shift": shift.as_slice() }));
    let report = json!({
        "starts": starts,
        "skin": scene.model().skin,
        "pairs": Vec::from_iter(pairs),
        "nudges": Vec::from_iter(nudges),
        "mechanisms": Vec::from_iter(scene.mechanisms().iter().map(|it| json!({
            "links": Vec::from_iter(it.links.iter().map(|&link| scene.body_name(link))),
            "joints": it.joints,
            "loops": it.loops,
            "mobility": it.mobility.map(|[freedoms, _]| freedoms),
            "redundant_constraints": it.mobility.map(|[_, redundant]| redundant),
        }))),
        "warnings": scene.warnings(),
    });
    report.to_string()
}

fn as_text(scene: &Scene, findings: &[Finding], starts: bool) -> String {
    let bodies = scene.bodies();
    let mut lines = vec![format!(
        "bodies: {} ({} moving)   tools: {}   skin: {:e} m",
        bodies.len(),
        bodies
            .iter()
            .filter(|it| it.motion != Motion::Static)
            .count(),
        scene.tools().len(),
        scene.model().skin,
    )];
    let mut section = |heading: &str, entries: Vec<String>| {
        lines.extend((!entries.is_empty()).then(|| format!("\n{heading}:")));
        lines.extend(entries.iter().map(|entry| format!("  {entry}")));
    };
    for (outcome, _, heading) in OUTCOMES {
        let alike = findings.iter().filter(|it| it.outcome == outcome);
        section(heading, alike.map(|it| describe(scene, it)).collect());
    }
    let moved = |(body, shift)| format!("{} by {}", name(scene, body), in_metres(&shift));
    section("Nudged", scene.nudges().map(moved).collect());
    section(
        "Mechanisms",
        scene
            .mechanisms()
            .iter()
            .map(|it| count(scene, it))
            .collect(),
    );
    section("Warnings", scene.doubts().to_vec());
    lines.push(String::new());
    match findings.len() {
        0 => lines.push("No bodies touch or cross.".to_owned()),
        MOST_FINDINGS => lines.push(format!("Only the first {MOST_FINDINGS} pairs are listed.")),
        _ => {}
    }
    lines.push(format!(
        "The scene {} start.",
        if starts { "can" } else { "cannot" }
    ));
    lines.join("\n")
}

fn describe(
    scene: &Scene,
    Finding {
        bodies,
        outcome,
        meeting,
        overlap,
        way_out,
    }: &Finding,
) -> String {
    let [first, second] = bodies.map(|body| name(scene, body));
    let [place, from, to] =
        [meeting.place, meeting.bounds[0], meeting.bounds[1]].map(|it| in_metres(&it));
    let verb = if meeting.crosses { "cross" } else { "touch" };
    let mut lines = vec![format!("{first} and {second} {verb} at {place}")];
    lines.extend((from != to).then(|| format!("over the region from {from} to {to}")));
    lines.extend(overlap.map(|overlap| match outcome {
        Outcome::Fitted => format!("they overlap by {:.4} mm", 1e3 * overlap.depth),
        _ => format!("they {}", overlap.explain("")),
    }));
    if *outcome == Outcome::Refused && !overlap.is_some_and(|it| it.grips) {
        lines.push(match way_out {
            Some(shift) if shift.norm() < scene.max_nudge() => {
                "other bodies leave too little room to part them".to_owned()
            }
            Some(shift) => format!("moving {first} by {} would part them", in_metres(shift)),
            None => "no short move was found to part them; give them clearance, make both \
                     static, or ignore the pair"
                .to_owned(),
        });
    }
    if matches!(outcome, Outcome::IgnoredUntilApart | Outcome::Ignored) {
        let falling = bodies.iter().filter(|&&body| scene.falls(body));
        lines.extend(falling.map(|&body| {
            format!(
                "{} falls unless something else holds it up",
                name(scene, body)
            )
        }));
    }
    lines.join("\n    ")
}

fn count(
    scene: &Scene,
    MechanismSummary {
        links,
        joints,
        loops,
        mobility,
    }: &MechanismSummary,
) -> String {
    let mobility = match mobility {
        Some([freedoms, redundant]) => {
            format!("mobility: {freedoms}   redundant constraints: {redundant}")
        }
        None => "too large for its mobility to be counted".to_owned(),
    };
    let (first, links) = (name(scene, links[0]), links.len());
    format!("that of {first}   links: {links}   joints: {joints}   loops: {loops}   {mobility}")
}

fn name(scene: &Scene, body: BodyId) -> String {
    quoted(scene.body_name(body))
}
