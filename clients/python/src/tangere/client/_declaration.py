"""What a device declares about itself. Each name is the protocol's own."""

from dataclasses import dataclass
from enum import Enum

from ._values import Pose


class Model(Enum):
    """A machine whose figures the server knows. A tracker is anything with no motors."""

    TRACKER = "DEVICE_MODEL_TRACKER"
    TOUCH = "DEVICE_MODEL_TOUCH"
    PREMIUM = "DEVICE_MODEL_PREMIUM"
    OMEGA = "DEVICE_MODEL_OMEGA"
    SIGMA7 = "DEVICE_MODEL_SIGMA7"
    FALCON = "DEVICE_MODEL_FALCON"
    INVERSE3 = "DEVICE_MODEL_INVERSE3"


class Preset(Enum):
    """The units and axes of a well-known system. Those of ROS are the world's own."""

    ROS = "CONVENTION_PRESET_ROS"
    UNITY = "CONVENTION_PRESET_UNITY"
    UNREAL = "CONVENTION_PRESET_UNREAL"
    OPENXR = "CONVENTION_PRESET_OPENXR"
    OPENHAPTICS = "CONVENTION_PRESET_OPENHAPTICS"
    FORCE_DIMENSION = "CONVENTION_PRESET_FORCE_DIMENSION"


class LengthUnit(Enum):
    """The unit of positions and linear velocities."""

    METRE = "LENGTH_UNIT_METRE"
    CENTIMETRE = "LENGTH_UNIT_CENTIMETRE"
    MILLIMETRE = "LENGTH_UNIT_MILLIMETRE"
    INCH = "LENGTH_UNIT_INCH"


class TorqueUnit(Enum):
    """The unit of torques."""

    NEWTON_METRE = "TORQUE_UNIT_NEWTON_METRE"
    MILLINEWTON_METRE = "TORQUE_UNIT_MILLINEWTON_METRE"


class Direction(Enum):
    """A direction, as the operator sees it. Forward is the world's +x, and left its +y."""

    FORWARD = "DIRECTION_FORWARD"
    BACK = "DIRECTION_BACK"
    LEFT = "DIRECTION_LEFT"
    RIGHT = "DIRECTION_RIGHT"
    UP = "DIRECTION_UP"
    DOWN = "DIRECTION_DOWN"


class PoseMode(Enum):
    """What a device's pose means."""

    ABSOLUTE = "POSE_MODE_ABSOLUTE"
    """A place in the scene. The tool glides there on attaching."""
    RELATIVE = "POSE_MODE_RELATIVE"
    """The first pose stands for wherever the tool is."""
    INCREMENTAL = "POSE_MODE_INCREMENTAL"
    """Relative, and motion that a contact blocks is forgotten. Only without motors."""


@dataclass(frozen=True, kw_only=True)
class Convention:
    """A preset, and whatever differs from it. Give all three directions, or none."""

    preset: Preset | None = None
    length_unit: LengthUnit | None = None
    torque_unit: TorqueUnit | None = None
    x: Direction | None = None
    y: Direction | None = None
    z: Direction | None = None


@dataclass(frozen=True, kw_only=True)
class Axes:
    """Some of the six axes of the device's base, as its convention names them."""

    x: bool = False
    y: bool = False
    z: bool = False
    about_x: bool = False
    about_y: bool = False
    about_z: bool = False


@dataclass(frozen=True, kw_only=True)
class Device:
    """A machine. Figures are SI whatever the convention, and each replaces the model's.

    Too low a `mass` or `damping` (the machine's own viscous friction) is safe; too high is not.
    """

    model: Model | None = None
    sensed: Axes | None = None
    actuated: Axes | None = None
    max_stiffness: float | None = None
    max_angular_stiffness: float | None = None
    max_damping: float | None = None
    mass: float | None = None
    damping: float | None = None
    inertia: float | None = None
    rate_hz: float | None = None
    resolution: float | None = None
    """One count of its encoders at the handle, in m. Too high a figure is safe."""


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """How the device's space lies in the scene."""

    base: Pose | None = None
    """The device's origin in the world, in m and the world's axes whatever the convention."""
    motion_scale: float | None = None
    """Metres in the scene for each metre that the device moves."""
    force_scale: float | None = None
    """Newtons at the hand for each newton in the scene."""
    poses: PoseMode | None = None


@dataclass(frozen=True, kw_only=True)
class Admittance:
    """The free body that an admittance device imitates. Figures are SI."""

    mass: float | None = None
    damping: float | None = None
    inertia: float | None = None
    max_speed: float | None = None
