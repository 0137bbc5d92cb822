//! Fits the bodies that a batch of edits adds to those that they are drawn in.

use std::collections::HashMap;

use tangere_engine::collision::{COINCIDENT, clearance};
use tangere_engine::fitting::Fitter;
use tangere_engine::math::{Pose, place};
use tangere_engine::world::{BodyId, BodyModel, Fit, Fits, Motion};
use tangere_scene::import::quoted;
use tangere_scene::scene::Overlap;
use tonic::Status;

use crate::server::catalog::{Catalog, Entry};

/// The fits that `next` has, if they are not those of the revision `before`. Each of the `added`
/// bodies comes with its holding force.
pub(super) fn changed(
    [before, next]: [&Catalog; 2],
    added: &[(BodyId, f64)],
    poses: &HashMap<BodyId, Pose>,
) -> Result<Option<Fits>, Status> {
    let stays = |fit: &&Fit| fit.bodies.iter().all(|&id| next.continues(before, id));
    let mut fits = Vec::from_iter(before.fits.iter().filter(stays).cloned());
    let (kept, mut fitter) = (fits.len(), Fitter::new(next.skin));
    let holding = HashMap::<_, _>::from_iter(added.iter().copied());
    for first in next.bodies().filter(|it| holding.contains_key(&it.0)) {
        let is_earlier = |id: BodyId| id < first.0 || !holding.contains_key(&id);
        let moves = |entry: &Entry| entry.model.motion != Motion::Static;
        let others = next.bodies().filter(|it| moves(first.1) || moves(it.1));
        for second in others.filter(|it| is_earlier(it.0)) {
            if let Some(mut fit) = fit(next, [first, second], poses, &mut fitter)? {
                let asked = fit.bodies.iter().filter_map(|id| holding.get(id));
                let grips = f64::from(fit.relieved.holds.is_some());
                fit.holding_force = grips * asked.fold(0.0, |most, it| it.max(most));
                fits.push(fit);
            }
        }
    }
    let is_same = fits.len() == kept && kept == before.fits.iter().len();
    Ok((!is_same).then(|| fits.into_iter().collect()))
}

/// The first body's pose in the second's frame, if the two touch or cross.
pub(super) fn touching(models: [&BodyModel; 2], poses: [&Pose; 2]) -> Option<Pose> {
    let (shapes, drawn) = (models.map(|it| &*it.shape), poses[1].inv_mul(poses[0]));
    let reach = shapes.map(|it| it.radius() + it.rounding());
    let touch = !shapes.iter().any(|it| it.is_point())
        && (place(&drawn, shapes[0].centre()) - shapes[1].centre()).norm() <= reach[0] + reach[1]
        && clearance(shapes, poses, COINCIDENT).is_some();
    touch.then_some(drawn)
}

/// The world refuses a pair that crosses and has no fit, unless a joint spares it.
fn fit(
    catalog: &Catalog,
    pair: [(BodyId, &Entry); 2],
    poses: &HashMap<BodyId, Pose>,
    fitter: &mut Fitter,
) -> Result<Option<Fit>, Status> {
    let (bodies, models) = (pair.map(|it| it.0), pair.map(|it| &it.1.model));
    let shapes = models.map(|model| &model.shape);
    let poses = pair.map(|(id, entry)| poses.get(&id).unwrap_or(&entry.model.pose));
    let Some(drawn) = touching(models, poses) else {
        return Ok(None);
    };
    let interference = catalog.remedies.max_interference.unwrap_or(0.0);
    let fit = Fit::new(fitter, bodies, shapes, drawn, interference);
    let is_link = |id| {
        catalog
            .joints()
            .any(|it| it.1.model.bodies.contains(&Some(id)))
    };
    if fit.is_none()
        && !bodies.into_iter().any(is_link)
        && let Some(overlap) = Overlap::of(fitter, models, &drawn)
    {
        let names = pair.map(|it| quoted(&it.1.name)).join(" and ");
        return Err(Status::failed_precondition(format!(
            "no edit was made: bodies {names} cross: they {}, and if not, move them apart",
            overlap.explain("")
        )));
    }
    Ok(fit)
}
