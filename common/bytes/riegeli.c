#include "common/bytes/riegeli.h"

#ifdef HAVE_RIEGELI

#include <brotli/decode.h>
#include <highwayhash/c_bindings.h>
#include <inttypes.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/bytes/decompressor.h"
#include "common/bytes/wire.h"

/* A header interrupts the chunks at every multiple of the block size. */
enum { BLOCK_BYTES = 1 << 16, BLOCK_HEADER_BYTES = 24, CHUNK_HEADER_BYTES = 40, HASH_BYTES = 8 };
enum { OUTPUT_BYTES = 256 << 10, SNAPPY_BEST_RATIO = 32 };

/* A record is under 2 GiB, and a chunk ends with the record that fills it. */
#define CHUNK_LIMIT_BYTES (4ULL << 30)

struct riegeli {
    struct source *source;
    struct spool *spool;
    struct buffer chunk, block_header, output;
    uint64_t chunk_start;
    uint64_t missing_bytes; /* of the decoded chunk, not yet written to the spool */
};

static int damaged(const struct riegeli *file, const char *cause)
{
    return fail("byte %" PRIu64 ": the Riegeli file is damaged (%s); copy it again",
                file->chunk_start, cause);
}

static uint64_t hash_of(struct str bytes)
{
    static const uint64_t key[] = {0x2f696c6567656952, 0x0a7364726f636572, 0x2f696c6567656952,
                                   0x0a7364726f636572};
    return HighwayHash64(key, bytes.data, bytes.size);
}

/* Both kinds of header start with the hash of their other bytes. */
static bool has_right_hash(const struct buffer *header)
{
    return load_le64(header->data) == hash_of(str_after(buffer_view(header), HASH_BYTES));
}

static int read_exactly(struct riegeli *file, size_t size, struct buffer *into)
{
    size_t before = into->size;
    if (source_read(file->source, size, into))
        return -1;
    if (into->size - before < size)
        return fail("byte %" PRIu64 ": the Riegeli file is truncated; copy or record it again",
                    file->source->position);
    return 0;
}

static int skip_block_header(struct riegeli *file)
{
    file->block_header.size = 0;
    if (file->source->position % BLOCK_BYTES)
        return 0;
    if (read_exactly(file, BLOCK_HEADER_BYTES, &file->block_header))
        return -1;
    return has_right_hash(&file->block_header) ? 0
                                               : damaged(file, "a block header has a wrong hash");
}

static int read_part(struct riegeli *file, uint64_t size)
{
    for (file->chunk.size = 0; file->chunk.size < size;)
        if (skip_block_header(file) ||
            read_exactly(
                file,
                MIN(size - file->chunk.size, BLOCK_BYTES - file->source->position % BLOCK_BYTES),
                &file->chunk))
            return -1;
    return 0;
}

static int emit(struct riegeli *file, struct str bytes)
{
    if (bytes.size > file->missing_bytes)
        return damaged(file, "a chunk holds more than it says");
    file->missing_bytes -= bytes.size;
    return spool_write(file->spool, bytes);
}

/* With these, a lack of memory is not reported as damage. */
static void *brotli_allocate(void *context, size_t size)
{
    (void)context;
    return memory_resize(NULL, size, 1);
}

static void brotli_free(void *context, void *memory)
{
    (void)context;
    free(memory);
}

static int emit_brotli(struct riegeli *file, struct str bytes)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(brotli_allocate, brotli_free, NULL);
    BrotliDecoderResult code = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    const uint8_t *next = (const uint8_t *)bytes.data;
    int result = state ? 0 : fail_out_of_memory();
    while (!result && code == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT) {
        uint8_t *at = (uint8_t *)file->output.data;
        size_t room = OUTPUT_BYTES;
        code = BrotliDecoderDecompressStream(state, &bytes.size, &next, &room, &at, NULL);
        result = emit(file, (struct str){file->output.data, OUTPUT_BYTES - room});
    }
    BrotliDecoderDestroyInstance(state);
    return result || code == BROTLI_DECODER_RESULT_SUCCESS
               ? result
               : damaged(file, "Brotli cannot decode a chunk");
}

static int emit_zstd(struct riegeli *file, struct str bytes)
{
    ZSTD_DStream *state = ZSTD_createDStream();
    ZSTD_inBuffer in = {.src = bytes.data, .size = bytes.size, .pos = 0};
    int result = state ? 0 : fail_out_of_memory();
    if (state)
        ZSTD_DCtx_setParameter(state, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_LIMIT);
    for (size_t hint = 1; !result && hint;) {
        ZSTD_outBuffer out = {.dst = file->output.data, .size = OUTPUT_BYTES, .pos = 0};
        hint = ZSTD_decompressStream(state, &out, &in);
        if (ZSTD_getErrorCode(hint) == ZSTD_error_memory_allocation)
            result = fail_out_of_memory();
        else if (ZSTD_isError(hint) || (hint && !out.pos && in.pos == in.size))
            result = damaged(file, "zstd cannot decode a chunk");
        else
            result = emit(file, (struct str){out.dst, out.pos});
    }
    ZSTD_freeDStream(state);
    return result;
}

/* Snappy decodes only whole buffers. */
static int emit_snappy(struct riegeli *file, struct str bytes)
{
    size_t size = file->missing_bytes;
    if (size / SNAPPY_BEST_RATIO > bytes.size)
        return damaged(file, "a chunk holds less than it says");
    if (!buffer_reserve(&file->output, size))
        return -1;
    if (snappy_uncompress(bytes.data, bytes.size, file->output.data, &size) != SNAPPY_OK)
        return damaged(file, "Snappy cannot decode a chunk");
    return emit(file, (struct str){file->output.data, size});
}

/* The sizes of the records are not needed to join them. */
static int emit_records(struct riegeli *file)
{
    struct wire wire = wire_over(buffer_view(&file->chunk));
    uint64_t compression, sizes_bytes, plain_bytes = file->missing_bytes;
    if (!wire_varint(&wire, &compression) || !wire_varint(&wire, &sizes_bytes) ||
        sizes_bytes > wire_rest(wire).size)
        return damaged(file, "a chunk is malformed");
    wire.at += sizes_bytes;
    if (compression && (!wire_varint(&wire, &plain_bytes) || plain_bytes != file->missing_bytes))
        return damaged(file, "a chunk is malformed");
    if (compression && compression != 'b' && compression != 'z' && compression != 's')
        return fail("byte %" PRIu64 ": Riegeli compression %" PRIu64
                    " is none of Brotli, zstd and Snappy",
                    file->chunk_start, compression);
    if ((compression == 'b'   ? emit_brotli
         : compression == 'z' ? emit_zstd
         : compression        ? emit_snappy
                              : emit)(file, wire_rest(wire)))
        return -1;
    return file->missing_bytes ? damaged(file, "a chunk holds less than it says") : 0;
}

static int read_chunk(struct riegeli *file)
{
    file->chunk_start = file->source->position;
    if (read_part(file, CHUNK_HEADER_BYTES))
        return -1;
    const char *header = file->chunk.data;
    uint64_t size = load_le64(header + 8), hash = load_le64(header + 16),
             record_count = load_le64(header + 24) >> 8;
    char type = header[24];
    file->missing_bytes = load_le64(header + 32);
    if (!has_right_hash(&file->chunk))
        return damaged(file, "a chunk header has a wrong hash");
    if (size > CHUNK_LIMIT_BYTES || file->missing_bytes > CHUNK_LIMIT_BYTES ||
        record_count > CHUNK_LIMIT_BYTES)
        return fail("byte %" PRIu64 ": a Riegeli chunk passes the limit of %llu GiB",
                    file->chunk_start, CHUNK_LIMIT_BYTES >> 30);
    if (type != 'r' && record_count)
        return fail(
            "byte %" PRIu64
            ": transposed Riegeli chunks cannot be read; write the file without `transpose`",
            file->chunk_start);
    if (read_part(file, size))
        return -1;
    if (hash_of(buffer_view(&file->chunk)) != hash)
        return damaged(file, "a chunk has a wrong hash");
    if (type == 'r' && emit_records(file))
        return -1;
    /* Padding makes a chunk at least a byte long for each record. */
    while (file->source->position < file->chunk_start + record_count)
        if (read_part(file, 1))
            return -1;
    return 0;
}

int riegeli_join_records(struct source *source, struct spool *spool)
{
    struct riegeli file = {.source = source, .spool = spool};
    struct str ahead;
    int result = buffer_reserve(&file.output, OUTPUT_BYTES) ? 0 : -1;
    while (!result && !(result = source_peek(source, 1, &ahead)) && ahead.size)
        result = read_chunk(&file);
    buffer_free(&file.chunk);
    buffer_free(&file.block_header);
    buffer_free(&file.output);
    return result || spool->size ? result
                                 : fail("the Riegeli file has no records; record it again");
}

#else

int riegeli_join_records(struct source *source, struct spool *spool)
{
    (void)source;
    (void)spool;
    return fail("this build cannot read Riegeli files; install Brotli, Snappy and HighwayHash, "
                "then configure and build again");
}

#endif
