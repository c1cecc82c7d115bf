/* Opcodes, grouped by how they are costed. */
#pragma once

#include "common/bytes/dict.h"

enum hlo_kind {
    HLO_UNRECOGNISED,
    HLO_ARITHMETIC,     /* elementwise, one flop each */
    HLO_TRANSCENDENTAL, /* elementwise, and not counted as flops */
    HLO_MOVE,           /* reads its operands and writes its result */
    HLO_FREE,           /* touches no memory */
    HLO_ALL_REDUCE,
    HLO_BROADCAST, /* and reshape */
    HLO_CALL,      /* costs what its callees do: also while and async-start */
    HLO_CHOLESKY,
    HLO_CONDITIONAL,
    HLO_CONSTANT,
    HLO_CONVOLUTION,
    HLO_CUSTOM_CALL,
    HLO_DOT,
    HLO_DYNAMIC_SLICE,
    HLO_DYNAMIC_UPDATE_SLICE,
    HLO_FFT,
    HLO_FUSION,
    HLO_GATHER,
    HLO_GET_TUPLE_ELEMENT,
    HLO_INFEED,
    HLO_MAP,
    HLO_OUTFEED,
    HLO_PARAMETER,
    HLO_REDUCE,
    HLO_REDUCE_WINDOW,
    HLO_SCATTER,
    HLO_SELECT_AND_SCATTER,
    HLO_SLICE,
    HLO_SORT,
    HLO_TRANSPOSE,
    HLO_TRIANGULAR_SOLVE,
    HLO_TUPLE,
};

struct hlo_opcode {
    struct str name;
    enum hlo_kind kind;
};

/* `opcodes` starts as DICT(struct hlo_opcode) and owns the result. */
const struct hlo_opcode *hlo_opcode_intern(struct dict *opcodes, struct str name);

/* Whether `name` is a word of `list`, whose words are separated by spaces. */
bool hlo_is_among(struct str name, const char *list);
