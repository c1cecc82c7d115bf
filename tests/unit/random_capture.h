/* Seeded captures that use every field, with sparse ids and names of any bytes and length. */
#pragma once

#include "common/bytes/buffer.h"

enum { MAX_IDS = 12 };

struct generator {
    uint64_t seed;
    bool shuffles; /* fields come in any order, with unknown ones among them */
    size_t most_events;
    int64_t ids[MAX_IDS];
};

/* Some of its events and stats are named "mine". */
void generate_capture(struct generator *g, struct buffer *out);
