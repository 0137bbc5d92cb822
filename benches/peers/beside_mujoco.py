"""Times a tick of Tangere beside a step of MuJoCo, whose concave contact is by distance fields.

    pip install ./clients/python mujoco trimesh embreex rtree scipy
    cargo bench --bench tick -- nut peg --write scenes
    python benches/peers/beside_mujoco.py target/release/tangere scenes/*/

Each folder has a scene of the bodies `fixed` and `tool`, and the trace of the hand on the second.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import tomllib
import trimesh
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from tangere.client import Scene

Array = NDArray[np.float64]

# Inertia that is added to the tool, in kg·m², since MuJoCo's springs are explicit.
ARMATURE = 2e-5
# Overlap is judged at this many poses, each at this many points of the fixed surface.
POSES, POINTS = 20, 50_000


def meshes(binary: str, scene: Path) -> list[trimesh.Trimesh]:
    flags = ["--listen", "127.0.0.1:0", "--log-format", "json", "--realtime", "false"]
    with subprocess.Popen([binary, "serve", scene, *flags], stderr=subprocess.PIPE) as server:
        address = next(json.loads(it)["address"] for it in server.stderr if b'"listening"' in it)
        with Scene(address) as served:
            both = [served.surface(name) for name in ("fixed", "tool")]
        server.terminate()
    return [
        trimesh.Trimesh(np.reshape(it.vertices, (-1, 3)), np.reshape(it.triangles, (-1, 3)))
        for it in both
    ]


def run_tangere(binary: str, folder: Path) -> tuple[Array, Array]:
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.csv")
        inputs = [folder / "scene.toml", "--trace", folder / "trace.csv"]
        subprocess.run([binary, "simulate", *inputs, "--output", result], check=True)
        rows = np.loadtxt(result, delimiter=",", skiprows=2, usecols=[*range(2, 9), 16])
    return rows[:, 7], rows[:, :7]


def model_of(scene: dict[str, Any], both: list[trimesh.Trimesh], depth: int) -> mujoco.MjModel:
    body, tool = scene["body"][1], scene["tool"][0]
    stiffness, turning = tool["stiffness"], tool["angular_stiffness"]
    slides = "".join(
        f'<joint type="slide" axis="{axis}" stiffness="{stiffness}" '
        f'damping="{2 * np.sqrt(stiffness * body["mass"])}"/>'
        for axis in ("1 0 0", "0 1 0", "0 0 1")
    )
    spec = mujoco.MjSpec.from_string(f"""<mujoco>
      <option timestep="0.001" gravity="0 0 0" integrator="implicitfast" cone="elliptic"/>
      <default>
        <geom type="sdf" friction="{body["friction"]}" solref="0.002 1" solimp="0.99 0.999"/>
      </default>
      <worldbody>
        <geom mesh="fixed"/>
        <body>
          {slides}
          <joint type="ball" stiffness="{turning}" armature="{ARMATURE}"
                 damping="{2 * np.sqrt(turning * ARMATURE)}"/>
          <geom mesh="tool" mass="{body["mass"]}"/>
        </body>
      </worldbody>
    </mujoco>""")
    for name, mesh in zip(("fixed", "tool"), both, strict=True):
        vertices, faces = mesh.vertices.ravel().tolist(), mesh.faces.ravel().tolist()
        spec.add_mesh(name=name, uservert=vertices, userface=faces, octree_maxdepth=depth)
    return spec.compile()


def run_mujoco(model: mujoco.MjModel, hands: Array) -> tuple[Array, Array]:
    data, times, poses = mujoco.MjData(model), [], []
    data.qpos = hands[0]
    for hand in hands[1:]:
        model.qpos_spring = hand
        began = time.perf_counter()
        mujoco.mj_step(model, data)
        times.append(1e6 * (time.perf_counter() - began))
        poses.append(data.qpos.copy())
    return np.array(times), np.array(poses)


def overlap(both: list[trimesh.Trimesh], poses: Array) -> float:
    """The deepest of some points of the fixed surface in the tool, so a lower bound."""
    (fixed, tool), deepest = both, 0.0
    samples = trimesh.sample.sample_surface(fixed, POINTS, seed=1)[0]
    for pose in poses[:: len(poses) // POSES]:
        points = Rotation.from_quat(pose[3:], scalar_first=True).inv().apply(samples - pose[:3])
        if len(inside := points[tool.contains(points)][:200]):
            deepest = max(deepest, tool.nearest.on_surface(inside)[1].max())
    return deepest


def main(binary: str, *folders: str) -> None:
    print("| Scene | Engine | p50, µs | p99, µs | Overlap, µm | Furthest from the hand, mm |")
    print("|---" * 6 + "|")
    for folder in map(Path, folders):
        scene = tomllib.loads((folder / "scene.toml").read_text())
        both = meshes(binary, folder / "scene.toml")
        hands = np.loadtxt(folder / "trace.csv", delimiter=",", skiprows=1)[:, 1:8]
        runs = {"Tangere": run_tangere(binary, folder)}
        for depth in (6, 8):
            runs[f"MuJoCo, depth {depth}"] = run_mujoco(model_of(scene, both, depth), hands)
        for engine, (times, poses) in runs.items():
            behind = np.linalg.norm(poses[:, :3] - hands[1:, :3], axis=1).max()
            figures = [*np.percentile(times, [50, 99]), 1e6 * overlap(both, poses)]
            cells = [folder.name, engine, *(f"{it:.0f}" for it in figures), f"{1e3 * behind:.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
