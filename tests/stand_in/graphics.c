// Buffers shared with OpenGL, through the libepoxy of the program under test. A buffer is on the
// card only while it is mapped. With STAND_IN_NO_SHARING, the card does not draw the context.
#include "tests/stand_in/stand_in.h"

#include "fluid/cuda/gl_interop.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { COPY_READ_BUFFER = 0x8f36, BUFFER_SIZE = 0x8764 };

struct cudaGraphicsResource {
    unsigned buffer;
    int bytes;
    void *mapped;
    void (**bind)(unsigned target, unsigned buffer);
    void (**read)(unsigned target, ptrdiff_t offset, ptrdiff_t bytes, void *data);
    void (**write)(unsigned target, ptrdiff_t offset, ptrdiff_t bytes, void *data);
};

cudaError_t cudaGraphicsGLRegisterBuffer(struct cudaGraphicsResource **resource, unsigned buffer,
                                         unsigned flags) {
    void (**ask)(unsigned, unsigned, int *) = dlsym(RTLD_DEFAULT, "epoxy_glGetBufferParameteriv");
    if (!ask || setting("STAND_IN_NO_SHARING", 0)) return cudaErrorInvalidGraphicsContext;
    require(flags == cudaGraphicsRegisterFlagsNone, "a buffer is both read and written");
    struct cudaGraphicsResource *made = calloc(1, sizeof *made);
    if (!made) return cudaErrorMemoryAllocation;
    *made = (struct cudaGraphicsResource){.buffer = buffer,
                                          .bind = dlsym(RTLD_DEFAULT, "epoxy_glBindBuffer"),
                                          .read = dlsym(RTLD_DEFAULT, "epoxy_glGetBufferSubData"),
                                          .write = dlsym(RTLD_DEFAULT, "epoxy_glBufferSubData")};
    (*made->bind)(COPY_READ_BUFFER, buffer);
    (*ask)(COPY_READ_BUFFER, BUFFER_SIZE, &made->bytes);
    *resource = made;
    return cudaSuccess;
}

cudaError_t cudaGraphicsUnregisterResource(cudaGraphicsResource_t resource) {
    require(!resource->mapped, "a buffer is unmapped before it is unregistered");
    free(resource);
    return cudaSuccess;
}

static void exchange(const struct cudaGraphicsResource *resource, bool to_card) {
    run_queue();
    open_card(true);
    (*resource->bind)(COPY_READ_BUFFER, resource->buffer);
    (*(to_card ? resource->read : resource->write))(COPY_READ_BUFFER, 0, resource->bytes,
                                                    resource->mapped);
    open_card(false);
}

cudaError_t cudaGraphicsMapResources(int count, cudaGraphicsResource_t *resources,
                                     cudaStream_t stream) {
    require(count == 1 && stream, "one buffer is mapped at a time, in the kernels' stream");
    require(!(*resources)->mapped, "a buffer is not mapped twice");
    const cudaError_t status = cudaMalloc(&(*resources)->mapped, (size_t)(*resources)->bytes);
    if (status == cudaSuccess) exchange(*resources, true);
    return status;
}

cudaError_t cudaGraphicsResourceGetMappedPointer(void **devPtr, size_t *size,
                                                 cudaGraphicsResource_t resource) {
    *devPtr = resource->mapped;
    *size = (size_t)resource->bytes;
    return resource->mapped ? cudaSuccess : cudaErrorNotMapped;
}

cudaError_t cudaGraphicsUnmapResources(int count, cudaGraphicsResource_t *resources,
                                       cudaStream_t stream) {
    require(count == 1 && stream, "one buffer is unmapped at a time, in the kernels' stream");
    if (!(*resources)->mapped) return cudaErrorNotMapped;
    exchange(*resources, false);
    cudaFree((*resources)->mapped);
    (*resources)->mapped = NULL;
    return cudaSuccess;
}
