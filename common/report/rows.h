/* Rows as TSV, CSV, JSON Lines and records. Safe to call from many threads. */
#pragma once

#include "common/report/table.h"

void rows_print_header(struct buffer *out, const struct view *view);

/* `cells` has one cell for each column of the table, shown or not. */
void rows_print(struct buffer *out, const struct view *view, const struct cell *cells);

/* A quoted JSON string. */
void json_print_text(struct buffer *out, struct str text);

/* Whether a spreadsheet could take this for a formula, or it could be taken for one that we have
 * guarded. CSV puts an apostrophe before such text. */
bool csv_needs_guard(struct str text);
