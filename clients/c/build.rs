//! On macOS a library otherwise names the folder that it was built in.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|it| it == "macos") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libtangere_c.dylib");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
