//! Hands the API's descriptors to maturin, which puts them in the wheel for `tangere.client`.

use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let descriptors = env::var("DEP_TANGERE_PROTO_DESCRIPTORS")?;
    println!("cargo::rerun-if-changed={descriptors}");
    fs::copy(descriptors, env::var("OUT_DIR")? + "/_wire.bin")?;
    Ok(())
}
