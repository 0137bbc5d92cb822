//! Fits exposure and reflectance to a few thousand patches of the subject, whose shape is unknown
//! (Faure 1997, section II.3.2).

use tangere_engine::math::Vector;

use super::grid::places;
use super::pixel::{Model, Solution, spread};
use super::reflectance::{Lamp, Reflectance};
use super::stack::{Meter, Reading, members, quantile};

/// Patches times photographs.
const VALUES: usize = 9000;
/// Pixels along a patch. More would quiet the noise, but take fine relief for roughness.
const WIDEST_PATCH: usize = 4;
/// Errors beyond this share count for less: stains, and light from one part on another.
const OUTLYING: f64 = 0.05;
/// Differences of misfit below this come of rounding and of averaging over a patch.
const RESOLUTION: f64 = 2e-4;

struct Patch {
    place: [usize; 2],
    reading: Reading,
}

pub(super) struct Survey<'a> {
    lamps: &'a [Lamp],
    patches: Vec<Patch>,
}

/// How one reflectance explains the patches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    /// Scaled, so that the usual albedo is 1.
    pub(super) reflectance: Reflectance,
    /// The error of brightness, as a share. Three lamps fit any brightness, so there it is the
    /// variation of albedo that they need, which is Faure's departure from unit length.
    pub(super) misfit: f64,
    /// The median of [`Solution::misfit`].
    pub(super) usual_misfit: f64,
    /// What a fit makes least.
    cost: f64,
    /// The RMS slope about the mean, to which every height is proportional.
    relief: f64,
}

/// The outcome of fitting a reflectance.
pub(super) struct Fit {
    pub(super) glossy: Trial,
    pub(super) matt: Trial,
    /// By what share the heights differ between fits to two halves of the subject.
    pub(super) doubt: f64,
}

impl Fit {
    /// Whether gloss explains clearly more than a matt surface does.
    pub(super) fn shows_gloss(&self) -> bool {
        self.glossy.cost < 0.9 * self.matt.cost
    }

    /// The heights under the fitted gloss, over those of a matt surface.
    pub(super) fn height_ratio(&self) -> f64 {
        self.glossy.relief / self.matt.relief
    }
}

impl<'a> Survey<'a> {
    pub(super) fn new(meter: &Meter, lamps: &'a [Lamp]) -> Self {
        let wanted = (VALUES / lamps.len()).max(600);
        let side = meter.stack.spacing(wanted).min(WIDEST_PATCH);
        let patch = |place: [usize; 2]| {
            let mut reading = meter.read(place);
            for [x, y] in places([side; 2]).skip(1) {
                let pixel = [place[0] + x, place[1] + y];
                meter.stack.mask.get(pixel).filter(|&it| it)?;
                let other = meter.read(pixel);
                reading.usable &= other.usable;
                (reading.values.iter_mut().zip(other.values)).for_each(|(sum, it)| *sum += it);
            }
            (reading.values.iter_mut()).for_each(|sum| *sum /= (side * side) as f64);
            spread(lamps, reading.usable).map(|_| Patch { place, reading })
        };
        let scattered = meter.stack.scatter(wanted);
        Self {
            lamps,
            patches: scattered.into_iter().filter_map(patch).collect(),
        }
    }

    /// Whether no patch is usable under three lamps.
    pub(super) fn is_empty(&self) -> bool {
        self.patches.is_empty()
    }

    pub(super) fn try_out(&self, reflectance: Reflectance) -> Trial {
        self.trial(&Vec::from_iter(&self.patches), reflectance)
    }

    /// Fits all the patches, and also the black and the white squares of a board laid over them.
    /// `step` is called as each fit ends.
    pub(super) fn fit(&self, step: &(dyn Fn() + Sync)) -> Fit {
        let lines = [0, 1].map(|axis| {
            let all = Vec::from_iter(self.patches.iter().map(|it| it.place[axis] as f64));
            [0.2, 0.4, 0.6, 0.8].map(|share| quantile(all.clone(), share) as usize)
        });
        let colour = |patch: &Patch| {
            let passed = |axis: usize| lines[axis].partition_point(|&it| it < patch.place[axis]);
            (passed(0) + passed(1)) % 2
        };
        let without = |left_out: usize| {
            let patches = Vec::from_iter(self.patches.iter().filter(|it| colour(it) != left_out));
            let (best, _) = Reflectance::best(&|it| self.trial(&patches, it).cost);
            step();
            self.try_out(best)
        };
        let (glossy, (one, other)) =
            rayon::join(|| without(2), || rayon::join(|| without(0), || without(1)));
        let reliefs = [glossy, one, other].map(|it| it.relief);
        let [least, most] = [f64::min, f64::max].map(|pick| reliefs.into_iter().reduce(pick));
        Fit {
            glossy,
            matt: self.try_out(Reflectance::MATT),
            doubt: most
                .zip(least)
                .map_or(0.0, |(most, least)| most / least - 1.0),
        }
    }

    fn solve(&self, patches: &[&Patch], reflectance: Reflectance) -> Vec<(Solution, u32)> {
        let model = Model {
            lamps: self.lamps,
            reflectance,
        };
        let solve = |patch: &&Patch| {
            let Reading { values, usable } = &patch.reading;
            Some((model.solve(values, *usable)?, usable.count_ones() - 3))
        };
        patches.iter().filter_map(solve).collect()
    }

    /// Scales a reflectance to the exposure, on which the root depends.
    fn exposed(&self, patches: &[&Patch], reflectance: Reflectance) -> Reflectance {
        let few = Vec::from_iter(patches.iter().copied().step_by(patches.len() / 150 + 1));
        let gain_if_flat = |patch: &&Patch| {
            let lamps = members(patch.reading.usable);
            let shade = |it: usize| reflectance.shade(&Vector::z(), &self.lamps[it]);
            let seen: f64 = lamps.clone().map(|it| patch.reading.values[it]).sum();
            seen / lamps.map(shade).sum::<f64>()
        };
        let rough = reflectance.scaled(quantile(few.iter().map(gain_if_flat).collect(), 0.5));
        (0..2).fold(rough, |it, _| it.scaled(albedo(&self.solve(&few, it))))
    }

    fn trial(&self, patches: &[&Patch], reflectance: Reflectance) -> Trial {
        let reflectance = self.exposed(patches, reflectance);
        let solved = self.solve(patches, reflectance);
        let usual = albedo(&solved);
        // A patch with no solution must not be a cheap way to be rid of its error.
        let unsolved = (patches.len() - solved.len()) as f64;
        let (mut stains, mut errors) = ([unsolved * loss(1.0), unsolved], [0.0; 2]);
        let (mut lean, mut squares) = ([0.0; 2], 0.0);
        for (Solution { normal, misfit }, spare) in &solved {
            let spare = f64::from(*spare);
            let length = normal.norm();
            stains = [stains[0] + loss((length / usual).ln()), stains[1] + 1.0];
            errors = [errors[0] + spare * loss(*misfit), errors[1] + spare];
            let slope = [normal.x, normal.y].map(|it| it / normal.z.max(0.3 * length));
            lean = [lean[0] + slope[0], lean[1] + slope[1]];
            squares += slope[0].powi(2) + slope[1].powi(2);
        }
        let count = solved.len().max(1) as f64;
        let rms = |[sum, count]: [f64; 2]| (sum / count.max(1.0)).sqrt();
        // The likelihood, if albedo and brightness each vary by an amount of their own.
        let weighed = |it: [f64; 2]| it[1] * rms(it).hypot(RESOLUTION).ln();
        let variance = (squares - (lean[0].powi(2) + lean[1].powi(2)) / count) / count;
        Trial {
            reflectance: reflectance.scaled(usual),
            misfit: rms(if errors[1] > count / 2.0 {
                errors
            } else {
                stains
            }),
            usual_misfit: quantile(solved.iter().map(|it| it.0.misfit).collect(), 0.5),
            cost: ((weighed(stains) + weighed(errors)) / (stains[1] + errors[1]).max(1.0)).exp(),
            relief: variance.max(1e-12).sqrt(),
        }
    }
}

/// The median albedo, or 1 if nothing was solved.
fn albedo(solved: &[(Solution, u32)]) -> f64 {
    match solved.is_empty() {
        true => 1.0,
        false => quantile(solved.iter().map(|it| it.0.normal.norm()).collect(), 0.5),
    }
}

/// The square of a small error, growing only in proportion to a large one.
fn loss(error: f64) -> f64 {
    2.0 * OUTLYING * (error.hypot(OUTLYING) - OUTLYING)
}
