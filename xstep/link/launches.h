/* Which node of the host launched each kernel. There can be tens of millions of launches. Their
 * correlation ids count upwards, so neighbouring ids share one entry of a table. */
#pragma once

#include "xstep/link/graph.h"

struct launches *launches_new(void);
void launches_free(struct launches *launches); /* may be NULL */

/* Of launches that share an id, the last counts. */
MUST_CHECK int launches_add(struct launches *launches, uint64_t correlation_id, node_id node);

/* The node of the launch's kernels, whether the launch has come yet or not. With `may_share` this
 * can be the launch's own node, which takes no memory. */
node_id launches_kernel_node(struct launches *launches, struct link_graph *graph,
                             uint64_t correlation_id, bool may_share);

/* Puts the kernels' own nodes below their launches. */
void launches_link(const struct launches *launches, struct link_graph *graph);
