/* Joins the pieces of one plane, each of which has ids of its own. XProf reads only the first plane
 * of a name, and finds a stat by one id, so equal names get equal ids. */
#pragma once

#include "common/capture/event.h"

/* Zeroed means empty. */
struct plane_merger {
    struct buffer message; /* the joined plane, without its lines */

    /* private */
    struct dict event_ids, stat_ids, own_stats;
    uint64_t *new_event_ids, *new_stat_ids; /* for each metadata of the current piece */
};

MUST_CHECK int plane_merger_add(struct plane_merger *merger, const struct xplane *piece);

/* Writes the chunk's events with their new ids to its output. Safe from many threads. */
void plane_merger_renumber(const struct plane_merger *merger, struct xchunk *chunk);

void plane_merger_clear(struct plane_merger *merger);

/* An entry of a plane's stat_metadata. */
void put_stat_name(struct buffer *out, uint64_t id, struct str name);
