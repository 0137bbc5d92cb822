//! Reports on a scene's start: its mechanisms, the bodies that touch or cross, and any warnings.

use std::collections::HashMap;

use tangere_engine::collision::{Depenetrator, Meeting, Piece, PiecePair};
use tangere_engine::fitting::Fitter;
use tangere_engine::math::Vector;
use tangere_engine::world::{BodyId, Motion};

use super::compile::Scene;
use super::fit::Overlap;
use super::overlap::Outcome;
use super::pairs::{Pair, is_static, near_pairs, piece_pair, pieces};
use crate::import::{InputError, Problem, quoted};
use crate::kinematics::Posture;

/// A way out is looked for up to this share of the smaller body's radius.
const REACH: f64 = 0.25;
/// The most pairs that a survey lists.
pub const MOST_FINDINGS: usize = 10_000;

/// Two bodies that touch or cross at the poses that the scene gives.
pub struct Finding {
    /// The first is the one to move, if only one can.
    pub bodies: [BodyId; 2],
    pub outcome: Outcome,
    pub meeting: Meeting,
    /// For a fit, or a refused pair that a larger `max_interference` would make one.
    pub overlap: Option<Overlap>,
    /// For a pair that was not parted, the least shift of the first that parts it from the second,
    /// if a short one was found.
    pub way_out: Option<Vector>,
}

/// One mechanism at the scene's start.
pub struct MechanismSummary {
    pub links: Vec<BodyId>,
    pub joints: usize,
    pub loops: usize,
    /// Its freedoms and its redundant constraints, unless it is too large to count them.
    pub mobility: Option<[usize; 2]>,
}

/// Where pairs meet, each with its second's origin. An assembly repeats the same pair in many places.
#[derive(Default)]
struct Meetings(HashMap<Vec<i64>, (Option<Meeting>, Vector)>);

impl Meetings {
    fn of(&mut self, pair: &PiecePair, depenetrator: &mut Depenetrator) -> Option<Meeting> {
        let [first, second] = pair.0.map(|it| it.pose);
        let origin = second.translation.vector;
        let offset = first.translation.vector - origin;
        let turns = first.rotation.coords.iter().chain(&second.rotation.coords);
        let placement = turns.chain(&offset).map(|it| (it * 1e11).round() as i64);
        let key = placement.chain(pair.0.map(|it| it.shape.serial() as i64));
        let find = || (depenetrator.meeting(pair), origin);
        let (meeting, known) = *self.0.entry(key.collect()).or_insert_with(find);
        let (meeting, shift) = (meeting?, origin - known);
        Some(Meeting {
            place: meeting.place + shift,
            bounds: meeting.bounds.map(|it| it + shift),
            ..meeting
        })
    }
}

impl Scene {
    /// The mechanisms, and how each can move.
    #[doc(hidden)]
    pub fn mechanisms(&self) -> Vec<MechanismSummary> {
        let Some(linkage) = self.model.linkage() else {
            return Vec::new();
        };
        let census = |mechanism| {
            let posture = Posture::new(&linkage, &mechanism);
            MechanismSummary {
                links: posture.poses.keys().copied().collect(),
                joints: posture.positions.len(),
                loops: mechanism.closures.len(),
                mobility: posture.mobility().map(|it| [it.freedoms, it.redundant]),
            }
        };
        linkage.mechanisms().into_iter().map(census).collect()
    }

    /// The pairs that start touching or crossed, the gravest first.
    #[doc(hidden)]
    pub fn survey(&self) -> Vec<Finding> {
        let pieces = self.given_pieces();
        let mut depenetrator = Depenetrator::new(self.model.skin, &self.model.gravity);
        let mut fitter = Fitter::new(self.model.skin);
        let mut meetings = Meetings::default();
        let mut pairs = Vec::from_iter(self.overlaps.outcomes.iter().map(|(&at, &it)| (it, at)));
        pairs.sort_unstable();
        let fixed = near_pairs(&pieces, self.model.skin).filter(|&pair| is_static(&pieces, pair));
        let find = |(outcome, mut pair): (Outcome, Pair)| {
            let smaller = pieces[pair[0]].shape;
            let reach = REACH * (smaller.radius() + smaller.rounding());
            if pieces[pair[0]].mobility < pieces[pair[1]].mobility {
                pair.reverse();
            }
            let piece_pair = piece_pair(&pieces, pair);
            let meeting = meetings.of(&piece_pair, &mut depenetrator)?;
            let overlap = match outcome {
                Outcome::Fitted | Outcome::Refused => self.overlap(&mut fitter, pair),
                _ => None,
            };
            let stuck = matches!(outcome, Outcome::Refused | Outcome::IgnoredUntilApart)
                && !overlap.is_some_and(|it| it.grips);
            Some(Finding {
                bodies: pair.map(BodyId),
                outcome,
                meeting,
                overlap,
                way_out: stuck
                    .then(|| depenetrator.way_out(&piece_pair, reach))
                    .flatten(),
            })
        };
        let pairs = pairs
            .into_iter()
            .chain(fixed.map(|it| (Outcome::Static, it)));
        pairs.filter_map(find).take(MOST_FINDINGS).collect()
    }

    /// The bodies that were moved to part them, each with its shift.
    #[doc(hidden)]
    pub fn nudges(&self) -> impl Iterator<Item = (BodyId, Vector)> {
        let poses = self.bodies.iter().zip(&self.overlaps.given).enumerate();
        let shifts = poses.map(|(slot, (body, given))| {
            (
                BodyId(slot),
                body.pose.translation.vector - given.translation.vector,
            )
        });
        shifts.filter(|(_, shift)| *shift != Vector::zeros())
    }

    /// How far a body may be moved to part it from others.
    #[doc(hidden)]
    pub fn max_nudge(&self) -> f64 {
        self.remedies.max_nudge.unwrap_or(self.model.skin)
    }

    /// What was guessed or looks wrong about the meshes.
    #[doc(hidden)]
    pub fn doubts(&self) -> &[String] {
        &self.doubts
    }

    /// What was guessed or remedied in loading, which the scene's user may not expect.
    #[doc(hidden)]
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.doubts.clone();
        let farthest = self
            .nudges()
            .max_by(|a, b| a.1.norm().total_cmp(&b.1.norm()));
        if let Some((body, shift)) = farthest.filter(|(_, it)| it.norm() > 1.001 * self.model.skin)
        {
            warnings.push(format!(
                "bodies were nudged apart, {} the farthest, by {:.3e} m; `tangere check` lists them",
                quoted(self.body_name(body)),
                shift.norm(),
            ));
        }
        let ignored = self.pairs_that_are(Outcome::IgnoredUntilApart);
        if let Some(&first) = ignored.first() {
            warnings.push(format!(
                "bodies {}{} pass through each other until they first separate",
                self.names(first),
                and_others(ignored.len()),
            ));
        }
        warnings
    }

    /// Whether a body falls through whatever it ignores, unless something else holds it up.
    #[doc(hidden)]
    pub fn falls(&self, body: BodyId) -> bool {
        self.bodies[body.0].motion == Motion::Dynamic
            && self.bodies[body.0].home.is_none()
            && self.model.gravity != Vector::zeros()
            && self.tools.iter().all(|tool| tool.body != body)
            && !self
                .model
                .joints
                .iter()
                .any(|it| it.bodies.contains(&Some(body)))
    }

    /// Refuses a scene in which some pair is not fitted, parted or ignored.
    #[doc(hidden)]
    pub fn check_apart(&self) -> Result<(), InputError> {
        let refused = self.pairs_that_are(Outcome::Refused);
        let Some(&pair) = refused.first() else {
            return Ok(());
        };
        let mut depenetrator = Depenetrator::new(self.model.skin, &self.model.gravity);
        let meeting = depenetrator.meeting(&piece_pair(&self.given_pieces(), pair));
        let place = meeting.map_or(String::new(), |it| format!(" at {}", in_metres(&it.place)));
        let nudge = format!("no nudge of up to {:e} m parts them", self.max_nudge());
        let others = "check each mesh's `units`, move them apart, raise `max_nudge`, or set \
                      `ignore_crossed = true`";
        let cause = match self.overlap(&mut Fitter::new(self.model.skin), pair) {
            _ if self.overlaps.gave_up => format!(
                "touch or cross{place}, and the search for a fit or a nudge took too long; \
                 make more bodies static, or use coarser meshes"
            ),
            Some(overlap) if overlap.grips => overlap.explain(&place),
            Some(overlap) => format!("{}, and if not, {others}", overlap.explain(&place)),
            None => format!("touch or cross{place}; they are not a fit, and {nudge}; {others}"),
        };
        let message = format!(
            "bodies {}{} {cause}; `tangere check` tells more",
            self.names(pair),
            and_others(refused.len()),
        );
        let line = self.bodies[pair[0]].line;
        Err(Problem { line, message }.in_file(&self.path))
    }

    /// The pairs that keep the scene from starting, each with the overlap that could be a fit.
    pub(super) fn refused_pairs(&self) -> Vec<(Pair, Option<Overlap>)> {
        let mut fitter = Fitter::new(self.model.skin);
        let refused = self.pairs_that_are(Outcome::Refused).into_iter();
        Vec::from_iter(refused.map(|pair| (pair, self.overlap(&mut fitter, pair))))
    }

    /// How a pair overlaps at the poses that the scene gives, if it is a fit or could be one.
    fn overlap(&self, fitter: &mut Fitter, pair: Pair) -> Option<Overlap> {
        if let Some(fit) = self.model.fits.of(pair) {
            return Some(Overlap {
                depth: fit.relieved.depth,
                grips: fit.relieved.holds.is_some(),
            });
        }
        let [first, second] = pair.map(|slot| self.overlaps.given[slot]);
        let models = pair.map(|slot| &self.model.bodies[slot]);
        Overlap::of(fitter, models, &second.inv_mul(&first))
    }

    fn given_pieces(&self) -> Vec<Piece<'_>> {
        let pieces = pieces(&self.model).into_iter().zip(&self.overlaps.given);
        pieces
            .map(|(piece, &pose)| Piece { pose, ..piece })
            .collect()
    }

    fn pairs_that_are(&self, outcome: Outcome) -> Vec<Pair> {
        let pairs = self.overlaps.outcomes.iter();
        pairs
            .filter_map(|(&pair, &it)| (it == outcome).then_some(pair))
            .collect()
    }

    fn names(&self, pair: Pair) -> String {
        pair.map(|slot| quoted(&self.bodies[slot].name))
            .join(" and ")
    }
}

fn and_others(pairs: usize) -> String {
    match pairs {
        1 => String::new(),
        _ => format!(", the first of {pairs} pairs,"),
    }
}

/// A point or a shift, to ten nanometres.
pub fn in_metres(point: &Vector) -> String {
    // Adding zero turns -0 into 0.
    let rounded = point.map(|length| (length * 1e8).round() / 1e8 + 0.0);
    format!("[{}, {}, {}] m", rounded.x, rounded.y, rounded.z)
}
