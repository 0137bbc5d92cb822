//! Identifies this build of the engine, so that its stored state is read by no other.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let mut hasher = DefaultHasher::new();
    let mut files = vec![PathBuf::from("Cargo.toml")];
    list_sources("src".as_ref(), &mut files)?;
    files.sort();
    for file in files {
        println!("cargo::rerun-if-changed={}", file.display());
        (fs::read(&file)?, file).hash(&mut hasher);
    }
    let compiler = Command::new(env::var("RUSTC")?).arg("-vV").output()?;
    compiler.stdout.hash(&mut hasher);
    let settings = ["TARGET", "CARGO_CFG_TARGET_FEATURE", "CARGO_PKG_VERSION"];
    (settings.map(|name| env::var(name).ok())).hash(&mut hasher);
    println!("cargo::rustc-env=ENGINE_BUILD={:016x}", hasher.finish());
    Ok(())
}

/// Tests are left out, since they change nothing that is stored.
fn list_sources(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.file_stem().is_some_and(|name| name == "tests") => {}
            path if path.is_dir() => list_sources(&path, files)?,
            path => files.push(path),
        }
    }
    Ok(())
}
