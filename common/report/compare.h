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
};

struct compared_row {
    interned labels[COMPARE_KEY_COUNT];
    int128 time_ps[2], count[2]; /* of each side; a count may be negative, for unknown */
    bool is_present[2];
    bool is_subtotal; /* other rows hold its time too, so the gate does not blame it */
};

/* Zero it and set `keys`, and both `sides` before writing. */
struct comparison {
    unsigned keys;      /* COMPARE_BIT()s of the columns to show */
    unsigned unmatched; /* of those, the ones that do not tell rows apart */
    struct compared_side sides[2];

    /* private */
    struct dict rows, names;
    struct buffer text;
    int128 divisors[2];
    const char *basis;
};

extern const struct table comparison_table;

/* Applies --columns and --sort, in place of cli_choose(). It may be called again. */
MUST_CHECK int comparison_choose(const struct comparison *comparison, struct cli *cli);

/* Adds to the row with these labels, and returns it. The numbers that XLA gives to instructions
 * and programs change from one compilation to the next, so they play no part in matching. */
struct compared_row *comparison_add(struct comparison *comparison, enum side side,
                                    const struct str labels[COMPARE_KEY_COUNT], int128 time_ps,
                                    int128 count);

/* Finds what to divide both sides by. Fails with STATUS_NOTHING if they have no common basis. */
MUST_CHECK int comparison_settle(struct comparison *comparison);

/* A row's change as a share of its time before: infinite if it is new. */
double comparison_change_pct(const struct comparison *comparison, const struct compared_row *row);

/* Fails with STATUS_GATE, naming the rows to blame, if the total has grown past --fail-above. */
MUST_CHECK int comparison_gate(struct comparison *comparison, const struct cli *cli);

/* Settles, writes the rows, and applies the gate. */
MUST_CHECK int comparison_write(struct comparison *comparison, struct cli *cli);

void comparison_free(struct comparison *comparison);
