//! A plan from where a simulation stands.

use std::sync::OnceLock;
use std::time::Instant;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tangere::study::{assembly_of, explain};
use tangere::{Pose, Scene};
use tangere_scene::simulation::{checked_pose, plain_pose};
use tangere_study::plan::{Planner, Watch};

use crate::values::{pose_row, refused};

pyo3::create_exception!(tangere.simulation, NoWayFound, PyRuntimeError);

pub(crate) struct Request {
    pub(crate) slot: usize,
    pub(crate) goal: Option<Pose>,
    pub(crate) min_clearance: f64,
    pub(crate) seconds: f64,
    pub(crate) seed: u64,
}

/// Ends a search at its time limit, or on Ctrl-C.
struct Clock {
    start: Instant,
    seconds: f64,
    interruption: OnceLock<PyErr>,
}

impl Watch for Clock {
    fn go_on(&self) -> bool {
        self.start.elapsed().as_secs_f64() < self.seconds && self.interruption.get().is_none()
    }

    fn searched(&self, _poses: usize) {
        if let Err(error) = Python::attach(|python| python.check_signals()) {
            _ = self.interruption.set(error);
        }
    }
}

impl Request {
    /// Each keyframe's time and pose, given every body's pose.
    pub(crate) fn plan(
        &self,
        scene: &Scene,
        poses: impl Iterator<Item = Pose>,
    ) -> PyResult<Vec<Vec<f64>>> {
        if !((0.0..=100.0).contains(&self.min_clearance) && self.seconds > 0.0) {
            return Err(refused(
                "give `min_clearance` from 0 to 100, and `seconds` above 0",
            ));
        }
        let checked = |pose| checked_pose(pose).map_err(|it| refused(it.message));
        let mut assembly = assembly_of(scene);
        for (part, pose) in assembly.parts.values_mut().zip(poses) {
            part.pose = checked(pose)?;
        }
        let clock = Clock {
            start: Instant::now(),
            seconds: self.seconds,
            interruption: OnceLock::new(),
        };
        let planner = Planner::new(&assembly, self.min_clearance, self.seed, &clock);
        let found = planner.find(&[self.slot], self.goal.map(checked).transpose()?);
        let seconds = clock.start.elapsed().as_secs_f64();
        clock.interruption.into_inner().map_or(Ok(()), Err)?;
        let step = found.map_err(|it| NoWayFound::new_err(explain(&assembly, &it, seconds)))?;
        let rows = step
            .keyframes
            .iter()
            .map(|(time, pose)| [&[*time][..], &pose_row(plain_pose(pose))].concat());
        Ok(rows.collect())
    }
}
