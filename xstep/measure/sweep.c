#include "xstep/measure/sweep.h"

#include <stdalign.h>

#include "xstep/measure/gaps.h"

enum { CACHE_LINE_BYTES = 128 }; /* two threads that write to one would take turns */

struct breakdown {
    struct meter meter;
    int64_t parts_ps[PART_COUNT];
    int128 work_ps; /* of its kernels, ops or runs, added up */
    const struct period *period;
    bool is_partial;
};

struct step_sweep {
    struct trace *trace;
    struct steps *steps;
    struct results *results;
    interned host, kinds[PART_COUNT];
    int64_t device_count;         /* that worked */
    struct breakdown *breakdowns; /* for each step */
    size_t *next_frames;          /* for each device */
    struct origin *kept_origins;  /* for each origin, with the names of `results`; for --events */
    alignas(CACHE_LINE_BYTES) struct periods periods;
    struct gaps gaps;
};

/* The label of the first frame that the span overlaps. */
static uint32_t label_on_tpu(struct step_sweep *sweep, uint32_t device, const struct span *span)
{
    const frame_list *frames = sweep->trace->devices.items[device].frames;
    size_t *next = &sweep->next_frames[device];
    if (!frames)
        return 0;
    while (*next < frames->count && frames->items[*next].time.end_ps <= span->start_ps)
        ++*next;
    return *next < frames->count && frames->items[*next].time.start_ps < span->end_ps
               ? frames->items[*next].label
               : 0;
}

/* `name` is NULL for the origin's. */
static int add_event_row(struct step_sweep *sweep, const struct span *span, uint32_t step,
                         interned kind, interned name)
{
    const struct origin *origin = span_origin(sweep->trace, span);
    struct origin *kept = &sweep->kept_origins[origin - sweep->trace->origins.items];
    if (!kept->plane)
        *kept = (struct origin){.device = 0,
                                .plane = results_keep(sweep->results, origin->plane),
                                .line = results_keep(sweep->results, origin->line),
                                .name = results_keep(sweep->results, origin->name)};
    union value row[STEP_EVENT_COLUMN_COUNT] = {
        [STEP_EVENT_START].number = span->start_ps,
        [STEP_EVENT_TIME].number = span->end_ps - span->start_ps,
        [STEP_EVENT_STEP].number = step,
        [STEP_EVENT_KIND].text = kind,
        [STEP_EVENT_HOST].text = sweep->host,
        [STEP_EVENT_PLANE].text = kept->plane,
        [STEP_EVENT_LINE].text = kept->line,
        [STEP_EVENT_NAME].text = name ? name : kept->name,
    };
    return results_add(sweep->results, ROWS_EVENTS, row);
}

/* Markers join the spans without an activity and with their step as the item, to be sorted. */
static int add_markers(struct step_sweep *sweep)
{
    for (uint32_t i = 0; i < sweep->steps->all.count; i++) {
        const struct step *step = &sweep->steps->all.items[i];
        const struct marker *marker = step->is_selected ? step->marker : NULL;
        bool has_device_marker =
            step->is_selected && (step->work.kind == WORK_DEVICE || !step->marker);
        if ((marker &&
             trace_add_span(sweep->trace, marker->time, marker->origin, ACTIVITY_NONE, i)) ||
            (has_device_marker &&
             trace_add_span(sweep->trace, step->marker ? step->work.time : step->time, 0,
                            ACTIVITY_NONE, i)))
            return -1;
    }
    return 0;
}

static int add_marker_row(struct step_sweep *sweep, const struct span *span)
{
    const struct step *step = &sweep->steps->all.items[span->item];
    bool is_of_device = !span->rank && step->work.kind == WORK_DEVICE;
    return add_event_row(
        sweep, span, span->item,
        intern(&sweep->results->names, is_of_device ? STR("device_marker") : STR("marker")),
        results_keep(sweep->results, step->name));
}

static int add_to_step(struct step_sweep *sweep, const struct span *span, uint32_t number)
{
    const struct step *step = &sweep->steps->all.items[number];
    struct breakdown *breakdown = &sweep->breakdowns[number];
    enum activity activity = span_activity(span);
    meter_advance(&breakdown->meter, MIN(span->start_ps, step->time.end_ps), part_of,
                  breakdown->parts_ps);
    meter_add(&breakdown->meter, activity, span->end_ps);
    if (span_origin(sweep->trace, span)->device
            ? activity == ACTIVITY_COMPUTE || activity == ACTIVITY_COLLECTIVE
            : activity == ACTIVITY_CPU_RUN || activity == ACTIVITY_CPU_OP)
        breakdown->work_ps += span->end_ps - span->start_ps;
    return sweep->kept_origins && step->is_selected && activity != ACTIVITY_CPU_RUN
               ? add_event_row(sweep, span, number, sweep->kinds[part_of[activity]], NULL)
               : 0;
}

/* Gives the span its label in place of its node, and the activity that its module has told. */
static int label_span(struct step_sweep *sweep, struct span *span)
{
    const struct origin *origin = span_origin(sweep->trace, span);
    uint32_t device = origin->device;
    if (!span_activity(span))
        return add_marker_row(sweep, span);
    if (origin->activity)
        span->rank += origin->activity - span_activity(span);
    enum activity activity = span_activity(span);
    uint32_t label = graph_label(&sweep->trace->graph, span->item);
    if (device && sweep->trace->devices.items[device].kind != XPLANE_GPU &&
        (label = label_on_tpu(sweep, device, span)))
        sweep->steps->all.items[label - 1].work.op_count += activity != ACTIVITY_IN_FLIGHT;
    span->item = label;
    return label ? add_to_step(sweep, span, label - 1) : 0;
}

static int add_to_steps(void *context, struct span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (label_span(context, &spans[i]))
            return -1;
    return 0;
}

static int add_to_period(struct step_sweep *sweep, const struct span *span)
{
    struct step *steps = sweep->steps->all.items;
    const struct period *period = periods_add(&sweep->periods, span, span->item);
    if (period && !span->item &&
        (span_origin(sweep->trace, span)->device || span_activity(span) == ACTIVITY_CPU_RUN))
        steps[period->step].adjoins_next = false;
    if (!sweep->gaps.devices)
        return 0;
    return gaps_add(&sweep->gaps, span, period ? (int64_t)period->step : NO_NUMBER,
                    period ? steps[period->step].is_selected : !sweep->results->selection->count);
}

/* This runs beside add_to_steps(), and writes nothing that it reads. */
static int add_to_periods(void *context, const struct span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (span_activity(&spans[i]) && add_to_period(context, &spans[i]))
            return -1;
    return 0;
}

/* Tells which steps are partial, and how much of each is there. */
static int measure_edges(struct step_sweep *sweep)
{
    const struct period *periods = sweep->periods.all.items;
    struct step *steps = sweep->steps->all.items;
    size_t count = sweep->periods.all.count;
    struct step_size *sizes = memory_zeroed(count + 1, sizeof *sizes);
    bool has_device_ops = health_count_workers(&sweep->trace->health);
    if (!sizes)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const struct step *step = &steps[periods[i].step];
        sizes[i] = (struct step_size){
            .op_count = step->work.op_count,
            .work_ps = sweep->breakdowns[periods[i].step].work_ps,
            .time = step->work.time,
            .marker = step->marker ? step->marker->time : step->time,
            .has_marker = step->marker,
            .is_cut = periods[i].is_cut ||
                      (has_device_ops && step->work.kind == WORK_DEVICE && !step->work.op_count)};
    }
    steps_mark_edges(sizes, count, count && steps[periods[count - 1].step].precedes_dropped);
    int128 mean_work_ps = steps_mean_work_ps(sizes, count);
    for (size_t i = 0; i < count; i++) {
        sweep->breakdowns[periods[i].step].period = &periods[i];
        sweep->breakdowns[periods[i].step].is_partial = sizes[i].is_cut || sizes[i].lacks_ops;
        steps[periods[i].step].covered_milli = step_covered_milli(&sizes[i], mean_work_ps);
    }
    free(sizes);
    return 0;
}

static int add_step_row(struct step_sweep *sweep, uint32_t number)
{
    const struct step *step = &sweep->steps->all.items[number];
    struct breakdown *breakdown = &sweep->breakdowns[number];
    struct dict *names = &sweep->results->names;
    uint64_t epoch_ns = sweep->trace->capture->start_epoch_ns;
    int128 start_epoch_ns = (int128)epoch_ns + step->time.start_ps / 1000;
    union value row[STEP_COLUMN_COUNT] = {
        [STEP_NUMBER].number = number,
        [STEP_TIME].number = window_length_ps(step->time),
        [STEP_PARTS + PART_OTHER].number = window_length_ps(step->time),
        [STEP_START].number = step->time.start_ps,
        [STEP_PERIOD].number =
            breakdown->period->is_closed ? window_length_ps(breakdown->period->time) : NO_NUMBER,
        [STEP_PARTIAL].text = intern(names, breakdown->is_partial ? STR("yes") : STR("no")),
        [STEP_FOUND_BY].text = intern(names, str_from(found_by_names[sweep->steps->found_by])),
        [STEP_HOST].text = sweep->host,
        [STEP_DEVICES].number = sweep->device_count,
        [STEP_LOST].text = intern(names, str_from(losses_name(sweep->trace->health.losses))),
        [STEP_NAME].text = results_keep(sweep->results, step->name),
        [STEP_START_EPOCH].number = epoch_ns && start_epoch_ns >= 0 && start_epoch_ns <= INT64_MAX
                                        ? (int64_t)start_epoch_ns
                                        : NO_NUMBER,
    };
    meter_advance(&breakdown->meter, step->time.end_ps, part_of, breakdown->parts_ps);
    for (enum part part = 0; part < PART_OTHER; part++) {
        row[STEP_PARTS + part_shown(part, xcapture_has_device(sweep->trace->capture))].number +=
            breakdown->parts_ps[part];
        row[STEP_PARTS + PART_OTHER].number -= breakdown->parts_ps[part];
    }
    for (enum use use = 0; use < USE_COUNT; use++)
        row[STEP_USES + use].number = breakdown->period->uses_ps[use];
    return results_add(sweep->results, ROWS_STEPS, row);
}

static int add_rows(struct step_sweep *sweep)
{
    const struct trace *trace = sweep->trace;
    size_t count = sweep->steps->all.count;
    const struct period *periods = sweep->periods.all.items;
    periods_end(&sweep->periods);
    if (measure_edges(sweep))
        return -1;
    bool are_edges_whole[] = {!count || !sweep->breakdowns[periods[0].step].is_partial,
                              !count || !sweep->breakdowns[periods[count - 1].step].is_partial};
    sweep->device_count = (int64_t)health_count_workers(&trace->health);
    for (uint32_t i = 0; i < count; i++)
        if (sweep->steps->all.items[i].is_selected && add_step_row(sweep, i))
            return -1;
    for (size_t i = 1; i < trace->devices.count; i++) {
        union value row[DEVICE_COLUMN_COUNT] = {
            [DEVICE_HOST].text = sweep->host,
            [DEVICE_NAME].text = results_keep(sweep->results, trace->devices.items[i].name),
        };
        if (periods_total(&sweep->periods, i, are_edges_whole, row) &&
            results_add(sweep->results, ROWS_DEVICES, row))
            return -1;
    }
    return sweep->gaps.devices ? gaps_end(&sweep->gaps, sweep->results, sweep->host) : 0;
}

static int begin(struct step_sweep *sweep)
{
    struct trace *trace = sweep->trace;
    struct results *results = sweep->results;
    sweep->host = intern(&results->names, trace->capture->host);
    sweep->breakdowns = memory_zeroed(sweep->steps->all.count + 1, sizeof *sweep->breakdowns);
    sweep->next_frames = memory_zeroed(trace->devices.count, sizeof *sweep->next_frames);
    if (!sweep->breakdowns || !sweep->next_frames)
        return -1;
    for (enum part part = 0; part < PART_COUNT; part++)
        sweep->kinds[part] =
            intern(&results->names,
                   str_from(part_names[part_shown(part, xcapture_has_device(trace->capture))]));
    for (size_t i = 0; i < sweep->steps->all.count; i++) {
        struct step *step = &sweep->steps->all.items[i];
        step->is_selected = step_is_selected(results->selection, (int64_t)i);
        step->adjoins_next = true;
        sweep->breakdowns[i].meter.now_ps = step->time.start_ps;
    }
    if (results->view == ROWS_EVENTS &&
        (!(sweep->kept_origins =
               memory_zeroed(trace->origins.count, sizeof *sweep->kept_origins)) ||
         add_markers(sweep)))
        return -1;
    if (trace->options.keeps_names && trace->devices.count > 1 && gaps_begin(&sweep->gaps, trace))
        return -1;
    return periods_begin(&sweep->periods, trace, sweep->steps);
}

int sweep_run(struct trace *trace, struct steps *steps, struct results *results)
{
    struct step_sweep sweep = {.trace = trace, .steps = steps, .results = results};
    bool broken = begin(&sweep) ||
                  span_sorter_drain_through(&trace->spans, add_to_steps, add_to_periods, &sweep) ||
                  add_rows(&sweep);
    gaps_free(&sweep.gaps);
    periods_free(&sweep.periods);
    free(sweep.breakdowns);
    free(sweep.next_frames);
    free(sweep.kept_origins);
    return broken ? -1 : 0;
}
