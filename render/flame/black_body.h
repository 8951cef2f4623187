#ifndef RENDER_FLAME_BLACK_BODY_H
#define RENDER_FLAME_BLACK_BODY_H

#include <cglm/struct.h>

// The colour of a black body's glow in linear sRGB, scaled to a luminance of 1. Below 1900 K it is
// redder than a screen can show, and its blue is negative.
vec3s black_body_colour(float kelvin);

#endif
