//! A simulation, for Python. The interpreter's lock is released for whatever takes time.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use tangere::{BodyHandle, Pose, ToolHandle};
use tangere_engine::world::{BodyId, JointId};
use tangere_scene::simulation::plain_pose;

use crate::plan;
use crate::scene::Scene;
use crate::values::{Array, Given, array, numbers, pose_row, read_pose, refused, wrench_row};

/// A long run looks for Ctrl-C after this many ticks.
const TICKS_PER_LOOK: usize = 256;

#[pyclass(frozen, module = "tangere.simulation")]
pub(crate) struct SavedState(tangere::SavedState);

#[pyclass(module = "tangere.simulation")]
pub(crate) struct Simulation {
    scene: Arc<tangere::Scene>,
    inner: Box<tangere::Simulation>,
    /// The ticks so far that ran out of their budget.
    #[pyo3(get)]
    exhausted_ticks: u64,
}

impl Simulation {
    fn tool(&self, name: Option<&str>) -> PyResult<ToolHandle> {
        match (name, self.scene.tools().len()) {
            (Some(name), _) => self.inner.tool(name).map_err(refused),
            (None, 1) => Ok(ToolHandle(0)),
            (None, count) => Err(refused(format!(
                "the scene has {count} tools; name one with `tool`"
            ))),
        }
    }

    fn body(&self, name: &str) -> PyResult<BodyHandle> {
        self.inner.body(name).map_err(refused)
    }

    /// As in a trace, a position alone goes with the body's starting orientation.
    fn hand(&self, body: BodyId, row: &[f64]) -> PyResult<Pose> {
        read_pose(
            row,
            plain_pose(&self.scene.bodies()[body.0].pose).orientation,
        )
    }

    fn lead(&mut self, tool: ToolHandle, row: &[f64]) -> PyResult<()> {
        let hand = self.hand(self.scene.tools()[tool.0].body, row)?;
        self.inner.set_hand(tool, hand).map_err(refused)
    }

    fn tick(&mut self) {
        self.exhausted_ticks += u64::from(self.inner.step().exhausted);
    }

    fn all_poses(&self) -> impl Iterator<Item = Pose> {
        (0..self.scene.bodies().len()).map(|slot| self.inner.pose(BodyHandle(BodyId(slot))))
    }
}

#[pymethods]
impl Simulation {
    #[new]
    #[pyo3(signature = (scene, rate = 1000.0))]
    fn new(python: Python, scene: &Scene, rate: f64) -> PyResult<Self> {
        let inner = python.detach(|| tangere::Simulation::with_rate(&scene.0, rate).map(Box::new));
        Ok(Self {
            scene: scene.0.clone(),
            inner: inner.map_err(refused)?,
            exhausted_ticks: 0,
        })
    }

    #[pyo3(signature = (pose, tool = None))]
    fn set_hand(&mut self, pose: Given, tool: Option<&str>) -> PyResult<()> {
        self.lead(self.tool(tool)?, &numbers(&pose))
    }

    #[pyo3(signature = (opening, tool = None))]
    fn set_opening(&mut self, opening: f64, tool: Option<&str>) -> PyResult<()> {
        let tool = self.tool(tool)?;
        self.inner.set_opening(tool, opening).map_err(refused)
    }

    #[pyo3(signature = (tool = None))]
    fn release(&mut self, tool: Option<&str>) -> PyResult<()> {
        self.tool(tool).map(|tool| self.inner.release(tool))
    }

    fn take(&mut self, body: &str, pose: Given) -> PyResult<()> {
        let body = self.body(body)?;
        let hand = self.hand(body.0, &numbers(&pose))?;
        self.inner.take(body, hand).map_err(refused)
    }

    fn let_go(&mut self) {
        self.inner.let_go();
    }

    #[pyo3(signature = (ticks = 1))]
    fn step(&mut self, python: Python, ticks: usize) -> PyResult<()> {
        (0..ticks).step_by(TICKS_PER_LOOK).try_for_each(|done| {
            python.detach(|| (0..TICKS_PER_LOOK.min(ticks - done)).for_each(|_| self.tick()));
            python.check_signals()
        })
    }

    #[pyo3(signature = (hands, tool = None))]
    fn run<'py>(
        &mut self,
        python: Python<'py>,
        hands: Given,
        tool: Option<&str>,
    ) -> PyResult<(Array<'py>, Array<'py>)> {
        let &[ticks, width @ (3 | 7)] = hands.as_array().shape() else {
            return Err(refused(
                "give `hands` a row of 3 or 7 numbers for each tick",
            ));
        };
        let (tool, hands) = (self.tool(tool)?, numbers(&hands));
        let body = BodyHandle(self.scene.tools()[tool.0].body);
        let (mut poses, mut wrenches) = (Vec::new(), Vec::new());
        for rows in hands.chunks(TICKS_PER_LOOK * width) {
            python.detach(|| {
                rows.chunks(width).try_for_each(|row| {
                    self.lead(tool, row)?;
                    self.tick();
                    poses.extend(pose_row(self.inner.pose(body)));
                    wrenches.extend(wrench_row(self.inner.wrench(tool)));
                    PyResult::Ok(())
                })
            })?;
            python.check_signals()?;
        }
        Ok((
            array(python, poses, &[ticks, 7])?,
            array(python, wrenches, &[ticks, 6])?,
        ))
    }

    #[getter]
    fn time(&self) -> f64 {
        self.inner.time()
    }

    #[getter]
    fn rate(&self) -> f64 {
        self.inner.rate()
    }

    fn pose<'py>(&self, python: Python<'py>, body: &str) -> PyResult<Array<'py>> {
        array(
            python,
            pose_row(self.inner.pose(self.body(body)?)).into(),
            &[7],
        )
    }

    fn poses<'py>(&self, python: Python<'py>) -> PyResult<Array<'py>> {
        array(
            python,
            self.all_poses().flat_map(pose_row).collect(),
            &[self.scene.bodies().len(), 7],
        )
    }

    fn velocity<'py>(&self, python: Python<'py>, body: &str) -> PyResult<Array<'py>> {
        let velocity = self.inner.velocity(self.body(body)?);
        array(python, [velocity.linear, velocity.angular].concat(), &[6])
    }

    fn contacts(&self, body: &str) -> PyResult<u32> {
        Ok(self.inner.contacts(self.body(body)?))
    }

    #[pyo3(signature = (tool = None))]
    fn wrench<'py>(&self, python: Python<'py>, tool: Option<&str>) -> PyResult<Array<'py>> {
        array(
            python,
            wrench_row(self.inner.wrench(self.tool(tool)?)).into(),
            &[6],
        )
    }

    fn joints<'py>(&self, python: Python<'py>) -> PyResult<BTreeMap<&str, Array<'py>>> {
        let all = self.scene.joints().iter().enumerate().map(|(slot, joint)| {
            let state = self.inner.world().joint(JointId(slot)).unwrap_or_default();
            let positions = Vec::from_iter(
                joint
                    .model
                    .freedoms()
                    .map(|(axis, _)| state.positions[axis]),
            );
            let shape = [positions.len()];
            Ok((joint.name.as_str(), array(python, positions, &shape)?))
        });
        all.collect()
    }

    fn save(&self, python: Python) -> SavedState {
        SavedState(python.detach(|| self.inner.save()))
    }

    fn restore(&mut self, python: Python, state: &SavedState) -> PyResult<()> {
        python
            .detach(|| self.inner.restore(&state.0))
            .map_err(refused)
    }

    #[pyo3(signature = (body, to = None, *, min_clearance = 0.0, seconds = 60.0, seed = 0))]
    fn plan<'py>(
        &self,
        python: Python<'py>,
        body: &str,
        to: Option<Given>,
        min_clearance: f64,
        seconds: f64,
        seed: u64,
    ) -> PyResult<Array<'py>> {
        let body = self.body(body)?;
        let goal = to
            .map(|it| read_pose(&numbers(&it), self.inner.pose(body).orientation))
            .transpose()?;
        let request = plan::Request {
            slot: body.0.0,
            goal,
            min_clearance,
            seconds,
            seed,
        };
        let rows = python.detach(|| request.plan(&self.scene, self.all_poses()))?;
        array(python, rows.concat(), &[rows.len(), 8])
    }
}
