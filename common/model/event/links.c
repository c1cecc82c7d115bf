#include "common/model/event/links.h"

/* A TPU keeps only the low 27 bits of a run's id. */
link_key tpu_run_key(const struct event_stats *stats, uint64_t ordinal)
{
    link_key queue =
        link_key_of(link_key_of(LINK_TPU_RUN, ordinal), stat_number(stats, XSTAT_QUEUE, 0));
    if (!stat_has(stats, XSTAT_RUN_ID))
        return 0;
    return link_key_of(link_key_of(queue, stat_number(stats, XSTAT_CORE_TYPE, 0)),
                       stat_number(stats, XSTAT_RUN_ID, 0) & ((1U << 27) - 1));
}

static link_key queue_key(const struct event_stats *stats)
{
    if (!stat_has(stats, XSTAT_REQUEST) || !stat_has(stats, XSTAT_QUEUE_ADDRESS))
        return 0;
    return link_key_of(link_key_of(LINK_QUEUE, stat_number(stats, XSTAT_QUEUE_ADDRESS, 0)),
                       stat_number(stats, XSTAT_REQUEST, 0));
}

struct event_links links_by_role(enum event_role role, const struct event_stats *stats,
                                 uint64_t process)
{
    uint64_t call_id = stat_number(stats, XSTAT_ID, NO_ID);
    switch (role) {
    case ROLE_NONE:
        return (struct event_links){
            .produces =
                context_key(LINK_EXECUTOR, stat_number(stats, XSTAT_FUNCTION_ID, NO_ID), process)};
    case ROLE_FUNCTION:
    case ROLE_TRACE_CONTEXT:
        return (struct event_links){.produces = context_key(LINK_EXECUTOR, call_id, process)};
    case ROLE_EXECUTOR:
    case ROLE_EXECUTOR_DONE:
        return (struct event_links){.consumes = context_key(LINK_EXECUTOR, call_id, process)};
    case ROLE_GET_NEXT:
    case ROLE_TPU_EXECUTE:
        return (struct event_links){
            .consumes = iteration_key(call_id, stat_number(stats, XSTAT_ITERATION, 0))};
    case ROLE_TPU_COMPLETE:
        return (struct event_links){
            .consumes = tpu_run_key(stats, stat_number(stats, XSTAT_DEVICE_ORDINAL, 0))};
    case ROLE_QUEUE_PUT:
        return (struct event_links){.produces = queue_key(stats)};
    case ROLE_QUEUE_TAKE:
        return (struct event_links){.consumes = queue_key(stats)};
    default:
        return (struct event_links){0};
    }
}
