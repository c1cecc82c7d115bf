/* What xspace-cat can write. Each reads the inputs through the filter and writes to cli->out, and
 * fails with STATUS_NOTHING, after a valid empty output, if there was nothing to write. */
#pragma once

#include "common/report/read.h"
#include "common/report/report.h"

extern const struct table event_table, line_table, finding_table;

MUST_CHECK int write_event_rows(struct cli *cli, const struct xfilter *filter);
MUST_CHECK int write_line_list(struct cli *cli, const struct xfilter *filter);
MUST_CHECK int write_findings(struct cli *cli, const struct xfilter *filter);
MUST_CHECK int write_xspace(struct cli *cli, const struct xfilter *filter);
MUST_CHECK int write_trace(struct cli *cli, const struct xfilter *filter);

MUST_CHECK int fail_no_events(const struct xfilter *filter);

/* Text can be a hundred times the size of its events. To bound memory, `decode` stops after this
 * much text, and `commit` decodes the rest of the chunk. */
enum { CHUNK_TEXT_BYTES = 3 << 20 };

/* Writes a chunk's output, and decodes and writes the rest of it. */
MUST_CHECK int write_chunk_text(struct sink *out, struct xchunk *chunk,
                                int (*decode)(void *, struct xchunk *), void *context);
