#include "common/bytes/decompressor.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "common/bytes/buffer.h"

enum { INPUT_BYTES = 128 << 10, GZIP_ONLY = 16 + MAX_WBITS };

struct decompressor {
    int fd;
    struct buffer input;
    size_t input_used;
    bool inside_frame;
    ZSTD_DStream *zstd; /* NULL for gzip */
    z_stream gzip;
};

static bool is_gzip(struct str head)
{
    return str_starts(head, "\x1f\x8b");
}

bool is_compressed(struct str head)
{
    bool skippable = str_starts(str_after(head, 1), "\x2a\x4d\x18") && head.data[0] >> 4 == 5;
    return is_gzip(head) || skippable || str_starts(head, "\x28\xb5\x2f\xfd");
}

struct decompressor *decompressor_new(int fd, struct str head)
{
    struct decompressor *decompressor = memory_zeroed(1, sizeof *decompressor);
    if (!decompressor)
        return NULL;
    decompressor->fd = fd;
    buffer_add(&decompressor->input, head);
    bool ready = is_gzip(head) ? inflateInit2(&decompressor->gzip, GZIP_ONLY) == Z_OK
                               : (decompressor->zstd = ZSTD_createDStream()) != NULL;
    if (decompressor->zstd)
        ZSTD_DCtx_setParameter(decompressor->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_LIMIT);
    if (ready && buffer_reserve(&decompressor->input, INPUT_BYTES))
        return decompressor;
    decompressor_free(decompressor);
    fail("out of memory");
    return NULL;
}

void decompressor_free(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    ZSTD_freeDStream(decompressor->zstd);
    inflateEnd(&decompressor->gzip);
    buffer_free(&decompressor->input);
    free(decompressor);
}

static ssize_t step_zstd(struct decompressor *decompressor, char *into, size_t size)
{
    ZSTD_inBuffer in = {.src = decompressor->input.data,
                        .size = decompressor->input.size,
                        .pos = decompressor->input_used};
    ZSTD_outBuffer out = {.dst = into, .size = size, .pos = 0};
    size_t hint = ZSTD_decompressStream(decompressor->zstd, &out, &in);
    if (ZSTD_isError(hint))
        return fail("cannot decompress this zstd data: %s", ZSTD_getErrorName(hint));
    decompressor->input_used = in.pos;
    decompressor->inside_frame = hint;
    return (ssize_t)out.pos;
}

static ssize_t step_gzip(struct decompressor *decompressor, char *into, size_t size)
{
    z_stream *gzip = &decompressor->gzip;
    gzip->next_in = (Bytef *)decompressor->input.data + decompressor->input_used;
    gzip->avail_in = (uInt)(decompressor->input.size - decompressor->input_used);
    gzip->next_out = (Bytef *)into;
    gzip->avail_out = (uInt)MIN(size, UINT_MAX);
    int code = inflate(gzip, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
        return fail("cannot decompress this gzip data: %s", gzip->msg ? gzip->msg : zError(code));
    decompressor->input_used = decompressor->input.size - gzip->avail_in;
    decompressor->inside_frame = code != Z_STREAM_END;
    ssize_t made = (char *)gzip->next_out - into;
    if (code == Z_STREAM_END)
        inflateReset(gzip);
    return made;
}

ssize_t decompressor_read(struct decompressor *decompressor, char *into, size_t size)
{
    struct buffer *input = &decompressor->input;
    for (;;) {
        if (decompressor->input_used < input->size || decompressor->inside_frame) {
            ssize_t made = (decompressor->zstd ? step_zstd : step_gzip)(decompressor, into, size);
            if (made)
                return made;
            if (decompressor->input_used < input->size)
                continue;
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(decompressor->fd, input->data, INPUT_BYTES));
        if (got < 0)
            return fail_errno("cannot read");
        if (!got && decompressor->inside_frame)
            return fail("the compressed data is truncated; copy or compress the file again");
        if (!got)
            return 0;
        input->size = (size_t)got;
        decompressor->input_used = 0;
    }
}
