#include "common/model/ops/op_merge.h"

static interned name_in_sum(struct op_profile *sum, interned name)
{
    interned *known = name ? dict_value(name) : NULL;
    if (known && !*known)
        *known = intern(&sum->names, *name);
    return known ? *known : NULL;
}

static int merge_op(struct op_profile *sum, struct op op, interned host)
{
    if (op_launch(&op)) {
        struct launch launch = *op_launch(&op);
        launch.grid = name_in_sum(sum, launch.grid);
        launch.block = name_in_sum(sum, launch.block);
        op.fields[OP_LAUNCH] = launch_intern(&sum->names, launch);
    }
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (field != OP_LAUNCH)
            op.fields[field] = field == OP_HOST && host ? host : name_in_sum(sum, op.fields[field]);
    return op_table_merge(&sum->ops, &op);
}

static interned body_in_sum(struct op_profile *sum, interned body)
{
    interned *known = dict_value(body);
    struct buffer packed = {0};
    struct str rest = *known ? STR("") : *body, name;
    for (struct instruction_traits traits; fusion_body_next(&rest, &name, &traits);) {
        traits.category = name_in_sum(sum, traits.category);
        traits.op_name = name_in_sum(sum, traits.op_name);
        traits.source = name_in_sum(sum, traits.source);
        fusion_body_add(&packed, name, &traits);
    }
    *known = *known ? *known : intern(&sum->names, buffer_view(&packed));
    buffer_free(&packed);
    return *known;
}

static int merge_fusion(struct op_profile *sum, const struct fusion *fusion)
{
    struct fusion *merged = fusion_put(&sum->fusions, name_in_sum(sum, fusion->program),
                                       name_in_sum(sum, fusion->hlo_op));
    if (!merged)
        return -1;
    ARRAY_EACH (part, &fusion->parts) {
        part->name = name_in_sum(sum, part->name);
        part->category = name_in_sum(sum, part->category);
        part->op_name = name_in_sum(sum, part->op_name);
        part->source = name_in_sum(sum, part->source);
        if (fusion_add_part(merged, &sum->names, part))
            return -1;
    }
    return !fusion->body ? 0
                         : fusion_add_body(merged, &sum->names, body_in_sum(sum, fusion->body),
                                           fusion->body_executions);
}

int op_profile_merge(struct op_profile *sum, struct op_profile *part, struct str host)
{
    interned kept_host = intern(&sum->names, host);
    if (!op_profile_admit(sum, part->totals.places))
        op_profile_clear(part);
    int result = op_totals_add(&sum->totals, &part->totals);
    sum->left_out_host_ops |= part->left_out_host_ops;
    sum->has_capture |= part->has_capture;
    sum->has_device |= part->has_device;
    DICT_EACH (struct op, op, &part->ops)
        result = result ? result : merge_op(sum, *op, kept_host);
    DICT_EACH (struct fusion, fusion, &part->fusions)
        result = result ? result : merge_fusion(sum, fusion);
    op_profile_clear(part);
    return result;
}
