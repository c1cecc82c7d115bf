/* Reads a program's inputs: captures go to its visitor and saved rows to its row reader, while
 * --tee, the profiler's warnings and progress are taken care of. */
#pragma once

#include "common/report/cli.h"

struct row_reader {
    /* The tables that it takes, ending with NULL. Text is read as the first of them that fits its
     * header, has an essential column and is not state. If the first is state, text is refused. */
    const struct table *const *tables;

    /* Text without a header has the first table's default columns. Rows of an earlier release have
     * only the first of those, but at least this many. With 0, text needs a header. */
    size_t least_default_columns;
    void *context;

    /* `cells` has a cell for each column of the table, and is valid during the call. `present`
     * tells which columns the input has at all. A failure is reported with the row's place. */
    int (*row)(void *context, const struct table *table, const struct cell *cells,
               column_set present);
};

struct reading {
    struct xvisit visits[XVISIT_LIMIT - 1]; /* up to the first without a visitor; --tee adds one */
    const struct row_reader *rows;          /* NULL refuses saved rows */
    bool forwards_rows;                     /* rows in a record stream are copied to the output */
    bool will_read_again;                   /* keeps what a pipe gives, for a second cli_read() */
    bool is_again;                          /* this is that second reading */
    const struct xworkers *workers;         /* may be NULL, and must be if `notice` is set */

    /* Optional, with the first visit's context. A capture's notices follow its capture_begin. */
    int (*notice)(void *context, const struct xnotice *notice);
    bool hides_notices; /* the report shows them itself */
};

MUST_CHECK int cli_read(struct cli *cli, const struct reading *reading);

/* The same for the cli's `baseline_path`. */
MUST_CHECK int cli_read_baseline(struct cli *cli, const struct reading *reading);
