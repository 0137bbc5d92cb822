//! Inverse kinematics with strict priorities, after Faure: each target is sought in the null space
//! of all before it. A step is kept only if, once they are restored, none of them is worse off.

use tangere_engine::math::{Rotation, Twist, Vector, Wrench, place, pose};
use tangere_engine::world::BodyId;

use super::posture::Equations;
use super::{Column, Dense, NEGLIGIBLE, Posture};

/// The most freedoms of a mechanism's tree. The work grows with their cube.
pub const MAX_FREEDOMS: usize = 128;
/// As a share of the mechanism's size: an error this small is none,
const REACHED: f64 = 1e-10;
/// and a step is no longer than this.
const STRIDE: f64 = 0.3;
const MAX_STEPS: usize = 150;
const MAX_RESTORINGS: usize = 8;
/// A target that is not reached is tried again from this many other postures, which gets a
/// straight limb to bend.
const RETRIES: usize = 3;
/// Multiplications, roughly, after which the best posture so far is given: a second or two.
const MOST_WORK: f64 = 2e9;

/// Where a point of a link should be, or how the link should be turned, or both.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub body: BodyId,
    /// In the body's frame.
    pub point: Vector,
    pub position: Option<Vector>,
    pub rotation: Option<Rotation>,
}

impl Target {
    /// From where its body is to where it should be.
    pub fn error(&self, posture: &Posture) -> Twist {
        let body = &posture.poses[&self.body];
        let now = pose(place(body, &self.point), body.rotation);
        let position = self.position.unwrap_or(now.translation.vector);
        Twist::between(&now, &pose(position, self.rotation.unwrap_or(now.rotation)))
    }

    fn equations(&self, posture: &Posture) -> Equations {
        let (point, error) = (
            place(&posture.poses[&self.body], &self.point),
            self.error(posture),
        );
        let axes = || (0..3).map(|axis| Vector::ith(axis, 1.0));
        let (zero, size) = (Vector::zeros(), posture.size);
        let forces = axes()
            .filter(|_| self.position.is_some())
            .map(|force| Wrench {
                force,
                torque: zero,
            });
        let torques = axes()
            .filter(|_| self.rotation.is_some())
            .map(|axis| Wrench {
                force: zero,
                torque: axis * size,
            });
        let equation = |it: Wrench| (posture.row(Some(self.body), &point, &it), it.dot(&error));
        Equations(forces.chain(torques).map(equation).collect())
    }
}

struct Search {
    work: f64,
    random: fastrand::Rng,
}

/// The loops, which come before all else, and then each target.
fn levels(posture: &Posture, targets: &[Target]) -> Vec<Equations> {
    let requested = targets.iter().map(|target| target.equations(posture));
    [posture.loops(true)].into_iter().chain(requested).collect()
}

fn errors(levels: &[Equations]) -> Vec<f64> {
    levels.iter().map(|level| level.wanted().norm()).collect()
}

impl Posture<'_> {
    /// The posture that best meets each target in turn. The search is local, and starts from here.
    pub fn reach(mut self, targets: &[Target]) -> Self {
        let mut search = Search {
            work: 0.0,
            random: fastrand::Rng::with_seed(1),
        };
        for count in (1..=targets.len())
            .filter(|_| self.freedoms > 0)
            .collect::<Vec<_>>()
        {
            let targets = &targets[..count];
            let (mut best, mut least) = search.descend(self.clone(), targets);
            for _ in 0..RETRIES {
                if least < REACHED * self.size || search.work > MOST_WORK {
                    break;
                }
                let (other, error) = search.descend_elsewhere(&self, targets);
                // Only a clear gain is worth a posture that is further from the present one.
                if error < least - 1e-6 * self.size {
                    (best, least) = (other, error);
                }
            }
            self = best;
        }
        self
    }
}

impl Search {
    /// Lessens the last target's error by Levenberg and Marquardt's method, and returns what is left.
    fn descend<'a>(&mut self, mut posture: Posture<'a>, targets: &[Target]) -> (Posture<'a>, f64) {
        let (mut now, mut damping) = (levels(&posture, targets), 1e-3);
        let (mut kept, last) = (errors(&now), targets.len());
        for _ in 0..MAX_STEPS {
            if kept[last] < REACHED * posture.size || damping > 1e6 || self.work > MOST_WORK {
                break;
            }
            let step = self.step(&posture, &now, damping);
            let foreseen = (now[last].wanted() - now[last].matrix(posture.freedoms) * &step).norm();
            let better = self
                .restore(posture.moved(&step), targets, &kept)
                .filter(|(_, then)| then[last].wanted().norm() < kept[last]);
            if let Some(better) = better {
                (posture, now) = better;
                let error = now[last].wanted().norm();
                // A step that gains far less than predicted has overshot, and the next would too.
                let has_overshot = kept[last] - error < 0.4 * (kept[last] - foreseen);
                damping *= if has_overshot { 2.0 } else { 0.2 };
                kept[last] = error;
            } else {
                damping *= 8.0;
            }
        }
        (posture, kept[last])
    }

    fn descend_elsewhere<'a>(
        &mut self,
        from: &Posture<'a>,
        targets: &[Target],
    ) -> (Posture<'a>, f64) {
        let kick = Column::from_fn(from.freedoms, |_, _| (self.random.f64() - 0.5) * from.size);
        let kept = errors(&levels(from, targets));
        match self.restore(from.moved(&kick), targets, &kept) {
            Some((posture, _)) => self.descend(posture, targets),
            None => (from.clone(), f64::INFINITY),
        }
    }

    /// Brings every level but the last back to the error that it had `kept`, if it can.
    fn restore<'a>(
        &mut self,
        mut posture: Posture<'a>,
        targets: &[Target],
        kept: &[f64],
    ) -> Option<(Posture<'a>, Vec<Equations>)> {
        for _ in 0..MAX_RESTORINGS {
            let now = levels(&posture, targets);
            let earlier = &now[..targets.len()];
            let allowed = REACHED * posture.size;
            if errors(earlier)
                .iter()
                .zip(kept)
                .all(|(now, kept)| *now <= kept + allowed)
            {
                return Some((posture, now));
            }
            posture = posture.moved(&self.step(&posture, earlier, 1e-12));
        }
        None
    }

    /// One linear step through all the levels. An axis that would pass its limit is held.
    fn step(&mut self, posture: &Posture, levels: &[Equations], damping: f64) -> Column {
        let count = posture.freedoms;
        let mut free = Column::repeat(count, 1.0);
        loop {
            let (mut step, mut allowed) = (Column::zeros(count), Dense::from_diagonal(&free));
            for (index, level) in levels.iter().enumerate().filter(|it| !it.1.0.is_empty()) {
                let rows = level.matrix(count);
                self.work += ((20 * rows.len() + 200) * count.max(100)) as f64;
                let wanted = level.wanted() - &rows * &step;
                // A level that cannot be met is at a singularity, so damp its step more.
                let timid = wanted.norm_squared() / posture.size.powi(2) * 1e-2;
                let damping = if index + 1 == levels.len() {
                    damping + timid
                } else {
                    timid
                };
                let modes = (rows * &allowed).try_svd(true, true, f64::EPSILON, 1000);
                let Some(nalgebra::SVD {
                    u: Some(left),
                    v_t: Some(right),
                    singular_values,
                }) = modes
                else {
                    return Column::zeros(count);
                };
                for (mode, &gain) in singular_values
                    .iter()
                    .enumerate()
                    .filter(|it| *it.1 > NEGLIGIBLE)
                {
                    let way = right.row(mode).transpose();
                    step +=
                        &way * (left.column(mode).dot(&wanted) * gain / (gain * gain + damping));
                    allowed.ger(-1.0, &way, &way, 1.0);
                }
            }
            step.component_mul_assign(&free);
            let stopped = Vec::from_iter(posture.stopped(&step));
            if stopped.is_empty() {
                return &step * (STRIDE * posture.size / step.amax()).min(1.0);
            }
            stopped.into_iter().for_each(|at| free[at] = 0.0);
        }
    }
}
