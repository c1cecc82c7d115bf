#include "xstep/launches.h"

#include "xstep/sample.h"

static int take_sorted(void *context, const struct span *spans, size_t count)
{
    struct launches *launches = context;
    for (size_t i = 0; i < count; i++) {
        struct launch_link link = {(uint64_t)spans[i].start_ps, spans[i].item, 0};
        size_t known = launches->sorted.count;
        launches->sorted.count -= known && launches->sorted.items[known - 1].id == link.id;
        if (ARRAY_ADD(&launches->sorted, link))
            return -1;
    }
    return 0;
}

int launches_sort(struct launches *launches)
{
    launches->sorted.count = launches->last_found = 0;
    return span_sorter_drain(&launches->unsorted, take_sorted, launches);
}

/* The range widens from the last find until it holds the id, and is then halved. */
static struct launch_link *find(struct launches *launches, uint64_t id)
{
    struct launch_link *all = launches->sorted.items;
    size_t count = launches->sorted.count, low = launches->last_found, high = low + 1;
    if (!count)
        return NULL;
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
    return all[low].id == id ? &all[low] : NULL;
}

node_id launches_kernel_node(struct launches *launches, struct graph *graph, uint64_t id,
                             bool may_share)
{
    struct launch_link *launch = find(launches, id);
    bool is_new;
    if (!launch) {
        node_id node = graph_consume(graph, link_key_of(LINK_KERNEL, id), &is_new);
        return is_new && ARRAY_ADD(&launches->waiting, (struct launch_link){id, 0, node}) ? 0
                                                                                          : node;
    }
    if (!may_share && !launch->kernels)
        launch->kernels = graph_add(graph, launch->node, 0);
    return may_share ? launch->node : launch->kernels;
}

int launches_close(struct launches *launches, struct graph *graph)
{
    int result = launches->waiting.count ? launches_sort(launches) : 0;
    ARRAY_EACH (waiting, &launches->waiting) {
        const struct launch_link *launch = find(launches, waiting->id);
        graph_link(graph, launch ? launch->node : 0, waiting->kernels);
    }
    launches_free(launches);
    return result;
}

void launches_free(struct launches *launches)
{
    span_sorter_free(&launches->unsorted);
    ARRAY_FREE(&launches->sorted);
    ARRAY_FREE(&launches->waiting);
}
