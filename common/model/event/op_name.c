#include "common/model/event/op_name.h"

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* Whether it is not empty and has only digits, the letters allowed, and bytes of `others`. */
static bool consists_of(struct str text, bool allows_upper, const char *others)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (!is_lower(c) && !is_digit(c) && !(allows_upper && is_upper(c)) &&
            !(c && strchr(others, c)))
            return false;
    }
    return text.size;
}

static bool is_tensorflow_op(struct str name, struct str type)
{
    return consists_of(str_head(name, 1), true, ".") && consists_of(name, true, "._/>-") &&
           consists_of(type, true, "_") && (is_upper(type.data[0]) || type.data[0] == '_');
}

/* "transpose[permutation=(1, 0)]" is "transpose". */
static struct str without_parameters(struct str type)
{
    struct str bare = type;
    if (str_ends(type, "]"))
        str_split(&type, '[', &bare);
    return bare;
}

struct str op_name_implied_type(struct str name)
{
    struct str type = without_parameters(str_last_part(name, "/"));
    struct str suffix = str_last_part(type, "_");
    uint64_t number;
    if (suffix.size < type.size && str_to_u64(suffix, &number))
        type.size -= suffix.size + 1;
    return type;
}

struct op_name op_name_parse(struct str text)
{
    static const char *const copies[] = {"MemcpyHToD", "MemcpyDToH", "MemcpyDToD", "MemcpyHToH"};
    struct op_name unknown = {.kind = OP_NAME_UNKNOWN, .name = text, .type = STR("")};
    struct str type = text, name;
    str_split(&type, ':', &name);
    if (!type.data) {
        for (size_t i = 0; i < COUNT_OF(copies); i++)
            if (str_starts_nocase(text, copies[i]))
                return (struct op_name){
                    .kind = OP_NAME_COPY, .name = text, .type = str_from(copies[i])};
        return unknown;
    }
    if (str_is(name, "Iterator"))
        return (struct op_name){.kind = OP_NAME_DATASET, .name = text, .type = STR("Dataset")};
    if (is_tensorflow_op(name, type))
        return (struct op_name){.kind = OP_NAME_TENSORFLOW, .name = name, .type = type};
    struct str bare = type.size ? without_parameters(type) : op_name_implied_type(name);
    if (consists_of(bare, false, "_") && !is_digit(bare.data[0]))
        return (struct op_name){.kind = OP_NAME_JAX, .name = name, .type = bare};
    return type.size ? unknown
                     : (struct op_name){.kind = OP_NAME_TENSORFLOW, .name = name, .type = bare};
}
