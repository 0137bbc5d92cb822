//! Operating-system support for real time: the clock, core pinning, priority and locked memory.

#[cfg(not(target_os = "linux"))]
mod clock;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "macos", windows)),
    path = "portable.rs"
)]
mod platform;

use std::io;

pub(crate) use platform::{now, sleep_until};

/// Only Windows has a setting for the whole process.
pub(crate) fn sharpen_process_timers() {
    if cfg!(windows) {
        platform::sharpen_timers();
    }
}

/// Makes a write beyond the process's limit on file size fail, as on a full disk. By default it
/// kills the process.
#[allow(unsafe_code)]
pub(crate) fn survive_file_limit() {
    #[cfg(unix)]
    // SAFETY: ignoring a signal runs no code of ours.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };
}

/// How the server's threads share the machine.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    realtime: bool,
    /// The physics thread's own core, if one can be spared.
    core: Option<usize>,
    others: Vec<usize>,
}

/// What a thread other than the physics thread is for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    /// It answers devices, so it goes first.
    Urgent,
    Ordinary,
    /// Its work can wait.
    Patient,
}

/// What the physics thread was granted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Privileges {
    pub(crate) core: Option<usize>,
    pub(crate) priority: bool,
    pub(crate) locked_memory: bool,
    /// Each privilege that was refused, with the cause and the remedy.
    pub(crate) lacks: Vec<String>,
}

impl Placement {
    /// Sets aside `core`, by default the last, if the process has another one for everything else.
    ///
    /// Fails with the usable cores if `core` is not among them.
    pub(crate) fn realtime(core: Option<usize>) -> Result<Self, Vec<usize>> {
        let mut others = platform::usable_cores();
        if core.is_some_and(|core| !others.contains(&core)) {
            return Err(others);
        }
        // Unlike the list of cores, this allows for a container's quota.
        let spare = std::thread::available_parallelism().is_ok_and(|count| count.get() > 1);
        let core = core.or(others.last().copied()).filter(|_| spare);
        others.retain(|&other| Some(other) != core);
        Ok(Self {
            realtime: true,
            core,
            others,
        })
    }

    /// Keeps the calling thread off the physics thread's core, and ranks it by its role.
    ///
    /// A crossbeam queue spins while its peer is interrupted in mid-operation, so a peer under a
    /// real-time thread on the same core would never finish.
    pub(crate) fn join(&self, role: Role) -> io::Result<()> {
        // Niceness is optional: raising it takes a privilege that few users have.
        let _ = match role {
            Role::Urgent if self.realtime => platform::set_niceness(-10),
            Role::Urgent | Role::Ordinary => Ok(()),
            Role::Patient => platform::set_niceness(10),
        };
        self.core.map_or(Ok(()), |_| platform::pin(&self.others))
    }

    /// [`Self::join`], for a thread that goes on regardless.
    pub(crate) fn enter(&self, role: Role) {
        if let Err(error) = self.join(role) {
            tracing::warn!(%error, "a thread cannot leave the physics thread's core");
        }
    }

    /// Makes the calling thread the physics thread, with whatever is allowed and safe.
    pub(crate) fn claim(&self) -> Privileges {
        platform::sharpen_timers();
        let mut lacks = Vec::new();
        if !self.realtime {
            return Privileges::default();
        }
        let mut granted = |result: io::Result<()>, what: &str, remedy: &str| {
            let lack = result.map_err(|cause| lacks.push(format!("{what} ({cause}; {remedy})")));
            lack.is_ok()
        };
        let pinned = match self.core {
            Some(core) => platform::pin(&[core]),
            None => Err(io::Error::other("none to spare")),
        };
        // macOS cannot pin a thread, and itself moves others out of a real-time one's way.
        let is_macos = cfg!(target_os = "macos");
        let pinned = !is_macos && granted(pinned, "a core of its own", "it takes two cores");
        let priority = match pinned || is_macos {
            true => platform::take_priority(),
            false => Err(io::Error::other("unsafe on a shared core")),
        };
        let priority = granted(priority, "real-time priority", platform::PRIORITY_REMEDY);
        let remedy = "it takes `ulimit -l unlimited` or CAP_IPC_LOCK";
        let locked_memory =
            platform::LOCK_MEMORY.is_some_and(|lock| granted(lock(), "locked memory", remedy));
        Privileges {
            core: self.core.filter(|_| pinned),
            priority,
            locked_memory,
            lacks,
        }
    }
}
