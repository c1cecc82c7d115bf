#include "common/bytes/message.h"

#include "common/bytes/wire.h"

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size, 1);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *message_unpack(const ProtobufCMessageDescriptor *type, struct str bytes, struct arena *arena)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = arena};
    if (bytes.size) /* unpacking is slow even for an empty message, so that is only initialised */
        return protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
    void *message = allocate(arena, type->sizeof_message);
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

static void pack(struct buffer *out, const ProtobufCMessage *message, size_t size)
{
    char *at = buffer_reserve(out, size);
    if (at)
        out->size += protobuf_c_message_pack(message, (uint8_t *)at);
}

void message_pack(struct buffer *out, const ProtobufCMessage *message)
{
    pack(out, message, protobuf_c_message_get_packed_size(message));
}

void message_pack_delimited(struct buffer *out, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    wire_put_varint(out, size);
    pack(out, message, size);
}
