//! The benchmark's breakdown of work by stage.

use std::fmt;

use serde::Serialize;
use tangere_engine::world::Profile;

/// Each stage's share of the counted work.
#[derive(Serialize)]
pub(super) struct Stages {
    descent: f64,
    leaves: f64,
    proofs: f64,
    contacts: f64,
    solver: f64,
    /// In a tick.
    passes: f64,
}

impl Stages {
    pub(super) const HEADING: &str =
        "Work, by stage    descent   leaves   proofs contacts   solver   passes";

    /// From the sum of so many ticks.
    pub(super) fn new(profile: &Profile, ticks: u64) -> Self {
        let all = profile.work.iter().sum::<u64>().max(1) as f64;
        let [descent, leaves, proofs, contacts, solver] = profile.work.map(|it| it as f64 / all);
        let passes = profile.passes as f64 / ticks as f64;
        Self {
            descent,
            leaves,
            proofs,
            contacts,
            solver,
            passes,
        }
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for share in [
            self.descent,
            self.leaves,
            self.proofs,
            self.contacts,
            self.solver,
        ] {
            write!(out, "{:>8.0}%", 100.0 * share)?;
        }
        write!(out, "{:>9.1}", self.passes)
    }
}
