// Finds the columns that tell the time or count rows, by their names and by how their values run.
#include "data/number.h"
#include "data/sheet.h"

#include <math.h>
#include <string.h>

enum { ROWS_FOR_A_GUESS = 8 }; // fewer evenly spaced values could be chance

// What a name suggests. The calendar's parts come first, from the largest.
typedef enum {
    HINT_YEAR,
    HINT_MONTH,
    HINT_DAY,
    HINT_HOUR,
    HINT_MINUTE,
    HINT_SECOND,
    HINT_OTHER_CALENDAR,
    HINT_TIME,
    HINT_MAYBE_TIME,
    HINT_ROW_NUMBER,
    HINT_NONE,
} Hint;

enum { CALENDAR_PARTS = HINT_SECOND + 1 };

static const char *const HINT_WORDS[HINT_NONE] = {
    [HINT_YEAR] = " year yr yyyy ",
    [HINT_MONTH] = " month mnth mon ",
    [HINT_DAY] = " day dd ",
    [HINT_HOUR] = " hour hr hh ",
    [HINT_MINUTE] = " minute ",
    [HINT_SECOND] = " second ",
    [HINT_OTHER_CALENDAR] = " week weekday dayofweek dayofyear doy quarter ",
    [HINT_TIME] = " time timestamp date datetime unixtime unixtimestamp ",
    [HINT_MAYBE_TIME] = " t ts step timestep frame iter iteration epoch unix elapsed elapsedtime "
                        "simtime sec secs seconds ms millis minutes hours days ",
    [HINT_ROW_NUMBER] = " no nr n i id idx index row rowid rownumber sample unnamed0 ",
};

// Ignores punctuation, and a unit as in "Time (s)" or "t_ms".
static Hint hint_of(const char *name) {
    static const char *const UNITS[] = {"_s",   "_ms",      "_us",  "_ns",
                                        "_sec", "_seconds", "_min", "_h"};
    NameText folded = name_folded(name);
    folded.text[strcspn(folded.text, "([/")] = 0;
    char *suffix = strrchr(folded.text, '_');
    for (size_t i = 0; suffix && i < COUNT_OF(UNITS); i++)
        if (strcmp(suffix, UNITS[i]) == 0) *suffix = 0;
    char word[FOLDED_NAME_SIZE + 2] = " ";
    size_t length = 1;
    for (const char *c = folded.text; *c; c++)
        if (!strchr("_.:#-", *c)) word[length++] = *c;
    word[length] = ' ';
    Hint hint = 0;
    while (hint < HINT_NONE && !strstr(HINT_WORDS[hint], word))
        hint++;
    return hint;
}

// How values change from row to row within runs.
typedef struct {
    size_t steps, rises, falls, ones, repeats;
    double shortest, longest;
} Trend;

// `values` holds one in every `stride`, in the file's order.
static Trend trend_of(const Sheet *sheet, const double *values, size_t stride) {
    Trend trend = {.shortest = INFINITY};
    for (size_t run = 0; run < sheet->run_count; run++)
        for (size_t row = sheet->runs[run].begin + 1; row < sheet->runs[run].end; row++) {
            const double step = values[sheet->rows[row].index * stride] -
                                values[sheet->rows[row - 1].index * stride];
            trend.steps++;
            trend.rises += step > 0;
            trend.falls += step < 0;
            trend.ones += fabs(step) == 1;
            trend.repeats += step == 0;
            if (fabs(step) < trend.shortest) trend.shortest = fabs(step);
            if (fabs(step) > trend.longest) trend.longest = fabs(step);
        }
    return trend;
}

static Trend column_trend(const Sheet *sheet, size_t column) {
    return trend_of(sheet, sheet->cells + column, sheet->table->column_count);
}

static bool is_ordered(Trend trend) {
    return size_max(trend.rises, trend.falls) == trend.steps;
}

static bool is_even(Trend trend) {
    return is_ordered(trend) && trend.longest <= 1.05 * trend.shortest;
}

// As time is when it restarts or repeats, and a measurement is not.
static bool is_mostly_ordered(Trend trend) {
    const size_t along = size_max(trend.rises, trend.falls);
    return 4 * along >= 3 * (trend.steps - trend.repeats) && (along > 0 || trend.steps == 0);
}

typedef enum { CLAIM_NONE, CLAIM_CONTROL, CLAIM_TARGET } Claim;

static ColumnKind judge_numbers(const Sheet *sheet, size_t column, Hint hint, bool may_guess) {
    if (hint <= HINT_OTHER_CALENDAR) return COLUMN_CALENDAR;
    if (hint == HINT_TIME) return COLUMN_TIME;
    if (!may_guess || (hint == HINT_NONE && column > 0)) return COLUMN_NUMBERS;
    const Trend trend = column_trend(sheet, column);
    const char *name = sheet->table->columns[column].name;
    if (hint == HINT_MAYBE_TIME) {
        // T is a temperature more often than not, and a body may well cool steadily.
        const bool doubtful = name[0] == 'T' && !is_letter(name[1]);
        const bool rising_first = column == 0 && trend.rises > trend.falls;
        const bool is_time = doubtful && !rising_first ? is_even(trend) : is_mostly_ordered(trend);
        return is_time ? COLUMN_TIME : COLUMN_NUMBERS;
    }
    const bool unheaded_index = column == 0 && table_find(sheet->table, name) != column &&
                                json_object_size(sheet->table->by_name) > 0;
    if ((hint == HINT_ROW_NUMBER || unheaded_index) && 4 * trend.ones >= 3 * trend.steps &&
        is_mostly_ordered(trend))
        return COLUMN_ROW_NUMBER;
    if (column > 0 || trend.steps + 1 < ROWS_FOR_A_GUESS || !is_even(trend)) return COLUMN_NUMBERS;
    if (trend.ones == trend.steps && sheet->cells[0] <= 1) return COLUMN_ROW_NUMBER;
    return trend.rises ? COLUMN_TIME : COLUMN_NUMBERS;
}

static bool read_compact_date(double value, const char *pattern, double *instant) {
    const NumberText number = number_exact(value);
    Date date;
    DateFormat format;
    if (!date_parse(number.text, pattern, &date, &format)) return false;
    *instant = date_to_instant(date);
    return !format.unpadded && date.year >= 1800 && date.year < 2200;
}

// Turns a column of numbers such as 20240131 or 202401 into dates.
static void convert_compact_dates(const Sheet *sheet, size_t index) {
    const char *pattern = sheet->cells[index] < 1e6 ? "YM" : "YMD";
    Column *column = &sheet->table->columns[index];
    const NameText name = name_folded(column->name);
    double instant;
    if (!strstr(name.text, "date") && column->kind != COLUMN_CALENDAR) return;
    for (size_t row = 0; row < sheet->row_count; row++)
        if (!read_compact_date(sheet_row(sheet, row)[index], pattern, &instant)) return;
    for (size_t row = 0; row < sheet->row_count; row++)
        read_compact_date(sheet_row(sheet, row)[index], pattern, &sheet_row(sheet, row)[index]);
    column->kind = COLUMN_DATES;
    column->format = (DateFormat){.pattern = pattern};
}

// The first column of each sort that could tell the time, or NO_COLUMN.
typedef struct {
    size_t date, time_of_day, number;
    size_t parts[CALENDAR_PARTS];
} Candidates;

static void note_candidate(Candidates *found, const Column *column, size_t index, Hint hint) {
    size_t *first = NULL;
    if (column->kind == COLUMN_DATES)
        first = *column->format.pattern ? &found->date : &found->time_of_day;
    if (column->kind == COLUMN_TIME) first = &found->number;
    if (column->kind == COLUMN_CALENDAR && hint <= HINT_SECOND) first = &found->parts[hint];
    if (first && *first == NO_COLUMN) *first = index;
}

static void mark_claims(Claim *claims, const Table *table, NameList list, Claim claim) {
    for (size_t i = 0; i < list.count; i++) {
        const size_t column = table_find_given(table, list.names[i]);
        if (column != NO_COLUMN) claims[column] = claim;
    }
}

// Names count for more than guesses, so the first column, which needs no name, is judged last.
static Candidates judge_columns(const Sheet *sheet, const Claim *claims, size_t data_width) {
    const Table *table = sheet->table;
    Candidates found;
    memset(&found, 0xff, sizeof found);
    size_t number_columns = 0;
    for (size_t i = 0; i < table->column_count; i++)
        number_columns += table->columns[i].kind == COLUMN_NUMBERS;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < table->column_count; i++) {
            Column *column = &table->columns[i];
            const Hint hint = hint_of(column->name);
            const bool by_name = column->kind == COLUMN_DATES || hint <= HINT_TIME;
            if (by_name != (pass == 0) || claims[i] == CLAIM_TARGET) continue;
            if (column->kind == COLUMN_NUMBERS && number_columns > 1) {
                const bool may_guess = table->column_count != data_width &&
                                       (claims[i] == CLAIM_NONE || strcmp(column->name, "t") == 0);
                const ColumnKind kind = judge_numbers(sheet, i, hint, may_guess);
                const bool has_time = found.number != NO_COLUMN || found.date != NO_COLUMN;
                const bool doubtful = !by_name && has_time && sheet->row_count < ROWS_FOR_A_GUESS;
                if (kind != COLUMN_TIME || !doubtful) column->kind = kind;
                number_columns -= column->kind != COLUMN_NUMBERS;
                if (column->kind != COLUMN_NUMBERS) convert_compact_dates(sheet, i);
            }
            note_candidate(&found, column, i, hint);
        }
    return found;
}

// Drops the candidates that are not part of the date, and tells whether any are left.
static bool narrow_to_date(Candidates *found, const Table *table) {
    const bool has_date = found->date != NO_COLUMN;
    const bool has_clock = has_date && table->columns[found->date].format.clock_parts;
    if (has_clock) found->time_of_day = NO_COLUMN;
    const bool has_months =
        found->parts[HINT_YEAR] != NO_COLUMN && found->parts[HINT_MONTH] != NO_COLUMN;
    bool continues = has_date || has_months;
    for (Hint part = 0; part <= HINT_SECOND; part++) {
        const bool covered =
            part <= HINT_DAY ? has_date : has_clock || found->time_of_day != NO_COLUMN;
        continues &= covered || found->parts[part] != NO_COLUMN;
        if (covered || !continues) found->parts[part] = NO_COLUMN;
    }
    return has_date || has_months || found->time_of_day != NO_COLUMN;
}

// NaN if a part is missing, or if there is no such date.
static double compose_instant(const Candidates *found, const double *cells) {
    double parts[CALENDAR_PARTS] = {1970, 1, 1, 0, 0, 0};
    for (Hint part = 0; part <= HINT_SECOND; part++) {
        if (found->parts[part] != NO_COLUMN) parts[part] = cells[found->parts[part]];
        if (!(parts[part] >= 0 && parts[part] < 10000)) return NAN;
    }
    const Date date = {(int)parts[HINT_YEAR], (int)parts[HINT_MONTH], (int)parts[HINT_DAY],
                       parts[HINT_HOUR] * HOUR + parts[HINT_MINUTE] * MINUTE + parts[HINT_SECOND]};
    if (!date_is_valid(date)) return NAN;
    return date_to_instant(date) + (found->date != NO_COLUMN ? cells[found->date] : 0) +
           (found->time_of_day != NO_COLUMN ? cells[found->time_of_day] : 0);
}

static void mark_date_columns(Table *table, const Candidates *found) {
    static const char *const PATTERNS[CALENDAR_PARTS] = {"Y", "M", "D", "h", "m", "s"};
    if (found->date != NO_COLUMN) table->columns[found->date].in_stamp = true;
    if (found->time_of_day != NO_COLUMN) table->columns[found->time_of_day].in_stamp = true;
    for (Hint part = 0; part <= HINT_SECOND; part++) {
        if (found->parts[part] == NO_COLUMN) continue;
        Column *column = &table->columns[found->parts[part]];
        column->in_stamp = true;
        column->format = (DateFormat){.pattern = PATTERNS[part], .unpadded = true};
    }
    table->clock.step.unit = UNIT_SECONDS;
}

// Times of day with no date: a fall from late evening to the small hours is a new day.
static void pass_midnights(const Sheet *sheet) {
    for (size_t run = 0; run < sheet->run_count; run++)
        for (size_t row = sheet->runs[run].begin + 1; row < sheet->runs[run].end; row++) {
            const double today = floor(sheet->stamps[row - 1] / DAY) * DAY;
            sheet->stamps[row] += today;
            if (sheet->stamps[row - 1] - sheet->stamps[row] >= 18 * HOUR) sheet->stamps[row] += DAY;
        }
}

static bool stamps_repeat(const Sheet *sheet) {
    for (size_t run = 0; run < sheet->run_count; run++)
        for (size_t row = sheet->runs[run].begin + 1; row < sheet->runs[run].end; row++)
            if (sheet->stamps[row] == sheet->stamps[row - 1]) return true;
    return false;
}

// A lone year or day that never turns back is a time too.
static size_t find_time_number(const Sheet *sheet, const Candidates *found) {
    if (found->number != NO_COLUMN) return found->number;
    for (Hint part = 0; part <= HINT_SECOND; part++)
        if (found->parts[part] != NO_COLUMN && is_ordered(column_trend(sheet, found->parts[part])))
            return found->parts[part];
    return NO_COLUMN;
}

static bool check_stamps(const Sheet *sheet, Error *error) {
    const Table *table = sheet->table;
    NameText names = {""};
    for (size_t i = 0; i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        if (column->in_stamp && column->fault) return FAIL(error, "%s", column->fault);
        if (column->in_stamp) name_list_add(&names, column->name);
    }
    for (size_t row = 0; row < sheet->row_count; row++)
        if (isnan(sheet->stamps[row]))
            return FAIL(error, "%s, line %u: the time stamp (%s) is missing or impossible",
                        table->file.path, sheet->rows[row].line, names.text);
    return true;
}

bool sheet_find_stamps(Sheet *sheet, Arena *scratch, const TableRequest *request, Error *error) {
    Table *table = sheet->table;
    Claim *claims = ARENA_ARRAY(scratch, table->column_count, Claim);
    if (!claims) return FAIL_NO_MEMORY(error);
    mark_claims(claims, table, request->controls, CLAIM_CONTROL);
    mark_claims(claims, table, request->targets, CLAIM_TARGET);
    Candidates found = judge_columns(sheet, claims, request->width);
    const size_t number = find_time_number(sheet, &found);
    const bool has_number = found.number != NO_COLUMN, dated = narrow_to_date(&found, table);
    if (!dated && number == NO_COLUMN) return true;

    sheet->stamps = ARENA_ARRAY(scratch, sheet->row_count, double);
    if (!sheet->stamps) return FAIL_NO_MEMORY(error);
    for (size_t row = 0; dated && row < sheet->row_count; row++)
        sheet->stamps[row] = compose_instant(&found, sheet_row(sheet, row));
    if (dated && !(has_number && stamps_repeat(sheet))) {
        if (found.date == NO_COLUMN && found.parts[HINT_YEAR] == NO_COLUMN) pass_midnights(sheet);
        mark_date_columns(table, &found);
    } else {
        table->columns[number].in_stamp = true;
        for (size_t row = 0; row < sheet->row_count; row++)
            sheet->stamps[row] = sheet_row(sheet, row)[number];
    }
    return check_stamps(sheet, error);
}
