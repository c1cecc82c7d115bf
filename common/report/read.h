/* Reads a program's inputs: captures go to its visitor and saved rows to its row reader, while
 * --tee, the profiler's warnings and progress are taken care of. */
#pragma once

#include "common/report/cli.h"

struct row_reader {
    /* The tables that it takes, ending with NULL. Text may be any that has an essential column
     * and is not state, and is refused if the first is state. */
    const struct table *const *tables;
    bool takes_headerless; /* text without a header has the first table's default columns */
    void *context;

    /* `cells` has a cell for each column of the table, and is valid during the call. `present`
     * tells which columns the input has at all. A failure is reported with the row's place. */
    int (*row)(void *context, const struct table *table, const struct cell *cells,
               column_set present);
};

struct reading {
    struct xvisit visits[XVISIT_LIMIT - 1]; /* up to the first without a visitor; --tee adds one */
    const struct row_reader *rows;          /* NULL refuses saved rows */
    bool forwards_rows;             /* instead, rows in records go on to the report's stream */
    bool will_read_again;           /* keeps what a pipe gives, for a second cli_read() */
    bool is_again;                  /* this is that second reading */
    const struct xworkers *workers; /* may be NULL; not with `notice` */

    /* Optional, with the first visit's context. A capture's notices follow its capture_begin. */
    int (*notice)(void *context, const struct xnotice *notice);
    bool hides_notices; /* the report shows them itself */
};

MUST_CHECK int cli_read(struct cli *cli, const struct reading *reading);

/* The same for the cli's `baseline_path`. */
MUST_CHECK int cli_read_baseline(struct cli *cli, const struct reading *reading);
