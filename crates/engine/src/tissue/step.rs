//! One tissue step: solve for the motion, sweep it, and solve again with the contacts found.

use std::collections::BTreeSet;

use super::attachments::{GraspSpring, bonds};
use super::constraint::{Constraint, Law};
use super::contact_patches::{MAX_PROBES, PatchBuilder};
use super::contacts::{Contact, Corner, StepSurfaces};
use super::detection::Pair;
use super::exchange::LEAST_PATCHES;
use super::{Answer, LOOKAHEAD_STEPS, MAX_PATCHES, TOP_SPEED, Tissue, TissueInput};
use crate::math::{Twist, Vector};

const MAX_PASSES: usize = 6;
/// After the last pass, what would still cross is drawn back this often, and then stands still.
const RETREATS: usize = 2;
/// After this many rounds of that, all nodes stand still.
const MAX_STOPS: usize = 16;

/// A step that is being solved.
struct Attempt {
    /// Of the nodes, and then of the compliant proxies.
    motion: Vec<Vector>,
    /// In order: grasp springs, attachments, blade constraints, and one for each contact.
    constraints: Vec<Constraint>,
    contacts: Vec<Contact>,
    /// The last sweep: the nodes' end positions, the proxies' steps, and the candidate pairs.
    to: Vec<Vector>,
    steps: Vec<Twist>,
    pairs: Vec<Pair>,
}

impl Attempt {
    fn first_contact(&self) -> usize {
        self.constraints.len() - self.contacts.len()
    }

    fn add(
        &mut self,
        step_surfaces: &StepSurfaces,
        held: impl Iterator<Item = (Contact, Constraint)>,
    ) {
        for (contact, mut constraint) in held {
            step_surfaces.measure(&contact, &mut constraint);
            self.contacts.push(contact);
            self.constraints.push(constraint);
        }
    }
}

impl Tissue {
    /// Advances one period, to the time of `input`.
    pub fn step(&mut self, input: &TissueInput) -> Answer {
        self.tally.steps += 1;
        self.solver.begin_step(self.soft_mesh.nodes.len());
        self.update_proxies(input);
        self.cut();
        GraspSpring::update(&mut self.grasp_springs, &input.grasps, &self.soft_mesh);
        let motion = self.assemble(&input.gravity);
        let (soft_mesh, system) = (&self.soft_mesh, &self.system);
        let springs = (self.grasp_springs.iter())
            .map(|grasp_spring| grasp_spring.spring(soft_mesh, system, &motion));
        let mut constraints: Vec<Constraint> = springs.collect();
        constraints.extend(bonds(
            soft_mesh,
            &self.rigid_proxies,
            system,
            &motion,
            &self.bond_forces,
        ));
        let first_blade_row = constraints.len();
        constraints.extend(self.blade_rows(&motion));
        let mut attempt = Attempt {
            motion,
            constraints,
            contacts: Vec::new(),
            to: Vec::new(),
            steps: Vec::new(),
            pairs: Vec::new(),
        };
        if self.find(&mut attempt).is_none() {
            return self.roll_back();
        }
        self.take(&mut attempt);
        self.soft_mesh.pin_lost_parts();
        let (held, touching) = attempt.constraints.split_at(attempt.first_contact());
        self.update_incision(&held[first_blade_row..], touching);
        self.answer(&attempt.constraints, &attempt.motion, &input.gravity)
    }

    /// Assembles the step without its constraints, and returns a first guess at the motion.
    pub(super) fn assemble(&mut self, gravity: &Vector) -> Vec<Vector> {
        (self.soft_mesh).assemble(&self.model.bodies, gravity, self.period, &mut self.system);
        let coasting = self.soft_mesh.velocities.iter().map(|it| it * self.period);
        let mut motion = coasting.collect();
        for rigid_proxy in &mut self.rigid_proxies {
            rigid_proxy.join(&mut self.system, &mut motion);
        }
        motion
    }

    pub(super) fn step_surfaces<'a>(&'a self, to: &'a [Vector]) -> StepSurfaces<'a> {
        StepSurfaces {
            bodies: &self.model.bodies,
            soft_mesh: &self.soft_mesh,
            rigid_proxies: &self.rigid_proxies,
            to,
            skin: self.skin,
        }
    }

    /// Sets the end positions, with each node and then each proxy taking its `share` of the motion.
    fn aim(&mut self, attempt: &mut Attempt, share: impl Fn(usize) -> f64) {
        let (count, farthest) = (self.soft_mesh.nodes.len(), TOP_SPEED * self.period);
        let moves = self
            .soft_mesh
            .positions
            .iter()
            .zip(&attempt.motion)
            .enumerate();
        let end = |(at, (from, by)): (usize, (&Vector, &Vector))| {
            from + by.cap_magnitude(farthest) * share(at)
        };
        attempt.to = moves.map(end).collect();
        attempt.steps.clear();
        for (index, rigid_proxy) in self.rigid_proxies.iter_mut().enumerate() {
            let step = rigid_proxy.step(&attempt.motion) * share(count + index);
            rigid_proxy.aim(&rigid_proxy.after(&step));
            attempt.steps.push(step);
        }
    }

    fn sweep(&mut self, attempt: &mut Attempt) -> Vec<(f64, Pair)> {
        self.tally.sweeps += 1;
        let mut detector = std::mem::take(&mut self.detector);
        (self.step_surfaces(&attempt.to)).candidates(&mut detector, &mut attempt.pairs);
        self.detector = detector;
        self.step_surfaces(&attempt.to).sweep(&attempt.pairs)
    }

    /// Solves and sweeps until the step is proven clear. `None` means that it is not finite.
    fn find(&mut self, attempt: &mut Attempt) -> Option<()> {
        self.aim(attempt, |_| 1.0);
        let to = attempt.to.clone();
        let step_surfaces = self.step_surfaces(&to);
        let resumed = (self.resting.iter()).filter_map(|it| step_surfaces.resume(it, &self.system));
        attempt.add(&step_surfaces, resumed);
        for pass in 1..=MAX_PASSES {
            let (constraints, motion) = (&mut attempt.constraints, &mut attempt.motion);
            (self.solver).solve(&self.system, constraints, motion, self.skin)?;
            self.aim(attempt, |_| 1.0);
            let hits = self.sweep(attempt);
            if hits.is_empty() {
                break;
            }
            if pass == MAX_PASSES {
                self.stop_short(attempt, hits);
                break;
            }
            let (to, first) = (attempt.to.clone(), attempt.first_contact());
            let step_surfaces = self.step_surfaces(&to);
            for (contact, constraint) in attempt
                .contacts
                .iter()
                .zip(&mut attempt.constraints[first..])
            {
                step_surfaces.measure(contact, constraint);
            }
            let hits = step_surfaces.earliest_hits(hits);
            let held = (hits.iter())
                .filter_map(|(share, pair)| step_surfaces.hold(pair, *share, &self.system));
            attempt.add(&step_surfaces, held);
        }
        Some(())
    }

    /// Holds back whatever would still cross, and then whatever that would make cross.
    fn stop_short(&mut self, attempt: &mut Attempt, mut hits: Vec<(f64, Pair)>) {
        self.tally.exhausted += 1;
        let count = self.soft_mesh.nodes.len();
        let mut shares = vec![1.0; count + self.rigid_proxies.len()];
        for round in 0..=MAX_STOPS {
            let mut cut_back = BTreeSet::new();
            for (clear, pair) in &hits {
                for corner in self.step_surfaces(&attempt.to).corners(pair) {
                    let index = match corner {
                        Corner::Node(node) => node,
                        Corner::Vertex(rigid_proxy, _) => count + rigid_proxy,
                    };
                    // The earliest hit comes first.
                    if cut_back.insert(index) {
                        shares[index] *= if round < RETREATS { 0.8 * clear } else { 0.0 };
                    }
                }
            }
            if round == MAX_STOPS {
                shares.fill(0.0);
            }
            self.aim(attempt, |index| shares[index]);
            hits = self.sweep(attempt);
            if hits.is_empty() {
                break;
            }
        }
    }

    fn take(&mut self, attempt: &mut Attempt) {
        let (held, touching) = attempt.constraints.split_at(attempt.first_contact());
        self.resting =
            (self.step_surfaces(&attempt.to)).settle(&attempt.pairs, &attempt.contacts, touching);
        self.bond_forces.resize(attempt.to.len(), Vector::zeros());
        for bond in held.iter().filter(|it| it.law == Law::Bond) {
            self.bond_forces[bond.nodes[0].0] = bond.force;
        }
        for (node, to) in attempt.to.iter().enumerate() {
            attempt.motion[node] = to - std::mem::replace(&mut self.soft_mesh.positions[node], *to);
            self.soft_mesh.velocities[node] = attempt.motion[node] / self.period;
        }
        for (rigid_proxy, step) in self.rigid_proxies.iter_mut().zip(&attempt.steps) {
            rigid_proxy.pose = rigid_proxy.after(step);
        }
    }

    /// Stops the tissue and drops all its forces: no force is better than a wrong one.
    fn roll_back(&mut self) -> Answer {
        self.tally.rollbacks += 1;
        self.soft_mesh.velocities.fill(Vector::zeros());
        self.resting.clear();
        self.bond_forces.clear();
        Answer {
            failed: true,
            ..self.empty_answer()
        }
    }

    fn empty_answer(&self) -> Answer {
        let reach = self.reach(LOOKAHEAD_STEPS);
        Answer {
            patches: Vec::new(),
            reach: [reach.min, reach.max],
            failed: false,
        }
    }

    /// The patches of a finished step. The first `constraints` are the grasps'.
    pub(super) fn answer(
        &mut self,
        constraints: &[Constraint],
        motion: &[Vector],
        gravity: &Vector,
    ) -> Answer {
        let mut answer = self.empty_answer();
        let mut patch_builder = PatchBuilder {
            bodies: &self.model.bodies,
            soft_mesh: &self.soft_mesh,
            system: &self.system,
            constraints,
            motion,
            rigid_proxies: &self.rigid_proxies,
            gravity: *gravity,
            solver: &mut self.solver,
            detector: &mut self.detector,
            probes_left: MAX_PROBES,
            period: self.period,
            skin: self.skin,
        };
        for (grasp_spring, spring) in self.grasp_springs.iter().zip(constraints) {
            let end = grasp_spring.end(&self.soft_mesh.positions);
            answer
                .patches
                .push(patch_builder.of_grasp(grasp_spring.patch_target(), spring, end));
        }
        let mut own = vec![Vec::new(); self.rigid_proxies.len()];
        for constraint in constraints {
            if let Some(rigid_anchor) = constraint.rigid_anchor {
                own[rigid_anchor.rigid_proxy].push(constraint);
            }
        }
        // The bodies that hands hold are listed first, and so are the last to run short.
        for (index, own) in own.iter().enumerate() {
            let patches = patch_builder.of_rigid_proxy(index, own);
            let promised = LEAST_PATCHES * (self.rigid_proxies.len() - index - 1);
            let room = MAX_PATCHES.saturating_sub(answer.patches.len() + promised);
            answer.patches.extend(patches.into_iter().take(room));
        }
        answer.patches.retain(|patch| {
            (patch.anchor + patch.force + patch.velocity)
                .sum()
                .is_finite()
                && patch.stiffness > 0.0
        });
        answer
            .patches
            .sort_by_key(|patch| (patch.patch_target, patch.soft_body));
        answer
    }
}
