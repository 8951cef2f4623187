// Stands for your own program: lets the exported pendulum go, and pushes it. See
// docs/walkthrough.md.
#include "pendulum.h"

#include <stdio.h>

int main(void) {
    static unsigned char memory[PENDULUM_STREAM_SIZE];
    pendulum_stream *stream = pendulum_start(memory, sizeof memory);
    float state[PENDULUM_TARGETS] = {1.5F, 0}; // angle, speed
    pendulum_stream_observe(stream, 0, state, NULL);
    for (int row = 1; row <= 50; row++) {
        const float torque = row <= 20 ? 0 : 2;
        pendulum_stream_control(stream, 0, &torque);
        if (pendulum_stream_advance(stream) != 0) return 1;
        pendulum_stream_targets(stream, 0, state);
        printf("%.1f s: angle %.3f\n", row * 0.1, state[0]);
    }
    return 0;
}
