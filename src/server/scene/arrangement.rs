//! Rearranges the parts of a scene. The result is a whole new world, so there is no limit of a
//! tick on how many parts change, or on how long their fits take to prove.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use tangere_engine::collision::Work;
use tangere_engine::fitting::Fitter;
use tangere_engine::haptics::Order;
use tangere_engine::math::{Pose, Twist, Vector, Wrench};
use tangere_engine::world::{
    self, BodyId, Drive, Edit, Fit, MAX_JOINTS, Model, Motion, Refusal, World,
};
use tangere_proto::{self as proto, ArrangeSceneRequest, Arrangement};
use tangere_scene::scene::{
    Body, Geometry, Joint, MAX_SCENE_TRIANGLES, Overlap, Scene, keep_out_edit,
};
use tonic::Status;

use super::added_tool;
use super::edit_batch::check_triangles;
use super::fits::touching;
use super::meshes::Meshes;
use crate::server::catalog::{Catalog, Entry};

/// What an arrangement replaced.
pub(super) struct Undo {
    before: Catalog,
    /// The bodies that it set down elsewhere, or changed.
    changed: BTreeSet<BodyId>,
}

impl Undo {
    /// The catalog from before, with every other body and joint as it stands `now`.
    pub(super) fn restore(&self, now: &Catalog) -> Catalog {
        let mut catalog = self.before.clone();
        let is_kept = |id: &BodyId| !self.changed.contains(id) && now.continues(&self.before, *id);
        for (id, _) in now.bodies().filter(|it| is_kept(&it.0)) {
            catalog.slots[id.0].clone_from(&now.slots[id.0]);
        }
        for (id, joint) in now
            .joints()
            .filter(|it| it.1.model.bodies.iter().flatten().all(is_kept))
        {
            if self.before.joint_name(id) == joint.name {
                catalog.joint_slots[id.0].clone_from(&now.joint_slots[id.0]);
            }
        }
        catalog
    }
}

/// The catalog that is asked for, given one that starts as the scene stands.
pub(super) fn arrange(
    before: Catalog,
    meshes: &Meshes,
    asked: &ArrangeSceneRequest,
) -> Result<(Catalog, Undo), Status> {
    let named = asked.bodies.iter().map(|name| Ok(before.body(name)?.0));
    let (named, mut next) = (
        named.collect::<Result<BTreeSet<_>, Status>>()?,
        before.clone(),
    );
    let those = |motion| {
        let is = |id: &BodyId| {
            before
                .entry(*id)
                .is_some_and(|it| it.model.motion == motion)
        };
        Vec::from_iter(named.iter().copied().filter(is))
    };
    let mut changed = named.clone();
    match proto::known::<Arrangement>("arrangement", asked.arrangement)? {
        Arrangement::Free => next.free(&those(Motion::Static)),
        Arrangement::Fix => next.fix(&those(Motion::Dynamic)),
        Arrangement::Group => next.weld(&those(Motion::Dynamic))?,
        Arrangement::Ungroup => {
            let is_weld = |it: &world::Joint| it.axes.iter().all(Option::is_none);
            next.remove_joints(|_, it| {
                is_weld(it) && it.bodies.iter().flatten().any(|id| named.contains(id))
            });
        }
        Arrangement::SendHome => {
            for entry in next
                .slots
                .iter_mut()
                .zip(0..)
                .filter(|it| named.contains(&BodyId(it.1)))
                .flat_map(|it| it.0)
            {
                let Entry { model, .. } = Arc::make_mut(entry);
                (model.pose, model.velocity) = model
                    .home
                    .map_or((model.pose, model.velocity), |it| (it, Twist::default()));
            }
        }
        Arrangement::Remove => named.iter().for_each(|&id| drop(next.remove_body(id))),
        kind @ (Arrangement::Add | Arrangement::AddLoose) => {
            let shift = proto::point("position", asked.position)?;
            let mut added = next.add(&*meshes.parts(&asked.mesh)?, shift)?;
            check_triangles(&next, MAX_SCENE_TRIANGLES)?;
            let size = |id: &BodyId| {
                next.entry(*id)
                    .map_or(0.0, |it| it.model.shape.half_size().norm())
            };
            added.sort_by(|a, b| size(b).total_cmp(&size(a)));
            let fixed = if kind == Arrangement::Add {
                added.len()
            } else {
                usize::from(added.len() > 1)
            };
            next.free(&added[fixed..]);
            next.fit(&added[..fixed]);
        }
        Arrangement::MakeTool => {
            for id in those(Motion::Dynamic)
                .into_iter()
                .filter(|id| before.tools.iter().all(|it| it.body != *id))
            {
                added_tool::make(&mut next, &before.name(id), Order::First)?;
            }
            changed.clear();
        }
        Arrangement::Undo | Arrangement::Unspecified => {
            return Err(Status::invalid_argument("give an `arrangement`"));
        }
    }
    let remain = |fit: &&Fit| fit.bodies.iter().all(|&id| next.entry(id).is_some());
    next.fits = Arc::new(next.fits.iter().filter(remain).cloned().collect());
    next.check_joints()?;
    Ok((next, Undo { before, changed }))
}

impl Catalog {
    /// Makes another body of the one in a slot, with its surface and its pose.
    fn remake(&mut self, id: BodyId, motion: Motion) {
        let Some(Entry {
            described, model, ..
        }) = self.entry(id)
        else {
            return;
        };
        let body = Body {
            motion,
            pose: model.pose,
            velocity: Twist::default(),
            load: Wrench::default(),
            material: model.material,
            home: described.home.or(Some(model.pose)),
            ..described.clone()
        };
        let model = body.compile(&Geometry::of_shape(model.shape.clone()));
        self.slots[id.0] = Some(Arc::new(Entry::new(body, model)));
    }

    fn free(&mut self, bodies: &[BodyId]) {
        // A plane has no inside to weigh.
        let is_solid = |id: &BodyId| self.entry(*id).is_some_and(|it| !it.described.is_plane());
        let bodies = Vec::from_iter(bodies.iter().copied().filter(is_solid));
        bodies
            .iter()
            .for_each(|&id| self.remake(id, Motion::Dynamic));
        self.fit(&bodies);
    }

    fn fix(&mut self, bodies: &[BodyId]) {
        bodies
            .iter()
            .for_each(|&id| self.remake(id, Motion::Static));
        self.tools.retain(|tool| !bodies.contains(&tool.body));
        self.prune_fixtures();
        let moves = Vec::from_iter(self.slots.iter().map(|it| {
            it.as_ref()
                .is_some_and(|it| it.model.motion == Motion::Dynamic)
        }));
        self.remove_joints(|_, joint| !joint.bodies.iter().flatten().any(|id| moves[id.0]));
    }

    /// Fits some bodies to whatever they touch, as `init --take-apart` does. A pair that is no fit
    /// is ignored until it parts.
    fn fit(&mut self, bodies: &[BodyId]) {
        let (mut fits, mut fitter) = (
            Vec::from_iter(self.fits.iter().cloned()),
            Fitter::new(self.skin),
        );
        let (mut remedies, own) = ((*self.remedies).clone(), BTreeSet::from_iter(bodies));
        let jointed = HashSet::<_>::from_iter(self.joints().map(|it| it.1.model.bodies));
        let pairs = self
            .bodies()
            .filter(|it| own.contains(&it.0))
            .flat_map(|first| {
                let others = self.bodies().filter(|it| !own.contains(&it.0));
                others
                    .chain(
                        self.bodies()
                            .filter(|it| own.contains(&it.0))
                            .take_while(move |it| it.0 < first.0),
                    )
                    .map(move |second| [first, second])
            });
        for pair in pairs {
            let (ids, models) = (pair.map(|it| it.0), pair.map(|it| &it.1.model));
            let is_spared = models.iter().all(|it| it.motion == Motion::Static);
            let Some(drawn) = (!is_spared)
                .then(|| touching(models, models.map(|it| &it.pose)))
                .flatten()
            else {
                continue;
            };
            let names = pair.map(|it| &*it.1.name);
            let is_jointed =
                jointed.contains(&ids.map(Some)) || jointed.contains(&[ids[1], ids[0]].map(Some));
            if self.fits.of(ids.map(|id| id.0)).is_some()
                || is_jointed
                || remedies.always_ignores(names)
            {
                continue;
            }
            let (shapes, allowed) = (
                models.map(|it| &it.shape),
                remedies.max_interference.unwrap_or(0.0),
            );
            let fit = Fit::new(&mut fitter, ids, shapes, drawn, allowed).or_else(|| {
                let needed = Overlap::of(&mut fitter, models, &drawn)?.interference();
                remedies.max_interference = Some(needed.max(allowed));
                Fit::new(&mut fitter, ids, shapes, drawn, needed.max(allowed))
            });
            match fit {
                Some(fit) => fits.push(fit),
                None => remedies.ignore_until_apart(names),
            }
        }
        (self.fits, self.remedies) = (Arc::new(fits.into_iter().collect()), Arc::new(remedies));
    }

    fn weld(&mut self, bodies: &[BodyId]) -> Result<(), Status> {
        let [first, _, ..] = *bodies else {
            return Err(Status::invalid_argument(
                "a group needs two or more dynamic bodies; free them first",
            ));
        };
        self.remove_joints(|_, it| {
            it.axes.iter().all(Option::is_none)
                && it
                    .bodies
                    .iter()
                    .all(|id| id.is_some_and(|id| bodies.contains(&id)))
        });
        let mut names = HashSet::from_iter(self.joints().map(|it| it.1.name.clone()));
        for &other in &bodies[1..] {
            let [ours, theirs] = [first, other]
                .map(|id| self.entry(id).map_or(Pose::identity(), |it| it.model.pose));
            let joint = Joint {
                name: unused(&format!("group {}", self.name(other)), &mut names),
                line: None,
                model: world::Joint {
                    bodies: [Some(first), Some(other)],
                    frames: [ours.inv_mul(&theirs), Pose::identity()],
                    axes: [None; 6],
                    collides: false,
                },
            };
            match self.joint_slots.iter().position(Option::is_none) {
                Some(slot) => self.joint_slots[slot] = Some(Arc::new(joint)),
                None if self.joint_slots.len() < MAX_JOINTS => {
                    self.joint_slots.push(Some(Arc::new(joint)))
                }
                None => {
                    let advice = format!(
                        "the group would pass the limit of {MAX_JOINTS} joints; group fewer parts"
                    );
                    return Err(Status::resource_exhausted(advice));
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, parts: &Scene, shift: Vector) -> Result<Vec<BodyId>, Status> {
        let mut names = HashSet::from_iter(self.bodies().map(|it| it.1.name.to_string()));
        let bodies = parts.bodies().iter().zip(&parts.model().bodies);
        let add = |(body, model): (&Body, &world::BodyModel)| {
            let (name, pose) = (
                unused(&body.name, &mut names),
                Pose::from(shift) * body.pose,
            );
            let id = self.free_slot(&name)?;
            let (body, model) = (
                Body {
                    name,
                    pose,
                    ..body.clone()
                },
                world::BodyModel {
                    pose,
                    ..model.clone()
                },
            );
            self.slots[id.0] = Some(Arc::new(Entry::new(body, model)));
            Ok(id)
        };
        bodies.map(add).collect()
    }

    /// A world of the bodies and joints as their entries have them.
    pub(super) fn world(&self) -> Result<World, Refusal> {
        let empty = Model {
            gravity: self.gravity,
            skin: self.skin,
            bodies: Vec::new(),
            grips: Vec::new(),
            fits: (*self.fits).clone(),
            ignored: self.ignored(),
            joints: Vec::new(),
        };
        let bodies = self
            .bodies()
            .map(|(id, it)| Edit::Body(id, Some(Box::new(it.model.clone()))));
        let joints = self
            .joints()
            .map(|(id, it)| Edit::Joint(id, Some(Box::new(it.model.clone()))));
        let mut edits = Vec::from_iter(bodies.chain(joints));
        for (id, entry) in self.bodies() {
            edits.extend((entry.load != Wrench::default()).then_some(Edit::Load(id, entry.load)));
            edits.extend(
                entry
                    .described
                    .target
                    .map(|(end, seconds)| Edit::Drive(id, Drive::Target(end, seconds))),
            );
        }
        for tool in &self.tools {
            edits.extend(
                self.entry(tool.body)
                    .map(|it| Edit::Grip(tool.grip, tool.as_grip(&it.model.mass, self.period))),
            );
        }
        edits.push(keep_out_edit(&self.fixtures, &self.tools));
        let mut world = World::new(&empty, self.period)?;
        world.apply_within(&mut edits, &|_, _| false, &mut Work::capped(u64::MAX))?;
        Ok(world)
    }
}

/// The name, with a number if it is among those that are `taken`, as it is from now on.
fn unused(name: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name:.100}-{number}"));
    let mut names = [format!("{name:.120}")].into_iter().chain(numbered);
    names
        .find(|it| taken.insert(it.clone()))
        .unwrap_or_default()
}
