// Builds an ONNX graph in an arena. Values are known by their names. Nothing here fails: if memory
// is short the arena is exhausted, and the graph must not be used.
#ifndef DATA_ONNX_BUILDER_H
#define DATA_ONNX_BUILDER_H

#include "data/buffer.h"
#include "data/onnx/proto.h"

typedef struct {
    Arena *arena;
    const char *section; // starts the names of the nodes that are added
    Buffer *nodes, *tensors, *inputs, *outputs;
    Node *newest;
} Builder;

typedef struct {
    const int64_t *items;
    size_t count;
} Int64s;

#define INT64S(...) ((Int64s){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__}))})
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

Builder builder_create(Arena *arena);

// Returns the name of its first output.
const char *add_node(Builder *builder, const char *type, const char *const *inputs);

// These change the newest node. An output's name may be "", to skip it.
const char *set_output(Builder *builder, size_t index, const char *name);
void set_integer(Builder *builder, const char *name, int64_t value);
void set_integers(Builder *builder, const char *name, Int64s values);
void set_text(Builder *builder, const char *name, const char *text);
void set_texts(Builder *builder, const char *name, const char *const *texts, size_t count);

// Constants, which get a name of their own if `name` is NULL. The caller fills `values`.
const char *add_floats(Builder *builder, const char *name, Int64s shape, float **values);
const char *add_integers(Builder *builder, const char *name, Int64s values);

// A size of an input or output: a name, or if that is NULL, a number.
typedef struct {
    size_t number;
    const char *name;
} Dimension;

typedef struct {
    const char *name;
    size_t rank;
    Dimension sizes[3];
    bool integers;
} Port;

void add_port(Builder *builder, Buffer *ports, Port port);

Graph builder_graph(const Builder *builder);

#endif
