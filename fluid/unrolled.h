#ifndef FLUID_UNROLLED_H
#define FLUID_UNROLLED_H

// Stands before a short loop of constant length, so that its arrays can live in registers.
#ifdef __CUDACC__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#endif
