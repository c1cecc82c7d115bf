#include "xstep/find/runs.h"

#include "xstep/find/calls.h"

static int compare_runs(const void *first, const void *second)
{
    const struct program_run *a = *(const struct program_run *const *)first,
                             *b = *(const struct program_run *const *)second;
    return a->device != b->device                 ? COMPARE(a->device, b->device)
           : a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                  : COMPARE(a, b);
}

static int compare_starts(const void *first, const void *second)
{
    const struct program_run *a = *(const struct program_run *const *)first,
                             *b = *(const struct program_run *const *)second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a, b);
}

/* The leaders are the runs that began a step, in time order. A device's run joins the leader that
 * it overlaps most, as devices need not start on the same step. Returns whether any overlaps. */
static bool join_by_overlap(struct program_run **leaders, size_t leader_count,
                            struct program_run **runs, size_t count, size_t *joined)
{
    bool any_overlap = false;
    for (size_t i = 0, next = 0; i < count; i++) {
        int64_t most_ps = 0;
        joined[i] = 0;
        while (next < leader_count && leaders[next]->time.end_ps <= runs[i]->time.start_ps)
            next++;
        for (size_t j = next; j < leader_count && leaders[j]->time.start_ps < runs[i]->time.end_ps;
             j++) {
            if (window_overlap_ps(runs[i]->time, leaders[j]->time) <= most_ps)
                continue;
            most_ps = window_overlap_ps(runs[i]->time, leaders[j]->time);
            joined[i] = next = j + 1;
            any_overlap = true;
        }
    }
    return any_overlap;
}

/* Runs that overlap no leader started later, or by another clock. They are paired in order with the
 * free leaders between the same neighbours, if those are as many. */
static void join_leaders(struct program_run **leaders, size_t leader_count,
                         struct program_run **runs, size_t count, size_t *joined)
{
    bool any_overlap = join_by_overlap(leaders, leader_count, runs, count, joined);
    for (size_t first = 0, end = 0, taken = 0; first <= count; first = ++end) {
        while (end < count && !joined[end])
            end++;
        size_t free_count = (end < count ? joined[end] - 1 : leader_count) - taken;
        for (size_t i = 0; i < MIN(end - first, free_count); i++)
            if (free_count == end - first || !any_overlap)
                runs[first + i]->label = leaders[taken + i]->label;
        if (end < count)
            runs[end]->label = leaders[(taken = joined[end]) - 1]->label;
    }
}

int runs_line_up(struct steps *steps, run_list *runs)
{
    struct program_run **order = memory_resize(NULL, 2 * runs->count + 1, sizeof *order);
    size_t *joined =
        memory_resize(NULL, runs->count + 1, sizeof *joined); /* 1 + a leader's index */
    if (!order || !joined) {
        free(order);
        free(joined);
        return -1;
    }
    struct program_run **leaders = order + runs->count;
    size_t leader_count = 0;
    for (size_t i = 0; i < runs->count; i++)
        order[i] = &runs->items[i];
    qsort(order, runs->count, sizeof *order, compare_runs);
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        size_t old_count = leader_count;
        while (end < runs->count && order[end]->device == order[first]->device)
            end++;
        join_leaders(leaders, leader_count, order + first, end - first, joined);
        for (struct program_run **run = order + first; run < order + end; run++) {
            const struct call *call = (*run)->call;
            if ((*run)->label)
                continue;
            (*run)->label =
                steps_add(steps, (*run)->name, call && !call->is_dispatch ? &call->event : NULL);
            leaders[leader_count++] = *run;
        }
        if (old_count && leader_count > old_count)
            qsort(leaders, leader_count, sizeof *leaders, compare_starts);
    }
    free(order);
    free(joined);
    return memory_check();
}

/* Labels the device's steps, and the modules that start in them, with the labels of `runs`. */
static void label_steps_line(struct traced_device *device, const struct program_run *runs)
{
    size_t step = 0;
    for (size_t i = 0; i < device->steps.count; i++)
        device->steps.items[i].label = runs[i].label;
    ARRAY_EACH (module, &device->modules) {
        while (step < device->steps.count && runs[step].time.end_ps <= module->time.start_ps)
            step++;
        bool is_inside =
            step < device->steps.count && runs[step].time.start_ps <= module->time.start_ps;
        module->label = is_inside ? runs[step].label : 0;
    }
}

/* The host's part of a step is the calls that launched its modules. */
static int spread_from_frames(struct trace *trace)
{
    uint32_t *labels = memory_zeroed(trace->calls.count + 1, sizeof *labels); /* by call */
    if (!labels)
        return -1;
    calls_label_nodes(trace);
    ARRAY_EACH (device, &trace->devices)
        ARRAY_EACH (module, &device->modules) {
            uint32_t *label = &labels[graph_label(&trace->graph, module->node)];
            *label = *label ? *label : module->label;
        }
    graph_clear_labels(&trace->graph);
    ARRAY_EACH (device, &trace->devices) {
        ARRAY_EACH (frame, &device->steps)
            graph_spread(&trace->graph, frame->node, frame->label);
        ARRAY_EACH (module, &device->modules)
            graph_spread(&trace->graph, module->node, module->label);
    }
    for (size_t i = 0; i < trace->calls.count; i++)
        graph_spread(&trace->graph, trace->calls.items[i].event.node, labels[i + 1]);
    free(labels);
    return 0;
}

int steps_from_steps_lines(struct steps *steps, struct trace *trace)
{
    run_list runs = {0};
    int result = 0;
    for (uint32_t device = 0; device < trace->devices.count; device++)
        ARRAY_EACH (frame, &trace->devices.items[device].steps)
            if (trace->devices.items[device].kind == XPLANE_TPU)
                result |= ARRAY_ADD(&runs,
                                    (struct program_run){frame->time, device, .name = frame->name});
    if (runs.count && !result && !(result = runs_line_up(steps, &runs))) {
        const struct program_run *run = runs.items;
        ARRAY_EACH (device, &trace->devices) {
            if (device->kind != XPLANE_TPU)
                continue;
            label_steps_line(device, run);
            run += device->steps.count;
        }
        result = spread_from_frames(trace);
    }
    ARRAY_FREE(&runs);
    return result;
}
