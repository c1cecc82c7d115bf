#include "common/capture/joined_captures.h"

#include "common/bytes/scan.h"
#include "common/capture/plane.h"
#include "common/capture/size_limits.h"

/* A field of the XSpace message. */
struct space_field {
    uint64_t offset;
    uint32_t tag;
    interned name; /* of a plane or a host */
};

struct space_outline {
    struct file_window window;
    ARRAY(struct space_field) fields;
    struct dict names;
    struct buffer text;
};

/* A plane's name is among its first fields, so this seldom reads far. */
static int read_name(struct space_outline *outline, struct scan_field field, interned *name)
{
    int found = field.tag == TAG_SPACE_HOSTNAME;
    if (field.tag == TAG_SPACE_PLANE) {
        struct scan scan = scan_over(&outline->window, field.body);
        while ((found = scan_next(&scan, &field)) > 0 && field.tag != TAG_NAME)
            continue;
    }
    outline->text.size = 0;
    if (found < 0 ||
        (found && scan_copy(&outline->window, field.body, &outline->text, RECORD_LIMIT_BYTES)))
        return -1;
    *name = intern(&outline->names, buffer_view(&outline->text));
    return 0;
}

static int read_outline(struct space_outline *outline)
{
    struct scan scan = scan_over(&outline->window, outline->window.file);
    struct part_counts counts = {0};
    struct scan_field field;
    int found;
    while ((found = scan_next(&scan, &field)) > 0) {
        struct space_field entry = {.offset = field.whole.offset, .tag = field.tag};
        if (count_plane(&counts) || read_name(outline, field, &entry.name) ||
            ARRAY_ADD(&outline->fields, entry))
            return -1;
    }
    return found;
}

static bool is_plane(const struct space_field *field)
{
    return field->tag == TAG_SPACE_PLANE;
}

static bool is_plane_named(const struct space_field *field, const char *name)
{
    return is_plane(field) && str_is(text_of(field->name), name);
}

/* The first field that cannot belong to the capture which starts at `first`, or `end`. */
static const struct space_field *find_conflict(const struct space_field *first,
                                               const struct space_field *end)
{
    struct dict planes = {0};
    const struct space_field *field = first;
    interned host = NULL;
    for (bool has_plane_after_host = false, is_new = true; field < end; field++) {
        if (is_plane(field) && field->name &&
            (!dict_put(&planes, STR_OF(field->name), &is_new) || !is_new))
            break;
        has_plane_after_host |= host && is_plane(field);
        if (field->tag != TAG_SPACE_HOSTNAME)
            continue;
        if (has_plane_after_host && field->name != host)
            break;
        host = host ? host : field->name;
        has_plane_after_host = false;
    }
    dict_free(&planes);
    return field;
}

/* Profilers write the host's name last, and newer ones write the plane "Task Environment" just
 * before it. Returns the field after the last such ending before `conflict`, or NULL. */
static const struct space_field *find_after_ending(const struct space_field *first,
                                                   const struct space_field *conflict)
{
    const struct space_field *after_host = NULL, *after_environment = NULL;
    bool has_plane = false;
    for (const struct space_field *field = first; field < conflict; field++) {
        has_plane |= is_plane(field);
        if (field->tag == TAG_SPACE_HOSTNAME && !has_plane)
            return NULL; /* this writer puts the name first */
        if (field->tag == TAG_SPACE_HOSTNAME)
            after_host = field + 1;
        if (is_plane_named(field, "Task Environment"))
            after_environment = field + 1;
    }
    if (after_host)
        return after_host;
    while (after_environment && after_environment < conflict && !is_plane(after_environment))
        after_environment++;
    return after_environment;
}

/* An older profiler writes no ending, and starts with the host's plane. A newer one may write its
 * TPU planes and /host:metadata before the host's plane, which is then where the conflict shows.
 * Returns the first of these earlier planes, or `conflict`. */
static const struct space_field *find_newer_start(const struct space_field *first,
                                                  const struct space_field *conflict,
                                                  const struct space_field *end)
{
    const struct space_field *later = conflict, *later_end = find_conflict(conflict, end);
    while (later < later_end && !is_plane_named(later, "/host:metadata") &&
           !is_plane_named(later, "Task Environment"))
        later++;
    if (later == later_end || is_plane_named(later, "/host:metadata") ||
        !is_plane_named(first, "/host:CPU"))
        return conflict;
    for (const struct space_field *field = first; field < conflict; field++) {
        uint64_t ordinal;
        enum xplane_kind kind = xplane_kind_of(text_of(field->name), &ordinal);
        if (is_plane(field) && (kind == XPLANE_TPU || kind == XPLANE_METADATA))
            return field;
    }
    return conflict;
}

/* The first field of the capture after the one that starts at `first`, or `end`. */
static const struct space_field *find_next_capture(const struct space_field *first,
                                                   const struct space_field *end)
{
    const struct space_field *conflict = find_conflict(first, end);
    if (conflict == end)
        return end;
    const struct space_field *next = find_after_ending(first, conflict);
    if (next)
        return next;
    if (conflict > first + 1 && is_plane(conflict) && conflict[-1].tag == TAG_SPACE_HOSTNAME)
        return conflict - 1; /* the next capture starts with its host's name */
    return find_newer_start(first, conflict, end);
}

int joined_captures_find_ends(struct extent file, offset_list *ends)
{
    struct space_outline outline = {.window.file = file};
    int result = read_outline(&outline);
    if (!result && outline.fields.count) {
        const struct space_field *next = outline.fields.items, *end = next + outline.fields.count;
        while (!result && (next = find_next_capture(next, end)) < end)
            result = memory_check() ? -1 : ARRAY_ADD(ends, next->offset);
    }
    buffer_free(&outline.window.bytes);
    buffer_free(&outline.text);
    ARRAY_FREE(&outline.fields);
    dict_free(&outline.names);
    return result ? -1 : ARRAY_ADD(ends, file.offset + file.size);
}
