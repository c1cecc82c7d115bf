/* Finds the captures in a file that may hold several, joined by `cat`. Private to this folder.
 *
 * Joined captures form one valid message, so the wire format does not show where one ends. But a
 * capture has one plane of each name and belongs to one host. A second plane of a name, or another
 * host name after further planes, therefore belongs to the next capture. */
#pragma once

#include "common/bytes/file.h"

typedef ARRAY(uint64_t) offset_list;

/* Appends the offset at which each capture ends. The last is the end of the file. */
MUST_CHECK int joined_captures_find_ends(struct extent file, offset_list *ends);
