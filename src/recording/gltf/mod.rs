//! Exports a recorded path as an animated glTF 2.0 file.

mod document;
mod flipbook;
mod track;

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, PI, TAU};
use std::io::{self, Write};

use serde_json::{Value, json};
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::{Rotation, Vector};
use tangere_proto::{Extreme, PathSummary};
use tangere_scene::import::Problem;

use self::document::Document;
use self::flipbook::Flipbook;
use self::track::Track;
use super::playback_scene::PlaybackScene;
use super::reader::Reader;
use super::surface::Surface;

/// About 256 MiB of them.
const MAX_KEYFRAMES: usize = 8 << 20;
/// The seconds between keyframes of bodies other than the part, which has one at every tick.
const OTHERS_INTERVAL: f32 = 1.0 / 60.0;

pub(super) struct Animation {
    part: String,
    tracks: BTreeMap<(u32, u64), Track>,
    tissue: Flipbook,
    began: Option<f64>,
    /// Since it began.
    seconds: f32,
    keyframes: usize,
}

impl Animation {
    pub(super) fn new(part: &str) -> Self {
        Self {
            part: part.to_owned(),
            tracks: BTreeMap::new(),
            tissue: Flipbook::default(),
            began: None,
            seconds: 0.0,
            keyframes: 0,
        }
    }

    /// Takes the next tick.
    pub(super) fn follow(&mut self, scene: &PlaybackScene) -> Result<(), Problem> {
        self.seconds = (scene.seconds - *self.began.get_or_insert(scene.seconds)) as f32;
        for body in scene.bodies.values() {
            let is_part = body.entry.name == self.part;
            let track = (self.tracks.entry(body.identity))
                .or_insert_with(|| Track::new(body, self.seconds));
            let interval = if is_part { 0.0 } else { OTHERS_INTERVAL };
            self.keyframes += track.follow(self.seconds, &body.pose, interval);
        }
        self.tissue.follow(self.seconds, scene.tissue.as_ref());
        match self.keyframes <= MAX_KEYFRAMES {
            true => Ok(()),
            false => Err(Problem::new(format!(
                "would make an animation of over {MAX_KEYFRAMES} keyframes; export it in parts \
                 of under {:.0} s, or as CSV",
                self.seconds
            ))),
        }
    }

    /// Writes a `.glb` file if `binary`, or else a `.gltf` file that needs no other.
    pub(super) fn write(
        self,
        reader: &Reader,
        summary: &PathSummary,
        binary: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut document = Document::default();
        let mut meshes = HashMap::new();
        let mut bodies = Vec::new();
        for track in self.tracks.into_values() {
            let (surface, is_part) = (track.entry.surface, track.entry.name == self.part);
            let mesh = *meshes.entry((surface, is_part)).or_insert_with(|| {
                add_mesh(
                    &mut document,
                    &reader.surfaces[&surface],
                    usize::from(is_part),
                )
            });
            bodies.push(track.add_to(&mut document, mesh, self.seconds, is_part));
        }
        bodies.extend(self.tissue.add_to(&mut document, 0));
        // glTF has y up, and the world z.
        let upright = [-FRAC_1_SQRT_2, 0.0, 0.0, FRAC_1_SQRT_2];
        let world = json!({ "name": "world", "rotation": upright, "children": bodies });
        let world = document.add("nodes", world);
        let material = |name: &str, colour: [f64; 4], blending: &str| {
            let finish =
                json!({ "baseColorFactor": colour, "metallicFactor": 0, "roughnessFactor": 0.6 });
            json!({ "name": name, "pbrMetallicRoughness": finish, "alphaMode": blending, "doubleSided": true })
        };
        document.add(
            "materials",
            material("surroundings", [0.6, 0.62, 0.66, 0.45], "BLEND"),
        );
        document.add(
            "materials",
            material("part", [0.9, 0.35, 0.05, 1.0], "OPAQUE"),
        );
        let extras = figures(summary, self.began.unwrap_or_default());
        document.add("scenes", json!({ "nodes": [world], "extras": extras }));
        document.write(&self.part, binary, out)
    }
}

/// With their times on the animation's clock.
fn figures(summary: &PathSummary, began: f64) -> Value {
    let extreme = |extreme: &Option<Extreme>| {
        let Extreme {
            value,
            seconds,
            other,
        } = extreme.as_ref()?;
        let mut figure = json!({ "value": value, "seconds": seconds - began });
        if !other.is_empty() {
            figure["other"] = json!(other);
        }
        Some(figure)
    };
    json!({
        "body": summary.body,
        "length": summary.length,
        "least_clearance": extreme(&summary.least_clearance),
        "peak_force": extreme(&summary.peak_force),
        "peak_contact_force": extreme(&summary.peak_contact_force),
    })
}

fn add_mesh(document: &mut Document, surface: &Surface, material: usize) -> usize {
    let rounded = (surface.rounding > 0.0).then(|| rounded(surface));
    let mesh = rounded.as_ref().unwrap_or(&surface.mesh);
    let vertices = Vec::from_iter(
        mesh.vertices
            .iter()
            .map(|it| <[f32; 3]>::from(it.cast::<f32>())),
    );
    document.mesh(&vertices, mesh.triangles.as_flattened(), material)
}

/// A sphere is stored as a triangle collapsed to a point, and a capsule as one collapsed to a
/// segment. Any other triangle is drawn without its rounding.
fn rounded(surface: &Surface) -> TriangleMesh {
    const SIDES: u32 = 32;
    const RINGS: u32 = 8;
    let mut mesh = TriangleMesh::default();
    for [a, b, c] in surface.mesh.faces() {
        let first = mesh.vertices.len() as u32;
        if a != b && b != c && c != a {
            mesh.vertices.extend([a, b, c]);
            mesh.triangles.push([first, first + 1, first + 2]);
            continue;
        }
        let ends = [a, if a == b { c } else { b }];
        let turn = Rotation::rotation_between(&Vector::z(), &(ends[1] - ends[0]));
        let turn = turn.unwrap_or_else(|| Rotation::from_scaled_axis(Vector::x() * PI));
        for (half, end) in (0..).zip(ends) {
            for ring in 0..=RINGS {
                let latitude =
                    FRAC_PI_2 * (f64::from(half - 1) + f64::from(ring) / f64::from(RINGS));
                mesh.vertices.extend((0..SIDES).map(|side| {
                    let (y, x) = (TAU * f64::from(side) / f64::from(SIDES)).sin_cos();
                    let outward =
                        Vector::new(x, y, 0.0) * latitude.cos() + Vector::z() * latitude.sin();
                    end + turn * outward * surface.rounding
                }));
            }
        }
        for corner in 0..(2 * RINGS + 1) * SIDES {
            let next = corner - corner % SIDES + (corner + 1) % SIDES;
            let [a, b, c, d] = [corner, next, next + SIDES, corner + SIDES].map(|it| first + it);
            mesh.triangles.extend([[a, b, c], [a, c, d]]);
        }
    }
    mesh
}
