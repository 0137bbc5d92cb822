//! Estimates the link's round trip, jitter and clock offset. Times are in seconds.

use super::UPDATE_INTERVAL;

/// A stall of up to this long is not felt.
const STALL: f64 = 0.3;
/// The most that jitter adds to that allowance.
const MOST_JITTER: f64 = 0.1;
/// Each figure is a mean over about this many messages.
const MEMORY: f64 = 32.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Timing {
    pub(super) round_trip: f64,
    /// The round trip's mean deviation.
    pub(super) jitter: f64,
    /// Added to the time at which a message leaves, it gives the server's when it gets there.
    pub(super) ahead: f64,
    /// When the newest message that the server has answered left here.
    pub(super) echo: Option<f64>,
    /// When that answer came.
    came: f64,
    count: f64,
}

impl Timing {
    /// Notes an update that came `now`. The server had `heard` a message that left at `echo`, and
    /// made the update `held` later.
    pub(super) fn note(&mut self, now: f64, echo: f64, heard: f64, held: f64) {
        if Some(echo) <= self.echo {
            return;
        }
        (self.echo, self.count) = (Some(echo), (self.count + 1.0).min(MEMORY));
        // Limit each message's weight, so that one stall does not skew the mean.
        let most = match self.count < MEMORY {
            true => f64::INFINITY,
            false => 3.0 * self.jitter + 1e-3,
        };
        let deviation = (now - echo - held).max(0.0) - self.round_trip;
        // The messages that a stall held up arrive together, and count as one.
        let is_backlog = now - std::mem::replace(&mut self.came, now) < UPDATE_INTERVAL / 4.0;
        if is_backlog && deviation > most {
            return;
        }
        let deviation = deviation.clamp(-most, most);
        self.round_trip += deviation / self.count;
        self.ahead += (heard - echo - self.ahead).clamp(-most, most) / self.count;
        if self.count > 1.0 {
            self.jitter += (deviation.abs() - self.jitter) / self.count;
        }
    }

    /// How long overdue the server's answer is, whichever way the link has stalled.
    pub(super) fn staleness(&self, now: f64) -> f64 {
        (self.echo).map_or(0.0, |echo| (now - echo - self.round_trip).max(0.0))
    }

    /// When force must begin to fade, if nothing more comes.
    pub(super) fn expires(&self) -> f64 {
        let usual = 3.0 * UPDATE_INTERVAL + (4.0 * self.jitter).min(MOST_JITTER);
        (self.echo).map_or(f64::MIN, |echo| echo + self.round_trip + usual + STALL)
    }
}
