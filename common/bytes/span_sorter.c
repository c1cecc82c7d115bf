#include "common/bytes/span_sorter.h"

enum { BATCH_SPANS = 256, READ_SPANS = 4096, FEWEST_READ_SPANS = 128 };

static size_t run_end(const struct span *spans, size_t start, size_t count)
{
    size_t end = start + 1;
    while (end < count && !span_precedes(&spans[end], &spans[end - 1]))
        end++;
    return LESSER(end, count);
}

/* A stable merge sort of the runs that the input already has. */
static int sort_in_memory(struct span_sorter *sorter)
{
    size_t count = sorter->spans.count;
    struct span *from = sorter->spans.items;
    if (run_end(from, 0, count) == count)
        return 0;
    struct span *to = memory_resize(NULL, sorter->spans.room, sizeof *to);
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
        sorter->spans.items = to;
        to = from;
        from = sorter->spans.items;
    }
    free(to);
    return 0;
}

int span_sorter_spill(struct span_sorter *sorter)
{
    if (sort_in_memory(sorter))
        return -1;
    const struct span *spans = sorter->spans.items;
    size_t count = sorter->spans.count;
    if (sorter->run_ends.count && !span_precedes(spans, &sorter->last_spilled))
        sorter->run_ends.count--;
    sorter->last_spilled = spans[count - 1];
    sorter->spans.count = 0;
    if (spool_write(&sorter->spool, (struct str){(const char *)spans, count * sizeof *spans}))
        return -1;
    if (sorter->early && !sorter->run_ends.count) {
        sorter->early_bytes = sorter->spool.size;
        if (sorter->early(sorter->context, spans, count))
            return -1;
    }
    return ARRAY_ADD(&sorter->run_ends, sorter->spool.size);
}

struct run {
    struct span *window, *at, *end;
    uint64_t offset, end_offset;
};

static int refill(struct run *run, int fd, size_t window_spans)
{
    size_t bytes = LESSER(run->end_offset - run->offset, window_spans * sizeof *run->at);
    run->at = run->window;
    run->end = run->window + bytes / sizeof *run->at;
    run->offset += bytes;
    return file_read_at(fd, run->window, bytes, run->offset - bytes);
}

static void sift_down(struct run *heap, size_t count, size_t parent)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && span_precedes(heap[child + 1].at, heap[child].at);
        if (!span_precedes(heap[child].at, heap[parent].at))
            return;
        struct run lower = heap[parent];
        heap[parent] = heap[child];
        heap[child] = lower;
    }
}

static int merge_runs(struct span_sorter *sorter, struct run *heap, span_consumer *consume,
                      void *context)
{
    size_t count = sorter->run_ends.count, batched = 0;
    while (sorter->spans.room < count * FEWEST_READ_SPANS)
        if (!array_grow(&sorter->spans.items, &sorter->spans.room, sizeof *sorter->spans.items))
            return -1;
    size_t window_spans = LESSER(sorter->spans.room / count, READ_SPANS);
    struct span batch[BATCH_SPANS];

    for (size_t i = 0; i < count; i++) {
        heap[i].window = sorter->spans.items + i * window_spans;
        heap[i].offset = i ? sorter->run_ends.items[i - 1] : 0;
        heap[i].end_offset = sorter->run_ends.items[i];
        if (refill(&heap[i], sorter->spool.fd, window_spans))
            return -1;
    }
    for (size_t i = count; i--;)
        sift_down(heap, count, i);
    while (count) {
        if (count == 1 && !batched) {
            if (consume(context, heap->at, (size_t)(heap->end - heap->at)))
                return -1;
            heap->at = heap->end;
        } else {
            batch[batched++] = *heap->at++;
        }
        if (heap->at == heap->end && refill(heap, sorter->spool.fd, window_spans))
            return -1;
        if (heap->at == heap->end)
            *heap = heap[--count];
        sift_down(heap, count, 0);
        if (batched && (batched == BATCH_SPANS || count <= 1)) {
            if (consume(context, batch, batched))
                return -1;
            batched = 0;
        }
    }
    return 0;
}

static int retract_early(struct span_sorter *sorter)
{
    struct run run = {.window = sorter->spans.items, .end_offset = sorter->early_bytes};
    do {
        if (refill(&run, sorter->spool.fd, READ_SPANS) ||
            sorter->retract(sorter->context, run.at, (size_t)(run.end - run.at)))
            return -1;
    } while (run.at < run.end);
    return 0;
}

static int drain(struct span_sorter *sorter, span_consumer *consume, void *context)
{
    if (sort_in_memory(sorter))
        return -1;
    if (!sorter->spool.size || (sorter->early_bytes == sorter->spool.size &&
                                !span_precedes(sorter->spans.items, &sorter->last_spilled)))
        return consume(context, sorter->spans.items, sorter->spans.count);
    if (span_sorter_spill(sorter) || (sorter->early && retract_early(sorter)))
        return -1;
    struct run *heap = memory_zeroed(sorter->run_ends.count, sizeof *heap);
    int result = heap ? merge_runs(sorter, heap, consume, context) : -1;
    free(heap);
    return result;
}

int span_sorter_drain(struct span_sorter *sorter, span_consumer *consume, void *context)
{
    int result = drain(sorter, consume, context);
    sorter->early_bytes = 0;
    sorter->spans.count = sorter->run_ends.count = 0;
    spool_close(&sorter->spool);
    return result;
}

void span_sorter_free(struct span_sorter *sorter)
{
    ARRAY_FREE(&sorter->spans);
    ARRAY_FREE(&sorter->run_ends);
    spool_close(&sorter->spool);
}
