//! Chooses how closely each face of a STEP file is meshed.
//!
//! A fit needs its round faces to within a micrometre. That costs a bore a few hundred triangles,
//! but a ball a hundred thousand, so faces that bend both ways share an allowance.

use std::collections::HashMap;
use std::f64::consts::TAU;

/// How far triangles stray from a face that is fine enough for a fit, and from an ordinary one, m.
const FINE: f64 = 8e-7;
pub(super) const ORDINARY: f64 = 1e-5;
/// Edges are held closer than faces, which leaves room for the triangles that lean on them.
pub(super) const EDGE_SHARE: f64 = 0.5;
/// However small a circle is, it keeps its area to within 1%.
const LEAST_SIDES: f64 = 32.0;
const MOST_SIDES: f64 = 4096.0;

/// The triangles that each kind of face may take in order to be fine.
const FOR_CIRCLES: Count = Count(2e6, 8e6);
const FOR_BALLS: Count = Count(4.5e5, 3e6);
const FOR_FILLETS: Count = Count(1.5e5, 1e6);
const FOR_SPLINES: Count = Count(5e4, 1e6);
/// A sphere or a torus that turns through fewer radians than this is most likely a fillet.
const WIDEST_FILLET: f64 = 1.75;
/// Faces of more triangles than the first number are coarsened, while all have more than the second.
const LARGE: [f64; 2] = [8e4, 4.5e5];
/// A spline's triangle takes as long to make as so many of a sphere's.
const SPLINE_COST: f64 = 4.0;

/// Triangles: with each solid once, and with every instance of it.
#[derive(Clone, Copy, Default)]
struct Count(f64, f64);

impl Count {
    fn plus(self, triangles: f64, uses: f64) -> Self {
        Self(self.0 + triangles, self.1 + triangles * uses)
    }

    fn share_of(self, allowance: Self) -> f64 {
        (self.0 / allowance.0).max(self.1 / allowance.1)
    }
}

/// What a face that is no plane, cylinder or cone would take at the ordinary tolerance.
pub(super) struct Demand {
    pub(super) face: usize,
    pub(super) triangles: f64,
    /// For a sphere or a torus, the radians that it turns through, and its radius in metres.
    pub(super) arc: Option<[f64; 2]>,
}

/// The same for a whole solid.
#[derive(Default)]
pub(super) struct Demands {
    pub(super) faces: Vec<Demand>,
    /// The sides of all its circles and ellipses.
    pub(super) sides: usize,
}

/// Tolerances, in metres.
#[derive(Clone)]
pub(super) struct Plan {
    /// For a face that has none of its own. It also says which points count as one.
    pub(super) general: f64,
    /// For circles, ellipses, cylinders and cones.
    pub(super) round: f64,
    faces: HashMap<usize, f64>,
}

impl Plan {
    pub(super) fn uniform(tolerance: f64) -> Self {
        Self {
            general: tolerance,
            round: EDGE_SHARE * tolerance,
            faces: HashMap::new(),
        }
    }

    /// For solids that are each placed so many times.
    pub(super) fn within_allowances(solids: &[(Demands, f64)]) -> Self {
        let mut plan = Self::uniform(ORDINARY);
        // A side has a triangle on each of its faces, and strays by the square of its length.
        let circles = solids.iter().fold(Count::default(), |sum, (solid, uses)| {
            sum.plus(2.5 * solid.sides as f64, *uses)
        });
        plan.round *= circles.share_of(FOR_CIRCLES).powi(2).min(1.0);
        plan.round = plan.round.max(FINE);

        let faces = solids
            .iter()
            .flat_map(|(solid, uses)| solid.faces.iter().map(|face| (face, *uses)));
        let (mut round, splines): (Vec<_>, Vec<_>) = faces.partition(|it| it.0.arc.is_some());
        let all = (splines.iter()).fold(Count::default(), |sum, it| sum.plus(it.0.triangles, it.1));
        let tolerance = (ORDINARY * all.share_of(FOR_SPLINES)).clamp(FINE, ORDINARY);
        (plan.faces).extend(splines.iter().map(|(face, _)| (face.face, tolerance)));
        plan.coarsen(&Vec::from_iter(round.iter().chain(&splines).map(|it| it.0)));

        let width = |face: &Demand| face.arc.map_or(0.0, |[angle, radius]| angle * radius);
        round.sort_by(|a, b| width(b.0).total_cmp(&width(a.0)));
        let mut spent = [Count::default(); 2];
        for (face, uses) in round {
            let kind = usize::from(face.arc.is_some_and(|[angle, _]| angle < WIDEST_FILLET));
            let after = spent[kind].plus(face.triangles * ORDINARY / FINE, uses);
            if after.share_of([FOR_BALLS, FOR_FILLETS][kind]) <= 1.0 {
                spent[kind] = after;
                plan.faces.insert(face.face, FINE);
            }
        }
        plan
    }

    /// Holds the largest faces to one count of triangles.
    fn coarsen(&mut self, faces: &[&Demand]) {
        let cost = |face: &Demand| face.triangles * face.arc.map_or(SPLINE_COST, |_| 1.0);
        let [least, all] = LARGE;
        let mut most = all;
        while most > least && faces.iter().map(|it| cost(it).min(most)).sum::<f64>() > all {
            most *= 0.95;
        }
        let large = faces.iter().filter(|face| cost(face) > most);
        (self.faces).extend(large.map(|face| (face.face, ORDINARY * cost(face) / most)));
    }

    /// The same with nothing finer than the general tolerance.
    pub(super) fn relaxed(&self) -> Self {
        let mut faces = self.faces.clone();
        faces.retain(|_, tolerance| *tolerance > self.general);
        Self {
            faces,
            ..Self::uniform(self.general)
        }
    }

    pub(super) fn face(&self, key: usize) -> f64 {
        self.faces.get(&key).copied().unwrap_or(self.general)
    }

    /// The sides of a whole circle that strays by at most `sag`. A multiple of four gives its
    /// halves and quarters the same corners.
    pub(super) fn sides(&self, radius: f64, sag: f64) -> f64 {
        let sides = |sag: f64| (TAU / (8.0 * sag / radius).sqrt() / 4.0).ceil() * 4.0;
        let most = sides(EDGE_SHARE * self.general).max(MOST_SIDES);
        sides(sag.min(self.round)).min(most).max(LEAST_SIDES)
    }
}
