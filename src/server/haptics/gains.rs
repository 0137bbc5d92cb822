//! Chooses the gains and limits for one device and its tool, and explains any that were lowered.

use tangere_engine::geometry::MassProperties;
use tangere_engine::haptics::oscillation::Oscillation;
use tangere_engine::haptics::{Device, Gains, Limits, Order, RequestedGains, Scale, Tuning};
use tangere_engine::math::Vector;
use tangere_engine::world::GripId;
use tangere_proto::Reason;
use tonic::Status;

use super::declaration::Declaration;

use crate::server::catalog::Catalog;

/// A delay that is read off an oscillation may be this many seconds out.
const DELAY_DOUBT: f64 = 0.002;
/// Gains allow for this many times such a delay, since it is only an estimate.
const DELAY_MARGIN: f64 = 1.15;

/// The tool that a device holds, as the scene has it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeldTool {
    pub(crate) grip: GripId,
    pub(crate) generation: u64,
    pub(crate) order: Order,
    requested: RequestedGains,
    mass: MassProperties,
    /// The body's side of the coupling while no device changes it.
    usual: Gains,
}

impl HeldTool {
    pub(crate) fn find(catalog: &Catalog, name: &str) -> Result<Self, Status> {
        let tool = catalog.tool(name)?;
        let body = catalog.entry(tool.body).ok_or_else(crate::server::failed)?;
        Ok(Self {
            grip: tool.grip,
            generation: catalog.generation(tool),
            order: tool.order,
            requested: tool.requested,
            mass: body.model.mass,
            usual: catalog.tuning(tool).body,
        })
    }
}

/// Figures are the scene's unless they are said to be the hand's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceGains {
    /// On its link as that is.
    device: Device,
    /// The round trip as measured or reported, in s.
    round_trip: f64,
    /// The last oscillation, with the longest delay that any has shown.
    oscillation: Option<Oscillation>,
    /// False if no force crosses the link, so that its delay does no harm.
    closes_loop: bool,
    scale: Scale,
    /// The hand's.
    limits: Limits,
    period: f64,
    tool: Option<HeldTool>,
    tuning: Option<Tuning>,
    /// Whether the round trip, and the measured rate, each lower that tuning.
    slowed: [bool; 2],
}

impl DeviceGains {
    pub(crate) fn new(declared: &Declaration, tool: Option<HeldTool>, period: f64) -> Self {
        let scene = tool.map(|tool| tool.requested).unwrap_or_default();
        let lower = |one: Option<f64>, other| one.into_iter().chain(other).reduce(f64::min);
        let limits = RequestedGains {
            max_force: lower(declared.max_force, scene.max_force),
            max_torque: lower(declared.max_torque, scene.max_torque),
            ..RequestedGains::default()
        }
        .limits();
        let scale = declared.workspace.scale();
        let device = match declared.is_tracker() {
            true => Device::LIGHTEST,
            false => scale.device_in_scene(declared.device),
        };
        let mut gains = Self {
            device,
            round_trip: device.latency,
            oscillation: None,
            closes_loop: !declared.is_tracker() && declared.admittance.is_none(),
            scale,
            limits,
            period,
            tool,
            tuning: None,
            slowed: [false; 2],
        };
        gains.settle();
        gains
    }

    /// Whether a tool allows the limits that the device was given on attaching.
    pub(crate) fn suits(&self, tool: &HeldTool) -> bool {
        let allows = |limit: Option<f64>, given| limit.is_none_or(|limit| limit >= given);
        allows(tool.requested.max_force, self.limits.max_force)
            && allows(tool.requested.max_torque, self.limits.max_torque)
    }

    pub(crate) fn set_tool(&mut self, tool: HeldTool) {
        self.tool = Some(tool);
        self.settle();
    }

    pub(crate) fn closes_loop(&self) -> bool {
        self.closes_loop
    }

    /// Allows for the round trip and the sample period as measured, in s.
    pub(crate) fn set_link(&mut self, round_trip: f64, period: f64) {
        if self.closes_loop {
            (self.round_trip, self.device.measured_period) = (round_trip, period);
            self.settle();
        }
    }

    /// Lowers the hand's gains: for the delay, if the oscillation showed a new one, else by half.
    pub(crate) fn calm(&mut self, Oscillation { hertz, delay }: Oscillation) {
        let is_new = |delay: &f64| *delay > 1.25 * self.device.latency + DELAY_DOUBT;
        let new = delay.filter(is_new);
        self.device.gain_scale *= if new.is_some() { 1.0 } else { 0.5 };
        let delay = new.or(self.oscillation.and_then(|it| it.delay));
        self.oscillation = Some(Oscillation { hertz, delay });
        self.settle();
    }

    pub(crate) fn forget_oscillation(&mut self) {
        (self.oscillation, self.device.gain_scale) = (None, 1.0);
        self.settle();
    }

    pub(crate) fn tool(&self) -> Option<HeldTool> {
        self.tool
    }

    pub(crate) fn device(&self) -> Device {
        self.device
    }

    /// At the hand.
    pub(crate) fn limits(&self) -> Limits {
        self.limits
    }

    pub(crate) fn limits_in_scene(&self) -> Limits {
        self.scale.limits_in_scene(self.limits)
    }

    /// `requested`, with these limits in place of their own.
    pub(crate) fn limiting(&self, requested: RequestedGains) -> RequestedGains {
        let limits = self.limits_in_scene();
        RequestedGains {
            max_force: Some(limits.max_force),
            max_torque: Some(limits.max_torque),
            ..requested
        }
    }

    /// The device's side of the tool's coupling.
    pub(crate) fn at_hand(&self) -> Option<Gains> {
        self.tuning.map(|tuning| tuning.device)
    }

    /// The same, with each spring as a share of the body's.
    pub(crate) fn relative(&self) -> Gains {
        let share = |hand: f64, body: f64| if body > 0.0 { hand / body } else { 1.0 };
        self.tuning
            .map_or_else(Gains::default, |Tuning { device, body, .. }| Gains {
                stiffness: share(device.stiffness, body.stiffness),
                angular_stiffness: share(device.angular_stiffness, body.angular_stiffness),
                ..device
            })
    }

    /// The body's side, if it is not the scene's.
    pub(crate) fn body_gains(&self) -> Option<Gains> {
        let (tool, tuning) = self.tool.zip(self.tuning)?;
        (tuning.body != tool.usual).then_some(tuning.body)
    }

    /// What lowers the tool's gains, or the derived ones of a grab.
    pub(crate) fn reasons(&self, grabbing: bool) -> impl Iterator<Item = Reason> + use<> {
        let (device, [by_link, by_rate]) = (self.device, self.slowed);
        let is_late = self.round_trip > device.as_declared().latency;
        let reasons = [
            (by_link || (grabbing && is_late)).then_some(Reason::SlowLink),
            (by_rate || (grabbing && device.measured_period > 0.0)).then_some(Reason::SlowDevice),
            self.oscillation.map(|_| Reason::Oscillation),
        ];
        reasons.into_iter().flatten()
    }

    /// Why gains are lowered, or nothing.
    pub(crate) fn explanation(&self) -> String {
        let mut causes = Vec::new();
        if let (Some(tool), Some(local)) = (self.tool, self.tuning_for(&self.device.as_declared()))
        {
            let (requested, local) = (tool.requested, local.device);
            let felt = self.scale.gains_at_hand(local);
            for (name, wish, given, felt) in [
                (
                    "stiffness",
                    requested.stiffness,
                    local.stiffness,
                    felt.stiffness,
                ),
                ("damping", requested.damping, local.damping, felt.damping),
                (
                    "angular_stiffness",
                    requested.angular_stiffness,
                    local.angular_stiffness,
                    felt.angular_stiffness,
                ),
                (
                    "angular_damping",
                    requested.angular_damping,
                    local.angular_damping,
                    felt.angular_damping,
                ),
            ] {
                if wish.is_some_and(|wish| given < wish) {
                    causes.push(format!(
                        "the scene's {name} is cut to the device's limit of {felt:.3}"
                    ));
                }
            }
        }
        causes.extend(self.reasons(self.tool.is_none()).map(|it| self.explain(it)));
        causes.join(", and ")
    }

    fn explain(&self, reason: Reason) -> String {
        match (reason, self.oscillation) {
            (Reason::Oscillation, Some(Oscillation { hertz, delay })) => {
                let cause = match delay {
                    Some(delay) => format!(
                        "force reaches it about {:.0} ms late; report that in `round_trip_seconds`, \
                         or shorten it",
                        delay * 1e3
                    ),
                    None => "it cannot carry these gains; lower the scene's, or declare its true \
                             mass, damping and resolution"
                        .to_owned(),
                };
                format!("the device oscillated at {hertz:.0} Hz: {cause}, and send `clear_fault`")
            }
            (Reason::SlowDevice, _) => format!(
                "the device sends only {:.0} samples a second; send more, or declare `rate_hz`",
                self.device.measured_period.recip()
            ),
            _ => {
                let carried = Gains {
                    stiffness: self
                        .device
                        .as_declared()
                        .carriable_stiffness(self.round_trip),
                    ..Gains::default()
                };
                format!(
                    "a round trip of {:.1} ms carries {:.0} N/m on this device; \
                     run `tangere relay` beside the device, move the server closer, \
                     or declare the device's mass and damping",
                    self.round_trip * 1e3,
                    self.scale.gains_at_hand(carried).stiffness,
                )
            }
        }
    }

    fn tuning_for(&self, device: &Device) -> Option<Tuning> {
        let tool = self.tool?;
        let requested = self.limiting(tool.requested);
        Some(requested.resolve_for(
            device,
            &tool.mass,
            &Vector::zeros(),
            tool.order,
            self.period,
        ))
    }

    fn settle(&mut self) {
        let inferred = self.oscillation.and_then(|it| it.delay).unwrap_or(0.0);
        self.device.latency = self.round_trip.max(DELAY_MARGIN * inferred);
        self.tuning = self.tuning_for(&self.device);
        let (declared, measured_period) = (self.device.as_declared(), self.device.measured_period);
        let causes = [
            Device {
                latency: self.round_trip,
                ..declared
            },
            Device {
                measured_period,
                ..declared
            },
        ];
        self.slowed = causes.map(|device| self.tuning_for(&device) != self.tuning_for(&declared));
    }
}
