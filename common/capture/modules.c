#include "common/capture/modules.h"

enum {
    TAG_HLO_PROTO_MODULE = BYTES_TAG(1),
    TAG_MODULE_NAME = BYTES_TAG(1),
    TAG_MODULE_COMPUTATION = BYTES_TAG(3),
    TAG_MODULE_ID = VARINT_TAG(5),
};

/* A message's first field with the tag: 1, 0 if it has none, or -1. */
static int find_field(struct file_window *window, struct extent message, uint32_t tag,
                      struct scan_field *field)
{
    struct scan scan = scan_over(window, message);
    int found;
    while ((found = scan_next(&scan, field)) > 0 && field->tag != tag)
        continue;
    if (!found)
        *field = (struct scan_field){
            .body = {.data = NULL, .fd = message.fd, .offset = message.offset, .size = 0}};
    return found;
}

static int read_text(struct file_window *window, struct extent message, uint32_t tag,
                     struct arena *arena, struct str *text)
{
    struct scan_field field;
    struct buffer bytes = {0};
    bool broken = find_field(window, message, tag, &field) < 0 ||
                  scan_copy(window, field.body, &bytes, RECORD_LIMIT_BYTES);
    *text = arena_copy(arena, buffer_view(&bytes));
    buffer_free(&bytes);
    return broken ? -1 : 0;
}

/* A damaged module keeps the name from its metadata. It fails only when a program decodes it. */
static int add_module(struct module_list *list, struct file_window *window, struct xmodule module)
{
    struct scan_field body;
    struct str name;
    bool is_first;
    if (find_field(window, module.proto, TAG_HLO_PROTO_MODULE, &body) > 0 &&
        !read_text(window, body.body, TAG_MODULE_NAME, &list->names, &name) && name.size)
        module.name = name;
    if (!dict_put(&list->ids, STR_OF(module.program_id), &is_first))
        return -1;
    return is_first ? ARRAY_ADD(&list->modules, module) : 0;
}

struct located_stat {
    const struct xstat_metadata *metadata;
    int64_t id;
    struct scan_field value;
};

static int read_stat(struct file_window *window, const struct xplane *names, struct extent message,
                     struct located_stat *stat)
{
    struct scan scan = scan_over(window, message);
    struct scan_field field;
    int found;
    *stat = (struct located_stat){0};
    while ((found = scan_next(&scan, &field)) > 0)
        if (field.tag == TAG_METADATA_ID)
            stat->id = (int64_t)field.value;
        else if (field.tag == TAG_STAT_BYTES || field.tag == TAG_STAT_INT64 ||
                 field.tag == TAG_STAT_UINT64)
            stat->value = field;
    stat->metadata = xplane_stat(names, stat->id);
    return found;
}

/* In the oldest layout a module is a stat of the plane, and its metadata id is the program's id.
 * Returns 1 if the stat is a module. */
static int take_plane_stat(struct module_list *list, struct file_window *window,
                           const struct xplane *names, struct extent message)
{
    struct located_stat stat;
    struct scan_field body;
    uint64_t named_id;
    if (read_stat(window, names, message, &stat))
        return -1;
    if (stat.value.tag != TAG_STAT_BYTES ||
        find_field(window, stat.value.body, TAG_HLO_PROTO_MODULE, &body) <= 0)
        return 0;
    struct xmodule module = {
        .program_id = (uint64_t)stat.id, .name = STR(""), .proto = stat.value.body};
    program_name_split(arena_copy(&list->names, stat.metadata->name), &module.name, &named_id);
    return add_module(list, window, module) ? -1 : 1;
}

/* Returns 1 if the metadata entry is a module. The program's id comes from the program_id stat,
 * else from the entry's name, else from its key. */
static int take_entry(struct module_list *list, struct file_window *window,
                      const struct xplane *names, struct extent entry)
{
    struct scan_field key, value, field;
    struct located_stat stat;
    struct str name;
    int found;
    if (find_field(window, entry, TAG_MAP_KEY, &key) < 0 ||
        find_field(window, entry, TAG_MAP_VALUE, &value) < 0 ||
        read_text(window, value.body, TAG_NAME, &list->names, &name))
        return -1;
    struct xmodule module = {.program_id = key.value};
    program_name_split(name, &module.name, &module.program_id);
    for (struct scan scan = scan_over(window, value.body);
         (found = scan_next(&scan, &field)) > 0;) {
        if (field.tag != TAG_METADATA_STAT)
            continue;
        if (read_stat(window, names, field.body, &stat))
            return -1;
        if (stat.value.tag == TAG_STAT_BYTES && str_is_nocase(stat.metadata->name, "Hlo Proto"))
            module.proto = stat.value.body;
        else if (stat.metadata->type == XSTAT_PROGRAM_ID && stat.value.tag && !stat.value.body.size)
            module.program_id = stat.value.value;
    }
    if (found < 0 || !module.proto.size)
        return found;
    return add_module(list, window, module) ? -1 : 1;
}

static int split_off(struct module_list *list, struct file_window *window, struct extent plane,
                     const struct xplane *names, struct buffer *rest)
{
    struct scan_field field;
    int found;
    for (struct scan scan = scan_over(window, plane); (found = scan_next(&scan, &field)) > 0;) {
        int taken = field.tag == TAG_PLANE_EVENT_METADATA
                        ? take_entry(list, window, names, field.body)
                    : field.tag == TAG_PLANE_STAT ? take_plane_stat(list, window, names, field.body)
                                                  : field.tag == TAG_PLANE_LINE;
        if (taken < 0 || (!taken && scan_copy(window, field.whole, rest, RECORD_LIMIT_BYTES)))
            return -1;
    }
    return found;
}

int modules_split_off(struct module_list *list, struct file_window *window, struct extent plane,
                      struct buffer *rest)
{
    struct buffer stat_names = {0};
    struct scan_field field;
    int result;
    for (struct scan scan = scan_over(window, plane); (result = scan_next(&scan, &field)) > 0;)
        if (field.tag == TAG_PLANE_STAT_METADATA &&
            (result = scan_copy(window, field.whole, &stat_names, RECORD_LIMIT_BYTES)))
            break;
    struct xplane names = {.name = STR("/host:metadata"), .message = buffer_view(&stat_names)};
    if (!result && (xplane_parse(&names) || split_off(list, window, plane, &names, rest)))
        result = -1;
    xplane_free(&names);
    buffer_free(&stat_names);
    return result;
}

void module_list_free(struct module_list *list)
{
    ARRAY_FREE(&list->modules);
    dict_free(&list->ids);
    arena_free(&list->names);
}

static int describe(struct file_window *window, struct xmodule *module, struct arena *names)
{
    struct scan_field body, field;
    int found;
    for (struct scan scan = scan_over(window, module->proto); (found = scan_next(&scan, &field));)
        if (found < 0)
            return -1;
    if (find_field(window, module->proto, TAG_HLO_PROTO_MODULE, &body) <= 0 ||
        find_field(window, body.body, TAG_MODULE_COMPUTATION, &field) <= 0 ||
        find_field(window, body.body, TAG_MODULE_ID, &field) < 0)
        return fail(
            "this is neither a capture nor an HLO module; look for a file named *.xplane.pb");
    module->program_id = field.value;
    return read_text(window, body.body, TAG_MODULE_NAME, names, &module->name);
}

int module_describe(struct xmodule *module, struct extent proto, const char *path,
                    struct arena *names)
{
    struct file_window window = {.file = proto};
    struct str stem = str_last_part(str_from(path), "/"), ignored;
    *module = (struct xmodule){.proto = proto};
    int result = describe(&window, module, names);
    buffer_free(&window.bytes);
    stem.size -= str_last_part(stem, ")").size;
    program_name_split(stem, &ignored, &module->program_id);
    return result;
}
