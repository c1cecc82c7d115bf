#include "common/model/fusion.h"

#include "common/model/op.h"

struct fusion *fusion_put(struct dict *fusions, interned program, interned hlo_op,
                          size_t part_count)
{
    const interned key[] = {program, hlo_op};
    fusions->value_bytes = sizeof(struct fusion);
    struct fusion *fusion = dict_put(fusions, STR_OF(key), NULL);
    if (!fusion || fusion->parts.items)
        return fusion;
    *fusion =
        (struct fusion){program,
                        hlo_op,
                        {memory_resize(NULL, part_count, sizeof(struct fused_part)), 0, part_count},
                        0};
    return fusion->parts.items ? fusion : NULL;
}

const struct fusion *fusion_find(const struct dict *fusions, interned program, interned hlo_op)
{
    const interned key[] = {program, hlo_op};
    return dict_find(fusions, STR_OF(key));
}

int fusion_add(struct fusion *fusion, const struct fused_part *part, bool is_distinct)
{
    for (size_t tried = 0; tried < fusion->parts.count && !is_distinct; tried++) {
        struct fused_part *sum = &fusion->parts.items[fusion->next_part++ % fusion->parts.count];
        if (sum->name == part->name && sum->category == part->category &&
            sum->op_name == part->op_name && sum->source == part->source)
            return add_all(&sum->count, part->count) || add_known(&sum->flops, part->flops) ||
                           add_known(&sum->bytes, part->bytes)
                       ? -1
                       : 0;
    }
    return ARRAY_ADD(&fusion->parts, *part);
}

void fusions_free(struct dict *fusions)
{
    DICT_EACH (struct fusion, fusion, fusions)
        ARRAY_FREE(&fusion->parts);
    dict_free(fusions);
}
