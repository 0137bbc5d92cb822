//! The `[[fit]]` tables, and the fits of bodies that start coincident or overlapping.

use serde::{Deserialize, Serialize};
use tangere_engine::fitting::Fitter;
use tangere_engine::math::Pose;
use tangere_engine::world::{BodyId, BodyModel, Fit};

use super::body::{Body, slot_named};
use super::common::{Force, Names, Point, RotationDef, pose, saved};
use crate::import::values::{FieldError, Number, Value};
use crate::import::{Problem, quoted};

/// The most fits that a scene may list.
pub(super) const MOST_FITS: usize = 1 << 14;
/// An overlap of more than this share of the smaller body's radius is not taken for a fit.
const DEEPEST: f64 = 0.25;

/// Two bodies that are drawn as a fit. Those that start in one need no table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FitDef {
    /// The two bodies.
    bodies: Names,
    /// The push that makes the fit and parts it, N; none by default.
    holding_force: Option<Number<Force>>,
    /// Where the first body sits in the second's frame when fitted, m; where it starts by default.
    position: Option<Point>,
    /// Its orientation there.
    rotation: Option<RotationDef>,
}

/// A checked table.
pub(super) struct ListedFit {
    pub(super) bodies: [BodyId; 2],
    drawn: Option<Pose>,
    holding_force: f64,
    line: usize,
}

impl FitDef {
    /// The table that makes this fit again, wherever its bodies are.
    pub fn of(fit: &Fit, names: [&str; 2]) -> Self {
        Self {
            bodies: Names(names.map(str::to_owned).into()),
            holding_force: saved(fit.holding_force).filter(|_| fit.holding_force > 0.0),
            position: saved(fit.drawn.translation.vector),
            rotation: Some(fit.drawn.rotation.into()),
        }
    }

    pub(super) fn compile(
        &self,
        bodies: &[Body],
        earlier: &[ListedFit],
        line: usize,
    ) -> Result<ListedFit, FieldError> {
        let wanted = "two different names, such as [\"shaft\", \"housing\"]";
        let [first, second] = match &self.bodies.0[..] {
            [first, second] if first != second => [(0, first), (1, second)].map(|(index, name)| {
                slot_named(name, bodies).map_err(|it| it.under(format!("bodies.{index}")))
            }),
            _ => return Err(FieldError::expected("bodies", wanted)),
        };
        let ids = [first?, second?];
        let is_twin = |other: &&ListedFit| other.bodies.iter().all(|it| ids.contains(it));
        if let Some(ListedFit { line, .. }) = earlier.iter().find(is_twin) {
            let message = format!("the fit on line {line} is of the same bodies; remove one");
            return Err(FieldError::new("bodies", message));
        }
        let is_placed = self.position.is_some() || self.rotation.is_some();
        Ok(ListedFit {
            bodies: ids,
            drawn: is_placed.then_some(pose(self.position, self.rotation)?),
            holding_force: self.holding_force.plain().unwrap_or(0.0),
            line,
        })
    }
}

impl ListedFit {
    pub(super) fn make(
        &self,
        fitter: &mut Fitter,
        (models, bodies): (&[BodyModel], &[Body]),
        interference: f64,
    ) -> Result<Fit, Problem> {
        let models = self.bodies.map(|id| &models[id.0]);
        let drawn = self.drawn.unwrap_or_else(|| relative_pose(models));
        let shapes = models.map(|model| &model.shape);
        let names = (self.bodies.map(|id| quoted(&bodies[id.0].name))).join(" and ");
        let refuse = |message| Problem {
            line: Some(self.line),
            message,
        };
        let Some(fit) = Fit::new(fitter, self.bodies, shapes, drawn, interference) else {
            return Err(refuse(match Overlap::of(fitter, models, &drawn) {
                Some(overlap) => format!("bodies {names} {}", overlap.explain("")),
                None => format!(
                    "bodies {names} do not meet as a fit; give the `position` and `rotation` of \
                     the first in the second's frame at which they are fitted"
                ),
            }));
        };
        if self.holding_force > 0.0 && fit.relieved.holds.is_none() {
            return Err(refuse(format!(
                "neither of bodies {names} grips the other between opposite faces; remove \
                 `holding_force`, or join them with a [[joint]]"
            )));
        }
        Ok(Fit {
            holding_force: self.holding_force,
            ..fit
        })
    }
}

/// The pose of the first body in the frame of the second.
pub fn relative_pose([first, second]: [&BodyModel; 2]) -> Pose {
    second.pose.inv_mul(&first.pose)
}

/// An overlap that a larger `max_interference` would take for a fit.
#[derive(Clone, Copy, Debug)]
pub struct Overlap {
    pub depth: f64,
    /// Whether one body grips the other, so that nothing but a fit can be meant.
    pub grips: bool,
}

impl Overlap {
    pub fn of(fitter: &mut Fitter, models: [&BodyModel; 2], drawn: &Pose) -> Option<Self> {
        let [first, second] = models.map(|it| it.shape.radius() + it.shape.rounding());
        let shapes = models.map(|model| &model.shape);
        let relieved = fitter.fit(shapes, drawn, DEEPEST * first.min(second))?;
        Some(Self {
            depth: relieved.depth,
            grips: relieved.holds.is_some(),
        })
    }

    /// The `max_interference` that takes it, to two digits.
    pub fn interference(&self) -> f64 {
        let unit = 10_f64.powf(self.depth.max(1e-9).log10().floor() - 1.0);
        let enough = (self.depth.max(1e-9) / unit).ceil() * unit;
        format!("{enough:.1e}").parse().unwrap_or(enough)
    }

    /// The cause and the remedy, to follow the bodies' names. `place` follows the depth.
    pub fn explain(&self, place: &str) -> String {
        format!(
            "overlap by {:.3e} m{place}, which is more than the scene's `max_interference`; \
             if they are a fit, set `max_interference = {:.1e}`",
            self.depth,
            self.interference()
        )
    }
}
