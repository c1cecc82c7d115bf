/* The values of constants. */
#include <math.h>
#include <stdio.h>

#include "xhlo/notation.h"

enum { MAX_RANK = 32 };

struct literal {
    struct buffer *out;
    const struct hlo_type *type;
    const Hlo__Literal *proto;
    struct str raw;
    const int64_t *dimensions;
    size_t rank, strides[MAX_RANK];
};

/* Uses the usual number of digits if they read back as the same number, and otherwise
 * all digits. */
static void print_real(struct buffer *out, double value, bool is_single)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", is_single ? 6 : 15, value);
    if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) != value)
        snprintf(text, sizeof text, "%.*g", is_single ? 9 : 17, value);
    buffer_text(out, text);
}

/* A float of at most 16 bits. A type with "fn" in its name has no infinity, and one with "uz" has
 * its only NaN in place of -0. Types narrower than a byte are always finite. */
static void print_narrow_real(struct buffer *out, const struct hlo_type *type, unsigned bits)
{
    struct str name = str_from(type->name);
    bool is_signed = type->exponent_bits < type->bits;
    int fraction_bits = type->bits - type->exponent_bits - is_signed;
    unsigned sign_bit = 1U << (type->exponent_bits + fraction_bits), all_set = sign_bit - 1;
    unsigned exponent = (bits & all_set) >> fraction_bits, one = 1U << fraction_bits;
    unsigned fraction = bits & (one - 1);

    double value = exponent || !is_signed
                       ? ldexp(one + fraction, (int)exponent - type->exponent_bias - fraction_bits)
                       : ldexp(fraction, 1 - type->exponent_bias - fraction_bits);
    if (str_ends(name, "uz"))
        value = bits == sign_bit ? NAN : value;
    else if (str_contains(name, "fn"))
        value = type->bits == 8 && (bits & all_set) == all_set ? NAN : value;
    else if (exponent == all_set >> fraction_bits)
        value = fraction ? NAN : INFINITY;
    buffer_printf(out, "%.*g", (int)ceil((fraction_bits + 1) * log10(2)) + 1,
                  bits & sign_bit ? -value : value);
}

static void print_raw(const struct literal *literal, size_t index)
{
    const struct hlo_type *type = literal->type;
    const uint8_t *bytes = (const uint8_t *)literal->raw.data;
    unsigned range = 1U << MIN(type->bits, 16);
    unsigned bits =
        type->bits > 8 ? bytes[2 * index] + 256U * bytes[2 * index + 1] : bytes[index] % range;
    bool is_negative = type->class == HLO_TYPE_SIGNED && bits >= range / 2;
    if (type->class == HLO_TYPE_FLOAT)
        print_narrow_real(literal->out, type, bits);
    else
        buffer_integer(literal->out, (int64_t)bits - (is_negative ? range : 0));
}

static size_t stored_count(const struct literal *literal)
{
    const Hlo__Literal *proto = literal->proto;
    bool is_wide = literal->type->bits == 64;
    if (literal->type->raw_field)
        return literal->raw.size / (literal->type->bits > 8 ? 2 : 1);
    switch (literal->type->class) {
    case HLO_TYPE_PRED:
        return proto->n_preds;
    case HLO_TYPE_SIGNED:
        return is_wide ? proto->n_s64s : proto->n_s32s;
    case HLO_TYPE_UNSIGNED:
        return is_wide ? proto->n_u64s : proto->n_u32s;
    case HLO_TYPE_FLOAT:
        return is_wide ? proto->n_f64s : proto->n_f32s;
    case HLO_TYPE_COMPLEX:
        return (is_wide ? proto->n_c64s : proto->n_c128s) / 2;
    default:
        return 0;
    }
}

static void print_element(const struct literal *literal, size_t index)
{
    struct buffer *out = literal->out;
    const Hlo__Literal *proto = literal->proto;
    enum hlo_type_class class = literal->type->class;
    bool is_wide = literal->type->bits == 64;
    if (literal->type->raw_field) {
        print_raw(literal, index);
    } else if (class == HLO_TYPE_PRED) {
        print_choice(out, "", literal->rank ? "0 1" : "false true", !!proto->preds[index]);
    } else if (class == HLO_TYPE_SIGNED) {
        buffer_integer(out, is_wide ? proto->s64s[index] : proto->s32s[index]);
    } else if (class == HLO_TYPE_UNSIGNED) {
        buffer_integer(out, is_wide ? proto->u64s[index] : proto->u32s[index]);
    } else if (class == HLO_TYPE_FLOAT) {
        print_real(out, is_wide ? proto->f64s[index] : proto->f32s[index], !is_wide);
    } else {
        for (size_t part = 2 * index; part < 2 * index + 2; part++) {
            buffer_text(out, part % 2 ? ", " : "(");
            print_real(out, is_wide ? proto->c64s[part] : proto->c128s[part], is_wide);
        }
        buffer_char(out, ')');
    }
}

/* The block at `position` along the previous axis, whose first element is stored at `start`. */
static void print_block(const struct literal *literal, size_t axis, size_t position, size_t start)
{
    if (axis == literal->rank) {
        print_element(literal, start);
        return;
    }
    struct buffer *out = literal->out;
    size_t length = (size_t)literal->dimensions[axis];
    bool is_innermost = axis + 1 == literal->rank;
    const char *space = is_innermost && (!axis || length < 2) ? "" : " ";
    buffer_char(out, '{');
    if (literal->rank > 3 && axis && !is_innermost)
        buffer_printf(out, " /*i%zu=%zu*/", axis - 1, position);
    buffer_text(out, space);
    for (size_t i = 0; i < length; i++) {
        buffer_text(out, i ? ", " : "");
        print_block(literal, axis + 1, i, start + i * literal->strides[axis]);
    }
    buffer_text(out, space);
    buffer_char(out, '}');
}

/* Elements are stored in the order of the layout. False if the layout is not a permutation of the
 * axes, or if there are more than `limit` elements. */
static bool find_strides(struct literal *literal, const Hlo__Layout *layout, int64_t limit)
{
    bool has_order = layout && layout->n_minor_to_major == literal->rank;
    int64_t stride = 1;
    for (size_t i = 0; i < literal->rank; i++) {
        size_t axis = has_order ? (size_t)layout->minor_to_major[i] : literal->rank - 1 - i;
        if (axis >= literal->rank || literal->strides[axis])
            return false;
        literal->strides[axis] = (size_t)stride;
        stride = hlo_product(stride, literal->dimensions[axis] ? literal->dimensions[axis] : 1);
    }
    return stride >= 0 && stride <= limit;
}

void print_literal(struct buffer *out, const struct hlo_shape *shape, struct str bytes,
                   int64_t limit, struct arena *scratch)
{
    struct literal literal = {.out = out,
                              .type = shape->type,
                              .dimensions = shape->proto->dimensions,
                              .rank = shape->proto->n_dimensions};
    if (bytes.size && shape->type->class != HLO_TYPE_TUPLE && literal.rank <= MAX_RANK &&
        find_strides(&literal, shape->proto->layout, limit)) {
        literal.proto = message_unpack(&hlo__literal__descriptor, bytes, scratch);
        literal.raw = hlo_field(bytes, BYTES_TAG(shape->type->raw_field)).bytes;
    }
    if (literal.proto && stored_count(&literal) >= (size_t)shape->elements)
        print_block(&literal, 0, 0, 0);
    else
        buffer_text(out, "{...}");
}
