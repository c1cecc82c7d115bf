/* --check: whether a capture can be believed. The op collector works out its health and what has no
 * op, as for any report, and a visitor beside it reads every stat. */
#include <stdarg.h>
#include <stdio.h>

#include "common/model/event/event_class.h"
#include "common/model/ops/collector.h"
#include "xspace-cat/outputs.h"

enum { SEVERITY, CHECK, HOST, SUBJECT, FINDING, REMEDY, COLUMN_TOTAL };
enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_SERIOUS };

/* Kernel time without an op is worth a warning from this share on. */
enum { UNATTRIBUTED_WARNING_PCT = 10 };

/* clang-format off */
static const struct column columns[COLUMN_TOTAL] = {
    [SEVERITY] = {"severity", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_ESSENTIAL, 1, "SEVERITY", "serious, warning or note"},
    [CHECK] = {"check", COLUMN_TEXT, COLUMN_DEFAULT, 1, "CHECK", "which test found it"},
    [HOST] = {"host", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_HOST, 1, "HOST", "the machine"},
    [SUBJECT] = {"subject", COLUMN_TEXT, COLUMN_DEFAULT, 1, "SUBJECT", "the device or program, if it is about one"},
    [FINDING] = {"finding", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_PROSE, 1, "FINDING", "what is wrong"},
    [REMEDY] = {"remedy", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_PROSE, 1, "REMEDY", "what to do about it"},
};
/* clang-format on */

const struct table finding_table = {
    .name = "findings", .summary = "--check", .columns = columns, .column_count = COLUMN_TOTAL};

struct test {
    const char *name, *remedy;
};

static const struct test
    profiler_error = {.name = "profiler_error",
                      .remedy = "fix what the profiler reports, and record again"},
    profiler_warning = {.name = "profiler_warning",
                        .remedy = "see whether it concerns what you measure"},
    dropped_events = {.name = "dropped_events",
                      .remedy = "record fewer steps, or raise the profiler's event limits"},
    no_events = {.name = "no_events",
                 .remedy = "run the model between the profiler's start and stop"},
    blind_devices = {.name = "empty_device",
                     .remedy = "check that CUPTI or the ROCm tracer loads and is permitted, "
                               "and that the model ran on the device while recording"},
    unused_device = {.name = "empty_device",
                     .remedy = "nothing, unless the job should have used it"},
    early_stop = {.name = "early_stop",
                  .remedy = "the trace buffer may have filled up: record fewer steps, or look "
                            "only before that time with --to"},
    impossible_time = {.name = "impossible_time",
                       .remedy = "the tracer's timestamps are wrong: record again, or leave that "
                                 "time out with --from and --to"},
    missing_hlo = {.name = "missing_hlo",
                   .remedy = "record with enable_hlo_proto, or put the program's *.hlo_proto.pb in "
                             "the run directory"},
    unattributed = {
        .name = "unattributed",
        .remedy = "record with command buffers off (XLA_FLAGS=--xla_gpu_enable_command_buffer=) "
                  "and the host tracer on"};

struct finding {
    enum severity severity;
    interned texts[COLUMN_TOTAL];
};

struct check {
    struct collector *collector;

    struct op_profile profile;
    struct dict names;
    ARRAY(struct finding) findings;
    size_t capture_count;

    /* Of the current capture. */
    interned host;
    bool in_capture, has_events;
    struct window host_time;
};

static const char *const severities[] = {"note", "warning", "serious"};

static int add_finding(struct check *check, enum severity severity, const struct str *texts)
{
    struct finding finding = {.severity = severity};
    for (size_t i = 0; i < COLUMN_TOTAL; i++)
        finding.texts[i] = intern(&check->names, texts[i]);
    return ARRAY_ADD(&check->findings, finding);
}

PRINTF_LIKE(5)
static int report(struct check *check, enum severity severity, const struct test *test,
                  struct str subject, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const struct str texts[COLUMN_TOTAL] = {str_from(severities[severity]),
                                            str_from(test->name),
                                            text_of(check->host),
                                            subject,
                                            str_from(text),
                                            str_from(test->remedy)};
    return add_finding(check, severity, texts);
}

static int take_row(void *context, const struct table *table, const struct cell *cells,
                    column_set present)
{
    struct str texts[COLUMN_TOTAL];
    (void)table;
    (void)present;
    for (size_t i = 0; i < COLUMN_TOTAL; i++)
        texts[i] = cell_to_text(&cells[i]);
    for (enum severity severity = SEVERITY_NOTE; severity <= SEVERITY_SERIOUS; severity++)
        if (str_is_nocase(texts[SEVERITY], severities[severity]))
            return add_finding(context, severity, texts);
    return fail("'%.*s' is not a severity", STR_ARG(texts[SEVERITY]));
}

static int take_notice(void *context, const struct xnotice *notice)
{
    struct check *check = context;
    bool is_loss = xnotice_tells_of_loss(notice);
    if (!check->in_capture)
        return 0;
    return report(check, is_loss || notice->is_error ? SEVERITY_SERIOUS : SEVERITY_WARNING,
                  is_loss            ? &dropped_events
                  : notice->is_error ? &profiler_error
                                     : &profiler_warning,
                  STR(""), "%.*s", (int)MIN(notice->text.size, 4000), notice->text.data);
}

static int begin_capture(void *context, const struct xcapture *capture)
{
    struct check *check = context;
    check->capture_count++;
    check->in_capture = true;
    check->host = intern(&check->names, capture->host);
    check->has_events = false;
    check->host_time = WINDOW_NEVER;
    op_profile_clear(&check->profile);
    return 0;
}

/* Reads every stat, so that a capture which passes has no malformed event. */
static int decode(void *context, struct xchunk *chunk)
{
    struct window time = WINDOW_NEVER;
    (void)context;
    for (struct xevent event; xchunk_next(chunk, &event);) {
        struct xstats stats = xevent_stats(&event);
        for (struct xstat stat; xstats_next(&stats, &stat);)
            xstat_value(&stats, &stat);
        time = event.is_aggregated ? time : window_around(time, xevent_window(&event));
    }
    buffer_add(&chunk->output, STR_OF(time));
    return memory_check();
}

static int commit(void *context, struct xchunk *chunk)
{
    struct check *check = context;
    struct window time;
    memcpy(&time, chunk->output.data, sizeof time);
    check->has_events |= chunk->event_count &&
                         (chunk->line->kind == XLINE_WORK || chunk->line->kind == XLINE_MODULES);
    if (chunk->plane->kind == XPLANE_HOST)
        check->host_time = window_around(check->host_time, time);
    return 0;
}

static int check_program(void *context, const struct xcapture *capture,
                         const struct program *program)
{
    (void)capture;
    if (program->has_proto || !program->pending.values.count)
        return 0;
    return report(
        context, SEVERITY_WARNING, &missing_hlo, text_of(program->label),
        "it ran, but the capture has no readable HLO for it, so what only that can tell is empty");
}

static double in_ms(int64_t time_ps)
{
    return (double)time_ps / 1e9;
}

static int check_drops(struct check *check, const struct device_health *device)
{
    if (device->drop_count &&
        report(check, SEVERITY_SERIOUS, &dropped_events, device->name, "%.*s is %.0f",
               STR_ARG(device->drop_stat), device->drop_count))
        return -1;
    return device->dropped_buffers ? report(check, SEVERITY_SERIOUS, &dropped_events, device->name,
                                            "the device dropped trace buffers")
                                   : 0;
}

static int check_extent(struct check *check, const struct health *health,
                        const struct device_health *device)
{
    if (!device->event_count)
        return health->losses & LOSS_EMPTY_DEVICE
                   ? report(check, SEVERITY_SERIOUS, &blind_devices, device->name,
                            "it has no events, nor has any other device")
                   : report(check, SEVERITY_NOTE, &unused_device, device->name,
                            "it has no events, though other devices do");
    if (!device->stops_early && !device->ends_early)
        return 0;
    return report(check, device->stops_early ? SEVERITY_SERIOUS : SEVERITY_WARNING, &early_stop,
                  device->name, "its events end at %.3f ms, but %s until %.3f ms",
                  in_ms(device->time.end_ps),
                  device->stops_early ? "the host launches work" : "other devices work",
                  in_ms(device->stops_early ? device->last_launch_ps : health->device_time.end_ps));
}

/* Only a GPU's times are sure to be by the session's clock, and to enter the reports' sums. */
static int check_times(struct check *check, const struct health *health,
                       const struct device_health *device)
{
    struct window time = device->kind == XPLANE_HOST ? check->host_time : device->time;
    if (device_has_impossible_kernel(device) &&
        report(check, SEVERITY_SERIOUS, &impossible_time, device->name,
               "a kernel from %.3f to %.3f ms outlasts %.0f others on its stream",
               in_ms(device->outlasting.start_ps), in_ms(device->outlasting.end_ps),
               (double)device->outlasted_count))
        return -1;
    if (!health_is_outside_session(health, time))
        return 0;
    return report(check, device->kind == XPLANE_GPU ? SEVERITY_SERIOUS : SEVERITY_WARNING,
                  &impossible_time, device->name,
                  "its events lie from %.3f to %.3f ms, but the profiler ran for %.3f ms",
                  in_ms(time.start_ps), in_ms(time.end_ps), in_ms(health->session_ps));
}

static int check_health(struct check *check, const struct health *health)
{
    if (!check->has_events &&
        report(check, SEVERITY_SERIOUS, &no_events, STR(""), "the capture has no events"))
        return -1;
    if (health->capture->losses &&
        report(check, SEVERITY_SERIOUS,
               &(struct test){.name = losses_name(health->capture->losses),
                              .remedy = "run --check on the whole capture"},
               STR(""), "before these steps were selected, %s",
               losses_describe(health->capture->losses)))
        return -1;
    if (health->unanswered_count &&
        report(check, SEVERITY_SERIOUS, &dropped_events, STR(""),
               "at least %.0f of %.0f launches have no kernel or copy",
               (double)health->unanswered_count, (double)health->launch_count))
        return -1;
    ARRAY_EACH (device, &health->devices)
        if (check_drops(check, device) || check_times(check, health, device) ||
            (xplane_kind_is_device(device->kind) && check_extent(check, health, device)))
            return -1;
    return 0;
}

static int report_share(struct check *check, double part_ps, double all_ps, const char *what)
{
    double share_pct = 100 * part_ps / all_ps;
    return part_ps
               ? report(check,
                        share_pct >= UNATTRIBUTED_WARNING_PCT ? SEVERITY_WARNING : SEVERITY_NOTE,
                        &unattributed, STR(""), "%.2f%% of kernel time %s", share_pct, what)
               : 0;
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct check *check = context;
    double all_ps = 0, nameless_ps = 0, in_graphs_ps = 0;
    check->in_capture = false;
    (void)capture;
    DICT_EACH (struct op, op, &check->profile.ops) {
        all_ps += (double)op->self_ps;
        nameless_ps += op->fields[OP_OP_NAME] || op->fields[OP_HLO_OP] ? 0 : (double)op->self_ps;
        in_graphs_ps +=
            hlo_op_is_command_buffer(text_of(op->fields[OP_HLO_OP])) ? (double)op->self_ps : 0;
    }
    if (check_health(check, collector_health(check->collector)) ||
        report_share(check, nameless_ps, all_ps, "has no op"))
        return -1;
    return report_share(check, in_graphs_ps, all_ps,
                        "is in command_buffer, and no instruction explains it");
}

static void fill(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct finding *finding = &((const struct check *)context)->findings.items[row];
    (void)scratch;
    for (size_t i = 0; i < COLUMN_TOTAL; i++)
        cells[i] = cell_text(text_of(finding->texts[i]));
}

static int128 weigh(void *context, size_t row)
{
    return ((const struct check *)context)->findings.items[row].severity;
}

static const char *style(void *context, size_t row)
{
    return weigh(context, row) == SEVERITY_SERIOUS   ? "31"
           : weigh(context, row) == SEVERITY_WARNING ? "33"
                                                     : NULL;
}

static int run_check(struct check *check, struct cli *cli, const struct xfilter *filter)
{
    static const struct xvisitor events = {.capture_begin = begin_capture,

                                           .decode = decode,
                                           .commit = commit};
    static const struct xvisitor after_collector = {.wants_plane = xvisit_no_plane,
                                                    .capture_end = end_capture};
    struct row_reader saved = {.tables = (const struct table *const[]){&finding_table, NULL},
                               .context = check,
                               .row = take_row};
    size_t serious = 0;
    if (cli_choose(cli, &finding_table, 0, 0) ||
        cli_read(cli, &(struct reading){.visits = {{&events, check, filter},
                                                   {&collector_visitor, check->collector, filter},
                                                   {&after_collector, check, filter}},
                                        .rows = filter ? NULL : &saved,
                                        .notice = take_notice,
                                        .hides_notices = true}))
        return -1;
    struct report rows = {.row_count = check->findings.count,
                          .context = check,
                          .fill = fill,
                          .weight = weigh,
                          .style = style};
    bool has_input = check->capture_count || !filter;
    rows.note_below = rows.row_count || !has_input ? STR("") : STR("nothing is wrong");
    if (report_write(cli, &rows))
        return -1;
    ARRAY_EACH (finding, &check->findings)
        serious += finding->severity == SEVERITY_SERIOUS;
    if (!has_input)
        return fail_no_events(filter);
    return serious ? fail_with(STATUS_GATE, "%zu serious %s: reports on this input would mislead",
                               serious, serious > 1 ? "findings" : "finding")
                   : 0;
}

int write_findings(struct cli *cli, const struct xfilter *filter)
{
    struct check check = {.profile.ops = op_table(OP_BIT(OP_OP_NAME) | OP_BIT(OP_HLO_OP))};
    check.collector = collector_new(
        &check.profile, &(struct collector_options){.context = &check, .program = check_program});
    int result = check.collector ? run_check(&check, cli, filter) : -1;
    collector_free(check.collector);
    op_profile_free(&check.profile);
    dict_free(&check.names);
    ARRAY_FREE(&check.findings);

    return result;
}
