#include "common/model/event/event_class.h"

#include "common/model/event/op_name.h"

#define EAGER_PREFIX "EagerLocalExecute: "

static const struct named_role {
    const char *name;
    enum event_role role;
} named_roles[] = {
    {"ThreadpoolListener::StartRegion", ROLE_REGION_START},
    {"ThreadpoolListener::StopRegion", ROLE_REGION_STOP},
    {"ExecutorState::Process", ROLE_EXECUTOR},
    {"ExecutorDoneCallback", ROLE_EXECUTOR_DONE},
    {"RunGraphDone", ROLE_EXECUTOR_DONE},
    {"IteratorGetNextOp::DoCompute", ROLE_GET_NEXT},
    {"IteratorGetNextAsOptionalOp::DoCompute", ROLE_GET_NEXT},
    {"InstantiatedCapturedFunction::Run", ROLE_DATASET_CALL},
    {"InstantiatedCapturedFunction::RunAsync", ROLE_DATASET_CALL},
    {"InstantiatedCapturedFunction::RunInstantiated", ROLE_DATASET_CALL},
    {"InstantiatedCapturedFunction::RunWithBorrowedArgs", ROLE_DATASET_CALL},
    {"FunctionRun", ROLE_FUNCTION},
    {"SessionRun", ROLE_FUNCTION},
    {"RunGraph", ROLE_FUNCTION},
    {"TpuExecuteOp", ROLE_TPU_EXECUTE},
    {"DoEnqueueProgram", ROLE_TPU_ENQUEUE},
    {"CompleteCallbacks", ROLE_TPU_COMPLETE},
    {"EnqueueRequestLocked", ROLE_QUEUE_PUT},
    {"TraceContext", ROLE_TRACE_CONTEXT},
    {"ProcessBatch", ROLE_BATCH},
    {"OrbaxServing::ProcessBatch", ROLE_BATCH},
    {"BatchingSessionRun", ROLE_BATCH_SESSION},
};

/* The lists below end with NULL. */
static bool starts_with_any(struct str name, const char *const *prefixes)
{
    while (*prefixes && !str_starts(name, *prefixes))
        prefixes++;
    return *prefixes;
}

/* "send" is the start of "send.3" and "send-done", but not of "sender" or "send_fusion". */
HOT bool is_first_word(struct str name, const char *word)
{
    if (!str_starts(name, word))
        return false;
    struct str rest = str_after(name, strlen(word));
    return !rest.size || !(is_letter(rest.data[0]) || rest.data[0] == '_');
}

static bool starts_with_word(struct str name, const char *const *words)
{
    while (*words && !is_first_word(name, *words))
        words++;
    return *words;
}

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool is_compilation(struct str name)
{
    return str_contains(name, "ompile") &&
           (str_ends(name, "::Compile") || str_ends(name, "::CompileAndLoad") ||
            str_ends(name, "_Client_Compile") || str_starts(name, "XlaCompile:") ||
            str_contains(name, "backend_compile"));
}

static bool is_dispatch(struct str name)
{
    return starts_with_any(name, LIST("PjitFunction(", "PJRT_LoadedExecutable_Execute",
                                      "PjRtComputationClient::Execute")) ||
           str_contains(name, "Executable::Execute");
}

static enum event_kind kind_on_host(struct str name, struct op_name op)
{
    if (starts_with_any(
            name, LIST("EagerExecute", "EagerLocalExecute", "EagerKernelExecute", "FunctionRun")))
        return EVENT_WRAPPER;
    if (str_starts(op.type, "InfeedEnqueue") || str_is(op.type, "MemcpyHToD"))
        return EVENT_COPY;
    if (str_starts_nocase(name, "ExecutorState::Process"))
        return EVENT_EXECUTOR;
    if (str_starts_nocase(name, "IteratorGetNext") || str_starts(op.type, "IteratorGetNext"))
        return EVENT_INPUT;
    if (is_compilation(name))
        return EVENT_COMPILATION;
    if (is_dispatch(name))
        return EVENT_DISPATCH;
    if (op.kind == OP_NAME_TENSORFLOW)
        return EVENT_FRAMEWORK_OP;
    return str_starts(name, "$") ? EVENT_PYTHON_FRAME : EVENT_ANNOTATION;
}

static enum event_role role_on_host(struct str name, enum event_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(named_roles); i++)
        if (str_is(name, named_roles[i].name))
            return named_roles[i].role;
    if (str_starts(name, EAGER_PREFIX))
        return str_contains(name, ": __") ? ROLE_FUNCTION : ROLE_EAGER_OP;
    if (kind == EVENT_DISPATCH)
        return ROLE_DISPATCH;
    return str_ends(name, "Request") ? ROLE_QUEUE_TAKE : ROLE_NONE;
}

/* A prefix and then a capital, as in cuStreamSynchronize. */
static bool is_driver_call(struct str name)
{
    size_t size = 0;
    while (size < name.size && name.data[size] >= 'a' && name.data[size] <= 'z')
        size++;
    for (const char *const *prefix = LIST("cu", "cuda", "hip", "hsa", "ze", "cl"); *prefix;
         prefix++)
        if (str_is(str_head(name, size), *prefix))
            return size < name.size && is_letter(name.data[size]);
    return false;
}

static struct event_class class_on_host(struct str name)
{
    struct op_name op = op_name_parse(name);
    enum event_kind kind = kind_on_host(name, op);
    enum event_role role = role_on_host(name, kind);
    return (struct event_class){
        .kind = kind,
        .role = role,
        .copy = kind == EVENT_COPY ? COPY_HOST_TO_DEVICE : COPY_NONE,
        .thunk_kind = kind_of_hlo_name(name),
        .names_function = str_starts(name, "PjitFunction("),
        .has_op_name = op.kind != OP_NAME_UNKNOWN,
        .is_named_like_marker = starts_with_any(name, LIST("train", "test", "TraceContext")) &&
                                !str_contains(name, "/"),
        /* NVIDIA's tracer names a launch after its kernel, and a copy after its direction. */
        .is_named_like_launch = !is_driver_call(name) || str_contains(name, "Launch"),
        .is_bookkeeping = str_starts(name, "end: ") || str_starts(name, "ThreadpoolListener::") ||
                          role == ROLE_EXECUTOR || role == ROLE_EXECUTOR_DONE ||
                          str_is(name, "MemoryAllocation") || str_is(name, "MemoryDeallocation"),
        .is_thunk_end = str_starts(name, "end: "),
    };
}

bool plane_may_have_markers(const struct xplane *plane, const struct event_class *classes)
{
    const struct event_stats none = {0};
    for (size_t i = 0; i < plane->events.count; i++)
        if (event_marker_level(classes[i], &none) != NO_MARKER)
            return true;
    ARRAY_EACH (stat, &plane->stats)
        if (XSTAT_BIT(stat->type) & STATS_OF_MARKER)
            return true;
    return false;
}

static bool is_xla_collective_kernel(struct str name)
{
    return str_contains(name, "KernelImpl") &&
           (str_contains(name, "AllReduceKernelImpl") || str_contains(name, "AllToAllKernelImpl") ||
            str_contains(name, "MultiGpuBarrierKernelImpl"));
}

/* A library's name starts a word, also in "void ncclKernel" and "_Z10ncclKernel". */
bool is_collective_kernel_name(struct str name)
{
    for (size_t i = 0; i < name.size; i++) {
        struct str rest = str_after(name, i);
        char first = (char)(name.data[i] | 0x20);
        if ((first == 'n' || first == 'r' || first == 'm') && !(i && is_letter(name.data[i - 1])) &&
            (str_starts_nocase(rest, "nccl") || str_starts_nocase(rest, "rccl") ||
             str_starts_nocase(rest, "msccl")))
            return true;
    }
    return is_xla_collective_kernel(name);
}

enum copy_kind gpu_copy_kind(struct str name, const struct event_stats *stats)
{
    if (stat_text(stats, XSTAT_KERNEL_DETAILS).size)
        return COPY_NONE;
    if (stat_has(stats, XSTAT_MEMSET_DETAILS))
        return COPY_MEMSET;
    enum copy_kind kind = copy_kind_of(name, stat_text(stats, XSTAT_MEMCPY_DETAILS));
    return !kind && stat_has(stats, XSTAT_COPIED_BYTES) ? COPY_UNKNOWN_DIRECTION : kind;
}

int64_t gpu_copied_bytes(const struct event_stats *stats)
{
    if (stat_has(stats, XSTAT_COPIED_BYTES))
        return MAX((int64_t)stat_number(stats, XSTAT_COPIED_BYTES, NO_ID), UNKNOWN);
    return copy_bytes(stat_text(stats, stat_has(stats, XSTAT_MEMSET_DETAILS)
                                           ? XSTAT_MEMSET_DETAILS
                                           : XSTAT_MEMCPY_DETAILS));
}

static struct event_class class_on_gpu(struct str name)
{
    enum copy_kind copy = copy_kind_of(name, STR(""));
    return (struct event_class){.kind = copy                              ? EVENT_COPY
                                        : is_collective_kernel_name(name) ? EVENT_COLLECTIVE
                                                                          : EVENT_KERNEL,
                                .copy = copy};
}

bool is_collective_hlo_name(struct str name)
{
    /* This runs for every kernel, so the words are constants that the compiler can compare. */
    return is_first_word(name, "all-reduce") || is_first_word(name, "all-gather") ||
           is_first_word(name, "all-to-all") || is_first_word(name, "reduce-scatter") ||
           is_first_word(name, "ragged-all-to-all") || is_first_word(name, "collective") ||
           is_first_word(name, "async-collective") || is_first_word(name, "cross-replica-sum") ||
           is_first_word(name, "send") || is_first_word(name, "recv");
}

enum event_kind kind_of_hlo_name(struct str name)
{
    if (starts_with_word(name, LIST("while", "conditional", "call")))
        return EVENT_CONTROL_FLOW;
    return is_collective_hlo_name(name) ? EVENT_COLLECTIVE : EVENT_KERNEL;
}

/* A TPU op's full name is its instruction's text: "%name = result opcode(operands), ...". */
struct instruction_text {
    struct str all, result, opcode;
};

static struct instruction_text split_instruction(struct str text)
{
    const char *equals = text.size ? memmem(text.data, text.size, " = ", 3) : NULL;
    struct str rest = equals ? str_after(text, (size_t)(equals - text.data) + 3) : STR("");
    size_t size = 0;
    for (int depth = 0; size < rest.size && (depth || rest.data[size] != ' '); size++)
        depth += (rest.data[size] == '(') - (rest.data[size] == ')');
    struct instruction_text parts = {.all = text, .result = str_head(rest, size)};
    rest = str_after(rest, size + 1);
    str_split(&rest, '(', &parts.opcode);
    return parts;
}

/* Slices of TPUs reach each other through their hosts. Any other handler is a host callback. */
static bool is_host_callback(struct str text)
{
    return str_contains(text, "handler_name") && !str_contains(text, "megascale");
}

static enum event_kind kind_on_tpu(struct str name, struct str category,
                                   struct instruction_text text)
{
    const char *in_host_memory = "S(5)";
    struct str kind = category.size ? category : name;
    if (starts_with_word(kind, LIST("host recv", "host send")) && !is_host_callback(text.all))
        return EVENT_COLLECTIVE;
    if (starts_with_word(kind, LIST("infeed", "host recv")))
        return EVENT_INFEED;
    if (starts_with_word(kind, LIST("outfeed", "host send")))
        return EVENT_OUTFEED;
    if (kind_of_hlo_name(kind) != EVENT_KERNEL)
        return kind_of_hlo_name(kind);
    if (is_collective_hlo_name(text.opcode))
        return EVENT_COLLECTIVE;
    if ((str_ends(text.opcode, "-done") || str_is(text.opcode, "copy")) &&
        str_contains(text.all, in_host_memory))
        return str_contains(text.result, in_host_memory) ? EVENT_OUTFEED : EVENT_INFEED;
    /* An asynchronous wrapper or a fusion is named after the collective in it. */
    return is_collective_hlo_name(name) ? EVENT_COLLECTIVE : EVENT_KERNEL;
}

/* A send or a receive has a done op too, although it is not named as a start. */
static bool starts_transfer(struct str name)
{
    return str_contains(name, "-start") || str_starts(name, "send") || str_starts(name, "recv");
}

struct event_class event_classify_on_tpu(const struct xevent_metadata *metadata,
                                         struct str category)
{
    struct str name = xevent_display_name(metadata);
    struct instruction_text text = split_instruction(metadata->name);
    struct event_class class = {.kind = kind_on_tpu(name, category, text)};
    if (class.kind != EVENT_COLLECTIVE)
        return class;
    if (str_contains(category, "-done") || str_contains(name, "-done") ||
        str_ends(text.opcode, "-done"))
        class.role = ROLE_ASYNC_DONE;
    else if (starts_transfer(category) || starts_transfer(name) || starts_transfer(text.opcode))
        class.role = ROLE_ASYNC_START;
    return class;
}

struct event_class event_class_of(const struct xplane *plane,
                                  const struct xevent_metadata *metadata)
{
    if (plane->kind == XPLANE_HOST)
        return class_on_host(metadata->name);
    if (plane->kind == XPLANE_GPU)
        return class_on_gpu(metadata->name);
    return event_classify_on_tpu(
        metadata, xstats_find(xmetadata_stats(plane, metadata), XSTAT_HLO_CATEGORY).text);
}

struct classifying {
    const struct xplane *plane;
    struct event_class *classes;
};

static int classify_range(void *context, size_t first, size_t end)
{
    const struct classifying *job = context;
    for (size_t i = first; i < end; i++)
        job->classes[i] = event_class_of(job->plane, &job->plane->events.items[i]);
    return 0;
}

struct event_class *event_classes(const struct xplane *plane)
{
    struct classifying job = {.plane = plane,
                              .classes = memory_zeroed(plane->events.count, sizeof *job.classes)};
    if (job.classes && !xplane_cover_events(plane, classify_range, &job))
        return job.classes;
    free(job.classes);
    return NULL;
}

struct str framework_op_of(struct str tf_op)
{
    return str_starts(tf_op, "XlaModule:") || str_is(tf_op, "XlaModule") ? STR("") : tf_op;
}

struct str call_name(struct str event_name)
{
    return str_after(event_name, str_starts(event_name, EAGER_PREFIX) ? strlen(EAGER_PREFIX) : 0);
}

/* A program's name has underscores for all but letters and digits, so only those count. */
static struct str plain_name(struct str name, struct buffer *text)
{
    text->size = 0;
    for (size_t i = 0; i < name.size; i++)
        if (is_letter(name.data[i]) || is_digit(name.data[i]))
            buffer_char(text, name.data[i]);
    return buffer_view(text);
}

/* "PjitFunction(<lambda>)" and "PjitFunction(jit(<lambda>))" give "lambda". */
struct str function_of_call(struct str event_name, struct buffer *text)
{
    return plain_name(str_last_part(event_name, "("), text);
}

/* "jit__lambda(7)" gives "lambda" too. */
struct str function_of_program(struct str program_name, struct buffer *text)
{
    struct str name = program_family(program_name);
    return plain_name(str_after(name, str_starts(name, "jit_") ? strlen("jit_") : 0), text);
}

bool is_dropped_buffers_name(struct str event_name)
{
    return str_is(event_name, "Trace Buffers Dropped");
}
