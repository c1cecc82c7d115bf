/* The attributes of each opcode, in XLA's order. */
#include "xhlo/notation.h"

enum { API_VERSION_ORIGINAL = 1 };

static void print_list(struct buffer *out, const char *label, const int64_t *numbers, size_t count)
{
    buffer_text(out, ", ");
    buffer_text(out, label);
    print_numbers(out, "={", numbers, count, "}");
}

static void print_list_if_any(struct buffer *out, const char *label, const int64_t *numbers,
                              size_t count)
{
    if (count)
        print_list(out, label, numbers, count);
}

static void print_flag(struct buffer *out, const char *label, bool is_set)
{
    if (is_set)
        buffer_printf(out, ", %s=true", label);
}

enum window_part { SIZE, STRIDE, PADDING, BASE_DILATION, WINDOW_DILATION, REVERSAL, WINDOW_PARTS };

/* Returns whether the value is other than the default. */
static bool print_window_part(struct buffer *out, const Hlo__Window__Axis *axis,
                              enum window_part part)
{
    const int64_t values[] = {axis->size,          axis->stride,          axis->padding_low,
                              axis->base_dilation, axis->window_dilation, axis->is_reversed};
    buffer_integer(out, values[part]);
    if (part == PADDING)
        print_number(out, "_", axis->padding_high);
    return part == SIZE || (part == PADDING ? axis->padding_low || axis->padding_high
                                            : values[part] != (part != REVERSAL));
}

static void print_window(struct buffer *out, const Hlo__Window *window)
{
    static const char *const labels[] = {
        ", window={size=", " stride=", " pad=", " lhs_dilate=", " rhs_dilate=", " rhs_reversal="};
    if (!window || !window->n_axes)
        return;
    for (enum window_part part = SIZE; part < WINDOW_PARTS; part++) {
        size_t start = out->size;
        bool is_needed = false;
        for (size_t i = 0; i < window->n_axes; i++) {
            buffer_text(out, i ? "x" : labels[part]);
            is_needed |= print_window_part(out, window->axes[i], part);
        }
        if (!is_needed)
            out->size = start;
    }
    buffer_char(out, '}');
}

/* A letter for each of two named axes, and a digit for each spatial one, in the array's order. */
static void print_axis_labels(struct buffer *out, const char *before, const char letters[2],
                              int64_t first, int64_t second, const int64_t *spatial, size_t count)
{
    enum { MAX_AXES = 32 };
    int64_t last = MAX(first, second);
    for (size_t i = 0; i < count; i++)
        last = MAX(last, spatial[i]);
    buffer_text(out, before);
    for (int64_t axis = 0; axis <= MIN(last, MAX_AXES); axis++) {
        size_t i = 0;
        while (i < count && spatial[i] != axis)
            i++;
        if (axis == first || axis == second)
            buffer_char(out, letters[axis != first]);
        else if (i < count)
            buffer_integer(out, i);
        else
            buffer_char(out, '?');
    }
}

static void print_precision(struct buffer *out, const Hlo__Precision *precision)
{
    bool is_special = false;
    if (!precision)
        return;
    for (size_t i = 0; i < precision->n_operands; i++)
        is_special |= precision->operands[i] != 0;
    for (size_t i = 0; is_special && i < precision->n_operands; i++)
        print_choice(out, i ? "," : ", operand_precision={", "default high highest packed_nibble",
                     precision->operands[i]);
    buffer_text(out, is_special ? "}" : "");
    if (precision->algorithm)
        print_choice(out, ", algorithm=dot_",
                     "unset any_f8_any_f8_f32 any_f8_any_f8_f32_fast_accum f16_f16_f16 f16_f16_f32 "
                     "bf16_bf16_bf16 bf16_bf16_f32 bf16_bf16_f32_x3 bf16_bf16_f32_x6 tf32_tf32_f32 "
                     "tf32_tf32_f32_x3 f32_f32_f32 f64_f64_f64 bf16_bf16_f32_x9",
                     precision->algorithm);
}

static void print_convolution(struct buffer *out, const Hlo__Instruction *proto)
{
    const Hlo__ConvolutionAxes *axes = proto->convolution;
    print_window(out, proto->window);
    if (axes) {
        print_axis_labels(out, ", dim_labels=", "bf", axes->input_batch, axes->input_feature,
                          NUMBERS(axes, input_spatial));
        print_axis_labels(out, "_", "io", axes->kernel_input, axes->kernel_output,
                          NUMBERS(axes, kernel_spatial));
        print_axis_labels(out, "->", "bf", axes->output_batch, axes->output_feature,
                          NUMBERS(axes, output_spatial));
    }
    if (proto->feature_group_count > 1)
        print_number(out, ", feature_group_count=", proto->feature_group_count);
    if (proto->batch_group_count > 1)
        print_number(out, ", batch_group_count=", proto->batch_group_count);
    print_precision(out, proto->precision);
}

static void print_dot(struct buffer *out, const Hlo__Instruction *proto)
{
    const Hlo__RaggedDotAxes *ragged = proto->ragged_dot;
    const Hlo__DotAxes *axes = ragged ? ragged->dot : proto->dot;
    if (axes) {
        print_list_if_any(out, "lhs_batch_dims", NUMBERS(axes, lhs_batch));
        print_list(out, "lhs_contracting_dims", NUMBERS(axes, lhs_contracting));
        print_list_if_any(out, "rhs_batch_dims", NUMBERS(axes, rhs_batch));
        print_list(out, "rhs_contracting_dims", NUMBERS(axes, rhs_contracting));
    }
    if (ragged) {
        print_list(out, "lhs_ragged_dims", NUMBERS(ragged, lhs_ragged));
        print_list_if_any(out, "rhs_group_dims", NUMBERS(ragged, rhs_group));
    }
    print_precision(out, proto->precision);
}

static void print_indexing(struct buffer *out, const Hlo__Instruction *proto)
{
    static const char *const labels[][2] = {
        {"offset_dims", "update_window_dims"},
        {"collapsed_slice_dims", "inserted_window_dims"},
        {"start_index_map", "scatter_dims_to_operand_dims"},
        {"operand_batching_dims", "input_batching_dims"},
        {"start_indices_batching_dims", "scatter_indices_batching_dims"},
    };
    bool is_scatter = !proto->gather;
    const Hlo__IndexingAxes *axes = is_scatter ? proto->scatter : proto->gather;
    if (!axes)
        return;
    print_list(out, labels[0][is_scatter], NUMBERS(axes, window));
    print_list(out, labels[1][is_scatter], NUMBERS(axes, collapsed));
    print_list(out, labels[2][is_scatter], NUMBERS(axes, index_map));
    print_list_if_any(out, labels[3][is_scatter], NUMBERS(axes, operand_batch));
    print_list_if_any(out, labels[4][is_scatter], NUMBERS(axes, index_batch));
    print_number(out, ", index_vector_dim=", axes->index_vector);
    if (!is_scatter)
        print_list(out, "slice_sizes", NUMBERS(proto, gather_slice_sizes));
    print_flag(out, "indices_are_sorted", proto->indices_are_sorted);
    print_flag(out, "unique_indices", proto->unique_indices);
}

static void print_slice(struct buffer *out, const Hlo__Instruction *proto)
{
    bool is_strided = false;
    for (size_t i = 0; i < proto->n_slices; i++)
        is_strided |= proto->slices[i]->third != 1;
    buffer_text(out, ", slice={");
    for (size_t i = 0; i < proto->n_slices; i++) {
        print_number(out, i ? ", [" : "[", proto->slices[i]->first);
        print_number(out, ":", proto->slices[i]->second);
        if (is_strided)
            print_number(out, ":", proto->slices[i]->third);
        buffer_char(out, ']');
    }
    buffer_char(out, '}');
}

static void print_padding(struct buffer *out, const Hlo__Padding *padding)
{
    bool has_interior = false;
    for (size_t i = 0; i < padding->n_axes; i++)
        has_interior |= padding->axes[i]->third != 0;
    buffer_text(out, ", padding=");
    for (size_t i = 0; i < padding->n_axes; i++) {
        print_number(out, i ? "x" : "", padding->axes[i]->first);
        print_number(out, "_", padding->axes[i]->second);
        if (has_interior)
            print_number(out, "_", padding->axes[i]->third);
    }
}

static void print_aliases(struct buffer *out, const Hlo__Instruction *proto)
{
    for (size_t i = 0; i < proto->n_aliases; i++) {
        const Hlo__Alias *alias = proto->aliases[i];
        buffer_text(out, i ? ", " : ", output_to_operand_aliasing={");
        print_numbers(out, "{", NUMBERS(alias, output_index), "}");
        print_number(out, ": (", alias->operand);
        print_numbers(out, ", {", NUMBERS(alias, operand_index), "})");
    }
    buffer_text(out, proto->n_aliases ? "}" : "");
}

static const struct hlo_shape *print_packed_shape(struct buffer *out, const char *before,
                                                  struct hlo_shapes *shapes, struct str bytes)
{
    const struct hlo_shape *shape = hlo_shape_decode(shapes, bytes);
    buffer_text(out, before);
    if (shape)
        print_shape(out, shape, true);
    return shape;
}

static int print_custom_call(struct buffer *out, struct hlo_shapes *shapes,
                             const Hlo__Instruction *proto, struct arena *scratch)
{
    print_convolution(out, proto);
    if (proto->padding_type)
        print_choice(out, ", padding_type=PADDING_", "INVALID VALID SAME", proto->padding_type);
    print_quoted(out, ", custom_call_target=", str_of_bytes(proto->target));
    if (proto->constrains_layout) {
        buffer_text(out, ", operand_layout_constraints={");
        for (size_t i = 0; i < proto->n_operand_layouts; i++)
            if (!print_packed_shape(out, i ? ", " : "", shapes,
                                    str_of_bytes(proto->operand_layouts[i])))
                return -1;
        buffer_char(out, '}');
    }
    print_flag(out, "custom_call_has_side_effect", proto->has_side_effect);
    if (proto->literal.len) {
        struct str literal = str_of_bytes(proto->literal);
        const struct hlo_shape *shape =
            print_packed_shape(out, ", literal=", shapes, hlo_field(literal, BYTES_TAG(1)).bytes);
        if (!shape)
            return -1;
        buffer_char(out, ' ');
        print_literal(out, shape, literal, (int64_t)literal.size, scratch);
    }
    print_aliases(out, proto);
    if (proto->schedule)
        print_choice(out, ", schedule=SCHEDULE_", "NONE LATEST EARLIEST", proto->schedule);
    if (proto->api_version != API_VERSION_ORIGINAL)
        print_choice(out, ", api_version=API_VERSION_",
                     "UNSPECIFIED ORIGINAL STATUS_RETURNING STATUS_RETURNING_UNIFIED TYPED_FFI",
                     proto->api_version);
    return 0;
}

static void print_comparison(struct buffer *out, const struct hlo_instruction *compare,
                             const Hlo__Instruction *proto)
{
    enum hlo_type_class class =
        compare->operand_count ? compare->operands[0]->shape->type->class : HLO_TYPE_OTHER;
    const char *usual = class == HLO_TYPE_FLOAT || class == HLO_TYPE_COMPLEX ? "FLOAT"
                        : class == HLO_TYPE_SIGNED                           ? "SIGNED"
                                                                             : "UNSIGNED";
    struct str type = str_of_bytes(proto->comparison_type);
    print_name(out, ", direction=", str_of_bytes(proto->comparison_direction));
    if (type.size && !str_is(type, usual))
        print_name(out, ", type=", type);
}

static void print_communication(struct buffer *out, struct str opcode,
                                const Hlo__Instruction *proto)
{
    if (proto->channel_id)
        print_number(out, ", channel_id=", proto->channel_id);
    print_flag(out, "is_host_transfer", proto->is_host_transfer);
    if (hlo_is_among(opcode, "collective-permute collective-permute-start")) {
        buffer_text(out, ", source_target_pairs={");
        for (size_t i = 0; i < proto->n_source_target_pairs; i++) {
            const Hlo__Triple *pair = proto->source_target_pairs[i];
            print_numbers(out, i ? ",{" : "{", (int64_t[]){pair->first, pair->second}, 2, "}");
        }
        buffer_char(out, '}');
    } else if (!hlo_is_among(opcode, "recv send") && !str_ends(opcode, "-done")) {
        bool is_gather = str_starts(opcode, "all-gather");
        print_replica_groups(out, proto);
        print_flag(out, "constrain_layout", proto->constrains_layout);
        print_list_if_any(out, "dimensions", proto->dimensions,
                          is_gather ? proto->n_dimensions : 0);
        print_flag(out, "use_global_device_ids", proto->use_global_device_ids);
        print_list_if_any(out, "dimensions", proto->dimensions,
                          is_gather ? 0 : proto->n_dimensions);
    }
}

static void print_triangular_solve(struct buffer *out, const Hlo__SolveOptions *options)
{
    print_flag(out, "left_side", options->left_side);
    print_flag(out, "lower", options->lower);
    print_flag(out, "unit_diagonal", options->unit_diagonal);
    if (options->transpose)
        print_choice(out, ", transpose_a=", "TRANSPOSE_INVALID NO_TRANSPOSE TRANSPOSE ADJOINT",
                     options->transpose);
}

/* The text and the proto call the two sides by opposite names. */
static int print_domain(struct buffer *out, const Hlo__Instruction *proto, struct arena *scratch)
{
    buffer_text(out, ", domain={kind=\"sharding\", entry=");
    if (print_sharding(out, str_of_bytes(proto->domain_exit), scratch))
        return -1;
    buffer_text(out, ", exit=");
    if (print_sharding(out, str_of_bytes(proto->domain_entry), scratch))
        return -1;
    buffer_char(out, '}');
    return 0;
}

/* For opcodes that `enum hlo_kind` does not tell apart. */
static void print_by_name(struct buffer *out, struct str opcode, const Hlo__Instruction *proto)
{
    if (str_starts(opcode, "all-") || str_starts(opcode, "collective-") ||
        str_starts(opcode, "send") || str_starts(opcode, "recv") ||
        str_is(opcode, "reduce-scatter") || str_is(opcode, "ragged-all-to-all")) {
        print_communication(out, opcode, proto);
    } else if (str_is(opcode, "iota")) {
        print_numbers(out, ", iota_dimension=", NUMBERS(proto, dimensions), "");
    } else if (str_is(opcode, "reshape")) {
        if (proto->n_dimensions && proto->dimensions[0] >= 0)
            print_number(out, ", inferred_dimension=", proto->dimensions[0]);
    } else if (str_is(opcode, "reduce-precision")) {
        print_number(out, ", exponent_bits=", proto->exponent_bits);
        print_number(out, ", mantissa_bits=", proto->mantissa_bits);
    } else if (str_is(opcode, "rng")) {
        print_choice(out, ", distribution=rng_", "invalid uniform normal", proto->distribution);
    } else if (str_is(opcode, "rng-bit-generator")) {
        print_choice(out, ", algorithm=rng_", "default three_fry philox", proto->rng_algorithm);
    } else if (str_is(opcode, "rng-get-and-update-state")) {
        print_number(out, ", delta=", proto->delta);
    } else if (str_is(opcode, "topk")) {
        print_number(out, ", k=", proto->k);
        print_choice(out, ", largest=", "false true", !!proto->largest);
    } else if (str_starts(opcode, "batch-norm")) {
        buffer_printf(out, ", epsilon=%g", proto->epsilon);
        print_number(out, ", feature_index=", proto->feature_index);
    } else if (proto->n_dimensions || str_is(opcode, "broadcast") || str_is(opcode, "reverse")) {
        print_list(out, "dimensions", NUMBERS(proto, dimensions));
    }
}

/* For attributes that are printed whenever their field is set. */
static void print_by_field(struct buffer *out, const struct hlo_instruction *instruction,
                           const Hlo__Instruction *proto)
{
    if (proto->comparison_direction.len)
        print_comparison(out, instruction, proto);
    if (proto->padding)
        print_padding(out, proto->padding);
    if (proto->triangular_solve)
        print_triangular_solve(out, proto->triangular_solve);
    print_flag(out, "lower", proto->cholesky && proto->cholesky->left_side);
    if (proto->prefetch_case)
        print_number(out, ", cross_program_prefetch_index=", proto->prefetch_index);
    if (proto->infeed_config.len)
        print_quoted(out, ", infeed_config=", str_of_bytes(proto->infeed_config));
    if (proto->async_thread.len && !str_is(str_of_bytes(proto->async_thread), "main") &&
        instruction->opcode->kind == HLO_CALL)
        print_quoted(out, ", async_execution_thread=", str_of_bytes(proto->async_thread));
    if (proto->carry_count)
        print_number(out, ", num_carries=", proto->carry_count);
    print_flag(out, "is_reverse", proto->is_reverse);
    if (proto->is_associative)
        print_choice(out, ", is_associative=", "unspecified true false", proto->is_associative);

    const Hlo__Numbers *replicated = proto->parameter_replication;
    for (size_t i = 0; replicated && i < replicated->n_values; i++)
        print_choice(out, i ? "," : ", parameter_replication={", "false true",
                     replicated->values[i]);
    buffer_text(out, replicated && replicated->n_values ? "}" : "");
}

int print_attributes(struct buffer *out, struct hlo_shapes *shapes,
                     const struct hlo_instruction *instruction, const Hlo__Instruction *proto,
                     struct arena *scratch)
{
    switch (instruction->opcode->kind) {
    case HLO_CUSTOM_CALL:
        return print_custom_call(out, shapes, proto, scratch);
    case HLO_CONVOLUTION:
    case HLO_REDUCE_WINDOW:
    case HLO_SELECT_AND_SCATTER:
        print_convolution(out, proto);
        return 0;
    case HLO_DOT:
        print_dot(out, proto);
        return 0;
    case HLO_DYNAMIC_SLICE:
        print_list(out, "dynamic_slice_sizes", NUMBERS(proto, dynamic_slice_sizes));
        return 0;
    case HLO_FFT:
        print_choice(out, ", fft_type=", "FFT IFFT RFFT IRFFT", proto->fft_type);
        print_list(out, "fft_length", NUMBERS(proto, fft_length));
        return 0;
    case HLO_FUSION:
        print_name(out, ", kind=", str_of_bytes(proto->fusion_kind));
        print_aliases(out, proto);
        return 0;
    case HLO_GATHER:
    case HLO_SCATTER:
        print_indexing(out, proto);
        return 0;
    case HLO_GET_TUPLE_ELEMENT:
        print_number(out, ", index=", instruction->number);
        return 0;
    case HLO_OUTFEED:
        if (!print_packed_shape(out, ", outfeed_shape=", shapes,
                                str_of_bytes(proto->outfeed_shape)))
            return -1;
        if (proto->outfeed_config.len)
            print_quoted(out, ", outfeed_config=", str_of_bytes(proto->outfeed_config));
        return 0;
    case HLO_MAP:
    case HLO_REDUCE:
    case HLO_SORT:
    case HLO_TRANSPOSE:
        print_list(out, "dimensions", NUMBERS(proto, dimensions));
        print_flag(out, "is_stable", proto->is_stable);
        return 0;
    case HLO_SLICE:
        print_slice(out, proto);
        return 0;
    default:
        if (str_is(instruction->opcode->name, "domain"))
            return print_domain(out, proto, scratch);
        print_by_name(out, instruction->opcode->name, proto);
        print_by_field(out, instruction, proto);
        print_aliases(out, proto);
        return 0;
    }
}
