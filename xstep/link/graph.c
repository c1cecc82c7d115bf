#include "xstep/link/graph.h"

/* A key with this many producers and as many consumers is a constant, and links nothing. */
enum { CONSTANT_KEY_USES = 64 };

struct key_block {
    link_key number; /* that of any of its keys, divided by LINK_KEYS_IN_A_ROW */
    node_id nodes[LINK_KEYS_IN_A_ROW];
    uint8_t consumers[LINK_KEYS_IN_A_ROW],
        producers[LINK_KEYS_IN_A_ROW]; /* counted up to CONSTANT_KEY_USES */
};

struct producer {
    link_key key;
    node_id node;
    bool is_exclusive;
};

struct edge {
    node_id parent, child;
};

void graph_link(struct link_graph *graph, node_id parent, node_id child)
{
    struct edge *edge = parent && child && parent != child ? ARRAY_PUSH(&graph->edges) : NULL;
    if (edge)
        *edge = (struct edge){.parent = parent, .child = child};
}

node_id graph_add(struct link_graph *graph, node_id parent, node_id other_parent)
{
    if ((!graph->nodes.count && !ARRAY_PUSH(&graph->nodes)) || !ARRAY_PUSH(&graph->nodes))
        return 0;
    node_id node = (node_id)(graph->nodes.count - 1);
    graph_link(graph, parent, node);
    graph_link(graph, other_parent, node);
    return node;
}

struct key_search {
    const struct key_block *blocks;
    link_key key;
};

HOT bool holds_key(const void *sought, uint32_t number)
{
    const struct key_search *search = sought;
    return search->blocks[number - 1].number == search->key / LINK_KEYS_IN_A_ROW;
}

HOT struct hash_slot *slot_of(const struct link_graph *graph, link_key key)
{
    return hash_index_probe(&graph->block_index, hash_of_block(key), holds_key,
                            &(struct key_search){.blocks = graph->blocks.items, .key = key});
}

node_id graph_consume(struct link_graph *graph, link_key key, bool *is_new)
{
    size_t i = key % LINK_KEYS_IN_A_ROW;
    if (is_new)
        *is_new = false;
    if (!hash_index_reserve(&graph->block_index, graph->blocks.count + 1))
        return 0;
    struct hash_slot *slot = slot_of(graph, key);
    if (!slot->number) {
        if (ARRAY_ADD(&graph->blocks, (struct key_block){.number = key / LINK_KEYS_IN_A_ROW}))
            return 0;
        *slot =
            (struct hash_slot){.hash = hash_of_block(key), .number = (uint32_t)graph->blocks.count};
    }
    struct key_block *block = &graph->blocks.items[slot->number - 1];
    if (is_new)
        *is_new = !block->consumers[i];
    if (!block->consumers[i])
        block->nodes[i] = graph_add(graph, 0, 0);
    block->consumers[i] += block->consumers[i] < CONSTANT_KEY_USES;
    return block->nodes[i];
}

void graph_produce(struct link_graph *graph, link_key key, node_id node, bool exclusive)
{
    struct producer *producer = ARRAY_PUSH(&graph->producers);
    if (producer)
        *producer = (struct producer){.key = key, .node = node, .is_exclusive = exclusive};
}

/* NULL if nothing consumes the key. */
HOT struct key_block *block_of(const struct link_graph *graph, link_key key)
{
    uint32_t number = slot_of(graph, key)->number;
    struct key_block *block = number ? &graph->blocks.items[number - 1] : NULL;
    return block && block->consumers[key % LINK_KEYS_IN_A_ROW] ? block : NULL;
}

static void link_producers(struct link_graph *graph)
{
    struct producer *producers = graph->producers.items;
    size_t count = graph->blocks.count ? graph->producers.count : 0, first_undecided = count;
    for (size_t at = count; at--;) {
        if (at >= LOOK_AHEAD)
            graph_expect(graph, producers[at - LOOK_AHEAD].key);
        struct key_block *block = block_of(graph, producers[at].key);
        size_t i = producers[at].key % LINK_KEYS_IN_A_ROW;
        if (!block || (producers[at].is_exclusive && block->producers[i]))
            continue;
        block->producers[i] += block->producers[i] < CONSTANT_KEY_USES;
        if (block->consumers[i] < CONSTANT_KEY_USES)
            graph_link(graph, producers[at].node, block->nodes[i]);
        else
            producers[--first_undecided] = producers[at];
    }
    for (size_t at = first_undecided; at < count; at++) {
        const struct key_block *block = block_of(graph, producers[at].key);
        size_t i = producers[at].key % LINK_KEYS_IN_A_ROW;
        if (block && block->producers[i] < CONSTANT_KEY_USES)
            graph_link(graph, producers[at].node, block->nodes[i]);
    }
    ARRAY_FREE(&graph->producers);
    ARRAY_FREE(&graph->blocks);
    hash_index_free(&graph->block_index);
}

int graph_close(struct link_graph *graph)
{
    link_producers(graph);
    if (MAX(graph->nodes.count, graph->edges.count) >= UINT32_MAX)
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

void graph_claim(struct link_graph *graph, node_id node, uint32_t label)
{
    if (!node || !label || graph->nodes.items[node].label)
        return;
    graph->nodes.items[node].label = label;
    node_id *pending = ARRAY_PUSH(&graph->pending);
    if (pending)
        *pending = node;
}

void graph_spread_claims(struct link_graph *graph)
{
    while (graph->pending.count) {
        node_id node = graph->pending.items[--graph->pending.count];
        for (uint32_t i = graph->first_child[node]; i < graph->first_child[node + 1]; i++)
            graph_claim(graph, graph->children[i], graph->nodes.items[node].label);
    }
}

void graph_spread(struct link_graph *graph, node_id root, uint32_t label)
{
    graph_claim(graph, root, label);
    graph_spread_claims(graph);
}

void graph_clear_labels(struct link_graph *graph)
{
    ARRAY_EACH (node, &graph->nodes)
        node->label = 0;
}

void graph_free(struct link_graph *graph)
{
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->producers);
    ARRAY_FREE(&graph->edges);
    ARRAY_FREE(&graph->pending);
    ARRAY_FREE(&graph->blocks);
    hash_index_free(&graph->block_index);
    free(graph->first_child);
    free(graph->children);
    *graph = (struct link_graph){0};
}
