/* Finds instructions by id and by name. */
#include <inttypes.h>

#include "common/model/hlo/hlo.h"

static int compare_ids(const void *a, const void *b)
{
    const struct hlo_instruction *const *x = a, *const *y = b;
    return COMPARE((*x)->id, (*y)->id);
}

/* Most computations are stored in the order of their ids. */
int hlo_index_ids(struct hlo_module *module, struct hlo_computation *computation)
{
    size_t count = computation->instruction_count, ordered = 1;
    const struct hlo_instruction *all = computation->instructions;
    while (ordered < count && all[ordered - 1].id < all[ordered].id)
        ordered++;
    if (ordered >= count)
        return 0;
    const struct hlo_instruction **index = arena_alloc(&module->arena, count, sizeof *index);
    if (!index)
        return -1;
    for (size_t i = 0; i < count; i++)
        index[i] = &all[i];
    qsort(index, count, sizeof *index, compare_ids);
    computation->by_id = index;
    for (size_t i = 1; i < count; i++)
        if (index[i]->id == index[i - 1]->id)
            return fail("two instructions have the id %" PRId64, index[i]->id);
    return 0;
}

static const struct hlo_instruction *at_rank(const struct hlo_computation *computation, size_t rank)
{
    return computation->by_id ? computation->by_id[rank] : &computation->instructions[rank];
}

/* A binary search that first tries where the id would be if none was skipped. */
const struct hlo_instruction *hlo_find_id(const struct hlo_computation *computation, int64_t id)
{
    size_t low = 0, high = computation->instruction_count;
    size_t rank = high ? MIN((uint64_t)id - (uint64_t)at_rank(computation, 0)->id, high - 1) : 0;
    for (; low < high; rank = (low + high) / 2) {
        const struct hlo_instruction *tried = at_rank(computation, rank);
        if (tried->id == id)
            return tried;
        if (tried->id < id)
            low = rank + 1;
        else
            high = rank;
    }
    return NULL;
}

struct name_search {
    const struct hlo_module *module;
    struct str name;
};

HOT bool has_name(const void *sought, uint32_t number)
{
    const struct name_search *search = sought;
    return str_equal(search->module->instructions[number - 1].name, search->name);
}

static struct hash_slot *slot_of_name(const struct hlo_module *module,
                                      const struct hash_index *index, struct str name)
{
    uint32_t hash = (uint32_t)hash_bytes(name);
    struct hash_slot *slot = hash_index_probe(
        index, hash, has_name, &(struct name_search){.module = module, .name = name});
    slot->hash = hash;
    return slot;
}

static bool index_names(const struct hlo_module *module, struct hash_index *index, bool of_fused)
{
    size_t count = 0;
    for (size_t i = 0; i < module->computation_count; i++)
        count += module->computations[i].is_fused == of_fused
                     ? module->computations[i].instruction_count
                     : 0;
    if (!hash_index_reserve(index, count))
        return false;
    for (size_t i = module->instruction_count; i--;)
        if (module->instructions[i].computation->is_fused == of_fused)
            slot_of_name(module, index, module->instructions[i].name)->number = (uint32_t)i + 1;
    return true;
}

/* Most instructions are fused, and no op is named after those, so they are indexed apart. */
const struct hlo_instruction *hlo_find(struct hlo_module *module, struct str name)
{
    for (size_t is_fused = 0; is_fused < COUNT_OF(module->by_name); is_fused++) {
        struct hash_index *index = &module->by_name[is_fused];
        if (!index->slots && !index_names(module, index, is_fused))
            return NULL;
        uint32_t number = slot_of_name(module, index, name)->number;
        if (number)
            return &module->instructions[number - 1];
    }
    return NULL;
}
