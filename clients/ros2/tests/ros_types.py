"""ROS 2's messages for Cyclone DDS, nested as their definitions nest them."""

from cyclonedds.idl import make_idl_struct
from cyclonedds.idl.types import float32, float64, int32, sequence, uint8, uint32


def message(name, /, **fields):
    package, kind = name.split("/")
    return make_idl_struct(kind, f"{package}::msg::dds_::{kind}_", fields, dataclassify=True)


Time = message("builtin_interfaces/Time", sec=int32, nanosec=uint32)
Header = message("std_msgs/Header", stamp=Time, frame_id=str)
Colour = message("std_msgs/ColorRGBA", r=float32, g=float32, b=float32, a=float32)
Vector = message("geometry_msgs/Vector3", x=float64, y=float64, z=float64)
Quaternion = message("geometry_msgs/Quaternion", x=float64, y=float64, z=float64, w=float64)
Pose = message("geometry_msgs/Pose", position=Vector, orientation=Quaternion)
PoseStamped = message("geometry_msgs/PoseStamped", header=Header, pose=Pose)
Wrench = message("geometry_msgs/Wrench", force=Vector, torque=Vector)
WrenchStamped = message("geometry_msgs/WrenchStamped", header=Header, wrench=Wrench)
TransformStamped = message(
    "geometry_msgs/TransformStamped", header=Header, child_frame_id=str, transform=Pose
)
TFMessage = message("tf2_msgs/TFMessage", transforms=sequence[TransformStamped])
JointState = message(
    "sensor_msgs/JointState",
    header=Header,
    name=sequence[str],
    position=sequence[float64],
    velocity=sequence[float64],
    effort=sequence[float64],
)
Marker = message(
    "visualization_msgs/Marker",
    header=Header,
    ns=str,
    id=int32,
    type=int32,
    action=int32,
    pose=Pose,
    scale=Vector,
    color=Colour,
    lifetime=Time,
    frame_locked=bool,
    points=sequence[Vector],
    colors=sequence[Colour],
    texture_resource=str,
    texture=message("sensor_msgs/CompressedImage", header=Header, format=str, data=sequence[uint8]),
    uv_coordinates=sequence[message("visualization_msgs/UVCoordinate", u=float32, v=float32)],
    text=str,
    mesh_resource=str,
    mesh_file=message("visualization_msgs/MeshFile", filename=str, data=sequence[uint8]),
    mesh_use_embedded_materials=bool,
)
MarkerArray = message("visualization_msgs/MarkerArray", markers=sequence[Marker])
