#!/usr/bin/env python3
r"""examples.py DOCUMENT: print the commands that a man page or a README shows, each ended by NUL.

A command starts with "$ " in a block of code, and goes on while it ends in | or a quote is open.
"""

import re
import sys
from pathlib import Path


def blocks(path: Path) -> list[str]:
    text = path.read_text()
    if path.suffix == ".md":
        return re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)
    escapes = {r"\-": "-", r"\(aq": "'", r"\&": "", r"\e": "\\"}
    return [
        re.sub(r"\\(-|\(aq|&|e)", lambda match: escapes[match[0]], block)
        for block in re.findall(r"^\.EX\n(.*?)^\.EE", text, re.M | re.S)
    ]


def main() -> None:
    for block in blocks(Path(sys.argv[1])):
        command = ""
        for line in block.splitlines():
            if command or line.startswith("$ "):
                command += line.removeprefix("$ ") + "\n"
            if command and not line.endswith(("|", "\\")) and command.count("'") % 2 == 0:
                sys.stdout.write(command + "\0")
                command = ""


if __name__ == "__main__":
    main()
