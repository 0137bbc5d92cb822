//! Chooses the lamps and the reflectance: as given, calibrated on a sphere, or fitted.

use std::sync::atomic::{AtomicUsize, Ordering};

use tangere_scene::import::{InputError, Problem, Progress};

use super::pixel::spread;
use super::reflectance::{Lamp, Reflectance};
use super::specification::Specification;
use super::sphere::calibrate;
use super::stack::{Meter, Stack};
use super::survey::{Survey, Trial};

/// A fit is poor if it leaves more than this share of the brightness unexplained.
const POOR: f64 = 0.06;
/// The same for a sphere, whose single pixels keep their noise.
const POOR_SPHERE: f64 = 0.12;
/// A fit is also poor if halves of the subject give heights that differ by more than this share.
const DOUBTFUL: f64 = 0.2;
/// Lamps this near one plane, in radians, make the normals several times noisier than the pictures.
const NARROW_SPREAD: f64 = 0.07;
const MATT_INSTEAD: &str = "so the surface is taken as matt; if it is glossy, the relief will be too deep, and needs a `reflectance` or a `sphere` of its finish";

pub(super) struct Lighting {
    pub(super) lamps: Vec<Lamp>,
    pub(super) strengths: Vec<f64>,
    /// What a sphere gave, and its misfit.
    calibrated: Option<(Reflectance, f64)>,
}

/// The reflectance to use, and where it came from.
pub(super) struct Finish {
    pub(super) trial: Trial,
    pub(super) origin: String,
}

impl Lighting {
    pub(super) fn of(
        specification: &Specification,
        stack: &Stack,
        warnings: &mut Vec<String>,
    ) -> Result<Self, InputError> {
        let photos = &specification.photos;
        let (lights, calibrated) = match &specification.sphere {
            Some(sphere) => {
                let found = calibrate(sphere, specification, stack)?;
                (found.lights, found.reflectance)
            }
            None => (photos.iter().filter_map(|it| it.light).collect(), None),
        };
        let lamps = Vec::from_iter(lights.iter().map(|it| Lamp::towards(it.normalize())));
        if check_spread(&lamps, specification)? < NARROW_SPREAD {
            warnings.push("the lamps lie near one plane, so slopes across it are noisy; spread them around the camera".into());
        }
        if let Some((_, misfit)) = calibrated.filter(|it| it.1 > POOR_SPHERE) {
            warnings.push(format!(
                "the sphere fits poorly, with an error of {}, so its lamps are doubtful; check its `centre`, `radius` and `mirror`, and the `gamma`",
                percent(misfit)
            ));
        }
        let mean = lights.iter().map(|it| it.norm()).sum::<f64>() / lights.len() as f64;
        let strengths = photos.iter().zip(&lights);
        let strengths = strengths.map(|(it, light)| it.strength.unwrap_or(light.norm() / mean));
        Ok(Self {
            lamps,
            strengths: strengths.collect(),
            calibrated,
        })
    }

    pub(super) fn finish(
        &self,
        specification: &Specification,
        meter: &Meter,
        warnings: &mut Vec<String>,
    ) -> Result<Finish, InputError> {
        let survey = Survey::new(meter, &self.lamps);
        if survey.is_empty() {
            let message = "hardly a pixel of the subject is lit, and short of saturation, in three photographs; check their exposure, the `mask` and the `sphere`";
            return Err(Problem::new(message).in_file(&specification.path));
        }
        let (reflectance, origin) = match (specification.reflectance, self.calibrated) {
            (Some(given), _) => (given, "as given".to_owned()),
            (None, Some((_, misfit))) if misfit > POOR_SPHERE => {
                warnings.push(format!("the sphere gives no reflectance, {MATT_INSTEAD}"));
                (Reflectance::MATT, "matt, for want of a good fit".to_owned())
            }
            (None, Some((found, misfit))) => (
                found,
                format!("fitted to the sphere within {}", percent(misfit)),
            ),
            (None, None) => return Ok(fitted(&survey, warnings)),
        };
        let trial = survey.try_out(reflectance);
        if trial.misfit > 2.0 * POOR {
            warnings.push(format!(
                "the lamps and the reflectance fit the photographs poorly, with an error of {}; unless the subject's colour varies, check each `light` and `strength`, and the `gamma`",
                percent(trial.misfit)
            ));
        }
        Ok(Finish { trial, origin })
    }
}

/// Refuses lamps in one plane, and otherwise says how far they stray from it.
pub(super) fn check_spread(
    lamps: &[Lamp],
    specification: &Specification,
) -> Result<f64, InputError> {
    let all = u64::MAX >> (64 - lamps.len());
    spread(lamps, all).map(|(_, angle)| angle).ok_or_else(|| {
        let remedy = match specification.photos.iter().all(|it| it.light.is_some()) {
            true => "move a lamp out of it, so that they surround the camera",
            false => "check where the `sphere` stands, or move a lamp out of the plane",
        };
        let message = format!(
            "the lamps lie in one plane with the subject, so no light shows the slope across it; {remedy}"
        );
        Problem::new(message).in_file(&specification.path)
    })
}

fn fitted(survey: &Survey, warnings: &mut Vec<String>) -> Finish {
    let (progress, done) = (
        Progress::doing("fitting reflectance", true),
        AtomicUsize::new(1),
    );
    let fit = survey.fit(&|| progress.show(done.fetch_add(1, Ordering::Relaxed), 3));
    let [misfit, doubt] = [fit.glossy.misfit, fit.doubt].map(percent);
    let agrees_with_matt = (fit.height_ratio() - 1.0).abs() < DOUBTFUL;
    let fault = if fit.glossy.misfit > POOR {
        format!("it leaves an error of {misfit}")
    } else if fit.doubt > DOUBTFUL {
        format!("halves of the subject give heights {doubt} apart")
    } else if fit.shows_gloss() || agrees_with_matt {
        return Finish {
            trial: if fit.shows_gloss() {
                fit.glossy
            } else {
                fit.matt
            },
            origin: format!("fitted; halves of the subject give heights {doubt} apart"),
        };
    } else {
        "the photographs do not tell gloss from depth".to_owned()
    };
    warnings.push(format!(
        "the fit of reflectance is poor: {fault}, {MATT_INSTEAD}"
    ));
    Finish {
        trial: fit.matt,
        origin: "matt, for want of a good fit".to_owned(),
    }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
