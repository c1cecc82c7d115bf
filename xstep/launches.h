/* Which node of the host launched each kernel. There can be tens of millions of launches, and their
 * ids count upwards, so they are kept as a sorted list, which kernels walk nearly in order. */
#pragma once

#include "common/bytes/span_sorter.h"
#include "xstep/graph.h"

struct launch_link {
    uint64_t id; /* the correlation id */
    node_id node;
};

/* Zeroed means empty. */
struct launches {
    struct span_sorter unsorted;
    uint32_t added_count;
    ARRAY(struct launch_link) sorted;
    size_t last_found;
    ARRAY(struct launch_link) waiting; /* kernels that came before their launch */
    struct launch_link last_kernel;
};

/* Of launches that share an id, the last counts. */
MUST_CHECK static inline int launches_add(struct launches *launches, uint64_t id, node_id node)
{
    return span_sorter_add(&launches->unsorted,
                           (struct span){(int64_t)id, 0, ++launches->added_count, node});
}

/* Lets launches_find() see what was added. */
MUST_CHECK int launches_sort(struct launches *launches);

/* The launch's node, or 0. */
node_id launches_find(struct launches *launches, uint64_t id);

/* A node for a kernel, below that of its launch, whether that has come yet or not. Kernels of one
 * launch that follow each other share it. */
node_id launches_add_kernel(struct launches *launches, struct graph *graph, uint64_t id);

/* Links the kernels that had to wait, and releases all memory. */
MUST_CHECK int launches_close(struct launches *launches, struct graph *graph);
void launches_free(struct launches *launches);
