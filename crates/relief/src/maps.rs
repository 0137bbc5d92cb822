//! Writes the normal map and the quality map as PNG images.

use std::io::{self, Write};

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

use super::facet::{Basis, Facet};
use super::grid::Grid;

/// The error, in thousandths, that the quality map shows as its darkest grey.
const WORST: u16 = 200;

/// A PNG picture of the same size as the photographs.
#[derive(Clone, Copy)]
pub enum Map {
    Normals,
    Quality,
}

impl Map {
    pub(super) fn write(self, facets: &Grid<Facet>, out: &mut dyn Write) -> io::Result<()> {
        let colours = Vec::from_iter(facets.cells.iter().map(|facet| self.colour(facet)));
        let [width, height] = facets.size().map(|side| side as u32);
        PngEncoder::new_with_quality(out, CompressionType::Fast, FilterType::Sub)
            .write_image(
                colours.as_flattened(),
                width,
                height,
                ExtendedColorType::Rgb8,
            )
            .map_err(io::Error::other)
    }

    fn colour(self, facet: &Facet) -> [u8; 3] {
        match (self, facet.basis) {
            (_, Basis::Masked) => [0; 3],
            (Self::Normals, _) => facet.unit().map(|it| (128.0 + 127.5 * it) as u8),
            (Self::Quality, Basis::Measured) => [255 - facet.error.min(WORST) as u8; 3],
            (Self::Quality, Basis::Partial) => [240, 190, 40],
            (Self::Quality, Basis::Filled) => [210, 40, 30],
            (Self::Quality, Basis::Dark) => [30, 70, 190],
        }
    }
}
