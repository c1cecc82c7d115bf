/* -O trace: the Trace Event JSON of Chrome and Perfetto. A plane is a process, a track is a
 * thread, and times are microseconds. */
#include <math.h>

#include "common/bytes/escape.h"
#include "common/report/rows.h"
#include "xspace-cat/outputs.h"
#include "xspace-cat/trace_tracks.h"

struct trace_writer {
    struct cli *cli;
    uint64_t first_epoch_ns;
    int128 shift_ps; /* lines the hosts up by their clocks */
    struct trace_tracks tracks;
    size_t process_id, plane_number, named_track;
    uint64_t count;
    bool has_begun, has_named_plane, has_async;
};

/* Readers hold numbers as doubles, so ids past 53 bits are text. */
static void print_stats(struct buffer *out, struct xstats stats)
{
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        struct xvalue value = xstat_value(&stats, &stat);
        bool is_number =
            fabs(xvalue_real(value, INFINITY)) < (value.kind == XVALUE_DOUBLE ? INFINITY : 0x1p53);
        json_print_text(out, stat.metadata->name);
        buffer_text(out, is_number ? ":" : ":\"");
        if (value.kind == XVALUE_TEXT)
            escape(out, value.text, ESCAPE_JSON);
        else
            xvalue_print(out, value);
        buffer_text(out, is_number ? "," : "\",");
    }
}

static void begin_event(struct buffer *out, struct str head, const struct xevent *event,
                        int128 time_ps)
{
    buffer_add(out, head);
    buffer_millionths(out, time_ps);
    buffer_text(out, ",\"name\":");
    json_print_text(out, xevent_display_name(event->metadata));
}

static void print_async_phase(struct buffer *out, const struct trace_writer *writer,
                              const struct xchunk *chunk, char phase)
{
    buffer_printf(out, ",\"ph\":\"%c\",\"cat\":\"async\",\"id2\":{\"local\":\"%zu.%zu.%zu.%zu\"}",
                  phase, writer->plane_number, chunk->line->index, chunk->index,
                  chunk->event_count);
}

/* The text before an event's time. */
static void print_head(struct buffer *head, const struct trace_writer *writer, size_t track)
{
    head->size = 0;
    buffer_printf(head, ",\n{\"pid\":%zu,\"tid\":%zu,\"ts\":", writer->process_id, track);
}

static int decode(void *context, struct xchunk *chunk)
{
    const struct trace_writer *writer = context;
    struct buffer *out = &chunk->output, main_head = {0}, extra_head = {0};
    struct track_cursor tracks;
    const struct track_range *range =
        trace_tracks_of_line(&writer->tracks, writer->plane_number, chunk->line);
    if (!range || track_cursor_init(&tracks, &writer->tracks, writer->plane_number, chunk))
        return -1;
    print_head(&main_head, writer, range->main);
    for (struct xevent event; out->size < CHUNK_TEXT_BYTES && xchunk_next(chunk, &event);) {
        const struct xevent_metadata *metadata = event.metadata;
        size_t extra_track = track_cursor_next(&tracks);
        if (event.is_aggregated)
            continue;
        int128 start_ps = xevent_start_ps(&event) + writer->shift_ps,
               duration_ps = MAX(event.duration_ps, 0);
        bool is_async = trace_event_is_async(&event, writer->has_async);
        if (extra_track)
            print_head(&extra_head, writer, extra_track);
        begin_event(out, buffer_view(extra_track ? &extra_head : &main_head), &event, start_ps);
        if (is_async) {
            print_async_phase(out, writer, chunk, 'b');
        } else {
            buffer_text(out, ",\"ph\":\"X\",\"dur\":");
            buffer_millionths(out, duration_ps);
        }
        buffer_text(out, ",\"args\":{");
        if (metadata->display_name_at) {
            buffer_text(out, "\"long_name\":");
            json_print_text(out, metadata->name);
            buffer_char(out, ',');
        }
        print_stats(out, xmetadata_stats(chunk->plane, metadata));
        print_stats(out, xevent_stats(&event));
        out->size -= str_ends(buffer_view(out), ",");
        buffer_text(out, "}}");
        if (is_async) {
            begin_event(out, buffer_view(&main_head), &event, start_ps + duration_ps);
            print_async_phase(out, writer, chunk, 'e');
            buffer_char(out, '}');
        }
    }
    buffer_free(&main_head);
    buffer_free(&extra_head);
    return memory_check();
}

static int commit(void *context, struct xchunk *chunk)
{
    struct trace_writer *writer = context;
    writer->count += chunk->event_count;
    return write_chunk_text(&writer->cli->out, chunk, decode, writer);
}

static int begin_capture(void *context, const struct xcapture *capture)
{
    struct trace_writer *writer = context;
    if (!writer->first_epoch_ns)
        writer->first_epoch_ns = capture->start_epoch_ns;
    writer->shift_ps = capture->start_epoch_ns
                           ? ((int128)capture->start_epoch_ns - writer->first_epoch_ns) * 1000
                           : 0;
    return 0;
}

static int begin_plane(void *context, const struct xplane *plane)
{
    struct trace_writer *writer = context;
    writer->process_id += !plane->continues || !writer->process_id;
    writer->has_named_plane = false;
    writer->has_async = xplane_stat_of_type(plane, XSTAT_ASYNC);
    writer->plane_number++;
    return 0;
}

static void begin_trace(struct trace_writer *writer)
{
    buffer_text(&writer->cli->out.pending,
                writer->has_begun ? ",\n" : "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    writer->has_begun = true;
}

static int begin_line(void *context, const struct xline *line)
{
    struct trace_writer *writer = context;
    struct buffer *out = &writer->cli->out.pending;
    const struct track_range *range =
        trace_tracks_of_line(&writer->tracks, writer->plane_number, line);
    if (!range)
        return -1;
    if (!writer->has_named_plane) {
        begin_trace(writer);
        buffer_printf(out,
                      "{\"ph\":\"M\",\"pid\":%zu,\"name\":\"process_name\",\"args\":{\"name\":\"",
                      writer->process_id);
        escape(out, line->plane->capture->host, ESCAPE_JSON);
        buffer_char(out, ' ');
        escape(out, line->plane->name, ESCAPE_JSON);
        buffer_text(out, "\"}}");
        writer->has_named_plane = true;
    }
    while (writer->named_track < range->main + range->extra_count) {
        size_t track = ++writer->named_track;
        buffer_printf(out,
                      ",\n{\"ph\":\"M\",\"pid\":%zu,\"tid\":%zu,\"name\":\"thread_name\",\"args\":{"
                      "\"name\":\"",
                      writer->process_id, track);
        escape(out, line->display_name, ESCAPE_JSON);
        if (track > range->main)
            buffer_printf(out, " (overlapping %zu)", track - range->main);
        buffer_text(out, "\"}}");
    }
    return sink_drain(&writer->cli->out);
}

int write_trace(struct cli *cli, const struct xfilter *filter)
{
    static const struct xvisitor visitor = {.ignores_order = true,
                                            .capture_begin = begin_capture,
                                            .plane_begin = begin_plane,
                                            .line_begin = begin_line,
                                            .decode = decode,
                                            .commit = commit};
    struct trace_writer writer = {.cli = cli};
    struct reading reading = {
        .visits = {{.visitor = &visitor, .context = &writer, .filter = filter}}, .is_again = true};
    bool broken = trace_tracks_plan(&writer.tracks, cli, filter) || cli_read(cli, &reading);
    trace_tracks_free(&writer.tracks);
    if (broken)
        return -1;
    if (!writer.has_begun)
        begin_trace(&writer);
    buffer_text(&cli->out.pending, "\n]}\n");
    return writer.count ? 0 : fail_no_events(filter);
}
