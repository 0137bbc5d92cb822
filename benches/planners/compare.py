"""Times `tangere plan` beside OMPL's RRT-Connect with FCL, on the same problems and seeds.

    pip install ompl python-fcl trimesh scipy
    python benches/planners/compare.py target/release/tangere [RATIO [SEEDS]]

A problem's time limit, for both planners, is RATIO times Tangere's median on it, and at least 3 s.
RRT-Connect has one thread, so each planner gets one core, and each core runs one trial at a time.
"""

import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import fcl
import numpy as np
import trimesh
from ompl import base, geometric, util
from problems import Pose, Problem, problems
from scipy.spatial.transform import Rotation, Slerp

# Paths are judged at poses between which no point moves further than this, in m.
STEP = 1e-4
# The seconds that Tangere has while its median is being found.
PATIENCE = 60.0


@dataclass
class Trial:
    """A failure has no time."""

    seconds: float | None
    crosses: bool = False


class Checker:
    def __init__(self, problem: Problem) -> None:
        self.obstacle, self.part = self.solid(problem.obstacle), self.solid(problem.part)
        self.request = fcl.CollisionRequest()
        self.reach = float(np.linalg.norm(problem.part.vertices, axis=1).max())

    @staticmethod
    def solid(mesh: trimesh.Trimesh) -> fcl.CollisionObject:
        model = fcl.BVHModel()
        model.beginModel(len(mesh.vertices), len(mesh.faces))
        model.addSubModel(mesh.vertices, mesh.faces)
        model.endModel()
        return fcl.CollisionObject(model)

    def is_free(self, pose: Pose) -> bool:
        self.part.setTransform(fcl.Transform(pose[3:], pose[:3]))
        return not fcl.collide(self.part, self.obstacle, self.request, fcl.CollisionResult())

    def crosses(self, path: list[Pose]) -> bool:
        for start, end in pairwise(path):
            turns = Rotation.from_quat([start[3:], end[3:]], scalar_first=True)
            length = (
                np.linalg.norm(end[:3] - start[:3])
                + self.reach * (turns[0].inv() * turns[1]).magnitude()
            )
            shares = np.linspace(0, 1, 2 + int(length / STEP))
            places = start[:3] + shares[:, None] * (end[:3] - start[:3])
            poses = np.c_[places, Slerp([0, 1], turns)(shares).as_quat(scalar_first=True)]
            if not all(map(self.is_free, poses)):
                return True
        return False


def pose_of(state: base.SE3State) -> Pose:
    turn = state.rotation()
    return np.array([state.getX(), state.getY(), state.getZ(), turn.w, turn.x, turn.y, turn.z])


def run_ompl(problem: Problem, seed: int, limit: float, _: str) -> Trial:
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(seed)
    checker, space, bounds = Checker(problem), base.SE3StateSpace(), base.RealVectorBounds(3)
    corners = np.r_[problem.obstacle.bounds, [problem.goal[:3]]]
    for axis in range(3):
        bounds.setLow(axis, corners[:, axis].min() - checker.reach)
        bounds.setHigh(axis, corners[:, axis].max() + checker.reach)
    space.setBounds(bounds)
    # OMPL's distance for a turn is half its angle. This makes it the travel of the part's far end.
    space.setSubspaceWeight(1, 2 * checker.reach)
    ends = [space.allocState(), space.allocState()]
    for state, pose in zip(ends, [problem.start, problem.goal], strict=True):
        state.setXYZ(*pose[:3])
        turn = state.rotation()
        turn.w, turn.x, turn.y, turn.z = pose[3:]
    setup = geometric.SimpleSetup(space)
    setup.setStateValidityChecker(lambda state: checker.is_free(pose_of(state)))
    setup.setStartAndGoalStates(*ends)
    setup.setPlanner(geometric.RRTConnect(setup.getSpaceInformation()))
    setup.solve(limit)
    if not setup.haveExactSolutionPath():
        return Trial(None)
    path = [pose_of(state) for state in setup.getSolutionPath().getStates()]
    return Trial(setup.getLastPlanComputationTime(), checker.crosses(path))


def run_tangere(problem: Problem, seed: int, limit: float, binary: str) -> Trial:
    x, y, z, *turn = map(float, problem.start)
    rotation = ", ".join(f"{key} = {value}" for key, value in zip("wxyz", turn, strict=True))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        problem.obstacle.export(folder / "obstacle.stl")
        problem.part.export(folder / "part.stl")
        (folder / "scene.toml").write_text(
            "version = 1\nbody = [{ name = 'obstacle', mesh = 'obstacle.stl', units = 'm' },"
            "{ name = 'part', mesh = 'part.stl', units = 'm', motion = 'dynamic', "
            f"position = [{x}, {y}, {z}], rotation = {{ {rotation} }} }}]"
        )
        words = (
            f"plan scene.toml --body part --output way.csv --seconds {limit} --seed {seed}".split()
        )
        done = subprocess.run(
            [binary, *words, "--to=" + ",".join(map(str, problem.goal))],
            cwd=folder,
            env={**os.environ, "RAYON_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        found = re.search(r"found .* in ([\d.]+) s", done.stdout)
        if done.returncode == 1:
            return Trial(None)
        if not found:
            raise RuntimeError(done.stderr)
        rows = np.genfromtxt(folder / "way.csv", delimiter=",", names=True)
    path = np.column_stack([rows[column] for column in ["x", "y", "z", "qw", "qx", "qy", "qz"]])
    return Trial(float(found[1]), Checker(problem).crosses(list(path)))


def times(trials: list[Trial], limit: float) -> list[float]:
    return [np.inf if it.seconds is None or it.seconds > limit else it.seconds for it in trials]


def cells(trials: list[Trial], limit: float) -> str:
    median = statistics.median(times(trials, limit))
    time = f"{median:.3g}" if np.isfinite(median) else "none"
    solved = np.isfinite(times(trials, limit)).sum()
    return f"{solved} | {time} | {sum(it.crosses for it in trials)}"


def main(binary: str, ratio: str = "10", seeds: str = "10") -> None:
    columns = "solved | median, s | crossing"
    print(f"| Problem | Limit, s | Tangere: {columns} | OMPL: {columns} |")
    print("|---" * 8 + "|")
    binary, numbers = os.path.abspath(binary), range(1, int(seeds) + 1)
    # OMPL takes a seed only once in a process.
    with multiprocessing.Pool(maxtasksperchild=1) as pool:
        for problem in problems():
            jobs = [(problem, seed, PATIENCE, binary) for seed in numbers]
            own = pool.starmap(run_tangere, jobs, chunksize=1)
            median = min(statistics.median(times(own, PATIENCE)), PATIENCE)
            limit = max(np.ceil(float(ratio) * median), 3.0)
            jobs = [(problem, seed, limit, binary) for seed in numbers]
            peer = pool.starmap(run_ompl, jobs, chunksize=1)
            row = [problem.name, f"{limit:g}", cells(own, limit), cells(peer, limit)]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
