#!/usr/bin/env python3
"""mutate.py SOLVE [STRIDE]: breaks rules, and expects the prover to give counterexamples.

One mutant in STRIDE is tried. A hash of its name chooses it, so that a new rule leaves the rest of the sample alone.
A mutant without a counterexample must have a reason: its rule's `trust` premise, or a line of survivors.txt.
"""

import os
import re
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[2] / "src"
SURVIVORS = Path(__file__).resolve().with_name("survivors.txt")
RULE = re.compile(r"(.*\b(?:rule|lower|test|combine|mode address) (\S+) .*=> )(.*[^\\])")
TRUSTED = "the rule is trusted: "
# Each replaces the first match in a rule's result.
CHANGES = {
    "x-to-y": (r"(?<= )x(?=[ )])", "y"),
    "y-to-x": (r"(?<= )y(?=[ )])", "x"),
    "next-number": (r"(?<= )(\d+)(?=[ )]|$)", r"{\1 + 1}"),
    "next-k": (r"(?<= )k(?=[ )\]])", "{k + 1}"),
    "ADD-to-SUB": (r"\(ADD(?!RESS|I)", "(SUB"),
    "add-to-sub": (r"\(add ", "(sub "),
    "and-to-or": (r"\(and ", "(or "),
    "lshr-to-ashr": (r"\(lshr ", "(ashr "),
    "invert": (r"when\((\w+)\)(?=\))", r"{when(\1) ^ 1}"),
}


class Mutant(NamedTuple):
    name: str  # FOLDER/RULE/CHANGE
    path: Path
    line: int
    rule: str
    text: str


def all_mutants() -> list[Mutant]:
    found = []
    for path in sorted(SOURCE.rglob("*.rules")):
        for number, line in enumerate(path.read_text().splitlines()):
            parts = RULE.fullmatch(line)
            if not parts or line.startswith("#"):
                continue
            head, rule, result = parts.groups()
            instances = re.sub(r"\$\{\w+\}|\$[A-Za-z]+", "*", rule)
            for change, (pattern, replacement) in CHANGES.items():
                is_bound = replacement not in "xy" or re.search(rf" {replacement}\b", head)
                changed = re.sub(pattern, replacement, result, count=1)
                if is_bound and changed != result:
                    found.append(Mutant(f"{path.parent.name}/{rule}/{change}", path, number, instances, head + changed))
    return found


def mutated_file(mutant: Mutant) -> str:
    """Other rules of one line are left out, since a name like `$op` gives a pattern that matches them all."""
    lines = mutant.path.read_text().splitlines()
    kept = [
        "" if RULE.fullmatch(line) and not before.endswith("\\") else line
        for before, line in zip(["", *lines], lines)
    ]
    kept[mutant.line] = mutant.text
    return "\n".join(kept)


def escape_of(solve: str, mutant: Mutant) -> str:
    """What the prover says in place of a counterexample, or nothing where it has one."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, mutant.path.name)
        copy.write_text(mutated_file(mutant))
        flags = ["--target", mutant.path.parent.name, "--only", mutant.rule, "--cache=none", "--effort=1000", "-j1"]
        done = subprocess.run([solve, "prove", *flags, copy], capture_output=True, text=True)
    if re.search(rf"{copy.name}:{mutant.line + 1}: \S+ is wrong: ", done.stdout) and done.returncode == 1:
        return ""
    trust = re.search(r"\d+ trusted, \S+: (.*)", done.stdout)
    if trust and done.returncode == 0 and ": 0 proved" in done.stdout:
        return TRUSTED + trust[1]
    first_line = (done.stderr + done.stdout).partition("\n")[0]
    return f"exits {done.returncode}: {first_line}"


def listed_survivors() -> dict[str, str]:
    lines = [line for line in SURVIVORS.read_text().splitlines() if line and not line.startswith("#")]
    return {name: reason for name, reason in (line.split(maxsplit=1) for line in lines)}


def main(solve: str, stride: str = "12") -> bool:
    listed, mutants = listed_survivors(), all_mutants()
    failures = [f"{name} is listed, but there is no such mutant" for name in listed.keys() - {m.name for m in mutants}]
    mutants = [mutant for mutant in mutants if zlib.crc32(mutant.name.encode()) % int(stride) == 0]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        escapes = list(pool.map(lambda mutant: escape_of(solve, mutant), mutants))
    survivors = Counter(mutant.name for mutant, escape in zip(mutants, escapes) if escape)
    for mutant, escape in zip(mutants, escapes):
        if escape.startswith(TRUSTED) or (escape and mutant.name in listed):
            print(f"{mutant.name} survives: {listed.get(mutant.name, escape)}")
        elif escape:
            failures.append(f"{mutant.name} survives, and is not listed: {mutant.text.strip()}\n    {escape}")
        elif mutant.name in listed and not survivors[mutant.name]:
            failures.append(f"{mutant.name} is listed, but is caught")
    for failure in failures:
        print("FAIL", failure)
    print(f"{escapes.count('')} caught, {survivors.total()} survived, {len(failures)} failed")
    return "" in escapes and not failures


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
