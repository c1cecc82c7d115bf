/* Op rows as columns: how they are written, and how captures, kernel rows and saved state
 * are read into one profile. */
#pragma once

#include "common/model/ops/collector.h"
#include "common/report/compare.h"
#include "common/report/read.h"

enum op_column {
    KERNEL_SELF,
    KERNEL_SHARE,
    KERNEL_COUNT,
    KERNEL_TOTAL,
    KERNEL_MEAN,
    KERNEL_MIN,
    KERNEL_MAX,
    KERNEL_P50,
    KERNEL_P90,
    KERNEL_P95,
    KERNEL_P99,
    KERNEL_TENSOR_CORE_TIME,
    KERNEL_BANDWIDTH,
    KERNEL_HOST,
    KERNEL_DEVICE,
    KERNEL_NAME,
    KERNEL_OP_NAME,
    KERNEL_HLO_OP,
    KERNEL_CATEGORY,
    KERNEL_PROGRAM,
    KERNEL_GRID,
    KERNEL_BLOCK,
    KERNEL_REGISTERS,
    KERNEL_STATIC_SHARED,
    KERNEL_DYNAMIC_SHARED,
    KERNEL_OCCUPANCY,
    KERNEL_TENSOR_CORE,
    KERNEL_ELIGIBLE,
    KERNEL_FLOPS,
    KERNEL_BYTES,
    KERNEL_RUNS,
    KERNEL_CAPTURE,
    KERNEL_SOURCE,
    KERNEL_EXECUTIONS,
    KERNEL_COVERAGE,
    KERNEL_COLUMN_COUNT = KERNEL_COVERAGE + COVERAGE_COLUMN_COUNT,

    /* Only in state. */
    STATE_DUPLICATE_OF = KERNEL_COLUMN_COUNT,
    STATE_MEMORY_BYTES,
    STATE_FLOPS_PEAK,
    STATE_BYTES_PEAK,
    STATE_HISTOGRAM,
    STATE_COLUMN_COUNT,
};

extern const struct table kernel_table;

/* The columns that show these OP_BIT()s. */
column_set op_field_columns(unsigned fields);

/* `totals` is NULL for a row of state. */
void op_fill(const struct op *op, const struct op_totals *totals, struct cell *cells,
             struct arena *scratch);

struct coverage op_totals_coverage(const struct op_totals *totals);

/* The value of --on. */
MUST_CHECK int op_choice_parse(const char *text, enum op_choice *choice);

/* Reads one side of a report. Zero it and set the first group of members. */
struct op_input {
    struct op_profile profile; /* with its table set */
    struct collector_options options;
    bool keeps_groups;            /* rows that --by has grouped keep their own key columns */
    bool is_tree;                 /* it reads and writes a tree's state, which has copies too */
    struct row_reader other_rows; /* optional: one more table that the input may have */

    /* Set by op_input_read(). */
    column_set saved_columns; /* of any saved kernel row */
    bool has_whole_rows;      /* from captures or from state */
    bool has_old_rows;        /* saved without their coverage, as format version 1 did */
    int128 left_out_ps;       /* what the totals cover but no row does */
};

MUST_CHECK int op_input_read(struct op_input *input, struct cli *cli, bool is_baseline);

struct compared_side op_input_side(const struct op_input *input, int128 total);

/* Writes the whole profile ahead of the report, if the output is records. */
MUST_CHECK int op_input_write_state(struct op_input *input, struct cli *cli);
void op_input_free(struct op_input *input);

/* For op_input.c. */
extern const struct table kernel_state_table, tree_state_table, fused_state_table;
MUST_CHECK int op_from_cells(struct dict *names, const struct cell *cells, struct op *op,
                             struct op_costs *costs);
