//! The glossy reflectance model (Faure 1997, section II.2), and the fit of its two parameters.

use std::fmt;

use tangere_engine::math::Vector;

/// Brightness is `(n·s) (diffuse + specular (n·h)^exponent)` for a normal `n` and a lamp `s`,
/// where `h` lies halfway between the lamp and the camera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Reflectance {
    pub(super) diffuse: f64,
    pub(super) specular: f64,
    pub(super) exponent: f64,
}

/// A distant lamp.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lamp {
    pub(super) direction: Vector,
    pub(super) halfway: Vector,
}

impl Lamp {
    pub(super) fn towards(direction: Vector) -> Self {
        Self {
            direction,
            halfway: (direction + Vector::z()).normalize(),
        }
    }
}

impl Reflectance {
    pub(super) const MATT: Self = Self {
        diffuse: 1.0,
        specular: 0.0,
        exponent: 1.0,
    };

    pub(super) fn scaled(self, gain: f64) -> Self {
        Self {
            diffuse: self.diffuse * gain,
            specular: self.specular * gain,
            ..self
        }
    }

    /// The bracket of the model at this `n·h`, and its derivative.
    pub(super) fn gloss(&self, cosine: f64) -> (f64, f64) {
        // A floor keeps a surface with no diffuse part from dividing by zero.
        let diffuse = self.diffuse.max(1e-6 * self.specular);
        if self.specular == 0.0 || cosine <= 0.0 {
            return (diffuse, 0.0);
        }
        // Single precision halves the time of the whole job, and still outdoes 16 bits.
        let power = (cosine as f32).powf(self.exponent as f32).min(1e30);
        let lobe = self.specular * f64::from(power);
        (diffuse + lobe, self.exponent * lobe / cosine)
    }

    pub(super) fn shade(&self, normal: &Vector, lamp: &Lamp) -> f64 {
        normal.dot(&lamp.direction).max(0.0) * self.gloss(normal.dot(&lamp.halfway)).0
    }

    /// The reflectance of least `cost` among those whose two parts sum to 1, and that cost.
    pub(super) fn best(cost: &dyn Fn(Self) -> f64) -> (Self, f64) {
        // Logarithms of the ratio of the parts, and of the exponent, straighten the valleys.
        let at = |[ratio, exponent]: [f64; 2]| {
            let diffuse = 1.0 / (1.0 + ratio.clamp(-6.0, 5.0).exp());
            Self {
                diffuse,
                specular: 1.0 - diffuse,
                exponent: exponent.clamp(0.0, 6.5).exp(),
            }
        };
        let tried = |point: [f64; 2]| (point, cost(at(point)));
        let exponents = [0.5, 1.3, 2.1, 2.9, 3.7, 4.7];
        let starts = exponents.map(|exponent| [-2.0, -0.7, 0.6, 2.0].map(|it| [it, exponent]));
        let mut starts = Vec::from_iter(starts.as_flattened().iter().copied().map(tried));
        starts.sort_by(|a, b| a.1.total_cmp(&b.1));
        let [one, other] = [starts[0], starts[1]].map(|start| descend(start, &tried));
        let (point, least) = if other.1 < one.1 { other } else { one };
        (at(point), least)
    }
}

type Trial = ([f64; 2], f64);

/// Nelder and Mead's simplex, in the plane.
fn descend(start: Trial, tried: &dyn Fn([f64; 2]) -> Trial) -> Trial {
    let [x, y] = start.0;
    let mut simplex = [start, tried([x + 0.5, y]), tried([x, y + 0.4])];
    let along = |from: [f64; 2], to: [f64; 2], share: f64| {
        [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]))
    };
    for _ in 0..50 {
        simplex.sort_by(|a, b| a.1.total_cmp(&b.1));
        let [best, next, worst] = simplex;
        let reach = |(point, _): Trial| (point[0] - best.0[0]).hypot(point[1] - best.0[1]);
        if reach(next).max(reach(worst)) < 5e-3 {
            break;
        }
        let beyond = |share| tried(along(worst.0, along(best.0, next.0, 0.5), share));
        let mirrored = beyond(2.0);
        let other = match mirrored.1 {
            cost if cost < best.1 => beyond(3.0),
            cost if cost < next.1 => mirrored,
            cost if cost < worst.1 => beyond(1.5),
            _ => beyond(0.5),
        };
        simplex[2] = if other.1 < mirrored.1 {
            other
        } else {
            mirrored
        };
        if simplex[2].1 >= worst.1 {
            let shrunk = |(point, _): Trial| tried(along(best.0, point, 0.5));
            simplex = [best, shrunk(next), shrunk(worst)];
        }
    }
    simplex.sort_by(|a, b| a.1.total_cmp(&b.1));
    simplex[0]
}

/// As a specification would give it.
impl fmt::Display for Reflectance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |number: f64| format!("{number:.2e}").parse().unwrap_or(number);
        write!(out, "{{ diffuse = {}", brief(self.diffuse))?;
        if self.specular > 0.0 {
            let [specular, exponent] = [self.specular, self.exponent].map(brief);
            write!(out, ", specular = {specular}, exponent = {exponent}")?;
        }
        write!(out, " }}")
    }
}
