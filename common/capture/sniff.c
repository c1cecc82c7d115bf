#include "common/capture/sniff.h"

#include <inttypes.h>

#include "common/bytes/riegeli.h"
#include "common/capture/records.h"

#define THE_CAPTURE "; give the *.xplane.pb file, or the log directory that holds it"

static bool is_binary(struct str head)
{
    for (size_t i = 0; i < head.size; i++)
        if ((uint8_t)head.data[i] < ' ' && !(head.data[i] && strchr("\t\n\r\033", head.data[i])))
            return true;
    return false;
}

/* Also true of a file that is cut inside its magic. */
static bool starts_like(struct str head, struct str magic)
{
    return str_equal(str_head(head, magic.size), str_head(magic, head.size));
}

static bool is_stream(struct str head)
{
    struct str own = STR("\x14\x0a\x12\x0a\x0e" STREAM_MAGIC);
    return str_contains(str_head(head, own.size + 4), own.data + 3) || starts_like(head, own);
}

/* A conversion to text changes the first bytes: it adds a return or a byte order mark, or replaces
 * the first plane's length with U+FFFD. */
static bool is_mangled(struct str head)
{
    return str_starts(head, "\r\n") || str_starts(head, "\xef\xbb\xbf") ||
           str_contains(str_head(head, 8), "\xef\xbf\xbd");
}

static int sniff_text(struct str head)
{
    struct str text = str_trim(head);
    if (str_starts(text, "version https://git-lfs"))
        return fail("this is a Git LFS pointer, not the file itself; run `git lfs pull`");
    if (str_starts(text, "{\"") && str_contains(str_head(text, 32), "_ns\":"))
        return fail("JSON Lines is not read back; save the report as TSV, CSV or records");
    if (str_starts(text, "{") || str_starts(text, "[{") || str_starts(text, "[\n"))
        return fail("this is JSON, such as a trace.json, which cannot be read" THE_CAPTURE);
    return 0;
}

static int sniff_binary(struct str head, enum content *content)
{
    struct wire wire = wire_over(head);
    struct wire_field field = {0};
    if (str_contains(str_head(head, 64), "brain.Event:"))
        return fail("this is a TensorBoard events file, which holds no profile" THE_CAPTURE);
    if (str_starts(head, "\xff\xfe") || str_starts(head, "\xfe\xff"))
        return fail("this is UTF-16 text; save a table as UTF-8, and copy a capture as binary");
    if (is_mangled(head))
        return fail("this binary file was mangled by a text conversion and cannot be repaired; "
                    "copy the original again, as binary");
    if (str_starts(head, "\3757zXZ") || str_starts(head, "BZh"))
        return fail("this is xz or bzip2, but only zstd and gzip are read; decompress it first");
    if (str_starts(head, "PK\3\4"))
        return fail("this is a zip archive or a workbook; unpack it, or save the sheet as CSV");
    if (str_starts(str_after(head, 257), "ustar"))
        return fail("this is a tar archive; unpack it and give the directory");
    if (!wire_head(&wire, &field) && head.size >= WIRE_HEAD_MAX_BYTES)
        return fail("this is not a capture, a record stream or a table" THE_CAPTURE);
    if (wire.at < wire.end && field.tag == TAG_SPACE_PLANE && field.value > SPOOL_LIMIT_BYTES)
        return fail("its first plane has %" PRIu64 " bytes, which passes the limit of %llu GiB",
                    field.value, SPOOL_LIMIT_BYTES >> 30);
    /* Field 1 is a number in a plane (its id), but a string in an HLO module (its name). */
    bool is_module = wire.at < wire.end && field.tag == TAG_SPACE_PLANE && field.value &&
                     *wire.at == BYTES_TAG(1);
    *content = is_module ? CONTENT_HLO_PROTO : CONTENT_XSPACE;
    return 0;
}

int sniff(struct str head, const char *path, enum content *content)
{
    if (!head.size && path && str_contains(str_from(path), ".xplane."))
        return fail("the file is empty; the profiler leaves that when a capture reaches 2 GiB, so "
                    "record fewer steps");
    if (!head.size && path)
        return fail("the file is empty; did the command that wrote it fail? A profiler leaves an "
                    "empty capture when it reaches 2 GiB");
    if (!head.size)
        return fail("it is empty; did the command before this one fail, or match nothing?");
    *content = is_stream(head)                         ? CONTENT_STREAM
               : starts_like(head, STR(RIEGELI_MAGIC)) ? CONTENT_RIEGELI
                                                       : CONTENT_TEXT;
    if (*content != CONTENT_TEXT)
        return 0;
    return is_binary(head) ? sniff_binary(head, content) : sniff_text(head);
}
