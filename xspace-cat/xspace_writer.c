/* -O xspace. A plane's length comes before its lines, so each plane's events wait in a spool. */
#include "xspace-cat/outputs.h"
#include "xspace-cat/plane_merger.h"

/* A message whose large parts are in the spool: `heads` has the bytes around them. */
struct part {
    size_t head_end;
    uint64_t spool_end;
};

struct xspace_writer {
    struct cli *cli;
    struct buffer heads, scratch, host;
    ARRAY(struct part) parts;
    struct spool spool;
    struct plane_merger merger; /* used if the capture is in pieces */
    struct buffer metadata;     /* what /host:metadata holds besides its modules */
    uint64_t hlo_stat_id, program_stat_id;

    bool has_capture, has_plane, has_events, has_environment, has_device;
};

static int add_part(struct xspace_writer *writer)
{
    return ARRAY_ADD(&writer->parts, (struct part){writer->heads.size, writer->spool.size});
}

/* Writes `before`, and each part's head and its spooled bytes, as one plane. */
static int write_plane(struct xspace_writer *writer, struct str before)
{
    struct sink *out = &writer->cli->out;
    struct part done = {0};
    writer->has_plane = true;
    wire_put_head(&out->pending, TAG_SPACE_PLANE,
                  before.size + writer->heads.size + writer->spool.size);
    buffer_add(&out->pending, before);
    ARRAY_EACH (part, &writer->parts) {
        buffer_add(&out->pending,
                   str_after(str_head(buffer_view(&writer->heads), part->head_end), done.head_end));
        if (sink_write_extent(out, (struct extent){.data = NULL,
                                                   .fd = writer->spool.fd,
                                                   .offset = done.spool_end,
                                                   .size = part->spool_end - done.spool_end}))
            return -1;
        done = *part;
    }
    writer->heads.size = writer->parts.count = 0;
    spool_close(&writer->spool);
    return sink_drain(out);
}

static int begin_capture(void *context, const struct xcapture *capture)
{
    struct xspace_writer *writer = context;
    if (writer->has_capture)
        return fail_usage(
            "a capture holds one host, but the input has '%s' and '%.*s'; choose one with --host",
            buffer_string(&writer->host), STR_ARG(capture->host));
    writer->has_capture = true;

    buffer_add(&writer->host, capture->host);
    return 0;
}

/* Finds the ids that /host:metadata has for the modules' stats, or adds them to it. */
static int name_module_stats(struct xspace_writer *writer)
{
    static const char *const names[] = {"Hlo Proto", "program_id"};
    uint64_t *ids[] = {&writer->hlo_stat_id, &writer->program_stat_id}, unused = 0;
    struct buffer *added = &writer->scratch;
    if (!writer->metadata.size)
        wire_put_bytes(&writer->metadata, TAG_NAME, STR("/host:metadata"));
    struct xplane plane = {.name = STR("/host:metadata"),
                           .message = buffer_view(&writer->metadata)};
    int result = xplane_parse(&plane);
    added->size = 0;
    for (size_t i = 0; i < COUNT_OF(ids) && !result; i++) {
        while (id_index_find(&plane.stat_ids, (int64_t)++unused))
            continue;
        *ids[i] = unused;
        ARRAY_EACH (stat, &plane.stats)
            if (str_is(stat->name, names[i]))
                *ids[i] = (uint64_t)stat->id;
        if (*ids[i] == unused)
            put_stat_name(added, unused, str_from(names[i]));
    }
    xplane_free(&plane);
    buffer_add(&writer->metadata, buffer_view(added));
    return result;
}

static int write_merged_plane(struct xspace_writer *writer)
{
    int result =
        writer->merger.message.size ? write_plane(writer, buffer_view(&writer->merger.message)) : 0;
    plane_merger_clear(&writer->merger);
    return result;
}

static int begin_plane(void *context, const struct xplane *plane)
{
    struct xspace_writer *writer = context;
    if (!plane->continues && write_merged_plane(writer))
        return -1;
    writer->has_device |= plane->kind == XPLANE_GPU || plane->kind == XPLANE_TPU;
    writer->has_environment |= str_is(plane->name, "Task Environment");
    if (plane->kind != XPLANE_METADATA)
        return plane->capture->in_pieces ? plane_merger_add(&writer->merger, plane) : 0;
    writer->metadata.size = 0;
    buffer_add(&writer->metadata, plane->message);
    return XVISIT_SKIP;
}

static int decode(void *context, struct xchunk *chunk)
{
    if (chunk->plane->capture->in_pieces)
        plane_merger_renumber(&((const struct xspace_writer *)context)->merger, chunk);
    return memory_check();
}

static int commit(void *context, struct xchunk *chunk)
{
    struct xspace_writer *writer = context;
    writer->has_events |= chunk->bytes.size > 0;
    return spool_write(&writer->spool, chunk->output.size ? buffer_view(&chunk->output)
                                                          : extent_view(chunk->bytes));
}

static uint64_t unassigned_bytes(const struct xspace_writer *writer)
{
    return writer->spool.size -
           (writer->parts.count ? writer->parts.items[writer->parts.count - 1].spool_end : 0);
}

/* Dates become times since the start, so that what is selected keeps its times. */
static int end_line(void *context, const struct xline *line)
{
    struct xspace_writer *writer = context;
    struct buffer *fields = &writer->scratch;
    fields->size = 0;
    wire_put_head(fields, TAG_ID, (uint64_t)line->id);
    wire_put_bytes(fields, TAG_NAME, line->name);
    wire_put_head(fields, TAG_LINE_TIMESTAMP_NS,
                  (uint64_t)line->timestamp_ns - (uint64_t)line->origin_ns);
    if (line->duration_ps)
        wire_put_head(fields, TAG_LINE_DURATION_PS, (uint64_t)line->duration_ps);
    if (line->display_id != line->id)
        wire_put_head(fields, TAG_LINE_DISPLAY_ID, (uint64_t)line->display_id);
    if (!str_equal(line->display_name, line->name))
        wire_put_bytes(fields, TAG_LINE_DISPLAY_NAME, line->display_name);
    wire_put_head(&writer->heads, TAG_PLANE_LINE, fields->size + unassigned_bytes(writer));
    buffer_add(&writer->heads, buffer_view(fields));
    return add_part(writer);
}

static int end_plane(void *context, const struct xplane *plane)
{
    return plane->capture->in_pieces ? 0 : write_plane(context, plane->message);
}

/* XProf has looked for the id in the key, in the name and in a stat, so it goes in all three. */
static int take_module(void *context, const struct xcapture *capture, const struct xmodule *module)
{
    struct xspace_writer *writer = context;
    struct buffer *heads = &writer->heads, value = {0}, stat = {0}, entry = {0};
    (void)capture;
    if (write_merged_plane(writer) || (!writer->parts.count && name_module_stats(writer)))
        return -1;
    wire_put_head(&value, TAG_ID, module->program_id);
    size_t start = wire_begin_message(&value, TAG_NAME);
    program_name_print(&value, module->name, module->program_id);
    wire_end_message(&value, start);
    start = wire_begin_message(&value, TAG_METADATA_STAT);
    wire_put_head(&value, TAG_METADATA_ID, writer->program_stat_id);
    wire_put_head(&value, TAG_STAT_UINT64, module->program_id);
    wire_end_message(&value, start);

    wire_put_head(&stat, TAG_METADATA_ID, writer->hlo_stat_id);
    wire_put_head(&stat, TAG_STAT_BYTES, module->proto.size);
    wire_put_head(&value, TAG_METADATA_STAT, stat.size + module->proto.size);
    buffer_add(&value, buffer_view(&stat));
    wire_put_head(&entry, TAG_MAP_KEY, module->program_id);
    wire_put_head(&entry, TAG_MAP_VALUE, value.size + module->proto.size);
    buffer_add(&entry, buffer_view(&value));
    wire_put_head(heads, TAG_PLANE_EVENT_METADATA, entry.size + module->proto.size);
    buffer_add(heads, buffer_view(&entry));
    buffer_free(&value);
    buffer_free(&stat);
    buffer_free(&entry);
    struct extent proto = module->proto;
    return extent_load(&proto, &writer->scratch) || spool_write(&writer->spool, extent_view(proto))
               ? -1
               : add_part(writer);
}

/* XProf ignores this plane. Without it, our reports would count time that was left out as idle, and
 * would treat a capture whose devices were left out as a CPU's. A file with no plane at all could
 * be mistaken for text. */
static int write_selection(struct xspace_writer *writer, const struct xcapture *capture)
{
    struct buffer *plane = &writer->scratch;
    bool lost_devices = (capture->has_gpu || capture->has_tpu) && !writer->has_device;
    if (writer->has_plane && !capture->filtered && !capture->window_count && !lost_devices &&
        (writer->has_environment || !capture->start_epoch_ns))
        return 0;
    plane->size = 0;
    wire_put_bytes(plane, TAG_NAME, STR(SELECTION_PLANE));
    put_stat_name(plane, 1, STR("capture"));
    size_t stat = wire_begin_message(plane, TAG_PLANE_STAT);
    wire_put_head(plane, TAG_METADATA_ID, 1);
    size_t value = wire_begin_message(plane, TAG_STAT_BYTES);
    capture_pack(plane, capture);
    wire_end_message(plane, value);
    wire_end_message(plane, stat);
    return write_plane(writer, buffer_view(plane));
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct xspace_writer *writer = context;
    if (write_merged_plane(writer) ||
        (writer->metadata.size && write_plane(writer, buffer_view(&writer->metadata))) ||
        write_selection(writer, capture))
        return -1;
    wire_put_bytes(&writer->cli->out.pending, TAG_SPACE_HOSTNAME, capture->host);
    return 0;
}

static int take_notice(void *context, const struct xnotice *notice)
{
    struct xspace_writer *writer = context;
    if (writer->has_capture && str_equal(notice->host, buffer_view(&writer->host)))
        wire_put_bytes(&writer->cli->out.pending,
                       notice->is_error ? TAG_SPACE_ERROR : TAG_SPACE_WARNING, notice->text);
    return 0;
}

int write_xspace(struct cli *cli, const struct xfilter *filter)
{
    static const struct xvisitor visitor = {
        .ignores_order = true,
        .capture_begin = begin_capture,
        .plane_begin = begin_plane,
        .decode = decode,
        .commit = commit,
        .line_end = end_line,
        .plane_end = end_plane,
        .module = take_module,
        .capture_end = end_capture,
    };
    struct xspace_writer writer = {.cli = cli};
    int result = cli_read(
        cli, &(struct reading){.visits = {{&visitor, &writer, filter}}, .notice = take_notice});
    if (!result && !writer.has_capture)
        result = write_selection(&writer, &(struct xcapture){.host = STR("")});
    if (!result && filter && !writer.has_events)
        result = fail_no_events(filter);
    buffer_free(&writer.heads);
    buffer_free(&writer.scratch);
    buffer_free(&writer.host);
    buffer_free(&writer.metadata);
    ARRAY_FREE(&writer.parts);
    spool_close(&writer.spool);
    plane_merger_clear(&writer.merger);
    return result;
}
