/* Which node of the host launched each kernel. There can be tens of millions of launches, and their
 * ids count upwards, so they are kept as a sorted list, which kernels walk nearly in order. */
#pragma once

#include "common/bytes/span_sorter.h"
#include "xstep/link/graph.h"

struct launch_link {
    uint64_t id; /* the correlation id */
    node_id node;
    node_id kernels; /* below it; 0 until one needs it */
};

/* Zeroed means empty. */
struct launches {
    ARRAY(struct launch_link) sorted;
    struct span_sorter late; /* those that came after a higher id, or after launches_sort() */
    uint32_t late_count;
    bool is_sorted;
    size_t last_found;
    ARRAY(struct launch_link) waiting; /* for kernels that came before their launch */
};

/* Of launches that share an id, the last counts. */
MUST_CHECK static inline int launches_add(struct launches *launches, uint64_t id, node_id node)
{
    size_t count = launches->sorted.count;
    if (!launches->is_sorted && (!count || launches->sorted.items[count - 1].id < id))
        return ARRAY_ADD(&launches->sorted, (struct launch_link){id, node, 0});
    return span_sorter_add(&launches->late,
                           (struct span){(int64_t)id, 0, ++launches->late_count, node});
}

/* Call it before the first kernel. Later launches count only for the ids that were not yet known.
 */
MUST_CHECK int launches_sort(struct launches *launches);

/* The node of the launch's kernels, whether the launch has come yet or not. With `may_share` it can
 * be the launch's own, which takes no memory. */
node_id launches_kernel_node(struct launches *launches, struct link_graph *graph, uint64_t id,
                             bool may_share);

/* Links the kernels that had to wait, and releases all memory. */
MUST_CHECK int launches_close(struct launches *launches, struct link_graph *graph);
void launches_free(struct launches *launches);
