//! Makes a tool of a body.

use tangere_engine::haptics::Order;
use tangere_engine::realtime::MAX_TOOLS;
use tangere_engine::world::{Edit, GripId, Motion};
use tangere_scene::import::quoted;
use tangere_scene::import::values::Word;
use tangere_scene::scene::ToolDef;
use tonic::Status;

use super::definitions::status;
use crate::server::catalog::Catalog;

/// Makes a tool of the body of this name, for the revision after the catalog's.
pub(crate) fn make(catalog: &mut Catalog, name: &str, order: Order) -> Result<Edit, Status> {
    let (body, entry) = catalog.body_that_is(Motion::Dynamic, name)?;
    if catalog.tool(name).is_ok() {
        let name = quoted(name);
        let advice = format!("there is already a tool {name}; choose another name");
        return Err(Status::already_exists(advice));
    }
    let is_free = |slot: &GripId| catalog.tools.iter().all(|tool| tool.grip != *slot);
    let Some(slot) = (0..MAX_TOOLS).map(GripId).find(is_free) else {
        return Err(Status::resource_exhausted(format!(
            "the scene has {MAX_TOOLS} tools, which is the limit; remove one first"
        )));
    };
    let tool = ToolDef {
        name: name.to_owned(),
        body: name.to_owned(),
        order: Word(order),
        ..ToolDef::default()
    };
    let tool = tool
        .compile(slot, body, entry.model.motion)
        .map_err(status)?;
    let grip = tool.as_grip(&entry.model.mass, catalog.period);
    catalog.tool_generations[slot.0] = catalog.revision + 1;
    catalog.tools.push(tool);
    Ok(Edit::Grip(slot, grip))
}
