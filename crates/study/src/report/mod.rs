//! A verdict as one HTML file that needs no server and runs no script.

mod picture;
mod plot;

use std::fmt::Write;

use base64::Engine;
use quick_xml::escape::escape;
use rayon::prelude::*;
use tangere_engine::math::{Vector, place};

use self::picture::{Picture, SIZE};
use crate::assembly::{reach, rough_bounds, separation};
use crate::timeline::Timeline;
use crate::verdict::{Obstacle, Verdict, millimetres};

/// The tight spots that get pictures.
const PICTURED: usize = 4;
/// Of the part, of the obstacle, and of all else.
const COLOURS: [[f64; 3]; 3] = [
    [250.0, 160.0, 70.0],
    [90.0, 150.0, 230.0],
    [200.0, 205.0, 212.0],
];

/// What a report says beyond its verdict.
pub struct Report<'a> {
    /// Where the path is from, such as its file's name.
    pub source: &'a str,
    /// Times, each with the force on the hand and the contact force, in N. A plan has none.
    pub forces: &'a [(f64, [f64; 2])],
}

impl Report<'_> {
    pub fn html(&self, timeline: &Timeline, verdict: &Verdict) -> String {
        let (name, style) = (escape(&verdict.name), include_str!("style.css"));
        let (class, word) = if verdict.passes() {
            ("", "Pass")
        } else {
            (" fails", "Fail")
        };
        let summary = verdict.summary(|name| format!("<b>{}</b>", escape(name)));
        let mut page = format!(
            "<!doctype html>\n<html lang='en'><meta charset='utf-8'>\
             <meta name='viewport' content='width=device-width, initial-scale=1'>\
             <meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\
             <title>Clearance of {name}</title><style>{style}</style>\n<h1>Clearance of {name}</h1>\
             <p class='verdict{class}'><b>{word}.</b> {summary}.</p>\
             <p class='note'>The path is that of {}, from {:.3} s to {:.3} s. The margin is {} mm. \
             What the part starts on counts only once it has left it.</p>\n",
            escape(self.source),
            verdict.span[0],
            verdict.span[1],
            millimetres(verdict.margin),
        );
        page += &table(verdict);
        let clearances = verdict.clearances(timeline);
        let points = Vec::from_iter(clearances.iter().map(|it| (it.0, 1e3 * it.1.distance)));
        let (least, most) = points.iter().fold((f64::MAX, 0.0_f64), |(low, high), it| {
            (low.min(it.1), high.max(it.1))
        });
        // Far from everything the distance grows without end, and would flatten what matters.
        let top = most.min(5.0 * least.max(2.0)).max(1.5e3 * verdict.margin);
        page += "<h2>Clearance to the nearest obstacle, mm</h2>";
        page += &plot::plot(&points, verdict.span, 1.05 * top, 1e3 * verdict.margin);
        for (index, title) in ["Force on the hand", "Contact force"]
            .into_iter()
            .enumerate()
        {
            let forces = &Vec::from_iter(self.forces.iter().map(|it| (it.0, it.1[index])));
            let peak = forces.iter().fold(0.0, |most, it| it.1.max(most));
            if peak == 0.0 {
                continue;
            }
            _ = write!(
                page,
                "\n<h2>{title}, N</h2><p class='note'>At most {peak:.2} N.</p>"
            );
            page += &plot::plot(&peaks(forces), verdict.span, (1.05 * peak).max(1.0), 0.0);
        }
        page += "\n<h2>Tight spots</h2><p class='note'>Each is cut through its nearest points. The part is orange, and the obstacle blue.</p>";
        let spots = Vec::from_iter(verdict.tight_spots().take(PICTURED));
        let spots: Vec<_> = spots
            .into_par_iter()
            .map(|it| tight_spot(timeline, it))
            .collect();
        page + &spots.concat() + "</html>\n"
    }
}

/// About a thousand of the points, which keep the peaks.
fn peaks(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let highest = |run: &[(f64, f64)]| run.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
    points
        .chunks(points.len().div_ceil(1000).max(1))
        .filter_map(highest)
        .collect()
}

fn table(verdict: &Verdict) -> String {
    let mut table = "<h2>Obstacles</h2><table><tr><th>Body<th>Least clearance, mm<th>At, s<th>Its nearest point, mm<th>Finding".to_owned();
    for obstacle in &verdict.obstacles {
        let place = obstacle.points[1].map(|it| 1e3 * it);
        _ = write!(
            table,
            "\n<tr{}><td>{}<td>{}<td>{:.3}<td>{:.1}, {:.1}, {:.1}<td>{}",
            if obstacle.fails(verdict.margin) {
                " class='fails'"
            } else {
                ""
            },
            escape(&obstacle.name),
            millimetres(obstacle.clearance),
            obstacle.time,
            place.x,
            place.y,
            place.z,
            obstacle.finding(verdict.margin),
        );
    }
    table + "</table>\n"
}

fn tight_spot(timeline: &Timeline, obstacle: &Obstacle) -> String {
    let ([ours, theirs], time, parts) = (obstacle.points, obstacle.time, &timeline.assembly.parts);
    let (shape, pose) = (
        &parts[&obstacle.pair[0]].shape,
        timeline.pose(obstacle.pair[0], time),
    );
    let (middle, radius) = ((ours + theirs) / 2.0, reach(shape, shape.centre()));
    // The cut holds the gap, and is as square to the world as it can be.
    let gap = (theirs - ours)
        .try_normalize(1e-9)
        .or((middle - place(&pose, shape.centre())).try_normalize(0.0));
    let gap = gap.unwrap_or(Vector::z());
    let mut views = [-Vector::y(), Vector::x(), Vector::z()]
        .map(|it| it - gap * it.dot(&gap))
        .into_iter();
    let toward = views
        .find(|it| it.norm() > 0.75)
        .unwrap_or(Vector::x())
        .normalize();
    let view = |height: f64| {
        let mut picture = Picture::new(middle, toward, height);
        for (&slot, part) in parts {
            let pose = timeline.pose(slot, time);
            let is_seen = separation(&rough_bounds(&part.shape, &pose), &[middle; 2]) < height;
            if is_seen && timeline.present(slot, [time; 2]).is_some() {
                let role = obstacle.pair.iter().position(|&it| it == slot).unwrap_or(2);
                picture.draw(&part.shape, &pose, COLOURS[role]);
            }
        }
        let [from, to, at] = [ours, theirs, middle].map(|it| picture.project(&it));
        format!(
            "<figure><svg role='img' viewBox='0 0 {} {}'><image width='100%' href='data:image/png;base64,{}'/>\
             <path d='M{:.1} {:.1}L{:.1} {:.1}'/><circle cx='{:.1}' cy='{:.1}' r='{:.1}'/></svg>\
             <figcaption>{:.1} mm from top to bottom</figcaption></figure>",
            SIZE[0],
            SIZE[1],
            base64::prelude::BASE64_STANDARD.encode(picture.to_png()),
            from.x,
            from.y,
            to.x,
            to.y,
            at.x,
            at.y,
            (from - at).norm() + 22.0,
            1e3 * height,
        )
    };
    let what = match obstacle.crosses {
        true => "crosses".to_owned(),
        false => format!("{} mm", millimetres(obstacle.clearance)),
    };
    let heights = [
        3.2 * radius + 2.0 * obstacle.clearance,
        (5.0 * obstacle.clearance).max(radius / 4.0),
    ];
    format!(
        "\n<h3>{}: {what} at {time:.3} s</h3><div class='views'>{}</div>",
        escape(&obstacle.name),
        heights.map(view).concat()
    )
}
