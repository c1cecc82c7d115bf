/* Reads an XSpace from a seekable file: its outline first, then one plane at a time. */
#include "common/capture/joined_captures.h"
#include "common/capture/line_index.h"
#include "common/capture/modules.h"
#include "common/capture/readers.h"
#include "common/capture/size_limits.h"

/* A line's timestamp usually counts from the capture's start. From ten years on it is a date.
 * From 11 days on it is taken for the machine's uptime, unless another line shows that the
 * capture's times start near 0. */
#define DATE_THRESHOLD_NS 315360000000000000
#define UPTIME_THRESHOLD_NS 1000000000000000

/* Chunks up to this size are copied from the file window, which saves a system call for each. */
enum { SMALL_CHUNK_BYTES = 2048 };

struct plane_outline {
    struct extent body;
    struct str name;
    enum xplane_kind kind;
    size_t first_of_name;
    ARRAY(struct extent) metadata; /* the runs of fields between its lines */
    struct line_index index;
};

struct xspace_reader {
    struct dispatch *dispatch;
    const struct input_file *file;
    struct file_window window;
    struct extent whole;
    struct part_counts *counts; /* of the whole file */
    struct xcapture capture;
    ARRAY(struct plane_outline) planes;
    ARRAY(struct xnotice) notices;
    struct module_list modules;
    struct arena names;
    struct buffer text, message;

    /* Timestamps from the threshold on count from the origin. Both are 0 until a line needs them.
     */
    int64_t clock_threshold_ns, clock_origin_ns;

    struct plane_outline *plane;
    size_t next_line, next_chunk, chunks_end;
};

static int read_text(struct xspace_reader *reader, struct extent bytes, struct str *text)
{
    reader->text.size = 0;
    if (scan_copy(&reader->window, bytes, &reader->text, RECORD_LIMIT_BYTES))
        return -1;
    *text = arena_copy(&reader->names, buffer_view(&reader->text));
    return 0;
}

static int add_metadata(struct plane_outline *plane, struct extent field)
{
    if (!plane->metadata.count)
        return ARRAY_ADD(&plane->metadata, field);
    struct extent *last = &plane->metadata.items[plane->metadata.count - 1];
    if (last->offset + last->size != field.offset)
        return ARRAY_ADD(&plane->metadata, field);
    last->size += field.size;
    return 0;
}

/* A plane may have millions of metadata entries in a row. This extends the field over all further
 * entries that are already in the file window. */
static void take_further_entries(struct scan *scan, struct scan_field *field)
{
    struct str loaded =
        str_after(buffer_view(&scan->window->bytes), scan->at - scan->window->offset);
    if (field->tag != TAG_PLANE_EVENT_METADATA && field->tag != TAG_PLANE_STAT_METADATA)
        return;
    size_t size =
        hop_messages(str_head(loaded, scan->end - scan->at), (uint8_t)field->tag, SIZE_MAX);
    field->whole.size += size;
    scan->at += size;
}

static int outline_plane(struct xspace_reader *reader, struct extent body)
{
    struct plane_outline *plane = ARRAY_PUSH(&reader->planes);
    struct scan scan = scan_over(&reader->window, body);
    struct scan_field field;
    uint64_t ordinal;
    int found;
    if (!plane)
        return -1;
    plane->body = body;
    while ((found = scan_next(&scan, &field)) > 0) {
        take_further_entries(&scan, &field);
        if (field.tag == TAG_NAME && read_text(reader, field.body, &plane->name))
            return -1;
        if (field.tag == TAG_PLANE_LINE
                ? count_line(reader->counts) || ARRAY_ADD(&plane->index.bodies, field.body)
                : add_metadata(plane, field.whole))
            return -1;
    }
    enum xplane_kind kind = plane->kind = xplane_kind_of(plane->name, &ordinal);
    plane->index.checks_order =
        kind != XPLANE_GPU /* kernels do not nest */ && dispatch_wants_order(reader->dispatch);
    reader->capture.has_gpu |= kind == XPLANE_GPU;
    reader->capture.has_tpu |= kind == XPLANE_TPU || kind == XPLANE_SPARSE_CORE;
    return found;
}

static int outline_space(struct xspace_reader *reader)
{
    struct scan scan = scan_over(&reader->window, reader->whole);
    struct scan_field field;
    int found;
    while ((found = scan_next(&scan, &field)) > 0) {
        struct xnotice notice = {.is_error = field.tag == TAG_SPACE_ERROR};
        if (count_plane(reader->counts) ||
            (field.tag == TAG_SPACE_PLANE && outline_plane(reader, field.body)))
            return -1;
        if (field.tag == TAG_SPACE_HOSTNAME && !reader->capture.host.size &&
            read_text(reader, field.body, &reader->capture.host))
            return -1;
        if ((field.tag == TAG_SPACE_ERROR || field.tag == TAG_SPACE_WARNING) &&
            (read_text(reader, field.body, &notice.text) || ARRAY_ADD(&reader->notices, notice)))
            return -1;
    }
    bool is_capture = !reader->planes.count && (reader->capture.host.size || reader->notices.count);
    ARRAY_EACH (plane, &reader->planes)
        is_capture |= plane->name.size || plane->index.bodies.count;
    if (!found && !is_capture)
        return fail("this is not a capture; look for a file named *.xplane.pb");
    return found;
}

static int compare_planes(const void *first, const void *second)
{
    const struct plane_outline *a = first, *b = second;
    return a->first_of_name != b->first_of_name ? COMPARE(a->first_of_name, b->first_of_name)
                                                : COMPARE(a->body.offset, b->body.offset);
}

/* A capture that was written in pieces has each device several times. */
static int gather_planes(struct xspace_reader *reader)
{
    struct dict firsts = DICT(size_t);
    ARRAY_EACH (plane, &reader->planes) {
        size_t *first = dict_put(&firsts, plane->name, NULL);
        if (!first)
            break;
        plane->first_of_name = *first = *first ? *first : firsts.values.count;
    }
    reader->capture.in_pieces = firsts.values.count < reader->planes.count;
    dict_free(&firsts);
    ARRAY_SORT(&reader->planes, compare_planes);
    return memory_check();
}

static int load_plane(void *context, struct xplane *plane)
{
    struct xspace_reader *reader = context;
    reader->message.size = 0;

    if (plane->kind == XPLANE_METADATA) {
        if (modules_split_off(&reader->modules, &reader->window, reader->plane->body,
                              &reader->message))
            return -1;
    } else {
        ARRAY_EACH (run, &reader->plane->metadata)
            if (scan_copy(&reader->window, *run, &reader->message,
                          RECORD_LIMIT_BYTES - WIRE_HEAD_MAX_BYTES))
                return -1;
    }
    plane->message = buffer_view(&reader->message);
    return 0;
}

static int read_selection(struct xspace_reader *reader, const struct xplane *plane)
{
    struct xcapture *capture = &reader->capture, selected;
    struct xstats stats = xplane_stats(plane);
    struct xstat stat;
    const XspaceTools__Capture *message =
        xstats_next(&stats, &stat) ? message_unpack(&xspace_tools__capture__descriptor,
                                                    xstat_value(&stats, &stat).text, &reader->names)
                                   : NULL;
    if (!message)
        return fail("plane '" SELECTION_PLANE
                    "' is malformed; the file is damaged, so write it again");
    if (capture_unpack(message, &selected, &reader->names))
        return -1;
    selected.host = capture->host;
    selected.has_gpu |= capture->has_gpu;
    selected.has_tpu |= capture->has_tpu;
    selected.in_pieces = capture->in_pieces;
    *capture = selected;
    return 0;
}

/* Reads what the capture as a whole needs from a plane, whether or not it will be visited. */
static int preview_plane(struct xspace_reader *reader)
{
    struct xplane plane = {.name = reader->plane->name};
    bool is_selection = str_is(plane.name, SELECTION_PLANE);
    if (!is_selection &&
        (!str_is(plane.name, "Task Environment") || reader->capture.start_epoch_ns))
        return 0;
    bool broken = load_plane(reader, &plane) || xplane_parse(&plane) ||
                  (is_selection && read_selection(reader, &plane));
    if (!broken && !is_selection) {
        uint64_t start_ns = (uint64_t)xvalue_integer(
                     xstats_find(xplane_stats(&plane), XSTAT_PROFILE_START_TIME), 0),
                 stop_ns = (uint64_t)xvalue_integer(
                     xstats_find(xplane_stats(&plane), XSTAT_PROFILE_STOP_TIME), 0);
        reader->capture.start_epoch_ns = start_ns;
        reader->capture.session_ns = start_ns && start_ns < stop_ns ? stop_ns - start_ns : 0;
    }
    xplane_free(&plane);
    return broken ? -1 : 0;
}

static int build_index(struct xspace_reader *reader, struct plane_outline *plane)
{
    return line_index_build(&plane->index, reader->window.file,
                            dispatch_options(reader->dispatch)->threads);
}

static int64_t earliest_timestamp_ns(const struct xspace_reader *reader, int64_t from_ns)
{
    int64_t earliest_ns = INT64_MAX;
    ARRAY_EACH (plane, &reader->planes)
        ARRAY_EACH (line, &plane->index.lines)
            if (line->chunk_count && line->line.timestamp_ns >= from_ns)
                earliest_ns = MIN(earliest_ns, line->line.timestamp_ns);
    return earliest_ns;
}

/* The origin is the profile's start time or the earliest line with events, whichever is first. */
static int find_clock_origin(struct xspace_reader *reader)
{
    ARRAY_EACH (plane, &reader->planes)
        if (build_index(reader, plane))
            return -1;
    bool starts_near_zero = earliest_timestamp_ns(reader, INT64_MIN) < UPTIME_THRESHOLD_NS;
    reader->clock_threshold_ns = starts_near_zero ? DATE_THRESHOLD_NS : UPTIME_THRESHOLD_NS;
    reader->clock_origin_ns = earliest_timestamp_ns(reader, reader->clock_threshold_ns);
    if ((int64_t)reader->capture.start_epoch_ns >= reader->clock_threshold_ns)
        reader->clock_origin_ns =
            MIN(reader->clock_origin_ns, (int64_t)reader->capture.start_epoch_ns);
    return 0;
}

/* A line counts as ordered only if it holds all events of its thread. All op lines of a TPU count
 * as one thread. */
static int find_shared_threads(const struct xspace_reader *reader, struct plane_outline *plane)
{
    struct dict firsts = DICT(struct xline *);
    ARRAY_EACH (indexed, &plane->index.lines) {
        struct xline *line = &indexed->line;
        int64_t thread = plane->kind == XPLANE_HOST ? line->id : 0;
        line->is_ordered &= !reader->capture.in_pieces;
        if (xline_kind_of(plane->kind, line->id, line->name) != XLINE_WORK)
            continue;
        struct xline **first = dict_put(&firsts, STR_OF(thread), NULL);
        if (first && *first)
            (*first)->is_ordered = line->is_ordered = false;
        else if (first)
            *first = line;
    }
    dict_free(&firsts);
    return memory_check();
}

static int open_plane(void *context)
{
    struct xspace_reader *reader = context;
    reader->next_line = reader->next_chunk = reader->chunks_end = 0;
    if (build_index(reader, reader->plane) || find_shared_threads(reader, reader->plane))
        return -1;
    ARRAY_EACH (line, &reader->plane->index.lines) {
        if (line->line.timestamp_ns < UPTIME_THRESHOLD_NS)
            continue;
        if (!reader->clock_threshold_ns && find_clock_origin(reader))
            return -1;
        if (line->line.timestamp_ns >= reader->clock_threshold_ns)
            line->line.origin_ns = MIN(reader->clock_origin_ns, line->line.timestamp_ns);
    }
    return 0;
}

static int next_part(void *context, struct buffer *storage, struct plane_part *part)
{
    struct xspace_reader *reader = context;
    struct line_index *index = &reader->plane->index;
    if (storage && reader->next_chunk < reader->chunks_end) {
        part->events = index->chunks.items[reader->next_chunk++];
        if (part->events.size > SMALL_CHUNK_BYTES)
            return 1;
        storage->size = 0;
        if (scan_copy(&reader->window, part->events, storage, SMALL_CHUNK_BYTES))
            return -1;
        part->events.data = storage->data;
        return 1;
    }
    if (reader->next_line == index->lines.count)
        return 0;
    struct indexed_line *line = &index->lines.items[reader->next_line++];
    reader->next_chunk = line->first_chunk;
    reader->chunks_end = line->first_chunk + line->chunk_count;
    part->line = &line->line;
    part->precedes_chunk = line->chunk_count;
    return 1;
}

static int dispatch_modules(struct xspace_reader *reader)
{
    bool were_loaded = reader->modules.modules.count;
    if (!dispatch_wants_modules(reader->dispatch))
        return 0;
    ARRAY_EACH (outline, &reader->planes) {
        struct xplane plane = {.kind = outline->kind};
        reader->plane = outline;
        if (plane.kind == XPLANE_METADATA && !were_loaded && load_plane(reader, &plane))
            return -1;
    }
    ARRAY_EACH (module, &reader->modules.modules)
        if (dispatch_module(reader->dispatch, module))
            return -1;
    return 0;
}

static int read_space(struct xspace_reader *reader)
{
    static const struct plane_reader plane_reader = {
        .load = load_plane, .open = open_plane, .next = next_part};
    struct dispatch *dispatch = reader->dispatch;

    if (outline_space(reader) || gather_planes(reader))
        return -1;
    ARRAY_EACH (plane, &reader->planes) {
        reader->plane = plane;
        if (preview_plane(reader))
            return -1;
    }
    if (dispatch_capture_begin(dispatch, reader->file, &reader->capture))
        return -1;
    ARRAY_EACH (notice, &reader->notices)
        if (dispatch_notice(dispatch, *notice, dispatch_host(dispatch)))
            return -1;
    ARRAY_EACH (plane, &reader->planes) {
        reader->plane = plane;
        if (!str_is(plane->name, SELECTION_PLANE) &&
            dispatch_plane(dispatch, plane->name, &plane_reader, reader))
            return -1;
    }
    buffer_free(&reader->message);
    return dispatch_modules(reader) ? -1 : dispatch_capture_end(dispatch);
}

static int read_capture(struct dispatch *dispatch, const struct input_file *file,
                        struct extent bytes, struct extent part, struct part_counts *counts)
{
    struct xspace_reader reader = {
        .dispatch = dispatch, .file = file, .window.file = bytes, .whole = part, .counts = counts};
    int result = read_space(&reader);
    ARRAY_EACH (plane, &reader.planes) {
        ARRAY_FREE(&plane->metadata);
        line_index_free(&plane->index);
    }
    ARRAY_FREE(&reader.planes);
    ARRAY_FREE(&reader.notices);
    module_list_free(&reader.modules);
    arena_free(&reader.names);
    buffer_free(&reader.window.bytes);
    buffer_free(&reader.text);
    buffer_free(&reader.message);
    return result;
}

int xspace_read(struct dispatch *dispatch, const struct input_file *file, struct extent bytes,
                bool is_one_host)
{
    struct part_counts counts = {0};
    offset_list ends = {0};
    int result = is_one_host ? ARRAY_ADD(&ends, bytes.offset + bytes.size)
                             : joined_captures_find_ends(bytes, &ends);
    for (size_t i = 0; i < ends.count && !result; i++) {
        uint64_t start = i ? ends.items[i - 1] : bytes.offset;
        result = read_capture(
            dispatch, file, bytes,
            (struct extent){.fd = bytes.fd, .offset = start, .size = ends.items[i] - start},
            &counts);
    }
    ARRAY_FREE(&ends);
    return result;
}
