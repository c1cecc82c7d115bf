#include "xstep/link/meaning.h"

/* clang-format off */
#define NAMED(name, role) {name, XEVENT_CUSTOM + (role)}
/* clang-format on */

const struct xtype_name meaning_event_types[] = {
    NAMED("ThreadpoolListener::StartRegion", ROLE_REGION_START),
    NAMED("ThreadpoolListener::StopRegion", ROLE_REGION_STOP),
    NAMED("ExecutorState::Process", ROLE_EXECUTOR),
    NAMED("ExecutorDoneCallback", ROLE_EXECUTOR_DONE),
    NAMED("RunGraphDone", ROLE_EXECUTOR_DONE),
    NAMED("IteratorGetNextOp::DoCompute", ROLE_GET_NEXT),
    NAMED("IteratorGetNextAsOptionalOp::DoCompute", ROLE_GET_NEXT),
    NAMED("InstantiatedCapturedFunction::Run", ROLE_DATASET_CALL),
    NAMED("InstantiatedCapturedFunction::RunAsync", ROLE_DATASET_CALL),
    NAMED("InstantiatedCapturedFunction::RunInstantiated", ROLE_DATASET_CALL),
    NAMED("InstantiatedCapturedFunction::RunWithBorrowedArgs", ROLE_DATASET_CALL),
    NAMED("FunctionRun", ROLE_FUNCTION),
    NAMED("SessionRun", ROLE_FUNCTION),
    NAMED("RunGraph", ROLE_FUNCTION),
    NAMED("TpuExecuteOp", ROLE_TPU_EXECUTE),
    NAMED("DoEnqueueProgram", ROLE_TPU_ENQUEUE),
    NAMED("CompleteCallbacks", ROLE_TPU_COMPLETE),
    NAMED("EnqueueRequestLocked", ROLE_QUEUE_PUT),
    NAMED("TraceContext", ROLE_TRACE_CONTEXT),
    NAMED("ProcessBatch", ROLE_BATCH),
    NAMED("OrbaxServing::ProcessBatch", ROLE_BATCH),
    NAMED("BatchingSessionRun", ROLE_BATCH_SESSION),
    {0},
};

static struct meaning meaning_on_host(const struct xevent_metadata *metadata, bool has_device)
{
    struct str name = metadata->name;
    struct meaning meaning = {.activity = activity_on_host(name, has_device)};
    if (metadata->type >= XEVENT_CUSTOM)
        meaning.role = (uint8_t)(metadata->type - XEVENT_CUSTOM);
    else if (str_starts(name, EAGER_PREFIX))
        meaning.role = str_contains(name, ": __") ? ROLE_FUNCTION : ROLE_EAGER_OP;
    else if (meaning.activity == ACTIVITY_DISPATCH)
        meaning.role = ROLE_DISPATCH;
    else if (str_ends(name, "Request"))
        meaning.role = ROLE_QUEUE_TAKE;
    meaning.is_named_like_marker = (str_starts(name, "train") || str_starts(name, "test") ||
                                    str_starts(name, "TraceContext")) &&
                                   !str_contains(name, "/");
    return meaning;
}

/* A send or a receive has a done op too, although it is not named as a start. */
static bool starts_transfer(struct str name)
{
    return str_contains(name, "-start") || str_starts(name, "send") || str_starts(name, "recv");
}

struct meaning meaning_on_tpu(const struct xevent_metadata *metadata, struct str category)
{
    struct str name = xevent_display_name(metadata);
    struct meaning meaning = {.activity = activity_on_tpu(name, category)};
    if (meaning.activity != ACTIVITY_TPU_COLLECTIVE)
        return meaning;
    if (str_contains(category, "-done") || str_contains(name, "-done"))
        meaning.role = ROLE_ASYNC_DONE;
    else if (starts_transfer(category) || starts_transfer(name))
        meaning.role = ROLE_ASYNC_START;
    return meaning;
}

struct meaning meaning_of(const struct xplane *plane, const struct xevent_metadata *metadata,
                          bool has_device)
{
    struct meaning meaning = {0};
    if (plane->kind == XPLANE_HOST)
        meaning = meaning_on_host(metadata, has_device);
    else if (plane->kind == XPLANE_GPU)
        meaning.activity = activity_on_gpu(metadata->name, STR(""));
    else
        meaning = meaning_on_tpu(
            metadata, xstats_find(xmetadata_stats(plane, metadata), XSTAT_HLO_CATEGORY).text);
    meaning.name_hash = (uint32_t)hash_bytes(metadata->name);
    return meaning;
}
