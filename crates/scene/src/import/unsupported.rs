//! Recognises file formats that are not read, and advises how to convert them.

const FROM_CAD: &str = "export it as STEP from the program that wrote it";
const FROM_BLENDER: &str = "import it into Blender, and export it as glTF";

/// Extensions in lower case, what such a file is, and a way to convert it.
const FORMATS: [(&[&str], &str, &str); 15] = [
    (
        &["igs", "iges"],
        "an IGES file",
        "open it in FreeCAD or your CAD system, and export it as STEP",
    ),
    (
        &["jt"],
        "a JT file",
        "open it in NX, Solid Edge or CAD Exchanger, and export it as STEP or STL",
    ),
    (
        &["drc"],
        "a Draco file",
        "convert it with `draco_decoder -i IN.drc -o OUT.ply`",
    ),
    (
        &["wrl", "vrml", "wrz", "x3d"],
        "a VRML or X3D file",
        "open it in MeshLab, and export it as PLY or STL",
    ),
    (&["x_t", "x_b"], "a Parasolid file", FROM_CAD),
    (&["sat", "sab"], "an ACIS file", FROM_CAD),
    (&["sldprt", "sldasm"], "a SolidWorks file", FROM_CAD),
    (&["catpart", "catproduct"], "a CATIA file", FROM_CAD),
    (&["ipt", "iam", "f3d"], "an Autodesk file", FROM_CAD),
    (&["prt", "asm", "par"], "a CAD system's own file", FROM_CAD),
    (&["fcstd", "brep"], "a FreeCAD file", FROM_CAD),
    (&["3dm"], "a Rhino file", FROM_CAD),
    (&["fbx"], "an FBX file", FROM_BLENDER),
    (&["usd", "usda", "usdc", "usdz"], "a USD file", FROM_BLENDER),
    (
        &["gz", "stpz", "zae", "zip"],
        "a compressed file",
        "unpack it",
    ),
];

/// Names the format of a file with this extension, and a way to convert it.
pub(super) fn advice(extension: &str) -> Option<String> {
    let extension = extension.to_ascii_lowercase();
    let (_, kind, remedy) = (FORMATS.iter()).find(|(known, ..)| known.contains(&&*extension))?;
    Some(format!("is {kind}, which Tangere does not read; {remedy}"))
}

/// Says what a file is, if its first bytes show that it is not what its name claims.
pub(super) fn impostor(bytes: &[u8]) -> Option<String> {
    if bytes.is_empty() {
        Some("is empty; export or copy it again".into())
    } else if bytes.starts_with(b"version https://git-lfs") {
        Some("is only a Git LFS pointer; fetch the file with `git lfs pull`".into())
    } else if bytes.starts_with(b"#VRML") {
        advice("wrl")
    } else if bytes.starts_with(b"DRACO\x02") {
        advice("drc")
    } else if bytes.starts_with(b"\x1f\x8b\x08") {
        advice("gz")
    } else {
        None
    }
}
