#include "common/model/hlo/opcode.h"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long lists span lines */
static const char *const names_of_kind[] = {
    [HLO_UNRECOGNISED] = "",
    [HLO_ARITHMETIC] = "abs add and bitcast-convert ceil clamp compare complex convert "
                       "count-leading-zeros divide floor imag is-finite maximum minimum mulhi "
                       "multiply negate not or popcnt real reduce-precision remainder "
                       "round-nearest-afz round-nearest-even select shift-left "
                       "shift-right-arithmetic shift-right-logical sign stochastic-convert "
                       "subtract xor",
    [HLO_TRANSCENDENTAL] = "acos acosh asin asinh atan2 atanh cbrt cosh cosine erf exponential "
                           "exponential-minus-one log log-plus-one logistic power rng rsqrt sine "
                           "sinh sqrt tan tanh",
    [HLO_MOVE] = "all-gather all-gather-done all-gather-start all-reduce-done all-to-all "
                 "async-done async-update collective-broadcast collective-permute "
                 "collective-permute-done collective-permute-start concatenate copy copy-done "
                 "copy-start dynamic-reshape get-dimension-size iota opt-barrier pad partition-id "
                 "ragged-all-to-all recv recv-done reduce-scatter replica-id reverse "
                 "rng-bit-generator rng-get-and-update-state send send-done set-dimension-size "
                 "topk",
    [HLO_FREE] = "add-dependency after-all bitcast domain",
    [HLO_ALL_REDUCE] = "all-reduce all-reduce-start",
    [HLO_BROADCAST] = "broadcast reshape",
    [HLO_CALL] = "async-start call while",
    [HLO_CHOLESKY] = "cholesky",
    [HLO_CONDITIONAL] = "conditional",
    [HLO_CONSTANT] = "constant",
    [HLO_CONVOLUTION] = "convolution",
    [HLO_CUSTOM_CALL] = "custom-call",
    [HLO_DOT] = "dot ragged-dot scaled-dot",
    [HLO_DYNAMIC_SLICE] = "dynamic-slice",
    [HLO_DYNAMIC_UPDATE_SLICE] = "dynamic-update-slice",
    [HLO_FFT] = "fft",
    [HLO_FUSION] = "fusion",
    [HLO_GATHER] = "gather",
    [HLO_GET_TUPLE_ELEMENT] = "get-tuple-element",
    [HLO_INFEED] = "infeed",
    [HLO_MAP] = "map",
    [HLO_OUTFEED] = "outfeed",
    [HLO_PARAMETER] = "parameter",
    [HLO_REDUCE] = "reduce",
    [HLO_REDUCE_WINDOW] = "reduce-window",
    [HLO_SCATTER] = "scatter",
    [HLO_SELECT_AND_SCATTER] = "select-and-scatter",
    [HLO_SLICE] = "slice",
    [HLO_SORT] = "sort",
    [HLO_TRANSPOSE] = "transpose",
    [HLO_TRIANGULAR_SOLVE] = "triangular-solve",
    [HLO_TUPLE] = "tuple",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

bool hlo_is_among(struct str name, const char *list)
{
    for (struct str rest = str_from(list), word; str_split(&rest, ' ', &word);)
        if (str_equal(word, name))
            return true;
    return false;
}

const struct hlo_opcode *hlo_opcode_intern(struct dict *opcodes, struct str name)
{
    bool added;
    struct hlo_opcode *opcode = dict_put(opcodes, name, &added);
    if (opcode && added) {
        opcode->name = *dict_key(opcode);
        for (size_t kind = 0; kind < COUNT_OF(names_of_kind); kind++)
            if (hlo_is_among(name, names_of_kind[kind]))
                opcode->kind = (enum hlo_kind)kind;
    }
    return opcode;
}
