#include "common/model/ops/timeline.h"

#include "common/bytes/span_sorter.h"
#include "common/model/event/nesting.h"

struct open_op {
    struct window uncovered; /* from the end of its children so far to its own end */
    struct op *op;
};

struct timeline {
    struct nesting_thread thread;
    bool has_begun;
    struct window covered; /* from the first start to the last end */
    int64_t busy_ps, idle_ps;
    size_t next_window;
};

struct timelines {
    const struct xcapture *capture;
    ARRAY(struct op *) ops;
    struct device_time sum;
    bool nests;

    struct nesting *threads;
    struct timeline *thread; /* NULL on a device */
    bool is_thread_ordered;

    /* A device's streams share one timeline, so their ops are merged first. */
    struct timeline device;
    struct span_sorter device_spans;
    uint32_t device_span_count;
    struct window device_bounds;
    ARRAY(struct window) unrecorded;
};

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

HOT int walk_op(const struct timelines *timelines, struct timeline *timeline, struct window time,
                uint32_t op_number)
{
    if (unlikely(!timeline->has_begun))
        timeline->covered = (struct window){time.start_ps, time.start_ps};
    timeline->has_begun = true;
    int64_t resumed_ps = MAX(time.start_ps, timeline->covered.end_ps);
    timeline->idle_ps +=
        selected_ps(timelines->capture, (struct window){timeline->covered.end_ps, resumed_ps},
                    &timeline->next_window);
    timeline->covered.end_ps = MAX(time.end_ps, resumed_ps);
    timeline->busy_ps += timeline->covered.end_ps - resumed_ps;
    if (!timelines->nests || time.start_ps == time.end_ps)
        return 0;

    /* Children may overlap each other, so a parent loses only the time that a child newly covers.
     */
    struct open_op *parent = nesting_parent(&timeline->thread.stack, sizeof *parent, time);
    if (parent) {
        parent->op->self_ps -= window_overlap_ps(parent->uncovered, time);
        parent->uncovered.start_ps = MAX(parent->uncovered.start_ps, time.end_ps);
    }
    struct open_op *open = nesting_push(&timeline->thread.stack, sizeof *open);
    if (!open)
        return -1;
    *open = (struct open_op){.uncovered = time, .op = timelines->ops.items[op_number]};
    return 0;
}

static void add_timeline(struct timelines *timelines, struct timeline *timeline,
                         struct window bounds)
{
    if (!timeline->has_begun)
        return;
    bounds = window_around(bounds, timeline->covered);
    struct window before = {bounds.start_ps, timeline->covered.start_ps},
                  after = {timeline->covered.end_ps, bounds.end_ps};
    timelines->sum.busy_ps += timeline->busy_ps;
    int128 idle_ps = (int128)timeline->idle_ps +
                     selected_ps(timelines->capture, before, &(size_t){0}) +
                     selected_ps(timelines->capture, after, &timeline->next_window);
    ARRAY_EACH (lost, &timelines->unrecorded)
        if (window_overlap_ps(*lost, bounds))
            idle_ps -= selected_ps(timelines->capture, window_shared(*lost, bounds), &(size_t){0});
    timelines->sum.idle_ps += MAX(idle_ps, 0);
}

static int walk_held_op(void *timelines, void *thread, void *event)
{
    const struct op_span *span = event;
    return walk_op(timelines, thread, span->time, span->op_number);
}

static int end_thread(void *timelines, void *thread)
{
    add_timeline(timelines, thread, WINDOW_NEVER);
    return 0;
}

static int walk_device(void *context, const struct span *spans, size_t count)
{
    struct timelines *timelines = context;
    for (size_t i = 0; i < count; i++)
        if (walk_op(timelines, &timelines->device,
                    (struct window){spans[i].start_ps, spans[i].end_ps}, spans[i].item))
            return -1;
    return 0;
}

static int end_plane(struct timelines *timelines)
{
    if (nesting_finish(timelines->threads) ||
        span_sorter_drain(&timelines->device_spans, walk_device, timelines))
        return -1;
    add_timeline(timelines, &timelines->device, timelines->device_bounds);
    buffer_free(&timelines->device.thread.stack);
    timelines->device = (struct timeline){0};
    timelines->device_bounds = WINDOW_NEVER;
    timelines->unrecorded.count = 0;
    return 0;
}

struct timelines *timelines_new(unsigned threads)
{
    static const struct nesting_walker walker = {.thread_bytes = sizeof(struct timeline),
                                                 .event_bytes = sizeof(struct op_span),
                                                 .walk = walk_held_op,
                                                 .end_thread = end_thread};
    struct timelines *timelines = memory_zeroed(1, sizeof *timelines);
    if (!timelines)
        return NULL;
    *timelines = (struct timelines){.threads = nesting_new(&walker, timelines),
                                    .device_spans = {.context = timelines, .threads = threads},
                                    .device_bounds = WINDOW_NEVER};
    if (timelines->threads)
        return timelines;
    free(timelines);
    return NULL;
}

int timelines_begin_plane(struct timelines *timelines, const struct xplane *plane, bool nests)
{
    if (!plane->continues && end_plane(timelines))
        return -1;
    timelines->capture = plane->capture;
    timelines->nests = nests;
    timelines->thread = NULL;
    return 0;
}

int timelines_begin_line(struct timelines *timelines, const struct xline *line)
{
    /* By a TPU's own clock, the ops of an ordered line can still be a few places off. */
    if (line->plane->kind != XPLANE_HOST) {
        timelines->device_spans.early = line->is_ordered ? walk_device : NULL;
        return 0;
    }
    timelines->is_thread_ordered = line->is_ordered;
    timelines->thread = nesting_begin_line(timelines->threads, line);
    return timelines->thread ? 0 : -1;
}

int timelines_number_op(struct timelines *timelines, struct op *op, uint32_t *number)
{
    *number = (uint32_t)timelines->ops.count;
    return ARRAY_ADD(&timelines->ops, op);
}

int timelines_add(struct timelines *timelines, const struct op_span *spans, size_t count)
{
    int result = 0;
    for (const struct op_span *span = spans; span < spans + count && !result; span++) {
        if (!timelines->thread)
            result = span_sorter_add(&timelines->device_spans,
                                     (struct span){.start_ps = span->time.start_ps,
                                                   .end_ps = span->time.end_ps,
                                                   .rank = timelines->device_span_count++,
                                                   .item = span->op_number});
        else if (timelines->is_thread_ordered)
            result = walk_op(timelines, timelines->thread, span->time, span->op_number);
        else
            result = nesting_hold(timelines->threads, span);
    }
    return result;
}

void timelines_extend(struct timelines *timelines, struct window time)
{
    timelines->device_bounds = window_around(timelines->device_bounds, time);
}

int timelines_exclude(struct timelines *timelines, struct window time)
{
    return ARRAY_ADD(&timelines->unrecorded, time);
}

int timelines_end_capture(struct timelines *timelines, struct device_time *sum)
{
    if (end_plane(timelines))
        return -1;
    sum->busy_ps += timelines->sum.busy_ps;
    sum->idle_ps += timelines->sum.idle_ps;
    timelines->sum = (struct device_time){0};
    timelines->ops.count = 0;
    return 0;
}

void timelines_free(struct timelines *timelines)
{
    if (!timelines)
        return;
    nesting_free(timelines->threads);
    span_sorter_free(&timelines->device_spans);
    buffer_free(&timelines->device.thread.stack);
    ARRAY_FREE(&timelines->ops);
    ARRAY_FREE(&timelines->unrecorded);
    free(timelines);
}
