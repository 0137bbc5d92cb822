"""Steps a scene in this process, with the server's own tick and no clock or network.

Units are SI, and z is up. A pose is x, y, z, qw, qx, qy, qz, and a wrench is force then torque.
"""

from ._native import InputError, NoWayFound, SavedState, Scene, Simulation

__all__ = ["InputError", "NoWayFound", "SavedState", "Scene", "Simulation"]
