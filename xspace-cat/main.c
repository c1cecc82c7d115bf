/* xspace-cat: reads, selects and converts captures. */
#include <stdio.h>

#include "common/bytes/escape.h"
#include "common/model/ops/collector.h"
#include "common/report/units.h"
#include "xspace-cat/outputs.h"
#include "xspace-cat/selection.h"

enum { FORMAT_XSPACE = FORMAT_CUSTOM, FORMAT_TRACE };
enum {
    OPTION_PATTERN = CLI_FIRST_KEY, /* one for each target */
    OPTION_FROM = OPTION_PATTERN + PATTERN_TARGET_COUNT,
    OPTION_TO,
    OPTION_MIN_DURATION,
    OPTION_LIST,
    OPTION_CHECK,
    OPTION_FILES,
};

struct xspace_cat {
    struct cli cli;
    struct selection selection;
    bool lists, checks, names_files;
};

static int take_option(void *context, int key, const char *argument)
{
    struct xspace_cat *self = context;
    switch (key) {
    case OPTION_FROM:
        return units_parse_time("--from", argument, &self->selection.window.start_ps);
    case OPTION_TO:
        return units_parse_time("--to", argument, &self->selection.window.end_ps);
    case OPTION_MIN_DURATION:
        return units_parse_time("--min-duration", argument, &self->selection.min_duration_ps);
    case OPTION_LIST:
        self->lists = true;
        return 0;
    case OPTION_CHECK:
        self->checks = true;
        return 0;
    case OPTION_FILES:
        self->names_files = true;
        return 0;
    default:
        return selection_add_pattern(&self->selection, key - OPTION_PATTERN, argument);
    }
}

static const struct program_info program = {
    .name = "xspace-cat",
    .summary = "Read XSpace profiles, select from them, and pass them on or convert them.",
    .options =
        (const struct cli_option[]){
            {"list", OPTION_LIST, NULL, "write a row for each line of each plane"},
            {"check", OPTION_CHECK, NULL, "say whether the capture can be believed; exit 3 if not"},
            {"files", OPTION_FILES, NULL, "only name the files that would be read"},
            {"host", OPTION_PATTERN + PATTERN_HOST, "REGEX", "keep the hosts that match"},
            {"plane", OPTION_PATTERN + PATTERN_PLANE, "REGEX", "keep the planes that match"},
            {"line", OPTION_PATTERN + PATTERN_LINE, "REGEX", "keep the lines that match"},
            {"event", OPTION_PATTERN + PATTERN_EVENT, "REGEX",
             "keep the events whose name matches"},
            {"from", OPTION_FROM, "TIME",
             "keep the events that start at TIME or later, as in 2.5ms"},
            {"to", OPTION_TO, "TIME", "keep the events that start before TIME"},
            {"min-duration", OPTION_MIN_DURATION, "TIME",
             "keep the events that last at least TIME"},
            {0},
        },
    .take_option = take_option,
    .formats =
        (const struct cli_format[]){
            {"xspace", ".xplane.pb", true, "a capture that XProf opens"},
            {"trace", ".json", false, "trace events that Perfetto opens"},
            {0},
        },
    .tables = (const struct table *const[]){&event_table, &line_table, &finding_table, NULL},
};

int fail_no_events(const struct xfilter *filter)
{
    return fail_with(STATUS_NOTHING,
                     filter ? "no event matches the selection; --list shows the planes and lines"
                            : "the input has no events");
}

int write_chunk_text(struct sink *out, struct xchunk *chunk, int (*decode)(void *, struct xchunk *),
                     void *context)
{
    while (!sink_write(out, buffer_view(&chunk->output))) {
        chunk->output.size = 0;
        if (wire_done(&chunk->unread))
            return 0;
        if (decode(context, chunk))
            break;
    }
    return -1;
}

struct selected_stream {
    struct stream_output output;
    struct collector *collector;
};

/* What is left of a capture may no longer show what it had lost. */
static int note_losses(void *context, const struct xcapture *capture)
{
    const struct selected_stream *stream = context;
    unsigned losses = collector_health(stream->collector)->losses & ~capture->losses;
    char text[128];
    snprintf(text, sizeof text, "data was dropped before the selection: %s",
             losses_describe(losses));
    return losses
               ? stream_write_notice(stream->output.sink, &(struct xnotice){.host = capture->host,
                                                                            .text = str_from(text)})
               : 0;
}

static int write_stream(struct cli *cli, const struct xfilter *filter)
{
    static const struct xvisitor after_collector = {.wants_plane = xvisit_no_plane,
                                                    .capture_end = note_losses};
    struct selected_stream stream = {.output.sink = &cli->out};
    struct reading reading = {.visits = {{&stream_writer, &stream.output, filter}},
                              .forwards_rows = true};
    if (filter && selection_may_hide_losses(filter->context)) {
        stream.collector = collector_new(NULL, &(struct collector_options){.choice = OPS_COPIES,
                                                                           .skips_origins = true,
                                                                           .skips_nesting = true});
        reading.visits[1] =
            (struct xvisit){.visitor = &collector_visitor, .context = stream.collector};
        reading.visits[2] =
            (struct xvisit){.visitor = &after_collector, .context = &stream, .filter = filter};
    }
    bool broken = memory_check() || cli_read(cli, &reading);
    collector_free(stream.collector);
    if (broken)
        return -1;
    return filter && !stream.output.has_events ? fail_no_events(filter) : 0;
}

static int write_file_names(struct cli *cli)
{
    if (cli_accept_input(cli, &cli->input))
        return -1;
    ARRAY_EACH (file, &cli->input.files) {
        escape(&cli->out.pending, str_from(file->path ? file->path : "-"), ESCAPE_TERMINAL);
        buffer_char(&cli->out.pending, '\n');
    }
    return 0;
}

static int run(struct xspace_cat *self)
{
    struct cli *cli = &self->cli;
    struct xfilter selected = selection_filter(&self->selection);
    const struct xfilter *filter = selection_is_all(&self->selection) ? NULL : &selected;
    bool is_report = self->lists || self->checks,
         shapes_rows = cli->columns || cli->sort || cli->topk || cli->no_header;
    if (self->lists + self->checks + self->names_files > 1)
        return fail_usage("--list, --check and --files are separate reports; choose one");
    if (self->names_files &&
        (filter || shapes_rows || cli->tee_path || cli->chosen_format > FORMAT_TSV))
        return fail_usage("--files reads nothing, so it cannot select, format or pass on");
    if (self->names_files)
        return cli_open(cli, FORMAT_TSV) ? -1 : write_file_names(cli);
    if (self->selection.window.start_ps >= self->selection.window.end_ps)
        return fail_usage("--from must be earlier than --to");
    if (cli_open(cli, is_report || shapes_rows ? FORMAT_TSV : FORMAT_PB))
        return -1;
    if (is_report && cli->format >= FORMAT_CUSTOM)
        return fail_usage("--list and --check write rows, not captures or traces");
    if (is_report)
        return (self->lists ? write_line_list : write_findings)(cli, filter);
    if (shapes_rows && cli->format >= FORMAT_PB)
        return fail_usage(
            "--columns, --sort, --topk and --no-header need a format of rows, such as -O tsv");

    cli->out.outlasts_reader = cli->tee_path;
    return (cli->format == FORMAT_PB       ? write_stream
            : cli->format == FORMAT_XSPACE ? write_xspace
            : cli->format == FORMAT_TRACE  ? write_trace
                                           : write_event_rows)(cli, filter);
}

int main(int argc, char **argv)
{
    struct xspace_cat self = {.selection = SELECTION_ALL};
    int result = cli_parse(&self.cli, &program, &self, argc, argv) || run(&self);
    selection_free(&self.selection);
    return cli_finish(&self.cli, result);
}
