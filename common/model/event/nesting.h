/* Walks each host thread's events with parents before their children.
 *
 * The events of a line that `is_ordered` are walked as they come: the caller calls its own `walk`,
 * which can then be inlined. The caller gives any other event to nesting_hold(). Those events wait,
 * in $TMPDIR if they are many, and are sorted and walked by nesting_finish().
 *
 * An event and a stack frame are structs of the caller's that start with a struct window. */
#pragma once

#include "common/capture/plane.h"

/* The start of the caller's state for one thread. The rest of that state starts zeroed. */
struct nesting_thread {
    struct buffer stack; /* a frame for each open event, outermost first */
    uint32_t index;      /* counts the threads from 0 */
};

struct nesting_walker {
    size_t thread_bytes, event_bytes;
    int (*walk)(void *context, void *thread, void *event);
    int (*end_thread)(void *context, void *thread);
};

struct nesting *nesting_new(const struct nesting_walker *walker, void *context);
void nesting_free(struct nesting *nesting); /* may be NULL */

/* The state of the line's thread, or NULL. Lines of one plane that share an id are one thread. */
void *nesting_begin_line(struct nesting *nesting, const struct xline *line);

MUST_CHECK int nesting_hold(struct nesting *nesting, const void *event);

/* Ends all threads. Call it after each plane, or after the last piece of a plane. */
MUST_CHECK int nesting_finish(struct nesting *nesting);

/* The frame of the innermost open event, or NULL. */
HOT void *nesting_top(const struct buffer *stack, size_t frame_bytes)
{
    return stack->size ? stack->data + stack->size - frame_bytes : NULL;
}

/* Closes the events that do not contain this time, and returns the top frame. */
HOT void *nesting_parent(struct buffer *stack, size_t frame_bytes, struct window time)
{
    struct window *top;
    while ((top = nesting_top(stack, frame_bytes)) && top->end_ps < time.end_ps)
        stack->size -= frame_bytes;
    return top;
}

/* A new frame for the caller to fill, or NULL. Earlier frames may move. */
HOT void *nesting_push(struct buffer *stack, size_t frame_bytes)
{
    char *frame = buffer_reserve(stack, frame_bytes);
    stack->size += frame ? frame_bytes : 0;
    return frame;
}
