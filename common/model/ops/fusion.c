#include "common/model/ops/fusion.h"

#include "common/bytes/wire.h"
#include "common/model/ops/op.h"

/* A part is its three texts as pointers, its costs as varints that UNKNOWN makes 0, and its name.
 */
enum { TEXTS_BYTES = offsetof(struct instruction_traits, flops) };

void fusion_body_add(struct buffer *body, struct str name, const struct instruction_traits *traits)
{
    buffer_add(body, str_head(STR_OF(*traits), TEXTS_BYTES));
    wire_put_varint(body, (uint64_t)traits->flops + 1);
    wire_put_varint(body, (uint64_t)traits->bytes + 1);
    wire_put_bytes(body, BYTES_TAG(1), name);
}

bool fusion_body_next(struct str *body, struct str *name, struct instruction_traits *traits)
{
    struct wire wire = wire_over(str_after(*body, TEXTS_BYTES));
    struct wire_field field;
    uint64_t flops, bytes;
    if (!wire_varint(&wire, &flops) || !wire_varint(&wire, &bytes) || !wire_next(&wire, &field))
        return false;
    memcpy(traits, str_data(*body), TEXTS_BYTES);
    traits->flops = (int64_t)(flops - 1);
    traits->bytes = (int64_t)(bytes - 1);
    *name = field.bytes;
    *body = wire_rest(wire);
    return true;
}

struct fusion *fusion_put(struct dict *fusions, interned program, interned hlo_op)
{
    const interned key[] = {program, hlo_op};
    if (!fusions->value_bytes)
        *fusions = DICT_OF_KEYED(struct fusion);
    return dict_put(fusions, STR_OF(key), NULL);
}

struct fusion *fusion_find(const struct dict *fusions, interned program, interned hlo_op)
{
    const interned key[] = {program, hlo_op};
    return dict_find(fusions, STR_OF(key));
}

static int merge_part(struct fusion *fusion, const struct fused_part *part)
{
    for (size_t tried = 0; tried < fusion->parts.count; tried++) {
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

int fusion_unpack(struct fusion *fusion, struct dict *names)
{
    struct str body = text_of(fusion->body), name;
    int128 count = fusion->body_executions;
    bool is_first = !fusion->parts.count;
    fusion->body = NULL;
    fusion->body_executions = 0;
    for (struct instruction_traits each; fusion_body_next(&body, &name, &each);) {
        struct op_costs costs =
            op_costs_of(count, each.flops, each.bytes, UNKNOWN, (struct peaks){0});
        struct fused_part part = {.name = intern(names, name),
                                  .category = each.category,
                                  .op_name = each.op_name,
                                  .source = each.source,
                                  .count = count,
                                  .flops = costs.flops,
                                  .bytes = costs.bytes};
        if (is_first ? ARRAY_ADD(&fusion->parts, part) : merge_part(fusion, &part))
            return -1;
    }
    return 0;
}

int fusion_add_body(struct fusion *fusion, struct dict *names, interned body, int128 executions)
{
    if (body != fusion->body && fusion_unpack(fusion, names))
        return -1;
    fusion->body = body;
    return add_all(&fusion->body_executions, executions);
}

int fusion_add_part(struct fusion *fusion, struct dict *names, const struct fused_part *part)
{
    return fusion_unpack(fusion, names) ? -1 : merge_part(fusion, part);
}

void fusions_free(struct dict *fusions)
{
    DICT_EACH (struct fusion, fusion, fusions)
        ARRAY_FREE(&fusion->parts);
    dict_free(fusions);
}
