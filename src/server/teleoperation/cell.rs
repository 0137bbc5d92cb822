//! Compares what a real robot reports with the scene, and decides whether to hold its operator back.

use std::collections::{BTreeMap, BTreeSet};

use tangere_engine::math::{Pose, Twist, Vector, Wrench};
use tangere_engine::world::{BodyId, Linkage, Mechanism};
use tangere_proto::{self as proto, CellReport, Reason, Restraint};
use tangere_scene::import::unknown;
use tangere_scene::kinematics::Posture;
use tangere_scene::scene::{UNLIMITED, free_axes};
use tonic::Status;

use crate::server::mirror::Mirror;
use crate::server::scene::definitions::axis_among;
use crate::server::scene::describe::SceneSnapshot;

/// A restraint ends when its cause has fallen to this share of the limit.
const RELEASE: f64 = 0.5;

pub(crate) struct Cell {
    tool: String,
    /// Linear, then angular.
    max_lag: [f64; 2],
    max_load: [f64; 2],
    /// The newest report. They stand while the robot is silent, so its operator cannot go far.
    pose: Option<Pose>,
    wrench: Wrench,
    /// The tool's mechanism, if it has one, as of a revision.
    robot: Option<(u64, Option<(Linkage, Mechanism)>)>,
    /// Whether it is blocked, and whether it lags.
    holds: [bool; 2],
}

impl Cell {
    pub(crate) fn new(first: &CellReport) -> Result<Self, Status> {
        let limit = |field, given: Option<f64>, default| {
            proto::within(field, given.unwrap_or(default), 1e-4, 1e6)
        };
        Ok(Self {
            tool: first.tool.clone(),
            max_lag: [
                limit("max_lag", first.max_lag, 0.03)?,
                limit("max_angular_lag", first.max_angular_lag, 0.3)?,
            ],
            max_load: [
                limit("max_force", first.max_force, 8.0)?,
                limit("max_torque", first.max_torque, 2.0)?,
            ],
            pose: None,
            wrench: Wrench::default(),
            robot: None,
            holds: [false; 2],
        })
    }

    pub(crate) fn take(&mut self, mirror: &Mirror, report: &CellReport) -> Result<(), Status> {
        self.wrench = report.wrench.unwrap_or_default().checked()?;
        self.pose = match (report.pose, report.joints.is_empty()) {
            (pose, true) => pose.map(|it| it.checked()).transpose()?,
            (None, false) => Some(self.forward_kinematics(mirror, report)?),
            (Some(_), false) => {
                return Err(Status::invalid_argument(
                    "give `joints` or `pose`, not both",
                ));
            }
        };
        Ok(())
    }

    fn forward_kinematics(&mut self, mirror: &Mirror, report: &CellReport) -> Result<Pose, Status> {
        let catalog = &mirror.catalog;
        let body = catalog.tool(&self.tool)?.body;
        self.robot.take_if(|it| it.0 != catalog.revision);
        let (_, robot) = self.robot.get_or_insert_with(|| {
            let robot = SceneSnapshot::of(mirror, None)
                .linkage()
                .and_then(|linkage| {
                    let mut all = linkage.mechanisms().into_iter();
                    let own = all.find(|it| it.links.iter().any(|link| link.0 == body))?;
                    Some((linkage, own))
                });
            (catalog.revision, robot)
        });
        let unjointed = || Status::failed_precondition("the tool has no joints; give its `pose`");
        let (linkage, mechanism) = robot.as_ref().ok_or_else(unjointed)?;
        let start = Posture::new(linkage, mechanism);
        let mut positions = BTreeMap::from_iter(
            start
                .positions
                .keys()
                .map(|&id| (id, mirror.joint(id).positions)),
        );
        for told in &report.joints {
            let names = || start.positions.keys().map(|&id| catalog.joint_name(id));
            let found = positions
                .iter_mut()
                .find(|it| catalog.joint_name(*it.0) == told.name);
            let (&id, own) =
                found.ok_or_else(|| Status::not_found(unknown("joint", &told.name, names())))?;
            for axis in &told.axes {
                let index = axis_among(axis.axis, &free_axes(&linkage.joint(id).0.axes))?;
                own[index] = proto::within("position", axis.position, -UNLIMITED, UNLIMITED)?;
            }
        }
        Ok(start.at(&positions).poses[&body])
    }

    /// How the operator is to be held back now, if at all.
    pub(crate) fn judge(&mut self, mirror: &Mirror) -> Result<Option<Restraint>, Status> {
        let body = mirror.catalog.tool(&self.tool)?.body;
        let tool = mirror.state(body).pose;
        let lag = Twist::between(&self.pose.unwrap_or(tool), &tool);
        let (expected, measured) = (contact_wrench(mirror, body), self.wrench);
        let unexplained = |measured: Vector, expected: Vector| {
            let way = measured.try_normalize(0.0).unwrap_or_default();
            -way * (measured.norm() - way.dot(&expected).max(0.0)).max(0.0)
        };
        let blocked = Twist {
            linear: unexplained(measured.force, expected.force),
            angular: unexplained(measured.torque, expected.torque),
        };
        let causes = [
            (blocked, self.max_load, self.holds[0]),
            (lag, self.max_lag, self.holds[1]),
        ];
        let ways = causes.map(|(size, limits, holds)| {
            let way = |size: Vector, limit: f64| {
                size.try_normalize(if holds { RELEASE * limit } else { limit })
                    .unwrap_or_default()
            };
            Twist {
                linear: way(size.linear, limits[0]),
                angular: way(size.angular, limits[1]),
            }
        });
        self.holds = ways.map(|it| it != Twist::default());
        // Where the two ways are opposite, what blocks the robot matters more.
        let both =
            |blocked: Vector, lag: Vector| (blocked + lag).try_normalize(0.5).unwrap_or(blocked);
        let direction = Twist {
            linear: both(ways[0].linear, ways[1].linear),
            angular: both(ways[0].angular, ways[1].angular),
        };
        let reason = if self.holds[0] {
            Reason::RobotBlocked
        } else {
            Reason::RobotLags
        };
        Ok(self.holds.contains(&true).then(|| Restraint {
            reason: reason.into(),
            direction: Some(direction.into()),
        }))
    }
}

/// What the scene exerts on a tool's mechanism, with torque about the tool's origin.
fn contact_wrench(mirror: &Mirror, tool: BodyId) -> Wrench {
    let catalog = &mirror.catalog;
    let is_dynamic = |id: &BodyId| {
        catalog
            .entry(*id)
            .is_some_and(|it| it.model.motion == tangere_engine::world::Motion::Dynamic)
    };
    let ends = catalog
        .mechanism(tool)
        .flat_map(|it| it.1.model.bodies)
        .flatten();
    let links = BTreeSet::from_iter(ends.filter(is_dynamic).chain([tool]));
    let origin = mirror.state(tool).pose.translation.vector;
    let wrenches = mirror.contacts.iter().map(|it| {
        let [first, second] = it.bodies.map(|body| f64::from(links.contains(&body)));
        let force = it.force * (first - second);
        Wrench {
            force,
            torque: (it.point - origin).cross(&force),
        }
    });
    wrenches.fold(Wrench::default(), |sum, it| sum + it)
}
