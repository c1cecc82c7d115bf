/* The op profile: a tree in which every node's time is its own plus its children's. */
#pragma once

#include "common/model/ops/op.h"

enum grouping { BY_PROGRAM, BY_CATEGORY, BY_SCOPE, BY_SOURCE };

enum node_kind {
    NODE_ROOT,
    NODE_PROGRAM,
    NODE_CATEGORY,
    NODE_SCOPE,
    NODE_DUPLICATES,
    NODE_OP,
    NODE_FUSED,
    NODE_IDLE,
    NODE_OTHER,
    NODE_KIND_COUNT,
};

extern const char *const node_kind_names[NODE_KIND_COUNT];

/* Deeper parts of an op's name stay together in the last scope. */
enum { SCOPE_MAX_DEPTH = 64 };

struct node {
    /* These four are the node's key. Ops of different programs differ, whatever their names. */
    struct node *parent;
    interned name, program;
    enum node_kind kind;

    uint8_t depth;
    bool is_instruction;
    bool borrows_costs; /* `costs` points to the costs of the node's only op */
    int128 time_ps, self_ps;
    int128 count;           /* or UNKNOWN */
    struct op_costs *costs; /* summed over its ops; may be NULL */
    interned category, op_name, source;
    struct node *first_child, *next;
    size_t child_count; /* before `max_children` is applied */
};

struct tree_options {
    enum grouping by;
    bool without_idle, without_copies;
    size_t max_children; /* of categories and deeper nodes; 0 keeps all */
    uint64_t max_depth;

    /* Orders siblings once the slowest are chosen; may be NULL. */
    int (*compare)(void *context, const struct node *a, const struct node *b);
    void *context;
    bool puts_other_last;
};

struct tree {
    struct node *root;
    ARRAY(struct node *) nodes; /* parents first */
    int128 whole_ps;            /* the time that counts as 100% */

    /* private to tree.c and arrange.c */
    struct tree_options options;
    struct dict *names;
    struct dict *fusions;
    struct dict index;  /* the nodes that child_of() can find */
    struct arena arena; /* the other nodes, and summed costs */
    ARRAY(struct node *) siblings;
    struct buffer text;
};

/* `left_out_ps` is the time of kernels that the profile has no rows for. The tree must
 * be zeroed. */
MUST_CHECK int tree_build(struct tree *tree, struct op_profile *profile, int128 left_out_ps,
                          const struct tree_options *options);
void tree_free(struct tree *tree);

/* Writes the names from the root down to the node, joined by ";". A ";" in a name becomes ":". */
void node_print_path(struct buffer *out, const struct node *node);

/* In percent, or NAN. A peak other than 0 overrides the devices' own peak. */
double node_flops_utilization(const struct node *node, struct peaks peaks);
double node_bandwidth_utilization(const struct node *node, struct peaks peaks);

/* For tree.c and arrange.c only. Fused instructions are added only to the ops that are shown. */
MUST_CHECK int tree_add_fused(struct tree *tree, struct node *op);
MUST_CHECK int tree_arrange(struct tree *tree);
struct node *tree_new_node(struct tree *tree, struct node *parent, enum node_kind kind,
                           interned name);
MUST_CHECK int node_add_measures(struct tree *tree, struct node *node, int128 count,
                                 const struct op_costs *costs);
