#!/usr/bin/env python3
r"""examples.py NEED DOCUMENT...: print the commands that the documents show, each ended by NUL.

Only the blocks of code that need NEED are printed: pandas, protobuf, dot or nothing. A command
starts with "$ ", and goes on while it ends in | or a quote is open.
"""

import re
import sys
from pathlib import Path

NEEDS = {"pandas": "import pandas", "protobuf": "google.protobuf", "dot": "| dot "}


def blocks(path: Path) -> list[str]:
    text = path.read_text()
    if path.suffix == ".md":
        return re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)
    escapes = {r"\-": "-", r"\(aq": "'", r"\&": "", r"\e": "\\"}
    return [
        re.sub(r"\\(-|\(aq|&|e)", lambda match: escapes[match[0]], block)
        for block in re.findall(r"^\.EX\n(.*?)^\.EE", text, re.M | re.S)
    ]


def need_of(block: str) -> str:
    return next((need for need, sign in NEEDS.items() if sign in block), "nothing")


def print_commands(block: str) -> None:
    command = ""
    for line in block.splitlines():
        if command or line.startswith("$ "):
            command += line.removeprefix("$ ") + "\n"
        if command and not line.endswith(("|", "\\")) and command.count("'") % 2 == 0:
            sys.stdout.write(command + "\0")
            command = ""
    if command:
        sys.exit(f"this example does not end: {command}")


def main() -> None:
    for document in sys.argv[2:]:
        for block in blocks(Path(document)):
            if need_of(block) == sys.argv[1]:
                print_commands(block)


if __name__ == "__main__":
    main()
