#include "xstep/link/activity.h"

#include "common/model/event/launch.h"
#include "common/model/event/op_name.h"

const char *const part_names[PART_COUNT] = {
    "device_compute", "collective",   "device_to_device", "input", "output",
    "launch",         "host_compute", "compile",          "other",
};

const uint8_t part_of[ACTIVITY_COUNT] = {
    [ACTIVITY_NONE] = PART_OTHER,
    [ACTIVITY_CPU_RUN] = PART_OTHER,
    [ACTIVITY_HOST] = PART_HOST_COMPUTE,
    [ACTIVITY_DISPATCH] = PART_HOST_COMPUTE,
    [ACTIVITY_CPU_OP] = PART_HOST_COMPUTE,
    [ACTIVITY_TO_DEVICE] = PART_INPUT,
    [ACTIVITY_LAUNCH] = PART_LAUNCH,
    [ACTIVITY_COMPILE] = PART_COMPILE,
    [ACTIVITY_COLLECTIVE] = PART_COLLECTIVE,
    [ACTIVITY_INPUT_WAIT] = PART_INPUT,
    [ACTIVITY_IN_FLIGHT] = PART_COLLECTIVE,
    [ACTIVITY_CONTROL] = PART_DEVICE_COMPUTE,
    [ACTIVITY_TPU_COLLECTIVE] = PART_COLLECTIVE,
    [ACTIVITY_ON_DEVICE] = PART_DEVICE_TO_DEVICE,
    [ACTIVITY_TO_HOST] = PART_OUTPUT,
    [ACTIVITY_OUTFEED] = PART_OUTPUT,
    [ACTIVITY_COMPUTE] = PART_DEVICE_COMPUTE,
    [ACTIVITY_INFEED] = PART_INPUT,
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

enum activity activity_on_host(struct str name, bool has_device)
{
    struct op_name op = op_name_parse(name);
    if (starts_with_any(
            name, LIST("EagerExecute", "EagerLocalExecute", "EagerKernelExecute", "FunctionRun")))
        return ACTIVITY_NONE;
    if (str_starts(op.type, "InfeedEnqueue") || str_is(op.type, "MemcpyHToD"))
        return ACTIVITY_TO_DEVICE;
    if (str_starts_nocase(name, "ExecutorState::Process"))
        return has_device ? ACTIVITY_LAUNCH : ACTIVITY_CPU_OP;
    if (str_starts_nocase(name, "IteratorGetNext") || str_starts(op.type, "IteratorGetNext"))
        return ACTIVITY_INPUT_WAIT;
    if (is_compilation(name))
        return ACTIVITY_COMPILE;
    if (is_dispatch(name))
        return ACTIVITY_DISPATCH;
    return op.kind == OP_NAME_TENSORFLOW && !has_device ? ACTIVITY_CPU_OP : ACTIVITY_HOST;
}

/* The library's name starts a word, also in "void ncclKernel" and "_Z10ncclKernel". */
static bool is_collective_kernel(struct str name)
{
    for (size_t i = 0; i < name.size; i++) {
        struct str rest = str_after(name, i);
        char first = (char)(name.data[i] | 0x20);
        if ((first == 'n' || first == 'r' || first == 'm') && !(i && is_letter(name.data[i - 1])) &&
            (str_starts_nocase(rest, "nccl") || str_starts_nocase(rest, "rccl") ||
             str_starts_nocase(rest, "msccl")))
            return true;
    }
    return false;
}

enum activity activity_on_gpu(struct str name, struct str copy_details)
{
    switch (copy_kind_of(name, copy_details)) {
    case COPY_NONE:
        return is_collective_kernel(name) ? ACTIVITY_COLLECTIVE : ACTIVITY_COMPUTE;
    case COPY_HOST_TO_DEVICE:
        return ACTIVITY_TO_DEVICE;
    case COPY_DEVICE_TO_HOST:
        return ACTIVITY_TO_HOST;
    case COPY_HOST_TO_HOST:
        return ACTIVITY_HOST;
    default:
        return ACTIVITY_ON_DEVICE;
    }
}

bool is_hlo_collective(struct str name)
{
    /* This runs for every kernel, so the words are constants that the compiler can compare. */
    return is_first_word(name, "all-reduce") || is_first_word(name, "all-gather") ||
           is_first_word(name, "all-to-all") || is_first_word(name, "reduce-scatter") ||
           is_first_word(name, "ragged-all-to-all") || is_first_word(name, "collective") ||
           is_first_word(name, "async-collective") || is_first_word(name, "cross-replica-sum") ||
           is_first_word(name, "send") || is_first_word(name, "recv");
}

enum activity activity_on_tpu(struct str name, struct str category)
{
    struct str kind = category.size ? category : name;
    if (starts_with_word(kind, LIST("infeed", "host recv")))
        return ACTIVITY_INFEED;
    if (starts_with_word(kind, LIST("outfeed", "host send")))
        return ACTIVITY_OUTFEED;
    if (starts_with_word(kind, LIST("while", "conditional", "call")))
        return ACTIVITY_CONTROL;
    return is_hlo_collective(category) || is_hlo_collective(name) ? ACTIVITY_TPU_COLLECTIVE
                                                                  : ACTIVITY_COMPUTE;
}
