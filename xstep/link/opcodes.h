/* Corrects what the names of kernels and thunks suggested, by the opcodes of their instructions. */
#pragma once

#include "xstep/link/trace.h"

/* Zeroed means empty. */
struct opcode_queries {
    struct dict by_program; /* of the origins that wait for each module */
    struct buffer proto;
};

/* `program` is a program_key(). */
MUST_CHECK int opcodes_ask(struct opcode_queries *queries, uint64_t program, uint32_t origin);
MUST_CHECK int opcodes_answer(struct opcode_queries *queries, struct trace *trace,
                              const struct xmodule *module);
void opcodes_free(struct opcode_queries *queries);
