/* A row for each buffer that is live when its memory space is fullest. */
#pragma once

#include "common/report/compare.h"
#include "xhlo/subject.h"

extern const struct table buffer_table;

MUST_CHECK int buffers_write(struct cli *cli, struct subject *subject);

/* Add the buffers of the device's main memory to one side: those of a module, or a saved row. */
MUST_CHECK int buffers_compare(struct comparison *comparison, size_t side, struct subject *subject);
MUST_CHECK int buffers_compare_row(struct comparison *comparison, size_t side,
                                   const struct cell *cells);
