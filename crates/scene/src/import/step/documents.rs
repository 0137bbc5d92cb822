//! The names of the files in which a STEP assembly keeps its parts.

use std::collections::HashMap;

use super::entity::{Entity, Field, Table};

fn is_step(name: &str) -> bool {
    let name = name.to_lowercase();
    [".stp", ".step", ".p21"]
        .iter()
        .any(|it| name.ends_with(it))
}

/// For each product definition or shape that has a STEP file as its document, that file's name.
pub(super) fn named(table: &Table) -> HashMap<u64, String> {
    fn each(list: Field<'_>) -> impl Iterator<Item = Entity<'_>> {
        (list.items().into_iter().flatten()).filter_map(|it| it.entity().ok())
    }
    let id = |field: Field| Some(field.entity().ok()?.id);
    let name = |it: Entity| (0..2).map(|at| it.at(at).text()).find(|it| is_step(it));
    let documents = table
        .of_kind("DOCUMENT_FILE")
        .chain(table.of_kind("DOCUMENT"));
    let mut names = HashMap::from_iter(documents.filter_map(|it| Some((it.id, name(it)?))));
    // A name passes from the file, perhaps by way of a product that stands for it, to the part.
    for assigned in table.of_kind("APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT") {
        let file = each(assigned.back(0)).next();
        names.extend(file.map(|it| it.id).zip(name(assigned)));
    }
    let mut pass = |from: Option<u64>, to: Option<u64>| {
        let name = from.and_then(|from| names.get(&from).cloned());
        names.extend(to.zip(name));
    };
    for definition in table.of_kind("PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS") {
        for file in each(definition.back(0)) {
            pass(Some(file.id), Some(definition.id));
            pass(Some(file.id), id(definition.at(2)));
        }
    }
    for same in table.of_kind("DOCUMENT_PRODUCT_EQUIVALENCE") {
        pass(id(same.at(3)), id(same.at(2)));
    }
    for applied in table.of_kind("APPLIED_DOCUMENT_REFERENCE") {
        each(applied.back(0)).for_each(|part| pass(id(applied.at(0)), Some(part.id)));
    }
    names
}
