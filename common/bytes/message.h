/* protobuf-c messages in our arenas and buffers. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/bytes/buffer.h"

/* The message, which lives as long as the arena; NULL, with no failure set, if it is malformed.
 * protobuf-c recurses without limit, so no schema of ours that is unpacked may be recursive. */
void *message_unpack(const ProtobufCMessageDescriptor *type, struct str bytes, struct arena *arena);

void message_pack(struct buffer *out, const ProtobufCMessage *message);
void message_pack_delimited(struct buffer *out, const ProtobufCMessage *message); /* length first */

static inline struct str str_of_bytes(ProtobufCBinaryData bytes)
{
    return bytes.len ? (struct str){(const char *)bytes.data, bytes.len} : STR("");
}

static inline ProtobufCBinaryData bytes_of_str(struct str s)
{
    return (ProtobufCBinaryData){.len = s.size, .data = (uint8_t *)(s.size ? s.data : "")};
}
