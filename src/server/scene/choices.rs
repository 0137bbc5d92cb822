//! The scenes that a client may switch to: the server's own, and the examples.

use std::sync::Arc;

use tangere_proto::SceneChoice;
use tangere_scene::import::{Problem, parse_instances, unknown};
use tangere_scene::scene::Scene;
use tonic::Status;

/// The name and the text of each file in `config/scenes`.
const EXAMPLES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// The name and the bytes of each mesh file beside them.
const MESHES: [(&str, &[u8]); 2] = [
    (
        "bay.step",
        include_bytes!("../../../config/scenes/bay.step"),
    ),
    (
        "gearbox.step",
        include_bytes!("../../../config/scenes/gearbox.step"),
    ),
];

pub(crate) struct Choices {
    /// It hides an example of the same name.
    own: Arc<Scene>,
}

impl Choices {
    pub(crate) fn new(own: Arc<Scene>) -> Self {
        Self { own }
    }

    pub(crate) fn list(&self) -> Vec<SceneChoice> {
        let own_name = self.own.name();
        let is_example = EXAMPLES.iter().any(|(name, _)| *name == own_name);
        let own = (!is_example).then_some((&*own_name, ""));
        let choice = |(name, text): (&str, &str)| {
            // The first paragraph of the opening comment.
            let heading = text.lines().map_while(|line| line.strip_prefix("# "));
            SceneChoice {
                name: name.to_owned(),
                summary: Vec::from_iter(heading).join(" "),
            }
        };
        let all = own.into_iter().chain(EXAMPLES.iter().copied());
        all.map(choice).collect()
    }

    /// Compiles an example, which builds its trees.
    pub(crate) fn load(&self, name: &str) -> Result<Arc<Scene>, Status> {
        if name == self.own.name() {
            return Ok(self.own.clone());
        }
        let Some((_, text)) = EXAMPLES.iter().find(|example| example.0 == name) else {
            let known = self.list();
            let known = known.iter().map(|choice| choice.name.as_str());
            return Err(Status::not_found(unknown("scene", name, known)));
        };
        let named = MESHES.into_iter().filter(|mesh| text.contains(mesh.0));
        let meshes = named.map(|(name, bytes)| Ok((name, parse_instances("step", bytes)?)));
        let scene = (meshes.collect::<Result<_, Problem>>())
            .and_then(|meshes| Scene::parse_with(text, &format!("{name}.toml"), meshes));
        Ok(Arc::new(
            scene.map_err(|it| Status::resource_exhausted(it.message))?,
        ))
    }
}
