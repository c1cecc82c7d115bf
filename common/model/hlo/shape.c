#include "common/model/hlo/shape.h"

#include "common/bytes/message.h"

static const struct hlo_type types[] = {
    [0] = {"invalid", HLO_TYPE_OTHER, 0, 0, 0, 0},
    [1] = {"pred", HLO_TYPE_PRED, 8, 0, 0, 0},
    [2] = {"s8", HLO_TYPE_SIGNED, 8, 15, 0, 0},
    [3] = {"s16", HLO_TYPE_SIGNED, 16, 17, 0, 0},
    [4] = {"s32", HLO_TYPE_SIGNED, 32, 0, 0, 0},
    [5] = {"s64", HLO_TYPE_SIGNED, 64, 0, 0, 0},
    [6] = {"u8", HLO_TYPE_UNSIGNED, 8, 3, 0, 0},
    [7] = {"u16", HLO_TYPE_UNSIGNED, 16, 16, 0, 0},
    [8] = {"u32", HLO_TYPE_UNSIGNED, 32, 0, 0, 0},
    [9] = {"u64", HLO_TYPE_UNSIGNED, 64, 0, 0, 0},
    [10] = {"f16", HLO_TYPE_FLOAT, 16, 11, 5, 15},
    [11] = {"f32", HLO_TYPE_FLOAT, 32, 0, 0, 0},
    [12] = {"f64", HLO_TYPE_FLOAT, 64, 0, 0, 0},
    [13] = {"", HLO_TYPE_TUPLE, 0, 0, 0, 0},
    [14] = {"opaque", HLO_TYPE_OTHER, 64, 0, 0, 0},
    [15] = {"c64", HLO_TYPE_COMPLEX, 64, 0, 0, 0},
    [16] = {"bf16", HLO_TYPE_FLOAT, 16, 13, 8, 127},
    [17] = {"token", HLO_TYPE_OTHER, 0, 0, 0, 0},
    [18] = {"c128", HLO_TYPE_COMPLEX, 128, 0, 0, 0},
    [19] = {"f8e5m2", HLO_TYPE_FLOAT, 8, 19, 5, 15},
    [20] = {"f8e4m3fn", HLO_TYPE_FLOAT, 8, 20, 4, 7},
    [21] = {"s4", HLO_TYPE_SIGNED, 4, 21, 0, 0},
    [22] = {"u4", HLO_TYPE_UNSIGNED, 4, 22, 0, 0},
    [23] = {"f8e4m3b11fnuz", HLO_TYPE_FLOAT, 8, 23, 4, 11},
    [24] = {"f8e5m2fnuz", HLO_TYPE_FLOAT, 8, 24, 5, 16},
    [25] = {"f8e4m3fnuz", HLO_TYPE_FLOAT, 8, 25, 4, 8},
    [26] = {"s2", HLO_TYPE_SIGNED, 2, 26, 0, 0},
    [27] = {"u2", HLO_TYPE_UNSIGNED, 2, 27, 0, 0},
    [28] = {"f8e4m3", HLO_TYPE_FLOAT, 8, 28, 4, 7},
    [29] = {"f8e3m4", HLO_TYPE_FLOAT, 8, 29, 3, 3},
    [30] = {"s1", HLO_TYPE_SIGNED, 1, 30, 0, 0},
    [31] = {"u1", HLO_TYPE_UNSIGNED, 1, 31, 0, 0},
    [32] = {"f4e2m1fn", HLO_TYPE_FLOAT, 4, 32, 2, 1},
    [33] = {"f8e8m0fnu", HLO_TYPE_FLOAT, 8, 33, 8, 127},
    [34] = {"b", HLO_TYPE_TUPLE, 0, 0, 0, 0}, /* a buffer, around one array */
    [35] = {"f6e3m2fn", HLO_TYPE_FLOAT, 6, 35, 3, 3},
    [36] = {"f6e2m3fn", HLO_TYPE_FLOAT, 6, 36, 2, 1},
};

const struct hlo_type *hlo_type_of(int32_t number)
{
    return &types[(size_t)number < COUNT_OF(types) ? number : 0];
}

static void measure_array(struct hlo_shape *shape)
{
    const Hlo__Shape *proto = shape->proto;
    shape->elements = 1;
    for (size_t i = 0; i < proto->n_dimensions; i++)
        shape->elements = hlo_product(shape->elements, proto->dimensions[i]);

    /* Narrow types take a whole byte each, unless the layout packs them. */
    int64_t element_bits = proto->layout && proto->layout->element_bits
                               ? proto->layout->element_bits
                               : (shape->type->bits + 7) / 8 * 8;
    int64_t bits = hlo_sum(hlo_product(shape->elements, element_bits), 7);
    shape->bytes = bits < 0 || shape->type == types ? HLO_UNKNOWN : bits / 8;
}

static const struct hlo_shape *too_deep(void)
{
    fail("tuples are nested more than %d deep", HLO_MAX_DEPTH);
    return NULL;
}

static const struct hlo_shape *decode(struct hlo_shapes *shapes, struct str bytes, unsigned depth)
{
    const struct hlo_shape *known = dict_find(&shapes->by_bytes, bytes);
    if (depth + (known ? known->depth : 0) > HLO_MAX_DEPTH)
        return too_deep();
    if (known)
        return known;

    const Hlo__Shape *proto = message_unpack(&hlo__shape__descriptor, bytes, &shapes->arena);
    if (!proto) {
        fail("a shape is malformed");
        return NULL;
    }
    struct hlo_shape shape = {.type = hlo_type_of(proto->type), .proto = proto};
    if (shape.type->class == HLO_TYPE_TUPLE) {
        shape.members = arena_alloc(&shapes->arena, proto->n_members, sizeof *shape.members);
        if (!shape.members)
            return NULL;
        for (size_t i = 0; i < proto->n_members; i++) {
            const struct hlo_shape *member =
                decode(shapes, str_of_bytes(proto->members[i]), depth + 1);
            if (!member)
                return NULL;
            shape.members[shape.member_count++] = member;
            shape.depth = MAX(shape.depth, member->depth + 1);
            shape.elements = hlo_sum(shape.elements, member->elements);
            shape.bytes = hlo_sum(shape.bytes, member->bytes);
        }
    } else {
        measure_array(&shape);
    }
    struct hlo_shape *kept = dict_put(&shapes->by_bytes, bytes, NULL);
    if (kept)
        *kept = shape;
    return kept;
}

const struct hlo_shape *hlo_shape_decode(struct hlo_shapes *shapes, struct str bytes)
{
    shapes->by_bytes.value_bytes = sizeof(struct hlo_shape);
    return decode(shapes, bytes, 0);
}

void hlo_shapes_free(struct hlo_shapes *shapes)
{
    dict_free(&shapes->by_bytes);
    arena_free(&shapes->arena);
}
