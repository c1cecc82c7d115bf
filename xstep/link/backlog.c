#include "xstep/link/backlog.h"

enum { MEMORY_EVENTS = 1 << 18, BLOCK_EVENTS = 32 };

static int spill(struct backlog *backlog)
{
    struct str bytes = {(const char *)backlog->latest.items,
                        backlog->latest.count * sizeof *backlog->latest.items};
    backlog->latest.count = 0;
    return spool_write(&backlog->earlier, bytes);
}

int backlog_add(struct backlog *backlog, const struct arrival *arrival, uint32_t thread)
{
    if (backlog->latest.count == MEMORY_EVENTS && spill(backlog))
        return -1;
    return ARRAY_ADD(&backlog->latest, (struct held_event){*arrival->sample, *arrival, thread});
}

/* A sorter has too few keys for both thread and time, so the positions of the spooled events go
 * through two in turn. */
struct draining {
    const struct spool *spool;
    held_consumer *consume;
    void *context;
    struct span_sorter by_time, by_thread;
    int64_t sorted_count;
    struct held_event block[BLOCK_EVENTS];
    uint64_t block_end; /* the offset after it, or 0 */
};

_Static_assert(SPOOL_LIMIT_BYTES / sizeof(struct held_event) <= UINT32_MAX, "positions are ranks");

/* Valid until the next call; NULL on failure. */
static struct held_event *read_event(struct draining *draining, uint32_t position)
{
    uint64_t start = position / BLOCK_EVENTS * sizeof draining->block;
    uint64_t end = MIN(start + sizeof draining->block, draining->spool->size);
    if (end != draining->block_end &&
        file_read_at(draining->spool->fd, draining->block, end - start, start))
        return NULL;
    draining->block_end = end;
    return &draining->block[position % BLOCK_EVENTS];
}

static int give_out(struct held_event *event, held_consumer *consume, void *context)
{
    event->arrival.sample = &event->sample;
    return consume(context, event);
}

static int give_out_sorted(void *context, const struct span *spans, size_t count)
{
    struct draining *draining = context;
    for (size_t i = 0; i < count; i++) {
        struct held_event *event = read_event(draining, spans[i].item);
        if (!event || give_out(event, draining->consume, draining->context))
            return -1;
    }
    return 0;
}

static int sort_by_thread(void *context, const struct span *spans, size_t count)
{
    struct draining *draining = context;
    for (size_t i = 0; i < count; i++)
        if (span_sorter_add(&draining->by_thread, (struct span){.start_ps = spans[i].item,
                                                                .end_ps = -draining->sorted_count++,
                                                                .item = spans[i].rank}))
            return -1;
    return 0;
}

static int sort_by_time(struct draining *draining)
{
    for (uint32_t i = 0; i < draining->spool->size / sizeof(struct held_event); i++) {
        const struct held_event *event = read_event(draining, i);
        if (!event || span_sorter_add(&draining->by_time,
                                      (struct span){event->sample.time.start_ps,
                                                    event->sample.time.end_ps, i, event->thread}))
            return -1;
    }
    return span_sorter_drain(&draining->by_time, sort_by_thread, draining);
}

static int drain_spool(const struct spool *spool, held_consumer *consume, void *context)
{
    struct draining draining = {.spool = spool, .consume = consume, .context = context};
    bool broken = sort_by_time(&draining) ||
                  span_sorter_drain(&draining.by_thread, give_out_sorted, &draining);
    span_sorter_free(&draining.by_time);
    span_sorter_free(&draining.by_thread);
    return broken ? -1 : 0;
}

static int compare_held(const void *first, const void *second)
{
    const struct held_event *a = first, *b = second;
    int order = COMPARE(a->thread, b->thread);
    order = order ? order : compare_nesting(a->sample.time, b->sample.time);
    return order ? order : COMPARE(a->arrival.number, b->arrival.number);
}

int backlog_drain(struct backlog *backlog, bool sorts, held_consumer *consume, void *context)
{
    int result = 0;
    if (backlog->earlier.size) {
        result = spill(backlog);
        ARRAY_FREE(&backlog->latest);
        result = result ? result : drain_spool(&backlog->earlier, consume, context);
    } else if (sorts) {
        ARRAY_SORT(&backlog->latest, compare_held);
    }
    for (size_t i = 0; i < backlog->latest.count && !result; i++)
        result = give_out(&backlog->latest.items[i], consume, context);
    backlog_free(backlog);
    return result;
}

void backlog_free(struct backlog *backlog)
{
    ARRAY_FREE(&backlog->latest);
    spool_close(&backlog->earlier);
}
