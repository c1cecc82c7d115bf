#include "xstep/link/linker.h"

#include "common/capture/visitor.h"
#include "common/model/event/title.h"
#include "xstep/link/devices.h"
#include "xstep/link/opcodes.h"
#include "xstep/link/threads.h"
#include "xstep/link/thunks.h"

/* What was last worked out for one event metadata of the current plane. */
struct metadata_cache {
    interned name;
    uint32_t origin, line_origin;
    uint32_t op_hash; /* with `program`, the instruction that the origin is for */
    uint64_t program;
};

struct linker {
    struct link_sampler sampler; /* read by many threads */
    struct metadata_cache *cache;

    struct trace *trace;
    struct threads *threads;
    struct device_linker devices;
    struct dict origin_numbers, device_numbers; /* of uint32_t */
    struct dict instruction_origins;            /* of uint32_t, for the current plane */
    struct opcode_queries opcodes;
    struct buffer text;
    uint32_t line_origin;
    bool saw_gpu;
    struct event_group last_group;
    struct traced_program *last_program;
};

struct linker *linker_new(struct trace *trace, const struct xcapture *capture)
{
    struct linker *linker = memory_zeroed(1, sizeof *linker);
    if (!linker)
        return NULL;
    trace->capture = capture;
    health_begin_capture(&trace->health, capture);
    trace->programs = DICT(struct traced_program);
    trace->chunks = DICT(uint64_t);
    *linker = (struct linker){
        .sampler = {.has_device = xcapture_has_device(capture),
                    .keeps_all = trace->options.keeps_names || trace->options.keeps_owners},
        .trace = trace,
        .devices = {.trace = trace, .launches = launches_new()},
        .origin_numbers = DICT(uint32_t),
        .device_numbers = DICT(uint32_t),
        .instruction_origins = DICT(uint32_t),
    };
    linker->threads = threads_new(trace, linker->devices.launches);
    if (linker->threads && linker->devices.launches && ARRAY_PUSH(&trace->devices) &&
        ARRAY_PUSH(&trace->origins))
        return linker;
    linker_free(linker);
    return NULL;
}

void linker_free(struct linker *linker)
{
    if (!linker)
        return;
    link_sampler_free(&linker->sampler);
    free(linker->cache);
    threads_free(linker->threads);
    launches_free(linker->devices.launches);
    dict_free(&linker->origin_numbers);
    dict_free(&linker->device_numbers);
    dict_free(&linker->instruction_origins);
    opcodes_free(&linker->opcodes);
    buffer_free(&linker->text);
    free(linker);
}

bool linker_wants_plane(const struct xplane *plane)
{
    return plane->kind == XPLANE_HOST || xplane_kind_is_device(plane->kind) ||
           health_wants_plane(plane);
}

bool linker_wants_line(const struct linker *linker, const struct xline *line)
{
    return health_wants_line(&linker->trace->health, line) || line->kind == XLINE_WORK ||
           line->kind == XLINE_STEPS ||
           (line->kind == XLINE_MODULES && line->plane->kind != XPLANE_GPU);
}

static int enter_device(struct linker *linker, const struct xplane *plane)
{
    struct trace *trace = linker->trace;
    struct traced_device device = {
        .name = intern(&trace->names, plane->name), .kind = plane->kind, .ordinal = plane->ordinal};
    uint32_t *number = dict_put(&linker->device_numbers, plane->name, NULL);
    if (!number || (!*number && ARRAY_ADD(&trace->devices, device)))
        return -1;
    linker->devices.number = *number = *number ? *number : (uint32_t)trace->devices.count - 1;

    /* The host's plane mostly comes first. If it has markers, a kernel only has to share the step
     * of its launch, and needs no memory of its own. */
    if (plane->kind == XPLANE_GPU && !linker->saw_gpu)
        linker->devices.expects_markers = trace->markers.count && !trace->options.keeps_all_work;
    linker->saw_gpu |= plane->kind == XPLANE_GPU;
    return 0;
}

int linker_begin_plane(struct linker *linker, const struct xplane *plane)
{
    health_end_line(&linker->trace->health);
    if (health_begin_plane(&linker->trace->health, plane))
        return -1;
    if (health_wants_plane(plane))
        return XVISIT_SKIP;
    linker->devices.number = 0;
    if ((!plane->continues && threads_finish(linker->threads)) ||
        (plane->kind != XPLANE_HOST && enter_device(linker, plane)))
        return -1;
    dict_free(&linker->instruction_origins);
    free(linker->cache);
    linker->cache = memory_zeroed(plane->events.count, sizeof *linker->cache);
    return linker->cache ? link_sampler_begin_plane(&linker->sampler, plane) : -1;
}

/* These return 0 on failure. */
static uint32_t add_origin(struct trace *trace, struct origin origin)
{
    if (trace->origins.count >> (32 - ACTIVITY_BITS)) {
        failure_set(STATUS_BAD_INPUT, "the capture passes the limit of 134 million event names");
        return 0;
    }
    return ARRAY_ADD(&trace->origins, origin) ? 0 : (uint32_t)trace->origins.count - 1;
}

static uint32_t origin_number(struct linker *linker, struct origin origin)
{
    const interned key[] = {origin.plane, origin.line, origin.name};
    uint32_t *number = dict_put(&linker->origin_numbers, STR_OF(key), NULL);
    if (number && !*number)
        *number = add_origin(linker->trace, origin);
    return number ? *number : 0;
}

int linker_begin_line(struct linker *linker, const struct xline *line)
{
    struct dict *names = &linker->trace->names;
    health_end_line(&linker->trace->health);
    linker->line_origin =
        origin_number(linker, (struct origin){.device = linker->devices.number,
                                              .plane = intern(names, line->plane->name),
                                              .line = intern(names, line->display_name)});
    if (!linker->line_origin)
        return -1;
    return linker->devices.number ? 0 : threads_begin_line(linker->threads, line);
}

int linker_decode(const struct linker *linker, struct xchunk *chunk)
{
    return chunk->line->kind == XLINE_OTHER ? 0 : link_samples_decode(&linker->sampler, chunk);
}

static interned name_of(struct linker *linker, const struct link_sample *sample)
{
    struct metadata_cache *cache = &linker->cache[sample->position];
    const struct xevent_metadata *metadata = &linker->sampler.plane->events.items[sample->position];
    bool is_tpu = linker->devices.number && linker->sampler.plane->kind != XPLANE_GPU;
    if (!cache->name)
        cache->name =
            intern(&linker->trace->names, is_tpu ? xevent_display_name(metadata) : metadata->name);
    return cache->name;
}

static uint32_t named_origin(struct linker *linker, const struct link_sample *sample)
{
    struct metadata_cache *cache = &linker->cache[sample->position];
    if (cache->line_origin != linker->line_origin || cache->op_hash) {
        struct origin origin = linker->trace->origins.items[linker->line_origin];
        origin.name = sample->role == ROLE_REGION_START
                          ? intern(&linker->trace->names, STR(REGION_NAME))
                          : name_of(linker, sample);
        cache->origin = origin_number(linker, origin);
        cache->line_origin = linker->line_origin;
        cache->op_hash = 0;
    }
    return cache->origin;
}

static uint32_t add_instruction_origin(struct linker *linker, struct xchunk *chunk,
                                       const struct link_sample *sample)
{
    struct trace *trace = linker->trace;
    struct origin origin = trace->origins.items[linker->line_origin];
    struct xevent event;
    struct event_stats stats;
    event_read_at(chunk, sample->offset, &event, &stats, XSTAT_BIT(XSTAT_HLO_OP));
    origin.name = name_of(linker, sample);
    origin.named_activity = sample->activity;
    origin.instruction = instruction_query(
        origin.device, intern(&trace->names, hlo_op_instruction(stat_text(&stats, XSTAT_HLO_OP))),
        origin.name);
    uint32_t number = add_origin(trace, origin);
    return number && !opcodes_ask(&linker->opcodes, sample->program, number) ? number : 0;
}

/* The lines of a plane share these origins, unless the lines' names are wanted. */
static uint32_t instruction_origin(struct linker *linker, struct xchunk *chunk,
                                   const struct link_sample *sample)
{
    struct metadata_cache *cache = &linker->cache[sample->position];
    uint32_t line = linker->trace->options.keeps_names ? linker->line_origin : UINT32_MAX;
    if (cache->line_origin == line && cache->op_hash == sample->op_hash &&
        cache->program == sample->program)
        return cache->origin;
    const uint64_t key[] = {sample->program, line, sample->position, sample->op_hash};
    uint32_t *number = dict_put(&linker->instruction_origins, STR_OF(key), NULL);
    if (!number)
        return 0;
    cache->line_origin = line;
    cache->op_hash = sample->op_hash;
    cache->program = sample->program;
    return cache->origin = *number =
               *number ? *number : add_instruction_origin(linker, chunk, sample);
}

static interned compose(struct linker *linker, struct xchunk *chunk,
                        const struct link_sample *sample,
                        void (*print)(struct buffer *, const struct xevent *))
{
    struct xevent event;
    xchunk_peek_at(chunk, sample->offset, &event);
    xevent_open(&event);
    linker->text.size = 0;
    print(&linker->text, &event);
    return intern(&linker->trace->names, buffer_view(&linker->text));
}

static struct traced_program *program_of(struct linker *linker, struct xchunk *chunk,
                                         const struct link_sample *sample)
{
    struct traced_program *program = linker->last_program;
    if (program && str_equal(*dict_key(program), STR_OF(sample->program)))
        return program;
    program = trace_program(linker->trace, sample->program);
    if (program && !program->name)
        program->name = compose(linker, chunk, sample, title_print_program);
    return linker->last_program = program;
}

static node_id group_of(struct linker *linker, uint64_t group_id)
{
    if (!linker->last_group.node || linker->last_group.id != group_id)
        linker->last_group =
            (struct event_group){.id = group_id, .node = trace_group_node(linker->trace, group_id)};
    return linker->last_group.node;
}

HOT int look_up(struct linker *linker, struct xchunk *chunk, struct linked_event *event)
{
    const struct link_sample *sample = event->sample;
    enum xline_kind line = chunk->line->kind;
    if (sample->is_in_program)
        event->origin = instruction_origin(linker, chunk, sample);
    else if (linker->trace->options.keeps_names)
        event->origin = named_origin(linker, sample);
    if (!event->origin)
        return -1;
    /* A TPU numbers its own groups, which mean something only if the host has groups too. */
    if (sample->group_id != NO_ID &&
        (line == XLINE_WORK || linker->sampler.plane->kind == XPLANE_GPU))
        event->group = group_of(linker, sample->group_id);
    if (sample->role == ROLE_PROGRAM_OP)
        return (event->program = program_of(linker, chunk, sample)) ? 0 : -1;
    if (sample->role == ROLE_MARKER || sample->role == ROLE_GROUP_MARKER || line == XLINE_STEPS)
        event->title = compose(linker, chunk, sample, title_print_step);
    else if (sample->role == ROLE_FUNCTION || sample->role == ROLE_DISPATCH ||
             line == XLINE_MODULES)
        event->title = name_of(linker, sample);
    return 0;
}

int linker_commit(struct linker *linker, struct xchunk *chunk)
{
    struct trace *trace = linker->trace;
    const struct link_sample *samples = (const struct link_sample *)chunk->output.data;
    if (chunk->line->kind == XLINE_OTHER)
        return health_read_drops(&trace->health, chunk);
    if (trace->options.keeps_owners && chunk->line->kind == XLINE_WORK) {
        struct chunk_key key = chunk_key(chunk);
        uint64_t *first = dict_put(&trace->chunks, STR_OF(key), NULL);
        if (!first)
            return -1;
        *first = trace->event_count;
    }
    for (size_t i = 0, count = chunk->output.size / sizeof *samples; i < count; i++) {
        const struct link_sample *later = &samples[MIN(i + LOOK_AHEAD, count - 1)];
        struct linked_event event = {.sample = &samples[i],
                                     .number = trace->event_count + samples[i].number,
                                     .origin = linker->line_origin};
        graph_expect(&trace->graph, later->links.consumes);
        if (later->role == ROLE_EXECUTOR)
            graph_expect(&trace->graph, executor_key(later));
        if (look_up(linker, chunk, &event) ||
            (linker->devices.number ? devices_add(&linker->devices, chunk->line->kind, &event)
                                    : threads_add(linker->threads, &event)))
            return -1;
    }
    trace->event_count += chunk->event_count;
    if (linker->devices.number && chunk->line->kind == XLINE_WORK && !chunk->output.size &&
        chunk->event_count && !gpu_line_has_overhead(chunk->line))
        health_add_total(&trace->health);
    return memory_check();
}

int linker_take_module(struct linker *linker, const struct xmodule *module)
{
    return opcodes_answer(&linker->opcodes, linker->trace, module);
}

/* A call that runs a program on several devices hands each to another thread, and some runtimes do
 * not link those threads' calls to it. */
static void link_calls_of_devices(struct trace *trace)
{
    const struct call *outer = NULL;
    ARRAY_SORT(&trace->calls, marker_compare);
    ARRAY_EACH (call, &trace->calls) {
        if (call->names_function)
            outer = call;
        else if (outer && call->is_dispatch && window_contains(outer->event.time, call->event.time))
            graph_link(&trace->graph, outer->event.node, call->event.node);
    }
}

int linker_finish(struct linker *linker)
{
    struct trace *trace = linker->trace;
    health_end_line(&trace->health);
    if (threads_finish(linker->threads) || health_end_capture(&trace->health) ||
        thunks_finish(trace) || devices_finish(trace))
        return -1;
    link_calls_of_devices(trace);
    launches_link(linker->devices.launches, &trace->graph);
    launches_free(linker->devices.launches);
    linker->devices.launches = NULL;
    return graph_close(&trace->graph);
}
