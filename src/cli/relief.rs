//! `tangere relief`: photographs in, a mesh and two maps out.

use std::path::{Path, PathBuf};

use tangere_relief::{Map, MeshOptions, Relief, Specification};
use tangere_scene::import::{MAX_TRIANGLES, Problem, write_obj, write_stl};

use super::simulate::{create, warn};
use super::{Failure, between, print, unwritten};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The specification (TOML): the photographs, their lamps and the width that they show.
    #[arg(value_name = "SPEC.toml")]
    specification: PathBuf,
    /// Where to write the mesh, in metres: .stl or .obj. OUT.normals.png and OUT.quality.png go
    /// beside it.
    #[arg(long, short, value_name = "OUT.stl")]
    output: PathBuf,
    /// The most triangles that the mesh may have, those of a base included.
    #[arg(long, value_name = "N", default_value_t = 200_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(100..=MAX_TRIANGLES as i64))]
    triangles: u32,
    /// Close the mesh with walls and a flat base, this far below its lowest point.
    #[arg(long, value_name = "METRES")]
    #[arg(value_parser = between(1e-6, 10.0), allow_negative_numbers = true)]
    base: Option<f64>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let output = &arguments.output;
    let is_obj = is_obj(output)?;
    let specification = Specification::load(&arguments.specification)?;
    let paths = [
        output.clone(),
        output.with_extension("normals.png"),
        output.with_extension("quality.png"),
    ];
    let [mesh, normals, quality] =
        (paths.each_ref()).map(|path| create(path, "--output", specification.files()));
    let mut files = [mesh?, normals?, quality?];
    let mesh_options = MeshOptions {
        triangles: arguments.triangles as usize,
        base: arguments.base,
    };
    let relief = Relief::new(&specification, mesh_options)?;
    let written = [
        match is_obj {
            true => write_obj(&relief.mesh, &mut files[0]),
            false => write_stl(&relief.mesh, &mut files[0]),
        },
        relief.write_map(Map::Normals, &mut files[1]),
        relief.write_map(Map::Quality, &mut files[2]),
    ];
    for (result, path) in written.into_iter().zip(&paths) {
        result.map_err(|error| unwritten(path, &error))?;
    }
    for (file, path) in files.into_iter().zip(&paths) {
        file.commit().map_err(|error| unwritten(path, &error))?;
    }
    relief.warnings.iter().for_each(|warning| warn(warning));
    let mut rows = relief.summary();
    let names = paths.map(|path| path.display().to_string());
    rows.push(("wrote".to_owned(), names.join(", ")));
    print(&Vec::from_iter(rows.iter().map(|(label, text)| format!("{label:13}{text}"))).join("\n"))
}

fn is_obj(output: &Path) -> Result<bool, Failure> {
    let ending = (output.extension()).map(|it| it.to_string_lossy().to_lowercase());
    match ending.as_deref() {
        Some("stl") => Ok(false),
        Some("obj") => Ok(true),
        _ => {
            let advice = "is no kind of file that a relief can be; end --output in .stl or .obj";
            Err(Problem::new(advice).in_file(output).into())
        }
    }
}
