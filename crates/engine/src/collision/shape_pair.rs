//! Two shapes at one moment.

use super::cull::InstructionSet;
use super::path::Placement;
use crate::geometry::Shape;

pub struct ShapePair<'a> {
    pub instructions: InstructionSet,
    pub shapes: [&'a Shape; 2],
    pub placement: Placement,
}
