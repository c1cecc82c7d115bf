/* --check: whether a capture can be believed. One visitor looks at the events, and the op collector
 * beside it finds what has no op. */
#include <stdarg.h>
#include <stdio.h>

#include "common/model/event/event_class.h"
#include "common/model/ops/collector.h"
#include "xspace-cat/outputs.h"

enum { SEVERITY, CHECK, HOST, SUBJECT, FINDING, REMEDY, COLUMN_TOTAL };
enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_SERIOUS };

/* A device has stopped early if this share of the time in which work was launched came after its
 * last event. Kernel time without an op is worth a warning from this share on. */
enum { EARLY_STOP_PCT = 20, UNATTRIBUTED_WARNING_PCT = 10 };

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

struct activity {
    uint64_t events;
    struct window time;     /* of all events */
    int64_t last_launch_ps; /* on a host */
};

struct device {
    interned name;
    enum xplane_kind kind;
    struct activity activity;
};

struct check {

    struct op_profile profile;
    struct dict names;
    ARRAY(struct finding) findings;
    size_t capture_count;

    /* Of the current capture. */
    interned host;
    ARRAY(struct device) devices;
    struct activity host_activity, *activity;
    struct event_class *classes; /* of a host plane */
    bool in_capture;
};

#define NO_ACTIVITY ((struct activity){0, WINDOW_NEVER, INT64_MIN})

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
    check->devices.count = 0;
    check->host_activity = NO_ACTIVITY;
    op_table_free(&check->profile.ops);
    return 0;
}

static int find_drops(struct check *check, const struct xplane *plane)
{
    struct xstats stats = xplane_stats(plane);
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        double count = xvalue_real(xstat_value(&stats, &stat), 0);
        if (count > 0 && str_contains(stat.metadata->name, "dropped") &&
            report(check, SEVERITY_SERIOUS, &dropped_events, plane->name, "%.*s is %.0f",
                   STR_ARG(stat.metadata->name), count))
            return -1;
    }
    ARRAY_EACH (metadata, &plane->events)
        if (is_dropped_buffers_name(metadata->name))
            return report(check, SEVERITY_SERIOUS, &dropped_events, plane->name,
                          "the device dropped trace buffers");
    return 0;
}

static int begin_plane(void *context, const struct xplane *plane)
{
    struct check *check = context;
    bool is_device = xplane_kind_is_device(plane->kind);
    if (find_drops(check, plane) ||
        (is_device && !plane->continues &&
         ARRAY_ADD(&check->devices,
                   (struct device){intern(&check->names, plane->name), plane->kind, NO_ACTIVITY})))
        return -1;
    check->activity = is_device && check->devices.count
                          ? &check->devices.items[check->devices.count - 1].activity
                          : &check->host_activity;
    free(check->classes);
    check->classes = plane->kind == XPLANE_HOST ? event_classes(plane) : NULL;
    return memory_check();
}

static void add_activity(struct activity *sum, struct activity more)
{
    sum->events += more.events;
    sum->time = window_around(sum->time, more.time);
    sum->last_launch_ps = MAX(sum->last_launch_ps, more.last_launch_ps);
}

static bool is_launch(const struct check *check, const struct xevent *event)
{
    struct event_stats stats;
    stats_gather(&stats, xevent_stats(event), STATS_OF_HOST_CLASS);
    return event_starts_device_work(event_classify_on_host(check->classes[event->position], &stats),
                                    event->metadata->name);
}

/* Reads every stat, so that a capture which passes has no malformed event. */
static int decode(void *context, struct xchunk *chunk)
{
    struct activity activity = NO_ACTIVITY;

    bool counts = chunk->line->kind == XLINE_WORK || chunk->line->kind == XLINE_MODULES;
    for (struct xevent event; xchunk_next(chunk, &event);) {
        struct xstats stats = xevent_stats(&event);
        for (struct xstat stat; xstats_next(&stats, &stat);)
            xstat_value(&stats, &stat);
        struct window time = event.is_aggregated ? WINDOW_NEVER : xevent_window(&event);
        bool launches =
            chunk->plane->kind == XPLANE_HOST && !event.is_aggregated && is_launch(context, &event);
        if (counts)
            add_activity(&activity,
                         (struct activity){.events = 1,
                                           .time = time,
                                           .last_launch_ps = launches ? time.start_ps : INT64_MIN});
    }

    buffer_add(&chunk->output, STR_OF(activity));
    return memory_check();
}

static int commit(void *context, struct xchunk *chunk)
{
    struct check *check = context;
    struct activity activity;
    memcpy(&activity, chunk->output.data, sizeof activity);
    add_activity(check->activity, activity);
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

/* If the host went on launching and no device shows it, the tracer stopped. One device that ends
 * before the others may only have finished its part. */
static int check_early_stop(struct check *check, const struct device *device, struct activity all)
{
    int64_t end_ps = MAX(all.time.end_ps, check->host_activity.last_launch_ps);
    int128 whole_ps = (int128)end_ps - all.time.start_ps,
           missing_ps = (int128)end_ps - device->activity.time.end_ps;
    if (device->activity.events < 2 ||
        device->activity.time.end_ps < device->activity.time.start_ps ||
        missing_ps * 100 <= whole_ps * EARLY_STOP_PCT)
        return 0;
    bool all_stop = ((int128)end_ps - all.time.end_ps) * 100 > whole_ps * EARLY_STOP_PCT;
    return report(check, all_stop ? SEVERITY_SERIOUS : SEVERITY_WARNING, &early_stop,
                  text_of(device->name), "its events end at %.3f ms, but %s until %.3f ms",
                  (double)device->activity.time.end_ps / 1e9,
                  end_ps > all.time.end_ps ? "the host launches work" : "other devices work",
                  (double)end_ps / 1e9);
}

static int check_devices(struct check *check)
{
    struct activity all = NO_ACTIVITY;
    ARRAY_EACH (device, &check->devices)
        add_activity(&all, device->activity);
    if (!all.events && !check->host_activity.events &&
        report(check, SEVERITY_SERIOUS, &no_events, STR(""), "the capture has no events"))
        return -1;
    ARRAY_EACH (device, &check->devices) {
        if (device->activity.events ? check_early_stop(check, device, all)
            : all.events ? report(check, SEVERITY_NOTE, &unused_device, text_of(device->name),
                                  "it has no events, though other devices do")
                         : report(check, SEVERITY_SERIOUS, &blind_devices, text_of(device->name),
                                  "it has no events, nor has any other device"))
            return -1;
    }
    return 0;
}

static int end_events(void *context, const struct xcapture *capture)
{
    (void)capture;
    return check_devices(context);
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct check *check = context;
    double all_ps = 0, unattributed_ps = 0;
    check->in_capture = false;
    (void)capture;
    DICT_EACH (struct op, op, &check->profile.ops) {
        all_ps += (double)op->self_ps;
        unattributed_ps +=
            op->fields[OP_OP_NAME] || op->fields[OP_HLO_OP] ? 0 : (double)op->self_ps;
    }
    if (!unattributed_ps)
        return 0;
    double share_pct = 100 * unattributed_ps / all_ps;
    return report(check, share_pct >= UNATTRIBUTED_WARNING_PCT ? SEVERITY_WARNING : SEVERITY_NOTE,
                  &unattributed, STR(""), "%.2f%% of kernel time has no op", share_pct);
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

static int run_check(struct check *check, struct collector *collector, struct cli *cli,
                     const struct xfilter *filter)
{
    static const struct xvisitor events = {.capture_begin = begin_capture,
                                           .plane_begin = begin_plane,
                                           .decode = decode,
                                           .commit = commit,
                                           .capture_end = end_events};
    static const struct xvisitor after_collector = {.wants_plane = xvisit_no_plane,
                                                    .capture_end = end_capture};
    struct row_reader saved = {.tables = (const struct table *const[]){&finding_table, NULL},
                               .context = check,
                               .row = take_row};
    size_t serious = 0;
    if (cli_choose(cli, &finding_table, 0, 0) ||
        cli_read(cli, &(struct reading){.visits = {{&events, check, filter},
                                                   {&collector_visitor, collector, filter},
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
    struct collector *collector = collector_new(
        &check.profile, &(struct collector_options){.context = &check, .program = check_program});
    int result = collector ? run_check(&check, collector, cli, filter) : -1;
    collector_free(collector);
    free(check.classes);
    op_profile_free(&check.profile);
    dict_free(&check.names);
    ARRAY_FREE(&check.findings);
    ARRAY_FREE(&check.devices);
    return result;
}
