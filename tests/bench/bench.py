#!/usr/bin/env python3
"""Time the programs on PATH, and the peers if they are there too. `make bench` runs it.

Prints a row for each measurement, and then each target with its worst case. Needs GNU time and
zstd. Real recordings are added if the Pythons below can import JAX and TensorFlow.
"""

import argparse
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

from peers import QUESTIONS

HERE = Path(__file__).resolve().parent
SHAPES = "gpu,tpu,cpu,names,hlo,one-line,lines,deep,hosts,jax,tensorflow"
HOSTS, FEWEST_RUNS, MOST_RUNS = 256, 5, 15
SECONDS_PER_CASE, LONG_RUN_S, PEER_LIMIT_S = 0.7, 10, 120
# The frameworks hold a recording at many times its size: JAX takes over 20 GB for 300 MB.
LONGEST_RECORDING_MB = {"jax": 100, "tensorflow": 300}
PIPELINE = 'xspace-cat -j$J "$1" | xkernels -j$J --topk 10 | xopprof -j$J'
PROGRAMS = ["xkernels", "xopprof", "xstep", "xhlo", "xspace-cat -O tsv"]
ROW_FORMATS = ["csv", "jsonl", "table", "pb"]
VIEWS = [
    *(f"{name} -O {form}" for name in ["xspace-cat", *PROGRAMS[:4]] for form in ROW_FORMATS),
    *(f"xspace-cat {view}" for view in ["-O xspace", "-O trace", "--list", "--check", "--event 1"]),
    *(f"xkernels {view}" for view in ["--by op", "--on copies", "-c +p99_ns", '--baseline "$1"']),
    *(f"xopprof -O {form}" for form in ["folded", "svg", "pprof", "op-profile"]),
    *(f"xopprof {view}" for view in ["--by scope", "--by source", '--baseline "$1"']),
    *(f"xstep {view}" for view in ["--summary", "--by device", "--events", "--gaps", "--select 1"]),
    *(f"xhlo {view}" for view in ["--text", "--instructions", "--dot", "--memory"]),
]


@dataclass(frozen=True)
class Result:
    seconds: float
    mebibytes: float
    output: str = ""


def needs_more(results: list[Result]) -> bool:
    return len(results) < MOST_RUNS and sum(result.seconds for result in results) < (
        LONG_RUN_S if len(results) < FEWEST_RUNS else SECONDS_PER_CASE
    )


def measure(*rivals: Callable[..., Result]) -> list[Result]:
    """The rivals take turns, so that a slow spell of the machine falls on all of them."""
    results: list[list[Result]] = [[] for _ in rivals]
    while all(map(needs_more, results)):
        for run, own in zip(rivals, results, strict=True):
            own.append(run(weighs=not own))
    for run, own in zip(rivals, results, strict=True):
        while needs_more(own):
            own.append(run(weighs=not own))
    return [
        Result(statistics.median(r.seconds for r in own), max(r.mebibytes for r in own))
        for own in results
    ]


def print_row(result: Result, shape: str, size_mb: int, what: str) -> None:
    print(f"{result.seconds * 1e3:.1f}\t{result.mebibytes:.0f}\t{shape}\t{size_mb}\t{what}")


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.module = ""  # the first of the current input
        self.cases: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self.results: dict[tuple[str, int, str], Result] = {}

    def run(
        self, command: str, path: Path, threads: int = 2, weighs: bool = True, keeps: bool = False
    ) -> Result:
        """Once, and without a shell, which would take more than the smallest answers do.

        Status 4, nothing to report, is an answer like any other.
        """
        values = {"1": str(path), "J": str(threads), "MODULE": self.module}
        stages = [
            [re.sub(r"\$(\w+)", lambda name: values[name[1]], word) for word in words]
            for words in (shlex.split(stage, comments=True) for stage in command.split(" | "))
        ]
        memory, errors = self.scratch / "memory", self.scratch / "errors"
        memory.write_text("0\n")
        scales = ["time", "-qaf%M", "-o", str(memory)] if weighs else []
        running: list[subprocess.Popen[bytes]] = []
        with errors.open("w") as err:
            start = time.perf_counter()
            for stage in stages:
                pipe = running[-1].stdout if running else None
                out = subprocess.DEVNULL if stage is stages[-1] and not keeps else subprocess.PIPE
                running.append(subprocess.Popen(scales + stage, stdin=pipe, stdout=out, stderr=err))
                if pipe:
                    pipe.close()
            output = running[-1].communicate()[0] or b""
            failures = {process.wait() for process in running} - {0, 4}
            seconds = time.perf_counter() - start
        if failures:
            raise ChildProcessError(f"{command}: status {min(failures)}: {errors.read_text()}")
        return Result(seconds, max(map(int, memory.read_text().split())) / 1024, output.decode())

    def run_peer(
        self, command: str, path: Path, weighs: bool = True, keeps: bool = False
    ) -> Result:
        """The peers keep caches beside the captures and in TMPDIR, so each run gets new ones."""
        with tempfile.TemporaryDirectory(dir=path.parent.parent) as fresh:
            for capture in path.iterdir() if path.is_dir() else [path]:
                os.link(capture, Path(fresh, capture.name))
            with mock.patch.dict(os.environ, TMPDIR=fresh):
                return self.run(f'{command} "$1"', Path(fresh), weighs=weighs, keeps=keeps)

    def report(self, shape: str, size_mb: int, command: str, path: Path) -> Result:
        (result,) = measure(partial(self.run, command, path))
        print_row(result, shape, size_mb, command.replace("$J", "2"))
        return result

    def time_ours(self, shape: str, size_mb: int, path: Path) -> None:
        piped = 'cat "$1"' if path.is_file() else 'xspace-cat "$1"'
        packed = self.scratch / "packed.zst"
        subprocess.run(["bash", "-c", f'{piped} | zstd -qf -o "$2"', "-", path, packed], check=True)
        pipeline = self.report(shape, size_mb, PIPELINE, path)
        if size_mb == 1:
            self.cases["ms for 1 MB through the pipeline, at most 10"].append(
                (pipeline.seconds * 1e3, shape)
            )
        for program in PROGRAMS:
            command, case = f'{program} -j$J "$1"', f"{program}, {shape}, {size_mb} MB"
            one, two = measure(*(partial(self.run, command, path, threads) for threads in (1, 2)))
            print_row(one, shape, size_mb, command.replace("$J", "1"))
            print_row(two, shape, size_mb, command.replace("$J", "2"))
            self.results[shape, size_mb, command] = two
            self.report(shape, size_mb, f"{piped} | {program} -j$J", path)
            self.report(shape, size_mb, f'{program} -j$J "$1" # zstd', packed)
            if size_mb >= 1000:
                self.cases["times faster on 2 threads, at least 1.7"].append(
                    (one.seconds / two.seconds, case)
                )
            if tenth := self.results.get((shape, size_mb // 10, command)):
                self.cases["times the time for 10 times the input, at most 12"].append(
                    (two.seconds / tenth.seconds, case)
                )
        for view in VIEWS if shape == "gpu" else []:
            self.report(shape, size_mb, f'{view} -j$J "$1"', path)

    def time_peer(self, peer: str, shape: str, size_mb: int, path: Path) -> None:
        listed = self.run('xhlo -c name --no-header "$1"', path, keeps=True)
        self.module = listed.output.partition("\n")[0]
        for question in QUESTIONS:
            theirs, case = f"{peer} {question.theirs}", f"{question.name}, {shape}, {size_mb} MB"
            try:
                answer = self.run(question.ours, path, keeps=True).output
                if answer.count("\n") < 2:
                    continue  # the capture has none
                first = self.run_peer(f"timeout {PEER_LIMIT_S} {theirs}", path, keeps=True)
                problem = "" if question.agree(answer, first.output) else "another answer"
            except ChildProcessError as error:
                problem = "out of time" if "status 124" in str(error) else "failed"
            except (LookupError, ValueError, TypeError):
                problem = "no answer"
            if problem:
                print(f"\t\t{shape}\t{size_mb}\t{theirs}: {problem}")
                continue
            run_ours = partial(self.run, question.ours, path)
            if first.seconds < LONG_RUN_S:
                ours, other = measure(run_ours, partial(self.run_peer, theirs, path))
            else:
                (ours,), other = measure(run_ours), first
            print_row(ours, shape, size_mb, question.ours)
            faster, smaller = other.seconds / ours.seconds, other.mebibytes / ours.mebibytes
            ratios = f"{faster:.1f} times the time, {smaller:.1f} times the memory"
            print_row(other, shape, size_mb, f"{peer} {question.theirs}: {ratios}")
            self.cases[
                f"times faster than {peer}, at least {4 if peer == 'xprof-rs' else 30}"
            ].append((faster, case))
            if peer == "xprof-rs":
                self.cases["times less memory than xprof-rs, at least 10"].append((smaller, case))

    def summarize(self) -> None:
        for target, cases in self.cases.items():
            bound, sign = float(target.split()[-1]), 1 if "at least" in target else -1
            missed = sorted(
                (c for c in cases if sign * c[0] < sign * bound), key=lambda c: sign * c[0]
            )
            median = statistics.median(value for value, _ in cases)
            print(f"\n{target}: median {median:.1f}, missed in {len(missed)} of {len(cases)}")
            for value, case in missed:
                print(f"  {value:.1f}\t{case}")


def record(shape: str, size_mb: int, python: str, folder: Path) -> None:
    script, more, step_bytes = {
        "jax": (HERE.parent / "fixtures/example/train.py", ["8"], 51_000),
        "tensorflow": (HERE / "record_tensorflow.py", [], 12_500),
    }[shape]
    steps = str(size_mb * 10**6 // step_bytes)
    with tempfile.TemporaryDirectory(dir=folder) as logs:
        subprocess.run([python, script, logs, steps, *more], capture_output=True, check=False)
        for capture in Path(logs).rglob("*.xplane.pb"):
            capture.rename(folder / "host0.xplane.pb")


def generate(shape: str, size_mb: int, folder: Path) -> None:
    count = HOSTS if shape == "hosts" else 1
    for host in range(count):
        with (folder / f"host{host}.xplane.pb").open("wb") as out:
            arguments = ["gpu" if count > 1 else shape, str(size_mb * 10**6 // count)]
            subprocess.run(["generate", *arguments], stdout=out, check=True)


def make_input(shape: str, size_mb: int, python: str | None, folder: Path) -> Path | None:
    first = folder / "host0.xplane.pb"
    folder.mkdir(parents=True, exist_ok=True)
    if python and not first.exists():
        record(shape, size_mb, python, folder)
    elif not first.exists() and (shape != "hosts" or size_mb > 1):
        generate(shape, size_mb, folder)
    os.sync()
    return None if not first.exists() else folder if shape == "hosts" else first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1,100,1000", help="in MB")
    parser.add_argument("--shapes", default=SHAPES)
    parser.add_argument("--peers", default="xprof-rs,xprof")
    parser.add_argument("--only-peers", action="store_true", help="only the questions they answer")
    parser.add_argument("--inputs", metavar="DIRECTORY", help="keep them here, for the next run")
    parser.add_argument("--jax", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--tensorflow", default=sys.executable, metavar="PYTHON")
    args = parser.parse_args()
    print("ms\tMiB\tshape\tMB\tcommand")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        for shape in args.shapes.split(","):
            python = vars(args).get(shape)
            sizes_mb = map(int, args.sizes.split(","))
            for size_mb in sorted(
                {min(mb, LONGEST_RECORDING_MB.get(shape, mb)) for mb in sizes_mb}
            ):
                shutil.rmtree(Path(scratch, "inputs"), ignore_errors=True)
                folder = Path(args.inputs or Path(scratch, "inputs"), f"{shape}-{size_mb}")
                path = make_input(shape, size_mb, python, folder)
                if not path:
                    print(f"\t\t{shape}\t{size_mb}\tno such input could be made")
                    continue
                if not args.only_peers:
                    bench.time_ours(shape, size_mb, path)
                for peer in filter(shutil.which, args.peers.split(",")):
                    if size_mb >= 100:
                        bench.time_peer(peer, shape, size_mb, path)
                sys.stdout.flush()
        bench.summarize()


if __name__ == "__main__":
    main()
