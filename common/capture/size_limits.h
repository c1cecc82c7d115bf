/* Limits on the parts of a capture. An empty plane or line takes two bytes in a file but hundreds
 * in memory, so a tiny compressed file could otherwise fill the memory. Private to this folder. */
#pragma once

#include "common/bytes/failure.h"
#include "common/bytes/str.h"

enum { CAPTURE_COUNT_LIMIT = 100000, PLANE_COUNT_LIMIT = 100000, LINE_COUNT_LIMIT = 500000 };

/* Captures that are joined in one file count together. In a record stream each counts alone. */
struct part_counts {
    size_t planes, lines;
};

/* In a capture file, every field beside the planes counts as a plane too. */
MUST_CHECK static inline int count_plane(struct part_counts *counts)
{
    if (++counts->planes <= PLANE_COUNT_LIMIT)
        return 0;
    return fail("it passes the limit of %d planes and messages; is it a capture?",
                PLANE_COUNT_LIMIT);
}

MUST_CHECK static inline int count_line(struct part_counts *counts)
{
    if (++counts->lines <= LINE_COUNT_LIMIT)
        return 0;
    return fail("it passes the limit of %d lines; is it a capture?", LINE_COUNT_LIMIT);
}
