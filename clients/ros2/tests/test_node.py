"""An independent DDS peer plays a leader, a follower and RViz. Run it with `clients/ros2/test`."""

import signal
import socket
import subprocess
import time

import pytest
import ros_types as ros
from conftest import BINARY, PACKAGE, Server
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

ARM = ["waist", "shoulder", "elbow", "roll", "pitch", "flange"]
RELIABLE = Qos(Policy.Reliability.Reliable(10**8), Policy.History.KeepLast(1))
LATCHED = RELIABLE + Qos(Policy.Durability.TransientLocal)
READ = {
    "leader/servo_cf": (ros.WrenchStamped, RELIABLE),
    "leader/gripper/servo_jf": (ros.JointState, RELIABLE),
    "robot/servo_jp": (ros.JointState, RELIABLE),
    "robot/jaw/servo_jp": (ros.JointState, RELIABLE),
    "tangere/joint_states": (ros.JointState, RELIABLE),
    "tf": (ros.TFMessage, RELIABLE),
    "tangere/markers": (ros.MarkerArray, LATCHED),
}
WRITTEN = {
    "leader/measured_cp": ros.PoseStamped,
    "leader/gripper/measured_js": ros.JointState,
    "robot/measured_js": ros.JointState,
}


def nanoseconds(header):
    return header.stamp.sec * 10**9 + header.stamp.nanosec


class Peer:
    def __init__(self):
        self.domain = domain = DomainParticipant()
        self.readers = {
            name: DataReader(domain, Topic(domain, f"rt/{name}", kind), qos)
            for name, (kind, qos) in READ.items()
        }
        self.writers = {
            name: DataWriter(domain, Topic(domain, f"rt/{name}", kind), RELIABLE)
            for name, kind in WRITTEN.items()
        }
        self.last, self.height, self.opening, self.joints = {}, 0.0, 1.0, [0.3] * 6
        self.leads = self.obeys = True

    def until(self, done, height=None):
        deadline = time.monotonic() + 60
        while not (self.step(height) and done()):
            assert time.monotonic() < deadline, {k: str(v)[:300] for k, v in self.last.items()}

    def step(self, height):
        """Says whether the hand has arrived."""
        time.sleep(0.002)
        left = 0 if height is None else height - self.height
        self.height += max(-1e-4, min(1e-4, left))
        header = ros.Header(ros.Time(*divmod(time.time_ns(), 10**9)), "base")
        pose = ros.Pose(ros.Vector(0.1, 0.2, self.height), ros.Quaternion(0, 0, 0, 1))
        if self.leads:
            self.writers["leader/measured_cp"].write(ros.PoseStamped(header, pose))
        gripper = ros.JointState(header, ["gripper"], [self.opening], [], [])
        self.writers["leader/gripper/measured_js"].write(gripper)
        self.writers["robot/measured_js"].write(ros.JointState(header, ARM, self.joints, [], []))
        for name, reader in self.readers.items():
            self.last.update((name, it) for it in reader.take() if isinstance(it, READ[name][0]))
        if self.obeys and "robot/servo_jp" in self.last:
            self.joints = self.last["robot/servo_jp"].position
        return abs(left) < 1e-9

    def force(self):
        return self.last["leader/servo_cf"].wrench.force.z

    def joint(self, name):
        state = self.last["tangere/joint_states"]
        return state.position[state.name.index(name)]


@pytest.fixture
def node(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run clients/ros2/test"
    scene = (PACKAGE.parents[1] / "config/scenes/pick-and-insert.toml").read_text()
    server = Server(tmp_path_factory.mktemp("cell"), scene)
    flags = "--tool hand --leader /leader --follower /robot --mass 1 --damping 5"
    flags += " --gripper-effort 0.1 --jaw-range -0.2 0.8"
    command = [BINARY.with_name("tangere-ros2"), "--server", server.tcp, *flags.split()]
    process = subprocess.Popen(command)
    yield process
    process.kill()
    server.kill()


def test_a_peer_drives_the_arm_and_reads_force_joints_frames_and_markers(node):
    peer = Peer()
    peer.until(lambda: set(READ) - set(peer.last) == {"robot/servo_jp", "robot/jaw/servo_jp"})
    # A robot that stands elsewhere is not commanded.
    peer.joints = [0.0] * 6
    peer.until(lambda: "robot/servo_jp" in peer.last)
    assert peer.last["robot/servo_jp"].name == ARM
    [block] = (it for it in peer.last["tangere/markers"].markers if it.ns == "block")
    assert (block.type, len(block.points), block.header.frame_id) == (11, 36, "tangere/block")
    assert block.colors[0].r == pytest.approx(0xC0 / 255) and block.frame_locked

    # The palm comes down on the block, and the fingers close on it.
    peer.until(lambda: peer.force() > 1, -0.076)
    peer.opening = 0.0
    peer.until(lambda: peer.last["leader/gripper/servo_jf"].effort[0] > 0.02)
    peer.until(lambda: peer.joint("grip") == pytest.approx(-0.01, abs=1e-4))
    peer.until(lambda: peer.joints == pytest.approx([peer.joint(it) for it in ARM], abs=1e-3))
    assert peer.joint("elbow") > 0.1 and peer.last["robot/jaw/servo_jp"].position == [-0.2]
    [hand] = (it for it in peer.last["tf"].transforms if it.child_frame_id == "tangere/hand")
    assert hand.transform.position.z == pytest.approx(0.234, abs=1e-3)

    # Force ends when the leader falls silent, and comes back with it.
    peer.leads = False
    peer.until(lambda: peer.force() == 0)
    peer.leads = True
    peer.until(lambda: peer.force() > 1)

    # A robot that stops holds the operator back, by more than the block weighs.
    peer.obeys = False
    peer.until(lambda: peer.force() < -2.9, 0.02)

    # Once it has been moved by other means, it is commanded no more.
    peer.joints = [1.0] * 6
    peer.until(lambda: time.time_ns() - nanoseconds(peer.last["robot/servo_jp"].header) > 5e8)
    node.send_signal(signal.SIGTERM)
    peer.until(lambda: peer.force() == 0)
    assert node.wait() == 0
