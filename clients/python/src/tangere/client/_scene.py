"""The scene API, recordings, and a robot's side of teleoperation."""

import os
from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import _wire
from ._calls import Calls
from ._credentials import Credentials, File
from ._feedback import Error, ErrorKind
from ._fields import build
from ._values import Pose, Vector

CHUNK_BYTES = 1 << 20

Fields = Mapping[str, Any]


@dataclass
class Surface:
    """Flat lists, three to a vertex or a triangle, which `numpy.asarray` takes without copying."""

    vertices: "array[float]" = field(default_factory=lambda: array("d"))
    triangles: "array[int]" = field(default_factory=lambda: array("I"))
    normals: "array[float]" = field(default_factory=lambda: array("f"))
    colours: bytearray = field(default_factory=bytearray)
    rounding: float = 0.0


class Scene:
    """A server's running scene, in SI units and the world's axes. Every failure is an `Error`.

    Replies are the protocol's messages, which `tangere.client.messages` has. A message in a request
    may be a mapping of its fields, a vector three numbers, and a value of an enumeration its last
    words, such as "dynamic".
    """

    def __init__(self, address: str, *, credentials: Credentials | None = None) -> None:
        self._calls = Calls(address, credentials)

    def close(self) -> None:
        self._calls.close()

    def __enter__(self) -> "Scene":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def describe(self) -> _wire.SceneDescription:
        """The bodies, joints, tools, fixtures and uploaded meshes."""
        request = _wire.DescribeSceneRequest()
        return self._calls.one("Scene/DescribeScene", request, _wire.SceneDescription)

    def surface(self, body: str, *, for_drawing: bool = False) -> Surface:
        """A body's triangles; `for_drawing` adds normals and colours, and a link's visuals."""
        request, whole = _wire.GetSurfaceRequest(body=body, for_drawing=for_drawing), Surface()
        for chunk in self._calls.stream("Scene/GetSurface", [request], _wire.SurfaceChunk):
            whole.vertices.extend(chunk.vertices)
            whole.triangles.extend(chunk.triangles)
            whole.normals.extend(chunk.normals)
            whole.colours += chunk.colours
            whole.rounding = chunk.rounding
        return whole

    def watch(self, rate_hz: float = 60) -> Iterator[_wire.Frame]:
        """Frames, each as a change from the one before."""
        return self._calls.stream("Scene/Watch", [_wire.WatchRequest(rate_hz=rate_hz)], _wire.Frame)

    def upload_mesh(self, path: File, name: str | None = None, **fields: Any) -> _wire.Mesh:
        """Keeps a mesh file on the server, by default under its stem. See `MeshChunk`."""
        file = Path(path)
        data, named = file.read_bytes(), {"name": name or file.stem, "format": file.suffix[1:]}
        parts = (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))
        chunks = [
            build(_wire.MeshChunk, named | fields),
            *(_wire.MeshChunk(data=it) for it in parts),
        ]
        [mesh] = self._calls.stream("Scene/UploadMesh", chunks, _wire.Mesh)
        return mesh

    def delete_mesh(self, name: str) -> None:
        """Forgets an uploaded mesh. Bodies made from it stay."""
        request = _wire.DeleteMeshRequest(name=name)
        self._calls.one("Scene/DeleteMesh", request, _wire.DeleteMeshResponse)

    def edit(self, *edits: _wire.Edit | Fields) -> _wire.Applied:
        """Makes all the edits within one tick, or none. One is like `{"set_gravity": {...}}`."""
        request = build(_wire.EditSceneRequest, {"edits": edits})
        return self._calls.one("Scene/EditScene", request, _wire.Applied)

    def add_body(self, name: str, **fields: Any) -> _wire.Applied:
        """One edit, with the fields of `AddBody`."""
        return self.edit({"add_body": {"name": name, **fields}})

    def move_body(self, body: str, pose: Pose) -> _wire.Applied:
        return self.edit({"move_body": {"body": body, "pose": pose}})

    def remove_body(self, body: str) -> _wire.Applied:
        return self.edit({"remove_body": {"body": body}})

    def arrange(self, arrangement: str, *bodies: str, **fields: Any) -> _wire.Applied:
        """Frees, fixes, groups or adds parts, as in `arrange("free", "cover")`."""
        given = {"arrangement": arrangement, "bodies": bodies, **fields}
        request = build(_wire.ArrangeSceneRequest, given)
        return self._calls.one("Scene/ArrangeScene", request, _wire.Applied)

    def pause(self, paused: bool = True) -> _wire.Applied:
        request = _wire.PauseSceneRequest(paused=paused)
        return self._calls.one("Scene/PauseScene", request, _wire.Applied)

    def reset(self) -> _wire.Applied:
        return self._calls.one("Scene/ResetScene", _wire.ResetSceneRequest(), _wire.Applied)

    def list_scenes(self) -> _wire.SceneList:
        return self._calls.one("Scene/ListScenes", _wire.ListScenesRequest(), _wire.SceneList)

    def choose(self, name: str) -> _wire.Applied:
        """Starts one of the scenes that are listed, in place of this one."""
        request = _wire.ChooseSceneRequest(name=name)
        return self._calls.one("Scene/ChooseScene", request, _wire.Applied)

    def save(self, folder: File) -> Path:
        """Writes the scene as it stands, and its meshes. Gives the path of `scene.toml`."""
        chunks = self._calls.stream("Scene/SaveScene", [_wire.SaveSceneRequest()], _wire.FileChunk)
        return _write_files(chunks, Path(folder))[0]

    def cast_ray(self, origin: Vector, direction: Vector, **fields: Any) -> _wire.RayHit | None:
        """The first surface along a ray. See `CastRayRequest`."""
        request = build(_wire.CastRayRequest, {"origin": origin, "direction": direction, **fields})
        reply = self._calls.one("Scene/CastRay", request, _wire.CastRayResponse)
        return reply.hit if reply.HasField("hit") else None

    def measure_clearance(self, first: str, second: str = "") -> _wire.Clearance:
        """The least distance between two bodies, or from one to all the others."""
        request = _wire.MeasureClearanceRequest(first=first, second=second)
        return self._calls.one("Scene/MeasureClearance", request, _wire.Clearance)

    def reach(self, *targets: _wire.ReachTarget | Fields) -> _wire.Posture:
        """The posture in which a mechanism best meets some targets. Nothing moves."""
        request = build(_wire.ReachRequest, {"targets": targets})
        return self._calls.one("Scene/Reach", request, _wire.Posture)

    def start_recording(self, name: str = "") -> _wire.Recording:
        request = _wire.StartRecordingRequest(name=name)
        return self._calls.one("Recordings/StartRecording", request, _wire.Recording)

    def stop_recording(self) -> _wire.Recording:
        request = _wire.StopRecordingRequest()
        return self._calls.one("Recordings/StopRecording", request, _wire.Recording)

    def download_recording(self, name: str, folder: File = ".") -> Path:
        request = _wire.DownloadRecordingRequest(name=name)
        chunks = self._calls.stream("Recordings/DownloadRecording", [request], _wire.FileChunk)
        return _write_files(chunks, Path(folder))[0]

    def begin_episode(self, task: str) -> None:
        """Begins a demonstration of `task`, in the recording that is running."""
        self._mark({"event": "begin", "task": task})

    def end_episode(self, *, succeeded: bool) -> None:
        self._mark({"event": "succeeded" if succeeded else "failed"})

    def _mark(self, mark: Fields) -> None:
        self._calls.one("Recordings/MarkEpisode", build(_wire.EpisodeMark, mark), _wire.Recording)

    def follow(self, tool: str, **limits: float) -> Iterator[_wire.Proxy]:
        """Poses and joints for a robot, within the limits of `FollowRequest`. Read them all."""
        request = build(_wire.FollowRequest, {"tool": tool, **limits})
        return self._calls.stream("Teleoperation/Follow", [request], _wire.Proxy)

    def report(self, reports: Iterable[_wire.CellReport]) -> Iterator[_wire.Restraint]:
        """Sends what a real robot measures, and gives each change in how its operator is held."""
        return self._calls.stream("Teleoperation/Report", reports, _wire.Restraint)


def _write_files(chunks: Iterable[_wire.FileChunk], folder: Path) -> list[Path]:
    """Nothing appears until all has come, and no file is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as staging:
        names = []
        for name, own in groupby(chunks, lambda it: Path(it.name).name):
            if (folder / name).exists():
                raise Error(f"{folder / name} exists; choose another folder", ErrorKind.INVALID)
            with Path(staging, name).open("wb") as file:
                file.writelines(chunk.data for chunk in own)
            names.append(name)
        for name in names:
            os.replace(Path(staging, name), folder / name)
    return [folder / name for name in names]
