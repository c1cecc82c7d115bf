#include "common/model/event/steps.h"

static bool is_inner(const struct step_size *steps, size_t count, size_t index)
{
    return index && index + 1 < count && !steps[index].is_cut;
}

void steps_mark_edges(struct step_size *steps, size_t count, bool unrecorded_follow)
{
    uint64_t fewest = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        fewest = is_inner(steps, count, i) ? MIN(fewest, steps[i].op_count) : fewest;
        most = MAX(most, steps[i].op_count);
    }
    for (size_t i = 0; i < count; i++) {
        struct step_size *step = &steps[i];
        bool is_shown_whole =
            step->has_marker && !step->is_cut &&
            (i + 1 < count || (window_contains(step->marker, step->time) && !unrecorded_follow));
        step->lacks_ops =
            !is_inner(steps, count, i) && !is_shown_whole && step->op_count < MIN(fewest, most);
    }
}

int128 steps_mean_work_ps(const struct step_size *steps, size_t count)
{
    int128 sum_ps = 0, whole_count = 0;
    for (size_t i = 0; i < count; i++) {
        sum_ps += steps[i].lacks_ops ? 0 : steps[i].work_ps;
        whole_count += !steps[i].lacks_ops;
    }
    return sum_ps / MAX(whole_count, 1);
}

int128 step_covered_milli(const struct step_size *step, int128 mean_work_ps)
{
    return step->lacks_ops && step->work_ps < mean_work_ps
               ? (step->work_ps * MILLI + mean_work_ps / 2) / mean_work_ps
               : MILLI;
}
