#!/usr/bin/env python3
r"""Build a capture from a few lines of text: mkspace.py < TEXT > FILE.xplane.pb

    host NAME | error TEXT | warning TEXT
    plane NAME [STAT...]
    line ID NAME [TIMESTAMP_NS [DISPLAY_NAME]]
    meta NAME DISPLAY_NAME [STAT...]      describes the plane's events of that name
    module NAME FILE [STAT...]            an HloProto, in the current plane
    event NAME START_NS DURATION_NS [STAT...]
    total NAME COUNT DURATION_NS [STAT...]                an aggregated event
    repeat TIMES STRIDE_NS NAME START_NS DURATION_NS [STAT...]    {i} becomes 0, 1, ...

Words are split as in a shell, and then \xHH is a byte. A STAT is NAME=VALUE, where the value is an
integer, a real, u:UNSIGNED, s:STRING, b:HEX, or else text that is stored as a reference.
"""

import re
import shlex
import struct
import sys
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path


def varint(value: int) -> bytes:
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes([value])


def number(tag: int, value: int) -> bytes:
    return varint(tag << 3) + varint(value)


def nested(tag: int, body: bytes) -> bytes:
    return varint(tag << 3 | 2) + varint(len(body)) + body


def raw(text: str) -> bytes:
    return re.sub(rb"\\x([0-9a-f]{2})", lambda m: bytes([int(m[1], 16)]), text.encode())


def picoseconds(nanoseconds: str) -> int:
    return int(Decimal(nanoseconds) * 1000)


@dataclass
class Plane:
    name: str
    stats: bytes = b""
    lines: list[tuple[bytearray, bytes]] = field(default_factory=list)
    event_ids: dict[str, int] = field(default_factory=dict)
    stat_ids: dict[str, int] = field(default_factory=dict)
    details: dict[str, bytes] = field(default_factory=dict)

    def stat_id(self, name: str) -> int:
        return self.stat_ids.setdefault(name, len(self.stat_ids) + 1)

    def event_id(self, name: str) -> int:
        return self.event_ids.setdefault(name, len(self.event_ids) + 1)

    def value(self, text: str) -> bytes:
        if re.fullmatch(r"-?\d+", text):
            return number(4, int(text))
        if re.fullmatch(r"-?\d+\.\d+", text):
            return b"\x11" + struct.pack("<d", float(text))
        if text.startswith("u:"):
            return number(3, int(text[2:]))
        if text.startswith("s:"):
            return nested(5, raw(text[2:]))
        if text.startswith("b:"):
            return nested(6, bytes.fromhex(text[2:]))
        return number(7, self.stat_id(text))

    def pack_stats(self, tag: int, words: list[str]) -> bytes:
        pairs = (word.split("=", 1) for word in words)
        return b"".join(nested(tag, number(1, self.stat_id(k)) + self.value(v)) for k, v in pairs)

    def describe(self, name: str, details: bytes) -> None:
        self.event_id(name)
        self.details[name] = details

    def add_event(self, name: str, place: bytes, duration_ns: str, stats: list[str]) -> None:
        body = number(1, self.event_id(name)) + place + number(3, picoseconds(duration_ns))
        self.lines[-1][0].extend(nested(4, body + self.pack_stats(4, stats)))

    def pack(self) -> bytes:
        parts = [nested(2, raw(self.name))]
        parts += (nested(3, bytes(head) + tail) for head, tail in self.lines)
        for tag, ids, details in (4, self.event_ids, self.details), (5, self.stat_ids, {}):
            for name, key in ids.items():
                value = number(1, key) + nested(2, raw(name)) + details.get(name, b"")
                parts.append(nested(tag, number(1, key) + nested(2, value)))
        return b"".join(parts) + self.stats


def add_to_plane(plane: Plane, words: list[str]) -> None:
    match words:
        case ["line", line_id, name, *rest]:
            head = number(1, int(line_id)) + nested(2, raw(name))
            head += number(3, int(rest[0])) if rest else b""
            plane.lines.append((bytearray(head), nested(11, raw(rest[1])) if rest[1:] else b""))
        case ["meta", name, display_name, *stats]:
            plane.describe(name, nested(4, raw(display_name)) + plane.pack_stats(5, stats))
        case ["module", name, path, *stats]:
            proto = f"Hlo Proto=b:{Path(path).read_bytes().hex()}"
            plane.describe(name, plane.pack_stats(5, [proto, *stats]))
        case ["event", name, start, duration, *stats]:
            plane.add_event(name, number(2, picoseconds(start)), duration, stats)
        case ["total", name, count, duration, *stats]:
            plane.add_event(name, number(5, int(count)), duration, stats)
        case ["repeat", times, stride, name, start, duration, *stats]:
            for i in range(int(times)):
                place = number(2, picoseconds(start) + i * picoseconds(stride))
                name_now, *stats_now = (word.replace("{i}", str(i)) for word in [name, *stats])
                plane.add_event(name_now, place, duration, stats_now)
        case _:
            raise SystemExit(f"mkspace.py: cannot read: {shlex.join(words)}")


def build(text: str) -> bytes:
    planes: list[Plane] = []
    tail = b""
    tags = {"error": 2, "warning": 3, "host": 4}
    for words in filter(None, map(shlex.split, text.splitlines())):
        if words[0] in tags:
            tail += nested(tags[words[0]], raw(words[1]))
        elif words[0] == "plane":
            planes.append(Plane(words[1]))
            planes[-1].stats = planes[-1].pack_stats(6, words[2:])
        else:
            add_to_plane(planes[-1], words)
    return b"".join(nested(1, plane.pack()) for plane in planes) + tail


if __name__ == "__main__":
    sys.stdout.buffer.write(build(sys.stdin.read()))
