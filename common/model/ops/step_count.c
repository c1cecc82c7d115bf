#include "common/model/ops/step_count.h"

struct counting {
    struct step_tally *tally;
    const struct health *health;
    ARRAY(struct step_size) steps; /* those of the way that is being tried */
    bool unrecorded_follow;
};

/* A failure is left to memory_check(). */
static void add_step(struct counting *counting, struct step_size step)
{
    step.is_cut = (step.op_count && !health_holds(counting->health, step.time)) ||
                  (step.has_marker && !health_holds(counting->health, step.marker));
    counting->unrecorded_follow = false;
    struct step_size *added = ARRAY_PUSH(&counting->steps);
    if (added)
        *added = step;
}

static void add_if_recorded(struct counting *counting, struct step_size step)
{
    if (step.op_count)
        add_step(counting, step);
    else
        counting->unrecorded_follow = true;
}

/* Counts the steps that were added, and forgets them. `edge_ps` is work of steps whose marks the
 * capture missed. */
static int128 covered_milli(struct counting *counting, int128 edge_ps)
{
    struct step_size *steps = counting->steps.items;
    size_t count = counting->steps.count;
    steps_mark_edges(steps, count, counting->unrecorded_follow);
    int128 mean_ps = steps_mean_work_ps(steps, count);
    int128 sum_milli = mean_ps && edge_ps > 0 ? (edge_ps * MILLI + mean_ps / 2) / mean_ps : 0;
    for (size_t i = 0; i < count; i++)
        sum_milli += step_covered_milli(&steps[i], mean_ps);
    counting->steps.count = 0;
    return sum_milli;
}

static int128 edge_work_ps(const struct step_tally *tally, bool has_end)
{
    int128 sum_ps = 0;
    ARRAY_EACH (kernel, &tally->kernels)
        sum_ps += kernel->is_in_step ? kernel->before_ps + (has_end ? kernel->after_ps : 0) : 0;
    return sum_ps;
}

static int compare_pointed(const void *first, const void *second)
{
    return tallied_step_compare(*(void *const *)first, *(void *const *)second);
}

static int128 count_groups(struct counting *counting)
{
    struct dict *groups = &counting->tally->groups;
    bool any_announced = false;
    ARRAY_SORT(&groups->values, compare_pointed);
    DICT_EACH (const struct tallied_step, group, groups)
        any_announced |= group->is_announced;
    DICT_EACH (const struct tallied_step, group, groups)
        if (group->is_announced == any_announced)
            add_if_recorded(counting, group->size);
    return covered_milli(counting, edge_work_ps(counting->tally, true));
}

static bool is_chosen(const struct step_tally *tally, const struct host_mark *mark,
                      uint64_t function)
{
    return mark->function == function &&
           (!mark->is_dispatch || mark->executes || !tally->has_executing_calls);
}

/* Counts the calls of `function` or, if that is 0, the markers. Where most work is launched between
 * the marks, other threads launch that work. */
static int128 count_launching_marks(struct counting *counting, uint64_t function)
{
    const mark_list *marks = step_tally_marks(counting->tally);
    int128 within_ps = 0, between_ps = 0;
    if (!marks->count)
        return 0;
    ARRAY_EACH (mark, marks) {
        within_ps += mark->within.work_ps;
        between_ps += mark + 1 < marks->items + marks->count ? mark->after.work_ps : 0;
    }
    bool launches_late = within_ps < between_ps && (!within_ps || function);
    ARRAY_EACH (mark, marks) {
        struct step_size step = mark->within;
        if (launches_late)
            step_add_ops(&step, &mark->after);
        step.has_marker = !function;
        step.marker = mark->time;
        /* A call that only copied has not run its program. */
        if (is_chosen(counting->tally, mark, function) &&
            (step.work_ps || !function || !step.op_count))
            add_if_recorded(counting, step);
    }
    /* What usually lies between two marks is no sign of a further step. */
    int128 usual_ps = launches_late ? 0 : between_ps / MAX(marks->count - 1, 1);
    return covered_milli(counting, edge_work_ps(counting->tally, !launches_late) - usual_ps);
}

/* Counts marks whose work is not known. A mark that a selection has cut counts for the selected
 * share. */
static int128 count_marks(const struct counting *counting, const mark_list *marks,
                          uint64_t function)
{
    const struct xcapture *capture = counting->health->capture;
    int128 sum_milli = 0;
    ARRAY_EACH (mark, marks) {
        int128 length_ps = window_length_ps(mark->time), kept_ps = 0;
        if (!is_chosen(counting->tally, mark, function))
            continue;
        for (size_t i = 0; i < capture->window_count; i++)
            kept_ps += window_overlap_ps(capture->windows[i], mark->time);
        sum_milli += capture->window_count && length_ps ? kept_ps * MILLI / length_ps : MILLI;
    }
    return sum_milli;
}

/* The mean of the cores that have any such frame. */
static int128 count_frames(struct counting *counting, const uint64_t *family)
{
    int128 sum_milli = 0, core_count = 0;
    ARRAY_EACH (tpu, &counting->tally->tpus) {
        const struct frame_tally *line = family ? &tpu->modules : &tpu->steps;
        bool has_ops = false;
        ARRAY_EACH (frame, &line->frames)
            has_ops |= frame->size.op_count > 0;
        ARRAY_EACH (frame, &line->frames)
            if ((!family || frame->family == *family) && (frame->size.op_count || !has_ops))
                add_step(counting, frame->size);
        core_count += counting->steps.count > 0;
        sum_milli += covered_milli(counting, line->edge_ps);
    }
    return sum_milli / MAX(core_count, 1);
}

static int128 count_cpu_runs(struct counting *counting, uint64_t family)
{
    struct window marked = WINDOW_NEVER;
    ARRAY_EACH (marker, &counting->tally->markers)
        marked = window_around(marked, marker->time);
    ARRAY_SORT(&counting->tally->cpu_runs.values, compare_pointed);
    DICT_EACH (struct tallied_step, run, &counting->tally->cpu_runs) {
        run->size.has_marker = window_contains(marked, run->size.time);
        run->size.marker = run->size.time;
        if (run->family == family)
            add_step(counting, run->size);
    }
    return covered_milli(counting, 0);
}

static int128 count_program_runs(struct counting *counting, struct str name, uint64_t function)
{
    const struct xcapture *capture = counting->health->capture;
    uint64_t family = hash_bytes(name);
    if (capture->has_gpu)
        return counting->tally->markers.count ? 0 : count_launching_marks(counting, function);
    return capture->has_tpu ? count_frames(counting, &family) : count_cpu_runs(counting, family);
}

/* Programs run on after their markers, so the runs that were recorded tell how many steps were. */
static int128 count_by_runs(const struct counting *counting, uint64_t function, int128 runs_milli)
{
    const struct step_tally *tally = counting->tally;
    int128 marker_count = tally->markers.count, call_count = 0;
    size_t next = 0;
    ARRAY_EACH (call, &tally->calls) {
        while (next < tally->markers.count &&
               tally->markers.items[next].time.end_ps < call->time.end_ps)
            next++;
        call_count += next < tally->markers.count && is_chosen(tally, call, function) &&
                      window_contains(tally->markers.items[next].time, call->time);
    }
    if (call_count && runs_milli)
        return runs_milli * marker_count / call_count;
    int128 runs_per_step = (runs_milli / marker_count + MILLI / 2) / MILLI;
    return runs_per_step ? runs_milli / runs_per_step : count_marks(counting, &tally->markers, 0);
}

/* On one thread a marker may begin an instant before the last one ends. */
static bool markers_overlap(const mark_list *markers)
{
    for (const struct host_mark *later = markers->items + 1;
         later < markers->items + markers->count; later++)
        if (window_overlap_ps(later[-1].time, later->time) >
            (later[-1].thread == later->thread ? window_length_ps(later->time) / 2 : 0))
            return true;
    return false;
}

static int128 count_markers(struct counting *counting, uint64_t function, int128 runs_milli)
{
    const struct xcapture *capture = counting->health->capture;
    const struct step_tally *tally = counting->tally;
    if (!tally->markers.count || (capture->has_tpu && !tally->has_linked_tpu))
        return 0;
    /* Requests that are served side by side have their work mixed. */
    if (markers_overlap(&tally->markers))
        return count_marks(counting, &tally->markers, 0);
    return capture->has_gpu ? count_launching_marks(counting, 0)
                            : count_by_runs(counting, function, runs_milli);
}

/* The TensorFlow function that took the most time, among those that were called repeatedly. */
static int128 count_function_calls(struct counting *counting)
{
    struct total {
        uint64_t function;
        int128 time_ps;
        size_t call_count;
    };
    struct dict totals = DICT_OF_KEYED(struct total);
    struct total most = {0}, *total;
    ARRAY_EACH (call, &counting->tally->calls) {
        if (call->is_dispatch || !(total = dict_put(&totals, STR_OF(call->function), NULL)))
            continue;
        total->time_ps += window_length_ps(call->time);
        if (++total->call_count >= LEAST_RUNS && total->time_ps > most.time_ps)
            most = *total;
    }
    dict_free(&totals);
    if (!most.call_count || counting->tally->has_fed_loop)
        return 0;
    return counting->health->capture->has_gpu
               ? count_launching_marks(counting, most.function)
               : count_marks(counting, &counting->tally->calls, most.function);
}

int steps_count(struct step_tally *tally, const struct health *health, struct str main_program,
                int128 op_runs_milli, struct step_counts *counts)
{
    const struct xcapture *capture = health->capture;
    struct counting counting = {.tally = tally, .health = health};
    struct buffer text = {0};
    if (step_tally_finish(tally))
        return -1;
    uint64_t function = hash_bytes(function_of_program(main_program, &text));
    int128 runs_milli =
        main_program.size ? count_program_runs(&counting, main_program, function) : 0;
    runs_milli = runs_milli ? runs_milli : op_runs_milli;

    int128 selected_milli = (int128)capture->selected_steps * MILLI;
    int128 steps_milli = selected_milli ? MAX(selected_milli - capture->cut_steps_milli, 1) : 0;
    steps_milli = steps_milli ? steps_milli : count_groups(&counting);
    steps_milli = steps_milli ? steps_milli : count_markers(&counting, function, runs_milli);
    steps_milli = steps_milli ? steps_milli : count_frames(&counting, NULL);
    if (!steps_milli && runs_milli <= MILLI)
        steps_milli = count_function_calls(&counting);
    if (!steps_milli && !runs_milli)
        steps_milli = count_marks(&counting, &tally->markers, 0);
    *counts = (struct step_counts){.steps_milli = steps_milli, .program_runs_milli = runs_milli};
    ARRAY_FREE(&counting.steps);
    buffer_free(&text);
    return memory_check();
}
