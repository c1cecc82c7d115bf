#include "common/capture/line_index.h"

#include <inttypes.h>

#include "common/bytes/pipeline.h"
#include "common/capture/event.h"

/* To hop is to go from one event to the next by their lengths, without decoding them.
 *
 * A long line is cut into segments, which threads hop in parallel. A segment does not know where
 * its first event starts, so it guesses by hopping through the LEAD_BYTES before it. That works
 * because hops from a wrong place soon fail or land on a true event. The guess is checked once the
 * previous segment is done, and after a wrong guess the segment is hopped again. */
enum { CHUNK_BYTES = 128 << 10, SEGMENT_BYTES = 16 * CHUNK_BYTES, LEAD_BYTES = 8 << 10 };

struct segment {
    struct indexed_line *line;
    uint64_t from, to; /* it covers the fields that start here */
    uint64_t start, end;
    bool is_hopped;
    struct event_order order;
    ARRAY(struct extent) chunks;
    struct buffer other_fields;
    struct file_window *window;
};

struct indexing {
    struct line_index *index;
    size_t next_line;
    uint64_t next_offset; /* within that line */
    uint64_t hopped_to;
    struct event_place last_place; /* of the event before `hopped_to` */
    struct segment segments[PIPELINE_MAX_SLOTS];
    struct file_window windows[PIPELINE_MAX_SLOTS];
};

/* A chunk is the events that start in one cell of a grid, so the cuts do not depend on the file
 * window or on the threads. A very large event gets a chunk of its own. */
static uint64_t cell_end(const struct segment *segment, uint64_t offset)
{
    return offset + CHUNK_BYTES - (offset - segment->line->body.offset) % CHUNK_BYTES;
}

static int add_events(struct segment *segment, struct extent events)
{
    struct extent *last =
        segment->chunks.count ? &segment->chunks.items[segment->chunks.count - 1] : NULL;
    if (events.size > RECORD_LIMIT_BYTES - WIRE_HEAD_MAX_BYTES)
        return fail("byte %" PRIu64 ": an event passes the limit of 2 GiB", events.offset);
    if (!last || events.offset >= cell_end(segment, last->offset) || events.size > 2 * CHUNK_BYTES)
        return ARRAY_ADD(&segment->chunks, events);
    last->size = events.offset + events.size - last->offset;
    return 0;
}

/* For an event that is very large, or that crossed the end of the file window. */
static int check_one_event(struct segment *segment, struct extent event)
{
    struct str head;
    if (file_window_show(segment->window, event.offset, MIN(event.size, BUFFER_SLACK_BYTES), &head))
        return -1;
    event_order_add(&segment->order, (const uint8_t *)head.data);
    return 0;
}

static int hop_segment(struct segment *segment, uint64_t start, bool checks_order)
{
    struct scan scan = scan_over(segment->window, segment->line->body);
    struct scan_field field;
    struct str bytes;
    segment->chunks.count = segment->other_fields.size = 0;
    segment->order = (struct event_order){.is_ordered = checks_order};
    for (segment->start = scan.at = start; scan.at < segment->to;) {
        if (file_window_show(scan.window, scan.at, 1, &bytes) ||
            (bytes.size < LEAD_BYTES &&
             file_window_show(scan.window, scan.at, MIN(scan.end - scan.at, CHUNK_BYTES), &bytes)))
            return -1;
        size_t size = hop_events(str_head(bytes, scan.end - scan.at),
                                 cell_end(segment, scan.at) - scan.at, &segment->order);
        if (size && add_events(segment, (struct extent){.data = NULL,
                                                        .fd = scan.window->file.fd,
                                                        .offset = scan.at,
                                                        .size = size}))
            return -1;
        scan.at += size;
        if (size)
            continue;
        if (scan_next(&scan, &field) < 0 ||
            (field.tag == TAG_LINE_EVENT
                 ? add_events(segment, field.whole)
                 : scan_copy(scan.window, field.whole, &segment->other_fields, RECORD_LIMIT_BYTES)))
            return -1;
        if (field.tag == TAG_LINE_EVENT && check_one_event(segment, field.body))
            return -1;
    }
    segment->end = scan.at;
    return 0;
}

static int start_segment(void *context, size_t slot)
{
    struct indexing *indexing = context;
    struct segment *segment = &indexing->segments[slot];
    if (indexing->next_line == indexing->index->lines.count)
        return 0;
    segment->window = &indexing->windows[slot];
    segment->line = &indexing->index->lines.items[indexing->next_line];
    const struct extent *body = &segment->line->body;
    segment->from = body->offset + indexing->next_offset;
    indexing->next_offset = MIN(indexing->next_offset + SEGMENT_BYTES, body->size);
    segment->to = body->offset + indexing->next_offset;
    if (indexing->next_offset == body->size) {
        indexing->next_line++;
        indexing->next_offset = 0;
    }
    return 1;
}

/* A failure here may only come from a wrong guess, so finish_segment() hops again to report it. */
static int work_segment(void *context, size_t slot)
{
    struct indexing *indexing = context;
    struct segment *segment = &indexing->segments[slot];
    uint64_t start = segment->from;
    struct str bytes;
    segment->is_hopped = false;
    if (start != segment->line->body.offset) {
        if (file_window_show(segment->window, start - LEAD_BYTES, 2 * LEAD_BYTES, &bytes))
            return 0;
        size_t guess = 0, reach = 0;
        for (; guess < LEAD_BYTES / 2 && reach < LEAD_BYTES; guess++)
            reach =
                guess + hop_messages(str_after(bytes, guess), TAG_LINE_EVENT, LEAD_BYTES - guess);
        if (reach < LEAD_BYTES)
            return 0;
        start += reach - LEAD_BYTES;
    }
    segment->is_hopped = !hop_segment(segment, start, indexing->index->checks_order);
    return 0;
}

static void read_header(struct xline *line, struct str fields, struct arena *names)
{
    struct wire_field field;
    for (struct wire wire = wire_over(fields); wire_next(&wire, &field);) {
        if (field.tag == TAG_ID)
            line->id = (int64_t)field.value;
        else if (field.tag == TAG_NAME)
            line->name = arena_copy(names, field.bytes);
        else if (field.tag == TAG_LINE_TIMESTAMP_NS)
            line->timestamp_ns = (int64_t)field.value;
        else if (field.tag == TAG_LINE_DURATION_PS)
            line->duration_ps = (int64_t)field.value;
        else if (field.tag == TAG_LINE_DISPLAY_ID)
            line->display_id = (int64_t)field.value;
        else if (field.tag == TAG_LINE_DISPLAY_NAME)
            line->display_name = arena_copy(names, field.bytes);
    }
}

static int finish_segment(void *context, size_t slot)
{
    struct indexing *indexing = context;
    struct segment *segment = &indexing->segments[slot];
    struct indexed_line *line = segment->line;
    if (segment->from == line->body.offset) {
        indexing->hopped_to = segment->from;
        line->first_chunk = indexing->index->chunks.count;
        line->line.is_ordered = true;
    }
    if ((!segment->is_hopped || segment->start != indexing->hopped_to) &&
        hop_segment(segment, indexing->hopped_to, indexing->index->checks_order))
        return -1;
    indexing->hopped_to = segment->end;
    line->line.is_ordered &= segment->order.is_ordered &&
                             !(line->chunk_count && segment->order.has_events &&
                               event_place_precedes(segment->order.first, indexing->last_place));
    if (segment->order.has_events)
        indexing->last_place = segment->order.last;
    read_header(&line->line, buffer_view(&segment->other_fields), &indexing->index->names);
    line->chunk_count += segment->chunks.count;
    ARRAY_EACH (chunk, &segment->chunks)
        if (ARRAY_ADD(&indexing->index->chunks, *chunk))
            return -1;
    return 0;
}

static int compare_timelines(const void *first, const void *second)
{
    const struct indexed_line *a = first, *b = second;
    return a->timeline != b->timeline ? COMPARE(a->timeline, b->timeline)
                                      : COMPARE(a->body.offset, b->body.offset);
}

static int gather_timelines(struct line_index *index)
{
    struct dict firsts = DICT(size_t);
    ARRAY_EACH (line, &index->lines) {
        const uint64_t key[] = {(uint64_t)line->line.id, hash_bytes(line->line.name)};
        bool is_first;
        size_t *first = dict_put(&firsts, STR_OF(key), &is_first);
        if (!first)
            break;
        if (is_first)
            *first = (size_t)(line - index->lines.items);
        line->timeline = *first;
    }
    if (firsts.values.count < index->lines.count)
        ARRAY_SORT(&index->lines, compare_timelines);
    dict_free(&firsts);
    return memory_check();
}

int line_index_build(struct line_index *index, struct extent file, unsigned threads)
{
    struct indexing indexing = {.index = index};
    uint64_t size = 0;
    if (index->is_built)
        return 0;
    index->is_built = true;
    ARRAY_EACH (body, &index->bodies) {
        if (ARRAY_ADD(&index->lines, (struct indexed_line){.body = *body}))
            return -1;
        size += body->size;
    }
    for (size_t i = 0; i < PIPELINE_MAX_SLOTS; i++)
        indexing.windows[i].file = file;
    const struct pipeline pipeline = {.start = start_segment,
                                      .work = work_segment,
                                      .finish = finish_segment,
                                      .has_large_jobs = size > 8 * SEGMENT_BYTES &&
                                                        size > CHUNK_BYTES * index->lines.count};
    int result = pipeline_run(&pipeline, &indexing, size > SEGMENT_BYTES ? threads : 1);
    for (size_t i = 0; i < PIPELINE_MAX_SLOTS; i++) {
        ARRAY_FREE(&indexing.segments[i].chunks);
        buffer_free(&indexing.segments[i].other_fields);
        buffer_free(&indexing.windows[i].bytes);
    }
    return result ? -1 : gather_timelines(index);
}

void line_index_free(struct line_index *index)
{
    ARRAY_FREE(&index->bodies);
    ARRAY_FREE(&index->lines);
    ARRAY_FREE(&index->chunks);
    arena_free(&index->names);
}
