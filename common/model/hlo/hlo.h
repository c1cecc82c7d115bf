/* A compiled XLA program. Names are views of the HloProto's bytes, and an instruction's attributes
 * are unpacked only on request.
 *
 * Callees precede their callers, and operands precede their users, so there are no cycles. Calls
 * nest at most HLO_MAX_DEPTH deep. Threads may share a module only through a const pointer. */
#pragma once

#include "common/bytes/wire.h"
#include "common/model/hlo/opcode.h"
#include "common/model/hlo/shape.h"

enum { HLO_MAX_INSTRUCTIONS = 20000000 };

/* These fields are read with the wire cursor, because their messages are too large or too many
 * for protobuf-c. */
enum hlo_tag {
    HLO_PROTO_MODULE = BYTES_TAG(1),
    HLO_PROTO_BUFFERS = BYTES_TAG(3),

    HLO_MODULE_NAME = BYTES_TAG(1),
    HLO_MODULE_ENTRY_NAME = BYTES_TAG(2),
    HLO_MODULE_COMPUTATION = BYTES_TAG(3),
    HLO_MODULE_ENTRY_ID = VARINT_TAG(6),
    HLO_MODULE_SCHEDULE = BYTES_TAG(7),
    HLO_MODULE_ALIASES = BYTES_TAG(8),
    HLO_MODULE_FRAME_INDEX = BYTES_TAG(17),
    HLO_MODULE_DONORS = BYTES_TAG(18),
    HLO_MODULE_ATTRIBUTES = BYTES_TAG(19),
    HLO_MODULE_PAYLOAD = BYTES_TAG(22),

    HLO_COMPUTATION_NAME = BYTES_TAG(1),
    HLO_COMPUTATION_INSTRUCTION = BYTES_TAG(2),
    HLO_COMPUTATION_ID = VARINT_TAG(5),
    HLO_COMPUTATION_ROOT_ID = VARINT_TAG(6),
    HLO_COMPUTATION_THREAD = BYTES_TAG(8),

    HLO_INSTRUCTION_NAME = BYTES_TAG(1),
    HLO_INSTRUCTION_OPCODE = BYTES_TAG(2),
    HLO_INSTRUCTION_SHAPE = BYTES_TAG(3),
    HLO_INSTRUCTION_PARAMETER_NUMBER = VARINT_TAG(9),
    HLO_INSTRUCTION_TUPLE_INDEX = VARINT_TAG(13),
    HLO_INSTRUCTION_ID = VARINT_TAG(35),
    HLO_INSTRUCTION_OPERAND_ID = VARINT_TAG(36),
    HLO_INSTRUCTION_OPERAND_IDS = BYTES_TAG(36),
    HLO_INSTRUCTION_CALLEE_ID = VARINT_TAG(38),
    HLO_INSTRUCTION_CALLEE_IDS = BYTES_TAG(38),
    HLO_INSTRUCTION_METADATA = BYTES_TAG(7),
    HLO_INSTRUCTION_FUSION_KIND = BYTES_TAG(11),
    HLO_BUFFERS_LOGICAL = BYTES_TAG(1),
    HLO_BUFFERS_ALLOCATION = BYTES_TAG(3),
    HLO_BUFFERS_TRACE = BYTES_TAG(4),
    HLO_TRACE_EVENT = BYTES_TAG(1),
};

/* The cost of one execution. Either number may be HLO_UNKNOWN. */
struct hlo_cost {
    int64_t flops, bytes;
};

struct hlo_instruction {
    struct str name, proto;
    const struct hlo_opcode *opcode;
    const struct hlo_shape *shape;
    struct hlo_computation *computation;
    const struct hlo_instruction **operands;
    struct hlo_computation **callees; /* of a fusion, callees[0] holds what was fused */
    uint32_t operand_count, callee_count;
    int64_t id;
    int64_t number; /* of a parameter, or of the member that get-tuple-element takes */
};

struct hlo_computation {
    struct str name, thread;
    int64_t id;
    struct hlo_instruction *instructions; /* a slice of the module's array */
    size_t instruction_count;
    const struct hlo_instruction *root;
    const struct hlo_instruction **parameters; /* by number */
    size_t parameter_count;
    bool is_entry, is_fused;

    /* private to this folder */
    unsigned call_depth;
    const struct hlo_instruction **by_id; /* NULL if `instructions` is sorted by id */
    struct hlo_cost_memo *memo;
};

struct hlo_module {
    struct str name;
    struct str buffers; /* the buffer assignment, if there is one */
    struct hlo_computation *computations, *entry;
    struct hlo_instruction *instructions; /* of all computations */
    size_t computation_count, instruction_count;
    const Hlo__FrameIndex *frames;

    /* private to this folder */
    struct buffer fields; /* the HloModuleProto's fields that are not decoded above */
    ARRAY(struct str) payloads;
    struct hash_index by_name; /* built by the first hlo_find() */
    struct buffer source;
    struct hlo_shapes shapes;
    struct dict opcodes;
    struct arena arena, scratch;
};

struct hlo_outline {
    size_t computations, instructions, heap_events;
};

/* Counts what an HloProto holds without decoding it. */
MUST_CHECK int hlo_outline(struct str bytes, struct hlo_outline *outline);

/* `bytes` is an HloProto, and must outlive the module. NULL if it is malformed or past a limit. */
struct hlo_module *hlo_decode(struct str bytes);
void hlo_free(struct hlo_module *module);

/* The first instruction of that name, or NULL. Instructions outside fusions are preferred. */
const struct hlo_instruction *hlo_find(struct hlo_module *module, struct str name);
const struct hlo_instruction *hlo_find_id(const struct hlo_computation *computation, int64_t id);

/* For hlo.c: prepares hlo_find_id(), and fails if two ids are equal. */
MUST_CHECK int hlo_index_ids(struct hlo_module *module, struct hlo_computation *computation);

/* The last field with this tag in a message; its tag is 0 if there is none. */
struct wire_field hlo_field(struct str message, uint32_t tag);

/* Clears `scratch` and unpacks into it the attributes that struct hlo_instruction lacks. NULL if
 * they are malformed. `metadata` is always set. `backend_config` is also set when the module stores
 * the config apart from the instruction. */
const Hlo__Instruction *hlo_unpack(const struct hlo_module *module,
                                   const struct hlo_instruction *instruction,
                                   struct arena *scratch);

/* A field of the module, such as HLO_MODULE_SCHEDULE, in the arena; NULL if it is malformed. */
void *hlo_unpack_part(const struct hlo_module *module, const ProtobufCMessageDescriptor *type,
                      enum hlo_tag tag, struct arena *arena);

/* What an instruction is and where it came from. What is not known is empty. */
struct hlo_description {
    struct str op_name, op_type, deduplicated_name;
    struct str category; /* XProf's: "loop fusion", "data formatting", "dot", ... */
    struct str source;   /* file:line */
};

/* The texts are valid until the next call that takes this module. */
MUST_CHECK int hlo_describe(struct hlo_module *module, const struct hlo_instruction *instruction,
                            struct hlo_description *description);

/* Counts as XLA's cost analysis does. A caller's cost includes the cost of its callees: one
 * iteration of a loop, or the costliest branch of a conditional. If a part is unknown, so is the
 * sum. */
struct hlo_cost hlo_cost(struct hlo_module *module, const struct hlo_instruction *instruction);

/* The bits per element of the instruction's widest operand, or 0. Peak flops depend on this. */
unsigned hlo_input_bits(const struct hlo_instruction *instruction);
