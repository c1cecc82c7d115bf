#include "common/model/ops/op_sample.h"

/* Events with the same name and the same values of these stats are the same op. */
#define STATS_OF_KEY                                                                               \
    (XSTAT_BIT(XSTAT_KERNEL_DETAILS) | XSTAT_BIT(XSTAT_TF_OP) | XSTAT_BIT(XSTAT_HLO_OP) |          \
     XSTAT_BIT(XSTAT_HLO_MODULE) | XSTAT_BIT(XSTAT_PROGRAM_ID) | XSTAT_BIT(XSTAT_NAME) |           \
     XSTAT_BIT(XSTAT_EQUATION) | XSTAT_BIT(XSTAT_FLOPS) | XSTAT_BIT(XSTAT_BYTES_ACCESSED) |        \
     XSTAT_BIT(XSTAT_DEVICE_ORDINAL) | XSTAT_BIT(XSTAT_HLO_CATEGORY))

/* Reads the event, and writes its key after a sample that is not yet part of the output. */
HOT struct op_sample *begin_sample(struct xchunk *chunk, struct xevent *event,
                                   struct event_stats *stats, uint64_t wanted, char **key_end)
{
    struct op_sample *sample = (struct op_sample *)buffer_reserve(
        &chunk->output, 3 * sizeof *sample + event->message.size);
    if (!sample)
        return NULL;
    struct stat_copies key = {.types = STATS_OF_KEY,
                              .end =
                                  mempcpy(sample->key, &event->position, sizeof event->position)};
    event_read_copying(event, stats, wanted, &key);
    *key_end = key.end;
    return sample;
}

HOT void describe(struct op_sample *sample, const struct xevent *event, uint32_t offset,
                  bool needs_exact_time)
{
    sample->time = window_within_limit(xevent_start_ps(event), event->duration_ps,
                                       needs_exact_time && !event->is_aggregated);
    sample->duration_ps = MAX(event->duration_ps, 0);
    sample->offset = offset;
    sample->form = event->is_aggregated ? SAMPLE_AGGREGATED : SAMPLE_NESTED;
    sample->is_copy = false;
}

HOT void end_sample(struct xchunk *chunk, struct op_sample *sample, char *key_end)
{
    size_t words =
        ((size_t)(key_end - (char *)sample->key) + sizeof *sample->key - 1) / sizeof *sample->key;
    memset(key_end, 0, sizeof *sample->key);
    sample->key_words = (uint32_t)words;
    chunk->output.size += sizeof *sample + sizeof *sample->key * words;
}

/* SAMPLE_NESTED if the event does not matter. */
HOT enum sample_form form_on_host(struct op_sampler sampler, struct event_class class,
                                  const struct event_stats *stats)
{
    if (class.kind == EVENT_MARKER)
        return SAMPLE_MARKER;
    if (event_starts_device_work(class))
        return SAMPLE_LAUNCH;
    if (class.kind == EVENT_LAUNCH && !stat_has(stats, XSTAT_GROUP_ID))
        return SAMPLE_DRIVER_CALL;
    if (class.role == ROLE_GET_NEXT && stat_number(stats, XSTAT_ITERATION, 0))
        return SAMPLE_FED_ROUND;
    return sampler.takes_calls && event_role_is_call(class.role) && !stat_has(stats, XSTAT_GROUP_ID)
               ? SAMPLE_CALL
               : SAMPLE_NESTED;
}

/* Of a thunk's hlo_op only its presence matters. */
#define STATS_OF_HOST_SAMPLE                                                                       \
    ((STATS_OF_HOST_CLASS & ~XSTAT_BIT(XSTAT_HLO_OP)) | XSTAT_BIT(XSTAT_ASYNC) |                   \
     XSTAT_BIT(XSTAT_ITERATION))

/* An event may be an op and also, for example, a marker. The second sample needs only its name. */
HOT struct op_sample *repeat_sample(struct xchunk *chunk, const struct op_sample *op)
{
    return memcpy(chunk->output.data + chunk->output.size, op, sizeof *op + sizeof(uint32_t));
}

/* `has_device` is constant at each call, so that each gets a loop with only the stats that it
 * needs. */
HOT int sample_host(struct op_sampler sampler, struct xchunk *chunk, bool has_device)
{
    const uint64_t wanted =
        STATS_OF_HOST_SAMPLE |
        (has_device ? STATS_OF_TARGET : XSTAT_BIT(XSTAT_RUN_ID) | XSTAT_BIT(XSTAT_PROGRAM_ID));
    struct event_stats stats;
    uint32_t offset = 0;
    char *key_end;
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        struct event_class class = sampler.classes[event.position];
        bool is_op = sampler.takes_framework_ops && class.has_op_name;
        if (!is_op && (class.is_bookkeeping || !(sampler.reads_all_stats || class.role)))
            continue;
        struct op_sample *sample = begin_sample(chunk, &event, &stats, wanted, &key_end);
        if (!sample)
            return -1;
        class = event_classify_on_host(class, &stats);
        bool is_thunk = sampler.takes_thunks && class.kind == EVENT_THUNK;
        enum sample_form form =
            is_thunk || event.is_aggregated ? SAMPLE_NESTED : form_on_host(sampler, class, &stats);
        if (!is_op && !is_thunk && !form)
            continue;
        describe(sample, &event, offset, is_op || is_thunk);
        sample->group_id = stat_id(&stats, XSTAT_GROUP_ID);
        if (is_op || is_thunk) {
            /* Programs may number their runs alike. */
            sample->link_id = !has_device && is_thunk && stat_has(&stats, XSTAT_RUN_ID)
                                  ? stat_number(&stats, XSTAT_RUN_ID, 0) +
                                        (stat_number(&stats, XSTAT_PROGRAM_ID, 0) << 40)
                                  : NO_ID;
            if (!event.is_aggregated && stat_number(&stats, XSTAT_ASYNC, 0))
                sample->form = SAMPLE_ASYNC;
            end_sample(chunk, sample, key_end);
            if (!form)
                continue;
            sample = repeat_sample(chunk, sample);
        }
        sample->form = form;
        sample->link_id = stat_id(&stats, XSTAT_CORRELATION_ID);
        sample->target = form == SAMPLE_LAUNCH && has_device ? event_target(&stats) : NO_ID;
        end_sample(chunk, sample, (char *)sample->key + sizeof event.position);
    }
    return 0;
}

static int sample_gpu(struct op_sampler sampler, struct xchunk *chunk)
{
    const uint64_t wanted =
        STATS_OF_GPU_CLASS | XSTAT_BIT(XSTAT_GROUP_ID) | XSTAT_BIT(XSTAT_CORRELATION_ID);
    struct event_stats stats;
    uint32_t offset = 0;
    char *key_end;
    bool has_overhead = gpu_line_has_overhead(chunk->line);
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        struct op_sample *sample = begin_sample(chunk, &event, &stats, wanted, &key_end);
        if (!sample)
            return -1;
        if (event.duration_ps <= 0 || !gpu_event_is_work(has_overhead, &stats))
            continue;
        describe(sample, &event, offset, sampler.needs_exact_time);
        sample->group_id = stat_id(&stats, XSTAT_GROUP_ID);
        sample->link_id = stat_id(&stats, XSTAT_CORRELATION_ID);
        sample->copied_bytes = UNKNOWN;
        if (!stat_has(&stats, XSTAT_KERNEL_DETAILS)) {
            enum copy_kind copy = gpu_copy_kind(event.metadata->name, &stats);
            sample->copied_bytes = gpu_copied_bytes(&stats);
            sample->is_copy = copy != COPY_NONE;
            *key_end++ = (char)copy;
        }
        end_sample(chunk, sample, key_end);
    }
    return 0;
}

static int sample_tpu(struct xchunk *chunk)
{
    struct event_stats stats;
    uint32_t offset = 0;
    char *key_end;
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        struct op_sample *sample =
            begin_sample(chunk, &event, &stats, STATS_OF_DEVICE_TIME, &key_end);
        if (!sample)
            return -1;
        describe(sample, &event, offset, true);
        sample->link_id = NO_ID;
        sample->recorded_start_ps = sample->time.start_ps;
        if (stats_device_time(&stats, &sample->time))
            sample->duration_ps = window_length_ps(sample->time);
        end_sample(chunk, sample, key_end);
    }
    return 0;
}

/* The sampler is copied, because another thread keeps writing beside it. */
int op_samples_decode(const struct op_sampler *sampler, struct xchunk *chunk)
{
    if (chunk->plane->kind == XPLANE_HOST)
        return xcapture_has_device(chunk->plane->capture) ? sample_host(*sampler, chunk, true)
                                                          : sample_host(*sampler, chunk, false);
    return chunk->plane->kind == XPLANE_GPU ? sample_gpu(*sampler, chunk) : sample_tpu(chunk);
}
