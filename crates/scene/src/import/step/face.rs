//! Meshes one STEP face from the polylines of its edges.

use std::collections::BTreeMap;

use tangere_engine::geometry::{TriangleMesh, around};
use tangere_engine::math::Vector;

use super::budget::Budget;
use super::chart::Chart;
use super::context::{Frame, point};
use super::edge::{Sampling, chain, vertex};
use super::entity::{Entity, Field};
use super::outline::{Corner, Ring, Tracer};
use super::plan::{Demand, EDGE_SHARE, ORDINARY, Plan};
use super::seam::extent;
use super::settings::Settings;
use super::surface::{Shape, Surface};
use super::{refine, seam};

pub(super) type Edges<'a> = BTreeMap<u64, Edge<'a>>;

pub(super) struct Edge<'a> {
    pub(super) entity: Entity<'a>,
    pub(super) sampling: Sampling,
    pub(super) points: Result<Vec<Vector>, String>,
}

impl<'a> Edge<'a> {
    pub(super) fn new(entity: Entity<'a>, sampling: Sampling) -> Self {
        let points = Ok(Vec::new());
        Self {
            entity,
            sampling,
            points,
        }
    }

    pub(super) fn sample(&mut self, settings: Settings) {
        if self.points.as_ref().is_ok_and(Vec::is_empty) {
            self.points = chain(self.entity, self.sampling, settings);
        }
    }
}

/// The ways in which a surface bends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bend {
    Flat,
    /// A cylinder or a cone.
    Round,
    Other,
}

#[derive(Clone, Default)]
pub(super) struct Meshed {
    pub(super) mesh: TriangleMesh,
    /// How far it may stray from the face, in the solid's units.
    pub(super) tolerance: f64,
    /// The poles that stand for several points of its edges, as at a cone's flattened tip.
    pub(super) tips: Vec<Vector>,
}

/// A face's loops on its surface.
struct Outline<'a> {
    chart: Chart<'a>,
    rings: Vec<Vec<Corner>>,
    border: Vec<Vector>,
    /// Whether the face's normal is the chart's.
    same_sense: bool,
}

/// What an oriented shell, face or edge stands for, and whether the two agree.
pub(super) fn unoriented(field: Field<'_>) -> Result<(Entity<'_>, bool), String> {
    let (mut entity, mut agrees) = (field.entity()?, true);
    for _ in 0..8 {
        if entity.kind().starts_with("ORIENTED_") {
            (entity, agrees) = (entity.back(1).entity()?, agrees == entity.back(0).flag()?);
        }
    }
    Ok((entity, agrees))
}

/// Whether finer edges might mend what stopped a face.
pub(super) fn is_mendable(cause: &str) -> bool {
    [refine::CROSSED, refine::NO_AREA, seam::TANGLED].contains(&cause)
}

pub(super) struct Face<'a> {
    pub(super) entity: Entity<'a>,
    /// Whether its shell has it the way round that it is written.
    agrees: bool,
    /// Each with whether it has the face on its left.
    loops: Vec<(Loop<'a>, bool)>,
    /// Whether its loops run against those of all its neighbours.
    pub(super) dissents: bool,
}

/// An edge, and whether it is walked from its start.
type Walk<'a> = (Entity<'a>, bool);

enum Loop<'a> {
    Edges(Vec<Walk<'a>>),
    Points(Vec<Vector>),
}

impl<'a> Face<'a> {
    pub(super) fn read(entity: Entity<'a>, agrees: bool, budget: &Budget) -> Result<Self, String> {
        if !["ADVANCED_FACE", "FACE_SURFACE", "FACE"].contains(&entity.kind()) {
            return Err(entity.unsupported());
        }
        budget.hold(4)?;
        let is_sphere = (entity.at(2).entity()).is_ok_and(|it| it.kind() == "SPHERICAL_SURFACE");
        let mut loops = Vec::new();
        for bound in entity.at(1).items()? {
            let bound = bound.entity()?;
            let ring = bound.at(1).entity()?;
            budget.hold(ring.at(1).items().map_or(1, |it| 1 + it.len()))?;
            let ring = match ring.kind() {
                "EDGE_LOOP" => Loop::Edges(
                    ring.at(1)
                        .items()?
                        .map(unoriented)
                        .collect::<Result<_, _>>()?,
                ),
                "POLY_LOOP" => {
                    Loop::Points(ring.at(1).items()?.map(point).collect::<Result<_, _>>()?)
                }
                "VERTEX_LOOP" => Loop::Points(vec![vertex(ring.at(1))?]),
                _ => return Err(ring.unsupported()),
            };
            let is_left = bound.at(2).flag()?;
            match ring {
                Loop::Edges(walks) if is_sphere => {
                    loops.extend(without_seams(walks).map(|it| (Loop::Edges(it), is_left)))
                }
                ring => loops.push((ring, is_left)),
            }
        }
        Ok(Self {
            entity,
            agrees,
            loops,
            dissents: false,
        })
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = Entity<'a>> {
        self.walks().map(|(edge, _)| edge)
    }

    /// Its edges, each with whether the shell walks it from its start.
    pub(super) fn walks(&self) -> impl Iterator<Item = (Entity<'a>, bool)> {
        self.loops.iter().flat_map(|(ring, is_left)| {
            let edges = match ring {
                Loop::Edges(edges) => &edges[..],
                Loop::Points(_) => &[],
            };
            edges
                .iter()
                .map(|(edge, way)| (*edge, way ^ *is_left ^ self.agrees))
        })
    }

    pub(super) fn bend(&self) -> Bend {
        match self.entity.at(2).entity().map(Entity::kind) {
            Ok("PLANE") | Err(_) => Bend::Flat,
            Ok("CYLINDRICAL_SURFACE" | "CONICAL_SURFACE") => Bend::Round,
            Ok(_) => Bend::Other,
        }
    }

    /// How far its edges may stray, in metres.
    pub(super) fn sag(&self, plan: &Plan) -> f64 {
        match self.bend() {
            Bend::Round => plan.round,
            _ => EDGE_SHARE * plan.face(self.entity.key()),
        }
    }

    pub(super) fn demand(&self, edges: &Edges, settings: Settings) -> Result<Demand, String> {
        let Outline { chart, rings, .. } = self.outline(edges, settings)?;
        let (triangles, width) = refine::estimate(&chart, &rings, ORDINARY / settings.metres)?;
        let arc = match chart.surface.shape {
            Shape::Torus(_, _, minor) => width.map(|width| [width, minor * settings.metres]),
            _ => None,
        };
        Ok(Demand {
            face: self.entity.key(),
            triangles,
            arc,
        })
    }

    pub(super) fn mesh(&self, edges: &Edges, settings: Settings) -> Result<Meshed, String> {
        let Outline {
            chart,
            rings,
            border,
            same_sense,
        } = self.outline(edges, settings)?;
        let Settings { plan, metres, .. } = settings;
        let sags = self.edges().map(|edge| edges[&edge.id].sampling.sag);
        let tolerance = match self.bend() {
            Bend::Flat => 0.0,
            // A very large circle has fewer sides than the plan asks for.
            Bend::Round => sags.fold(plan.round / metres, f64::max),
            Bend::Other => plan.face(self.entity.key()) / metres,
        };
        let mut tips = Vec::new();
        for pole in &chart.poles {
            let is_near = |point: &&Vector| (*point - pole.point).norm() < settings.near();
            let mut own = rings.iter().flatten().filter(|it| it.free.is_some());
            let tip = own.find(|it| is_near(&&it.point)).map(|it| it.point);
            tips.extend(tip.filter(|tip| border.iter().filter(is_near).any(|it| it != tip)));
        }
        let overshoot = plan.general.max(ORDINARY) / metres;
        let mut mesh = refine::fill(&chart, rings, [tolerance, overshoot])?;
        if mesh.triangles.is_empty() {
            return Err(refine::NO_AREA.into());
        }
        if same_sense != self.agrees {
            mesh.triangles.iter_mut().for_each(|it| it.swap(1, 2));
        }
        Ok(Meshed {
            mesh,
            tolerance,
            tips,
        })
    }

    fn outline<'s>(&self, edges: &Edges, settings: Settings<'s>) -> Result<Outline<'s>, String> {
        let budget = settings.budget;
        let loops = self
            .loops
            .iter()
            .map(|(ring, _)| ring.points(edges, settings));
        let mut loops = loops.collect::<Result<Vec<_>, _>>()?;
        let border = loops.concat();
        budget.spend(100 * border.len())?;
        let (surface, same_sense) = match self.entity.kind() {
            "FACE" => (plane_through(&loops), true),
            _ => (
                Surface::read(self.entity.at(2), &border, settings)?,
                self.entity.at(3).flag()?,
            ),
        };
        let same_sense = same_sense != surface.is_reversed;
        let chart = Chart::new(surface, settings.near(), budget)?;

        let sizes = (0..3).map(|axis| extent(border.iter().map(|it| it[axis])));
        let slack = sizes
            .map(|[low, high]| 0.002 * (high - low))
            .fold(settings.slack(), f64::max);
        let mut tracer = Tracer::new(&chart, settings.near(), slack);
        let mut rings = Vec::new();
        for (points, (_, is_left)) in loops
            .iter_mut()
            .zip(&self.loops)
            .filter(|it| it.0.len() > 1)
        {
            if *is_left != same_sense {
                points.reverse();
            }
            let mut ring = tracer.trace(points)?;
            // A lone loop that meets a pole closes there, unless it runs the wrong way.
            if self.loops.len() == 1
                && !chart.is_closed()
                && ring.as_ref().is_some_and(Ring::winds_past_pole)
            {
                points.reverse();
                ring = tracer.trace(points)?;
            }
            rings.extend(ring);
        }
        let sag = self.sag(settings.plan) / settings.metres;
        Ok(Outline {
            rings: seam::lay_flat(&chart, rings, self.dissents, sag)?,
            chart,
            border,
            same_sense,
        })
    }
}

/// The loops that are left without the edges that one walks twice. A sphere is given new poles,
/// so its old seam bounds nothing.
fn without_seams(walks: Vec<Walk<'_>>) -> impl Iterator<Item = Vec<Walk<'_>>> {
    let (mut loops, mut open, mut places) = (Vec::new(), Vec::new(), BTreeMap::new());
    for walk in walks {
        match places.insert(walk.0.id, open.len()) {
            Some(first) if first < open.len() => {
                loops.push(open.split_off(first + 1));
                open.pop();
            }
            _ => open.push(walk),
        }
    }
    loops.into_iter().chain([open]).filter(|it| !it.is_empty())
}

impl Loop<'_> {
    /// Once round, without the first again.
    fn points(&self, edges: &Edges, settings: Settings) -> Result<Vec<Vector>, String> {
        let walked = match self {
            Self::Points(points) => return Ok(points.clone()),
            Self::Edges(walked) => walked,
        };
        let (mut points, mut ends) = (Vec::new(), Vec::new());
        for (edge, is_forward) in walked {
            let chain = edges[&edge.id].points.as_ref()?;
            settings
                .budget
                .expect((points.len() + chain.len()) as f64)?;
            settings.budget.spend(100 * chain.len())?;
            let first = points.len();
            points.extend(chain);
            if !is_forward {
                points[first..].reverse();
            }
            ends.push((edge.id, points[first], points[points.len() - 1]));
        }
        let is_apart = |(from, to): &(&(u64, Vector, Vector), &(u64, Vector, Vector))| {
            (from.2 - to.1).norm() > settings.slack()
        };
        if let Some((from, to)) = around(&ends).find(is_apart) {
            return Err(format!("its edges #{} and #{} do not meet", from.0, to.0));
        }
        points.dedup();
        if points.len() > 1 && points.first() == points.last() {
            points.pop();
        }
        Ok(points)
    }
}

/// The surface of a facet that names none.
fn plane_through(loops: &[Vec<Vector>]) -> Surface {
    let points = loops.first().map_or(&[][..], |it| it);
    let origin = points.first().copied().unwrap_or_default();
    let normal: Vector = around(points)
        .map(|(a, b)| (a - origin).cross(&(b - origin)))
        .sum();
    let frame = Frame::around(
        origin,
        normal.try_normalize(0.0).unwrap_or(Vector::z()),
        Vector::x(),
    );
    Surface {
        shape: Shape::Plane(frame),
        offset: 0.0,
        is_reversed: false,
        stations: [(); 2].map(|()| vec![0.0, 1.0]),
    }
}
