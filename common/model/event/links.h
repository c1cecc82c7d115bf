/* How an event names the events that it started, or that started it, on other threads and devices.
 * A producer and its consumers have the same key. */
#pragma once

#include "common/model/event/event_class.h"

typedef uint64_t link_key; /* 0 for none */

/* Types of links. The first two are the profiler's own, and ours are negative to avoid its others.
 */
enum { LINK_EXECUTOR = 2, LINK_TPU = 12 };
enum { LINK_ITERATION = -7, LINK_TPU_RUN, LINK_QUEUE, LINK_RUN, LINK_GROUP };

/* Ids count upwards, and this many in a row get keys in a row, which a table can keep together. */
enum { LINK_KEYS_IN_A_ROW = 4 };

/* Ids of one type never collide. */
static inline link_key link_key_of(uint64_t type, uint64_t id)
{
    uint64_t key = (type + 1) * 0xd6e8feb86659fd93ULL;
    key =
        ((key ^ key >> 32) + id / LINK_KEYS_IN_A_ROW) * LINK_KEYS_IN_A_ROW * 0x9e3779b97f4a7c15ULL;
    key += id % LINK_KEYS_IN_A_ROW;
    return key + !key;
}

#define STATS_OF_LINKS                                                                             \
    (XSTAT_BIT(XSTAT_PRODUCER) | XSTAT_BIT(XSTAT_PRODUCER_TYPE) | XSTAT_BIT(XSTAT_CONSUMER) |      \
     XSTAT_BIT(XSTAT_CONSUMER_TYPE) | XSTAT_BIT(XSTAT_CONSUMER_PROCESS) | XSTAT_BIT(XSTAT_ID) |    \
     XSTAT_BIT(XSTAT_FUNCTION_ID) | XSTAT_BIT(XSTAT_ITERATION) | XSTAT_BIT(XSTAT_QUEUE) |          \
     XSTAT_BIT(XSTAT_CORE_TYPE) | XSTAT_BIT(XSTAT_REQUEST) | XSTAT_BIT(XSTAT_QUEUE_ADDRESS) |      \
     XSTAT_BIT(XSTAT_RUN_ID) | XSTAT_BIT(XSTAT_DEVICE_ORDINAL))

struct event_links {
    link_key produces, consumes;
};

/* `process` is the plane's process_id, or 0. */
HOT link_key context_key(uint64_t type, uint64_t id, uint64_t process)
{
    if (id == NO_ID)
        return 0;
    return link_key_of(process && type != LINK_TPU ? link_key_of(type, process) : type, id);
}

HOT link_key consumed_key(const struct event_stats *stats, uint64_t process)
{
    return context_key(stat_number(stats, XSTAT_CONSUMER_TYPE, 0),
                       stat_number(stats, XSTAT_CONSUMER, NO_ID),
                       stat_number(stats, XSTAT_CONSUMER_PROCESS, process));
}

/* Links a TensorFlow executor to the input ops and TPU programs of its iteration. */
static inline link_key iteration_key(uint64_t call_id, uint64_t iteration)
{
    return call_id == NO_ID ? 0 : link_key_of(link_key_of(LINK_ITERATION, iteration), call_id);
}

/* Links the host's DoEnqueueProgram to the run on the TPU with this ordinal. */
link_key tpu_run_key(const struct event_stats *stats, uint64_t ordinal);

/* The links that follow from an event's role, for writers that have no stats for them. */
struct event_links links_by_role(enum event_role role, const struct event_stats *stats,
                                 uint64_t process);

HOT struct event_links links_on_host(enum event_role role, const struct event_stats *stats,
                                     uint64_t process)
{
    struct event_links links = {0};
    bool is_region = role == ROLE_REGION_START || role == ROLE_REGION_STOP; /* these are common */
    if ((role && !is_region) || stat_has(stats, XSTAT_FUNCTION_ID))
        links = links_by_role(role, stats, process);
    if (stat_has(stats, XSTAT_PRODUCER))
        links.produces = context_key(stat_number(stats, XSTAT_PRODUCER_TYPE, 0),
                                     stat_number(stats, XSTAT_PRODUCER, NO_ID), process);
    if (stat_has(stats, XSTAT_CONSUMER))
        links.consumes = consumed_key(stats, process);
    return links;
}

#define STATS_OF_PROGRAM (XSTAT_BIT(XSTAT_HLO_MODULE) | XSTAT_BIT(XSTAT_PROGRAM_ID))

/* Tells the programs of one capture apart. Early writers give only the module's name. */
HOT uint64_t program_key(const struct event_stats *stats)
{
    return stat_has(stats, XSTAT_PROGRAM_ID) ? stat_number(stats, XSTAT_PROGRAM_ID, 0)
                                             : hash_bytes(stat_text(stats, XSTAT_HLO_MODULE));
}

/* What the ops of one run of a program share, or 0 if the op does not tell its run. */
HOT link_key run_key(const struct event_stats *stats, uint64_t program)
{
    return stat_has(stats, XSTAT_RUN_ID)
               ? link_key_of(link_key_of(LINK_RUN, program), stat_number(stats, XSTAT_RUN_ID, 0))
               : 0;
}
