//! Loads a subject's photographs, and marks shadowed and saturated values at each pixel.

use std::path::Path;

use arrayvec::ArrayVec;
use tangere_scene::import::{InputError, Problem, Progress};

use super::grid::{Grid, places};
use super::picture::{Level, Picture};
use super::specification::{MAX_PHOTOS, Specification};

/// Two bytes each.
const MAX_SAMPLES: usize = 1_000_000_000;
/// Below this share of the subject's lighter parts, a value is the sensor's noise.
const DARK: f64 = 0.015;
/// Below this share of a pixel's second brightest value, it is stray light in a shadow.
const SHADOW: f64 = 0.08;

pub(super) struct Stack {
    pub(super) photos: Vec<Grid<Level>>,
    /// Whether each pixel shows the subject.
    pub(super) mask: Grid<bool>,
}

/// One pixel in every photograph.
#[derive(Clone)]
pub(super) struct Reading {
    /// Brightness, as under a lamp of unit strength.
    pub(super) values: ArrayVec<f64, MAX_PHOTOS>,
    /// A bit for each value that is neither shadowed nor saturated.
    pub(super) usable: u64,
}

/// The numbers of the bits that are set.
pub(super) fn members(mut bits: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The value below which this share of them lie, or 0 if there are none.
pub(super) fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    let rank = (values.len() as f64 * share) as usize;
    match rank < values.len() {
        true => *values.select_nth_unstable_by(rank, f64::total_cmp).1,
        false => 0.0,
    }
}

impl Stack {
    pub(super) fn read(
        specification: &Specification,
        warnings: &mut Vec<String>,
    ) -> Result<Self, InputError> {
        let (first, count) = (&specification.photos[0].file, specification.photos.len());
        let picture = Picture::read(first)?;
        let (size, orientation) = (picture.size(), picture.orientation);
        if size[0] * size[1] * count > MAX_SAMPLES {
            let message = format!(
                "its photographs hold over {} megapixels together; resize them, or use fewer",
                MAX_SAMPLES / 1_000_000
            );
            return Err(Problem::new(message).in_file(&specification.path));
        }
        let progress = Progress::doing("reading photographs", super::is_large(size));
        let mut photos = vec![picture.levels(specification.gamma)];
        for photo in &specification.photos[1..] {
            progress.show(photos.len(), count);
            let picture = read_like(&photo.file, first, size)?;
            if picture.orientation != orientation {
                warnings.push(format!(
                    "{} has another EXIF rotation than {}; if the camera did not turn, make them alike",
                    photo.file.display(),
                    first.display()
                ));
            }
            photos.push(picture.levels(specification.gamma));
        }
        let mask = match &specification.mask {
            Some(path) => {
                let mask = read_like(path, first, size)?.mask();
                if !mask.cells.contains(&true) {
                    let message = "masks everything out; paint the subject white, on black";
                    return Err(Problem::new(message).in_file(path));
                }
                mask
            }
            None => Grid::filled(size, true),
        };
        Ok(Self { photos, mask })
    }

    /// About so many pixels of the subject, evenly spread.
    pub(super) fn scatter(&self, wanted: usize) -> Vec<[usize; 2]> {
        let step = self.spacing(wanted);
        let coarse = self.mask.size().map(|side| side.div_ceil(step));
        let spread = places(coarse).map(|place| place.map(|it| it * step));
        spread.filter(|&place| self.mask[place]).collect()
    }

    /// How many pixels apart [`Self::scatter`] takes them.
    pub(super) fn spacing(&self, wanted: usize) -> usize {
        let area = self.mask.cells.iter().filter(|&&it| it).count();
        area.div_ceil(wanted).isqrt().max(1)
    }
}

fn read_like(path: &Path, first: &Path, size: [usize; 2]) -> Result<Picture, InputError> {
    let picture = Picture::read(path)?;
    let [width, height] = picture.size();
    if [width, height] == size {
        return Ok(picture);
    }
    let remedy = match [height, width] == size {
        true => "turn it, or mend its EXIF rotation, so that all have one size",
        false => "all must have one size, and be taken from one place",
    };
    let message = format!(
        "is {width} by {height} pixels, but {} is {} by {}; {remedy}",
        first.display(),
        size[0],
        size[1]
    );
    Err(Problem::new(message).in_file(path))
}

/// Reads pixels, and tells light from shadow.
pub(super) struct Meter<'a> {
    pub(super) stack: &'a Stack,
    /// The inverse of each lamp's strength.
    gains: Vec<f64>,
    dark: f64,
}

impl<'a> Meter<'a> {
    pub(super) fn new(stack: &'a Stack, strengths: &[f64]) -> Self {
        let mut meter = Self {
            stack,
            gains: strengths.iter().map(|it| it.recip()).collect(),
            dark: 0.0,
        };
        // A pixel's median passes over its highlights.
        let median = |&place: &[usize; 2]| quantile(meter.read(place).values.to_vec(), 0.5);
        let medians = stack.scatter(10_000).iter().map(median).collect();
        meter.dark = DARK * quantile(medians, 0.99);
        meter
    }

    pub(super) fn read(&self, place: [usize; 2]) -> Reading {
        let (mut values, mut usable) = (ArrayVec::new(), 0);
        let (mut brightest, mut second) = (0.0_f64, 0.0_f64);
        for (index, (photo, gain)) in self.stack.photos.iter().zip(&self.gains).enumerate() {
            let value = photo[place].brightness() * gain;
            (brightest, second) = (brightest.max(value), second.max(brightest.min(value)));
            usable |= u64::from(!photo[place].is_saturated()) << index;
            values.push(value);
        }
        let shadow = self.dark.max(SHADOW * second);
        for (index, &value) in values.iter().enumerate() {
            usable &= !(u64::from(value <= shadow) << index);
        }
        Reading { values, usable }
    }

    /// Whether no lamp lights it, as on a black backdrop.
    pub(super) fn is_dark(&self, reading: &Reading) -> bool {
        reading.values.iter().all(|&value| value <= self.dark)
    }
}
