/* Riegeli record files, as far as profilers write them: simple chunks in any compression. */
#pragma once

#include "common/bytes/source.h"

#define RIEGELI_MAGIC "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"

/* Writes all records to the spool, end to end. Checks every hash, and fails on any damage. Memory
 * holds one compressed chunk at a time. */
MUST_CHECK int riegeli_join_records(struct source *source, struct spool *spool);
