/* What an event is. No other code decides that, or knows the names that runtimes give to events.
 *
 * Most of it follows from the name, once for each plane: event_classes(). The classify functions
 * then add what an event's own stats tell. */
#pragma once

#include "common/model/event/event_stats.h"
#include "common/model/event/launch.h"

enum event_kind {
    /* On the host. */
    EVENT_ANNOTATION, /* any event that is none of the others */
    EVENT_PYTHON_FRAME,
    EVENT_WRAPPER, /* it only encloses other events, as TensorFlow's EagerExecute does */
    EVENT_MARKER,  /* of a step */
    EVENT_FRAMEWORK_OP,
    EVENT_EXECUTOR, /* TensorFlow's, which runs or launches ops */
    EVENT_THUNK,    /* one instruction of an XLA:CPU program; see thunk_kind */
    EVENT_DISPATCH, /* a call of a compiled program */
    EVENT_LAUNCH,   /* a call into a GPU's driver */
    EVENT_COMPILATION,
    EVENT_INPUT, /* a wait for the next batch */

    /* On a device. The host has copies too. */
    EVENT_COPY,   /* or a memset */
    EVENT_KERNEL, /* or a TPU op that computes */
    EVENT_COLLECTIVE,
    EVENT_CONTROL_FLOW, /* an op that contains others, such as a loop */
    EVENT_INFEED,       /* a TPU waits for data from the host */
    EVENT_OUTFEED,      /* a TPU waits until the host has taken data */
    EVENT_KIND_COUNT,
};

/* What an event means for the links between events, and for steps. */
enum event_role {
    ROLE_NONE,
    ROLE_MARKER,       /* the user's mark of a step */
    ROLE_GROUP_MARKER, /* names a step that the profiler has already grouped */
    ROLE_REGION_START, /* of a thread pool's task */
    ROLE_REGION_STOP,
    ROLE_EXECUTOR,
    ROLE_EXECUTOR_DONE,
    ROLE_GET_NEXT,     /* takes a batch from tf.data */
    ROLE_DATASET_CALL, /* tf.data calls a function */
    ROLE_FUNCTION,     /* a call of a TensorFlow function */
    ROLE_EAGER_OP,
    ROLE_DISPATCH,
    ROLE_PROGRAM_OP,  /* a thunk, or a kernel that names its program */
    ROLE_ASYNC_START, /* of a TPU's collective */
    ROLE_ASYNC_DONE,
    ROLE_TPU_EXECUTE,
    ROLE_TPU_ENQUEUE,
    ROLE_TPU_COMPLETE,
    ROLE_QUEUE_PUT,
    ROLE_QUEUE_TAKE,
    ROLE_TRACE_CONTEXT,
    ROLE_BATCH,
    ROLE_BATCH_SESSION,
};

static inline bool event_role_is_call(enum event_role role)
{
    return role == ROLE_DATASET_CALL || role == ROLE_FUNCTION || role == ROLE_EAGER_OP ||
           role == ROLE_DISPATCH;
}

/* One word, so that it stays in a register. */
struct __attribute__((aligned(4))) event_class {
    uint8_t kind;           /* enum event_kind */
    uint8_t role;           /* enum event_role */
    uint8_t copy : 3;       /* enum copy_kind, of an EVENT_COPY */
    uint8_t thunk_kind : 5; /* what a thunk of this name would be on a device */
    bool has_op_name : 1;   /* a host event that is named like a framework's op, of whatever kind */
    bool names_function : 1; /* a dispatch that says which function it calls */
    bool is_named_like_marker : 1, is_named_like_launch : 1;
    bool is_thunk_end : 1;
    bool is_bookkeeping : 1; /* the name alone shows that it is no marker, thunk, launch or call */
};

struct event_class event_class_of(const struct xplane *plane,
                                  const struct xevent_metadata *metadata);

/* One for each event metadata of the plane, or NULL. The caller frees the array. */
struct event_class *event_classes(const struct xplane *plane);

/* The host. */

#define STATS_OF_MARKER                                                                            \
    (XSTAT_BIT(XSTAT_ROOT) | XSTAT_BIT(XSTAT_STEP_NUM) | XSTAT_BIT(XSTAT_STEP_NAME) |              \
     XSTAT_BIT(XSTAT_GROUP_ID))
#define STATS_OF_HOST_CLASS                                                                        \
    (STATS_OF_MARKER | XSTAT_BIT(XSTAT_CORRELATION_ID) | XSTAT_BIT(XSTAT_HLO_OP) |                 \
     XSTAT_BIT(XSTAT_INPUT_STAGE))

enum { NO_MARKER = -1 };

/* Of nested markers the highest level counts, and 0 is the lowest. Every function call has a level
 * too, but the user did not give it. `named` is the event's class by its name. */
HOT int64_t event_marker_level(struct event_class named, const struct event_stats *stats)
{
    if (named.role == ROLE_BATCH || named.role == ROLE_BATCH_SESSION)
        return 1 + (named.role == ROLE_BATCH);
    if (named.role == ROLE_FUNCTION || named.role == ROLE_EXECUTOR)
        return NO_MARKER;
    int64_t level = (int64_t)stat_number(stats, XSTAT_ROOT, named.role == ROLE_TRACE_CONTEXT);
    return level > 0 ? level : stat_has(stats, XSTAT_STEP_NUM) ? 0 : NO_MARKER;
}

/* Where the user's marker was not recorded, the profiler names the step on a runtime's event. */
static inline bool event_is_implicit_marker(struct event_class named)
{
    return named.kind == EVENT_WRAPPER || named.role == ROLE_FUNCTION;
}

HOT struct event_class event_classify_on_host(struct event_class named,
                                              const struct event_stats *stats)
{
    struct event_class class = named;
    if (!(stats->seen & STATS_OF_HOST_CLASS) && !named.role)
        return class;
    bool is_grouped = stat_id(stats, XSTAT_GROUP_ID) != NO_ID;
    int64_t level = event_marker_level(named, stats);
    if (is_grouped ? level > 0 || stat_has(stats, XSTAT_STEP_NAME) || named.is_named_like_marker
                   : level != NO_MARKER) {
        class.kind = EVENT_MARKER;
        class.role = is_grouped ? ROLE_GROUP_MARKER : ROLE_MARKER;
    } else if (named.kind == EVENT_WRAPPER || named.kind == EVENT_COPY) {
        return class;
    } else if (stat_has(stats, XSTAT_CORRELATION_ID)) { /* a launch may have its kernel's hlo_op */
        class.kind = EVENT_LAUNCH;
    } else if (stat_has(stats, XSTAT_INPUT_STAGE)) {
        class.kind = EVENT_INPUT;
    } else if (stat_has(stats, XSTAT_HLO_OP) && !named.role && !named.is_thunk_end) {
        class.kind = EVENT_THUNK;
        class.role = ROLE_PROGRAM_OP;
    }
    return class;
}

/* False if the plane's names show that no event of it is a marker. */
bool plane_may_have_markers(const struct xplane *plane, const struct event_class *classes);

/* Whether a host event gives a device work. A driver call may also only wait, or allocate. */
HOT bool event_starts_device_work(struct event_class class)
{
    return class.kind == EVENT_LAUNCH ? class.is_named_like_launch : class.role == ROLE_TPU_ENQUEUE;
}

#define STATS_OF_TARGET (XSTAT_BIT(XSTAT_DEVICE_ID) | XSTAT_BIT(XSTAT_DEVICE_ORDINAL))

/* The ordinal of the device that such an event gives work, or NO_ID. */
HOT uint64_t event_target(const struct event_stats *stats)
{
    return stat_id(stats,
                   stat_has(stats, XSTAT_DEVICE_ID) ? XSTAT_DEVICE_ID : XSTAT_DEVICE_ORDINAL);
}

/* A GPU. */

#define STATS_OF_GPU_CLASS                                                                         \
    (XSTAT_BIT(XSTAT_KERNEL_DETAILS) | XSTAT_BIT(XSTAT_MEMCPY_DETAILS) |                           \
     XSTAT_BIT(XSTAT_MEMSET_DETAILS) | XSTAT_BIT(XSTAT_COPIED_BYTES))

/* Whether the line may have records of the profiler's own overhead, which gpu_event_is_work() then
 * tells from kernels. One such record is enough to give a stream this name. */
static inline bool gpu_line_has_overhead(const struct xline *line)
{
    return str_is(line->name, "CUPTI overhead");
}

HOT bool gpu_event_is_work(bool line_has_overhead, const struct event_stats *stats)
{
    return !line_has_overhead || stats->seen & STATS_OF_GPU_CLASS;
}

/* COPY_NONE for a kernel, which is all other work on a stream. */
enum copy_kind gpu_copy_kind(struct str name, const struct event_stats *stats);

int64_t gpu_copied_bytes(const struct event_stats *stats); /* or UNKNOWN */

bool is_collective_kernel_name(struct str name);

HOT struct event_class event_classify_on_gpu(struct event_class named, struct str name,
                                             const struct event_stats *stats)
{
    if (likely(!named.copy &&
               !(stats->seen & STATS_OF_GPU_CLASS & ~XSTAT_BIT(XSTAT_KERNEL_DETAILS))))
        return named;
    named.copy = gpu_copy_kind(name, stats);
    named.kind = named.copy                        ? EVENT_COPY
                 : is_collective_kernel_name(name) ? EVENT_COLLECTIVE
                                                   : EVENT_KERNEL;
    return named;
}

/* A TPU. The category may be empty. */
struct event_class event_classify_on_tpu(const struct xevent_metadata *metadata,
                                         struct str category);

/* Names. */

/* Whether an HLO opcode, category or instruction name is that of a collective. */
bool is_collective_hlo_name(struct str name);

/* What an instruction of this name or opcode does: EVENT_KERNEL, EVENT_COLLECTIVE or
 * EVENT_CONTROL_FLOW. */
enum event_kind kind_of_hlo_name(struct str name);

/* The instruction in an hlo_op stat, which may be a stack of them. */
static inline struct str hlo_op_instruction(struct str hlo_op)
{
    return str_last_part(hlo_op, "::");
}

/* A kernel in a CUDA graph has the graph's name in place of its instruction's. */
static inline bool hlo_op_is_command_buffer(struct str hlo_op)
{
    return str_starts(hlo_op, "command_buffer");
}

/* Empty where tf_op is only XLA's placeholder. */
struct str framework_op_of(struct str tf_op);

/* The name of a function call or a dispatch, without the runtime's prefix. */
struct str call_name(struct str event_name);

/* The function that a dispatch calls, and the function that a program was compiled from. Both are
 * written to `text`, in a form in which they are equal. */
struct str function_of_call(struct str event_name, struct buffer *text);
struct str function_of_program(struct str program_name, struct buffer *text);

/* What the compilations of one function have in common: the program's name without its id. */
static inline struct str program_family(struct str program_name)
{
    struct str name;
    program_name_split(program_name, &name, &(uint64_t){0});
    return name;
}

/* A TPU marks the time that its full buffers lost with such an event. */
bool is_dropped_buffers_name(struct str event_name);

/* What reports call the time between the two events of a thread pool's task. */
#define REGION_NAME "ThreadpoolListener::Region"
