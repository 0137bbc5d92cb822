//! Solves for one pixel's normal from its brightness under each lamp.

use arrayvec::ArrayVec;
use tangere_engine::math::{Matrix, Vector};

use super::reflectance::{Lamp, Reflectance};
use super::specification::MAX_PHOTOS;
use super::stack::{Reading, members};

/// Lamps that stray from one plane by less than this, in radians, cannot give a normal.
pub(super) const LEAST_SPREAD: f64 = 0.02;
/// How much an unusual albedo counts, beside an error of brightness. It settles the normal near a
/// sharp highlight, where ratios of brightness alone do not, and is too weak to turn stains to dents.
const USUAL_ALBEDO: f64 = 0.04;
/// How much a neighbour's normal counts, where two lamps leave it open.
const NEIGHBOURS: f64 = 0.05;

/// A normal as long as the albedo, where 1 is the albedo that the reflectance describes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Solution {
    pub(super) normal: Vector,
    /// RMS error of brightness for each lamp beyond three, as a share of the mean.
    pub(super) misfit: f64,
}

/// The inverse of the sum of the lamps' outer products, and about the RMS angle by which they
/// stray from the plane that lies nearest them.
pub(super) fn spread(lamps: &[Lamp], usable: u64) -> Option<(Matrix, f64)> {
    let directions = members(usable).map(|index| lamps[index].direction);
    let sum: Matrix = directions.map(|it| it * it.transpose()).sum();
    let inverse = sum.try_inverse()?;
    let angle = (inverse.trace() * f64::from(usable.count_ones())).recip();
    (sum.determinant() > 1e-12 && angle.sqrt() > LEAST_SPREAD).then(|| (inverse, angle.sqrt()))
}

#[derive(Clone, Copy)]
pub(super) struct Model<'a> {
    pub(super) lamps: &'a [Lamp],
    pub(super) reflectance: Reflectance,
}

impl Model<'_> {
    /// `None` unless three lamps, out of one plane, are usable.
    pub(super) fn solve(&self, values: &[f64], usable: u64) -> Option<Solution> {
        let root = self.root(values, usable)?;
        let solution = self.polish(values, usable, root, None);
        (solution.normal.z > 0.0).then_some(solution)
    }

    /// The same, but leaves out values that the others contradict by more than `tolerance`: a
    /// shadow with stray light in it, or a glint that the model does not foresee.
    pub(super) fn solve_sifting(&self, reading: &Reading, tolerance: f64) -> Option<Solution> {
        let (values, mut usable) = (&reading.values, reading.usable);
        let mut best = self.solve(values, usable)?;
        for _ in 0..usable.count_ones().div_ceil(3) {
            if usable.count_ones() == 3 || best.misfit <= tolerance {
                break;
            }
            let order = |a: &usize, b: &usize| values[*a].total_cmp(&values[*b]);
            let suspects = [members(usable).min_by(order), members(usable).max_by(order)];
            let rests = suspects.into_iter().flatten().map(|it| usable ^ 1 << it);
            let trials = rests.filter_map(|rest| Some((rest, self.solve(values, rest)?)));
            // Any three fit exactly, so then only the albedo can tell.
            let doubt = |it: &Solution| it.misfit.hypot(USUAL_ALBEDO * it.normal.norm().ln());
            match trials.min_by(|a, b| doubt(&a.1).total_cmp(&doubt(&b.1))) {
                Some(found) => (usable, best) = found,
                None => break,
            }
        }
        Some(best)
    }

    /// The normal that two lamps allow, taking the albedo and the choice of side from `guess`.
    pub(super) fn solve_near(&self, reading: &Reading, guess: Vector) -> Option<Solution> {
        let solution = self.polish(&reading.values, reading.usable, guess, Some(guess));
        (solution.normal.z > 0.0).then_some(solution)
    }

    /// Faure's root (1997, section II.2): a trial `t = n·v` fixes each `n·s`, and those give `n`
    /// and so another `t`. With the camera inside the cone of the lamps, just one `t` returns.
    pub(super) fn root(&self, values: &[f64], usable: u64) -> Option<Vector> {
        let (inverse, _) = spread(self.lamps, usable)?;
        let lamps = || members(usable).map(|index| (&self.lamps[index], values[index]));
        let mut cosines: ArrayVec<f64, MAX_PHOTOS> =
            lamps().map(|(lamp, _)| lamp.direction.z).collect();
        let (mut trial, mut low, mut high) = (1.0, 0.0, f64::INFINITY);
        let mut normal = Vector::z();
        for _ in 0..16 {
            let (mut sum, mut rate) = (Vector::zeros(), Vector::zeros());
            for ((lamp, value), cosine) in lamps().zip(&mut cosines) {
                rate += lamp.direction * self.invert(lamp, value, trial, cosine);
                sum += lamp.direction * *cosine;
            }
            let rate = inverse * rate;
            normal = inverse * sum;
            let excess = normal.z - trial;
            let step = excess / (1.0 - rate.z);
            if step.abs() < 0.02 || self.reflectance.specular == 0.0 {
                normal += rate * step;
                break;
            }
            *(if excess > 0.0 { &mut low } else { &mut high }) = trial;
            trial = match trial + step {
                newton if low < newton && newton < high => newton,
                _ => ((low + high) / 2.0).min(2.0 * trial),
            };
        }
        normal.norm().is_normal().then_some(normal)
    }

    /// Moves `cosine` to the `n·s` that gives this value at `n·v = trial`. Returns its derivative.
    fn invert(&self, lamp: &Lamp, value: f64, trial: f64, cosine: &mut f64) -> f64 {
        // The length of `s + v` is twice the z of its direction.
        let scale = 0.5 / lamp.halfway.z;
        let mut derivative = 0.0;
        for _ in 0..16 {
            let (gloss, slope) = self.reflectance.gloss((*cosine + trial) * scale);
            let (ratio, steepness) = (value / (*cosine * gloss), *cosine * slope * scale / gloss);
            derivative = -steepness / (1.0 + steepness);
            // Newton's method, on logarithms while far off: a sharp lobe would make it crawl.
            *cosine *= match (0.5..2.0).contains(&ratio) {
                true => 1.0 + (ratio - 1.0) / (1.0 + steepness),
                false => ratio.powf((1.0 + steepness).recip()),
            };
            if (ratio - 1.0).abs() < 0.05 {
                break;
            }
        }
        derivative
    }

    /// Gauss-Newton from the root, with the albedo set free. The root takes a stain for a change of
    /// gloss, and weighs a fourth lamp by its cosine rather than by its brightness.
    fn polish(&self, values: &[f64], usable: u64, start: Vector, near: Option<Vector>) -> Solution {
        let count = f64::from(usable.count_ones());
        let scale = count / members(usable).map(|index| values[index]).sum::<f64>();
        let (usual, firmness) = near.map_or((1.0, USUAL_ALBEDO), |it| (it.norm(), 1.0));
        let (mut normal, mut step) = (start, Vector::zeros());
        let (mut least, mut squares) = (f64::INFINITY, 0.0);
        for _ in 0..12 {
            let trial = normal + step;
            let albedo = trial.norm();
            let unit = trial / albedo;
            let (mut matrix, mut pull, mut cost) = (Matrix::zeros(), Vector::zeros(), 0.0);
            let mut add = |error: f64, gradient: Vector| {
                matrix += gradient * gradient.transpose();
                pull += gradient * error;
                cost += error * error;
                cost
            };
            let mut errors = 0.0;
            for index in members(usable) {
                let Lamp { direction, halfway } = self.lamps[index];
                let (facing, cosine) = (unit.dot(&direction), unit.dot(&halfway));
                let (gloss, slope) = self.reflectance.gloss(cosine);
                let gradient = direction * gloss + (halfway - unit * cosine) * (facing * slope);
                let error = values[index] - albedo * facing * gloss;
                errors = add(error * scale, gradient * scale);
            }
            // Twice the difference over the sum is a cheap logarithm that stays bounded.
            let share = 2.0 * firmness / (usual + albedo);
            let gradient = unit * (2.0 * share * usual / (usual + albedo));
            add(share * (usual - albedo), gradient);
            if let Some(near) = near {
                let weight = NEIGHBOURS / usual;
                for axis in 0..3 {
                    add(weight * (near - trial)[axis], Vector::ith(axis, weight));
                }
            }
            if cost < least {
                let Some(inverse) = matrix.try_inverse() else {
                    break;
                };
                (normal, least, step) = (trial, cost, inverse * pull);
                // What will be left of the errors after the step.
                squares = errors.min(cost - step.dot(&pull));
                if step.norm() < 3e-3 * albedo {
                    normal += step;
                    break;
                }
                step = step.cap_magnitude(0.5 * albedo);
            } else {
                step /= 3.0;
            }
        }
        Solution {
            normal,
            misfit: (squares.max(0.0) / (count - 3.0).max(1.0)).sqrt(),
        }
    }
}
