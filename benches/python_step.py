"""Times what Python adds to a tick: a loop of calls, beside the same ticks in one call."""

import statistics
import time

import numpy as np
from tangere.simulation import Scene, Simulation

TICKS = 2000


def main() -> None:
    simulation = Simulation(Scene.built_in())
    start = simulation.save()
    hands = np.linspace([0, 0, 0.02], [0.01, 0, 0.03], TICKS)
    added = []
    for _ in range(31):
        simulation.restore(start)
        began = time.thread_time()
        simulation.run(hands)
        together = time.thread_time() - began

        simulation.restore(start)
        began = time.thread_time()
        for hand in hands:
            simulation.set_hand(hand)
            simulation.step()
            simulation.wrench()
        added.append((time.thread_time() - began - together) / TICKS)
    print(f"set_hand, step and wrench add {statistics.median(added) * 1e6:.1f} µs to a tick")


if __name__ == "__main__":
    main()
