/* Recognises a row of totals that someone added to a saved table, as spreadsheets invite.
 *
 * A row's amount is the value in its table's first essential column. A row is suspect only if it
 * has at most one text, because a sum has at most a label. sum_rows.c has the further signs. */
#pragma once

#include "common/report/table.h"

/* What the check keeps of one row. */
struct row_outline {
    size_t line; /* 0 for no row */
    int128 amount;
    int128 whole; /* what a constant column gives as the amount of all rows, or -1 */
    column_set filled, texts;
    enum { LABEL_NONE, LABEL_SUM, LABEL_TOTAL } label;
};

/* What it keeps of several rows. */
struct row_totals {
    size_t count;
    int128 amount;
    int128 whole; /* of the last of them */
    column_set filled_in_all;
};

struct row_group {
    struct row_outline greatest; /* a sum is the greatest row, wherever `sort` has put it */
    struct row_totals others, all;
    size_t unconfirmed_line; /* of the last row, if it is a sum unless another row follows */
};

/* Zeroed means that no row has been seen. */
struct sum_rows {
    const struct table *table;
    struct row_group file, section; /* a section is the rows under one header */
};

/* Each fails, with the line in its message, once a row has turned out to be a sum. */
MUST_CHECK int sum_rows_add(struct sum_rows *rows, const struct table *table,
                            const struct cell *cells, size_t line);
MUST_CHECK int sum_rows_end_section(struct sum_rows *rows);
MUST_CHECK int sum_rows_end_file(struct sum_rows *rows);
