//! One model of a 3MF package: its objects, and what is built of them.

use quick_xml::events::BytesStart;
use tangere_engine::geometry::TriangleMesh;

use crate::import::faces::check_index;
use crate::import::instances::Transform;
use crate::import::part::shortened;
use crate::import::source::{Source, parse_coordinate, take_vertex};
use crate::import::xml::attributes;
use crate::import::{Units, quoted, unknown};

const UNITS: [(&str, Units); 6] = [
    ("micron", Units::Micrometres),
    ("millimeter", Units::Millimetres),
    ("centimeter", Units::Centimetres),
    ("meter", Units::Metres),
    ("inch", Units::Inches),
    ("foot", Units::Feet),
];

pub(super) struct Model {
    pub(super) units: Units,
    pub(super) objects: Vec<Object>,
    pub(super) items: Vec<Reference>,
    /// Whether the element now open lies within the last object.
    in_object: bool,
}

pub(super) struct Object {
    pub(super) id: String,
    pub(super) name: String,
    /// Slicers keep their modifiers as objects of the type `other`, which are never built.
    pub(super) is_built: bool,
    pub(super) mesh: TriangleMesh,
    pub(super) components: Vec<Reference>,
}

/// A use of an object.
pub(super) struct Reference {
    /// The model that holds the object, if it is another.
    pub(super) path: Option<String>,
    pub(super) id: String,
    pub(super) transform: Transform,
}

/// How much all the models of a package hold.
#[derive(Default)]
pub(super) struct Totals {
    vertices: usize,
    triangles: usize,
    placements: usize,
}

impl Model {
    pub(super) fn new() -> Self {
        Self {
            units: Units::Millimetres,
            objects: Vec::new(),
            items: Vec::new(),
            in_object: false,
        }
    }

    pub(super) fn read_element(
        &mut self,
        source: &Source,
        totals: &mut Totals,
        element: &BytesStart,
        depth: usize,
    ) -> Result<(), String> {
        let name = element.local_name();
        self.in_object &= depth > 2;
        let object = self.objects.last_mut().filter(|_| self.in_object);
        match (name.as_ref(), depth, object) {
            ("vertex", 5, Some(object)) => {
                totals.vertices += 1;
                source.check_vertices(totals.vertices)?;
                let words = attributes(element, ["x", "y", "z"])?;
                let vertex = take_vertex(&mut words.iter().flatten().map(|it| it.trim()))?;
                object.mesh.vertices.push(vertex);
            }
            ("triangle", 5, Some(object)) => {
                totals.triangles += 1;
                source.check_triangles(totals.triangles)?;
                let [a, b, c] = attributes(element, ["v1", "v2", "v3"])?.map(|word| {
                    let index = word.and_then(|word| word.trim().parse().ok());
                    let index = index.ok_or("a triangle lacks a vertex; export the file again")?;
                    check_index(index, object.mesh.vertices.len())
                });
                object.mesh.triangles.push([a?, b?, c?]);
            }
            ("component", 4, Some(object)) => object.components.push(reference(element)?),
            ("item", 2, _) => self.items.push(reference(element)?),
            ("object", 2, _) => {
                let [id, name, kind] = attributes(element, ["id", "name", "type"])?;
                self.in_object = true;
                self.objects.push(Object {
                    id: id.unwrap_or_default().trim().to_owned(),
                    name: shortened(&name.unwrap_or_default()),
                    is_built: kind.as_deref() != Some("other"),
                    mesh: TriangleMesh::default(),
                    components: Vec::new(),
                });
            }
            ("model", 0, _) => {
                if let [Some(unit)] = attributes(element, ["unit"])? {
                    let known = UNITS.iter().find(|it| unit.eq_ignore_ascii_case(it.0));
                    let refuse = || unknown("unit", &unit, UNITS.map(|(name, _)| name));
                    self.units = known.ok_or_else(refuse)?.1;
                }
            }
            (
                kind @ ("beamlattice" | "booleanshape" | "displacementmesh" | "levelset"),
                _,
                Some(object),
            ) => {
                return Err(format!(
                    "object {} is a `{kind}`, which Tangere does not read; export it as a plain mesh",
                    quoted(&object.id)
                ));
            }
            _ => {}
        }
        if matches!(name.as_ref(), "component" | "item" | "object") {
            totals.placements += 1;
            source.check_placements(totals.placements)?;
        }
        Ok(())
    }
}

fn reference(element: &BytesStart) -> Result<Reference, String> {
    let [id, path, numbers] = attributes(element, ["objectid", "path", "transform"])?;
    let mut transform = Transform::identity();
    if let Some(text) = numbers.filter(|text| !text.trim().is_empty()) {
        let numbers = text.split_whitespace().take(13).map(parse_coordinate);
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        if numbers.len() != 12 {
            let text = quoted(&text);
            return Err(format!(
                "the transform {text} needs 12 numbers; export the file again"
            ));
        }
        // The format multiplies row vectors, so its rows are these columns.
        for (at, number) in numbers.into_iter().enumerate() {
            transform[(at % 3, at / 3)] = number;
        }
    }
    Ok(Reference {
        path: path.map(|path| path.into_owned()),
        id: id.unwrap_or_default().trim().to_owned(),
        transform,
    })
}
