// The graph that eddy writes for a model.
#ifndef DATA_ONNX_OWN_GRAPH_H
#define DATA_ONNX_OWN_GRAPH_H

#include "data/onnx/proto.h"
#include "nn/model.h"

#define NETWORK_SECTION "network" // the names of the layers' nodes start with it
#define LINEAR_WEIGHTS "linear.weight"
#define METADATA_PREFIX "eddy."

bool own_graph_build(Graph *graph, Arena *arena, const Model *model, Error *error);

#endif
