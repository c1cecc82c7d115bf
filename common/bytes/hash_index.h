/* Finds items by their hash. The caller keeps the items, and numbers them from 1. */
#pragma once

#include "common/bytes/memory.h"

struct hash_slot {
    uint32_t hash;
    uint32_t number; /* 0 is free */
};

/* Zeroed means empty. */
struct hash_index {
    struct hash_slot *slots;
    size_t slot_count;
};

uint64_t hash_bytes(struct str bytes);

bool hash_index_grow(struct hash_index *index, size_t item_count);
void hash_index_free(struct hash_index *index);

/* Makes room for that many items in all; false if memory ran out. */
static inline bool hash_index_reserve(struct hash_index *index, size_t item_count)
{
    return (index->slots && item_count < index->slot_count / 4 * 3) ||
           hash_index_grow(index, item_count);
}

/* Returns the slot of the item for which `is_sought` is true. If there is none, returns the free
 * slot where the item belongs. Call hash_index_reserve() first. */
HOT struct hash_slot *hash_index_probe(const struct hash_index *index, uint32_t hash,
                                       bool (*is_sought)(const void *sought, uint32_t number),
                                       const void *sought)
{
    for (size_t i = hash;; i++) {
        struct hash_slot *slot = &index->slots[i & (index->slot_count - 1)];
        if (!slot->number || (slot->hash == hash && is_sought(sought, slot->number)))
            return slot;
    }
}

/* Prefetches the slot, because each probe of a large index misses the cache. A function that wraps
 * this one must be HOT too: GCC drops calls of a function that only prefetches. */
HOT void hash_index_expect(const struct hash_index *index, uint32_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[hash & (index->slot_count - 1)]);
}
