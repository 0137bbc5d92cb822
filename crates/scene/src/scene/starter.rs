//! Writes the first scene of `tangere init`: the parts of some mesh files, either fixed beside a
//! probe or loose to be taken apart.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::Vector;
use tangere_engine::world::MAX_BODIES;

use super::assembly::surface_test;
use super::common::check_name;
use super::compile::Scene;
use super::description::VERSION;
use super::library::Library;
use super::surface::{file_size, joined};
use crate::import::{
    InputError, MeshFile, Problem, Units, likely_units, read_instances, read_mesh,
};

const PROBE: &str = "probe";
/// The probe's radius, as a share of the longest side of all the parts.
const PROBE_SIZE: f64 = 0.02;

const OPENING: &str = "\
# Lengths are in metres, and z is up. Try it with `tangere check` and `tangere serve`.
version = VERSION

# For every body that gives none:
# friction = 0.3
# density = 7850   # kg/m³
";
const INTERFERENCE: &str = "
# Parts start as they are drawn. If some overlap by design, as a bolt does its tapped hole:
# max_interference = 0.001   # Take an overlap up to this deep for a fit.
";
const FREE: &str =
    "# motion = \"dynamic\"   # Free it. To hold it, name it as a [[tool]]'s `body`.\n";

/// How mesh files become a scene.
#[derive(Clone, Copy, Default)]
pub struct Starter {
    /// Overrides what the files declare, and any guess.
    pub units: Option<Units>,
    /// Whether each file is one body, whatever its parts.
    pub whole: bool,
    /// Whether all but the largest body are loose, with the fits that they are drawn with.
    pub take_apart: bool,
}

/// A scene's text as it grows.
struct Page {
    text: String,
    names: HashSet<String>,
    bounds: [Vector; 2],
    doubts: Vec<String>,
}

/// How the bodies of one file can move.
#[derive(Clone, Copy, PartialEq)]
enum Freedom {
    Fixed,
    /// All but the part with this index.
    Loose(Option<usize>),
}

const LOOSE: &str =
    "motion = \"dynamic\"\nstays = true   # Where it is left, until a hand takes it.\n";

impl Starter {
    /// The text for a scene file at `path`, and the scene that it loads as.
    pub fn write(self, meshes: &[PathBuf], path: &Path) -> Result<(String, Scene), InputError> {
        let files = meshes.iter().map(|mesh| match self.whole {
            true => read_mesh(mesh),
            false => read_instances(mesh, None),
        });
        let files = files.collect::<Result<Vec<_>, _>>()?;
        // Files that come together share a unit, and the largest shows it best.
        let undeclared = files.iter().filter(|file| file.units.is_none());
        let declared = |file: &MeshFile| Some(file.units?.to_metres(file_size(file)));
        let rest = files.iter().filter_map(declared).fold(0.0, f64::max);
        let guess = likely_units(undeclared.map(file_size).fold(0.0, f64::max), rest);
        let parts: usize = files.iter().map(|file| file.parts.len()).sum();
        let whole = self.whole || parts >= MAX_BODIES;

        let mut page = Page {
            text: String::new(),
            names: HashSet::from([PROBE.to_owned()]),
            bounds: NOWHERE,
            doubts: Vec::new(),
        };
        if whole != self.whole {
            let doubt =
                format!("{parts} parts are more than a scene holds, so each file is one body");
            page.doubts.push(doubt);
        }
        let unit = |file: &MeshFile| self.units.or(file.units).unwrap_or(guess);
        let largest = largest(&files, whole, unit);
        let mut library = Library::default();
        for (index, (mesh, file)) in meshes.iter().zip(files).enumerate() {
            let (units, line) = self.units_of(mesh, &file, guess, &mut page.doubts);
            let source = format!("mesh = {}\n{line}", text(&relative(mesh, path)?));
            let freedom = match self.take_apart {
                true => Freedom::Loose((largest.0 == index).then_some(largest.1)),
                false => Freedom::Fixed,
            };
            page.add_file((mesh, &file), units, &source, whole, freedom);
            library.lend(mesh, file);
        }
        let opening = OPENING.replace("VERSION", &VERSION.to_string());
        let built = if self.take_apart {
            with_fits(&opening, &page.text, path, library)
        } else {
            page.add_probe();
            let text = format!("{opening}{INTERFERENCE}{}", page.text);
            Scene::build(&text, path, library).map(|scene| (text, scene))
        };
        // The text is in no file yet, so a line would mislead.
        let (text, mut scene) = built.map_err(|problem| Problem::new(problem.message))?;
        scene.bodies.iter_mut().for_each(|body| body.line = None);
        scene.doubts.extend(page.doubts);
        Ok((text, scene))
    }

    /// A file's unit, and the line that states it.
    fn units_of(
        self,
        mesh: &Path,
        file: &MeshFile,
        guess: Units,
        doubts: &mut Vec<String>,
    ) -> (Units, String) {
        let units = self.units.or(file.units).unwrap_or(guess);
        let name = units.name();
        let line = match (self.units, file.units) {
            (Some(_), _) => format!("units = \"{name}\"\n"),
            (None, Some(_)) => format!("# units = \"{name}\"   # As the file declares.\n"),
            (None, None) => {
                let doubt = Problem::new(format!(
                    "declares no unit, so `{name}` is guessed, which makes it {} m long; \
                     if that is wrong, use `tangere init --units`",
                    rounded(units.to_metres(file_size(file)), 3)
                ));
                doubts.push(doubt.in_file(mesh).to_string());
                format!("units = \"{name}\"   # A guess: the file declares none.\n")
            }
        };
        (units, line)
    }
}

/// The file and the part with the largest box.
fn largest(files: &[MeshFile], whole: bool, unit: impl Fn(&MeshFile) -> Units) -> (usize, usize) {
    let sizes = files.iter().enumerate().flat_map(|(index, file)| {
        let metres = unit(file).to_metres(1.0);
        file.parts.iter().enumerate().map(move |(at, part)| {
            let [low, high] = part.bounds();
            let size = if whole {
                file_size(file)
            } else {
                (high - low).norm()
            };
            (size * metres, (index, at))
        })
    });
    let most = sizes.reduce(|most, it| if it.0 > most.0 { it } else { most });
    most.unwrap_or_default().1
}

/// Builds the `tables` with the least `max_interference` that takes every fit. Pairs that cross
/// and are no fit are ignored until they part.
fn with_fits(
    opening: &str,
    tables: &str,
    path: &Path,
    mut library: Library,
) -> Result<(String, Scene), Problem> {
    let (mut interference, mut ignored) = (0.0_f64, String::new());
    loop {
        let text = format!(
            "{opening}\n# The deepest overlap that is taken for a fit. `tangere check` lists them.\n\
             max_interference = {interference:?}\n{tables}{ignored}"
        );
        let scene = Scene::build(&text, path, std::mem::take(&mut library))?;
        let refused = scene.refused_pairs();
        if refused.is_empty() {
            return Ok((text, scene));
        }
        let is_first = interference == 0.0 && ignored.is_empty();
        for (pair, overlap) in refused {
            match overlap.filter(|_| is_first) {
                Some(overlap) => interference = interference.max(overlap.interference()),
                None => {
                    let [first, second] = pair.map(|slot| self::text(&scene.bodies[slot].name));
                    ignored += &format!(
                        "\n# These are drawn crossing, and are no fit.\n[[ignore]]\nbodies = [{first}, {second}]\n"
                    );
                }
            }
        }
    }
}

const NOWHERE: [Vector; 2] = [
    Vector::new(f64::MAX, f64::MAX, f64::MAX),
    Vector::new(f64::MIN, f64::MIN, f64::MIN),
];

impl Page {
    fn add_file(
        &mut self,
        (mesh, file): (&Path, &MeshFile),
        units: Units,
        source: &str,
        whole: bool,
        freedom: Freedom,
    ) {
        let stem = mesh.file_stem().unwrap_or_default().to_string_lossy();
        let in_world = |corners: [Vector; 2]| {
            let mut ends = TriangleMesh {
                vertices: corners.into(),
                triangles: Vec::new(),
            };
            file.up.stand(&mut ends);
            let [a, b] = [0, 1].map(|end| ends.vertices[end].map(|it| units.to_metres(it)));
            [a.inf(&b), a.sup(&b)]
        };
        let mut is_surface = surface_test(units.to_metres(1.0));
        let parts = Vec::from_iter(file.parts.iter().filter(|part| is_surface(part)));
        let bounds = parts.iter().map(|part| in_world(part.bounds()));
        let [low, high] = bounds.fold(NOWHERE, joined);
        self.bounds = joined(self.bounds, [low, high]);
        let hint = if self.names.len() == 1 && freedom == Freedom::Fixed {
            FREE
        } else {
            ""
        };
        if whole || parts.len() < 2 {
            let name = text(&self.new_name(&stem, &HashSet::new()));
            self.text += &format!("\n[[body]]\nname = {name}\n{source}{hint}");
            if freedom == Freedom::Loose(None) {
                // A hand takes a body by its origin, which should be in its middle.
                let middle = list(&((low + high) / 2.0), (high - low).max());
                self.text += &format!("origin = {middle}\nposition = {middle}\n{LOOSE}");
            }
            return;
        }
        self.text += &format!(
            "\n# A body for each of its {} parts.\n[[assembly]]\n{source}",
            parts.len()
        );
        if let Freedom::Loose(fixed) = freedom {
            self.text += LOOSE;
            self.text.extend(fixed.map(|at| {
                let name = text(&file.parts[at].name);
                format!("\n[[assembly.except]]\npart = {name}\nmotion = \"static\"\n")
            }));
        }
        let own = HashSet::from_iter(file.parts.iter().map(|part| part.name.as_str()));
        for part in &parts {
            if !self.names.insert(part.name.clone()) {
                let name = text(&self.new_name(&part.name, &own));
                self.text += &format!(
                    "\n[[assembly.except]]\npart = {}\nname = {name}\n",
                    text(&part.name)
                );
            }
        }
        if !hint.is_empty() {
            self.text += &format!(
                "\n# [[assembly.except]]\n# part = {}   # Or a sub-assembly, or a pattern such as \"bolt*\".\n{hint}",
                text(&parts[0].name)
            );
        }
    }

    /// A name for a body that is neither in use nor `reserved`.
    fn new_name(&mut self, name: &str, reserved: &HashSet<&str>) -> String {
        let short = String::from_iter(name.chars().take(100));
        let plain = Some(short.trim())
            .filter(|it| check_name(it).is_ok())
            .unwrap_or("part");
        let (mut name, mut count) = (plain.to_owned(), 1);
        while reserved.contains(&*name) || !self.names.insert(name.clone()) {
            count += 1;
            name = format!("{plain}-{count}");
        }
        name
    }

    fn add_probe(&mut self) {
        let [low, high] = if self.bounds == NOWHERE {
            Default::default()
        } else {
            self.bounds
        };
        let radius = rounded(PROBE_SIZE * (high - low).max(), 1).max(1e-5);
        let mut above = (low + high) / 2.0;
        above.z = high.z + 3.0 * radius;
        self.text += &format!(
            "\n# A ball that starts above the middle of the parts.
[[body]]
name = \"{PROBE}\"
shape = {{ type = \"sphere\", radius = {radius} }}
motion = \"dynamic\"
position = {}

# What a device attaches to. Its gains are derived unless they are given.
[[tool]]
name = \"{PROBE}\"
body = \"{PROBE}\"
order = \"first\"   # No weight or inertia. With \"second\" it has both.
",
            list(&above, radius),
        );
    }
}

fn text(words: &str) -> String {
    toml::Value::from(words).to_string()
}

fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.0$e}", digits - 1)
        .parse()
        .unwrap_or(number)
}

/// A point, with no more digits than suit a thing of this size.
fn list(point: &Vector, size: f64) -> String {
    let steps = 10_f64.powi(3 - size.log10().floor().clamp(-9.0, 3.0) as i32);
    // Adding zero turns -0 into 0.
    let point = point.map(|length| (length * steps).round() / steps + 0.0);
    format!("[{}, {}, {}]", point.x, point.y, point.z)
}

/// The way to a mesh from the folder of a scene file, so that the two can be moved together.
fn relative(mesh: &Path, scene: &Path) -> Result<String, InputError> {
    let folder = |file: &Path| {
        let found = std::path::absolute(file).and_then(|it| it.with_file_name(".").canonicalize());
        found.map_err(|error| {
            Problem::new(format!("has no folder: {error}; check the path")).in_file(file)
        })
    };
    let (from, to) = (
        folder(scene)?,
        folder(mesh)?.join(mesh.file_name().unwrap_or_default()),
    );
    let shared = (from.components().zip(to.components()))
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way = match shared {
        // With only the root in common, they are unlikely to move together.
        ..=1 => to,
        _ => up.chain(to.components().skip(shared)).collect(),
    };
    let unnamed = || Problem::new("has a path that is not Unicode; rename it").in_file(mesh);
    way.to_str().map(str::to_owned).ok_or_else(unnamed)
}
