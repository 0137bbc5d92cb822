//! glTF 2.0, as JSON or GLB. The format's lengths are metres, and y is up.

mod accessor;
mod buffers;
mod document;
mod surface;

use accessor::Array;
use buffers::{Buffers, split_container};
use document::{Document, entry};
use gltf::json::{self, Index, Value};
use nalgebra::Quaternion;
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::{Rotation, Vector};

use super::instances::{Node, Transform, flatten, place};
use super::source::Source;
use super::text::decode_text;
use super::{MeshFile, Problem, Units, Up, quoted};
use crate::memory;

/// Parsed JSON takes many times its size in memory.
const MAX_JSON_BYTES: usize = 512 << 20;

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    let (json, binary) = split_container(source.bytes).map_err(Problem::new)?;
    if json.len() > MAX_JSON_BYTES {
        let limit = MAX_JSON_BYTES >> 20;
        return Err(Problem::new(format!(
            "has over {limit} MiB of JSON; export it as .glb"
        )));
    }
    let size = |byte: &u8| match byte {
        b'{' => 2 * size_of::<json::Node>() as u64,
        b',' => 2 * size_of::<Value>() as u64,
        _ => 1,
    };
    memory::check_bytes(json.iter().map(size).sum(), "parsing it").map_err(Problem::new)?;
    let json = decode_text(&json);
    let document = serde_json::from_str(json.trim_end_matches('\0')).map_err(|error| {
        let cause = String::from_iter(error.to_string().chars().take(200));
        Problem::new(format!(
            "is not whole glTF 2.0: {cause}; export or copy it again"
        ))
    })?;
    read_document(source, &document, binary.as_deref()).map_err(Problem::new)
}

fn read_document(
    source: &Source,
    document: &Document,
    binary: Option<&[u8]>,
) -> Result<MeshFile, String> {
    (document.extensions_required.iter()).try_for_each(|name| check_extension(name))?;
    let buffers = Buffers::new(source, document, binary);
    let Hierarchy {
        nodes,
        root,
        morphed,
    } = Hierarchy::of(source, &buffers)?;
    let instances = flatten(source, &nodes, &root)?;
    let mut loaded = 0;
    let parts = place(source, &instances, |instance| {
        let (index, weights) = morphed[instance.mesh];
        let mut mesh = TriangleMesh::default();
        for primitive in &document.meshes[index].primitives {
            surface::add_primitive(source, &buffers, primitive, weights, &mut mesh)?;
        }
        loaded += 1;
        source.progress.show(loaded, morphed.len());
        let material = (document.meshes[index].primitives.first())
            .and_then(|it| document.materials.get(it.material?.value()));
        let factor = material.map(|it| &it["pbrMetallicRoughness"]["baseColorFactor"]);
        let level = |at: usize| Some((255.0 * factor?[at].as_f64()?.powf(1.0 / 2.2)).round() as u8);
        let colour = || Some([level(0)?, level(1)?, level(2)?]);
        // White is the default, and stands for a texture or for no choice.
        Ok((mesh, colour().filter(|it| *it != [255; 3])))
    })?;
    let mut file = MeshFile::new(parts);
    (file.units, file.up) = (Some(Units::Metres), Up::Y);
    if document.nodes.iter().any(|node| node.skin.is_some()) {
        let note = "has a skeleton, which is ignored: its meshes are read as they were modelled";
        file.notes.push(note.to_owned());
    }
    if document.scenes.len() > 1 {
        let (count, read) = (document.scenes.len(), document.scene);
        let note = format!("has {count} scenes, and only its default, scene {read}, is read");
        file.notes.push(note);
    }
    Ok(file)
}

fn check_extension(name: &str) -> Result<(), String> {
    const HARMLESS: [&str; 7] = [
        "_materials_",
        "_texture_",
        "_lights_",
        "_techniques_",
        "KHR_animation_",
        "KHR_mesh_quantization",
        "EXT_mesh_gpu_instancing",
    ];
    if name.contains("_draco_") {
        Err(surface::DRACO.into())
    } else if name.contains("_meshopt_") {
        Err("is compressed with meshopt, which Tangere does not read; \
             convert it with `gltf-transform copy IN.glb OUT.glb`"
            .into())
    } else if HARMLESS.iter().any(|kind| name.contains(kind)) {
        Ok(())
    } else {
        Err(format!(
            "needs the extension {}; export it without that",
            quoted(name)
        ))
    }
}

struct Hierarchy<'a> {
    /// The document's own, in order, then those that instancing adds.
    nodes: Vec<Node>,
    root: Node,
    /// Each mesh with its own morph weights, then with those of any node that has others.
    morphed: Vec<(usize, &'a [f32])>,
}

impl<'a> Hierarchy<'a> {
    fn of(source: &Source, buffers: &Buffers<'a>) -> Result<Self, String> {
        let document = buffers.document;
        let meshes = document
            .meshes
            .iter()
            .map(|mesh| mesh.weights.as_deref().unwrap_or_default());
        let mut morphed = Vec::from_iter(meshes.enumerate());
        let placed = |index: &Index<json::Node>| {
            let node = entry(&document.nodes, index.value(), "node")?;
            Ok((index.value(), placement(node)))
        };
        let (mut nodes, mut added, mut copies) = (Vec::new(), Vec::new(), 0);
        for given in &document.nodes {
            let mut node = Node {
                name: short(&given.name),
                mesh: given.mesh.map(|it| it.value()),
                children: (given.children.iter().flatten().map(placed))
                    .collect::<Result<_, String>>()?,
                ..Node::default()
            };
            if let Some(index) = node.mesh {
                let mesh = entry(&document.meshes, index, "mesh")?;
                if node.name.is_empty() {
                    node.name = short(&mesh.name);
                }
                if let Some(weights @ [_, ..]) = given.weights.as_deref() {
                    node.mesh = Some(morphed.len());
                    morphed.push((index, weights));
                }
            }
            let extensions = given.extensions.as_ref().map(|it| &it.others);
            if let Some(instancing) = extensions.and_then(|it| it.get("EXT_mesh_gpu_instancing")) {
                let index = document.nodes.len() + added.len();
                let places = read_copies(source, buffers, &instancing["attributes"], &mut copies)?;
                node.children
                    .extend(places.into_iter().map(|it| (index, it)));
                added.push(Node {
                    mesh: node.mesh.take(),
                    ..Node::default()
                });
            }
            nodes.push(node);
        }
        nodes.append(&mut added);

        let children: Result<_, String> = roots(document)?.iter().map(placed).collect();
        let mut root = Node {
            children: children?,
            ..Node::default()
        };
        // A library of meshes, with nothing to place them.
        if nodes.is_empty() {
            for (index, mesh) in document.meshes.iter().enumerate() {
                root.children.push((index, Transform::identity()));
                nodes.push(Node {
                    name: short(&mesh.name),
                    mesh: Some(index),
                    ..Node::default()
                });
            }
        }
        Ok(Self {
            nodes,
            root,
            morphed,
        })
    }
}

fn short(name: &Option<String>) -> String {
    super::part::shortened(name.as_deref().unwrap_or_default())
}

fn roots(document: &Document) -> Result<Vec<Index<json::Node>>, String> {
    if !document.scenes.is_empty() {
        return Ok(entry(&document.scenes, document.scene, "scene")?
            .nodes
            .clone());
    }
    let children = document
        .nodes
        .iter()
        .flat_map(|node| node.children.iter().flatten());
    let children: std::collections::HashSet<_> = children.collect();
    Ok((0..document.nodes.len() as u32)
        .map(Index::new)
        .filter(|it| !children.contains(it))
        .collect())
}

fn placement(node: &json::Node) -> Transform {
    match node.matrix {
        Some(matrix) => Transform::from_column_slice(&matrix.map(f64::from)),
        None => compose(
            node.translation.map(|it| it.map(f64::from)),
            node.rotation.map(|it| it.0.map(f64::from)),
            node.scale.map(|it| it.map(f64::from)),
        ),
    }
}

fn compose(shift: Option<[f64; 3]>, turn: Option<[f64; 4]>, scale: Option<[f64; 3]>) -> Transform {
    let turn = turn.and_then(|turn| Rotation::try_new(Quaternion::from(turn), 0.0));
    Transform::new_translation(&Vector::from(shift.unwrap_or_default()))
        * turn.unwrap_or_default().to_homogeneous()
        * Transform::new_nonuniform_scaling(&Vector::from(scale.unwrap_or([1.0; 3])))
}

/// The places that `EXT_mesh_gpu_instancing` lists for one node, which it adds to `total`.
fn read_copies(
    source: &Source,
    buffers: &Buffers,
    attributes: &Value,
    total: &mut usize,
) -> Result<Vec<Transform>, String> {
    let index = |name| attributes[name].as_u64().map(|it| it as usize);
    let vectors = |name| {
        index(name)
            .map(|it| Array::<3>::open(buffers, it))
            .transpose()
    };
    let (shifts, scales) = (vectors("TRANSLATION")?, vectors("SCALE")?);
    let turns = index("ROTATION")
        .map(|it| Array::<4>::open(buffers, it))
        .transpose()?;
    let count = (shifts.as_ref().or(scales.as_ref()).map(|it| it.count))
        .or(turns.as_ref().map(|it| it.count))
        .unwrap_or(1);
    *total = total.saturating_add(count);
    source.check_placements(*total)?;
    let copy = |at| {
        Ok(compose(
            shifts.as_ref().map(|it| it.get(at)).transpose()?,
            turns.as_ref().map(|it| it.get(at)).transpose()?,
            scales.as_ref().map(|it| it.get(at)).transpose()?,
        ))
    };
    (0..count).map(copy).collect()
}
