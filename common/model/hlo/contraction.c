#include "common/model/hlo/contraction.h"

#include "common/bytes/message.h"

/* Counting a convolution takes a step per element of each of its window's axes. */
enum { MAX_WINDOW_STEPS = 1 << 20, MAX_LISTED_NUMBERS = 32, FLOPS_PER_MULTIPLY_ADD = 2 };

const struct hlo_shape *hlo_operand_shape(const struct hlo_instruction *instruction, size_t index)
{
    static const Hlo__Shape no_proto = HLO__SHAPE__INIT;
    static const struct hlo_shape missing = {
        .proto = &no_proto, .elements = HLO_UNKNOWN, .bytes = HLO_UNKNOWN};
    return index < instruction->operand_count ? instruction->operands[index]->shape : &missing;
}

int64_t hlo_operand_bytes(const struct hlo_instruction *instruction)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const struct hlo_shape *shape = instruction->operands[i]->shape;
        bytes = hlo_sum(bytes, shape->member_count ? hlo_pointer_bytes(shape) : shape->bytes);
    }
    return bytes;
}

static int64_t quotient(int64_t count, int64_t parts)
{
    return count < 0 ? HLO_UNKNOWN : count / MAX(parts, 1);
}

static int64_t last_dimension(const struct hlo_shape *shape)
{
    return hlo_dimension(shape, (int64_t)shape->proto->n_dimensions - 1);
}

static int64_t product_flops(const struct hlo_instruction *dot, const int64_t *contracted,
                             size_t count)
{
    int64_t flops = hlo_product(FLOPS_PER_MULTIPLY_ADD, hlo_first_member(dot->shape)->elements);
    for (size_t i = 0; i < count; i++)
        flops = hlo_product(flops, hlo_dimension(hlo_operand_shape(dot, 0), contracted[i]));
    return flops;
}

int64_t hlo_dot_flops(const struct hlo_instruction *dot, const Hlo__Instruction *proto)
{
    const Hlo__RaggedDotAxes *ragged = proto->ragged_dot;
    const Hlo__DotAxes *axes = ragged ? ragged->dot : proto->dot;
    if (!axes)
        return HLO_UNKNOWN;
    int64_t flops = product_flops(dot, axes->lhs_contracting, axes->n_lhs_contracting);

    /* The groups of a ragged dot divide the contracted axis among themselves. */
    for (size_t i = 0; ragged && ragged->n_lhs_ragged && i < axes->n_lhs_contracting; i++)
        if (axes->lhs_contracting[i] == ragged->lhs_ragged[0])
            return quotient(flops, hlo_dimension(dot->shape, 0));
    return flops;
}

static int64_t floor_divide(int64_t a, int64_t positive)
{
    return a / positive - (a % positive < 0);
}

/* Returns gcd(a, modulus), and sets `inverse` so that a * inverse = gcd, modulo `modulus`. */
static int64_t extended_gcd(int64_t a, int64_t modulus, int64_t *inverse)
{
    int64_t next = 0;
    for (*inverse = 1; modulus;) {
        int64_t remainder = a % modulus, after_next = *inverse - a / modulus * next;
        a = modulus;
        modulus = remainder;
        *inverse = next;
        next = after_next;
    }
    return a;
}

/* The pairs of an output and a kernel position that meet a real input element, rather than
 * padding or a hole left by dilation. */
static int64_t positions_on_input(const Hlo__Window__Axis *axis, int64_t inputs, int64_t kernels,
                                  int64_t outputs)
{
    int64_t stride = MAX(axis->stride, 1), spacing = MAX(axis->base_dilation, 1);
    int64_t dilation = MAX(axis->window_dilation, 1), inverse, count = 0;
    if ((uint64_t)(inputs | kernels | outputs | stride | spacing | dilation) > INT32_MAX ||
        axis->padding_low < INT32_MIN || axis->padding_low > INT32_MAX)
        return HLO_UNKNOWN;

    int64_t divisor = extended_gcd(stride, spacing, &inverse), period = spacing / divisor;
    for (int64_t kernel = 0; kernel < kernels; kernel++) {
        /* Output o reads the dilated input at o * stride - shift, which must be in range and a
         * multiple of `spacing`. That holds for every period-th o, counting from `phase`. */
        int64_t shift = axis->padding_low - kernel * dilation;
        int64_t first = MAX(-floor_divide(-shift, stride), 0);
        int64_t last = MIN(floor_divide((inputs - 1) * spacing + shift, stride), outputs - 1);
        int64_t phase = shift / divisor % period * inverse % period;
        if (first <= last && shift % divisor == 0)
            count += floor_divide(last - phase, period) - floor_divide(first - 1 - phase, period);
    }
    return count;
}

static int64_t convolution_flops(const Hlo__Instruction *proto, const struct hlo_shape *input,
                                 const struct hlo_shape *kernel, const struct hlo_shape *output)
{
    const Hlo__ConvolutionAxes *axes = proto->convolution;
    size_t rank = proto->window ? proto->window->n_axes : 0;
    if (!axes || axes->n_input_spatial != rank || axes->n_kernel_spatial != rank ||
        axes->n_output_spatial != rank)
        return HLO_UNKNOWN;

    int64_t flops =
        hlo_product(FLOPS_PER_MULTIPLY_ADD, hlo_dimension(output, axes->output_feature));
    flops = hlo_product(
        flops, quotient(hlo_dimension(input, axes->input_feature), proto->feature_group_count));
    flops = hlo_product(
        flops, quotient(hlo_dimension(input, axes->input_batch), proto->batch_group_count));
    int64_t steps = 0;
    for (size_t i = 0; i < rank; i++) {
        int64_t kernels = hlo_dimension(kernel, axes->kernel_spatial[i]);
        steps = hlo_sum(steps, kernels);
        if (steps < 0 || steps > MAX_WINDOW_STEPS)
            return HLO_UNKNOWN;
        flops = hlo_product(
            flops,
            positions_on_input(proto->window->axes[i], hlo_dimension(input, axes->input_spatial[i]),
                               kernels, hlo_dimension(output, axes->output_spatial[i])));
    }
    return flops;
}

int64_t hlo_convolution_flops(const struct hlo_instruction *convolution,
                              const Hlo__Instruction *proto)
{
    const struct hlo_shape *first = hlo_operand_shape(convolution, 0);
    const struct hlo_shape *second = hlo_operand_shape(convolution, 1);
    const struct hlo_shape *result = hlo_first_member(convolution->shape);

    /* A library's backward pass is described by the forward convolution that it belongs to. */
    struct str target = str_of_bytes(proto->target);
    if (str_ends(target, "BackwardInput"))
        return convolution_flops(proto, result, second, first);
    if (str_ends(target, "BackwardFilter"))
        return convolution_flops(proto, first, result, second);
    return convolution_flops(proto, first, second, result);
}

struct hlo_cost hlo_triangular_solve_cost(const struct hlo_instruction *solve)
{
    const struct hlo_shape *a = hlo_operand_shape(solve, 0), *b = hlo_operand_shape(solve, 1);
    return (struct hlo_cost){
        .flops = hlo_product(FLOPS_PER_MULTIPLY_ADD, hlo_product(last_dimension(a), b->elements)),
        .bytes = hlo_sum(quotient(a->bytes, 2), hlo_product(b->bytes, 2))};
}

/* What follows the first `key` in JSON text; empty if there is none. */
static struct str after_key(struct str json, const char *key)
{
    const char *at = json.size ? memmem(json.data, json.size, key, strlen(key)) : NULL;
    return at ? str_after(json, (size_t)(at - json.data) + strlen(key)) : STR("");
}

/* Reads the first list in JSON text, such as ["1","2"]. Returns its length, or HLO_UNKNOWN. */
static int64_t read_list(struct str json, int64_t numbers[static MAX_LISTED_NUMBERS])
{
    struct str rest = after_key(json, "["), list, item;
    int64_t count = 0;
    if (!rest.size || !str_split(&rest, ']', &list))
        return HLO_UNKNOWN;
    while (str_trim(list).size && str_split(&list, ',', &item)) {
        uint64_t number;
        item = str_trim(item);
        if (item.size > 1 && item.data[0] == '"')
            item = str_head(str_after(item, 1), item.size - 2);
        if (count == MAX_LISTED_NUMBERS || !str_to_u64(item, &number))
            return HLO_UNKNOWN;
        numbers[count++] = (int64_t)number;
    }
    return count;
}

static int64_t gemm_flops(const struct hlo_instruction *call, struct str config)
{
    int64_t contracted[MAX_LISTED_NUMBERS];
    int64_t count = read_list(after_key(config, "\"lhs_contracting_dimensions\""), contracted);
    return count < 0 ? HLO_UNKNOWN : product_flops(call, contracted, (size_t)count);
}

/* Counts the two matrix products of attention, or the four of its gradient. Masks are ignored. */
static int64_t attention_flops(const struct hlo_instruction *call, struct str config,
                               bool is_backward)
{
    int64_t scores[MAX_LISTED_NUMBERS];
    int64_t rank = read_list(
        after_key(after_key(config, "\"intermediate_tensor_shape\""), "\"dimensions\""), scores);
    int64_t flops = hlo_sum(last_dimension(hlo_operand_shape(call, 0)),
                            last_dimension(hlo_operand_shape(call, 2)));
    for (int64_t i = 0; i < rank; i++)
        flops = hlo_product(flops, scores[i]);
    return rank > 0 ? hlo_product(flops, FLOPS_PER_MULTIPLY_ADD << is_backward) : HLO_UNKNOWN;
}

/* A library call's result tuple ends with its workspace, a byte vector, which is not counted. */
static int64_t result_bytes(const struct hlo_shape *shape)
{
    const struct hlo_shape *last =
        shape->member_count > 1 ? shape->members[shape->member_count - 1] : NULL;
    bool is_workspace = last && last->type->bits == 8 && last->proto->n_dimensions == 1;
    return shape->bytes - (is_workspace && shape->bytes > 0 ? last->bytes : 0);
}

struct hlo_cost hlo_custom_call_cost(const struct hlo_instruction *call,
                                     const Hlo__Instruction *proto)
{
    struct str target = str_of_bytes(proto->target), config = str_of_bytes(proto->backend_config);
    int64_t bytes = hlo_sum(hlo_operand_bytes(call), result_bytes(call->shape));
    if (str_is(target, "__cublas$gemm") || str_starts(target, "__cublas$lt$matmul"))
        return (struct hlo_cost){.flops = gemm_flops(call, config), .bytes = bytes};
    if (str_is(target, "__cublas$triangularSolve"))
        return hlo_triangular_solve_cost(call);
    if (str_starts(target, "__cudnn$conv") && !str_contains(target, "Reorder"))
        return (struct hlo_cost){.flops = hlo_convolution_flops(call, proto), .bytes = bytes};
    if (str_starts(target, "__cudnn$fmha"))
        return (struct hlo_cost){
            .flops = attention_flops(call, config, str_contains(target, "Backward")),
            .bytes = bytes};
    return (struct hlo_cost){.flops = HLO_UNKNOWN, .bytes = HLO_UNKNOWN};
}
