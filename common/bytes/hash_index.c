#include "common/bytes/hash_index.h"

#ifndef __clang_analyzer__ /* which would report on xxHash's own code */
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

uint64_t hash_bytes(struct str bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

bool hash_index_grow(struct hash_index *index, size_t item_count)
{
    size_t count = 16;
    while (count / 4 * 3 <= item_count && count <= UINT32_MAX)
        count *= 2;
    struct hash_slot *slots = memory_touched(count <= UINT32_MAX ? count : SIZE_MAX, sizeof *slots);
    if (!slots)
        return false;
    for (size_t old = 0; old < index->slot_count; old++) {
        size_t i = index->slots[old].hash;
        if (!index->slots[old].number)
            continue;
        while (slots[i & (count - 1)].number)
            i++;
        slots[i & (count - 1)] = index->slots[old];
    }
    free(index->slots);
    *index = (struct hash_index){.slots = slots, .slot_count = count};
    return true;
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}
