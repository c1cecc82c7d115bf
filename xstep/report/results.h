/* The rows of every view, for all hosts. They come from captures, or from saved reports. */
#pragma once

#include <stdatomic.h>

#include "common/report/coverage.h"
#include "common/report/read.h"
#include "common/report/report.h"
#include "xstep/link/activity.h"

/* Where a period went, with all devices counted alike. What these leave over is the time in which
 * some devices worked and others did not. */
enum use {
    USE_COMPUTE,
    USE_COLLECTIVE,
    USE_INPUT, /* this and the following: no device worked, and this is why */
    USE_OUTPUT,
    USE_LAUNCH,
    USE_COMPILE,
    USE_HOST,
    USE_COUNT,
};

enum step_column {
    STEP_NUMBER,
    STEP_TIME,
    STEP_PARTS, /* one for each enum part */
    STEP_START = STEP_PARTS + PART_COUNT,
    STEP_USES, /* one for each enum use */
    STEP_PERIOD = STEP_USES + USE_COUNT,
    STEP_PARTIAL,
    STEP_FOUND_BY,
    STEP_HOST,
    STEP_NAME,
    STEP_START_EPOCH,
    STEP_DEVICES,
    STEP_LOST,
    STEP_COLUMN_COUNT,
};

enum device_column {
    DEVICE_BUSY,
    DEVICE_COMPUTE,
    DEVICE_EXPOSED,
    DEVICE_OVERLAPPED,
    DEVICE_COPY,
    DEVICE_IDLE,
    DEVICE_ELAPSED,
    DEVICE_STEPS,
    DEVICE_BUSY_SHARE,
    DEVICE_HOST,
    DEVICE_NAME,
    DEVICE_COLUMN_COUNT,
};

enum gap_column {
    GAP_TIME,
    GAP_START,
    GAP_STEP,
    GAP_HOST,
    GAP_DEVICE,
    GAP_HOST_PART,
    GAP_HOST_EVENT,
    GAP_BEFORE,
    GAP_AFTER,
    GAP_COLUMN_COUNT,
};

enum step_event_column {
    STEP_EVENT_START,
    STEP_EVENT_TIME,
    STEP_EVENT_STEP,
    STEP_EVENT_KIND,
    STEP_EVENT_HOST,
    STEP_EVENT_PLANE,
    STEP_EVENT_LINE,
    STEP_EVENT_NAME,
    STEP_EVENT_COLUMN_COUNT,
};

enum summary_column {
    SUMMARY_MEDIAN,
    SUMMARY_MEAN,
    SUMMARY_P90,
    SUMMARY_MIN,
    SUMMARY_MAX,
    SUMMARY_STEPS,
    SUMMARY_DEVIATION,
    SUMMARY_SHARE,
    SUMMARY_PART,
    SUMMARY_VERDICT,
    SUMMARY_HOST,
    SUMMARY_COVERAGE,
    SUMMARY_COLUMN_COUNT = SUMMARY_COVERAGE + COVERAGE_COLUMN_COUNT,
};

enum row_kind { ROWS_STEPS, ROWS_DEVICES, ROWS_GAPS, ROWS_EVENTS, ROW_KIND_COUNT };

extern const struct table row_tables[ROW_KIND_COUNT], summary_table;
extern const size_t host_columns[ROW_KIND_COUNT];

/* A row is an array of these, one for each column of its table. */
union value {
    int64_t number; /* or NO_NUMBER */
    interned text;
};

#define NO_NUMBER INT64_MIN

/* The values of --select; none means all. */
struct step_range {
    uint64_t first, last;
};
typedef ARRAY(struct step_range) step_ranges;

bool step_is_selected(const step_ranges *ranges, int64_t number);

/* Time over whole steps, as a saved summary tells it. */
struct saved_summary {
    int128 steps, step_ps, parts_ps[PART_COUNT], periods, period_ps;
    bool has_part[PART_COUNT];
    struct coverage coverage;
};

/* Zero it and set the first three members. */
struct results {
    enum row_kind view;
    const step_ranges *selection;
    bool takes_summaries;

    struct dict names;
    struct buffer rows[ROW_KIND_COUNT];
    struct spool early_events; /* there is a row for each event, so most wait on disk */
    struct saved_summary summary;
    bool has_saved_rows;
    bool has_plain_rows; /* saved ones that lack what the other views need */
    atomic_bool has_lost_rows;
    struct dict hosts_with_events; /* of bool, for each host of the saved steps */
};

MUST_CHECK int results_add(struct results *results, enum row_kind kind, const union value *row);
size_t results_count(const struct results *results, enum row_kind kind);

/* A row of events is valid until its thread asks for another. NULL if it cannot be read back. */
const union value *results_row(const struct results *results, enum row_kind kind, size_t index);

/* Moves a worker's rows of one host, which takes this name. Saved rows are merged the same way. */
MUST_CHECK int results_merge(struct results *results, struct results *from, struct str host);

void results_fill(struct results *results, enum row_kind kind, size_t index, struct cell *cells);

struct row_reader results_reader(struct results *results);

/* Fails if saved rows were read that cannot give the view, or if results_fill() lost a row. */
MUST_CHECK int results_check(const struct results *results);

/* Writes what merging needs, if cli_keeps_state(). */
MUST_CHECK int results_write_state(struct results *results, struct cli *cli);

/* Leaves out the steps of hosts without a device, if another host has one. Returns whether any. */
bool results_drop_deviceless(struct results *results);

/* The losses that any step tells of, and a way to note more on every step. */
unsigned results_losses(struct results *results);
void results_add_losses(struct results *results, unsigned losses);

/* Of these steps, which are ordered by host. */
struct coverage steps_coverage(const union value *const *steps, size_t count);

int step_compare_hosts(const void *first, const void *second); /* for an array of such pointers */

void results_clear(struct results *results); /* of rows */
void results_free(struct results *results);

/* A name of a trace, as one that outlives it. */
static inline interned results_keep(struct results *results, interned name)
{
    return intern(&results->names, text_of(name));
}

static inline bool step_is_whole(const union value *step)
{
    return !str_is(text_of(step[STEP_PARTIAL].text), "yes");
}

/* Shared with results.c: step rows may also be read together with the rows of a summary. */
enum {
    SAVED_MEAN = STEP_COLUMN_COUNT,
    SAVED_MEDIAN,
    SAVED_STEPS,
    SAVED_PART,
    SAVED_PER,
    SAVED_HOSTS,
    SAVED_COLUMN_COUNT
};
extern const struct table saved_table, state_tables[ROW_KIND_COUNT];
