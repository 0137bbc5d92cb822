//! The memory budget, which refuses geometry before it is built. A failed allocation would abort
//! the process, and a hand may be pressing at the time.
//!
//! What the process already holds is read from the system, so scenes, uploads and everything else
//! count against the one budget. On Linux the limits come from `/proc` and `/sys`, which also know
//! of containers and `ulimit`.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};

/// The bytes that a triangle takes once it is built, and at the peak of its building.
const HELD: u64 = 200;
const PEAK: u64 = 300;
/// The share of a limit that may be filled. The rest is for calls, recordings and other processes.
const SHARE: f64 = 0.75;
const MEGABYTE: u64 = 1_000_000;

/// In bytes. Zero leaves it to the system's limits.
static CHOSEN: AtomicU64 = AtomicU64::new(0);
/// The bytes promised to builds that have not finished.
static RESERVED: Mutex<u64> = Mutex::new(0);

/// Each limit in bytes, after the line of `/proc/self/status` that counts against it.
static LIMITS: LazyLock<[(&str, Option<u64>); 3]> = LazyLock::new(|| {
    let read = |path| read_to_string(path).unwrap_or_default();
    #[cfg(target_os = "linux")]
    let physical = number_after(&read("/proc/meminfo"), "MemTotal:").map(|it| it << 10);
    #[cfg(not(target_os = "linux"))]
    let physical = sysinfo::System::new().ok().and_then(|mut system| {
        system.refresh_memory();
        Some(system.total_memory()).filter(|&it| it > 0)
    });
    let group = cgroup_limit(Path::new("/sys/fs/cgroup"), &read("/proc/self/cgroup"));
    let limits = read("/proc/self/limits");
    [
        ("VmRSS:", physical.into_iter().chain(group).min()),
        ("VmSize:", number_after(&limits, "Max address space")),
        ("VmData:", number_after(&limits, "Max data size")),
    ]
});

/// Sets the most that the process may hold, in place of a share of the machine's memory.
pub fn set_budget(megabytes: f64) {
    CHOSEN.store((megabytes * MEGABYTE as f64) as u64, Relaxed);
}

#[cfg(target_os = "linux")]
fn status() -> String {
    read_to_string("/proc/self/status").unwrap_or_default()
}

/// The one line of Linux's `/proc/self/status` that other systems can give.
#[cfg(not(target_os = "linux"))]
fn status() -> String {
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};
    let Ok(mut system) = sysinfo::System::new() else {
        return String::new();
    };
    let own = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    format!(
        "VmRSS: {}",
        system.process(own).map_or(0, |it| it.memory() >> 10)
    )
}

/// The bytes that the process holds, or zero if the system does not say.
pub fn resident_bytes() -> u64 {
    let status = status();
    number_after(&status, "VmRSS:").unwrap_or(0) << 10
}

/// The bytes that the budget leaves, with unfinished builds taken at their present size.
fn unused() -> u64 {
    let status = status();
    let chosen = Some(("VmRSS:", CHOSEN.load(Relaxed))).filter(|it| it.1 > 0);
    let system = LIMITS.iter().skip(chosen.iter().len());
    let shares = system.filter_map(|&(line, limit)| Some((line, (limit? as f64 * SHARE) as u64)));
    let left = |(line, budget): (&str, u64)| {
        budget.saturating_sub(number_after(&status, line).unwrap_or(0) << 10)
    };
    shares.chain(chosen).map(left).min().unwrap_or(u64::MAX)
}

/// The most triangles that one more surface could have now.
pub(crate) fn room_for_triangles() -> usize {
    let reserved = *RESERVED.lock().unwrap_or_else(PoisonError::into_inner);
    (unused().saturating_sub(reserved) / PEAK) as usize
}

/// Whether surfaces with these numbers of triangles can be built one after another, and all kept.
pub(crate) fn check_triangles(counts: impl IntoIterator<Item = usize>) -> Result<(), String> {
    let (all, largest) = (counts.into_iter()).fold((0, 0), |(all, largest), count| {
        (all + count as u64, largest.max(count as u64))
    });
    let what = format_args!("{all} triangles");
    Reservation::new(all * HELD + largest * (PEAK - HELD), what).map(drop)
}

/// Whether the budget has so many bytes left for `what`.
pub fn check_bytes(bytes: u64, what: &str) -> Result<(), String> {
    Reservation::new(bytes, what).map(drop)
}

/// A claim on the budget while something is built, so that two builds cannot both take the last of it.
#[must_use]
pub struct Reservation(u64);

impl Reservation {
    pub fn for_triangles(count: usize) -> Result<Self, String> {
        Self::new(count as u64 * PEAK, format_args!("{count} triangles"))
    }

    /// A refusal names `what` needs the bytes.
    pub fn new(bytes: u64, what: impl std::fmt::Display) -> Result<Self, String> {
        let mut reserved = RESERVED.lock().unwrap_or_else(PoisonError::into_inner);
        let free = unused().saturating_sub(*reserved);
        if bytes > free {
            return Err(format!(
                "{what} would take {} MB, and the memory budget has {} MB left; {REMEDY}",
                bytes.div_ceil(MEGABYTE),
                free / MEGABYTE
            ));
        }
        *reserved += bytes;
        Ok(Self(bytes))
    }
}

/// Whether an error's message is a refusal by the budget, and so no fault of the input.
pub fn is_refusal(message: &str) -> bool {
    message.ends_with(REMEDY)
}

/// Ends each refusal by the budget.
pub(crate) const REMEDY: &str =
    "use fewer or coarser meshes, or give the process more memory or a higher `memory_megabytes`";

impl Drop for Reservation {
    fn drop(&mut self) {
        *RESERVED.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
    }
}

/// The number after `label` on the line that begins with it. A word such as `unlimited` is none.
fn number_after(text: &str, label: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}

/// The lowest limit of the process's control groups and of those above them, in either version.
fn cgroup_limit(root: &Path, memberships: &str) -> Option<u64> {
    let mut limits = Vec::new();
    for line in memberships.lines() {
        let (root, files, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (root.to_owned(), &["memory.max", "memory.high"][..], group),
            [_, "memory", group] => (root.join("memory"), &["memory.limit_in_bytes"][..], group),
            _ => continue,
        };
        for folder in Path::new(group.trim_start_matches('/')).ancestors() {
            let read = |file| read_to_string(root.join(folder).join(file)).ok();
            limits.extend(files.iter().filter_map(|it| number_after(&read(it)?, "")));
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_of_any_enclosing_cgroup_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/memory.max", "3000\n"),
            ("a/b/memory.max", "max\n"),
            ("a/b/memory.high", "4000\n"),
            ("c/memory.max", "1000\n"),
            ("memory/memory.limit_in_bytes", "2000\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, limit).unwrap();
        }
        let limit = |memberships| cgroup_limit(root.path(), memberships);
        assert_eq!(limit("0::/a/b\n"), Some(3000));
        assert_eq!(limit("0::/\n"), None);
        // A container sees its own group at the root, whatever the host calls it.
        assert_eq!(limit("5:cpu:/c\n4:memory:/docker/1f\n"), Some(2000));
    }
}
