//! The work of one tick, and the lock-free queues through which everything enters and leaves it.
//!
//! [`Engine::tick`] knows no clock. The server's physics thread calls it at absolute deadlines.

mod change_log;
mod device_slot;
mod engine;
mod generations;
mod port;
mod queues;
mod recording_queue;
mod replica;
mod stored;

pub use change_log::{Record, TickRecord};
pub use engine::Engine;
pub use port::{DeviceInput, DeviceOutput, Grab, MAX_DEVICES, MAX_TOOLS};
pub use queues::{Change, Outcome, Queues, Retuning, Timing};
pub use recording_queue::{Held, Input, RecordingQueue};
pub use replica::{
    Carried, Clock, DeviceStatus, DeviceTick, Exchange, InHand, Replica, Report, SceneUpdate,
    TissueUpdate,
};
pub use stored::{BUILD, Stored};
