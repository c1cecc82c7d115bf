#include "xspace-cat/trace_tracks.h"

/* The times at which the extra tracks become free, as a tree in an array: leaf `width + i` is track
 * i, and each other node has the earlier time of its two children. */
struct free_times {
    int64_t *nodes;
    size_t width;
};

struct planner {
    struct trace_tracks *tracks;
    size_t plane_number, track_count;
    bool plane_has_async;
    uint64_t event_count;

    /* The current timeline. */
    struct track_range *range;
    uint64_t first_event;
    struct span_sorter spans;
    ARRAY(int64_t) open_ends; /* of the main track's unfinished events, innermost last */
    struct free_times extra;
};

struct chunk_key {
    size_t plane_number, line, chunk;
};

static struct chunk_key key_of_chunk(size_t plane_number, const struct xchunk *chunk)
{
    return (struct chunk_key){
        .plane_number = plane_number, .line = chunk->line->index, .chunk = chunk->index};
}

static int widen(struct free_times *times)
{
    size_t width = MAX(2 * times->width, 1);
    int64_t *nodes = memory_zeroed(2 * width, sizeof *nodes);
    if (!nodes)
        return -1;
    for (size_t i = 0; i < width; i++)
        nodes[width + i] = i < times->width ? times->nodes[times->width + i] : INT64_MIN;
    for (size_t node = width; --node;)
        nodes[node] = MIN(nodes[2 * node], nodes[2 * node + 1]);
    free(times->nodes);
    *times = (struct free_times){.nodes = nodes, .width = width};
    return 0;
}

/* Puts the span on the first track that is free at its start. */
static int occupy(struct free_times *times, const struct span *span, size_t *track)
{
    if ((!times->width || times->nodes[1] > span->start_ps) && widen(times))
        return -1;
    size_t node = 1;
    while (node < times->width)
        node = 2 * node + (times->nodes[2 * node] > span->start_ps);
    *track = node - times->width;
    times->nodes[node] = span->end_ps;
    while (node /= 2)
        times->nodes[node] = MIN(times->nodes[2 * node], times->nodes[2 * node + 1]);
    return 0;
}

static int move_to_extra_track(struct planner *planner, const struct span *span)
{
    size_t extra;
    if (occupy(&planner->extra, span, &extra))
        return -1;
    planner->range->extra_count = MAX(planner->range->extra_count, extra + 1);
    return ARRAY_ADD(&planner->tracks->moved,
                     (struct moved_event){.number = planner->first_event + span->item,
                                          .track = planner->range->main + 1 + extra});
}

static int place_spans(void *context, const struct span *spans, size_t count)
{
    struct planner *planner = context;
    for (size_t i = 0; i < count; i++) {
        const struct span *span = &spans[i];
        const int64_t *ends = planner->open_ends.items;
        size_t depth = planner->open_ends.count;
        while (depth && ends[depth - 1] <= span->start_ps)
            depth--;
        planner->open_ends.count = depth;
        bool crosses = depth && span->end_ps > ends[depth - 1];
        if (crosses ? move_to_extra_track(planner, span)
                    : ARRAY_ADD(&planner->open_ends, span->end_ps))
            return -1;
    }
    return 0;
}

static int end_timeline(struct planner *planner)
{
    if (!planner->range)
        return 0;
    if (span_sorter_drain(&planner->spans, place_spans, planner))
        return -1;
    planner->track_count += 1 + planner->range->extra_count;
    planner->range = NULL;
    planner->open_ends.count = 0;
    free(planner->extra.nodes);
    planner->extra = (struct free_times){0};
    return 0;
}

static int begin_plane(void *context, const struct xplane *plane)
{
    struct planner *planner = context;
    planner->plane_number++;
    planner->plane_has_async = xplane_stat_of_type(plane, XSTAT_ASYNC);
    return 0;
}

static int begin_line(void *context, const struct xline *line)
{
    struct planner *planner = context;
    const size_t key[] = {planner->plane_number, line->timeline};
    struct track_range *range = dict_put(&planner->tracks->ranges, STR_OF(key), NULL);
    if (!range || range == planner->range)
        return memory_check();
    if (end_timeline(planner))
        return -1;
    range->main = planner->track_count + 1;
    planner->range = range;
    planner->first_event = planner->event_count;
    return 0;
}

/* A span's item is its event's position in the chunk. */
static int decode(void *context, struct xchunk *chunk)
{
    const struct planner *planner = context;
    for (struct xevent event; xchunk_next(chunk, &event);) {
        if (event.is_aggregated || event.duration_ps <= 0 ||
            trace_event_is_async(&event, planner->plane_has_async))
            continue;
        struct window time = xevent_window(&event);
        struct span span = {.start_ps = time.start_ps,
                            .end_ps = time.end_ps,
                            .item = (uint32_t)(chunk->event_count - 1)};
        buffer_add(&chunk->output, STR_OF(span));
    }
    return memory_check();
}

static int commit(void *context, struct xchunk *chunk)
{
    struct planner *planner = context;
    struct chunk_key key = key_of_chunk(planner->plane_number, chunk);
    uint64_t *first = dict_put(&planner->tracks->chunks, STR_OF(key), NULL);
    if (!first)
        return -1;
    *first = planner->event_count;
    planner->event_count += chunk->event_count;
    if (planner->event_count - planner->first_event > UINT32_MAX)
        return fail("a line passes the limit of 2^32 events for a trace; use --from and --to");
    for (size_t i = 0; i < chunk->output.size / sizeof(struct span); i++) {
        struct span span = ((const struct span *)chunk->output.data)[i];
        span.rank = span.item += (uint32_t)(*first - planner->first_event);
        if (span_sorter_add(&planner->spans, span))
            return -1;
    }
    return 0;
}

static int compare_moved(const void *first, const void *second)
{
    const struct moved_event *a = first, *b = second;
    return COMPARE(a->number, b->number);
}

int trace_tracks_plan(struct trace_tracks *tracks, struct cli *cli, const struct xfilter *filter)
{
    static const struct xvisitor visitor = {
        .plane_begin = begin_plane, .line_begin = begin_line, .decode = decode, .commit = commit};
    struct planner planner = {.tracks = tracks};
    struct reading reading = {
        .visits = {{.visitor = &visitor, .context = &planner, .filter = filter}},
        .will_read_again = true};
    *tracks = (struct trace_tracks){.ranges = DICT(struct track_range), .chunks = DICT(uint64_t)};
    bool broken = cli_read(cli, &reading) || end_timeline(&planner);
    ARRAY_SORT(&tracks->moved, compare_moved);
    span_sorter_free(&planner.spans);
    ARRAY_FREE(&planner.open_ends);
    free(planner.extra.nodes);
    return broken ? -1 : 0;
}

void trace_tracks_free(struct trace_tracks *tracks)
{
    dict_free(&tracks->ranges);
    dict_free(&tracks->chunks);
    ARRAY_FREE(&tracks->moved);
}

static const void *find_planned(const struct dict *planned, struct str key)
{
    const void *found = dict_find(planned, key);
    if (!found)
        fail("the file changed while it was read");
    return found;
}

const struct track_range *trace_tracks_of_line(const struct trace_tracks *tracks,
                                               size_t plane_number, const struct xline *line)
{
    const size_t key[] = {plane_number, line->timeline};
    return find_planned(&tracks->ranges, STR_OF(key));
}

int track_cursor_init(struct track_cursor *cursor, const struct trace_tracks *tracks,
                      size_t plane_number, const struct xchunk *chunk)
{
    struct chunk_key key = key_of_chunk(plane_number, chunk);
    const uint64_t *first = find_planned(&tracks->chunks, STR_OF(key));
    if (!first)
        return -1;
    size_t low = 0, high = tracks->moved.count;
    *cursor = (struct track_cursor){.next_event = *first + chunk->event_count};
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tracks->moved.items[middle].number < cursor->next_event)
            low = middle + 1;
        else
            high = middle;
    }
    cursor->moved_left = tracks->moved.count - low;
    cursor->moved = cursor->moved_left ? &tracks->moved.items[low] : NULL;
    return 0;
}
