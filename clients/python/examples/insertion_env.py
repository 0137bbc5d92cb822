"""A Gymnasium task: seat the built-in peg by feel. `python insertion_env.py` runs one policy."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tangere.simulation import Scene, Simulation

Array = NDArray[np.float32]

# In m: the hand's longest step, the most by which it is wrong about the bore, and the bore's depth.
STRIDE = 5e-4
DOUBT = 1e-3
DEPTH = 0.02
TICKS_PER_STEP = 20
MOST_STEPS = 200


class Insertion(gym.Env[Array, Array]):
    """An action moves the hand. It observes its own place, in cm, and the force on it, in N."""

    def __init__(self) -> None:
        self.action_space = gym.spaces.Box(-1, 1, (3,), np.float32)
        self.observation_space = gym.spaces.Box(-100, 100, (6,), np.float32)
        self._simulation = Simulation(Scene.built_in())
        self._start = self._simulation.save()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._simulation.restore(self._start)
        self._hand, self._steps = self._simulation.pose("peg")[:3], 0
        self._error = np.append(self.np_random.uniform(-DOUBT, DOUBT, 2), 0)
        self._move(self._error, 200)
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        before = self._simulation.pose("peg")[2]
        self._move(STRIDE * np.clip(action, -1, 1), TICKS_PER_STEP)
        self._steps += 1
        height, force = self._simulation.pose("peg")[2], self._simulation.wrench()[:3]
        reward = float((before - height) / DEPTH - 1e-3 * np.linalg.norm(force))
        return self._observe(), reward, bool(height < 1e-4 - DEPTH), self._steps >= MOST_STEPS, {}

    def _move(self, by: NDArray[np.floating], ticks: int) -> None:
        way = np.linspace(self._hand, self._hand + by, ticks + 1)[1:]
        self._simulation.run(way)
        self._hand = way[-1]

    def _observe(self) -> Array:
        place, force = 100 * (self._hand - self._error), self._simulation.wrench()[:3]
        return np.concatenate([place, force], dtype=np.float32)


def give_way(observation: Array) -> Array:
    """Presses down, and yields to whatever pushes sideways."""
    return np.array(np.clip([*observation[3:5], observation[5] / 3 - 1], -1, 1), np.float32)


if __name__ == "__main__":
    task = Insertion()
    for seed in range(5):
        observation, seated, late, steps = task.reset(seed=seed)[0], False, False, 0
        while not (seated or late):
            observation, _reward, seated, late, _ = task.step(give_way(observation))
            steps += 1
        print("seated" if seated else "not seated", "after", steps, "steps")
