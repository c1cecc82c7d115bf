#include "xstep/report/results.h"

enum { SHOWN = COLUMN_DEFAULT };

/* clang-format off */
static const struct column step_columns[SAVED_COLUMN_COUNT] = {
    [STEP_NUMBER] = {"step", COLUMN_NUMBER, SHOWN, 1, "STEP", "its place among its host's steps, from 0"},
    [STEP_TIME] = {"step_ns", COLUMN_TIME, SHOWN | COLUMN_ESSENTIAL, 1, "TIME", "its length; the next nine add up to it"},
    [STEP_PARTS] = {"device_compute_ns", COLUMN_TIME, SHOWN, 4, "COMPUTE", "a kernel or TPU op ran"},
    {"collective_ns", COLUMN_TIME, SHOWN, 6, "COMM", "communication that nothing hid"},
    {"device_to_device_ns", COLUMN_TIME, SHOWN, 11, "COPY", "copies and memsets on or between devices"},
    {"input_ns", COLUMN_TIME, SHOWN, 5, "INPUT", "waiting for input, or copying it to a device"},
    {"output_ns", COLUMN_TIME, SHOWN, 12, "OUTPUT", "copying results to the host"},
    {"launch_ns", COLUMN_TIME, SHOWN, 8, "LAUNCH", "the host dispatched programs or launched kernels"},
    {"host_compute_ns", COLUMN_TIME, SHOWN, 9, "HOST", "other work of the host"},
    {"compile_ns", COLUMN_TIME, SHOWN, 7, "COMPILE", "compilation"},
    {"other_ns", COLUMN_TIME, SHOWN, 10, "OTHER", "no event of the step was under way"},
    [STEP_START] = {"start_ns", COLUMN_INSTANT, SHOWN, 13, "START", "since the capture's start"},
    [STEP_USES] = {"period_compute_ns", COLUMN_TIME, SHOWN, 0, NULL, "of the period: the mean time that a device computed"},
    {"period_collective_ns", COLUMN_TIME, SHOWN, 0, NULL, "the mean time that a device only communicated"},
    {"period_input_ns", COLUMN_TIME, SHOWN, 0, NULL, "all devices waited for input"},
    {"period_output_ns", COLUMN_TIME, SHOWN, 0, NULL, "all devices waited for output"},
    {"period_launch_ns", COLUMN_TIME, SHOWN, 0, NULL, "all devices waited for dispatch and launches"},
    {"period_compile_ns", COLUMN_TIME, SHOWN, 0, NULL, "all devices waited for compilation"},
    {"period_host_ns", COLUMN_TIME, SHOWN, 0, NULL, "all devices waited for anything else"},
    [STEP_PERIOD] = {"period_ns", COLUMN_TIME, SHOWN, 3, "PERIOD", "from its start to the next step's"},
    [STEP_PARTIAL] = {"partial", COLUMN_TEXT, SHOWN, 2, "PARTIAL", "yes if the capture's edge cut it, else no"},
    [STEP_FOUND_BY] = {"found_by", COLUMN_TEXT, SHOWN, 0, "FOUND BY", "group_id, marker, steps_line, program, function or loop"},
    [STEP_HOST] = {"host", COLUMN_TEXT, SHOWN | COLUMN_HOST, 2, "ON", "the host"},
    [STEP_NAME] = {"name", COLUMN_TEXT, SHOWN, 1, "NAME", "of its marker, program or function"},
    [STEP_START_EPOCH] = {"start_epoch_ns", COLUMN_NUMBER, 0, 0, NULL, "its start since 1970, to line up hosts"},
    [STEP_DEVICES] = {"devices", COLUMN_COUNT, SHOWN, 0, "DEVICES", "how many GPUs and TPUs of its host worked"},
    [STEP_LOST] = {"lost", COLUMN_TEXT, SHOWN, 0, "LOST", "no, or the check that shows data to be missing"},

    [SAVED_MEAN] = {.name = "mean_ns", COLUMN_TIME},
    [SAVED_MEDIAN] = {.name = "median_ns", COLUMN_TIME},
    [SAVED_STEPS] = {.name = "steps", COLUMN_COUNT, COLUMN_ESSENTIAL},
    [SAVED_PART] = {.name = "part", COLUMN_TEXT},
    [SAVED_PER] = {.name = "per", COLUMN_TEXT},
    [SAVED_HOSTS] = {.name = "hosts", COLUMN_COUNT},
};

static const struct column device_columns[DEVICE_COLUMN_COUNT] = {
    [DEVICE_BUSY] = {"busy_ns", COLUMN_TIME, SHOWN, 1, "BUSY", "compute_ns, exposed_ns and copy_ns together"},
    [DEVICE_COMPUTE] = {"compute_ns", COLUMN_TIME, SHOWN, 6, "COMPUTE", "a kernel or op ran"},
    [DEVICE_EXPOSED] = {"exposed_ns", COLUMN_TIME, SHOWN, 3, "EXPOSED", "it communicated and did not compute"},
    [DEVICE_OVERLAPPED] = {"overlapped_ns", COLUMN_TIME, SHOWN, 5, "OVERLAPPED", "it communicated while it computed"},
    [DEVICE_COPY] = {"copy_ns", COLUMN_TIME, SHOWN, 7, "COPY", "it only copied"},
    [DEVICE_IDLE] = {"idle_ns", COLUMN_TIME, SHOWN, 4, "IDLE", "elapsed_ns less busy_ns"},
    [DEVICE_ELAPSED] = {"elapsed_ns", COLUMN_TIME, SHOWN, 8, "ELAPSED", "the periods of the whole steps"},
    [DEVICE_STEPS] = {"steps", COLUMN_COUNT, SHOWN, 9, "STEPS", "how many those are"},
    [DEVICE_BUSY_SHARE] = {"busy_pct", COLUMN_PERCENT, SHOWN, 1, "SHARE", "busy_ns as a share of elapsed_ns"},
    [DEVICE_HOST] = {"host", COLUMN_TEXT, SHOWN | COLUMN_HOST, 2, "ON", "the host"},
    [DEVICE_NAME] = {"device", COLUMN_TEXT, SHOWN | COLUMN_TAIL, 1, "DEVICE", "its plane"},
};

static const struct column gap_columns[GAP_COLUMN_COUNT] = {
    [GAP_TIME] = {"gap_ns", COLUMN_TIME, SHOWN, 1, "GAP", "how long the device did nothing"},
    [GAP_START] = {"start_ns", COLUMN_INSTANT, SHOWN, 6, "START", "since the capture's start"},
    [GAP_STEP] = {"step", COLUMN_NUMBER, SHOWN, 2, "STEP", "the step in whose period it began"},
    [GAP_HOST] = {"host", COLUMN_TEXT, SHOWN | COLUMN_HOST, 3, "ON", "the host"},
    [GAP_DEVICE] = {"device", COLUMN_TEXT, SHOWN | COLUMN_TAIL, 3, "DEVICE", "its plane"},
    [GAP_HOST_PART] = {"host_part", COLUMN_TEXT, SHOWN, 7, "PART", "the part of a step that host_event counts for"},
    [GAP_HOST_EVENT] = {"host_event", COLUMN_TEXT, SHOWN, 1, "THE HOST WAS IN", "what the host was doing"},
    [GAP_BEFORE] = {"op_before", COLUMN_TEXT, SHOWN, 1, "OP BEFORE", "the last op to end before it"},
    [GAP_AFTER] = {"op_after", COLUMN_TEXT, SHOWN, 1, "OP AFTER", "the first op after it"},
};

static const struct column event_columns[STEP_EVENT_COLUMN_COUNT] = {
    [STEP_EVENT_START] = {"start_ns", COLUMN_INSTANT, SHOWN, 1, "START", "since the capture's start"},
    [STEP_EVENT_TIME] = {"duration_ns", COLUMN_TIME, SHOWN, 1, "TIME", "its length"},
    [STEP_EVENT_STEP] = {"step", COLUMN_NUMBER, SHOWN, 1, "STEP", "the step that it belongs to"},
    [STEP_EVENT_KIND] = {"kind", COLUMN_TEXT, SHOWN, 1, "KIND", "marker, device_marker, or the part that it counts for"},
    [STEP_EVENT_HOST] = {"host", COLUMN_TEXT, SHOWN | COLUMN_HOST, 2, "ON", "the host"},
    [STEP_EVENT_PLANE] = {"plane", COLUMN_TEXT, SHOWN, 3, "PLANE", "the host's plane or a device's"},
    [STEP_EVENT_LINE] = {"line", COLUMN_TEXT, SHOWN, 4, "LINE", "the thread or stream"},
    [STEP_EVENT_NAME] = {"name", COLUMN_TEXT, SHOWN | COLUMN_MAIN, 1, "NAME", "the event's, or the step's for a marker"},
};

static const struct column summary_columns[SUMMARY_COLUMN_COUNT] = {
    [SUMMARY_MEDIAN] = {"median_ns", COLUMN_TIME, SHOWN, 1, "MEDIAN", "over the whole steps"},
    [SUMMARY_MEAN] = {"mean_ns", COLUMN_TIME, SHOWN, 1, "MEAN", "likewise"},
    [SUMMARY_P90] = {"p90_ns", COLUMN_TIME, SHOWN, 3, "P90", "the least value that 90% of them do not pass"},
    [SUMMARY_MIN] = {"min_ns", COLUMN_TIME, SHOWN, 5, "MIN", "the least value"},
    [SUMMARY_MAX] = {"max_ns", COLUMN_TIME, SHOWN, 4, "MAX", "the greatest value"},
    [SUMMARY_STEPS] = {"steps", COLUMN_COUNT, SHOWN, 0, "STEPS", "how many values there are"},
    [SUMMARY_DEVIATION] = {"stddev_ns", COLUMN_TIME, SHOWN, 6, "STDDEV", "the sample standard deviation"},
    [SUMMARY_SHARE] = {"share_pct", COLUMN_PERCENT, SHOWN | COLUMN_BAR, 1, "SHARE", "of the steps' time"},
    [SUMMARY_PART] = {"part", COLUMN_TEXT, SHOWN, 1, "PART", "step, one of its nine parts, or period"},
    [SUMMARY_VERDICT] = {"verdict", COLUMN_TEXT, SHOWN, 2, "VERDICT", "what holds the steps back, such as input-bound"},
    [SUMMARY_HOST] = {"host", COLUMN_TEXT, 0, 1, "ON", "with --by host"},
    [SUMMARY_COVERAGE] = COVERAGE_COLUMNS,
};
/* clang-format on */

const struct table row_tables[ROW_KIND_COUNT] = {
    {"steps", "step rows", step_columns, STEP_COLUMN_COUNT, false},
    {"step_devices", "--by device", device_columns, DEVICE_COLUMN_COUNT, false},
    {"step_gaps", "--gaps", gap_columns, GAP_COLUMN_COUNT, false},
    {"step_events", "--events", event_columns, STEP_EVENT_COLUMN_COUNT, false},
};

const size_t host_columns[ROW_KIND_COUNT] = {STEP_HOST, DEVICE_HOST, GAP_HOST, STEP_EVENT_HOST};

const struct table state_tables[ROW_KIND_COUNT] = {
    {"steps_state", NULL, step_columns, STEP_COLUMN_COUNT, true},
    {"step_devices_state", NULL, device_columns, DEVICE_COLUMN_COUNT, true},
    {"step_gaps_state", NULL, gap_columns, GAP_COLUMN_COUNT, true},
    {"step_events_state", NULL, event_columns, STEP_EVENT_COLUMN_COUNT, true},
};

const struct table summary_table = {.name = "step_summary",
                                    .summary = "--summary",
                                    .columns = summary_columns,
                                    .column_count = SUMMARY_COLUMN_COUNT};

const struct table saved_table = {.name = "steps",
                                  .summary = "step rows",
                                  .columns = step_columns,
                                  .column_count = SAVED_COLUMN_COUNT};
