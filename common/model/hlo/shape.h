/* The type, dimensions and layout of an HLO value. */
#pragma once

#include "common/bytes/dict.h"
#include "common/model/hlo/hlo.pb-c.h"

/* How deep tuples may nest, and how long a chain of computations that call each other may be. */
enum { HLO_MAX_DEPTH = 100 };

/* Counts, sizes and costs are never negative. This marks one that is unknown or too large. */
enum { HLO_UNKNOWN = -1 };

static inline int64_t hlo_sum(int64_t a, int64_t b)
{
    int64_t sum;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? HLO_UNKNOWN : sum;
}

static inline int64_t hlo_product(int64_t a, int64_t b)
{
    int64_t product;
    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? HLO_UNKNOWN : product;
}

enum hlo_type_class {
    HLO_TYPE_OTHER, /* a token, or a type from a later XLA */
    HLO_TYPE_TUPLE,
    HLO_TYPE_PRED,
    HLO_TYPE_SIGNED,
    HLO_TYPE_UNSIGNED,
    HLO_TYPE_FLOAT,
    HLO_TYPE_COMPLEX,
};

struct hlo_type {
    const char *name;
    enum hlo_type_class class;
    uint8_t bits;
    uint8_t raw_field; /* the field of a literal that holds it as bytes, or 0 */
    uint8_t exponent_bits, exponent_bias;
};

const struct hlo_type *hlo_type_of(int32_t number);

struct hlo_shape {
    const struct hlo_type *type;
    const Hlo__Shape *proto;
    const struct hlo_shape **members; /* of a tuple */
    size_t member_count;
    unsigned depth;   /* how deep its tuples nest */
    int64_t elements; /* of all arrays in it */
    int64_t bytes;    /* of all arrays in it, without the padding of tiles */
};

/* Owns decoded shapes. Zeroed means empty. */
struct hlo_shapes {
    /* private */
    struct dict by_bytes;
    struct arena arena;
};

/* Equal bytes give the same pointer. NULL on failure. */
const struct hlo_shape *hlo_shape_decode(struct hlo_shapes *shapes, struct str bytes);
void hlo_shapes_free(struct hlo_shapes *shapes);

/* HLO_UNKNOWN if the shape has no such axis. */
static inline int64_t hlo_dimension(const struct hlo_shape *shape, int64_t axis)
{
    return (uint64_t)axis < shape->proto->n_dimensions ? shape->proto->dimensions[axis]
                                                       : HLO_UNKNOWN;
}

static inline const struct hlo_shape *hlo_first_member(const struct hlo_shape *shape)
{
    return shape->member_count ? shape->members[0] : shape;
}

/* The size of the table that points to a tuple's members. */
static inline int64_t hlo_pointer_bytes(const struct hlo_shape *tuple)
{
    return 8 * (int64_t)tuple->member_count;
}
