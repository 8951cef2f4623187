#include "infer/stack.h"

#include <string.h>

// With this many rows each, threads do better to share the weights than to share the rows.
enum { ROWS_FOR_A_THREAD = 96 };

static LayerState lay_out_state(Space *space, const Layer *layer, size_t rows) {
    LayerState state = {.stride = matrix_stride(rows)};
    for (size_t turn = 0; turn < 2; turn++) {
        state.hidden[turn] = turn && !layer->shape.recurrent
                                 ? state.hidden[0]
                                 : space_matrix(space, rows, layer->blocks).data;
        if (layer->shape.has_memory)
            state.memory[turn] = space_matrix(space, rows, layer->blocks).data;
    }
    return state;
}

Stack stack_lay_out(Space *space, const Network *network, size_t sequences, size_t window,
                    size_t input_rows) {
    const size_t ages = size_max(window, 1), rows = size_product(ages, sequences);
    const Stack stack = {.network = network,
                         .sequences = sequences,
                         .ages = ages,
                         .shift = window ? sequences : 0,
                         .input = space_matrix(space, size_max(rows, input_rows),
                                               panel_count(network->layers[0].inputs)),
                         .states = space_array(space, network->layer_count, sizeof(LayerState))};
    for (size_t l = 0; l < network->layer_count; l++) {
        const LayerState state =
            lay_out_state(space, &network->layers[l],
                          l < network_head_start(network) ? rows + stack.shift : sequences);
        if (stack.states) stack.states[l] = state;
    }
    return stack;
}

ScratchSize stack_scratch_size(const Stack *stack) {
    ScratchSize size = {0, 0};
    for (size_t l = 0; l < stack->network->layer_count; l++) {
        const ScratchSize own =
            layer_scratch_size(&stack->network->layers[l], stack->ages * stack->sequences);
        size = (ScratchSize){size_max(size.least, own.least), size_max(size.best, own.best)};
    }
    return size;
}

void stack_visit_state(const Stack *stack, size_t sequence,
                       void (*visit)(void *context, float *line), void *context) {
    for (size_t l = 0; l < stack->network->layer_count; l++) {
        const Layer *layer = &stack->network->layers[l];
        const LayerState *state = &stack->states[l];
        for (size_t block = 0; layer->shape.recurrent && block < layer->blocks; block++)
            for (size_t age = 0; age < stack->ages; age++) {
                const size_t at =
                    block * state->stride + (age * stack->sequences + sequence) * PANEL;
                visit(context, state->hidden[stack->turn] + at);
                if (layer->shape.has_memory) visit(context, state->memory[stack->turn] + at);
            }
    }
}

static void clear_line(void *unused, float *line) {
    (void)unused;
    memset(line, 0, PANEL * sizeof *line);
}

void stack_reset(const Stack *stack, size_t sequence) {
    stack_visit_state(stack, sequence, clear_line, NULL);
}

void stack_restart(Stack *stack, size_t sequences) {
    stack->sequences = sequences;
    stack->shift = stack->shift ? sequences : 0;
    for (size_t sequence = 0; sequence < sequences; sequence++)
        stack_reset(stack, sequence);
}

ConstMatrix stack_step(const Stack *stack, const Kernels *kernels, Team team, Scratch scratch) {
    const Network *network = stack->network;
    const size_t head_start = network_head_start(network), turn = stack->turn;
    size_t rows = stack->ages * stack->sequences, shift = stack->shift;
    ConstMatrix flow = matrix_const(stack->input);
    for (size_t l = 0; l < network->layer_count; l++) {
        if (l == head_start) { // only the oldest go on
            flow = const_matrix_from(flow, rows - stack->sequences, 0);
            rows = stack->sequences;
            shift = 0;
        }
        const Layer *layer = &network->layers[l];
        const LayerState *state = &stack->states[l];
        const bool by_rows = rows >= (size_t)team.size * ROWS_FOR_A_THREAD;
        const Range own = team_share(by_rows ? team : TEAM_OF_ONE, rows);
        const size_t stride = state->stride, after = own.begin + shift;
        const LayerStep step = {
            .input = const_matrix_from(flow, own.begin, 0),
            .tile = {.rows = range_size(own),
                     .blocks = layer->blocks,
                     .hidden_before = {state->hidden[turn] + own.begin * PANEL, stride},
                     .memory_before =
                         optional_part((Matrix){state->memory[turn], stride}, own.begin, 0),
                     .hidden = {state->hidden[!turn] + after * PANEL, stride},
                     .memory = optional_part((Matrix){state->memory[!turn], stride}, after, 0)},
            .fresh_rows = size_max(shift, own.begin) - own.begin};
        layer_forward(kernels, layer, network->parameters, &step,
                      team_share(by_rows ? TEAM_OF_ONE : team, layer->blocks), scratch);
        team_wait(team);
        flow = (ConstMatrix){state->hidden[!turn] + shift * PANEL, stride};
    }
    return flow;
}
