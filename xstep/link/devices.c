#include "xstep/link/devices.h"

static node_id kernel_node(struct trace *trace, const struct link_sample *sample)
{
    if (sample->group != NO_ID)
        return trace_group_node(trace, sample->group);
    if (!sample->has_correlation)
        return sample->role ? graph_add(&trace->graph, 0, 0) : 0;
    return launches_kernel_node(&trace->launches, &trace->graph, sample->correlation_id,
                                trace->expects_marked_steps);
}

static int add_gpu_event(struct trace *trace, const struct arrival *arrival)
{
    const struct link_sample *sample = arrival->sample;
    node_id node = kernel_node(trace, sample);
    if (node)
        node_add_work(&trace->graph.nodes.items[node], sample->time, WORK_DEVICE, 1);
    trace->lacks_fragments |= sample->role && trace->expects_marked_steps;
    if (sample->role && !trace->expects_marked_steps && !trace_add_fragment(trace, arrival, node))
        return -1;
    if (trace->keeps_owners)
        trace_add_owner(trace, arrival->number, node);
    return sample->time.start_ps < sample->time.end_ps
               ? trace_add_span(trace, sample->time, arrival->origin, sample->activity, node)
               : 0;
}

/* On a GPU this line only restates the groups of the kernels, but it may be all that names them. */
static int add_gpu_step(struct trace *trace, const struct link_sample *sample, struct xchunk *chunk)
{
    if (sample->group == NO_ID)
        return 0;
    return ARRAY_ADD(&trace->markers,
                     (struct root){.time = sample->time,
                                   .name = trace_compose_title(trace, sample, chunk),
                                   .node = trace_group_node(trace, sample->group),
                                   .role = ROLE_DEVICE_MARKER});
}

/* A TPU's clock drifts from the host's, by seconds at worst. Its ops must stay within their steps,
 * so they start by its clock only if those do. Their length is always its own. */
static struct window tpu_time(const struct traced_device *device, const struct link_sample *sample)
{
    if (!sample->has_device_time)
        return sample->time;
    return device->uses_own_clock
               ? sample->device_time
               : window_at(sample->time.start_ps, window_length_ps(sample->device_time));
}

static int add_tpu_op(struct trace *trace, struct traced_device *device,
                      const struct arrival *arrival)
{
    const struct link_sample *sample = arrival->sample;
    struct window time = tpu_time(device, sample);
    if (sample->role &&
        ARRAY_ADD(&device->async_ops,
                  (struct async_op){time, arrival->origin, sample->role == ROLE_ASYNC_DONE}))
        return -1;
    return time.start_ps < time.end_ps
               ? trace_add_span(trace, time, arrival->origin, sample->activity, 0)
               : 0;
}

static int add_frame(struct trace *trace, struct traced_device *device,
                     const struct arrival *arrival, struct xchunk *chunk)
{
    struct link_sample sample = *arrival->sample;
    bool is_module = chunk->line->kind == XLINE_MODULES;
    if (!device->has_ops)
        device->uses_own_clock |= sample.has_device_time;
    node_id source = sample.consumes ? graph_consume(&trace->graph, sample.consumes, NULL) : 0;
    struct frame frame = {
        .time = tpu_time(device, &sample),
        .recorded_time = sample.time,
        .name =
            is_module ? trace_name_of(trace, &sample) : trace_compose_title(trace, &sample, chunk),
        .node = graph_add(&trace->graph, source, 0),
        .group = sample.group,
    };
    if (is_module && device->kind == XPLANE_TPU) {
        sample.time = frame.time;
        sample.value = hash_bytes(text_of(frame.name));
        struct run_fragment *fragment = trace_add_fragment(
            trace,
            &(struct arrival){.sample = &sample, .origin = arrival->origin, .title = frame.name},
            frame.node);
        if (!fragment)
            return -1;
        fragment->tells_run = true;
        fragment->identity = frame.node;
    }
    return ARRAY_ADD(is_module ? &device->modules : &device->steps, frame);
}

int devices_add(struct trace *trace, const struct arrival *arrival, struct xchunk *chunk)
{
    struct traced_device *device = &trace->devices.items[trace->device];
    if (chunk->line->kind != XLINE_WORK)
        return device->kind == XPLANE_GPU ? add_gpu_step(trace, arrival->sample, chunk)
                                          : add_frame(trace, device, arrival, chunk);
    device->has_ops = true;
    device->does_compute |= arrival->sample->activity == ACTIVITY_COMPUTE;
    return device->kind == XPLANE_GPU ? add_gpu_event(trace, arrival)
                                      : add_tpu_op(trace, device, arrival);
}

static int compare_frames(const void *first, const void *second)
{
    const struct frame *a = first, *b = second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a->node, b->node);
}

/* A TPU numbers its own groups, which mean something only where the host has groups too. */
static void link_frames(struct trace *trace, frame_list *frames)
{
    ARRAY_SORT(frames, compare_frames);
    ARRAY_EACH (frame, frames)
        if (frame->group != NO_ID && trace->groups.count)
            graph_link(&trace->graph, trace_group_node(trace, frame->group), frame->node);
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

int devices_finish(struct trace *trace)
{
    ARRAY_EACH (device, &trace->devices) {
        link_frames(trace, &device->steps);
        link_frames(trace, &device->modules);
        if (add_flights(trace, device))
            return -1;
    }
    return 0;
}
