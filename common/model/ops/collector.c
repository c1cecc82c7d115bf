/* Chooses the planes and lines that hold ops, and keeps the totals of each capture. */
#include "common/model/ops/collector.h"

#include "common/model/ops/op_merge.h"
#include "common/model/ops/op_variant.h"

struct collected_capture {
    const struct xcapture *capture;
    interned host;
    bool takes_host_ops, has_ops, has_unknown_idle;
    struct device_time time;
    struct op_totals totals;
    int128 markers, device_steps, most_device_steps;
};

struct collected_plane {
    struct device_info *device; /* stays for the plane's further pieces */
    struct op_sampler sampler;
    struct op_variants *variants;
    struct dict step_groups;
    struct window last_marker;
};

struct collector {
    struct collector_options options;
    struct op_profile *profile;
    struct op_profile part; /* the profile of a worker */
    struct programs programs;
    struct timelines *timelines;
    struct collected_capture current;
    struct collected_plane plane;
};

static int count_steps(struct collector *collector, struct xchunk *chunk)
{
    for (struct xevent event; xchunk_next(chunk, &event);) {
        struct xvalue group = xstats_find(xevent_stats(&event), XSTAT_GROUP_ID);
        struct xvalue start = xstats_find(xevent_stats(&event), XSTAT_DEVICE_OFFSET_PS);
        struct xvalue duration = xstats_find(xevent_stats(&event), XSTAT_DEVICE_DURATION_PS);
        bool is_new = true; /* streams that interleave split a GPU's step into several events */
        if (collector->plane.device->is_gpu && group.kind &&
            !dict_put(&collector->plane.step_groups, STR_OF(group.bits), &is_new))
            return -1;
        collector->current.device_steps += is_new;
        if (!collector->plane.device->is_gpu && !event.is_aggregated)
            timelines_extend(collector->timelines,
                             start.kind && duration.kind
                                 ? window_at((int64_t)start.bits, (int64_t)duration.bits)
                                 : xevent_window(&event));
    }
    collector->current.most_device_steps =
        MAX(collector->current.most_device_steps, collector->current.device_steps);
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
            program ? dict_put(&program->runs_by_device, STR_OF(collector->plane.device), NULL)
                    : NULL;
        if (!runs)
            return -1;
        *runs += MAX(event.occurrences, 1);
    }
    return 0;
}

static int decode(void *context, struct xchunk *chunk)
{
    const struct collector *collector = context;
    return chunk->line->kind == XLINE_WORK ? op_samples_decode(&collector->plane.sampler, chunk)
                                           : 0;
}

static int commit(void *context, struct xchunk *chunk)
{
    struct collector *collector = context;
    size_t offset = 0;
    if (chunk->line->kind != XLINE_WORK)
        return (chunk->line->kind == XLINE_STEPS ? count_steps : count_program_runs)(collector,
                                                                                     chunk);
    for (const struct op_sample *sample; (sample = op_samples_next(chunk, &offset));) {
        if (sample->form != SAMPLE_NO_OP ||
            window_contains(collector->plane.last_marker, sample->time))
            continue;
        collector->current.markers += !window_contains(sample->time, collector->plane.last_marker);
        collector->plane.last_marker = sample->time;
    }
    return op_variants_add(collector->plane.variants, chunk, collector->plane.sampler.needs_time);
}

static int begin_capture(void *context, const struct xcapture *capture)
{
    struct collector *collector = context;
    enum op_choice choice = collector->options.choice;
    collector->profile->has_capture = true;
    collector->profile->has_device |= xcapture_has_device(capture);
    collector->current = (struct collected_capture){
        .capture = capture,
        .host = intern(&collector->profile->names, capture->host),
        .takes_host_ops =
            choice == OPS_HOST || (!xcapture_has_device(capture) && choice <= OPS_EVERYTHING),
        .has_unknown_idle = capture->filtered || !collector->options.wants_idle,
    };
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
    bool counts_steps =
        collector->options.wants_runs && !collector->current.capture->selected_steps;
    if (plane->kind == XPLANE_HOST)
        return collector->current.takes_host_ops || counts_steps;
    return xplane_kind_is_device(plane->kind) &&
           (wants_device_ops(collector, plane) || counts_steps);
}

/* XVISIT_SKIP if no event of the plane can matter. */
static int prepare_host_sampler(struct collector *collector, const struct xplane *plane)
{
    struct op_sampler *sampler = &collector->plane.sampler;
    bool takes_ops = collector->current.takes_host_ops;
    sampler->takes_thunks = takes_ops && xplane_stat_of_type(plane, XSTAT_HLO_OP);
    if (collector->options.skips_uncompiled && !sampler->takes_thunks)
        return XVISIT_SKIP;
    sampler->classes = event_classes(plane);
    if (!sampler->classes)
        return -1;
    sampler->takes_markers =
        collector->options.wants_runs && plane_may_have_markers(plane, sampler->classes);
    for (size_t i = 0; i < plane->events.count && takes_ops; i++)
        sampler->takes_framework_ops |= sampler->classes[i].has_op_name;
    return sampler->takes_framework_ops || sampler->takes_thunks || sampler->takes_markers
               ? 0
               : XVISIT_SKIP;
}

static void forget_plane(struct collected_plane *plane)
{
    free(plane->sampler.classes);
    op_variants_free(plane->variants);
    plane->sampler = (struct op_sampler){0};
    plane->variants = NULL;
}

static int begin_plane(void *context, const struct xplane *plane)
{
    struct collector *collector = context;
    struct device_info *device = collector->plane.device;
    bool nests = plane->kind != XPLANE_GPU && !collector->options.skips_nesting;
    if (!plane->continues || !device) {
        device = collector->plane.device = programs_add_device(&collector->programs, plane);
        collector->current.device_steps = 0;
        dict_free(&collector->plane.step_groups);
    }
    if (!device || timelines_begin_plane(collector->timelines, plane, nests))
        return -1;
    if (!device->peaks.flops_per_s && !device->peaks.bytes_per_s)
        device->peaks = peaks_of(plane);
    struct op_context ops = {.options = &collector->options,
                             .profile = collector->profile,
                             .programs = &collector->programs,
                             .plane = plane,
                             .host = collector->current.host,
                             .device = device};
    forget_plane(&collector->plane);
    collector->plane.sampler.needs_time = nests || collector->options.wants_idle;
    collector->plane.variants = op_variants_new(&ops, collector->timelines);
    if (!collector->plane.variants)
        return -1;
    return plane->kind == XPLANE_HOST ? prepare_host_sampler(collector, plane) : 0;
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
    collector->plane.last_marker = (struct window){INT64_MIN, INT64_MIN};
    return line->kind == XLINE_WORK ? timelines_begin_line(collector->timelines, line) : 0;
}

static int end_plane(void *context, const struct xplane *plane)
{
    struct collector *collector = context;
    struct collected_capture *current = &collector->current;
    struct device_info *device = collector->plane.device;
    struct plane_sums sums;
    if (op_variants_finish(collector->plane.variants, &sums))
        return -1;
    forget_plane(&collector->plane);
    if (sums.aggregated_ps) {
        int64_t elapsed_ps = xvalue_integer(
            xstats_find(xplane_stats(plane), XSTAT_TOTAL_PROFILE_DURATION_PS), UNKNOWN);
        current->has_unknown_idle |= elapsed_ps < 0;
        current->time.busy_ps += sums.aggregated_ps;
        current->time.idle_ps += MAX(elapsed_ps - sums.aggregated_ps, 0);
    }
    if (!sums.has_ops)
        return 0;
    bool is_host = plane->kind == XPLANE_HOST;
    struct op_totals totals = {
        .lowest_peaks = device->peaks,
        .highest_peaks = device->peaks,
        .hardware = is_host          ? HARDWARE_CPU
                    : device->is_gpu ? HARDWARE_GPU
                                     : HARDWARE_TPU,
        .places = collector->options.choice == OPS_COPIES ? PLACE_COPIES
                  : is_host                               ? PLACE_HOST
                                                          : PLACE_DEVICE,
        .devices = !device->has_ops && !is_host,
    };
    current->has_ops = device->has_ops = true;
    return op_totals_add(&current->totals, &totals);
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
    return options->program
               ? options->program(options->context, collector->current.capture, program)
               : 0;
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct collector *collector = context;
    struct op_totals *totals = &collector->current.totals;
    const struct program *dominant = NULL;
    if (timelines_end_capture(collector->timelines, &collector->current.time) ||
        programs_finish(&collector->programs, show_program, collector))
        return -1;
    ARRAY_EACH (program, &collector->programs.all)
        if ((*program)->self_ps > (dominant ? dominant->self_ps : 0))
            dominant = *program;
    /* A GPU's Steps line also has the steps at the edges, whose host markers were not recorded. */
    bool goes_by_device =
        !collector->current.markers || (capture->has_gpu && collector->current.most_device_steps);
    int128 steps = capture->selected_steps ? capture->selected_steps
                   : goes_by_device        ? collector->current.most_device_steps
                                           : collector->current.markers;
    totals->steps = steps && collector->options.wants_runs ? steps : UNKNOWN;
    totals->program_runs = dominant ? dominant->runs : UNKNOWN;
    totals->main_program = dominant ? program_identity(text_of(dominant->name)) : 0;
    totals->is_filtered = capture->filtered;
    totals->runs = steps || !collector->options.wants_runs ? totals->steps : totals->program_runs;
    totals->idle_ps =
        collector->current.has_unknown_idle ? UNKNOWN : collector->current.time.idle_ps;
    totals->elapsed_ps = collector->current.has_unknown_idle
                             ? UNKNOWN
                             : collector->current.time.busy_ps + totals->idle_ps;
    collector->plane.device = NULL;
    programs_clear(&collector->programs);
    if (!collector->current.has_ops)
        *totals = (struct op_totals){0};
    totals->captures = collector->current.has_ops || !collector->current.takes_host_ops;
    return op_totals_add(&collector->profile->totals, totals);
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

struct collector *collector_new(struct op_profile *profile, const struct collector_options *options)
{
    struct collector *collector = memory_zeroed(1, sizeof *collector);
    if (!collector)
        return NULL;
    *collector = (struct collector){
        .options = *options,
        .profile = profile ? profile : &collector->part,
        .part = op_part_new(),
        .programs = {.profile = profile ? profile : &collector->part,
                     .wants_fused = options->wants_fused,
                     .keeps_copy_sizes = options->choice == OPS_COPIES,
                     .needs_sound_modules = options->needs_sound_modules,
                     .remark = options->remark,
                     .context = options->context},
        .timelines = timelines_new(options->threads),
    };
    programs_init(&collector->programs);
    if (collector->timelines)
        return collector;
    collector_free(collector);
    return NULL;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    forget_plane(&collector->plane);
    dict_free(&collector->plane.step_groups);
    programs_free(&collector->programs);
    timelines_free(collector->timelines);
    op_profile_free(&collector->part);
    free(collector);
}

void *collector_context(const struct collector *collector)
{
    return collector->options.context;
}

static void *new_worker(void *context)
{
    struct collector_options options = ((const struct collector *)context)->options;
    options.threads = 1;
    options.needs_sound_modules = true; /* a remark would come out of turn */
    return collector_new(NULL, &options);
}

static int merge_worker(void *context, void *worker_context, struct str host)
{
    enum { MOST_KEPT_NAMES = 1 << 16 }; /* hosts mostly share their names, so a worker keeps them */
    struct collector *collector = context, *worker = worker_context;
    int result = op_profile_merge(collector->profile, &worker->part, host);
    if (worker->part.names.values.count > MOST_KEPT_NAMES) {
        programs_free(&worker->programs); /* what it remembers of modules points into the names */
        op_profile_free(&worker->part);
    }
    return result;
}

static void free_worker(void *worker)
{
    collector_free(worker);
}

const struct xworkers collector_workers = {
    .worker_new = new_worker, .merge = merge_worker, .worker_free = free_worker};

int collector_fail_empty(const struct op_profile *profile, enum op_choice choice)
{
    const char *reason =
        !profile->has_capture
            ? "the input has no rows; did the command before this one find nothing?"
        : choice == OPS_COPIES ? "no GPU copy or memset is in the input"
        : choice == OPS_DEVICE && !profile->has_device
            ? "the capture has no device planes; --on host shows the host's ops"
        : choice != OPS_HOST && profile->has_device
            ? "the input has no kernels or ops on its devices; `xspace-cat --check` tells why, and "
              "--on host shows the host's ops"
            : "the input has no TensorFlow ops or XLA thunks on its host; record while the model "
              "runs, with host_tracer_level 2 or more";
    return fail_with(STATUS_NOTHING, "%s", reason);
}
