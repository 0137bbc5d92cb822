"""Recordings, animations and metrics, as readers that share no code with the server see them."""

import csv
import re
import struct
import subprocess
import time
import urllib.parse
import urllib.request

import pytest
from conftest import BINARY, PACKAGE, PATIENCE, REST, WALL, Server, enabled, until
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from prometheus_client.parser import text_string_to_metric_families
from pygltflib import GLTF2

from tangere.client import Pose, Quaternion, connect

BALL = """
[[body]]
name = "ball"
shape = { type = "sphere", radius = 0.01 }
position = [0.3, 0, 0.01]
"""
# Turned a quarter about z, and 2 mm too low.
PRESSED = Pose((0.01, 0, 0.008), Quaternion(w=0.5**0.5, x=0, y=0, z=0.5**0.5))
LABEL = 'a "b"\\\n} 1\ntangere_forged 1'


def pressing(feedback):
    return enabled(feedback) and feedback.wrench.force[2] == pytest.approx(2.01, abs=0.01)


@pytest.fixture(scope="module", params=["kill", "terminate"])
def recording(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("record")
    server = Server(folder, WALL + BALL, ["--record", "run.mcap"])
    try:
        with connect(server.tcp, tool="hand", label="not for the file") as connection:
            until(connection, REST, enabled)
            until(connection, PRESSED, pressing)
            # By the third flush from now, the press is in the file.
            sizes = set()
            while len(sizes) < 4:
                until(connection, PRESSED, pressing)
                sizes.add((folder / "run.mcap").stat().st_size)
                time.sleep(0.002)
        getattr(server.process, request.param)()
        server.process.wait()
    finally:
        server.kill()
    return folder / "run.mcap"


def test_a_recording_opens_with_the_mcap_package_however_it_ended(recording):
    topics = {}
    with recording.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, decoded in reader.iter_decoded_messages():
            assert abs(message.log_time / 1e9 - time.time()) < 3600
            topics.setdefault(channel.topic, []).append(decoded)
    assert topics["/start"][0].format_version == 1
    scene = topics["/changes"][0]
    assert [body.name for body in scene.entered] == ["ball", "crate", "cube", "floor"]
    assert {body.surface for body in scene.entered} == {it.surface for it in topics["/surfaces"]}
    assert [tick.tick for tick in topics["/ticks"]] == list(range(len(topics["/ticks"])))
    hands = [tuple(it.hand.position) for it in topics["/inputs"] if it.tool == "hand"]
    assert pytest.approx(PRESSED.position) in hands
    forces = [sent.wrench.force.z for tick in topics["/ticks"] for sent in tick.wrenches]
    assert pytest.approx(2.01, abs=0.01) in forces
    for private in (recording.parent.name, "scene.toml", "127.0.0.1", "not for the file"):
        assert private.encode() not in recording.read_bytes()


@pytest.mark.parametrize("ending", ["glb", "gltf"])
def test_an_animation_takes_the_path_of_the_table(recording, ending):
    table, animation = recording.with_suffix(".csv"), recording.with_suffix(f".{ending}")
    for output in (table, animation):
        subprocess.run([BINARY, "export", recording, "--output", output], check=True)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    gltf = GLTF2().load(str(animation))
    buffer = gltf.get_data_from_buffer_uri(gltf.buffers[0].uri)

    def items(index):
        accessor = gltf.accessors[index]
        view = gltf.bufferViews[accessor.bufferView]
        layout = f"<{len(accessor.min)}f"
        return list(struct.iter_unpack(layout, buffer[view.byteOffset :][: view.byteLength]))

    nodes = {node.name: index for index, node in enumerate(gltf.nodes)}
    (moves,) = gltf.animations
    for path, columns in [("translation", ["x", "y", "z"]), ("rotation", ["qx", "qy", "qz", "qw"])]:
        targets = [(it.target.node, it.target.path) for it in moves.channels]
        sampler = moves.samplers[moves.channels[targets.index((nodes["cube"], path))].sampler]
        keys = dict(
            zip((round(t, 4) for (t,) in items(sampler.input)), items(sampler.output), strict=True)
        )
        assert len(keys) > 2
        value = None
        for row in rows:
            value = keys.get(round(float(row["t"]), 4), value)
            assert value == pytest.approx([float(row[it]) for it in columns], abs=1e-6)
    ball = gltf.meshes[gltf.nodes[nodes["ball"]].mesh].primitives[0].attributes.POSITION
    assert all(sum(it**2 for it in point) == pytest.approx(1e-4, rel=1e-5) for point in items(ball))
    measured = [float(row["clearance"]) for row in rows if row["clearance"]]
    least = gltf.scenes[0].extras["least_clearance"]
    assert (least["value"], least["other"]) == (min(measured), "floor")


def test_the_metrics_are_those_of_the_manual_and_a_label_stays_text(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("metrics"), WALL, ["--http", "127.0.0.1:0"])
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape():
        text = direct.open(urllib.parse.urljoin(url, "/metrics"), timeout=PATIENCE).read().decode()
        return {it.name: it for it in text_string_to_metric_families(text)}

    def value(name):
        return scrape()[f"tangere_{name}"].samples[-1].value

    try:
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search('"url":"(.*?)"', (server.folder / "log").read_text())):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        url = found[1]
        with connect(server.tcp, tool="hand", label=LABEL) as connection:
            until(connection, PRESSED, lambda it: pressing(it) and value("device_enabled"))
            families = scrape()
        manual = (PACKAGE.parents[1] / "docs/reference/server.md").read_text()
        listed = re.findall(
            r"^\| `(\w+?)(?:_total)?` \| (histogram|counter|gauge) \|", manual, re.M
        )
        assert {(f"tangere_{name}", kind) for name, kind in listed} == {
            (it.name, it.type) for it in families.values()
        }
        (info,) = families["tangere_device_info"].samples
        assert info.labels == {"port": "0", "label": LABEL, "tool": "hand"}
        for name in ("ticks", "contacts", "device_samples", "tick_seconds", "tick_cpu_seconds"):
            assert families[f"tangere_{name}"].samples[-1].value > 0, name
        while value("devices") > 0:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert "tangere_device_pose_age_seconds" not in scrape()
    finally:
        server.kill()
