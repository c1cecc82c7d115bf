#!/usr/bin/env python3
"""Wrap a small capture as a Riegeli file: mkriegeli.py < FILE.xplane.pb > FILE.xplane.riegeli

Planes that share a name are then pieces of one capture, and not captures joined end to end.
"""

import ctypes
import struct
import sys

from mkspace import varint


def highway_hash(data: bytes) -> int:
    function = ctypes.CDLL("libhighwayhash.so.0").HighwayHash64
    function.restype = ctypes.c_uint64
    key = (ctypes.c_uint64 * 4).from_buffer_copy(b"Riegeli/records\n" * 2)
    return int(function(key, data, ctypes.c_uint64(len(data))))


def header(*words: int) -> bytes:
    body = struct.pack(f"<{len(words)}Q", *words)
    return struct.pack("<Q", highway_hash(body)) + body


def chunk(kind: str, data: bytes, record_count: int, record_bytes: int) -> bytes:
    return header(len(data), highway_hash(data), record_count << 8 | ord(kind), record_bytes) + data


def wrap(record: bytes) -> bytes:
    sizes = varint(len(record))
    data = b"\0" + varint(len(sizes)) + sizes + record
    file = header(0, 64) + chunk("s", b"", 0, 0) + chunk("r", data, 1, len(record))
    if len(file) > 1 << 16:
        raise SystemExit("mkriegeli.py: the capture does not fit in one block")
    return file


if __name__ == "__main__":
    sys.stdout.buffer.write(wrap(sys.stdin.buffer.read()))
