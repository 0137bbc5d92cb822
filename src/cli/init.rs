//! `tangere init`: a first scene for some mesh files.

use std::io::Write;
use std::path::{Path, PathBuf};

use tangere_scene::import::{Problem, StagedFile, Units, is_mesh_file, unknown};
use tangere_scene::scene::{SCHEMA, Starter};

use super::Failure;
use super::simulate::warn;

/// Written beside the scene, for its editor.
const SCHEMA_FILE: &str = "tangere-scene.schema.json";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Mesh files. Each named part becomes a fixed body, where its file places it.
    #[arg(required = true, value_name = "FILE")]
    meshes: Vec<PathBuf>,
    /// The scene to write. A JSON Schema for editors goes beside it.
    #[arg(long, short, value_name = "SCENE", default_value = "scene.toml")]
    output: PathBuf,
    /// The unit of every file: m, cm, mm, um, in or ft [default: each file's own, or else a guess].
    #[arg(long, value_name = "UNIT", value_parser = units)]
    units: Option<Units>,
    /// Make each file one body, whatever its parts.
    #[arg(long)]
    whole: bool,
    /// Free every part but the largest, with the fits that it is drawn with. Each stays where it
    /// is left until a hand takes it.
    #[arg(long)]
    take_apart: bool,
    /// Replace the scene if it exists.
    #[arg(long)]
    force: bool,
}

fn units(word: &str) -> Result<Units, String> {
    let found = (Units::NAMES.iter()).find(|(name, _)| name.eq_ignore_ascii_case(word));
    let names = Units::NAMES.map(|(name, _)| name);
    found
        .map(|it| it.1)
        .ok_or_else(|| unknown("unit", word, names))
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let &Arguments {
        ref meshes,
        ref output,
        units,
        whole,
        take_apart,
        force,
    } = arguments;
    let refuse = |message| Err(Problem::new(message).in_file(output).into());
    if is_mesh_file(output) {
        return refuse("is a name for a mesh; give --output one that ends in .toml");
    }
    if output.exists() && !output.is_file() {
        return refuse("is not a plain file; choose another --output");
    }
    if output.exists() && !force {
        return refuse("exists already; choose another --output, or replace it with --force");
    }
    let (text, scene) = Starter {
        units,
        whole,
        take_apart,
    }
    .write(meshes, output)?;
    write(&output.with_file_name(SCHEMA_FILE), SCHEMA)?;
    write(output, &format!("#:schema ./{SCHEMA_FILE}\n{text}"))?;
    scene.warnings().iter().for_each(|warning| warn(warning));
    let (bodies, output) = (scene.bodies().len(), output.display());
    let contents = match take_apart {
        true => format!(
            "{bodies} part(s) and {} fit(s)",
            scene.model().fits.iter().count()
        ),
        false => format!("{} part(s) and the tool `probe`", bodies - 1),
    };
    super::print(&format!(
        "wrote {output}, with {contents}; run it with `tangere serve {output}`"
    ))
}

fn write(path: &Path, text: &str) -> Result<(), Failure> {
    let refuse = |error| {
        Problem::new(format!(
            "cannot be written: {error}; choose another --output"
        ))
        .in_file(path)
    };
    let mut file = StagedFile::create(path).map_err(refuse)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.commit());
    written.map_err(|error| Failure::other(refuse(error)))
}
