//! STEP's composite curves: pieces of other curves, end to end.

use super::Curve;
use crate::import::step::context::point;
use crate::import::step::entity::{Entity, Field};
use crate::import::step::settings::Settings;

/// How deep composite curves may hold each other.
const MOST_NESTED: usize = 4;

/// A curve, and the parameters from which and to which it is followed.
pub(in crate::import::step) type Segment = (Curve, [f64; 2]);

pub(super) fn is_composite(entity: Entity) -> bool {
    entity.kind().starts_with("COMPOSITE_CURVE") || entity.kind().ends_with("BOUNDARY_CURVE")
}

/// There is at least one.
pub(super) fn segments(
    entity: Entity,
    settings: Settings,
    depth: usize,
) -> Result<Vec<Segment>, String> {
    let mut all = Vec::new();
    for segment in entity.at(1).items()? {
        let segment = segment.entity()?;
        let parent = segment.at(2).entity()?;
        let mut own = match is_composite(parent) && depth < MOST_NESTED {
            true => segments(parent, settings, depth + 1)?,
            false => vec![piece(parent, settings)?],
        };
        if !segment.at(1).flag()? {
            own.reverse();
            own.iter_mut().for_each(|(_, ends)| ends.reverse());
        }
        all.extend(own);
    }
    match all.is_empty() {
        true => Err(entity.malformed()),
        false => Ok(all),
    }
}

fn piece(entity: Entity, settings: Settings) -> Result<Segment, String> {
    let (basis, agrees) = Curve::basis(entity)?;
    let curve = Curve::simple(basis, settings.budget)?;
    settings.budget.hold(curve.stations(1.0).len() / 4 + 1)?;
    if entity.kind() != "TRIMMED_CURVE" {
        let mut range = curve.range().ok_or_else(|| entity.unsupported())?;
        range.rotate_left(usize::from(!agrees));
        return Ok((curve, range));
    }
    // An end is given as a point, a parameter or both. A point is the same in any convention.
    let end = |choices: Field| {
        if let Some(point) = choices.items()?.take(2).find_map(|it| point(it).ok()) {
            return curve.locate(&point, settings.budget);
        }
        let unit = match curve {
            Curve::Line(..) => basis.at(2).entity()?.at(2).number()?,
            Curve::Ellipse(..) => settings.radians,
            _ => 1.0,
        };
        let parameter = choices.items()?.take(2).find_map(|it| it.number().ok());
        Ok(parameter.ok_or_else(|| entity.malformed())? * unit)
    };
    let ends = curve.span([end(entity.at(2))?, end(entity.at(3))?], agrees);
    Ok((curve, ends))
}
