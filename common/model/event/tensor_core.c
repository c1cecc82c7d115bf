#include "common/model/event/tensor_core.h"

#include <pthread.h>

/* What a part of a kernel's name tells. Of several, the last in this list prevails. */
enum sign { SIGN_NONE, SIGN_OPAQUE, SIGN_MATRIX, SIGN_PLAIN, SIGN_COUNT };

static const char *const parts_of_sign[SIGN_COUNT] = {
    [SIGN_NONE] = "",
    /* Generated or hand-written kernels, whose names tell nothing. */
    [SIGN_OPAQUE] = "triton mosaic pallas cutlass",
    [SIGN_MATRIX] =
        /* those that XProf knows */
    "16816 c1688 conv1x1 conv2d_c1_k1 dgrad_1x1_stride_2x2 direct_group "
    "first_layer_wgrad_kernel h1688 h884 hmma i16832 i8816 s884 s1688 xmma_gemm "
    "xmma_implicit_gemm xmma_sparse_conv xmma_sparse_gemm xmma_warp_specialized_implicit_gemm "
    /* newer cuBLAS, CUTLASS and cuDNN */
    "nvjet tensorop TensorOp gmma GMMA wmma umma_ UMMA _imma d884 tensor16x8 tensor8x8 "
    "xmma_fprop xmma_dgrad xmma_wgrad "
    /* XLA's Triton products */
    "gemm_fusion triton_gemm "
    /* attention */
    "flash_fwd flash_bwd flash_fprop flash_bprop flash_attn flash_attention FlashAttn fmha Fmha "
    "_sdpa_ "
    /* AMD */
    "mfma xdl Xdl _gtcx",
    /* Libraries keep a family's name for its members that use the plain arithmetic units. */
    [SIGN_PLAIN] = "_ffma _simt_ _dot_do_o _convert_dq splitkv_combine",
};

/* Names can be many and long, so they are read once, with the parts chained by their first three
 * bytes. Part 0 ends a chain. */
enum { CHAIN_COUNT = 4096 };
static uint8_t chains[CHAIN_COUNT];
static struct part {
    struct str text;
    uint8_t sign, next;
} parts[UINT8_MAX + 1];

static uint8_t *chain_of(const char *three_bytes)
{
    const uint8_t *at = (const uint8_t *)three_bytes;
    return &chains[(at[0] * 1031U + at[1] * 67U + at[2]) % CHAIN_COUNT];
}

static void chain_parts(void)
{
    uint8_t count = 0;
    for (enum sign sign = SIGN_OPAQUE; sign < SIGN_COUNT; sign++) {
        for (struct str rest = str_from(parts_of_sign[sign]), text; str_split(&rest, ' ', &text);) {
            parts[++count] =
                (struct part){.text = text, .sign = sign, .next = *chain_of(text.data)};
            *chain_of(text.data) = count;
        }
    }
}

/* Tensile names the matrix instruction's shape, as in "_MI16x16x16x1". */
static bool has_matrix_instruction(struct str name)
{
    for (; name.size > 3; name = str_after(name, 1))
        if (str_starts(name, "_MI") && name.data[3] >= '1' && name.data[3] <= '9')
            return true;
    return false;
}

enum answer tensor_core_use(struct str kernel_name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    enum sign sign = SIGN_NONE;
    pthread_once(&once, chain_parts);
    for (struct str rest = kernel_name; rest.size >= 3; rest.data++, rest.size--)
        for (uint8_t i = *chain_of(rest.data); i; i = parts[i].next)
            if (str_equal(str_head(rest, parts[i].text.size), parts[i].text))
                sign = MAX(sign, parts[i].sign);
    if (sign < SIGN_MATRIX && has_matrix_instruction(kernel_name) &&
        str_contains(kernel_name, "Cijk_"))
        sign = SIGN_MATRIX;
    return sign == SIGN_MATRIX ? ANSWER_YES : sign == SIGN_OPAQUE ? ANSWER_UNKNOWN : ANSWER_NO;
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
