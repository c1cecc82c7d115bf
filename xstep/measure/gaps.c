#include "xstep/measure/gaps.h"

struct gap {
    struct window time;
    int64_t step;
    interned before, after;
    struct span cause; /* of the host; its rank is 0 if there is none */
};

struct device_gaps {
    struct span last; /* the op that ends last so far; its rank is 0 before the first */
    int64_t last_step;
    bool is_last_selected;
    int64_t shortest_kept_ps;
    ARRAY(struct gap) longest;
    size_t next;
};

int gaps_begin(struct gaps *gaps, const struct trace *trace)
{
    gaps->trace = trace;
    gaps->devices = memory_zeroed(trace->devices.count, sizeof *gaps->devices);
    return gaps->devices ? 0 : -1;
}

static int compare_starts(const void *first, const void *second)
{
    return COMPARE(((const struct gap *)first)->time.start_ps,
                   ((const struct gap *)second)->time.start_ps);
}

static int compare_lengths(const void *first, const void *second)
{
    int order = COMPARE(window_length_ps(((const struct gap *)second)->time),
                        window_length_ps(((const struct gap *)first)->time));
    return order ? order : compare_starts(first, second);
}

static void keep_longest(struct device_gaps *device)
{
    ARRAY_SORT(&device->longest, compare_lengths);
    if (device->longest.count < GAPS_PER_DEVICE)
        return;
    device->longest.count = GAPS_PER_DEVICE;
    device->shortest_kept_ps = window_length_ps(device->longest.items[GAPS_PER_DEVICE - 1].time);
}

int gaps_add(struct gaps *gaps, const struct span *span, int64_t step, bool is_selected)
{
    const struct origin *origin = span_origin(gaps->trace, span);
    struct device_gaps *device = &gaps->devices[origin->device];
    if (!origin->device)
        return span_sorter_add(&gaps->host_spans, *span);
    struct gap gap = {.time = {device->last.end_ps, span->start_ps},
                      .step = device->last_step,
                      .before = span_origin(gaps->trace, &device->last)->name,
                      .after = origin->name};
    if (device->is_last_selected && window_length_ps(gap.time) > device->shortest_kept_ps &&
        health_holds(&gaps->trace->health, gap.time)) {
        if (ARRAY_ADD(&device->longest, gap))
            return -1;
        if (device->longest.count == 2 * GAPS_PER_DEVICE)
            keep_longest(device);
    }
    if (!device->last.rank || span->end_ps >= device->last.end_ps) {
        device->last = *span;
        device->last_step = step;
        device->is_last_selected = is_selected;
    }
    return 0;
}

static int explanation_rank(const struct span *span)
{
    enum part part = part_of[span_activity(span)];
    return part == PART_INPUT || part == PART_COMPILE;
}

/* An event must fill half of the gap. A wait for input or a compilation explains the gap best, and
 * otherwise the shortest event does, as the others only contain it. */
static bool explains_better(const struct gap *gap, const struct span *span)
{
    int64_t filled_ps = window_overlap_ps(gap->time, (struct window){span->start_ps, span->end_ps});
    if (filled_ps <= (window_length_ps(gap->time) - 1) / 2)
        return false;
    if (!gap->cause.rank || explanation_rank(span) != explanation_rank(&gap->cause))
        return !gap->cause.rank || explanation_rank(span);
    return span->end_ps - span->start_ps <= gap->cause.end_ps - gap->cause.start_ps;
}

static int find_causes(void *context, const struct span *spans, size_t count)
{
    struct gaps *gaps = context;
    for (size_t i = 1; i < gaps->trace->devices.count; i++) {
        struct device_gaps *device = &gaps->devices[i];
        struct gap *all = device->longest.items;
        for (size_t j = 0; j < count; j++) {
            const struct span *span = &spans[j];
            while (device->next < device->longest.count &&
                   all[device->next].time.end_ps <= span->start_ps)
                device->next++;
            for (size_t k = device->next;
                 k < device->longest.count && all[k].time.start_ps < span->end_ps; k++)
                if (explains_better(&all[k], span))
                    all[k].cause = *span;
        }
    }
    return 0;
}

int gaps_end(struct gaps *gaps, struct results *results, interned host)
{
    const struct trace *trace = gaps->trace;
    for (size_t i = 1; i < trace->devices.count; i++) {
        keep_longest(&gaps->devices[i]);
        ARRAY_SORT(&gaps->devices[i].longest, compare_starts);
    }
    if (span_sorter_drain(&gaps->host_spans, find_causes, gaps))
        return -1;
    for (size_t i = 1; i < trace->devices.count; i++) {
        ARRAY_EACH (gap, &gaps->devices[i].longest) {
            const char *part =
                gap->cause.rank ? part_names[part_of[span_activity(&gap->cause)]] : "";
            union value row[GAP_COLUMN_COUNT] = {
                [GAP_TIME].number = window_length_ps(gap->time),
                [GAP_START].number = gap->time.start_ps,
                [GAP_STEP].number = gap->step,
                [GAP_HOST].text = host,
                [GAP_DEVICE].text = results_keep(results, trace->devices.items[i].name),
                [GAP_HOST_PART].text = intern(&results->names, str_from(part)),
                [GAP_HOST_EVENT].text =
                    results_keep(results, span_origin(trace, &gap->cause)->name),
                [GAP_BEFORE].text = results_keep(results, gap->before),
                [GAP_AFTER].text = results_keep(results, gap->after),
            };
            if (results_add(results, ROWS_GAPS, row))
                return -1;
        }
    }
    return 0;
}

void gaps_free(struct gaps *gaps)
{
    for (size_t i = 0; gaps->devices && i < gaps->trace->devices.count; i++)
        ARRAY_FREE(&gaps->devices[i].longest);
    free(gaps->devices);
    span_sorter_free(&gaps->host_spans);
}
