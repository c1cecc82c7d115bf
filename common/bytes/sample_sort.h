/* Sorts many items on many threads. A sample of the items gives the bounds of buckets. Each bucket
 * is small enough to be sorted in one core's cache. */
#pragma once

#include "common/bytes/buffer.h"

/* `items` is an array of items of `item_size` bytes. No two may compare as equal. */
MUST_CHECK int sample_sort(struct buffer *items, size_t item_size,
                           int (*compare)(const void *, const void *, void *), void *context,
                           unsigned threads);
