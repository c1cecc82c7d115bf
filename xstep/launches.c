#include "xstep/launches.h"

static int take_sorted(void *context, const struct span *spans, size_t count)
{
    struct launches *launches = context;
    for (size_t i = 0; i < count; i++) {
        struct launch_link link = {(uint64_t)spans[i].start_ps, spans[i].item};
        size_t known = launches->sorted.count;
        launches->sorted.count -= known && launches->sorted.items[known - 1].id == link.id;
        if (ARRAY_ADD(&launches->sorted, link))
            return -1;
    }
    return 0;
}

int launches_sort(struct launches *launches)
{
    if (!launches->added_count)
        return 0;
    ARRAY_EACH (old, &launches->sorted)
        if (span_sorter_add(&launches->unsorted,
                            (struct span){.start_ps = (int64_t)old->id, .item = old->node}))
            return -1;
    launches->added_count = launches->sorted.count = 0;
    return span_sorter_drain(&launches->unsorted, take_sorted, launches);
}

/* The range widens from the last find until it holds the id, and is then halved. */
node_id launches_find(struct launches *launches, uint64_t id)
{
    const struct launch_link *all = launches->sorted.items;
    size_t count = launches->sorted.count, low = launches->last_found, high = low + 1;
    if (!count)
        return 0;
    for (size_t step = 1; low && all[low].id > id; step *= 2) {
        high = low;
        low -= LESSER(step, low);
    }
    for (size_t step = 1; high < count && all[high].id <= id; step *= 2) {
        low = high;
        high = LESSER(high + step, count);
    }
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(all[middle].id <= id ? &low : &high) = middle;
    }
    launches->last_found = low;
    return all[low].id == id ? all[low].node : 0;
}

node_id launches_add_kernel(struct launches *launches, struct graph *graph, uint64_t id)
{
    if (launches->last_kernel.node && launches->last_kernel.id == id)
        return launches->last_kernel.node;
    node_id launch = launches_find(launches, id);
    launches->last_kernel = (struct launch_link){id, graph_add(graph, launch, 0)};
    return !launch && ARRAY_ADD(&launches->waiting, launches->last_kernel)
               ? 0
               : launches->last_kernel.node;
}

int launches_close(struct launches *launches, struct graph *graph)
{
    int result = launches->waiting.count ? launches_sort(launches) : 0;
    ARRAY_EACH (kernel, &launches->waiting)
        graph_link(graph, launches_find(launches, kernel->id), kernel->node);
    launches_free(launches);
    return result;
}

void launches_free(struct launches *launches)
{
    span_sorter_free(&launches->unsorted);
    ARRAY_FREE(&launches->sorted);
    ARRAY_FREE(&launches->waiting);
}
