//! A line plot against time, as SVG.

use std::fmt::Write;

const SIZE: [f64; 2] = [900.0, 220.0];
/// Left, right, top and bottom.
const BORDERS: [f64; 4] = [56.0, 16.0, 12.0, 28.0];

/// A round step that divides `range` into about five.
fn step(range: f64) -> f64 {
    let unit = 10_f64.powf((range / 5.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0, 10.0].into_iter().map(|it| it * unit);
    steps.find(|it| range / it <= 6.0).unwrap_or(range)
}

fn label(value: f64, step: f64) -> String {
    format!("{value:.*}", (-step.log10().floor()).max(0.0) as usize)
}

/// The values from zero to `top` over a `span` of seconds, with a dashed line at `mark` unless that is zero.
pub(super) fn plot(points: &[(f64, f64)], span: [f64; 2], top: f64, mark: f64) -> String {
    let (duration, top) = ((span[1] - span[0]).max(1e-3), top.max(1e-3));
    let [left, right, upper, lower] = [
        BORDERS[0],
        SIZE[0] - BORDERS[1],
        BORDERS[2],
        SIZE[1] - BORDERS[3],
    ];
    let x = |time: f64| left + (right - left) * (time - span[0]) / duration;
    let y = |value: f64| lower + (upper - lower) * (value / top).min(1.0);
    let mut svg = format!(
        "<svg class='plot' role='img' viewBox='0 0 {} {}'>",
        SIZE[0], SIZE[1]
    );
    let ticks = |from: f64, to: f64| {
        let step = step(to - from);
        ((from / step).ceil() as i64..=(to / step).floor() as i64)
            .map(move |it| (it as f64 * step, label(it as f64 * step, step)))
    };
    for (value, text) in ticks(0.0, top) {
        let y = y(value);
        _ = write!(
            svg,
            "<path class='grid' d='M{left} {y:.1}H{right}'/><text x='{}' y='{:.1}' text-anchor='end'>{text}</text>",
            left - 8.0,
            y + 4.0
        );
    }
    for (time, text) in ticks(span[0], span[0] + duration) {
        _ = write!(
            svg,
            "<text x='{:.1}' y='{}' text-anchor='middle'>{text} s</text>",
            x(time),
            lower + 20.0
        );
    }
    if mark > 0.0 {
        _ = write!(
            svg,
            "<path class='margin' d='M{left} {:.1}H{right}'/>",
            y(mark)
        );
    }
    svg += "<polyline points='";
    for &(time, value) in points {
        _ = write!(svg, "{:.1},{:.1} ", x(time), y(value));
    }
    svg + "'/></svg>"
}
