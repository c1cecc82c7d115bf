/* Puts each op in its place in the tree. */
#include "xopprof/tree.h"

#include <math.h>

const char *const node_kind_names[NODE_KIND_COUNT] = {
    "root", "program", "category", "scope", "duplicates", "op", "fused", "idle", "other"};

static void link_node(struct node *node)
{
    node->next = node->parent->first_child;
    node->parent->first_child = node;
}

struct node *tree_new_node(struct tree *tree, struct node *parent, enum node_kind kind,
                           interned name)
{
    struct node *node = arena_alloc(&tree->arena, 1, sizeof *node);
    if (node)
        *node = (struct node){.parent = parent, .name = name, .kind = kind};
    if (node && parent)
        link_node(node);
    return node;
}

/* Finds or makes the child. */
static struct node *child_of(struct tree *tree, struct node *parent, enum node_kind kind,
                             interned name, interned program)
{
    const struct node like = {.parent = parent, .name = name, .program = program, .kind = kind};
    struct str key = str_head(STR_OF(like), offsetof(struct node, depth));
    bool is_new;
    struct node *node = parent ? dict_put(&tree->index, key, &is_new) : NULL;
    if (node && is_new)
        link_node(node);
    return node;
}

static interned name_or(struct tree *tree, interned name, const char *otherwise)
{
    return name ? name : intern(tree->names, str_from(otherwise));
}

/* Takes the first scope off an op's name. A slash inside brackets, as in "jvp(a/b)", ends
 * no scope. */
static struct str take_scope(struct str *rest)
{
    size_t size = 0;
    for (int open = 0; size < rest->size && (open > 0 || rest->data[size] != '/'); size++) {
        char c = rest->data[size];
        open += (c == '(' || c == '[') - (c == ')' || c == ']');
    }
    struct str part = str_head(*rest, size);
    *rest = str_after(*rest, size + 1);
    return part;
}

static struct node *scope_of(struct tree *tree, const struct op *op)
{
    struct node *node = tree->root;
    struct str names = text_of(op->fields[OP_OP_NAME]), rest;
    str_split(&names, ';', &rest); /* XLA joins the names of ops that it merged */
    if (!rest.size)
        return child_of(tree, node, NODE_SCOPE, name_or(tree, NULL, "(no scope)"), NULL);
    for (unsigned depth = 1; rest.size; depth++) {
        struct str whole = rest, part = take_scope(&rest);
        if (depth == SCOPE_MAX_DEPTH) {
            part = whole;
            rest.size = 0;
        }
        if (part.size &&
            (rest.size || op->fields[OP_NAME] != op->fields[OP_OP_NAME] || node == tree->root))
            node = child_of(tree, node, NODE_SCOPE, intern(tree->names, part), NULL);
    }
    return node;
}

static struct node *category_of(struct tree *tree, const struct op *op)
{
    const interned *fields = op->fields;
    struct node *node = tree->root;
    interned program = tree->options.by == BY_PROGRAM ? fields[OP_PROGRAM] : NULL;
    if (tree->options.by == BY_PROGRAM)
        node = child_of(tree, node, NODE_PROGRAM, name_or(tree, program, "(no program)"), program);
    bool has_op = fields[OP_OP_NAME] || fields[OP_HLO_OP];
    node =
        child_of(tree, node, NODE_CATEGORY,
                 name_or(tree, fields[OP_CATEGORY], has_op ? "unknown" : "unattributed"), program);
    if (node)
        node->category = node->name;
    return node;
}

/* An op's label is its HLO instruction. Without one, it is "framework op/kernel", or whichever of
 * the two is known. */
static interned label_of(struct tree *tree, const struct op *op)
{
    const interned *fields = op->fields;
    if (fields[OP_HLO_OP])
        return fields[OP_HLO_OP];
    if (!fields[OP_NAME] || !fields[OP_OP_NAME] || fields[OP_NAME] == fields[OP_OP_NAME] ||
        tree->options.by == BY_SCOPE)
        return fields[OP_NAME] ? fields[OP_NAME] : fields[OP_OP_NAME];
    tree->text.size = 0;
    buffer_add(&tree->text, *fields[OP_OP_NAME]);
    buffer_char(&tree->text, '/');
    buffer_add(&tree->text, *fields[OP_NAME]);
    return intern(tree->names, buffer_view(&tree->text));
}

int node_add_measures(struct tree *tree, struct node *node, int128 count,
                      const struct op_costs *costs)
{
    if (costs && (!node->costs || node->borrows_costs)) {
        struct op_costs *own = arena_alloc(&tree->arena, 1, sizeof *own);
        if (!own)
            return -1;
        *own = node->costs ? *node->costs : OP_COSTS_UNKNOWN;
        node->costs = own;
        node->borrows_costs = false;
    }
    return add_all(&node->count, count) || (costs && op_costs_add(node->costs, costs)) ? -1 : 0;
}

/* A node keeps a name only if all of its ops have that name. */
static interned common_name(interned so_far, interned next, bool is_first)
{
    return is_first || so_far == next ? next : NULL;
}

static int add_op(struct tree *tree, struct node *node, const struct op *op)
{
    bool is_first = !node->count && !node->self_ps;
    node->category = common_name(node->category, op->fields[OP_CATEGORY], is_first);
    node->op_name = common_name(node->op_name, op->fields[OP_OP_NAME], is_first);
    node->source = common_name(node->source, op->fields[OP_SOURCE], is_first);
    node->self_ps += op->self_ps;
    if (node->costs)
        return node_add_measures(tree, node, op_executions(op), op->costs);
    node->costs = op->costs;
    node->borrows_costs = true;
    return add_all(&node->count, op_executions(op));
}

static struct str instruction_key(interned key[2], const struct op *op, enum op_field field)
{
    key[0] = op->fields[OP_PROGRAM];
    key[1] = op->fields[field];
    return (struct str){(const char *)key, 2 * sizeof *key};
}

/* `originals` is the set of instructions that have duplicates. */
static int place_op(struct tree *tree, const struct dict *originals, const struct op *op)
{
    enum grouping by = tree->options.by;
    interned key[2], program = op->fields[OP_PROGRAM];
    struct node *node = by == BY_SCOPE ? scope_of(tree, op)
                        : by == BY_SOURCE
                            ? child_of(tree, tree->root, NODE_SCOPE,
                                       name_or(tree, op->fields[OP_SOURCE], "(no source)"), NULL)
                            : category_of(tree, op);
    if (node && by == BY_SOURCE)
        node->source = op->fields[OP_SOURCE];
    enum op_field group = op->fields[OP_DUPLICATE_OF] ? OP_DUPLICATE_OF : OP_HLO_OP;
    if (by <= BY_CATEGORY && dict_find(originals, instruction_key(key, op, group)))
        node = child_of(tree, node, NODE_DUPLICATES, op->fields[group], program);
    interned label = label_of(tree, op);
    if (!label) /* rows that were grouped by category, say, have no op */
        return !node || add_all(&node->self_ps, op->self_ps)
                   ? -1
                   : node_add_measures(tree, node, op->count, op->costs);
    node = child_of(tree, node, NODE_OP, label, program);
    if (node && op->fields[OP_HLO_OP])
        node->is_instruction = true;
    return node ? add_op(tree, node, op) : -1;
}

static int place_ops(struct tree *tree, struct dict *originals, const struct op_profile *profile)
{
    interned key[2];
    DICT_EACH (struct op, op, &profile->ops)
        if (op->fields[OP_DUPLICATE_OF] &&
            !dict_put(originals, instruction_key(key, op, OP_DUPLICATE_OF), NULL))
            return -1;
    DICT_EACH (struct op, op, &profile->ops)
        if (!(tree->options.without_copies &&
              copy_kind_of(text_of(op->fields[OP_NAME]), STR(""))) &&
            place_op(tree, originals, op))
            return -1;
    return 0;
}

int tree_add_fused(struct tree *tree, struct node *op)
{
    struct fusion *fusion =
        op->is_instruction ? fusion_find(tree->fusions, op->program, op->name) : NULL;
    if (fusion && fusion_unpack(fusion, tree->names))
        return -1;
    for (size_t i = 0; fusion && i < fusion->parts.count; i++, op->child_count++) {
        const struct fused_part *part = &fusion->parts.items[i];
        struct node *node = tree_new_node(tree, op, NODE_FUSED, part->name);
        if (!node || node_add_measures(tree, node, part->count,
                                       &(struct op_costs){.flops = part->flops,
                                                          .bytes = part->bytes,
                                                          .memory_bytes = UNKNOWN,
                                                          .flops_peak_fs = UNKNOWN,
                                                          .bytes_peak_fs = UNKNOWN}))
            return -1;
        node->program = op->program;
        node->category = part->category;
        node->op_name = part->op_name;
        node->source = part->source;
    }
    return 0;
}

static int add_leaf(struct tree *tree, enum node_kind kind, const char *name, int128 time_ps)
{
    struct node *node = tree_new_node(tree, tree->root, kind, name_or(tree, NULL, name));
    if (!node)
        return -1;
    node->self_ps = time_ps;
    node->count = kind == NODE_IDLE ? 0 : UNKNOWN;
    return 0;
}

int tree_build(struct tree *tree, struct op_profile *profile, int128 left_out_ps,
               const struct tree_options *options)
{
    const struct op_totals *totals = &profile->totals;
    struct dict originals = {0};
    bool has_idle = !options->without_idle && totals->idle_ps != UNKNOWN && !totals->is_from_rows;
    tree->options = *options;
    tree->names = &profile->names;
    tree->fusions = &profile->fusions;
    tree->index = DICT_OF_KEYED(struct node);
    tree->whole_ps = has_idle ? totals->elapsed_ps : totals->capture_ps; /* for sorting by share */
    tree->root = tree_new_node(tree, NULL, NODE_ROOT,
                               name_or(tree, NULL, totals->is_from_rows ? "kernels" : "total"));
    bool broken = !tree->root || place_ops(tree, &originals, profile) ||
                  (has_idle && add_leaf(tree, NODE_IDLE, "IDLE", totals->idle_ps)) ||
                  (left_out_ps && add_leaf(tree, NODE_OTHER, "(other)", left_out_ps)) ||
                  tree_arrange(tree);
    dict_free(&originals);
    if (broken)
        return -1;
    if (left_out_ps)
        tree->root->costs = NULL; /* the costs of the missing kernels are unknown */
    tree->whole_ps = has_idle ? totals->elapsed_ps : tree->root->time_ps;
    return 0;
}

void tree_free(struct tree *tree)
{
    ARRAY_FREE(&tree->nodes);
    ARRAY_FREE(&tree->siblings);
    dict_free(&tree->index);
    arena_free(&tree->arena);
    buffer_free(&tree->text);
}

void node_print_path(struct buffer *out, const struct node *node)
{
    if (node->parent) {
        node_print_path(out, node->parent);
        buffer_char(out, ';');
    }
    struct str rest = text_of(node->name);
    for (struct str part; str_split(&rest, ';', &part);) {
        buffer_add(out, part);
        buffer_text(out, rest.data ? ":" : "");
    }
}

/* An asynchronous op has no utilization: its work happens between its -start and its -done. */
static double utilization(const struct node *node, int128 work, int128 at_peak_fs,
                          double peak_per_s)
{
    int128 time_ps = node->time_ps;
    bool is_asynchronous =
        str_ends(text_of(node->category), "-start") || str_ends(text_of(node->category), "-done");
    if (!time_ps || is_asynchronous || (peak_per_s ? work : at_peak_fs) == UNKNOWN)
        return NAN;
    return 100 * (peak_per_s ? (double)work * 1e12 / peak_per_s : (double)at_peak_fs / 1000) /
           (double)time_ps;
}

double node_flops_utilization(const struct node *node, struct peaks peaks)
{
    return node->costs ? utilization(node, node->costs->flops, node->costs->flops_peak_fs,
                                     peaks.flops_per_s)
                       : NAN;
}

double node_bandwidth_utilization(const struct node *node, struct peaks peaks)
{
    return node->costs ? utilization(node, node->costs->memory_bytes, node->costs->bytes_peak_fs,
                                     peaks.bytes_per_s)
                       : NAN;
}
