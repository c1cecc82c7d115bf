/* The longest times in which a device did nothing, and what the host was doing then. */
#pragma once

#include "xstep/measure/periods.h"

enum { GAPS_PER_DEVICE = 100 };

struct gaps {
    const struct trace *trace; /* it must keep names */

    /* private */
    struct device_gaps *devices;
    struct span_sorter host_spans;
};

MUST_CHECK int gaps_begin(struct gaps *gaps, const struct trace *trace);

/* Spans come in order, each with the step in whose period it starts, or NO_NUMBER. A gap has the
 * step of the op before it, and is left out unless that is selected. */
MUST_CHECK int gaps_add(struct gaps *gaps, const struct span *span, int64_t step, bool is_selected);

MUST_CHECK int gaps_end(struct gaps *gaps, struct results *results, interned host);
void gaps_free(struct gaps *gaps);
