#include "common/model/ops/op_sample.h"

#include "common/model/event/links.h"

/* Events with the same name and the same values of these stats are the same op. */
#define STATS_OF_KEY                                                                               \
    (XSTAT_BIT(XSTAT_KERNEL_DETAILS) | XSTAT_BIT(XSTAT_TF_OP) | XSTAT_BIT(XSTAT_HLO_OP) |          \
     XSTAT_BIT(XSTAT_HLO_MODULE) | XSTAT_BIT(XSTAT_PROGRAM_ID) | XSTAT_BIT(XSTAT_NAME) |           \
     XSTAT_BIT(XSTAT_EQUATION) | XSTAT_BIT(XSTAT_FLOPS) | XSTAT_BIT(XSTAT_BYTES_ACCESSED) |        \
     XSTAT_BIT(XSTAT_DEVICE_ORDINAL) | XSTAT_BIT(XSTAT_HLO_CATEGORY))

/* Returns the key's size in bytes. Copies whole blocks, which the slack after both buffers allows.
 */
HOT size_t write_key(char *key, uint32_t position, const struct event_stats *stats, uint64_t types)
{
    char *at = mempcpy(key, &position, sizeof position);
    for (uint64_t left = stats->seen & types; left; left &= left - 1) {
        struct str message = stats->found[__builtin_ctzll(left)].message;
        *at++ = (char)message.size;
        memcpy(at, message.data, 16);
        if (message.size > 16)
            memcpy(at, message.data, message.size);
        at += message.size;
    }
    return (size_t)(at - key);
}

HOT void end_sample(struct xchunk *chunk, struct op_sample *sample, size_t key_bytes)
{
    memset((char *)sample->key + key_bytes, 0, sizeof *sample->key);
    sample->key_words = (uint32_t)((key_bytes + sizeof *sample->key - 1) / sizeof *sample->key);
    chunk->output.size += sizeof *sample + sizeof *sample->key * sample->key_words;
}

/* Its key is at most as long as its event. */
HOT struct op_sample *begin_sample(struct xchunk *chunk, const struct xevent *event,
                                   uint32_t offset, bool needs_exact_time)
{
    struct op_sample *sample = (struct op_sample *)buffer_reserve(
        &chunk->output, 2 * sizeof *sample + event->message.size);
    if (sample) {
        sample->offset = offset;
        sample->time = window_within_limit(event->chunk->line->start_ps + event->offset_ps,
                                           event->duration_ps, needs_exact_time);

        sample->duration_ps = MAX(event->duration_ps, 0);
        sample->form = event->is_aggregated ? SAMPLE_AGGREGATED : SAMPLE_NESTED;
        sample->is_copy = false;
    }
    return sample;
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

#define STATS_OF_HOST_SAMPLE                                                                       \
    (STATS_OF_KEY | STATS_OF_HOST_CLASS | STATS_OF_TARGET | XSTAT_BIT(XSTAT_ASYNC) |               \
     XSTAT_BIT(XSTAT_RUN_ID) | XSTAT_BIT(XSTAT_ITERATION))

HOT int add_host_sample(struct xchunk *chunk, const struct xevent *event, uint32_t offset,
                        const struct event_stats *stats, enum sample_form form, uint64_t link_id)
{
    struct op_sample *sample = begin_sample(chunk, event, offset, form < SAMPLE_MARKER);
    if (!sample)
        return -1;
    sample->form = form;
    sample->group_id = stat_id(stats, XSTAT_GROUP_ID);
    sample->link_id = link_id;
    sample->target = form == SAMPLE_LAUNCH ? event_target(stats) : NO_ID;
    end_sample(chunk, sample,
               write_key((char *)sample->key, event->position, stats,
                         op_sample_is_op(sample) ? STATS_OF_KEY : 0));
    return 0;
}

static int sample_host(struct op_sampler sampler, struct xchunk *chunk)
{
    struct event_stats stats;
    uint32_t offset = 0;
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        struct event_class class = sampler.classes[event.position];
        bool is_op = sampler.takes_framework_ops && class.has_op_name;
        if (!is_op && (class.is_bookkeeping || !(sampler.reads_all_stats || class.role)))
            continue;
        event_read(&event, &stats, STATS_OF_HOST_SAMPLE);
        class = event_classify_on_host(class, &stats);
        bool is_thunk = sampler.takes_thunks && class.kind == EVENT_THUNK;
        enum sample_form form =
            event.is_aggregated ? SAMPLE_NESTED : form_on_host(sampler, class, &stats);
        if (form && add_host_sample(chunk, &event, offset, &stats, form,
                                    stat_id(&stats, XSTAT_CORRELATION_ID)))
            return -1;
        if (!is_op && !is_thunk)
            continue;
        form = event.is_aggregated                   ? SAMPLE_AGGREGATED
               : stat_number(&stats, XSTAT_ASYNC, 0) ? SAMPLE_ASYNC
                                                     : SAMPLE_NESTED;
        link_key run = is_thunk ? run_key(&stats, program_key(&stats)) : 0;
        if (add_host_sample(chunk, &event, offset, &stats, form, run ? run : NO_ID))
            return -1;
    }
    return 0;
}

static int sample_gpu(struct op_sampler sampler, struct xchunk *chunk)
{
    struct event_stats stats;
    uint32_t offset = 0;
    bool has_overhead = gpu_line_has_overhead(chunk->line);
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        event_read(&event, &stats,
                   STATS_OF_KEY | STATS_OF_GPU_CLASS | XSTAT_BIT(XSTAT_GROUP_ID) |
                       XSTAT_BIT(XSTAT_CORRELATION_ID));
        if (event.duration_ps <= 0 || !gpu_event_is_work(has_overhead, &stats))
            continue;
        struct op_sample *sample = begin_sample(chunk, &event, offset, sampler.needs_exact_time);
        if (!sample)
            return -1;
        char *key = (char *)sample->key;
        size_t key_bytes = write_key(key, event.position, &stats, STATS_OF_KEY);
        sample->group_id = stat_id(&stats, XSTAT_GROUP_ID);
        sample->link_id = stat_id(&stats, XSTAT_CORRELATION_ID);
        sample->copied_bytes = UNKNOWN;
        if (!stat_has(&stats, XSTAT_KERNEL_DETAILS)) {
            enum copy_kind copy = gpu_copy_kind(event.metadata->name, &stats);
            sample->copied_bytes = gpu_copied_bytes(&stats);
            sample->is_copy = copy != COPY_NONE;
            key[key_bytes++] = (char)copy;
        }
        end_sample(chunk, sample, key_bytes);
    }
    return 0;
}

static int sample_tpu(struct xchunk *chunk)
{
    struct event_stats stats;
    uint32_t offset = 0;
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        event_read(&event, &stats, STATS_OF_KEY | STATS_OF_DEVICE_TIME);
        struct op_sample *sample = begin_sample(chunk, &event, offset, true);
        if (!sample)
            return -1;
        sample->link_id = NO_ID;
        sample->recorded_start_ps = sample->time.start_ps;
        if (stats_device_time(&stats, &sample->time))
            sample->duration_ps = window_length_ps(sample->time);
        end_sample(chunk, sample,
                   write_key((char *)sample->key, event.position, &stats, STATS_OF_KEY));
    }
    return 0;
}

/* The sampler is copied, because another thread keeps writing beside it. */
int op_samples_decode(const struct op_sampler *sampler, struct xchunk *chunk)
{
    if (chunk->plane->kind == XPLANE_HOST)
        return sample_host(*sampler, chunk);
    return chunk->plane->kind == XPLANE_GPU ? sample_gpu(*sampler, chunk) : sample_tpu(chunk);
}
