/* --baseline and --fail-above, for every report. A program adds the rows of the input and of each
 * baseline; they are matched, divided by their side's steps or runs, and written with the largest
 * change first. */
#pragma once

#include "common/report/coverage.h"
#include "common/report/report.h"

/* The sides are numbered: the input, and then each baseline. */
enum { SIDE_INPUT, SIDE_BASELINES };

enum metric { COMPARED_TIME, COMPARED_FLOPS, COMPARED_BYTES };

/* The value of --metric. */
MUST_CHECK int metric_parse(const char *text, enum metric *metric);

#define METRIC_HELP "compare time (the default), flops or bytes"

/* The columns that name a row. */
enum compare_key {
    COMPARE_HOST,
    COMPARE_DEVICE,
    COMPARE_KIND,
    COMPARE_NAME,
    COMPARE_OP_NAME,
    COMPARE_HLO_OP,
    COMPARE_CATEGORY,
    COMPARE_PROGRAM,
    COMPARE_SOURCE,
    COMPARE_PATH,
    COMPARE_KEY_COUNT,
};

#define COMPARE_BIT(key) (1U << (key))

struct compared_side {
    int128 total; /* what the gate judges, in picoseconds, flops or bytes */

    /* Negative if unknown. Old text gives only `runs_milli`, which is either of the others. */
    int128 steps_milli, program_runs_milli, runs_milli;
    bool is_cut; /* rows were left out, so one that is absent may not be gone */

    /* Optional. */
    struct coverage coverage;
    uint64_t main_program; /* what `program_runs_milli` counts */
    bool is_of_copies, is_of_devices;
    bool is_old; /* saved by format version 1, which counted by other rules */

    /* Set by comparison_settle(). */
    int128 divisor_milli;
    bool is_input; /* old rows of the very capture that is the input */
};

struct compared_measure {
    int128 amount, count; /* negative if unknown */
    bool is_present;
};

struct compared_row {
    interned labels[COMPARE_KEY_COUNT];
    bool is_subtotal;

    /* Per step or run; set by comparison_settle(), and negative if unknown. */
    int128 after, before, before_min, before_max;
    size_t median_side; /* the baseline whose calls are shown */

    struct compared_measure measures[]; /* for each side */
};

/* One row of one side's report. */
struct compared_item {
    bool is_subtotal; /* the caller may set it: others hold its time too, so it gets no blame */
    struct compared_row *row; /* once the comparison is settled */

    /* private */
    size_t side;
    interned labels[COMPARE_KEY_COUNT];
    int128 amount, count;
    uint64_t trait;
    struct compared_item *next;
};

/* Zero it and set the first group of members. Set each side before it is settled. */
struct comparison {
    unsigned keys;      /* COMPARE_BIT()s of the columns to show */
    unsigned unmatched; /* of those, the ones that do not tell rows apart */
    enum metric metric;
    bool is_absolute; /* the amounts are not divided, and the sides need no steps */

    struct compared_side *sides; /* made by comparison_begin() */
    size_t side_count;

    /* private */
    ARRAY(struct compared_row *) rows;
    struct dict families, names;
    struct arena arena;
    struct buffer text;
    struct compared_row *total;
    enum per per;
};

extern const struct table comparison_tables[]; /* for each metric */

/* Makes the sides. */
MUST_CHECK int comparison_begin(struct comparison *comparison, const struct cli *cli);

/* Applies --columns and --sort, in place of cli_choose(). It may be called again. */
MUST_CHECK int comparison_choose(const struct comparison *comparison, struct cli *cli);

/* Lets cli_read_baseline() read this side. */
static inline void comparison_turn_to(struct cli *cli, size_t side)
{
    cli->baseline_path = cli->baseline_paths.items[side - SIDE_BASELINES];
}

/* XLA's numbers for instructions and programs change from one compilation to the next. Items that
 * differ only in those are paired by them if all pair up, else by their trait, else added up. */
struct compared_item *comparison_add(struct comparison *comparison, size_t side,
                                     const struct str labels[COMPARE_KEY_COUNT], int128 amount,
                                     int128 count, uint64_t trait);

/* What an op keeps when it is renumbered: its costs per call. 0 if they are unknown. */
uint64_t comparison_trait(int128 count, int128 flops, int128 bytes);

/* Makes rows of the items; for comparison_settle(). */
MUST_CHECK int comparison_match(struct comparison *comparison);

/* Finds what to divide the sides by. Fails with STATUS_NOTHING if they have no common basis. */
MUST_CHECK int comparison_settle(struct comparison *comparison);

/* A row's change, or for NULL the total's: infinite if it is new, and NAN if it is not known. */
double comparison_change_pct(const struct comparison *comparison, const struct compared_row *row);

/* For gate.c. */
bool compared_row_is_noise(const struct compared_row *row); /* within the range of the baselines */
void comparison_print_amount(const struct comparison *comparison, struct buffer *out,
                             int128 amount);
void comparison_describe_total(const struct comparison *comparison, struct buffer *out);
void comparison_describe_evidence(const struct comparison *comparison, struct buffer *out);

/* Whether the total is past --fail-above, and is no noise. */
bool comparison_has_grown(const struct comparison *comparison, const struct cli *cli);

/* Fails with STATUS_NOTHING if data is lost or the sides are not alike, and else with STATUS_GATE,
 * naming the rows to blame, if the total has grown. */
MUST_CHECK int comparison_gate(struct comparison *comparison, const struct cli *cli);

/* Settles, writes the rows, and applies the gate. */
MUST_CHECK int comparison_write(struct comparison *comparison, struct cli *cli);

void comparison_free(struct comparison *comparison);
