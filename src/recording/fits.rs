//! A world's fits, to and from public messages.

use tangere_engine::collision::MOST_HOLDS;
use tangere_engine::fitting::{Holds, Relieved};
use tangere_engine::geometry::stored::Shapes;
use tangere_engine::world::{BodyId, Fit, Fits, MAX_BODIES};
use tangere_proto::{RecordedFit, RecordedFits};

use super::values::{amount, pose, vector};

pub(super) fn write(fits: &Fits) -> RecordedFits {
    let write = |fit: &Fit| {
        let (shapes, holds) = (&fit.relieved.shapes, fit.relieved.holds.as_ref());
        let points = holds.iter().flat_map(|it| it.points.as_flattened());
        RecordedFit {
            fit: Some(fit.into()),
            surfaces: fit
                .shapes
                .iter()
                .chain(shapes)
                .map(|it| it.serial())
                .collect(),
            depth: fit.relieved.depth,
            second_is_hole: holds.is_some_and(|it| it.side == 1),
            holds: points.map(|&it| it.into()).collect(),
            reach: holds.map_or(0.0, |it| it.reach),
        }
    };
    RecordedFits {
        fits: fits.iter().map(write).collect(),
    }
}

/// Gives `None` for a fit that no server writes.
pub(super) fn read(recorded: &RecordedFit, shapes: &Shapes) -> Option<Fit> {
    let fit = recorded.fit.as_ref()?;
    let slots = [fit.first, fit.second].map(|it| it as usize);
    (slots[0] != slots[1] && slots.iter().all(|&it| it < MAX_BODIES)).then_some(())?;
    let shape = |index: usize| shapes.get(recorded.surfaces.get(index)?).cloned();
    let points = recorded.holds.as_chunks::<2>().0.iter().take(MOST_HOLDS);
    let points = points.map(|&[point, normal]| Some([vector(Some(point))?, vector(Some(normal))?]));
    let holds = Holds {
        side: usize::from(recorded.second_is_hole),
        points: points.collect::<Option<_>>()?,
        reach: amount(recorded.reach)?,
    };
    Some(Fit {
        bodies: slots.map(BodyId),
        shapes: [shape(0)?, shape(1)?],
        drawn: pose(fit.drawn)?,
        interference: amount(fit.max_interference)?,
        relieved: Relieved {
            shapes: [shape(2)?, shape(3)?],
            depth: amount(recorded.depth)?,
            holds: Some(holds).filter(|it| !it.points.is_empty()),
        },
        holding_force: amount(fit.holding_force)?,
    })
}
