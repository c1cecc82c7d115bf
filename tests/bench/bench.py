#!/usr/bin/env python3
"""Time the programs on PATH, and the peers if they are there too. `make bench` runs it.

Prints a row for each measurement, and then each target with its worst case. Needs GNU time and
zstd. Real recordings are added if the Pythons below can import JAX and TensorFlow.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from peers import QUESTIONS

HERE = Path(__file__).resolve().parent
SHAPES = "gpu,tpu,cpu,names,hlo,one-line,lines,deep,hosts,jax,tensorflow"
HOSTS, MOST_RUNS, SECONDS_PER_CASE, PEER_LIMIT_S, LONGEST_RECORDING_MB = 256, 9, 0.7, 120, 100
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


def print_row(result: Result, shape: str, size_mb: int, what: str) -> None:
    print(f"{result.seconds * 1e3:.1f}\t{result.mebibytes:.0f}\t{shape}\t{size_mb}\t{what}")


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.cases: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self.results: dict[tuple[str, int, str, int], Result] = {}

    def run(self, command: str, path: Path, threads: int = 2) -> Result:
        """Once. Status 4, nothing to report, is an answer like any other."""
        memory = self.scratch / "memory"
        shell = ["bash", "-o", "pipefail", "-c", command.replace("$J", str(threads)), "-"]
        timed = ["time", "-qf%M", "-o", str(memory), *shell, str(path)]
        start = time.perf_counter()
        done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
        seconds = time.perf_counter() - start
        if done.returncode not in (0, 4):
            raise ChildProcessError(f"{command}: {done.stderr.decode()[-200:]}")
        return Result(seconds, int(memory.read_text()) / 1024)

    def measure(self, command: str, path: Path, threads: int = 2) -> Result:
        runs: list[Result] = []
        while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < SECONDS_PER_CASE:
            runs.append(self.run(command, path, threads))
        return Result(statistics.median(r.seconds for r in runs), max(r.mebibytes for r in runs))

    def report(
        self, shape: str, size_mb: int, command: str, path: Path, threads: int = 2
    ) -> Result:
        result = self.results[shape, size_mb, command, threads] = self.measure(
            command, path, threads
        )
        print_row(result, shape, size_mb, command.replace("$J", str(threads)))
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
            one, two = (self.report(shape, size_mb, command, path, threads) for threads in (1, 2))
            self.report(shape, size_mb, f"{piped} | {program} -j$J", path)
            self.report(shape, size_mb, f'{program} -j$J "$1" # zstd', packed)
            if size_mb >= 1000:
                self.cases["times faster on 2 threads, at least 1.7"].append(
                    (one.seconds / two.seconds, case)
                )
            if tenth := self.results.get((shape, size_mb // 10, command, 2)):
                self.cases["times the time for 10 times the input, at most 12"].append(
                    (two.seconds / tenth.seconds, case)
                )
        for view in VIEWS if shape == "gpu" else []:
            self.report(shape, size_mb, f'{view} -j$J "$1"', path)

    def time_peer(self, peer: str, shape: str, size_mb: int, path: Path) -> None:
        # The peers keep caches beside the capture and in TMPDIR, so each run gets new ones.
        fresh = f'd=$(mktemp -dp {self.scratch}/input); ln "$1" $d/h.xplane.pb; TMPDIR=$d'
        modules = output('xhlo -c name --no-header "$1"', path).splitlines()
        os.environ["MODULE"] = modules[0] if modules else ""
        for question in QUESTIONS:
            theirs = f"{fresh} timeout {PEER_LIMIT_S} {peer} {question.theirs} $d"
            case = f"{question.name}, {shape}, {size_mb} MB"
            try:
                start = time.perf_counter()
                answer = output(theirs, path)
                first_s = time.perf_counter() - start
                agree = question.agree(output(question.ours, path), answer)
            except (LookupError, ValueError, TypeError):
                agree = False
            if not agree:
                print(
                    f"\t\t{shape}\t{size_mb}\t{peer} {question.theirs}: no answer, or another one"
                )
                continue
            ours = self.report(shape, size_mb, question.ours, path)
            other = self.measure(theirs, path)
            other = Result(min(other.seconds, first_s), other.mebibytes)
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


def output(command: str, path: Path) -> str:
    return subprocess.run(
        ["bash", "-c", command, "-", path], capture_output=True, text=True, check=False
    ).stdout


def record(shape: str, size_mb: int, python: str, folder: Path) -> Path | None:
    script, more, step_bytes = {
        "jax": (HERE.parent / "fixtures/example/train.py", ["8"], 51_000),
        "tensorflow": (HERE / "record_tensorflow.py", [], 12_500),
    }[shape]
    steps = str(size_mb * 10**6 // step_bytes)
    if size_mb <= LONGEST_RECORDING_MB:
        subprocess.run([python, script, folder, steps, *more], capture_output=True, check=False)
    return next(folder.rglob("*.xplane.pb"), None)


def generate(shape: str, size_mb: int, folder: Path) -> Path:
    count = HOSTS if shape == "hosts" else 1
    for host in range(count):
        with (folder / f"host{host}.xplane.pb").open("wb") as out:
            arguments = ["gpu" if count > 1 else shape, str(size_mb * 10**6 // count)]
            subprocess.run(["generate", *arguments], stdout=out, check=True)
    return folder if count > 1 else folder / "host0.xplane.pb"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1,100,1000", help="in MB")
    parser.add_argument("--shapes", default=SHAPES)
    parser.add_argument("--peers", default="xprof-rs,xprof")
    parser.add_argument("--only-peers", action="store_true", help="only the questions they answer")
    parser.add_argument("--jax", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--tensorflow", default=sys.executable, metavar="PYTHON")
    args = parser.parse_args()
    print("ms\tMiB\tshape\tMB\tcommand")
    with tempfile.TemporaryDirectory() as scratch:
        bench, folder = Bench(Path(scratch)), Path(scratch) / "input"
        for shape in args.shapes.split(","):
            for size_mb in map(int, args.sizes.split(",")):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                python = vars(args).get(shape)
                path = (
                    record(shape, size_mb, python, folder)
                    if python
                    else generate(shape, size_mb, folder)
                )
                if not path or (shape == "hosts" and size_mb == 1):
                    continue
                os.sync()
                if not args.only_peers:
                    bench.time_ours(shape, size_mb, path)
                for peer in filter(shutil.which, args.peers.split(",")):
                    if size_mb >= 100 and path.is_file():
                        bench.time_peer(peer, shape, size_mb, path)
                sys.stdout.flush()
        bench.summarize()


if __name__ == "__main__":
    main()
