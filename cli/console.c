#include "cli/console.h"

#include "base/clock.h"

#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 12, CELL_SIZE = 2048, MOST_TABLE_COLUMNS = 16 };
static const double REDRAW_SECONDS = 0.1, LINE_SECONDS = 3;

void console_say(void *unused, const char *message) {
    (void)unused;
    fflush(stdout);
    fprintf(stderr, "eddy: %s\n", message);
}

Meter meter_create(const Options *options) {
    const bool terminal = isatty(STDERR_FILENO);
    return (Meter){.quiet = options->quiet,
                   .terminal = terminal,
                   .next_time = clock_seconds() + (terminal ? REDRAW_SECONDS : 1)};
}

bool meter_is_due(const Meter *meter) {
    return !meter->quiet && clock_seconds() >= meter->next_time;
}

void meter_show(Meter *meter, const char *stage, double done, double seconds, const char *detail) {
    meter->next_time = clock_seconds() + (meter->terminal ? REDRAW_SECONDS : LINE_SECONDS);
    const double left = done > 0 ? seconds * fmax(1 - done, 0) / done : 0;
    char time_left[32];
    snprintf(time_left, sizeof time_left,
             left < 100    ? "%.0f s"
             : left < 6000 ? "%.0f min"
                           : "%.1f h",
             left < 100    ? left
             : left < 6000 ? left / 60
                           : left / 3600);
    if (!meter->terminal) {
        fprintf(stderr, "%s: %.0f %%, %s, %s left\n", stage, 100 * done, detail, time_left);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = (double)i + 0.5 < done * BAR_WIDTH ? '#' : '.';
    // With wrapping off, so that a narrow terminal does not scroll.
    fprintf(stderr, "\r\033[?7l%s [%s] %s left, %s\033[K\033[?7h", stage, bar, time_left, detail);
    meter->drawn = true;
}

void meter_finish(Meter *meter) {
    if (meter->drawn) fputs("\r\033[K", stderr);
    meter->drawn = false;
}

typedef struct {
    char text[CELL_SIZE];
} CellText;

static CellText cell_text(const json_t *value) {
    CellText cell = {"-"};
    if (json_is_string(value)) snprintf(cell.text, CELL_SIZE, "%s", json_string_value(value));
    if (json_is_integer(value)) snprintf(cell.text, CELL_SIZE, "%lld", json_integer_value(value));
    if (json_is_real(value)) snprintf(cell.text, CELL_SIZE, "%.6g", json_real_value(value));
    if (json_is_boolean(value)) snprintf(cell.text, CELL_SIZE, json_is_true(value) ? "yes" : "no");
    for (char *c = cell.text; *c; c++)
        if ((unsigned char)*c < ' ') *c = *c == '\t' ? '>' : ' ';
    return cell;
}

// An array of objects, with a column for each key.
static void print_table(json_t *rows, int indent) {
    const char *keys[MOST_TABLE_COLUMNS], *key;
    int widths[MOST_TABLE_COLUMNS];
    size_t count = 0, index;
    json_t *row, *value;
    json_array_foreach(rows, index, row) {
        json_object_foreach(row, key, value) {
            size_t column = 0;
            while (column < count && strcmp(keys[column], key) != 0)
                column++;
            if (column == MOST_TABLE_COLUMNS) continue;
            if (column == count) {
                keys[count] = key;
                widths[count++] = (int)strlen(key);
            }
            widths[column] = (int)size_max((size_t)widths[column], strlen(cell_text(value).text));
        }
    }
    for (size_t line = 0; line <= json_array_size(rows); line++) {
        printf("%*s", indent, "");
        for (size_t column = 0; column < count; column++) {
            const CellText cell =
                cell_text(json_object_get(json_array_get(rows, line - 1), keys[column]));
            printf("%-*s", column + 1 < count ? widths[column] + 2 : 0,
                   line ? cell.text : keys[column]);
        }
        putchar('\n');
    }
}

static void print_entry(const char *key, json_t *value, int indent) {
    printf("%*s%s:", indent, "", key);
    if (json_is_object(json_array_get(value, 0))) {
        putchar('\n');
        print_table(value, indent + 2);
        return;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        printf("%s %s", i ? "," : "", cell_text(json_array_get(value, i)).text);
    if (!json_is_array(value) && !json_is_object(value)) printf(" %s", cell_text(value).text);
    putchar('\n');
}

static void print_lines(json_t *result) {
    const char *key, *inner_key;
    json_t *value, *inner;
    json_object_foreach(result, key, value) {
        print_entry(key, value, 0);
        json_object_foreach(value, inner_key, inner) {
            print_entry(inner_key, inner, 2);
        }
    }
}

bool console_print(const Options *options, json_t *result, Error *error) {
    if (!result)
        return FAIL(error, "cannot write the report: a name is not UTF-8, or memory is short");
    if (options->json) {
        json_dumpf(result, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
        putchar('\n');
    } else {
        print_lines(result);
    }
    json_decref(result);
    return true;
}
