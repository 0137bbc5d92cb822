//! Describes the live scene as protobuf messages, and as files to save.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use tangere_engine::geometry::Shape;
use tangere_engine::math::Pose;
use tangere_engine::tissue::{SharedTissue, SoftBody, View};
use tangere_engine::world::{
    BodyId, BodyModel, BodyState, Drive, Fit, JointId, JointState, Linkage, Motion,
};
use tangere_proto::{self as proto, DeviceStatus, SceneDescription, SurfaceChunk};
use tangere_scene::scene::{
    Body, BodyDef, Drawing, FitDef, FixtureDef, JointDef, Remedies, SceneDef, Source, Tool, ToolDef,
};

use super::describe_joints;
use crate::recording::surface_chunk;
use crate::server::catalog::{Catalog, Entry};
use crate::server::mirror::Mirror;

pub(crate) fn body_state(mirror: &Mirror, id: BodyId) -> proto::BodyState {
    let state = mirror.state(id);
    proto::BodyState {
        name: mirror.catalog.name(id).to_string(),
        pose: Some(state.pose.into()),
        velocity: Some(state.velocity.into()),
        asleep: state.asleep,
        blocked: state.blocked,
        out_of_reach: state.out_of_reach,
    }
}

/// What is known of the soft bodies beyond their names.
pub(crate) fn soft_bodies(tissue: &SharedTissue) -> Vec<proto::SoftBody> {
    let view = tissue.newest().view.clone();
    let describe = |(index, SoftBody { name, material, .. }): (usize, &SoftBody)| {
        let pieces = view.pieces.iter().filter(|it| it.source == index);
        proto::SoftBody {
            name: name.clone(),
            mass: pieces.clone().map(|it| it.mass).sum(),
            pieces: pieces.map(|it| it.name.clone()).collect(),
            young_modulus: material.young_modulus,
            poisson_ratio: material.poisson_ratio,
            damping_seconds: material.damping,
            friction: material.friction,
            cut_force: material.cut_force,
        }
    };
    tissue.bodies.iter().enumerate().map(describe).collect()
}

/// Everything but the uploaded meshes, and what [`soft_bodies`] adds.
pub(crate) fn scene(mirror: &Mirror, devices: &[DeviceStatus]) -> SceneDescription {
    let mut scene = catalog(&mirror.catalog);
    (scene.tick, scene.paused) = (mirror.counters.tick, mirror.counters.paused);
    for (body, (id, _)) in scene.bodies.iter_mut().zip(mirror.catalog.bodies()) {
        body.state = Some(body_state(mirror, id));
    }
    for (described, (id, joint)) in scene.joints.iter_mut().zip(mirror.catalog.joints()) {
        described.state = Some(describe_joints::joint_state(joint, mirror.joint(id)));
    }
    for tool in &mut scene.tools {
        tool.held = devices.iter().any(|device| device.tool == tool.name);
    }
    scene
}

/// What only an edit can change.
pub(crate) fn catalog(catalog: &Catalog) -> SceneDescription {
    let body = |(
        _,
        Entry {
            name,
            model,
            described,
            ..
        },
    ): (BodyId, &Entry)| proto::Body {
        name: name.to_string(),
        motion: proto::Motion::from(model.motion).into(),
        mass: if model.motion == Motion::Static {
            0.0
        } else {
            model.mass.mass
        },
        centre_of_mass: Some(model.mass.centre.into()),
        material: Some(model.material.into()),
        triangles: model.shape.mesh().triangles.len() as u64,
        state: None,
        home: model.home.map(Into::into),
        branch: described.branch.clone(),
        colour: described.css_colour().unwrap_or_default(),
        surface: model.shape.serial(),
        drawing: BuildHasherDefault::<DefaultHasher>::new().hash_one((
            model.shape.serial(),
            described.colour,
            format!("{:?}", described.visuals),
        )),
    };
    let tool = |tool: &Tool| {
        let tuning = catalog.tuning(tool);
        proto::Tool {
            name: tool.name.clone(),
            body: catalog.name(tool.body).to_string(),
            order: proto::Order::from(tool.order).into(),
            gains: Some(tuning.device.into()),
            max_force: tuning.limits.max_force,
            max_torque: tuning.limits.max_torque,
            weight_compensation: tool.weight_compensation,
            held: false,
            gripper: Vec::from_iter(
                (catalog.mechanism(tool.body))
                    .filter_map(|(_, it)| it.model.jaw_of(tool.grip).map(|_| it.name.clone())),
            ),
        }
    };
    SceneDescription {
        name: catalog.scene_name.to_string(),
        revision: catalog.revision,
        gravity: Some(catalog.gravity.into()),
        skin: catalog.skin,
        bodies: catalog.bodies().map(body).collect(),
        soft_bodies: Vec::from_iter(catalog.soft_bodies.iter().map(|name| proto::SoftBody {
            name: name.clone(),
            ..Default::default()
        })),
        tools: catalog.tools.iter().map(tool).collect(),
        joints: catalog
            .joints()
            .map(|it| describe_joints::joint(catalog, it))
            .collect(),
        fixtures: catalog
            .fixtures
            .iter()
            .map(super::fixtures::fixture_message)
            .collect(),
        ..SceneDescription::default()
    }
}

/// Each chunk is made only when it is asked for.
pub(crate) fn surface(shape: Arc<Shape>) -> impl Iterator<Item = SurfaceChunk> {
    (0..).map_while(move |index| {
        let mesh = shape.mesh();
        surface_chunk(&mesh.vertices, &mesh.triangles, shape.rounding(), index)
    })
}

/// A body ready to draw. A link whose visual meshes cannot be read shows its own surface.
pub(crate) fn drawing(entry: &Entry) -> Result<impl Iterator<Item = SurfaceChunk> + use<>, String> {
    let (body, name) = (&entry.described, &*entry.name);
    let visuals = (!body.visuals.is_empty()).then(|| Drawing::of_visuals(body));
    let unread =
        |cause: &String| tracing::warn!(?name, ?cause, "cannot draw a link's visual meshes");
    let drawing = match visuals.and_then(|it| it.inspect_err(unread).ok()) {
        Some(drawing) => drawing,
        None => Drawing::of_surface(body, &entry.model.shape)?,
    };
    let mut sent = 0;
    Ok((0..).map_while(move |index| {
        let chunk = surface_chunk(&drawing.mesh.vertices, &drawing.mesh.triangles, 0.0, index)?;
        let own = sent..sent + chunk.vertices.len() / 3;
        sent = own.end;
        Some(SurfaceChunk {
            normals: drawing.normals[own.clone()].concat(),
            colours: drawing.colours.get(own).unwrap_or_default().concat(),
            ..chunk
        })
    }))
}

/// A file's name, and the surface to write in it.
type MeshFile = (String, Arc<Shape>);

/// The name of the file of the soft body with this index.
pub(crate) fn solid_file(index: usize) -> String {
    format!("solid-{}.msh", index + 1)
}

/// The scene at one tick, apart from the mirror's lock, for work that takes time.
pub(crate) struct SceneSnapshot {
    pub(crate) tick: u64,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) tissue: Option<Arc<SharedTissue>>,
    /// By slot.
    states: Vec<BodyState>,
    drives: Vec<Drive>,
    joints: Vec<JointState>,
}

impl SceneSnapshot {
    pub(crate) fn of(mirror: &Mirror, tissue: Option<Arc<SharedTissue>>) -> Self {
        let slots = 0..mirror.catalog.slots.len();
        Self {
            tick: mirror.counters.tick,
            catalog: mirror.catalog.clone(),
            tissue,
            joints: (0..mirror.catalog.joint_slots.len())
                .map(|slot| *mirror.joint(JointId(slot)))
                .collect(),
            drives: mirror.drives[slots.clone()].to_vec(),
            states: slots.map(|slot| *mirror.state(BodyId(slot))).collect(),
        }
    }

    pub(crate) fn state(&self, id: BodyId) -> &BodyState {
        &self.states[id.0]
    }

    /// The pose of the body in a slot, unless it has been set down since it had these `placements`.
    pub(crate) fn pose_since(&self, slot: usize, placements: u64) -> Option<Pose> {
        self.catalog.entry(BodyId(slot))?;
        self.states[slot].pose_since(placements)
    }

    /// The tissue's surfaces, among the bodies as they lie at this tick.
    pub(crate) fn tissue_view(&self) -> Option<Arc<View>> {
        let newest = self.tissue.as_ref()?.newest();
        Some(newest.view_among(&|slot, placements| self.pose_since(slot, placements)))
    }

    pub(crate) fn joint(&self, id: JointId) -> &JointState {
        &self.joints[id.0]
    }

    /// The catalog of a scene that starts as this one stands.
    pub(crate) fn as_start(&self) -> Catalog {
        let mut catalog = Catalog::clone(&self.catalog);
        for (slot, entry) in catalog.slots.iter_mut().enumerate() {
            let Some(Entry {
                model, described, ..
            }) = entry.as_mut().map(Arc::make_mut)
            else {
                continue;
            };
            (model.pose, model.velocity, described.target) = match (model.motion, self.drives[slot])
            {
                (Motion::Kinematic, Drive::Velocity(it)) => (self.states[slot].pose, it, None),
                (Motion::Kinematic, Drive::Target(end, seconds)) => (
                    self.states[slot].pose,
                    self.states[slot].velocity,
                    Some((end, seconds)),
                ),
                _ => (self.states[slot].pose, self.states[slot].velocity, None),
            };
        }
        for (joint, state) in catalog.joint_slots.iter_mut().zip(&self.joints) {
            if let Some(joint) = joint.as_mut().map(Arc::make_mut) {
                joint.model = joint.model.continuing(state);
            }
        }
        catalog
    }

    /// The bodies and joints as they stand.
    pub(crate) fn linkage(&self) -> Option<Linkage> {
        let catalog = &self.catalog;
        let body = |id| {
            Some(BodyModel {
                pose: self.state(id).pose,
                ..catalog.entry(id)?.model.clone()
            })
        };
        let joint = |id| Some((catalog.joint_in(id)?.model).starting_at(&self.joint(id).positions));
        let bodies = (0..catalog.slots.len()).map(BodyId).map(body);
        Linkage::new(
            bodies,
            (0..catalog.joint_slots.len()).map(JointId).map(joint),
        )
    }

    /// The text of a scene file, and the mesh to go in each file that it names.
    /// Soft bodies are in [`solid_file`]s.
    pub(crate) fn files(
        &self,
        tissue: &tangere_engine::tissue::Model,
    ) -> std::io::Result<(String, Vec<MeshFile>)> {
        let catalog = &self.catalog;
        let mut meshes: Vec<MeshFile> = Vec::new();
        let mut file_of = |shape: &Arc<Shape>| {
            let known = meshes.iter().position(|(_, it)| Arc::ptr_eq(it, shape));
            let index = known.unwrap_or_else(|| {
                meshes.push((format!("mesh-{}.obj", meshes.len() + 1), shape.clone()));
                meshes.len() - 1
            });
            meshes[index].0.clone()
        };
        let as_it_is = |(_, entry): (BodyId, &Entry)| {
            let is_mesh = matches!(entry.described.source, Source::File { .. });
            let body = Body {
                pose: entry.model.pose,
                velocity: entry.model.velocity,
                load: entry.load,
                material: entry.model.material,
                ..entry.described.clone()
            };
            BodyDef::of(&body, is_mesh.then(|| file_of(&entry.model.shape)))
        };
        let mut remedies = Remedies::clone(&catalog.remedies);
        // A blade may be in its cut.
        remedies.ignore_crossed |= !tissue.bodies.is_empty();
        // Assembly would refuse a loop that cannot close, and move a link into what holds it open.
        remedies.unassembled = self.linkage().is_some_and(|it| !it.is_closed(catalog.skin));
        let mut scene = SceneDef::new(catalog.gravity, catalog.skin, &remedies);
        scene.body = self.as_start().bodies().map(as_it_is).collect();
        let name = |id| catalog.entry(id).map_or("", |it| &*it.name);
        for (id, joint) in self.as_start().joints() {
            let (positions, joint_name) = (&self.joint(id).positions, |id| catalog.joint_name(id));
            scene
                .joint
                .push(JointDef::of((id, joint), positions, name, joint_name));
        }
        scene.tool =
            Vec::from_iter(catalog.tools.iter().map(|it| {
                ToolDef::of(it, name(it.body), catalog.mechanism(it.body).map(|it| it.1))
            }));
        let fit = |it: &Fit| FitDef::of(it, it.bodies.map(name));
        scene.fit = catalog.fits.iter().map(fit).collect();
        scene.fixture = catalog.fixtures.iter().map(FixtureDef::of).collect();
        let solids = (0..tissue.bodies.len()).map(solid_file).collect();
        scene.set_tissue(tissue, solids, |slot| catalog.original(slot));
        Ok((scene.to_toml()?, meshes))
    }
}
