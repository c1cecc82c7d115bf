#include "common/model/event/nesting.h"

#include "common/bytes/span_sorter.h"

enum { MEMORY_BYTES = 8 << 20, BLOCK_EVENTS = 128 };

/* Sorted events come from several places in turn, such as the lines of one thread. */
enum { CACHED_BLOCKS = 61 };

struct cached_block {
    uint64_t offset;
    struct buffer bytes;
};

/* Held events are numbered as they come, so those of one line have numbers in a row. */
struct held_line {
    uint32_t first, end;
};

struct held_thread {
    ARRAY(struct held_line) lines;
    struct window last;
    bool needs_sorting;
    struct nesting_thread state; /* the caller's part follows */
};

struct nesting {
    const struct nesting_walker *walker;
    void *context;
    uint32_t thread_count;
    struct nesting_thread *ordered; /* used again for each ordered line */
    bool is_in_ordered;
    struct dict held_threads;
    struct held_thread *held; /* the thread that is being held or walked */

    uint32_t held_count;
    struct spool earlier;
    struct buffer latest;
    struct cached_block blocks[CACHED_BLOCKS]; /* of `earlier` */
    struct span_sorter sorter;
};

struct nesting *nesting_new(const struct nesting_walker *walker, void *context)
{
    struct nesting *nesting = memory_zeroed(1, sizeof *nesting + walker->thread_bytes);
    if (nesting)
        *nesting = (struct nesting){
            .walker = walker,
            .context = context,
            .ordered = (struct nesting_thread *)(nesting + 1),
            .held_threads.value_bytes = offsetof(struct held_thread, state) + walker->thread_bytes,
        };
    return nesting;
}

static int end_ordered_thread(struct nesting *nesting)
{
    struct nesting_thread *thread = nesting->ordered;
    if (!nesting->is_in_ordered)
        return 0;
    nesting->is_in_ordered = false;
    int result = nesting->walker->end_thread(nesting->context, thread);
    memset(thread + 1, 0, nesting->walker->thread_bytes - sizeof *thread);
    thread->stack.size = 0;
    return result;
}

void *nesting_begin_line(struct nesting *nesting, const struct xline *line)
{
    bool is_new;
    if (end_ordered_thread(nesting))
        return NULL;
    if (line->is_ordered) {
        nesting->is_in_ordered = true;
        nesting->ordered->index = nesting->thread_count++;
        return nesting->ordered;
    }
    struct held_thread *held = nesting->held =
        dict_put(&nesting->held_threads, STR_OF(line->id), &is_new);
    if (!held || ARRAY_ADD(&held->lines, (struct held_line){.first = nesting->held_count,
                                                            .end = nesting->held_count}))
        return NULL;
    if (is_new) {
        held->state.index = nesting->thread_count++;
        held->last = WINDOW_ALWAYS;
    }
    return &held->state;
}

int nesting_hold(struct nesting *nesting, const void *event)
{
    struct held_thread *held = nesting->held;
    const struct window *time = event;
    if (nesting->held_count == UINT32_MAX)
        return fail("the plane passes the limit of 4 billion unsorted events");
    if (nesting->latest.size >= MEMORY_BYTES) {
        if (spool_write(&nesting->earlier, buffer_view(&nesting->latest)))
            return -1;
        nesting->latest.size = 0;
    }
    held->needs_sorting |= time->start_ps != held->last.start_ps
                               ? time->start_ps < held->last.start_ps
                               : time->end_ps > held->last.end_ps;
    held->last = *time;
    held->lines.items[held->lines.count - 1].end = ++nesting->held_count;
    buffer_add(&nesting->latest, (struct str){event, nesting->walker->event_bytes});
    return memory_check();
}

/* Valid until the next call; NULL on failure. */
static void *held_event(struct nesting *nesting, uint32_t number)
{
    size_t block_bytes = BLOCK_EVENTS * nesting->walker->event_bytes;
    uint64_t offset = (uint64_t)number * nesting->walker->event_bytes;
    if (offset >= nesting->earlier.size)
        return nesting->latest.data + (offset - nesting->earlier.size);
    struct cached_block *cached = &nesting->blocks[number / BLOCK_EVENTS % CACHED_BLOCKS];
    if (offset - cached->offset >= cached->bytes.size) {
        uint64_t start = cached->offset = offset - offset % block_bytes;
        struct extent block = {.fd = nesting->earlier.fd,
                               .offset = start,
                               .size = MIN(block_bytes, nesting->earlier.size - start)};
        if (extent_load(&block, &cached->bytes))
            return NULL;
    }
    return cached->bytes.data + (offset - cached->offset);
}

static int walk_sorted(void *context, const struct span *spans, size_t count)
{
    struct nesting *nesting = context;
    for (size_t i = 0; i < count; i++) {
        void *event = held_event(nesting, spans[i].item);
        if (!event || nesting->walker->walk(nesting->context, &nesting->held->state, event))
            return -1;
    }
    return 0;
}

static int walk_thread(struct nesting *nesting, struct held_thread *held)
{
    nesting->held = held;
    ARRAY_EACH (line, &held->lines) {
        for (uint32_t number = line->first; number < line->end; number++) {
            struct window *time = held_event(nesting, number);
            if (!time)
                return -1;
            struct span span = {
                .start_ps = time->start_ps, .end_ps = time->end_ps, .rank = number, .item = number};
            if (held->needs_sorting ? span_sorter_add(&nesting->sorter, span)
                                    : walk_sorted(nesting, &span, 1))
                return -1;
        }
    }
    if (span_sorter_drain(&nesting->sorter, walk_sorted, nesting))
        return -1;
    return nesting->walker->end_thread(nesting->context, &held->state);
}

static void forget_held(struct nesting *nesting)
{
    DICT_EACH (struct held_thread, held, &nesting->held_threads) {
        ARRAY_FREE(&held->lines);
        buffer_free(&held->state.stack);
    }
    dict_free(&nesting->held_threads);
    spool_close(&nesting->earlier);
    buffer_free(&nesting->latest);
    for (size_t i = 0; i < CACHED_BLOCKS; i++)
        buffer_free(&nesting->blocks[i].bytes);
    span_sorter_free(&nesting->sorter);
    nesting->held_count = 0;
}

int nesting_finish(struct nesting *nesting)
{
    int result = end_ordered_thread(nesting);
    DICT_EACH (struct held_thread, held, &nesting->held_threads)
        result = result ? result : walk_thread(nesting, held);
    forget_held(nesting);
    return result;
}

void nesting_free(struct nesting *nesting)
{
    if (!nesting)
        return;
    forget_held(nesting);
    buffer_free(&nesting->ordered->stack);
    free(nesting);
}
