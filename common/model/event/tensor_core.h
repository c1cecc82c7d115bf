/* Heuristics: no capture records whether a kernel used the matrix units, only its name. */
#pragma once

#include "common/bytes/str.h"

/* In the order in which they prevail when rows are merged. */
enum answer { ANSWER_EMPTY, ANSWER_NO, ANSWER_UNKNOWN, ANSWER_YES };

enum answer tensor_core_use(struct str kernel_name);

/* By a framework op's type or an HLO category. */
bool tensor_core_suits_type(struct str type);
bool tensor_core_suits_equation(struct str einsum_equation);
