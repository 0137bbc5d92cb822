//! Coupling gains and force limits: those that a scene sets, and how the rest are derived.

use serde::{Deserialize, Serialize};

use super::coupling::shortened;
use super::round_trip::SLOW;
use super::{Device, Gains, Order};
use crate::geometry::MassProperties;
use crate::math::{Matrix, Vector, Wrench};

/// About what a desktop arm can exert, in N. A stronger arm is given more only on request.
const DEFAULT_MAX_FORCE: f64 = 10.0;
/// The default force, on a lever of 50 mm, in N·m.
const DEFAULT_MAX_TORQUE: f64 = 0.5;

/// The most that a device is sent. A torque limit of zero suits a device with force alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub max_force: f64,
    pub max_torque: f64,
}

impl Limits {
    /// Force and torque each keep their direction.
    pub(super) fn apply(&self, wrench: &Wrench) -> Wrench {
        Wrench {
            force: shortened(&wrench.force, self.max_force),
            torque: shortened(&wrench.torque, self.max_torque),
        }
    }
}

/// What a scene asks of a coupling. Each figure is finite and not negative; `None` is derived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RequestedGains {
    pub stiffness: Option<f64>,
    pub damping: Option<f64>,
    pub angular_stiffness: Option<f64>,
    pub angular_damping: Option<f64>,
    pub max_force: Option<f64>,
    pub max_torque: Option<f64>,
}

/// A coupling with nothing left out. The hand's side has its own dampers, and softer springs on
/// a slow link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// For the grip in the world.
    pub body: Gains,
    /// For the guard's [`Link`](super::Link), and to tell the client.
    pub device: Gains,
    pub limits: Limits,
}

impl RequestedGains {
    /// The limits alone, which depend on no body.
    pub fn limits(&self) -> Limits {
        Limits {
            max_force: self.max_force.unwrap_or(DEFAULT_MAX_FORCE),
            max_torque: self.max_torque.unwrap_or(DEFAULT_MAX_TORQUE),
        }
    }

    /// [`Self::resolve_for`] a device that has said nothing of itself.
    pub fn resolve(
        &self,
        mass: &MassProperties,
        anchor: &Vector,
        order: Order,
        period: f64,
    ) -> Tuning {
        self.resolve_for(&Device::LIGHTEST, mass, anchor, order, period)
    }

    /// Derives the missing gains for a body held at `anchor` (in its own frame), ticking every `period`.
    ///
    /// What is requested stands, unless `plant` states a lower bound. A slow link, a slow device or
    /// an oscillation softens the hand's side alone: the tool must still carry what it holds.
    pub fn resolve_for(
        &self,
        plant: &Device,
        mass: &MassProperties,
        anchor: &Vector,
        order: Order,
        period: f64,
    ) -> Tuning {
        let local = self.at_hand(&plant.for_body(), period);
        let device = self.at_hand(plant, period);
        // The pair is passive only if the body is damped as much for its stiffness as the hand is.
        let damping =
            |requested: Option<f64>, stiffness: f64, inertia: f64, [spring, damper]: [f64; 2]| {
                let passive = if spring > 0.0 {
                    damper * (stiffness / spring)
                } else {
                    damper
                };
                match order {
                    Order::First => 0.0,
                    Order::Second => {
                        requested.unwrap_or((2.0 * (stiffness * inertia).sqrt()).max(passive))
                    }
                }
            };
        let linear = damping(
            self.damping,
            local.stiffness,
            mass.mass,
            [device.stiffness, device.damping],
        );
        let angular = damping(
            self.angular_damping,
            local.angular_stiffness,
            largest_moment(mass, anchor),
            [device.angular_stiffness, device.angular_damping],
        );
        Tuning {
            body: Gains {
                damping: linear,
                angular_damping: angular,
                derived_damping: [(self.damping, linear), (self.angular_damping, angular)]
                    .map(|(requested, damping)| requested.is_none() && damping > 0.0),
                ..local
            },
            device: device.scaled(plant.gain_scale),
            limits: self.limits(),
        }
    }

    /// The hand's side of the coupling.
    fn at_hand(&self, plant: &Device, period: f64) -> Gains {
        let late = plant.with_late_walls();
        let on_slow_link = |most: f64| match plant.latency > SLOW {
            true => most,
            false => f64::INFINITY,
        };
        let derived = match self.limits().max_force {
            // A tracker feels nothing, but its tool must still follow it.
            0.0 => late.derived_stiffness(period),
            max_force => late
                .derived_stiffness(period)
                .min(max_force / plant.least_travel),
        };
        let stiffest = on_slow_link(plant.stiffness(period));
        let stiffness = self
            .stiffness
            .unwrap_or(derived)
            .min(plant.max_stiffness)
            .min(stiffest);
        let angular_stiffness = (self.angular_stiffness)
            .unwrap_or(stiffness * plant.lever_squared)
            .min(plant.max_angular_stiffness)
            .min(stiffest * plant.lever_squared);

        let strongest = (plant.max_damping).min(on_slow_link(plant.virtual_damping(period)));
        let damping = |requested: Option<f64>, stiffness: f64, lever_squared: f64| {
            let derived =
                late.quiet_damping(stiffness / lever_squared, period) * f64::from(stiffness > 0.0);
            (requested.unwrap_or(derived * lever_squared)).min(strongest * lever_squared)
        };
        Gains {
            stiffness,
            damping: damping(self.damping, stiffness, 1.0),
            angular_stiffness,
            angular_damping: damping(self.angular_damping, angular_stiffness, plant.lever_squared),
            ..Gains::default()
        }
    }
}

/// About any axis through `anchor`. Damping that suits it settles the other axes no later.
fn largest_moment(mass: &MassProperties, anchor: &Vector) -> f64 {
    let lever = mass.centre - anchor;
    let shift = Matrix::identity() * lever.norm_squared() - lever * lever.transpose();
    let inertia = mass.inertia + shift * mass.mass;
    inertia.symmetric_eigenvalues().max()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(requested: RequestedGains, mass: f64, order: Order) -> Tuning {
        let mass = MassProperties {
            mass,
            centre: Vector::x() * 0.1,
            inertia: Matrix::from_diagonal(&Vector::new(0.01, 0.02, 0.03)) * mass,
        };
        requested.resolve(&mass, &Vector::zeros(), order, 1e-3)
    }

    #[test]
    fn the_defaults_are_the_documented_ones() {
        let Tuning {
            body,
            device,
            limits,
        } = resolve(RequestedGains::default(), 4.0, Order::Second);
        for (value, documented) in [
            (device.stiffness, 580.0),
            (device.damping, 3.6),
            (device.angular_stiffness, 1.16),
            (device.angular_damping, 0.0071),
            (body.damping, 2.0 * (body.stiffness * 4.0).sqrt()),
            (
                body.angular_damping,
                2.0 * (body.angular_stiffness * 0.16).sqrt(),
            ),
            (limits.max_force, 10.0),
            (limits.max_torque, 0.5),
        ] {
            assert!(
                (value / documented - 1.0).abs() < 0.01,
                "{value} is not {documented}"
            );
        }
    }

    #[test]
    fn what_a_scene_sets_is_used_as_given() {
        let requested = RequestedGains {
            stiffness: Some(1e5),
            damping: Some(70.0),
            angular_stiffness: Some(0.0),
            max_force: Some(1.0),
            ..RequestedGains::default()
        };
        let given = Gains {
            stiffness: 1e5,
            damping: 70.0,
            ..Gains::default()
        };
        let (first, second) = (
            resolve(requested, 1.0, Order::First),
            resolve(requested, 1.0, Order::Second),
        );
        assert_eq!([first.device, second.device, second.body], [given; 3]);
        // A first-order body goes to the pose of least spring energy, which no damper may delay.
        assert_eq!(
            first.body,
            Gains {
                damping: 0.0,
                ..given
            }
        );
    }

    #[test]
    fn a_body_is_never_damped_less_than_its_device() {
        for mass in [1e-6, 1e-3, 1.0, 1e3] {
            let Tuning { body, device, .. } =
                resolve(RequestedGains::default(), mass, Order::Second);
            assert!(
                body.damping >= device.damping && body.angular_damping >= device.angular_damping
            );
        }
    }

    #[test]
    fn a_weak_device_gets_a_softer_spring_but_one_without_force_still_gets_a_spring() {
        let stiffness = |max_force| {
            let requested = RequestedGains {
                max_force: Some(max_force),
                ..RequestedGains::default()
            };
            resolve(requested, 1.0, Order::First).body.stiffness
        };
        assert_eq!(stiffness(0.5), 250.0);
        assert_eq!(stiffness(0.0), stiffness(100.0));
    }
}
