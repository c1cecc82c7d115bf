#include "xstep/link/threads.h"

#include "common/model/event/nesting.h"
#include "xstep/link/thunks.h"

struct open_event {
    struct window time;
    node_id node;
    uint32_t region_origin;
    bool is_region; /* a thread pool's task, whose end is not known yet */
    uint32_t call;  /* 1 + the index of the call that it is in, or 0 */
    bool is_in_call, is_in_marker;
    bool is_work; /* all of its time counts for its node */
};

struct thread {
    struct nesting_thread nesting;
    int64_t latest_end_ps; /* set once a region has started */
    size_t region_count;
    struct span covers[ACTIVITY_COUNT]; /* the last span of each activity */

    struct thunk_thread thunks;
    uint32_t marked_calls; /* since the last marker began */

    link_key executor_key;
    node_id executor;
};

struct threads {
    struct trace *trace;
    struct launches *launches;
    struct nesting *nesting;
    struct thread *current;
    bool is_ordered;
};

struct held_event {
    struct link_sample sample;
    struct linked_event event;
};

HOT bool covers(const struct span *cover, struct window time, node_id node)
{
    return cover->item == node && cover->start_ps <= time.start_ps && time.end_ps <= cover->end_ps;
}

/* Most events lie within one of the same node and activity, and change no result. Plain host work
 * yields to every other activity, so any of them covers it. */
HOT int add_work(struct trace *trace, struct thread *thread, struct window time, uint32_t origin,
                 enum activity activity, node_id node)
{
    if (!activity || (covers(&thread->covers[activity], time, node) && !trace->options.keeps_names))
        return 0;
    if (node)
        node_add_work(&trace->graph.nodes.items[node], time, WORK_HOST, 0);
    bool is_idle = !node && activity == ACTIVITY_HOST; /* in no step, and no cause of a stall */
    if (time.start_ps == time.end_ps || (is_idle && !trace->options.keeps_names))
        return 0;
    trace->has_cpu_ops |= activity == ACTIVITY_CPU_OP;
    if (!covers(&thread->covers[ACTIVITY_HOST], time, node))
        thread->covers[ACTIVITY_HOST] = (struct span){
            .start_ps = time.start_ps, .end_ps = time.end_ps, .rank = 0, .item = node};
    thread->covers[activity] =
        (struct span){.start_ps = time.start_ps, .end_ps = time.end_ps, .rank = 0, .item = node};
    return trace_add_span(trace, time, origin, activity, node);
}

static struct marker marker_of(const struct linked_event *event, node_id node)
{
    return (struct marker){
        .time = event->sample->time, .name = event->title, .node = node, .origin = event->origin};
}

static int add_marker(struct trace *trace, const struct linked_event *event, node_id node)
{
    struct marker marker = marker_of(event, node);
    marker.level = event->sample->marker_level;
    marker.is_of_group = event->group;
    marker.has_step_name = event->sample->has_step_name;
    marker.is_implicit = event->sample->is_implicit_marker;
    return ARRAY_ADD(&trace->markers, marker);
}

static int add_call(struct trace *trace, struct thread *thread, const struct linked_event *event,
                    struct open_event *open)
{
    const struct link_sample *sample = event->sample;
    if (!open->is_in_call) {
        open->is_in_call = true;
        open->node = graph_add(&trace->graph, open->node, 0);
        open->call = (uint32_t)trace->calls.count + 1;
        struct call call = {.event = marker_of(event, open->node),
                            .id = sample->call_id,
                            .thread = thread->nesting.index,
                            .place = open->is_in_marker ? ++thread->marked_calls : 0,
                            .is_dispatch = sample->role == ROLE_DISPATCH,
                            .names_function = sample->names_function};
        if (ARRAY_ADD(&trace->calls, call))
            return -1;
    }
    if (open->call && sample->role == ROLE_DISPATCH && !sample->names_function) {
        struct call *call = &trace->calls.items[open->call - 1];
        call->executes = true;
        trace->has_executing_calls |= call->names_function;
    }
    return 0;
}

/* Lets the work that the event has started share the event's node. */
HOT int pass_on(struct threads *threads, const struct linked_event *event, node_id node)
{
    struct trace *trace = threads->trace;
    const struct link_sample *sample = event->sample;
    if (sample->launch_target) {
        health_add_launch(&trace->health, sample->time.start_ps, sample->launch_target - 1U,
                          sample->correlation_id);
        if (node)
            trace->graph.nodes.items[node].launches = true;
    }
    if (sample->links.produces)
        graph_produce(&trace->graph, sample->links.produces, node, false);
    if (sample->role == ROLE_TPU_ENQUEUE && sample->enqueued_run)
        graph_produce(&trace->graph, sample->enqueued_run, node, true);
    if (trace->options.keeps_owners)
        trace_add_owner(trace, event->number, node);
    return sample->correlation_id == NO_ID
               ? 0
               : launches_add(threads->launches, sample->correlation_id, node);
}

/* The profiler has already followed this event's links. */
static int add_grouped(struct threads *threads, const struct linked_event *event)
{
    const struct link_sample *sample = event->sample;
    if ((sample->role == ROLE_GROUP_MARKER && add_marker(threads->trace, event, event->group)) ||
        pass_on(threads, event, event->group))
        return -1;
    return add_work(threads->trace, threads->current, sample->time, event->origin, sample->activity,
                    event->group);
}

/* Ends the innermost task, and returns its node through `node`. */
static int close_region(struct trace *trace, struct thread *thread, int64_t end_ps, node_id *node)
{
    struct buffer *stack = &thread->nesting.stack;
    const struct open_event *region;
    do {
        stack->size -= sizeof *region;
        region = (const struct open_event *)(stack->data + stack->size);
    } while (!region->is_region);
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
    link_key iteration = iteration_key(sample->call_id, sample->iteration);
    link_key key = executor_key(sample);
    bool is_new;
    if (key == thread->executor_key)
        return thread->executor;
    thread->executor_key = key;
    node_id node = thread->executor = graph_consume(&trace->graph, key, &is_new);
    if (is_new) {
        struct iteration *noted = ARRAY_PUSH(&trace->iterations);
        if (noted)
            *noted = (struct iteration){
                .call_id = sample->call_id, .number = sample->iteration, .node = node};
        if (sample->links.consumes)
            graph_link(&trace->graph, graph_consume(&trace->graph, sample->links.consumes, NULL),
                       node);
        graph_produce(&trace->graph, iteration, node, false);
    }
    return node;
}

/* The node of an event that has both a parent and a producer, either of which may be missing. */
static inline node_id linked_node(struct trace *trace, struct thread *thread,
                                  const struct link_sample *sample, const struct open_event *parent)
{
    bool is_executor = sample->role == ROLE_EXECUTOR && sample->call_id != NO_ID;
    node_id above = parent->node;
    if (!is_executor && !sample->links.consumes)
        return above;
    node_id source = is_executor ? executor_node(trace, thread, sample)
                                 : graph_consume(&trace->graph, sample->links.consumes, NULL);

    /* A pool's thread serves any step, so an event with a link of its own ignores the task. */
    if (!above || above == source ||
        (parent->is_region && (is_executor || sample->role == ROLE_REGION_START)))
        return source;
    return graph_add(&trace->graph, above, source);
}

/* Records what the event's role asks for, which may give the event a node of its own. */
static int follow_role(struct trace *trace, struct thread *thread, const struct linked_event *event,
                       struct open_event *open)
{
    const struct link_sample *sample = event->sample;
    switch (sample->role) {
    case ROLE_MARKER:
        open->is_in_call = false;
        open->is_in_marker = true;
        open->call = thread->marked_calls = 0;
        open->node = graph_add(&trace->graph, open->node, 0);
        return add_marker(trace, event, open->node);
    case ROLE_FUNCTION:
    case ROLE_DISPATCH:
        return add_call(trace, thread, event, open);
    case ROLE_DATASET_CALL:
        open->is_in_call = true;
        return sample->call_id == NO_ID ? 0 : ARRAY_ADD(&trace->dataset_calls, sample->call_id);
    case ROLE_EAGER_OP:
        open->is_in_call = true;
        return 0;
    case ROLE_GET_NEXT:
        return sample->iteration ? ARRAY_ADD(&trace->fed_iterations,
                                             iteration_key(sample->call_id, sample->iteration))
                                 : 0;
    case ROLE_PROGRAM_OP:
        open->node = thunks_add(trace, &thread->thunks, event, open->node);
        return open->node ? 0 : -1;
    case ROLE_REGION_START:
        if (!thread->region_count)
            thread->latest_end_ps = sample->time.end_ps;
        open->is_region = !sample->is_async;
        open->region_origin = event->origin;
        open->time.end_ps = INT64_MAX;
        thread->region_count += open->is_region;
        return 0;
    case ROLE_REGION_STOP:
        return thread->region_count
                   ? close_region(trace, thread, sample->time.start_ps, &open->node)
                   : 0;
    default:
        return 0;
    }
}

/* An asynchronous event is neither a parent nor a child. */
HOT int walk(struct threads *threads, struct thread *thread, const struct linked_event *event)
{
    struct trace *trace = threads->trace;
    const struct link_sample *sample = event->sample;
    struct buffer *stack = &thread->nesting.stack;
    const struct open_event *found =
        sample->is_async ? NULL : nesting_parent(stack, sizeof *found, sample->time);
    struct open_event parent = found ? *found : (struct open_event){0};
    size_t depth_bytes = stack->size;
    struct open_event *open = nesting_push(stack, sizeof *open);
    if (!open)
        return -1;
    thread->latest_end_ps = MAX(thread->latest_end_ps, sample->time.end_ps);
    *open = (struct open_event){
        .time = sample->time,
        .node = linked_node(trace, thread, sample, &parent),
        .call = parent.call,
        .is_in_call = parent.is_in_call,
        .is_in_marker = parent.is_in_marker,
        .is_work = sample->activity && sample->role != ROLE_REGION_START,
    };
    if (sample->role && follow_role(trace, thread, event, open))
        return -1;
    node_id node = open->node;
    if (sample->is_async || sample->role == ROLE_REGION_STOP)
        stack->size = MIN(stack->size, depth_bytes);
    if (pass_on(threads, event, node) ||
        (sample->is_thunk_end && sample->links.consumes && thunks_add_end(trace, sample)))
        return -1;
    if (sample->role == ROLE_PROGRAM_OP)
        return 0;
    /* `covers` cannot tell this if a sibling of another node came in between. */
    bool is_covered = parent.is_work && parent.node == node && sample->activity == ACTIVITY_HOST;
    return is_covered && !trace->options.keeps_names
               ? 0
               : add_work(trace, thread, sample->time, event->origin, sample->activity, node);
}

static int walk_held(void *threads, void *thread, void *event)
{
    struct held_event *held = event;
    held->event.sample = &held->sample;
    return walk(threads, thread, &held->event);
}

/* Tasks that were under way when the capture stopped end with their thread's last event. */
static int end_thread(void *threads, void *state)
{
    struct thread *thread = state;
    node_id node;
    while (thread->region_count)
        if (close_region(((struct threads *)threads)->trace, thread, thread->latest_end_ps, &node))
            return -1;
    return 0;
}

struct threads *threads_new(struct trace *trace, struct launches *launches)
{
    static const struct nesting_walker walker = {.thread_bytes = sizeof(struct thread),
                                                 .event_bytes = sizeof(struct held_event),
                                                 .walk = walk_held,
                                                 .end_thread = end_thread};
    struct threads *threads = memory_zeroed(1, sizeof *threads);
    if (threads)
        *threads = (struct threads){
            .trace = trace, .launches = launches, .nesting = nesting_new(&walker, threads)};
    if (threads && threads->nesting)
        return threads;
    free(threads);
    return NULL;
}

void threads_free(struct threads *threads)
{
    if (threads)
        nesting_free(threads->nesting);
    free(threads);
}

int threads_begin_line(struct threads *threads, const struct xline *line)
{
    threads->is_ordered = line->is_ordered;
    threads->current = nesting_begin_line(threads->nesting, line);
    return threads->current ? 0 : -1;
}

int threads_add(struct threads *threads, const struct linked_event *event)
{
    if (event->group)
        return add_grouped(threads, event);
    if (threads->is_ordered)
        return walk(threads, threads->current, event);
    return nesting_hold(threads->nesting,
                        &(struct held_event){.sample = *event->sample, .event = *event});
}

int threads_finish(struct threads *threads)
{
    return nesting_finish(threads->nesting);
}
