/* Streaming zstd and gzip output. The same input always gives the same bytes. */
#pragma once

#include "common/bytes/buffer.h"

enum compression { COMPRESSION_NONE, COMPRESSION_ZSTD, COMPRESSION_GZIP };

/* The compression that a file's name asks for, by ending in ".zst" or ".gz". */
enum compression compression_of_name(struct str name);
struct str name_without_compression(struct str name);

struct compressor *compressor_new(enum compression compression); /* zstd or gzip */
void compressor_free(struct compressor *compressor);             /* may be NULL */

/* Takes `bytes`, and appends to `out` what is ready. The last call appends all the rest. */
MUST_CHECK int compressor_write(struct compressor *compressor, struct str bytes, bool is_last,
                                struct buffer *out);
