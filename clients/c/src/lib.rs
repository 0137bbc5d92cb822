//! Tangere's client, as a library for C. The comments on its public items become `tangere.h`.

#![allow(unsafe_code)]
#![allow(
    clippy::missing_safety_doc,
    reason = "each pointer is null, or is what its comment says"
)]

mod boundary;
mod device;
mod options;
mod scene;
mod values;

#[cfg(test)]
mod tests {
    #[test]
    fn the_header_is_current() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let config = cbindgen::Config::from_root_or_default(root);
        let builder = cbindgen::Builder::new()
            .with_config(config)
            .with_src(root.join("src/lib.rs"));
        let (mut header, path) = (Vec::new(), root.join("tangere.h"));
        builder.generate().unwrap().write(&mut header);
        if std::env::var_os("TANGERE_WRITE_HEADER").is_some() {
            std::fs::write(&path, &header).unwrap();
        }
        assert!(
            std::fs::read(path).unwrap() == header,
            "set TANGERE_WRITE_HEADER=1, and run this again"
        );
    }
}
