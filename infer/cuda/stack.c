#include "infer/cuda/stack.h"

static GpuState state_create(const GpuStack *stack, const GpuLayer *layer, size_t rows) {
    const size_t floats = size_product(rows, layer->width);
    return (GpuState){.hidden = operand_create(stack->network, rows, layer->width),
                      .memory = layer->plan->shape.has_memory
                                    ? GPU_ARRAY(stack->network->gpu, floats, float)
                                    : NULL,
                      .width = layer->width,
                      .ages = stack->ages,
                      .sequences = stack->sequences};
}

// The ages share the rows before the first recurrent layer, and only the oldest leaves the last.
static size_t rows_after(const GpuStack *stack, size_t l, size_t rows) {
    const Network *plan = &stack->network->plan;
    if (l + 1 >= network_head_start(plan)) return stack->sequences;
    return plan->layers[l].shape.recurrent ? stack->ages * stack->sequences : rows;
}

bool gpu_stack_create(GpuStack *stack, Arena *arena, const GpuNetwork *network, size_t sequences,
                      size_t window, Error *error) {
    *stack = (GpuStack){.network = network,
                        .sequences = sequences,
                        .ages = size_max(window, 1),
                        .shift = window ? sequences : 0,
                        .input = operand_create(network, sequences, network->layers[0].inputs),
                        .states = ARENA_ARRAY(arena, network->plan.layer_count, GpuLayerState)};
    if (!arena_check(arena, error)) return false;
    const size_t all_rows = size_product(stack->ages, sequences);
    size_t most_sums = 0;
    for (size_t l = 0, rows = sequences; l < network->plan.layer_count; l++) {
        const GpuLayer *layer = &network->layers[l];
        const bool recurrent = layer->plan->shape.recurrent;
        for (size_t turn = 0; turn < (recurrent ? 2 : 1); turn++)
            stack->states[l].turns[turn] =
                state_create(stack, layer, recurrent ? all_rows + stack->shift : rows);
        most_sums = size_max(most_sums, size_product(recurrent ? all_rows : rows, layer->sums));
        stack->saved_size += layer_state_parts(layer->plan) * stack->ages * layer->width;
        rows = rows_after(stack, l, rows);
    }
    stack->input_sums = GPU_ARRAY(network->gpu, most_sums, float);
    stack->state_sums = GPU_ARRAY(network->gpu, most_sums, float);
    return gpu_check(network->gpu, error);
}

// Returns the layer's output, for all the rows that it has computed.
static Operand step_layer(const GpuStack *stack, size_t l, size_t input_rows, size_t rows) {
    const GpuLayer *layer = &stack->network->layers[l];
    const bool recurrent = layer->plan->shape.recurrent;
    const GpuState *before = &stack->states[l].turns[recurrent ? stack->turn : 0];
    const GpuState *after = &stack->states[l].turns[recurrent ? !stack->turn : 0];
    const size_t shift = recurrent ? stack->shift : 0;
    const ForwardJob job = {.tile = {.gates = {stack->input_sums},
                                     .recurrent = {stack->state_sums},
                                     .hidden_before = before->hidden.values,
                                     .memory_before = before->memory,
                                     .hidden = operand_from(after->hidden, shift * layer->width),
                                     .memory = floats_from(after->memory, shift * layer->width)},
                            .gate_rows = input_rows,
                            .fresh_rows = shift};
    gpu_layer_step(stack->network, layer, job, before->hidden, rows);
    return job.tile.hidden;
}

const float *gpu_stack_step(const GpuStack *stack) {
    const GpuNetwork *network = stack->network;
    Operand flow = stack->input;
    for (size_t l = 0, rows = stack->sequences; l < network->plan.layer_count; l++) {
        const GpuLayer *layer = &network->layers[l];
        const size_t computed =
            layer->plan->shape.recurrent ? stack->ages * stack->sequences : rows;
        gpu_layer_multiply(network, layer, INPUT_WEIGHTS, stack->input_sums, flow, rows);
        flow = step_layer(stack, l, rows, computed);
        rows = rows_after(stack, l, rows);
        flow = operand_from(flow, (computed - rows) * layer->width);
    }
    return flow.values;
}

void gpu_stack_reset(const GpuStack *stack, const bool *resets, size_t sequences_a_run) {
    for (size_t l = 0; l < stack->network->plan.layer_count; l++) {
        const GpuState state = stack->states[l].turns[stack->turn];
        if (stack->network->plan.layers[l].shape.recurrent)
            GPU_LAUNCH(stack->network->gpu, reset_kernel,
                       state.ages * state.sequences * state.width,
                       (ResetJob){state, resets, sequences_a_run});
    }
}

void gpu_stack_save(const GpuStack *stack, Range sequences, float *saved, bool restores) {
    for (size_t l = 0; l < stack->network->plan.layer_count; l++) {
        const GpuState state = stack->states[l].turns[stack->turn];
        const size_t parts = layer_state_parts(&stack->network->plan.layers[l]);
        if (parts)
            GPU_LAUNCH(stack->network->gpu, save_kernel,
                       range_size(sequences) * state.ages * state.width,
                       (SaveJob){state, saved, sequences.begin, stack->saved_size, restores});
        saved += parts * state.ages * state.width;
    }
}
