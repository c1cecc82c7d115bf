/* Whether a capture can be believed. Whoever decodes its events tells this about them, so that
 * every report knows what `xspace-cat --check` knows. */
#pragma once

#include "common/model/event/event_class.h"

/* Why data is missing or wrong. Streams store the bits, and rows the names. */
enum loss {
    LOSS_DROPPED_EVENTS = 1,
    LOSS_EARLY_STOP = 2,
    LOSS_EMPTY_DEVICE = 4,
    LOSS_IMPOSSIBLE_TIME = 8,
    LOSS_ALL = 15,
};

/* "no", or the name of the first; and back. Other text is taken for dropped events. */
const char *losses_name(unsigned losses);
unsigned losses_parse(struct str text);

/* A clause that tells of the first of them. */
const char *losses_describe(unsigned losses);

struct device_health {
    struct str name;
    enum xplane_kind kind;
    uint64_t ordinal, event_count;
    bool computes; /* it did more than copy */
    struct window time;

    uint64_t busiest_line_events;
    int64_t longest_pause_ps; /* on that line */

    /* The kernel that outlasts most others on its stream, which runs one at a time. */
    struct window outlasting;
    uint64_t outlasted_count;

    struct str drop_stat; /* a stat of the plane that counts dropped events */
    double drop_count;
    bool dropped_buffers;

    /* Set by health_end_capture(). */
    int64_t last_launch_ps; /* for this device, or INT64_MIN */
    bool stops_early;       /* the host went on giving it work */
    bool ends_early;        /* other devices went on, which may be as it should */
};

struct line_health {
    uint64_t event_count, outlasted_count;
    struct window latest; /* the event that ends last so far */
    int64_t start_ps, longest_pause_ps;
    uint64_t answered_count, last_id, highest_id; /* of launches */
    bool computes;
};

enum { HEALTH_TARGETS = 64 };

/* Zero it before its first capture. */
struct health {
    const struct xcapture *capture;
    unsigned losses;                     /* complete after health_end_capture() */
    ARRAY(struct device_health) devices; /* and any other plane that tells of drops */
    ARRAY(struct window) unrecorded;
    struct window device_time; /* of all devices */
    int64_t session_ps;        /* how long the profiler ran, or 0 */
    uint64_t launch_count;
    uint64_t unanswered_count; /* of launches whose work is missing, if those are too many */

    /* private */
    struct line_health line;
    struct device_health *device;
    uint64_t answered_count, highest_answered_id, highest_launch_id;
    int64_t first_launch_ps;
    int64_t last_launch_ps[HEALTH_TARGETS + 1]; /* by ordinal; the last is for all others */
    struct arena arena;
};

void health_begin_capture(struct health *health, const struct xcapture *capture);
void health_free(struct health *health);

/* Beside the planes of hosts and devices, and their lines of work. */
bool health_wants_plane(const struct xplane *plane);
bool health_wants_line(const struct health *health, const struct xline *line);

MUST_CHECK int health_begin_plane(struct health *health, const struct xplane *plane);
void health_end_line(struct health *health);

/* For a line that is wanted only by health_wants_line(). It adds to `unrecorded`. */
MUST_CHECK int health_read_drops(struct health *health, struct xchunk *chunk);

void health_note_outlasting(struct health *health); /* for health_add_work() */

/* An event on a device's line of work. `id` is its correlation id, or NO_ID. */
HOT void health_add_work(struct health *health, struct window time, uint64_t id, bool is_copy)
{
    struct line_health *line = &health->line;
    line->computes |= !is_copy;
    line->answered_count += id != line->last_id || !line->event_count || id == NO_ID;
    line->last_id = id;
    line->highest_id = id == NO_ID ? line->highest_id : MAX(line->highest_id, id);
    if (unlikely(!line->event_count++)) {
        line->start_ps = time.start_ps;
        line->latest = time;
    } else if (likely(time.end_ps >= line->latest.end_ps)) {
        if (unlikely(line->outlasted_count))
            health_note_outlasting(health);
        line->longest_pause_ps = MAX(line->longest_pause_ps, time.start_ps - line->latest.end_ps);
        line->latest = time;
    } else {
        line->outlasted_count += time.start_ps >= line->latest.start_ps;
    }
    line->start_ps = MIN(line->start_ps, time.start_ps);
}

/* Likewise, but one that is a total and has no place in time. */
static inline void health_add_total(struct health *health)
{
    health->device->event_count++;
    health->device->computes = true;
}

/* False if the devices so far have worked until the session ended, and so none has stopped early.
 */
bool health_needs_launches(const struct health *health);

/* An event for which event_starts_device_work() holds, with its event_target(). */
HOT void health_add_launch(struct health *health, int64_t start_ps, uint64_t target, uint64_t id)
{
    health->launch_count += id != NO_ID;
    health->highest_launch_id =
        id == NO_ID ? health->highest_launch_id : MAX(health->highest_launch_id, id);
    int64_t *last_ps = &health->last_launch_ps[MIN(target, HEALTH_TARGETS)];
    *last_ps = MAX(*last_ps, start_ps);
    health->first_launch_ps = MIN(health->first_launch_ps, start_ps);
}

MUST_CHECK int health_end_capture(struct health *health);

/* The devices that computed or, if none did, those that copied. */
uint64_t health_count_workers(const struct health *health);

bool device_has_impossible_kernel(const struct device_health *device);

/* Whether the time lies so far outside of the profiler's session that no clock's drift explains it.
 */
bool health_is_outside_session(const struct health *health, struct window time);

/* Whether all of the time was recorded, and no selection has taken any of it away. */
bool health_holds(const struct health *health, struct window time);
