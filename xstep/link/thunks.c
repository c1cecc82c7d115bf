#include "xstep/link/thunks.h"

/* A thunk may hand its work to a thread pool and return. It then lasts until its end event. */
struct async_thunk {
    link_key key;
    int64_t returned_ps, ended_ps; /* the second is 0 without an end event */
    size_t fragment;               /* 1 + its index, or 0 without the thunk's own event */
    uint32_t origin;
    uint8_t activity;
};

static struct async_thunk *async_thunk_of(struct trace *trace, link_key key)
{
    if (!trace->async_thunks.value_bytes)
        trace->async_thunks = DICT_OF_KEYED(struct async_thunk);
    return dict_put(&trace->async_thunks, STR_OF(key), NULL);
}

/* A run's own span covers its thunks, so they matter only if one turns out to be a collective. */
static bool keeps_thunks(const struct trace *trace)
{
    return trace->options.keeps_names || trace->options.keeps_all_work;
}

static int add_thunk_span(struct trace *trace, struct window time, uint32_t origin,
                          enum activity activity, node_id node)
{
    return keeps_thunks(trace) ? trace_add_span(trace, time, origin, activity, node) : 0;
}

static bool has_collective(const struct trace *trace)
{
    ARRAY_EACH (origin, &trace->origins)
        if ((origin->activity ? origin->activity : origin->named_activity) == ACTIVITY_COLLECTIVE)
            return true;
    return false;
}

/* Thunks in a row that have the same run and the same parent share a fragment and a node. */
static node_id add_to_fragment(struct trace *trace, struct thunk_thread *thread,
                               const struct linked_event *event, node_id parent)
{
    const struct link_sample *sample = event->sample;
    struct run_fragment *last =
        thread->fragment ? &trace->fragments.items[thread->fragment - 1] : NULL;
    node_id node = parent;
    if (!parent)
        node = sample->run ? graph_consume(&trace->graph, sample->run, NULL)
                           : graph_add(&trace->graph, 0, 0);
    else if (last && parent == thread->fragment_parent && sample->run == thread->fragment_run)
        node = last->node;
    else if (trace->graph.nodes.items[parent].kind == WORK_THUNKS)
        node = graph_add(&trace->graph, parent, 0); /* a second run may be in another step */
    if (!node)
        return 0;
    node_add_work(&trace->graph.nodes.items[node], sample->time, WORK_THUNKS, 1);
    if (last && last->node == node && last->program == event->program->index &&
        thread->fragment_run == sample->run) {
        last->time = window_around(last->time, sample->time);
        event->program->time_ps += window_length_ps(sample->time);
        return node;
    }
    struct run_fragment fragment = {
        .time = sample->time,
        .node = node,
        .run = sample->run ? graph_consume(&trace->graph, sample->run, NULL) : 0,
        .op_hash = sample->op_hash};
    if (trace_add_fragment(trace, event->program, fragment))
        return 0;
    thread->fragment = trace->fragments.count;
    thread->fragment_run = sample->run;
    thread->fragment_parent = parent;
    return node;
}

node_id thunks_add(struct trace *trace, struct thunk_thread *thread,
                   const struct linked_event *event, node_id parent)
{
    const struct link_sample *sample = event->sample;
    node_id node = add_to_fragment(trace, thread, event, parent);
    if (!node || (window_length_ps(sample->time) &&
                  add_thunk_span(trace, sample->time, event->origin, sample->activity, node)))
        return 0;
    if (!sample->links.produces)
        return node;
    struct async_thunk *thunk = async_thunk_of(trace, sample->links.produces);
    if (!thunk)
        return 0;
    thunk->returned_ps = sample->time.end_ps;
    thunk->fragment = thread->fragment;
    thunk->origin = event->origin;
    thunk->activity = sample->activity;
    return node;
}

int thunks_add_end(struct trace *trace, const struct link_sample *end)
{
    struct async_thunk *thunk = async_thunk_of(trace, end->links.consumes);
    if (thunk)
        thunk->ended_ps = end->time.start_ps;
    return thunk ? 0 : -1;
}

static int add_async_time(struct trace *trace, const struct async_thunk *thunk)
{
    struct window time = {thunk->returned_ps, thunk->ended_ps};
    if (!thunk->fragment || !thunk->ended_ps || window_length_ps(time) <= 0)
        return 0;
    struct run_fragment *fragment = &trace->fragments.items[thunk->fragment - 1];
    fragment->time = window_around(fragment->time, time);
    node_add_work(&trace->graph.nodes.items[fragment->node], time, WORK_THUNKS, 0);
    return add_thunk_span(trace, time, thunk->origin, thunk->activity, fragment->node);
}

/* A program is at work from its first thunk to its last, also while they change threads. */
static int add_runs(struct trace *trace)
{
    struct dict runs = DICT(struct run_fragment);
    int result = 0;
    for (size_t i = 0; i < trace->fragments.count && !result; i++) {
        const struct run_fragment *fragment = &trace->fragments.items[i];
        bool is_new;
        struct run_fragment *run =
            dict_put(&runs, fragment->run ? STR_OF(fragment->run) : STR_OF(i), &is_new);
        if (run && is_new)
            *run = *fragment;
        if (run)
            run->time = window_around(run->time, fragment->time);
        result = run ? 0 : -1;
    }
    DICT_EACH (const struct run_fragment, run, &runs)
        result = result ? result : trace_add_span(trace, run->time, 0, ACTIVITY_CPU_RUN, run->node);
    dict_free(&runs);
    return result;
}

int thunks_finish(struct trace *trace)
{
    DICT_EACH (const struct async_thunk, thunk, &trace->async_thunks)
        if (add_async_time(trace, thunk))
            return -1;
    dict_free(&trace->async_thunks);
    trace->lacks_thunks =
        !xcapture_has_device(trace->capture) && !keeps_thunks(trace) && has_collective(trace);
    return xcapture_has_device(trace->capture) ? 0 : add_runs(trace);
}
