#include "infer/export/export.h"

#include "data/file.h"
#include "infer/export/writer.h"
#include "infer/stream.h"

#include <ctype.h>
#include <string.h>

static char *identifier_from(Arena *arena, const char *name, int (*to_case)(int)) {
    char *identifier =
        arena_printf(arena, "%s%s", isalpha((unsigned char)*name) ? "" : "model_", name);
    for (char *c = identifier; c && *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? to_case((unsigned char)*c) : '_');
    return identifier;
}

bool export_names(ExportNames *names, Arena *arena, const char *source_path, Error *error) {
    const char *slash = strrchr(source_path, '/'), *name = slash ? slash + 1 : source_path;
    const char *extension = strrchr(name, '.');
    if (!extension || extension == name || strcmp(extension, ".c") != 0)
        return FAIL_WRONG_CALL(error, "%s: a model is exported as NAME.c", source_path);
    for (const char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c) || strchr("\"\\?", *c))
            return FAIL_WRONG_CALL(error, "%s: #include cannot name such a file", source_path);
    const char *base = arena_printf(arena, "%.*s", (int)(extension - name), name);
    if (!base) return FAIL_NO_MEMORY(error);
    *names = (ExportNames){
        source_path, arena_printf(arena, "%.*s.h", (int)(extension - source_path), source_path),
        base, identifier_from(arena, base, tolower), identifier_from(arena, base, toupper)};
    return arena_check(arena, error);
}

// With 32-bit pointers a stream's structs take half the room, but for their doubles, flags and
// padding. The cross checks run in exactly this size.
static size_t other_bytes_32(const Model *model, size_t other) {
    enum { UNHALVED = 40, UNHALVED_IN_A_LAYER = 4 };
    const size_t values = lane_value_count(&model->schema) * sizeof(real);
    return values + (other - values) * 4 / sizeof(void *) + UNHALVED +
           UNHALVED_IN_A_LAYER * model->network.layer_count;
}

ExportSizes export_sizes(const eddy_model *model) {
    const StreamSize size = stream_measure(model, eddy_default_stream_options());
    const size_t fixed = size.lines + size.other * 8 / sizeof(void *) + SPACE_ALIGNMENT - 1;
    const size_t fixed_32 =
        size.lines + other_bytes_32(&model->model, size.other) + START_ALIGNMENT_32 - 1;
    return (ExportSizes){model->model.network.size * sizeof(float), fixed + size.scratch.best,
                         fixed + size.scratch.least, fixed_32 + size.scratch.least};
}

bool export_recognize(const InputFile *file) {
    return input_starts_with(file, SOURCE_OPENING) || input_starts_with(file, HEADER_OPENING);
}

static bool flushed(OutputFile *file, Error *error) {
    fflush(output_stream(file));
    return output_check(file, error);
}

bool export_write(const eddy_model *model, const ExportNames *names, Arena *arena, Error *error) {
    OutputFile *source = output_create(arena, names->source_path, error);
    OutputFile *header = source ? output_create(arena, names->header_path, error) : NULL;
    if (!header) return false;
    write_header((Writer){output_stream(header), names}, model);
    return flushed(header, error) &&
           write_source((Writer){output_stream(source), names}, model, arena, error) &&
           output_commit(source, error) && output_commit(header, error);
}
