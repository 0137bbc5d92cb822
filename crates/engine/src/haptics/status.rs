//! The engagement state, and the reasons for limited force, that a device is sent.

/// A device's engagement state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// No force, or force that is fading: there is no fresh pose, or the server is stopping.
    #[default]
    Disabled,
    /// Force is ramping in.
    Engaging,
    /// Full force.
    Enabled,
    /// No force, at the client's request.
    Paused,
    /// No force until the fault is cleared.
    Fault,
}

/// Why force is zero, or is not what the coupling's law gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// No sample has come since attaching, resuming or clearing a fault.
    AwaitingPose,
    Ramping,
    StalePose,
    ForceLimit,
    TorqueLimit,
    PassivityDamping,
    /// The tick's budget stopped a held body short.
    Lagging,
    Paused,
    NotFinite,
    ShuttingDown,
    /// A jump that an edit caused is being spread out.
    SceneChanged,
}

impl Reason {
    pub const ALL: [Self; 11] = [
        Self::AwaitingPose,
        Self::Ramping,
        Self::StalePose,
        Self::ForceLimit,
        Self::TorqueLimit,
        Self::PassivityDamping,
        Self::Lagging,
        Self::Paused,
        Self::NotFinite,
        Self::ShuttingDown,
        Self::SceneChanged,
    ];
}

/// A set of reasons.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reasons(u32);

impl Reasons {
    pub fn contains(self, reason: Reason) -> bool {
        self.0 & (1 << reason as u32) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Reason> {
        (Reason::ALL.into_iter()).filter(move |reason| self.contains(*reason))
    }

    /// The same set, joined by `reason` if it `holds`.
    pub(super) fn with(self, reason: Reason, holds: bool) -> Self {
        Self(self.0 | (u32::from(holds) << reason as u32))
    }
}

impl std::fmt::Debug for Reasons {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.iter()).finish()
    }
}
