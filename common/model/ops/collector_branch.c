/* Collects a capture into a profile of its own, and then adds that to the main one. */
#include "common/model/ops/collector.h"

struct branch {
    struct collector collector; /* first, as the visitor's context */
    struct op_profile profile;  /* each name's value is its twin in the main profile */
};

/* Hosts mostly share their names, so a branch keeps them from file to file, up to this many. */
enum { MOST_KEPT_NAMES = 1 << 16 };

static void begin_branch(struct branch *branch, struct collector_options options)
{
    options.threads = 1;
    options.needs_sound_modules = true; /* a remark would come out of turn */
    branch->profile =
        (struct op_profile){.names = DICT(interned), .ops = op_table(OP_BIT(OP_FIELD_COUNT) - 1)};
    collector_init(&branch->collector, &branch->profile, &options);
}

static void end_branch(struct branch *branch)
{
    collector_free(&branch->collector);
    op_profile_free(&branch->profile);
}

static void *make_branch(void *context)
{
    struct branch *branch = memory_zeroed(1, sizeof *branch);
    if (branch)
        begin_branch(branch, ((const struct collector *)context)->options);
    return branch;
}

static interned main_name(struct op_profile *main, interned name)
{
    interned *twin = name ? dict_value(name) : NULL;
    if (twin && !*twin)
        *twin = intern(&main->names, *name);
    return twin ? *twin : NULL;
}

static int merge_op(struct op_profile *main, struct op op, interned host)
{
    if (op_launch(&op)) {
        struct launch launch = *op_launch(&op);
        launch.grid = main_name(main, launch.grid);
        launch.block = main_name(main, launch.block);
        op.fields[OP_LAUNCH] = launch_intern(&main->names, launch);
    }
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (field != OP_LAUNCH)
            op.fields[field] = field == OP_HOST ? host : main_name(main, op.fields[field]);
    return op_table_merge(&main->ops, &op);
}

static interned main_body(struct op_profile *main, interned body)
{
    interned *twin = dict_value(body);
    struct buffer packed = {0};
    struct str rest = *twin ? STR("") : *body, name;
    for (struct instruction_traits traits; fusion_body_next(&rest, &name, &traits);) {
        traits.category = main_name(main, traits.category);
        traits.op_name = main_name(main, traits.op_name);
        traits.source = main_name(main, traits.source);
        fusion_body_add(&packed, name, &traits);
    }
    *twin = *twin ? *twin : intern(&main->names, buffer_view(&packed));
    buffer_free(&packed);
    return *twin;
}

static int merge_fusion(struct op_profile *main, const struct fusion *fusion)
{
    struct fusion *sum = fusion_put(&main->fusions, main_name(main, fusion->program),
                                    main_name(main, fusion->hlo_op));
    if (!sum)
        return -1;
    ARRAY_EACH (part, &fusion->parts) {
        part->name = main_name(main, part->name);
        part->category = main_name(main, part->category);
        part->op_name = main_name(main, part->op_name);
        part->source = main_name(main, part->source);
        if (fusion_add_part(sum, &main->names, part))
            return -1;
    }
    return fusion_add_body(sum, &main->names, main_body(main, fusion->body),
                           fusion->body_executions);
}

static int merge(void *context, void *branch_context, struct str host)
{
    struct collector *collector = context;
    struct branch *branch = branch_context;
    struct op_profile *main = collector->profile, *own = &branch->profile;
    interned kept_host = intern(&main->names, host);
    collector->saw_capture = true;
    collector->saw_device |= branch->collector.saw_device;
    DICT_EACH (struct op, op, &own->ops)
        if (merge_op(main, *op, kept_host))
            return -1;
    DICT_EACH (struct fusion, fusion, &own->fusions)
        if (merge_fusion(main, fusion))
            return -1;
    int result = op_totals_add(&main->totals, &own->totals);
    op_table_free(&own->ops);
    fusions_free(&own->fusions);
    own->totals = (struct op_totals){0};
    if (own->names.values.count > MOST_KEPT_NAMES) {
        end_branch(branch);
        begin_branch(branch, collector->options);
    }
    return result;
}

static void prune(void *branch)
{
    end_branch(branch);
    free(branch);
}

const struct xbranching collector_branching = {make_branch, merge, prune};
