//! COLLADA 1.4 and 1.5: the meshes that a file's scene places.

use std::collections::HashMap;

use nalgebra::{Isometry3, Point3, Rotation3, Unit};
use percent_encoding::percent_decode_str;
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::Vector;

use super::faces::{Faces, check_index, strip};
use super::instances::{Node, Transform, flatten, place};
use super::part::shortened;
use super::source::{Source, parse_coordinate};
use super::text::decode_text;
use super::xml::Element;
use super::{MeshFile, Problem, Units, Up, quoted, unknown};

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    let text = decode_text(source.bytes);
    let document = Element::parse(&text, "COLLADA", "COLLADA")?;
    let (metres, up) = convention(&document)?;
    let is_named = |it: &Units| (it.to_metres(1.0) / metres - 1.0).abs() < 1e-6;
    let units = Units::NAMES.map(|it| it.1).into_iter().find(is_named);
    let scale = Transform::new_scaling(if units.is_some() { 1.0 } else { metres });

    let library = Library::of(&document)?;
    let root = Node {
        children: Vec::from_iter(library.shown(&document)?.into_iter().map(|it| (it, scale))),
        ..Node::default()
    };
    let nodes = library.nodes(&root)?;
    let instances = flatten(source, &nodes, &root).map_err(Problem::new)?;
    let mut line = None;
    let parts = place(source, &instances, |it| {
        let mesh = read_geometry(source, library.elements[it.mesh]);
        mesh.map(|it| (it, None)).map_err(|problem| {
            line = problem.line;
            problem.message
        })
    });
    Ok(MeshFile {
        units: Some(units.unwrap_or_default()),
        up,
        ..MeshFile::new(parts.map_err(|message| Problem { line, message })?)
    })
}

/// The metres in the file's unit, and its up axis.
fn convention(document: &Element) -> Result<(f64, Up), Problem> {
    const AXES: [(&str, Up); 3] = [("X_UP", Up::X), ("Y_UP", Up::Y), ("Z_UP", Up::Z)];
    let stated = |name| document.child("asset")?.child(name);
    let (mut metres, mut up) = (1.0, Up::Y);
    if let Some(unit) = stated("unit")
        && let Some(word) = unit.attribute("meter")?
    {
        let wrong = || format!("the unit is {} m; give its true length", quoted(&word));
        let length = parse_coordinate(word.trim()).ok().filter(|it| *it >= 1e-12);
        metres = length.ok_or_else(|| unit.blame(wrong()))?;
    }
    if let Some(axis) = stated("up_axis").filter(|it| !it.text.trim().is_empty()) {
        let word = axis.text.trim();
        let known = AXES.iter().find(|it| word.eq_ignore_ascii_case(it.0));
        let wrong = || axis.blame(unknown("up axis", word, AXES.map(|it| it.0)));
        up = known.ok_or_else(wrong)?.1;
    }
    Ok((metres, up))
}

/// Every element that places a mesh or is placed. Each has a [`Node`] of the same index.
#[derive(Default)]
struct Library<'a> {
    elements: Vec<&'a Element<'a>>,
    /// For each, the indices of the `node`s within it.
    within: Vec<Vec<usize>>,
    /// Exporters give one id to things of different kinds, so the kind is part of the key.
    ids: HashMap<(&'a str, String), usize>,
}

impl<'a> Library<'a> {
    fn of(document: &'a Element<'a>) -> Result<Self, Problem> {
        let mut library = Self::default();
        for element in document.children.iter().flat_map(|it| &it.children) {
            if let "geometry" | "controller" | "node" | "visual_scene" = element.name() {
                library.add(element)?;
            }
        }
        Ok(library)
    }

    /// The limit on nesting in XML bounds the recursion.
    fn add(&mut self, element: &'a Element<'a>) -> Result<usize, Problem> {
        let index = self.elements.len();
        self.elements.push(element);
        self.within.push(Vec::new());
        if let Some(id) = element.attribute("id")? {
            let key = (element.name(), id.into_owned());
            self.ids.entry(key).or_insert(index);
        }
        for child in element.all("node") {
            let child = self.add(child)?;
            self.within[index].push(child);
        }
        Ok(index)
    }

    /// The thing of this `kind` that an attribute of `user` names.
    fn find(&self, kind: &'a str, user: &Element, attribute: &str) -> Result<usize, Problem> {
        let url = user.required(attribute)?;
        let id = url.trim_start_matches('#');
        let spellings = [id.into(), percent_decode_str(id).decode_utf8_lossy()];
        let mut found = (spellings.into_iter()).filter_map(|id| self.ids.get(&(kind, id.into())));
        found.next().copied().ok_or_else(|| {
            let url = quoted(&url);
            user.blame(format!(
                "uses the {kind} {url}, which it lacks; export it again as one file"
            ))
        })
    }

    /// The scene that the file chooses, or else its first, or else all its geometry.
    fn shown(&self, document: &Element) -> Result<Vec<usize>, Problem> {
        let scene = document.child("scene");
        if let Some(chosen) = scene.and_then(|it| it.child("instance_visual_scene")) {
            return Ok(vec![self.find("visual_scene", chosen, "url")?]);
        }
        let all =
            |kind| (0..self.elements.len()).filter(move |&it| self.elements[it].name() == kind);
        let first = all("visual_scene").next();
        Ok(first.map_or_else(|| all("geometry").collect(), |it| vec![it]))
    }

    /// Only what `root` reaches is read, so a fault elsewhere does no harm.
    fn nodes(&self, root: &Node) -> Result<Vec<Node>, Problem> {
        let mut nodes = Vec::from_iter(self.elements.iter().map(|_| None));
        let mut pending = Vec::from_iter(root.children.iter().map(|it| it.0));
        while let Some(index) = pending.pop() {
            if nodes[index].is_none() {
                let node = self.node(index)?;
                pending.extend(node.children.iter().map(|it| it.0));
                nodes[index] = Some(node);
            }
        }
        Ok(nodes.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn node(&self, index: usize) -> Result<Node, Problem> {
        let element = self.elements[index];
        let (mut used, mut transform) = (Vec::new(), Transform::identity());
        for child in &element.children {
            match child.name() {
                "instance_geometry" => used.push(self.find("geometry", child, "url")?),
                "instance_node" => used.push(self.find("node", child, "url")?),
                "instance_controller" => used.push(self.find("controller", child, "url")?),
                // A mesh that bends is taken as it is before it bends. A skin may bend a morph.
                "skin" | "morph" => used.push(
                    (self.find("controller", child, "source"))
                        .or_else(|_| self.find("geometry", child, "source"))?,
                ),
                _ => transform *= read_transform(child)?,
            }
        }
        used.extend(&self.within[index]);
        let name = element.attribute("name")?.or(element.attribute("id")?);
        let name = name.filter(|_| element.name() == "node");
        Ok(Node {
            name: shortened(&name.unwrap_or_default()),
            mesh: (element.name() == "geometry").then_some(index),
            children: used.into_iter().map(|it| (it, transform)).collect(),
            ..Node::default()
        })
    }
}

/// The identity for an element that is no transform.
fn read_transform(element: &Element) -> Result<Transform, Problem> {
    let count = match element.name() {
        "translate" | "scale" => 3,
        "rotate" => 4,
        "lookat" => 9,
        "matrix" => 16,
        "skew" => return Err(element.blame("a `skew` is not read; export transforms as matrices")),
        _ => return Ok(Transform::identity()),
    };
    let numbers = list(element, parse_coordinate)?;
    if numbers.len() != count {
        let name = element.name();
        return Err(element.blame(format!("`{name}` needs {count} numbers; export it again")));
    }
    let vector = |index: usize| Vector::from_column_slice(&numbers[3 * index..][..3]);
    Ok(match element.name() {
        "translate" => Transform::new_translation(&vector(0)),
        "scale" => Transform::new_nonuniform_scaling(&vector(0)),
        "rotate" => Unit::try_new(vector(0), 0.0).map_or(Transform::identity(), |axis| {
            Rotation3::from_axis_angle(&axis, numbers[3].to_radians()).to_homogeneous()
        }),
        "lookat" => {
            let [eye, target] = [0, 1].map(|it| Point3::from(vector(it)));
            let view = Isometry3::look_at_rh(&eye, &target, &vector(2));
            view.inverse().to_homogeneous()
        }
        _ => Transform::from_row_slice(&numbers),
    })
}

fn list<T>(element: &Element, parse: fn(&str) -> Result<T, String>) -> Result<Vec<T>, Problem> {
    let items = element.text.split_ascii_whitespace().map(parse);
    (items.collect::<Result<_, _>>()).map_err(|cause| element.blame(cause))
}

fn parse_index(word: &str) -> Result<u32, String> {
    let wrong = |_| {
        format!(
            "{} is not a count or an index; export it again",
            quoted(word)
        )
    };
    word.trim().parse().map_err(wrong)
}

fn count(element: &Element, attribute: &str, default: usize) -> Result<usize, Problem> {
    let given = element.attribute(attribute)?.map(|it| parse_index(&it));
    let given = given.transpose().map_err(|cause| element.blame(cause))?;
    Ok(given.map_or(default, |it| it as usize))
}

fn input<'a>(parent: &'a Element, semantic: &str) -> Result<&'a Element<'a>, Problem> {
    for input in parent.all("input") {
        if input.required("semantic")? == semantic {
            return Ok(input);
        }
    }
    Err(parent.lacks(semantic))
}

fn read_geometry(source: &Source, geometry: &Element) -> Result<TriangleMesh, Problem> {
    if let Some(solid) = geometry.child("brep").or(geometry.child("convex_mesh")) {
        let kind = solid.name();
        return Err(solid.blame(format!("a `{kind}` is not read; export it as triangles")));
    }
    let is_surface = |it: &&Element| {
        let kinds = ["triangles", "polylist", "polygons", "trifans", "tristrips"];
        kinds.contains(&it.name())
    };
    let mesh = geometry.child("mesh");
    let Some(mesh) = mesh.filter(|it| it.children.iter().any(|it| is_surface(&it))) else {
        return Ok(TriangleMesh::default());
    };
    let mut faces = Faces::new(source);
    read_vertices(mesh, &mut faces)?;
    for primitives in mesh.children.iter().filter(is_surface) {
        read_faces(primitives, &mut faces)?;
    }
    faces.finish().map_err(|cause| mesh.blame(cause))
}

fn read_vertices(mesh: &Element, faces: &mut Faces) -> Result<(), Problem> {
    let vertices = mesh.child("vertices");
    let positions = input(vertices.ok_or_else(|| mesh.lacks("vertices"))?, "POSITION")?;
    let url = positions.required("source")?;
    let id = url.trim_start_matches('#');
    let is_meant = |it: &&Element| it.required("id").is_ok_and(|own| own == id);
    let source = mesh.all("source").find(is_meant);
    let array = source.and_then(|it| it.child("float_array"));
    let numbers = list(
        array.ok_or_else(|| mesh.lacks("float_array"))?,
        parse_coordinate,
    )?;
    let accessor = source.and_then(|it| it.child("technique_common")?.child("accessor"));
    let accessor = accessor.ok_or_else(|| mesh.lacks("accessor"))?;
    let (offset, stride) = (count(accessor, "offset", 0)?, count(accessor, "stride", 3)?);
    // A parameter with no name is padding.
    let named = (accessor.all("param").enumerate()).filter(|it| it.1.required("name").is_ok());
    let places = Vec::from_iter(named.map(|it| it.0).take(3));
    let places = places.try_into().unwrap_or([0, 1, 2]);
    if stride <= places[2] {
        return Err(accessor.blame("a vertex needs three coordinates; export it again"));
    }
    let rows = numbers.get(offset..).unwrap_or_default().chunks(stride);
    for row in rows.take_while(|row| row.len() > places[2]) {
        let added = faces.add_vertex(places.map(|place| row[place]).into());
        added.map_err(|cause| accessor.blame(cause))?;
    }
    Ok(())
}

fn read_faces(primitives: &Element, faces: &mut Faces) -> Result<(), Problem> {
    if let Some(holed) = primitives.child("ph") {
        return Err(holed.blame("a polygon with holes is not read; export it as triangles"));
    }
    let mut stride = 1;
    for input in primitives.all("input") {
        stride = stride.max(count(input, "offset", 0)? + 1);
    }
    let offset = count(input(primitives, "VERTEX")?, "offset", 0)?;
    let sizes = primitives.child("vcount").map(|it| list(it, parse_index));
    let mut sizes = sizes.transpose()?.unwrap_or_default().into_iter();
    for indices in primitives.all("p") {
        let all = list(indices, parse_index)?;
        let corners = Vec::from_iter(all.iter().skip(offset).step_by(stride).copied());
        let uneven = || indices.blame("its indices do not make whole faces; export it again");
        if all.len() % stride != 0 {
            return Err(uneven());
        }
        let highest = corners
            .iter()
            .max()
            .map(|&it| check_index(it, faces.vertices()));
        highest.transpose().map_err(|it| indices.blame(it))?;
        let mut add = |face: &[u32]| match face.len() {
            ..3 => Ok(()),
            _ => faces.add_face(face).map_err(|it| indices.blame(it)),
        };
        match primitives.name() {
            "polygons" => add(&corners)?,
            "tristrips" => strip(&corners).try_for_each(|it| add(&it))?,
            "trifans" => {
                (corners.windows(2).skip(1)).try_for_each(|it| add(&[corners[0], it[0], it[1]]))?;
            }
            kind => {
                let mut rest = corners.as_slice();
                while !rest.is_empty() {
                    let size = (kind == "triangles").then_some(3).or_else(|| sizes.next());
                    let split = size.and_then(|size| rest.split_at_checked(size as usize));
                    let face;
                    (face, rest) = split.ok_or_else(uneven)?;
                    add(face)?;
                }
            }
        }
    }
    Ok(())
}
