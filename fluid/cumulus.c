// A cloud whose spheres warm the air around them, in a changing wind with shear.
//
// Air rises where spheres crowd, spreads under the stable air above, and sinks at the edge. The box
// is periodic along x and z, between a floor and a ceiling along which the air slides.
#include "fluid/cloud.h"
#include "fluid/rules.h"

#include <string.h>

enum {
    WIND = COMMON_PARAMETERS,
    WIND_TIME,
    SHEAR,
    DRAG,
    HEAT,
    STABILITY,
    COOLING,
    COHESION,
    PARAMETERS
};

static const SceneParameter parameters[PARAMETERS] = {
    COMMON_PARAMETER_ROWS(24, 16, 24, 0.02, 1),
    [WIND] = {"wind", 0.4, 0, 5, false, "standard deviation of the wind along x and z"},
    [WIND_TIME] = {"wind_time", 20, 1, 1e6, false, "mean time between changes of the wind"},
    [SHEAR] = {"shear", 0.04, -0.2, 0.2, false, "share by which the wind grows with each cell up"},
    [DRAG] = {"drag", 0.05, 0, 1, false, "rate at which the air takes up the wind"},
    [HEAT] = {"heat", 0.0055, 0, 0.1, false, "buoyancy that a sphere adds in unit time"},
    [STABILITY] = {"stability", 0.02, 0, 0.5, false, "square of the air's buoyancy frequency"},
    [COOLING] = {"cooling", 0.05, 0, 1, false, "rate at which buoyancy fades"},
    [COHESION] = {"cohesion", 1, 0, 1, false, "how firmly spheres stay a cloud; 0 for not at all"},
};
_Static_assert(COUNT_OF(parameters) <= SCENE_MOST_PARAMETERS, "SceneSettings is too small");

static const float warm_radius = 4; // cells

static void describe_air(const SceneSettings *settings, AirOptions *options) {
    options->box.sides[Y][LOW].kind = options->box.sides[Y][HIGH].kind = SIDE_SLIP;
    options->buoyant = true;
    options->stability = setting(settings, STABILITY);
    options->cooling = setting(settings, COOLING);
}

static float middle_height(const Air *air) {
    return (float)air->grid.box.cells[Y] / 2;
}

static void shape_air(const SceneSettings *settings, Air *air) {
    const int *cells = air->grid.box.cells;
    for (int z = 0; z < cells[Z]; z++)
        for (int y = 0; y < cells[Y]; y++)
            for (int x = 0; x < cells[X]; x++) {
                const ptrdiff_t i = grid_index(&air->grid, x, y, z);
                const float height = (float)y + 0.5F - middle_height(air);
                air->profile[i] = 1 + setting(settings, SHEAR) * height;
                air->drag[i] = setting(settings, DRAG);
            }
}

static void draw_wind_goal(Simulation *s) {
    s->wind_goal[X] = setting(&s->settings, WIND) * random_normal(wind_key(s), X);
    s->wind_goal[Z] = setting(&s->settings, WIND) * random_normal(wind_key(s), Z);
}

static void start(Simulation *s) {
    draw_wind_goal(s);
    if (!s->steered) memcpy(s->wind, s->wind_goal, sizeof s->wind);
    air_reset(s->air, s->wind);
}

static void drive(Simulation *s) {
    memcpy(s->air->wind, s->wind, sizeof s->wind);
    const float amount = setting(&s->settings, HEAT) * s->settings.dt;
    for (size_t i = 0; i < s->count; i++)
        air_warm(s->air, s->position + i * AXES, warm_radius, amount);
}

// The wind gets a new goal at random times, and goes most of the way in a fifth of their mean gap.
static void change_wind(Simulation *s) {
    const float rate = s->settings.dt / setting(&s->settings, WIND_TIME);
    if (random_uniform(wind_key(s), AXES) < rate) draw_wind_goal(s);
    for (int axis = 0; axis < AXES; axis++)
        s->wind[axis] += -expm1f(-5 * rate) * (s->wind_goal[axis] - s->wind[axis]);
}

static void drift(Simulation *s) {
    cloud_hold_together(setting(&s->settings, COHESION), middle_height(s->air), s->count,
                        s->position, s->velocity);
}

static const struct SceneRules rules = {.describe_air = describe_air,
                                        .shape_air = shape_air,
                                        .start = start,
                                        .drive = drive,
                                        .change_wind = change_wind,
                                        .drift = drift};

const Scene cumulus_scene = {
    .name = "cumulus",
    .help = "a cloud whose spheres warm the air, in a changing wind with shear",
    .default_runs = 200,
    .default_steps = 600,
    .place_axes = "y",
    .parameters = parameters,
    .parameter_count = PARAMETERS,
    .rules = &rules,
};
