#include "common/bytes/span_sorter.h"

#include "common/bytes/pipeline.h"

enum { BATCH_SPANS = 8192, READ_SPANS = 4096, FEWEST_READ_SPANS = 128, NEAR_SPANS = 64 };

/* A spill keeps the last spans in memory, so that a slightly late span starts no new run. */
enum { KEPT_SPANS = 512 };

/* Moves the last span back to its place. Spans are often a few places late: times are rounded, and
 * a parent may come after its children. Once far moves have cost as much as a pass over all spans,
 * the rest is left to sort_in_memory(). */
void span_sorter_place_last(struct span_sorter *sorter)
{
    struct span *first = sorter->spans.items, *last = first + sorter->spans.count - 1;
    struct span span = *last, *at = last;
    bool is_far = last - first > NEAR_SPANS && span_precedes(&span, last - NEAR_SPANS - 1);
    sorter->is_unsorted |= is_far && sorter->far_moves > sorter->spans.count;
    if (is_far && sorter->is_unsorted)
        return;
    for (; at > first && span_precedes(&span, at - 1); at--)
        *at = at[-1];
    *at = span;
    sorter->far_moves += is_far ? (size_t)(last - at) : 0;
}

static size_t run_end(const struct span *spans, size_t start, size_t count)
{
    size_t end = start + 1;
    while (end < count && !span_precedes(&spans[end], &spans[end - 1]))
        end++;
    return MIN(end, count);
}

/* A stable merge sort of the runs that the input already has. */
static int sort_in_memory(struct span_sorter *sorter)
{
    size_t count = sorter->spans.count;
    struct span *from = sorter->spans.items;
    sorter->far_moves = 0;
    if (!sorter->is_unsorted)
        return 0;
    sorter->is_unsorted = false;
    struct span *spare = memory_resize(NULL, count, sizeof *spare), *to = spare;
    if (!to)
        return -1;
    for (size_t runs = 2; runs > 1;) {
        runs = 0;
        for (size_t out = 0; out < count; runs++) {
            size_t left = out, middle = run_end(from, left, count);
            size_t right = middle, end = run_end(from, middle, count);
            while (out < end) {
                bool takes_right =
                    left == middle || (right < end && span_precedes(&from[right], &from[left]));
                to[out++] = from[takes_right ? right++ : left++];
            }
        }
        struct span *merged = to;
        to = from;
        from = merged;
    }
    memmove(sorter->spans.items, from, count * sizeof *from);
    free(spare);
    return 0;
}

static int write_run(struct span_sorter *sorter, size_t count)
{
    const struct span *spans = sorter->spans.items;
    if (sorter->run_ends.count && !span_precedes(spans, &sorter->last_spilled))
        sorter->run_ends.count--; /* the last run goes on */
    sorter->last_spilled = spans[count - 1];
    if (spool_write(&sorter->spool, (struct str){(const char *)spans, count * sizeof *spans}))
        return -1;
    return ARRAY_ADD(&sorter->run_ends, sorter->spool.size);
}

int span_sorter_spill(struct span_sorter *sorter)
{
    /* After a jump back in time, the same late spans would stay in memory at every spill. */
    size_t kept = sorter->is_unsorted && !sorter->early ? 0 : KEPT_SPANS;
    size_t count = sorter->spans.count - kept;
    if (sort_in_memory(sorter) ||
        (sorter->early ? sorter->early(sorter->context, sorter->spans.items, count)
                       : write_run(sorter, count)))
        return -1;
    sorter->spans.count = kept;
    memmove(sorter->spans.items, sorter->spans.items + count, kept * sizeof *sorter->spans.items);
    return 0;
}

struct sorted_run {
    struct span *window, *at, *end;
    uint64_t offset, end_offset;
};

static int refill(struct sorted_run *run, int fd, size_t window_spans)
{
    size_t bytes = MIN(run->end_offset - run->offset, window_spans * sizeof *run->at);
    run->at = run->window;
    run->end = run->window + bytes / sizeof *run->at;
    run->offset += bytes;
    return file_read_at(fd, run->window, bytes, run->offset - bytes);
}

enum { STAGE_COUNT = 3 };

/* Merges the spilled runs, which form a heap. One thread merges a batch while others consume the
 * earlier batches. */
struct merge {
    int fd;
    struct sorted_run **heap;
    size_t run_count, window_spans;
    span_preparer *prepare;
    span_consumer *consume;
    void *context;
    struct buffer batches[STAGE_COUNT * PIPELINE_SLOTS_PER_THREAD];
};

HOT void sift_down(struct sorted_run **heap, size_t count, size_t parent)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && span_precedes(heap[child + 1]->at, heap[child]->at);
        if (!span_precedes(heap[child]->at, heap[parent]->at))
            return;
        struct sorted_run *lower = heap[parent];
        heap[parent] = heap[child];
        heap[child] = lower;
    }
}

static int merge_batch(void *context, size_t slot)
{
    struct merge *merge = context;
    struct buffer *batch = &merge->batches[slot];
    struct sorted_run **heap = merge->heap;
    size_t count = 0, run_count = merge->run_count;
    batch->size = 0;
    struct span *spans = (struct span *)buffer_reserve(batch, BATCH_SPANS * sizeof *spans);
    if (!spans)
        return -1;
    while (run_count && count < BATCH_SPANS) {
        struct sorted_run *first = *heap;
        size_t taken =
            run_count > 1 ? 1 : MIN((size_t)(first->end - first->at), BATCH_SPANS - count);
        while (taken--)
            spans[count++] = *first->at++;
        if (first->at == first->end && refill(first, merge->fd, merge->window_spans))
            return -1;
        if (first->at == first->end)
            *heap = heap[--run_count];
        sift_down(heap, run_count, 0);
    }
    merge->run_count = run_count;
    batch->size = count * sizeof *spans;
    return count > 0;
}

static int prepare_batch(void *context, size_t slot)
{
    const struct merge *merge = context;
    const struct buffer *batch = &merge->batches[slot];
    return merge->prepare ? merge->prepare(merge->context, (struct span *)batch->data,
                                           batch->size / sizeof(struct span))
                          : 0;
}

static int consume_batch(void *context, size_t slot)
{
    const struct merge *merge = context;
    const struct buffer *batch = &merge->batches[slot];
    return merge->consume(merge->context, (const struct span *)batch->data,
                          batch->size / sizeof(struct span));
}

/* Each run is read through a window in the sorter's own array, which is empty by now. */
static int open_runs(struct span_sorter *sorter, struct merge *merge, struct sorted_run *runs)
{
    size_t count = merge->run_count;
    merge->window_spans = MIN(MAX(SPAN_SORTER_MEMORY_SPANS / count, FEWEST_READ_SPANS), READ_SPANS);
    while (sorter->spans.room < count * merge->window_spans)
        if (!array_grow(&sorter->spans.items, &sorter->spans.room, sizeof *sorter->spans.items))
            return -1;
    for (size_t i = 0; i < count; i++) {
        runs[i] = (struct sorted_run){.window = sorter->spans.items + i * merge->window_spans,
                                      .offset = i ? sorter->run_ends.items[i - 1] : 0,
                                      .end_offset = sorter->run_ends.items[i]};
        merge->heap[i] = &runs[i];
        if (refill(&runs[i], merge->fd, merge->window_spans))
            return -1;
    }
    for (size_t i = count; i--;)
        sift_down(merge->heap, count, i);
    return 0;
}

static int merge_runs(struct span_sorter *sorter, struct merge *merge)
{
    static const struct pipeline pipeline = {
        .start = merge_batch, .work = prepare_batch, .finish = consume_batch, .orders_work = true};
    struct sorted_run *runs = memory_zeroed(sorter->run_ends.count, sizeof *runs);
    unsigned stage_count = merge->prepare ? STAGE_COUNT : STAGE_COUNT - 1;
    merge->fd = sorter->spool.fd;
    merge->run_count = sorter->run_ends.count;
    merge->heap = memory_zeroed(merge->run_count, sizeof *merge->heap);
    bool broken = !runs || !merge->heap || open_runs(sorter, merge, runs) ||
                  pipeline_run(&pipeline, merge, MIN(sorter->threads, stage_count));
    for (size_t i = 0; i < COUNT_OF(merge->batches); i++)
        buffer_free(&merge->batches[i]);
    free(merge->heap);
    free(runs);
    return broken ? -1 : 0;
}

static int drain(struct span_sorter *sorter, span_preparer *prepare, span_consumer *consume,
                 void *context)
{
    if (sort_in_memory(sorter))
        return -1;
    if (sorter->run_ends.count)
        return write_run(sorter, sorter->spans.count)
                   ? -1
                   : merge_runs(sorter, &(struct merge){.prepare = prepare,
                                                        .consume = consume,
                                                        .context = context});
    if (prepare && prepare(context, sorter->spans.items, sorter->spans.count))
        return -1;
    return consume(context, sorter->spans.items, sorter->spans.count);
}

int span_sorter_drain_through(struct span_sorter *sorter, span_preparer *prepare,
                              span_consumer *consume, void *context)
{
    int result = drain(sorter, prepare, consume, context);

    sorter->spans.count = sorter->run_ends.count = 0;
    spool_close(&sorter->spool);
    return result;
}

int span_sorter_drain(struct span_sorter *sorter, span_consumer *consume, void *context)
{
    return span_sorter_drain_through(sorter, NULL, consume, context);
}

void span_sorter_free(struct span_sorter *sorter)
{
    ARRAY_FREE(&sorter->spans);
    ARRAY_FREE(&sorter->run_ends);
    spool_close(&sorter->spool);
}
