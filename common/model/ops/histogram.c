#include "common/model/ops/histogram.h"

/* A duration's bucket is its first seven bits and how far they were shifted. */
enum { STEP_BITS = 6, STEPS = 1 << STEP_BITS, LAST_INDEX = (64 - STEP_BITS) * STEPS - 1 };

static int add_to_bucket(struct histogram *histogram, uint64_t index, uint64_t count)
{
    const struct histogram_bucket *all = histogram->buckets.items;
    size_t size = histogram->buckets.count, low = 0, high = 0;

    /* Few buckets are missing between the first and the last, which leaves little to search. */
    if (size && index > all[0].index) {
        high = MIN(size, index - all[0].index);
        low =
            index > all[size - 1].index ? size : size - MIN(size, all[size - 1].index - index + 1);
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        bool is_later = all[middle].index < index;
        low = is_later ? middle + 1 : low;
        high = is_later ? high : middle;
    }
    if (low == size || histogram->buckets.items[low].index != index) {
        if (!ARRAY_PUSH(&histogram->buckets))
            return -1;
        struct histogram_bucket *at = &histogram->buckets.items[low];
        memmove(at + 1, at, (size - low) * sizeof *at);
        *at = (struct histogram_bucket){.index = index, .count = 0};
    }
    uint64_t *sum = &histogram->buckets.items[low].count;
    return __builtin_add_overflow(*sum, count, sum) ? fail("a count passes the limit of 2^64") : 0;
}

int histogram_add(struct histogram *histogram, int64_t duration_ps)
{
    uint64_t shift = (uint64_t)(63 - STEP_BITS - __builtin_clzll((uint64_t)duration_ps | STEPS));
    return add_to_bucket(histogram, shift * STEPS + ((uint64_t)duration_ps >> shift), 1);
}

int histogram_merge(struct histogram *into, const struct histogram *from)
{
    ARRAY_EACH (bucket, &from->buckets)
        if (add_to_bucket(into, bucket->index, bucket->count))
            return -1;
    return 0;
}

int64_t histogram_percentile_ps(const struct histogram *histogram, int128 count, unsigned percent)
{
    int128 seen = 0;
    uint64_t index = 0;
    ARRAY_EACH (bucket, &histogram->buckets) {
        if (seen * 100 < (int128)(uint64_t)count * percent)
            index = bucket->index;
        seen += bucket->count;
    }
    if (seen != count || !count)
        return -1;
    uint64_t shift = index < STEPS ? 0 : index / STEPS - 1;
    return (int64_t)(((index - shift * STEPS) << shift) + (1ULL << shift) / 2);
}

void histogram_print(struct buffer *out, const struct histogram *histogram)
{
    ARRAY_EACH (bucket, &histogram->buckets) {
        if (bucket != histogram->buckets.items)
            buffer_char(out, ',');
        buffer_integer(out, bucket->index);
        buffer_char(out, ':');
        buffer_integer(out, bucket->count);
    }
}

int histogram_parse(struct histogram *into, struct str text)
{
    for (struct str count, index; text.size && str_split(&text, ',', &count);) {
        struct histogram_bucket bucket;
        str_split(&count, ':', &index);
        if (!str_to_u64(index, &bucket.index) || !str_to_u64(count, &bucket.count) ||
            bucket.index > LAST_INDEX)
            return fail("a histogram is malformed");
        if (add_to_bucket(into, bucket.index, bucket.count))
            return -1;
    }
    return 0;
}
