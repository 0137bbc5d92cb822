"""`tangere.simulation`, which only the whole wheel has."""

import csv
import subprocess
import sys
import threading

import numpy as np
import pytest
from conftest import BINARY, PACKAGE

from tangere.simulation import InputError, NoWayFound, Scene, Simulation

SCENES = PACKAGE.parents[1] / "config/scenes"
HANDS = np.linspace([6e-4, 0, 0.01], [0, 3e-4, -0.023], 801)


def test_stepping_gives_the_bits_of_the_command(tmp_path):
    rows = [f"{tick / 1000},{x!r},{y!r},{z!r}" for tick, (x, y, z) in enumerate(HANDS.tolist())]
    (tmp_path / "in.csv").write_text("\n".join(["t,x,y,z", *rows]))
    scene = SCENES / "peg-in-hole.toml"
    command = [BINARY, "simulate", scene, "--trace", "in.csv", "-o", "out.csv"]
    subprocess.run(command, cwd=tmp_path, check=True)
    table = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    expected = np.array([row[2:15] for row in table[2:]], float)
    simulation = Simulation(Scene.load(scene))
    simulation.set_hand(HANDS[0])
    start = simulation.save()
    assert (np.hstack(simulation.run(HANDS[1:])) == expected).all() and expected[-1, 9] > 1
    simulation.restore(start)
    for hand, row in zip(HANDS[1:], expected, strict=True):
        simulation.set_hand(hand)
        simulation.step()
        assert [*simulation.pose("peg"), *simulation.wrench()] == row.tolist()


def test_a_built_scene_falls_as_in_closed_form():
    ball = {"name": "ball", "shape": {"type": "sphere", "radius": 0.01}, "motion": "dynamic"}
    scene = Scene.build(gravity=np.array([0, 0, -2.0]), body=[ball | {"position": np.ones(3)}])
    simulation = Simulation(scene, rate=2000)
    simulation.step(1000)
    assert simulation.time == 0.5 and scene.bodies == ["ball"]
    assert simulation.poses()[0, :3] == pytest.approx([1, 1, 0.75], abs=3e-4)
    assert simulation.velocity("ball")[2] == pytest.approx(-1)


def test_a_gripper_closes_on_the_block():
    simulation = Simulation(Scene.load(SCENES / "pick-and-insert.toml"))
    simulation.run(np.linspace([0.28, 0, 0.3], [0.28, 0, 0.25], 300))
    simulation.set_opening(0)
    simulation.step(300)
    assert simulation.joints()["grip"] == pytest.approx([-0.01], abs=5e-5)


def test_a_plan_starts_from_where_the_body_now_is():
    simulation = Simulation(Scene.built_in())
    simulation.run(np.linspace([0, 0, 0.01], [0, 0, -0.015], 400))
    way = simulation.plan("peg")
    assert way[0, 1:] == pytest.approx(simulation.pose("peg")) and way[-1, 3] > 0
    with pytest.raises(NoWayFound):
        simulation.plan("peg", [0.01, 0, -0.015], seconds=1)


def test_other_threads_run_during_a_step():
    simulation, seen = Simulation(Scene.load(SCENES / "slider-crank.toml")), threading.Event()

    def step():
        while not seen.is_set():
            simulation.step(2000)

    stepping = threading.Thread(target=step)
    stepping.start()
    # Only a step that has let go of the interpreter can be caught under way.
    try:
        with pytest.raises(RuntimeError, match="borrowed"):
            for _ in range(10**8):
                assert simulation.rate
    finally:
        seen.set()
        stepping.join()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda it: it.pose("pig"), "did you mean `peg`"),
        (lambda it: it.set_hand([0, 0]), "has 2 numbers"),
        (lambda it: it.set_hand([np.nan, 0, 0]), "position"),
        (lambda it: it.run(np.zeros((4, 5))), "3 or 7"),
        (lambda it: it.set_opening(0), "no `gripper`"),
        (lambda it: it.restore(Simulation(Scene.built_in()).save()), "another"),
        (lambda it: Scene.build(body=[{"name": "a", "mas": 1}]), "mass"),
    ],
)
def test_bad_input_says_why(call, words):
    with pytest.raises(InputError, match=words):
        call(Simulation(Scene.built_in()))


def test_the_stubs_are_true(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "tangere.simulation._native"]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_the_example_is_a_sound_environment_that_its_policy_solves(monkeypatch):
    from gymnasium.utils.env_checker import check_env

    monkeypatch.syspath_prepend(PACKAGE / "examples")
    from insertion_env import Insertion

    check_env(Insertion(), skip_render_check=True)
    output = subprocess.check_output([sys.executable, PACKAGE / "examples/insertion_env.py"])
    assert output.count(b"seated") == 5 and b"not" not in output


def test_a_gripper_that_is_let_go_keeps_hold():
    simulation = Simulation(Scene.load(SCENES / "pick-and-insert.toml"))
    simulation.run(np.linspace([0.28, 0, 0.3], [0.28, 0, 0.25], 300))
    simulation.set_opening(0)
    simulation.run(np.linspace([0.28, 0, 0.25], [0.28, 0, 0.28], 3000))
    held = simulation.pose("block")
    simulation.release()
    simulation.step(2000)
    assert held[2] > 0.25 and simulation.pose("block") == pytest.approx(held, abs=1e-4)
