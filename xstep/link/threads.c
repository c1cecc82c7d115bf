#include "xstep/link/threads.h"

#include "xstep/link/backlog.h"

/* Nesting needs each thread's events in order, which is how profilers store them. To be sure, the
 * first events of the capture and of each thread are held back. If those are out of order, all
 * that follow are held too, and sorted. Disorder that shows only later spoils the trace. */
enum { CAPTURE_PROBATION_EVENTS = 1 << 15, THREAD_PROBATION_EVENTS = 1 << 8 };

struct open_event {
    struct window time;
    node_id node;
    uint32_t region_origin;
    bool is_region; /* a thread pool's task, whose end is not known yet */
    bool is_in_call;
    bool is_work; /* all its time counts for its node */
};

struct thread {
    uint32_t index;
    struct window last_added, last_nested;
    int64_t latest_end_ps;
    ARRAY(struct open_event) open;
    size_t region_count;
    struct span covers[ACTIVITY_COUNT]; /* the last span of each activity */
    size_t fragment;                    /* 1 + the index of its last */
    link_key fragment_run;
    node_id fragment_parent;
    link_key executor_key;
    node_id executor;
};

struct threads {
    struct trace *trace;
    struct dict all; /* of struct thread */
    struct thread *current;
    struct backlog backlog;
    size_t events_to_hold; /* until the probation ends */
    bool sorts;
};

struct threads *threads_new(struct trace *trace)
{
    struct threads *threads = memory_zeroed(1, sizeof *threads);
    if (threads)
        *threads = (struct threads){.trace = trace,
                                    .all = DICT(struct thread),
                                    .events_to_hold = CAPTURE_PROBATION_EVENTS,
                                    .sorts = trace->is_careful};
    return threads;
}

HOT bool covers(const struct span *cover, struct window time, node_id node)
{
    return cover->item == node && cover->start_ps <= time.start_ps && time.end_ps <= cover->end_ps;
}

/* Most events lie within one of the same node and activity, and change no result. Plain host work
 * yields to every other activity, so any of them covers it. */
HOT int add_work(struct trace *trace, struct thread *thread, struct window time, uint32_t origin,
                 enum activity activity, node_id node)
{
    if (!activity || (covers(&thread->covers[activity], time, node) && !trace->keeps_names))
        return 0;
    if (node)
        node_add_work(&trace->graph.nodes.items[node], time, WORK_HOST, 0);
    bool is_idle = !node && activity == ACTIVITY_HOST; /* in no step, and no cause of a stall */
    if (time.start_ps == time.end_ps || (is_idle && !trace->keeps_names))
        return 0;
    trace->has_cpu_ops |= activity == ACTIVITY_CPU_OP;
    if (!covers(&thread->covers[ACTIVITY_HOST], time, node))
        thread->covers[ACTIVITY_HOST] = (struct span){time.start_ps, time.end_ps, 0, node};
    thread->covers[activity] = (struct span){time.start_ps, time.end_ps, 0, node};
    return trace_add_span(trace, time, origin, activity, node);
}

static void add_root(struct trace *trace, const struct thread *thread,
                     const struct arrival *arrival, node_id node)
{
    const struct link_sample *sample = arrival->sample;
    bool is_marker = sample->role == ROLE_MARKER || sample->role == ROLE_GROUP_MARKER;
    struct root *root = is_marker ? ARRAY_PUSH(&trace->markers) : ARRAY_PUSH(&trace->calls);
    if (root)
        *root = (struct root){sample->time,    arrival->title, sample->value,       node,
                              arrival->origin, sample->role,   sample->is_implicit, thread->index};
}

/* Lets what the event has started share its node. */
HOT int pass_on(struct trace *trace, const struct arrival *arrival, node_id node)
{
    const struct link_sample *sample = arrival->sample;
    if (sample->produces)
        graph_produce(&trace->graph, sample->produces, node, false);
    if (trace->keeps_owners)
        trace_add_owner(trace, arrival->number, node);
    if (sample->has_correlation)
        return launches_add(&trace->launches, sample->correlation_id, node);
    if (sample->enqueues)
        graph_produce(&trace->graph, sample->enqueues, node, true);
    return 0;
}

/* The profiler has already followed this event's links. */
static int add_grouped(struct trace *trace, struct thread *thread, const struct arrival *arrival)
{
    const struct link_sample *sample = arrival->sample;
    node_id node = trace_group_node(trace, sample->group);
    if (sample->role == ROLE_GROUP_MARKER)
        add_root(trace, thread, arrival, node);
    if (pass_on(trace, arrival, node))
        return -1;
    return add_work(trace, thread, sample->time, arrival->origin, sample->activity, node);
}

/* Ends the innermost task, and returns its node through `node`. */
static int close_region(struct trace *trace, struct thread *thread, int64_t end_ps, node_id *node)
{
    const struct open_event *region;
    do
        region = &thread->open.items[--thread->open.count];
    while (!region->is_region);
    thread->region_count--;
    *node = region->node;
    return add_work(trace, thread,
                    (struct window){region->time.start_ps, MAX(end_ps, region->time.start_ps)},
                    region->region_origin, ACTIVITY_HOST, region->node);
}

/* All of an iteration's executor events share a node, from which a loop's step can spread. */
static node_id executor_node(struct trace *trace, struct thread *thread,
                             const struct link_sample *sample)
{
    link_key iteration = iteration_key(sample->value, sample->iteration);
    link_key key = executor_key(sample);
    bool is_new;
    if (key == thread->executor_key)
        return thread->executor;
    thread->executor_key = key;
    node_id node = thread->executor = graph_consume(&trace->graph, key, &is_new);
    if (is_new) {
        struct iteration *noted = ARRAY_PUSH(&trace->iterations);
        if (noted)
            *noted = (struct iteration){sample->value, sample->iteration, node};
        if (sample->consumes)
            graph_link(&trace->graph, graph_consume(&trace->graph, sample->consumes, NULL), node);
        graph_produce(&trace->graph, iteration, node, false);
    }
    return node;
}

/* The node of an event that has both a parent and a producer, either of which may be missing. */
static inline node_id linked_node(struct trace *trace, struct thread *thread,
                                  const struct link_sample *sample, const struct open_event *parent)
{
    bool is_executor = sample->role == ROLE_EXECUTOR && sample->value != NO_ID;
    node_id above = parent->node;
    if (!is_executor && !sample->consumes)
        return above;
    node_id source = is_executor ? executor_node(trace, thread, sample)
                                 : graph_consume(&trace->graph, sample->consumes, NULL);

    /* A pool's thread serves any step, so a task passes nothing on to what names its own. */
    if (!above || above == source ||
        (parent->is_region && (is_executor || sample->role == ROLE_REGION_START)))
        return source;
    return graph_add(&trace->graph, above, source);
}

static node_id add_thunk(struct trace *trace, struct thread *thread, const struct arrival *arrival,
                         node_id node)
{
    const struct link_sample *sample = arrival->sample;
    struct traced_program *program = trace_program(trace, sample->value, arrival->title);
    struct run_fragment *fragment =
        thread->fragment ? &trace->fragments.items[thread->fragment - 1] : NULL;
    node_id parent = node;
    if (!parent)
        node = sample->run ? graph_consume(&trace->graph, sample->run, NULL)
                           : graph_add(&trace->graph, 0, 0);
    else if (fragment && parent == thread->fragment_parent && sample->run == thread->fragment_run)
        node = fragment->node;
    else if (trace->graph.nodes.items[parent].kind == WORK_THUNKS)
        node = graph_add(&trace->graph, parent, 0); /* a second run may be in another step */
    if (!node || !program)
        return 0;
    node_add_work(&trace->graph.nodes.items[node], sample->time, WORK_THUNKS, 1);
    if (fragment && fragment->node == node && fragment->program == program->index &&
        thread->fragment_run == sample->run) {
        fragment->time = window_around(fragment->time, sample->time);
        program->time_ps += window_length_ps(sample->time);
    } else if (trace_add_fragment(trace, arrival, node)) {
        thread->fragment = trace->fragments.count;
        thread->fragment_run = sample->run;
        thread->fragment_parent = parent;
    }
    return node;
}

/* Notes what its role asks for, which may give the event a node of its own. */
static int play_role(struct trace *trace, struct thread *thread, const struct arrival *arrival,
                     struct open_event *event)
{
    const struct link_sample *sample = arrival->sample;
    switch (sample->role) {
    case ROLE_FUNCTION:
    case ROLE_DISPATCH:
    case ROLE_MARKER:
        if (sample->role != ROLE_MARKER && event->is_in_call)
            return 0;
        event->is_in_call = sample->role != ROLE_MARKER;
        event->node = graph_add(&trace->graph, event->node, 0);
        add_root(trace, thread, arrival, event->node);
        return 0;
    case ROLE_DATASET_CALL:
        event->is_in_call = true;
        return sample->value == NO_ID ? 0 : ARRAY_ADD(&trace->dataset_calls, sample->value);
    case ROLE_EAGER_OP:
        event->is_in_call = true;
        return 0;
    case ROLE_GET_NEXT:
        return sample->iteration ? ARRAY_ADD(&trace->fed_iterations,
                                             iteration_key(sample->value, sample->iteration))
                                 : 0;
    case ROLE_PROGRAM_OP:
        event->node = add_thunk(trace, thread, arrival, event->node);
        return 0;
    case ROLE_REGION_START:
        event->is_region = !sample->is_async;
        event->region_origin = arrival->origin;
        event->time.end_ps = INT64_MAX;
        thread->region_count += event->is_region;
        return 0;
    case ROLE_REGION_STOP:
        return thread->region_count
                   ? close_region(trace, thread, sample->time.start_ps, &event->node)
                   : 0;
    default:
        return 0;
    }
}

HOT int nest(struct trace *trace, struct thread *thread, const struct arrival *arrival)
{
    static const struct open_event nothing;
    const struct link_sample *sample = arrival->sample;
    const struct open_event *parent = &nothing;
    thread->latest_end_ps = MAX(thread->latest_end_ps, sample->time.end_ps);
    while (thread->open.count && !sample->is_async) {
        const struct open_event *top = &thread->open.items[thread->open.count - 1];
        if (top->is_region || window_contains(top->time, sample->time)) {
            parent = top;
            break;
        }
        thread->open.count--;
    }

    node_id node = linked_node(trace, thread, sample, parent);
    struct open_event above = *parent;
    size_t depth = thread->open.count;
    struct open_event *event = ARRAY_PUSH(&thread->open);
    if (!event)
        return -1;
    event->time = sample->time;
    event->node = node;
    event->is_in_call = above.is_in_call;
    event->is_work = sample->activity && sample->role != ROLE_REGION_START;
    if (sample->role && play_role(trace, thread, arrival, event))
        return -1;
    node = event->node;
    if (sample->is_async || sample->role == ROLE_REGION_STOP)
        thread->open.count = MIN(thread->open.count, depth);
    if (pass_on(trace, arrival, node))
        return -1;
    /* A sibling of another node may have displaced the parent from `covers`. */
    if (above.is_work && above.node == node && sample->activity == ACTIVITY_HOST &&
        !trace->keeps_names)
        return 0;
    return add_work(trace, thread, sample->time, arrival->origin, sample->activity, node);
}

/* An asynchronous event nests in nothing, but may still end its thread's task or join its fragment.
 */
HOT bool needs_order(const struct link_sample *sample)
{
    return !sample->is_async || sample->role == ROLE_REGION_STOP || sample->role == ROLE_PROGRAM_OP;
}

static int nest_held(void *context, const struct held_event *event)
{
    struct threads *threads = context;
    struct thread *thread = threads->all.values.items[event->thread];
    if (needs_order(&event->sample)) {
        threads->trace->is_spoiled |= compare_nesting(event->sample.time, thread->last_nested) < 0;
        thread->last_nested = event->sample.time;
    }
    return nest(threads->trace, thread, &event->arrival);
}

int threads_release(struct threads *threads)
{
    return backlog_drain(&threads->backlog, threads->sorts, nest_held, threads);
}

int threads_enter(struct threads *threads, interned plane, int64_t line_id)
{
    const int64_t key[] = {(intptr_t)plane, line_id};
    bool is_new;
    struct thread *thread = threads->current = dict_put(&threads->all, STR_OF(key), &is_new);
    if (!thread || !is_new)
        return thread ? 0 : -1;
    thread->index = (uint32_t)threads->all.values.count - 1;
    thread->last_added = thread->last_nested = WINDOW_ALWAYS;
    thread->latest_end_ps = INT64_MIN;
    threads->events_to_hold = MAX(threads->events_to_hold, THREAD_PROBATION_EVENTS);
    /* Many short threads would otherwise prolong the probation without end. */
    return !threads->sorts && threads->backlog.latest.count >= CAPTURE_PROBATION_EVENTS
               ? threads_release(threads)
               : 0;
}

int threads_add(struct threads *threads, const struct arrival *arrival)
{
    struct thread *thread = threads->current;
    const struct link_sample *sample = arrival->sample;
    if (sample->group != NO_ID)
        return add_grouped(threads->trace, thread, arrival);
    if (needs_order(sample)) {
        threads->sorts |= compare_nesting(sample->time, thread->last_added) < 0;
        thread->last_added = sample->time;
    }
    if (!threads->sorts && !threads->events_to_hold) {
        if (needs_order(sample))
            thread->last_nested = sample->time;
        return nest(threads->trace, thread, arrival);
    }
    if (backlog_add(&threads->backlog, arrival, thread->index))
        return -1;
    return threads->sorts || --threads->events_to_hold ? 0 : threads_release(threads);
}

int threads_finish(struct threads *threads)
{
    node_id node;
    if (threads_release(threads))
        return -1;
    DICT_EACH (struct thread, thread, &threads->all)
        while (thread->region_count)
            if (close_region(threads->trace, thread, thread->latest_end_ps, &node))
                return -1;
    return 0;
}

void threads_free(struct threads *threads)
{
    if (!threads)
        return;
    DICT_EACH (struct thread, thread, &threads->all)
        ARRAY_FREE(&thread->open);
    dict_free(&threads->all);
    backlog_free(&threads->backlog);
    free(threads);
}
