/* Escapes the names from a capture. Every style gives valid UTF-8 without control characters that a
 * terminal would obey. Any other byte becomes \xHH. */
#pragma once

#include "common/bytes/buffer.h"

enum escape_style {
    ESCAPE_TSV,      /* \t \n \r \\ and \xHH; unescape() undoes it */
    ESCAPE_CSV,      /* only \xHH, as quoting covers tabs and line ends; unescape() undoes it */
    ESCAPE_JSON,     /* the inside of a JSON string */
    ESCAPE_XML,      /* text or a quoted attribute */
    ESCAPE_TERMINAL, /* one line for a person: as TSV, but a backslash stays single */
};

void escape(struct buffer *out, struct str text, enum escape_style style);
void unescape(struct buffer *out, struct str text, enum escape_style style);
