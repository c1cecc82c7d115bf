/* Allocation, growing arrays and arenas. A zeroed array or arena is empty and ready.
 *
 * A failed allocation returns NULL with the failure set, and is also remembered for the rest of
 * the process: sinks then refuse all output. So code that only builds text may skip the checks. */
#pragma once

#include <stdlib.h>

#include "common/bytes/failure.h"
#include "common/bytes/str.h"

/* All three are released with free(). memory_touched() also zeroes, but writes to every page. Use
 * it for a table that is read before it is written, where each page would otherwise fault twice. */
void *memory_zeroed(size_t count, size_t size);
void *memory_touched(size_t count, size_t size);
void *memory_resize(void *old, size_t count, size_t size);

/* Call once at the start. It lets one small capture reuse the pages of the one before. */
void memory_tune(void);

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, room;                                                                        \
    }

/* Appends a zeroed item and returns it, or NULL. Earlier items may move. */
#define ARRAY_PUSH(array)                                                                          \
    ((__typeof__((array)->items))array_push(&(array)->items, &(array)->count, &(array)->room,      \
                                            sizeof *(array)->items))

/* Appends a copy of the value; 0 or -1. */
#define ARRAY_ADD(array, ...)                                                                      \
    (ARRAY_PUSH(array) ? ((array)->items[(array)->count - 1] = (__VA_ARGS__), 0) : -1)

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)       \
                    : (void)0)

#define ARRAY_FREE(array) (free((array)->items), memset(array, 0, sizeof *(array)))

/* Moves the `kept` smallest items to the front, sorted. When few are kept, most other items cost
 * only one comparison. */
void array_select(void *items, size_t count, size_t item_size, size_t kept,
                  int (*compare)(const void *, const void *, void *), void *context);

bool array_grow(void *items_pointer, size_t *room, size_t item_size);

static inline void *array_push(void *items_pointer, size_t *count, size_t *room, size_t item_size)
{
    char *items;
    if (*count == *room && !array_grow(items_pointer, room, item_size))
        return NULL;
    memcpy(&items, items_pointer, sizeof items);
    return memset(items + (*count)++ * item_size, 0, item_size);
}

/* Many small allocations that are released together and never move. */
struct arena {
    struct arena_block *last;
    char *at;
    size_t left_bytes;
};

/* Zeroed, and aligned for pointers, doubles and int128. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);

/* A NUL-terminated copy; empty if memory ran out. */
struct str arena_copy(struct arena *arena, struct str text);

void arena_clear(struct arena *arena); /* keeps one block for reuse */
void arena_free(struct arena *arena);
