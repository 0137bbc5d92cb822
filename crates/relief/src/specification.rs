//! The keys of a relief's specification, and their checks.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use tangere_engine::math::Vector;
use tangere_scene::import::values::{FieldError, Number, Triple, Value, file_path, quantities};
use tangere_scene::import::{Format, InputError, Node, Problem, read_text, read_toml};

use super::reflectance::Reflectance;

const MAX_BYTES: u64 = 1 << 20;
/// A pixel's usable photographs are the bits of one word.
pub(super) const MAX_PHOTOS: usize = 64;

const FORMAT: Format = Format {
    noun: "specification",
    version: Some(1),
    lists: &[("photo", MAX_PHOTOS)],
    typed: &[],
};

quantities! {
    Width: 1e-5..=100.0, "m";
    Gamma: 0.2..=5.0, "";
    Albedo: 0.0..=1e6, "";
    Exponent: 0.0..=1e4, "";
    Pixel: 0.0..=1e5, "pixels";
    Radius: 8.0..=1e5, "pixels";
    Component: -1e6..=1e6, "";
    Strength: 1e-6..=1e6, "";
}

#[derive(Deserialize)]
struct SpecificationDef {
    /// The reader has checked it.
    #[serde(rename = "version")]
    _version: Option<f64>,
    width: Number<Width>,
    gamma: Option<Number<Gamma>>,
    reflectance: Option<ReflectanceDef>,
    mask: Option<String>,
    sphere: Option<SphereDef>,
    #[serde(default)]
    photo: Vec<PhotoDef>,
}

#[derive(Deserialize)]
#[serde(expecting = "a table such as { diffuse = 0.3, specular = 0.6, exponent = 3 }")]
struct ReflectanceDef {
    diffuse: Number<Albedo>,
    #[serde(default)]
    specular: Number<Albedo>,
    exponent: Option<Number<Exponent>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a table such as { centre = [320, 240], radius = 80 }")]
struct SphereDef {
    centre: [Number<Pixel>; 2],
    radius: Number<Radius>,
    #[serde(default)]
    mirror: bool,
}

#[derive(Deserialize)]
struct PhotoDef {
    file: String,
    light: Option<Triple<Component>>,
    strength: Option<Number<Strength>>,
    sphere_file: Option<String>,
}

/// A specification whose values are checked, but whose pictures are unread.
pub struct Specification {
    pub(super) path: PathBuf,
    /// Metres across the photographs.
    pub(super) width: f64,
    /// `None` for sRGB.
    pub(super) gamma: Option<f64>,
    pub(super) reflectance: Option<Reflectance>,
    pub(super) mask: Option<PathBuf>,
    pub(super) sphere: Option<Sphere>,
    pub(super) photos: Vec<Photo>,
}

pub(super) struct Photo {
    pub(super) line: usize,
    pub(super) file: PathBuf,
    /// Of unit length. Only with a sphere may it be absent.
    pub(super) light: Option<Vector>,
    pub(super) strength: Option<f64>,
    /// The sphere under the same lamp, if it is not in `file`.
    pub(super) sphere_file: Option<PathBuf>,
}

/// A calibration sphere, in pixels from the top left corner of the upright picture.
#[derive(Clone, Copy)]
pub(super) struct Sphere {
    pub(super) line: usize,
    pub(super) centre: [f64; 2],
    pub(super) radius: f64,
    pub(super) is_mirror: bool,
}

impl Specification {
    pub fn load(path: &Path) -> Result<Self, InputError> {
        Self::parse(&read_text(path, MAX_BYTES)?, path).map_err(|problem| problem.in_file(path))
    }

    /// Every file that it reads, itself included.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let photos = (self.photos.iter()).flat_map(|it| it.sphere_file.iter().chain([&it.file]));
        (photos.chain(&self.mask).chain([&self.path])).map(PathBuf::as_path)
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Self, Problem> {
        read_toml(text, &FORMAT, |given: SpecificationDef, file| {
            given.check(file, path)
        })
    }
}

impl SpecificationDef {
    fn check(self, file: Node, path: &Path) -> Result<Specification, Problem> {
        let folder = path.parent().unwrap_or(path);
        let mut photos = Vec::<Photo>::new();
        for (photo, node) in self.photo.iter().zip(file.list("photo")) {
            let photo = photo.check(folder, node.line(), self.sphere.is_some());
            let photo = photo.map_err(|it| node.locate(it))?;
            if let Some(twin) = photos.iter().find(|it| it.file == photo.file) {
                return Err(Problem::at(
                    photo.line,
                    format!(
                        "the photo on line {} has the same `file`; give each lamp its own photograph",
                        twin.line
                    ),
                ));
            }
            photos.push(photo);
        }
        if photos.len() < 3 {
            return Err(Problem::new(format!(
                "has {} [[photo]] tables, and a relief needs at least three; add photographs under other lamps",
                photos.len()
            )));
        }
        let reflectance = self.reflectance.map(ReflectanceDef::check).transpose();
        let mask = self
            .mask
            .map(|it| file_path("mask", &it, folder))
            .transpose();
        let sphere = self
            .sphere
            .zip(file.get("sphere"))
            .map(|(it, node)| Sphere {
                line: node.line(),
                centre: it.centre.map(|it| it.plain()),
                radius: it.radius.plain(),
                is_mirror: it.mirror,
            });
        Ok(Specification {
            path: path.to_owned(),
            width: self.width.plain(),
            gamma: self.gamma.plain(),
            reflectance: reflectance.map_err(|it| file.locate(it.under("reflectance")))?,
            mask: mask.map_err(|it| file.locate(it))?,
            sphere,
            photos,
        })
    }
}

impl ReflectanceDef {
    fn check(self) -> Result<Reflectance, FieldError> {
        let (diffuse, specular) = (self.diffuse.plain(), self.specular.plain());
        if diffuse + specular < 1e-6 {
            let message = "this surface reflects nothing; raise `diffuse` or `specular`";
            return Err(FieldError::new("", message));
        }
        let exponent = self.exponent.plain().or((specular == 0.0).then_some(1.0));
        let exponent = exponent.ok_or_else(|| FieldError::missing("reflectance", "exponent"))?;
        Ok(Reflectance {
            diffuse,
            specular,
            exponent,
        })
    }
}

impl PhotoDef {
    fn check(&self, folder: &Path, line: usize, has_sphere: bool) -> Result<Photo, FieldError> {
        let light = self.light.plain();
        if light.is_some_and(|light| light.z < 1e-9) {
            let wanted = "a direction towards the lamp, on the camera's side, so with z above 0";
            return Err(FieldError::expected("light", wanted));
        }
        if light.is_none() && !has_sphere {
            let remedy = "add the direction towards its lamp, or give a calibration `sphere`";
            return Err(FieldError::new(
                "",
                format!("this photo has no `light`; {remedy}"),
            ));
        }
        if self.sphere_file.is_some() && !has_sphere {
            let message = "`sphere_file` goes with a `sphere`; say where in it that stands";
            return Err(FieldError::new("sphere_file", message));
        }
        let sphere_file =
            (self.sphere_file.as_ref()).map(|it| file_path("sphere_file", it, folder));
        Ok(Photo {
            line,
            file: file_path("file", &self.file, folder)?,
            light: light.map(|light| light.normalize()),
            strength: self.strength.plain(),
            sphere_file: sphere_file.transpose()?,
        })
    }
}
