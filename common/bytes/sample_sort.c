#include "common/bytes/sample_sort.h"

#include "common/bytes/pipeline.h"

enum { BUCKET_ITEMS = 2048, SAMPLES_PER_BUCKET = 8 };

struct sorting {
    const char *items;
    size_t count, item_size;
    int (*compare)(const void *, const void *, void *);
    void *context;

    size_t bucket_count;
    char *samples, *buckets;
    uint32_t *bucket_of; /* for each item */
    size_t *starts;      /* of each bucket, and the end of the last */
    size_t next_job, jobs[PIPELINE_MAX_SLOTS];
};

/* Choosing buckets and sorting them both take one job for each bucket. */
static int start_job(void *context, size_t slot)
{
    struct sorting *sorting = context;
    return (sorting->jobs[slot] = sorting->next_job++) < sorting->bucket_count;
}

static int choose_buckets(void *context, size_t slot)
{
    const struct sorting *sorting = context;
    size_t first = sorting->jobs[slot] * BUCKET_ITEMS, size = sorting->item_size;
    for (size_t i = first; i < MIN(first + BUCKET_ITEMS, sorting->count); i++) {
        size_t low = 0, high = sorting->bucket_count;
        while (high - low > 1) {
            size_t middle = (low + high) / 2;
            const char *least = sorting->samples + middle * SAMPLES_PER_BUCKET * size;
            if (sorting->compare(sorting->items + i * size, least, sorting->context) < 0)
                high = middle;
            else
                low = middle;
        }
        sorting->bucket_of[i] = (uint32_t)low;
    }
    return 0;
}

static int sort_bucket(void *context, size_t slot)
{
    const struct sorting *sorting = context;
    const size_t *start = &sorting->starts[sorting->jobs[slot]];
    qsort_r(sorting->buckets + *start * sorting->item_size, start[1] - *start, sorting->item_size,
            sorting->compare, sorting->context);
    return 0;
}

static int distribute_and_sort(struct sorting *sorting, unsigned threads)
{
    size_t size = sorting->item_size, sample_count = sorting->bucket_count * SAMPLES_PER_BUCKET;
    for (size_t i = 0; i < sample_count; i++)
        memcpy(sorting->samples + i * size,
               sorting->items + i * (sorting->count / sample_count) * size, size);
    qsort_r(sorting->samples, sample_count, size, sorting->compare, sorting->context);
    if (pipeline_run(&(struct pipeline){.start = start_job, .work = choose_buckets}, sorting,
                     threads))
        return -1;

    for (size_t i = 0; i < sorting->count; i++)
        sorting->starts[sorting->bucket_of[i]]++;
    for (size_t bucket = 1; bucket <= sorting->bucket_count; bucket++)
        sorting->starts[bucket] += sorting->starts[bucket - 1];
    for (size_t i = sorting->count; i--;)
        memcpy(sorting->buckets + --sorting->starts[sorting->bucket_of[i]] * size,
               sorting->items + i * size, size);
    sorting->next_job = 0;
    return pipeline_run(&(struct pipeline){.start = start_job, .work = sort_bucket}, sorting,
                        threads);
}

int sample_sort(struct buffer *items, size_t item_size,
                int (*compare)(const void *, const void *, void *), void *context, unsigned threads)
{
    struct sorting sorting = {.items = items->data,
                              .count = items->size / item_size,
                              .item_size = item_size,
                              .compare = compare,
                              .context = context};
    struct buffer sorted = {0};
    sorting.bucket_count = (sorting.count + BUCKET_ITEMS - 1) / BUCKET_ITEMS;
    if (sorting.bucket_count < 2) {
        array_select(items->data, sorting.count, item_size, sorting.count, compare, context);
        return 0;
    }
    sorting.samples = memory_resize(NULL, sorting.bucket_count * SAMPLES_PER_BUCKET, item_size);
    sorting.buckets = buffer_reserve(&sorted, items->size);
    sorting.bucket_of = memory_resize(NULL, sorting.count, sizeof *sorting.bucket_of);
    sorting.starts = memory_zeroed(sorting.bucket_count + 1, sizeof *sorting.starts);
    bool broken = !sorting.samples || !sorting.buckets || !sorting.bucket_of || !sorting.starts ||
                  distribute_and_sort(&sorting, threads);
    sorted.size = broken ? 0 : items->size;
    buffer_free(items);
    *items = sorted;
    free(sorting.samples);
    free(sorting.bucket_of);
    free(sorting.starts);
    return broken ? -1 : 0;
}
