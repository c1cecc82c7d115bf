/* What an event is busy with, and which part of a step that counts for. */
#pragma once

#include "common/capture/event.h"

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

/* An instant goes to the last of these that is under way. */
enum activity {
    ACTIVITY_NONE,
    ACTIVITY_CPU_RUN, /* from a program's first thunk to its last; no event, and in no part */
    ACTIVITY_HOST,
    ACTIVITY_DISPATCH, /* a call into the runtime */
    ACTIVITY_CPU_OP,   /* TensorFlow's ops, where there is no device */
    ACTIVITY_TO_DEVICE,
    ACTIVITY_LAUNCH,
    ACTIVITY_COMPILE,
    ACTIVITY_COLLECTIVE,
    ACTIVITY_INPUT_WAIT,
    ACTIVITY_IN_FLIGHT,      /* from a TPU collective's start op to its done op */
    ACTIVITY_CONTROL,        /* a TPU op that contains others, such as a loop */
    ACTIVITY_TPU_COLLECTIVE, /* it holds the core, so no wait of the host hides it */
    ACTIVITY_ON_DEVICE,      /* a copy or memset */
    ACTIVITY_TO_HOST,
    ACTIVITY_OUTFEED,
    ACTIVITY_COMPUTE,
    ACTIVITY_INFEED,
    ACTIVITY_COUNT,
};

extern const char *const part_names[PART_COUNT];
extern const uint8_t part_of[ACTIVITY_COUNT];

enum activity activity_on_host(struct str name, bool has_device);

/* `copy_details` is memcpy_details, or empty. */
enum activity activity_on_gpu(struct str name, struct str copy_details);

enum activity activity_on_tpu(struct str name, struct str category);

/* Whether an HLO instruction's name or category is that of a collective. */
bool is_hlo_collective(struct str name);
