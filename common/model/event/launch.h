/* What GPU profilers write about a kernel's launch and about a copy, in all of their forms. */
#pragma once

#include "common/bytes/dict.h"

enum { UNKNOWN = -1 };

/* It has no padding, so that its bytes can be a key. */
struct launch {
    interned grid, block;                                         /* "x,y,z" */
    int64_t registers, static_shared_bytes, dynamic_shared_bytes; /* or UNKNOWN */
};

/* `occupancy_pct` becomes 0 if it is not known. */
struct launch launch_parse(struct dict *names, struct str kernel_details, double *occupancy_pct);

/* Its bytes, stored once; NULL if nothing of it is known. */
interned launch_intern(struct dict *names, struct launch launch);

/* The size in memcpy_details or memset_details, or UNKNOWN. */
int64_t copy_bytes(struct str details);

enum copy_kind {
    COPY_NONE,
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_DEVICE_TO_DEVICE,
    COPY_HOST_TO_HOST,
    COPY_UNKNOWN_DIRECTION,
    COPY_MEMSET,
};

/* By the event's name in any vendor's spelling, else by memcpy_details, which may be empty. */
enum copy_kind copy_kind_of(struct str name, struct str memcpy_details);

/* "MemcpyH2D", "Memset", ... */
const char *copy_kind_name(enum copy_kind kind);
