/* The framework's names for its ops: "dense/MatMul:MatMul", "jit(f)/dot_general:". */
#pragma once

#include "common/bytes/str.h"

enum op_name_kind {
    OP_NAME_UNKNOWN,
    OP_NAME_COPY,
    OP_NAME_DATASET,
    OP_NAME_TENSORFLOW,
    OP_NAME_JAX
};

struct op_name {
    enum op_name_kind kind;
    struct str name, type; /* the whole text, and no type, if the kind is unknown */
};

struct op_name op_name_parse(struct str text);

/* The type that a name without one implies: "MatMul" of "dense/MatMul_1". */
struct str op_name_implied_type(struct str name);
