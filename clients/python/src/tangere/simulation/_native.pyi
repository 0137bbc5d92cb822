import os
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Array = NDArray[np.float64]
_Path = str | os.PathLike[str]

__all__ = ["InputError", "NoWayFound", "SavedState", "Scene", "Simulation", "run_command"]

class InputError(ValueError):
    """A scene or an argument that cannot be used. Its text gives the cause and the remedy."""

class NoWayFound(RuntimeError):
    """A plan found nothing in time, which does not prove that there is no way."""

@final
class Scene:
    """A scene at its start. Any number of simulations can share one."""

    @staticmethod
    def load(path: _Path) -> Scene:
        """A scene file, or a mesh file with a probe above it."""
    @staticmethod
    def parse(text: str, path: _Path = ...) -> Scene:
        """The text of a scene file, as if it were at `path`."""
    @staticmethod
    def build(**keys: Any) -> Scene:
        """The keys of a scene file, such as `body=[{"name": ...}]`. Arrays and paths will do."""
    @staticmethod
    def built_in() -> Scene:
        """A 9.95 mm peg above a 10 mm bore, whose mouth is at the origin."""
    @property
    def bodies(self) -> list[str]:
        """Their names, in the order of `Simulation.poses`."""
    @property
    def tools(self) -> list[str]: ...
    @property
    def warnings(self) -> list[str]:
        """What was assumed in loading it."""

@final
class SavedState:
    """A simulation at one tick. It lives in memory, and goes back only into that simulation."""

@final
class Simulation:
    """A scene in motion. Use it from one thread at a time; others run while it steps.

    `tool` may be left out where the scene has only one. A hand's pose may be a position alone.
    """

    def __new__(cls, scene: Scene, rate: float = 1000.0) -> Simulation: ...
    def set_hand(self, pose: ArrayLike, tool: str | None = None) -> None:
        """Where a tool's hand will be when the next tick ends, and from then on."""
    def set_opening(self, opening: float, tool: str | None = None) -> None:
        """Sends a tool's gripper to an opening, from 0 for closed to 1 for open."""
    def release(self, tool: str | None = None) -> None:
        """Takes the hand off a tool, which then stands fixed."""
    def take(self, body: str, pose: ArrayLike) -> None:
        """Leads any dynamic body as `set_hand` does a tool, and lets go of the one before."""
    def let_go(self) -> None: ...
    def step(self, ticks: int = 1) -> None: ...
    def run(self, hands: ArrayLike, tool: str | None = None) -> tuple[_Array, _Array]:
        """One tick for each row of `hands`. Gives the tool's pose and wrench after each."""
    @property
    def time(self) -> float: ...
    @property
    def rate(self) -> float: ...
    @property
    def exhausted_ticks(self) -> int:
        """How many ticks have run out of their budget, and stopped a body short."""
    def pose(self, body: str) -> _Array: ...
    def poses(self) -> _Array:
        """A row for each of `Scene.bodies`."""
    def velocity(self, body: str) -> _Array:
        """Of its centre of mass, and then of its turning."""
    def contacts(self, body: str) -> int:
        """How many of its contacts bear a load."""
    def wrench(self, tool: str | None = None) -> _Array:
        """What the tool's device would be sent, with torque about the tool's origin."""
    def joints(self) -> dict[str, _Array]:
        """The position of each joint's free axes."""
    def save(self) -> SavedState: ...
    def restore(self, state: SavedState) -> None:
        """Goes back. The same hands then give the same bits."""
    def plan(
        self,
        body: str,
        to: ArrayLike | None = None,
        *,
        min_clearance: float = 0.0,
        seconds: float = 60.0,
        seed: int = 0,
    ) -> _Array:
        """A way out for a body from where all now stand, or a way `to` a pose.

        Each row is a time and a pose. Nothing moves.
        """

def run_command(program: _Path, arguments: list[str]) -> int: ...
