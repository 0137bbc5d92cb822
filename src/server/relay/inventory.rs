//! The bodies, joints, tools and fixtures that the server has listed, and which of them the replica has.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tangere_engine::fitting::Fitter;
use tangere_engine::geometry::{MassProperties, Shape};
use tangere_engine::math::{Pose, Twist, Vector, Wrench};
use tangere_engine::realtime::SceneUpdate;
use tangere_engine::world::{
    BodyId, BodyModel, Edit, Fit, Fits, Grip, Ignored, IgnoredPair, MAX_BODIES, Material, Motion,
};
use tangere_proto::{self as proto, SceneChange, Slot, SlotFit, SlotPair};
use tangere_scene::import::MAX_TRIANGLES;
use tangere_scene::scene::{Body, Tool, keep_out_edit};
use tonic::Status;

use super::digest::Digest;
use super::joints::ListedJoints;
use super::reports::Reports;
use super::{UpdateError, wire};
use crate::recording::exact_pose;
use crate::server::catalog::{Catalog, Entry};

/// A surface that must be fetched.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Wanted {
    pub(crate) digest: Digest,
    /// The name of a body that has it.
    pub(crate) body: String,
    pub(crate) triangles: u64,
}

/// All that cannot change while a body stays the same one.
#[derive(Clone, PartialEq)]
struct Identity {
    name: String,
    digest: Option<Digest>,
    triangles: u64,
    motion: Motion,
    mass: MassProperties,
    home: Option<Pose>,
}

struct Listed {
    identity: Identity,
    material: Material,
    load: Wrench,
}

pub(super) struct Inventory {
    /// What the replica will hold once it has read the next update.
    pub(super) catalog: Catalog,
    listed: BTreeMap<BodyId, Listed>,
    joints: ListedJoints,
    tools: Vec<Tool>,
    fixtures: Vec<proto::Fixture>,
    ignored: Vec<IgnoredPair>,
    fits: Vec<SlotFit>,
    surfaces: HashMap<Digest, Arc<Shape>>,
    /// The edits for the next update, and whether anything has changed since the last.
    edits: Vec<Edit>,
    changed: bool,
    fixtures_changed: bool,
}

impl Inventory {
    pub(super) fn new(empty: Catalog) -> Self {
        Self {
            catalog: empty,
            listed: BTreeMap::new(),
            joints: ListedJoints::default(),
            tools: Vec::new(),
            fixtures: Vec::new(),
            ignored: Vec::new(),
            fits: Vec::new(),
            surfaces: HashMap::new(),
            edits: Vec::new(),
            changed: false,
            fixtures_changed: false,
        }
    }

    /// A change that is `whole` lists every body that there is.
    pub(super) fn receive_message(
        &mut self,
        change: &SceneChange,
        whole: bool,
        reports: &mut Reports,
    ) -> Result<(), UpdateError> {
        let tools = change.tools.iter().map(wire::read_tool);
        let tools = tools.collect::<Result<Vec<_>, _>>()?;
        let same_rate = (change.rate_hz * self.catalog.period - 1.0).abs() < 1e-9;
        if !same_rate || change.skin != self.catalog.skin {
            return Err(UpdateError::AnotherScene);
        }
        let told = Vec::from_iter(change.changed.iter().map(|it| it.slot as usize));
        let gone = |id: &BodyId| id.0 >= change.slots as usize || (whole && !told.contains(&id.0));
        for id in Vec::from_iter(self.listed.keys().copied().filter(gone)) {
            self.remove(id, reports);
        }
        for slot in &change.changed {
            self.fill(slot, reports)?;
        }
        if whole {
            self.joints = ListedJoints::default();
        }
        self.joints.receive(&change.changed_joints)?;
        let gravity: Vector = proto::vector("gravity", change.gravity, 1e4)?;
        if std::mem::replace(&mut self.catalog.gravity, gravity) != gravity {
            self.edits.push(Edit::Gravity(gravity));
        }
        let ignored = change.ignored.iter().map(read_pair);
        let ignored = ignored.collect::<Result<Vec<_>, _>>()?;
        self.fixtures_changed |= self.fixtures != change.fixtures;
        (self.tools, self.ignored, self.changed) = (tools, ignored, true);
        self.fixtures.clone_from(&change.fixtures);
        self.fits.clone_from(&change.fits);
        self.catalog.soft_bodies = change.soft_bodies.as_slice().into();
        Ok(())
    }

    fn remove(&mut self, id: BodyId, reports: &mut Reports) {
        self.listed.remove(&id);
        reports.forget(id);
        self.evict(id);
    }

    fn evict(&mut self, id: BodyId) {
        if let Some(slot @ Some(_)) = self.catalog.slots.get_mut(id.0) {
            *slot = None;
            self.edits.push(Edit::Body(id, None));
        }
    }

    fn fill(&mut self, slot: &Slot, reports: &mut Reports) -> Result<(), Status> {
        let id = wire::slot(slot.slot)?;
        let Some(body) = &slot.body else {
            self.remove(id, reports);
            return Ok(());
        };
        proto::within(
            "triangles",
            body.triangles as f64,
            1.0,
            MAX_TRIANGLES as f64,
        )?;
        let new = Listed {
            identity: Identity {
                name: body.name.clone(),
                digest: slot.surface.as_slice().try_into().ok(),
                triangles: body.triangles,
                motion: proto::known::<proto::Motion>("motion", body.motion)?.into(),
                mass: wire::read_mass(body, &slot.inertia)?,
                home: body.home.map(wire::any_pose).transpose()?,
            },
            material: (body.material.unwrap_or_default()).over(Material::default())?,
            load: slot.load.unwrap_or_default().checked()?,
        };
        match self.listed.get(&id) {
            Some(old) if old.identity == new.identity && self.catalog.entry(id).is_some() => {
                let material = Edit::Material(id, new.material);
                (self.edits).extend((old.material != new.material).then_some(material));
                (self.edits).extend((old.load != new.load).then_some(Edit::Load(id, new.load)));
            }
            _ => self.evict(id),
        }
        self.listed.insert(id, new);
        Ok(())
    }

    fn missing(&self) -> impl Iterator<Item = (BodyId, &Listed)> {
        let listed = self.listed.iter().map(|(&id, listed)| (id, listed));
        listed.filter(|&(id, _)| self.catalog.entry(id).is_none())
    }

    /// How many bodies wait for their surfaces.
    pub(super) fn count_missing(&self) -> usize {
        let lacks = |it: &Identity| it.digest.is_none_or(|it| !self.surfaces.contains_key(&it));
        self.missing().filter(|it| lacks(&it.1.identity)).count()
    }

    /// Each surface that is lacking, once.
    pub(super) fn wanted(&self) -> Vec<Wanted> {
        let wanted = self.missing().filter_map(|(_, Listed { identity, .. })| {
            let digest = identity
                .digest
                .filter(|it| !self.surfaces.contains_key(it))?;
            let wanted = Wanted {
                digest,
                body: identity.name.clone(),
                triangles: identity.triangles,
            };
            Some((digest, wanted))
        });
        BTreeMap::from_iter(wanted).into_values().collect()
    }

    pub(super) fn supply(&mut self, digest: Digest, shape: Arc<Shape>) {
        self.surfaces.insert(digest, shape);
        self.changed = true;
    }

    /// Adds to an update whatever has changed, and says whether anything had.
    pub(super) fn flush(&mut self, update: &mut SceneUpdate, reports: &mut Reports) -> bool {
        if !std::mem::take(&mut self.changed) {
            return false;
        }
        self.catalog.revision += 1;
        let mut arrivals = Vec::from_iter(self.missing().filter_map(|(id, listed)| {
            let shape = self.surfaces.get(&listed.identity.digest?)?.clone();
            Some((id, listed.entry(shape, reports.of(id)?.pose)))
        }));
        // A link that came before its joints would fall.
        let jointed = self.joints.bodies();
        let links = arrivals.iter().filter(|it| jointed.contains(&it.0));
        if links.count() < self.missing().filter(|it| jointed.contains(&it.0)).count() {
            arrivals.retain(|it| !jointed.contains(&it.0));
        }
        let new_bodies = Vec::from_iter(arrivals.iter().map(|it| it.0));
        for (id, entry) in arrivals {
            reports.insist(id);
            let model = Box::new(entry.model.clone());
            (self.edits).extend([Edit::Body(id, Some(model)), Edit::Load(id, entry.load)]);
            let slots = &mut self.catalog.slots;
            slots.resize(slots.len().max(id.0 + 1).min(MAX_BODIES), None);
            slots[id.0] = Some(Arc::new(entry));
        }
        let used = self.listed.values().filter_map(|it| it.identity.digest);
        let used = std::collections::HashSet::<Digest>::from_iter(used);
        self.surfaces.retain(|digest, _| used.contains(digest));

        let arrived = |tool: &&Tool| self.catalog.entry(tool.body).is_some();
        let tools = Vec::from_iter(self.tools.iter().filter(arrived).cloned());
        let mut retooled = tools != self.catalog.tools;
        for tool in &tools {
            let identity = |it: &Tool| (it.grip, it.body, it.order);
            let known = self.catalog.tool(&tool.name).ok().map(identity);
            if known != Some(identity(tool)) || new_bodies.contains(&tool.body) {
                self.catalog.tool_generations[tool.grip.0] = self.catalog.revision;
                retooled = true;
            }
        }
        self.catalog.tools = tools;
        if std::mem::take(&mut self.fixtures_changed) || retooled {
            self.set_fixtures();
            (self.edits).push(keep_out_edit(&self.catalog.fixtures, &self.catalog.tools));
        }
        let grip = |tool: &Tool| Grip {
            body: tool.body,
            anchor: Pose::identity(),
            order: tool.order,
            gains: self.catalog.tuning(tool).body,
            weight_compensation: tool.weight_compensation,
            parks: true,
        };
        let grips = self
            .catalog
            .tools
            .iter()
            .map(|it| (it.grip, self.catalog.generation(it), grip(it)));
        update.tools = retooled.then(|| grips.collect());
        let mut fitter = Fitter::new(self.catalog.skin);
        let fits = (self.fits.iter()).filter_map(|listed| self.fit(listed, &mut fitter));
        let fits = Fits::from_iter(fits);
        self.catalog.fits = Arc::new(fits.clone());
        update.fits = Some(fits);
        update.ignored = Some(Ignored::new(&self.ignored));
        update.edits = std::mem::take(&mut self.edits);
        self.joints.flush(&mut self.catalog, &new_bodies, update);
        update.revision = self.catalog.revision;
        true
    }

    /// Makes a fit as the server did, once both its bodies have arrived.
    fn fit(&self, listed: &SlotFit, fitter: &mut Fitter) -> Option<Fit> {
        let bodies = [listed.first, listed.second].map(|it| BodyId(it as usize));
        let [first, second] = bodies.map(|id| Some(&self.catalog.entry(id)?.model.shape));
        let shapes = [first?, second?];
        let is_same = |known: &&Fit| {
            SlotFit::from(*known) == *listed
                && (known.shapes.iter().zip(shapes)).all(|(a, b)| Arc::ptr_eq(a, b))
        };
        if let Some(known) = self.catalog.fits.of(bodies.map(|id| id.0)).filter(is_same) {
            return Some(known.clone());
        }
        // Every bit of the pose is kept, so that the fit is known again.
        let drawn = exact_pose(listed.drawn).filter(|_| bodies[0] != bodies[1])?;
        let interference = proto::finite(listed.max_interference)?;
        Some(Fit {
            holding_force: proto::finite(listed.holding_force)?,
            ..Fit::new(fitter, bodies, shapes, drawn, interference)?
        })
    }

    fn set_fixtures(&mut self) {
        self.catalog.fixtures.clear();
        for mut fixture in self.fixtures.iter().cloned() {
            let for_all = fixture.tools.is_empty();
            (fixture.tools).retain(|name| self.catalog.tool(name).is_ok());
            if (for_all || !fixture.tools.is_empty())
                && let Err(refusal) = self.catalog.set_fixture(&fixture)
            {
                let cause = refusal.message();
                tracing::error!(cause, "a fixture is left out; update this relay");
            }
        }
    }
}

impl Listed {
    fn entry(&self, shape: Arc<Shape>, pose: Pose) -> Entry {
        let model = BodyModel {
            shape,
            motion: self.identity.motion,
            pose,
            velocity: Twist::default(),
            mass: self.identity.mass,
            material: self.material,
            home: self.identity.home,
        };
        Entry {
            load: self.load,
            ..Entry::new(Body::of_model(&self.identity.name, &model), model)
        }
    }
}

fn read_pair(pair: &SlotPair) -> Result<IgnoredPair, Status> {
    Ok(IgnoredPair {
        bodies: [wire::slot(pair.first)?, wire::slot(pair.second)?],
        until_apart: pair.until_apart,
    })
}
