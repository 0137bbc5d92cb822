// A whole driver. Run `tangere serve`, then `make && build/driver [ADDRESS [SECONDS]]`.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tangere.h"

int main(int argc, char** argv) {
  TangereServer server = {.address = argc > 1 ? argv[1] : NULL,
                          .convention = TANGERE_CONVENTION_OPENHAPTICS};
  TangereAttach attach = {.tool = "peg", .model = TANGERE_MODEL_TOUCH};
  TangereDevice* device = tangere_connect(&server, &attach);
  if (!device) {
    fprintf(stderr, "%s\n", tangere_last_error());
    return 1;
  }
  const double ticks = 1000 * (argc > 2 ? atof(argv[2]) : 3);
  for (int tick = 1; tick <= ticks; ++tick) {
    // In place of the arm's encoders: a hand that pushes the peg 3 mm too far. In mm, y up.
    TangereSample sample = {.pose.orientation.w = 1};
    sample.pose.position.y = tick < 1650 ? 10 - 0.02 * tick : -23;
    // A real driver sends every force to the motors.
    TangereFeedback feedback = tangere_update(device, &sample);
    if (tick % 20 == 0) printf("%.2f N up  %s\n", feedback.force.y, tangere_reasons(device));
    fflush(stdout);
    for (const char* event; (event = tangere_next_event(device));) fprintf(stderr, "%s\n", event);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  tangere_disconnect(device);
  return 0;
}
