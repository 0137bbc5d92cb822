//! Writes the CSV table of each joint's state at each tick.

use std::io::{self, Write};

use tangere_engine::world::{JointId, World};

use crate::import::as_text;
use crate::scene::{AXES, Scene};

const HEADER: &str = "t,joint,axis,position,rate,effort,fx,fy,fz,tx,ty,tz";

pub struct JointRows<W: Write> {
    /// Each free axis, and each weld by itself.
    lines: Vec<(JointId, String, Option<usize>)>,
    rows: csv::Writer<W>,
}

impl<W: Write> JointRows<W> {
    pub fn new(scene: &Scene, out: W) -> io::Result<Self> {
        let mut lines = Vec::new();
        for (slot, joint) in scene.joints().iter().enumerate() {
            let axes = joint.model.freedoms().map(|(axis, _)| Some(axis));
            let axes = axes.chain(joint.model.is_weld().then_some(None));
            lines.extend(axes.map(|axis| (JointId(slot), as_text(&joint.name), axis)));
        }
        let mut rows = csv::WriterBuilder::new()
            .has_headers(false)
            .from_writer(out);
        rows.write_record(HEADER.split(','))?;
        Ok(Self { lines, rows })
    }

    pub fn write(&mut self, time: f64, world: &World) -> csv::Result<()> {
        for (id, label, axis) in &self.lines {
            let state = world.joint(*id).unwrap_or_default();
            let along = [state.positions, state.rates, state.efforts]
                .map(|it| axis.map_or(0.0, |axis| it[axis]));
            let load = [state.load.force, state.load.torque].map(<[f64; 3]>::from);
            self.rows
                .serialize((time, label, axis.map_or("", |axis| AXES[axis]), along, load))?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<W> {
        self.rows
            .into_inner()
            .map_err(csv::IntoInnerError::into_error)
    }
}
