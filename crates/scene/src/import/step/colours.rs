//! The colours that a STEP file gives its solids.

use std::collections::HashMap;

use super::entity::{Entity, Field, Table};

/// The records from a style down to its colour, each with the field that leads on.
const STYLES: [(&str, usize); 6] = [
    ("PRESENTATION_STYLE_ASSIGNMENT", 0),
    ("SURFACE_STYLE_USAGE", 1),
    ("SURFACE_SIDE_STYLE", 1),
    ("SURFACE_STYLE_FILL_AREA", 0),
    ("FILL_AREA_STYLE", 1),
    ("FILL_AREA_STYLE_COLOUR", 1),
];
/// The most entries of a list of styles that are looked at.
const MOST_STYLES: usize = 4;

/// The colour of each solid in sRGB: its own, or else its first face's.
pub(super) fn of<'a>(solids: impl Iterator<Item = Entity<'a>>) -> Vec<Option<[u8; 3]>> {
    let mut files = HashMap::new();
    let colour = |solid: Entity<'a>| {
        let table = solid.table();
        let styled = (files.entry(std::ptr::from_ref(table))).or_insert_with(|| styled(table));
        let face = || {
            solid
                .at(1)
                .entity()
                .ok()?
                .at(1)
                .items()
                .ok()?
                .next()?
                .entity()
                .ok()
        };
        styled
            .get(&solid.id)
            .or_else(|| styled.get(&face()?.id))
            .copied()
    };
    solids.map(colour).collect()
}

fn styled(table: &Table) -> HashMap<u64, [u8; 3]> {
    let item = |it: Entity| Some((it.at(2).entity().ok()?.id, follow(it.at(1), &STYLES)?));
    table.of_kind("STYLED_ITEM").filter_map(item).collect()
}

fn follow(field: Field, styles: &[(&str, usize)]) -> Option<[u8; 3]> {
    let within = |field: Field| {
        let entity = field.entity().ok()?;
        match styles.split_first() {
            Some((&(kind, next), rest)) => follow(entity.view(kind)?.at(next), rest),
            None => levels(entity),
        }
    };
    match field.items() {
        Ok(items) => items.take(MOST_STYLES).find_map(within),
        Err(_) => within(field),
    }
}

fn levels(colour: Entity) -> Option<[u8; 3]> {
    if colour.kind() == "COLOUR_RGB" {
        let [red, green, blue] = [1, 2, 3].map(|it| colour.at(it).number().ok());
        return Some([red?, green?, blue?].map(|it| (255.0 * it).round() as u8));
    }
    // The bits of a predefined colour's place in this list are its red, green and blue.
    let names = [
        "black", "red", "green", "yellow", "blue", "magenta", "cyan", "white",
    ];
    let place = names.iter().position(|it| *it == colour.at(0).text())?;
    Some([1, 2, 4].map(|bit| 255 * u8::from(place & bit != 0)))
}
