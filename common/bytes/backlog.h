/* Items of one size that wait, in bounded memory, until their reader knows what to do with them. */
#pragma once

#include "common/bytes/file.h"

/* Zeroed means empty. */
struct backlog {
    struct buffer latest;
    struct spool earlier;
};

MUST_CHECK int backlog_add(struct backlog *backlog, struct str item);

/* Passes each item on, in order, and leaves the backlog empty. */
MUST_CHECK int backlog_drain(struct backlog *backlog, size_t item_bytes,
                             int (*take)(void *context, const void *item), void *context);
void backlog_free(struct backlog *backlog);
