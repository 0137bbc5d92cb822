//! Saves a simulation's state, and goes back to it.

use std::fmt;

use tangere_engine::tissue::TissueJob;
use tangere_engine::world::SavedWorld;

use super::{ScriptedDevice, Simulation, ToolHandle};
use crate::import::{InputError, Problem};

/// All that a [`Simulation`] needs to go on from one tick to the same bits. It lives in memory.
pub struct SavedState {
    serial: u64,
    world: SavedWorld,
    job: TissueJob,
    ticks: u64,
    devices: Vec<ScriptedDevice>,
    taken: Option<ToolHandle>,
}

impl Simulation {
    /// The present state, hands and tissue included.
    pub fn save(&self) -> SavedState {
        SavedState {
            serial: self.serial,
            world: self.world.save().expect("a world can be stored"),
            job: self.job.clone(),
            ticks: self.ticks,
            devices: self.devices.clone(),
            taken: self.taken,
        }
    }

    /// Goes back to a state that this simulation saved. Later steps may allocate.
    pub fn restore(&mut self, state: &SavedState) -> Result<(), InputError> {
        let world = (state.serial == self.serial).then(|| state.world.restore());
        let foreign = || Problem::new("this state is another simulation's; restore it there");
        self.world = world.flatten().ok_or_else(foreign)?;
        (self.job, self.devices) = (state.job.clone(), state.devices.clone());
        (self.ticks, self.taken) = (state.ticks, state.taken);
        Ok(())
    }
}

impl fmt::Debug for SavedState {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("SavedState")
            .field("ticks", &self.ticks)
            .finish_non_exhaustive()
    }
}
