/* The visitor against protobuf-c: both describe random captures, from a file and from a stream. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "common/capture/input.h"
#include "tests/unit/random_capture.h"

static void say(struct buffer *out, struct str text, uint64_t number)
{
    wire_put_bytes(out, TAG_NAME, text);
    wire_put_varint(out, number);
}

/* What protobuf-c finds. */

static const XspaceTools__XStatMetadata *expected_stat(const XspaceTools__XPlane *plane, int64_t id)
{
    static const XspaceTools__XStatMetadata none = XSPACE_TOOLS__XSTAT_METADATA__INIT;
    for (size_t i = plane->n_stat_metadata; i--;)
        if (plane->stat_metadata[i]->key == id)
            return plane->stat_metadata[i]->value;
    return &none;
}

static const XspaceTools__XEventMetadata *expected_event(const XspaceTools__XPlane *plane,
                                                         int64_t id)
{
    static const XspaceTools__XEventMetadata none = XSPACE_TOOLS__XEVENT_METADATA__INIT;
    for (size_t i = plane->n_event_metadata; i--;)
        if (plane->event_metadata[i]->key == id)
            return plane->event_metadata[i]->value;
    return &none;
}

static void expect_stats(struct buffer *out, const XspaceTools__XPlane *plane,
                         XspaceTools__XStat **stats, size_t count)
{
    static const enum xvalue_kind kinds[] = {
        XVALUE_NONE,  0,           XVALUE_DOUBLE, XVALUE_UINT64,
        XVALUE_INT64, XVALUE_TEXT, XVALUE_BYTES,  XVALUE_TEXT};
    for (size_t i = 0; i < count; i++) {
        const XspaceTools__XStat *stat = stats[i];
        const XspaceTools__XStatMetadata *metadata = expected_stat(plane, stat->metadata_id);
        enum xvalue_kind kind = kinds[stat->value_case];
        say(out, str_of_bytes(metadata->name), str_is(str_of_bytes(metadata->name), "flops"));
        say(out, STR(""), kind);
        if (stat->value_case == XSPACE_TOOLS__XSTAT__VALUE_REF_VALUE)
            say(out, str_of_bytes(expected_stat(plane, (int64_t)stat->ref_value)->name), 0);
        else
            say(out, kind >= XVALUE_TEXT ? str_of_bytes(stat->str_value) : STR(""),
                kind && kind < XVALUE_TEXT ? stat->uint64_value : 0);
    }
}

static void expect_line(struct buffer *out, const XspaceTools__XPlane *plane,
                        const XspaceTools__XLine *line)
{
    say(out, str_of_bytes(line->name), (uint64_t)line->id);
    say(out, str_of_bytes(line->display_name.len ? line->display_name : line->name),
        (uint64_t)(line->display_id ? line->display_id : line->id));
    for (size_t i = 0; i < line->n_events; i++) {
        const XspaceTools__XEvent *event = line->events[i];
        const XspaceTools__XEventMetadata *metadata = expected_event(plane, event->metadata_id);
        bool is_total = event->position_case == XSPACE_TOOLS__XEVENT__POSITION_NUM_OCCURRENCES;
        say(out, str_of_bytes(metadata->name),
            (uint64_t)line->timestamp_ns * 1000 + (is_total ? 0 : (uint64_t)event->offset_ps));
        say(out, str_of_bytes(metadata->display_name.len ? metadata->display_name : metadata->name),
            (uint64_t)event->duration_ps);
        say(out, str_of_bytes(metadata->metadata), is_total ? (uint64_t)event->num_occurrences : 1);

        for (size_t j = 0; j < metadata->n_child_id; j++)
            say(out, str_of_bytes(expected_event(plane, metadata->child_id[j])->name), 0);
        expect_stats(out, plane, event->stats, event->n_stats);
        expect_stats(out, plane, metadata->stats, metadata->n_stats);
    }
    say(out, STR("end"), (uint64_t)line->duration_ps + line->n_events);
}

static void expect_space(struct buffer *out, struct str bytes)
{
    struct arena arena = {0};
    const XspaceTools__XSpace *space =
        message_unpack(&xspace_tools__xspace__descriptor, bytes, &arena);
    if (!space)
        abort();
    for (size_t i = 0; i < space->n_planes; i++) {
        const XspaceTools__XPlane *plane = space->planes[i];
        say(out, str_of_bytes(plane->name), (uint64_t)plane->id);
        expect_stats(out, plane, plane->stats, plane->n_stats);
        for (size_t j = 0; j < plane->n_lines; j++)
            expect_line(out, plane, plane->lines[j]);
    }
    arena_free(&arena);
}

/* What the visitor finds. */

static void see_stats(struct buffer *out, struct xstats stats)
{
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        struct xvalue value = xstat_value(&stats, &stat);
        say(out, stat.metadata->name, stat.type == XSTAT_FLOPS);
        say(out, STR(""), value.kind);
        say(out, value.text, value.bits);
    }
}

static int see_plane(void *out, const struct xplane *plane)
{
    say(out, plane->name, (uint64_t)plane->id);
    see_stats(out, xplane_stats(plane));
    return 0;
}

static int see_line(void *out, const struct xline *line)
{
    say(out, line->name, (uint64_t)line->id);
    say(out, line->display_name, (uint64_t)line->display_id);
    return 0;
}

static int see_events(void *context, struct xchunk *chunk)
{
    const struct xplane *plane = chunk->plane;
    struct buffer *out = &chunk->output;
    (void)context;
    for (struct xevent event; xchunk_next(chunk, &event);) {
        struct xchildren children = {.fields = wire_over(event.metadata->message)};
        say(out, event.metadata->name, (uint64_t)xevent_start_ps(&event));
        say(out, xevent_display_name(event.metadata), (uint64_t)event.duration_ps);
        say(out, xevent_metadata_payload(event.metadata), (uint64_t)event.occurrences);

        for (const struct xevent_metadata *child; (child = xchildren_next(plane, &children));)
            say(out, child->name, 0);
        see_stats(out, xevent_stats(&event));
        see_stats(out, xmetadata_stats(plane, event.metadata));
    }
    return 0;
}

static int keep_events(void *out, struct xchunk *chunk)
{
    buffer_add(out, buffer_view(&chunk->output));
    return 0;
}

static int see_line_end(void *out, const struct xline *line)
{
    say(out, STR("end"), (uint64_t)line->duration_ps + line->event_count);
    return 0;
}

/* Also writes the input to `stream`, as --tee does. */
static void assert_visit(const struct spool *file, unsigned threads, struct str wanted,
                         struct spool *stream)
{
    static const struct xvisitor visitor = {.plane_begin = see_plane,
                                            .line_begin = see_line,
                                            .decode = see_events,
                                            .commit = keep_events,
                                            .line_end = see_line_end};
    struct buffer seen = {0};
    struct input input = {0};
    struct sink sink;
    char path[32], stream_path[32];
    assert_false(spool_write(stream, STR("")));
    snprintf(path, sizeof path, "/dev/fd/%d", file->fd);
    snprintf(stream_path, sizeof stream_path, "/dev/fd/%d", stream->fd);
    struct input_options options = {
        .visits = {{.visitor = &visitor, .context = &seen},
                   {.visitor = &stream_writer, .context = &(struct stream_output){.sink = &sink}}},
        .threads = threads};
    if (sink_open(&sink, stream_path) || stream_write_header(&sink) || input_add(&input, path) ||
        input_read(&input, &options) || stream_write_end(&sink) || sink_commit(&sink))
        assert_string_equal(failure()->message, "");
    assert_text(buffer_view(&seen), wanted);
    sink_close(&sink);
    input_free(&input);
    buffer_free(&seen);
}

static void compare_on(struct generator generator)
{
    struct buffer capture = {0}, wanted = {0};
    struct spool file = {0}, stream = {0}, second_stream = {0};
    generate_capture(&generator, &capture);
    expect_space(&wanted, buffer_view(&capture));
    assert_false(spool_write(&file, buffer_view(&capture)));
    assert_visit(&file, 1 + generator.seed % 4, buffer_view(&wanted), &stream);
    assert_visit(&stream, 3, buffer_view(&wanted), &second_stream);
    spool_close(&file);
    spool_close(&stream);
    spool_close(&second_stream);
    buffer_free(&capture);
    buffer_free(&wanted);
}

TEST(fields_in_order)
{
    for (uint64_t seed = 0; seed < 200; seed++)
        compare_on((struct generator){.seed = seed, .most_events = 8});
}

TEST(fields_in_any_order_among_unknown_ones)
{
    for (uint64_t seed = 0; seed < 400; seed++)
        compare_on((struct generator){.seed = seed, .shuffles = true, .most_events = 8});
}

TEST(lines_of_many_chunks_and_segments)
{
    for (uint64_t seed = 0; seed < 2; seed++)
        compare_on((struct generator){.seed = seed, .shuffles = seed % 2, .most_events = 60000});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_in_order),
        cmocka_unit_test(fields_in_any_order_among_unknown_ones),
        cmocka_unit_test(lines_of_many_chunks_and_segments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
