/* Which event started which. A node stands for events that must share a step: one that is linked
 * to other threads or devices, and all that nest in it. A label spreads from a node to its
 * descendants, and a node keeps the first label that it gets. Node 0 holds the unlinked events.
 *
 * A failed allocation gives node 0; check with memory_check(). */
#pragma once

#include "common/model/event/links.h"

typedef uint32_t node_id;

/* A node or a step keeps only the work of the highest kind that it has. */
enum work_kind { WORK_NONE, WORK_HOST, WORK_THUNKS, WORK_DEVICE };

struct link_node {
    struct window time; /* from the first start to the last end of that work */
    uint32_t op_count : 29;
    uint32_t launches : 1; /* it gave a device work, which may not have been recorded */
    uint32_t kind : 2;     /* enum work_kind */
    uint32_t label;        /* 0 for none */
};

/* Zeroed means empty. */
struct link_graph {
    ARRAY(struct link_node) nodes;

    /* private */
    ARRAY(struct key_block) blocks;
    struct hash_index block_index;
    ARRAY(struct producer) producers;
    ARRAY(struct edge) edges;
    uint32_t *first_child; /* for each node, and one more */
    node_id *children;
    ARRAY(node_id) pending;
};

/* A new node below up to two others. */
node_id graph_add(struct link_graph *graph, node_id parent, node_id other_parent);

void graph_link(struct link_graph *graph, node_id parent, node_id child);

/* The one node for all that consume the key. `is_new` may be NULL. */
node_id graph_consume(struct link_graph *graph, link_key key, bool *is_new);

/* An `exclusive` producer replaces the key's earlier producers. */
void graph_produce(struct link_graph *graph, link_key key, node_id node, bool exclusive);

/* Joins producers to consumers. From then on only labels may change. */
MUST_CHECK int graph_close(struct link_graph *graph);

/* Labels the node and its descendants, as far as they have no label. */
void graph_spread(struct link_graph *graph, node_id root, uint32_t label);

/* The same for many roots, none of which is to get another's label: claim each, then spread. */
void graph_claim(struct link_graph *graph, node_id node, uint32_t label);
void graph_spread_claims(struct link_graph *graph);

void graph_clear_labels(struct link_graph *graph);
void graph_free(struct link_graph *graph);

enum { LOOK_AHEAD = 16 };

static inline uint32_t hash_of_block(link_key key)
{
    return __builtin_bswap32((uint32_t)(key >> 32)); /* the highest bits are mixed best */
}

/* Keys are scattered, so it pays to announce one a little before it is used. */
HOT void graph_expect(const struct link_graph *graph, link_key key)
{
    hash_index_expect(&graph->block_index, hash_of_block(key));
}

static inline uint32_t graph_label(const struct link_graph *graph, node_id node)
{
    return node ? graph->nodes.items[node].label : 0;
}

static inline void node_add_work(struct link_node *node, struct window time, enum work_kind kind,
                                 uint32_t op_count)
{
    if (kind < node->kind)
        return;
    node->time = kind > node->kind ? time : window_around(node->time, time);
    node->op_count = kind > node->kind ? op_count : node->op_count + op_count;
    node->kind = kind;
}
