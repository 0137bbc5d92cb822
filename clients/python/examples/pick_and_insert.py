"""A scripted operator shows a pick and an insertion: `python pick_and_insert.py SERVER RELAY`.

The server runs `pick-and-insert.toml`. See docs/tasks/demonstrations.md.
"""

import math
import sys
import time

from tangere.client import Credentials, Pose, Scene, State, connect

# What the hand does, where it ends in y and z, how open it is by then, and how long that takes.
MOVES = [
    ("reach", 0.0, 0.25, 1.0, 1.0),
    ("squeeze", 0.0, 0.25, 0.0, 1.0),
    ("lift", 0.0, 0.29, 0.0, 1.0),
    ("carry", 0.14, 0.29, 0.0, 2.0),
    ("insert", 0.14, 0.249, 0.0, 1.5),
    ("let go", 0.14, 0.249, 1.0, 1.0),
    ("withdraw", 0.14, 0.3, 1.0, 1.0),
]
SEAT = (0.28, 0.14, 0.232)

server, relay = sys.argv[1:]
credentials = Credentials.from_environment()
with (
    Scene(server, credentials=credentials) as scene,
    connect(relay, "hand", credentials=credentials) as device,
):
    last = [0.0, 0.3, 1.0]
    while device.update(Pose((0.28, 0.0, 0.3)), wait_seconds=0.1).state is not State.ENABLED:
        time.sleep(0.001)
    recording = scene.start_recording().name
    scene.begin_episode("Seat the block in the socket")
    for what, *end, seconds in MOVES:
        # A real operator goes on only while there is force, and so does this one.
        steps, step = round(seconds * 1000), 0
        while step < steps:
            share = (1 - math.cos(math.pi * (step + 1) / steps)) / 2
            y, z, opening = (old + share * (new - old) for old, new in zip(last, end, strict=True))
            feedback = device.update(Pose((0.28, y, z)), opening=opening, wait_seconds=0.1)
            step += feedback.state is State.ENABLED
            time.sleep(0.001)
        last = end
        print(f"{what}: {feedback.wrench.force[2]:.2f} N up, grasp {feedback.grasp_force:.2f} N")
    [block] = (it.state.pose.position for it in scene.describe().bodies if it.name == "block")
    seated = math.dist((block.x, block.y, block.z), SEAT) < 1e-3
    scene.end_episode(succeeded=seated)
    scene.stop_recording()
    print("seated" if seated else "missed", "in", scene.download_recording(recording))
