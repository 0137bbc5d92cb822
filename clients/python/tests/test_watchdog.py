"""The fade law, on a clock of its own."""

import math
import random
from dataclasses import replace
from itertools import count

import pytest

from tangere.client import Feedback, Reason, State, Velocity, Wrench
from tangere.client._watchdog import Watchdog


def pushing(force):
    return Feedback(
        wrench=Wrench((0.6 * force, 0, -0.8 * force), (0, 1, 0)),
        commanded_velocity=Velocity((0.1, 0, 0)),
        state=State.ENABLED,
    )


def fade(force, lost, period):
    """When force reached zero after the server fell silent, and the largest step on the way."""
    watchdog, now, last, largest = Watchdog(), 0.0, force, 0.0
    while last > 0:
        now += period()
        feedback = watchdog.guard(now, 0.0, lost, pushing(force))
        size = math.hypot(*feedback.wrench.force)
        assert size <= last + 1e-12
        assert feedback.wrench.torque[1] == pytest.approx(size / force)
        assert feedback.commanded_velocity.linear[0] == pytest.approx(0.1 * size / force)
        assert size > 0.999 * force or feedback.state is State.DISABLED
        last, largest = size, max(largest, last - size)
    return now, largest


@pytest.mark.parametrize("lost", [None, Reason.DISCONNECTED])
@pytest.mark.parametrize(("force", "rate"), [(0.1, 1e3), (40, 1e3), (70, 1e3), (8, 120)])
def test_force_is_gone_within_200_ms_in_steps_under_half_a_newton(lost, force, rate):
    zero, step = fade(force, lost, lambda: 1 / rate)
    assert zero <= 0.2 and step <= 0.5


def test_a_loop_that_is_often_late_takes_no_larger_step():
    chance = random.Random(1)
    for _ in range(20):
        zero, step = fade(40, None, lambda: 5e-3 if chance.random() < 0.025 else 1e-3)
        assert zero <= 0.2 and step <= 0.5


def test_a_loop_too_slow_for_small_steps_is_cut_off():
    assert 0.49 < fade(40, None, lambda: 0.02)[0] < 0.53


@pytest.mark.parametrize("silence", [60, 100, 149, 400, 2000])
def test_force_comes_back_through_a_ramp(silence):
    watchdog, last = Watchdog(), 40
    for tick in count(1):
        heard = 0 if tick < silence else tick * 1e-3
        feedback = watchdog.guard(tick * 1e-3, heard, None, pushing(40))
        size = math.hypot(*feedback.wrench.force)
        assert -0.5 < size - last < 0.05
        last = size
        if tick >= silence and feedback.state is not State.ENGAGING:
            break
    assert silence < tick <= silence + 901
    assert (last, feedback.reasons) == (pytest.approx(40), ())


@pytest.mark.parametrize("silence", [0, 0.1, 1])
def test_steps_of_the_servers_ramp_that_arrive_together_are_spread_out(silence):
    chance, watchdog, sent, last = random.Random(2), Watchdog(), 0, 0
    watchdog.guard(silence, 0, None, pushing(0))
    for tick in range(1, 3000):
        sent = min(sent + 0.4 * chance.choice([0, 0, 1, 7]), 40)
        ramping = replace(pushing(sent), state=State.ENGAGING)
        now = silence + tick * 1e-3
        size = math.hypot(*watchdog.guard(now, now, None, ramping).wrench.force)
        assert abs(size - last) <= 0.5
        last = size
    assert last == pytest.approx(40)
