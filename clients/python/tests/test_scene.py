"""The scene API, against a real server."""

import subprocess

import pytest
from conftest import BINARY, PACKAGE

from tangere.client import Error, ErrorKind, Pose, Scene, messages


def names(scene):
    return {body.name for body in scene.describe().bodies}


def test_a_scene_is_edited_queried_watched_and_saved(server, tmp_path):
    with Scene(server.tcp) as scene:
        scene.add_body("ball", sphere_radius=0.01, pose=Pose((0, 0.1, 0.05)), motion="kinematic")
        mesh = scene.upload_mesh(PACKAGE.parents[1] / "tests/meshes/box.stl", units="mm")
        scene.edit(
            {"add_body": {"name": "box", "mesh": mesh.name, "pose": {"position": (0.2, 0, 0.1)}}},
            messages.Edit(remove_body=messages.RemoveBody(body="crate")),
        )
        scene.delete_mesh("box")
        assert names(scene) == {"floor", "cube", "ball", "box"}
        assert scene.cast_ray((0, 0.1, 1), (0, 0, -1)).distance == pytest.approx(0.94)
        assert scene.cast_ray((0, 0.1, 1), (0, 0, 1)) is None
        scene.move_body("ball", Pose((0, 0.1, 0.03)))
        assert scene.measure_clearance("ball", "floor").distance == pytest.approx(0.02)
        assert scene.surface("ball").rounding == 0.01
        drawn = scene.surface("ball", for_drawing=True)
        assert list(drawn.normals) == pytest.approx([100 * it for it in drawn.vertices], abs=0.02)
        scene.pause()
        frame = next(scene.watch())
        assert frame.paused and {it.name for it in frame.bodies} == names(scene)
        subprocess.run([BINARY, "check", scene.save(tmp_path)], check=True)
        with pytest.raises(Error, match="exists"):
            scene.save(tmp_path)
        scene.arrange("remove", "box", "ball")
        assert names(scene) == {"floor", "cube"}
        scene.reset()
        assert "crate" in names(scene)
        assert "robot-arm" in [it.name for it in scene.list_scenes().scenes]
        scene.choose("robot-arm")
        assert scene.reach({"body": "gripper", "position": (0.3, 0, 0.3)}).misses[0].distance < 1e-4


@pytest.mark.parametrize(
    ("fields", "kind", "words"),
    [
        ({"radius": 1}, ErrorKind.INVALID, "sphere_radius"),
        ({"sphere_radius": 1, "motion": "wild"}, ErrorKind.INVALID, "WILD"),
        ({"box_size": (1, 2)}, ErrorKind.INVALID, "expected 3"),
        ({"mesh": "none"}, ErrorKind.NOT_FOUND, "none"),
    ],
)
def test_a_bad_edit_says_why(server, fields, kind, words):
    with Scene(server.unix) as scene, pytest.raises(Error, match=words) as caught:
        scene.add_body("thing", **fields)
    assert caught.value.kind is kind
