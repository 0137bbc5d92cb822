//! Assembly: moves roughly placed links until their joints close, before the world starts.

use super::{Aim, End, JointId, Linkage, Posed};
use crate::collision::Work;
use crate::dynamics::{FIXED, Problem, SolverBody};
use crate::math::{Matrix, Twist, Vector};
use crate::world::{BodyId, Model};

/// In skins: a step as short as this is not taken, so a whole mechanism stays exactly as it is.
const WHOLE: f64 = 1e-6;
/// In skins: a joint that ends further open than this is refused,
const CLOSED: f64 = 0.02;
/// as is an axis that ends further than this from where it should start.
const STARTED: f64 = 100.0;
/// The most that a step turns a link, in radians.
const STRIDE: f64 = 0.2;
/// Enough for a screw to make 300 turns, of which only a few may bring the end no nearer.
const MAX_STEPS: usize = 10_000;
const MAX_SETBACKS: usize = 300;

/// Why a mechanism could not be assembled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unclosed {
    /// The joint that was left furthest apart, and by what length.
    Gap(JointId, f64),
    /// This link's mechanism has more links or loops than the solver has room for.
    TooLarge(BodyId),
}

struct Assembler {
    linkage: Linkage,
    problem: Problem,
    posed: Posed,
    skin: f64,
}

impl Model {
    /// Moves links as little as closes every joint, and puts each axis where it starts. Nothing
    /// is swept. Joints that are unsound are left for the world to refuse.
    pub fn assemble(&mut self) -> Result<(), Unclosed> {
        let Some(linkage) = self.linkage().filter(|_| !self.joints.is_empty()) else {
            return Ok(());
        };
        let mechanisms = linkage.mechanisms();
        let mut shop = Assembler {
            linkage,
            problem: Problem::new(),
            posed: Posed::new(),
            skin: self.skin,
        };
        for mechanism in mechanisms {
            let mut links = Vec::from_iter(mechanism.links.iter().map(|(link, _)| link.0));
            links.sort_unstable();
            shop.close(&links)?;
        }
        for (slot, body) in self.bodies.iter_mut().enumerate() {
            body.pose = shop.linkage.pose(BodyId(slot));
        }
        for (slot, joint) in self.joints.iter_mut().enumerate() {
            *joint = joint.starting_at(&shop.linkage.joint(JointId(slot)).1);
        }
        Ok(())
    }
}

impl Linkage {
    /// Whether every joint is closed well enough for assembly to be sure of accepting it.
    pub fn is_closed(&self, skin: f64) -> bool {
        let gap = |slot| self.joints.gap(slot, &super::standing(&self.bodies));
        (self.joints.filled()).all(|slot| gap(slot) <= CLOSED * skin / 2.0)
    }
}

impl Assembler {
    fn close(&mut self, links: &[usize]) -> Result<(), Unclosed> {
        let own = Vec::from_iter(
            links
                .iter()
                .flat_map(|&link| self.linkage.joints.owned_by(link)),
        );
        // The positions given round a loop seldom agree to the last digit, so the loop has the last word.
        for aim in [Aim::Assembly, Aim::Repair(1.0)] {
            self.converge(links, &own, &aim)
                .ok_or(Unclosed::TooLarge(BodyId(links[0])))?;
        }
        let Linkage { joints, bodies, .. } = &self.linkage;
        let faults = own.iter().map(|&slot| {
            let (gap, astray) = (
                joints.gap(slot, &super::standing(bodies)),
                joints.distance_to_start(slot),
            );
            (
                gap.max(astray * f64::from(astray > STARTED * self.skin)),
                slot,
            )
        });
        match faults.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((gap, slot)) if gap > CLOSED * self.skin => Err(Unclosed::Gap(JointId(slot), gap)),
            _ => Ok(()),
        }
    }

    /// `None` means that the solver has no room for the mechanism.
    fn converge(&mut self, links: &[usize], own: &[usize], aim: &Aim) -> Option<()> {
        (links.len() <= super::MAX_LINKS).then_some(())?;
        let (mut nearest, mut setbacks) = (f64::INFINITY, 0);
        for _ in 0..MAX_STEPS {
            self.solve(links, own, aim)?;
            let Linkage { joints, bodies, .. } = &mut self.linkage;
            let motions = || {
                links
                    .iter()
                    .zip(self.problem.solver_bodies.iter().map(SolverBody::motion))
            };
            let left = motions()
                .map(|(&link, motion)| bodies[link].size_of(&motion))
                .fold(0.0, f64::max);
            setbacks += usize::from(left > 0.99999 * nearest);
            nearest = nearest.min(left);
            if left < WHOLE * self.skin || setbacks == MAX_SETBACKS {
                break;
            }
            // A loop that cannot close would swing from side to side for ever.
            let stride = STRIDE * (1.0 - setbacks as f64 / MAX_SETBACKS as f64).powi(3);
            let share = stride
                / motions()
                    .map(|it| it.1.angular.norm())
                    .fold(stride, f64::max);
            for (&link, motion) in motions() {
                bodies[link].state.pose = bodies[link].moving(motion).at(share);
            }
            own.iter().for_each(|&slot| joints.follow(slot, bodies));
        }
        Some(())
    }

    fn solve(&mut self, links: &[usize], own: &[usize], aim: &Aim) -> Option<()> {
        let Linkage { joints, bodies, .. } = &self.linkage;
        self.problem.solver_bodies.clear();
        for &link in links {
            // Every link counts alike, so that a light one is not flung about to spare a heavy one.
            let (mut solver_body, arm) = (SolverBody::default(), bodies[link].arm);
            let turning = Matrix::from_diagonal_element(arm * arm);
            solver_body.attach(&Vector::zeros(), 1.0, &turning, &Twist::default());
            self.problem.solver_bodies.push(solver_body);
        }
        let end = |id: BodyId| End {
            solver_body: links.binary_search(&id.0).unwrap_or(FIXED),
            ..End::fixed(&bodies[id.0], Twist::default())
        };
        self.posed.clear(&mut self.problem);
        for &slot in own {
            let into = (&mut self.problem, &mut self.posed);
            joints.pose(slot, aim, &end, into)?;
        }
        self.problem.solve(self.skin, &mut Work::capped(u64::MAX))
    }
}
