//! The pairs of bodies that meet each other by relieved shapes, because they are drawn as a fit.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::BodyId;
use crate::fitting::{Fitter, Relieved};
use crate::geometry::{Shape, stored};
use crate::math::Pose;

/// Two bodies that are drawn coincident or overlapping. Only that overlap of that pair is forgiven.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub bodies: [BodyId; 2],
    /// Their true shapes. The fit does not apply to a body that has another.
    #[serde(with = "stored::pair")]
    pub shapes: [Arc<Shape>; 2],
    /// The pose of the first in the frame of the second, as they are drawn.
    pub drawn: Pose,
    /// The interference that was allowed, in metres.
    pub interference: f64,
    pub relieved: Relieved,
    /// The push that makes the fit and parts it, in N.
    pub holding_force: f64,
}

impl Fit {
    /// `None` if the shapes overlap by more than `interference` and what their faceting explains.
    /// The same arguments always give the same fit.
    pub fn new(
        fitter: &mut Fitter,
        bodies: [BodyId; 2],
        shapes: [&Arc<Shape>; 2],
        drawn: Pose,
        interference: f64,
    ) -> Option<Self> {
        Some(Self {
            relieved: fitter.fit(shapes, &drawn, interference)?,
            shapes: shapes.map(Arc::clone),
            bodies,
            drawn,
            interference,
            holding_force: 0.0,
        })
    }

    fn key(&self) -> [usize; 2] {
        ordered(self.bodies.map(|id| id.0))
    }

    fn is_same(&self, other: &Self) -> bool {
        let shapes = self.relieved.shapes.iter().zip(&other.relieved.shapes);
        (self.bodies, self.holding_force) == (other.bodies, other.holding_force)
            && shapes.into_iter().all(|(a, b)| Arc::ptr_eq(a, b))
    }
}

fn ordered([first, second]: [usize; 2]) -> [usize; 2] {
    [first.min(second), first.max(second)]
}

/// All of a world's fits, at most one for a pair of bodies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fits(Vec<Fit>);

impl FromIterator<Fit> for Fits {
    fn from_iter<T: IntoIterator<Item = Fit>>(fits: T) -> Self {
        let mut fits = Vec::from_iter(fits);
        fits.sort_by_key(Fit::key);
        fits.dedup_by_key(|fit| fit.key());
        Self(fits)
    }
}

impl Fits {
    pub fn iter(&self) -> std::slice::Iter<'_, Fit> {
        self.0.iter()
    }

    /// The true and the relieved shapes of them all.
    pub fn all_shapes(&self) -> impl Iterator<Item = &Arc<Shape>> {
        (self.iter()).flat_map(|fit| fit.shapes.iter().chain(&fit.relieved.shapes))
    }

    /// The fit of two slots, in either order.
    pub fn of(&self, bodies: [usize; 2]) -> Option<&Fit> {
        let found = self.0.binary_search_by_key(&ordered(bodies), Fit::key);
        self.0.get(found.ok()?)
    }

    /// The pairs whose fit is not the same in both.
    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = [usize; 2]> {
        let changed = |fit: &&Fit| other.of(fit.key()).is_none_or(|it| !it.is_same(fit));
        let gone = |fit: &&Fit| self.of(fit.key()).is_none();
        let fits = self.iter().filter(changed).chain(other.iter().filter(gone));
        fits.map(Fit::key)
    }
}
