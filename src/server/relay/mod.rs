//! The relay, which serves devices from a local replica of a distant scene, and the server's end of
//! its link.
//!
//! On the server, a `RelayPeer` replays one relay's hands and writes its scene updates. In the
//! relay, an [`Uplink`] passes those updates to the replica, and gives each session the link's
//! status through the [`RelayState`].

mod agreement;
mod cache;
mod connection;
pub(super) mod digest;
mod downloads;
mod inventory;
mod joints;
mod pads;
pub(super) mod peer;
mod playout;
mod reports;
pub(super) mod scene_delta;
mod state;
#[cfg(test)]
mod tests;
mod timing;
mod uplink;
mod wire;

use std::sync::Arc;

pub(crate) use cache::Cache;
pub(crate) use connection::{Event, connect};
pub(crate) use digest::{Digest, digest};
pub(crate) use inventory::Wanted;
pub(super) use state::{RelayDevice, RelayState, Standing};
use tangere_engine::realtime::Replica;
use tangere_scene::scene::Scene;
pub(crate) use uplink::Uplink;
pub(crate) use wire::UpdateError;

/// After this many seconds of silence, either end takes the other for gone.
pub(crate) const GONE_AFTER: f64 = 5.0;
/// The seconds between two scene updates.
pub(super) const UPDATE_INTERVAL: f64 = 0.01;

/// What makes a server into a relay.
pub(crate) struct Parts {
    /// With the server's skin, and nothing in it.
    pub(crate) scene: Scene,
    pub(crate) rate: f64,
    pub(super) replica: Replica,
    pub(super) relay_state: Arc<RelayState>,
}
