#include "common/capture/records.h"

void record_pack(struct buffer *out, const Record *record)
{
    message_pack_delimited(out, &record->base);
}

static int write_record(struct sink *sink, const Record *record)
{
    record_pack(&sink->pending, record);
    return sink_drain(sink);
}

/* Frames bytes that already are a record's body, without copying them. */
static int write_body(struct sink *sink, uint32_t tag, struct extent body)
{
    uint64_t size = wire_varint_size(tag) + wire_varint_size(body.size) + body.size;
    if (size > RECORD_LIMIT_BYTES)
        return fail("a record would pass the limit of 2 GiB");
    wire_put_varint(&sink->pending, size);
    wire_put_head(&sink->pending, tag, body.size);
    return sink_write_extent(sink, body);
}

int stream_write_header(struct sink *sink)
{
    XspaceTools__Header header = XSPACE_TOOLS__HEADER__INIT;
    header.magic = STREAM_MAGIC;
    header.version = STREAM_VERSION;
    return write_record(sink, RECORD(HEADER, header, &header));
}

int stream_write_notice(struct sink *sink, const struct xnotice *notice)
{
    XspaceTools__Notice message = XSPACE_TOOLS__NOTICE__INIT;
    message.host = bytes_of_str(notice->host);
    message.text = bytes_of_str(notice->text);
    message.is_error = notice->is_error;
    message.shown = notice->shown;
    return write_record(sink, RECORD(NOTICE, notice, &message));
}

int stream_write_end(struct sink *sink)
{
    XspaceTools__End end = XSPACE_TOOLS__END__INIT;
    return write_record(sink, RECORD(END, end, &end));
}

static struct sink *sink_of(void *output)
{
    return ((struct stream_output *)output)->sink;
}

void capture_pack(struct buffer *out, const struct xcapture *capture)
{
    XspaceTools__Capture message = XSPACE_TOOLS__CAPTURE__INIT;
    struct arena arena = {0};
    XspaceTools__Window *windows = arena_alloc(&arena, capture->window_count, sizeof *windows);
    message.host = bytes_of_str(capture->host);
    message.start_epoch_ns = capture->start_epoch_ns;
    message.has_gpu = capture->has_gpu;
    message.has_tpu = capture->has_tpu;
    message.in_pieces = capture->in_pieces;
    message.filtered = capture->filtered;
    message.selected_steps = capture->selected_steps;
    message.cut_steps_milli = capture->cut_steps_milli;
    message.session_ns = capture->session_ns;
    message.losses = capture->losses;
    message.windows = arena_alloc(&arena, capture->window_count, sizeof *message.windows);
    for (size_t i = 0; windows && message.windows && i < capture->window_count; i++) {
        xspace_tools__window__init(&windows[i]);
        windows[i].start_ps = capture->windows[i].start_ps;
        windows[i].end_ps = capture->windows[i].end_ps;
        message.windows[message.n_windows++] = &windows[i];
    }
    message_pack(out, &message.base);
    arena_free(&arena);
}

static int write_capture(void *output, const struct xcapture *capture)
{
    struct buffer body = {0};
    capture_pack(&body, capture);
    int result =
        write_body(sink_of(output), BYTES_TAG(RECORD_CASE(CAPTURE)), extent_of(buffer_view(&body)));
    buffer_free(&body);
    return result;
}

static int write_plane(void *output, const struct xplane *plane)
{
    return write_body(sink_of(output), TAG_RECORD_PLANE, extent_of(plane->message));
}

static int write_line(void *output, const struct xline *line)
{
    XspaceTools__Line message = XSPACE_TOOLS__LINE__INIT;
    message.id = line->id;
    message.name = bytes_of_str(line->name);
    message.timestamp_ns = line->timestamp_ns;
    message.duration_ps = line->duration_ps;
    message.origin_ns = line->origin_ns;
    message.is_ordered = line->is_ordered;
    if (line->display_id != line->id)
        message.display_id = line->display_id;
    if (!str_equal(line->display_name, line->name))
        message.display_name = bytes_of_str(line->display_name);
    return write_record(sink_of(output), RECORD(LINE, line, &message));
}

static int write_events(void *output, struct xchunk *chunk)
{
    ((struct stream_output *)output)->has_events |= chunk->bytes.size > 0;
    return chunk->bytes.size ? write_body(sink_of(output), TAG_RECORD_EVENTS, chunk->bytes) : 0;
}

static int write_module(void *output, const struct xcapture *capture, const struct xmodule *module)
{
    XspaceTools__Module message = XSPACE_TOOLS__MODULE__INIT;
    (void)capture;
    message.program_id = module->program_id;
    message.name = bytes_of_str(module->name);
    if (write_record(sink_of(output), RECORD(MODULE, module, &message)))
        return -1;
    return write_body(sink_of(output), TAG_RECORD_HLO_PROTO, module->proto);
}

const struct xvisitor stream_writer = {
    .forwards = true,
    .capture_begin = write_capture,
    .plane_begin = write_plane,
    .line_begin = write_line,
    .commit = write_events,
    .module = write_module,
};
