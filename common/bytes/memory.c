#include "common/bytes/memory.h"

#include <malloc.h>
#include <stdalign.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20, ARENA_BLOCK_MAX_BYTES = 8 << 20 };

/* By default, glibc raises both thresholds as blocks are freed, and then keeps large
 * free blocks. */
void memory_tune(void)
{
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 8 * HUGE_PAGE_BYTES);
}

static void *allocated(void *memory, size_t bytes)
{
    if (!memory) {
        failure_set_out_of_memory();
    } else if (bytes >= HUGE_PAGE_BYTES) {
        /* With small pages, faults cost more than filling a large table does. */
        size_t slack = (uintptr_t)memory % PAGE_BYTES;
        madvise((char *)memory - slack, bytes + slack, MADV_HUGEPAGE);
    }
    return memory;
}

void *memory_zeroed(size_t count, size_t size)
{
    return allocated(calloc(MAX(count, 1), MAX(size, 1)), count * size);
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return allocated(reallocarray(old, MAX(count, 1), size), count * size);
}

/* For a block that will be filled completely. Huge pages need an aligned address. */
static void *allocate_whole(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || !bytes || bytes % HUGE_PAGE_BYTES)
        return memory_resize(NULL, count, size);
    return allocated(aligned_alloc(HUGE_PAGE_BYTES, bytes), bytes);
}

void *memory_touched(size_t count, size_t size)
{
    void *memory = allocate_whole(count, size);
    if (memory)
        explicit_bzero(memory, count * size); /* memset() would be turned into calloc() */
    return memory;
}

bool array_grow(void *items_pointer, size_t *room, size_t item_size)
{
    void *items;
    size_t larger = *room ? *room * 2 : 4;
    memcpy(&items, items_pointer, sizeof items);
    items = memory_resize(items, larger, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *room = larger;
    return true;
}

void array_select(void *items, size_t count, size_t item_size, size_t kept,
                  int (*compare)(const void *, const void *, void *), void *context)
{
    char *base = items;
    size_t room = kept < count / 2 ? 2 * kept : count, held = 0;
    for (size_t i = 0; i < count && kept; i++) {
        char *item = base + i * item_size, *place = base + held * item_size;
        if (i >= room && compare(item, base + (kept - 1) * item_size, context) > 0)
            continue;
        for (size_t byte = 0; byte < item_size && item != place; byte++) {
            char displaced = place[byte];
            place[byte] = item[byte];
            item[byte] = displaced;
        }
        if (++held == room) {
            qsort_r(items, held, item_size, compare, context);
            held = kept;
        }
    }
    if (held > kept)
        qsort_r(items, held, item_size, compare, context);
}

struct arena_block {
    struct arena_block *previous;
    size_t size; /* with this header */
    alignas(int128) char data[];
};

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return allocated(NULL, 0);
    bytes = (MAX(bytes, 1) + alignof(int128) - 1) & -alignof(int128);
    if (bytes > arena->left_bytes) {
        size_t usual = arena->last ? MIN(2 * arena->last->size, ARENA_BLOCK_MAX_BYTES) : 1024;
        size_t block_bytes = MAX(sizeof(struct arena_block) + bytes, usual);
        struct arena_block *block = allocate_whole(block_bytes, 1);
        if (!block)
            return NULL;
        *block = (struct arena_block){.previous = arena->last, .size = block_bytes};
        *arena = (struct arena){
            .last = block, .at = block->data, .left_bytes = block_bytes - sizeof *block};
    }
    void *memory = arena->at;
    arena->at += bytes;
    arena->left_bytes -= bytes;
    return memset(memory, 0, bytes);
}

struct str arena_copy(struct arena *arena, struct str text)
{
    char *copy = text.size ? arena_alloc(arena, text.size + 1, 1) : NULL;
    return copy ? (struct str){memcpy(copy, text.data, text.size), text.size} : STR("");
}

void arena_clear(struct arena *arena)
{
    struct arena_block *kept = arena->last;
    if (!kept)
        return;
    arena->last = kept->previous;
    arena_free(arena);
    kept->previous = NULL;
    *arena =
        (struct arena){.last = kept, .at = kept->data, .left_bytes = kept->size - sizeof *kept};
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->last, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}
