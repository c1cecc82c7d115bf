#include "xhlo/notation.h"

void print_number(struct buffer *out, const char *before, int64_t number)
{
    buffer_text(out, before);
    buffer_integer(out, number);
}

void print_numbers(struct buffer *out, const char *before, const int64_t *numbers, size_t count,
                   const char *after)
{
    buffer_text(out, before);
    for (size_t i = 0; i < count; i++)
        print_number(out, i ? "," : "", numbers[i]);
    buffer_text(out, after);
}

void print_choice(struct buffer *out, const char *before, const char *words, int64_t index)
{
    struct str rest = str_from(words), word;
    buffer_text(out, before);
    for (int64_t i = 0; str_split(&rest, ' ', &word); i++) {
        if (i == index) {
            buffer_add(out, word);
            return;
        }
    }
    buffer_integer(out, index);
}

void print_separator(struct buffer *out, size_t index)
{
    if (index % 5)
        buffer_text(out, ", ");
    else if (index)
        buffer_printf(out, ", /*index=%zu*/", index);
}

void print_name(struct buffer *out, const char *before, struct str name)
{
    buffer_text(out, before);
    escape(out, name, ESCAPE_TERMINAL);
}

void print_quoted(struct buffer *out, const char *before, struct str text)
{
    static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    buffer_text(out, before);
    buffer_char(out, '"');
    size_t done = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c >= ' ' && c <= '~' && c != '"' && c != '\'' && c != '\\')
            continue;
        buffer_add(out, (struct str){text.data + done, i - done});
        done = i + 1;
        const char *found = c ? strchr(special, c) : NULL;
        if (found)
            buffer_printf(out, "\\%c", letters[found - special]);
        else
            buffer_printf(out, "\\%03o", c);
    }
    buffer_add(out, str_after(text, done));
    buffer_char(out, '"');
}

size_t json_span(struct str text, const char *stops)
{
    size_t depth = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '"')
            is_quoted = !is_quoted;
        else if (is_quoted)
            i += c == '\\';
        else if (!depth && c && strchr(stops, c))
            return i;
        else if (c == '{' || c == '[')
            depth++;
        else if (c == '}' || c == ']')
            depth -= depth > 0;
    }
    return text.size;
}

bool is_dictionary(struct str text)
{
    return str_starts(text, "{") && json_span(str_after(text, 1), "}") + 2 == text.size;
}

static void print_dictionary_or_quoted(struct buffer *out, const char *before, struct str text)
{
    (is_dictionary(text) ? print_name : print_quoted)(out, before, text);
}

static void print_layout_item(struct buffer *out, const char *opening, int64_t value)
{
    if (value)
        print_numbers(out, opening, &value, 1, ")");
}

static void print_layout(struct buffer *out, const Hlo__Layout *layout, bool is_scalar)
{
    size_t start = out->size;
    print_numbers(out, "{", NUMBERS(layout, minor_to_major), ":");
    size_t plain_end = out->size;
    for (size_t i = 0; i < layout->n_tiles; i++) {
        buffer_text(out, i ? "(" : "T(");
        for (size_t j = 0; j < layout->tiles[i]->n_values; j++) {
            if (layout->tiles[i]->values[j] == INT64_MIN)
                buffer_text(out, j ? ",*" : "*");
            else
                print_number(out, j ? "," : "", layout->tiles[i]->values[j]);
        }
        buffer_char(out, ')');
    }
    print_layout_item(out, "L(", layout->tail_alignment > 1 ? layout->tail_alignment : 0);
    if (layout->index_type)
        buffer_printf(out, "#(%s)", hlo_type_of(layout->index_type)->name);
    if (layout->pointer_type)
        buffer_printf(out, "*(%s)", hlo_type_of(layout->pointer_type)->name);
    print_layout_item(out, "E(", layout->element_bits);
    print_layout_item(out, "S(", layout->memory_space);
    for (size_t i = 0; i < layout->n_splits; i++) {
        print_number(out, i ? "(" : "SC(", layout->splits[i]->dimension);
        print_numbers(out, ":", NUMBERS(layout->splits[i], indices), ")");
    }
    print_layout_item(out, "M(", layout->dynamic_prefix_bytes);

    /* Drops a colon that has nothing after it. A scalar then loses its whole layout. */
    if (out->size == plain_end && plain_end > start)
        out->size = is_scalar ? start : plain_end - 1;
    if (out->size > start)
        buffer_char(out, '}');
}

void print_shape(struct buffer *out, const struct hlo_shape *shape, bool with_layout)
{
    const Hlo__Shape *proto = shape->proto;
    if (shape->type->class == HLO_TYPE_TUPLE) {
        buffer_text(out, shape->type->name);
        buffer_char(out, '(');
        for (size_t i = 0; i < shape->member_count; i++) {
            print_separator(out, i);
            print_shape(out, shape->members[i], with_layout);
        }
        buffer_char(out, ')');
        return;
    }
    buffer_text(out, shape->type->name);
    buffer_char(out, '[');
    for (size_t i = 0; i < proto->n_dimensions; i++) {
        buffer_text(out, i ? "," : "");
        if (proto->dimensions[i] == INT64_MIN)
            buffer_char(out, '?');
        else
            print_number(out, i < proto->n_is_dynamic && proto->is_dynamic[i] ? "<=" : "",
                         proto->dimensions[i]);
    }
    buffer_char(out, ']');
    if (with_layout && proto->layout)
        print_layout(out, proto->layout, !proto->n_dimensions);
}

static void print_text_item(struct buffer *out, const char *label, ProtobufCBinaryData text)
{
    if (text.len) {
        print_quoted(out, label, str_of_bytes(text));
        buffer_char(out, ' ');
    }
}

static void print_number_item(struct buffer *out, const char *label, int64_t number)
{
    if (number)
        print_numbers(out, label, &number, 1, " ");
}

void print_metadata(struct buffer *out, const Hlo__Metadata *metadata)
{
    buffer_char(out, '{');
    size_t start = out->size;
    print_text_item(out, "op_type=", metadata->op_type);
    print_text_item(out, "op_name=", metadata->op_name);
    print_text_item(out, "source_file=", metadata->source_file);
    print_number_item(out, "source_line=", metadata->source_line);
    print_number_item(out, "source_end_line=", metadata->source_end_line);
    print_number_item(out, "source_column=", metadata->source_column);
    print_number_item(out, "source_end_column=", metadata->source_end_column);
    if (metadata->n_profile_types)
        print_numbers(out, "profile_type={", NUMBERS(metadata, profile_types), "} ");
    print_text_item(out, "deduplicated_name=", metadata->deduplicated_name);
    print_text_item(out, "scheduling_name=", metadata->scheduling_name);
    print_number_item(out, "stack_frame_id=", metadata->stack_frame_id);
    out->size -= out->size > start; /* the last space */
    buffer_char(out, '}');
}

static int compare_keys(const void *a, const void *b)
{
    const Hlo__Attributes__Entry *const *x = a, *const *y = b;
    int order = str_compare(str_of_bytes((*x)->key), str_of_bytes((*y)->key));
    return order ? order : str_compare(str_of_bytes((*x)->value), str_of_bytes((*y)->value));
}

void print_frontend_attributes(struct buffer *out, const Hlo__Attributes *attributes)
{
    if (!attributes || !attributes->n_entries)
        return;
    qsort(attributes->entries, attributes->n_entries, sizeof *attributes->entries, compare_keys);
    for (size_t i = 0; i < attributes->n_entries; i++) {
        const Hlo__Attributes__Entry *entry = attributes->entries[i];
        print_name(out, i ? "," : ", frontend_attributes={", str_of_bytes(entry->key));
        print_dictionary_or_quoted(out, "=", str_of_bytes(entry->value));
    }
    buffer_char(out, '}');
}
