"""The problems that both planners get: a fixed obstacle, a part, and the part's two poses."""

from dataclasses import dataclass

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Triple = tuple[float, float, float]
# A position and a quaternion: x, y, z, qw, qx, qy, qz.
Pose = NDArray[np.float64]


@dataclass
class Problem:
    name: str
    obstacle: trimesh.Trimesh
    part: trimesh.Trimesh
    start: Pose
    goal: Pose


def pose(position: Triple, degrees_about_z: float = 0.0) -> Pose:
    x, y, z, w = Rotation.from_euler("z", degrees_about_z, degrees=True).as_quat()
    return np.array([*position, w, x, y, z])


def boxes(*parts: tuple[Triple, Triple]) -> trimesh.Trimesh:
    """Each is a size and a middle."""
    return trimesh.util.concatenate(
        [trimesh.creation.box(size).apply_translation(at) for size, at in parts]
    )


def lid(size: float, hole: float, thickness: float, z: float) -> list[tuple[Triple, Triple]]:
    rim, middle = (size - hole) / 2, (size + hole) / 4
    return [((rim, size, thickness), (side * middle, 0, z)) for side in (-1, 1)] + [
        ((hole, rim, thickness), (0, side * middle, z)) for side in (-1, 1)
    ]


def crate(hole: float) -> trimesh.Trimesh:
    """200 mm across, of 1 mm sheet, with a square hole in its lid."""
    sides = [((0.001, 0.2, 0.2), (x, 0, 0)) for x in (-0.1, 0.1)]
    sides += [((0.2, 0.001, 0.2), (0, y, 0)) for y in (-0.1, 0.1)]
    return boxes(((0.2, 0.2, 0.001), (0, 0, -0.1)), *sides, *lid(0.2, hole, 0.001, 0.1))


def bar_in_crate(name: str, hole: float) -> Problem:
    bar = boxes(((0.12, 0.02, 0.02), (0, 0, 0)))
    return Problem(name, crate(hole), bar, pose((0.01, 0.05, -0.08), 20), pose((0, 0, 0.2)))


def peg_in_bore() -> Problem:
    block = trimesh.creation.annulus(0.005, 0.02, 0.03, sections=48)
    block += boxes(((0.04, 0.04, 0.002), (0, 0, -0.0165)))
    peg = trimesh.creation.cylinder(0.0049, 0.04, sections=48)
    return Problem(
        "A peg with 0.1 mm a side", block, peg, pose((0, 0, 0.006)), pose((0.05, 0, 0.03))
    )


def bayonet() -> Problem:
    """A key lies crosswise under a slot, and must turn to pass it."""
    cover = [((0.1, 0.044, 0.004), (0, y, 0.008)) for y in (-0.028, 0.028)]
    cover += [((0.028, 0.012, 0.004), (x, 0, 0.008)) for x in (-0.036, 0.036)]
    walls = [((0.004, 0.1, 0.012), (x, 0, 0)) for x in (-0.048, 0.048)]
    walls += [((0.1, 0.004, 0.012), (0, y, 0)) for y in (-0.048, 0.048)]
    socket = boxes(*cover, *walls, ((0.1, 0.1, 0.004), (0, 0, -0.008)))
    key = boxes(((0.04, 0.01, 0.01), (0, 0, 0)), ((0.008, 0.008, 0.04), (0, 0, 0.025)))
    return Problem(
        "A key that turns to pass a slot", socket, key, pose((0, 0, 0), 90), pose((0, 0, 0.06))
    )


def hook() -> Problem:
    """An L is drawn round the edge of a window, turning as it slides."""
    part = boxes(((0.08, 0.01, 0.01), (0.035, 0, 0)), ((0.01, 0.01, 0.08), (0, 0, 0.035)))
    return Problem(
        "An L through a window", crate(0.022), part, pose((0, 0, 0.085)), pose((0, 0, 0.2))
    )


def problems() -> list[Problem]:
    return [
        bar_in_crate("A 20 mm bar, a 100 mm hole", 0.1),
        bar_in_crate("A 20 mm bar, a 30 mm hole", 0.03),
        bar_in_crate("A 20 mm bar, a 21 mm hole", 0.021),
        peg_in_bore(),
        bayonet(),
        hook(),
    ]
