// Spawns a cloud, steers it with a wind that turns, and prints where its middle goes.
//
//     cc cloud_example.c $(pkg-config --cflags --libs eddy) -o example
//     ./example cumulus.safetensors
#include <eddy.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 3, SPHERES = SIDE * SIDE * SIDE, AXES = 3, STEPS = 120 };

static void print_middle(int step, const float *positions) {
    float middle[AXES] = {0};
    for (int i = 0; i < SPHERES * AXES; i++)
        middle[i % AXES] += positions[i] / SPHERES;
    printf("step %3d: x %6.2f  y %6.2f  z %6.2f\n", step, middle[0], middle[1], middle[2]);
}

static int fly(eddy_stream *sky) {
    float positions[SPHERES * AXES]; // in the solver's cells; y is up
    for (int i = 0; i < SPHERES; i++) {
        const int place[AXES] = {i % SIDE, i / SIDE % SIDE, i / SIDE / SIDE};
        for (int axis = 0; axis < AXES; axis++)
            positions[i * AXES + axis] = 6.5F + 1.5F * (float)place[axis];
    }
    const size_t cloud = (size_t)eddy_group_add(sky, SPHERES, positions, NULL);
    for (int step = 0; step <= STEPS; step++) {
        eddy_group_positions(sky, cloud, 0, positions);
        if (step % 20 == 0) print_middle(step, positions);
        const float turn = (float)step / STEPS, wind[AXES] = {0.3F * (1 - turn), 0, 0.3F * turn};
        eddy_stream_control(sky, cloud, wind);
        if (eddy_stream_advance(sky) & (EDDY_NOT_FINITE | EDDY_RAN_AWAY)) return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

static bool is_cloud_model(eddy_model_info info) {
    return info.per_particle && info.targets == AXES && info.controls == AXES;
}

int main(int argc, char **argv) {
    eddy_error error = {"usage: example MODEL, a per-particle model of the cumulus scene"};
    eddy_model *model = argc == 2 ? eddy_load(argv[1], eddy_default_load_options(), &error) : NULL;
    eddy_stream_options options = eddy_default_stream_options();
    options.particles = SPHERES;
    eddy_stream *sky = model && is_cloud_model(eddy_info(model))
                           ? eddy_stream_create(model, options, &error)
                           : NULL;
    if (!sky) fprintf(stderr, "%s\n", error.message);
    const int status = sky ? fly(sky) : EXIT_FAILURE;
    eddy_stream_free(sky);
    eddy_model_free(model);
    return status;
}
