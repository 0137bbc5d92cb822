//! Finds the bodies that start touching or crossed, and fits, nudges or ignores each pair.

use std::collections::{BTreeMap, BTreeSet};

use tangere_engine::collision::{COINCIDENT, Depenetrator, Neighbours, Piece};
use tangere_engine::fitting::Fitter;
use tangere_engine::geometry::Sets;
use tangere_engine::math::Pose;
use tangere_engine::world::{BodyId, Fit, IgnoredPair, Model};

use super::body::slot_named;
use super::description::CheckedScene;
use super::fit::relative_pose;
use super::pairs::{Pair, is_static, near_pairs, ordered, piece_pair, pieces};
use super::remedies::MOST_IGNORED;
use crate::import::Problem;

/// What becomes of two bodies that start touching or crossed. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// The scene cannot start.
    Refused,
    IgnoredUntilApart,
    /// They start as they are drawn, and that overlap alone is forgiven.
    Fitted,
    Nudged,
    Ignored,
    /// Neither can move, so it does no harm.
    Static,
}

/// How a scene came to its start.
#[derive(Clone, Debug, Default)]
pub(super) struct Overlaps {
    /// Each body's pose before any nudge.
    pub(super) given: Vec<Pose>,
    /// The pairs that touch at those poses, but for those of two static bodies.
    pub(super) outcomes: BTreeMap<Pair, Outcome>,
    /// Whether the search for a nudge or a fit ran out of its budget.
    pub(super) gave_up: bool,
}

/// Fits or nudges the bodies, and adds to the pairs that the model ignores, which so far are all
/// permanent. A pair that `ignore_crossed` takes is listed in the remedies, so that a saved scene
/// keeps it.
pub(super) fn resolve(model: &mut Model, scene: &mut CheckedScene) -> Result<Overlaps, Problem> {
    let (bodies, remedies) = (&mut scene.bodies, &mut scene.remedies);
    let (awaited, always): (Vec<_>, _) = (remedies
        .pairs(|name| slot_named(name, bodies).ok())
        .into_iter())
    .partition(|pair| pair.until_apart);
    model.ignored.extend::<Vec<_>>(always);
    let linkage = model.linkage();
    let spared = |pair| linkage.as_ref().is_some_and(|it| it.spares(pair));
    let mut pieces = pieces(model);
    let [awaited, always] = [&awaited, &model.ignored].map(|listed| {
        BTreeSet::from_iter((listed.iter()).map(|it| ordered(&pieces, it.bodies.map(|id| id.0))))
    });
    let bound = remedies.max_nudge.unwrap_or(model.skin);
    let near = near_pairs(&pieces, 2.0 * bound + model.skin)
        .filter(|&it| !is_static(&pieces, it) && !spared(it));
    let near = Vec::from_iter(near.take(MOST_IGNORED + 1));
    if near.len() > MOST_IGNORED {
        return Err(Problem::new(format!(
            "over {MOST_IGNORED} pairs of bodies are near each other; \
             spread the bodies out, make more of them static, or lower `max_nudge`"
        )));
    }

    let mut parter = Parter {
        model,
        depenetrator: Depenetrator::new(model.skin, &model.gravity),
        fitter: Fitter::new(model.skin),
        fits: BTreeMap::new(),
        interference: remedies.max_interference,
        bound,
    };
    for listed in &scene.fits {
        let interference = parter.interference.unwrap_or(0.0);
        let fit = listed.make(&mut parter.fitter, (&model.bodies, bodies), interference)?;
        (parter.fits).insert(ordered(&pieces, listed.bodies.map(|id| id.0)), fit);
    }
    let (mut touching, mut heeded) = (Vec::new(), Vec::new());
    for pair in near {
        let gap = parter.depenetrator.gap(&piece_pair(&pieces, pair));
        touching.extend((gap < COINCIDENT).then_some((pair, gap)));
        if !(always.contains(&pair) || gap == 0.0 && awaited.contains(&pair)) {
            heeded.push(Neighbours { pieces: pair, gap });
        }
    }
    let given = Vec::from_iter(pieces.iter().map(|piece| piece.pose));
    for group in groups(&pieces, &heeded) {
        parter.part(&mut pieces, &group);
    }

    let mut outcomes = BTreeMap::new();
    for (pair, gap) in touching {
        let is_fitted = parter.fits.contains_key(&pair);
        let outcome = if gap > 0.0 && !is_fitted {
            continue;
        } else if always.contains(&pair) {
            Outcome::Ignored
        } else if parter.are_apart(&pieces, pair) {
            [Outcome::Nudged, Outcome::Fitted][usize::from(is_fitted)]
        } else if awaited.contains(&pair) {
            Outcome::IgnoredUntilApart
        } else if remedies.ignore_crossed {
            remedies.ignore_until_apart(pair.map(|slot| &*bodies[slot].name));
            Outcome::IgnoredUntilApart
        } else {
            Outcome::Refused
        };
        outcomes.insert(pair, outcome);
    }

    let gave_up = parter.depenetrator.gave_up() || parter.fitter.gave_up();
    let poses = Vec::from_iter(pieces.iter().map(|piece| piece.pose));
    model.fits = parter.fits.into_values().collect();
    for ((body, compiled), pose) in bodies.iter_mut().zip(&mut model.bodies).zip(poses) {
        (body.pose, compiled.pose) = (pose, pose);
    }
    let waiting = (outcomes.iter()).filter(|(_, it)| **it == Outcome::IgnoredUntilApart);
    model.ignored.extend(waiting.map(|(pair, _)| IgnoredPair {
        bodies: pair.map(BodyId),
        until_apart: true,
    }));
    Ok(Overlaps {
        given,
        outcomes,
        gave_up,
    })
}

/// The pairs, by group of moving neighbours. Each group is parted by itself, so that a tight fit
/// narrows no distant gap.
fn groups(pieces: &[Piece], pairs: &[Neighbours]) -> Vec<Vec<Neighbours>> {
    let mut groups = Sets::new(pieces.len());
    let moves = |slot: usize| pieces[slot].mobility > 0.0;
    for pair in pairs.iter().filter(|it| it.pieces.into_iter().all(moves)) {
        groups.join(pair.pieces[0], pair.pieces[1]);
    }
    let mut grouped = BTreeMap::<usize, Vec<Neighbours>>::new();
    for pair in pairs {
        let mover = pair.pieces[usize::from(!moves(pair.pieces[0]))];
        grouped.entry(groups.find(mover)).or_default().push(*pair);
    }
    grouped.into_values().collect()
}

/// Parts the bodies of a model that touch.
struct Parter<'a> {
    model: &'a Model,
    depenetrator: Depenetrator,
    fitter: Fitter,
    fits: BTreeMap<Pair, Fit>,
    interference: Option<f64>,
    /// The longest nudge.
    bound: f64,
}

impl Parter<'_> {
    /// Bodies that merely lie on each other are nudged, which needs no copy of a mesh. A group
    /// with a fit in it is an assembly, and stays as it is drawn.
    fn part(&mut self, pieces: &mut [Piece], group: &[Neighbours]) {
        let coincident = group.iter().filter(|it| it.gap < COINCIDENT);
        let coincident = Vec::from_iter(coincident.map(|it| it.pieces));
        let is_assembly = self.interference.is_some()
            || (coincident.iter()).any(|&pair| self.fits.contains_key(&pair) || self.grips(pair));
        if !is_assembly {
            self.nudge(pieces, group);
            if coincident.iter().all(|&pair| self.are_apart(pieces, pair)) {
                return;
            }
        }
        let before = self.fits.len();
        coincident.into_iter().for_each(|pair| self.fit(pair));
        if is_assembly || self.fits.len() > before {
            for slot in group.iter().flat_map(|it| it.pieces) {
                pieces[slot].pose = self.model.bodies[slot].pose;
            }
            self.nudge(pieces, group);
        }
    }

    fn grips(&mut self, pair: Pair) -> bool {
        let models = pair.map(|slot| &self.model.bodies[slot]);
        (self.fitter).grips(models.map(|it| &it.shape), &relative_pose(models))
    }

    fn fit(&mut self, pair: Pair) {
        if !self.fits.contains_key(&pair) {
            let models = pair.map(|slot| &self.model.bodies[slot]);
            let (shapes, drawn) = (models.map(|it| &it.shape), relative_pose(models));
            let (bodies, interference) = (pair.map(BodyId), self.interference.unwrap_or(0.0));
            let fit = Fit::new(&mut self.fitter, bodies, shapes, drawn, interference);
            self.fits.extend(fit.map(|fit| (pair, fit)));
        }
    }

    fn nudge(&mut self, pieces: &mut [Piece], group: &[Neighbours]) {
        let unfitted = group
            .iter()
            .filter(|it| !self.fits.contains_key(&it.pieces));
        let pairs = Vec::from_iter(unfitted.copied());
        if pairs.iter().any(|pair| pair.gap == 0.0) {
            let shifts = self.depenetrator.part(pieces, &pairs, self.bound);
            for (piece, shift) in pieces.iter_mut().zip(shifts) {
                piece.pose.translation.vector += shift;
            }
        }
    }

    /// Whether the shapes by which two bodies meet are apart.
    fn are_apart(&mut self, pieces: &[Piece], pair: Pair) -> bool {
        let mut placed = piece_pair(pieces, pair);
        if let Some(fit) = self.fits.get(&pair) {
            for (piece, slot) in placed.0.iter_mut().zip(pair) {
                piece.shape = &fit.relieved.shapes[usize::from(fit.bodies[1].0 == slot)];
            }
        }
        self.depenetrator.gap(&placed) > 0.0
    }
}
