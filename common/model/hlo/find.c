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

const struct hlo_instruction *hlo_find_id(const struct hlo_computation *computation, int64_t id)
{
    for (size_t low = 0, high = computation->instruction_count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct hlo_instruction *tried =
            computation->by_id ? computation->by_id[middle] : &computation->instructions[middle];
        if (tried->id == id)
            return tried;
        if (tried->id < id)
            low = middle + 1;
        else
            high = middle;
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

static struct hash_slot *slot_of_name(const struct hlo_module *module, struct str name)
{
    uint32_t hash = (uint32_t)hash_bytes(name);
    struct hash_slot *slot = hash_index_probe(
        &module->by_name, hash, has_name, &(struct name_search){.module = module, .name = name});
    slot->hash = hash;
    return slot;
}

/* Of instructions that share a name, the one that is indexed last is found. */
static bool index_names(struct hlo_module *module)
{
    if (!hash_index_reserve(&module->by_name, module->instruction_count))
        return false;
    for (int is_fused = 1; is_fused >= 0; is_fused--)
        for (size_t i = module->instruction_count; i--;)
            if (module->instructions[i].computation->is_fused == is_fused)
                slot_of_name(module, module->instructions[i].name)->number = (uint32_t)i + 1;
    return true;
}

const struct hlo_instruction *hlo_find(struct hlo_module *module, struct str name)
{
    if (!module->by_name.slots && !index_names(module))
        return NULL;
    uint32_t number = slot_of_name(module, name)->number;
    return number ? &module->instructions[number - 1] : NULL;
}
