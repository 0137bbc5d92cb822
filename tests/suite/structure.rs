//! The source keeps its shape: modules depend one way, the protocol explains itself, and the
//! manual's links resolve.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use prost::Message;
use prost_types::FileDescriptorSet;

/// Each crate's modules. A module may use those before it; Cargo keeps the crates in order.
const LAYERS: [(&str, &str); 4] = [
    (
        "crates/engine/src",
        "math geometry collision fitting dynamics haptics tissue world realtime",
    ),
    (
        "crates/scene/src",
        "memory cache kinematics import scene simulation",
    ),
    (
        "crates/study/src",
        "assembly timeline verdict envelope report plan",
    ),
    ("src", "threads study recording device server cli"),
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => (entries.flat_map(|entry| sources(&entry.unwrap().path()))).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The files of the modules below `folder`, other than tests, each with its path from there.
fn modules(folder: &Path) -> impl Iterator<Item = (Vec<String>, PathBuf)> {
    sources(folder).into_iter().filter_map(move |file| {
        let path = file.strip_prefix(folder).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_str().unwrap().to_owned());
        let names = Vec::from_iter(names.filter(|name| !["mod", "lib", "main"].contains(&&**name)));
        let is_test = names.iter().any(|name| name.starts_with("test"));
        (!is_test && !names.is_empty()).then_some((names, file))
    })
}

/// A file's code without its comments and its unit tests, which may use any module.
fn product(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    String::from_iter(
        product
            .lines()
            .flat_map(|line| [line.split("//").next().unwrap(), " "]),
    )
}

/// What code in `module`, `depth` modules below its crate's root, uses against the order.
fn upward_uses(layers: &str, module: &str, depth: usize, code: &str) -> Vec<String> {
    let rank = |module: &str| layers.split(' ').position(|layer| layer == module);
    let own = rank(module).unwrap_or_else(|| panic!("give `{module}` its place in LAYERS"));
    let roots = ["crate::".to_owned(), "super::".repeat(depth)];
    let paths = roots
        .iter()
        .flat_map(|root| code.split(root.as_str()).skip(1));
    let used = paths.filter_map(|path| path.split(|it: char| !it.is_alphabetic()).next());
    // What the root exports, and a group in braces, could hide any layer.
    let above = used.filter(|used| rank(used).is_none_or(|rank| rank > own));
    above.map(str::to_owned).collect()
}

#[test]
fn modules_depend_one_way() {
    let text = "use crate::math::Pose; use crate::world::World; super::super::realtime::run()";
    assert_eq!(
        upward_uses(LAYERS[0].1, "tissue", 2, text),
        ["world", "realtime"]
    );

    for (root, layers) in LAYERS {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
        for (names, file) in modules(&root) {
            let found = upward_uses(layers, &names[0], names.len(), &product(&file));
            assert!(found.is_empty(), "{} uses {found:?}", file.display());
        }
    }
}

/// The names that `code`, `depth` modules below the one at path `parent`, takes from that module.
fn names_from<'a>(parent: &str, depth: usize, code: &'a str) -> Vec<&'a str> {
    let roots = [parent.to_owned(), "super::".repeat(depth)];
    let starts = roots.iter().flat_map(|root| code.match_indices(root));
    let starts = starts.filter(|(at, _)| !code[..*at].ends_with("::"));
    let paths = starts.map(|(at, root)| &code[at + root.len()..]);
    let names = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(group) => Vec::from_iter(words(group.split('}').next().unwrap())),
        None => Vec::from_iter(words(path).take(1)),
    });
    names.collect()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|it| !it.is_empty())
}

/// Checks that the modules in `folder`, whose path is `parent`, can be put in an order in which
/// each uses only those before it; and likewise in the folders below.
fn check_order(folder: &Path, parent: &str) {
    let heads = [
        folder.join("mod.rs"),
        folder.join("lib.rs"),
        folder.with_extension("rs"),
    ];
    let head = String::from_iter(heads.iter().filter(|it| it.exists()).map(|it| product(it)));
    // What the parent imports from a child, its other children can name as the parent's.
    let imports = Vec::from_iter(head.split("use ").skip(1).map(|it| {
        Vec::from_iter(words(
            it.split(';').next().unwrap().trim_start_matches("self::"),
        ))
    }));
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for (names, file) in modules(folder) {
        let code = product(&file);
        let used = names_from(parent, names.len(), &code)
            .into_iter()
            .map(|name| {
                let import = imports
                    .iter()
                    .find(|it| it.iter().skip(1).any(|it| *it == name));
                import.map_or(name, |it| it[0]).to_owned()
            });
        uses.entry(names[0].clone())
            .or_default()
            .extend(used.filter(|it| *it != names[0]));
    }
    for name in uses.keys().filter(|name| folder.join(name).is_dir()) {
        check_order(&folder.join(name), &format!("{parent}{name}::"));
    }
    while !uses.is_empty() {
        let left = BTreeSet::from_iter(uses.keys().cloned());
        uses.values_mut().for_each(|used| *used = &*used & &left);
        uses.retain(|_, used| !used.is_empty());
        assert!(
            uses.len() < left.len(),
            "an import circle in {}: {uses:?}",
            folder.display()
        );
    }
}

#[test]
fn sibling_modules_form_no_circle() {
    let code = "use super::{A, b}; use super::super::C; crate::world::d::E";
    assert_eq!(
        names_from("crate::world::", 1, code),
        ["d", "A", "b", "super"]
    );

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates = fs::read_dir(root.join("crates"))
        .unwrap()
        .map(|it| it.unwrap().path());
    for package in crates.chain([root.to_owned()]) {
        check_order(&package.join("src"), "crate::");
    }
}

#[test]
fn every_field_of_the_protocol_has_a_comment_with_its_unit_and_frame() {
    let compiled = FileDescriptorSet::decode(tangere_proto::DESCRIPTORS);
    let mut fields = 0;
    for file in compiled.unwrap().file {
        // A path is the field numbers and indices that lead to an item in descriptor.proto.
        let comment = |path: &[usize], name: &str| {
            let mut places = file.source_code_info.iter().flat_map(|it| &it.location);
            let place = places.find(|it| it.path.iter().map(|&it| it as usize).eq(path.to_vec()));
            let text = place.unwrap().leading_comments().replace('\n', "");
            assert!(!text.is_empty(), "{name} in {} has no comment", file.name());
            text.to_lowercase()
        };
        for (index, service) in file.service.iter().enumerate() {
            for (inner, method) in service.method.iter().enumerate() {
                comment(&[6, index, 2, inner], method.name());
            }
        }
        for (index, enumeration) in file.enum_type.iter().enumerate() {
            for (inner, value) in enumeration.value.iter().enumerate() {
                comment(&[5, index, 2, inner], value.name());
            }
        }
        for (index, message) in file.message_type.iter().enumerate() {
            comment(&[4, index], message.name());
            for (inner, field) in message.field.iter().enumerate() {
                let text = comment(&[4, index, 2, inner], field.name());
                let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
                let unit = says(&[" in m", " in n", " in s", " in kg", " in hz", " in rad"])
                    || says(&[" in pa", "unit", "from 0 to 1"]);
                let frame = says(&["world", "frame", "axes"]);
                let sound = match field.type_name().rsplit('.').next().unwrap() {
                    "Vector3" => unit && frame,
                    "Pose" | "Twist" | "Wrench" => frame,
                    _ if ["Vector3", "Quaternion"].contains(&message.name()) => true,
                    _ => unit || field.r#type().as_str_name() != "TYPE_DOUBLE",
                };
                assert!(sound, "{}.{}:{text}", message.name(), field.name());
                fields += 1;
            }
        }
    }
    assert!(fields > 100);
}

/// A Markdown page's text outside its code blocks.
fn prose(page: &Path) -> String {
    let text =
        fs::read_to_string(page).unwrap_or_else(|_| panic!("{} is unreadable", page.display()));
    text.split("```").step_by(2).collect()
}

/// The targets of a page's relative links, as written.
fn links(page: &Path) -> Vec<String> {
    let text = prose(page);
    let targets = text
        .split("](")
        .skip(1)
        .filter_map(|it| it.split(')').next());
    let relative = targets.filter(|target| !target.contains("://"));
    relative.map(str::to_owned).collect()
}

/// Whether a page has a heading to which GitHub gives this anchor.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = prose(page);
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        let kept = words.replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "");
        kept.replace(' ', "-") == anchor
    })
}

#[test]
fn the_manuals_links_resolve_and_its_index_lists_every_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs");
    let mut pages = sources(&docs);
    pages.retain(|file| file.extension().is_some_and(|it| it == "md"));

    let index = docs.join("README.md");
    let listed = Vec::from_iter(links(&index).iter().map(|link| docs.join(link)));
    for page in pages.iter().filter(|page| **page != index) {
        assert!(listed.contains(page), "the index lacks {}", page.display());
    }

    pages.extend(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| root.join(name)));
    for page in &pages {
        for link in links(page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.parent().unwrap().join(file),
            };
            let resolves = target.exists() && (anchor.is_empty() || has_anchor(&target, anchor));
            assert!(resolves, "{} has a broken link: {link}", page.display());
        }
    }
}
