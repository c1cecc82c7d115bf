/* Chooses the planes and lines that hold ops, and keeps the totals of each capture. */
#include "common/model/ops/collector.h"

#include "common/model/ops/op_merge.h"
#include "common/model/ops/op_variant.h"
#include "common/model/ops/step_count.h"

struct collected_capture {
    const struct xcapture *capture;
    interned host;
    bool takes_host_ops, has_ops, has_unknown_idle;
    struct device_time time;
    struct op_totals totals;
};

struct collected_plane {
    struct device_info *device; /* stays for the plane's further pieces */
    struct op_sampler sampler;
    struct op_variants *variants;
    bool takes_ops, times_ops;
};

struct collector {
    struct collector_options options;
    struct op_profile *profile;
    struct op_profile part; /* the profile of a worker */
    struct programs programs;
    struct timelines *timelines;
    struct health health;
    struct step_tally steps;
    struct collected_capture current;
    struct collected_plane plane;
};

/* A TPU's step has elapsed even where no op ran in it. */
static void extend_timeline(struct collector *collector, struct xchunk *chunk)
{
    struct event_stats stats;
    for (struct xevent event; xchunk_peek(chunk, &event);) {
        event_read(&event, &stats, STATS_OF_DEVICE_TIME);
        struct window time = xevent_window(&event);
        stats_device_time(&stats, &time);
        if (!event.is_aggregated)
            timelines_extend(collector->timelines, time);
    }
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

static void note_health(struct health *health, const struct xchunk *chunk)
{
    enum xplane_kind plane = chunk->plane->kind;
    size_t offset = 0;
    for (const struct op_sample *sample; (sample = op_samples_next(chunk, &offset));)
        if (plane == XPLANE_HOST && sample->form == SAMPLE_LAUNCH)
            health_add_launch(health, sample->time.start_ps, sample->target, sample->link_id);
        else if (plane == XPLANE_HOST)
            continue;
        else if (sample->form == SAMPLE_AGGREGATED)
            health_add_total(health);
        else if (plane == XPLANE_GPU)
            health_add_work(health, sample->time, sample->link_id, sample->is_copy);
        else
            health_add_work(health, window_at(sample->recorded_start_ps, sample->duration_ps),
                            NO_ID, false);
}

static int commit_work(struct collector *collector, struct xchunk *chunk)
{
    if (xcapture_has_device(collector->current.capture))
        note_health(&collector->health, chunk);
    return collector->plane.takes_ops
               ? op_variants_add(collector->plane.variants, chunk, collector->plane.times_ops)
               : 0;
}

static int commit_drops(struct collector *collector, struct xchunk *chunk)
{
    size_t known_count = collector->health.unrecorded.count;
    if (health_read_drops(&collector->health, chunk))
        return -1;
    for (size_t i = known_count; i < collector->health.unrecorded.count; i++)
        if (timelines_exclude(collector->timelines, collector->health.unrecorded.items[i]))
            return -1;
    return 0;
}

static int commit(void *context, struct xchunk *chunk)
{
    struct collector *collector = context;
    struct xchunk again = *chunk;
    if (chunk->line->kind == XLINE_OTHER)
        return commit_drops(collector, chunk);
    if (collector->options.wants_runs && step_tally_add(&collector->steps, &again))
        return -1;
    if (chunk->line->kind == XLINE_WORK)
        return commit_work(collector, chunk);
    if (chunk->line->kind == XLINE_MODULES)
        return count_program_runs(collector, chunk);
    if (chunk->plane->kind != XPLANE_GPU)
        extend_timeline(collector, chunk);
    return 0;
}

static int begin_capture(void *context, const struct xcapture *capture)
{
    struct collector *collector = context;
    enum op_choice choice = collector->options.choice;
    bool has_device = xcapture_has_device(capture);
    bool is_admitted = choice > OPS_EVERYTHING ||
                       op_profile_admit(collector->profile, has_device ? PLACE_DEVICE : PLACE_HOST);
    collector->profile->has_capture = true;
    collector->profile->has_device |= has_device;
    collector->current = (struct collected_capture){
        .capture = capture,
        .host = intern(&collector->profile->names, capture->host),
        .takes_host_ops =
            choice == OPS_HOST || (!has_device && choice <= OPS_EVERYTHING && is_admitted),
        .has_unknown_idle = capture->filtered || !collector->options.wants_idle,
    };
    health_begin_capture(&collector->health, capture);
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
    if (plane->kind == XPLANE_HOST)
        return collector->current.takes_host_ops || xcapture_has_device(plane->capture);
    return xplane_kind_is_device(plane->kind) || health_wants_plane(plane);
}

static int prepare_host_sampler(struct collector *collector, const struct xplane *plane)
{
    struct op_sampler *sampler = &collector->plane.sampler;
    bool takes_ops = collector->current.takes_host_ops;
    sampler->classes = event_classes(plane);
    if (!sampler->classes)
        return -1;
    sampler->takes_thunks = takes_ops && xplane_stat_of_type(plane, XSTAT_HLO_OP);
    /* Without programs, markers make the calls needless. */
    sampler->takes_calls = collector->options.wants_runs &&
                           (sampler->takes_thunks || xcapture_has_device(plane->capture) ||
                            !xplane_stat_of_type(plane, XSTAT_STEP_NUM));
    bool skips_calls = !sampler->takes_calls && !xplane_stat_of_type(plane, XSTAT_GROUP_ID);
    for (size_t i = 0; i < plane->events.count && skips_calls; i++)
        sampler->classes[i].is_bookkeeping |= event_role_is_call(sampler->classes[i].role);
    sampler->reads_all_stats =
        sampler->takes_thunks || xplane_stat_of_type(plane, XSTAT_CORRELATION_ID) ||
        (collector->options.wants_runs && plane_may_have_markers(plane, sampler->classes));
    for (size_t i = 0; i < plane->events.count && takes_ops && !collector->options.skips_uncompiled;
         i++)
        sampler->takes_framework_ops |= sampler->classes[i].has_op_name;
    return 0;
}

/* A TPU's own lines give its runs, so its host matters only for markers and for its health. */
static bool needs_host(const struct collector *collector, const struct xplane *plane)
{
    const struct op_sampler *sampler = &collector->plane.sampler;
    if (sampler->takes_framework_ops || sampler->takes_thunks)
        return true;
    if (!xcapture_has_device(plane->capture))
        return false;
    return health_needs_launches(&collector->health) ||
           (collector->options.wants_runs && (plane->capture->has_gpu || sampler->reads_all_stats));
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
    if (health_begin_plane(&collector->health, plane))
        return -1;
    if (health_wants_plane(plane))
        return XVISIT_SKIP;
    if (!plane->continues || !device)
        device = collector->plane.device = programs_add_device(&collector->programs, plane);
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
    collector->plane.times_ops = nests || collector->options.wants_idle;
    collector->plane.sampler.needs_exact_time = collector->plane.times_ops;
    collector->plane.takes_ops = plane->kind == XPLANE_HOST || wants_device_ops(collector, plane);
    collector->plane.variants = op_variants_new(&ops, collector->timelines);
    if (!collector->plane.variants ||
        (plane->kind == XPLANE_HOST && prepare_host_sampler(collector, plane)))
        return -1;
    if (plane->kind == XPLANE_HOST && !needs_host(collector, plane))
        return XVISIT_SKIP;
    return collector->options.wants_runs
               ? step_tally_begin_plane(&collector->steps, plane, collector->plane.sampler.classes)
               : 0;
}

static bool wants_line(void *context, const struct xline *line)
{
    const struct collector *collector = context;
    return line->kind == XLINE_WORK || line->kind == XLINE_STEPS ||
           (line->kind == XLINE_MODULES && line->plane->kind != XPLANE_GPU) ||
           health_wants_line(&collector->health, line);
}

static int end_line(void *context, const struct xline *line)
{
    (void)line;
    health_end_line(&((struct collector *)context)->health);
    return 0;
}

static int begin_line(void *context, const struct xline *line)
{
    struct collector *collector = context;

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

    };
    current->has_ops = true;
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

static int count_steps(struct collector *collector, struct op_totals *totals)
{
    struct main_program main;
    struct step_counts counts = {0};
    if (programs_find_main(&collector->programs, &main) ||
        (collector->options.wants_runs &&
         steps_count(&collector->steps, &collector->health, text_of(main.name), main.runs_milli,
                     &counts)))
        return -1;
    step_tally_free(&collector->steps);
    totals->steps_milli = counts.steps_milli ? counts.steps_milli : UNKNOWN;
    totals->program_runs_milli = counts.program_runs_milli ? counts.program_runs_milli : UNKNOWN;
    totals->runs_milli = counts.steps_milli ? counts.steps_milli : totals->program_runs_milli;
    /* Saved rows tell only which program took the most time, so that is what sides compare. */
    const struct program *slowest = NULL;
    ARRAY_EACH (program, &collector->programs.all)
        if ((*program)->self_ps > (slowest ? slowest->self_ps : 0))
            slowest = *program;
    totals->main_program = slowest ? program_identity(text_of(slowest->name)) : 0;
    return 0;
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct collector *collector = context;
    struct op_totals *totals = &collector->current.totals;
    if (timelines_end_capture(collector->timelines, &collector->current.time) ||
        health_end_capture(&collector->health) ||
        programs_finish(&collector->programs, show_program, collector) ||
        count_steps(collector, totals))
        return -1;
    totals->is_filtered = capture->filtered;
    totals->idle_ps =
        collector->current.has_unknown_idle ? UNKNOWN : collector->current.time.idle_ps;
    totals->elapsed_ps = collector->current.has_unknown_idle
                             ? UNKNOWN
                             : collector->current.time.busy_ps + totals->idle_ps;
    collector->plane.device = NULL;
    programs_clear(&collector->programs);
    if (!collector->current.has_ops)
        *totals = (struct op_totals){0};
    totals->hosts = collector->current.has_ops;
    totals->devices = totals->places & ~PLACE_HOST ? health_count_workers(&collector->health) : 0;
    totals->losses = collector->health.losses;
    if (xcapture_has_device(capture) && collector->options.choice <= OPS_EVERYTHING)
        totals->places = PLACE_DEVICE;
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
    .line_end = end_line,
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
    health_free(&collector->health);
    step_tally_free(&collector->steps);
    programs_free(&collector->programs);
    timelines_free(collector->timelines);
    op_profile_free(&collector->part);
    free(collector);
}

void *collector_context(const struct collector *collector)
{
    return collector->options.context;
}

const struct health *collector_health(const struct collector *collector)
{
    return &collector->health;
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
            ? (profile->totals.losses ? "the input has no kernels or ops on its devices; "
                                        "`xspace-cat --check` tells why, and "
                                        "--on host shows the host's ops"
                                      : "the input has no kernels or ops on its devices; --on host "
                                        "shows the host's ops")
            : "the input has no TensorFlow ops or XLA thunks on its host; record while the model "
              "runs, with host_tracer_level 2 or more";
    return fail_with(STATUS_NOTHING, "%s", reason);
}
