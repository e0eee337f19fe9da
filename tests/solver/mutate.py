#!/usr/bin/env python3
"""mutate.py SOLVE [COUNT [SEED]]: breaks rules at random, and expects the prover to give counterexamples.

A few changes leave a rule right, such as a number's bits that nothing reads, so nine in ten must be caught.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[2] / "src"
RULE = re.compile(r"(.*\b(?:rule|lower|test|combine|mode address) (\S+) .*=> )(.*[^\\])")
CHANGES = [
    (r"(?<= )x(?=[ )])", "y"),
    (r"(?<= )y(?=[ )])", "x"),
    (r"(?<= )(\d+)(?=[ )]|$)", r"{\1 + 1}"),
    (r"(?<= )k(?=[ )\]])", "{k + 1}"),
    (r"\(ADD", "(SUB"),
    (r"\(add ", "(sub "),
    (r"\(and ", "(or "),
    (r"\(lshr ", "(ashr "),
    (r"when\((\w+)\)(?=\))", r"{when(\1) ^ 1}"),
]


class Mutant(NamedTuple):
    path: Path
    line: int
    rule: str
    text: str


def all_mutants() -> list[Mutant]:
    found = []
    for path in sorted(SOURCE.rglob("*.rules")):
        for number, line in enumerate(path.read_text().splitlines()):
            parts = RULE.fullmatch(line)
            for pattern, replacement in CHANGES if parts and not line.startswith("#") else []:
                assert parts
                is_bound = replacement not in "xy" or re.search(rf" {replacement}\b", parts[1])
                changed = re.sub(pattern, replacement, parts[3], count=1)
                if is_bound and changed != parts[3]:
                    found.append(Mutant(path, number, re.sub(r"\$\{?[A-Za-z]+\}?", "*", parts[2]), parts[1] + changed))
    return found


def verdict(solve: str, mutant: Mutant) -> str:
    lines = mutant.path.read_text().splitlines()
    lines[mutant.line] = mutant.text
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, mutant.path.name)
        copy.write_text("\n".join(lines))
        flags = ["--target", mutant.path.parent.name, "--only", mutant.rule, "--cache=none", "--effort=1000", "-j1"]
        done = subprocess.run([solve, "prove", *flags, copy], capture_output=True, text=True)
    if re.search(rf"{copy.name}:{mutant.line + 1}: \S+ is wrong: ", done.stdout) and done.returncode == 1:
        return "caught"
    return "survived" if done.returncode == 0 and " 0 trusted" in done.stdout else "void"


def main(solve: str, count: str = "100", seed: str = "0") -> bool:
    mutants = Random(seed).sample(all_mutants(), int(count))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda mutant: verdict(solve, mutant), mutants))
    for mutant, found in zip(mutants, verdicts):
        if found == "survived":
            print(f"survived: {mutant.path.name}:{mutant.line + 1}: {mutant.text.strip()}")
    caught, survived, void = map(verdicts.count, ("caught", "survived", "void"))
    print(f"{caught} caught, {survived} survived, {void} trusted, malformed or undecided")
    return caught >= 9 * survived and caught > void


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
