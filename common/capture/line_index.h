/* Finds the headers and the chunk boundaries of a plane's lines in a file. A line's name may
 * follow its events, so this has to hop over every event before the first can be shown. */
#pragma once

#include "common/bytes/scan.h"
#include "common/capture/plane.h"

struct indexed_line {
    struct extent body;
    struct xline line; /* only the members that the file stores; dispatch.c sets the rest */
    size_t first_chunk, chunk_count;
    size_t timeline; /* the position of the first line with this id and name */
};

struct line_index {
    ARRAY(struct extent) bodies; /* of the XLine messages; the caller adds them */
    ARRAY(struct indexed_line) lines;
    ARRAY(struct extent) chunks;
    struct arena names;
    bool checks_order; /* the caller sets it; without it no line `is_ordered` */
    bool is_built;
};

/* Afterwards the lines of one timeline are neighbours. Does nothing the second time. */
MUST_CHECK int line_index_build(struct line_index *index, struct extent file, unsigned threads);
void line_index_free(struct line_index *index);
