#include "xhlo/extract.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/bytes/sink.h"

enum { MAX_NAME_BYTES = 160 };

/* Replaces characters that could leave the directory, hide the file or look like an option. */
static char safe_character(char c, size_t position)
{
    return (char)(is_letter(c) || is_digit(c) || (position && (c == '.' || c == '-')) ? c : '_');
}

/* A repeated name gets a number before "(ID)", because readers take the id from the end of the
 * name. Names are compared in lower case, as some file systems ignore case. */
static int print_file_name(struct extractor *extractor, struct buffer *path, struct str name,
                           uint64_t program_id)
{
    char key[sizeof program_id + MAX_NAME_BYTES];
    name = str_head(name, MAX_NAME_BYTES);
    memcpy(key, &program_id, sizeof program_id);
    for (size_t i = 0; i < name.size; i++) {
        char c = safe_character(name.data[i], i);
        buffer_char(path, c);
        key[sizeof program_id + i] = (char)(c | 0x20);
    }
    extractor->stems.value_bytes = sizeof(size_t);
    size_t *uses =
        dict_put(&extractor->stems, (struct str){key, sizeof program_id + name.size}, NULL);
    if (!uses)
        return -1;
    if (++*uses > 1)
        buffer_printf(path, "+%zu", *uses);
    buffer_printf(path, "(%" PRIu64 ").hlo_proto.pb", program_id);
    return 0;
}

const char *extract_module(struct extractor *extractor, struct str name, uint64_t program_id,
                           struct str proto)
{
    if (mkdir(extractor->directory, 0777) && errno != EEXIST) {
        fail_errno("%s", extractor->directory);
        return NULL;
    }
    struct buffer path = {0};
    struct sink file = {0};
    buffer_text(&path, extractor->directory);
    buffer_text(&path, str_ends(buffer_view(&path), "/") ? "" : "/");
    bool broken = print_file_name(extractor, &path, name, program_id) || memory_check() ||
                  sink_open(&file, buffer_string(&path)) || sink_write(&file, proto) ||
                  sink_commit(&file);
    sink_close(&file);
    const char *written = broken ? NULL : arena_copy(&extractor->arena, buffer_view(&path)).data;
    buffer_free(&path);
    return written;
}

void extractor_free(struct extractor *extractor)
{
    dict_free(&extractor->stems);
    arena_free(&extractor->arena);
}
