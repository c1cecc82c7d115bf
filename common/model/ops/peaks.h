/* The most that a device can do. */
#pragma once

#include "common/capture/event.h"

/* 0 is unknown. */
struct peaks {
    double flops_per_s, bytes_per_s;
};

/* From the stats of a GPU's or TPU's plane. */
struct peaks peaks_of(const struct xplane *plane);
