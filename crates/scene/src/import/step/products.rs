//! The products of a STEP file: which solids each has, and where assemblies place them.

use std::collections::{HashMap, HashSet};

use tangere_engine::geometry::Sets;

use super::context::{Frame, Measures};
use super::documents;
use super::entity::{Entity, Field, Table};
use super::solid::is_solid;
use super::tessellated;
use crate::import::instances::{Node, Transform};
use crate::import::quoted;

/// Every length in the transforms is in metres, and each solid is scaled to them.
#[derive(Default)]
pub(super) struct Assembly<'a> {
    /// For one file, first one for each representation, in order.
    pub(super) nodes: Vec<Node>,
    pub(super) root: usize,
    pub(super) solids: Vec<(Entity<'a>, Measures)>,
    /// Empty nodes, each with the name of the file that holds its product.
    pub(super) elsewhere: Vec<(usize, String)>,
}

/// The shape representations of a file. Those that a plain relationship joins share one frame,
/// and the first stands for them all.
struct Shapes<'a> {
    all: Vec<Entity<'a>>,
    places: HashMap<u64, usize>,
    firsts: Vec<usize>,
}

impl<'a> Shapes<'a> {
    fn of(table: &'a Table) -> Self {
        let shape = |entity: Entity<'a>| match entity.is_complex() {
            // A saved view shows the parts again, and places none.
            true if entity.view("DRAUGHTING_MODEL").is_some() => None,
            true => entity
                .view("SHAPE_REPRESENTATION")
                .and(entity.view("REPRESENTATION")),
            false => Some(entity).filter(|it| {
                it.kind().ends_with("SHAPE_REPRESENTATION") && it.at(1).items().is_ok()
            }),
        };
        let all = Vec::from_iter(table.entities().filter_map(shape));
        let mut shapes = Self {
            places: all.iter().map(|shape| shape.id).zip(0..).collect(),
            firsts: (0..all.len()).collect(),
            all,
        };
        let placed = table.of_kind("CONTEXT_DEPENDENT_SHAPE_REPRESENTATION");
        let placed: HashSet<_> = placed
            .filter_map(|it| Some(it.at(0).entity().ok()?.id))
            .collect();
        let mut sets = Sets::new(shapes.all.len());
        for link in table
            .entities()
            .filter(|it| !placed.contains(&it.id) && transformation(*it).is_none())
        {
            if let Some([one, other]) = related(link).and_then(|ends| shapes.find_both(ends)) {
                sets.join(one, other);
            }
        }
        shapes.firsts.iter_mut().for_each(|it| *it = sets.find(*it));
        shapes
    }

    fn find(&self, field: Field) -> Option<usize> {
        Some(self.firsts[*self.places.get(&field.entity().ok()?.id)?])
    }

    fn find_both(&self, [one, other]: [Field; 2]) -> Option<[usize; 2]> {
        Some([self.find(one)?, self.find(other)?])
    }
}

/// The two representations that a relationship names.
fn related(link: Entity<'_>) -> Option<[Field<'_>; 2]> {
    let link = link.view("REPRESENTATION_RELATIONSHIP").unwrap_or(link);
    let kind = link.kind().trim_start_matches("SHAPE_");
    kind.starts_with("REPRESENTATION_RELATIONSHIP")
        .then(|| [link.at(2), link.at(3)])
}

fn transformation(link: Entity<'_>) -> Option<Field<'_>> {
    Some(
        link.view("REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION")?
            .back(0),
    )
}

/// Carries the frame `from`, of one representation, onto the frame `to` of another.
fn alignment(from: (Field, Entity), to: (Field, Entity)) -> Result<Transform, String> {
    let read = |(frame, shape): (Field, Entity)| {
        let mut frame = Frame::read(frame)?;
        frame.origin *= Measures::of(shape)?.length();
        Ok::<_, String>(frame)
    };
    let (from, to) = (read(from)?, read(to)?);
    let turn = to.axes * from.axes.transpose();
    Ok(Transform::new_translation(&(to.origin - turn * from.origin)) * turn.to_homogeneous())
}

struct Builder<'a> {
    shapes: Shapes<'a>,
    assembly: Assembly<'a>,
    /// The shape of each product definition.
    products: HashMap<u64, usize>,
    /// The same, for products that have several shapes too.
    owners: Vec<(u64, usize)>,
    /// Which shapes hold which.
    holdings: HashSet<[usize; 2]>,
}

impl<'a> Assembly<'a> {
    pub(super) fn of(table: &'a Table) -> Result<Self, String> {
        let shapes = Shapes::of(table);
        let mut builder = Builder {
            assembly: Self {
                nodes: shapes.all.iter().map(|_| Node::default()).collect(),
                ..Self::default()
            },
            shapes,
            products: HashMap::new(),
            owners: Vec::new(),
            holdings: HashSet::new(),
        };
        builder.name_products(table);
        builder.place_components(table)?;
        builder.add_items()?;
        builder.find_elsewhere(table);
        builder.check_components(table)?;
        let held: HashSet<_> = builder.holdings.iter().map(|[_, child]| *child).collect();
        let roots = (0..builder.shapes.all.len()).filter(|it| !held.contains(it));
        let roots = roots.filter(|&it| builder.shapes.firsts[it] == it);
        let children = roots.map(|it| (it, Transform::identity())).collect();
        let mut assembly = builder.assembly;
        assembly.root = assembly.nodes.len();
        assembly.nodes.push(Node {
            children,
            ..Node::default()
        });
        Ok(assembly)
    }

    /// Takes in the nodes and solids of another file, and gives the number that its root now has.
    pub(super) fn graft(&mut self, mut other: Self) -> usize {
        let first = self.nodes.len();
        for node in &mut other.nodes {
            node.mesh = node.mesh.map(|solid| solid + self.solids.len());
            node.children.iter_mut().for_each(|child| child.0 += first);
        }
        self.nodes.extend(other.nodes);
        self.solids.extend(other.solids);
        (self.elsewhere).extend(
            other
                .elsewhere
                .into_iter()
                .map(|(node, name)| (node + first, name)),
        );
        other.root + first
    }

    /// Gives an empty node the contents of a file's root. The file's one product is that node's own.
    pub(super) fn fill(&mut self, node: usize, root: usize) {
        let tops = self.nodes[root].children.iter().map(|it| it.0);
        let tops = Vec::from_iter(tops.filter(|&it| !self.nodes[it].children.is_empty()));
        if let [only] = tops[..] {
            self.nodes[only].name.clear();
        }
        self.nodes[node]
            .children
            .push((root, Transform::identity()));
    }
}

/// The name that the designer gave to one use of a part, unless it is only the exporter's number.
fn instance_name(usage: Entity) -> Option<String> {
    let name = usage.at(1).name();
    let words = name.to_lowercase();
    let words = words.trim_end_matches(|it: char| it.is_ascii_digit() || " _-".contains(it));
    let is_filler = ["", "nauo"].contains(&words)
        || ["=>", "next assembly"]
            .iter()
            .any(|it| words.starts_with(it));
    (!is_filler).then_some(name)
}

impl<'a> Builder<'a> {
    fn name_products(&mut self, table: &Table) {
        for link in table.of_kind("SHAPE_DEFINITION_REPRESENTATION") {
            let definition = link.at(0).entity().and_then(|it| it.at(2).entity());
            let (Ok(definition), Some(shape)) = (definition, self.shapes.find(link.at(1))) else {
                continue;
            };
            let product = definition.at(2).entity().and_then(|it| it.at(2).entity());
            if let Some(product) = product.ok().and_then(|it| it.view("PRODUCT")) {
                let names = [1, 0].map(|at| product.at(at).name());
                self.assembly.nodes[shape].name = names
                    .into_iter()
                    .find(|it| !it.is_empty())
                    .unwrap_or_default();
                self.products.insert(definition.id, shape);
                self.owners.push((definition.id, shape));
            }
        }
    }

    fn product(&self, definition: Field) -> Option<usize> {
        self.products.get(&definition.entity().ok()?.id).copied()
    }

    fn hold(&mut self, parent: usize, child: usize, transform: Transform) {
        self.holdings.insert([parent, child]);
        self.assembly.nodes[parent]
            .children
            .push((child, transform));
    }

    fn place_components(&mut self, table: &Table) -> Result<(), String> {
        let mut usages = HashMap::new();
        for placed in table.of_kind("CONTEXT_DEPENDENT_SHAPE_REPRESENTATION") {
            let usage = placed.at(1).entity()?.at(2).entity()?;
            usages.insert(placed.at(0).entity()?.id, usage);
        }
        for link in table
            .entities()
            .filter(|it| usages.contains_key(&it.id) || transformation(*it).is_some())
        {
            let ends = related(link).ok_or_else(|| link.malformed())?;
            let Some(shapes) = self.shapes.find_both(ends) else {
                continue;
            };
            // The part should come first, but some systems name the assembly first.
            let usage = usages.get(&link.id).copied();
            let child = usize::from(usage.and_then(|it| self.product(it.at(3))) == Some(shapes[0]));
            let mut transform = Transform::identity();
            if let Some(given) = transformation(link) {
                let given = given.entity()?;
                let given = given
                    .view("ITEM_DEFINED_TRANSFORMATION")
                    .ok_or_else(|| given.unsupported())?;
                let side = |at: usize| {
                    let shape = ends[at].entity()?;
                    Ok::<_, String>((
                        given.at(2 + at),
                        shape.view("REPRESENTATION").unwrap_or(shape),
                    ))
                };
                transform = alignment(side(child)?, side(1 - child)?)?;
            }
            let Node {
                children, labels, ..
            } = &mut self.assembly.nodes[shapes[1 - child]];
            labels.extend(
                usage
                    .and_then(instance_name)
                    .map(|name| (children.len(), name)),
            );
            self.hold(shapes[1 - child], shapes[child], transform);
        }
        Ok(())
    }

    fn add_items(&mut self) -> Result<(), String> {
        let placed = self.holdings.clone();
        let products: HashSet<_> = self
            .products
            .values()
            .chain(placed.iter().flatten())
            .copied()
            .collect();
        // A shape of no product may list a solid again, to attach a colour or a dimension to it.
        let mut order = Vec::from_iter(0..self.shapes.all.len());
        order.sort_by_key(|&at| !products.contains(&self.shapes.firsts[at]));
        let (mut known, mut taken) = (HashMap::new(), HashSet::new());
        let mut solids = vec![Vec::new(); order.len()];
        let mut others = Vec::new();
        for at in order {
            let (shape, first) = (self.shapes.all[at], self.shapes.firsts[at]);
            for item in shape.at(1).items()? {
                let item = item.entity()?;
                if is_solid(item) {
                    let is_new = !known.contains_key(&item.id);
                    if is_new {
                        known.insert(item.id, self.assembly.solids.len());
                        self.assembly.solids.push((item, Measures::of(shape)?));
                    }
                    if taken.insert((first, item.id)) && (is_new || products.contains(&first)) {
                        solids[first].push(known[&item.id]);
                    }
                } else if item.kind() == "MAPPED_ITEM" {
                    let map = item.at(1).entity()?;
                    // Some files place a part in both ways at once.
                    if let Some(child) = self
                        .shapes
                        .find(map.at(1))
                        .filter(|&it| !placed.contains(&[first, it]))
                    {
                        let transform =
                            alignment((map.at(0), map.at(1).entity()?), (item.at(2), shape))?;
                        self.hold(first, child, transform);
                    }
                } else if (products.contains(&first) || products.is_empty())
                    && taken.insert((usize::MAX, item.id))
                {
                    others.push((first, shape, item));
                }
            }
        }
        // Beside exact solids, triangles are only a picture of them.
        let is_exact = |shape: usize| !solids[shape].is_empty();
        let exact = self
            .owners
            .iter()
            .filter(|it| is_exact(it.1))
            .map(|it| it.0);
        let exact = HashSet::<_>::from_iter(exact);
        let mut pictures = HashSet::<_>::from_iter((0..solids.len()).filter(|&it| is_exact(it)));
        pictures.extend(
            self.owners
                .iter()
                .filter(|it| exact.contains(&it.0))
                .map(|it| it.1),
        );
        for (first, shape, item) in others {
            let owner = if tessellated::is_face(item) {
                shape
            } else {
                item
            };
            if !tessellated::is_face(item) && !tessellated::is_solid(item) {
                if products.contains(&first) {
                    check_harmless(item)?;
                }
            } else if !pictures.contains(&first)
                && !item
                    .back(0)
                    .entity()
                    .is_ok_and(|link| known.contains_key(&link.id))
                && taken.insert((first, owner.id))
            {
                solids[first].push(self.assembly.solids.len());
                self.assembly.solids.push((owner, Measures::of(shape)?));
            }
        }
        for (shape, solids) in solids.into_iter().enumerate() {
            solids
                .iter()
                .for_each(|&solid| self.add_solid(shape, solid, solids.len() == 1));
        }
        Ok(())
    }

    fn add_solid(&mut self, shape: usize, solid: usize, is_alone: bool) {
        let Assembly { nodes, solids, .. } = &mut self.assembly;
        let (entity, measures) = solids[solid];
        // A solid's own name is mostly that of the last feature to change it.
        let name = match is_alone && !nodes[shape].name.is_empty() {
            true => String::new(),
            false => entity.at(0).name(),
        };
        let child = (nodes.len(), Transform::new_scaling(measures.length()));
        nodes[shape].children.push(child);
        nodes.push(Node {
            name,
            mesh: Some(solid),
            ..Node::default()
        });
    }

    fn find_elsewhere(&mut self, table: &Table) {
        let names = documents::named(table);
        let mut seen = HashSet::new();
        for &(product, shape) in &self.owners {
            let name = (names.get(&product)).or(names.get(&self.shapes.all[shape].id));
            if let Some(name) = name.filter(|_| self.products[&product] == shape)
                && self.assembly.nodes[shape].children.is_empty()
                && seen.insert(shape)
            {
                self.assembly.elsewhere.push((shape, name.clone()));
            }
        }
    }

    /// Refuses an assembly whose parts would be missing, or left at the origin.
    fn check_components(&self, table: &Table) -> Result<(), String> {
        let elsewhere = HashSet::<_>::from_iter(self.assembly.elsewhere.iter().map(|it| it.0));
        let mut wanting = None;
        for usage in table.of_kind("NEXT_ASSEMBLY_USAGE_OCCURRENCE") {
            let child = self.product(usage.at(4)).filter(|&it| {
                !self.assembly.nodes[it].children.is_empty() || elsewhere.contains(&it)
            });
            wanting = wanting.or(child.is_none().then_some(usage));
            if let (Some(parent), Some(child)) = (self.product(usage.at(3)), child)
                && parent != child
                && !self.holdings.contains(&[parent, child])
            {
                return Err(format!("{usage} does not say where its part stands"));
            }
        }
        let followed = HashSet::<_>::from_iter(self.assembly.elsewhere.iter().map(|it| &it.1));
        let names = documents::named(table);
        match wanting.zip(names.values().filter(|it| !followed.contains(it)).min()) {
            Some((usage, name)) => Err(format!(
                "{usage} has no shape, and no part is said to be in {}",
                quoted(name)
            )),
            None => Ok(()),
        }
    }
}

/// Passes frames, points, curves and datum planes, but no surface that would be left out.
fn check_harmless(item: Entity) -> Result<(), String> {
    let kind = item.kind();
    if kind == "GEOMETRIC_SET" {
        for member in item.at(1).items()? {
            let member = member.entity()?;
            if member.kind().ends_with("SURFACE")
                || member.view("B_SPLINE_SURFACE").is_some()
                || member.kind() == "B_SPLINE_SURFACE_WITH_KNOTS"
            {
                return Err(member.unsupported());
            }
        }
    } else if kind.contains("SOLID")
        || kind.contains("TRIANGULATED")
        || ["TESSELLATED_SOLID", "TESSELLATED_SHELL"]
            .iter()
            .any(|it| item.view(it).is_some())
    {
        return Err(item.unsupported());
    }
    Ok(())
}
