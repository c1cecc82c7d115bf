#!/usr/bin/env python3
"""agreement.py SEEDS: check that all programs give the same sums for random jobs.

Each job is built from a plan, so the right sums are known without any of the programs.
"""

import csv
import random
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from mkspace import build, nested, number

PERIOD_NS = 10_000
OPCODES = ["add", "multiply", "tanh", "all-reduce"]


@dataclass
class Job:
    platform: str
    steps: int
    text: list[str] = field(default_factory=list)
    compute_ns: int = 0
    collective_ns: int = 0
    copy_ns: int = 0
    executions: Counter[str] = field(default_factory=Counter)


def module_of(opcodes: dict[str, str]) -> bytes:
    shape = nested(3, number(2, 11) + number(3, 8))
    body = nested(2, nested(1, b"x") + nested(2, b"parameter") + shape + number(35, 1))
    for index, (name, opcode) in enumerate(opcodes.items(), 2):
        fields = nested(1, name.encode()) + nested(2, opcode.encode()) + shape
        body += nested(2, fields + number(35, index) + number(36, 1))
    computation = nested(1, b"main") + body + number(5, 1) + number(6, len(opcodes) + 1)
    return nested(1, nested(1, b"jit_f") + nested(3, computation) + number(6, 1))


def add_step(
    rng: random.Random, job: Job, step: int, plan: dict[str, tuple[str, int]], lag_ns: int
) -> tuple[list[str], list[str]]:
    """Returns the launches and the work. Nothing overlaps, so sums are also unions."""
    launches: list[str] = []
    work: list[str] = []
    now = step * PERIOD_NS + lag_ns
    for name, (opcode, kernel_count) in plan.items():
        job.executions[name] += 1
        for kernel in range(kernel_count):
            length, link = rng.randint(1, 200), step * 100 + len(work) + 1
            stats = f"hlo_op={name} hlo_module=jit_f program_id=7 run_id={step}"
            if job.platform == "gpu":
                launches.append(
                    f"event k {step * PERIOD_NS + 20 + len(work)} 1 correlation_id={link}"
                )
                stats += f" correlation_id={link}" + " kernel_details=regs:8" * (job.steps % 2)
            stats += f" hlo_category={opcode}" * (job.platform == "tpu")
            title = f"kernel{kernel}_{name}" if job.platform == "gpu" else name
            work.append(f"event {title} {now} {length} {stats}")
            job.collective_ns += length * (opcode == "all-reduce")
            job.compute_ns += length * (opcode != "all-reduce")
            now += length
    if job.platform == "gpu":
        length, link = rng.randint(1, 50), step * 100 + 99
        launches.append(f"event cuMemcpy {step * PERIOD_NS + 80} 1 correlation_id={link}")
        work.append(f"event MemcpyD2D {now} {length} correlation_id={link}")
        job.copy_ns += length
    return launches, work


def random_job(rng: random.Random) -> Job:
    job = Job(rng.choice(["gpu", "tpu", "cpu"]), rng.randint(2, 8))
    most_kernels = 3 if job.platform == "gpu" else 1
    plan = {
        f"op.{i}": (rng.choice(OPCODES), rng.randint(1, most_kernels))
        for i in range(rng.randint(1, 6))
    }
    Path("f.hlo").write_bytes(module_of({name: opcode for name, (opcode, _) in plan.items()}))
    has_markers, lag_ns = rng.random() < 0.7, rng.choice([100, 100 + 2 * PERIOD_NS])
    host, device, modules = ["plane /host:CPU", "line 1 python"], [], []
    for step in range(job.steps + rng.randint(0, 2) * (lag_ns > PERIOD_NS)):
        start = step * PERIOD_NS
        host += [f"event train {start} {PERIOD_NS - 10} step_num={step}"] * has_markers
        host.append(f"event PjitFunction(f) {start + 10} 80 _pt=1 _p={step}")
        if step < job.steps:  # the capture ends before the others' work
            launches, work = add_step(rng, job, step, plan, lag_ns)
            host += launches
            if job.platform == "cpu":
                device.append(f"event task {start + lag_ns} 5000 _ct=1 _c={step}")
            device += work
            modules.append(f"event jit_f(7) {start + lag_ns} 5000 _ct=1 _c={step}")
    planes = [host + ["line 2 pool", *device]]
    if job.platform == "gpu":
        planes = [host, ["plane /device:GPU:0", "line 1 stream", *device]]
    elif job.platform == "tpu":
        lines = [["line 1 'XLA Modules'", *modules], ["line 2 'XLA Ops'", *device]]
        rng.shuffle(lines)
        planes = [host, ["plane /device:TPU:0", *lines[0], *lines[1]]]
    planes.append(["plane /host:metadata", "module jit_f(7) f.hlo"])
    rng.shuffle(planes)
    job.text = [line for plane in planes for line in plane]
    return job


def rows(command: str) -> list[dict[str, str]]:
    done = subprocess.run([*command.split(), "-q", "a.xplane.pb"], capture_output=True, text=True)
    return list(csv.DictReader(done.stdout.splitlines(), delimiter="\t"))


def total(table: list[dict[str, str]], column: str) -> Decimal:
    return sum((Decimal(row[column] or 0) for row in table), Decimal(0))


def counts(table: list[dict[str, str]], name: str) -> Counter[str]:
    return Counter({row[name]: int(row["count"]) for row in table if row[name].startswith("op.")})


def disagreements(job: Job) -> dict[str, tuple[object, object]]:
    kernels, tree, steps = rows("xkernels"), rows("xopprof --no-idle"), rows("xstep")
    instructions = rows("xhlo --instructions")
    ops = [row for row in tree if row["kind"] == "op"]
    kernel_ns = job.compute_ns + job.collective_ns
    facts: dict[str, tuple[object, object]] = {
        "xkernels' time": (total(kernels, "self_ns"), kernel_ns),
        "xopprof's time": (total(tree[:1], "time_ns"), kernel_ns + job.copy_ns),
        "xhlo's time": (total(instructions, "self_ns"), kernel_ns),
        "xstep's collectives": (total(steps, "collective_ns"), job.collective_ns),
        "xkernels' copies": (total(rows("xkernels --on copies"), "self_ns"), job.copy_ns),
        "xstep's copies": (total(steps, "device_to_device_ns"), job.copy_ns),
        "xkernels' counts": (counts(rows("xkernels --by hlo_op"), "hlo_op"), job.executions),
        "xopprof's counts": (counts(ops, "name"), job.executions),
        "xhlo's counts": (counts(instructions, "name"), job.executions),
        "xkernels' runs": (total(kernels[:1], "runs"), job.steps),
        "xopprof's runs": (total(tree[:1], "runs"), job.steps),
        "xhlo's runs": (total(rows("xhlo"), "runs"), job.steps),
        "xstep's steps": (len(steps), job.steps),
    }
    if job.platform != "cpu":
        facts["xstep's compute"] = total(steps, "device_compute_ns"), job.compute_ns
    return {what: pair for what, pair in facts.items() if pair[0] != pair[1]}


def main() -> None:
    for seed in range(int(sys.argv[1])):
        job = random_job(random.Random(seed))
        text = "\n".join(job.text)
        Path("a.xplane.pb").write_bytes(build(text))
        if wrong := disagreements(job):
            raise SystemExit(f"{text}\nseed {seed}, (got, want): {wrong}")
        print(job.platform)


if __name__ == "__main__":
    main()
