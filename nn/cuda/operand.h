// An array on the card that matrix products read. With bf16 math they read a narrow copy, which
// whoever writes the array keeps up to date.
#ifndef NN_CUDA_OPERAND_H
#define NN_CUDA_OPERAND_H

#include "base/variant.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    float *values;
    uint16_t *narrow; // or NULL
} Operand;

// To the nearest, and in a tie to the even one.
static inline GPU_TOO uint16_t bf16_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)(is_nan ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline GPU_TOO void operand_store(Operand operand, size_t index, float value) {
    operand.values[index] = value;
    if (operand.narrow) operand.narrow[index] = bf16_of(value);
}

// What is NULL stays so.
static inline float *floats_from(float *values, size_t index) {
    return values ? values + index : NULL;
}

static inline Operand operand_from(Operand whole, size_t index) {
    return (Operand){floats_from(whole.values, index), whole.narrow ? whole.narrow + index : NULL};
}

#endif
