/* A module in XLA's own text form. */
#pragma once

#include "common/bytes/sink.h"
#include "common/model/hlo/hlo.h"

MUST_CHECK int text_write(struct sink *sink, const struct hlo_module *module, unsigned threads);
