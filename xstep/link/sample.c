#include "xstep/link/sample.h"

_Static_assert(STAT_COUNT <= 64, "stat types are kept in a word");

const struct xtype_name sampler_stat_types[] = {
    {"_pt", STAT_PRODUCER_TYPE},
    {"_p", STAT_PRODUCER},
    {"_ct", STAT_CONSUMER_TYPE},
    {"_c", STAT_CONSUMER},
    {"_pid", STAT_CONSUMER_PROCESS},
    {"process_id", STAT_PROCESS},
    {"id", STAT_ID},
    {"function_step_id", STAT_FUNCTION_ID},
    {"iter_num", STAT_ITERATION},
    {"queue_id", STAT_QUEUE},
    {"core_type", STAT_CORE_TYPE},
    {"request_id", STAT_REQUEST},
    {"queue_addr", STAT_QUEUE_ADDRESS},
    {"graph_type", STAT_GRAPH_TYPE},
    {"_ipl_stage_name", STAT_INPUT_STAGE},
    {0},
};

static int find_meanings(void *context, size_t first, size_t end)
{
    const struct sampler *sampler = context;
    const struct xplane *plane = sampler->plane;
    for (size_t i = first; i < end; i++)
        sampler->meanings[i] = meaning_of(plane, &plane->events.items[i], sampler->has_device);
    return 0;
}

int sampler_begin_plane(struct sampler *sampler, const struct xplane *plane)
{
    sampler_free(sampler);
    sampler->plane = plane;
    sampler->has_device = plane->capture->has_gpu || plane->capture->has_tpu;
    sampler->process = xstats_find(xplane_stats(plane), STAT_PROCESS).bits;
    sampler->meanings = memory_zeroed(plane->events.count, sizeof *sampler->meanings);
    return sampler->meanings ? xplane_cover_events(plane, find_meanings, sampler) : -1;
}

void sampler_free(struct sampler *sampler)
{
    free(sampler->meanings);
    sampler->meanings = NULL;
}

/* The first value of each stat that an event has. */
struct facts {
    uint64_t seen;
    uint64_t numbers[STAT_COUNT];
    struct str texts[XSTAT_CUSTOM];
};

static const uint64_t text_stats =
    XSTAT_BIT(XSTAT_HLO_OP) | XSTAT_BIT(XSTAT_MEMCPY_DETAILS) | XSTAT_BIT(XSTAT_HLO_CATEGORY);
static const uint64_t flag_stats = XSTAT_BIT(XSTAT_HLO_MODULE) | XSTAT_BIT(XSTAT_STEP_NAME) |
                                   XSTAT_BIT(XSTAT_MEMSET_DETAILS) | XSTAT_BIT(STAT_INPUT_STAGE);

/* Each kind of event has a loop of its own, which decodes only the stats that matter to it. */
enum event_kind { ON_HOST, ON_GPU, TPU_OP, TPU_FRAME };

HOT uint64_t wanted_stats(enum event_kind kind, enum role role)
{
    const uint64_t of_program = XSTAT_BIT(XSTAT_HLO_OP) | XSTAT_BIT(XSTAT_HLO_MODULE) |
                                XSTAT_BIT(XSTAT_PROGRAM_ID) | XSTAT_BIT(XSTAT_RUN_ID);
    const uint64_t of_all = XSTAT_BIT(XSTAT_GROUP_ID) | XSTAT_BIT(XSTAT_CORRELATION_ID);
    const uint64_t custom = -XSTAT_BIT(XSTAT_CUSTOM);
    const uint64_t device_time =
        XSTAT_BIT(XSTAT_DEVICE_OFFSET_PS) | XSTAT_BIT(XSTAT_DEVICE_DURATION_PS);
    switch (kind) {
    case ON_HOST:
        return of_all | of_program | custom | XSTAT_BIT(XSTAT_ASYNC) | XSTAT_BIT(XSTAT_ROOT) |
               XSTAT_BIT(XSTAT_STEP_NUM) | XSTAT_BIT(XSTAT_STEP_NAME) |
               (role ? XSTAT_BIT(XSTAT_DEVICE_ORDINAL) : 0);
    case ON_GPU:
        return of_all | of_program | XSTAT_BIT(XSTAT_MEMCPY_DETAILS) |
               XSTAT_BIT(XSTAT_MEMSET_DETAILS);
    case TPU_OP:
        return device_time | XSTAT_BIT(XSTAT_HLO_CATEGORY);
    default:
        return of_all | device_time | custom | XSTAT_BIT(XSTAT_RUN_ID);
    }
}

/* Some writers put a number in a text. */
static bool read_number(struct xvalue value, uint64_t *number)
{
    *number = value.bits;
    return xvalue_is_integer(value) || str_to_u64(value.text, number);
}

HOT void gather(struct xevent *event, enum event_kind kind, enum role role, struct facts *facts)
{
    const uint64_t flags = flag_stats | (kind == ON_HOST ? XSTAT_BIT(XSTAT_HLO_OP) : 0);
    uint64_t wanted = wanted_stats(kind, role), missing = wanted;
    xevent_open(event);
    struct xstats stats = xevent_stats(event);
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        uint64_t bit = XSTAT_BIT(stat.type), *number = &facts->numbers[stat.type];
        if (!(missing & bit))
            continue;
        if (kind != ON_HOST && text_stats & bit)
            facts->texts[stat.type] = xstat_value(&stats, &stat).text;
        else if (!(flags & bit) && !xstat_plain_integer(&stat, number) &&
                 !read_number(xstat_value(&stats, &stat), number))
            continue;
        missing ^= bit;
    }
    xevent_settle(event, stats.strayed);
    facts->seen = wanted ^ missing;
}

HOT bool has(const struct facts *facts, unsigned type)
{
    return facts->seen & XSTAT_BIT(type);
}

HOT uint64_t number(const struct facts *facts, unsigned type, uint64_t otherwise)
{
    return has(facts, type) ? facts->numbers[type] : otherwise;
}

HOT struct str text(const struct facts *facts, unsigned type)
{
    return has(facts, type) ? facts->texts[type] : STR("");
}

HOT link_key context_key(uint64_t type, uint64_t id, uint64_t process)
{
    if (id == NO_ID)
        return 0;
    return link_key_of(process && type != LINK_TPU ? link_key_of(type, process) : type, id);
}

HOT link_key consumed_key(const struct sampler *sampler, const struct facts *facts)
{
    return context_key(number(facts, STAT_CONSUMER_TYPE, 0), number(facts, STAT_CONSUMER, NO_ID),
                       number(facts, STAT_CONSUMER_PROCESS, sampler->process));
}

HOT void note_correlation(struct link_sample *sample, const struct facts *facts)
{
    int64_t id = (int64_t)number(facts, XSTAT_CORRELATION_ID, NO_ID);
    sample->has_correlation = id >= 0;
    sample->correlation_id = (uint64_t)MAX(id, 0);
}

/* A TPU keeps only the low 27 bits of a run's id. */
static link_key tpu_run_key(const struct facts *facts, uint64_t ordinal)
{
    link_key queue = link_key_of(link_key_of(LINK_TPU_RUN, ordinal), number(facts, STAT_QUEUE, 0));
    return has(facts, XSTAT_RUN_ID)
               ? link_key_of(link_key_of(queue, number(facts, STAT_CORE_TYPE, 0)),
                             facts->numbers[XSTAT_RUN_ID] & ((1U << 27) - 1))
               : 0;
}

static link_key queue_key(const struct facts *facts)
{
    return has(facts, STAT_REQUEST) && has(facts, STAT_QUEUE_ADDRESS)
               ? link_key_of(link_key_of(LINK_QUEUE, facts->numbers[STAT_QUEUE_ADDRESS]),
                             facts->numbers[STAT_REQUEST])
               : 0;
}

HOT void note_program(const struct xevent *event, struct link_sample *sample,
                      const struct facts *facts)
{
    sample->role = ROLE_PROGRAM_OP;
    sample->value = has(facts, XSTAT_PROGRAM_ID)
                        ? facts->numbers[XSTAT_PROGRAM_ID]
                        : hash_bytes(xstats_find(xevent_stats(event), XSTAT_HLO_MODULE).text);
    sample->run = has(facts, XSTAT_RUN_ID) ? link_key_of(link_key_of(LINK_RUN, sample->value),
                                                         facts->numbers[XSTAT_RUN_ID])
                                           : 0;
}

/* The links of events that are known by name, where they have no context stats. */
static void link_by_role(const struct sampler *sampler, struct link_sample *sample,
                         const struct facts *facts)
{
    link_key by_id = context_key(LINK_EXECUTOR, sample->value, sampler->process);
    link_key produces = 0, consumes = 0;
    switch (sample->role) {
    case ROLE_FUNCTION:
    case ROLE_TRACE_CONTEXT:
        produces = by_id;
        break;
    case ROLE_EXECUTOR:
    case ROLE_EXECUTOR_DONE:
        consumes = by_id;
        break;
    case ROLE_GET_NEXT:
    case ROLE_TPU_EXECUTE:
        consumes = iteration_key(sample->value, sample->iteration);
        break;
    case ROLE_TPU_ENQUEUE:
        sample->enqueues = tpu_run_key(facts, number(facts, XSTAT_DEVICE_ORDINAL, 0));
        sample->has_correlation = false;
        break;
    case ROLE_TPU_COMPLETE:
        consumes = tpu_run_key(facts, number(facts, XSTAT_DEVICE_ORDINAL, 0));
        break;
    case ROLE_QUEUE_PUT:
        produces = queue_key(facts);
        break;
    case ROLE_QUEUE_TAKE:
        consumes = queue_key(facts);
        break;
    default:
        break;
    }
    sample->produces = has(facts, STAT_PRODUCER) ? sample->produces : produces;
    sample->consumes = has(facts, STAT_CONSUMER) ? sample->consumes : consumes;
}

/* -1 if it marks no step. Every function call has a level too, but the user did not give it. */
HOT int64_t marker_level(const struct link_sample *sample, const struct facts *facts)
{
    if (sample->role == ROLE_BATCH || sample->role == ROLE_BATCH_SESSION)
        return 1 + (sample->role == ROLE_BATCH);
    if (sample->role == ROLE_FUNCTION || sample->role == ROLE_EXECUTOR)
        return -1;
    int64_t level = (int64_t)number(facts, XSTAT_ROOT, sample->role == ROLE_TRACE_CONTEXT);
    return level > 0 ? level : has(facts, XSTAT_STEP_NUM) ? 0 : -1;
}

HOT void sample_host(const struct sampler *sampler, const struct xevent *event,
                     struct link_sample *sample, const struct facts *facts)
{
    sample->value = number(facts, STAT_ID, NO_ID);
    if (!facts->seen && !sample->role)
        return;
    sample->is_async = number(facts, XSTAT_ASYNC, 0);
    sample->iteration = number(facts, STAT_ITERATION, 0);
    note_correlation(sample, facts);
    sample->consumes = consumed_key(sampler, facts);
    sample->produces = context_key(number(facts, STAT_PRODUCER_TYPE, 0),
                                   number(facts, STAT_PRODUCER, NO_ID), sampler->process);
    if (sample->role)
        link_by_role(sampler, sample, facts);
    else if (has(facts, STAT_FUNCTION_ID) && !sample->produces)
        sample->produces =
            context_key(LINK_EXECUTOR, facts->numbers[STAT_FUNCTION_ID], sampler->process);

    if (sample->activity != ACTIVITY_NONE && sample->activity != ACTIVITY_TO_DEVICE) {
        if (has(facts, XSTAT_CORRELATION_ID) && sampler->has_device)
            sample->activity = ACTIVITY_LAUNCH;
        else if (has(facts, STAT_INPUT_STAGE))
            sample->activity = ACTIVITY_INPUT_WAIT;
    }
    bool is_grouped = sample->group != NO_ID, is_named = has(facts, XSTAT_STEP_NAME);
    int64_t level = marker_level(sample, facts);
    if (is_grouped
            ? is_named || level > 0 || sampler->meanings[sample->position].is_named_like_marker
            : level >= 0) {
        sample->is_implicit = !sample->activity || sample->role == ROLE_FUNCTION;
        sample->role = is_grouped ? ROLE_GROUP_MARKER : ROLE_MARKER;
        sample->value = is_grouped ? is_named : (uint64_t)level;
        sample->activity = ACTIVITY_NONE;
    } else if (has(facts, XSTAT_HLO_OP) && !sampler->has_device && !sample->role) {
        note_program(event, sample, facts);
    }
}

HOT void sample_gpu(const struct xevent *event, struct link_sample *sample,
                    const struct facts *facts)
{
    struct str hlo_op = text(facts, XSTAT_HLO_OP);
    note_correlation(sample, facts);
    if (has(facts, XSTAT_MEMSET_DETAILS))
        sample->activity = ACTIVITY_ON_DEVICE;
    else if (has(facts, XSTAT_MEMCPY_DETAILS))
        sample->activity =
            activity_on_gpu(event->metadata->name, text(facts, XSTAT_MEMCPY_DETAILS));
    if (hlo_op.size &&
        (sample->activity == ACTIVITY_COMPUTE || sample->activity == ACTIVITY_ON_DEVICE) &&
        is_hlo_collective(str_last_part(hlo_op, "::")))
        sample->activity = ACTIVITY_COLLECTIVE;
    if (sample->group == NO_ID &&
        facts->seen & (XSTAT_BIT(XSTAT_PROGRAM_ID) | XSTAT_BIT(XSTAT_HLO_MODULE))) {
        note_program(event, sample, facts);
        sample->op_hash ^= (uint32_t)(hash_bytes(hlo_op) >> 32);
    }
}

HOT void sample_tpu(const struct sampler *sampler, const struct xevent *event, bool is_op,
                    struct link_sample *sample, const struct facts *facts)
{
    sample->has_device_time =
        has(facts, XSTAT_DEVICE_OFFSET_PS) && has(facts, XSTAT_DEVICE_DURATION_PS);
    if (sample->has_device_time)
        sample->device_time = window_at((int64_t)facts->numbers[XSTAT_DEVICE_OFFSET_PS],
                                        (int64_t)facts->numbers[XSTAT_DEVICE_DURATION_PS]);
    if (!is_op) {
        sample->consumes = has(facts, STAT_CONSUMER) ? consumed_key(sampler, facts)
                                                     : tpu_run_key(facts, sampler->plane->ordinal);
    } else if (has(facts, XSTAT_HLO_CATEGORY)) {
        struct meaning meaning = meaning_on_tpu(event->metadata, text(facts, XSTAT_HLO_CATEGORY));
        sample->activity = meaning.activity;
        sample->role = meaning.role;
    }
}

/* XLA:CPU marks the end of a thunk with its link's only consumer. Where that lies within the thunk,
 * nesting says the same, so the link is taken out. Returns whether the event then adds nothing. */
HOT bool unlink_thunk_end(struct link_sample *thunk, struct link_sample *end)
{
    if (end->consumes != thunk->produces || end->role || end->is_async || thunk->is_async ||
        thunk->group != NO_ID || !window_contains(thunk->time, end->time))
        return false;
    thunk->produces = end->consumes = 0;
    return !end->has_correlation && end->group == NO_ID && end->activity == ACTIVITY_HOST &&
           thunk->activity;
}

HOT int decode_on(const struct sampler *sampler, struct xchunk *chunk, enum event_kind kind)
{
    struct facts facts = {0};
    uint32_t offset = 0;
    size_t thunk_offset = SIZE_MAX; /* in the output, if the last to start anything was a thunk */
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        struct link_sample *sample =
            (struct link_sample *)buffer_reserve(&chunk->output, sizeof *sample);
        struct meaning meaning = sampler->meanings[event.position];
        if (!sample)
            return -1;
        gather(&event, kind, meaning.role, &facts);
        if (event.is_aggregated)
            continue;
        uint64_t group = number(&facts, XSTAT_GROUP_ID, NO_ID);
        sample->time = xevent_window(&event);
        sample->produces = sample->enqueues = sample->consumes = sample->iteration = 0;
        sample->value = NO_ID;
        sample->group = (int64_t)group < 0 ? NO_ID : group;
        sample->position = event.position;
        sample->number = (uint32_t)(chunk->event_count - 1);
        sample->offset = offset;
        sample->op_hash = meaning.name_hash;
        sample->activity = meaning.activity;
        sample->role = meaning.role;
        sample->is_async = sample->has_device_time = sample->is_implicit = sample->has_correlation =
            false;
        if (kind == ON_HOST)
            sample_host(sampler, &event, sample, &facts);
        else if (kind == ON_GPU)
            sample_gpu(&event, sample, &facts);
        else
            sample_tpu(sampler, &event, kind == TPU_OP, sample, &facts);
        if (kind == ON_HOST && sample->produces)
            thunk_offset = sample->role == ROLE_PROGRAM_OP ? chunk->output.size : SIZE_MAX;
        else if (sample->consumes && thunk_offset != SIZE_MAX &&
                 unlink_thunk_end((struct link_sample *)(chunk->output.data + thunk_offset),
                                  sample) &&
                 !sampler->keeps_all)
            continue;
        chunk->output.size += sizeof *sample;
    }
    return 0;
}

int sampler_decode(const struct sampler *sampler, struct xchunk *chunk)
{
    return sampler->plane->kind == XPLANE_HOST  ? decode_on(sampler, chunk, ON_HOST)
           : sampler->plane->kind == XPLANE_GPU ? decode_on(sampler, chunk, ON_GPU)
           : chunk->line->kind == XLINE_WORK    ? decode_on(sampler, chunk, TPU_OP)
                                                : decode_on(sampler, chunk, TPU_FRAME);
}
