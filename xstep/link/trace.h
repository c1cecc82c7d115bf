/* What is kept of one capture while it is read: the graph of its links, the events from which
 * steps may be found, and the time spans of all work. Which step a span belongs to is known only
 * at the capture's end, so it carries its node, and waits in a sorter that spills to disk. */
#pragma once

#include "xstep/link/launches.h"
#include "xstep/link/sample.h"

/* An event from which a step may spread. */
struct root {
    struct window time;
    interned name;
    uint64_t value; /* as in its sample */
    node_id node;
    uint32_t origin;
    uint8_t role;
    bool is_implicit;
    uint32_t thread; /* on the host: its index */
};

struct event_group {
    uint64_t id;
    node_id node;
};

struct iteration {
    uint64_t call_id, number;
    node_id node;
};

struct traced_program {
    interned name;
    int128 time_ps;
    uint32_t index;
};

/* Some or all of one run of a program. */
struct run_fragment {
    struct window time;
    node_id node;
    uint32_t program;  /* its index */
    uint32_t identity; /* the same for all fragments of a run, or else for all runs of an op */
    uint32_t device : 31, tells_run : 1;
};

/* An event of a TPU's Steps or Modules line. The ops that it overlaps share its step. */
struct frame {
    struct window time, recorded_time; /* the first may be by the device's clock */
    interned name;
    node_id node;
    uint64_t group;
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

/* Where spans come from. A span's item is its node, and its rank is a origin and an activity. */
struct origin {
    uint32_t device; /* 0 is the host */
    interned plane, line;
    interned name; /* only if the trace keeps names */
};

enum { ACTIVITY_BITS = 5 };

/* Consecutive events that share a node. A capture's events are numbered as they are read. */
struct ownership {
    uint64_t first;
    uint32_t count;
    node_id node;
};

/* A sample on its way into the trace. */
struct arrival {
    const struct link_sample *sample;
    uint64_t number;
    uint32_t origin;
    interned title; /* of a root or a program */
};

/* Zero it and set the options. It is empty again after trace_clear(). */
struct trace {
    bool keeps_names;  /* of all events; otherwise those that others cover are left out */
    bool keeps_owners; /* for passing events on */
    bool is_careful;   /* slower, but never spoiled; trace_clear() resets it */

    const struct xcapture *capture;
    struct dict names;
    struct link_graph graph;
    struct span_sorter spans;
    ARRAY(struct origin) origins;
    ARRAY(struct traced_device) devices; /* entry 0 stands for the host */
    ARRAY(struct root) markers, calls;
    ARRAY(struct event_group) groups;
    ARRAY(struct iteration) iterations;
    ARRAY(uint64_t) dataset_calls;  /* their ids */
    ARRAY(link_key) fed_iterations; /* those after a loop's first that take input */
    struct dict programs;           /* of struct traced_program, by key */
    ARRAY(struct run_fragment) fragments;
    bool has_cpu_ops;
    bool lacks_fragments; /* those of kernels, which the host's markers seemed to make needless */
    bool is_spoiled;      /* they were needed, or an event came after later ones of its thread */

    ARRAY(struct ownership) owners;
    struct dict chunks; /* of uint64_t: the number of a chunk's first event, by chunk_key() */
    uint64_t event_count;

    /* private */
    struct sampler sampler;
    struct threads *threads;
    struct launches launches;
    bool saw_gpu, expects_marked_steps;
    struct dict origin_numbers;
    struct metadata_notes *notes;
    struct buffer text;
    uint32_t device, line_origin;
    uint64_t last_group;
    node_id last_group_node;
    struct traced_program *last_program;
};

/* The steps of a visit; see visitor.h. */
MUST_CHECK int trace_begin(struct trace *trace, const struct xcapture *capture);
bool trace_reads_plane(const struct xplane *plane);
bool trace_reads_line(const struct xline *line);
MUST_CHECK int trace_begin_plane(struct trace *trace, const struct xplane *plane);
MUST_CHECK int trace_begin_line(struct trace *trace, const struct xline *line);
MUST_CHECK int trace_commit(struct trace *trace, struct xchunk *chunk);
MUST_CHECK int trace_end(struct trace *trace);
void trace_clear(struct trace *trace);

/* Whether one of the windows, which are ordered and disjoint, contains the time. */
bool windows_hold(const struct window *windows, size_t count, struct window time);

/* Whether no earlier selection has taken any of the time away. */
static inline bool capture_holds(const struct xcapture *capture, struct window time)
{
    return !capture->window_count || windows_hold(capture->windows, capture->window_count, time);
}

struct chunk_key {
    size_t plane, line, chunk;
};

static inline struct chunk_key chunk_key(const struct xchunk *chunk)
{
    return (struct chunk_key){chunk->plane->index, chunk->line->index, chunk->index};
}

/* For threads.c and devices.c. Those that return nothing leave failures to memory_check(). */
interned trace_name_of(struct trace *trace, const struct link_sample *sample);
interned trace_compose_title(struct trace *trace, const struct link_sample *sample,
                             struct xchunk *chunk);
node_id trace_group_node(struct trace *trace, uint64_t group);
void trace_add_owner(struct trace *trace, uint64_t number, node_id node);
struct run_fragment *trace_add_fragment(struct trace *trace, const struct arrival *arrival,
                                        node_id node);
struct traced_program *trace_program(struct trace *trace, uint64_t key, interned name);

MUST_CHECK static inline int trace_add_span(struct trace *trace, struct window time,
                                            uint32_t origin, enum activity activity, node_id node)
{
    return span_sorter_add(&trace->spans, (struct span){time.start_ps, time.end_ps,
                                                        origin << ACTIVITY_BITS | activity, node});
}

static inline enum activity span_activity(const struct span *span)
{
    return span->rank & ((1 << ACTIVITY_BITS) - 1);
}

static inline const struct origin *span_origin(const struct trace *trace, const struct span *span)
{
    return &trace->origins.items[span->rank >> ACTIVITY_BITS];
}
