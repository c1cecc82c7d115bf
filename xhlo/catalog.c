#include "xhlo/catalog.h"

#include "common/model/ops/op.h"

enum { MAX_LISTED_BYTES = 3000 };

void catalog_init(struct catalog *catalog)
{
    catalog->entries = DICT(struct entry);
    catalog->labels = DICT(size_t);
}

void catalog_free(struct catalog *catalog)
{
    dict_free(&catalog->entries);
    arena_free(&catalog->arena);
    dict_free(&catalog->labels);
    buffer_free(&catalog->proto);
    buffer_free(&catalog->loaded);
    buffer_free(&catalog->text);
}

static enum match match_of(const struct entry *entry, const char *wanted)
{
    uint64_t id;
    if (str_is(entry->label, wanted))
        return MATCH_LABEL;
    if (str_to_u64(str_from(wanted), &id))
        return id == entry->program_id ? MATCH_ID : MATCH_NONE;
    if (str_is(entry->name, wanted))
        return MATCH_NAME;
    if (str_starts(entry->name, "jit_") && str_is(str_after(entry->name, strlen("jit_")), wanted))
        return MATCH_JIT_NAME;
    return str_contains(entry->label, wanted) ? MATCH_PART : MATCH_NONE;
}

/* Only its bytes would tell whether its label has a number. */
bool catalog_has_better(struct catalog *catalog, const struct xmodule *module)
{
    if (!catalog->wanted || strchr(catalog->wanted, '#'))
        return false;
    catalog->text.size = 0;
    program_name_print(&catalog->text, module->name, module->program_id);
    struct entry entry = {.program_id = module->program_id,
                          .label = buffer_view(&catalog->text),
                          .name = module->name};
    return match_of(&entry, catalog->wanted) < catalog->best_match;
}

static int name_entry(struct catalog *catalog, struct entry *entry, struct str name)
{
    struct buffer *text = &catalog->text;
    text->size = 0;
    program_name_print(text, name, entry->program_id);
    size_t *uses = dict_put(&catalog->labels, buffer_view(text), NULL);
    if (!uses)
        return -1;
    if (++*uses > 1)
        buffer_printf(text, "#%zu", *uses);
    entry->label = arena_copy(&catalog->arena, buffer_view(text));
    entry->name = str_head(entry->label, name.size);
    return memory_check();
}

/* Takes over the buffer into which it was loaded, rather than hold a large module twice. */
static void keep_proto(struct catalog *catalog, struct str bytes)
{
    buffer_free(&catalog->proto);
    if (bytes.data == catalog->loaded.data) {
        catalog->proto = catalog->loaded;
        catalog->loaded = (struct buffer){0};
    } else {
        buffer_add(&catalog->proto, bytes);
    }
}

/* The entry with that key. A new one is a copy, with its label and match. */
static struct entry *admit(struct catalog *catalog, const struct entry *like, bool *is_new)
{
    const uint64_t key[] = {like->program_id, like->size_bytes, like->hash};
    struct entry *entry = dict_put(&catalog->entries, STR_OF(key), is_new);
    if (!entry || !*is_new)
        return entry;
    *entry = *like;
    entry->host = arena_copy(&catalog->arena, like->host);
    if (name_entry(catalog, entry, like->name))
        return NULL;
    entry->match = catalog->wanted ? match_of(entry, catalog->wanted) : MATCH_LABEL;
    if (entry->match > catalog->best_match) {
        catalog->best_match = entry->match;
        catalog->chosen = entry;
    }
    return entry;
}

struct entry *catalog_add(struct catalog *catalog, struct str host, const struct xmodule *module,
                          struct str *proto)
{
    struct extent extent = module->proto;
    bool is_new;
    *proto = (struct str){0};
    if (extent_load(&extent, &catalog->loaded))
        return NULL;
    struct str bytes = extent_view(extent);
    struct entry like = {.program_id = module->program_id,
                         .size_bytes = bytes.size,
                         .hash = hash_bytes(bytes),
                         .name = module->name,
                         .host = host};
    struct entry *entry = admit(catalog, &like, &is_new);
    if (!entry || !is_new)
        return entry;
    entry->is_damaged = catalog->outlines && hlo_outline(bytes, &entry->outline);
    if (entry == catalog->chosen && catalog->keeps_proto)
        keep_proto(catalog, bytes);
    *proto = bytes;
    return memory_check() ? NULL : entry;
}

struct entry *catalog_merge(struct catalog *catalog, const struct entry *part)
{
    bool is_new;
    struct entry *entry = admit(catalog, part, &is_new);
    if (!entry || is_new)
        return entry;
    return add_all(&entry->runs, part->runs) || add_all(&entry->time_ps, part->time_ps) ? NULL
                                                                                        : entry;
}

static int compare_labels(const void *a, const void *b)
{
    const struct entry *const *x = a, *const *y = b;
    return str_compare((*x)->label, (*y)->label);
}

void label_list_add(struct buffer *list, struct str label)
{
    if (list->size < MAX_LISTED_BYTES)
        buffer_printf(list, "%s%.*s", list->size ? ", " : "", STR_ARG(label));
    else if (!str_ends(buffer_view(list), ", ..."))
        buffer_text(list, ", ...");
}

static const char *list_labels(struct buffer *out, const entry_list *entries)
{
    out->size = 0;
    ARRAY_EACH (entry, entries)
        label_list_add(out, (*entry)->label);
    return buffer_string(out);
}

int catalog_select(struct catalog *catalog, bool needs_one, entry_list *selected)
{
    buffer_free(&catalog->loaded);
    DICT_EACH (struct entry, entry, &catalog->entries)
        if (catalog_selects(catalog, entry) && ARRAY_ADD(selected, entry))
            return -1;
    ARRAY_SORT(selected, compare_labels);
    if (selected->count && !catalog->chosen)
        return fail_usage("no module matches '%.300s'; there are %s", catalog->wanted,
                          list_labels(&catalog->text, selected));
    if (selected->count < 2 || !needs_one)
        return 0;
    if (catalog->wanted)
        return fail_usage("'%.300s' matches several modules: %s", catalog->wanted,
                          list_labels(&catalog->text, selected));
    return fail_usage("choose a module with --module: %s", list_labels(&catalog->text, selected));
}
