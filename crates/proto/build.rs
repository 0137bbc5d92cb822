//! Generates the gRPC code from `proto/`, with no need for `protoc`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const ROOT: &str = "../../proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ROOT}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let files = fs::read_dir(format!("{ROOT}/tangere/v1"))?.map(|entry| entry.map(|it| it.path()));
    let mut files = files.collect::<Result<Vec<_>, _>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == "proto"));
    files.sort();
    let mut compiler = protox::Compiler::new([ROOT])?;
    compiler.include_source_info(true).open_files(files)?;
    let descriptors = out.join("descriptors.bin");
    fs::write(&descriptors, compiler.encode_file_descriptor_set())?;
    // The server's build script reads this as DEP_TANGERE_PROTO_DESCRIPTORS, to build the page.
    println!("cargo::metadata=descriptors={}", descriptors.display());

    // Each channel of a recording carries its schema, so that has only what it needs.
    let mut recorded = protox::Compiler::new([ROOT])?;
    (recorded.include_imports(true)).open_file("tangere/v1/recorded.proto")?;
    fs::write(
        out.join("recorded.bin"),
        recorded.encode_file_descriptor_set(),
    )?;
    tonic_prost_build::configure()
        .emit_rerun_if_changed(false)
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
