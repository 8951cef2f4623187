#include "nn/features.h"

#include <string.h>

enum { MOST_EXACT_NEIGHBOURS = 128, CELLS_IN_3D = 6, CELLS_IN_2D = 14 };
static const double GRID_DEVIATIONS = 2.4; // from the middle to the edge; outer cells take the rest

static size_t place_count(const Schema *schema) {
    size_t count = 0;
    for (size_t axis = 0; axis < schema->targets; axis++)
        count += schema->place_axes >> axis & 1;
    return count;
}

// In order: relative velocity, relative place, the neighbour sums, the extent, the size, the place.
size_t feature_count(const Schema *schema) {
    if (!schema->per_particle) return 0;
    return 3 * schema->targets + neighbour_sum_count(schema->targets) + 1 + place_count(schema);
}

size_t network_inputs_for(const Schema *schema) {
    return schema->per_particle ? schema_item_inputs(schema) + feature_count(schema)
                                : schema_inputs(schema);
}

size_t feature_bench_size(const Model *model) {
    return network_inputs_for(&model->schema) * PANEL +
           MOST_NEIGHBOURS * sizeof(Neighbour) / sizeof(float);
}

FeatureBench feature_bench_in(float *memory, const Model *model, Isa isa) {
    const size_t stride = network_inputs_for(&model->schema) * PANEL;
    return (FeatureBench){model, isa, {memory, stride}, (void *)(memory + stride)};
}

typedef struct {
    size_t axes;
    double centre[MOST_AXES], velocity[MOST_AXES];
    double extent[MOST_AXES]; // standard deviations, in units of the reach
    double per_reach;
} Frame;

static Frame frame_of(const Model *model, const Group *group) {
    const size_t axes = model->schema.targets;
    Frame frame = {.axes = axes, .per_reach = 1 / model->neighbour_reach};
    for (size_t axis = 0; axis < axes; axis++) {
        const double origin = group->positions[axis];
        double sum = 0, squares = 0, velocity = 0;
        for (size_t i = axis; i < group->count * axes; i += axes) {
            sum += group->positions[i] - origin;
            squares += (group->positions[i] - origin) * (group->positions[i] - origin);
            velocity += group->velocities[i];
        }
        const double n = (double)group->count, shift = sum / n;
        frame.centre[axis] = origin + shift;
        frame.velocity[axis] = velocity / n;
        frame.extent[axis] = sqrt(fmax(squares / n - shift * shift, 0)) * frame.per_reach;
    }
    return frame;
}

static Neighbour in_frame(const Frame *frame, const Group *group, size_t particle) {
    Neighbour own = {.mass = 1};
    for (size_t axis = 0, i = particle * frame->axes; axis < frame->axes; axis++, i++) {
        own.place[axis] = (float)((group->positions[i] - frame->centre[axis]) * frame->per_reach);
        own.velocity[axis] = (float)(group->velocities[i] - frame->velocity[axis]);
    }
    return own;
}

static size_t cell_of(const Frame *frame, const Neighbour *particle) {
    const size_t across = frame->axes == 3 ? CELLS_IN_3D : CELLS_IN_2D;
    size_t cell = 0;
    for (size_t axis = 0; axis < frame->axes; axis++) {
        const double share =
            0.5 + particle->place[axis] / (2 * GRID_DEVIATIONS * frame->extent[axis]);
        // A NaN, as from no extent, goes to the first cell.
        cell = cell * across +
               (share > 0 ? (size_t)(share < 1 ? share * (double)across : (double)across - 1) : 0);
    }
    return cell;
}

// Each occupied cell becomes one neighbour, at its particles' mean place and velocity.
static size_t gather_into_cells(const Frame *frame, const Group *group, Neighbour *cells) {
    memset(cells, 0, MOST_NEIGHBOURS * sizeof *cells);
    for (size_t i = 0; i < group->count; i++) {
        const Neighbour particle = in_frame(frame, group, i);
        Neighbour *cell = &cells[cell_of(frame, &particle)];
        const float share = 1 / ++cell->mass;
        for (size_t axis = 0; axis < frame->axes; axis++) {
            cell->place[axis] += share * (particle.place[axis] - cell->place[axis]);
            cell->velocity[axis] += share * (particle.velocity[axis] - cell->velocity[axis]);
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < MOST_NEIGHBOURS; i++)
        if (cells[i].mass > 0) cells[count++] = cells[i];
    return count;
}

static size_t list_neighbours(const Frame *frame, const Group *group, Neighbour *neighbours) {
    if (group->count > MOST_EXACT_NEIGHBOURS) return gather_into_cells(frame, group, neighbours);
    for (size_t i = 0; i < group->count; i++)
        neighbours[i] = in_frame(frame, group, i);
    return group->count;
}

static float *fill_row(float *row, float value) {
    for (size_t i = 0; i < PANEL; i++)
        row[i] = value;
    return row + PANEL;
}

// The inputs that all particles share. Returns the row of the absolute places.
static size_t write_shared(const FeatureBench *bench, const Frame *frame, const Group *group) {
    const Model *model = bench->model;
    const size_t axes = frame->axes, first = 2 * axes + neighbour_sum_count(axes);
    for (size_t i = 0; i < model->schema.controls; i++)
        fill_row(matrix_at(bench->columns, axes + i, 0), group->controls[i]);
    float *row = matrix_at(bench->columns, schema_item_inputs(&model->schema) + first, 0);
    for (size_t axis = 0; axis < axes; axis++)
        row =
            fill_row(row, scaled_value(frame->extent[axis], model->feature_scaling[first + axis]));
    fill_row(row, scaled_value(sqrt((double)group->count), model->feature_scaling[first + axes]));
    return first + axes + 1;
}

static void write_own(const FeatureBench *bench, const Frame *frame, const Group *group,
                      Range particles, size_t first_place) {
    const Model *model = bench->model;
    const size_t axes = frame->axes;
    const Matrix features = matrix_from(bench->columns, schema_item_inputs(&model->schema), 0);
    for (size_t lane = 0; lane < PANEL; lane++) { // the last particle also fills the spare lanes
        const size_t particle = size_min(particles.begin + lane, particles.end - 1);
        const Neighbour own = in_frame(frame, group, particle);
        for (size_t axis = 0, place = first_place; axis < axes; axis++) {
            *matrix_at(bench->columns, axis, lane) = group->velocities[particle * axes + axis];
            *matrix_at(features, axis, lane) = own.velocity[axis];
            *matrix_at(features, axes + axis, lane) = own.place[axis];
            if (!(model->schema.place_axes >> axis & 1)) continue;
            *matrix_at(features, place, lane) = scaled_value(
                group->positions[particle * axes + axis], model->feature_scaling[place]);
            place++;
        }
    }
}

void features_write(const FeatureBench *bench, const Group *group, Range panels, Matrix inputs) {
    const Model *model = bench->model;
    const FeatureKernels *kernels = ISA_PICK(FeatureKernels, feature_kernels, bench->isa);
    const Frame frame = frame_of(model, group);
    const size_t axes = frame.axes, first_place = write_shared(bench, &frame, group);
    const Matrix features = matrix_from(bench->columns, schema_item_inputs(&model->schema), 0);
    NeighbourSums job = {.sums = matrix_from(features, 2 * axes, 0),
                         .places = matrix_const(matrix_from(features, axes, 0)),
                         .velocities = matrix_const(features),
                         .axes = axes,
                         .neighbours = bench->neighbours,
                         .neighbour_count = list_neighbours(&frame, group, bench->neighbours)};
    for (size_t panel = panels.begin; panel < panels.end; panel++) {
        const Range particles = {panel * PANEL, size_min((panel + 1) * PANEL, group->count)};
        write_own(bench, &frame, group, particles, first_place);
        job.particles = range_size(particles);
        kernels->add_up(&job);
        kernels->scale_rows(features.data, model->feature_scaling,
                            2 * axes + neighbour_sum_count(axes), job.particles);
        matrix_kernels(bench->isa)
            ->transpose(matrix_from(inputs, particles.begin, 0), matrix_const(bench->columns),
                        network_inputs_for(&model->schema), 1);
    }
}
