//! The parts of a glTF 2.0 document that say where surfaces are.

use gltf::json::{Accessor, Buffer, Index, Mesh, Node, buffer};
use serde::Deserialize;

/// The `gltf` crate's own root would also parse materials, textures and animations, and refuse a
/// file over an extension of those, or over an empty scene.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    pub(super) extensions_required: Vec<String>,
    pub(super) scene: usize,
    pub(super) scenes: Vec<Scene>,
    pub(super) nodes: Vec<Node>,
    pub(super) meshes: Vec<Mesh>,
    pub(super) accessors: Vec<Accessor>,
    pub(super) buffer_views: Vec<buffer::View>,
    pub(super) buffers: Vec<Buffer>,
    /// Left unchecked, since only a colour is wanted of them.
    pub(super) materials: gltf::json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scene {
    pub(super) nodes: Vec<Index<Node>>,
}

/// The entry of one of the document's lists that another refers to.
pub(super) fn entry<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T, String> {
    let missing = || format!("uses {kind} {index}, which it lacks; export it again");
    list.get(index).ok_or_else(missing)
}
