/* What is kept of one capture: the graph of its links, the events from which steps may be found,
 * and the time spans of all work. A span's step is known only at the capture's end, so the span
 * carries its node, and waits in a sorter that spills to disk. */
#pragma once

#include "common/bytes/span_sorter.h"
#include "common/model/event/health.h"
#include "common/model/event/instruction.h"
#include "xstep/link/activity.h"
#include "xstep/link/graph.h"

struct marker {
    struct window time;
    interned name;
    int64_t level;
    node_id node;
    uint32_t origin;
    bool is_of_group;   /* it names a step that the profiler has grouped */
    bool is_on_device;  /* likewise, on a GPU's Steps line */
    bool has_step_name; /* the profiler wrote the step's name on it */
    bool is_implicit;   /* an event of the runtime, not of the user */
};

/* For qsort(): the highest level first, and then by time. */
int marker_compare(const void *first, const void *second);

/* An outermost call of a TensorFlow function or of a compiled program. */
struct call {
    struct marker event; /* a call can stand in for a marker */
    uint64_t id;         /* of a TensorFlow function's call, or NO_ID */
    uint32_t thread;
    uint32_t place;   /* among the calls of its marker, from 1; 0 outside of markers */
    bool is_dispatch; /* of a compiled program */
    bool names_function;
    bool executes; /* JAX may also call a function only to trace it */
};

struct event_group {
    uint64_t id;
    node_id node;
};

/* One round of a TensorFlow executor. */
struct iteration {
    uint64_t call_id, number;
    node_id node;
};

struct traced_program {
    interned name;
    int128 time_ps;
    uint32_t index;
};

/* Some or all of one run of a program: a kernel, a thread's thunks, or a TPU's module event. */
struct run_fragment {
    struct window time;
    node_id node;
    uint32_t program; /* its index */
    node_id run;      /* the same for all fragments of a run; 0 if the events do not tell */
    uint32_t op_hash; /* the same for all runs of an op */
    uint32_t device;
};

/* An event of a TPU's Steps or Modules line. The ops that it overlaps share its step. */
struct frame {
    struct window time; /* by the device's clock, if the device `uses_own_clock` */
    struct window recorded_time;
    interned name;
    node_id node;
    uint64_t group_id;
    uint32_t label;
};

typedef ARRAY(struct frame) frame_list;

/* The start op or the done op of a TPU's collective. */
struct async_op {
    struct window time;
    uint32_t origin;
    bool is_done;
};

struct traced_device {
    interned name;
    enum xplane_kind kind;
    uint64_t ordinal;
    frame_list steps, modules;
    const frame_list *frames; /* the list that its ops go by; set when steps are found */
    bool has_ops, does_compute, uses_own_clock;
    ARRAY(struct async_op) async_ops;
};

/* Where spans come from. A span's item is its node, and its rank is an origin and an activity. */
struct origin {
    uint32_t device; /* 0 is the host */
    interned plane, line;
    interned name; /* only if the trace keeps names */

    /* For the events of one instruction. Its module comes after them, and may correct them. */
    struct instruction_query instruction;
    uint8_t named_activity, activity; /* by the names, and by the module or else 0 */
};

enum { ACTIVITY_BITS = 5 };

/* Consecutive events that share a node. A capture's events are numbered as they are read. */
struct ownership {
    uint64_t first;
    uint32_t count;
    node_id node;
};

struct trace_options {
    bool keeps_names;    /* of all events; otherwise events that others cover are left out */
    bool keeps_owners;   /* for passing events on */
    bool keeps_all_work; /* kernels' fragments and thunks' spans, though mostly needless */
};

/* Zero it and set the options. */
struct trace {
    struct trace_options options;
    const struct xcapture *capture;
    struct health health;
    struct dict names;
    struct link_graph graph;
    struct span_sorter spans;
    ARRAY(struct origin) origins;
    ARRAY(struct traced_device) devices; /* entry 0 stands for the host */
    ARRAY(struct marker) markers;
    ARRAY(struct call) calls; /* in time order, once the linker has finished */
    ARRAY(struct event_group) groups;
    ARRAY(struct iteration) iterations;
    ARRAY(uint64_t) dataset_calls;  /* the ids of tf.data's calls */
    ARRAY(link_key) fed_iterations; /* rounds of a loop, after its first, that take input */
    struct dict programs;           /* of struct traced_program, by program_key() */
    ARRAY(struct run_fragment) fragments;
    ARRAY(node_id) unlinked_kernels; /* of no program, while no kernel has named its launch */
    struct dict async_thunks;        /* for thunks.c */
    bool has_cpu_ops, has_executing_calls;
    bool lacks_fragments; /* of kernels, because markers were expected to give the steps */

    bool lacks_thunks; /* as spans, though some are collectives */

    /* With `keeps_owners`. */
    ARRAY(struct ownership) owners;
    struct dict chunks; /* of uint64_t: the number of a chunk's first event, by chunk_key() */
    uint64_t event_count;
};

void trace_clear(struct trace *trace); /* keeps the options */

struct chunk_key {
    size_t plane, line, chunk;
};

static inline struct chunk_key chunk_key(const struct xchunk *chunk)
{
    return (struct chunk_key){
        .plane = chunk->plane->index, .line = chunk->line->index, .chunk = chunk->index};
}

/* Whether the call started a compiled program, as far as the trace can tell. */
static inline bool call_runs_program(const struct trace *trace, const struct call *call)
{
    return call->is_dispatch && (call->executes || !trace->has_executing_calls);
}

/* Those that return no status leave failures to memory_check(). */
node_id trace_group_node(struct trace *trace, uint64_t group_id);
void trace_add_owner(struct trace *trace, uint64_t event_number, node_id node);
struct traced_program *trace_program(struct trace *trace, uint64_t key);
MUST_CHECK int trace_add_fragment(struct trace *trace, struct traced_program *program,
                                  struct run_fragment fragment);

MUST_CHECK static inline int trace_add_span(struct trace *trace, struct window time,
                                            uint32_t origin, enum activity activity, node_id node)
{
    return span_sorter_add(&trace->spans, (struct span){.start_ps = time.start_ps,
                                                        .end_ps = time.end_ps,
                                                        .rank = origin << ACTIVITY_BITS | activity,
                                                        .item = node});
}

static inline enum activity span_activity(const struct span *span)
{
    return span->rank & ((1 << ACTIVITY_BITS) - 1);
}

static inline const struct origin *span_origin(const struct trace *trace, const struct span *span)
{
    return &trace->origins.items[span->rank >> ACTIVITY_BITS];
}
