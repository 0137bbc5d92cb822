//! Seeded arms, hands, links and scenes.

use tangere_proto::{self as proto, Attach};

use crate::device::ArmModel;

/// The height, in m, at which the tool starts. The surface stops its centre at the origin.
pub(super) const RUN_UP: f64 = 0.12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Case {
    pub(super) model: ArmModel,
    pub(super) encoder_step: f64,
    /// Whether the arm declares its true mass, damping, rate and resolution, or nothing.
    pub(super) declared: bool,
    /// Seconds between samples, and from reading a pose to exerting its answer.
    pub(super) period: f64,
    pub(super) delay: f64,
    /// Whether the client tells the server of that delay.
    pub(super) reported: bool,
    pub(super) tool: Tool,
    /// Between the two faces, in degrees: 180 is a plain wall.
    pub(super) corner: f64,
    /// The scene's own, in place of the derived one.
    pub(super) stiffness: Option<f64>,
    /// The turns a second of a motor that heaves a table under the tool by half a millimetre.
    pub(super) cam: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tool {
    Massless,
    /// A ball of this mass.
    Ball(f64),
    /// A 5 g ball on the wrist of a robot whose two long links each have this mass.
    Robot(f64),
}

/// One draw in five is an end of its range, where trouble lives.
pub(super) fn between(random: &mut fastrand::Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf((1.25 * random.f64() - 0.125).clamp(0.0, 1.0))
}

impl Case {
    /// An arm that samples at 1 kHz on a local link, and holds a ball.
    pub(super) fn local(random: &mut fastrand::Rng) -> Self {
        let (declared, has_mass) = (random.u8(..5) > 0, random.u8(..7) > 0);
        let corner = [180.0, 90.0, 45.0][random.usize(..3)];
        let mut between = |low, high| between(random, low, high);
        let mut model = ArmModel::default();
        let axis = &mut model.linear;
        (axis.mass, axis.damping) = (between(0.05, 1.0), between(0.5, 5.0));
        (axis.hand_stiffness, axis.hand_damping) = (between(50.0, 600.0), between(1.0, 6.0));
        (axis.hand_mass, axis.encoder_step) = (between(0.01, 1.0), 0.0);
        Self {
            model,
            encoder_step: between(1e-5, if declared { 2e-4 } else { 5e-5 }),
            declared,
            period: 1e-3,
            delay: 1e-3,
            reported: true,
            tool: match has_mass {
                true => Tool::Ball(between(0.001, 10.0)),
                false => Tool::Massless,
            },
            corner,
            stiffness: None,
            cam: None,
        }
    }

    /// The same, at any rate, over any link, and sometimes on a robot.
    pub(super) fn any(random: &mut fastrand::Rng) -> Self {
        let mut case = Self::local(random);
        if random.u8(..3) == 0 {
            case.period = 1.0 / between(random, 60.0, 4000.0);
        }
        if random.u8(..3) == 0 {
            (case.delay, case.reported) = (between(random, 0.003, 0.1), random.bool());
        }
        if random.u8(..10) == 0 {
            case.tool = Tool::Robot(between(random, 0.2, 5.0));
        }
        case
    }

    /// The lightest arm in a loose hand, with a massless tool over a plain wall.
    pub(super) fn lightest() -> Self {
        let mut case = Self::local(&mut fastrand::Rng::with_seed(0));
        let axis = &mut case.model.linear;
        (axis.mass, axis.damping) = (0.05, 0.5);
        (axis.hand_stiffness, axis.hand_damping, axis.hand_mass) = (50.0, 1.0, 0.02);
        (case.encoder_step, case.declared) = (2e-5, false);
        (case.tool, case.corner) = (Tool::Massless, 180.0);
        case
    }

    pub(super) fn is_local(&self) -> bool {
        self.delay <= 1e-3 && self.period <= 1e-3
    }

    pub(super) fn attach(&self) -> Attach {
        let device = self.declared.then_some(proto::Device {
            mass: Some(self.model.linear.mass),
            damping: Some(self.model.linear.damping),
            inertia: Some(self.model.angular.mass),
            rate_hz: Some(self.period.recip()),
            resolution: Some(self.encoder_step),
            ..Default::default()
        });
        Attach {
            device,
            ..Attach::default()
        }
    }

    pub(super) fn scene(&self) -> String {
        let tilt = (90.0 - self.corner / 2.0).to_radians();
        let mut text = "version = 1\ngravity = [0, 0, 0]\nskin = 1e-5\n".to_owned();
        for tilt in [tilt, -tilt].into_iter().take(1 + usize::from(tilt > 0.0)) {
            // One radius and one skin from the origin.
            let [x, z] = [tilt.sin(), tilt.cos()].map(|part| part * -0.01001);
            let (sine, cosine) = (tilt / 2.0).sin_cos();
            text += &format!(
                "[[body]]\nname = 'face {tilt}'\nshape = {{ type = 'plane', size = 0.5 }}\nfriction = 0
                 position = [{x}, 0, {z}]\nrotation = {{ w = {cosine}, x = 0, y = {sine}, z = 0 }}\n"
            );
        }
        let ball = |name: &str, radius: f64, mass: f64, position: [f64; 3]| {
            format!(
                "[[body]]\nname = '{name}'\nshape = {{ type = 'sphere', radius = {radius} }}
                 motion = 'dynamic'\nmass = {mass}\nposition = {position:?}\nfriction = 0\n"
            )
        };
        let (order, mass) = match self.tool {
            Tool::Massless => ("first", 1.0),
            Tool::Ball(mass) => ("second", mass),
            Tool::Robot(_) => ("second", 0.005),
        };
        text += &ball("ball", 0.01, mass, [0.0, 0.0, RUN_UP]);
        if let Tool::Robot(mass) = self.tool {
            // It stands clear of the faces, and works in the plane of x and z.
            text += &ball("upper", 0.04, mass, [0.35, 0.5, 0.25]);
            text += &ball("lower", 0.04, mass, [0.1, 0.5, 0.25]);
            for (parent, child, [x, z]) in [
                ("world", "upper", [0.45, 0.1]),
                ("upper", "lower", [0.25, 0.4]),
                ("lower", "ball", [0.0, RUN_UP]),
            ] {
                text += &format!(
                    "[[joint]]\nname = '{child} hinge'\ntype = 'hinge'\nparent = '{parent}'
                     child = '{child}'\nanchor = [{x}, 0, {z}]\naxis = [0, 1, 0]\n"
                );
            }
        }
        if let Some(hertz) = self.cam {
            text += &format!(
                "[[body]]\nname = 'cam'\nshape = {{ type = 'sphere', radius = 0.002 }}\nmotion = 'dynamic'
                 mass = 1\nposition = [0.0005, 0.4, 0]
                 [[body]]\nname = 'table'\nshape = {{ type = 'box', size = [0.2, 0.2, 0.002] }}
                 motion = 'dynamic'\nmass = 1\nfriction = 0\nposition = [0, 0, -0.006]
                 [[joint]]\nname = 'motor'\ntype = 'hinge'\nparent = 'world'\nchild = 'cam'
                 anchor = [0, 0.4, 0]\naxis = [0, 1, 0]\nmotor_velocity = {}
                 [[joint]]\nname = 'crank'\ntype = 'hinge'\nparent = 'cam'\nchild = 'table'
                 anchor = [0.0005, 0.4, 0]\naxis = [0, 1, 0]\nmotor_velocity = {}\n",
                std::f64::consts::TAU * hertz,
                -std::f64::consts::TAU * hertz
            );
        }
        text += &format!("[[tool]]\nname = 'hand'\nbody = 'ball'\norder = '{order}'\n");
        text + &(self.stiffness).map_or(String::new(), |it| format!("stiffness = {it}"))
    }
}
