//! Turns the hierarchy of a glTF, 3MF or STEP file into placed parts.

use std::collections::hash_map::{Entry, HashMap};
use std::rc::Rc;

use tangere_engine::geometry::TriangleMesh;

pub(super) use super::part::Transform;
use super::part::{MeshPart, name_or_default};
use super::source::{MAX_DEPTH, Source, check_vertex};

/// The names in a path take as much memory as one more placement for each so many bytes.
const BYTES_PER_PLACEMENT: usize = 256;

/// A thing that can be placed any number of times.
#[derive(Clone, Default)]
pub(super) struct Node {
    /// If this is empty, the node goes by the name of what holds it.
    pub(super) name: String,
    pub(super) mesh: Option<usize>,
    /// Other nodes, and where each stands in this one.
    pub(super) children: Vec<(usize, Transform)>,
    /// By their places among the children, the names that some of them have in this node.
    pub(super) labels: HashMap<usize, String>,
}

/// One use of a mesh.
#[derive(Clone)]
pub(super) struct Instance<'a> {
    pub(super) name: &'a str,
    /// The same, were there no labels.
    product_name: &'a str,
    path: Rc<[String]>,
    pub(super) mesh: usize,
    pub(super) transform: Transform,
}

/// Every use of a mesh by `root` or below it.
pub(super) fn flatten<'a>(
    source: &Source,
    nodes: &'a [Node],
    root: &'a Node,
) -> Result<Vec<Instance<'a>>, String> {
    let (mut found, mut placed) = (Vec::new(), 0);
    let top = Instance {
        name: "",
        product_name: "",
        path: Rc::default(),
        mesh: 0,
        transform: Transform::identity(),
    };
    // How often each path has been met. The second `arm` in one assembly is `arm-2`.
    let mut repeats = HashMap::new();
    let mut pending = vec![(root, None, top, 0)];
    while let Some((node, label, mut own, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(format!(
                "has an assembly that holds itself, or nests over {MAX_DEPTH} deep; export it flattened"
            ));
        }
        if node.mesh.is_none() && node.children.is_empty() {
            continue;
        }
        if !node.name.is_empty() {
            own.product_name = &node.name;
        }
        if let Some(name) = label.or(Some(&node.name).filter(|it| !it.is_empty())) {
            let count = repeats.entry((Rc::clone(&own.path), name)).or_insert(0);
            *count += 1;
            let step = if *count == 1 {
                name.clone()
            } else {
                format!("{name}-{count}")
            };
            (own.name, own.path) = (name, own.path.iter().cloned().chain([step]).collect());
        }
        let bytes = own.path.iter().map(|it| it.len() + size_of::<String>());
        placed += node.children.len() + bytes.sum::<usize>() / BYTES_PER_PLACEMENT;
        source.check_placements(placed)?;
        for (at, (child, within)) in node.children.iter().enumerate().rev() {
            let missing = || format!("uses node {child}, which it lacks; export it again");
            let child = nodes.get(*child).ok_or_else(missing)?;
            let mut inner = own.clone();
            inner.transform *= within;
            pending.push((child, node.labels.get(&at), inner, depth + 1));
        }
        found.extend(node.mesh.map(|mesh| Instance { mesh, ..own }));
    }
    Ok(found)
}

/// Makes a part of each instance. `load` is asked once for each mesh that is used, with its colour.
pub(super) fn place(
    source: &Source,
    instances: &[Instance],
    mut load: impl FnMut(&Instance) -> Result<(TriangleMesh, Option<[u8; 3]>), String>,
) -> Result<Vec<MeshPart>, String> {
    let (mut solids, mut parts) = (HashMap::new(), Vec::new());
    // Triangles and vertices: with each mesh once, and with every instance.
    let (mut held, mut placed) = ([0; 2], [0; 2]);
    let add = |[triangles, vertices]: [usize; 2], mesh: &TriangleMesh| {
        [
            triangles + mesh.triangles.len(),
            vertices + mesh.vertices.len(),
        ]
    };
    for instance in instances {
        let solid = match solids.entry(instance.mesh) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let (mesh, colour) = load(instance)?;
                held = add(held, &mesh);
                let solid = new.insert(MeshPart::new("", mesh));
                solid.colour = colour;
                solid
            }
        };
        placed = add(placed, &solid.mesh);
        source.check_instances(held, placed)?;
        let mut part = solid.clone();
        (part.name, part.product_name) = (
            name_or_default(instance.name),
            name_or_default(instance.product_name),
        );
        (part.path, part.transform) = (instance.path.to_vec(), instance.transform);
        if part.triangles() > 0 {
            (part.bounds().into_iter()).try_for_each(|corner| check_vertex(corner).map(drop))?;
        }
        parts.push(part);
    }
    Ok(parts)
}
