//! One part's motion past one obstacle: when it leaves it, how near it comes, and whether it crosses.

use std::sync::Arc;

use tangere_engine::collision::{COINCIDENT, Clearance, ClearanceQuery, Sought, Work};
use tangere_engine::fitting::Fitter;
use tangere_engine::geometry::Shape;
use tangere_engine::math::{Twist, Vector};

use super::Obstacle;
use crate::assembly::{ordered, reach};
use crate::timeline::{Timeline, travel};

/// A part starts on what is within this many skins of it,
const SEATED: f64 = 4.0;
/// and cannot have left until it is this many away.
const LEFT: f64 = 10.0;
/// It has left once a stride of this share of its radius
const STRIDE: f64 = 0.1;
/// takes it less than this share of that stride farther off.
const RECEDING: f64 = 0.05;
/// A least clearance is right to this share.
const TOLERANCE: f64 = 2e-4;
/// Surfaces that come nearer than this, in metres, cross.
const CROSSING: f64 = COINCIDENT / 5.0;
/// The first guess at a least clearance is from this many poses.
const GUESSES: usize = 12;

type Shapes = [Arc<Shape>; 2];
/// A clearance and its time.
type Found = (f64, Clearance);

pub(super) struct Encounter<'a> {
    timeline: &'a Timeline,
    pub(super) pair: [usize; 2],
    shapes: Shapes,
    span: [f64; 2],
}

/// The distance between two parts at a time, if it is under `limit`.
pub(super) fn measure(
    timeline: &Timeline,
    query: &mut ClearanceQuery,
    pair: [usize; 2],
    time: f64,
    limit: f64,
) -> Option<Clearance> {
    let encounter = Encounter::new(timeline, pair, [time; 2]);
    encounter.measure(query, &encounter.shapes, time, limit)
}

impl<'a> Encounter<'a> {
    pub(super) fn new(timeline: &'a Timeline, pair: [usize; 2], span: [f64; 2]) -> Self {
        Self {
            timeline,
            pair,
            shapes: pair.map(|slot| timeline.assembly.parts[&slot].shape.clone()),
            span,
        }
    }

    pub(super) fn judge(&self, query: &mut ClearanceQuery) -> Obstacle {
        let (is_seat, counts_from) = self.departure(query);
        let end = self.span[1];
        let least = self.least(query, [counts_from.unwrap_or(end), end]);
        let may_cross = !self.timeline.is_recorded && (is_seat || least.1.distance < CROSSING);
        let crossing = may_cross
            .then(|| self.first_crossing(query, counts_from))
            .flatten();
        let (time, Clearance { distance, points }) = crossing.unwrap_or(least);
        Obstacle {
            pair: self.pair,
            name: self.timeline.assembly.name(self.pair[1]).to_owned(),
            clearance: distance * f64::from(crossing.is_none()),
            time,
            points,
            crosses: crossing.is_some(),
            is_seat,
            counts_from,
        }
    }

    fn measure(
        &self,
        query: &mut ClearanceQuery,
        shapes: &Shapes,
        time: f64,
        limit: f64,
    ) -> Option<Clearance> {
        let poses = self.pair.map(|slot| self.timeline.pose(slot, time));
        let [small, large] = match shapes[0].radius() > shapes[1].radius() {
            true => [1, 0],
            false => [0, 1],
        };
        let (shapes, poses) = (
            [&*shapes[small], &*shapes[large]],
            [&poses[small], &poses[large]],
        );
        let Clearance { distance, points } =
            query.measure(shapes, poses, limit, &mut Work::capped(u64::MAX))?;
        let points = [points[small], points[large]];
        Some(Clearance { distance, points })
    }

    /// No point of either part goes farther, all told, between two neighbouring times.
    fn travel(&self, times: [f64; 2]) -> f64 {
        let one = |side: usize| {
            let motion = self.timeline.motion(self.pair[side], times);
            let pivot = motion.start.inverse_transform_point(&motion.pivot.into());
            travel(&motion.step, reach(&self.shapes[side], &pivot.coords))
        };
        one(0) + one(1)
    }

    /// Whether the part starts on the obstacle, and the time from which that counts.
    pub(super) fn departure(&self, query: &mut ClearanceQuery) -> (bool, Option<f64>) {
        let (skin, [start, end]) = (self.timeline.assembly.skin, self.span);
        let starts = self.timeline.span(self.pair[0])[0] == start;
        if !starts || (self.measure(query, &self.shapes, start, SEATED * skin)).is_none() {
            return (false, Some(start));
        }
        let radius = reach(&self.shapes[0], self.shapes[0].centre());
        let stride = (STRIDE * radius).max(2.0 * LEFT * skin);
        let mut last = (start, 0.0);
        for time in self.strides(stride) {
            let enough = (last.1 + 2.0 * stride).max(2.0 * LEFT * skin);
            let found = self.measure(query, &self.shapes, time, enough);
            let distance = found.map_or(enough, |it| it.distance);
            if last.1 > LEFT * skin && distance < last.1 + RECEDING * stride {
                return (true, Some(last.0));
            }
            last = (time, distance);
        }
        let is_on = self
            .measure(query, &self.shapes, end, LEFT * skin)
            .is_some();
        let receded = (last.1 > LEFT * skin).then_some(last.0);
        (true, if is_on { receded } else { Some(end) })
    }

    /// The times at which the part has gone another `stride`, as the obstacle sees it. A trembling
    /// hand adds nothing to that.
    fn strides(&self, stride: f64) -> impl Iterator<Item = f64> {
        let relative = |time: f64| {
            let [ours, theirs] = self.pair.map(|slot| self.timeline.pose(slot, time));
            theirs.inv_mul(&ours) * tangere_engine::math::Pose::from(*self.shapes[0].centre())
        };
        let times = self.timeline.times(&self.pair, self.span);
        let finely = (1..times.len()).flat_map(move |index| {
            let (from, to) = (times[index - 1], times[index]);
            let steps = match self.timeline.is_recorded {
                true => 1.0,
                false => (4.0 * self.travel([from, to]) / stride)
                    .ceil()
                    .clamp(1.0, 1e4),
            };
            (1..=steps as usize).map(move |step| to - (to - from) * (1.0 - step as f64 / steps))
        });
        let (mut last, radius) = (relative(self.span[0]), self.shapes[0].radius());
        finely.filter(move |&time| {
            let now = relative(time);
            let step = Twist::between(&last, &now);
            // A turn alone, as of a shaft in its bore, says less of leaving than a shift does.
            let has_gone = travel(&step, radius / 4.0) >= stride;
            last = if has_gone { now } else { last };
            has_gone
        })
    }

    fn least(&self, query: &mut ClearanceQuery, span: [f64; 2]) -> Found {
        let apart = Clearance {
            distance: f64::INFINITY,
            points: [Vector::zeros(); 2],
        };
        let mut best = (span[0], apart);
        for guess in 0..=GUESSES * usize::from(span[0] < span[1]) {
            let time = span[0] + (span[1] - span[0]) * guess as f64 / GUESSES as f64;
            let limit = best.1.distance * (1.0 - TOLERANCE);
            best = (self.measure(query, &self.shapes, time, limit)).map_or(best, |it| (time, it));
        }
        // In a recording, parts that rest on each other get no nearer that matters.
        let enough = self.timeline.assembly.skin * f64::from(self.timeline.is_recorded);
        let sought = Sought {
            under: best.1.distance,
            enough,
            tolerance: TOLERANCE,
        };
        let nearer =
            (best.1.distance > enough).then(|| self.search(query, &self.shapes, span, sought));
        nearer.flatten().unwrap_or(best)
    }

    /// The least distance that is `sought`. It stops at the first stretch that has one that is enough.
    fn search(
        &self,
        query: &mut ClearanceQuery,
        shapes: &Shapes,
        span: [f64; 2],
        mut sought: Sought,
    ) -> Option<Found> {
        // They are known to be at least `room` apart at the start of each stretch.
        let (mut best, mut room) = (None, 0.0);
        for times in self.timeline.times(&self.pair, span).windows(2) {
            let (times, travel) = ([times[0], times[1]], self.travel([times[0], times[1]]));
            room -= travel;
            if travel == 0.0 || room >= sought.under * (1.0 - sought.tolerance) {
                continue;
            }
            let ahead = sought.under + 16.0 * travel.min(sought.under);
            let at_end = self.measure(query, shapes, times[1], ahead);
            room = at_end.map_or(ahead, |it| it.distance);
            let found = match self.timeline.is_recorded {
                true => at_end
                    .filter(|it| it.distance < sought.under)
                    .map(|it| (times[1], it)),
                false if room - travel >= sought.under => None,
                false => self.between(query, shapes, times, sought),
            };
            if let Some(found) = found {
                (sought.under, best) = (found.1.distance, Some(found));
                if sought.under <= sought.enough {
                    break;
                }
            }
        }
        best
    }

    fn between(
        &self,
        query: &mut ClearanceQuery,
        shapes: &Shapes,
        times: [f64; 2],
        sought: Sought,
    ) -> Option<Found> {
        let moves = self.pair.map(|slot| self.timeline.motion(slot, times));
        let shapes = shapes.each_ref().map(|it| &**it);
        let found = query.passing(shapes, moves, sought, &mut Work::capped(u64::MAX))?;
        Some((
            times[0] + (times[1] - times[0]) * found.time,
            found.clearance,
        ))
    }

    /// Only the overlap of a fit is forgiven, or that of a part which starts face to face with its seat.
    fn first_crossing(&self, query: &mut ClearanceQuery, left: Option<f64>) -> Option<Found> {
        let (assembly, [mut start, end]) = (&self.timeline.assembly, self.span);
        let mut shapes = assembly.relieved(self.pair).unwrap_or(self.shapes.clone());
        if let Some(touch) = self.measure(query, &shapes, start, COINCIDENT) {
            let [ours, theirs] = self.pair.map(|slot| self.timeline.pose(slot, start));
            let fit =
                Fitter::new(assembly.skin).fit(self.shapes.each_ref(), &theirs.inv_mul(&ours), 0.0);
            match fit {
                Some(fit) => shapes = fit.shapes,
                None if assembly.ignored.contains_key(&ordered(self.pair)) => start = left?,
                None => return Some((start, touch)),
            }
        }
        let sought = Sought::any_under(CROSSING);
        let mut found = self.search(query, &shapes, [start, end], sought)?;
        // The search gives some time in the first stretch that crosses, and not the earliest.
        let mut clear = self
            .timeline
            .times(&self.pair, [start, found.0])
            .into_iter()
            .rev()
            .nth(1)?;
        for _ in 0..24 {
            let middle = (clear + found.0) / 2.0;
            match self.between(query, &shapes, [clear, middle], sought) {
                Some(earlier) => found = earlier,
                None => clear = middle,
            }
        }
        Some(found)
    }
}
