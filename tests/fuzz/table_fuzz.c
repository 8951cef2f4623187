// CSV files: layouts, numbers, dates, groups and resampling.
// Seeds: tests/golden/format1/*.csv tests/fuzz/seeds/*.csv
#include "data/file.h"
#include "tests/fuzz/harness.h"

bool read_file(const char *path, Arena *arena, Error *error) {
    InputFile file;
    return input_open(&file, arena, path, error) &&
           read_dataset(path, *file.bytes == 'g' ? "0" : NULL, arena, error);
}
