//! Holds a hand back for a real robot, by a wall that appears just where the hand is.
//!
//! The wall's spring starts slack, and only the hand's own motion stretches it. The wall follows a
//! hand that retreats, and gives way slowly when it is no longer wanted. So it can only take energy.

use super::Hand;
use super::coupling::shortened;
use crate::math::{Pose, Twist, Vector};

/// The least speed at which a wall gives way, in m/s and in rad/s.
const RELEASE: [f64; 2] = [0.03, 0.5];
/// A deep stretch shrinks by a factor of e in this many seconds.
const DEEP_RELEASE: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Restraint {
    /// The ways in which the hand may not go or turn. Each has unit length, or none.
    pub(super) direction: Twist,
    /// How far the hand is beyond the wall.
    pub(super) stretch: Twist,
    last: Option<Pose>,
}

impl Restraint {
    /// Takes the next pose for a new place, and not for a motion.
    pub(super) fn restart(&mut self) {
        (self.stretch, self.last) = Default::default();
    }

    /// The hand for the world, `interval` after the last.
    pub(super) fn advance(&mut self, hand: &Hand, interval: f64) -> Hand {
        let last = self.last.replace(hand.pose).unwrap_or(hand.pose);
        if self.direction == Twist::default() && self.stretch == Twist::default() {
            return *hand;
        }
        let (moved, mut velocity) = (Twist::between(&last, &hand.pose), hand.velocity);
        let restrain = |stretch: &mut Vector,
                        way: Vector,
                        moved: Vector,
                        velocity: &mut Vector,
                        speed: f64| {
            let along = stretch.dot(&way).max(0.0);
            let rest = *stretch - way * along;
            // What is left of an earlier wall follows a retreating hand too.
            let retreat = -moved.dot(&rest.try_normalize(0.0).unwrap_or_default());
            let left =
                rest.norm() - (speed.max(rest.norm() / DEEP_RELEASE) * interval).max(retreat);
            let along = (along + moved.dot(&way)).max(0.0);
            *stretch = way * along + shortened(&rest, left.max(0.0));
            *velocity -= way * velocity.dot(&way) * f64::from(along > 0.0);
        };
        let (stretch, way) = (&mut self.stretch, self.direction);
        restrain(
            &mut stretch.linear,
            way.linear,
            moved.linear,
            &mut velocity.linear,
            RELEASE[0],
        );
        restrain(
            &mut stretch.angular,
            way.angular,
            moved.angular,
            &mut velocity.angular,
            RELEASE[1],
        );
        let back = Hand {
            velocity: -self.stretch,
            ..*hand
        };
        Hand {
            velocity,
            ..back.after(1.0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{Chance, each};

    #[test]
    fn its_spring_never_holds_more_energy_than_the_hand_has_put_in() {
        each(0..200, |&seed| {
            let (mut chance, mut restraint) = (Chance::new(seed), Restraint::default());
            let (mut place, mut work) = (Vector::zeros(), 0.0);
            restraint.advance(&Hand::at_rest(place.into()), 1e-3);
            for _ in 0..30 {
                restraint.direction.linear = chance.direction() * f64::from(chance.0.bool());
                let step = chance.point(2e-4);
                for _ in 0..chance.0.usize(1..100) {
                    let before = restraint.stretch.linear;
                    place += step;
                    restraint.advance(&Hand::at_rest(place.into()), 1e-3);
                    let after = restraint.stretch.linear;
                    work += (before + after).dot(&step) / 2.0;
                    assert!(
                        after.norm_squared() / 2.0 <= work + 1e-7,
                        "{after} for {work}"
                    );
                }
            }
        });
    }
}
