//! Real-time system calls on macOS. Each acts on the calling thread.

#![allow(unsafe_code)]

use std::io;

use libc::qos_class_t::{QOS_CLASS_USER_INTERACTIVE, QOS_CLASS_UTILITY};

pub(crate) use super::clock::{now, sleep_until};

pub(super) const PRIORITY_REMEDY: &str = "run it outside any sandbox";
pub(super) const LOCK_MEMORY: Option<fn() -> io::Result<()>> = None;

unsafe extern "C" {
    /// Gives the nanoseconds in one of the kernel's units of time, as a fraction.
    safe fn mach_timebase_info(fraction: &mut [u32; 2]) -> libc::c_int;
}

/// The real-time policy ends the coalescing of a thread's timers by itself.
pub(super) fn sharpen_timers() {}

pub(super) fn usable_cores() -> Vec<usize> {
    Vec::new()
}

pub(super) fn pin(_cores: &[usize]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn set_niceness(niceness: i32) -> io::Result<()> {
    let class = if niceness < 0 {
        QOS_CLASS_USER_INTERACTIVE
    } else {
        QOS_CLASS_UTILITY
    };
    // SAFETY: the call takes no pointer.
    match unsafe { libc::pthread_set_qos_class_self_np(class, 0) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Asks for half of each millisecond, within that millisecond.
pub(super) fn take_priority() -> io::Result<()> {
    let mut fraction = [1; 2];
    mach_timebase_info(&mut fraction);
    let millisecond = (1e6 * f64::from(fraction[1]) / f64::from(fraction[0])) as u32;
    let mut policy = libc::thread_time_constraint_policy {
        period: millisecond,
        computation: millisecond / 2,
        constraint: millisecond,
        preemptible: 1,
    };
    let (flavour, count) = (
        libc::THREAD_TIME_CONSTRAINT_POLICY as _,
        libc::THREAD_TIME_CONSTRAINT_POLICY_COUNT,
    );
    // SAFETY: `policy` is valid to read for the count given, and the thread is this one.
    let status = unsafe {
        let thread = libc::pthread_mach_thread_np(libc::pthread_self());
        libc::thread_policy_set(thread, flavour, (&raw mut policy).cast(), count)
    };
    match status {
        libc::KERN_SUCCESS => Ok(()),
        code => Err(io::Error::other(format!("the kernel answered {code}"))),
    }
}
