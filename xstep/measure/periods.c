#include "xstep/measure/periods.h"

/* What one device is doing. Each enum lists levels, lowest first, or the totals that they go to. */
enum {
    LEVEL_TRANSFER,
    LEVEL_MOVE,
    LEVEL_FLIGHT,
    LEVEL_CONTROL,
    LEVEL_FEED,
    LEVEL_COLLECTIVE,
    LEVEL_COMPUTE
};
enum {
    TOTAL_TRANSFER,
    TOTAL_MOVE,
    TOTAL_EXPOSED,
    TOTAL_COMPUTE,
    TOTAL_WAIT,
    TOTAL_COLLECTIVE,
    TOTAL_COUNT
};

static const uint8_t level_of[ACTIVITY_COUNT] = {
    [ACTIVITY_ON_DEVICE] = LEVEL_MOVE,  [ACTIVITY_IN_FLIGHT] = LEVEL_FLIGHT,
    [ACTIVITY_CONTROL] = LEVEL_CONTROL, [ACTIVITY_INFEED] = LEVEL_FEED,
    [ACTIVITY_OUTFEED] = LEVEL_FEED,    [ACTIVITY_COLLECTIVE] = LEVEL_COLLECTIVE,

    [ACTIVITY_COMPUTE] = LEVEL_COMPUTE,
};

static const uint8_t total_of_level[ACTIVITY_COUNT] = {TOTAL_TRANSFER, TOTAL_MOVE, TOTAL_EXPOSED,
                                                       TOTAL_COMPUTE,  TOTAL_WAIT, TOTAL_EXPOSED,
                                                       TOTAL_COMPUTE};
static const uint8_t total_of_communication[ACTIVITY_COUNT] = {TOTAL_COLLECTIVE};

/* What an instant counts for, if this is the foremost activity on the host and all its devices. */
static const uint8_t use_of[ACTIVITY_COUNT] = {
    [ACTIVITY_NONE] = USE_HOST,
    [ACTIVITY_HOST] = USE_HOST,
    [ACTIVITY_DISPATCH] = USE_LAUNCH,
    [ACTIVITY_LAUNCH] = USE_LAUNCH,
    [ACTIVITY_CPU_OP] = USE_COMPUTE,
    [ACTIVITY_COMPILE] = USE_COMPILE,
    [ACTIVITY_TO_DEVICE] = USE_INPUT,
    [ACTIVITY_INPUT_WAIT] = USE_INPUT,
    [ACTIVITY_TO_HOST] = USE_OUTPUT,
    [ACTIVITY_CPU_RUN] = USE_COMPUTE,
    [ACTIVITY_IN_FLIGHT] = USE_COLLECTIVE,
    [ACTIVITY_CONTROL] = USE_COMPUTE,
    [ACTIVITY_COLLECTIVE] = USE_COLLECTIVE,
    [ACTIVITY_ON_DEVICE] = USE_COMPUTE,
    [ACTIVITY_COMPUTE] = USE_COMPUTE,
    [ACTIVITY_OUTFEED] = USE_OUTPUT,
    [ACTIVITY_INFEED] = USE_INPUT,
};

/* Whether the first and the last step are whole is known only when their ops have been counted. */
enum { STRETCH_FIRST, STRETCH_LAST, STRETCH_MIDDLE, STRETCH_COUNT };

struct device_meter {
    struct meter work, communication;
    int64_t totals_ps[TOTAL_COUNT]; /* since the last boundary */
    int64_t sums_ps[STRETCH_COUNT][TOTAL_COUNT];
};

static int compare_periods(const void *first, const void *second)
{
    const struct period *a = first, *b = second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a->step, b->step);
}

/* A marker that began before the capture, or ended after it, was not recorded. The profiler then
 * named the step on an event of the runtime. */
static void lay_out(struct periods *periods)
{
    const struct health *health = &periods->trace->health;
    size_t count = periods->all.count;
    bool has_explicit = false;
    ARRAY_EACH (step, &periods->steps->all)
        has_explicit |= step->marker && !step->marker->is_implicit;
    ARRAY_SORT(&periods->all, compare_periods);
    for (size_t i = 0; i < count; i++) {
        struct period *period = &periods->all.items[i];
        const struct marker *marker = periods->steps->all.items[period->step].marker;
        period->is_cut =
            !health_holds(health, period->time) ||
            ((!i || i + 1 == count) && has_explicit && (!marker || marker->is_implicit));
        if (i + 1 == count)
            break;
        struct window whole = {period->time.start_ps, period[1].time.start_ps};
        period->is_closed = health_holds(health, whole) &&
                            !periods->steps->all.items[period->step].precedes_unrecorded;
        period->time.end_ps =
            period->is_closed ? whole.end_ps : MIN(period->time.end_ps, whole.end_ps);
    }
}

/* A SparseCore only helps, and a GPU that only copies takes no part in the steps. */
static bool is_worker(const struct traced_device *device)
{
    return device->does_compute && device->kind != XPLANE_SPARSE_CORE;
}

int periods_begin(struct periods *periods, const struct trace *trace, const struct steps *steps)
{
    *periods = (struct periods){
        .trace = trace,
        .steps = steps,
        .devices = memory_zeroed(trace->devices.count, sizeof *periods->devices),
        .pooled.now_ps = INT64_MIN,
        .has_only_annotations =
            !trace->has_cpu_ops && !trace->fragments.count && !xcapture_has_device(trace->capture),
    };
    for (uint32_t i = 0; i < steps->all.count; i++)
        if (ARRAY_ADD(&periods->all, (struct period){.time = steps->all.items[i].time, .step = i}))
            return -1;
    for (size_t i = 0; periods->devices && i < trace->devices.count; i++) {
        periods->devices[i].work.now_ps = periods->devices[i].communication.now_ps = INT64_MIN;
        periods->worker_count += is_worker(&trace->devices.items[i]);
    }
    lay_out(periods);
    periods->boundary_ps = periods->all.count ? periods->all.items->time.start_ps : INT64_MAX;
    return memory_check();
}

static size_t stretch_of(const struct periods *periods, size_t index)
{
    return !index ? STRETCH_FIRST : index + 1 == periods->all.count ? STRETCH_LAST : STRETCH_MIDDLE;
}

static bool counts_for_devices(const struct periods *periods, const struct period *period)
{
    return !period->is_cut && periods->steps->all.items[period->step].is_selected;
}

static void settle_period(struct periods *periods)
{
    struct period *period = &periods->all.items[periods->next];
    int128 compute_ps = 0, exposed_ps = 0;
    for (size_t i = 1; i < periods->trace->devices.count; i++) {
        struct device_meter *device = &periods->devices[i];
        for (size_t total = 0; total < TOTAL_COUNT && counts_for_devices(periods, period); total++)
            device->sums_ps[stretch_of(periods, periods->next)][total] += device->totals_ps[total];
        if (!is_worker(&periods->trace->devices.items[i]))
            continue;
        compute_ps += device->totals_ps[TOTAL_COMPUTE] + device->totals_ps[TOTAL_MOVE];
        exposed_ps += device->totals_ps[TOTAL_EXPOSED];
    }
    memcpy(period->uses_ps, periods->pooled_uses_ps, sizeof period->uses_ps);
    period->uses_ps[USE_HOST] = window_length_ps(period->time);
    for (enum use use = 0; use < USE_HOST; use++)
        period->uses_ps[USE_HOST] -= period->uses_ps[use];
    if (periods->worker_count) {
        period->uses_ps[USE_COMPUTE] = (int64_t)(compute_ps / periods->worker_count);
        period->uses_ps[USE_COLLECTIVE] = (int64_t)(exposed_ps / periods->worker_count);
    }
}

HOT void advance_device(struct device_meter *device, int64_t to_ps)
{
    meter_advance(&device->work, to_ps, total_of_level, device->totals_ps);
    meter_advance(&device->communication, to_ps, total_of_communication, device->totals_ps);
}

static void cross_boundary(struct periods *periods)
{
    meter_advance(&periods->pooled, periods->boundary_ps, use_of, periods->pooled_uses_ps);
    for (size_t i = 1; i < periods->trace->devices.count; i++)
        advance_device(&periods->devices[i], periods->boundary_ps);
    if (periods->is_inside) {
        settle_period(periods);
        periods->next++;
    }
    memset(periods->pooled_uses_ps, 0, sizeof periods->pooled_uses_ps);
    for (size_t i = 1; i < periods->trace->devices.count; i++)
        memset(periods->devices[i].totals_ps, 0, sizeof periods->devices[i].totals_ps);
    periods->is_inside = !periods->is_inside;
    const struct period *period = &periods->all.items[periods->next];
    periods->boundary_ps = periods->next == periods->all.count ? INT64_MAX
                           : periods->is_inside                ? period->time.end_ps
                                                               : period->time.start_ps;
}

/* On a CPU only the steps' own ops are work; without any ops, all their events are. */
static enum activity counted_activity(const struct periods *periods, enum activity activity,
                                      bool has_step)
{
    if (periods->has_only_annotations && has_step && activity <= ACTIVITY_DISPATCH)
        return ACTIVITY_CPU_OP;
    return activity == ACTIVITY_CPU_OP && !has_step ? ACTIVITY_HOST : activity;
}

const struct period *periods_add(struct periods *periods, const struct span *span, bool has_step)
{
    enum activity activity = span_activity(span);
    uint32_t number = span_origin(periods->trace, span)->device;
    enum activity counted = counted_activity(periods, activity, has_step);
    while (span->start_ps >= periods->boundary_ps)
        cross_boundary(periods);
    if (counted != ACTIVITY_HOST &&
        periods->trace->devices.items[number].kind != XPLANE_SPARSE_CORE) {
        meter_advance(&periods->pooled, span->start_ps, use_of, periods->pooled_uses_ps);
        meter_add(&periods->pooled, counted, span->end_ps);
    }
    if (number) {
        struct device_meter *device = &periods->devices[number];
        advance_device(device, span->start_ps);
        meter_add(&device->work, level_of[activity], span->end_ps);
        if (part_of[activity] == PART_COLLECTIVE)
            meter_add(&device->communication, 0, span->end_ps);
    }
    return periods->is_inside ? &periods->all.items[periods->next] : NULL;
}

void periods_end(struct periods *periods)
{
    while (periods->next < periods->all.count)
        cross_boundary(periods);
}

bool periods_total(const struct periods *periods, size_t device, const bool are_edges_whole[2],
                   union value *row)
{
    const bool is_whole[STRETCH_COUNT] = {are_edges_whole[0], are_edges_whole[1], true};
    int64_t totals_ps[TOTAL_COUNT] = {0}, elapsed_ps = 0, steps = 0;
    for (size_t stretch = 0; stretch < STRETCH_COUNT; stretch++)
        for (size_t total = 0; total < TOTAL_COUNT && is_whole[stretch]; total++)
            totals_ps[total] += periods->devices[device].sums_ps[stretch][total];
    for (size_t i = 0; i < periods->all.count; i++) {
        const struct period *period = &periods->all.items[i];
        if (!is_whole[stretch_of(periods, i)] || !counts_for_devices(periods, period))
            continue;
        elapsed_ps += window_length_ps(period->time);
        steps++;
    }
    row[DEVICE_COMPUTE].number = totals_ps[TOTAL_COMPUTE];
    row[DEVICE_EXPOSED].number = totals_ps[TOTAL_EXPOSED];
    row[DEVICE_OVERLAPPED].number = totals_ps[TOTAL_COLLECTIVE] - totals_ps[TOTAL_EXPOSED];
    row[DEVICE_COPY].number = totals_ps[TOTAL_TRANSFER] + totals_ps[TOTAL_MOVE];
    row[DEVICE_BUSY].number =
        row[DEVICE_COMPUTE].number + row[DEVICE_EXPOSED].number + row[DEVICE_COPY].number;
    row[DEVICE_IDLE].number = elapsed_ps - row[DEVICE_BUSY].number;
    row[DEVICE_ELAPSED].number = elapsed_ps;
    row[DEVICE_STEPS].number = steps;
    return steps && periods->trace->devices.items[device].has_ops;
}

void periods_free(struct periods *periods)
{
    ARRAY_FREE(&periods->all);
    free(periods->devices);
}
