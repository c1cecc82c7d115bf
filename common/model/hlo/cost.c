/* Flops and bytes by the rules of XLA's HloCostAnalysis. The recursion follows calls, whose depth
 * hlo_decode() has limited. */
#include "common/bytes/message.h"
#include "common/model/hlo/contraction.h"

/* Computed once for each computation. */
struct hlo_cost_memo {
    struct hlo_cost total;
    int64_t fused_bytes;                    /* read and written by a fusion of this computation */
    const struct hlo_instruction *indexing; /* its first gather or scatter */
    int64_t parameter_read_bytes[];
};

static const struct hlo_cost unknown = {.flops = HLO_UNKNOWN, .bytes = HLO_UNKNOWN};

static const struct hlo_cost_memo *memo_of(struct hlo_module *module,
                                           struct hlo_computation *computation);

static struct hlo_cost callee_cost(struct hlo_module *module, const struct hlo_instruction *caller,
                                   size_t index)
{
    const struct hlo_cost_memo *memo =
        index < caller->callee_count ? memo_of(module, caller->callees[index]) : NULL;
    return memo ? memo->total : unknown;
}

static int64_t bytes_of_operand(const struct hlo_instruction *instruction, size_t index)
{
    return hlo_operand_shape(instruction, index)->bytes;
}

static struct hlo_cost add_costs(struct hlo_cost a, struct hlo_cost b)
{
    return (struct hlo_cost){.flops = hlo_sum(a.flops, b.flops),
                             .bytes = hlo_sum(a.bytes, b.bytes)};
}

/* How much of one fused instruction's value its users read. */
struct reads {
    int64_t bytes;
    bool is_read_whole; /* later users then share that read */
    const struct hlo_instruction *last_user;
};

static void add_read(struct hlo_module *module, struct reads *reads,
                     const struct hlo_instruction *user, size_t index)
{
    const struct hlo_instruction *first = user->computation->instructions;
    struct reads *value = &reads[user->operands[index] - first];
    enum hlo_kind kind = user->opcode->kind;
    int64_t bytes = bytes_of_operand(user, index);

    if (kind == HLO_FUSION) {
        const struct hlo_cost_memo *nested = memo_of(module, user->callees[0]);
        bytes = nested && index < user->callees[0]->parameter_count
                    ? nested->parameter_read_bytes[index]
                    : HLO_UNKNOWN;
    } else if (value->last_user == user || (kind == HLO_DYNAMIC_UPDATE_SLICE && index == 0)) {
        bytes = 0; /* an update happens in place */
    } else if (kind == HLO_SLICE || (kind == HLO_DYNAMIC_SLICE && index == 0)) {
        bytes = user->shape->bytes;
    } else if (kind == HLO_GET_TUPLE_ELEMENT) {
        bytes = reads[user - first].bytes;
    } else if (kind != HLO_BROADCAST) {
        bytes = value->is_read_whole ? 0 : bytes;
        value->is_read_whole = true;
    }
    value->last_user = user;
    value->bytes = hlo_sum(value->bytes, bytes);
}

static int64_t written_bytes(const struct hlo_instruction *result)
{
    return result->opcode->kind == HLO_DYNAMIC_UPDATE_SLICE ? bytes_of_operand(result, 1)
                                                            : result->shape->bytes;
}

/* Only a fusion's results, its parameters and its constants other than scalars are in memory. */
static int64_t fused_bytes(struct hlo_module *module, const struct hlo_computation *computation,
                           int64_t *parameter_read_bytes)
{
    const struct hlo_instruction *root = computation->root;
    bool has_many_results = root->opcode->kind == HLO_TUPLE;
    int64_t bytes = has_many_results ? 0 : written_bytes(root);
    for (size_t i = 0; has_many_results && i < root->operand_count; i++)
        bytes = hlo_sum(bytes, written_bytes(root->operands[i]));

    struct reads *reads = memory_zeroed(computation->instruction_count, sizeof *reads);
    if (!reads)
        return HLO_UNKNOWN;
    /* The nested fusions of a Triton product may just pass a parameter on. */
    reads[root - computation->instructions] =
        (struct reads){.bytes = root->shape->bytes, .is_read_whole = true};
    for (size_t i = computation->instruction_count; i--;) {
        const struct hlo_instruction *user = &computation->instructions[i];
        for (size_t operand = 0; operand < user->operand_count; operand++)
            add_read(module, reads, user, operand);
        if (user->opcode->kind == HLO_PARAMETER) {
            parameter_read_bytes[user->number] = reads[i].bytes;
            bytes = hlo_sum(bytes, reads[i].bytes);
        } else if (user->opcode->kind == HLO_CONSTANT && user->shape->elements > 1) {
            bytes = hlo_sum(bytes, user->shape->bytes);
        }
    }
    free(reads);
    return bytes;
}

static const struct hlo_cost_memo *memo_of(struct hlo_module *module,
                                           struct hlo_computation *computation)
{
    if (computation->memo)
        return computation->memo;
    struct hlo_cost_memo *memo = arena_alloc(
        &module->arena, 1, sizeof *memo + computation->parameter_count * sizeof(int64_t));
    if (!memo)
        return NULL;
    for (size_t i = 0; i < computation->instruction_count; i++) {
        const struct hlo_instruction *instruction = &computation->instructions[i];
        enum hlo_kind kind = instruction->opcode->kind;
        memo->total = add_costs(memo->total, hlo_cost(module, instruction));
        if (!memo->indexing && (kind == HLO_GATHER || kind == HLO_SCATTER))
            memo->indexing = instruction;
    }
    if (computation->is_fused)
        memo->fused_bytes = fused_bytes(module, computation, memo->parameter_read_bytes);
    return computation->memo = memo;
}

static struct hlo_cost fusion_cost(struct hlo_module *module, const struct hlo_instruction *fusion)
{
    const struct hlo_cost_memo *memo = memo_of(module, fusion->callees[0]);
    if (!memo)
        return unknown;
    const Hlo__Instruction *proto =
        memo->indexing ? hlo_unpack(module, fusion, &module->scratch) : NULL;
    if (proto && str_is(str_of_bytes(proto->fusion_kind), "kCustom"))
        return hlo_cost(module, memo->indexing);
    return (struct hlo_cost){.flops = memo->total.flops, .bytes = memo->fused_bytes};
}

static int64_t max_or_unknown(int64_t a, int64_t b)
{
    return a < 0 || b < 0 ? HLO_UNKNOWN : MAX(a, b);
}

static struct hlo_cost control_flow_cost(struct hlo_module *module,
                                         const struct hlo_instruction *caller)
{
    struct hlo_cost cost = callee_cost(module, caller, 0);
    for (size_t i = 1; i < caller->callee_count; i++) {
        struct hlo_cost next = callee_cost(module, caller, i);
        if (caller->opcode->kind == HLO_CONDITIONAL)
            cost = (struct hlo_cost){.flops = max_or_unknown(cost.flops, next.flops),
                                     .bytes = max_or_unknown(cost.bytes, next.bytes)};
        else
            cost = add_costs(cost, next);
    }
    return cost;
}

/* The operands are n arrays, the indices and n updates. An update's size counts three times: the
 * update is read, and its place in the array is read and written. */
static struct hlo_cost scatter_cost(struct hlo_module *module,
                                    const struct hlo_instruction *scatter)
{
    size_t arrays = scatter->operand_count / 2;
    int64_t bytes = bytes_of_operand(scatter, arrays);
    for (size_t i = arrays + 1; i < scatter->operand_count; i++)
        bytes = hlo_sum(bytes, hlo_product(3, bytes_of_operand(scatter, i)));
    return (struct hlo_cost){.flops = hlo_product(callee_cost(module, scatter, 0).flops,
                                                  hlo_operand_shape(scatter, arrays + 1)->elements),
                             .bytes = bytes};
}

/* How many applications of the reducer one window takes. */
static int64_t steps_per_window(const Hlo__Window *window)
{
    int64_t elements = 1;
    for (size_t i = 0; window && i < window->n_axes; i++)
        elements = hlo_product(elements, window->axes[i]->size);
    return elements > 0 ? elements - 1 : elements;
}

static int64_t reduce_window_steps(const struct hlo_shape *result, const Hlo__Window *window)
{
    size_t wide = 0, padded = 0;
    int64_t span = 0;
    for (size_t i = 0; window && i < window->n_axes; i++) {
        const Hlo__Window__Axis *axis = window->axes[i];
        int64_t length = hlo_dimension(result, (int64_t)i);
        wide += axis->size != 1;
        padded += axis->padding_low || axis->padding_high;
        if (length > 1 && axis->padding_low == length - 1 && axis->padding_high == length - 1 &&
            axis->size == hlo_sum(length, length - 1))
            span = length;
    }
    /* Where every window covers one whole axis, XLA sees a reduction and a broadcast. */
    if (wide == 1 && padded == 1 && span && result->elements >= 0)
        return hlo_sum(result->elements / span, span - 1);
    return hlo_product(steps_per_window(window), hlo_first_member(result)->elements);
}

static int64_t floor_log2(int64_t value)
{
    return value > 0 ? 63 - __builtin_clzll((uint64_t)value) : 0;
}

static int64_t fft_flops(const struct hlo_instruction *fft, const Hlo__Instruction *proto)
{
    enum { FLOPS_PER_COMPLEX_MULTIPLY = 8 };
    int64_t flops = hlo_product(FLOPS_PER_COMPLEX_MULTIPLY,
                                hlo_first_member(hlo_operand_shape(fft, 0))->elements);
    for (size_t i = 0; i < proto->n_fft_length; i++)
        flops = hlo_product(flops, floor_log2(proto->fft_length[i]));
    return flops;
}

/* Whether the layouts make up for the permutation, so that no element moves. */
static bool transposes_in_place(const struct hlo_instruction *transpose,
                                const Hlo__Instruction *proto)
{
    const Hlo__Layout *from = hlo_operand_shape(transpose, 0)->proto->layout;
    const Hlo__Layout *to = transpose->shape->proto->layout;
    size_t rank = proto->n_dimensions;
    if (!from || !to || from->n_minor_to_major != rank || to->n_minor_to_major != rank)
        return false;
    for (size_t i = 0; i < rank; i++)
        if ((uint64_t)to->minor_to_major[i] >= rank ||
            proto->dimensions[to->minor_to_major[i]] != from->minor_to_major[i])
            return false;
    return true;
}

/* For opcodes whose cost depends on their attributes. `bytes` is the size of operands
 * and result. */
static struct hlo_cost cost_by_attributes(struct hlo_module *module,
                                          const struct hlo_instruction *instruction, int64_t bytes)
{
    /* Costing a callee overwrites the scratch arena, so callees come before hlo_unpack(). */
    int64_t first_flops = callee_cost(module, instruction, 0).flops;
    int64_t second_flops = callee_cost(module, instruction, 1).flops;
    const Hlo__Instruction *proto = hlo_unpack(module, instruction, &module->scratch);
    if (!proto)
        return unknown;
    switch (instruction->opcode->kind) {
    case HLO_CONVOLUTION:
        return (struct hlo_cost){.flops = hlo_convolution_flops(instruction, proto),
                                 .bytes = bytes};
    case HLO_CUSTOM_CALL:
        return hlo_custom_call_cost(instruction, proto);
    case HLO_DOT:
        return (struct hlo_cost){.flops = hlo_dot_flops(instruction, proto), .bytes = bytes};
    case HLO_FFT:
        return (struct hlo_cost){.flops = fft_flops(instruction, proto), .bytes = bytes};
    case HLO_REDUCE_WINDOW:
        return (struct hlo_cost){
            .flops =
                hlo_product(first_flops, reduce_window_steps(instruction->shape, proto->window)),
            .bytes = bytes};
    case HLO_SELECT_AND_SCATTER: {
        int64_t each = hlo_product(first_flops, steps_per_window(proto->window));
        return (struct hlo_cost){.flops = hlo_product(hlo_sum(each, second_flops),
                                                      hlo_operand_shape(instruction, 1)->elements),
                                 .bytes = bytes};
    }
    case HLO_TRANSPOSE:
        return (struct hlo_cost){.flops = 0,
                                 .bytes = transposes_in_place(instruction, proto) ? 0 : bytes};
    default:
        return unknown;
    }
}

struct hlo_cost hlo_cost(struct hlo_module *module, const struct hlo_instruction *instruction)
{
    const struct hlo_shape *result = instruction->shape, *input = hlo_operand_shape(instruction, 0);
    int64_t bytes = hlo_sum(hlo_operand_bytes(instruction), result->bytes);
    int64_t copied_bytes = hlo_product(2, result->bytes);

    switch (instruction->opcode->kind) {
    case HLO_CONSTANT:
    case HLO_FREE:
    case HLO_GET_TUPLE_ELEMENT:
    case HLO_PARAMETER:
        return (struct hlo_cost){.flops = 0, .bytes = 0};
    case HLO_ARITHMETIC:
        return (struct hlo_cost){.flops = result->elements, .bytes = bytes};
    case HLO_BROADCAST:
    case HLO_MOVE:
    case HLO_TRANSCENDENTAL:
        return (struct hlo_cost){.flops = 0, .bytes = bytes};
    case HLO_TUPLE:
        return (struct hlo_cost){.flops = 0, .bytes = hlo_pointer_bytes(result)};
    case HLO_INFEED:
        return (struct hlo_cost){.flops = 0, .bytes = result->bytes};
    case HLO_OUTFEED:
        return (struct hlo_cost){.flops = 0, .bytes = input->bytes};
    case HLO_SLICE:
        return (struct hlo_cost){.flops = 0, .bytes = copied_bytes};
    case HLO_DYNAMIC_SLICE:
    case HLO_GATHER:
        return (struct hlo_cost){.flops = 0,
                                 .bytes = hlo_sum(copied_bytes, bytes_of_operand(instruction, 1))};
    case HLO_DYNAMIC_UPDATE_SLICE:
        return (struct hlo_cost){.flops = 0,
                                 .bytes = hlo_sum(hlo_product(2, bytes_of_operand(instruction, 1)),
                                                  bytes_of_operand(instruction, 2))};
    case HLO_SCATTER:
        return scatter_cost(module, instruction);
    case HLO_ALL_REDUCE: /* as if between two devices */
        return (struct hlo_cost){.flops = result->elements, .bytes = bytes};
    case HLO_MAP:
        return (struct hlo_cost){
            .flops = hlo_product(callee_cost(module, instruction, 0).flops, result->elements),
            .bytes = bytes};
    case HLO_REDUCE: {
        int64_t outputs = hlo_first_member(result)->elements;
        int64_t steps =
            MIN(input->elements, outputs) < 0 ? HLO_UNKNOWN : MAX(input->elements - outputs, 0);
        return (struct hlo_cost){
            .flops = hlo_product(callee_cost(module, instruction, 0).flops, steps), .bytes = bytes};
    }
    case HLO_SORT: {
        int64_t passes = input->elements > 1 ? floor_log2(input->elements - 1) + 1 : 0;
        return (struct hlo_cost){.flops = hlo_product(input->elements, passes), .bytes = bytes};
    }
    case HLO_CHOLESKY: {
        int64_t order = hlo_dimension(input, (int64_t)input->proto->n_dimensions - 1);
        int64_t cube = hlo_product(order, input->elements);
        return (struct hlo_cost){.flops = cube < 0 ? cube : cube / 3, .bytes = input->bytes};
    }
    case HLO_TRIANGULAR_SOLVE:
        return hlo_triangular_solve_cost(instruction);
    case HLO_FUSION:
        return fusion_cost(module, instruction);
    case HLO_CALL:
    case HLO_CONDITIONAL:
        return control_flow_cost(module, instruction);
    default:
        return cost_by_attributes(module, instruction, bytes);
    }
}
