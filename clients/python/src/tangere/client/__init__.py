"""A device's end of the link to a Tangere server.

Call `connect`, then `Connection.update` once for each reading of the device. That call never waits
for the network, fades force to zero if the server dies or stalls, and brings it back by a ramp.
`Scene` reads, edits, watches and records what the server runs.
"""

from . import _wire as messages
from ._connection import Connection, connect
from ._credentials import Credentials
from ._declaration import (
    Admittance,
    Axes,
    Convention,
    Device,
    Direction,
    LengthUnit,
    Model,
    PoseMode,
    Preset,
    TorqueUnit,
    Workspace,
)
from ._feedback import (
    Attached,
    Declined,
    Disconnected,
    Error,
    ErrorKind,
    Event,
    Feedback,
    Grabbed,
    Reason,
    Reconnected,
    RelayStatus,
    Released,
    Retuned,
    State,
)
from ._scene import Scene, Surface
from ._values import Gains, Pose, Quaternion, Vector, Velocity, Wrench

__all__ = [
    "Admittance",
    "Attached",
    "Axes",
    "Connection",
    "Convention",
    "Credentials",
    "Declined",
    "Device",
    "Direction",
    "Disconnected",
    "Error",
    "ErrorKind",
    "Event",
    "Feedback",
    "Gains",
    "Grabbed",
    "LengthUnit",
    "Model",
    "Pose",
    "PoseMode",
    "Preset",
    "Quaternion",
    "Reason",
    "Reconnected",
    "RelayStatus",
    "Released",
    "Retuned",
    "Scene",
    "State",
    "Surface",
    "TorqueUnit",
    "Vector",
    "Velocity",
    "Workspace",
    "Wrench",
    "connect",
    "messages",
]
