#include "xstep/graph.h"

/* A key with this many producers and as many consumers is a constant, and links nothing. */
enum { CROWD = 64 };

struct producer {
    link_key key;
    node_id node;
    bool is_exclusive;
};

struct edge {
    node_id parent, child;
};

void graph_link(struct graph *graph, node_id parent, node_id child)
{
    struct edge *edge = parent && child && parent != child ? ARRAY_PUSH(&graph->edges) : NULL;
    if (edge)
        *edge = (struct edge){parent, child};
}

node_id graph_add(struct graph *graph, node_id parent, node_id other_parent)
{
    if ((!graph->nodes.count && !ARRAY_PUSH(&graph->nodes)) || !ARRAY_PUSH(&graph->nodes))
        return 0;
    node_id node = (node_id)(graph->nodes.count - 1);
    graph_link(graph, parent, node);
    graph_link(graph, other_parent, node);
    return node;
}

static struct key_slot *probe(struct key_slot *slots, size_t count, link_key key)
{
    size_t i = key & (count - 1);
    while (slots[i].key && slots[i].key != key)
        i = (i + 1) & (count - 1);
    return &slots[i];
}

static bool grow(struct graph *graph)
{
    size_t count = graph->slot_count ? graph->slot_count * 2 : 1024;
    struct key_slot *slots = memory_touched(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < graph->slot_count; i++)
        if (graph->slots[i].key)
            *probe(slots, count, graph->slots[i].key) = graph->slots[i];
    free(graph->slots);
    graph->slots = slots;
    graph->slot_count = count;
    return true;
}

node_id graph_consume(struct graph *graph, link_key key, bool *is_new)
{
    if (is_new)
        *is_new = false;
    if (graph->key_count >= graph->slot_count / 4 * 3 && !grow(graph))
        return 0;
    struct key_slot *slot = probe(graph->slots, graph->slot_count, key);
    if (!slot->key) {
        *slot = (struct key_slot){.key = key, .node = graph_add(graph, 0, 0)};
        graph->key_count++;
        if (is_new)
            *is_new = true;
    }
    slot->consumers += slot->consumers < CROWD;
    return slot->node;
}

void graph_produce(struct graph *graph, link_key key, node_id node, bool exclusive)
{
    struct producer *producer = ARRAY_PUSH(&graph->producers);
    if (producer)
        *producer = (struct producer){key, node, exclusive};
}

static void link_producers(struct graph *graph)
{
    struct producer *producers = graph->producers.items;
    size_t count = graph->slots ? graph->producers.count : 0;
    /* Each key gives way to its slot's position + 1, or to 0 if it links nothing. */
    for (size_t i = count; i--;) {
        if (i >= LOOK_AHEAD)
            graph_expect(graph, producers[i - LOOK_AHEAD].key);
        struct key_slot *slot = probe(graph->slots, graph->slot_count, producers[i].key);
        producers[i].key = 0;
        if (!slot->key || (producers[i].is_exclusive && slot->producers))
            continue;
        slot->producers += slot->producers < CROWD;
        if (slot->consumers < CROWD)
            graph_link(graph, producers[i].node, slot->node);
        else
            producers[i].key = (link_key)(slot - graph->slots) + 1;
    }
    for (size_t i = 0; i < count; i++)
        if (producers[i].key && graph->slots[producers[i].key - 1].producers < CROWD)
            graph_link(graph, producers[i].node, graph->slots[producers[i].key - 1].node);
    ARRAY_FREE(&graph->producers);
    free(graph->slots);
    graph->slots = NULL;
}

int graph_close(struct graph *graph)
{
    link_producers(graph);
    if (GREATER(graph->nodes.count, graph->edges.count) >= UINT32_MAX)
        return fail("the capture passes the limit of 4 billion links; record a shorter time");
    uint32_t *first = graph->first_child = memory_zeroed(graph->nodes.count + 1, sizeof *first);
    graph->children = memory_resize(NULL, graph->edges.count + 1, sizeof *graph->children);
    if (!first || !graph->children)
        return -1;
    ARRAY_EACH (edge, &graph->edges)
        first[edge->parent]++;
    for (size_t node = 1; node <= graph->nodes.count; node++)
        first[node] += first[node - 1];
    ARRAY_EACH (edge, &graph->edges)
        graph->children[--first[edge->parent]] = edge->child;
    ARRAY_FREE(&graph->edges);
    return memory_check();
}

void graph_claim(struct graph *graph, node_id node, uint32_t label)
{
    if (!node || !label || graph->nodes.items[node].label)
        return;
    graph->nodes.items[node].label = label;
    node_id *pending = ARRAY_PUSH(&graph->pending);
    if (pending)
        *pending = node;
}

void graph_spread_claims(struct graph *graph)
{
    while (graph->pending.count) {
        node_id node = graph->pending.items[--graph->pending.count];
        for (uint32_t i = graph->first_child[node]; i < graph->first_child[node + 1]; i++)
            graph_claim(graph, graph->children[i], graph->nodes.items[node].label);
    }
}

void graph_spread(struct graph *graph, node_id root, uint32_t label)
{
    graph_claim(graph, root, label);
    graph_spread_claims(graph);
}

void graph_clear_labels(struct graph *graph)
{
    ARRAY_EACH (node, &graph->nodes)
        node->label = 0;
}

void graph_free(struct graph *graph)
{
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->producers);
    ARRAY_FREE(&graph->edges);
    ARRAY_FREE(&graph->pending);
    free(graph->slots);
    free(graph->first_child);
    free(graph->children);
    *graph = (struct graph){0};
}
