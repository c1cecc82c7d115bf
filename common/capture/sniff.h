/* Tells inputs apart by their first bytes, and explains the wrong files that users bring. */
#pragma once

#include "common/bytes/failure.h"
#include "common/bytes/str.h"

enum content { CONTENT_XSPACE, CONTENT_STREAM, CONTENT_RIEGELI, CONTENT_HLO_PROTO, CONTENT_TEXT };
enum { SNIFF_BYTES = 4096 };

/* `head` is decompressed; `path` is NULL for standard input. */
MUST_CHECK int sniff(struct str head, const char *path, enum content *content);
