//! Spares the links of a robot that overlap at its start, as links do at their pins by design.

use std::collections::BTreeSet;

use tangere_engine::collision::Depenetrator;
use tangere_engine::math::Vector;
use tangere_engine::world::Model;

use crate::import::quoted;
use crate::scene::body::{Body, slot_named};
use crate::scene::common::Names;
use crate::scene::pairs::{is_static, near_pairs, piece_pair, pieces};
use crate::scene::remedies::{IgnoreDef, MOST_IGNORED, Remedies, When};

/// The most pairs that the warning names.
const NAMED: usize = 64;

/// Adds to the `remedies` each pair of `links` that would collide where it stands, unless they have
/// it already. Gives a warning that names those pairs.
pub(super) fn spare_overlaps(
    links: &[String],
    model: &Model,
    bodies: &[Body],
    remedies: &mut Remedies,
) -> Option<String> {
    let (linkage, all) = (model.linkage()?, pieces(model));
    let slots = links.iter().filter_map(|it| slot_named(it, bodies).ok());
    let slots = Vec::from_iter(slots.map(|id| id.0));
    let pieces = Vec::from_iter(slots.iter().map(|&slot| all[slot]));
    let listed = (remedies.pairs(|it| slot_named(it, bodies).ok()).into_iter()).map(|it| it.bodies);
    let listed = BTreeSet::from_iter(listed.flat_map(|[a, b]| [[a.0, b.0], [b.0, a.0]]));
    let mut depenetrator = Depenetrator::new(model.skin, &model.gravity);
    let overlapping = near_pairs(&pieces, model.skin).filter(|&pair| {
        let (in_scene, placed) = (pair.map(|it| slots[it]), piece_pair(&pieces, pair));
        !(is_static(&pieces, pair) || linkage.spares(in_scene) || listed.contains(&in_scene))
            && (depenetrator.gap(&placed) == 0.0 || placed.encloses(&Vector::zeros()))
    });
    let in_order = |[a, b]: [usize; 2]| [a.min(b), a.max(b)].map(|it| &links[it]);
    let mut pairs = Vec::from_iter(overlapping.take(MOST_IGNORED).map(in_order));
    pairs.sort_unstable();
    let (when, until) = match remedies.ignore_crossed {
        true => (When::UntilApart, " until they first separate"),
        false => (When::Always, ""),
    };
    remedies.ignore.extend(pairs.iter().map(|pair| IgnoreDef {
        bodies: Names(pair.map(String::clone).into()),
        when,
    }));
    let named = pairs.iter().take(NAMED);
    let mut named = Vec::from_iter(named.map(|it| it.map(|it| quoted(it)).join(" and ")));
    named.extend((pairs.len() > NAMED).then(|| format!("{} more pairs", pairs.len() - NAMED)));
    (!named.is_empty()).then(|| {
        let named = named.join(", ");
        format!("these links overlap at the start, and so do not collide{until}: {named}")
    })
}
