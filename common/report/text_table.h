/* Reads saved rows from TSV or CSV that may have been sorted, filtered, joined, cut or saved from
 * a spreadsheet. Anything ambiguous fails, and the message names the line. */
#pragma once

#include "common/report/read.h"

MUST_CHECK int text_table_read(struct source *source, const struct row_reader *reader,
                               const struct lookalike_table *lookalikes);
