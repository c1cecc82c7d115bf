#include "common/bytes/dict.h"

#ifndef __clang_analyzer__ /* which would report on xxHash's own code */
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

/* An entry is its key's view, its value and its key's bytes, in one piece of the arena. */
struct dict_slot {
    uint32_t hash;
    uint32_t number; /* 1 + the index in `values`; 0 is free */
};

uint64_t hash_bytes(struct str bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

static struct dict_slot *probe(const struct dict *dict, struct str key, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct dict_slot *slot = &dict->slots[i & (dict->slot_count - 1)];
        if (!slot->number ||
            (slot->hash == hash && str_equal(*dict_key(dict->values.items[slot->number - 1]), key)))
            return slot;
    }
}

static bool grow(struct dict *dict)
{
    size_t count = dict->slot_count ? dict->slot_count * 2 : 16;
    struct dict_slot *slots = memory_zeroed(count <= UINT32_MAX ? count : SIZE_MAX, sizeof *slots);
    if (!slots)
        return false;
    for (size_t old = 0; old < dict->slot_count; old++) {
        size_t i = dict->slots[old].hash;
        if (!dict->slots[old].number)
            continue;
        while (slots[i & (count - 1)].number)
            i++;
        slots[i & (count - 1)] = dict->slots[old];
    }
    free(dict->slots);
    dict->slots = slots;
    dict->slot_count = count;
    return true;
}

void *dict_find(const struct dict *dict, struct str key)
{
    uint32_t number = dict->slots ? probe(dict, key, (uint32_t)hash_bytes(key))->number : 0;
    return number ? dict->values.items[number - 1] : NULL;
}

void *dict_put(struct dict *dict, struct str key, bool *added)
{
    uint64_t hash = hash_bytes(key);
    if (dict->values.count >= dict->slot_count / 2 && !grow(dict))
        return NULL;
    struct dict_slot *slot = probe(dict, key, (uint32_t)hash);
    if (added)
        *added = !slot->number;
    if (slot->number)
        return dict->values.items[slot->number - 1];

    struct str *entry = arena_alloc(&dict->arena, sizeof key + dict->value_bytes + key.size + 1, 1);
    if (!entry || ARRAY_ADD(&dict->values, entry + 1))
        return NULL;
    char *copy = (char *)(entry + 1) + dict->value_bytes;
    *entry = (struct str){key.size ? memcpy(copy, key.data, key.size) : copy, key.size};
    *slot = (struct dict_slot){(uint32_t)hash, (uint32_t)dict->values.count};
    return entry + 1;
}

void dict_free(struct dict *dict)
{
    free(dict->values.items);
    free(dict->slots);
    arena_free(&dict->arena);
    *dict = (struct dict){.value_bytes = dict->value_bytes};
}

interned intern(struct dict *names, struct str text)
{
    void *value = text.size ? dict_put(names, text, NULL) : NULL;
    return value ? dict_key(value) : NULL;
}
