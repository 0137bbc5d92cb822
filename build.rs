//! Embeds the example scenes and the workbench.

#[path = "workbench/embed.rs"]
mod embed;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut examples = Vec::new();
    for file in watched_files("config/scenes", "toml")? {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        examples.push((name.into_owned(), fs::read_to_string(file)?));
    }
    fs::write(out.join("examples.rs"), format!("&{examples:?}"))?;

    let descriptors = PathBuf::from(env::var("DEP_TANGERE_PROTO_DESCRIPTORS")?);
    println!("cargo::rerun-if-changed={}", descriptors.display());
    Ok(embed::workbench(&out, &descriptors)?)
}

/// The files in a folder that have this ending, in order.
fn watched_files(folder: impl AsRef<Path>, ending: &str) -> io::Result<Vec<PathBuf>> {
    println!("cargo::rerun-if-changed={}", folder.as_ref().display());
    let files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == ending));
    files.sort();
    Ok(files)
}
