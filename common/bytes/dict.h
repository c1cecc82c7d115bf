/* A hash table from byte strings to fixed-size values that never move. It copies its keys and
 * remembers the order of insertion. Initialise it with DICT(value type), or zero it for a set. */
#pragma once

#include "common/bytes/hash_index.h"

struct dict {
    size_t value_bytes;
    bool is_keyed_by_value;
    ARRAY(void *) values; /* in order of insertion */

    /* private */
    struct hash_index index;
    struct arena arena;
};

#define DICT(type) ((struct dict){.value_bytes = sizeof(type)})

/* Saves memory when there are very many small entries. All keys have one size, and a key is stored
 * only as the first bytes of its value. dict_key() does not work. */
#define DICT_OF_KEYED(type) ((struct dict){.value_bytes = sizeof(type), .is_keyed_by_value = true})

/* Walks the values of a dict, or of any struct with such a `values` array. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define DICT_EACH(type, value, dict)                                                               \
    for (type * value, **value##_at = (void *)(dict)->values.items;                                \
         value##_at && (void **)value##_at < (dict)->values.items + (dict)->values.count &&        \
         (value = *value##_at);                                                                    \
         value##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The key's value, or NULL. */
void *dict_find(const struct dict *dict, struct str key);

/* The key's value, zeroed if it is new; NULL if memory ran out. `added` may be NULL. */
void *dict_put(struct dict *dict, struct str key, bool *added);

/* The dictionary's own NUL-terminated copy of a value's key. */
static inline const struct str *dict_key(const void *value)
{
    return (const struct str *)value - 1;
}

static inline void *dict_value(const struct str *key)
{
    return (void *)(key + 1);
}

/* Leaves the dict empty and ready for use. */
void dict_free(struct dict *dict);

/* A text that is stored once, so that equal names are equal pointers. NULL is the empty name. */
typedef const struct str *interned;

interned intern(struct dict *names, struct str text);

static inline struct str text_of(interned name)
{
    return name ? *name : STR("");
}

static inline int interned_compare(interned a, interned b)
{
    return a == b ? 0 : str_compare(text_of(a), text_of(b));
}
