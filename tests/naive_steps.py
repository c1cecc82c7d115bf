#!/usr/bin/env python3
"""naive_steps.py SEEDS: compare xstep with a naive version of it on random captures.

The naive version keeps every event, joins each to each, and looks at every nanosecond by itself.
"""

import random
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field

from mkspace import build

PARTS = ["device_compute", "collective", "device_to_device", "input", "output", "launch"]
PARTS += ["host_compute", "compile", "other"]

# What an event counts for; the last of these that is under way gets the instant.
PRIORITIES = [
    ("work", "host_compute"),
    ("launch", "launch"),
    ("backend_compile", "compile"),
    ("MemcpyH2D", "input"),
    ("IteratorGetNext", "input"),
    ("MemcpyDToH", "output"),
    ("ncclDevKernel_AllReduce", "collective"),
    ("MemcpyD2D", "device_to_device"),
    ("gemm", "device_compute"),
]
RANKS = {name: rank for rank, (name, _) in enumerate(PRIORITIES)}
HOST_NAMES = ["work"] * 4 + ["launch"] * 3 + ["IteratorGetNext", "backend_compile", "EagerExecute"]
DEVICE_NAMES = ["gemm"] * 3 + ["ncclDevKernel_AllReduce", "MemcpyH2D", "MemcpyD2D", "MemcpyDToH"]
LENGTH_NS = 400


@dataclass(eq=False)
class Event:
    name: str
    start: int
    end: int
    device: int | None
    line: int
    stats: dict[str, int] = field(default_factory=dict)
    step: int | None = None


def add_host_events(rng: random.Random, events: list[Event], within: Event, depth: int) -> None:
    """Fills an event with others, which may touch, take no time, or end with it."""
    now = within.start
    while depth < 4 and now < within.end and rng.random() < 0.9:
        start = rng.randint(now, min(now + 6, within.end))
        now = rng.randint(start, min(start + 120 // (depth + 1) ** 2, within.end))
        event = Event(rng.choice(HOST_NAMES), start, now, None, within.line)
        if rng.random() < (0.7 if depth == within.line == 0 else 0.02):
            event.name, event.stats = "train", {"_r": rng.choice([1, 1, 1, 2])}
            event.stats["step_num"] = len(events)
        elif event.name == "launch":
            event.stats["correlation_id"] = len(events)
        elif rng.random() < 0.05:
            event.stats["_a"] = 1
        for kind, key in ("_pt", "_p"), ("_ct", "_c"):
            if rng.random() < (0.5 if key == "_c" and depth == 0 < within.line else 0.06):
                event.stats |= {kind: rng.randint(0, 1), key: rng.randint(0, 9)}
        events.append(event)
        add_host_events(rng, events, event, depth + 1)


def random_capture(rng: random.Random, has_gpu: bool) -> list[Event]:
    events: list[Event] = []
    for line in range(3):
        add_host_events(rng, events, Event("", 0, LENGTH_NS, None, line), 0)
    for launch in [event for event in events if event.name == "launch" and has_gpu]:
        for _ in range(rng.choice([0, 1, 1, 2])):
            start = launch.start + rng.randint(0, 30)
            end, device, line = start + rng.randint(0, 20), rng.randint(0, 1), rng.randint(0, 1)
            stats = {"correlation_id": launch.stats["correlation_id"]}
            events.append(Event(rng.choice(DEVICE_NAMES), start, end, device, line, stats))
    if rng.random() < 0.3:
        rng.shuffle(events)
    else:
        events.sort(key=lambda event: (event.start, -event.end))
    return events


def as_text(rng: random.Random, events: list[Event], has_gpu: bool) -> str:
    devices: list[int | None] = [None, 0, 1] if has_gpu else [None]
    rng.shuffle(devices)
    text = []
    for device in devices:
        text.append("plane /host:CPU" if device is None else f"plane /device:GPU:{device}")
        for line in rng.sample(range(3), 3):
            text.append(f"line {line} line{line}")
            for event in (e for e in events if (e.device, e.line) == (device, line)):
                stats = " ".join(f"{key}={value}" for key, value in event.stats.items())
                text.append(f"event {event.name} {event.start} {event.end - event.start} {stats}")
    return "\n".join(text)


def is_linked(parent: Event, child: Event) -> bool:
    if child.device is not None:
        return parent.stats.get("correlation_id") == child.stats["correlation_id"]
    produced = parent.stats.get("_pt"), parent.stats.get("_p")
    return "_c" in child.stats and produced == (child.stats["_ct"], child.stats["_c"])


def children_of(events: list[Event]) -> dict[Event, list[Event]]:
    on_host = sorted((e for e in events if e.device is None), key=lambda e: (e.start, -e.end))
    children = {parent: [e for e in events if is_linked(parent, e)] for parent in on_host}
    for line in range(3):
        stack: list[Event] = []
        for event in (e for e in on_host if e.line == line and "_a" not in e.stats):
            while stack and event.end > stack[-1].end:
                stack.pop()
            if stack:
                children[stack[-1]].append(event)
            stack.append(event)
    return children


def group(events: list[Event]) -> list[Event]:
    """Gives the events their steps, and returns the steps' markers."""
    children = children_of(events)
    markers: list[Event] = []
    roots = [event for event in events if event.name == "train"]
    for root in sorted(roots, key=lambda e: (-e.stats["_r"], e.start, -e.end)):
        pending = [root] if root.step is None else []
        markers += pending
        while pending:
            event = pending.pop()
            if event.step is None:
                event.step = len(markers) - 1
                pending += children.get(event, [])
    return markers


def rank_of(event: Event, has_gpu: bool) -> int:
    return RANKS["work" if event.name == "launch" and not has_gpu else event.name]


def naive_rows(events: list[Event], has_gpu: bool) -> list[list[str]]:
    rows = []
    markers = group(events)
    work = [event for event in events if event.step is not None and event.name in RANKS]
    for step, marker in sorted(enumerate(markers), key=lambda pair: pair[1].start):
        own = [event for event in work if event.step == step]
        on_device = [event for event in own if event.device is not None]
        start, end = marker.start, marker.end
        if any(event.start < start or event.end > end for event in on_device):
            start, end = min(e.start for e in on_device), max(e.end for e in on_device)
        if start == end or not (on_device if has_gpu else own or not work):
            continue
        parts: Counter[str] = Counter()
        for now in range(start, end):
            ranks = [rank_of(event, has_gpu) for event in own if event.start <= now < event.end]
            parts[PRIORITIES[max(ranks)][1] if ranks else "other"] += 1
        numbers = [start, end - start, *(parts[part] for part in PARTS)]
        rows.append([f"train {marker.stats['step_num']}", *map(str, numbers)])
    return rows


def xstep(options: list[str], capture: bytes) -> bytes:
    done = subprocess.run(["xstep", "-q", *options], input=capture, capture_output=True)
    if done.returncode not in (0, 4):
        raise SystemExit(done.stderr.decode())
    return done.stdout


def has_tied_markers(events: list[Event]) -> bool:
    """Their order is that of their lines in the file, which the naive version does not know."""
    starts = [event.start for event in events if event.name == "train"]
    return len(set(starts)) < len(starts)


def main() -> None:
    columns = ",".join(["name", "start_ns", "step_ns", *(f"{part}_ns" for part in PARTS)])
    step_count = 0
    for seed in range(int(sys.argv[1])):
        rng = random.Random(seed)
        has_gpu = seed % 3 > 0
        while has_tied_markers(events := random_capture(rng, has_gpu)):
            continue
        text = as_text(rng, events, has_gpu)
        capture = build(text)
        want = naive_rows(events, has_gpu)
        direct = xstep(["--no-header", "-c", columns], capture)
        got = [line.split("\t") for line in direct.decode().splitlines()]
        if got != want:
            raise SystemExit(f"seed {seed}:\n{text}\ngot  {got}\nwant {want}")
        if xstep([], xstep(["-O", "pb"], capture)) != xstep([], capture):
            raise SystemExit(f"seed {seed}: keeping the names of events changes the steps")
        step_count += len(want)
    print(step_count)


if __name__ == "__main__":
    main()
