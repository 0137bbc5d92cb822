"""The share of the server's last wrench that may still be exerted. It knows no clock.

The Rust client has the same law, with the same figures.
"""

import math
from dataclasses import replace

from ._feedback import Feedback, Reason, State
from ._values import Vector, Velocity, Wrench

# A silence this long, in s, is ridden out. The fade leaves 50 ms of the promised 200 for a loop
# that is late, or a force too large for MAX_STEP.
HOLD = 0.05
FADE = 0.1
# After this silence nothing is left, whatever step that takes.
CUTOFF = 0.5
# As long as the server's own ramp.
RAMP = 0.9
# The most that the watchdog changes force by in one call, in N.
MAX_STEP = 0.49


class Watchdog:
    def __init__(self) -> None:
        # The first ramp is the server's, so the share starts whole.
        self._share = 1.0
        self._called = 0.0
        self._exerted = 0.0

    def guard(self, now: float, heard: float, lost: Reason | None, feedback: Feedback) -> Feedback:
        """What to exert, given feedback from the time `heard`, and any loss of the link since."""
        silence, elapsed, self._called = now - heard, now - self._called, now
        trouble = lost or (Reason.SERVER_SILENT if silence > HOLD else None)
        force = max(math.hypot(*feedback.wrench.force), feedback.grasp_force)
        most = MAX_STEP / force if force else math.inf
        state, reasons = feedback.state, feedback.reasons
        if trouble is None:
            self._share = min(self._share + min(most, elapsed / RAMP), 1.0)
            # The server ramps too, and several of its steps can arrive between two calls.
            if force and (self._share < 1.0 or state is State.ENGAGING):
                self._share = min(self._share, (self._exerted + MAX_STEP) / force)
            if self._share == 1.0:
                self._exerted = force
                return feedback
            if state is State.ENABLED:
                state, reasons = State.ENGAGING, (*reasons, Reason.RAMPING)
        else:
            due = max(1.0 - (silence - HOLD) / FADE, 0.0, self._share - most)
            self._share = min(due, self._share) if silence < CUTOFF else 0.0
            state = State.FAULT if trouble is Reason.REFUSED else State.DISABLED
            reasons = (trouble,)

        self._exerted = force * self._share
        wrench, velocity = feedback.wrench, feedback.commanded_velocity
        return replace(
            feedback,
            wrench=Wrench(self._faded(wrench.force), self._faded(wrench.torque)),
            grasp_force=feedback.grasp_force * self._share,
            commanded_velocity=Velocity(
                self._faded(velocity.linear), self._faded(velocity.angular)
            ),
            state=state,
            reasons=reasons,
        )

    def _faded(self, vector: Vector) -> Vector:
        x, y, z = vector
        return (x * self._share, y * self._share, z * self._share)
