// Writes a model as C: one source file and its header, which need only libc and libm.
#ifndef INFER_EXPORT_EXPORT_H
#define INFER_EXPORT_EXPORT_H

#include "data/file.h"
#include "infer/runtime.h"

// The files, and the names in them, which all follow from the source's path.
typedef struct {
    const char *source_path, *header_path;
    const char *base;                  // the file's name without its folder and extension
    const char *prefix, *macro_prefix; // in place of "eddy" and "EDDY"
} ExportNames;

// Fails, as a wrong call, unless the path ends in ".c" and its header can be included.
bool export_names(ExportNames *names, Arena *arena, const char *source_path, Error *error);

// In bytes: the weights, and a default stream at full speed and at the least.
typedef struct {
    size_t weights, stream, least_stream;
    size_t least_stream_32; // on a 32-bit processor
} ExportSizes;

ExportSizes export_sizes(const eddy_model *model);

// Whether it is a source or a header that export_write wrote.
bool export_recognize(const InputFile *file);

// Each file appears whole, and neither before both are written.
bool export_write(const eddy_model *model, const ExportNames *names, Arena *arena, Error *error);

#endif
