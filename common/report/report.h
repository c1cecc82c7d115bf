/* Sorts, cuts and writes a finished report in the format that the user chose. */
#pragma once

#include "common/report/cli.h"
#include "common/report/screen.h"

struct report {
    size_t row_count;
    void *context;

    /* Sets the cells, which start empty. Texts that it has to compose go in `scratch`. It is
     * called from many threads, and more than once for a row. */
    void (*fill)(void *context, size_t row, struct cell *cells, struct arena *scratch);

    /* Optional, and from many threads too: the value by which rows are ordered, highest first,
     * unless --sort is given. */
    int128 (*weight)(void *context, size_t row);

    /* Optional, and from many threads too: orders rows that tie. Without it they keep their order.
     */
    int (*compare)(void *context, size_t a, size_t b);

    /* Set if the rows are a tree, parents first, which the program has sorted and cut itself. */
    size_t (*depth)(void *context, size_t row);

    /* For a terminal, and all optional. The notes are escaped text. */
    struct str note_above, note_below;
    const char *(*style)(void *context, size_t row);
    __typeof__(((struct screen *)0)->draw) draw;
};

/* Writes the rows as cli_choose() has set. */
MUST_CHECK int report_write(struct cli *cli, const struct report *report);

/* Writes the header alone, and passes on the failure that says why. */
MUST_CHECK int report_write_nothing(struct cli *cli);

/* Writes the rows of a state table, if cli_keeps_state(). Call it before report_write(). */
MUST_CHECK int report_write_state(struct cli *cli, const struct table *table,
                                  const struct report *report);

/* Orders two cells of a view's sort column; empty cells come last. */
int view_compare(const struct view *view, const struct cell *a, const struct cell *b);
