//! The tissue's forces during a tick: the contact patches of its last two steps.
//!
//! The newer patches cross-fade from the older during one tissue step, so no force ever jumps.

use serde::{Deserialize, Serialize};

use super::body::{Body, Role};
use super::{BodyId, ContactReport};
use crate::haptics::Support;
use crate::math::{Rotation, Twist, Vector, Wrench, place};
use crate::tissue::{Answer, ContactPatch, Hold, MAX_PATCHES, PatchTarget};

/// The motion of a surface that is not yet touched is extrapolated over at most this many tissue steps.
const FORESIGHT: f64 = 3.0;
/// Within one step, however late, an untouched surface goes on for at most this many seconds.
const LONGEST_DRIFT: f64 = 0.03;
/// The coefficient of a loose body's rolling resistance. Without any, the delay between the two
/// rates would rock a ball in its dimple for ever.
const ROLLING_RESISTANCE: f64 = 0.15;
/// In tissue steps: it is viscous at either extreme of speed, as if the pressure led by this much.
const ROLLING_LEAD: [f64; 2] = [2.0, 12.0];
/// In metres: a bond is a contact that is pressed this deep, and pulled back with as much force.
const CLAMPED: f64 = 1.0;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ContactPatches {
    /// The seconds in a tissue step.
    period: f64,
    /// The seconds in which the newer patches take over.
    handover: f64,
    /// The older answer's, and the newer's.
    sets: [Vec<ActivePatch>; 2],
    /// The seconds since each came.
    ages: [f64; 2],
    /// The seconds over which the impulses were gathered.
    #[serde(skip)]
    gathered: f64,
    /// Whether the newer answer's step failed.
    pub(super) failed: bool,
}

/// A patch, and what it did to its body.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ActivePatch {
    pub(super) patch: ContactPatch,
    spring: Spring,
    /// How far rolling had carried the body's surface over the patch, when it was turned so.
    rolled: Option<(Vector, Rotation)>,
    pub(super) force: Vector,
    pub(super) sliding: bool,
    #[serde(skip)]
    impulse: Vector,
}

/// A patch during one tick, in which its damper acts as a spring does.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Spring {
    pub(super) rest: Vector,
    /// Zero while it does not act.
    pub(super) stiffness: f64,
    /// Of its place of rest.
    velocity: Vector,
}

/// A patch's set, and its index in that.
pub(super) type PatchId = (usize, usize);

impl ContactPatches {
    pub(super) fn new(period: f64, first: &Answer) -> Self {
        let mut patches = Self {
            period,
            handover: period,
            sets: [(); 2].map(|()| Vec::with_capacity(MAX_PATCHES)),
            ..Self::default()
        };
        patches.adopt(first);
        patches.ages = [period; 2];
        patches
    }

    pub(super) fn period(&self) -> f64 {
        self.period
    }

    /// The newer answer, without its reach. This allocates.
    pub(super) fn newest(&self) -> Answer {
        Answer {
            patches: self.sets[1].iter().map(|it| it.patch).collect(),
            ..Answer::default()
        }
    }

    /// Sets the times for the answers to come. It must be ready for one.
    pub(super) fn set_timing(&mut self, period: f64, handover: f64) {
        (self.period, self.handover) = (period, handover);
    }

    /// Whether the newer patches have taken over, so that the older can go.
    pub(super) fn is_ready(&self) -> bool {
        self.ages[1] >= (1.0 - 1e-9) * self.handover
    }

    pub(super) fn adopt(&mut self, answer: &Answer) {
        self.failed = answer.failed;
        self.sets.swap(0, 1);
        self.ages = [self.ages[1], 0.0];
        self.sets[1].clear();
        self.sets[1].extend(
            answer
                .patches
                .iter()
                .take(MAX_PATCHES)
                .map(|&patch| ActivePatch {
                    patch,
                    spring: Spring::default(),
                    rolled: None,
                    force: Vector::zeros(),
                    sliding: false,
                    impulse: Vector::zeros(),
                }),
        );
    }

    /// Sets each spring for a step of `seconds`. `locate` gives the position and the velocity of a
    /// patch's point, if its target still exists.
    pub(super) fn advance(
        &mut self,
        seconds: f64,
        locate: impl Fn(&mut ActivePatch) -> Option<[Vector; 2]>,
    ) {
        self.ages = self.ages.map(|age| age + seconds);
        self.gathered += seconds;
        let newer = if self.is_ready() {
            1.0
        } else {
            self.ages[1] / self.handover
        };
        for ((felts, share), age) in self
            .sets
            .iter_mut()
            .zip([1.0 - newer, newer])
            .zip(self.ages)
        {
            // An answer is a step old when it comes.
            let age = (self.period + age).min(FORESIGHT * self.period);
            for active in felts {
                active.impulse += active.force * seconds;
                let motion = locate(active);
                let rolled = active.rolled.map(|it| it.0).unwrap_or_default();
                let share =
                    motion.map_or(0.0, |it| share * active.patch.share_at(&(it[0] - rolled)));
                let motion = motion.filter(|_| share > 0.0);
                active.spring = (motion.map(|it| Spring::of(&active.patch, it, age, seconds)))
                    .unwrap_or_default();
                active.spring.stiffness *= share;
                if motion.is_none() {
                    active.force = Vector::zeros();
                }
            }
        }
    }

    /// The patches that act on a target.
    pub(super) fn on(&self, patch_target: PatchTarget) -> impl Iterator<Item = PatchId> {
        let all = (0..2).flat_map(move |set| self.in_set(set, patch_target));
        all.filter(|&id| self.spring(id).stiffness > 0.0)
    }

    fn in_set(
        &self,
        set: usize,
        patch_target: PatchTarget,
    ) -> impl Iterator<Item = PatchId> + use<> {
        let first =
            self.sets[set].partition_point(|active| active.patch.patch_target < patch_target);
        let end =
            self.sets[set].partition_point(|active| active.patch.patch_target <= patch_target);
        (first..end).map(move |index| (set, index))
    }

    /// How many of the newer patches put a load on a target.
    pub(super) fn loaded(&self, patch_target: PatchTarget) -> u32 {
        let loaded = |&(set, index): &PatchId| self.sets[set][index].force != Vector::zeros();
        self.in_set(1, patch_target).filter(loaded).count() as u32
    }

    /// The patches that bear on bodies. Each older one's force is added to the nearest newer one's.
    pub(super) fn reports<'a>(&'a self, bodies: &'a [Body]) -> impl Iterator<Item = ContactReport> {
        let heir = move |older: &ContactPatch| {
            let newer = self
                .in_set(1, older.patch_target)
                .map(|(_, at)| (at, &self.sets[1][at].patch));
            let same = newer.filter(|it| it.1.soft_body == older.soft_body);
            let distances = same.map(|(at, it)| (at, (it.anchor - older.anchor).norm_squared()));
            distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
        };
        let is_loaded = |it: &&ActivePatch| it.force != Vector::zeros();
        let newer = self.sets[1].iter().enumerate().map(move |(at, active)| {
            let older = self
                .in_set(0, active.patch.patch_target)
                .map(|it| &self.sets[0][it.1]);
            let own = older
                .filter(is_loaded)
                .filter(|it| heir(&it.patch) == Some(at));
            (
                &active.patch,
                own.fold(active.force, |sum, it| sum + it.force),
                active.patch.force,
            )
        });
        let older =
            (self.sets[0].iter().filter(is_loaded)).filter(move |it| heir(&it.patch).is_none());
        let all = newer.chain(older.map(|it| (&it.patch, it.force, Vector::zeros())));
        all.filter_map(|(patch, solved, given)| {
            let (PatchTarget::Body(slot, placements), Hold::Contact { normal, .. }) =
                (patch.patch_target, patch.hold)
            else {
                return None;
            };
            let body = bodies.get(slot).filter(|it| it.model.is_some())?;
            let pose = body.state.pose_since(placements)?;
            let force = match body.role {
                Role::Fixed | Role::Driven => given,
                _ => solved,
            };
            (force != Vector::zeros()).then(|| ContactReport {
                bodies: [BodyId(slot), BodyId::soft(patch.soft_body)],
                point: place(&pose, &patch.point) + patch.foot(),
                normal,
                force,
            })
        })
    }

    /// The damping with which the patches resist a loose body's rolling, in N·m·s.
    pub(super) fn rolling_damping(&self, patch_target: PatchTarget, body: &Body) -> f64 {
        let all = self
            .on(patch_target)
            .map(|(set, index)| &self.sets[set][index]);
        let moment: f64 = all.map(|it| -it.force.dot(&it.patch.foot())).sum();
        let [least, most] = ROLLING_LEAD.map(|steps| steps * self.period);
        let lead = ROLLING_RESISTANCE / body.state.velocity.angular.norm();
        moment.max(0.0) * lead.min(most).max(least)
    }

    /// Whether a step would take a body past one of its backstops.
    pub(super) fn blocks(&self, patch_target: PatchTarget, body: &Body, step: &Twist) -> bool {
        let backstops = self
            .on(patch_target)
            .filter(|it| self.sets[it.0][it.1].patch.is_backstop());
        backstops
            .map(|it| self.support(it, body, &body.pivot()))
            .any(|it| {
                let closing = -it.normal.dot(&step.at(&it.lever).linear);
                closing > it.gap.max(0.0)
            })
    }

    pub(super) fn active_mut(&mut self, (set, index): PatchId) -> &mut ActivePatch {
        &mut self.sets[set][index]
    }

    pub(super) fn spring(&self, (set, index): PatchId) -> Spring {
        self.sets[set][index].spring
    }

    /// A patch as a contact of its body, about `origin`.
    pub(super) fn support(&self, id: PatchId, body: &Body, origin: &Vector) -> Support {
        let (active, spring) = (&self.sets[id.0][id.1], self.spring(id));
        let point = place(&body.state.pose, &active.patch.point);
        let slip = point + active.rolled(body) - spring.rest;
        let (normal, friction, gap, preload) = match active.patch.hold {
            Hold::Contact {
                normal, friction, ..
            } => (normal, friction, normal.dot(&slip), 0.0),
            Hold::Bond => (
                Vector::z(),
                1.0,
                slip.z - CLAMPED,
                -CLAMPED * spring.stiffness,
            ),
        };
        Support {
            lever: point + active.patch.foot() - origin,
            normal,
            gap,
            friction,
            force: active.force,
            slip,
            sliding: active.sliding,
            velocity: spring.velocity,
            yielding: None,
            spring: Some(spring.stiffness),
            preload,
            holding: 0.0,
        }
    }

    /// The patches' load on a body, about `pivot`. For a body with mass it is the mean since
    /// [`Self::restart`], which matches its momentum; otherwise it is the latest.
    pub(super) fn load(&self, patch_target: PatchTarget, body: &Body, pivot: &Vector) -> Wrench {
        let all = (0..2).flat_map(|set| self.in_set(set, patch_target));
        all.fold(Wrench::default(), |sum, (set, index)| {
            let active = &self.sets[set][index];
            let force = match body.role {
                _ if body.state.asleep || active.patch.is_backstop() => Vector::zeros(),
                Role::Inertial if self.gathered > 0.0 => active.impulse / self.gathered,
                _ => active.force,
            };
            let point = place(&body.state.pose, &active.patch.point) + active.patch.foot();
            let torque = (point - pivot).cross(&force);
            sum + Wrench { force, torque }
        })
    }

    pub(super) fn restart(&mut self) {
        self.gathered = 0.0;
        (self.sets.iter_mut().flatten()).for_each(|active| active.impulse = Vector::zeros());
    }
}

impl ActivePatch {
    fn rolled(&self, body: &Body) -> Vector {
        self.rolled.map_or(Vector::zeros(), |(rolled, rotation)| {
            let turn = (body.state.pose.rotation * rotation.inverse()).scaled_axis();
            rolled + turn.cross(&self.patch.foot())
        })
    }

    /// The position and the velocity of its point on a body, with what rolling adds to them.
    pub(super) fn follow(&mut self, body: &Body, period: f64) -> [Vector; 2] {
        let (point, foot) = (
            place(&body.state.pose, &self.patch.point),
            self.patch.foot(),
        );
        let rolled = match self.rolled {
            // A patch is a step old when it comes, and nothing rolls on one that it does not touch.
            _ if self.patch.force + self.force == Vector::zeros() => Vector::zeros(),
            None => body.state.velocity.angular.cross(&foot) * period,
            Some(_) => self.rolled(body),
        };
        self.rolled = Some((rolled, body.state.pose.rotation));
        [
            point + rolled,
            body.state
                .velocity
                .at(&(point + foot - body.pivot()))
                .linear,
        ]
    }
}

impl Spring {
    fn of(patch: &ContactPatch, [point, velocity]: [Vector; 2], age: f64, seconds: f64) -> Self {
        let untouched = patch.force == Vector::zeros() && patch.hold != Hold::Bond;
        let anchor = patch.anchor + patch.velocity * (age * f64::from(untouched));
        let elastic = patch.force + (anchor - point) * patch.stiffness;
        let (viscous, stiffness) = (
            patch.damping / seconds,
            patch.stiffness + patch.damping / seconds,
        );
        let spring = Self {
            rest: point + (elastic + patch.velocity * patch.damping) / stiffness,
            stiffness,
            velocity: velocity * (viscous / stiffness),
        };
        let Hold::Contact {
            normal, strength, ..
        } = patch.hold
        else {
            return spring;
        };
        let (gap, ahead) = (
            -normal.dot(&elastic) / patch.stiffness,
            point + velocity * seconds,
        );
        if gap > 0.0 {
            // The damper acts only on what goes beyond the gap.
            let rest = point - normal * gap + patch.velocity * seconds.min(LONGEST_DRIFT);
            return Self {
                rest,
                velocity: patch.velocity,
                ..spring
            };
        }
        if normal.dot(&(spring.rest - ahead)) * stiffness > strength {
            return Self {
                rest: ahead + normal * (strength / patch.stiffness),
                stiffness: patch.stiffness,
                velocity,
            };
        }
        spring
    }
}
