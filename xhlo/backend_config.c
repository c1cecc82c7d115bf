/* XLA prints a backend's JSON with its keys in order, but stores them in any order. */
#include "xhlo/notation.h"

enum { MAX_SORTED_DEPTH = 16 };

static int compare_members(const void *a, const void *b)
{
    return str_compare(*(const struct str *)a, *(const struct str *)b);
}

/* Whatever is not compact JSON, such as MLIR's attributes, is printed as it is. */
static void print_value(struct buffer *out, struct str value, unsigned depth, struct arena *scratch)
{
    bool is_object = str_starts(value, "{\"") && str_ends(value, "}");
    bool is_list = str_starts(value, "[") && str_ends(value, "]");
    if ((!is_object && !is_list) || depth == MAX_SORTED_DEPTH) {
        print_name(out, "", value);
        return;
    }
    struct str inside = {value.data + 1, value.size - 2}, rest = inside;
    size_t count = 1;
    for (size_t size; (size = json_span(rest, ",")) < rest.size; count++)
        rest = str_after(rest, size + 1);
    struct str *members = arena_alloc(scratch, count, sizeof *members);
    if (!members)
        return;
    for (size_t i = 0; i < count; i++) {
        members[i] = str_head(inside, json_span(inside, ","));
        inside = str_after(inside, members[i].size + 1);
    }
    if (is_object)
        qsort(members, count, sizeof *members, compare_members);

    buffer_char(out, value.data[0]);
    for (size_t i = 0; i < count; i++) {
        size_t key_size = is_object ? json_span(members[i], ":") + 1 : 0;
        print_name(out, i ? "," : "", str_head(members[i], key_size));
        print_value(out, str_after(members[i], key_size), depth + 1, scratch);
    }
    buffer_char(out, value.data[value.size - 1]);
}

void print_backend_config(struct buffer *out, struct str config, struct arena *scratch)
{
    buffer_text(out, ", backend_config=");
    if (is_dictionary(config))
        print_value(out, config, 0, scratch);
    else
        print_quoted(out, "", config);
}
