/* What xopprof makes of a tree. */
#pragma once

#include "common/report/op_rows.h"
#include "xopprof/tree.h"

struct profile_view {
    struct cli *cli;
    struct op_input *input;
    struct tree tree;
    struct tree_options options;
    struct peaks peaks; /* from the command line, or 0 */
    enum metric metric;
};

enum node_column {
    COLUMN_NODE_TIME,
    COLUMN_NODE_SELF,
    COLUMN_NODE_SHARE,
    COLUMN_NODE_COUNT,
    COLUMN_NODE_DEPTH,
    COLUMN_NODE_CHILDREN,
    COLUMN_NODE_KIND,
    COLUMN_NODE_RUNS,
    COLUMN_NODE_NAME,
    COLUMN_NODE_PROGRAM,
    COLUMN_NODE_CATEGORY,
    COLUMN_NODE_OP_NAME,
    COLUMN_NODE_SOURCE,
    COLUMN_NODE_FLOPS,
    COLUMN_NODE_BYTES,
    COLUMN_NODE_FLOPS_UTIL,
    COLUMN_NODE_BANDWIDTH_UTIL,
    COLUMN_NODE_PATH,
    COLUMN_NODE_COVERAGE,
    NODE_COLUMN_COUNT = COLUMN_NODE_COVERAGE + COVERAGE_COLUMN_COUNT,
};

extern const struct table node_table;

/* Sets all cells but the path. */
void node_fill(const struct profile_view *view, const struct node *node, struct cell *cells);

/* For tree_options.compare, with the view as its context: orders by --sort. */
int node_compare_as_sorted(void *view, const struct node *a, const struct node *b);

MUST_CHECK int write_node_rows(struct profile_view *view);
MUST_CHECK int write_folded(struct profile_view *view);
MUST_CHECK int write_pprof(struct profile_view *view);
MUST_CHECK int write_op_profile(struct profile_view *view);

/* `changes` has each node's change against the baseline in percent, or is NULL. */
MUST_CHECK int write_flame_graph(struct profile_view *view, const double *changes);

/* Reads the baseline and the input, and writes their comparison as rows or as a flame graph. */
MUST_CHECK int compare_trees(struct profile_view *view, bool draws);
