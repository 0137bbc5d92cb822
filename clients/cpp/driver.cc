// A driver, and what a renderer would draw. Run `tangere serve`, then `make && build/driver [ADDRESS]`.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <thread>

#include "tangere.h"

using Device = std::unique_ptr<TangereDevice, decltype(&tangere_disconnect)>;
using Scene = std::unique_ptr<TangereScene, decltype(&tangere_scene_close)>;

int main(int argc, char** argv) {
  TangereServer server{};
  server.address = argc > 1 ? argv[1] : nullptr;
  server.convention = TANGERE_CONVENTION_OPENHAPTICS;
  TangereAttach attach{};
  attach.tool = "peg";
  attach.model = TANGERE_MODEL_TOUCH;
  Device device(tangere_connect(&server, &attach), tangere_disconnect);
  Scene scene(device ? tangere_scene_open(&server, 60) : nullptr, tangere_scene_close);
  if (!scene) {
    std::fprintf(stderr, "%s\n", tangere_last_error());
    return 1;
  }

  auto deadline = std::chrono::steady_clock::now();
  for (int tick = 1; tick <= 3000; ++tick) {
    std::this_thread::sleep_until(deadline += std::chrono::milliseconds(1));
    // In place of the arm's encoders: a hand that pushes the peg 3 mm too far. In mm, y up.
    TangereSample sample{};
    sample.pose.position.y = std::max(10 - 0.02 * tick, -23.0);
    sample.pose.orientation.w = 1;
    // A real driver sends every force to the motors.
    const TangereFeedback feedback = tangere_update(device.get(), &sample);
    if (tick % 500 == 0) std::printf("%.2f N up\n", feedback.force.y);
    while (const char* event = tangere_next_event(device.get())) std::fprintf(stderr, "%s\n", event);
  }

  const TangereFrame frame = tangere_scene_update(scene.get());
  std::for_each_n(frame.bodies, frame.body_count, [](const TangereBody& body) {
    std::printf("%s: %zu triangles, %.1f mm up\n", body.name, body.triangle_count,
                body.pose.position.y);
  });
  return frame.lost ? 1 : 0;
}
