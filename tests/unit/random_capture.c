#include "tests/unit/unit.h"

#include "common/capture/fields.h"
#include "tests/unit/random_capture.h"

/* The fields of one message, until they are joined. */
typedef ARRAY(struct buffer) field_list;

static struct buffer *new_field(field_list *fields)
{
    struct buffer *field = ARRAY_PUSH(fields);
    if (!field)
        abort();
    return field;
}

static void maybe_number(struct generator *g, field_list *fields, uint32_t tag, uint64_t value)
{
    if (random_below(&g->seed, 8))
        wire_put_head(new_field(fields), tag, value);
}

static void maybe_text(struct generator *g, field_list *fields, uint32_t tag)
{
    uint64_t kind = random_below(&g->seed, 200);
    if (kind < 25)
        return;
    struct buffer *field = new_field(fields);
    size_t start = wire_begin_message(field, tag);
    buffer_text(field, kind < 50 ? "flops" : "");
    for (uint64_t size = kind < 50 ? 0
                                   : random_below(&g->seed, kind < 190   ? 12
                                                            : kind < 199 ? 300
                                                                         : 20000);
         size--;)
        buffer_char(field, (char)random_word(&g->seed));
    wire_end_message(field, start);
}

static void join_fields(struct generator *g, field_list *fields, struct buffer *out)
{
    if (g->shuffles && !random_below(&g->seed, 3)) {
        maybe_number(g, fields, VARINT_TAG(99), random_number(&g->seed));
        maybe_text(g, fields, BYTES_TAG(5000));
        wire_put_double(new_field(fields), FIXED64_TAG(20), 1.5);
        buffer_add(new_field(fields), STR("\175four")); /* field 15, of 32 bits */
    }
    for (size_t i = 0; i < fields->count; i++) {
        size_t chosen = i + (g->shuffles ? random_below(&g->seed, fields->count - i) : 0);
        buffer_add(out, buffer_view(&fields->items[chosen]));
        buffer_free(&fields->items[chosen]);
        fields->items[chosen] = fields->items[i];
    }
    ARRAY_FREE(fields);
}

static void add_message(struct generator *g, field_list *parent, uint32_t tag, field_list *fields)
{
    struct buffer *out = new_field(parent);
    size_t start = wire_begin_message(out, tag);
    join_fields(g, fields, out);
    wire_end_message(out, start);
}

static uint64_t some_id(struct generator *g)
{
    return (uint64_t)g->ids[random_below(&g->seed, MAX_IDS)];
}

static void add_stats(struct generator *g, field_list *parent, uint32_t tag)
{
    for (uint64_t count = random_below(&g->seed, 4); count--;) {
        field_list stat = {0};
        uint32_t number = 2 + (uint32_t)random_below(&g->seed, 6);
        maybe_number(g, &stat, TAG_METADATA_ID, some_id(g));
        if (number == 2)
            wire_put_double(new_field(&stat), TAG_STAT_DOUBLE, (double)random_number(&g->seed) / 7);
        else if (number == 5 || number == 6)
            maybe_text(g, &stat, BYTES_TAG(number));
        else
            maybe_number(g, &stat, VARINT_TAG(number),
                         number == 7 ? some_id(g) : random_number(&g->seed));
        add_message(g, parent, tag, &stat);
    }
}

static void add_line(struct generator *g, field_list *plane, uint64_t id)
{
    field_list line = {0};
    wire_put_head(new_field(&line), TAG_ID, id);
    maybe_text(g, &line, TAG_NAME);
    maybe_number(g, &line, TAG_LINE_TIMESTAMP_NS, random_below(&g->seed, 1000000) - 1000);
    for (uint64_t count = g->most_events - random_below(&g->seed, 9); count--;) {
        field_list event = {0};
        uint32_t position = random_below(&g->seed, 9) ? TAG_EVENT_OFFSET_PS : TAG_EVENT_OCCURRENCES;
        maybe_number(g, &event, TAG_METADATA_ID, some_id(g));
        maybe_number(g, &event, position, random_number(&g->seed));
        maybe_number(g, &event, TAG_EVENT_DURATION_PS, random_number(&g->seed));
        add_stats(g, &event, TAG_EVENT_STAT);
        add_message(g, &line, TAG_LINE_EVENT, &event);
    }
    maybe_number(g, &line, TAG_LINE_DURATION_PS, random_number(&g->seed));
    maybe_number(g, &line, TAG_LINE_DISPLAY_ID, random_below(&g->seed, 3));
    maybe_text(g, &line, TAG_LINE_DISPLAY_NAME);
    add_message(g, plane, TAG_PLANE_LINE, &line);
}

static void add_metadata(struct generator *g, field_list *plane, uint32_t tag)
{
    field_list entry = {0}, value = {0};
    maybe_number(g, &entry, TAG_MAP_KEY, some_id(g));
    maybe_text(g, &value, TAG_NAME);
    maybe_text(g, &value, TAG_METADATA_PAYLOAD);
    if (tag == TAG_PLANE_EVENT_METADATA) {
        maybe_text(g, &value, TAG_METADATA_DISPLAY_NAME);
        add_stats(g, &value, TAG_METADATA_STAT);
        maybe_number(g, &value, TAG_METADATA_CHILD, some_id(g));
        struct buffer *packed = new_field(&value);
        size_t start = wire_begin_message(packed, TAG_METADATA_CHILDREN);
        for (uint64_t count = random_below(&g->seed, 3); count--;)
            wire_put_varint(packed, some_id(g));
        wire_end_message(packed, start);
    }
    add_message(g, &entry, TAG_MAP_VALUE, &value);
    add_message(g, plane, tag, &entry);
}

void generate_capture(struct generator *g, struct buffer *out)
{
    for (int number = 0; number < 2; number++) {
        field_list space = {0}, plane = {0};
        for (size_t i = 0; i < MAX_IDS; i++)
            g->ids[i] = (int64_t)(i % 3 ? i - 1 : random_number(&g->seed));
        maybe_number(g, &plane, TAG_ID, random_number(&g->seed));
        wire_put_bytes(new_field(&plane), TAG_NAME, number ? STR("second") : STR("first"));
        for (uint64_t id = random_below(&g->seed, 3) + !number; id--;)
            add_line(g, &plane, id * 0x7000000000000001);
        for (int i = 0; i < 2 * MAX_IDS; i++)
            add_metadata(g, &plane,
                         i < MAX_IDS ? TAG_PLANE_EVENT_METADATA : TAG_PLANE_STAT_METADATA);
        add_stats(g, &plane, TAG_PLANE_STAT);
        add_message(g, &space, TAG_SPACE_PLANE, &plane);
        join_fields(&(struct generator){0}, &space, out);
    }
}
