#include "xstep/link/sample.h"

#define STATS_OF_IDS                                                                               \
    (XSTAT_BIT(XSTAT_GROUP_ID) | XSTAT_BIT(XSTAT_CORRELATION_ID) | XSTAT_BIT(XSTAT_RUN_ID))

/* Each kind of line has a loop of its own, which gathers only the stats that matter there. */
enum line_loop { HOST_THREAD, GPU_STREAM, TPU_OPS, TPU_FRAMES };

static const uint64_t wanted_stats[] = {
    /* NOLINTBEGIN(misc-redundant-expression): the sets overlap */
    [HOST_THREAD] = STATS_OF_HOST_CLASS | STATS_OF_LINKS | STATS_OF_PROGRAM | STATS_OF_TARGET |
                    XSTAT_BIT(XSTAT_ASYNC),
    [GPU_STREAM] = STATS_OF_GPU_CLASS | STATS_OF_IDS | STATS_OF_PROGRAM | XSTAT_BIT(XSTAT_HLO_OP),
    [TPU_OPS] = STATS_OF_DEVICE_TIME | XSTAT_BIT(XSTAT_HLO_CATEGORY),
    [TPU_FRAMES] = STATS_OF_DEVICE_TIME | STATS_OF_IDS | STATS_OF_LINKS,
    /* NOLINTEND(misc-redundant-expression) */
};

HOT void set_program(struct link_sample *sample, const struct event_stats *stats)
{
    sample->is_in_program = true;
    sample->program = program_key(stats);
    sample->run = run_key(stats, sample->program);
}

HOT void sample_host(const struct link_sampler *sampler, struct event_class named,
                     const struct event_stats *stats, struct link_sample *sample)
{
    struct event_class class = event_classify_on_host(named, stats);
    sample->activity = activity_of(class, !sampler->has_device);
    sample->role = class.role;
    sample->names_function = named.names_function;
    sample->is_thunk_end = named.is_thunk_end;
    if (!stats->seen && !class.role)
        return;
    sample->is_async = stat_number(stats, XSTAT_ASYNC, 0);
    if (event_starts_device_work(class))
        sample->launch_target = (uint8_t)(1 + MIN(event_target(stats), HEALTH_TARGETS));
    sample->links = links_on_host(named.role, stats, sampler->process);
    if (class.kind == EVENT_MARKER) {
        sample->marker_level = event_marker_level(named, stats);
        sample->has_step_name = stat_has(stats, XSTAT_STEP_NAME);
        sample->is_implicit_marker = event_is_implicit_marker(named);
    } else if (class.kind == EVENT_THUNK) {
        set_program(sample, stats);
        sample->op_hash = sampler->name_hashes[sample->position];
        sample->role = sampler->has_device ? ROLE_NONE : ROLE_PROGRAM_OP;
        sample->is_in_program = !sampler->has_device;
    } else if (class.role == ROLE_TPU_ENQUEUE) {
        sample->enqueued_run = tpu_run_key(stats, stat_number(stats, XSTAT_DEVICE_ORDINAL, 0));
        sample->correlation_id = NO_ID;
    } else {
        sample->call_id = stat_number(stats, XSTAT_ID, NO_ID);
        sample->iteration = stat_number(stats, XSTAT_ITERATION, 0);
    }
}

HOT void sample_gpu(const struct link_sampler *sampler, const struct xevent *event,
                    struct event_class named, const struct event_stats *stats,
                    struct link_sample *sample)
{
    struct str hlo_op = stat_text(stats, XSTAT_HLO_OP);
    struct event_class class = event_classify_on_gpu(named, event->metadata->name, stats);
    sample->activity = activity_of(class, false);
    sample->is_copy = class.kind == EVENT_COPY;
    if (hlo_op.size &&
        (sample->activity == ACTIVITY_COMPUTE || sample->activity == ACTIVITY_ON_DEVICE) &&
        is_collective_hlo_name(hlo_op_instruction(hlo_op)))
        sample->activity = ACTIVITY_COLLECTIVE;
    if (stats->seen & STATS_OF_PROGRAM) {
        set_program(sample, stats);
        sample->role = sample->group_id == NO_ID ? ROLE_PROGRAM_OP : ROLE_NONE;
        sample->op_hash =
            sampler->name_hashes[event->position] ^ (uint32_t)(hash_bytes(hlo_op) >> 32);
    }
}

HOT void sample_tpu_op(const struct xevent *event, struct event_class class,
                       const struct event_stats *stats, struct link_sample *sample)
{
    if (stat_has(stats, XSTAT_HLO_CATEGORY))
        class = event_classify_on_tpu(event->metadata, stat_text(stats, XSTAT_HLO_CATEGORY));
    sample->activity = activity_of(class, false);
    sample->role = class.role;
}

/* XLA:CPU marks the end of a thunk with the only consumer of the thunk's link. If that event lies
 * within the thunk, nesting says the same, so the link is dropped. Returns whether the event then
 * adds nothing. */
HOT bool unlink_thunk_end(struct link_sample *thunk, struct link_sample *end)
{
    if (end->links.consumes != thunk->links.produces || end->role || end->is_async ||
        thunk->is_async || thunk->group_id != NO_ID || !window_contains(thunk->time, end->time))
        return false;
    thunk->links.produces = end->links.consumes = 0;
    return end->correlation_id == NO_ID && end->group_id == NO_ID && end->activity == ACTIVITY_HOST;
}

HOT bool is_plain_work(const struct link_sample *sample)
{
    return sample->activity && sample->group_id == NO_ID && !sample->is_async &&
           sample->role != ROLE_REGION_START && sample->role != ROLE_REGION_STOP;
}

HOT int decode_line(const struct link_sampler *sampler, struct xchunk *chunk, enum line_loop loop)
{
    struct event_stats stats;
    uint32_t offset = 0;
    /* An event without stats or a role changes nothing while other work of its thread contains it.
     */
    bool skips_covered = loop == HOST_THREAD && chunk->line->is_ordered && !sampler->keeps_all;
    struct window cover = WINDOW_NEVER;
    bool has_overhead = gpu_line_has_overhead(chunk->line);
    size_t thunk_offset = SIZE_MAX; /* in the output, if the last producer was a thunk */
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        struct link_sample *sample =
            (struct link_sample *)buffer_reserve(&chunk->output, sizeof *sample);
        struct event_class named = sampler->classes[event.position];
        if (!sample)
            return -1;
        event_read(&event, &stats, wanted_stats[loop]);
        if (event.is_aggregated || (loop == GPU_STREAM && !gpu_event_is_work(has_overhead, &stats)))
            continue;
        sample->time = xevent_window(&event);
        if (skips_covered && !stats.seen && !named.role && named.kind <= EVENT_PYTHON_FRAME &&
            window_contains(cover, sample->time))
            continue;
        sample->links = (struct event_links){0};
        sample->correlation_id = stat_id(&stats, XSTAT_CORRELATION_ID);
        sample->group_id = stat_id(&stats, XSTAT_GROUP_ID);
        sample->position = event.position;
        sample->number = (uint32_t)(chunk->event_count - 1);
        sample->offset = offset;
        sample->op_hash = 0;
        sample->activity = sample->role = sample->launch_target = 0;
        sample->is_async = sample->is_in_program = sample->is_copy = false;
        sample->has_device_time =
            loop >= TPU_OPS && stats_device_time(&stats, &sample->device_time);
        if (loop == HOST_THREAD)
            sample_host(sampler, named, &stats, sample);
        else if (loop == GPU_STREAM)
            sample_gpu(sampler, &event, named, &stats, sample);
        else if (loop == TPU_OPS)
            sample_tpu_op(&event, named, &stats, sample);
        else
            sample->links.consumes = stat_has(&stats, XSTAT_CONSUMER)
                                         ? consumed_key(&stats, sampler->process)
                                         : tpu_run_key(&stats, chunk->plane->ordinal);
        if (loop == HOST_THREAD && sample->links.produces)
            thunk_offset = sample->role == ROLE_PROGRAM_OP ? chunk->output.size : SIZE_MAX;
        else if (sample->links.consumes && thunk_offset != SIZE_MAX &&
                 unlink_thunk_end((struct link_sample *)(chunk->output.data + thunk_offset),
                                  sample) &&
                 !sampler->keeps_all)
            continue;
        if (skips_covered)
            cover = is_plain_work(sample) ? sample->time : WINDOW_NEVER;
        chunk->output.size += sizeof *sample;
    }
    return 0;
}

static int hash_names(void *context, size_t first, size_t end)
{
    struct link_sampler *sampler = context;
    for (size_t i = first; i < end; i++)
        sampler->name_hashes[i] = (uint32_t)hash_bytes(sampler->plane->events.items[i].name);
    return 0;
}

int link_sampler_begin_plane(struct link_sampler *sampler, const struct xplane *plane)
{
    link_sampler_free(sampler);
    sampler->plane = plane;
    sampler->process = xstats_find(xplane_stats(plane), XSTAT_PROCESS).bits;
    sampler->classes = event_classes(plane);
    sampler->name_hashes = memory_zeroed(plane->events.count, sizeof *sampler->name_hashes);
    return sampler->classes && sampler->name_hashes
               ? xplane_cover_events(plane, hash_names, sampler)
               : -1;
}

void link_sampler_free(struct link_sampler *sampler)
{
    free(sampler->classes);
    free(sampler->name_hashes);
}

int link_samples_decode(const struct link_sampler *sampler, struct xchunk *chunk)
{
    return chunk->plane->kind == XPLANE_HOST  ? decode_line(sampler, chunk, HOST_THREAD)
           : chunk->plane->kind == XPLANE_GPU ? decode_line(sampler, chunk, GPU_STREAM)
           : chunk->line->kind == XLINE_WORK  ? decode_line(sampler, chunk, TPU_OPS)
                                              : decode_line(sampler, chunk, TPU_FRAMES);
}
