// Helpers for building reports with jansson.
#ifndef EVAL_JSON_H
#define EVAL_JSON_H

#include <jansson.h>
#include <math.h>

// JSON has no NaN or infinity, so they become null.
static inline json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *json_count(size_t count) {
    return json_integer((json_int_t)count);
}

static inline json_t *json_numbers(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_number(values[i]));
    return array;
}

#endif
