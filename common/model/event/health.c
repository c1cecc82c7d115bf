#include "common/model/event/health.h"

/* A device has stopped early if a launch comes long after the device's last event. Long is twice
 * the device's longest pause, kept within these shares of the recorded time. The very last launches
 * may still be under way when the profiler stops. */
enum { EARLY_STOP_LEAST_PCT = 5, EARLY_STOP_MOST_PCT = 20 };

/* A launch that only records a graph has no kernel. From this share on, kernels were lost. */
enum { UNANSWERED_PCT = 15 };

/* A kernel may overlap its neighbours on a stream, but not this many. */
enum { IMPOSSIBLE_OUTLASTED = 100 };

static const struct {
    const char *name, *description;
} kinds[] = {
    {"dropped_events", "the profiler dropped events"},
    {"early_stop", "a device's trace stops early"},
    {"empty_device", "no device recorded any work"},
    {"impossible_time", "some times are impossible"},
};

const char *losses_name(unsigned losses)
{
    return losses & LOSS_ALL ? kinds[__builtin_ctz(losses)].name : "no";
}

unsigned losses_parse(struct str text)
{
    unsigned losses = 0;
    text = str_trim(text);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        losses |= (unsigned)str_contains(text, kinds[i].name) << i;
    return losses || !text.size || str_is_nocase(text, "no") ? losses : LOSS_DROPPED_EVENTS;
}

const char *losses_describe(unsigned losses)
{
    return kinds[losses & LOSS_ALL ? __builtin_ctz(losses) : 0].description;
}

void health_free(struct health *health)
{
    ARRAY_FREE(&health->devices);
    ARRAY_FREE(&health->unrecorded);
    arena_free(&health->arena);
}

void health_begin_capture(struct health *health, const struct xcapture *capture)
{
    health_free(health);
    *health = (struct health){.capture = capture,
                              .losses = capture->losses & LOSS_ALL,
                              .device_time = WINDOW_NEVER,
                              .first_launch_ps = INT64_MAX};
    if (capture->session_ns < SPAN_LIMIT_PS / 4000)
        health->session_ps = (int64_t)capture->session_ns * 1000;
    for (size_t i = 0; i < COUNT_OF(health->last_launch_ps); i++)
        health->last_launch_ps[i] = INT64_MIN;
}

bool health_wants_plane(const struct xplane *plane)
{
    return plane->kind == XPLANE_CUSTOM_DEVICE;
}

bool health_wants_line(const struct health *health, const struct xline *line)
{
    return line->kind == XLINE_OTHER && health->device && health->device->dropped_buffers;
}

int health_begin_plane(struct health *health, const struct xplane *plane)
{
    if (!plane->continues || !health->device) {
        if (ARRAY_ADD(&health->devices,
                      (struct device_health){.name = arena_copy(&health->arena, plane->name),
                                             .kind = plane->kind,
                                             .ordinal = plane->ordinal,
                                             .time = WINDOW_NEVER}))
            return -1;
        health->device = &health->devices.items[health->devices.count - 1];
    }
    struct device_health *device = health->device;
    struct xstats stats = xplane_stats(plane);

    for (struct xstat stat; xstats_next(&stats, &stat);) {
        double count = xvalue_real(xstat_value(&stats, &stat), 0);
        if (count > 0 && str_contains(stat.metadata->name, "dropped")) {
            device->drop_stat = arena_copy(&health->arena, stat.metadata->name);
            device->drop_count = count;
        }
    }
    for (size_t i = 0; i < plane->events.count && plane->kind != XPLANE_HOST; i++)
        device->dropped_buffers |= is_dropped_buffers_name(plane->events.items[i].name);
    return memory_check();
}

int health_read_drops(struct health *health, struct xchunk *chunk)
{
    for (struct xevent event; xchunk_next(chunk, &event);)
        if (is_dropped_buffers_name(event.metadata->name) && !event.is_aggregated &&
            ARRAY_ADD(&health->unrecorded, xevent_window(&event)))
            return -1;
    return 0;
}

void health_note_outlasting(struct health *health)
{
    if (health->line.outlasted_count > health->device->outlasted_count) {
        health->device->outlasted_count = health->line.outlasted_count;
        health->device->outlasting = health->line.latest;
    }
    health->line.outlasted_count = 0;
}

void health_end_line(struct health *health)
{
    const struct line_health *line = &health->line;
    struct device_health *device = health->device;
    if (!line->event_count)
        return;
    health_note_outlasting(health);
    device->event_count += line->event_count;
    device->computes |= line->computes;
    health->answered_count += line->answered_count;
    health->highest_answered_id = MAX(health->highest_answered_id, line->highest_id);
    device->time =
        window_around(device->time, (struct window){line->start_ps, line->latest.end_ps});
    if (line->event_count > device->busiest_line_events) {
        device->busiest_line_events = line->event_count;
        device->longest_pause_ps = line->longest_pause_ps;
    }
    health->line = (struct line_health){0};
}

bool device_has_impossible_kernel(const struct device_health *device)
{
    return device->kind == XPLANE_GPU && device->outlasted_count >= IMPOSSIBLE_OUTLASTED;
}

bool health_is_outside_session(const struct health *health, struct window time)
{
    const int64_t least_margin_ps = 10000000000; /* 10 ms */
    int64_t margin_ps = MAX(health->session_ps / 2, least_margin_ps);
    return health->session_ps && time.start_ps <= time.end_ps &&
           (time.start_ps < -margin_ps || time.end_ps > health->session_ps + margin_ps);
}

static bool is_long_after(const struct health *health, const struct device_health *device,
                          int128 last_event_ps, int64_t later_ps, int128 pause_ps)
{
    int128 percent_ps = ((int128)later_ps - health->device_time.start_ps) / 100;
    /* A single event shows a stop only beside several launches. */
    uint64_t least_events = health->launch_count < 4 ? 2 : 1;
    return device->busiest_line_events >= least_events && later_ps > last_event_ps &&
           (int128)later_ps - last_event_ps >
               MIN(MAX(2 * pause_ps, EARLY_STOP_LEAST_PCT * percent_ps),
                   EARLY_STOP_MOST_PCT * percent_ps);
}

bool health_needs_launches(const struct health *health)
{
    bool has_work = false;
    ARRAY_EACH (device, &health->devices) {
        int64_t least_ps = (health->session_ps - MIN(device->time.start_ps, health->session_ps)) /
                           100 * EARLY_STOP_LEAST_PCT;
        if (device->event_count && device->time.end_ps < health->session_ps - least_ps)
            return true;
        has_work |= device->event_count > 0;
    }
    return !has_work || !health->session_ps;
}

/* A launch that names no device counts only if every device has ended before the launch. */
static void find_early_stop(const struct health *health, struct device_health *device)
{
    int64_t own_ps =
        device->ordinal < HEALTH_TARGETS ? health->last_launch_ps[device->ordinal] : INT64_MIN;
    int64_t any_ps = health->last_launch_ps[HEALTH_TARGETS],
            all_end_ps = health->device_time.end_ps;
    /* A TPU that seems to work before its first launch has a clock that is behind the host's. */
    int128 behind_ps = device->kind == XPLANE_TPU
                           ? MAX((int128)health->first_launch_ps - device->time.start_ps, 0)
                           : 0;
    bool misses_own = is_long_after(health, device, device->time.end_ps + behind_ps, own_ps,
                                    device->longest_pause_ps);
    device->last_launch_ps = misses_own ? own_ps : any_ps;
    device->stops_early = misses_own || is_long_after(health, device, all_end_ps + behind_ps,
                                                      any_ps, device->longest_pause_ps);
    device->ends_early = is_long_after(health, device, device->time.end_ps, all_end_ps, INT64_MAX);
}

/* The launches after the last that was answered may have been waiting when the profiler stopped. */
static void find_unanswered(struct health *health)
{
    int128 waiting_count = MAX((int128)health->highest_launch_id - health->highest_answered_id, 0);
    int128 missing_count = (int128)health->launch_count - waiting_count - health->answered_count;
    if (!health->highest_answered_id || missing_count < 3 ||
        missing_count * 100 < (int128)health->launch_count * UNANSWERED_PCT)
        return;
    health->unanswered_count = (uint64_t)missing_count;
    health->losses |= LOSS_DROPPED_EVENTS;
}

uint64_t health_count_workers(const struct health *health)
{
    uint64_t computing = 0, working = 0;
    ARRAY_EACH (device, &health->devices) {
        computing += device->computes;
        working += device->event_count > 0;
    }
    return computing ? computing : working;
}

int health_end_capture(struct health *health)
{
    const struct xcapture *capture = health->capture;
    bool has_device = false, has_work = false;
    ARRAY_EACH (device, &health->devices) {
        health->device_time = window_around(health->device_time, device->time);
        has_device |= xplane_kind_is_device(device->kind);
        has_work |= device->event_count > 0;
    }
    if (has_device && !has_work && !capture->filtered && !capture->window_count)
        health->losses |= LOSS_EMPTY_DEVICE;
    if (!capture->filtered && !capture->window_count)
        find_unanswered(health);
    ARRAY_EACH (device, &health->devices) {
        if (device->drop_count || device->dropped_buffers)
            health->losses |= LOSS_DROPPED_EVENTS;
        if (device_has_impossible_kernel(device) ||
            (device->kind == XPLANE_GPU && health_is_outside_session(health, device->time)))
            health->losses |= LOSS_IMPOSSIBLE_TIME;
        /* A SparseCore only helps now and then, and a filter may have taken the events. */
        if (device->kind != XPLANE_SPARSE_CORE && !capture->filtered)
            find_early_stop(health, device);
        if (!device->stops_early)
            continue;
        health->losses |= LOSS_EARLY_STOP;
        if (ARRAY_ADD(&health->unrecorded, (struct window){device->time.end_ps, SPAN_LIMIT_PS}))
            return -1;
    }
    return 0;
}

bool health_holds(const struct health *health, struct window time)
{
    ARRAY_EACH (lost, &health->unrecorded)
        if (window_overlap_ps(*lost, time))
            return false;
    return xcapture_holds(health->capture, time);
}
