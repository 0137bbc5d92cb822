// Tangere's C library. See docs/reference/c-library.md.
// It is generated: change clients/c/src, and run `TANGERE_WRITE_HEADER=1 cargo test -p tangere-c`.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Where a device stands.
typedef enum {
  // Force is zero, or fading to zero.
  TANGERE_STATE_DISABLED,
  // Force is ramping in.
  TANGERE_STATE_ENGAGING,
  // Full force.
  TANGERE_STATE_ENABLED,
  // The device or the world is paused.
  TANGERE_STATE_PAUSED,
  // No force until `tangere_clear_fault`.
  TANGERE_STATE_FAULT,
} TangereState;

// Axes and units. Force is always in N.
typedef enum {
  // x forward, y left, z up; m. This is the world's own.
  TANGERE_CONVENTION_ROS,
  // x right, y up, z forward; m.
  TANGERE_CONVENTION_UNITY,
  // x forward, y right, z up; cm.
  TANGERE_CONVENTION_UNREAL,
  // x right, y up, z back; m.
  TANGERE_CONVENTION_OPENXR,
  // x right, y up, z back; mm and mN m.
  TANGERE_CONVENTION_OPENHAPTICS,
  // x back, y right, z up; m.
  TANGERE_CONVENTION_FORCE_DIMENSION,
} TangereConvention;

// A machine whose figures the server knows.
typedef enum {
  // Taken to be the lightest arm there is, but for the figures that are given.
  TANGERE_MODEL_UNKNOWN,
  // Anything with no motors, such as a VR controller.
  TANGERE_MODEL_TRACKER,
  TANGERE_MODEL_TOUCH,
  TANGERE_MODEL_PREMIUM,
  TANGERE_MODEL_OMEGA,
  TANGERE_MODEL_SIGMA7,
  TANGERE_MODEL_FALCON,
  TANGERE_MODEL_INVERSE3,
} TangereModel;

// What a device's pose means.
typedef enum {
  // A place in the scene. The tool glides there.
  TANGERE_POSES_ABSOLUTE,
  // The first pose stands for wherever the tool is.
  TANGERE_POSES_RELATIVE,
  // Relative, and motion that a contact blocks is forgotten. Only for a tracker.
  TANGERE_POSES_INCREMENTAL,
} TangerePoses;

// An attached device. Use it from one thread at a time. A null one does nothing, and gives zeros.
typedef struct TangereDevice TangereDevice;

// A copy of a server's scene. Use it from one thread at a time. A null one gives zeros.
typedef struct TangereScene TangereScene;

// A server, and how to speak to it. Start from all zeros. Strings are UTF-8, and may be null.
// A credential that is left out comes from the variables that the `tangere` commands read.
typedef struct {
  // HOST:PORT or unix:PATH. By default, 127.0.0.1:50051.
  const char *address;
  // A bearer token.
  const char *token;
  // A PEM file of the authorities to trust, which turns TLS on.
  const char *server_ca;
  // A `TangereConvention`, for all that is sent and returned.
  uint32_t convention;
} TangereServer;

// A device. Start from all zeros. Figures are SI, and each that is not zero replaces the model's.
typedef struct {
  // The scene's tool to hold. With none, the device feels only what it grabs.
  const char *tool;
  // What the server's status and log call it.
  const char *label;
  // A `TangereModel`.
  uint32_t model;
  // A `TangerePoses`.
  uint32_t poses;
  // Its samples a second.
  double rate_hz;
  // Its moving mass. Too low a figure is safe.
  double mass;
  // Its own viscous friction. Too low a figure is safe.
  double damping;
  // One count of its encoders at the handle. Too high a figure is safe.
  double resolution;
  double max_force;
  double max_torque;
  double max_stiffness;
  // Metres in the scene for each metre that the device moves.
  double motion_scale;
} TangereAttach;

// A point or a direction.
typedef struct {
  double x;
  double y;
  double z;
} TangereVector;

// An orientation. No turn at all is w = 1.
typedef struct {
  double x;
  double y;
  double z;
  double w;
} TangereQuaternion;

// Where a frame stands.
typedef struct {
  TangereVector position;
  TangereQuaternion orientation;
} TangerePose;

// What to exert now. It is safe to use in every state.
typedef struct {
  TangereVector force;
  // About the handle's origin.
  TangereVector torque;
  // Between the fingers, pushing them apart.
  double grasp_force;
  // Where the tool is in the scene, or else the grabbed body's end of its spring, or else zeros.
  TangerePose proxy;
  TangereState state;
  // How many contacts bear on the held bodies.
  uint32_t contacts;
} TangereFeedback;

// One reading of a device. Start from all zeros.
typedef struct {
  // Of the handle.
  TangerePose pose;
  // The gripper, from 0 for closed to 1 for open. It is read if `has_opening`.
  double opening;
  // The time from reading a pose to exerting its answer. Zero leaves it to be measured, which
  // cannot see delays inside the device.
  double round_trip_seconds;
  bool has_opening;
  // While true, the device moves without the tool.
  bool clutch;
} TangereSample;

// A rigid body, or a piece of tissue.
typedef struct {
  // Unique among the bodies.
  const char *name;
  // Its frame in the scene.
  TangerePose pose;
  // Changes when the lists below do, and is shared by bodies that look alike. It is zero until
  // they have come.
  uint64_t mesh;
  size_t vertex_count;
  size_t triangle_count;
  // x, y and z of each vertex, in the body's frame.
  const float *vertices;
  // Each vertex's unit normal, likewise.
  const float *normals;
  // Each vertex's red, green and blue, in sRGB. Null if the body has no colour.
  const uint8_t *colours;
  // Indices a, b and c for each triangle, for which (b - a) x (c - a) points outwards.
  const uint32_t *triangles;
} TangereBody;

// The scene at one tick. What it points to lasts until the next `tangere_scene_update`.
typedef struct {
  // Simulated time since the server's start.
  double seconds;
  const TangereBody *bodies;
  size_t body_count;
  // Why the link is lost, or null. The bodies are then the last that were known.
  const char *lost;
} TangereFrame;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why the last call that failed on this thread did, with the remedy. It lasts until the next fails.
const char *tangere_last_error(void);

// Attaches, waiting up to 6 s. On failure it gives null: see `tangere_last_error`. Later losses of
// the link are retried. Not for a servo loop.
TangereDevice *tangere_connect(const TangereServer *server, const TangereAttach *attach);

// Frees the tool and the device, which may take half a second. Not for a servo loop.
void tangere_disconnect(TangereDevice *device);

// Sends a reading, and gives the newest feedback, which fades to zero if the server is silent.
// It neither waits nor allocates.
TangereFeedback tangere_update(TangereDevice *device, const TangereSample *sample);

// Why the last force was zero or limited, in words; empty if it was not. The text lasts until
// the next call for one.
const char *tangere_reasons(TangereDevice *device);

// The oldest event not yet read, as a line for a log, or null. The text lasts likewise.
const char *tangere_next_event(TangereDevice *device);

// Takes hold of a dynamic body, or with null lets go. An event says what came of it.
void tangere_grab(TangereDevice *device, const char *body);

// Makes the present pose stand for this place in the scene, or with null undoes every clutch.
void tangere_recentre(TangereDevice *device, const TangerePose *place);

// Fades force and leaves the tool where it is, or resumes. Go on calling `tangere_update`.
void tangere_set_paused(TangereDevice *device, bool paused);

// Ends a fault. Force ramps in again.
void tangere_clear_fault(TangereDevice *device);

// Starts to follow a scene at so many frames a second, waiting up to 6 s for the first. On failure
// it gives null: see `tangere_last_error`. Later losses of the link are retried.
TangereScene *tangere_scene_open(const TangereServer *server, double rate_hz);

// Frees the scene, and all that its frames point to.
void tangere_scene_close(TangereScene *scene);

// The newest frame. Call it once for each that you draw. It never waits for the network.
TangereFrame tangere_scene_update(TangereScene *scene);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
