//! Real-time system calls on Windows. Each acts on the calling thread, but for the timers.

#![allow(unsafe_code)]

use std::io;

use windows_sys::Win32::Media::timeBeginPeriod;
use windows_sys::Win32::System::Threading as threading;

pub(crate) use super::clock::{now, sleep_until};

pub(super) const PRIORITY_REMEDY: &str = "start the Multimedia Class Scheduler service";
pub(super) const LOCK_MEMORY: Option<fn() -> io::Result<()>> = None;

fn checked(succeeded: bool) -> io::Result<()> {
    succeeded.then_some(()).ok_or_else(io::Error::last_os_error)
}

/// By default a timeout is rounded up to 15.6 ms, and a process out of sight is slowed.
pub(super) fn sharpen_timers() {
    let unthrottled = threading::PROCESS_POWER_THROTTLING_STATE {
        Version: threading::PROCESS_POWER_THROTTLING_CURRENT_VERSION,
        ControlMask: threading::PROCESS_POWER_THROTTLING_EXECUTION_SPEED
            | threading::PROCESS_POWER_THROTTLING_IGNORE_TIMER_RESOLUTION,
        StateMask: 0,
    };
    let (state, size) = (
        (&raw const unthrottled).cast(),
        size_of_val(&unthrottled) as u32,
    );
    // SAFETY: `state` is valid to read for the size given, and is of the class named.
    unsafe {
        timeBeginPeriod(1);
        threading::SetProcessInformation(
            threading::GetCurrentProcess(),
            threading::ProcessPowerThrottling,
            state,
            size,
        );
    }
}

pub(super) fn usable_cores() -> Vec<usize> {
    let (mut own, mut all) = (0, 0);
    // SAFETY: both masks are valid to write. On failure they stay empty.
    unsafe {
        threading::GetProcessAffinityMask(threading::GetCurrentProcess(), &mut own, &mut all)
    };
    (0..usize::BITS as usize)
        .filter(|core| own >> core & 1 == 1)
        .collect()
}

/// `cores` come from [`usable_cores`].
pub(super) fn pin(cores: &[usize]) -> io::Result<()> {
    let mask = cores.iter().fold(0, |mask, core| mask | 1 << core);
    // SAFETY: the call takes no pointer, and the thread is this one.
    checked(unsafe { threading::SetThreadAffinityMask(threading::GetCurrentThread(), mask) } != 0)
}

pub(super) fn set_niceness(niceness: i32) -> io::Result<()> {
    let priority = match niceness {
        ..0 => threading::THREAD_PRIORITY_HIGHEST,
        _ => threading::THREAD_PRIORITY_BELOW_NORMAL,
    };
    // SAFETY: the call takes no pointer, and the thread is this one.
    checked(unsafe { threading::SetThreadPriority(threading::GetCurrentThread(), priority) } != 0)
}

/// Joins the multimedia scheduler's most urgent class, which needs no privilege.
pub(super) fn take_priority() -> io::Result<()> {
    // SAFETY: the name ends with a zero, and the index is valid to write.
    let task =
        unsafe { threading::AvSetMmThreadCharacteristicsW(windows_sys::w!("Pro Audio"), &mut 0) };
    checked(!task.is_null())?;
    // SAFETY: the handle was just given for this thread.
    checked(
        unsafe { threading::AvSetMmThreadPriority(task, threading::AVRT_PRIORITY_CRITICAL) } != 0,
    )
}
