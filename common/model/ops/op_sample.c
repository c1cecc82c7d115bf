#include "common/model/ops/op_sample.h"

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
                                   uint32_t offset)
{
    struct op_sample *sample = (struct op_sample *)buffer_reserve(
        &chunk->output, 2 * sizeof *sample + event->message.size);
    if (sample) {
        sample->offset = offset;
        sample->duration_ps = MAX(event->duration_ps, 0);
        sample->form = event->is_aggregated ? SAMPLE_AGGREGATED : SAMPLE_NESTED;
    }
    return sample;
}

static int sample_host(struct op_sampler sampler, struct xchunk *chunk)
{
    struct event_stats stats;
    uint32_t offset = 0;
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        struct event_class class = sampler.classes[event.position];
        bool is_op = sampler.takes_framework_ops && class.has_op_name;
        if (!is_op &&
            (!(sampler.takes_thunks || sampler.takes_markers) || class.role == ROLE_EXECUTOR))
            continue;
        event_read(&event, &stats, STATS_OF_KEY | STATS_OF_HOST_CLASS | XSTAT_BIT(XSTAT_ASYNC));
        class = event_classify_on_host(class, &stats);
        is_op |= sampler.takes_thunks && class.kind == EVENT_THUNK;
        if (!is_op && !(class.kind == EVENT_MARKER &&
                        event_marker_level(sampler.classes[event.position], &stats) != NO_MARKER))
            continue;
        struct op_sample *sample = begin_sample(chunk, &event, offset);
        if (!sample)
            return -1;
        sample->time = xevent_window(&event);
        if (!is_op)
            sample->form = SAMPLE_NO_OP;
        else if (!event.is_aggregated && stat_number(&stats, XSTAT_ASYNC, 0))
            sample->form = SAMPLE_ASYNC;
        end_sample(
            chunk, sample,
            write_key((char *)sample->key, event.position, &stats, is_op ? STATS_OF_KEY : 0));
    }
    return 0;
}

static int sample_gpu(struct op_sampler sampler, struct xchunk *chunk)
{
    struct event_stats stats;
    uint32_t offset = 0;
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        event_read(&event, &stats, STATS_OF_KEY | STATS_OF_GPU_CLASS);
        if (event.duration_ps <= 0)
            continue;
        struct op_sample *sample = begin_sample(chunk, &event, offset);
        if (!sample)
            return -1;
        char *key = (char *)sample->key;
        size_t key_bytes = write_key(key, event.position, &stats, STATS_OF_KEY);
        sample->copied_bytes = UNKNOWN;
        if (!stat_has(&stats, XSTAT_KERNEL_DETAILS)) {
            sample->copied_bytes = gpu_copied_bytes(&stats);
            key[key_bytes++] = (char)gpu_copy_kind(event.metadata->name, &stats);
        }
        if (sampler.needs_time)
            sample->time = xevent_window(&event);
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
        struct op_sample *sample = begin_sample(chunk, &event, offset);
        if (!sample)
            return -1;
        if (stats_device_time(&stats, &sample->time))
            sample->duration_ps = window_length_ps(sample->time);
        else
            sample->time = xevent_window(&event);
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
