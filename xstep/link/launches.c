#include "xstep/link/launches.h"

#include "xstep/link/sample.h"

/* The sorted launches have made way at the front of their list, where all are being merged. */
struct merging {
    struct launch_link *all;
    size_t merged_count, next, end;
};

static void merge_up_to(struct merging *merging, uint64_t id)
{
    while (merging->next < merging->end && merging->all[merging->next].id <= id)
        merging->all[merging->merged_count++] = merging->all[merging->next++];
}

static int merge_late(void *context, const struct span *spans, size_t count)
{
    struct merging *merging = context;
    for (size_t i = 0; i < count; i++) {
        uint64_t id = (uint64_t)spans[i].start_ps;
        merge_up_to(merging, id);
        merging->merged_count -=
            merging->merged_count && merging->all[merging->merged_count - 1].id == id;
        merging->all[merging->merged_count++] = (struct launch_link){id, spans[i].item, 0};
    }
    return 0;
}

int launches_sort(struct launches *launches)
{
    size_t count = launches->is_sorted ? 0 : launches->sorted.count,
           late_count = launches->late_count;
    launches->is_sorted = true;
    launches->sorted.count = count;
    launches->last_found = launches->late_count = 0;
    if (!late_count)
        return 0;
    struct merging merging = {
        memory_resize(launches->sorted.items, late_count + count, sizeof *merging.all), 0,
        late_count, late_count + count};
    if (!merging.all)
        return -1;
    memmove(merging.all + late_count, merging.all, count * sizeof *merging.all);
    int result = span_sorter_drain(&launches->late, merge_late, &merging);
    merge_up_to(&merging, UINT64_MAX);
    launches->sorted.items = merging.all;
    launches->sorted.count = merging.merged_count;
    launches->sorted.room = merging.end;
    return result;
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
        low -= MIN(step, low);
    }
    for (size_t step = 1; high < count && all[high].id <= id; step *= 2) {
        low = high;
        high = MIN(high + step, count);
    }
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(all[middle].id <= id ? &low : &high) = middle;
    }
    launches->last_found = low;
    return all[low].id == id ? &all[low] : NULL;
}

node_id launches_kernel_node(struct launches *launches, struct link_graph *graph, uint64_t id,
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

int launches_close(struct launches *launches, struct link_graph *graph)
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
    span_sorter_free(&launches->late);
    ARRAY_FREE(&launches->sorted);
    ARRAY_FREE(&launches->waiting);
}
