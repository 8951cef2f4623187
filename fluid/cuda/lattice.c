#include "base/cuda/gpu.h"
#include "fluid/cuda/lattice_jobs.h"

typedef struct CardLattice {
    Gpu *gpu;
    float *data;
    const Link *links;
} CardLattice;

static CardLattice *create(Arena *arena, const Device *device, const Lattice *lattice,
                           Error *error) {
    CardLattice *card = ARENA_NEW(arena, CardLattice);
    Gpu *gpu = arena_check(arena, error) ? gpu_open(arena, device, error) : NULL;
    if (!gpu) return NULL;
    card->gpu = gpu;
    card->data = GPU_ARRAY(gpu, lattice->floats, float);
    card->links = gpu_duplicate(gpu, lattice->links, lattice->link_count, sizeof(Link));
    return gpu_check(gpu, error) ? card : NULL;
}

static bool advance(CardLattice *card, const Lattice *lattice, size_t steps, float drive,
                    Error *error) {
    static const GpuKernel *const kernels[COLLISION_KINDS] = {&bgk_kernel, &cumulant_kernel,
                                                              &smagorinsky_kernel};
    Gpu *gpu = card->gpu;
    const size_t bytes = lattice->floats * sizeof(float);
    if (lattice->card_is_behind) gpu_transfer(gpu, card->data, lattice->data, bytes);
    for (size_t step = 0; step < steps && gpu_check(gpu, error); step++) {
        const size_t parity = (lattice->steps + step) % 2;
        GPU_LAUNCH(gpu, *kernels[lattice->collision.kind], range_size(lattice->swept),
                   (CollideJob){lattice->collision, lattice->slots[parity],
                                card->data + lattice->swept.begin});
        GPU_LAUNCH(gpu, link_kernel, lattice->link_count,
                   (LinkJob){card->links, lattice->slots[!parity],
                             lattice_drive_at(lattice, drive, step + 1, steps), card->data});
    }
    gpu_transfer(gpu, lattice->data, card->data, bytes);
    return gpu_check(gpu, error);
}

GPU_TABLE const LatticeTable eddy_cuda_lattice = {create, advance};
