/* The tags of xspace_records.proto, for the code that reads and writes it without protobuf-c. */
#pragma once

#include "common/bytes/wire.h"

/* No single message that is held in memory may be larger; protobuf itself stops here. */
enum { RECORD_LIMIT_BYTES = INT32_MAX };

enum {
    TAG_SPACE_PLANE = BYTES_TAG(1),
    TAG_SPACE_ERROR = BYTES_TAG(2),
    TAG_SPACE_WARNING = BYTES_TAG(3),
    TAG_SPACE_HOSTNAME = BYTES_TAG(4),

    /* Planes, lines and both kinds of metadata start with these two. */
    TAG_ID = VARINT_TAG(1),
    TAG_NAME = BYTES_TAG(2),

    TAG_PLANE_LINE = BYTES_TAG(3),
    TAG_PLANE_EVENT_METADATA = BYTES_TAG(4),
    TAG_PLANE_STAT_METADATA = BYTES_TAG(5),
    TAG_PLANE_STAT = BYTES_TAG(6),

    TAG_MAP_KEY = VARINT_TAG(1),
    TAG_MAP_VALUE = BYTES_TAG(2),

    TAG_LINE_TIMESTAMP_NS = VARINT_TAG(3),
    TAG_LINE_EVENT = BYTES_TAG(4),
    TAG_LINE_DURATION_PS = VARINT_TAG(9),
    TAG_LINE_DISPLAY_ID = VARINT_TAG(10),
    TAG_LINE_DISPLAY_NAME = BYTES_TAG(11),

    TAG_METADATA_ID = VARINT_TAG(1), /* of an event or a stat */
    TAG_EVENT_OFFSET_PS = VARINT_TAG(2),
    TAG_EVENT_DURATION_PS = VARINT_TAG(3),
    TAG_EVENT_STAT = BYTES_TAG(4),
    TAG_EVENT_OCCURRENCES = VARINT_TAG(5),

    TAG_STAT_DOUBLE = FIXED64_TAG(2),
    TAG_STAT_UINT64 = VARINT_TAG(3),
    TAG_STAT_INT64 = VARINT_TAG(4),
    TAG_STAT_STRING = BYTES_TAG(5),
    TAG_STAT_BYTES = BYTES_TAG(6),
    TAG_STAT_REFERENCE = VARINT_TAG(7),

    TAG_METADATA_PAYLOAD = BYTES_TAG(3), /* of stat metadata: the description */
    TAG_METADATA_DISPLAY_NAME = BYTES_TAG(4),
    TAG_METADATA_STAT = BYTES_TAG(5),
    TAG_METADATA_CHILD = VARINT_TAG(6),
    TAG_METADATA_CHILDREN = BYTES_TAG(6),

    TAG_RECORD_PLANE = BYTES_TAG(3),
    TAG_RECORD_LINE = BYTES_TAG(4),
    TAG_RECORD_EVENTS = BYTES_TAG(5),
    TAG_RECORD_HLO_PROTO = BYTES_TAG(7),
};
