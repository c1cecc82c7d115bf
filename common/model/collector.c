/* Threads reduce each event to a sample and the bytes that describe it. Samples are then added up
 * in order, and only a description that is new gets looked into. */
#include "common/model/collector.h"

#include "common/model/op_name.h"

#define STAT_BIT(type) (1ULL << (type))
_Static_assert(XSTAT_CUSTOM <= 64, "stat types are kept in a word");

static const uint64_t descriptive_stats =
    STAT_BIT(XSTAT_KERNEL_DETAILS) | STAT_BIT(XSTAT_TF_OP) | STAT_BIT(XSTAT_HLO_OP) |
    STAT_BIT(XSTAT_HLO_MODULE) | STAT_BIT(XSTAT_PROGRAM_ID) | STAT_BIT(XSTAT_NAME) |
    STAT_BIT(XSTAT_EQUATION) | STAT_BIT(XSTAT_FLOPS) | STAT_BIT(XSTAT_BYTES_ACCESSED) |
    STAT_BIT(XSTAT_DEVICE_ORDINAL) | STAT_BIT(XSTAT_HLO_CATEGORY);

enum sample_kind { SAMPLE_NESTED, SAMPLE_ASYNC, SAMPLE_AGGREGATED, SAMPLE_MARKER };

/* In a chunk's output, each is followed by its key, padded with zeros to whole words. The key is
 * the metadata's position and the descriptive stats. */
struct sample {
    struct window time;
    int64_t duration_ps, copied_bytes;
    uint32_t message_offset, message_size;
    uint32_t key_words;
    enum sample_kind kind;
};

static size_t position_of(const struct xplane *plane, const struct xevent_metadata *metadata)
{
    return (size_t)(metadata - plane->events.items);
}

/* Copies in whole blocks, which the slack after both buffers allows. */
HOT char *append_stat(char *at, struct str message)
{
    *at++ = (char)message.size;
    memcpy(at, message.data, 16);
    if (message.size > 16)
        memcpy(at, message.data, message.size);
    return at + message.size;
}

HOT void sample_event(struct xevent *event, bool is_op, bool takes_thunks, enum xplane_kind kind)
{
    struct xchunk *chunk = event->chunk;
    struct sample *sample =
        (struct sample *)buffer_reserve(&chunk->output, 2 * sizeof *sample + event->message.size);
    if (!sample)
        return;
    uint32_t position = (uint32_t)position_of(chunk->line->plane, event->metadata);
    char *key = (char *)(sample + 1), *at = key + sizeof position;
    struct xvalue device_start = {0}, device_duration = {0};
    uint64_t seen = 0;
    int64_t copied_bytes = UNKNOWN;
    bool is_root = false, is_async = false;

    xevent_open(event);
    struct xstats stats = xevent_stats(event);
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        if (!stat.type)
            continue;
        seen |= STAT_BIT(stat.type);
        if (descriptive_stats & STAT_BIT(stat.type)) {
            at = append_stat(at, stat.message);
        } else if (kind == XPLANE_HOST && (stat.type == XSTAT_ROOT || stat.type == XSTAT_ASYNC)) {
            *(stat.type == XSTAT_ROOT ? &is_root : &is_async) =
                xvalue_integer(xstat_value(&stats, &stat), 0);
        } else if (kind == XPLANE_TPU &&
                   (stat.type == XSTAT_DEVICE_OFFSET_PS || stat.type == XSTAT_DEVICE_DURATION_PS)) {
            *(stat.type == XSTAT_DEVICE_OFFSET_PS ? &device_start : &device_duration) =
                xstat_value(&stats, &stat);
        } else if (kind == XPLANE_GPU &&
                   (stat.type == XSTAT_MEMCPY_DETAILS || stat.type == XSTAT_MEMSET_DETAILS)) {
            struct str details = xstat_value(&stats, &stat).text;
            copied_bytes = copy_bytes(details);
            *at++ = (char)(stat.type == XSTAT_MEMSET_DETAILS
                               ? COPY_MEMSET
                               : copy_kind_of(event->metadata->name, details));
        }
    }

    xevent_settle(event, stats.strayed);
    sample->kind = event->is_aggregated ? SAMPLE_AGGREGATED
                   : is_async           ? SAMPLE_ASYNC
                                        : SAMPLE_NESTED;
    if (kind == XPLANE_HOST) {

        bool is_thunk = (seen & (STAT_BIT(XSTAT_HLO_OP) | STAT_BIT(XSTAT_CORRELATION_ID))) ==
                        STAT_BIT(XSTAT_HLO_OP);
        is_op |= is_thunk && takes_thunks;
        if (!is_op && !is_root && !(seen & STAT_BIT(XSTAT_STEP_NUM)))
            return;
        sample->kind = is_op ? sample->kind : SAMPLE_MARKER;
    }
    bool has_device_time = xvalue_is_integer(device_start) && xvalue_is_integer(device_duration);
    sample->duration_ps =
        GREATER(has_device_time ? (int64_t)device_duration.bits : event->duration_ps, 0);
    if (kind == XPLANE_GPU && !sample->duration_ps)
        return;
    sample->time = window_at(has_device_time ? (int64_t)device_start.bits : xevent_start_ps(event),
                             sample->duration_ps);
    sample->copied_bytes = copied_bytes;
    sample->message_offset = (uint32_t)(event->message.data - chunk->bytes.data);
    sample->message_size = (uint32_t)event->message.size;
    sample->key_words = (uint32_t)(at - key + 7) / 8;
    memcpy(key, &position, sizeof position);
    memset(at, 0, 8);
    chunk->output.size += sizeof *sample + 8 * sample->key_words;
}

/* What it needs of the collector is copied, as `commit` keeps writing beside it. */
static int decode(void *context, struct xchunk *chunk)
{
    const struct collector *collector = context;
    const struct xplane *plane = chunk->line->plane;
    const bool *is_host_op = collector->is_host_op;
    bool takes_thunks = collector->looks_for_thunks,
         reads_all = takes_thunks || collector->looks_for_markers;
    struct xevent event;
    if (chunk->line->kind != XLINE_WORK)
        return 0;
    if (plane->kind == XPLANE_HOST) {
        while (xchunk_peek(chunk, &event)) {
            bool is_op = is_host_op[position_of(plane, event.metadata)];
            bool is_implicit_root =
                event.metadata->type && event.metadata->type != XEVENT_TRACE_CONTEXT;
            if (is_op || (reads_all && !is_implicit_root))
                sample_event(&event, is_op, takes_thunks, XPLANE_HOST);
        }
    } else if (plane->kind == XPLANE_GPU) {
        while (xchunk_peek(chunk, &event))
            sample_event(&event, true, false, XPLANE_GPU);
    } else {
        while (xchunk_peek(chunk, &event))
            sample_event(&event, true, false, XPLANE_TPU);
    }
    return memory_check();
}

static struct xevent event_of(const struct collector *collector, struct xchunk *chunk,
                              const struct sample *sample)
{
    uint32_t position;
    memcpy(&position, sample + 1, sizeof position);
    return xevent_decode_any((struct xevent){
        .chunk = chunk,
        .metadata = &collector->plane->events.items[position],
        .message = {chunk->bytes.data + sample->message_offset, sample->message_size}});
}

static struct site *new_site(struct collector *collector, struct xchunk *chunk,
                             const struct sample *sample)
{
    size_t key_bytes = 8 * sample->key_words;
    struct site *site = arena_alloc(&collector->site_arena, 1, sizeof *site + key_bytes);
    struct xevent event = event_of(collector, chunk, sample);
    if (!site)
        return NULL;
    *site = (struct site){memcpy(site + 1, sample + 1, key_bytes), sample->key_words,
                          .min_ps = INT64_MAX, .previous = collector->sites};
    collector->sites = site;
    return site_identify(collector, &event, site) ? NULL : site;
}

static struct site **place_of(struct collector *collector, const void *key, size_t key_words)
{
    return dict_put(&collector->more_sites, (struct str){key, 8 * key_words}, NULL);
}

/* Most names have one site, so the table is only for those that turn out to have more. */
static struct site *find_site(struct collector *collector, struct xchunk *chunk,
                              const struct sample *sample, struct site *last)
{
    if (!last)
        return new_site(collector, chunk, sample);
    struct site **place = place_of(collector, sample + 1, sample->key_words);
    if (!place || *place)
        return place ? *place : NULL;
    struct site **last_place = place_of(collector, last->key, last->key_words);
    if (last_place)
        *last_place = last;
    return *place = last_place ? new_site(collector, chunk, sample) : NULL;
}

HOT struct site *site_of(struct collector *collector, struct xchunk *chunk,
                         const struct sample *sample)
{
    const uint64_t *key = (const uint64_t *)(sample + 1);
    uint32_t position;
    memcpy(&position, key, sizeof position);
    struct site *last = collector->last_sites[position];
    if (last && last->key_words == sample->key_words) {
        uint64_t difference = 0;
        for (size_t i = 0; i < sample->key_words; i++)
            difference |= key[i] ^ last->key[i];
        if (!difference)
            return last;
    }
    return collector->last_sites[position] = find_site(collector, chunk, sample, last);
}

static void add_to_op(struct site *site, int128 count, int128 total_ps, int128 self_ps,
                      int64_t min_ps, int64_t max_ps)
{
    struct op *op = site->op;
    op->count += count;
    op->total_ps += total_ps;
    op->self_ps += self_ps;
    op->min_ps = LESSER(op->min_ps, min_ps);
    op->max_ps = op->max_ps == UNKNOWN || max_ps == UNKNOWN ? UNKNOWN : GREATER(op->max_ps, max_ps);
    if (site->uses_tensor_core)
        op->tensor_core_ps += total_ps;
    if (site->costs)
        site->costs->executions += count;
}

static void flush_site(struct site *site)
{
    add_to_op(site, site->count, site->total_ps, site->total_ps, site->min_ps, site->max_ps);
    site->count = site->total_ps = 0;
}

/* Such an event has totals but no place in time, so nothing nests in it. Returns its count. */
static int64_t add_aggregated(struct collector *collector, const struct xevent *event,
                              int64_t total_ps, struct site *site)
{
    struct xstats stats = xevent_stats(event);
    int64_t count = GREATER(event->occurrences, 1), one_ps = count > 1 ? UNKNOWN : total_ps;
    int64_t self_ps = xvalue_integer(xstats_find(stats, XSTAT_SELF_DURATION_PS), total_ps);
    int64_t min_ps = xvalue_integer(xstats_find(stats, XSTAT_MIN_DURATION_PS), one_ps);
    self_ps = GREATER(LESSER(self_ps, total_ps), 0);
    add_to_op(site, count, total_ps, self_ps, GREATER(min_ps, UNKNOWN), one_ps);
    collector->aggregated_ps += self_ps;
    return count;
}

HOT int add_sample(struct collector *collector, struct xchunk *chunk, const struct sample *sample)
{
    struct site *site = site_of(collector, chunk, sample);
    int64_t count = 1, duration_ps = sample->duration_ps;
    if (!site || !site->op)
        return site ? 0 : -1;
    if (sample->kind == SAMPLE_AGGREGATED) {
        struct xevent event = event_of(collector, chunk, sample);
        count = add_aggregated(collector, &event, duration_ps, site);
    } else {
        site->count++;
        site->total_ps += (uint64_t)duration_ps;
        site->min_ps = LESSER(site->min_ps, duration_ps);
        site->max_ps = GREATER(site->max_ps, duration_ps);
        if (site->total_ps > INT64_MAX)
            flush_site(site);
    }
    if (site->is_copy && !site->costs &&
        op_add_costs(site->table, site->op,
                     op_costs_of(1, UNKNOWN, sample->copied_bytes, UNKNOWN, (struct peaks){0})))
        return -1;
    if (site->has_histogram && count == 1 && histogram_add(site->op->histogram, duration_ps))
        return -1;
    return sample->kind == SAMPLE_NESTED && collector->times_ops
               ? timeline_add(collector->timeline, sample->time, site->item)
               : 0;
}

static int count_steps(struct collector *collector, struct xchunk *chunk)
{
    for (struct xevent event; xchunk_next(chunk, &event);) {
        struct xvalue group = xstats_find(xevent_stats(&event), XSTAT_GROUP_ID);
        struct xvalue start = xstats_find(xevent_stats(&event), XSTAT_DEVICE_OFFSET_PS);
        struct xvalue duration = xstats_find(xevent_stats(&event), XSTAT_DEVICE_DURATION_PS);
        bool is_new = true; /* streams that interleave split a GPU's step into several events */
        if (collector->device->is_gpu && group.kind &&
            !dict_put(&collector->step_groups, STR_OF(group.bits), &is_new))
            return -1;
        collector->device_steps += is_new;
        if (!collector->device->is_gpu && !event.is_aggregated)
            timeline_extend(collector->timeline,
                            start.kind && duration.kind
                                ? window_at((int64_t)start.bits, (int64_t)duration.bits)
                                : xevent_window(&event));
    }
    collector->most_device_steps = GREATER(collector->most_device_steps, collector->device_steps);
    return 0;
}

static int count_program_runs(struct collector *collector, struct xchunk *chunk)
{
    for (struct xevent event; xchunk_next(chunk, &event);) {
        struct str name;
        uint64_t id;
        if (!program_name_split(event.metadata->name, &name, &id))
            continue;
        struct program *program = programs_get(&collector->programs, &id, name);
        int128 *runs =
            program ? dict_put(&program->runs_by_device, STR_OF(collector->device), NULL) : NULL;
        if (!runs)
            return -1;
        *runs += GREATER(event.occurrences, 1);
    }
    return 0;
}

static int commit(void *context, struct xchunk *chunk)
{
    struct collector *collector = context;
    if (chunk->line->kind != XLINE_WORK)
        return (chunk->line->kind == XLINE_STEPS ? count_steps : count_program_runs)(collector,
                                                                                     chunk);
    for (size_t offset = 0; offset < chunk->output.size;) {
        const struct sample *sample = (const struct sample *)(chunk->output.data + offset);
        offset += sizeof *sample + 8 * sample->key_words;
        if (sample->kind == SAMPLE_MARKER)
            collector->markers++;
        else if (add_sample(collector, chunk, sample))
            return -1;
    }
    return 0;
}

static int begin_capture(void *context, const struct xcapture *capture)
{
    struct collector *collector = context;
    enum op_choice choice = collector->options.choice;
    bool has_device = capture->has_gpu || capture->has_tpu;
    collector->saw_capture = true;
    collector->saw_device |= has_device;
    collector->capture = collector->time.capture = capture;
    collector->host = intern(&collector->profile->names, capture->host);
    collector->takes_host_ops = choice == OPS_HOST || (!has_device && choice <= OPS_EVERYTHING);
    collector->has_ops = false;
    collector->has_unknown_idle = capture->filtered || !collector->options.wants_idle;
    collector->totals = (struct op_totals){0};
    collector->markers = collector->most_device_steps = 0;
    collector->time.busy_ps = collector->time.idle_ps = 0;
    collector->time.ops.count = 0;
    return 0;
}

static bool wants_device_ops(const struct collector *collector, const struct xplane *plane)
{
    enum op_choice choice = collector->options.choice;
    return choice != OPS_HOST && (choice != OPS_COPIES || plane->kind == XPLANE_GPU);
}

static bool wants_plane(void *context, const struct xplane *plane)
{
    const struct collector *collector = context;
    bool counts_steps = collector->options.wants_runs && !collector->capture->selected_steps;
    if (plane->kind == XPLANE_HOST)
        return collector->takes_host_ops || counts_steps;
    return (plane->kind == XPLANE_GPU || plane->kind == XPLANE_TPU ||
            plane->kind == XPLANE_SPARSE_CORE) &&
           (wants_device_ops(collector, plane) || counts_steps);
}

/* Returns whether any event of the plane can matter. */
static bool prepare_host_plane(struct collector *collector, const struct xplane *plane)
{
    bool has_ops = false;
    collector->looks_for_thunks =
        collector->takes_host_ops && xplane_stat_of_type(plane, XSTAT_HLO_OP);
    collector->looks_for_markers =
        collector->options.wants_runs &&
        (xplane_stat_of_type(plane, XSTAT_STEP_NUM) || xplane_stat_of_type(plane, XSTAT_ROOT));
    for (size_t i = 0; i < plane->events.count && collector->takes_host_ops; i++)
        has_ops |= collector->is_host_op[i] = op_name_parse(plane->events.items[i].name).kind;
    return has_ops || collector->looks_for_thunks || collector->looks_for_markers;
}

static void forget_plane(struct collector *collector)
{
    free(collector->is_host_op);
    free(collector->last_sites);
    collector->is_host_op = NULL;
    collector->last_sites = NULL;
    collector->sites = NULL;
    dict_free(&collector->more_sites);
    dict_free(&collector->launches);
    arena_free(&collector->site_arena);
}

static void forget_threads(struct collector *collector)
{
    DICT_EACH (struct timeline, thread, &collector->threads)
        timeline_free(thread);
    dict_free(&collector->threads);
    collector->timeline = &collector->reused;
}

static int close_timelines(struct collector *collector)
{
    DICT_EACH (struct timeline, thread, &collector->threads)
        if (timeline_close(thread))
            return -1;
    forget_threads(collector);
    return timeline_close(&collector->reused);
}

static int begin_plane(void *context, const struct xplane *plane)
{
    struct collector *collector = context;
    if (!plane->continues || !collector->device) {
        collector->device = arena_alloc(&collector->programs.arena, 1, sizeof *collector->device);
        if (!collector->device || close_timelines(collector))
            return -1;
        collector->device->name = intern(&collector->profile->names, plane->name);
        collector->device->is_gpu = plane->kind == XPLANE_GPU;
        collector->device_steps = 0;
        dict_free(&collector->step_groups);
    }
    if (!collector->device->peaks.flops_per_s && !collector->device->peaks.bytes_per_s)
        collector->device->peaks = peaks_of(plane);
    forget_plane(collector);
    collector->plane = plane;
    collector->aggregated_ps = 0;
    collector->reused.nests = plane->kind != XPLANE_GPU && !collector->options.skips_nesting;
    collector->times_ops = collector->reused.nests || collector->options.wants_idle;
    collector->is_host_op = memory_zeroed(plane->events.count, sizeof *collector->is_host_op);
    collector->last_sites = memory_zeroed(plane->events.count, sizeof *collector->last_sites);
    if (!collector->is_host_op || !collector->last_sites)
        return -1;
    return plane->kind == XPLANE_HOST && !prepare_host_plane(collector, plane) ? XVISIT_SKIP : 0;
}

static bool wants_line(void *context, const struct xline *line)
{
    const struct collector *collector = context;
    if (line->kind == XLINE_WORK)
        return line->plane->kind == XPLANE_HOST || wants_device_ops(collector, line->plane);
    return line->kind == XLINE_STEPS ||
           (line->kind == XLINE_MODULES && line->plane->kind != XPLANE_GPU);
}

static int begin_line(void *context, const struct xline *line)
{
    struct collector *collector = context;
    const uint64_t key[] = {(uint64_t)line->id, hash_bytes(line->name)};
    if (line->plane->kind != XPLANE_HOST || line->continues)
        return 0;
    if (!collector->capture->in_pieces)
        return timeline_close(collector->timeline);
    bool is_new;
    collector->timeline = dict_put(&collector->threads, STR_OF(key), &is_new);
    if (collector->timeline && is_new)
        timeline_init(collector->timeline, &collector->time);
    return collector->timeline ? 0 : -1;
}

static int end_plane(void *context, const struct xplane *plane)
{
    struct collector *collector = context;
    struct peaks peaks = collector->device->peaks;
    bool has_ops = false;
    for (struct site *site = collector->sites; site; site = site->previous) {
        const struct site_costs *costs = site->costs;
        if (!site->op)
            continue;
        has_ops = true;
        flush_site(site);
        if (costs && op_add_costs(site->table, site->op,
                                  op_costs_of(costs->executions, costs->flops, costs->bytes,
                                              costs->memory_bytes, peaks)))
            return -1;
    }
    if (collector->aggregated_ps) {
        int64_t elapsed_ps = xvalue_integer(
            xstats_find(xplane_stats(plane), XSTAT_TOTAL_PROFILE_DURATION_PS), UNKNOWN);
        collector->has_unknown_idle |= elapsed_ps < 0;
        collector->time.busy_ps += collector->aggregated_ps;
        collector->time.idle_ps += GREATER(elapsed_ps - collector->aggregated_ps, 0);
    }
    collector->has_ops |= has_ops;
    forget_plane(collector);
    struct op_totals device = {.lowest_peaks = peaks, .highest_peaks = peaks};
    device.hardware = plane->kind == XPLANE_HOST  ? HARDWARE_CPU
                      : plane->kind == XPLANE_GPU ? HARDWARE_GPU
                                                  : HARDWARE_TPU;
    return has_ops ? op_totals_add(&collector->totals, &device) : 0;
}

static int take_module(void *context, const struct xcapture *capture, const struct xmodule *module)
{
    struct collector *collector = context;
    if (!collector->options.skips_hlo && programs_join(&collector->programs, module))
        return -1;
    return collector->options.module
               ? collector->options.module(collector->options.context, capture, module)
               : 0;
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct collector *collector = context;
    struct op_totals *totals = &collector->totals;
    const struct program *dominant = NULL;
    if (close_timelines(collector) || programs_finish(&collector->programs))
        return -1;
    ARRAY_EACH (program, &collector->programs.all) {
        if (collector->options.program &&
            collector->options.program(collector->options.context, capture, *program))
            return -1;
        if ((*program)->self_ps > (dominant ? dominant->self_ps : 0))
            dominant = *program;
    }
    int128 steps = capture->selected_steps ? capture->selected_steps
                   : collector->markers    ? collector->markers
                                           : collector->most_device_steps;
    totals->steps = steps && collector->options.wants_runs ? steps : UNKNOWN;
    totals->program_runs = dominant ? dominant->runs : UNKNOWN;
    totals->runs = steps || !collector->options.wants_runs ? totals->steps : totals->program_runs;
    totals->idle_ps = collector->has_unknown_idle ? UNKNOWN : collector->time.idle_ps;
    totals->elapsed_ps =
        collector->has_unknown_idle ? UNKNOWN : collector->time.busy_ps + totals->idle_ps;
    collector->device = NULL;
    programs_clear(&collector->programs);
    return collector->has_ops ? op_totals_add(&collector->profile->totals, totals) : 0;
}

const struct xvisitor collector_visitor = {
    .capture_begin = begin_capture,
    .wants_plane = wants_plane,
    .plane_begin = begin_plane,
    .wants_line = wants_line,
    .line_begin = begin_line,
    .decode = decode,
    .commit = commit,
    .plane_end = end_plane,
    .module = take_module,
    .capture_end = end_capture,
};

void collector_init(struct collector *collector, struct op_profile *profile,
                    const struct collector_options *options)
{
    *collector = (struct collector){
        .options = *options,
        .profile = profile,
        .programs = {profile, options->wants_fused, options->choice == OPS_COPIES, options->remark,
                     options->context},
        .more_sites = DICT(struct site *),
        .launches = DICT(struct known_launch),

        .timeline = &collector->reused,
        .threads = DICT(struct timeline),
    };
    timeline_init(&collector->reused, &collector->time);
}

void collector_free(struct collector *collector)
{
    forget_plane(collector);
    dict_free(&collector->step_groups);
    programs_clear(&collector->programs);
    forget_threads(collector);
    timeline_free(&collector->reused);
    ARRAY_FREE(&collector->time.ops);
}

int collector_fail_empty(const struct collector *collector)
{
    enum op_choice choice = collector->options.choice;
    const char *reason =
        !collector->saw_capture
            ? "the input has no rows; did the command before this one find nothing?"
        : choice == OPS_COPIES ? "no GPU copy or memset is in the input"
        : choice == OPS_DEVICE && !collector->saw_device
            ? "the capture has no device planes; --on host shows the host's ops"
        : choice != OPS_HOST && collector->saw_device
            ? "the input has no kernels or ops on its devices; `xspace-cat --check` tells why, and "
              "--on host shows the host's ops"
            : "the input has no TensorFlow ops or XLA thunks on its host; record while the model "
              "runs, with host_tracer_level 2 or more";
    return fail_with(STATUS_NOTHING, "%s", reason);
}
