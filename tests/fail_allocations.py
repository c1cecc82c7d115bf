#!/usr/bin/env python3
"""fail_allocations.py LIBRARY COMMAND...: run the command once for each allocation that it makes,
and let that allocation fail. LIBRARY is built from failing_malloc.c.

The command must write only into the directory "out". Prints each run that neither gives the usual
result nor fails cleanly, with status 1, one line about memory and no file.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

OUT = Path("out")


class Result(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes
    files: dict[str, bytes]


def run(command: list[str], **variables: str) -> Result:
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, check=False, timeout=60
    )
    files = {path.name: path.read_bytes() for path in OUT.iterdir()}
    for name in files:
        (OUT / name).unlink()
    return Result(done.returncode, done.stdout, done.stderr, files)


def main() -> None:
    library, *command = sys.argv[1:]
    OUT.mkdir(exist_ok=True)
    os.environ["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    usual = run(command)
    if usual.status or usual.stdout or not usual.files:
        sys.exit(f"the command must succeed and write only files: {usual.stderr!r}")

    clean_failures = 0
    for number in range(1, int(run(command, LD_PRELOAD=library).stdout) + 1):
        got = run(command, LD_PRELOAD=library, FAIL_ALLOCATION=str(number))
        is_clear = re.fullmatch(rb".*memory.*\n", got.stderr)
        if got.status == 1 and is_clear and not got.stdout and not got.files:
            clean_failures += 1
        elif got != usual:
            files = "the usual" if got.files == usual.files else "wrong" if got.files else "no"
            print(f"allocation {number}: status {got.status}, {files} files, {got.stderr[:300]!r}")
    if not clean_failures:
        sys.exit("no allocation has failed")


if __name__ == "__main__":
    main()
