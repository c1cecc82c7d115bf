/* Sorts many items on many threads. They are first dealt into piles that fit a core's cache, along
 * with whatever comparing them has to look up. */
#pragma once

#include "common/bytes/buffer.h"

/* `items` holds them end to end. No two may compare as equal. */
MUST_CHECK int sample_sort(struct buffer *items, size_t item_size,
                           int (*compare)(const void *, const void *, void *), void *context,
                           unsigned threads);
