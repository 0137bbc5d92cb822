//! `tangere inspect`: what a mesh file holds, and what state it is in.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use tangere_engine::geometry::{Condition, TriangleMesh};
use tangere_engine::math::Vector;
use tangere_scene::import::values::Words;
use tangere_scene::import::{
    CHORD_TOLERANCES, MeshFile, Progress, Up, read_mesh_within, unit_doubt,
};

use super::{Failure, between};

const LISTED_PARTS: usize = 20;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// An STL, OBJ, PLY, OFF, glTF, GLB, COLLADA, 3MF, STEP, Gmsh or VTK file. Figures are in its own units
    /// and axes.
    mesh: PathBuf,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
    /// How far triangles may stray from the curved faces of a STEP file, in m [default: fine
    /// enough for fits].
    #[arg(long, value_name = "METRES")]
    #[arg(value_parser = between(CHORD_TOLERANCES[0], CHORD_TOLERANCES[1]))]
    chord_tolerance: Option<f64>,
}

#[derive(Serialize)]
struct Report {
    // As read.
    triangles: usize,
    tetrahedra: Option<usize>,
    area: f64,
    bounds_min: [f64; 3],
    bounds_max: [f64; 3],
    units: Option<&'static str>,
    up: &'static str,
    chord_tolerance_m: Option<f64>,
    parts: Vec<Part>,
    // As repaired.
    volume: Option<f64>,
    components: usize,
    open_edges: usize,
    branching_edges: usize,
    snapped_vertices: usize,
    degenerate_triangles: usize,
    duplicate_triangles: usize,
    flipped_triangles: usize,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Part {
    name: String,
    path: Vec<String>,
    triangles: usize,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let report = Report::of(read_mesh_within(
        &arguments.mesh,
        arguments.chord_tolerance,
    )?);
    super::print(&match arguments.json {
        true => serde_json::to_string(&report).map_err(Failure::other)?,
        false => report.text(),
    })
}

/// The state of a file that is mostly copies of closed solids, from one look at each.
fn of_instances(file: &MeshFile) -> Option<Condition> {
    let solids = HashMap::<_, _>::from_iter(
        file.parts
            .iter()
            .map(|it| (Arc::as_ptr(it.shared()), it.shared())),
    );
    let distinct: usize = solids.values().map(|mesh| mesh.triangles.len()).sum();
    (2 * distinct < file.triangles()).then_some(())?;
    let examine =
        |(key, mesh): (_, &Arc<TriangleMesh>)| (key, TriangleMesh::clone(mesh).repaired().1);
    let (found, mut sum) = (
        HashMap::<_, _>::from_iter(solids.into_iter().map(examine)),
        Condition::default(),
    );
    for part in &file.parts {
        let own = Some(found[&Arc::as_ptr(part.shared())]).filter(|it| it.open_edges == 0)?;
        *sum.volume.get_or_insert(0.0) += own.volume? * part.linear().determinant().abs();
        sum.snapped += own.snapped;
        sum.degenerate += own.degenerate;
        sum.duplicates += own.duplicates;
        sum.flipped += own.flipped;
        sum.branching_edges += own.branching_edges;
        sum.components += own.components;
    }
    Some(sum)
}

impl Report {
    fn of(mut file: MeshFile) -> Self {
        let parts = Vec::from_iter(file.parts.iter().map(|part| Part {
            name: part.name.clone(),
            path: part.path.clone(),
            triangles: part.triangles(),
        }));
        let (units, up, chord_tolerance_m) = (file.units, file.up, file.chord_tolerance);
        let tetrahedra = file.tetrahedra;
        let mut warnings = std::mem::take(&mut file.notes);
        let (triangles, mut area) = (file.triangles(), 0.0);
        let _progress = Progress::working("examining", triangles);
        let [mut low, mut high] = [f64::MAX, f64::MIN].map(Vector::repeat);
        for part in &file.parts {
            let mesh = part.clone().into_mesh();
            let [from, to] = mesh.bounds();
            (area, low, high) = (area + mesh.area(), low.inf(&from), high.sup(&to));
        }
        let condition = of_instances(&file).unwrap_or_else(|| file.into_mesh().repaired().1);
        warnings.extend(match condition.components {
            0 => Some("has no area, so no scene can use it".to_owned()),
            _ => unit_doubt((high - low).max(), units),
        });
        Self {
            triangles,
            tetrahedra,
            area,
            bounds_min: low.into(),
            bounds_max: high.into(),
            units: units.map(|units| units.name()),
            up: Up::WORDS[up as usize],
            chord_tolerance_m,
            parts,
            volume: condition.volume,
            components: condition.components,
            open_edges: condition.open_edges,
            branching_edges: condition.branching_edges,
            snapped_vertices: condition.snapped,
            degenerate_triangles: condition.degenerate,
            duplicate_triangles: condition.duplicates,
            flipped_triangles: condition.flipped,
            warnings,
        }
    }

    fn text(&self) -> String {
        // Single precision hides the noise that a binary STL's coordinates gain on widening.
        let number = |number: f64| format!("{:?}", number as f32);
        let point = |point: [f64; 3]| format!("[{}]", point.map(number).join(", "));
        let size = [0, 1, 2].map(|axis| self.bounds_max[axis] - self.bounds_min[axis]);
        let mut rows = vec![
            ("triangles", self.triangles.to_string()),
            ("units", self.units_text()),
            ("from", point(self.bounds_min)),
            ("to", point(self.bounds_max)),
            ("size", point(size)),
            ("area", number(self.area)),
            (
                "volume",
                match (self.volume, self.open_edges) {
                    (Some(volume), 0) => number(volume),
                    (Some(volume), _) => format!("about {}", number(volume)),
                    (None, _) => "none enclosed; it weighs as a thin shell".to_owned(),
                },
            ),
            ("components", self.components.to_string()),
            (
                "edges",
                format!(
                    "{} open, {} of more than two triangles",
                    self.open_edges, self.branching_edges
                ),
            ),
            ("repairs", self.repairs_text()),
        ];
        rows.extend(self.tetrahedra.map(|it| ("tetrahedra", it.to_string())));
        let meshed = |metres: f64| ("meshed", format!("to within {} mm", number(metres * 1e3)));
        rows.extend(self.chord_tolerance_m.map(meshed));
        for part in self.parts.iter().take(LISTED_PARTS) {
            rows.push((
                "part",
                match part.path.split_last() {
                    Some((_, within @ [_, ..])) => format!(
                        "{} ({} triangles), in {}",
                        part.name,
                        part.triangles,
                        within.join("/")
                    ),
                    _ => format!("{} ({} triangles)", part.name, part.triangles),
                },
            ));
        }
        if let more @ 1.. = self.parts.len().saturating_sub(LISTED_PARTS) {
            rows.push(("", format!("and {more} more, which --json lists")));
        }
        rows.extend(
            self.warnings
                .iter()
                .map(|it| ("warning", format!("it {it}"))),
        );
        Vec::from_iter(rows.iter().map(|(label, text)| format!("{label:11}{text}"))).join("\n")
    }

    fn units_text(&self) -> String {
        match self.units {
            Some(units) => format!("{units}, with {} up", self.up),
            None => "not declared".to_owned(),
        }
    }

    fn repairs_text(&self) -> String {
        let counts = [
            (self.snapped_vertices, "vertices snapped"),
            (self.degenerate_triangles, "degenerate dropped"),
            (self.duplicate_triangles, "duplicates dropped"),
            (self.flipped_triangles, "turned over"),
        ];
        let made = counts.iter().filter(|(count, _)| *count > 0);
        match Vec::from_iter(made.map(|(count, what)| format!("{count} {what}"))) {
            made if made.is_empty() => "none needed".to_owned(),
            made => made.join(", "),
        }
    }
}
