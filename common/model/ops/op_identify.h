/* Works out which op an event is, from its stats and those of its metadata. */
#pragma once

#include "common/model/event/event_class.h"
#include "common/model/ops/collector.h"

/* Where the events of one plane ran, and where their ops go. */
struct op_context {
    const struct collector_options *options;
    struct op_profile *profile;
    struct programs *programs;
    const struct xplane *plane;
    interned host;
    struct device_info *device;
    struct dict *launches; /* starts zeroed; remembers what each kernel_details text means */
};

/* Of one execution. Each may be UNKNOWN. */
struct recorded_costs {
    int64_t flops, bytes, memory_bytes;
};

struct op_identity {
    struct op *op;          /* NULL if the options leave such events out */
    struct op_table *table; /* that holds the op */
    struct recorded_costs costs;
    bool uses_tensor_core, is_copy;
};

MUST_CHECK int op_identify(const struct op_context *context, const struct xevent *event,
                           struct op_identity *identity);
