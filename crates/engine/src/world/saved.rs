//! A world's state, kept in memory to go back to.

use std::sync::Arc;

use super::World;
use super::tissue_exchange::Soft;
use crate::geometry::stored::{self, Shapes};
use crate::tissue::SavedTissue;

pub struct SavedWorld {
    bytes: Vec<u8>,
    shapes: Shapes,
    soft: Soft,
    tissue: Option<SavedTissue>,
}

impl World {
    /// This allocates. No step of its tissue may be running.
    pub fn save(&self) -> Option<SavedWorld> {
        let own = self
            .state
            .bodies
            .iter()
            .filter_map(|it| Some(&it.model.as_ref()?.shape));
        let relieved = self.state.fits.iter().flat_map(|it| &it.relieved.shapes);
        Some(SavedWorld {
            bytes: postcard::to_extend(self, Vec::new()).ok()?,
            shapes: own
                .chain(relieved)
                .map(|it| (it.serial(), Arc::clone(it)))
                .collect(),
            soft: self.soft.clone(),
            tissue: self.tissue().map(|it| it.save()),
        })
    }
}

impl SavedWorld {
    /// A world that goes on to the same bits. It shares its tissue with the one that was saved,
    /// which it must replace.
    pub fn restore(&self) -> Option<World> {
        let mut world: World = stored::among(&mut self.shapes.clone(), || {
            postcard::from_bytes(&self.bytes).ok()
        })?;
        world.soft = self.soft.clone();
        if let Some((shared, saved)) = world.tissue().zip(self.tissue.as_ref()) {
            shared.restore(saved);
        }
        Some(world)
    }
}
