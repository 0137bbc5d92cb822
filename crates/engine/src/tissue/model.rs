//! The constant description of a world's tissue: soft bodies, materials and blades.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{LOOKAHEAD_STEPS, TOP_SPEED};
use crate::geometry::TetrahedralMesh;
use crate::math::Vector;

/// Tissue steps a second.
pub const RATES: RangeInclusive<f64> = 50.0..=200.0;
pub const DEFAULT_RATE: f64 = 100.0;
pub const MAX_SOFT_BODIES: usize = 64;
/// The most nodes in all soft bodies together. Blades stop cutting when there are this many.
pub const MAX_NODES: usize = 50_000;

/// What a soft body is made of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SoftMaterial {
    pub young_modulus: f64,
    pub poisson_ratio: f64,
    pub density: f64,
    /// Viscosity over stiffness: the seconds in which it creeps back once it is let go.
    pub damping: f64,
    pub friction: f64,
    /// The force above which a blade cuts it.
    pub cut_force: f64,
}

/// A box in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub min: Vector,
    pub max: Vector,
}

/// A soft body as it enters the world, standing still.
#[derive(Clone, Debug)]
pub struct SoftBody {
    pub name: String,
    /// Its shape when it is free of stress, in the world. Pins and attachments choose from this.
    pub mesh: Arc<TetrahedralMesh>,
    /// Where each node starts, if not there.
    pub deformed: Option<Arc<[Vector]>>,
    pub material: SoftMaterial,
    pub self_collision: bool,
    /// Nodes in these are fixed.
    pub pins: Vec<Region>,
    /// Nodes in each of these go with the rigid body in that slot, which it then does not touch.
    pub attachments: Vec<(usize, Region)>,
}

/// A straight cutting edge and the flat behind it, in a rigid body's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blade {
    pub from: Vector,
    pub to: Vector,
    /// From the edge to the spine. Only its part across the edge counts.
    pub back: Vector,
}

/// All the tissue of a world.
#[derive(Clone, Debug)]
pub struct Model {
    pub bodies: Vec<SoftBody>,
    /// Each with its rigid body's slot.
    pub blades: Vec<(usize, Blade)>,
    pub rate: f64,
    pub scene_skin: f64,
    /// Whether a rigid body may start across tissue, and be unfelt until it is clear.
    pub ignore_crossed: bool,
}

/// Why tissue cannot start as it was placed. Soft bodies go by index, and rigid ones by slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Itself(usize),
    Soft([usize; 2]),
    Rigid { soft: usize, rigid: usize },
}

impl Default for Model {
    fn default() -> Self {
        Self {
            bodies: Vec::new(),
            blades: Vec::new(),
            rate: DEFAULT_RATE,
            scene_skin: f64::INFINITY,
            ignore_crossed: false,
        }
    }
}

impl Default for SoftMaterial {
    /// About that of liver.
    fn default() -> Self {
        Self {
            young_modulus: 5000.0,
            poisson_ratio: 0.45,
            density: 1050.0,
            damping: 0.02,
            friction: 0.3,
            cut_force: 1.0,
        }
    }
}

impl SoftBody {
    pub(super) fn start(&self) -> &[Vector] {
        self.deformed.as_deref().unwrap_or(&self.mesh.nodes)
    }
}

impl SoftMaterial {
    /// The shear modulus and Lamé's first parameter.
    pub(super) fn lame(&self) -> (f64, f64) {
        let ratio = self.poisson_ratio;
        let shear = self.young_modulus / (2.0 * (1.0 + ratio));
        (shear, 2.0 * shear * ratio / (1.0 - 2.0 * ratio))
    }
}

impl Region {
    pub(super) const NOTHING: Self = Self {
        min: Vector::new(f64::MAX, f64::MAX, f64::MAX),
        max: Vector::new(f64::MIN, f64::MIN, f64::MIN),
    };

    pub fn around(points: impl IntoIterator<Item = Vector>) -> Self {
        points
            .into_iter()
            .fold(Self::NOTHING, |region, point| Self {
                min: region.min.inf(&point),
                max: region.max.sup(&point),
            })
    }

    pub fn contains(&self, point: &Vector) -> bool {
        self.min <= *point && *point <= self.max
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.min <= other.max && other.min <= self.max
    }

    pub(crate) fn grown(&self, margin: f64) -> Self {
        Self {
            min: self.min.add_scalar(-margin),
            max: self.max.add_scalar(margin),
        }
    }

    pub(super) fn corners(&self) -> [Vector; 8] {
        let ends = [self.min, self.max];
        std::array::from_fn(|corner| Vector::from_fn(|axis, _| ends[corner >> axis & 1][axis]))
    }
}

impl Model {
    /// The first input must list the rigid bodies in this box.
    pub fn reach(&self, period: f64) -> Region {
        let nodes = self
            .bodies
            .iter()
            .flat_map(|body| body.start().iter().copied());
        Region::around(nodes).grown(LOOKAHEAD_STEPS * TOP_SPEED * period)
    }

    /// The gap at which tissue rests on anything. Much less than a thousandth of the smallest
    /// body's size would slow the solver, which must hold contacts within a share of it.
    pub fn skin(&self) -> f64 {
        let volumes = self.bodies.iter().map(|body| body.mesh.volume());
        let size = volumes.fold(f64::INFINITY, f64::min).cbrt();
        self.scene_skin.max(2e-4 * size).min(1e-3 * size)
    }
}
