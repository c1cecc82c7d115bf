#include "common/bytes/compressor.h"

#include <limits.h>
#include <zlib.h>
#include <zstd.h>

enum { OUTPUT_BYTES = 128 << 10, GZIP_WRAPPER = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8 };

static const char *const extensions[] = {
    [COMPRESSION_NONE] = "", [COMPRESSION_ZSTD] = ".zst", [COMPRESSION_GZIP] = ".gz"};

struct compressor {
    ZSTD_CStream *zstd; /* NULL for gzip */
    z_stream gzip;
};

enum compression compression_of_name(struct str name)
{
    enum compression compression = COMPRESSION_GZIP;
    while (!str_ends(name, extensions[compression]))
        compression--;
    return compression;
}

struct str name_without_compression(struct str name)
{
    return str_head(name, name.size - strlen(extensions[compression_of_name(name)]));
}

struct compressor *compressor_new(enum compression compression)
{
    struct compressor *compressor = memory_zeroed(1, sizeof *compressor);
    if (!compressor)
        return NULL;
    if (compression == COMPRESSION_GZIP &&
        deflateInit2(&compressor->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WRAPPER,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
        return compressor;
    if (compression == COMPRESSION_ZSTD && (compressor->zstd = ZSTD_createCStream())) {
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
        return compressor;
    }
    free(compressor);
    fail("out of memory");
    return NULL;
}

void compressor_free(struct compressor *compressor)
{
    if (!compressor)
        return;
    ZSTD_freeCStream(compressor->zstd);
    deflateEnd(&compressor->gzip);
    free(compressor);
}

static int write_zstd(ZSTD_CStream *zstd, struct str bytes, bool is_last, struct buffer *out)
{
    ZSTD_inBuffer in = {.src = bytes.data, .size = bytes.size};
    for (size_t left = 1; in.pos < in.size || (is_last && left);) {
        ZSTD_outBuffer room = {.dst = buffer_reserve(out, OUTPUT_BYTES), .size = OUTPUT_BYTES};
        if (!room.dst)
            return -1;
        left = ZSTD_compressStream2(zstd, &room, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            return fail("cannot compress: %s", ZSTD_getErrorName(left));
        out->size += room.pos;
    }
    return 0;
}

static int write_gzip(z_stream *gzip, struct str bytes, bool is_last, struct buffer *out)
{
    for (int code = Z_OK; bytes.size || (is_last && code != Z_STREAM_END);) {
        uInt size = (uInt)MIN(bytes.size, UINT_MAX);
        gzip->next_in = (Bytef *)bytes.data;
        gzip->avail_in = size;
        gzip->next_out = (Bytef *)buffer_reserve(out, OUTPUT_BYTES);
        gzip->avail_out = OUTPUT_BYTES;
        if (!gzip->next_out)
            return -1;
        code = deflate(gzip, is_last && size == bytes.size ? Z_FINISH : Z_NO_FLUSH);
        if (code != Z_OK && code != Z_STREAM_END)
            return fail("cannot compress: %s", zError(code));
        bytes = str_after(bytes, size - gzip->avail_in);
        out->size += OUTPUT_BYTES - gzip->avail_out;
    }
    return 0;
}

int compressor_write(struct compressor *compressor, struct str bytes, bool is_last,
                     struct buffer *out)
{
    return compressor->zstd ? write_zstd(compressor->zstd, bytes, is_last, out)
                            : write_gzip(&compressor->gzip, bytes, is_last, out);
}
