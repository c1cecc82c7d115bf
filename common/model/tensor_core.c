#include "common/model/tensor_core.h"

static const char *const xprof_parts[] = {
    "16816",
    "c1688",
    "conv1x1",
    "conv2d_c1_k1",
    "dgrad_1x1_stride_2x2",
    "direct_group",
    "first_layer_wgrad_kernel",
    "h1688",
    "h884",
    "hmma",
    "i16832",
    "i8816",
    "s884",
    "s1688",
    "xmma_gemm",
    "xmma_implicit_gemm",
    "xmma_sparse_conv",
    "xmma_sparse_gemm",
    "xmma_warp_specialized_implicit_gemm",
    NULL,
};

static const char *const newer_parts[] = {
    /* cuBLAS, CUTLASS and cuDNN */
    "nvjet",
    "tensorop",
    "TensorOp",
    "gmma",
    "GMMA",
    "wmma",
    "umma_",
    "UMMA",
    "_imma",
    "d884",
    "tensor16x8",
    "tensor8x8",
    "xmma_fprop",
    "xmma_dgrad",
    "xmma_wgrad",
    /* XLA's Triton products */
    "gemm_fusion",
    "triton_gemm",
    /* attention */
    "flash_fwd",
    "flash_bwd",
    "flash_fprop",
    "flash_bprop",
    "flash_attn",
    "flash_attention",
    "FlashAttn",
    "fmha",
    "Fmha",
    "_sdpa_",
    /* AMD */
    "mfma",
    "xdl",
    "Xdl",
    "_gtcx",
    NULL,
};

/* Libraries keep a family's name for its members that use the plain arithmetic units. */
static const char *const plain_parts[] = {"_ffma",       "_simt_",          "_dot_do_o",
                                          "_convert_dq", "splitkv_combine", NULL};

/* Generated or hand-written kernels, whose names tell nothing. */
static const char *const opaque_parts[] = {"triton", "mosaic", "pallas", "cutlass", NULL};

/* Tensile names the matrix instruction's shape, as in "_MI16x16x16x1". */
static bool has_matrix_instruction(struct str name)
{
    for (; name.size > 3; name = str_after(name, 1))
        if (str_starts(name, "_MI") && name.data[3] >= '1' && name.data[3] <= '9')
            return true;
    return false;
}

enum { FILTER_BITS = 4096 };

static unsigned filter_bit(const char *three_bytes)
{
    return ((uint8_t)three_bytes[0] * 1031U + (uint8_t)three_bytes[1] * 67U +
            (uint8_t)three_bytes[2]) %
           FILTER_BITS;
}

/* Names can be many and long. A filter on each part's first three bytes spares most searches. */
static bool contains_any(struct str name, const uint64_t *filter, const char *const *parts)
{
    for (; *parts; parts++)
        if (filter[filter_bit(*parts) / 64] >> filter_bit(*parts) % 64 & 1 &&
            str_contains(name, *parts))
            return true;
    return false;
}

enum answer tensor_core_use(struct str kernel_name)
{
    uint64_t filter[FILTER_BITS / 64] = {0};
    for (size_t i = 0; i + 3 <= kernel_name.size; i++) {
        unsigned bit = filter_bit(kernel_name.data + i);
        filter[bit / 64] |= 1ULL << bit % 64;
    }
    if (contains_any(kernel_name, filter, plain_parts))
        return ANSWER_NO;
    if (contains_any(kernel_name, filter, xprof_parts) ||
        contains_any(kernel_name, filter, newer_parts) ||
        (str_contains(kernel_name, "Cijk_") && has_matrix_instruction(kernel_name)))
        return ANSWER_YES;
    return contains_any(kernel_name, filter, opaque_parts) ? ANSWER_UNKNOWN : ANSWER_NO;
}

bool tensor_core_suits_type(struct str type)
{
    static const char *const families[] = {
        "MatMul",
        "BatchMatMul",
        "Conv2D",
        "Conv3D",
        "DepthwiseConv2dNative",
        "XlaDot",
        "XlaConv",
        "dot_general",
        "conv_general_dilated",
        "ragged_dot",
        "scaled_matmul",
        "dot_product_attention",
        "convolution",
        "aten__mm",
        "aten__addmm",
        "aten__bmm",
        "aten__matmul",
        "aten__convolution",
    };
    static const char *const variants[] = {"_Mkl", "Native", "_", "Fused"};
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (str_starts(type, variants[i]))
            type = str_after(type, strlen(variants[i]));
    for (size_t i = 0; i < COUNT_OF(families) && type.size; i++)
        if (type.data[0] == families[i][0] && str_starts(type, families[i]))
            return true;
    return str_is(type, "dot") || str_is(type, "Conv") || str_is(type, "CudnnRNN") ||
           str_starts(type, "CudnnRNNV") || str_starts(type, "CudnnRNNForward") ||
           str_starts(type, "CudnnRNNBackprop");
}

bool tensor_core_suits_equation(struct str einsum_equation)
{
    struct str inputs = einsum_equation, first;
    size_t output_size = str_last_part(inputs, "->").size;
    if (output_size == inputs.size)
        return false;
    inputs.size -= output_size + 2;
    if (str_contains(inputs, "->"))
        return false;
    str_split(&inputs, ',', &first);
    return inputs.data && !str_contains(inputs, ",");
}
