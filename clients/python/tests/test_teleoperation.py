"""A gripper, a robot that talks back, and episodes, against a real server."""

import queue
import statistics
import subprocess
import time

import pytest
from conftest import BINARY, PACKAGE, Server, enabled, until

from tangere import lerobot
from tangere.client import Error, Pose, Reason, Scene, connect, messages

ABOVE, AROUND, LIFTED = (Pose((0.28, 0, height)) for height in (0.3, 0.25, 0.27))


@pytest.fixture
def cell(tmp_path_factory):
    scene = (PACKAGE.parents[1] / "config/scenes/pick-and-insert.toml").read_text()
    server = Server(tmp_path_factory.mktemp("cell"), scene)
    yield server
    server.kill()


def reach(device, pose, **sample):
    def is_there(it):
        return enabled(it) and it.proxy.position == pytest.approx(pose.position, abs=5e-3)

    return until(device, pose, is_there, **sample)


def test_episodes_come_out_with_their_joints_gripper_and_contacts(cell):
    with Scene(cell.tcp) as scene, connect(cell.tcp, "hand") as device:
        assert device.attached.has_gripper
        with pytest.raises(Error, match="no recording"):
            scene.begin_episode("too soon")
        scene.start_recording("shown")
        scene.begin_episode("miss")
        reach(device, ABOVE, opening=1)
        scene.end_episode(succeeded=False)
        scene.begin_episode("=pick, then lift")
        reach(device, AROUND, opening=1)
        until(device, AROUND, lambda it: it.opening < 0.48 and it.grasp_force > 1, opening=0)
        reach(device, LIFTED, opening=0)
        # The block swings on the coupling's spring, by half as much every 0.45 s.
        settled = time.monotonic() + 4
        until(device, LIFTED, lambda _: time.monotonic() > settled, opening=0)
        scene.end_episode(succeeded=True)
        scene.begin_episode("unfinished")
        scene.stop_recording()
        file = scene.download_recording("shown", cell.folder)
    table = cell.folder / "table.csv"
    subprocess.run([BINARY, "episodes", file, "-o", table, "--rate", "50"], check=True)
    subprocess.run([BINARY, "replay", file], check=True)
    assert len(lerobot.read_episodes(table, failed=True)) == 2
    [episode] = lerobot.read_episodes(table)
    assert lerobot.rate_of([episode]) == 50 and episode[0]["task"] == "'=pick, then lift"
    last = {title: float(value) for title, value in episode[-1].items() if title != "task"}
    assert (last["action.opening"], last["action.z"]) == pytest.approx((0, 0.27))
    assert last["joint.grip"] == pytest.approx(-0.01, abs=1e-4)
    weight = statistics.median(float(row["contact.fz"]) for row in episode[-25:])
    assert weight == pytest.approx(-0.2 * 9.81, abs=0.2)
    assert last["body.block.z"] > 0.24


def test_a_robot_whose_joints_lag_holds_the_operator_back_until_its_stream_ends(cell):
    with Scene(cell.tcp) as scene, connect(cell.tcp, "hand") as device:
        reach(device, ABOVE)
        reports = queue.Queue()
        reports.put(messages.CellReport(tool="hand", joints=next(scene.follow("hand")).joints))
        restraints = scene.report(iter(reports.get, None))
        assert next(restraints).reason == 0
        until(device, Pose((0.28, 0, 0.34)), lambda it: Reason.ROBOT_LAGS in it.reasons)
        assert next(restraints).direction.linear.z == pytest.approx(1, abs=0.01)
        higher = Pose((0.28, 0, 0.35))
        assert until(device, higher, lambda it: it.wrench.force[2] < -1).proxy.position[2] < 0.345
        reports.put(None)
        until(device, higher, lambda it: abs(it.proxy.position[2] - 0.35) < 1e-4)


def test_an_episode_has_what_edits_added_and_leaves_out_a_pause(server):
    with Scene(server.tcp) as scene:
        scene.start_recording("late")
        ball = {"name": "ball", "sphere_radius": 0.01, "motion": "dynamic", "tool": "first"}
        rail = {"name": "rail", "type": "slider", "child": "ball"}
        scene.edit({"add_body": ball | {"pose": Pose((0.2, 0, 0.1))}}, {"set_joint": rail})
        scene.pause()
        scene.begin_episode("wait")
        list(zip(range(10), scene.watch(100), strict=False))
        scene.end_episode(succeeded=True)
        scene.stop_recording()
        file = scene.download_recording("late", server.folder)
    table = server.folder / "table.csv"
    subprocess.run([BINARY, "episodes", file, "-o", table, "--tool", "ball"], check=True)
    [[row]] = lerobot.read_episodes(table)
    assert (float(row["joint.rail"]), float(row["tool.x"])) == pytest.approx((0, 0.2))
