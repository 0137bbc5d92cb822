//! Random edits, attachments and pauses against a simple model: nothing meant for one tool reaches
//! the next in its slot.
//!
//! Each name has a lane of its own, and its device never leaves that lane. So a tool that is found
//! anywhere else was moved by another's hand.

use tangere_proto::Reason;

use super::*;

const NAMES: [&str; 3] = ["a", "b", "c"];
/// It has the first two tools, without gravity.
const LANES: &str = "version = 1
    gravity = [0, 0, 0]
    body = [
        { name = 'a', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, mass = 0.1, motion = 'dynamic' },
        { name = 'b', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, mass = 0.1, motion = 'dynamic', position = [0, 0.1, 0] },
    ]
    tool = [{ name = 'a', body = 'a', order = 'first' }, { name = 'b', body = 'b', order = 'first' }]";

fn start(lane: usize) -> [f64; 3] {
    [0.0, 0.1 * lane as f64, 0.0]
}

fn hand(lane: usize) -> [f64; 3] {
    [0.02, 0.1 * lane as f64, 0.0]
}

/// What the model knows of a tool since it was added.
#[derive(Clone, Copy, Default)]
struct Modelled {
    stiffness: Option<f64>,
    has_been_held: bool,
}

struct Trial {
    rig: Rig,
    random: fastrand::Rng,
    tools: [Option<Modelled>; 3],
    /// Each lane's device, and the revision that it has caught up with.
    devices: [Option<(Session, u64)>; 3],
    attachments: u64,
    derived: f64,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut rig = Rig::declaring(LANES, &Attach::default());
        let catalog = rig.mirror.catalog.clone();
        // The rig's own device moves to a last port, with no tool.
        let declared = Declaration::new(&Attach::default()).unwrap();
        let gains = DeviceGains::new(&declared, None, PERIOD);
        rig.session = Session::new(rig.queues.clone(), (15, 1), &declared, gains, rig.now);
        Self {
            rig,
            random: fastrand::Rng::with_seed(seed),
            tools: Self::first_tools(),
            devices: Default::default(),
            attachments: 1,
            derived: catalog.tuning(&catalog.tools[0]).body.stiffness,
        }
    }

    fn first_tools() -> [Option<Modelled>; 3] {
        [Some(Modelled::default()), Some(Modelled::default()), None]
    }

    /// An edit that suits the model, which it brings up to date.
    fn random_edit(&mut self) -> Edit {
        let lane = self.random.usize(..3);
        let (name, tool) = (NAMES[lane], &mut self.tools[lane]);
        match (
            tool.as_mut(),
            part(name, start(lane)),
            tune(self.random.f64() * 2e4 + 1e3, 0.0),
        ) {
            (None, Edit::AddBody(mut add), _) => {
                *tool = Some(Modelled::default());
                add.tool = Some(proto::Order::First.into());
                Edit::AddBody(add)
            }
            (Some(tool), _, Edit::TuneTool(mut tune)) if self.random.bool() => {
                (tool.stiffness, tune.tool) = (tune.gains.unwrap().stiffness, name.to_owned());
                Edit::TuneTool(tune)
            }
            _ => {
                *tool = None;
                remove(name)
            }
        }
    }

    fn attach_or_detach(&mut self) {
        let (lane, catalog) = (self.random.usize(..3), &self.rig.mirror.catalog);
        if self.devices[lane].take().is_none()
            && let Ok(tool) = HeldTool::find(catalog, NAMES[lane])
        {
            // So weak a device gives its tool gains of its own.
            let device = Some(proto::Device {
                max_stiffness: Some(100.0),
                ..Default::default()
            });
            let declared = Declaration::new(&Attach {
                device,
                ..Attach::default()
            })
            .unwrap();
            let gains = DeviceGains::new(&declared, Some(tool), PERIOD);
            self.attachments += 1;
            let (queues, place) = (self.rig.queues.clone(), (lane, self.attachments));
            let session = Session::new(queues, place, &declared, gains, self.rig.now);
            self.devices[lane] = Some((session, catalog.revision));
        }
    }

    fn act(&mut self) {
        match self.random.usize(..10) {
            0 => self.rig.pause(self.random.bool()),
            1 if self.random.bool() => {
                self.tools = Self::first_tools();
                self.rig.reset();
            }
            1..5 => self.attach_or_detach(),
            _ => {
                let edits =
                    Vec::from_iter((0..self.random.usize(1..5)).map(|_| self.random_edit()));
                self.rig.edit(edits).unwrap();
            }
        }
    }

    /// Each device sends a sample, a tick runs, and the world is held to the model.
    fn step(&mut self) -> [Option<Feedback>; 3] {
        self.rig.now += Duration::from_secs_f64(PERIOD);
        self.rig.sequence += 1;
        let catalog = self.rig.mirror.catalog.clone();
        let feedback = std::array::from_fn(|lane| {
            let (session, revision) = self.devices[lane].as_mut()?;
            self.tools[lane]
                .iter_mut()
                .for_each(|it| it.has_been_held = true);
            // A device's task notices an edit some time after the physics thread.
            if self.random.usize(..20) == 0
                && std::mem::replace(revision, catalog.revision) != catalog.revision
                && let Ok(tool) = HeldTool::find(&catalog, NAMES[lane])
            {
                assert!(session.retune(tool));
            }
            let sequence = self.rig.sequence;
            session
                .answer(
                    self.rig.now,
                    &DeviceSample {
                        sequence,
                        ..at(hand(lane))
                    },
                )
                .unwrap()
        });
        self.rig.tick();
        for (lane, tool) in self.present() {
            let moved = self.rig.position(NAMES[lane]) - Vector::from(start(lane));
            assert!(moved.y.abs() < 1e-6, "{} left its lane", NAMES[lane]);
            if !tool.has_been_held {
                assert_eq!(moved, Vector::zeros());
                assert!(tool.stiffness.is_some() || self.stiffness(lane) == self.derived);
            }
        }
        feedback
    }

    fn present(&self) -> impl Iterator<Item = (usize, Modelled)> + use<> {
        (self.tools.into_iter().enumerate()).filter_map(|(lane, tool)| Some((lane, tool?)))
    }

    fn stiffness(&self, lane: usize) -> f64 {
        let slot = self.rig.mirror.catalog.tool(NAMES[lane]).unwrap().grip;
        self.rig.engine.world().grip(slot).unwrap().gains.stiffness
    }
}

#[test]
fn whatever_the_edits_each_tool_has_only_its_own_hand_and_gains() {
    for seed in 0..12 {
        println!("seed {seed}");
        let mut trial = Trial::new(seed);
        for _ in 0..60 {
            trial.act();
            let ticks = [0, 1, 3, 60][trial.random.usize(..4)];
            (0..ticks).for_each(|_| drop(trial.step()));
        }
        trial.rig.pause(false);
        let feedback = (0..1500)
            .map(|_| trial.step())
            .reduce(|_, last| last)
            .unwrap();
        for (lane, feedback) in feedback.iter().enumerate() {
            let Some(feedback) = feedback else { continue };
            assert_eq!(
                says(feedback, Reason::NothingHeld),
                trial.tools[lane].is_none()
            );
            if trial.tools[lane].is_some() {
                assert!((trial.rig.position(NAMES[lane]) - Vector::from(hand(lane))).norm() < 1e-5);
            }
        }
        trial.devices = Default::default();
        trial.step();
        for (lane, tool) in trial.present() {
            let expected = tool.stiffness.unwrap_or(trial.derived);
            assert!((trial.stiffness(lane) / expected - 1.0).abs() < 1e-6);
        }
    }
}

#[test]
fn a_tool_that_is_added_again_is_taken_up_through_the_ramp() {
    let mut rig = Rig::pressing();
    let Edit::AddBody(mut again) = part("hand", [0.0, 0.0, 0.02]) else {
        unreachable!()
    };
    again.tool = Some(proto::Order::First.into());
    rig.edit([remove("cube"), Edit::AddBody(again), tune(1000.0, 0.0)])
        .unwrap();
    assert!(says(&rig.hold(PRESSED, 20), Reason::NothingHeld));
    assert!(
        rig.session
            .retune(HeldTool::find(&rig.mirror.catalog, "hand").unwrap())
    );
    rig.hold(PRESSED, 2500);
    rig.assert_force(PRESSING);
    rig.assert_no_step_over(0.05);
}
