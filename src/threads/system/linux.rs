//! Real-time system calls on Linux. Each acts on the calling thread.
#![allow(unsafe_code)]

use std::io;
use std::time::Duration;

/// Below the kernel's threaded interrupts at 50, which carry the device's and the network's data.
const PRIORITY: libc::c_int = 45;
pub(super) const PRIORITY_REMEDY: &str = "it takes `ulimit -r 45` or CAP_SYS_NICE";
pub(super) const LOCK_MEMORY: Option<fn() -> io::Result<()>> = Some(lock_memory);

fn checked(status: libc::c_int) -> io::Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The time on a clock that never goes back.
pub(crate) fn now() -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid to write.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub(crate) fn sleep_until(deadline: Duration) {
    let time = libc::timespec {
        tv_sec: deadline.as_secs() as _,
        tv_nsec: deadline.subsec_nanos() as _,
    };
    let (clock, flags) = (libc::CLOCK_MONOTONIC, libc::TIMER_ABSTIME);
    // SAFETY: `time` is valid to read, and an absolute sleep writes no remainder.
    while unsafe { libc::clock_nanosleep(clock, flags, &time, std::ptr::null_mut()) } == libc::EINTR
    {
    }
}

/// By default the kernel may wake a thread 50 µs late, to save power.
pub(super) fn sharpen_timers() {
    // SAFETY: this option takes a number of nanoseconds and no pointer.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1 as libc::c_ulong) };
}

fn no_cores() -> libc::cpu_set_t {
    // SAFETY: the set is an array of integers, and all zeros is the empty set.
    unsafe { std::mem::zeroed() }
}

pub(super) fn usable_cores() -> Vec<usize> {
    let mut set = no_cores();
    // SAFETY: `set` is valid to write for the size given. On failure it stays empty.
    unsafe { libc::sched_getaffinity(0, size_of_val(&set), &mut set) };
    // SAFETY: each index is within the set.
    let usable = |&core: &usize| unsafe { libc::CPU_ISSET(core, &set) };
    (0..8 * size_of_val(&set)).filter(usable).collect()
}

/// `cores` come from [`usable_cores`].
pub(super) fn pin(cores: &[usize]) -> io::Result<()> {
    let mut set = no_cores();
    for &core in cores {
        // SAFETY: the index is checked against the size of the set.
        unsafe { libc::CPU_SET(core, &mut set) };
    }
    // SAFETY: `set` is valid to read for the size given.
    checked(unsafe { libc::sched_setaffinity(0, size_of_val(&set), &set) })
}

/// On Linux niceness belongs to a thread, not to its process.
pub(super) fn set_niceness(niceness: libc::c_int) -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    checked(unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, niceness) })
}

pub(super) fn take_priority() -> io::Result<()> {
    // SAFETY: the structure holds only integers. Its fields differ between C libraries.
    let mut parameters: libc::sched_param = unsafe { std::mem::zeroed() };
    parameters.sched_priority = PRIORITY;
    // SAFETY: `parameters` is valid to read, and the thread is this one.
    match unsafe {
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_FIFO, &parameters)
    } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Locks present and future memory, but only if no limit applies: under a limit, the first
/// allocation beyond it would fail and abort the process.
fn lock_memory() -> io::Result<()> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` is valid to write.
    checked(unsafe { libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit) })?;
    // With a limit of zero, only a process that is exempt from limits succeeds.
    limit.rlim_cur = match limit.rlim_max {
        libc::RLIM_INFINITY => libc::RLIM_INFINITY,
        _ => 0,
    };
    // SAFETY: `limit` is valid to read.
    checked(unsafe { libc::setrlimit(libc::RLIMIT_MEMLOCK, &limit) })?;
    // SAFETY: the call takes no pointer, and changes no memory's contents.
    checked(unsafe { libc::mlockall(libc::MCL_CURRENT | libc::MCL_FUTURE) })
}
