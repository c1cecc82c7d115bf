/* Durations in buckets under 1.6% wide, so that a percentile is within 1% and merging is exact. */
#pragma once

#include "common/bytes/buffer.h"

struct histogram_bucket {
    uint64_t index, count;
};

/* Zeroed means empty. */
struct histogram {
    ARRAY(struct histogram_bucket) buckets; /* in order */
};

MUST_CHECK int histogram_add(struct histogram *histogram, int64_t duration_ps);
MUST_CHECK int histogram_merge(struct histogram *into, const struct histogram *from);

/* By nearest rank; -1 unless the histogram holds exactly `count` durations. */
int64_t histogram_percentile_ps(const struct histogram *histogram, int128 count, unsigned percent);

/* "index:count,index:count" */
void histogram_print(struct buffer *out, const struct histogram *histogram);
MUST_CHECK int histogram_parse(struct histogram *into, struct str text);
