/* The record stream: short names for its generated types, and its writer. */
#pragma once

#include "common/bytes/message.h"
#include "common/bytes/sink.h"
#include "common/capture/visitor.h"
#include "common/capture/xspace_records.pb-c.h"

#define STREAM_MAGIC "xspace-records"
enum { STREAM_VERSION = 1 };

typedef XspaceTools__Record Record;
#define RECORD_CASE(body) XSPACE_TOOLS__RECORD__BODY_##body

/* A record whose `member` is the message at `pointer`: RECORD(END, end, &end). */
#define RECORD(body, member, pointer)                                                              \
    (&(Record){PROTOBUF_C_MESSAGE_INIT(&xspace_tools__record__descriptor),                         \
               .body_case = RECORD_CASE(body), .member = (pointer)})

/* Appends the record with its length. */
void record_pack(struct buffer *out, const Record *record);

/* A Capture message. The windows go in the arena, and the host stays in the message. */
void capture_pack(struct buffer *out, const struct xcapture *capture);
MUST_CHECK int capture_unpack(const XspaceTools__Capture *message, struct xcapture *capture,
                              struct arena *arena);

/* A capture that we wrote keeps its selection in a plane of this name, as a stat of a Capture. */
#define SELECTION_PLANE "xspace-tools selection"

MUST_CHECK int stream_write_header(struct sink *sink);
MUST_CHECK int stream_write_notice(struct sink *sink, const struct xnotice *notice);
MUST_CHECK int stream_write_end(struct sink *sink);

struct stream_output {
    struct sink *sink;
    bool has_events;
};

/* Writes what it visits; its context is a struct stream_output. */
extern const struct xvisitor stream_writer;
