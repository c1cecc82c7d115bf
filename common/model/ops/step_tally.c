#include "common/model/ops/step_tally.h"

struct held_launch {
    int64_t start_ps;
    uint64_t id;
};

struct held_work {
    struct window time;
    bool is_on_tpu, is_copy;
    uint32_t kernel; /* the index of its kernel_use */
    union {
        uint64_t launch_id;        /* on a GPU */
        int64_t recorded_start_ps; /* on a TPU */
    };
    size_t tpu;
};

HOT struct tallied_step *step_of(struct step_tally *tally, struct dict *steps, uint64_t id)
{
    if (tally->last_steps != steps || tally->last_step_id != id || !tally->last_step) {
        steps->value_bytes = sizeof(struct tallied_step);
        tally->last_step = dict_put(steps, STR_OF(id), NULL);
        tally->last_steps = steps;
        tally->last_step_id = id;
    }
    return tally->last_step;
}

static struct tallied_step *group_of(struct step_tally *tally, uint64_t id)
{
    struct tallied_step *group = step_of(tally, &tally->groups, id);
    if (group)
        group->order = (int64_t)id;
    return group;
}

static void read_again(struct xchunk *chunk, const struct op_sample *sample,
                       struct event_stats *stats, uint64_t wanted)
{
    struct xevent event;
    event_read_at(chunk, sample->offset, &event, stats, wanted);
}

/* The host. */

static int add_marker(struct step_tally *tally, struct xchunk *chunk,
                      const struct op_sample *sample)
{
    struct event_class named = tally->classes[op_sample_position(sample)];
    struct event_stats stats;
    if (sample->group_id != NO_ID) {
        struct tallied_step *group = group_of(tally, sample->group_id);
        if (!group)
            return -1;
        group->is_announced = true;
        group->size.has_marker |= !event_is_implicit_marker(named);
        if (window_length_ps(sample->time) > window_length_ps(group->size.marker))
            group->size.marker = sample->time;
        return 0;
    }
    read_again(chunk, sample, &stats, STATS_OF_MARKER);
    return ARRAY_ADD(&tally->markers,
                     (struct host_mark){.time = sample->time,
                                        .thread = chunk->line->timeline,
                                        .level = event_marker_level(named, &stats)});
}

/* Calls within an eager op, a function of tf.data or another call belong to the outer call. */
static int add_call(struct step_tally *tally, struct xchunk *chunk, const struct op_sample *sample)
{
    struct event_class class = tally->classes[op_sample_position(sample)];
    struct str name = chunk->plane->events.items[op_sample_position(sample)].name;
    bool is_dispatch = class.role == ROLE_DISPATCH;
    if (!window_contains(tally->outer, sample->time)) {
        tally->outer = sample->time;
        tally->is_in_call = class.names_function || class.role == ROLE_FUNCTION;
        if (!tally->is_in_call)
            return 0;
        struct str function = is_dispatch ? function_of_call(name, &tally->text) : name;
        return ARRAY_ADD(&tally->calls, (struct host_mark){.time = sample->time,
                                                           .thread = chunk->line->timeline,
                                                           .function = hash_bytes(function),
                                                           .is_dispatch = is_dispatch});
    }
    if (tally->is_in_call && is_dispatch && !class.names_function)
        tally->has_executing_calls = tally->calls.items[tally->calls.count - 1].executes = true;
    return 0;
}

/* Takes the ops that follow in the same group or run too, and moves the offset past them. */
static int add_host_ops(struct step_tally *tally, struct xchunk *chunk,
                        const struct op_sample *first, size_t *offset)
{
    struct window time = first->time;
    uint64_t op_count = 1, work_ps = (uint64_t)first->duration_ps;
    size_t next = *offset;
    for (const struct op_sample *sample;
         (sample = op_samples_next(chunk, &next)) && sample->form < SAMPLE_AGGREGATED &&
         sample->link_id == first->link_id && sample->group_id == first->group_id;
         *offset = next) {
        time = window_around(time, sample->time);
        work_ps += (uint64_t)sample->duration_ps;
        op_count++;
    }
    bool is_grouped = first->group_id != NO_ID;
    if ((!is_grouped && first->link_id == NO_ID) || xcapture_has_device(chunk->plane->capture))
        return 0;
    struct tallied_step *step = is_grouped ? group_of(tally, first->group_id)
                                           : step_of(tally, &tally->cpu_runs, first->link_id);
    if (!step)
        return -1;
    if (!is_grouped && !step->size.op_count) {
        struct event_stats stats;
        read_again(chunk, first, &stats, XSTAT_BIT(XSTAT_HLO_MODULE));
        step->family = hash_bytes(program_family(stat_text(&stats, XSTAT_HLO_MODULE)));
    }
    step_add_ops(&step->size,
                 &(struct step_size){.op_count = op_count, .work_ps = work_ps, .time = time});
    step->order = is_grouped ? step->order : step->size.time.start_ps;
    return 0;
}

HOT int add_on_host(struct step_tally *tally, struct xchunk *chunk, const struct op_sample *sample,
                    size_t *offset)
{
    if (op_sample_is_op(sample))
        return add_host_ops(tally, chunk, sample, offset);
    switch (sample->form) {
    case SAMPLE_MARKER:
        return add_marker(tally, chunk, sample);
    case SAMPLE_CALL:
        return add_call(tally, chunk, sample);
    case SAMPLE_FED_ROUND:
        tally->has_fed_loop = true;
        return 0;
    default:
        tally->has_linked_tpu |= sample->link_id == NO_ID;
        return sample->link_id == NO_ID || sample->group_id != NO_ID
                   ? 0
                   : backlog_add(&tally->launches,
                                 STR_OF(((struct held_launch){.start_ps = sample->time.start_ps,
                                                              .id = sample->link_id})));
    }
}

/* A GPU. Correlation ids count upwards, so each mark has launched a range of them. */

static int compare_marks(const void *first, const void *second)
{
    const struct host_mark *a = first, *b = second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(b->time.end_ps, a->time.end_ps);
}

/* Of nested markers the highest level counts, and then the outer. */
static void keep_outer_markers(mark_list *markers)
{
    int64_t top_level = 0;
    size_t kept = 0;
    ARRAY_SORT(markers, compare_marks);
    ARRAY_EACH (marker, markers)
        top_level = MAX(top_level, marker->level);
    ARRAY_EACH (marker, markers) {
        const struct host_mark *last = kept ? &markers->items[kept - 1] : NULL;
        if (marker->level == top_level && window_length_ps(marker->time) &&
            !(last && last->thread == marker->thread && window_contains(last->time, marker->time)))
            markers->items[kept++] = *marker;
    }
    markers->count = kept;
}

/* The ranges are still in time order: one before all marks, then one during and one after each. */
static int add_to_range(void *context, const void *item)
{
    struct step_tally *tally = context;
    const struct held_launch *launch = item;
    const mark_list *marks = step_tally_marks(tally);
    size_t begun = ARRAY_COUNT_BEGUN(marks, launch->start_ps);
    bool is_within = begun && launch->start_ps <= marks->items[begun - 1].time.end_ps;
    struct launch_range *range = &tally->ranges.items[2 * begun - is_within];
    range->first_id = MIN(range->first_id, launch->id);
    tally->last_launch_id = MAX(tally->last_launch_id, launch->id);
    return 0;
}

static int compare_ranges(const void *first, const void *second)
{
    const struct launch_range *a = first, *b = second;
    return a->first_id != b->first_id ? COMPARE(a->first_id, b->first_id)
                                      : COMPARE(a->work, b->work);
}

static int make_ranges(struct step_tally *tally)
{
    tally->has_ranges = true;
    keep_outer_markers(&tally->markers);
    ARRAY_SORT(&tally->calls, compare_marks);
    if (!ARRAY_PUSH(&tally->ranges))
        return -1;
    ARRAY_EACH (mark, step_tally_marks(tally))
        if (ARRAY_ADD(&tally->ranges,
                      (struct launch_range){.first_id = NO_ID, .work = &mark->within}) ||
            ARRAY_ADD(&tally->ranges,
                      (struct launch_range){.first_id = NO_ID, .work = &mark->after}))
            return -1;
    if (backlog_drain(&tally->launches, sizeof(struct held_launch), add_to_range, tally))
        return -1;
    ARRAY_SORT(&tally->ranges, compare_ranges);
    return 0;
}

HOT struct step_size *launched_for(struct step_tally *tally, uint64_t id)
{
    const struct launch_range *ranges = tally->ranges.items;
    size_t low = tally->last_range, high = tally->ranges.count;
    if (ranges[low].first_id > id || (low + 1 < high && ranges[low + 1].first_id <= id))
        for (low = 0; high - low > 1;) {
            size_t middle = (low + high) / 2;
            *(ranges[middle].first_id <= id ? &low : &high) = middle;
        }
    return ranges[tally->last_range = low].work;
}

HOT void add_kernel(struct step_tally *tally, const struct held_work *kernel)
{
    const mark_list *marks = step_tally_marks(tally);
    struct step_size *work = launched_for(tally, kernel->launch_id);
    if (work && kernel->launch_id > tally->last_launch_id) /* the host's trace has ended */
        work = &marks->items[marks->count - 1].after;
    struct kernel_use *use = &tally->kernels.items[kernel->kernel];
    int64_t work_ps = kernel->is_copy ? 0 : window_length_ps(kernel->time);
    if (work)
        step_add_op(work, kernel->time, work_ps);
    if (!work)
        use->before_ps += work_ps;
    else if (work == &marks->items[marks->count - 1].after)
        use->after_ps += work_ps;
    else
        use->is_in_step = true;
}

HOT int add_on_gpu(struct step_tally *tally, const struct op_sample *sample)
{
    struct held_work kernel = {.time = sample->time,
                               .launch_id = sample->link_id,
                               .kernel = (uint32_t)tally->first_kernel + op_sample_position(sample),
                               .is_copy = sample->is_copy};
    if (sample->group_id != NO_ID) {
        struct tallied_step *group = group_of(tally, sample->group_id);
        if (!group)
            return -1;
        step_add_op(&group->size, sample->time, sample->is_copy ? 0 : sample->duration_ps);
        tally->kernels.items[kernel.kernel].is_in_step = true;
    } else if (sample->link_id != NO_ID) {
        if (!tally->has_ranges)
            return backlog_add(&tally->work, STR_OF(kernel));
        add_kernel(tally, &kernel);
    }
    return 0;
}

/* A TPU. */

HOT int add_on_tpu(struct step_tally *tally, const struct op_sample *sample)
{
    struct tpu_tally *tpu = &tally->tpus.items[tally->tpus.count - 1];
    if (!sample->duration_ps)
        return 0;
    if (!tpu->modules.frames.count && !tpu->steps.frames.count)
        return backlog_add(
            &tally->work, STR_OF(((struct held_work){.time = sample->time,
                                                     .recorded_start_ps = sample->recorded_start_ps,
                                                     .tpu = tally->tpus.count - 1,
                                                     .is_on_tpu = true})));
    tpu_tally_add(tpu, sample->time, sample->recorded_start_ps);
    return 0;
}

static int add_frames(struct step_tally *tally, struct xchunk *chunk)
{
    struct event_stats stats;
    for (struct xevent event; xchunk_peek(chunk, &event);) {
        event_read(&event, &stats, XSTAT_BIT(XSTAT_GROUP_ID) | XSTAT_BIT(XSTAT_CONSUMER));
        if (chunk->plane->kind == XPLANE_GPU && stat_id(&stats, XSTAT_GROUP_ID) != NO_ID) {
            struct tallied_step *group = group_of(tally, stat_id(&stats, XSTAT_GROUP_ID));
            if (!group)
                return -1;
            group->is_announced = true;
        }
        if (chunk->plane->kind != XPLANE_TPU || event.is_aggregated)
            continue;
        struct tpu_tally *tpu = &tally->tpus.items[tally->tpus.count - 1];
        struct window time = xevent_window(&event);
        tally->has_linked_tpu |= stat_has(&stats, XSTAT_CONSUMER);
        tpu_tally_settle(tpu);
        tpu->is_ordered = false;
        if (ARRAY_ADD(
                chunk->line->kind == XLINE_STEPS ? &tpu->steps.frames : &tpu->modules.frames,
                (struct tallied_step){.order = time.start_ps,
                                      .end_ps = time.end_ps,
                                      .family = hash_bytes(program_family(event.metadata->name))}))
            return -1;
    }
    return 0;
}

int step_tally_begin_plane(struct step_tally *tally, const struct xplane *plane,
                           const struct event_class *classes)
{
    tally->classes = classes;

    tally->saw_host |= plane->kind == XPLANE_HOST;
    tally->first_kernel = tally->kernels.count;
    if (plane->kind == XPLANE_TPU && (!plane->continues || !tally->tpus.count))
        return ARRAY_ADD(&tally->tpus, (struct tpu_tally){.pending_starts = WINDOW_NEVER});
    if (plane->kind != XPLANE_GPU)
        return 0;
    for (size_t i = 0; i < plane->events.count; i++)
        if (!ARRAY_PUSH(&tally->kernels))
            return -1;
    return tally->saw_host && !tally->has_ranges ? make_ranges(tally) : 0;
}

int step_tally_add(struct step_tally *tally, struct xchunk *chunk)
{
    enum xplane_kind plane = chunk->plane->kind;
    size_t offset = 0;
    int result = 0;
    if (chunk->line->kind != XLINE_WORK)
        return add_frames(tally, chunk);
    /* The ranges point into the marks, and stand for the first process only. */
    if (plane == XPLANE_SPARSE_CORE || (plane == XPLANE_HOST && tally->has_ranges))
        return 0;
    if (tally->line != chunk->line->index || tally->plane != chunk->plane->index)
        tally->outer = WINDOW_NEVER;
    tally->line = chunk->line->index;
    tally->plane = chunk->plane->index;
    for (const struct op_sample *sample; !result && (sample = op_samples_next(chunk, &offset));)
        if (sample->form != SAMPLE_AGGREGATED)
            result = plane == XPLANE_HOST  ? add_on_host(tally, chunk, sample, &offset)
                     : plane == XPLANE_GPU ? add_on_gpu(tally, sample)
                                           : add_on_tpu(tally, sample);
    return result;
}

static int add_held_work(void *context, const void *item)
{
    struct step_tally *tally = context;
    const struct held_work *work = item;
    if (work->is_on_tpu)
        tpu_tally_add(&tally->tpus.items[work->tpu], work->time, work->recorded_start_ps);
    else
        add_kernel(tally, work);
    return 0;
}

int step_tally_finish(struct step_tally *tally)
{
    if (!tally->has_ranges && make_ranges(tally))
        return -1;
    if (backlog_drain(&tally->work, sizeof(struct held_work), add_held_work, tally))
        return -1;
    ARRAY_EACH (tpu, &tally->tpus)
        tpu_tally_settle(tpu);
    return 0;
}

void step_tally_free(struct step_tally *tally)
{
    ARRAY_EACH (tpu, &tally->tpus) {
        ARRAY_FREE(&tpu->steps.frames);
        ARRAY_FREE(&tpu->modules.frames);
    }
    ARRAY_FREE(&tally->tpus);
    ARRAY_FREE(&tally->markers);
    ARRAY_FREE(&tally->calls);
    ARRAY_FREE(&tally->kernels);
    ARRAY_FREE(&tally->ranges);
    dict_free(&tally->groups);
    dict_free(&tally->cpu_runs);
    backlog_free(&tally->launches);
    backlog_free(&tally->work);
    buffer_free(&tally->text);
    *tally = (struct step_tally){0};
}
