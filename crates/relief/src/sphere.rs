//! Calibrates lamps and reflectance on a sphere (Faure 1997, II.2.5 and II.3.1).

use tangere_engine::math::{Matrix, Vector};
use tangere_scene::import::{InputError, Problem};

use super::grid::{Grid, places};
use super::picture::{Level, Picture};
use super::reflectance::{Lamp, Reflectance};
use super::specification::{Photo, Specification, Sphere};
use super::stack::{Stack, quantile};

/// Nearer the rim than this share of the radius, a misplaced circle spoils the normals.
const TRUSTED: f64 = 0.92;
/// Points across the sphere. A lobe with an exponent of 200 covers about ten of them.
const POINTS_ACROSS: f64 = 40.0;
/// Errors beyond this share of the mean brightness count for less: dust, and reflections.
const OUTLYING: f64 = 0.1;

pub(super) struct Calibration {
    /// Towards each lamp, and as long as it is strong.
    pub(super) lights: Vec<Vector>,
    /// With its RMS error, as a share of the mean brightness. A mirror tells of neither.
    pub(super) reflectance: Option<(Reflectance, f64)>,
}

/// A point of the sphere in one photograph.
struct Spot {
    normal: Vector,
    level: Level,
}

pub(super) fn calibrate(
    sphere: &Sphere,
    specification: &Specification,
    stack: &Stack,
) -> Result<Calibration, InputError> {
    let (mut lights, mut lit) = (Vec::new(), Vec::new());
    for (photo, levels) in specification.photos.iter().zip(&stack.photos) {
        let refuse = |cause: &str| {
            let file = photo.sphere_file.as_ref().unwrap_or(&photo.file).display();
            let message = format!(
                "in {file}, the `sphere` {cause}; check its `centre` and `radius`, in pixels from the top left, and `mirror`"
            );
            Problem::at(sphere.line, message).in_file(&specification.path)
        };
        let own = (photo.sphere_file.as_deref().map(Picture::read)).transpose()?;
        let own = own.map(|picture| picture.levels(specification.gamma));
        let spots = sphere.spots(own.as_ref().unwrap_or(levels));
        let spots = spots.ok_or_else(|| refuse("reaches beyond the picture"))?;
        let light = if sphere.is_mirror {
            let light = photo.light.or_else(|| reflected(&spots));
            light.ok_or_else(|| refuse("shows no single highlight"))?
        } else {
            lit.push(Lit::of(&spots, photo).ok_or_else(|| refuse("is too dark or too bright"))?);
            lit[lit.len() - 1].matt
        };
        if light.z <= 0.0 {
            return Err(refuse("is lit from behind the subject"));
        }
        lights.push(light);
    }
    if sphere.is_mirror {
        return Ok(Calibration {
            lights,
            reflectance: None,
        });
    }
    let misfit = |reflectance| {
        let squares = lit.iter().map(|it| it.light(reflectance).1);
        (squares.sum::<f64>() / lit.len() as f64).sqrt()
    };
    let (glossy, matt) = (Reflectance::best(&misfit), misfit(Reflectance::MATT));
    let (reflectance, misfit) = match glossy.1 < 0.98 * matt {
        true => glossy,
        false => (Reflectance::MATT, matt),
    };
    Ok(Calibration {
        lights: lit.iter().map(|it| it.light(reflectance).0).collect(),
        reflectance: Some((reflectance, misfit)),
    })
}

impl Sphere {
    /// From the centre to a pixel, in radii, with y up.
    fn offset(&self, [x, y]: [usize; 2]) -> [f64; 2] {
        let [across, down] = self.centre;
        [x as f64 + 0.5 - across, down - y as f64 - 0.5].map(|it| it / self.radius)
    }

    /// Takes the sphere, and a margin for a misplaced circle, out of the subject.
    pub(super) fn cut_from(&self, mask: &mut Grid<bool>) {
        for place in places(mask.size()) {
            let [x, y] = self.offset(place);
            mask[place] &= x * x + y * y > 1.1 * 1.1;
        }
    }

    fn spots(&self, levels: &Grid<Level>) -> Option<Vec<Spot>> {
        let reach = TRUSTED * self.radius;
        let [low, high] = [-reach, reach].map(|side| self.centre.map(|it| it + side));
        if (0..2).any(|axis| low[axis] < 0.0 || high[axis] >= levels.size()[axis] as f64) {
            return None;
        }
        // A mirror's highlight may be a few pixels wide.
        let across = if self.is_mirror { 1e3 } else { POINTS_ACROSS };
        let step = (2.0 * reach / across).max(1.0);
        let spots = places([(2.0 * reach / step) as usize + 1; 2]).filter_map(|point| {
            let place = [0, 1].map(|axis| (low[axis] + point[axis] as f64 * step) as usize);
            let ([x, y], level) = (self.offset(place), levels.get(place)?);
            let normal = Vector::new(x, y, (1.0 - x * x - y * y).sqrt());
            (x.hypot(y) < TRUSTED).then_some(Spot { normal, level })
        });
        Some(spots.collect())
    }
}

/// The lamp that a mirror ball shows: the camera's direction, reflected at the highlight.
fn reflected(spots: &[Spot]) -> Option<Vector> {
    let levels = spots.iter().map(|spot| spot.level.brightness());
    let least = 0.7 * levels.fold(0.0, f64::max);
    let bright = Vec::from_iter(spots.iter().filter(|it| it.level.brightness() >= least));
    // The median passes over lesser glints, such as the lamp's image in the table.
    let middle = |axis| quantile(bright.iter().map(|it| it.normal[axis]).collect(), 0.5);
    let middle = Vector::from_fn(|axis, _| middle(axis));
    let distances = bright.iter().map(|it| (it.normal - middle).norm());
    let radius = quantile(distances.collect(), 0.5);
    let near = (bright.iter()).filter(|it| (it.normal - middle).norm() <= 2.5 * radius + 0.02);
    let normal: Vector = near.map(|it| it.normal * it.level.brightness()).sum();
    let normal = normal.try_normalize(0.0).filter(|_| radius < 0.2)?;
    Some(2.0 * normal.z * normal - Vector::z())
}

/// The lit and unsaturated points of the sphere under one lamp.
struct Lit {
    points: Vec<(Vector, f64)>,
    mean: f64,
    /// The lamp's direction, if the specification gives it.
    given: Option<Vector>,
    /// The light that fits if the sphere is matt.
    matt: Vector,
}

impl Lit {
    fn of(spots: &[Spot], photo: &Photo) -> Option<Self> {
        let unsaturated = spots.iter().filter(|it| !it.level.is_saturated());
        let mut points = Vec::from_iter(unsaturated.map(|it| (it.normal, it.level.brightness())));
        let shadow = 0.1 * quantile(points.iter().map(|it| it.1).collect(), 0.8);
        points.retain(|&(_, value)| value > shadow);
        let matrix: Matrix = points.iter().map(|(it, _)| it * it.transpose()).sum();
        let pull: Vector = points.iter().map(|(normal, value)| normal * *value).sum();
        let matt = matrix.try_inverse().filter(|_| points.len() >= 30)? * pull;
        Some(Self {
            mean: points.iter().map(|it| it.1).sum::<f64>() / points.len() as f64,
            points,
            given: photo.light,
            matt: photo.light.map_or(matt, |it| it * matt.norm()),
        })
    }

    /// The light that fits best under a reflectance, by Gauss-Newton, and its mean squared error.
    fn light(&self, reflectance: Reflectance) -> (Vector, f64) {
        let lamp = Lamp::towards(self.matt.normalize());
        let shades = self.points.iter().map(|it| reflectance.shade(&it.0, &lamp));
        let strength = self.mean * self.points.len() as f64 / shades.sum::<f64>().max(1e-9);
        let (mut light, mut least) = (lamp.direction * strength, f64::INFINITY);
        let mut step = Vector::zeros();
        for _ in 0..20 {
            let (matrix, pull, cost) = self.linearised(light + step, reflectance);
            if cost < least {
                (light, least) = (light + step, cost);
                step = match self.given {
                    Some(given) => given * (given.dot(&pull) / given.dot(&(matrix * given))),
                    None => matrix.try_inverse().unwrap_or_default() * pull,
                };
            } else {
                step /= 3.0;
            }
            if step.norm() < 1e-4 * light.norm() {
                break;
            }
        }
        (light, least / self.points.len() as f64)
    }

    fn linearised(&self, light: Vector, reflectance: Reflectance) -> (Matrix, Vector, f64) {
        let Lamp { direction, halfway } = Lamp::towards(light.normalize());
        let (mut matrix, mut pull, mut cost) = (Matrix::zeros(), Vector::zeros(), 0.0);
        for (normal, value) in &self.points {
            let cosine = normal.dot(&halfway);
            let (gloss, slope) = reflectance.gloss(cosine);
            let turn = (normal - halfway * cosine) * (0.5 / halfway.z);
            let turn = turn - direction * direction.dot(&turn);
            let gradient = (normal * gloss + turn * (normal.dot(&direction) * slope)) / self.mean;
            let error = (value - normal.dot(&light) * gloss) / self.mean;
            let excess = (1.0 + (error / OUTLYING).powi(2)).sqrt();
            matrix += gradient * gradient.transpose() / excess;
            pull += gradient * (error / excess);
            cost += 2.0 * OUTLYING * OUTLYING * (excess - 1.0);
        }
        (matrix, pull, cost)
    }
}
