#include "xstep/link/launches.h"

enum { BLOCK_IDS = 16 };

struct launch_link {
    node_id launch, kernels; /* either may be 0 */
};

struct launch_block {
    uint64_t number; /* its key: any of its ids divided by BLOCK_IDS */
    struct launch_link links[BLOCK_IDS];
};

struct launches {
    struct dict blocks;
    struct launch_block *last;
};

struct launches *launches_new(void)
{
    struct launches *launches = memory_zeroed(1, sizeof *launches);
    if (launches)
        launches->blocks = DICT_OF_KEYED(struct launch_block);
    return launches;
}

void launches_free(struct launches *launches)
{
    if (launches)
        dict_free(&launches->blocks);
    free(launches);
}

static struct launch_link *link_of(struct launches *launches, uint64_t correlation_id)
{
    uint64_t number = correlation_id / BLOCK_IDS;
    if (!launches->last || launches->last->number != number)
        launches->last = dict_put(&launches->blocks, STR_OF(number), NULL);
    return launches->last ? &launches->last->links[correlation_id % BLOCK_IDS] : NULL;
}

int launches_add(struct launches *launches, uint64_t correlation_id, node_id node)
{
    struct launch_link *link = link_of(launches, correlation_id);
    if (link)
        link->launch = node;
    return link ? 0 : -1;
}

node_id launches_kernel_node(struct launches *launches, struct link_graph *graph,
                             uint64_t correlation_id, bool may_share)
{
    struct launch_link *link = link_of(launches, correlation_id);
    if (!link || (may_share && link->launch))
        return link ? link->launch : 0;
    return link->kernels = link->kernels ? link->kernels : graph_add(graph, 0, 0);
}

void launches_link(const struct launches *launches, struct link_graph *graph)
{
    DICT_EACH (const struct launch_block, block, &launches->blocks)
        for (size_t i = 0; i < BLOCK_IDS; i++)
            graph_link(graph, block->links[i].launch, block->links[i].kernels);
}
