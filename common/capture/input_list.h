/* The files that a program is to read, and the names of their hosts. */
#pragma once

#include "common/bytes/dict.h"
#include "common/bytes/file.h"

struct input_file {
    const char *path;   /* NULL for standard input */
    size_t directory;   /* numbers the directory in which it was found; 0 if the user named it */
    struct spool spool; /* a copy of what a pipe gave, for a second pass */
};

/* Zeroed means empty. */
struct input {
    ARRAY(struct input_file) files;
    ARRAY(struct input_file) modules; /* *.hlo_proto.pb files */
    ARRAY(const char *) remarks;      /* for the user: which runs of a directory were taken */
    struct dict hosts;
    struct arena arena;
    size_t directory_count;
};

void input_free(struct input *input);

/* Claims a host name, with "#2" or "#3" added if the name is taken. Valid until the next read. */
struct str input_name_host(struct input *input, struct str name);

/* "host" of "logs/host.xplane.pb.zst", or "stdin" of NULL. */
struct str input_file_stem(const char *path);

/* A further ".zst" or ".gz" is ignored. */
bool has_extension(const char *path, const char *extension);

static inline bool is_module_file_name(const char *path)
{
    return has_extension(path, ".hlo_proto.pb");
}
