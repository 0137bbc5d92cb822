"""The device loop's side of the link."""

import time
import weakref
from collections.abc import Iterator
from dataclasses import replace

from . import _wire
from ._convert import write_declared, write_pose, write_vector
from ._credentials import Credentials, Remote
from ._declaration import Admittance, Convention, Device, Preset, Workspace
from ._feedback import Attached, Declined, Error, ErrorKind, Event, Feedback
from ._link import BACKLOG, Link
from ._values import Gains, Pose, Vector, Velocity, Wrench
from ._watchdog import Watchdog

# Enough for 1 kHz over a round trip of 0.1 s.
MAX_UNREAD = 128
# How many samples' times are kept, for measuring round trips.
REMEMBERED = 1024


def connect(
    address: str,
    tool: str = "",
    *,
    credentials: Credentials | None = None,
    label: str = "",
    device: Device | None = None,
    convention: Convention | Preset | None = None,
    workspace: Workspace | None = None,
    admittance: Admittance | None = None,
    max_force: float | None = None,
    max_torque: float | None = None,
    torque_cue_lever: Vector | None = None,
    max_grasp_force: float | None = None,
    gripper_travel: float | None = None,
) -> "Connection":
    """Attaches to the server at `HOST:PORT` or `unix:PATH`, waiting about 6 s at most.

    With no `tool`, the device feels only what it grabs. With `admittance`, samples give the hand's
    wrench and feedback commands motion. Limits are SI whatever the convention.

    Raises `Error` if the server cannot be reached or refuses. Only later losses are retried.
    """
    if isinstance(convention, Preset):
        convention = Convention(preset=convention)
    attach = _wire.Attach(
        tool=tool,
        label=label,
        max_force=max_force,
        max_torque=max_torque,
        max_grasp_force=max_grasp_force,
        gripper_travel=gripper_travel,
        max_unread=MAX_UNREAD,
        device=write_declared(device),
        convention=write_declared(convention),
        workspace=write_declared(workspace),
        admittance=write_declared(admittance),
        torque_cue_lever=None if torque_cue_lever is None else write_vector(torque_cue_lever),
    )
    return Connection(Link(Remote(address, credentials or Credentials()), attach))


class Connection:
    """An attached device, made by `connect`. Use it from one thread at a time.

    Threads of its own do all the waiting, and attach again when the link is lost.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._close = weakref.finalize(self, link.close)
        self._news = link.news
        self._watchdog = Watchdog()
        self._began = 0.0
        self._sequence = 0
        self._sent = [0.0] * REMEMBERED
        self._round_trip: float | None = None

    @property
    def attached(self) -> Attached:
        """The gains and limits that the device was first given. Changes come as events."""
        return self._link.attached

    def update(
        self,
        pose: Pose,
        *,
        velocity: Velocity | None = None,
        clutch: bool = False,
        opening: float | None = None,
        wrench: Wrench | None = None,
        time_seconds: float | None = None,
        round_trip_seconds: float | None = None,
        wait_seconds: float = 0.0,
    ) -> Feedback:
        """Sends a reading, and gives what to exert now: the newest feedback, through the watchdog.

        It does not wait, so its feedback answers an earlier reading. A loop with time to spare
        saves a period of delay by allowing `wait_seconds` for this very reading's answer.

        While `clutch` is held, the device moves without the tool. `wrench` is what the hand exerts
        in admittance mode. `time_seconds` is when the pose was read, on the device's own clock.
        `round_trip_seconds` replaces the measured time from reading a pose to exerting its answer.
        `opening` is the device's gripper, from 0 for closed to 1 for open.
        """
        if not self._close.alive:
            raise Error("the connection is closed; call `connect` again", ErrorKind.INVALID)
        link, asked = self._link, time.perf_counter()
        self._collect()
        self._sequence += 1
        self._began = self._began or asked
        self._sent[self._sequence % REMEMBERED] = asked
        sample = _wire.DeviceSample(
            sequence=self._sequence,
            pose=write_pose(pose),
            time_seconds=asked - self._began if time_seconds is None else time_seconds,
            acknowledged=self._news.answered,
            round_trip_seconds=(
                self._round_trip if round_trip_seconds is None else round_trip_seconds
            ),
            clutch=clutch,
            opening=opening,
        )
        if velocity is not None:
            sample.velocity.linear.CopyFrom(write_vector(velocity.linear))
            sample.velocity.angular.CopyFrom(write_vector(velocity.angular))
        if wrench is not None:
            sample.wrench.force.CopyFrom(write_vector(wrench.force))
            sample.wrench.torque.CopyFrom(write_vector(wrench.torque))
        with link.changed:
            link.sample = sample
            link.changed.notify_all()
            if wait_seconds > 0:
                link.changed.wait_for(
                    lambda: link.news.answered == self._sequence or link.news.lost, wait_seconds
                )
        self._collect()

        news = self._news
        # The server owes nothing before the first sample.
        heard = max(news.heard, self._began)
        feedback = self._watchdog.guard(time.perf_counter(), heard, news.lost, news.feedback)
        return replace(feedback, round_trip_seconds=self._round_trip)

    def events(self) -> Iterator[Event]:
        """The events not yet read, oldest first. The newest 64 are kept."""
        while self._link.events:
            yield self._link.events.popleft()

    def grab(
        self,
        body: str,
        *,
        point: Vector | None = None,
        body_point: Vector | None = None,
        first_order: bool = False,
        gains: Gains | None = None,
        weight_compensation: float | None = None,
        force_only: bool = False,
    ) -> None:
        """Takes hold of a dynamic body, in place of any before. `Grabbed` or `Declined` follows.

        `point` is in the body's frame, in the declared convention. `body_point` is the same in the
        world's convention, as `CastRay` gives it.
        A `first_order` body has no inertia or weight while held.
        `weight_compensation` is the share of the weight that the hand is spared, by default all.
        `force_only` makes the hold a ball joint.
        """
        grab = _wire.Grab(
            body=body,
            point=None if point is None else write_vector(point),
            body_point=None if body_point is None else write_vector(body_point),
            order="ORDER_FIRST" if first_order else None,
            gains=write_declared(gains),
            weight_compensation=weight_compensation,
            force_only=force_only,
        )
        self._ask(_wire.CoupleRequest(grab=grab))

    def release(self) -> None:
        """Lets go of the grabbed body. The tool stays."""
        self._ask(_wire.CoupleRequest(release=_wire.Release()))

    def recentre(self, place: Pose | None = None) -> None:
        """Makes the present pose stand for this place in the scene, or else undoes every clutch."""
        self._ask(_wire.CoupleRequest(recentre=_wire.Recentre(pose=write_declared(place))))

    def set_paused(self, paused: bool) -> None:
        """Fades force and leaves the tool where it is, or resumes. Go on calling `update`."""
        with self._link.changed:
            self._link.paused = paused
            self._link.changed.notify_all()

    def clear_fault(self) -> None:
        """Ends `State.FAULT`, and undoes what an oscillation did to the gains."""
        self._ask(_wire.CoupleRequest(clear_fault=_wire.ClearFault()))

    def close(self) -> None:
        """Frees the tool, and may wait half a second for that."""
        self._close()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _ask(self, request: _wire.CoupleRequest) -> None:
        link = self._link
        with link.changed:
            if len(link.requests) < BACKLOG:
                link.requests.append(request)
                link.changed.notify_all()
            else:
                full = Error("too many requests wait; ask less often", ErrorKind.BUSY)
                link.events.append(Declined(full))

    def _collect(self) -> None:
        news = self._link.news
        if news is self._news:
            return
        self._news = news
        if news.lost:
            self._round_trip = None
        if news.prompted and 0 <= self._sequence - news.answered < REMEMBERED:
            self._round_trip = time.perf_counter() - self._sent[news.answered % REMEMBERED]
