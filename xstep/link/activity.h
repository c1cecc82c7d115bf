/* Which part of a step an event counts for, and which event wins where several overlap. */
#pragma once

#include "common/model/event/event_class.h"

enum part {
    PART_DEVICE_COMPUTE,
    PART_COLLECTIVE,
    PART_DEVICE_TO_DEVICE,
    PART_INPUT,
    PART_OUTPUT,
    PART_LAUNCH,
    PART_HOST_COMPUTE,
    PART_COMPILE,
    PART_OTHER,
    PART_COUNT,
};

/* An instant goes to the last of these that is under way, in a step's parts and in its verdict. */
enum activity {
    ACTIVITY_NONE,
    ACTIVITY_HOST,
    ACTIVITY_DISPATCH, /* a call into the runtime */
    ACTIVITY_LAUNCH,
    ACTIVITY_CPU_OP, /* TensorFlow's ops, where there is no device */
    ACTIVITY_COMPILE,
    ACTIVITY_TO_DEVICE,
    ACTIVITY_INPUT_WAIT,
    ACTIVITY_TO_HOST,
    ACTIVITY_CPU_RUN,   /* from a program's first thunk to its last; not an event */
    ACTIVITY_IN_FLIGHT, /* from a TPU collective's start op to its done op */
    ACTIVITY_CONTROL,   /* an op that contains others, such as a loop */
    ACTIVITY_COLLECTIVE,
    ACTIVITY_ON_DEVICE, /* a copy or memset */
    ACTIVITY_COMPUTE,
    ACTIVITY_OUTFEED,
    ACTIVITY_INFEED,
    ACTIVITY_COUNT,
};

extern const char *const part_names[PART_COUNT];
extern const uint8_t part_of[ACTIVITY_COUNT];

/* A CPU's programs rank as a device's work, but it is the host that computes them. */
static inline enum part part_shown(enum part part, bool has_device)
{
    return part == PART_DEVICE_COMPUTE && !has_device ? PART_HOST_COMPUTE : part;
}

HOT enum activity activity_of(struct event_class class, bool is_on_lone_host)
{
    static const uint8_t of_copy[] = {
        [COPY_HOST_TO_DEVICE] = ACTIVITY_TO_DEVICE,    [COPY_DEVICE_TO_HOST] = ACTIVITY_TO_HOST,
        [COPY_DEVICE_TO_DEVICE] = ACTIVITY_ON_DEVICE,  [COPY_HOST_TO_HOST] = ACTIVITY_HOST,
        [COPY_UNKNOWN_DIRECTION] = ACTIVITY_ON_DEVICE, [COPY_MEMSET] = ACTIVITY_ON_DEVICE,
    };
    /* The second is for a host without a device. */
    static const uint8_t of_kind[EVENT_KIND_COUNT][2] = {
        [EVENT_ANNOTATION] = {ACTIVITY_HOST, ACTIVITY_HOST},
        [EVENT_PYTHON_FRAME] = {ACTIVITY_HOST, ACTIVITY_HOST},
        [EVENT_FRAMEWORK_OP] = {ACTIVITY_HOST, ACTIVITY_CPU_OP},
        [EVENT_EXECUTOR] = {ACTIVITY_LAUNCH, ACTIVITY_CPU_OP},
        [EVENT_THUNK] = {ACTIVITY_HOST},
        [EVENT_DISPATCH] = {ACTIVITY_DISPATCH, ACTIVITY_DISPATCH},
        [EVENT_LAUNCH] = {ACTIVITY_LAUNCH, ACTIVITY_HOST},
        [EVENT_COMPILATION] = {ACTIVITY_COMPILE, ACTIVITY_COMPILE},
        [EVENT_INPUT] = {ACTIVITY_INPUT_WAIT, ACTIVITY_INPUT_WAIT},
        [EVENT_KERNEL] = {ACTIVITY_COMPUTE},
        [EVENT_COLLECTIVE] = {ACTIVITY_COLLECTIVE},
        [EVENT_CONTROL_FLOW] = {ACTIVITY_CONTROL},
        [EVENT_INFEED] = {ACTIVITY_INFEED},
        [EVENT_OUTFEED] = {ACTIVITY_OUTFEED},
    };
    if (class.kind == EVENT_THUNK && is_on_lone_host) /* the CPU is the device */
        return of_kind[class.thunk_kind][0];
    return class.kind == EVENT_COPY ? of_copy[class.copy] : of_kind[class.kind][is_on_lone_host];
}
