#include "xstep/link/devices.h"

/* Some plugins link no kernel to its launch. Each kernel then has to go by its time. */
static node_id unlinked_node(struct trace *trace, const struct linked_event *event)
{
    bool goes_by_time = !event->program && !trace->health.highest_answered_id &&
                        !trace->health.line.highest_id && !trace->groups.count;
    node_id node = event->program || goes_by_time ? graph_add(&trace->graph, 0, 0) : 0;
    return node && goes_by_time && ARRAY_ADD(&trace->unlinked_kernels, node) ? 0 : node;
}

static node_id kernel_node(struct device_linker *linker, const struct linked_event *event)
{
    struct link_graph *graph = &linker->trace->graph;
    if (event->group)
        return event->group;
    if (event->sample->correlation_id == NO_ID)
        return unlinked_node(linker->trace, event);
    return launches_kernel_node(linker->launches, graph, event->sample->correlation_id,
                                linker->expects_markers);
}

static int add_kernel_fragment(struct device_linker *linker, const struct linked_event *event,
                               node_id node)
{
    struct trace *trace = linker->trace;
    const struct link_sample *sample = event->sample;
    trace->lacks_fragments |= linker->expects_markers;
    if (linker->expects_markers)
        return 0;
    return trace_add_fragment(
        trace, event->program,
        (struct run_fragment){.time = sample->time,
                              .node = node,
                              .run =
                                  sample->run ? graph_consume(&trace->graph, sample->run, NULL) : 0,
                              .op_hash = sample->op_hash,
                              .device = linker->number});
}

static int add_gpu_event(struct device_linker *linker, const struct linked_event *event)
{
    struct trace *trace = linker->trace;
    const struct link_sample *sample = event->sample;
    node_id node = kernel_node(linker, event);
    if (node)
        node_add_work(&trace->graph.nodes.items[node], sample->time, WORK_DEVICE, 1);
    if (event->program && add_kernel_fragment(linker, event, node))
        return -1;
    if (trace->options.keeps_owners)
        trace_add_owner(trace, event->number, node);
    return sample->time.start_ps < sample->time.end_ps
               ? trace_add_span(trace, sample->time, event->origin, sample->activity, node)
               : 0;
}

/* A GPU's Steps line only restates the groups of the kernels, but it may be all that names them. */
static int add_gpu_step(struct trace *trace, const struct linked_event *event)
{
    struct marker marker = {.time = event->sample->time,
                            .name = event->title,
                            .node = event->group,
                            .is_of_group = true,
                            .is_on_device = true};
    return event->group ? ARRAY_ADD(&trace->markers, marker) : 0;
}

/* A TPU's clock drifts from the host's, by seconds at worst. Ops must stay within their frames,
 * so an op starts by the TPU's clock only if the frames do. Its length is always by that clock. */
static struct window tpu_time(const struct traced_device *device, const struct link_sample *sample)
{
    if (!sample->has_device_time)
        return sample->time;
    return device->uses_own_clock
               ? sample->device_time
               : window_at(sample->time.start_ps, window_length_ps(sample->device_time));
}

static int add_tpu_op(struct trace *trace, struct traced_device *device,
                      const struct linked_event *event)
{
    const struct link_sample *sample = event->sample;
    struct window time = tpu_time(device, sample);
    if (sample->role &&
        ARRAY_ADD(&device->async_ops,
                  (struct async_op){time, event->origin, sample->role == ROLE_ASYNC_DONE}))
        return -1;
    return time.start_ps < time.end_ps
               ? trace_add_span(trace, time, event->origin, sample->activity, 0)
               : 0;
}

static int add_frame(struct device_linker *linker, bool is_module, const struct linked_event *event)
{
    struct trace *trace = linker->trace;
    struct traced_device *device = &trace->devices.items[linker->number];
    const struct link_sample *sample = event->sample;
    if (!device->has_ops)
        device->uses_own_clock |= sample->has_device_time;
    node_id source =
        sample->links.consumes ? graph_consume(&trace->graph, sample->links.consumes, NULL) : 0;
    struct frame frame = {
        .time = tpu_time(device, sample),
        .recorded_time = sample->time,
        .name = event->title,
        .node = graph_add(&trace->graph, source, 0),
        .group_id = sample->group_id,
    };
    if (is_module && device->kind == XPLANE_TPU) {
        struct traced_program *program = trace_program(trace, hash_bytes(text_of(frame.name)));
        struct run_fragment run = {
            .time = frame.time, .node = frame.node, .run = frame.node, .device = linker->number};
        if (!program || trace_add_fragment(trace, program, run))
            return -1;
        program->name = frame.name;
    }
    return ARRAY_ADD(is_module ? &device->modules : &device->steps, frame);
}

int devices_add(struct device_linker *linker, enum xline_kind line,
                const struct linked_event *event)
{
    struct traced_device *device = &linker->trace->devices.items[linker->number];
    if (line != XLINE_WORK)
        return device->kind == XPLANE_GPU ? add_gpu_step(linker->trace, event)
                                          : add_frame(linker, line == XLINE_MODULES, event);
    device->has_ops = true;
    health_add_work(&linker->trace->health, event->sample->time, event->sample->correlation_id,
                    event->sample->is_copy);
    device->does_compute |= event->sample->activity == ACTIVITY_COMPUTE;
    return device->kind == XPLANE_GPU ? add_gpu_event(linker, event)
                                      : add_tpu_op(linker->trace, device, event);
}

static int compare_frames(const void *first, const void *second)
{
    const struct frame *a = first, *b = second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a->node, b->node);
}

static void link_frames(struct trace *trace, frame_list *frames)
{
    ARRAY_SORT(frames, compare_frames);
    ARRAY_EACH (frame, frames)
        if (frame->group_id != NO_ID && trace->groups.count)
            graph_link(&trace->graph, trace_group_node(trace, frame->group_id), frame->node);
}

static int compare_async_ops(const void *first, const void *second)
{
    const struct async_op *a = first, *b = second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a->is_done, b->is_done);
}

/* Which start goes with which done does not change the time in which any is in flight. */
static int add_flights(struct trace *trace, struct traced_device *device)
{
    struct async_op *starts = device->async_ops.items; /* a stack, over the ops that are used up */
    size_t start_count = 0;
    ARRAY_SORT(&device->async_ops, compare_async_ops);
    ARRAY_EACH (op, &device->async_ops) {
        if (!op->is_done) {
            starts[start_count++] = *op;
        } else if (start_count) {
            struct window flight = {starts[--start_count].time.end_ps, op->time.start_ps};
            if (flight.start_ps < flight.end_ps &&
                trace_add_span(trace, flight, op->origin, ACTIVITY_IN_FLIGHT, 0))
                return -1;
        }
    }
    return 0;
}

static int compare_marker_starts(const void *first, const void *second)
{
    return COMPARE(((const struct marker *)first)->time.start_ps,
                   ((const struct marker *)second)->time.start_ps);
}

/* A kernel goes to the last marker that began before it. */
static void link_by_time(struct trace *trace)
{
    const struct marker *markers = trace->markers.items;
    if (!trace->unlinked_kernels.count || trace->health.highest_answered_id || trace->groups.count)
        return;
    ARRAY_SORT(&trace->markers, compare_marker_starts);
    ARRAY_EACH (node, &trace->unlinked_kernels) {
        size_t begun =
            ARRAY_COUNT_BEGUN(&trace->markers, trace->graph.nodes.items[*node].time.start_ps);
        graph_link(&trace->graph, begun ? markers[begun - 1].node : 0, *node);
    }
}

int devices_finish(struct trace *trace)
{
    link_by_time(trace);
    ARRAY_EACH (device, &trace->devices) {
        link_frames(trace, &device->steps);
        link_frames(trace, &device->modules);
        if (add_flights(trace, device))
            return -1;
    }
    return 0;
}
