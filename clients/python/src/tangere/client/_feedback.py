"""What a device is told."""

from dataclasses import dataclass, field
from enum import Enum, auto

from ._values import Gains, Pose, Velocity, Wrench


class State(Enum):
    """Where a device stands. Only `Connection.clear_fault` ends a fault."""

    DISABLED = auto()
    ENGAGING = auto()
    ENABLED = auto()
    PAUSED = auto()
    FAULT = auto()


class Reason(Enum):
    """Why force is zero, or is not what the coupling's law gives. Its value says so in words."""

    AWAITING_POSE = "no sample has been answered yet"
    RAMPING = "force is ramping in"
    STALE_POSE = "samples have stopped"
    FORCE_LIMIT = "force is at its limit"
    TORQUE_LIMIT = "torque is at its limit"
    PASSIVITY_DAMPING = "damping is taking back leaked energy"
    LAGGING = "the tick's budget stopped a held body short"
    DEVICE_PAUSED = "the device is paused"
    NOT_FINITE = "a held body's state was not finite"
    STREAM_ENDING = "the server is ending the stream"
    WORLD_PAUSED = "the world is paused"
    PHYSICS_STALLED = "the server's physics has stalled"
    NOTHING_HELD = "the device holds nothing"
    SCENE_CHANGED = "a jump from an edit is being spread out"
    CLUTCHED = "the clutch is held"
    SLOW_LINK = "gains are lowered for a slow link"
    SERVER_UNREACHABLE = "the relay has lost its server"
    SEAT_REFUSED = "the relay's server has given the tool to another"
    RECONCILING = "the relay is blending in a correction"
    SCENE_UNSUPPORTED = "the scene has joints, which a relay cannot follow"
    OSCILLATION = "gains are lowered because the device oscillated"
    SLOW_DEVICE = "gains are lowered for a device that samples slowly"
    GRIPPER_LATCHED = "the gripper holds on until the device's has closed as far"
    ROBOT_LAGS = "the hand is held back for a robot that lags"
    ROBOT_BLOCKED = "the hand is held back for a robot that is blocked"
    SHARED_HOLD = "somebody else holds the same body"
    SERVER_SILENT = "the server is not answering"
    DISCONNECTED = "the link is lost, and is being made again"
    REFUSED = "the server refused a sample or the declaration"


@dataclass(frozen=True, slots=True, kw_only=True)
class RelayStatus:
    """A relay's link to its server."""

    round_trip_seconds: float
    """From the relay to the server and back, as a rule."""
    jitter_seconds: float
    """That round trip's mean deviation."""
    staleness_seconds: float
    """How long overdue the server's news is."""
    offset: float
    """How far a correction still holds the tool from where the hand would have it, in m."""
    reconciliations: int
    """Counts the times that a held body was put where the server has it."""
    missing_bodies: int
    """How many bodies cannot be felt yet, because their meshes are on their way."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Feedback:
    """What to exert now, and why. Poses and wrenches are in the declared convention."""

    wrench: Wrench = field(default_factory=Wrench)
    """To exert on the hand. Safe to use in every state."""
    grasp_force: float = 0.0
    """To exert between the fingers, pushing them apart, in N. Safe to use in every state."""
    opening: float | None = None
    """Where the tool's gripper stands, from 0 for closed to 1 for open, if it has one."""
    state: State = State.DISABLED
    reasons: tuple[Reason, ...] = ()
    proxy: Pose | None = None
    """The tool's pose in the scene."""
    grab_proxy: Pose | None = None
    """The grabbed body's end of its spring."""
    hand: Pose | None = None
    """The handle's pose in the scene, after base, scale and clutch."""
    contacts: int = 0
    commanded_pose: Pose | None = None
    """In admittance mode, where to move the handle. While there is none, hold still."""
    commanded_velocity: Velocity = field(default_factory=Velocity)
    """In admittance mode, how fast. It fades as force does."""
    round_trip_seconds: float | None = None
    """The newest measurement of the time from giving a sample to being given its answer."""
    relay: RelayStatus | None = None
    """If a relay answers, how its link to the server stands."""


@dataclass(frozen=True, kw_only=True)
class Attached:
    """What the device was given on attaching. Gains and limits are SI."""

    pose: Pose | None
    gains: Gains | None
    explanation: str
    """Why the gains are below the scene's. Empty if they are not."""
    max_force: float
    max_torque: float
    rate_hz: float
    has_gripper: bool = False


class ErrorKind(Enum):
    """The kinds of `Error` that a program may want to tell apart."""

    INVALID = auto()
    """The declaration, a sample or a request is wrong."""
    NOT_FOUND = auto()
    """The scene has no such tool or body."""
    BUSY = auto()
    """It cannot be done now: another client holds the tool, say, or the server is full."""
    UNAVAILABLE = auto()
    """The server cannot be reached, is silent or is stopping."""
    DENIED = auto()
    """The token is missing or unknown, or the credential's role does not allow this."""


class Error(Exception):
    """A failure, whose message gives the cause and the remedy."""

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.UNAVAILABLE) -> None:
        super().__init__(message)
        self.kind = kind


class Event:
    """Something that happened once. Later releases may add kinds."""


@dataclass(frozen=True)
class Grabbed(Event):
    """A grab has taken hold."""

    body: str
    gains: Gains


@dataclass(frozen=True)
class Released(Event):
    """A grab has ended. It is not `requested` if the scene changed or the link was lost."""

    body: str
    requested: bool


@dataclass(frozen=True)
class Retuned(Event):
    """The tool's gains are moving to new values. If they are lowered, `explanation` says why."""

    gains: Gains | None
    explanation: str


@dataclass(frozen=True)
class Declined(Event):
    """A request was not carried out. Force goes on."""

    error: Error


@dataclass(frozen=True)
class Disconnected(Event):
    """The link was lost, or an attempt to make it again failed for a new cause."""

    error: Error


@dataclass(frozen=True)
class Reconnected(Event):
    """The link is back."""

    attached: Attached
