/* Checks the framing of a capture or an HLO module on its way into a temporary file. Junk is then
 * refused where it starts, and not after all of it has been decompressed. The readers check the
 * whole file afterwards, so this only looks inside messages that are large. Private to this
 * folder. */
#pragma once

#include "common/bytes/file.h"
#include "common/capture/size_limits.h"

enum message_type {
    MESSAGE_OPAQUE,
    MESSAGE_SPACE,
    MESSAGE_PLANE,
    MESSAGE_LINE,
    MESSAGE_METADATA_ENTRY,
    MESSAGE_HLO_PROTO,
    MESSAGE_HLO_MODULE,
    MESSAGE_HLO_COMPUTATION,
    MESSAGE_FLAT, /* its own fields are checked, but not what they hold */
    MESSAGE_TYPE_COUNT,
};

struct spool_check {
    /* private */
    struct {
        enum message_type type;
        uint64_t end;
    } open[MESSAGE_TYPE_COUNT]; /* the messages around `next_field`, outermost first */
    size_t depth;               /* the index of the innermost */
    uint64_t next_field, seen_bytes;
    struct buffer head; /* the start of a field whose tag and length have not arrived whole */
    struct part_counts counts;
    bool has_plane;
};

/* Makes the spool check all that is written to it, as MESSAGE_SPACE or MESSAGE_HLO_PROTO. */
void spool_check_begin(struct spool_check *check, struct spool *spool, enum message_type type);
void spool_check_end(struct spool_check *check, struct spool *spool);
