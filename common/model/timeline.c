#include "common/model/timeline.h"

void timeline_extend(struct timeline *timeline, struct window time)
{
    if (timeline->has_bounds)
        time = (struct window){LESSER(time.start_ps, timeline->bounds.start_ps),
                               GREATER(time.end_ps, timeline->bounds.end_ps)};
    timeline->bounds = time;
    timeline->has_bounds = true;
}

/* Time that was not selected is not idle. */
static void add_gap(struct timeline *timeline, int64_t start_ps, int64_t end_ps)
{
    const struct xcapture *capture = timeline->totals->capture;
    if (!capture->window_count)
        timeline->totals->idle_ps += end_ps - start_ps;
    for (; timeline->next_window < capture->window_count; timeline->next_window++) {
        struct window window = capture->windows[timeline->next_window];
        int128 shared_ps =
            (int128)LESSER(window.end_ps, end_ps) - GREATER(window.start_ps, start_ps);
        timeline->totals->idle_ps += GREATER(shared_ps, 0);
        if (window.end_ps > end_ps)
            break;
    }
}

/* Children may overlap each other, so a parent loses only what they newly cover. */
static int nest(struct timeline *timeline, const struct span *span)
{
    while (timeline->open.count &&
           timeline->open.items[timeline->open.count - 1].end_ps < span->end_ps)
        timeline->open.count--;
    if (timeline->open.count) {
        struct open_op *parent = &timeline->open.items[timeline->open.count - 1];
        parent->op->self_ps -=
            GREATER(span->end_ps - GREATER(span->start_ps, parent->covered_ps), 0);
        parent->covered_ps = GREATER(parent->covered_ps, span->end_ps);
    }
    return ARRAY_ADD(&timeline->open, (struct open_op){span->end_ps, span->start_ps,
                                                       timeline->totals->ops.items[span->item]});
}

static int take_spans(void *context, const struct span *spans, size_t count)
{
    struct timeline *timeline = context;
    if (count && !timeline->has_begun) {
        timeline_extend(timeline, (struct window){spans->start_ps, spans->end_ps});
        timeline->busy_until_ps = timeline->bounds.start_ps;
        timeline->has_begun = true;
    }
    for (size_t i = 0; i < count; i++) {
        const struct span *span = &spans[i];
        if (span->start_ps > timeline->busy_until_ps) {
            add_gap(timeline, timeline->busy_until_ps, span->start_ps);
            timeline->busy_until_ps = span->start_ps;
        }
        if (span->end_ps > timeline->busy_until_ps) {
            timeline->totals->busy_ps += span->end_ps - timeline->busy_until_ps;
            timeline->busy_until_ps = span->end_ps;
        }
        if (timeline->nests && span->end_ps > span->start_ps && nest(timeline, span))
            return -1;
    }
    return 0;
}

int timeline_close(struct timeline *timeline)
{
    int result = span_sorter_drain(&timeline->sorter, take_spans, timeline);
    if (timeline->has_begun && timeline->bounds.end_ps > timeline->busy_until_ps)
        add_gap(timeline, timeline->busy_until_ps, timeline->bounds.end_ps);
    timeline->has_bounds = timeline->has_begun = false;
    timeline->open.count = timeline->next_window = timeline->rank = 0;
    return result;
}

void timeline_free(struct timeline *timeline)
{
    span_sorter_free(&timeline->sorter);
    ARRAY_FREE(&timeline->open);
}
