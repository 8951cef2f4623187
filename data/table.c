#include "data/table.h"

#include "data/json.h"
#include "data/number.h"

#include <string.h>

static const char *run_label(const Table *table, Arena *arena, size_t index, const char *group) {
    const char *path = table->file.path;
    for (size_t i = 0; group && i < table->column_count; i++)
        if (table->columns[i].kind == COLUMN_GROUP)
            return arena_printf(arena, "%s, %s %s", path, table->columns[i].name, group);
    return table->run_count > 1 ? arena_printf(arena, "%s, run %zu", path, index) : path;
}

RunSource *table_make_runs(Table *table, Arena *arena, size_t count, const char *const *groups) {
    RunSource *sources = ARENA_ARRAY(arena, count, RunSource);
    table->runs = ARENA_ARRAY(arena, count, Run);
    table->run_count = count;
    for (size_t i = 0; i < count && !arena->exhausted; i++) {
        sources[i] = (RunSource){.table = table, .index = i};
        if (groups) sources[i].group = arena_printf(arena, "%s", groups[i]);
        table->runs[i] = (Run){.path = table->file.path,
                               .label = run_label(table, arena, i, sources[i].group),
                               .items = 1,
                               .source = &sources[i]};
    }
    return arena->exhausted ? NULL : sources;
}

json_t *name_index_create(Arena *arena) {
    return json_keep(arena, json_object());
}

bool is_utf8(const char *text) {
    json_t *string = json_string(text);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

NameText name_folded(const char *name) {
    NameText folded = {""};
    for (size_t length = 0; *name && length + 1 < sizeof folded.text; name++)
        if (*name != ' ') folded.text[length++] = lower_case(*name);
    return folded;
}

static size_t look_up(const json_t *index, const char *name) {
    const json_t *column = json_object_get(index, name);
    return column ? (size_t)json_integer_value(column) : NO_COLUMN;
}

// Names that differ only in case, such as t and T, are found only as they are written.
static bool index_column(Table *table, size_t column, Error *error) {
    const char *path = table->file.path, *name = table->columns[column].name;
    if (!is_utf8(name))
        return FAIL(error, "%s: the name of column %zu is not UTF-8; save the file as UTF-8", path,
                    column);
    const size_t twin = look_up(table->by_name, name);
    if (twin != NO_COLUMN)
        return FAIL(error, "%s: columns %zu and %zu are both named \"%s\"", path, twin, column,
                    name);
    const NameText folded = name_folded(name);
    const json_int_t number = (json_int_t)column;
    const bool shared = json_object_get(table->by_folded_name, folded.text) != NULL;
    return (json_object_set_new(table->by_name, name, json_integer(number)) == 0 &&
            json_object_set_new_nocheck(table->by_folded_name, folded.text,
                                        json_integer(shared ? -1 : number)) == 0) ||
           FAIL_NO_MEMORY(error);
}

bool table_make_columns(Table *table, Arena *arena, size_t count, const char *const *names,
                        Error *error) {
    if (count > MAX_COLUMNS)
        return FAIL(error, "%s has %zu columns, and the limit is %d; time must run down the rows",
                    table->file.path, count, MAX_COLUMNS);
    table->columns = ARENA_ARRAY(arena, count, Column);
    table->column_count = count;
    table->by_name = name_index_create(arena);
    table->by_folded_name = name_index_create(arena);
    if (!arena_check(arena, error)) return false;
    for (size_t i = 0; i < count; i++) {
        const bool has_name = names && *names[i];
        table->named |= has_name && names[i][strspn(names[i], "0123456789")];
        table->columns[i].name =
            has_name ? arena_printf(arena, "%s", names[i]) : arena_printf(arena, "%zu", i);
        if (!arena_check(arena, error) || (has_name && !index_column(table, i, error)))
            return false;
    }
    return true;
}

size_t table_find(const Table *table, const char *name) {
    const size_t column = look_up(table->by_name, name);
    return column != NO_COLUMN ? column : look_up(table->by_folded_name, name_folded(name).text);
}

size_t table_find_given(const Table *table, const char *given) {
    const size_t column = table_find(table, given);
    Number number;
    if (column != NO_COLUMN || !number_parse(name_folded(given).text, &number)) return column;
    const bool is_index = number.value >= 0 && number.value < (double)table->column_count &&
                          number.value == (double)(size_t)number.value;
    return is_index ? (size_t)number.value : NO_COLUMN;
}

bool table_require(const Table *table, const char *flag, const char *given, size_t *column,
                   Error *error) {
    *column = table_find_given(table, given);
    return *column != NO_COLUMN ||
           FAIL_WRONG_CALL(error, "%s names the column \"%s\", which %s lacks (it has: %s)", flag,
                           given, table->file.path, table_list_columns(table).text);
}

void name_list_add(NameText *list, const char *name) {
    const size_t length = strlen(list->text), room = sizeof list->text - length;
    if (length >= 3 && strcmp(list->text + length - 3, "...") == 0) return;
    const bool has_room = strlen(name) + sizeof ", , ..." <= room;
    snprintf(list->text + length, room, "%s%s", length ? ", " : "", has_room ? name : "...");
}

NameText table_list_columns(const Table *table) {
    NameText list = {""};
    for (size_t i = 0; i < table->column_count; i++)
        name_list_add(&list, table->columns[i].name);
    return list;
}

const char *column_kind_name(ColumnKind kind) {
    static const char *const NAMES[] = {
        [COLUMN_NUMBERS] = "not chosen", [COLUMN_TEXT] = "text",
        [COLUMN_EMPTY] = "empty",        [COLUMN_GROUP] = "group",
        [COLUMN_DATES] = "date",         [COLUMN_TIME] = "time",
        [COLUMN_CALENDAR] = "calendar",  [COLUMN_ROW_NUMBER] = "row number",
    };
    return NAMES[kind];
}
