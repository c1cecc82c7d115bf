/* Which HLO instruction an event ran, and what that tells of the event. */
#pragma once

#include "common/model/event/event_class.h"
#include "common/model/hlo/hlo.h"

/* An event is looked up by its instruction's name or else by its kernel's; one is NULL. */
struct instruction_query {
    interned hlo_op, kernel;
};

/* A kernel in a command buffer does not name its own instruction. */
static inline struct instruction_query instruction_query(bool is_kernel, interned hlo_op,
                                                         interned name)
{
    return is_kernel && (!hlo_op || hlo_op_is_command_buffer(*hlo_op))
               ? (struct instruction_query){.kernel = name}
               : (struct instruction_query){.hlo_op = hlo_op};
}

struct instruction_match {
    const struct hlo_instruction
        *instruction; /* NULL if none fits, or several with other kernels */
    bool is_shared;   /* XLA runs this one kernel for several identical instructions */
};

/* `kernel_names` starts zeroed and belongs to one module. The caller frees it. */
MUST_CHECK int instruction_find(struct hlo_module *module, struct dict *kernel_names,
                                struct instruction_query query, struct instruction_match *match);

/* What the events of an instruction are, or `by_name` where the instruction cannot tell. */
enum event_kind instruction_kind(const struct hlo_instruction *instruction,
                                 enum event_kind by_name);

/* False if the bytes of an HloProto show, without decoding, that it has no collective. */
bool module_may_communicate(struct str proto);
