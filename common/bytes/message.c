#include "common/bytes/message.h"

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
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
}

void message_pack(struct buffer *out, const ProtobufCMessage *message)
{
    char *at = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    if (at)
        out->size += protobuf_c_message_pack(message, (uint8_t *)at);
}
