#include "xstep/link/devices.h"
#include "xstep/link/threads.h"
#include "xstep/link/title.h"

/* What was last worked out for one event metadata of the current plane. */
struct metadata_notes {
    interned name, title;
    uint32_t origin, line_origin;
};

int trace_begin(struct trace *trace, const struct xcapture *capture)
{
    trace->capture = capture;
    trace->programs = DICT(struct traced_program);
    trace->chunks = DICT(uint64_t);
    trace->origin_numbers = DICT(uint32_t);
    trace->sampler.keeps_all = trace->keeps_names || trace->keeps_owners;
    trace->threads = threads_new(trace);
    return trace->threads && ARRAY_PUSH(&trace->devices) && ARRAY_PUSH(&trace->origins) ? 0 : -1;
}

bool trace_reads_plane(const struct xplane *plane)
{
    return plane->kind == XPLANE_HOST || plane->kind == XPLANE_GPU || plane->kind == XPLANE_TPU ||
           plane->kind == XPLANE_SPARSE_CORE;
}

bool trace_reads_line(const struct xline *line)
{
    return line->kind == XLINE_WORK || line->kind == XLINE_STEPS ||
           (line->kind == XLINE_MODULES && line->plane->kind != XPLANE_GPU);
}

/* Hosts mostly come first. If theirs has marked steps, a kernel only has to share the step of its
 * launch, and needs no memory of its own. */
static int meet_first_gpu(struct trace *trace)
{
    trace->saw_gpu = true;
    if (threads_release(trace->threads))
        return -1;
    trace->expects_marked_steps = trace->markers.count && !trace->is_careful;
    return launches_sort(&trace->launches);
}

int trace_begin_plane(struct trace *trace, const struct xplane *plane)
{
    interned name = intern(&trace->names, plane->name);
    if (plane->kind == XPLANE_GPU && !trace->saw_gpu && meet_first_gpu(trace))
        return -1;
    trace->device = 0;
    if (plane->kind != XPLANE_HOST) {
        uint32_t *number = dict_put(&trace->origin_numbers, STR_OF(name), NULL);
        struct traced_device device = {
            .name = name, .kind = plane->kind, .ordinal = plane->ordinal};
        if (!number || (!*number && ARRAY_ADD(&trace->devices, device)))
            return -1;
        trace->device = *number = *number ? *number : (uint32_t)trace->devices.count - 1;
    }
    free(trace->notes);
    trace->notes = memory_zeroed(plane->events.count, sizeof *trace->notes);
    return sampler_begin_plane(&trace->sampler, plane);
}

/* 0 on failure. */
static uint32_t origin_number(struct trace *trace, struct origin origin)
{
    const interned key[] = {origin.plane, origin.line, origin.name};
    uint32_t *number = dict_put(&trace->origin_numbers, STR_OF(key), NULL);
    if (!number || *number)
        return number ? *number : 0;
    if (trace->origins.count >> (32 - ACTIVITY_BITS)) {
        failure_set(STATUS_BAD_INPUT, "the capture passes the limit of 134 million event names");
        return 0;
    }
    return *number = ARRAY_ADD(&trace->origins, origin) ? 0 : (uint32_t)trace->origins.count - 1;
}

int trace_begin_line(struct trace *trace, const struct xline *line)
{
    struct origin origin = {trace->device, intern(&trace->names, line->plane->name),
                            intern(&trace->names, line->display_name), NULL};
    trace->line_origin = origin_number(trace, origin);
    if (!trace->line_origin)
        return -1;
    return trace->device ? 0 : threads_enter(trace->threads, origin.plane, line->id);
}

node_id trace_group_node(struct trace *trace, uint64_t group)
{
    bool is_new;
    if (trace->last_group_node && group == trace->last_group)
        return trace->last_group_node;
    node_id node = graph_consume(&trace->graph, link_key_of(LINK_GROUP, group), &is_new);
    if (is_new && ARRAY_ADD(&trace->groups, (struct event_group){group, node}))
        return 0;
    trace->last_group = group;
    return trace->last_group_node = node;
}

void trace_add_owner(struct trace *trace, uint64_t number, node_id node)
{
    struct ownership *last =
        trace->owners.count ? &trace->owners.items[trace->owners.count - 1] : NULL;
    if (last && last->node == node && last->first + last->count == number &&
        last->count < UINT32_MAX)
        last->count++;
    else if (node && (last = ARRAY_PUSH(&trace->owners)))
        *last = (struct ownership){number, 1, node};
}

struct traced_program *trace_program(struct trace *trace, uint64_t key, interned name)
{
    bool is_new;
    if (trace->last_program && str_equal(*dict_key(trace->last_program), STR_OF(key)))
        return trace->last_program;
    struct traced_program *program = dict_put(&trace->programs, STR_OF(key), &is_new);
    if (program && is_new)
        *program = (struct traced_program){name, 0, (uint32_t)trace->programs.values.count - 1};
    return trace->last_program = program;
}

struct run_fragment *trace_add_fragment(struct trace *trace, const struct arrival *arrival,
                                        node_id node)
{
    const struct link_sample *sample = arrival->sample;
    struct traced_program *program = trace_program(trace, sample->value, arrival->title);
    struct run_fragment *fragment = program ? ARRAY_PUSH(&trace->fragments) : NULL;
    if (!fragment)
        return NULL;
    program->time_ps += window_length_ps(sample->time);
    *fragment = (struct run_fragment){
        .time = sample->time,
        .node = node,
        .program = program->index,
        .identity = sample->run ? graph_consume(&trace->graph, sample->run, NULL) : sample->op_hash,
        .device = trace->origins.items[arrival->origin].device,
        .tells_run = sample->run != 0,
    };
    return fragment;
}

interned trace_name_of(struct trace *trace, const struct link_sample *sample)
{
    struct metadata_notes *notes = &trace->notes[sample->position];
    const struct xevent_metadata *metadata = &trace->sampler.plane->events.items[sample->position];
    bool is_tpu = trace->device && trace->sampler.plane->kind != XPLANE_GPU;
    if (!notes->name)
        notes->name =
            intern(&trace->names, is_tpu ? xevent_display_name(metadata) : metadata->name);
    return notes->name;
}

static uint32_t named_origin(struct trace *trace, const struct link_sample *sample)
{
    struct metadata_notes *notes = &trace->notes[sample->position];
    if (notes->line_origin != trace->line_origin) {
        struct origin origin = trace->origins.items[trace->line_origin];
        origin.name = sample->role == ROLE_REGION_START
                          ? intern(&trace->names, STR("ThreadpoolListener::Region"))
                          : trace_name_of(trace, sample);
        notes->origin = origin_number(trace, origin);
        notes->line_origin = trace->line_origin;
    }
    return notes->origin;
}

interned trace_compose_title(struct trace *trace, const struct link_sample *sample,
                             struct xchunk *chunk)
{
    trace->text.size = 0;
    title_print(&trace->text, sample, chunk);
    return intern(&trace->names, buffer_view(&trace->text));
}

static interned title_of(struct trace *trace, const struct link_sample *sample,
                         struct xchunk *chunk)
{
    struct metadata_notes *notes = &trace->notes[sample->position];
    if (sample->role == ROLE_MARKER || sample->role == ROLE_GROUP_MARKER)
        return trace_compose_title(trace, sample, chunk);
    if (sample->role == ROLE_FUNCTION || sample->role == ROLE_DISPATCH)
        return notes->title =
                   notes->title ? notes->title : trace_compose_title(trace, sample, chunk);
    struct traced_program *program =
        sample->role == ROLE_PROGRAM_OP ? trace_program(trace, sample->value, NULL) : NULL;
    if (program && !program->name)
        program->name = trace_compose_title(trace, sample, chunk);
    return NULL;
}

int trace_commit(struct trace *trace, struct xchunk *chunk)
{
    const struct link_sample *samples = (const struct link_sample *)chunk->output.data;
    if (trace->keeps_owners && chunk->line->kind == XLINE_WORK) {
        struct chunk_key key = chunk_key(chunk);
        uint64_t *first = dict_put(&trace->chunks, STR_OF(key), NULL);
        if (!first)
            return -1;
        *first = trace->event_count;
    }
    for (size_t i = 0, count = chunk->output.size / sizeof *samples; i < count; i++) {
        const struct link_sample *sample = &samples[i],
                                 *later = &samples[MIN(i + LOOK_AHEAD, count - 1)];
        graph_expect(&trace->graph, later->consumes);
        if (later->role == ROLE_EXECUTOR)
            graph_expect(&trace->graph, executor_key(later));
        struct arrival arrival = {.sample = sample,
                                  .number = trace->event_count + sample->number,
                                  .origin = trace->line_origin};
        if (trace->keeps_names && !(arrival.origin = named_origin(trace, sample)))
            return -1;
        if (sample->role)
            arrival.title = title_of(trace, sample, chunk);
        if (trace->device ? devices_add(trace, &arrival, chunk)
                          : threads_add(trace->threads, &arrival))
            return -1;
    }
    trace->event_count += chunk->event_count;
    return memory_check();
}

bool windows_hold(const struct window *windows, size_t count, struct window time)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(windows[middle].start_ps <= time.start_ps ? &low : &high) = middle;
    }
    return count && window_contains(windows[low], time);
}

int trace_end(struct trace *trace)
{
    if (threads_finish(trace->threads) || launches_close(&trace->launches, &trace->graph) ||
        devices_finish(trace))
        return -1;
    ARRAY_EACH (fragment, &trace->fragments)
        if (!fragment->device &&
            trace_add_span(trace, fragment->time, 0, ACTIVITY_CPU_RUN, fragment->node))
            return -1;
    return graph_close(&trace->graph);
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
    dict_free(&trace->names);
    dict_free(&trace->programs);
    dict_free(&trace->chunks);
    dict_free(&trace->origin_numbers);
    graph_free(&trace->graph);
    launches_free(&trace->launches);
    span_sorter_free(&trace->spans);
    sampler_free(&trace->sampler);
    threads_free(trace->threads);
    buffer_free(&trace->text);
    free(trace->notes);
    *trace = (struct trace){.keeps_names = trace->keeps_names, .keeps_owners = trace->keeps_owners};
}
