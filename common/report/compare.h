/* --baseline and --fail-above, for every report. A program adds the rows of both sides; they are
 * matched, divided by their side's steps or runs, and written with the largest change first. */
#pragma once

#include "common/report/report.h"

enum side { SIDE_BEFORE, SIDE_AFTER };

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
    int128 total_ps; /* what the gate judges */

    /* Negative if unknown. Saved text gives only `runs`, which is either of the others. */
    int128 steps, program_runs, runs;
    bool is_cut; /* rows were left out, so one that is absent may not be gone */

    /* Optional. */
    uint64_t main_program; /* what `program_runs` counts */
    bool is_of_copies;
    bool is_unfiltered, is_filtered; /* neither is set if that is not known */
    double devices_per_host;
};

struct compared_row {
    interned labels[COMPARE_KEY_COUNT];
    int128 time_ps[2], count[2]; /* of each side; a count may be negative, for unknown */
    bool is_present[2];
    bool is_subtotal;
};

/* One row of one side's report. */
struct compared_item {
    bool is_subtotal; /* the caller may set it: others hold its time too, so it gets no blame */
    struct compared_row *row; /* once the comparison is settled */

    /* private */
    enum side side;
    interned labels[COMPARE_KEY_COUNT];
    int128 time_ps, count;
    uint64_t trait;
    struct compared_item *next;
};

/* Zero it and set `keys`, and both `sides` before writing. */
struct comparison {
    unsigned keys;      /* COMPARE_BIT()s of the columns to show */
    unsigned unmatched; /* of those, the ones that do not tell rows apart */
    struct compared_side sides[2];

    /* private */
    ARRAY(struct compared_row *) rows;
    struct dict families, names;
    struct arena arena;
    struct buffer text;
    int128 divisors[2];
    const char *basis;
};

extern const struct table comparison_table;

/* Applies --columns and --sort, in place of cli_choose(). It may be called again. */
MUST_CHECK int comparison_choose(const struct comparison *comparison, struct cli *cli);

/* XLA's numbers for instructions and programs change from one compilation to the next. Items that
 * differ only in those are paired by them if all pair up, else by their trait, else added up. */
struct compared_item *comparison_add(struct comparison *comparison, enum side side,
                                     const struct str labels[COMPARE_KEY_COUNT], int128 time_ps,
                                     int128 count, uint64_t trait);

/* What an op keeps when it is renumbered: its costs per call. 0 if they are unknown. */
uint64_t comparison_trait(int128 count, int128 flops, int128 bytes);

/* Makes rows of the items; for comparison_settle(). */
MUST_CHECK int comparison_match(struct comparison *comparison);

/* Finds what to divide both sides by. Fails with STATUS_NOTHING if they have no common basis. */
MUST_CHECK int comparison_settle(struct comparison *comparison);

/* A row's change, or for NULL the total's: infinite if it is new, and NAN if it is not known. */
double comparison_change_pct(const struct comparison *comparison, const struct compared_row *row);

/* Fails with STATUS_GATE, naming the rows to blame, if the total has grown past --fail-above;
 * and else with STATUS_NOTHING if the input is known to lack time that the baseline has. */
MUST_CHECK int comparison_gate(struct comparison *comparison, const struct cli *cli);

/* Settles, writes the rows, and applies the gate. */
MUST_CHECK int comparison_write(struct comparison *comparison, struct cli *cli);

void comparison_free(struct comparison *comparison);
