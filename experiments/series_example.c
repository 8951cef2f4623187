// Reads rows of numbers from standard input, and prints a model's output after each.
//
//     cc series_example.c $(pkg-config --cflags --libs eddy) -o example
//     ./example model.safetensors < rows.txt
#include <eddy.h>
#include <stdio.h>
#include <stdlib.h>

static bool read_row(float *values, size_t count) {
    char word[64];
    for (size_t i = 0; i < count; i++) {
        if (scanf("%63s", word) != 1) return false;
        values[i] = strtof(word, NULL);
    }
    return true;
}

static int run(const eddy_model *model, eddy_stream *stream) {
    const eddy_model_info info = eddy_info(model);
    float *inputs = calloc(info.inputs + info.outputs, sizeof(float));
    if (!inputs) return EXIT_FAILURE;
    float *outputs = inputs + info.inputs;
    while (read_row(inputs, info.inputs)) {
        if (eddy_stream_step(stream, inputs, outputs) & EDDY_NOT_FINITE)
            eddy_stream_reset(stream, 0);
        for (size_t i = 0; i < info.outputs; i++)
            printf("%g%c", outputs[i], i + 1 < info.outputs ? ' ' : '\n');
    }
    free(inputs);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    eddy_error error = {"usage: example MODEL < ROWS"};
    eddy_model *model = argc == 2 ? eddy_load(argv[1], eddy_default_load_options(), &error) : NULL;
    eddy_stream *stream =
        model ? eddy_stream_create(model, eddy_default_stream_options(), &error) : NULL;
    if (!stream) fprintf(stderr, "%s\n", error.message);
    const int status = stream ? run(model, stream) : EXIT_FAILURE;
    eddy_stream_free(stream);
    eddy_model_free(model);
    return status;
}
