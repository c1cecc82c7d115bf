#include "xstep/find/steps.h"

#include <inttypes.h>
#include <stdio.h>

#include "xstep/find/calls.h"

const char *const found_by_names[FOUND_BY_COUNT] = {"group_id", "marker",   "steps_line",
                                                    "program",  "function", "loop"};

uint32_t steps_add(struct steps *steps, interned name, const struct marker *marker)
{
    struct step step = {.name = name, .marker = marker};
    return ARRAY_ADD(&steps->all, step) ? 0 : (uint32_t)steps->all.count;
}

static interned numbered(struct trace *trace, const char *prefix, uint64_t number)
{
    char text[64];
    snprintf(text, sizeof text, "%s%" PRIu64, prefix, number);
    return intern(&trace->names, str_from(text));
}

static int compare_ids(const void *first, const void *second)
{
    return COMPARE(*(const uint64_t *)first, *(const uint64_t *)second);
}

/* A group's marker is the longest that has the step's name, else the longest that looks like one.
 */
static void take_group_markers(struct steps *steps, const struct trace *trace, bool are_named)
{
    ARRAY_EACH (marker, &trace->markers) {
        uint32_t label = graph_label(&trace->graph, marker->node);
        struct step *step = label ? &steps->all.items[label - 1] : NULL;
        if (!step || !marker->is_of_group || marker->is_on_device ||
            marker->has_step_name != are_named ||
            (step->marker &&
             (step->is_announced != are_named ||
              window_length_ps(marker->time) <= window_length_ps(step->marker->time))))
            continue;
        step->marker = marker;
        step->name = marker->name;
        step->is_announced = are_named;
    }
}

static int steps_from_groups(struct steps *steps, struct trace *trace)
{
    ARRAY_SORT(&trace->groups, compare_ids);
    ARRAY_EACH (group, &trace->groups)
        graph_spread(&trace->graph, group->node,
                     steps_add(steps, numbered(trace, "", group->id), NULL));
    if (!steps->all.count || memory_check())
        return memory_check();
    take_group_markers(steps, trace, true);
    take_group_markers(steps, trace, false);
    ARRAY_EACH (marker, &trace->markers) {
        if (!marker->is_on_device)
            continue;
        struct step *step = &steps->all.items[graph_label(&trace->graph, marker->node) - 1];
        step->name = step->marker ? step->name : marker->name;
        step->is_announced = true;
    }
    return 0;
}

/* Gives each run the step of its call, in the place of the one that its links gave it. */
static void follow_calls(const struct steps *steps, struct trace *trace, uint32_t *calls)
{
    struct link_graph *graph = &trace->graph;
    uint32_t *labels = calls;
    for (size_t i = 0; i < trace->fragments.count; i++)
        labels[i] = graph_label(graph, calls[i] ? trace->calls.items[calls[i] - 1].event.node
                                                : trace->fragments.items[i].node);
    graph_clear_labels(graph);
    for (size_t i = 0; i < trace->fragments.count; i++)
        graph_claim(graph, trace->fragments.items[i].node, labels[i]);
    graph_spread_claims(graph);
    for (uint32_t i = 0; i < steps->all.count; i++)
        graph_spread(graph, steps->all.items[i].marker->node, i + 1);
}

static int steps_from_markers(struct steps *steps, struct trace *trace)
{
    size_t count = 0, queued_count = 0;
    ARRAY_EACH (marker, &trace->markers)
        if (!marker->is_of_group)
            trace->markers.items[count++] = *marker;
    trace->markers.count = count;
    ARRAY_SORT(&trace->markers, marker_compare);
    bool has_thunks = count && trace->fragments.count && !trace->fragments.items->device;
    uint32_t *calls = has_thunks ? calls_of_fragments(trace, &queued_count) : NULL;
    ARRAY_EACH (marker, &trace->markers)
        if (!graph_label(&trace->graph, marker->node) &&
            (marker->level || !trace->markers.items[0].level))
            graph_spread(&trace->graph, marker->node, steps_add(steps, marker->name, marker));
    if (calls && queued_count)
        follow_calls(steps, trace, calls);
    free(calls);
    return 0;
}

static bool has_id(const uint64_t *ids, size_t count, uint64_t id)
{
    return count && bsearch(&id, ids, count, sizeof id, compare_ids);
}

static bool is_of_dataset(const struct trace *trace, uint64_t call_id)
{
    return has_id(trace->dataset_calls.items, trace->dataset_calls.count, call_id);
}

static int compare_iterations(const void *first, const void *second)
{
    const struct iteration *a = first, *b = second;
    return a->call_id != b->call_id ? COMPARE(a->call_id, b->call_id)
           : a->number != b->number ? COMPARE(a->number, b->number)
                                    : COMPARE(a->node, b->node);
}

static int steps_from_loops(struct steps *steps, struct trace *trace, bool needs_input)
{
    const struct iteration *all = trace->iterations.items;
    if (needs_input && !trace->fed_iterations.count)
        return 0;
    ARRAY_SORT(&trace->iterations, compare_iterations);
    ARRAY_SORT(&trace->fed_iterations, compare_ids);
    for (size_t first = 0, end = 0; first < trace->iterations.count; first = end) {
        uint64_t id = all[first].call_id;
        bool is_fed = false, is_last_fed = false;
        for (; end < trace->iterations.count && all[end].call_id == id; end++) {
            is_last_fed =
                !needs_input || has_id(trace->fed_iterations.items, trace->fed_iterations.count,
                                       iteration_key(id, all[end].number));
            is_fed |= is_last_fed;
        }
        uint64_t last = all[end - 1].number;
        if (!last || !is_fed || is_of_dataset(trace, id))
            continue;
        /* A last round without input only finds that the loop is over. The one before it may have
         * had its input fetched ahead, as Keras does. */
        for (size_t i = first; i < end && (is_last_fed || all[i].number < last); i++) {
            if (i == first || all[i].number != all[i - 1].number)
                steps_add(steps, numbered(trace, "iteration ", all[i].number), NULL);
            graph_spread(&trace->graph, all[i].node, (uint32_t)steps->all.count);
        }
    }
    return 0;
}

/* A loop that takes input in each round is a training loop, whatever else repeats. */
static int steps_from_fed_loops(struct steps *steps, struct trace *trace)
{
    return steps_from_loops(steps, trace, true);
}

static int steps_from_any_loops(struct steps *steps, struct trace *trace)
{
    return steps_from_loops(steps, trace, false);
}

static bool is_function(const struct trace *trace, const struct call *call)
{
    return !call->is_dispatch && !is_of_dataset(trace, call->id);
}

static int steps_from_function(struct steps *steps, struct trace *trace)
{
    struct total {
        interned name;
        int128 time_ps;
        size_t calls;
    };
    struct dict totals = DICT(struct total);
    const struct total *dominant = NULL;
    ARRAY_EACH (call, &trace->calls) {
        struct total *total =
            is_function(trace, call) ? dict_put(&totals, STR_OF(call->event.name), NULL) : NULL;
        if (total)
            *total = (struct total){.name = call->event.name,
                                    .time_ps = total->time_ps + window_length_ps(call->event.time),
                                    .calls = total->calls + 1};
    }
    DICT_EACH (const struct total, total, &totals)
        if (total->calls >= least_runs(trace) && (!dominant || total->time_ps > dominant->time_ps))
            dominant = total;
    ARRAY_EACH (call, &trace->calls)
        if (dominant && call->event.name == dominant->name && is_function(trace, call) &&
            !graph_label(&trace->graph, call->event.node))
            graph_spread(&trace->graph, call->event.node,
                         steps_add(steps,
                                   intern(&trace->names, call_name(text_of(call->event.name))),
                                   &call->event));
    dict_free(&totals);
    return 0;
}

/* An event of the Steps line has the step of the modules in it. Where these disagree, the line is
 * coarser than the host's steps, and ops go by their modules. */
static void label_frames(const struct link_graph *graph, struct traced_device *device)
{
    const struct frame *module = device->modules.items;
    size_t left = device->modules.count;
    bool agree = true, has_labels = false;
    ARRAY_EACH (frame, &device->modules)
        frame->label = graph_label(graph, frame->node);
    ARRAY_EACH (frame, &device->steps) {
        frame->label = graph_label(graph, frame->node);
        for (; left && module->time.start_ps < frame->time.end_ps; module++, left--) {
            if (!module->label || module->time.start_ps < frame->time.start_ps)
                continue;
            agree &= !frame->label || frame->label == module->label;
            frame->label = module->label;
        }
        has_labels |= frame->label;
    }
    device->frames = has_labels && agree ? &device->steps : &device->modules;
}

/* A SparseCore works for the TensorCore of its chip, and so in that core's steps. */
static void follow_tensor_core(struct trace *trace, struct traced_device *sparse)
{
    ARRAY_EACH (device, &trace->devices)
        if (device->kind == XPLANE_TPU && device->ordinal == sparse->ordinal)
            sparse->frames = device->frames;
}

static void gather_work(struct steps *steps, struct trace *trace)
{
    ARRAY_EACH (node, &trace->graph.nodes) {
        if (!node->label)
            continue;
        struct step *step = &steps->all.items[node->label - 1];
        step->launches |= node->launches;
        if (node->kind)
            node_add_work(&step->work, node->time, node->kind, node->op_count);
    }
    ARRAY_EACH (device, &trace->devices) {
        label_frames(&trace->graph, device);
        ARRAY_EACH (frame, device->frames)
            if (frame->label)
                node_add_work(&steps->all.items[frame->label - 1].work, frame->time, WORK_DEVICE,
                              0);
    }
    ARRAY_EACH (device, &trace->devices)
        if (device->kind == XPLANE_SPARSE_CORE)
            follow_tensor_core(trace, device);
}

/* A CPU's work may outlast its marker by an instant, or queue up for many steps. Either way the
 * step begins with its marker, unless the step before it is still at work then. */
static struct window time_on_cpu(struct window marker, struct window work, struct step *before)
{
    /* A thunk may start the next run before it returns, and so seems to last through that. */
    if (before && before->time.end_ps > before->marker->time.end_ps &&
        before->work.time.start_ps < work.start_ps)
        before->time.end_ps =
            MIN(before->time.end_ps, MAX(work.start_ps, before->marker->time.end_ps));
    int64_t free_ps = before                          ? before->time.end_ps
                      : marker.end_ps < work.start_ps ? work.start_ps
                                                      : marker.start_ps;
    return (struct window){MIN(MAX(marker.start_ps, free_ps), work.start_ps), work.end_ps};
}

/* A marker gives way to device work that it does not contain. A call is no mark of the user's, so
 * it also takes in the host's work that outlasts it. */
static void set_time(struct step *step, struct step *before, enum found_by found_by)
{
    struct window work = step->work.time;
    bool is_marked = found_by <= FOUND_BY_MARKER;
    if (!step->marker)
        step->time = work;
    else if (step->work.kind == WORK_THUNKS && found_by == FOUND_BY_MARKER &&
             work.end_ps > step->marker->time.end_ps)
        step->time = time_on_cpu(step->marker->time, work, before);
    else if (step->work.kind == WORK_DEVICE)
        step->time = window_contains(step->marker->time, work) ? step->marker->time : work;
    else
        step->time = is_marked || !step->work.kind ? step->marker->time
                                                   : window_around(step->marker->time, work);
}

static int compare_starts(const void *first, const void *second)
{
    const struct step *a = first, *b = second;
    int64_t a_ps = (a->marker ? a->marker->time : a->time).start_ps,
            b_ps = (b->marker ? b->marker->time : b->time).start_ps;
    return a_ps != b_ps ? COMPARE(a_ps, b_ps) : COMPARE(a->work.label, b->work.label);
}

/* Keeps the steps that count. Each remembers its label in `work`. */
static void drop_steps(struct steps *steps, const struct trace *trace, bool keeps_host_steps)
{
    bool has_device = xcapture_has_device(trace->capture);
    bool any_announced = false, any_work = false;
    size_t kept = 0, dropped = 0;
    ARRAY_EACH (step, &steps->all) {
        any_announced |= step->is_announced |= step->marker != NULL;
        any_work |= step->work.kind;
    }
    ARRAY_EACH (call, &trace->calls) {
        uint32_t label = graph_label(&trace->graph, call->event.node);
        if (label && trace->fragments.count && call_runs_program(trace, call))
            steps->all.items[label - 1].calls_program = true;
    }
    enum work_kind needed = keeps_host_steps ? WORK_NONE
                            : has_device     ? WORK_DEVICE
                            : any_work       ? WORK_HOST
                                             : WORK_NONE;
    ARRAY_EACH (step, &steps->all) {
        set_time(step,
                 kept && !steps->all.items[kept - 1].precedes_unrecorded
                     ? &steps->all.items[kept - 1]
                     : NULL,
                 steps->found_by);
        step->work.label = (uint32_t)(step - steps->all.items) + 1;
        if (!window_length_ps(step->time) ||
            (steps->found_by == FOUND_BY_GROUP_ID && any_announced && !step->is_announced))
            continue;
        if (step->work.kind >= needed &&
            (step->work.kind >= WORK_THUNKS || !step->calls_program || keeps_host_steps)) {
            steps->all.items[kept++] = *step;
            continue;
        }
        dropped++;
        if (kept) {
            steps->all.items[kept - 1].precedes_dropped = true;
            steps->all.items[kept - 1].precedes_unrecorded |= step->launches || step->calls_program;
        }
    }
    steps->dropped = kept || !steps->dropped ? dropped : steps->dropped;
    steps->all.count = kept;
}

static void relabel_frames(frame_list *frames, const uint32_t *labels)
{
    ARRAY_EACH (frame, frames)
        frame->label = labels[frame->label];
}

/* Groups keep the order of their ids. */
static int renumber(struct steps *steps, struct trace *trace, size_t label_count)
{
    uint32_t *labels = memory_zeroed(label_count + 1, sizeof *labels);
    if (!labels)
        return -1;
    if (steps->found_by != FOUND_BY_GROUP_ID)
        ARRAY_SORT(&steps->all, compare_starts);
    for (size_t i = 0; i < steps->all.count; i++) {
        struct step *step = &steps->all.items[i];
        labels[step->work.label] = (uint32_t)i + 1;
        /* A loop's first round also has all that follows the loop. */
        if (!step->marker && step->work.kind < WORK_DEVICE && i + 1 < steps->all.count &&
            step->time.start_ps < step[1].time.start_ps && step->time.end_ps >= step[1].time.end_ps)
            step->time.end_ps = step[1].time.start_ps;
    }
    ARRAY_EACH (node, &trace->graph.nodes)
        node->label = labels[node->label];
    ARRAY_EACH (device, &trace->devices) {
        relabel_frames(&device->steps, labels);
        relabel_frames(&device->modules, labels);
    }
    free(labels);
    return 0;
}

int steps_find(struct steps *steps, struct trace *trace, bool keeps_host_steps)
{
    static const struct {
        enum found_by found_by;
        int (*find)(struct steps *steps, struct trace *trace);
    } ways[] = {
        {FOUND_BY_GROUP_ID, steps_from_groups},        {FOUND_BY_MARKER, steps_from_markers},
        {FOUND_BY_STEPS_LINE, steps_from_steps_lines}, {FOUND_BY_LOOP, steps_from_fed_loops},
        {FOUND_BY_PROGRAM, steps_from_program},        {FOUND_BY_FUNCTION, steps_from_function},
        {FOUND_BY_LOOP, steps_from_any_loops},
    };
    for (size_t i = 0; i < COUNT_OF(ways) && !steps->all.count; i++) {
        steps->found_by = ways[i].found_by;
        steps->needs_fragments = steps->found_by == FOUND_BY_PROGRAM && trace->lacks_fragments;
        if (steps->needs_fragments)
            return 0;
        if (steps->found_by == FOUND_BY_STEPS_LINE) /* only the ways from here on look them up */
            ARRAY_SORT(&trace->dataset_calls, compare_ids);
        if (ways[i].find(steps, trace) || memory_check())
            return -1;
        size_t label_count = steps->all.count;
        if (!label_count)
            continue;
        gather_work(steps, trace);
        drop_steps(steps, trace, keeps_host_steps);
        if (renumber(steps, trace, label_count))
            return -1;
    }
    return 0;
}
