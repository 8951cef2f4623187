// The one call that the flame needs from cuda_gl_interop.h. That header includes OpenGL's, which a
// machine that only computes does not have.
#ifndef FLUID_CUDA_GL_INTEROP_H
#define FLUID_CUDA_GL_INTEROP_H

#include <cuda_runtime_api.h>

cudaError_t cudaGraphicsGLRegisterBuffer(struct cudaGraphicsResource **resource, unsigned buffer,
                                         unsigned flags);

#endif
