#include "common/capture/input_list.h"

#include "common/bytes/compressor.h"

struct str input_name_host(struct input *input, struct str name)
{
    struct str suffix = str_last_part(name, "#");
    uint64_t number;
    if (dict_find(&input->hosts, name) && suffix.size < name.size && str_to_u64(suffix, &number))
        name.size -= suffix.size + 1;

    struct buffer numbered = {0};
    bool is_free;
    input->hosts.value_bytes = sizeof(size_t);
    size_t *clashes = dict_put(&input->hosts, name, &is_free), *claimed = clashes;
    while (claimed && !is_free) {
        numbered.size = 0;
        buffer_add(&numbered, name);
        buffer_printf(&numbered, "#%zu", ++*clashes + 1);
        claimed = dict_put(&input->hosts, buffer_view(&numbered), &is_free);
    }
    buffer_free(&numbered);
    return claimed ? *dict_key(claimed) : STR("");
}

struct str input_file_stem(const char *path)
{
    static const char *const extensions[] = {".zst", ".gz", ".pb", ".riegeli", ".xplane"};
    struct str stem = path ? str_last_part(str_from(path), "/") : STR("stdin");
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (str_ends(stem, extensions[i]) && stem.size > strlen(extensions[i]))
            stem.size -= strlen(extensions[i]);
    return stem;
}

bool has_extension(const char *path, const char *extension)
{
    return str_ends(name_without_compression(str_from(path)), extension);
}

void input_free(struct input *input)
{
    ARRAY_EACH (file, &input->files)
        spool_close(&file->spool);
    ARRAY_FREE(&input->files);
    ARRAY_FREE(&input->modules);
    ARRAY_FREE(&input->remarks);
    dict_free(&input->hosts);
    arena_free(&input->arena);
}
