//! The ways in which a system asks a program to end.

use std::io;

use tokio::runtime::Runtime;
use tokio::task::JoinSet;

/// While it lives, those that it listens for no longer kill the process.
pub(super) struct Signals(JoinSet<Option<()>>);

impl Signals {
    /// Waits for one, on the runtime that it was made with.
    pub(super) async fn next(&mut self) {
        self.0.join_next().await;
    }
}

#[cfg(unix)]
impl Signals {
    /// Ctrl-C, and a service manager's request.
    pub(super) fn orderly(runtime: &Runtime) -> io::Result<Self> {
        Self::numbered(runtime, &[libc::SIGINT, libc::SIGTERM])
    }

    /// Those, and every other that a terminal sends.
    pub(super) fn all(runtime: &Runtime) -> io::Result<Self> {
        Self::numbered(
            runtime,
            &[
                libc::SIGINT,
                libc::SIGTERM,
                libc::SIGHUP,
                libc::SIGQUIT,
                libc::SIGTSTP,
            ],
        )
    }

    fn numbered(runtime: &Runtime, numbers: &[i32]) -> io::Result<Self> {
        let (_inside, mut waits) = (runtime.enter(), JoinSet::new());
        for &number in numbers {
            let mut listener = tokio::signal::unix::signal(number.into())?;
            waits.spawn(async move { listener.recv().await });
        }
        Ok(Self(waits))
    }
}

#[cfg(windows)]
impl Signals {
    /// Ctrl-C, Ctrl-Break, the closing of the console and the system's shutdown.
    pub(super) fn orderly(runtime: &Runtime) -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
        let (_inside, mut waits) = (runtime.enter(), JoinSet::new());
        let (mut interrupt, mut stop, mut close, mut shutdown) =
            (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?);
        waits.spawn(async move { interrupt.recv().await });
        waits.spawn(async move { stop.recv().await });
        waits.spawn(async move { close.recv().await });
        waits.spawn(async move { shutdown.recv().await });
        Ok(Self(waits))
    }

    pub(super) fn all(runtime: &Runtime) -> io::Result<Self> {
        Self::orderly(runtime)
    }
}
