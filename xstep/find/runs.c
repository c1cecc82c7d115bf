#include "xstep/find/runs.h"

#include "xstep/find/calls.h"

static int compare_runs(const void *first, const void *second)
{
    const struct program_run *a = *(const struct program_run *const *)first,
                             *b = *(const struct program_run *const *)second;
    return a->device_index != b->device_index     ? COMPARE(a->device_index, b->device_index)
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

/* Each run of the device_index joins the leader that it overlaps most, as devices need not start on
 * the same step. If none overlaps any, their clocks disagree, and they are paired in order. */
static void join_leaders(struct program_run **leaders, size_t leader_count,
                         struct program_run **device_index, size_t count)
{
    bool any_overlap = false;
    for (size_t i = 0, next = 0; i < count; i++) {
        int64_t most_ps = 0;
        while (next < leader_count && leaders[next]->time.end_ps <= device_index[i]->time.start_ps)
            next++;
        for (size_t j = next;
             j < leader_count && leaders[j]->time.start_ps < device_index[i]->time.end_ps; j++) {
            if (window_overlap_ps(device_index[i]->time, leaders[j]->time) <= most_ps)
                continue;
            most_ps = window_overlap_ps(device_index[i]->time, leaders[j]->time);
            device_index[i]->label = leaders[j]->label;
            next = j + 1;
            any_overlap = true;
        }
    }
    for (size_t i = 0; !any_overlap && i < MIN(count, leader_count); i++)
        device_index[i]->label = leaders[i]->label;
}

int runs_line_up(struct steps *steps, run_list *runs)
{
    struct program_run **order = memory_resize(NULL, 2 * runs->count + 1, sizeof *order);
    if (!order)
        return -1;
    struct program_run **leaders = order + runs->count;
    size_t leader_count = 0;
    for (size_t i = 0; i < runs->count; i++)
        order[i] = &runs->items[i];
    qsort(order, runs->count, sizeof *order, compare_runs);
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        size_t old_count = leader_count;
        while (end < runs->count && order[end]->device_index == order[first]->device_index)
            end++;
        join_leaders(leaders, leader_count, order + first, end - first);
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
    for (uint32_t device_index = 0; device_index < trace->devices.count; device_index++)
        ARRAY_EACH (frame, &trace->devices.items[device_index].steps)
            if (trace->devices.items[device_index].kind == XPLANE_TPU)
                result |= ARRAY_ADD(
                    &runs, (struct program_run){frame->time, device_index, .name = frame->name});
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
