/* Reads record streams, one after another. Large bodies are handed on without being unpacked. */
#include <inttypes.h>

#include "common/capture/readers.h"
#include "common/capture/size_limits.h"

struct stream_reader {
    struct dispatch *dispatch;
    const struct input_file *file;
    struct source *source;
    bool in_stream, in_capture;
    struct part_counts counts; /* of the current capture */

    /* The record that comes next. */
    uint64_t position;
    uint32_t tag;
    size_t prefix_size, head_size, body_size;

    struct buffer bytes, plane;
    struct arena scratch, lines;
    struct xmodule module;
    bool has_module, has_line;
};

static int truncated_at(uint64_t position)
{
    return fail("byte %" PRIu64 ": the record stream is truncated: it has no end record, so the "
                "command that wrote it failed or the copy is incomplete",
                position);
}

static int truncated(const struct stream_reader *reader)
{
    return truncated_at(reader->source->position);
}

static int malformed(const struct stream_reader *reader, const char *cause)
{
    return fail("byte %" PRIu64 ": the record stream is damaged (%s); write it again",
                reader->position, cause);
}

/* Looks at the next record without taking it: 1, 0 at the end of the input, or -1. */
static int peek_record(struct stream_reader *reader)
{
    enum { LONGEST = WIRE_VARINT_MAX_BYTES + WIRE_HEAD_MAX_BYTES };
    struct str bytes;
    struct wire_field head;
    uint64_t size;
    reader->position = reader->source->position;
    if (source_peek(reader->source, LONGEST, &bytes))
        return -1;
    if (!bytes.size)
        return reader->in_stream ? truncated(reader) : 0;

    struct wire wire = wire_over(bytes);
    bool is_sound = wire_varint(&wire, &size);
    if (is_sound && size > RECORD_LIMIT_BYTES)
        return fail("byte %" PRIu64 ": a record of %" PRIu64 " bytes passes the limit of 2 GiB",
                    reader->position, size);
    reader->prefix_size = bytes.size - wire_rest(wire).size;
    if (!is_sound || !wire_head(&wire, &head))
        return bytes.size < LONGEST ? truncated(reader)
                                    : malformed(reader, "no record starts here");
    reader->head_size = bytes.size - wire_rest(wire).size - reader->prefix_size;
    reader->tag = head.tag;
    reader->body_size = head.value;
    if ((head.tag & 7) != WIRE_BYTES || size < reader->head_size ||
        size - reader->head_size != head.value)
        return malformed(reader, "no record starts here");
    return 1;
}

/* `storage` is NULL to skip the body. */
static int take_body(struct stream_reader *reader, struct buffer *storage, struct extent *body)
{
    source_advance(reader->source, reader->prefix_size + reader->head_size);
    if (source_take(reader->source, reader->body_size, storage, body))
        return -1;
    return body->size < reader->body_size ? truncated(reader) : 0;
}

static Record *take_record(struct stream_reader *reader, struct arena *arena)
{
    size_t size = reader->head_size + reader->body_size;
    reader->bytes.size = 0;
    source_advance(reader->source, reader->prefix_size);
    if (source_read(reader->source, size, &reader->bytes) ||
        (reader->bytes.size < size && truncated(reader)))
        return NULL;
    Record *record =
        message_unpack(&xspace_tools__record__descriptor, buffer_view(&reader->bytes), arena);
    if (!record && !memory_check())
        malformed(reader, "a record cannot be decoded");
    return record;
}

static int take_line(struct stream_reader *reader, struct plane_part *part)
{
    const Record *record = take_record(reader, &reader->lines);
    part->line = record ? arena_alloc(&reader->lines, 1, sizeof *part->line) : NULL;
    if (!part->line)
        return -1;
    *part->line = (struct xline){
        .id = record->line->id,
        .name = str_of_bytes(record->line->name),
        .timestamp_ns = record->line->timestamp_ns,
        .duration_ps = record->line->duration_ps,
        .display_id = record->line->display_id,
        .display_name = str_of_bytes(record->line->display_name),
        .origin_ns = record->line->origin_ns,
        .is_ordered = record->line->is_ordered,
    };
    reader->has_line = true;
    int found = peek_record(reader);
    part->precedes_chunk = reader->tag == TAG_RECORD_EVENTS;
    return found;
}

static int next_part(void *context, struct buffer *storage, struct plane_part *part)
{
    struct stream_reader *reader = context;
    if (peek_record(reader) < 0)
        return -1;
    if (reader->tag == TAG_RECORD_LINE)
        return count_line(&reader->counts) ? -1 : take_line(reader, part);
    if (reader->tag != TAG_RECORD_EVENTS)
        return 0;
    if (!reader->has_line)
        return malformed(reader, "events come before their line");
    return take_body(reader, storage, &part->events) ? -1 : 1;
}

static int load_plane(void *context, struct xplane *plane)
{
    plane->message = buffer_view(&((struct stream_reader *)context)->plane);
    return 0;
}

static int read_plane(struct stream_reader *reader)
{
    static const struct plane_reader plane_reader = {.load = load_plane, .next = next_part};
    struct extent body;
    struct wire_field field;
    struct str name = STR("");
    int found;
    if (count_plane(&reader->counts) || take_body(reader, &reader->plane, &body) ||
        extent_load(&body, &reader->plane))
        return -1;
    struct wire wire = wire_over(extent_view(body));
    while (wire_next(&wire, &field))
        if (field.tag == TAG_NAME)
            name = field.bytes;
    if (!wire_done(&wire))
        return malformed(reader, "a plane cannot be decoded");
    reader->has_line = false;
    if (dispatch_plane(reader->dispatch, name, &plane_reader, reader))
        return -1;
    for (struct plane_part skipped; (found = next_part(reader, NULL, &skipped)) > 0;)
        continue;
    arena_clear(&reader->lines);
    return found;
}

static int read_hlo_proto(struct stream_reader *reader)
{
    bool is_wanted = dispatch_wants_modules(reader->dispatch);
    if (!reader->has_module)
        return malformed(reader, "an HLO proto comes without its name");
    reader->has_module = false;
    if (take_body(reader, is_wanted ? &reader->bytes : NULL, &reader->module.proto))
        return -1;
    return is_wanted ? dispatch_module(reader->dispatch, &reader->module) : 0;
}

static int end_capture(struct stream_reader *reader)
{
    bool was_in_capture = reader->in_capture;
    reader->in_capture = false;
    return was_in_capture ? dispatch_capture_end(reader->dispatch) : 0;
}

int capture_unpack(const XspaceTools__Capture *message, struct xcapture *capture,
                   struct arena *arena)
{
    struct window *windows = arena_alloc(arena, message->n_windows, sizeof *windows);
    if (!windows)
        return -1;
    for (size_t i = 0; i < message->n_windows; i++) {
        windows[i] = (struct window){message->windows[i]->start_ps, message->windows[i]->end_ps};
        if (windows[i].end_ps < windows[i].start_ps ||
            (i && windows[i].start_ps < windows[i - 1].end_ps))
            return fail("the selected time windows are out of order; the input is damaged, so "
                        "write it again");
    }
    *capture = (struct xcapture){
        .host = str_of_bytes(message->host),
        .start_epoch_ns = message->start_epoch_ns,
        .has_gpu = message->has_gpu,
        .has_tpu = message->has_tpu,
        .in_pieces = message->in_pieces,
        .filtered = message->filtered,
        .windows = windows,
        .window_count = message->n_windows,
        .selected_steps = message->selected_steps,
        .cut_steps_milli = message->cut_steps_milli,
        .session_ns = message->session_ns,
        .losses = message->losses,
    };
    return 0;
}

static int begin_capture(struct stream_reader *reader, const XspaceTools__Capture *message)
{
    struct xcapture capture;
    if (end_capture(reader) || capture_unpack(message, &capture, dispatch_arena(reader->dispatch)))
        return -1;
    reader->in_capture = true;
    reader->counts = (struct part_counts){0};
    return dispatch_capture_begin(reader->dispatch, reader->file, &capture);
}

/* A file shows that it was cut before any of its rows are written. */
static int check_last_record(struct extent file)
{
    static const char end[] = {2, BYTES_TAG(RECORD_CASE(END)), 0};
    char last[sizeof end];
    if (file_read_at(file.fd, last, sizeof last, file.offset + file.size - sizeof last))
        return -1;
    return str_equal(STR_OF(last), STR_OF(end)) ? 0 : truncated_at(file.size);
}

static int begin_stream(struct stream_reader *reader, const XspaceTools__Header *header)
{
    if (reader->in_stream)
        return truncated(reader);
    if (strcmp(header->magic, STREAM_MAGIC) != 0 || !header->version)
        return malformed(reader, "its header is wrong");
    if (header->version > STREAM_VERSION)
        return fail("this record stream has format version %" PRIu32 ", which is newer than the %d "
                    "that this program reads; upgrade xspace-tools",
                    header->version, STREAM_VERSION);
    reader->in_stream = true;
    return reader->source->is_plain_file && !reader->position
               ? check_last_record(reader->source->file)
               : 0;
}

static int read_notice(struct stream_reader *reader, const XspaceTools__Notice *message)
{
    struct xnotice notice = {.text = str_of_bytes(message->text),
                             .is_error = message->is_error,
                             .shown = message->shown};
    return dispatch_notice(reader->dispatch, notice,
                           reader->in_capture ? dispatch_host(reader->dispatch)
                                              : str_of_bytes(message->host));
}

static int read_small_record(struct stream_reader *reader)
{
    const struct input_options *options = dispatch_options(reader->dispatch);
    arena_clear(&reader->scratch);
    const Record *record = take_record(reader, &reader->scratch);
    if (!record)
        return -1;
    reader->has_module = record->body_case == RECORD_CASE(MODULE);
    switch (record->body_case) {
    case RECORD_CASE(HEADER):
        return begin_stream(reader, record->header);
    case RECORD_CASE(CAPTURE):
        return begin_capture(reader, record->capture);
    case RECORD_CASE(MODULE):
        reader->module.program_id = record->module->program_id;
        reader->module.name = str_of_bytes(record->module->name);
        return 0;
    case RECORD_CASE(NOTICE):
        return read_notice(reader, record->notice);
    case RECORD_CASE(END):
    case RECORD_CASE(TABLE):
    case RECORD_CASE(ROW):
        reader->in_stream = record->body_case != RECORD_CASE(END);
        if (end_capture(reader))
            return -1;
        return options->report_record ? options->report_record(options->context, record) : 0;
    default:
        return malformed(reader, "a record is of no known kind");
    }
}

static int read_record(struct stream_reader *reader)
{
    bool is_large = reader->tag == TAG_RECORD_PLANE || reader->tag == TAG_RECORD_HLO_PROTO;
    if (!reader->in_stream && reader->tag != BYTES_TAG(RECORD_CASE(HEADER)))
        return malformed(reader, "what follows its end is not another stream");
    if (reader->tag == TAG_RECORD_LINE || reader->tag == TAG_RECORD_EVENTS ||
        (is_large && !reader->in_capture))
        return malformed(reader, "a record is out of place");
    if (!is_large)
        return read_small_record(reader);
    return reader->tag == TAG_RECORD_PLANE ? read_plane(reader) : read_hlo_proto(reader);
}

int stream_read(struct dispatch *dispatch, const struct input_file *file, struct source *source)
{
    struct stream_reader reader = {.dispatch = dispatch, .file = file, .source = source};
    int result;
    while ((result = peek_record(&reader)) > 0 && !(result = read_record(&reader)))
        continue;
    buffer_free(&reader.bytes);
    buffer_free(&reader.plane);
    arena_free(&reader.scratch);
    arena_free(&reader.lines);
    return result;
}
