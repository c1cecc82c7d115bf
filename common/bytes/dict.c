#include "common/bytes/dict.h"

struct dict_search {
    const struct dict *dict;
    struct str key;
};

HOT bool has_key(const void *sought, uint32_t number)
{
    const struct dict_search *search = sought;
    const void *value = search->dict->values.items[number - 1];
    return str_equal(search->dict->is_keyed_by_value ? (struct str){value, search->key.size}
                                                     : *dict_key(value),
                     search->key);
}

void *dict_find(const struct dict *dict, struct str key)
{
    if (!dict->index.slots)
        return NULL;
    uint32_t hash = (uint32_t)hash_bytes(key);
    uint32_t number = hash_index_probe(&dict->index, hash, has_key,
                                       &(struct dict_search){.dict = dict, .key = key})
                          ->number;
    return number ? dict->values.items[number - 1] : NULL;
}

/* An entry is one allocation: a struct str for the key, the value, then the key's bytes. */
static void *new_value(struct dict *dict, struct str key)
{
    if (dict->is_keyed_by_value) {
        void *value = arena_alloc(&dict->arena, dict->value_bytes, 1);
        return value ? memcpy(value, key.data, key.size) : NULL;
    }
    struct str *entry = arena_alloc(&dict->arena, sizeof key + dict->value_bytes + key.size + 1, 1);
    if (!entry)
        return NULL;
    char *copy = (char *)(entry + 1) + dict->value_bytes;
    *entry = (struct str){key.size ? memcpy(copy, key.data, key.size) : copy, key.size};
    return entry + 1;
}

void *dict_put(struct dict *dict, struct str key, bool *added)
{
    uint32_t hash = (uint32_t)hash_bytes(key);
    if (!hash_index_reserve(&dict->index, dict->values.count + 1))
        return NULL;
    struct hash_slot *slot = hash_index_probe(&dict->index, hash, has_key,
                                              &(struct dict_search){.dict = dict, .key = key});
    if (added)
        *added = !slot->number;
    if (slot->number)
        return dict->values.items[slot->number - 1];

    void *value = new_value(dict, key);
    if (!value || ARRAY_ADD(&dict->values, value))
        return NULL;
    *slot = (struct hash_slot){.hash = hash, .number = (uint32_t)dict->values.count};
    return value;
}

void dict_free(struct dict *dict)
{
    free(dict->values.items);
    hash_index_free(&dict->index);
    arena_free(&dict->arena);
    *dict = (struct dict){.value_bytes = dict->value_bytes,
                          .is_keyed_by_value = dict->is_keyed_by_value};
}

interned intern(struct dict *names, struct str text)
{
    void *value = text.size ? dict_put(names, text, NULL) : NULL;
    return value ? dict_key(value) : NULL;
}
