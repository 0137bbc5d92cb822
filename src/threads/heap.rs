//! Gives freed memory back to the system, which glibc seldom does by itself. With another C
//! library this does nothing.
#![allow(unsafe_code)]

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tangere_scene::memory::resident_bytes;

const INTERVAL: Duration = Duration::from_secs(1);
/// A trim locks each heap in turn, so it waits until the process has grown or shrunk by this much.
const LEAST_CHANGE: u64 = 1 << 20;

/// Its thread ends when it is dropped.
pub(crate) struct HeapTrimmer {
    _running: mpsc::Sender<()>,
}

impl HeapTrimmer {
    /// `prepare` runs first on the new thread. It should leave the thread at ordinary priority,
    /// since the `devices` thread may have to wait while its own small heap is trimmed.
    pub(crate) fn start(prepare: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        // By default glibc raises this to the largest block yet freed, and then keeps whole worlds
        // and meshes in its heaps. Fixed, it leaves a trim only small blocks to deal with.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: the call takes no pointer, and changes only where later blocks come from.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10)
        };
        let (_running, stopped) = mpsc::channel();
        thread::Builder::new().name("heap".into()).spawn(move || {
            prepare();
            let mut trimmed = 0;
            while cfg!(target_os = "linux")
                && stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout)
            {
                if resident_bytes().abs_diff(trimmed) > LEAST_CHANGE {
                    #[cfg(all(target_os = "linux", target_env = "gnu"))]
                    // SAFETY: the call takes no pointer, and releases only pages that are free.
                    unsafe {
                        libc::malloc_trim(0)
                    };
                    trimmed = resident_bytes();
                }
            }
        })?;
        Ok(Self { _running })
    }
}
