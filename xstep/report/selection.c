#include "xstep/report/selection.h"

/* Ordered and disjoint, once it is settled. */
struct chosen_times {
    ARRAY(struct window) windows;
};

struct chosen {
    uint64_t step_count, cut_steps_milli, event_count;
    unsigned losses;
    struct chosen_times times;
    struct dict tpu_times; /* of struct chosen_times, by plane name: the chosen frames */
    struct dict chunks;    /* as in the trace */
    uint8_t *events;       /* a bit for each */
};

int step_ranges_parse(step_ranges *ranges, const char *text)
{
    struct str list = str_from(text);
    for (struct str item; str_split(&list, ',', &item);) {
        struct step_range range = {.first = 0, .last = UINT64_MAX};
        struct str first, last = item;
        str_split(&last, '-', &first);
        if (!str_to_u64(first, &range.first) ||
            ((last.size || !last.data) && !str_to_u64(last.data ? last : first, &range.last)) ||
            range.last < range.first)
            return fail_usage(
                "--select: '%.*s' is no step or range of steps, such as 5, 5-20 or 5-",
                STR_ARG(item));
        if (ARRAY_ADD(ranges, range))
            return -1;
    }
    return 0;
}

static int compare_windows(const void *first, const void *second)
{
    return COMPARE(((const struct window *)first)->start_ps,
                   ((const struct window *)second)->start_ps);
}

static void settle(struct chosen_times *times)
{
    struct window *windows = times->windows.items;
    size_t kept = 0;
    ARRAY_SORT(&times->windows, compare_windows);
    for (size_t i = 0; i < times->windows.count; i++) {
        if (kept && windows[i].start_ps <= windows[kept - 1].end_ps)
            windows[kept - 1] = window_around(windows[kept - 1], windows[i]);
        else
            windows[kept++] = windows[i];
    }
    times->windows.count = kept;
}

static bool is_selected(const struct steps *steps, uint32_t label)
{
    return label && steps->all.items[label - 1].is_selected;
}

/* The pause between two chosen steps is idle time of theirs, unless other work ran in it. */
static int note_steps(struct chosen *chosen, const struct steps *steps)
{
    ARRAY_EACH (step, &steps->all) {
        struct window time = step->time;
        if (!step->is_selected)
            continue;
        if (step->adjoins_next && step + 1 < steps->all.items + steps->all.count &&
            step[1].is_selected)
            time.end_ps = MAX(time.end_ps, step[1].time.start_ps);
        if (ARRAY_ADD(&chosen->times.windows, time) ||
            (step->work.kind == WORK_THUNKS && ARRAY_ADD(&chosen->times.windows, step->work.time)))
            return -1;
        chosen->step_count++;
        chosen->cut_steps_milli += (uint64_t)(MILLI - step->covered_milli);
    }
    settle(&chosen->times);
    return 0;
}

static int note_frames(struct chosen *chosen, const struct traced_device *device,
                       const struct steps *steps)
{
    struct chosen_times *times = dict_put(&chosen->tpu_times, text_of(device->name), NULL);
    if (!times)
        return -1;
    ARRAY_EACH (frame, device->frames)
        if (is_selected(steps, frame->label) && ARRAY_ADD(&times->windows, frame->recorded_time))
            return -1;
    settle(times);
    return 0;
}

int selection_note(struct step_selection *selection, struct trace *trace, const struct steps *steps)
{
    struct chosen *chosen = ARRAY_PUSH(&selection->captures);
    if (!chosen || note_steps(chosen, steps))
        return -1;
    if (!chosen->step_count)
        return 0;
    chosen->losses = trace->health.losses;
    chosen->chunks = trace->chunks;
    trace->chunks = DICT(uint64_t);
    chosen->tpu_times = DICT(struct chosen_times);
    ARRAY_EACH (device, &trace->devices)
        if (device->name && device->kind != XPLANE_GPU && note_frames(chosen, device, steps))
            return -1;
    if (!(chosen->events = memory_zeroed(trace->event_count / 8 + 1, 1)))
        return -1;
    ARRAY_EACH (run, &trace->owners)
        if (is_selected(steps, graph_label(&trace->graph, run->node)))
            for (uint64_t event = run->first; event < run->first + run->count; event++)
                chosen->events[event / 8] |= 1 << event % 8;
    chosen->event_count = trace->event_count;
    return 0;
}

static int select_capture(void *context, struct xcapture *capture, struct arena *arena)
{
    struct step_selection *selection = context;
    if (selection->next_capture == selection->captures.count)
        return fail("the input changed while it was read; try again");
    const struct chosen *chosen = selection->capture =
        &selection->captures.items[selection->next_capture++];
    capture->selected_steps = chosen->step_count;
    capture->cut_steps_milli = chosen->cut_steps_milli;
    capture->losses = chosen->losses;
    return chosen->step_count ? xcapture_narrow(capture, chosen->times.windows.items,
                                                chosen->times.windows.count, arena)
                              : XVISIT_SKIP;
}

static int select_plane(void *context, const struct xplane *plane)
{
    struct step_selection *selection = context;
    selection->plane_times = dict_find(&selection->capture->tpu_times, plane->name);
    return 0;
}

/* Lines that have no links, such as a TPU's or those that restate a GPU's, go by time. */
static bool select_event(void *context, const struct xevent *event)
{
    const struct step_selection *selection = context;
    const struct chosen *chosen = selection->capture;
    struct chunk_key key = chunk_key(event->chunk);
    const uint64_t *first = selection->plane_times ? NULL : dict_find(&chosen->chunks, STR_OF(key));
    if (first) {
        uint64_t number = *first + event->chunk->event_count - 1;
        return number < chosen->event_count && chosen->events[number / 8] >> number % 8 & 1;
    }
    const struct chosen_times *times =
        selection->plane_times ? selection->plane_times : &chosen->times;
    struct window time = xevent_window(event);
    time.end_ps = MIN(time.end_ps, time.start_ps + 1);
    return !event->is_aggregated && windows_hold(times->windows.items, times->windows.count, time);
}

struct xfilter selection_filter(struct step_selection *selection)
{
    return (struct xfilter){.context = selection,
                            .capture = select_capture,
                            .plane_begin = select_plane,
                            .event = select_event};
}

void selection_free(struct step_selection *selection)
{
    ARRAY_EACH (chosen, &selection->captures) {
        DICT_EACH (struct chosen_times, times, &chosen->tpu_times)
            ARRAY_FREE(&times->windows);
        ARRAY_FREE(&chosen->times.windows);
        dict_free(&chosen->tpu_times);
        dict_free(&chosen->chunks);
        free(chosen->events);
    }
    ARRAY_FREE(&selection->captures);
}
