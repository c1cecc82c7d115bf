#include "common/model/ops/tpu_tally.h"

int tallied_step_compare(const void *first, const void *second)
{
    return COMPARE(((const struct tallied_step *)first)->order,
                   ((const struct tallied_step *)second)->order);
}

/* The frame that the time is in, or NULL. Narrows `same` to the times that give the same answer. */
static struct tallied_step *frame_at(const tallied_list *frames, int64_t time_ps,
                                     struct window *same)
{
    size_t begun = ARRAY_COUNT_BEGUN(frames, time_ps);
    if (!frames->items)
        return NULL;
    struct tallied_step *next = frames->items + begun;
    if (begun < frames->count)
        same->end_ps = MIN(same->end_ps, next->order);
    if (!begun)
        return NULL;
    struct tallied_step *frame = next - 1;
    bool is_inside = time_ps < frame->end_ps;
    *same = window_shared(*same, is_inside ? (struct window){frame->order, frame->end_ps}
                                           : (struct window){frame->end_ps, INT64_MAX});
    return is_inside ? frame : NULL;
}

static void add_to_frame(struct frame_tally *tally, int64_t time_ps, const struct step_size *ops)
{
    const tallied_list *frames = &tally->frames;
    struct tallied_step *frame = frame_at(frames, time_ps, &WINDOW_ALWAYS);
    if (frame)
        step_add_ops(&frame->size, ops);
    else if (frames->count &&
             (time_ps < frames->items->order || time_ps >= frames->items[frames->count - 1].order))
        tally->edge_ps += ops->work_ps;
}

void tpu_tally_settle(struct tpu_tally *tpu)
{
    if (!tpu->pending.op_count)
        return;
    add_to_frame(&tpu->steps, tpu->pending_starts.start_ps, &tpu->pending);
    add_to_frame(&tpu->modules, tpu->pending_starts.start_ps, &tpu->pending);
    tpu->pending = (struct step_size){0};
    tpu->pending_starts = WINDOW_NEVER;
}

void tpu_tally_move_to(struct tpu_tally *tpu, int64_t start_ps)
{
    tpu_tally_settle(tpu);
    if (!tpu->is_ordered) {
        ARRAY_SORT(&tpu->steps.frames, tallied_step_compare);
        ARRAY_SORT(&tpu->modules.frames, tallied_step_compare);
        tpu->is_ordered = true;
    }
    tpu->pending_starts = WINDOW_ALWAYS;
    frame_at(&tpu->steps.frames, start_ps, &tpu->pending_starts);
    frame_at(&tpu->modules.frames, start_ps, &tpu->pending_starts);
}
