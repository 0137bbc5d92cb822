//! Detects poses that are in a smaller unit than their stream declared.
//!
//! Distance alone proves nothing, since a pointer may start anywhere, and nor does one jump. Each
//! test here asks for something that an honest device cannot do, or would do only by a freak.

use tangere_engine::math::Vector;
use tonic::Status;

/// The units that get mistaken for larger ones, in m.
const SUSPECTS: [(&str, f64); 3] = [
    ("millimetres", 0.001),
    ("centimetres", 0.01),
    ("inches", 0.0254),
];
/// Further than any desktop arm reaches, in m.
const OUT_OF_REACH: f64 = 3.0;
/// A first pose is the tool's own, in another unit, if they agree within this share.
const COINCIDENCE: f64 = 0.02;
/// No hand keeps up this speed, in m/s, through this many spans of this many seconds.
const RACING: f64 = 25.0;
const SPANS: u32 = 5;
const SPAN: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(crate) struct UnitCheck {
    /// The declared unit, in m.
    unit: f64,
    desktop: bool,
    /// Whether the client named its unit outright, which overrules mere suspicion.
    insisted: bool,
    /// Where and when the present span began.
    mark: Option<(Vector, f64)>,
    racing: u32,
}

impl UnitCheck {
    pub(super) fn new(unit: f64, desktop: bool, insisted: bool) -> Self {
        Self {
            unit,
            desktop,
            insisted,
            mark: None,
            racing: 0,
        }
    }

    /// Takes the device's `position` as declared, in m, and the one at which it would be on its tool.
    pub(crate) fn check(
        &mut self,
        now: f64,
        position: &Vector,
        tool: Option<Vector>,
    ) -> Result<(), Status> {
        let away = tool.map_or(f64::INFINITY, |tool| (position - tool).norm());
        if let Some(tool) = tool.filter(|_| self.mark.is_none() && !self.insisted && away > 1.0) {
            let fits =
                |unit: f64| (position * unit / self.unit - tool).norm() < COINCIDENCE * tool.norm();
            if let Some((guess, _)) = self.suspects().find(|&(_, unit)| fits(unit)) {
                return Err(refusal(
                    guess,
                    &format!("the first is {away:.1} m from the tool, and would be on it"),
                ));
            }
        }
        if self.desktop && position.norm().min(away) > OUT_OF_REACH {
            let evidence = format!(
                "this model cannot be {:.1} m from its base",
                position.norm()
            );
            return Err(refusal(self.guess(), &evidence));
        }
        let (start, since) = *self.mark.get_or_insert((*position, now));
        if now - since >= SPAN {
            let speed = (position - start).norm() / (now - since);
            self.racing = if speed > RACING {
                self.racing.saturating_add(1)
            } else {
                0
            };
            self.mark = Some((*position, now));
            if self.racing >= SPANS && !self.insisted {
                return Err(refusal(
                    self.guess(),
                    &format!("they move at {speed:.0} m/s, and no hand does"),
                ));
            }
        }
        Ok(())
    }

    fn suspects(&self) -> impl Iterator<Item = (&'static str, f64)> {
        SUSPECTS.into_iter().filter(|&(_, unit)| unit < self.unit)
    }

    /// Size cannot tell the suspects apart, so this is the likeliest.
    fn guess(&self) -> &'static str {
        self.suspects()
            .next()
            .map_or("a smaller unit", |(name, _)| name)
    }
}

fn refusal(guess: &str, evidence: &str) -> Status {
    Status::invalid_argument(format!(
        "the poses look like {guess}: {evidence}; give their unit in convention.length_unit, \
         and any offset in workspace.base"
    ))
}
