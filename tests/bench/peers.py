"""The questions that XProf and xprof-rs answer too, and how to tell that the answers agree."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass


def rows(tsv: str) -> list[list[str]]:
    return [line.split("\t") for line in tsv.splitlines()[1:]]


def near(a: float, b: float) -> bool:
    return abs(a - b) <= 1e-3 * abs(b)


def same_kernel(ours: str, theirs: str) -> bool:
    slowest, (_, count, total_ns) = json.loads(theirs)[0], rows(ours)[0]
    return slowest["execution_count"] == int(count) and near(
        slowest["total_duration_us"] * 1e3, float(total_ns)
    )


def same_op(ours: str, theirs: str) -> bool:
    ops = [op for op in json.loads(theirs)["top_by_time"] if op["category"] != "IDLE"]
    slowest_ns = max(float(row[0]) for row in rows(ours) if row[6] == "op")
    return near(ops[0]["total_self_time_ms"] * 1e6, slowest_ns)


def same_steps(ours: str, theirs: str) -> bool:
    return bool(json.loads(theirs)["summary"]["total_steps"] == len(rows(ours)))


def same_modules(ours: str, theirs: str) -> bool:
    return sorted(re.findall(r"[\w.-]+\(\d+\)", theirs)) == sorted(row[0] for row in rows(ours))


def same_text(ours: str, theirs: str) -> bool:
    """The peers print only the start of a long module."""
    names = re.compile(r"([\w.-]+) = \S+ [a-z-]+\(")
    return set() < set(names.findall(theirs)) <= set(names.findall(ours))


@dataclass(frozen=True)
class Question:
    name: str
    ours: str  # $1 is the capture
    theirs: str
    agree: Callable[[str, str], bool]


QUESTIONS = [
    Question(
        "kernels",
        'xkernels --by name -c name,count,total_ns --sort total_ns --topk 10 "$1"',
        "get_kernel_stats",
        same_kernel,
    ),
    Question("op profile", 'xopprof "$1"', "get_top_hlo_ops", same_op),
    Question("steps", 'xstep "$1"', "get_step_trace", same_steps),
    Question("modules", 'xhlo -c name "$1"', "list_hlo_modules", same_modules),
    Question("HLO text", 'xhlo --module "$MODULE" --text "$1"', "get_hlo_text", same_text),
]
