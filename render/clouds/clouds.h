// The state of the scene "clouds", for those that look inside it: the benchmark and the tests.
#ifndef RENDER_CLOUDS_CLOUDS_H
#define RENDER_CLOUDS_CLOUDS_H

#include "render/clouds/painter.h"

typedef struct {
    WeatherChoices choices;
    size_t clouds_before_pairs;
    Motion *motion;
    Weather *weather;
    Volumes *volumes;
    Painter *painter;
} Clouds;

extern const ViewScene clouds_view;

#endif
