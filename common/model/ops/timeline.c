#include "common/model/ops/timeline.h"

void timeline_extend(struct timeline *timeline, struct window time)
{
    timeline->bounds = window_around(timeline->bounds, time);
}

/* Time that was not selected is not idle. Gaps come in order, as the windows do. */
HOT int64_t selected_ps(const struct xcapture *capture, struct window gap, size_t *next_window)
{
    int64_t sum_ps = capture->window_count ? 0 : gap.end_ps - gap.start_ps;
    for (; *next_window < capture->window_count; ++*next_window) {
        struct window window = capture->windows[*next_window];
        sum_ps += window_overlap_ps(window, gap);
        if (window.end_ps > gap.end_ps)
            break;
    }
    return sum_ps;
}

/* Children may overlap each other, so a parent loses only what they newly cover. */
HOT int nest(const struct timeline *timeline, struct timeline_sweep *sweep, const struct span *span)
{
    while (sweep->open.count && sweep->open.items[sweep->open.count - 1].end_ps < span->end_ps)
        sweep->open.count--;
    if (sweep->open.count) {
        struct open_op *parent = &sweep->open.items[sweep->open.count - 1];
        int128 *self_ps = timeline->tentative_ps.count
                              ? &timeline->tentative_ps.items[parent->item]
                              : &timeline->totals->ops.items[parent->item]->self_ps;
        *self_ps -= MAX(span->end_ps - MAX(span->start_ps, parent->covered_ps), 0);
        parent->covered_ps = MAX(parent->covered_ps, span->end_ps);
    }
    return ARRAY_ADD(&sweep->open, (struct open_op){span->end_ps, span->start_ps, span->item});
}

static int sweep_over(struct timeline *timeline, const struct span *spans, size_t count)
{
    const struct xcapture *capture = timeline->totals->capture;
    struct timeline_sweep sweep = timeline->sweep;
    int result = 0;
    if (count && !sweep.has_begun)
        sweep.covered = (struct window){spans->start_ps, spans->start_ps};
    sweep.has_begun |= count > 0;
    for (size_t i = 0; i < count && !result; i++) {
        const struct span *span = &spans[i];
        int64_t resumed_ps = MAX(span->start_ps, sweep.covered.end_ps);
        sweep.idle_ps += selected_ps(capture, (struct window){sweep.covered.end_ps, resumed_ps},
                                     &sweep.next_window);
        sweep.covered.end_ps = MAX(span->end_ps, resumed_ps);
        sweep.busy_ps += sweep.covered.end_ps - resumed_ps;
        if (timeline->nests && span->end_ps > span->start_ps)
            result = nest(timeline, &sweep, span);
    }
    timeline->sweep = sweep;
    return result;
}

static int take_early_spans(void *context, const struct span *spans, size_t count)
{
    struct timeline *timeline = context;
    while (timeline->nests && timeline->tentative_ps.count < timeline->totals->ops.count)
        if (!ARRAY_PUSH(&timeline->tentative_ps))
            return -1;
    return sweep_over(timeline, spans, count);
}

static int take_spans(void *context, const struct span *spans, size_t count)
{
    struct timeline *timeline = context;
    return timeline->tentative_ps.count ? take_early_spans(timeline, spans, count)
                                        : sweep_over(timeline, spans, count);
}

static void forget_sweep(struct timeline *timeline)
{
    timeline->sweep = (struct timeline_sweep){.open = timeline->sweep.open};
    timeline->sweep.open.count = timeline->tentative_ps.count = 0;
}

static int restart(void *context)
{
    struct timeline *timeline = context;
    uint64_t count = timeline->count;
    forget_sweep(timeline);
    if (!timeline_can_replay(timeline))
        return 0;
    timeline->count = 0;
    return timeline->totals->replay(timeline->totals->context, count);
}

void timeline_init(struct timeline *timeline, struct timeline_totals *totals)
{
    *timeline = (struct timeline){
        .nests = true,
        .totals = totals,
        .sorter = {take_early_spans, restart, .context = timeline, .threads = totals->threads},
        .bounds = WINDOW_NEVER};
}

int timeline_close(struct timeline *timeline)
{
    struct timeline_totals *totals = timeline->totals;
    struct timeline_sweep *sweep = &timeline->sweep;
    int result = span_sorter_drain(&timeline->sorter, take_spans, timeline);
    if (sweep->has_begun) {
        timeline_extend(timeline, sweep->covered);
        struct window before = {timeline->bounds.start_ps, sweep->covered.start_ps},
                      after = {sweep->covered.end_ps, timeline->bounds.end_ps};
        totals->busy_ps += sweep->busy_ps;
        totals->idle_ps += sweep->idle_ps + selected_ps(totals->capture, before, &(size_t){0}) +
                           selected_ps(totals->capture, after, &sweep->next_window);
    }
    for (size_t i = 0; i < timeline->tentative_ps.count; i++)
        totals->ops.items[i]->self_ps += timeline->tentative_ps.items[i];
    forget_sweep(timeline);
    timeline->bounds = WINDOW_NEVER;
    timeline->count = 0;
    return result;
}

void timeline_free(struct timeline *timeline)
{
    span_sorter_free(&timeline->sorter);
    ARRAY_FREE(&timeline->sweep.open);
    ARRAY_FREE(&timeline->tentative_ps);
}
