/* Chooses the planes and lines that hold ops, and keeps the totals of each capture. */
#include "common/model/ops/collector.h"

#include "common/model/event/op_name.h"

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
    collector->most_device_steps = MAX(collector->most_device_steps, collector->device_steps);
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
        *runs += MAX(event.occurrences, 1);
    }
    return 0;
}

static int commit(void *context, struct xchunk *chunk)
{
    struct collector *collector = context;
    if (chunk->line->kind != XLINE_WORK)
        return (chunk->line->kind == XLINE_STEPS ? count_steps : count_program_runs)(collector,
                                                                                     chunk);
    return samples_add(collector, chunk);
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
    if (collector->options.skips_uncompiled && !collector->looks_for_thunks)
        return false;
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
    free(collector->last_variants);
    collector->is_host_op = NULL;
    collector->last_variants = NULL;
    collector->variants = NULL;
    dict_free(&collector->more_variants);
    dict_free(&collector->launches);
    arena_free(&collector->variant_arena);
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
    int result = timeline_close(&collector->reused);
    collector->past_chunks.count = 0;
    return result;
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
    /* A GPU's streams share a timeline, which would always have to be replayed. */
    timeline_allow_replay(&collector->reused, plane->is_in_file && plane->kind != XPLANE_GPU &&
                                                  !collector->capture->in_pieces);
    collector->is_host_op = memory_zeroed(plane->events.count, sizeof *collector->is_host_op);
    collector->last_variants = memory_zeroed(plane->events.count, sizeof *collector->last_variants);
    if (!collector->is_host_op || !collector->last_variants)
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
    collector->last_marker = (struct window){INT64_MIN, INT64_MIN};
    if (!collector->capture->in_pieces)
        return close_timelines(collector);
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
    if (timeline_can_replay(collector->timeline) && close_timelines(collector))
        return -1;
    for (struct op_variant *variant = collector->variants; variant; variant = variant->previous) {
        const struct variant_costs *costs = variant->costs;
        if (!variant->op)
            continue;
        has_ops = true;
        variant_flush(variant);
        if (costs && op_add_costs(variant->table, variant->op,
                                  op_costs_of(costs->executions, costs->flops, costs->bytes,
                                              costs->memory_bytes, peaks)))
            return -1;
    }
    if (collector->aggregated_ps) {
        int64_t elapsed_ps = xvalue_integer(
            xstats_find(xplane_stats(plane), XSTAT_TOTAL_PROFILE_DURATION_PS), UNKNOWN);
        collector->has_unknown_idle |= elapsed_ps < 0;
        collector->time.busy_ps += collector->aggregated_ps;
        collector->time.idle_ps += MAX(elapsed_ps - collector->aggregated_ps, 0);
    }
    collector->has_ops |= has_ops;
    forget_plane(collector);
    struct op_totals device = {.lowest_peaks = peaks, .highest_peaks = peaks};
    device.hardware = plane->kind == XPLANE_HOST  ? HARDWARE_CPU
                      : plane->kind == XPLANE_GPU ? HARDWARE_GPU
                                                  : HARDWARE_TPU;
    device.places = collector->options.choice == OPS_COPIES ? PLACE_COPIES
                    : plane->kind == XPLANE_HOST            ? PLACE_HOST
                                                            : PLACE_DEVICE;
    device.devices = !collector->device->has_ops && plane->kind != XPLANE_HOST;
    collector->device->has_ops |= has_ops;
    return has_ops ? op_totals_add(&collector->totals, &device) : 0;
}

static int take_module(void *context, const struct xcapture *capture, const struct xmodule *module)
{
    struct collector *collector = context;
    if (!collector->options.skips_origins && programs_join(&collector->programs, module))
        return -1;
    return collector->options.module
               ? collector->options.module(collector->options.context, capture, module)
               : 0;
}

static int show_program(void *context, const struct program *program)
{
    const struct collector *collector = context;
    const struct collector_options *options = &collector->options;
    return options->program ? options->program(options->context, collector->capture, program) : 0;
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct collector *collector = context;
    struct op_totals *totals = &collector->totals;
    const struct program *dominant = NULL;
    if (close_timelines(collector) ||
        programs_finish(&collector->programs, show_program, collector))
        return -1;
    ARRAY_EACH (program, &collector->programs.all)
        if ((*program)->self_ps > (dominant ? dominant->self_ps : 0))
            dominant = *program;
    /* A GPU's Steps line also has the steps at the edges, whose host markers were not recorded. */
    bool goes_by_device = !collector->markers || (capture->has_gpu && collector->most_device_steps);
    int128 steps = capture->selected_steps ? capture->selected_steps
                   : goes_by_device        ? collector->most_device_steps
                                           : collector->markers;
    totals->steps = steps && collector->options.wants_runs ? steps : UNKNOWN;
    totals->program_runs = dominant ? dominant->runs : UNKNOWN;
    totals->main_program = dominant ? program_identity(text_of(dominant->name)) : 0;
    totals->is_filtered = capture->filtered;
    totals->runs = steps || !collector->options.wants_runs ? totals->steps : totals->program_runs;
    totals->idle_ps = collector->has_unknown_idle ? UNKNOWN : collector->time.idle_ps;
    totals->elapsed_ps =
        collector->has_unknown_idle ? UNKNOWN : collector->time.busy_ps + totals->idle_ps;
    collector->device = NULL;
    programs_clear(&collector->programs);
    if (!collector->has_ops)
        *totals = (struct op_totals){0};
    totals->captures = collector->has_ops || !collector->takes_host_ops;
    return op_totals_add(&collector->profile->totals, totals);
}

const struct xvisitor collector_visitor = {
    .capture_begin = begin_capture,
    .wants_plane = wants_plane,
    .plane_begin = begin_plane,
    .wants_line = wants_line,
    .line_begin = begin_line,
    .decode = samples_take,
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
        .programs = {profile, options->wants_fused, options->choice == OPS_COPIES,
                     options->needs_sound_modules, options->remark, options->context},
        .more_variants = DICT(struct op_variant *),
        .launches = DICT(struct known_launch),

        .time = {.threads = options->threads, .replay = samples_replay, .context = collector},
        .timeline = &collector->reused,
        .threads = DICT(struct timeline),
    };
    programs_init(&collector->programs);
    timeline_init(&collector->reused, &collector->time);
}

void collector_free(struct collector *collector)
{
    forget_plane(collector);
    dict_free(&collector->step_groups);
    programs_free(&collector->programs);
    forget_threads(collector);
    timeline_free(&collector->reused);
    ARRAY_FREE(&collector->time.ops);
    ARRAY_FREE(&collector->past_chunks);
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
