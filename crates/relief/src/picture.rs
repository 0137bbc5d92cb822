//! Decodes a PNG, JPEG or TIFF file to upright linear brightness, or to a mask.

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use tangere_scene::import::{InputError, Problem, read_file};

use super::grid::Grid;

const MAX_BYTES: u64 = 1 << 30;
const MAX_PIXELS: u64 = 64_000_000;
/// Rec. 709, whose primaries sRGB shares.
const LUMINANCE: [f32; 3] = [0.2126, 0.7152, 0.0722];

/// A brightness from 0 to 1, kept as its square root so that 16 bits serve the darks too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Level(u16);

impl Level {
    const SATURATED: Self = Self(u16::MAX);
    const WHITE: f32 = (u16::MAX - 1) as f32;

    fn new(brightness: f32) -> Self {
        Self((brightness.clamp(0.0, 1.0).sqrt() * Self::WHITE + 0.5) as u16)
    }

    pub(super) fn is_saturated(self) -> bool {
        self == Self::SATURATED
    }

    pub(super) fn brightness(self) -> f64 {
        (f64::from(self.0) * (1.0 / f64::from(Self::WHITE))).powi(2)
    }
}

pub(super) struct Picture {
    image: DynamicImage,
    is_lossy: bool,
    /// What was done to make it upright.
    pub(super) orientation: Orientation,
}

impl Picture {
    pub(super) fn read(path: &Path) -> Result<Self, InputError> {
        Self::decode(&read_file(path, MAX_BYTES)?).map_err(|it| Problem::new(it).in_file(path))
    }

    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let format = image::guess_format(bytes).ok();
        let format = (format.filter(ImageFormat::reading_enabled))
            .ok_or("is not a PNG, JPEG or TIFF picture; export it as one of those")?;
        let is_lossy = format == ImageFormat::Jpeg;
        if is_lossy && !is_whole_jpeg(bytes) {
            return Err("is cut off; export or copy it again".into());
        }
        let unreadable = |error: ImageError| {
            let cause = error.to_string();
            format!(
                "cannot be read as a picture: {}; export it again, as grey or RGB of 8 or 16 bits",
                cause.trim()
            )
        };
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        let mut limits = Limits::default();
        limits.max_alloc = Some(2 * MAX_BYTES);
        reader.limits(limits);
        let mut decoder = reader.into_decoder().map_err(unreadable)?;
        let (width, height) = decoder.dimensions();
        if width.min(height) < 2 || u64::from(width) * u64::from(height) > MAX_PIXELS {
            return Err(format!(
                "is {width} by {height} pixels, and must be from 2 by 2 to {} megapixels; resize it",
                MAX_PIXELS / 1_000_000
            ));
        }
        let orientation = decoder.orientation().map_err(unreadable)?;
        let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
        image.apply_orientation(orientation);
        Ok(Self {
            image,
            is_lossy,
            orientation,
        })
    }

    pub(super) fn size(&self) -> [usize; 2] {
        [self.image.width(), self.image.height()].map(|it| it as usize)
    }

    /// Linear brightness, given the `gamma` or else sRGB. What is transparent is black.
    pub(super) fn levels(self, gamma: Option<f64>) -> Grid<Level> {
        let (size, is_lossy) = (self.size(), self.is_lossy);
        let samples = Samples::of(self.image);
        let linear = |code: u16| linear(f64::from(code) / f64::from(u16::MAX), gamma) as f32;
        let linear = Vec::from_iter((0..=u16::MAX).map(linear));
        let ceiling = match samples.pixels().map(|(colour, _)| largest(colour)).max() {
            // Compression ripples a clipped patch by a few steps.
            _ if is_lossy => 251 * 257,
            // Machine-vision cameras write 10, 12 or 14 bits into 16.
            Some(top @ (1023 | 4095 | 16383)) => top,
            _ => u16::MAX - 255,
        };
        let level = |(colour, is_opaque): ([u16; 3], bool)| match is_opaque {
            false => Level::new(0.0),
            true if largest(colour) >= ceiling => Level::SATURATED,
            true => {
                let parts = colour.into_iter().zip(LUMINANCE);
                Level::new(parts.map(|(it, share)| share * linear[it as usize]).sum())
            }
        };
        grid(size, samples.pixels().map(level).collect())
    }

    /// What is opaque, if anything is transparent, and otherwise what is light.
    pub(super) fn mask(self) -> Grid<bool> {
        let size = self.size();
        let samples = Samples::of(self.image);
        let is_cut_out = samples.pixels().any(|(_, is_opaque)| !is_opaque);
        let lightest = samples.pixels().map(|(colour, _)| largest(colour)).max();
        let is_kept = |(colour, is_opaque)| match is_cut_out {
            true => is_opaque,
            false => largest(colour) > lightest.unwrap_or(0) / 2,
        };
        grid(size, samples.pixels().map(is_kept).collect())
    }
}

fn grid<T>([width, height]: [usize; 2], cells: Vec<T>) -> Grid<T> {
    Grid {
        width,
        height,
        cells,
    }
}

fn largest([red, green, blue]: [u16; 3]) -> u16 {
    red.max(green).max(blue)
}

fn linear(code: f64, gamma: Option<f64>) -> f64 {
    match gamma {
        Some(gamma) => code.powf(gamma),
        None if code <= 0.04045 => code / 12.92,
        None => ((code + 0.055) / 1.055).powf(2.4),
    }
}

/// A picture's channels, widened to 16 bits.
struct Samples {
    codes: Vec<u16>,
    channels: usize,
}

impl Samples {
    fn of(image: DynamicImage) -> Self {
        let channels = usize::from(image.color().channel_count());
        let codes = if let Some(narrow) = image.as_flat_samples_u8() {
            Vec::from_iter(narrow.samples.iter().map(|&it| u16::from(it) * 257))
        } else if let Some(wide) = image.as_flat_samples_u16() {
            wide.samples.to_vec()
        } else {
            let floats = image.as_flat_samples_f32();
            let floats = floats.iter().flat_map(|it| it.samples);
            floats.map(|it| (it * 65535.0 + 0.5) as u16).collect()
        };
        Self { codes, channels }
    }

    /// Each pixel's colour, and whether it is opaque.
    fn pixels(&self) -> impl Iterator<Item = ([u16; 3], bool)> {
        self.codes.chunks_exact(self.channels).map(|pixel| {
            let has_alpha = pixel.len().is_multiple_of(2);
            let colour = pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
            (colour, !has_alpha || pixel[pixel.len() - 1] > u16::MAX / 2)
        })
    }
}

/// Whether the first scan is followed by an end marker. The decoder would make up what is missing.
fn is_whole_jpeg(bytes: &[u8]) -> bool {
    let mut rest = bytes.get(2..).unwrap_or_default();
    loop {
        let skipped = match *rest {
            [0xFF, 0xDA, ..] => return rest.windows(2).any(|pair| pair == [0xFF, 0xD9]),
            // A segment may hold a thumbnail, with an end marker of its own.
            [0xFF, 0xC0..=0xFE, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            [] => return false,
            _ => 1,
        };
        rest = rest.get(skipped..).unwrap_or_default();
    }
}
