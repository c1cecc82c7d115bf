/* generate SHAPE BYTES > FILE: a seeded capture of about that size, for the benchmark. */
#include <stdio.h>

#include "common/bytes/sink.h"
#include "common/capture/fields.h"

enum stat {
    CATEGORY = 1,
    BYTES,
    CONSUMER,
    CONSUMER_TYPE,
    CORRELATION,
    FLOPS,
    HLO_MODULE,
    HLO_OP,
    HLO_PROTO,
    KERNEL,
    MEMCPY,
    PRODUCER,
    PRODUCER_TYPE,
    PROGRAM,
    ROOT,
    RUN,
    STEP,
    SYMBOL,
    TF_OP,
    PEAK_FLOPS,
    PEAK_BYTES,
    FIRST_TEXT,
};
static const char *const stat_names[FIRST_TEXT] = {"",
                                                   "hlo_category",
                                                   "bytes_accessed",
                                                   "_c",
                                                   "_ct",
                                                   "correlation_id",
                                                   "flops",
                                                   "hlo_module",
                                                   "hlo_op",
                                                   "Hlo Proto",
                                                   "kernel_details",
                                                   "memcpy_details",
                                                   "_p",
                                                   "_pt",
                                                   "program_id",
                                                   "_r",
                                                   "run_id",
                                                   "step_num",
                                                   "symbol_id",
                                                   "tf_op",
                                                   "peak_teraflops_per_second",
                                                   "peak_hbm_bw_gigabytes_per_second"};

/* Event metadata, and texts among the stat metadata; one for each op follows both. */
enum { MARKER = 1, LAUNCH, COPY, MODULE_RUN, FIRST_OP };
enum {
    MODULE_TEXT = FIRST_TEXT,
    COPY_TEXT,
    LAUNCH_TEXT,
    LAUNCH_TEXTS = 16,
    OP_TEXT = LAUNCH_TEXT + LAUNCH_TEXTS
};
enum { SLOT_PS = 20000000, OPS = 400, MODULE_OPS = 50000 };

struct job {
    struct buffer out;
    uint64_t steps, ops, seed;
    uint64_t program_ops; /* how many ops each program has; 0 for plain TensorFlow */
};

static uint64_t random_duration_ps(struct job *job)
{
    job->seed = job->seed * 6364136223846793005 + 1442695040888963407;
    return 1000 * (2000 + (job->seed >> 40) % 14000);
}

static uint64_t slot_ps(const struct job *job, uint64_t step, uint64_t op)
{
    return (step * (job->ops + 2) + op + 1) * SLOT_PS;
}

static size_t begin(struct job *job, uint32_t tag, uint64_t id)
{
    size_t start = wire_begin_message(&job->out, tag);
    wire_put_head(&job->out, TAG_ID, id);
    return start;
}

static void end(struct job *job, size_t start)
{
    wire_end_message(&job->out, start);
}

#define PUT_TEXT(job, tag, ...)                                                                    \
    do {                                                                                           \
        size_t text = wire_begin_message(&(job)->out, tag);                                        \
        buffer_printf(&(job)->out, __VA_ARGS__);                                                   \
        end(job, text);                                                                            \
    } while (0)

static void put_stat(struct job *job, uint32_t tag, enum stat stat, uint32_t kind, uint64_t value)
{
    size_t start = begin(job, tag, stat);
    wire_put_head(&job->out, kind, value);
    end(job, start);
}

static void put_number(struct job *job, enum stat stat, uint64_t value)
{
    put_stat(job, TAG_EVENT_STAT, stat, TAG_STAT_INT64, value);
}

static void put_reference(struct job *job, enum stat stat, uint64_t text)
{
    put_stat(job, TAG_EVENT_STAT, stat, TAG_STAT_REFERENCE, text);
}

static size_t begin_event(struct job *job, uint64_t metadata, uint64_t start_ps,
                          uint64_t duration_ps)
{
    size_t start = begin(job, TAG_LINE_EVENT, metadata);
    wire_put_head(&job->out, TAG_EVENT_OFFSET_PS, start_ps);
    wire_put_head(&job->out, TAG_EVENT_DURATION_PS, duration_ps);
    return start;
}

static size_t begin_named(struct job *job, uint32_t tag, uint64_t id, const char *name)
{
    size_t start = begin(job, tag, id);
    wire_put_bytes(&job->out, TAG_NAME, str_from(name));
    return start;
}

static void put_name(struct job *job, uint32_t map, uint64_t id, const char *format,
                     uint64_t number)
{
    size_t entry = begin(job, map, id), value = begin(job, TAG_MAP_VALUE, id);
    PUT_TEXT(job, TAG_NAME, format, (unsigned long)number, (unsigned long)number);
    end(job, value);
    end(job, entry);
}

/* Names `ops` ops by the format, and ends the plane. */
static void end_plane(struct job *job, size_t plane, uint64_t ops, const char *op_format,
                      bool has_op_texts)
{
    static const char *const events[FIRST_OP] = {"", "train", "cuLaunchKernel", "MemcpyH2D",
                                                 "jit_step(1)"};
    for (uint64_t id = MARKER; id < FIRST_OP + ops; id++)
        put_name(job, TAG_PLANE_EVENT_METADATA, id, id < FIRST_OP ? events[id] : op_format,
                 id - FIRST_OP);
    for (uint64_t id = CATEGORY; id < OP_TEXT + (has_op_texts ? ops : 0); id++)
        put_name(
            job, TAG_PLANE_STAT_METADATA, id,
            id < FIRST_TEXT     ? stat_names[id]
            : id == MODULE_TEXT ? "jit_step"
            : id == COPY_TEXT   ? "kind_src:pinned kind_dst:device size:1048576 dest:0 async:1"
            : id < OP_TEXT
                ? "regs:32 static_shared:0 dynamic_shared:0 grid:%lu,1,1 block:128,1,1 occ_pct:50"
                : "fusion.%lu",
            id < OP_TEXT ? id : id - OP_TEXT);
    end(job, plane);
}

static void put_instruction_stats(struct job *job, uint64_t op)
{
    put_reference(job, HLO_OP, OP_TEXT + op);
    put_reference(job, HLO_MODULE, MODULE_TEXT);
    put_number(job, PROGRAM, 1 + op / job->program_ops);
}

static void put_marker(struct job *job, uint64_t step)
{
    size_t event =
        begin_event(job, MARKER, slot_ps(job, step, 0) - SLOT_PS, (job->ops + 2) * SLOT_PS - 1000);
    put_number(job, ROOT, 1);
    put_number(job, STEP, step);
    end(job, event);
}

/* An instruction of f32[1024]; its operands are all the one before it. */
static size_t begin_instruction(struct job *job, const char *opcode, uint64_t number, uint64_t id,
                                int operands)
{
    size_t start = wire_begin_message(&job->out, BYTES_TAG(2));
    PUT_TEXT(job, BYTES_TAG(1), "%s.%lu", opcode, (unsigned long)number);
    wire_put_bytes(&job->out, BYTES_TAG(2), str_from(opcode));
    wire_put_bytes(&job->out, BYTES_TAG(3),
                   STR("\x10\x0b\x1a\x02\x80\x08\x2a\x03\x0a\x01\x00\x32\x01\x00"));
    size_t metadata = wire_begin_message(&job->out, BYTES_TAG(7));
    PUT_TEXT(job, BYTES_TAG(2), "jit(step)/layer%lu/block%lu/mul", (unsigned long)number / 40,
             (unsigned long)number % 4);
    end(job, metadata);
    wire_put_head(&job->out, VARINT_TAG(35), id);
    while (operands--)
        wire_put_head(&job->out, VARINT_TAG(36), id - 1);
    return start;
}

static void end_computation(struct job *job, size_t start, const char *name, uint64_t id,
                            uint64_t root_id)
{
    PUT_TEXT(job, BYTES_TAG(1), "%s.%lu", name, (unsigned long)id);
    wire_put_head(&job->out, VARINT_TAG(5), id);
    wire_put_head(&job->out, VARINT_TAG(6), root_id);
    end(job, start);
}

/* A chain of fusions, each of a multiply and an add. */
static void put_module(struct job *job, uint64_t program, uint64_t first, uint64_t count)
{
    size_t module = wire_begin_message(&job->out, BYTES_TAG(1));
    wire_put_bytes(&job->out, BYTES_TAG(1), STR("jit_step"));
    PUT_TEXT(job, BYTES_TAG(2), "main.%lu", (unsigned long)count + 1);
    for (uint64_t i = 0; i < count; i++) {
        size_t fused = wire_begin_message(&job->out, BYTES_TAG(3));
        end(job, begin_instruction(job, "parameter", first + i + 1, 3 * i + 1, 0));
        end(job, begin_instruction(job, "multiply", first + i, 3 * i + 2, 2));
        end(job, begin_instruction(job, "add", first + i, 3 * i + 3, 2));
        end_computation(job, fused, "fused_computation", i + 1, 3 * i + 3);
    }
    size_t entry = wire_begin_message(&job->out, BYTES_TAG(3));
    end(job, begin_instruction(job, "parameter", 0, 3 * count + 1, 0));
    for (uint64_t i = 0; i < count; i++) {
        size_t fusion = begin_instruction(job, "fusion", first + i, 3 * count + 2 + i, 1);
        wire_put_bytes(&job->out, BYTES_TAG(11), STR("kLoop"));
        wire_put_head(&job->out, VARINT_TAG(38), i + 1);
        end(job, fusion);
    }
    end_computation(job, entry, "main", count + 1, 4 * count + 1);
    wire_put_bytes(
        &job->out, BYTES_TAG(4),
        STR("\x0a\x0e\x10\x0b\x1a\x02\x80\x08\x2a\x03\x0a\x01\x00\x32\x01\x00"
            "\x12\x0e\x10\x0b\x1a\x02\x80\x08\x2a\x03\x0a\x01\x00\x32\x01\x00\x1a\x01x"));
    wire_put_head(&job->out, VARINT_TAG(5), program);
    wire_put_head(&job->out, VARINT_TAG(6), count + 1);
    end(job, module);
}

static void put_modules(struct job *job)
{
    size_t plane = begin_named(job, TAG_SPACE_PLANE, 0, "/host:metadata");
    for (uint64_t first = 0, program = 1; first < job->ops; first += job->program_ops, program++) {
        size_t entry = begin(job, TAG_PLANE_EVENT_METADATA, program),
               value = begin(job, TAG_MAP_VALUE, program);
        PUT_TEXT(job, TAG_NAME, "jit_step(%lu)", (unsigned long)program);
        size_t stat = begin(job, TAG_METADATA_STAT, HLO_PROTO),
               proto = wire_begin_message(&job->out, TAG_STAT_BYTES);
        put_module(job, program, first, MIN(job->program_ops, job->ops - first));
        end(job, proto);
        end(job, stat);
        end(job, value);
        end(job, entry);
    }
    put_name(job, TAG_PLANE_STAT_METADATA, HLO_PROTO, stat_names[HLO_PROTO], 0);
    end(job, plane);
}

static void put_launches(struct job *job)
{
    size_t plane = begin_named(job, TAG_SPACE_PLANE, 0, "/host:CPU"),
           line = begin_named(job, TAG_PLANE_LINE, 1, "python");
    for (uint64_t step = 0; step < job->steps; step++) {
        put_marker(job, step);
        for (uint64_t op = 0; op < job->ops; op++) {
            size_t event = begin_event(job, LAUNCH, slot_ps(job, step, op) - SLOT_PS / 2,
                                       random_duration_ps(job) / 2);
            put_number(job, CORRELATION, step * job->ops + op + 1);
            end(job, event);
        }
    }
    end(job, line);
    end_plane(job, plane, 0, "", false);
}

static void put_gpu(struct job *job)
{
    put_launches(job);
    size_t plane = begin_named(job, TAG_SPACE_PLANE, 0, "/device:GPU:0");
    for (uint64_t stream = 0; stream < 2; stream++) {
        size_t line = begin_named(job, TAG_PLANE_LINE, stream + 1,
                                  stream ? "Stream #2(MemcpyH2D)" : "Stream #1(Compute)");
        for (uint64_t step = 0; step < job->steps; step++) {
            for (uint64_t op = !stream; op < (stream ? 1 : job->ops); op++) {
                size_t event = begin_event(job, stream ? COPY : FIRST_OP + op,
                                           slot_ps(job, step, op), random_duration_ps(job));
                put_number(job, CORRELATION, step * job->ops + op + 1);
                put_reference(job, stream ? MEMCPY : KERNEL,
                              stream ? COPY_TEXT : LAUNCH_TEXT + op % LAUNCH_TEXTS);
                if (job->program_ops && !stream)
                    put_instruction_stats(job, op);
                end(job, event);
            }
        }
        end(job, line);
    }
    end_plane(job, plane, job->ops,
              job->program_ops ? "fusion_%lu" : "void kernel<float, %lu>(float*, int)",
              job->program_ops);
}

static void put_tpu_op(struct job *job, uint64_t op)
{
    size_t entry = begin(job, TAG_PLANE_EVENT_METADATA, FIRST_OP + op),
           value = begin(job, TAG_MAP_VALUE, FIRST_OP + op);
    PUT_TEXT(job, TAG_NAME, "%%fusion.%lu = f32[1024]{0} fusion(f32[1024]{0} %%x), kind=kLoop",
             (unsigned long)op);
    PUT_TEXT(job, TAG_METADATA_DISPLAY_NAME, "fusion.%lu", (unsigned long)op);
    size_t category = begin(job, TAG_METADATA_STAT, CATEGORY);
    wire_put_bytes(&job->out, TAG_STAT_STRING, STR("loop fusion"));
    end(job, category);
    put_stat(job, TAG_METADATA_STAT, PROGRAM, TAG_STAT_UINT64, 1);
    put_stat(job, TAG_METADATA_STAT, SYMBOL, TAG_STAT_UINT64, op + 1);
    put_stat(job, TAG_METADATA_STAT, FLOPS, TAG_STAT_UINT64, 2048);
    put_stat(job, TAG_METADATA_STAT, BYTES, TAG_STAT_UINT64, 8192);
    end(job, value);
    end(job, entry);
}

static void put_tpu(struct job *job)
{
    static const char *const lines[] = {"Steps", "XLA Modules", "XLA Ops"};
    size_t plane = begin_named(job, TAG_SPACE_PLANE, 0, "/device:TPU:0");
    for (uint64_t id = 0; id < COUNT_OF(lines); id++) {
        size_t line = begin_named(job, TAG_PLANE_LINE, id + 1, lines[id]);
        for (uint64_t step = 0; step < job->steps; step++) {
            for (uint64_t op = 0; op < (id < 2 ? 1 : job->ops); op++) {
                size_t event = begin_event(job, id < 2 ? (id ? MODULE_RUN : MARKER) : FIRST_OP + op,
                                           slot_ps(job, step, op),
                                           id < 2 ? job->ops * SLOT_PS : random_duration_ps(job));
                put_number(job, RUN, step);
                end(job, event);
            }
        }
        end(job, line);
    }
    for (uint64_t op = 0; op < job->ops; op++)
        put_tpu_op(job, op);
    for (enum stat peak = PEAK_FLOPS; peak <= PEAK_BYTES; peak++) {
        size_t stat = begin(job, TAG_PLANE_STAT, peak);
        wire_put_double(&job->out, TAG_STAT_DOUBLE, 900);
        end(job, stat);
    }
    end_plane(job, plane, 0, "", false);
}

/* Ops are dealt out to the threads. With a depth, they nest that deep. */
static void put_cpu(struct job *job, uint64_t threads, uint64_t depth)
{
    size_t plane = begin_named(job, TAG_SPACE_PLANE, 0, "/host:CPU");
    for (uint64_t thread = 0; thread < threads; thread++) {
        size_t line = begin_named(job, TAG_PLANE_LINE, thread + 1, "worker");
        for (uint64_t step = 0; step < job->steps; step++) {
            if (!thread)
                put_marker(job, step);
            for (uint64_t op = thread; op < job->ops; op += threads) {
                uint64_t duration_ps =
                    depth ? 2 * (depth - op % depth) * 1000 : random_duration_ps(job);
                uint64_t start_ps = depth
                                        ? slot_ps(job, step, op / depth * depth) + op % depth * 1000
                                        : slot_ps(job, step, op);
                size_t event = begin_event(job, FIRST_OP + op % OPS, start_ps, duration_ps);
                if (job->program_ops)
                    put_instruction_stats(job, op);
                put_number(job, thread ? CONSUMER : PRODUCER, thread || !op ? step : UINT64_MAX);
                put_number(job, thread ? CONSUMER_TYPE : PRODUCER_TYPE, 0);
                end(job, event);
            }
        }
        end(job, line);
    }
    end_plane(job, plane, OPS, job->program_ops ? "fusion.%lu" : "model/layer_%lu/MatMul:MatMul",
              job->program_ops);
}

static int generate(struct job *job, const char *shape, uint64_t bytes)
{
    static const struct {
        const char *name;
        uint64_t op_bytes, ops, program_ops, threads, depth; /* 0 ops: as many as fit one step */
    } shapes[] = {
        {"gpu", 75, OPS, OPS, 0, 0},       {"tpu", 25, OPS, OPS, 0, 0},
        {"cpu", 55, OPS, OPS, 4, 0},       {"names", 105, 1000000, 0, 0, 0},
        {"hlo", 590, 0, MODULE_OPS, 0, 0}, {"one-line", 43, OPS, 0, 1, 0},
        {"lines", 33, 10000, 0, 10000, 0}, {"deep", 42, 100000, 0, 1, 100000},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        uint64_t events = MAX(bytes / shapes[i].op_bytes, OPS);
        if (strcmp(shape, shapes[i].name) != 0)
            continue;
        job->ops = shapes[i].ops ? MIN(shapes[i].ops, events) : events;
        job->steps = events / job->ops * (!strcmp(shape, "names") && events > job->ops ? 2 : 1);
        job->program_ops = shapes[i].program_ops;
        if (shapes[i].threads)
            put_cpu(job, shapes[i].threads, shapes[i].depth);
        else
            (!strcmp(shape, "tpu") ? put_tpu : put_gpu)(job);
        if (job->program_ops)
            put_modules(job);
        return 0;
    }
    return fail_usage("usage: generate gpu|tpu|cpu|names|hlo|one-line|lines|deep BYTES > FILE");
}

int main(int argc, char **argv)
{
    struct job job = {0};
    struct sink out = {0};
    uint64_t bytes = 0;
    bool is_usable = argc == 3 && str_to_u64(str_from(argv[2]), &bytes);
    bool broken = generate(&job, is_usable ? argv[1] : "", bytes) || sink_open(&out, NULL) ||
                  sink_write(&out, buffer_view(&job.out)) || sink_commit(&out);
    if (broken)
        fprintf(stderr, "%s\n", failure()->message);
    sink_close(&out);
    buffer_free(&job.out);
    return broken;
}
