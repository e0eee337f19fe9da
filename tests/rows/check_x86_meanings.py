#!/usr/bin/env python3
"""check_x86_meanings.py BUILD [SAMPLES [ROWS]]: runs x86-64's rows, and holds their meanings to what they did.

Each sample of a row runs once, on this CPU or, for AVX-512, under Bochs. The prover's own code then evaluates the
meaning on the same operands, with the premises, and must allow the same registers, flags and memory. ROWS is a regular
expression. A row that is left out must be one that the prover knows nothing of, or be listed in x86_unchecked.txt.
"""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

from meanings import Sample
from x86_trials import BACKGROUND, END, STATE, WORD, X87_DEPTH, Trial, put

HERE = Path(__file__).resolve().parent
# The words that the machine says an instruction changed: each one's offset in the state, and its value.
Changes = list[tuple[int, int]]


def lines_of(*command: str | Path, text: str = "") -> list[str]:
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout.splitlines()


def execute(folder: Path, trials: list[Trial], has_avx512: bool) -> list[Changes]:
    if not trials:
        return []
    flags = ["-O2", "-static", "-fno-pic", "-fuse-ld=lld", f"-Wl,--section-start=.state={STATE:#x}"]
    lines_of("clang-22", *flags, *["-DAVX512"] * has_avx512, HERE / "x86_machine.c", "-o", folder / "machine")
    (folder / "trials").write_bytes(BACKGROUND + b"".join(trial.encoded() for trial in trials))
    emulator = [HERE.parent / "emulator/emulate.py"] * has_avx512
    done = subprocess.run([*emulator, folder / "machine", folder / "trials"], stdout=subprocess.PIPE)
    found: list[Changes] = [[]]
    for index, value in WORD.iter_unpack(done.stdout):
        if index == END:
            found.append([])
        else:
            found[-1].append((8 * index, value))
    found.pop()
    if done.returncode:
        sys.exit(f"the machine exits {done.returncode}, after {len(found)} of {len(trials)} trials")
    return found


def judged_row(sample: Sample) -> str:
    """Proofs see a target's own operations only on registers. A load is folded into them later, on the premise that
    the twin in memory does the same."""
    is_twin = sample.name.endswith(".m") and re.match(r"\((@|\w+_(128|256|512) )", sample.meaning)
    return sample.name.removesuffix(".m") if is_twin else sample.name


def verdicts(build: Path, folder: Path, trials: list[Trial], has_avx512: bool) -> list[str]:
    questions, strays = [], []
    for trial, changes in zip(trials, execute(folder, trials, has_avx512), strict=True):
        end = bytearray(trial.start)
        for offset, value in changes:
            put(end, offset, 8, value)
        questions.append(f"{judged_row(trial.sample)} {trial.snapshot(trial.start)} {trial.snapshot(end)}\n")
        strays.append([offset for offset, _ in changes if not trial.may_change(offset)])
    answers = lines_of(build / "bin/judge-meanings", text="".join(questions))
    return [
        f"the state changes at {stray}, which is no result" if stray else answer
        for stray, answer in zip(strays, answers, strict=True)
    ]


def list_samples(build: Path, count: str) -> list[Sample]:
    table = (build / "generated/x86_meanings.txt").read_text().splitlines()[1:]
    rows = {name: rest for name, *rest in (line.split("\t") for line in table)}
    samples = []
    for line in lines_of(build / "bin/list-rows", "x86_64", count):
        name, code, _, values, _ = line.split("\t")
        operands, meaning, _ = rows[name]
        if operands.strip() != "n:st" or int(values) < X87_DEPTH:
            samples.append(Sample(name, bytes.fromhex(code), operands.split(), values.split(), meaning))
    return samples


def list_unchecked() -> dict[str, str]:
    lines = (HERE / "x86_unchecked.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


def describe(trial: Trial) -> str:
    words = [hex(int(word.partition(":")[2])) for word in trial.snapshot(trial.start).split()]
    where = "under Bochs" if trial.needs_avx512 else "on this CPU"
    return f"{trial.sample.code.hex()} {where}, from {' '.join(words)}"


def main(folder: Path, build: Path, count: str = "12", chosen: str = "") -> bool:
    unknown = dict(line.split("\t") for line in lines_of(build / "bin/judge-meanings", "rows"))
    failures, left_out = {}, {name: reason for name, reason in unknown.items() if reason}
    for pattern, reason in list_unchecked().items():
        names = [name for name in unknown if re.fullmatch(pattern, name) and not unknown[name]]
        left_out |= dict.fromkeys(names, reason)
        if not names:
            failures[pattern] = "is listed as unchecked, but names no row with a meaning"
    rows = {name for name in unknown if name not in left_out and re.match(chosen, name)}
    trials = [
        Trial(sample, Random(f"{sample.name} {index % int(count)}"))
        for index, sample in enumerate(list_samples(build, count))
        if sample.name in rows
    ]
    checked: dict[bool, set[str]] = {False: set(), True: set()}
    for has_avx512 in checked:
        part = [trial for trial in trials if trial.needs_avx512 == has_avx512]
        for trial, verdict in zip(part, verdicts(build, folder, part, has_avx512)):
            if verdict == "holds":
                checked[has_avx512].add(trial.sample.name)
            elif verdict != "open":
                failures[trial.sample.name] = f"{verdict}\n    {describe(trial)}"
    for name in rows - checked[False] - checked[True] - failures.keys():
        failures[name] = "has no sample for which its meaning fixes a result"
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        print(f"{len(names)} rows are left out, since {reason}:", *names)
    for name, why in sorted(failures.items()):
        print(f"FAIL {name}: {why}")
    print(f"{len(trials)} trials, of {len(checked[False])} rows on this CPU and {len(checked[True])} under Bochs")
    print(f"{len(rows - failures.keys())} passed, {len(failures)} failed, {len(left_out)} left out")
    return bool(rows) and not failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), Path(sys.argv[1]), *sys.argv[2:]) else 1)
