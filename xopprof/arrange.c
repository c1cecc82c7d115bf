/* Sums, orders, cuts and lists the nodes of a tree. */
#include "xopprof/tree.h"

static int128 flops_of(const struct node *node)
{
    return node->costs ? node->costs->flops : UNKNOWN;
}

static int compare_slowest_first(const struct node *a, const struct node *b)
{
    int order = COMPARE(b->time_ps, a->time_ps);
    if (!order && (a->kind == NODE_OTHER) != (b->kind == NODE_OTHER))
        return a->kind == NODE_OTHER ? 1 : -1;
    order = order || a->kind != NODE_FUSED ? order : COMPARE(flops_of(b), flops_of(a));
    order = order ? order : interned_compare(a->name, b->name);
    order = order ? order : interned_compare(a->program, b->program);
    return order ? order : COMPARE(a->kind, b->kind);
}

static int compare_as_chosen(const void *first, const void *second, void *context)
{
    const struct tree_options *options = context;
    const struct node *a = *(struct node *const *)first, *b = *(struct node *const *)second;
    int order =
        options->puts_other_last ? COMPARE(a->kind == NODE_OTHER, b->kind == NODE_OTHER) : 0;
    order = order || !options->compare ? order : options->compare(options->context, a, b);
    return order ? order : compare_slowest_first(a, b);
}

static int add_to_sum(struct tree *tree, struct node *sum, const struct node *part)
{
    return add_all(&sum->time_ps, part->time_ps)
               ? -1
               : node_add_measures(tree, sum, part->count, part->costs);
}

/* A group of one op is replaced by that op. A larger group is named after its slowest op. */
static struct node *finish_duplicates(struct tree *tree, struct node *group)
{
    struct node *slowest = group->first_child;
    if (!slowest->next) {
        slowest->parent = group->parent;
        slowest->next = group->next;
        return slowest;
    }
    for (struct node *member = slowest; member; member = member->next)
        if (compare_slowest_first(member, slowest) < 0)
            slowest = member;
    tree->text.size = 0;
    buffer_add(&tree->text, text_of(slowest->name));
    buffer_text(&tree->text, " and its duplicate(s)");
    group->name = intern(tree->names, buffer_view(&tree->text));
    group->category = slowest->category;
    return group;
}

static int sum_up(struct tree *tree, struct node *node)
{
    node->time_ps = node->self_ps;
    for (struct node **link = &node->first_child; *link; link = &(*link)->next) {
        if (sum_up(tree, *link))
            return -1;
        if ((*link)->kind == NODE_DUPLICATES)
            *link = finish_duplicates(tree, *link);
        node->child_count++;
        if (add_to_sum(tree, node, *link))
            return -1;
    }
    return 0;
}

/* Keeps the slowest children, and sums the rest as "(other)". The children are in `tree->siblings`,
 * from `first` on. */
static int cut_children(struct tree *tree, struct node *node, size_t first)
{
    size_t kept = tree->options.max_children;
    if (!kept || node->kind <= NODE_PROGRAM || node->child_count <= kept)
        return 0;
    array_select(tree->siblings.items + first, node->child_count, sizeof(struct node *), kept,
                 compare_as_chosen, &(struct tree_options){0});
    struct node *other = tree_new_node(tree, node, NODE_OTHER, intern(tree->names, STR("(other)")));
    if (!other)
        return -1;
    other->program = node->program;
    other->category = node->kind == NODE_OP ? NULL : node->category;
    while (tree->siblings.count > first + kept)
        if (add_to_sum(tree, other, tree->siblings.items[--tree->siblings.count]))
            return -1;
    other->self_ps = other->time_ps;
    return ARRAY_ADD(&tree->siblings, other);
}

static int list_nodes(struct tree *tree, struct node *node)
{
    size_t first = tree->siblings.count;
    node->depth = (uint8_t)(node->parent ? node->parent->depth + 1 : 0);
    if (ARRAY_ADD(&tree->nodes, node) || tree_add_fused(tree, node))
        return -1;
    if (node->depth >= tree->options.max_depth || !node->first_child) {
        node->self_ps = node->time_ps;
        node->first_child = NULL;
        return 0;
    }
    for (struct node *child = node->first_child; child; child = child->next)
        if (ARRAY_ADD(&tree->siblings, child))
            return -1;
    if (cut_children(tree, node, first))
        return -1;
    qsort_r(tree->siblings.items + first, tree->siblings.count - first, sizeof(struct node *),
            compare_as_chosen, &tree->options);
    node->first_child = NULL;
    while (tree->siblings.count > first) {
        struct node *child = tree->siblings.items[--tree->siblings.count];
        child->next = node->first_child;
        node->first_child = child;
    }
    for (struct node *child = node->first_child; child; child = child->next)
        if (list_nodes(tree, child))
            return -1;
    return 0;
}

int tree_arrange(struct tree *tree)
{
    return sum_up(tree, tree->root) ? -1 : list_nodes(tree, tree->root);
}
