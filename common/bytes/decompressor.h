/* Streaming zstd and gzip, of any number of frames or members. */
#pragma once

#include <sys/types.h>

#include "common/bytes/str.h"

enum { COMPRESSION_MAGIC_BYTES = 4, ZSTD_WINDOW_LOG_LIMIT = 31 };

bool is_compressed(struct str head);

/* `head` is what has already been read from the descriptor. */
struct decompressor *decompressor_new(int fd, struct str head);
void decompressor_free(struct decompressor *decompressor);

/* The number of bytes, 0 at a clean end, or -1. Input that stops inside a frame fails. */
ssize_t decompressor_read(struct decompressor *decompressor, char *into, size_t size);
