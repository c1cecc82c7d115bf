#include "common/bytes/sample_sort.h"

#include "common/bytes/pipeline.h"

enum { PILE_ITEMS = 2048, SAMPLES_PER_PILE = 8 };

struct sorting {
    const char *items;
    size_t count, item_size;
    int (*compare)(const void *, const void *, void *);
    void *context;

    size_t pile_count;
    char *samples, *piles;
    uint32_t *pile_of; /* for each item */
    size_t *starts;    /* for each pile, and one more */
    size_t next_job, jobs[PIPELINE_MAX_SLOTS];
};

/* Both dealing and sorting take as many jobs as there are piles. */
static int start_job(void *context, size_t slot)
{
    struct sorting *sorting = context;
    return (sorting->jobs[slot] = sorting->next_job++) < sorting->pile_count;
}

static int choose_piles(void *context, size_t slot)
{
    const struct sorting *sorting = context;
    size_t first = sorting->jobs[slot] * PILE_ITEMS, size = sorting->item_size;
    for (size_t i = first; i < MIN(first + PILE_ITEMS, sorting->count); i++) {
        size_t low = 0, high = sorting->pile_count;
        while (high - low > 1) {
            size_t middle = (low + high) / 2;
            const char *least = sorting->samples + middle * SAMPLES_PER_PILE * size;
            if (sorting->compare(sorting->items + i * size, least, sorting->context) < 0)
                high = middle;
            else
                low = middle;
        }
        sorting->pile_of[i] = (uint32_t)low;
    }
    return 0;
}

static int sort_pile(void *context, size_t slot)
{
    const struct sorting *sorting = context;
    const size_t *start = &sorting->starts[sorting->jobs[slot]];
    qsort_r(sorting->piles + *start * sorting->item_size, start[1] - *start, sorting->item_size,
            sorting->compare, sorting->context);
    return 0;
}

static int deal_and_sort(struct sorting *sorting, unsigned threads)
{
    size_t size = sorting->item_size, sample_count = sorting->pile_count * SAMPLES_PER_PILE;
    for (size_t i = 0; i < sample_count; i++)
        memcpy(sorting->samples + i * size,
               sorting->items + i * (sorting->count / sample_count) * size, size);
    qsort_r(sorting->samples, sample_count, size, sorting->compare, sorting->context);
    if (pipeline_run(&(struct pipeline){.start = start_job, .work = choose_piles}, sorting,
                     threads))
        return -1;

    for (size_t i = 0; i < sorting->count; i++)
        sorting->starts[sorting->pile_of[i]]++;
    for (size_t pile = 1; pile <= sorting->pile_count; pile++)
        sorting->starts[pile] += sorting->starts[pile - 1];
    for (size_t i = sorting->count; i--;)
        memcpy(sorting->piles + --sorting->starts[sorting->pile_of[i]] * size,
               sorting->items + i * size, size);
    sorting->next_job = 0;
    return pipeline_run(&(struct pipeline){.start = start_job, .work = sort_pile}, sorting,
                        threads);
}

int sample_sort(struct buffer *items, size_t item_size,
                int (*compare)(const void *, const void *, void *), void *context, unsigned threads)
{
    struct sorting sorting = {.items = items->data,
                              .count = items->size / item_size,
                              .item_size = item_size,
                              .compare = compare,
                              .context = context};
    struct buffer sorted = {0};
    sorting.pile_count = (sorting.count + PILE_ITEMS - 1) / PILE_ITEMS;
    if (sorting.pile_count < 2) {
        array_select(items->data, sorting.count, item_size, sorting.count, compare, context);
        return 0;
    }
    sorting.samples = memory_resize(NULL, sorting.pile_count * SAMPLES_PER_PILE, item_size);
    sorting.piles = buffer_reserve(&sorted, items->size);
    sorting.pile_of = memory_resize(NULL, sorting.count, sizeof *sorting.pile_of);
    sorting.starts = memory_zeroed(sorting.pile_count + 1, sizeof *sorting.starts);
    bool broken = !sorting.samples || !sorting.piles || !sorting.pile_of || !sorting.starts ||
                  deal_and_sort(&sorting, threads);
    sorted.size = broken ? 0 : items->size;
    buffer_free(items);
    *items = sorted;
    free(sorting.samples);
    free(sorting.pile_of);
    free(sorting.starts);
    return broken ? -1 : 0;
}
