/* The cost of matrix products and convolutions, as instructions and as calls into GPU libraries. */
#pragma once

#include "common/model/hlo/hlo.h"

/* A missing operand has a shape in which everything is unknown. */
const struct hlo_shape *hlo_operand_shape(const struct hlo_instruction *instruction, size_t index);

/* An operand that is a tuple counts only as its pointers. */
int64_t hlo_operand_bytes(const struct hlo_instruction *instruction);

int64_t hlo_dot_flops(const struct hlo_instruction *dot, const Hlo__Instruction *proto);
int64_t hlo_convolution_flops(const struct hlo_instruction *convolution,
                              const Hlo__Instruction *proto);
struct hlo_cost hlo_triangular_solve_cost(const struct hlo_instruction *solve);

/* Knows cuBLAS, cuBLASLt and cuDNN. XLA uses the same call targets for hipBLASLt and MIOpen. */
struct hlo_cost hlo_custom_call_cost(const struct hlo_instruction *call,
                                     const Hlo__Instruction *proto);
