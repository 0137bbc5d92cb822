"""Between the library's values and the protocol's. The server does all checking of input."""

import math
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import grpc

from . import _wire
from ._feedback import (
    Attached,
    Declined,
    Error,
    ErrorKind,
    Event,
    Feedback,
    Grabbed,
    Reason,
    RelayStatus,
    Released,
    Retuned,
    State,
)
from ._values import Gains, Pose, Quaternion, Vector, Velocity, Wrench

_STATES = {
    number: State[name.removeprefix("DEVICE_STATE_")]
    for name, number in _wire.DeviceState.items()
    if name.removeprefix("DEVICE_STATE_") in State.__members__
}
_REASONS = {
    number: Reason[name.removeprefix("REASON_")]
    for name, number in _wire.Reason.items()
    if name.removeprefix("REASON_") in Reason.__members__
}
_KINDS = {
    grpc.StatusCode.INVALID_ARGUMENT.value[0]: ErrorKind.INVALID,
    grpc.StatusCode.OUT_OF_RANGE.value[0]: ErrorKind.INVALID,
    grpc.StatusCode.NOT_FOUND.value[0]: ErrorKind.NOT_FOUND,
    grpc.StatusCode.FAILED_PRECONDITION.value[0]: ErrorKind.BUSY,
    grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]: ErrorKind.BUSY,
    grpc.StatusCode.UNAUTHENTICATED.value[0]: ErrorKind.DENIED,
    grpc.StatusCode.PERMISSION_DENIED.value[0]: ErrorKind.DENIED,
}


def write_vector(vector: Vector) -> _wire.Vector3:
    x, y, z = vector
    return _wire.Vector3(x=x, y=y, z=z)


def write_pose(pose: Pose) -> _wire.Pose:
    turn = pose.orientation
    return _wire.Pose(
        position=write_vector(pose.position),
        orientation=_wire.Quaternion(w=turn.w, x=turn.x, y=turn.y, z=turn.z),
    )


def write_declared(value: object) -> Any:
    """A declaration as a message's constructor takes it. The two have the same names."""
    if isinstance(value, Pose):
        return write_pose(value)
    if isinstance(value, Enum):
        return value.value
    if is_dataclass(value):
        given = ((field.name, getattr(value, field.name)) for field in fields(value))
        return {name: write_declared(part) for name, part in given if part is not None}
    return value


def _vector(vector: _wire.Vector3) -> Vector:
    return (vector.x, vector.y, vector.z)


def _pose(message: _wire.Feedback | _wire.Attached, name: str) -> Pose | None:
    if not message.HasField(name):
        return None
    pose: _wire.Pose = getattr(message, name)
    turn = pose.orientation
    return Pose(_vector(pose.position), Quaternion(w=turn.w, x=turn.x, y=turn.y, z=turn.z))


def _gains(gains: _wire.Gains) -> Gains:
    return Gains(**{field.name: getattr(gains, field.name) for field in fields(Gains)})


def read_error(code: int, message: str) -> Error:
    return Error(message, _KINDS.get(code, ErrorKind.UNAVAILABLE))


def read_attached(attached: _wire.Attached) -> Attached:
    return Attached(
        pose=_pose(attached, "pose"),
        gains=_gains(attached.gains) if attached.HasField("gains") else None,
        explanation=attached.explanation,
        max_force=attached.max_force,
        max_torque=attached.max_torque,
        rate_hz=attached.rate_hz,
        has_gripper=attached.has_gripper,
    )


def read_feedback(feedback: _wire.Feedback) -> Feedback | None:
    """Nothing, if the wrench is not finite: the watchdog then treats it as silence."""
    wrench = Wrench(_vector(feedback.wrench.force), _vector(feedback.wrench.torque))
    if not math.isfinite(sum(wrench.force + wrench.torque) + feedback.grasp_force):
        return None
    velocity = feedback.commanded_velocity
    return Feedback(
        wrench=wrench,
        grasp_force=feedback.grasp_force,
        opening=feedback.opening if feedback.HasField("opening") else None,
        state=_STATES.get(feedback.state, State.DISABLED),
        reasons=tuple(_REASONS[number] for number in feedback.reasons if number in _REASONS),
        proxy=_pose(feedback, "proxy"),
        grab_proxy=_pose(feedback, "grab_proxy"),
        hand=_pose(feedback, "hand"),
        contacts=feedback.contacts,
        commanded_pose=_pose(feedback, "commanded_pose"),
        commanded_velocity=Velocity(_vector(velocity.linear), _vector(velocity.angular)),
        relay=_relay(feedback.relay) if feedback.HasField("relay") else None,
    )


def _relay(status: _wire.RelayStatus) -> RelayStatus:
    return RelayStatus(
        round_trip_seconds=status.round_trip_seconds,
        jitter_seconds=status.jitter_seconds,
        staleness_seconds=status.staleness_seconds,
        offset=status.offset,
        reconciliations=status.reconciliations,
        missing_bodies=status.missing_bodies,
    )


def read_event(response: _wire.CoupleResponse) -> Event | None:
    match response.WhichOneof("response"):
        case "grabbed":
            return Grabbed(response.grabbed.body, _gains(response.grabbed.gains))
        case "released":
            return Released(response.released.body, response.released.requested)
        case "retuned":
            retuned = response.retuned
            gains = _gains(retuned.gains) if retuned.HasField("gains") else None
            return Retuned(gains, retuned.explanation)
        case "declined":
            return Declined(read_error(response.declined.code, response.declined.message))
    return None
