/* Cuts TSV and CSV into lines and fields, however an editor or a spreadsheet saved them. */
#pragma once

#include <csv.h>

#include "common/bytes/source.h"

struct text_lines {
    struct source *source;
    char delimiter;
    size_t number; /* of the line where the last record started, from 1 */

    /* Of the last split, unquoted and unescaped. Empty fields at the end are left out. */
    ARRAY(struct str) fields;
    size_t cell_count; /* includes those empty fields */
    bool lacks_end;    /* the last record stopped without a line end */

    /* private */
    size_t looked_bytes, next_number;
    struct arena texts;
    struct buffer scratch;
    struct csv_parser csv;
};

void text_lines_init(struct text_lines *lines, struct source *source);
void text_lines_free(struct text_lines *lines);

/* Looks at one more line, without taking it from the source: 1, 0 at the end, or -1. */
MUST_CHECK int text_lines_look(struct text_lines *lines, struct str *line);

/* Starts again at the first line that was not taken. */
void text_lines_rewind(struct text_lines *lines);

/* Takes a record, which in CSV may span lines: 1, 0 at the end, or -1. */
MUST_CHECK int text_lines_take(struct text_lines *lines, struct str *record);

/* Splits at `delimiter`. False if its quotes are wrong. */
bool text_lines_split(struct text_lines *lines, struct str record);
