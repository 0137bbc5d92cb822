//! Every way in which force can begin, or begin again, with the hand inside a wall.

use super::super::*;
use super::case::{Case, Tool};
use super::run::Run;

/// How deep the hand is in the wall when force begins, in m.
const DEPTH: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WayIn {
    Attach,
    Reconnect,
    Recentre,
    Clutch,
    Reset,
    Resume,
    ResumeWorld,
    Silence,
    RelayReturn,
    Grab,
}

impl WayIn {
    pub(super) const ALL: [Self; 10] = [
        Self::Attach,
        Self::Reconnect,
        Self::Recentre,
        Self::Clutch,
        Self::Reset,
        Self::Resume,
        Self::ResumeWorld,
        Self::Silence,
        Self::RelayReturn,
        Self::Grab,
    ];

    /// Brings a run to the moment at which force begins.
    pub(super) fn prepare(self, run: &mut Run) {
        let inside = Vector::z() * -DEPTH;
        let sink = |run: &mut Run| {
            run.pass(0.4, (inside - run.aim) / 0.4);
            run.pass(0.2, Vector::zeros());
        };
        match self {
            Self::Attach | Self::Reconnect => {
                let (rig, attach) = (&mut run.rig, run.case.attach());
                rig.session = declare(&rig.queues, &rig.mirror.catalog, &attach, (1, 2), rig.now);
                rig.tick();
                if self == Self::Attach {
                    rig.reset();
                }
                run.place(inside);
            }
            Self::Recentre => {
                let pose = Some(Pose::from(inside * 2.0).into());
                run.rig.session.recentre(&proto::Recentre { pose }).unwrap();
            }
            Self::Clutch => {
                run.clutch = true;
                run.pass(0.6, Vector::zeros());
                run.clutch = false;
            }
            Self::Reset => run.rig.reset(),
            Self::Resume => {
                run.rig.session.set_paused(true);
                sink(run);
                run.rig.session.set_paused(false);
            }
            Self::ResumeWorld => {
                run.rig.pause(true);
                sink(run);
                run.rig.pause(false);
            }
            Self::Silence => {
                run.tick_until(run.rig.now + Duration::from_millis(400));
                run.place(inside);
            }
            Self::RelayReturn => {
                run.move_to_relay();
                run.rig.link.as_mut().unwrap().stall(1.2);
                run.pass(0.6, Vector::zeros());
                sink(run);
                assert_eq!(run.rig.forces.last(), Some(&Vector::zeros()));
                run.rig.link.as_mut().unwrap().reconnect();
            }
            Self::Grab => {
                // A kilogram flies past, beside the faces.
                let Edit::AddBody(mut load) = part("load", [0.0, -0.4, 0.0]) else {
                    unreachable!()
                };
                load.weight = Some(proto::add_body::Weight::Mass(1.0));
                load.velocity = Some(proto::Twist {
                    linear: Some((Vector::z() * 0.2).into()),
                    angular: None,
                });
                run.rig.reading = true;
                run.pass(0.05, Vector::zeros());
                run.rig.edit([Edit::AddBody(load)]).unwrap();
                let grab = proto::Grab {
                    body: "load".to_owned(),
                    ..Default::default()
                };
                run.rig
                    .session
                    .ask_grab(&run.rig.mirror.catalog, &grab)
                    .unwrap();
            }
        }
    }
}

#[test]
fn force_rises_over_more_than_300_ms_however_it_begins() {
    let tools = [Tool::Massless, Tool::Ball(0.02), Tool::Ball(2.0)];
    for (way, tool) in tangere_engine::test_support::crossed(&WayIn::ALL[..9], tools) {
        let mut case = Case::lightest();
        (case.model.linear.mass, case.model.linear.damping) = (0.5, 3.0);
        // A hand of steel keeps still under any force.
        (
            case.model.linear.hand_stiffness,
            case.model.linear.hand_damping,
        ) = (1e6, 1e4);
        let mut run = Run::new(Case {
            declared: true,
            tool,
            ..case
        });
        run.pass(0.6, (Vector::z() * -DEPTH - run.aim) / 0.6);
        run.pass(0.5, Vector::zeros());
        way.prepare(&mut run);
        run.rig.forces.clear();
        run.pass(1.5, Vector::zeros());
        let forces = Vec::from_iter(run.rig.forces.iter().map(|it| it.norm()));
        let low = forces.iter().rposition(|&it| it < 1.0).unwrap();
        let rise = forces[low..].iter().position(|&it| it > 9.0).unwrap();
        assert!(
            rise > 300 && forces[1499] > 9.99,
            "{way:?}, {tool:?}: {rise} ms"
        );
        run.rig.assert_no_step_over(0.1);
    }
}

#[test]
fn the_weight_of_a_grabbed_body_arrives_through_a_ramp() {
    let mut rig = Rig::new();
    rig.hold([0.0, 0.0, 0.02], 1000);
    rig.edit([part("load", [0.04, 0.0, 0.5])]).unwrap();
    rig.grab("load");
    rig.forces.clear();
    rig.hold([0.0, 0.0, 0.02], 600);
    let reaches = |share: f64| {
        rig.forces
            .iter()
            .position(|it| it.norm() > share * 0.981)
            .unwrap()
    };
    assert!(reaches(0.9) - reaches(0.1) > 300);
    rig.assert_force(-0.981);
}
