#include "xstep/link/trace.h"

node_id trace_group_node(struct trace *trace, uint64_t group_id)
{
    bool is_new;
    node_id node = graph_consume(&trace->graph, link_key_of(LINK_GROUP, group_id), &is_new);
    return is_new && ARRAY_ADD(&trace->groups, (struct event_group){.id = group_id, .node = node})
               ? 0
               : node;
}

void trace_add_owner(struct trace *trace, uint64_t event_number, node_id node)
{
    struct ownership *last =
        trace->owners.count ? &trace->owners.items[trace->owners.count - 1] : NULL;
    if (last && last->node == node && last->first + last->count == event_number &&
        last->count < UINT32_MAX)
        last->count++;
    else if (node && (last = ARRAY_PUSH(&trace->owners)))
        *last = (struct ownership){.first = event_number, .count = 1, .node = node};
}

struct traced_program *trace_program(struct trace *trace, uint64_t key)
{
    bool is_new;
    struct traced_program *program = dict_put(&trace->programs, STR_OF(key), &is_new);
    if (program && is_new)
        program->index = (uint32_t)trace->programs.values.count - 1;
    return program;
}

int trace_add_fragment(struct trace *trace, struct traced_program *program,
                       struct run_fragment fragment)
{
    program->time_ps += window_length_ps(fragment.time);
    fragment.program = program->index;
    return ARRAY_ADD(&trace->fragments, fragment);
}

int marker_compare(const void *first, const void *second)
{
    const struct marker *a = first, *b = second;
    if (a->level != b->level)
        return COMPARE(b->level, a->level);
    if (a->time.start_ps != b->time.start_ps)
        return COMPARE(a->time.start_ps, b->time.start_ps);
    return a->time.end_ps != b->time.end_ps ? COMPARE(b->time.end_ps, a->time.end_ps)
                                            : COMPARE(a->node, b->node);
}

void trace_clear(struct trace *trace)
{
    ARRAY_EACH (device, &trace->devices) {
        ARRAY_FREE(&device->steps);
        ARRAY_FREE(&device->modules);
        ARRAY_FREE(&device->async_ops);
    }
    ARRAY_FREE(&trace->devices);
    ARRAY_FREE(&trace->origins);
    ARRAY_FREE(&trace->markers);
    ARRAY_FREE(&trace->calls);
    ARRAY_FREE(&trace->groups);
    ARRAY_FREE(&trace->iterations);
    ARRAY_FREE(&trace->dataset_calls);
    ARRAY_FREE(&trace->fed_iterations);
    ARRAY_FREE(&trace->fragments);
    ARRAY_FREE(&trace->owners);
    ARRAY_FREE(&trace->unlinked_kernels);
    dict_free(&trace->names);
    dict_free(&trace->programs);
    dict_free(&trace->chunks);
    dict_free(&trace->async_thunks);

    graph_free(&trace->graph);
    health_free(&trace->health);

    span_sorter_free(&trace->spans);
    *trace = (struct trace){.options = trace->options};
}
