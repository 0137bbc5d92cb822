//! The catalog: one revision of the scene, which maps names and descriptions to the world's slots.

use std::collections::HashMap;
use std::sync::Arc;

use tangere_engine::haptics::Tuning;
use tangere_engine::haptics::fixtures::Effect;
use tangere_engine::math::{Vector, Wrench};
use tangere_engine::realtime::MAX_TOOLS;
use tangere_engine::world::{BodyId, BodyModel, Fits, IgnoredPair, MAX_BODIES, Motion};
use tangere_scene::import::{quoted, unknown};
use tangere_scene::scene::{Body, Fixture, Joint, Remedies, Scene, Tool, effects_on};
use tonic::Status;

/// It never changes once shared: an edit makes the next one from a copy.
#[derive(Clone)]
pub(crate) struct Catalog {
    /// Of the scene that it was started as.
    pub(crate) scene_name: Arc<str>,
    pub(crate) revision: u64,
    pub(crate) period: f64,
    pub(crate) gravity: Vector,
    pub(crate) skin: f64,
    pub(crate) slots: Vec<Option<Arc<Entry>>>,
    pub(crate) joint_slots: Vec<Option<Arc<Joint>>>,
    pub(crate) tools: Vec<Tool>,
    /// For each tool's slot, the revision that filled it. The scene's own tools have zero.
    pub(crate) tool_generations: [u64; MAX_TOOLS],
    /// In order of name.
    pub(crate) fixtures: Vec<Fixture>,
    pub(crate) fits: Arc<Fits>,
    pub(crate) remedies: Arc<Remedies>,
    /// The soft bodies' names, and those of the bodies that first had the slots.
    pub(crate) soft_bodies: Arc<[String]>,
    pub(crate) first_names: Arc<[Arc<str>]>,
}

/// A body. Its pose and velocity here are those that it entered with.
#[derive(Clone)]
pub(crate) struct Entry {
    /// The allocation is the body's identity: one removed and added again has another.
    pub(crate) name: Arc<str>,
    pub(crate) described: Body,
    pub(crate) model: BodyModel,
    /// As last applied.
    pub(crate) load: Wrench,
}

impl Entry {
    pub(crate) fn new(described: Body, model: BodyModel) -> Self {
        Self {
            name: described.name.as_str().into(),
            load: described.load,
            described,
            model,
        }
    }
}

impl Catalog {
    pub(crate) fn new(scene: &Scene, period: f64) -> Self {
        let model = scene.model();
        let bodies = scene.bodies().iter().cloned().zip(model.bodies.clone());
        let slots: Vec<_> =
            (bodies.map(|(body, model)| Some(Arc::new(Entry::new(body, model))))).collect();
        Self {
            soft_bodies: scene
                .tissue()
                .bodies
                .iter()
                .map(|it| it.name.clone())
                .collect(),
            first_names: slots.iter().flatten().map(|it| it.name.clone()).collect(),
            scene_name: scene.name().into(),
            revision: 0,
            period,
            gravity: model.gravity,
            skin: model.skin,
            slots,
            joint_slots: scene
                .joints()
                .iter()
                .cloned()
                .map(Arc::new)
                .map(Some)
                .collect(),
            tools: scene.tools().to_vec(),
            tool_generations: [0; MAX_TOOLS],
            fixtures: scene.fixtures().to_vec(),
            fits: Arc::new(model.fits.clone()),
            remedies: Arc::new(scene.remedies().clone()),
        }
    }

    pub(crate) fn bodies(&self) -> impl Iterator<Item = (BodyId, &Entry)> {
        let slots = self.slots.iter().enumerate();
        slots.filter_map(|(slot, entry)| Some((BodyId(slot), entry.as_deref()?)))
    }

    pub(crate) fn entry(&self, id: BodyId) -> Option<&Entry> {
        self.slots.get(id.0)?.as_deref()
    }

    /// The lowest slot that is empty, for a body of this name.
    pub(crate) fn free_slot(&mut self, name: &str) -> Result<BodyId, Status> {
        let slot = self
            .slots
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.slots.len());
        if slot == MAX_BODIES {
            return Err(Status::resource_exhausted(format!(
                "body {} would pass the limit of {MAX_BODIES} bodies; remove some first",
                quoted(name)
            )));
        }
        self.slots.resize(self.slots.len().max(slot + 1), None);
        Ok(BodyId(slot))
    }

    pub(crate) fn ignored(&self) -> Vec<IgnoredPair> {
        let slots = HashMap::<_, _>::from_iter(self.bodies().map(|(id, it)| (&*it.name, id)));
        self.remedies.pairs(|name| slots.get(name).copied())
    }

    /// Empty for an empty slot.
    pub(crate) fn name(&self, id: BodyId) -> Arc<str> {
        let soft = || Some(self.soft_bodies.get(id.soft_index()?)?.as_str().into());
        (self.entry(id).map(|it| it.name.clone()).or_else(soft)).unwrap_or_default()
    }

    pub(crate) fn find(&self, name: &str) -> Option<(BodyId, &Entry)> {
        self.bodies().find(|(_, entry)| *entry.name == *name)
    }

    pub(crate) fn body(&self, name: &str) -> Result<(BodyId, &Entry), Status> {
        let known = self.bodies().map(|(_, entry)| &*entry.name);
        self.find(name).ok_or_else(|| match self.is_soft(name) {
            true => Status::failed_precondition(format!(
                "{} is a soft body, and this takes a rigid one",
                quoted(name)
            )),
            false => Status::not_found(unknown("body", name, known)),
        })
    }

    /// Whether a name is that of a soft body, or of a piece of one.
    pub(crate) fn is_soft(&self, name: &str) -> bool {
        let numbered =
            |(_, number): &(&str, &str)| number.len() < 9 && number.parse::<u32>().is_ok();
        let source = (name.split_once('#').filter(numbered)).map_or(name, |parts| parts.0);
        self.find(name).is_none() && self.soft_bodies.iter().any(|it| it == source)
    }

    /// The name of the body that first had a slot, if it still has.
    pub(crate) fn original(&self, slot: usize) -> Option<&str> {
        let name = &self.entry(BodyId(slot))?.name;
        Arc::ptr_eq(name, self.first_names.get(slot)?).then_some(name)
    }

    pub(crate) fn body_that_is(
        &self,
        motion: Motion,
        name: &str,
    ) -> Result<(BodyId, &Entry), Status> {
        let (id, entry) = self.body(name)?;
        if entry.model.motion != motion {
            let [is, needed] =
                [entry.model.motion, motion].map(|it| format!("{it:?}").to_lowercase());
            let advice = format!(
                "body {} is {is}, and this takes a {needed} one",
                quoted(name)
            );
            return Err(Status::failed_precondition(advice));
        }
        Ok((id, entry))
    }

    pub(crate) fn tool(&self, name: &str) -> Result<&Tool, Status> {
        self.tools.iter().find(|it| it.name == name).ok_or_else(|| {
            let known: Vec<_> = self.tools.iter().map(|tool| quoted(&tool.name)).collect();
            Status::not_found(match known.is_empty() {
                true => format!("unknown tool {}; the scene has none", quoted(name)),
                false => format!(
                    "unknown tool {}; choose from {}",
                    quoted(name),
                    known.join(", ")
                ),
            })
        })
    }

    /// Tells one of this revision's tools from the others that have had its slot.
    pub(crate) fn generation(&self, tool: &Tool) -> u64 {
        self.tool_generations[tool.grip.0]
    }

    /// `tool` must be one of this revision's.
    pub(crate) fn tuning(&self, tool: &Tool) -> Tuning {
        let body = self.entry(tool.body).expect("a tool goes with its body");
        (tool.requested).resolve(&body.model.mass, &Vector::zeros(), tool.order, self.period)
    }

    /// What acts on a tool. A device with no tool, or one that has gone, feels no fixture.
    pub(crate) fn effects(&self, tool: &str) -> Vec<Arc<Effect>> {
        let held = self.tools.iter().find(|it| it.name == tool);
        held.map_or_else(Vec::new, |_| effects_on(tool, &self.fixtures))
    }

    /// Whether a slot holds the same body as it did in an `earlier` revision.
    pub(crate) fn continues(&self, earlier: &Self, id: BodyId) -> bool {
        let both = self.entry(id).zip(earlier.entry(id));
        both.is_some_and(|(new, old)| Arc::ptr_eq(&new.name, &old.name))
    }
}
