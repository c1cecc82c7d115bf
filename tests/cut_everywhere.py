#!/usr/bin/env python3
"""cut_everywhere.py FILE COMMAND...: feed the command every proper prefix of the file.

Prints each length at which it does not fail cleanly, with status 1, one line and no output.
"""

import subprocess
import sys
from pathlib import Path


def main() -> None:
    data = Path(sys.argv[1]).read_bytes()
    for size in range(len(data)):
        done = subprocess.run(sys.argv[2:], input=data[:size], capture_output=True, check=False)
        if done.returncode != 1 or done.stdout or done.stderr.count(b"\n") != 1:
            print(size, "exits", done.returncode)


if __name__ == "__main__":
    main()
