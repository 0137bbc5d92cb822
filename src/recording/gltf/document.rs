//! Builds a glTF document, and writes it as `.gltf` or `.glb`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

// glTF's numbers for kinds of component and of buffer.
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

#[derive(Default)]
pub(super) struct Document {
    lists: BTreeMap<&'static str, Vec<Value>>,
    /// Of the one animation. Each has the sampler of its own index.
    channels: Vec<Value>,
    samplers: Vec<Value>,
    buffer: Vec<u8>,
}

/// Each method that adds something gives its index.
impl Document {
    pub(super) fn add(&mut self, list: &'static str, item: Value) -> usize {
        let list = self.lists.entry(list).or_default();
        list.push(item);
        list.len() - 1
    }

    /// Adds a node that is there from one time until another, or else to the end.
    pub(super) fn add_shown(&mut self, mut node: Value, came: f32, went: Option<f32>) -> usize {
        // The core of glTF can hide a node only by shrinking it to nothing.
        let mut steps = vec![(came, [1.0; 3])];
        if came > 0.0 {
            node["scale"] = json!([0, 0, 0]);
            steps.insert(0, (0.0, [0.0; 3]));
        }
        steps.extend(went.map(|went| (went, [0.0; 3])));
        let (node, (times, scales)): (_, (Vec<_>, Vec<_>)) =
            (self.add("nodes", node), steps.into_iter().unzip());
        if times.len() > 1 {
            let times = self.times(&times);
            self.animate(node, "scale", "STEP", times, &scales);
        }
        node
    }

    /// It has no normals, so viewers shade each triangle flat, as the physics has it.
    pub(super) fn mesh(
        &mut self,
        vertices: &[[f32; 3]],
        indices: &[u32],
        material: usize,
    ) -> usize {
        let primitive = json!({
            "attributes": { "POSITION": self.floats(vertices, Some(ARRAY_BUFFER)) },
            "indices": self.indices(indices),
            "material": material,
        });
        self.add("meshes", json!({ "primitives": [primitive] }))
    }

    fn indices(&mut self, indices: &[u32]) -> usize {
        let words = indices.iter().map(|index| index.to_le_bytes());
        let view = self.view(words, Some(ELEMENT_ARRAY_BUFFER));
        let accessor = json!({
            "bufferView": view, "componentType": UNSIGNED_INT, "type": "SCALAR", "count": indices.len(),
        });
        self.add("accessors", accessor)
    }

    pub(super) fn times(&mut self, times: &[f32]) -> usize {
        self.floats(times.as_chunks::<1>().0, None)
    }

    /// Gives one property of a node a value at each of the `times`.
    pub(super) fn animate<const N: usize>(
        &mut self,
        node: usize,
        property: &str,
        interpolation: &str,
        times: usize,
        values: &[[f32; N]],
    ) {
        let (sampler, values) = (self.samplers.len(), self.floats(values, None));
        (self.samplers)
            .push(json!({ "input": times, "output": values, "interpolation": interpolation }));
        (self.channels)
            .push(json!({ "sampler": sampler, "target": { "node": node, "path": property } }));
    }

    fn floats<const N: usize>(&mut self, items: &[[f32; N]], target: Option<u32>) -> usize {
        let view = self.view(
            items.as_flattened().iter().map(|it| it.to_le_bytes()),
            target,
        );
        let bound = |pick: fn(f32, f32) -> f32| {
            Vec::from_iter((0..N).map(|axis| items.iter().map(|item| item[axis]).reduce(pick)))
        };
        let kind = ["SCALAR", "VEC2", "VEC3", "VEC4"][N - 1];
        let accessor = json!({
            "bufferView": view, "componentType": FLOAT, "type": kind, "count": items.len(),
            "min": bound(f32::min), "max": bound(f32::max),
        });
        self.add("accessors", accessor)
    }

    fn view(&mut self, words: impl Iterator<Item = [u8; 4]>, target: Option<u32>) -> usize {
        let start = self.buffer.len();
        self.buffer.extend(words.flatten());
        let mut view =
            json!({ "buffer": 0, "byteOffset": start, "byteLength": self.buffer.len() - start });
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.add("bufferViews", view)
    }

    /// `name` is the animation's.
    pub(super) fn write(self, name: &str, binary: bool, out: &mut dyn Write) -> io::Result<()> {
        let mut root = json!(self.lists);
        let generator = concat!("tangere ", env!("CARGO_PKG_VERSION"));
        root["asset"] = json!({ "version": "2.0", "generator": generator });
        root["scene"] = 0.into();
        root["animations"] =
            json!([{ "name": name, "channels": self.channels, "samplers": self.samplers }]);
        root["buffers"] = json!([{ "byteLength": self.buffer.len() }]);
        if !binary {
            let data = BASE64_STANDARD.encode(&self.buffer);
            root["buffers"][0]["uri"] =
                format!("data:application/octet-stream;base64,{data}").into();
            return out.write_all(&serde_json::to_vec(&root)?);
        }
        let mut text = serde_json::to_vec(&root)?;
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |number: usize| match u32::try_from(number) {
            Ok(number) => Ok(number.to_le_bytes()),
            Err(_) => Err(io::Error::other("a .glb file holds at most 4 GiB")),
        };
        let whole = 12 + 8 + text.len() + 8 + self.buffer.len();
        out.write_all([*b"glTF", word(2)?, word(whole)?].as_flattened())?;
        for (kind, chunk) in [(*b"JSON", &text), (*b"BIN\0", &self.buffer)] {
            out.write_all([word(chunk.len())?, kind].as_flattened())?;
            out.write_all(chunk)?;
        }
        Ok(())
    }
}
