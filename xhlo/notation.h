/* The pieces of XLA's text form. All text from the module is escaped. */
#pragma once

#include "common/bytes/escape.h"
#include "common/bytes/message.h"
#include "common/model/hlo/hlo.h"

/* A repeated number of a message, as two arguments. */
#define NUMBERS(message, field) (message)->field, (message)->n_##field

/* `before`, then the number. */
void print_number(struct buffer *out, const char *before, int64_t number);

/* `before`, the numbers with commas between them, and `after`. */
void print_numbers(struct buffer *out, const char *before, const int64_t *numbers, size_t count,
                   const char *after);

/* `before`, then word number `index` of the space-separated `words`. If there is no such word, the
 * index itself. */
void print_choice(struct buffer *out, const char *before, const char *words, int64_t index);

/* The comma before an item of a list. Every fifth item also gets its index, as in XLA. */
void print_separator(struct buffer *out, size_t index);

/* The length of the text before the first of `stops` that is outside quotes and brackets. */
size_t json_span(struct str text, const char *stops);

/* Whether the text is one pair of braces with anything between them. */
bool is_dictionary(struct str text);

void print_name(struct buffer *out, const char *before, struct str name);
void print_quoted(struct buffer *out, const char *before, struct str text);

void print_shape(struct buffer *out, const struct hlo_shape *shape, bool with_layout);
void print_metadata(struct buffer *out, const Hlo__Metadata *metadata);
void print_frontend_attributes(struct buffer *out, const Hlo__Attributes *attributes);

/* preamble.c */
MUST_CHECK int print_preamble(struct buffer *out, const struct hlo_module *module,
                              bool is_scheduled, struct arena *scratch);

/* literal.c: the values on one line, or {...} if there are more than `limit`. */
void print_literal(struct buffer *out, const struct hlo_shape *shape, struct str bytes,
                   int64_t limit, struct arena *scratch);

/* backend_config.c */
void print_backend_config(struct buffer *out, struct str config, struct arena *scratch);

/* sharding.c */
MUST_CHECK int print_sharding(struct buffer *out, struct str bytes, struct arena *scratch);
void print_replica_groups(struct buffer *out, const Hlo__Instruction *proto);

/* attributes.c: the attributes of the instruction's opcode, each after a comma. */
MUST_CHECK int print_attributes(struct buffer *out, struct hlo_shapes *shapes,
                                const struct hlo_instruction *instruction,
                                const Hlo__Instruction *proto, struct arena *scratch);
