/* A column table describes a report once. It drives every format, --columns, --sort and --help,
 * and the reading of saved rows. */
#pragma once

#include "common/bytes/buffer.h"

/* The type decides how a person sees a value. */
enum column_type {
    COLUMN_TEXT,
    COLUMN_NUMBER, /* an integer that names or ranks something; sorts upwards */
    COLUMN_COUNT,
    COLUMN_TIME,    /* picoseconds, written as nanoseconds */
    COLUMN_INSTANT, /* likewise, since the capture's start; sorts upwards */
    COLUMN_BYTES,
    COLUMN_FLOPS,
    COLUMN_PERCENT, /* a real, written with two decimals */
    COLUMN_REAL,
    COLUMN_ANY, /* whatever kind each cell has */
};

enum column_flag {
    COLUMN_DEFAULT = 1 << 0,
    COLUMN_ESSENTIAL =
        1 << 1,             /* saved rows need at least one such column, and never leave it empty */
    COLUMN_HOST = 1 << 2,   /* clashes between record streams are numbered, as for captures */
    COLUMN_BAR = 1 << 3,    /* a percentage that a terminal also draws */
    COLUMN_CHANGE = 1 << 4, /* a terminal shows its sign */
    COLUMN_MAIN = 1 << 5,   /* the text that a terminal gives most room, and indents as a tree */
    COLUMN_PROSE = 1 << 6,  /* a sentence: a terminal wraps it below the row */
    COLUMN_TAIL = 1 << 7,   /* a path: a terminal cuts its start, not its end */
    COLUMN_CONSTANT = 1 << 8, /* the same in all rows of one report */
};

struct column {
    const char *name;
    enum column_type type;
    unsigned flags;
    unsigned screen_rank; /* on a terminal: 0 only on request, 1 always, more if there is room */
    const char *heading;  /* on a terminal */
    const char *help;
};

enum { TABLE_MAX_COLUMNS = 64 };
typedef uint64_t column_set;
#define COLUMN_BIT(index) ((column_set)1 << (index))

struct table {
    const char *name;
    const char *summary; /* heads its columns in --help */
    const struct column *columns;
    size_t column_count;

    /* Only -O pb writes it, ahead of the rows that users see, so that reports merge exactly.
     * A reader that takes such a table skips the plain ones of the same stream. */
    bool is_state;
};

column_set table_columns_with(const struct table *table, enum column_flag flag);

/* The column's index, or -1. Letter case does not matter. */
int table_find(const struct table *table, struct str name);

/* Zeroed means unknown. */
struct cell {
    enum { CELL_EMPTY, CELL_INTEGER, CELL_REAL, CELL_TEXT } kind;
    union {
        int128 integer;
        double real;
        struct str text;
    };
};

static inline struct cell cell_integer(int128 value)
{
    return (struct cell){.kind = CELL_INTEGER, .integer = value};
}

static inline struct cell cell_integer_if(bool is_known, int128 value)
{
    return (struct cell){.kind = is_known ? CELL_INTEGER : CELL_EMPTY, .integer = value};
}

/* Empty unless it is finite. */
static inline struct cell cell_real(double value)
{
    return (struct cell){.kind = __builtin_isfinite(value) ? CELL_REAL : CELL_EMPTY, .real = value};
}

/* Empty if the whole is 0. */
static inline struct cell cell_percent(int128 part, int128 whole)
{
    return whole ? cell_real(100 * (double)part / (double)whole) : (struct cell){0};
}

static inline struct cell cell_text(struct str text)
{
    return (struct cell){.kind = text.size ? CELL_TEXT : CELL_EMPTY, .text = text};
}

static inline struct str cell_to_text(const struct cell *cell)
{
    return cell->kind == CELL_TEXT ? cell->text : STR("");
}

static inline int128 cell_to_integer(const struct cell *cell, int128 otherwise)
{
    return cell->kind == CELL_INTEGER ? cell->integer : otherwise;
}

/* Rounded to the nearest; the divisor is positive. */
static inline int128 divide_rounded(int128 value, int128 divisor)
{
    if (!((value | divisor) >> 62))
        return (int64_t)(value + divisor / 2) / (int64_t)divisor;
    return (value + (value < 0 ? -divisor : divisor) / 2) / divisor;
}

static inline bool column_is_time(const struct column *column)
{
    return column->type == COLUMN_TIME || column->type == COLUMN_INSTANT;
}

static inline bool column_is_real(const struct column *column)
{
    return column->type == COLUMN_PERCENT || column->type == COLUMN_REAL;
}

/* A numeric cell as scripts see it, and back. False if the text is no number of the column's. */
void cell_print_number(struct buffer *out, const struct column *column, const struct cell *cell);
bool cell_parse_number(struct str text, const struct column *column, struct cell *cell);

enum format { FORMAT_TSV, FORMAT_CSV, FORMAT_JSONL, FORMAT_TABLE, FORMAT_PB, FORMAT_CUSTOM };

/* What the user chose to see of a table. */
struct view {
    const struct table *table;
    unsigned format; /* enum format, or the program's own */
    unsigned char columns[TABLE_MAX_COLUMNS];
    size_t column_count;
    column_set requested; /* named in --columns, so that a terminal has to show them */
    int sort_column;      /* -1 for the report's own order */
    bool sorts_upwards;
};

/* `columns` and `sort` are the options' text, or NULL. */
MUST_CHECK int view_choose(struct view *view, const struct table *table, unsigned format,
                           column_set defaults, const char *columns, const char *sort);

/* The column that a value of --sort names, without its direction. */
struct str sort_option_column(struct str sort, bool *upwards, bool *downwards);

bool view_uses(const struct view *view, size_t column);
