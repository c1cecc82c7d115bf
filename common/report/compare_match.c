/* Decides which items of the two sides of a comparison are the same thing. */

#include "common/report/compare.h"

/* Items that differ only in their numbers. */
struct family {
    interned labels[COMPARE_KEY_COUNT];
    struct compared_item *items;
};

/* Leaves out ".123" and "(123)". A kernel that is named after its instruction has "_123". */
static void add_unnumbered(struct buffer *out, struct str text, bool has_underscores)
{
    for (size_t i = 0; i < text.size;) {
        size_t end = i + 1;
        char c = text.data[i];
        while ((c == '.' || c == '(' || (c == '_' && has_underscores)) && end < text.size &&
               is_digit(text.data[end]))
            end++;
        bool is_number = end > i + 1 &&
                         (c == '(' ? str_starts(str_after(text, end), ")")
                                   : end == text.size ||
                                         !(is_letter(text.data[end]) || is_digit(text.data[end])));
        if (!is_number)
            buffer_add(out, (struct str){text.data + i, end - i});
        i = end + (is_number && c == '(');
    }
}

static bool is_named_after(struct str kernel, struct str hlo_op)
{
    size_t shared = 0;
    while (shared < MIN(kernel.size, hlo_op.size) &&
           (kernel.data[shared] == hlo_op.data[shared] || kernel.data[shared] == '_'))
        shared++;
    return (shared && shared == hlo_op.size) || str_contains(kernel, "fusion") ||
           str_starts(kernel, "wrapped_");
}

/* In plain TensorFlow "dense_1" and "dense_2" are different things, and stay so. */
static interned unnumbered(struct comparison *comparison, const struct str *labels,
                           enum compare_key key)
{
    struct str label = labels[key];
    bool is_compiled = labels[COMPARE_HLO_OP].size || labels[COMPARE_PROGRAM].size ||
                       str_contains(label, "fusion");
    if (key != COMPARE_HLO_OP && key != COMPARE_PROGRAM && !(key == COMPARE_NAME && is_compiled))
        return intern(&comparison->names, label);
    comparison->text.size = 0;
    add_unnumbered(&comparison->text, label,
                   key == COMPARE_NAME && is_named_after(label, labels[COMPARE_HLO_OP]));
    return intern(&comparison->names, buffer_view(&comparison->text));
}

uint64_t comparison_trait(int128 count, int128 flops, int128 bytes)
{
    const int128 per_call[] = {count > 0 && flops > 0 ? flops / count : 0,
                               count > 0 && bytes > 0 ? bytes / count : 0};
    return per_call[0] || per_call[1] ? hash_bytes(STR_OF(per_call)) | 1 : 0;
}

struct compared_item *comparison_add(struct comparison *comparison, size_t side,
                                     const struct str labels[COMPARE_KEY_COUNT], int128 amount,
                                     int128 count, uint64_t trait)
{
    interned plain[COMPARE_KEY_COUNT] = {0};
    struct compared_item *item = arena_alloc(&comparison->arena, 1, sizeof *item);
    if (!item)
        return NULL;
    *item = (struct compared_item){.side = side, .amount = amount, .count = count, .trait = trait};
    for (enum compare_key key = 0; key < COMPARE_KEY_COUNT; key++) {
        if (!(comparison->keys & COMPARE_BIT(key)) || !labels[key].size)
            continue;
        item->labels[key] = intern(&comparison->names, labels[key]);
        plain[key] =
            comparison->unmatched & COMPARE_BIT(key) ? NULL : unnumbered(comparison, labels, key);
    }
    comparison->families.value_bytes = sizeof(struct family);
    struct family *family = dict_put(&comparison->families, STR_OF(plain), NULL);
    if (!family)
        return NULL;
    memcpy(family->labels, plain, sizeof plain);
    item->next = family->items;
    family->items = item;
    return item;
}

/* The input's own spelling is shown, unless the row stands for several. */
static void add_to_row(struct compared_row *row, const struct family *family,
                       struct compared_item *item)
{
    struct compared_measure *measure = &row->measures[item->side];
    for (size_t key = 0; key < COMPARE_KEY_COUNT &&
                         (item->side == SIDE_INPUT || !row->measures[SIDE_INPUT].is_present);
         key++)
        row->labels[key] = !measure->is_present || row->labels[key] == item->labels[key]
                               ? item->labels[key]
                               : family->labels[key];
    measure->is_present = true;
    measure->amount = item->amount < 0 || measure->amount < 0 ? -1 : measure->amount + item->amount;
    measure->count = item->count < 0 || measure->count < 0 ? -1 : measure->count + item->count;
    row->is_subtotal = item->is_subtotal;
    item->row = row;
}

struct group {
    struct compared_row *row;
    bool has_side[2]; /* the input, and any baseline */
};

/* One way to pair items. Numbers are believed only if they pair the whole family. */
struct pairing {
    bool by_numbers, by_trait;
};

static struct group *group_of(struct dict *groups, const struct compared_item *item,
                              struct pairing pairing)
{
    uint64_t key[] = {pairing.by_trait ? item->trait : 0, 0, 0, 0};
    if (pairing.by_numbers) {
        key[1] = (uintptr_t)item->labels[COMPARE_NAME];
        key[2] = (uintptr_t)item->labels[COMPARE_HLO_OP];
        key[3] = (uintptr_t)item->labels[COMPARE_PROGRAM];
    }
    return dict_put(groups, STR_OF(key), NULL);
}

static int put_in_row(struct comparison *comparison, struct compared_row **row,
                      const struct family *family, struct compared_item *item)
{
    if (!*row) {
        *row = arena_alloc(&comparison->arena, 1,
                           sizeof **row + comparison->side_count * sizeof *(*row)->measures);
        if (!*row || ARRAY_ADD(&comparison->rows, *row))
            return -1;
    }
    add_to_row(*row, family, item);
    return 0;
}

static int pair_items(struct comparison *comparison, const struct family *family,
                      struct pairing pairing, struct dict *groups)
{
    struct group *group;
    bool has_side[2] = {false, false};
    for (struct compared_item *item = family->items; item; item = item->next)
        if (!item->row && (group = group_of(groups, item, pairing)))
            group->has_side[item->side != SIDE_INPUT] = has_side[item->side != SIDE_INPUT] = true;
    bool is_one_sided = !has_side[SIDE_BASELINES] || !has_side[SIDE_INPUT];
    DICT_EACH (struct group, each, groups)
        if (pairing.by_numbers && !is_one_sided &&
            !(each->has_side[SIDE_BASELINES] && each->has_side[SIDE_INPUT]))
            return 0;
    for (struct compared_item *item = family->items; item && !memory_check(); item = item->next) {
        group = item->row ? NULL : group_of(groups, item, pairing);
        if (group &&
            (pairing.by_numbers ||
             (item->trait && group->has_side[SIDE_BASELINES] && group->has_side[SIDE_INPUT])) &&
            put_in_row(comparison, &group->row, family, item))
            return -1;
    }
    return memory_check();
}

int comparison_match(struct comparison *comparison)
{
    static const struct pairing pairings[] = {{true, true}, {false, true}, {true, false}};
    DICT_EACH (struct family, family, &comparison->families) {
        struct compared_row *rest = NULL;
        struct compared_item *first = family->items;
        bool is_plain =
            !first->next || (!first->next->next &&
                             (first->side == SIDE_INPUT) != (first->next->side == SIDE_INPUT));
        for (size_t i = 0; i < COUNT_OF(pairings) && !is_plain; i++) {
            struct dict groups = DICT(struct group);
            int result = pair_items(comparison, family, pairings[i], &groups);
            dict_free(&groups);
            if (result)
                return -1;
        }
        for (struct compared_item *item = first; item; item = item->next)
            if (!item->row && put_in_row(comparison, &rest, family, item))
                return -1;
    }
    return 0;
}
