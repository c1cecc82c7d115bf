#include "common/capture/schema.h"

#include <stdlib.h>

/* In bytewise order. */
static const struct stat_name {
    const char *name;
    enum xstat_type type;
} stat_names[] = {
    {"Memory transfered bytes", XSTAT_COPIED_BYTES}, /* as Intel spells it */
    {"_a", XSTAT_ASYNC},
    {"_c", XSTAT_CONSUMER},
    {"_ct", XSTAT_CONSUMER_TYPE},
    {"_ipl_stage_name", XSTAT_INPUT_STAGE},
    {"_p", XSTAT_PRODUCER},
    {"_pid", XSTAT_CONSUMER_PROCESS},
    {"_pt", XSTAT_PRODUCER_TYPE},
    {"_r", XSTAT_ROOT},
    {"bytes_accessed", XSTAT_BYTES_ACCESSED},
    {"core_type", XSTAT_CORE_TYPE},
    {"correlation_id", XSTAT_CORRELATION_ID},
    {"deduplicated_name", XSTAT_DEDUPLICATED_NAME},
    {"device_duration_ps", XSTAT_DEVICE_DURATION_PS},
    {"device_id", XSTAT_DEVICE_ID},
    {"device_offset_ps", XSTAT_DEVICE_OFFSET_PS},
    {"device_ordinal", XSTAT_DEVICE_ORDINAL},
    {"equation", XSTAT_EQUATION},
    {"flops", XSTAT_FLOPS},
    {"function_step_id", XSTAT_FUNCTION_ID},
    {"graph_type", XSTAT_GRAPH_TYPE},
    {"group_id", XSTAT_GROUP_ID},
    {"hlo_category", XSTAT_HLO_CATEGORY},
    {"hlo_module", XSTAT_HLO_MODULE},
    {"hlo_op", XSTAT_HLO_OP},
    {"id", XSTAT_ID},
    {"iter_num", XSTAT_ITERATION},
    {"kernel_details", XSTAT_KERNEL_DETAILS},
    {"level 0", XSTAT_TF_OP}, /* its name until TensorFlow 2.4 */
    {"memcpy_details", XSTAT_MEMCPY_DETAILS},
    {"memory_access_breakdown", XSTAT_MEMORY_ACCESS_BREAKDOWN},
    {"memset_details", XSTAT_MEMSET_DETAILS},
    {"min_duration_ps", XSTAT_MIN_DURATION_PS},
    {"name", XSTAT_NAME},
    {"process_id", XSTAT_PROCESS},
    {"profile_start_time", XSTAT_PROFILE_START_TIME},
    {"profile_stop_time", XSTAT_PROFILE_STOP_TIME},
    {"program_id", XSTAT_PROGRAM_ID},
    {"queue_addr", XSTAT_QUEUE_ADDRESS},
    {"queue_id", XSTAT_QUEUE},
    {"request_id", XSTAT_REQUEST},
    {"run_id", XSTAT_RUN_ID},
    {"self_duration_ps", XSTAT_SELF_DURATION_PS},
    {"source", XSTAT_SOURCE},
    {"step_name", XSTAT_STEP_NAME},
    {"step_num", XSTAT_STEP_NUM},
    {"tf_op", XSTAT_TF_OP},
    {"total_profile_duration_ps", XSTAT_TOTAL_PROFILE_DURATION_PS},
};

static int compare_stat_name(const void *name, const void *entry)
{
    return str_compare(*(const struct str *)name,
                       str_from(((const struct stat_name *)entry)->name));
}

enum xstat_type xstat_type_of(struct str name)
{
    const struct stat_name *found =
        bsearch(&name, stat_names, COUNT_OF(stat_names), sizeof *stat_names, compare_stat_name);
    return found ? found->type : XSTAT_UNKNOWN;
}

/* A plugin's device is named by its type and a number, and has queues as a GPU has streams. */
static bool is_plugin_device(struct str device)
{
    struct str type, number = str_after(device, strlen("/device:"));
    return str_starts(device, "/device:") && str_split(&number, ':', &type) &&
           str_to_u64(number, &(uint64_t){0}) && !str_starts(type, "TPU") && !str_is(type, "CPU");
}

enum xplane_kind xplane_kind_of(struct str name, uint64_t *ordinal)
{
    struct str rest = name, device;
    str_split(&rest, ' ', &device);
    bool is_whole = !rest.size || str_starts(rest, "["); /* a subprocess adds " [pid]" */
    *ordinal = 0;
    str_to_u64(str_last_part(device, ":"), ordinal);

    if (str_is(device, "/host:CPU") && is_whole)
        return XPLANE_HOST;
    if (str_is(name, "/host:metadata"))
        return XPLANE_METADATA;
    if (str_starts(name, "/device:GPU:") || is_plugin_device(device))
        return XPLANE_GPU;
    if (str_starts(name, "/device:TPU:") && (is_whole || str_contains(rest, "SparseCore")))
        return is_whole ? XPLANE_TPU : XPLANE_SPARSE_CORE;
    if (str_starts(name, "/device:") || str_starts(name, "/custom:") || str_starts(name, "#Chip"))
        return XPLANE_CUSTOM_DEVICE;
    return XPLANE_OTHER;
}

static enum xline_kind gpu_line_kind(int64_t id, struct str name)
{
    enum { DERIVED_STEPS = 0, DERIVED_MODULES = 4, DERIVED_COUNT = 1024 };
    uint32_t derived = (uint32_t)id - 0xdeadbeef;
    if (derived < DERIVED_COUNT && (id == (int32_t)id || id == (uint32_t)id))
        return derived == DERIVED_STEPS     ? XLINE_STEPS
               : derived == DERIVED_MODULES ? XLINE_MODULES
                                            : XLINE_OTHER;
    /* Intel's plugin puts the host's calls on the device's plane. */
    return str_is(name, "_counters_") || str_starts(name, "Host Runtime Call") ? XLINE_OTHER
                                                                               : XLINE_WORK;
}

enum xline_kind xline_kind_of(enum xplane_kind plane, int64_t id, struct str name)
{
    if (plane == XPLANE_HOST)
        return XLINE_WORK;
    if (plane == XPLANE_GPU)
        return gpu_line_kind(id, name);
    if (plane != XPLANE_TPU && plane != XPLANE_SPARSE_CORE)
        return XLINE_OTHER;
    if (str_is(name, "XLA Ops") || str_is(name, "Sparse Core Ops"))
        return XLINE_WORK;
    if (str_is(name, "Steps") || str_is(name, "Sparse Core Steps"))
        return XLINE_STEPS;
    if (str_is(name, "XLA Modules") || str_is(name, "Sparse Core Modules"))
        return XLINE_MODULES;
    return XLINE_OTHER;
}
