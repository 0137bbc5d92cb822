//! 3MF, with the objects that its production extension keeps in further models.

mod model;
mod package;

use std::collections::{HashMap, HashSet};

use model::{Model, Reference, Totals};
use package::Package;

use super::instances::{Node, Transform, flatten, place};
use super::source::Source;
use super::xml::attributes;
use super::{MeshFile, Problem, quoted};

pub(super) fn read(source: &Source) -> Result<MeshFile, Problem> {
    read_package(source).map_err(Problem::new)
}

fn read_package(source: &Source) -> Result<MeshFile, String> {
    let mut package = Package::open(source)?;
    let mut models = read_models(source, &mut package)?;
    let mut indices = HashMap::new();
    for (entry, model) in &models {
        for object in &model.objects {
            let key = (*entry, object.id.as_str());
            if indices.insert(key, (indices.len(), model.units)).is_some() {
                let id = quoted(&object.id);
                return Err(format!("has two objects with the id {id}; export it again"));
            }
        }
    }
    let resolve = |(entry, model): &(usize, Model), references: &[Reference]| {
        let child = |used: &Reference| {
            let entry = used
                .path
                .as_ref()
                .map_or(Some(*entry), |it| package.find(it));
            let found = entry.and_then(|entry| indices.get(&(entry, used.id.as_str())));
            let missing = || {
                format!(
                    "uses object {}, which it lacks; export it again",
                    quoted(&used.id)
                )
            };
            let (index, units) = found.ok_or_else(missing)?;
            let scale = units.to_metres(1.0) / model.units.to_metres(1.0);
            Ok((*index, used.transform * Transform::new_scaling(scale)))
        };
        references
            .iter()
            .map(child)
            .collect::<Result<Vec<_>, String>>()
    };
    let (mut nodes, mut notes) = (Vec::new(), Vec::new());
    for model in &models {
        for object in &model.1.objects {
            nodes.push(Node {
                name: object.name.clone(),
                mesh: object.is_built.then_some(nodes.len()),
                children: resolve(model, &object.components)?,
                ..Node::default()
            });
            if !object.is_built && notes.is_empty() {
                notes.push("has objects of the type `other`, which are left out".to_owned());
            }
        }
    }
    let root = Node {
        children: resolve(&models[0], &models[0].1.items)?,
        ..Node::default()
    };
    let units = Some(models[0].1.units);
    let mut objects = Vec::from_iter(models.iter_mut().flat_map(|(_, it)| &mut it.objects));
    let instances = flatten(source, &nodes, &root)?;
    let parts = place(source, &instances, |it| {
        Ok((std::mem::take(&mut objects[it.mesh].mesh), None))
    })?;
    Ok(MeshFile {
        units,
        notes,
        ..MeshFile::new(parts)
    })
}

/// The root model and then those that it uses, each with its entry in the package.
fn read_models(source: &Source, package: &mut Package) -> Result<Vec<(usize, Model)>, String> {
    let root = root_model(package)?;
    let (mut pending, mut known) = (vec![root], HashSet::from([root]));
    let (mut models, mut totals) = (Vec::new(), Totals::default());
    while let Some(entry) = pending.pop() {
        let mut model = Model::new();
        package.read(entry, |element, depth| {
            model.read_element(source, &mut totals, element, depth)
        })?;
        let components = model.objects.iter().flat_map(|object| &object.components);
        for path in components
            .chain(&model.items)
            .filter_map(|it| it.path.as_ref())
        {
            let missing = || {
                format!(
                    "uses the model {}, which it lacks; export it again",
                    quoted(path)
                )
            };
            let other = package.find(path).ok_or_else(missing)?;
            if known.insert(other) {
                pending.push(other);
            }
        }
        models.push((entry, model));
    }
    Ok(models)
}

fn root_model(package: &mut Package) -> Result<usize, String> {
    let mut path = "3D/3dmodel.model".to_owned();
    if let Some(relationships) = package.find("_rels/.rels") {
        package.read(relationships, |element, _| {
            if let [Some(kind), Some(target)] = attributes(element, ["Type", "Target"])?
                && kind.ends_with("/3dmodel")
            {
                path = target.into_owned();
            }
            Ok(())
        })?;
    }
    let missing = || format!("holds no model at {}; export it again", quoted(&path));
    package.find(&path).ok_or_else(missing)
}
