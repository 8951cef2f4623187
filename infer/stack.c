#include "infer/stack.h"

// With this many rows each, threads do better to share the weights than to share the rows.
enum { ROWS_FOR_A_THREAD = 96 };

bool stack_create(Stack *stack, Arena *arena, const Network *network, Isa isa, size_t sequences,
                  size_t window, Error *error) {
    *stack = (Stack){.network = network,
                     .kernels = kernels_for(isa),
                     .sequences = sequences,
                     .ages = size_max(window, 1),
                     .shift = window ? sequences : 0,
                     .states = ARENA_ARRAY(arena, network->layer_count, LayerState)};
    if (!stack->states) return FAIL_NO_MEMORY(error);
    const size_t rows = stack->ages * sequences, head_start = network_head_start(network);
    for (size_t l = 0; l < network->layer_count; l++) {
        const Layer *layer = &network->layers[l];
        const size_t state_rows = l < head_start ? rows + stack->shift : sequences;
        LayerState *state = &stack->states[l];
        for (size_t turn = 0; turn < 2; turn++) {
            state->hidden[turn] = matrix_create(arena, state_rows, layer->blocks);
            if (layer->shape.has_memory)
                state->memory[turn] = matrix_create(arena, state_rows, layer->blocks);
        }
    }
    stack->input =
        matrix_create(arena, round_up(rows, PANEL), panel_count(network->layers[0].inputs));
    return arena_check(arena, error);
}

size_t stack_scratch_size(const Stack *stack) {
    size_t size = 0;
    for (size_t l = 0; l < stack->network->layer_count; l++)
        size = size_max(
            size, layer_scratch_size(&stack->network->layers[l], stack->ages * stack->sequences));
    return size;
}

void stack_reset(const Stack *stack, size_t sequence) {
    const size_t head_start = network_head_start(stack->network);
    for (size_t l = 0; l < head_start; l++) {
        const Layer *layer = &stack->network->layers[l];
        const LayerState *state = &stack->states[l];
        for (size_t age = 0; age < stack->ages; age++) {
            const size_t row = age * stack->sequences + sequence;
            matrix_clear(matrix_from(state->hidden[stack->turn], row, 0), 1, layer->blocks);
            if (layer->shape.has_memory)
                matrix_clear(matrix_from(state->memory[stack->turn], row, 0), 1, layer->blocks);
        }
    }
}

void stack_restart(Stack *stack, size_t sequences) {
    stack->sequences = sequences;
    stack->shift = stack->shift ? sequences : 0;
    for (size_t sequence = 0; sequence < sequences; sequence++)
        stack_reset(stack, sequence);
}

void stack_spread_input(const Stack *stack, Range sequences) {
    const Matrix own = matrix_from(stack->input, sequences.begin, 0);
    for (size_t age = 1; age < stack->ages; age++)
        matrix_copy(matrix_from(own, age * stack->sequences, 0), matrix_const(own),
                    range_size(sequences), panel_count(stack->network->layers[0].inputs));
}

// Steps a layer over `rows` rows, and returns its output.
static ConstMatrix step_layer(const Stack *stack, size_t l, ConstMatrix input, size_t rows,
                              size_t shift, Team team, float *scratch) {
    const Layer *layer = &stack->network->layers[l];
    const LayerState *state = &stack->states[l];
    CellTile all = {.hidden_before = state->hidden[stack->turn],
                    .memory_before = state->memory[stack->turn],
                    .hidden = matrix_from(state->hidden[!stack->turn], shift, 0)};
    if (layer->shape.has_memory) all.memory = matrix_from(state->memory[!stack->turn], shift, 0);

    const bool by_rows = rows >= team.size * ROWS_FOR_A_THREAD;
    const Range own = team_share(by_rows ? team : TEAM_OF_ONE, rows);
    const LayerStep step = {.input = const_matrix_from(input, own.begin, 0),
                            .tile =
                                tile_part(&all, layer->shape.gates, own, (Range){0, layer->blocks}),
                            .fresh_rows = size_max(shift, own.begin) - own.begin};
    layer_forward(stack->kernels, layer, stack->network->parameters, &step,
                  team_share(by_rows ? TEAM_OF_ONE : team, layer->blocks), scratch);
    team_wait(team);
    return matrix_const(all.hidden);
}

ConstMatrix stack_step(const Stack *stack, Team team, float *scratch) {
    const size_t rows = stack->ages * stack->sequences;
    const size_t head_start = network_head_start(stack->network);
    ConstMatrix flow = matrix_const(stack->input);
    for (size_t l = 0; l < head_start; l++)
        flow = step_layer(stack, l, flow, rows, stack->shift, team, scratch);
    flow = const_matrix_from(flow, rows - stack->sequences, 0); // the oldest
    for (size_t l = head_start; l < stack->network->layer_count; l++)
        flow = step_layer(stack, l, flow, stack->sequences, 0, team, scratch);
    return flow;
}
