#!/usr/bin/env python3
"""tricks.py SOLVE: infer must find each trick's known cost, check must agree, and its rules must prove."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

TRICKS = Path(__file__).resolve().with_name("tricks.opt")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def main(solve: str, folder: Path) -> bool:
    known = re.findall(r"^; (.*), in (\d+)$", TRICKS.read_text(), re.MULTILINE)
    infer = [solve, "infer", "--target=x86_64", f"--cache={folder}", str(TRICKS)]
    shards = [output_of(*infer, f"--shard={index}/2") for index in (1, 2)]
    whole = output_of(*infer)
    costs = re.findall(r"^; cost (\d+),", whole, re.MULTILINE)
    failures = [
        f"{name} costs {cost}, not {wanted}"
        for (name, wanted), cost in zip(known, costs, strict=True)
        if int(cost) > int(wanted)
    ]
    if sorted("".join(shards).split("\n\n")) != sorted(whole.split("\n\n")):
        failures.append("the shards together are not the whole")
    (folder / "found.opt").write_text(whole)
    output_of(solve, "check", folder / "found.opt")
    rules = output_of(*infer, "--rules")
    if "k + j == bits => (rotl x {k})" not in rules:
        failures.append("the rule for rotation is not general")
    (folder / "found.rules").write_text(rules)
    output_of(solve, "prove", "--cache=none", folder / "found.rules")
    print(*failures, f"{len(known) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return not failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(sys.argv[1], Path(scratch)) else 1)
