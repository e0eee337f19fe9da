#!/usr/bin/env python3
"""check_meanings.py BUILD: runs samples of each AArch64 row under qemu, beside llc's code for the row's meaning.

Both start from the same random registers, flags and memory, and must leave the same. A row whose meaning is only
"intrinsic" has nothing to compare with; pseudo-instructions and branches have no samples.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from meanings import Sample, is_defined, translate

HERE = Path(__file__).resolve().parent
FEATURES = "+v8.6a,+aes,+sha3,+sm4,+fp16fml"
STACK_POINTER = "31"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout


def list_samples(build: Path) -> list[Sample]:
    lines = (build / "generated/a64_meanings.txt").read_text().splitlines()[1:]
    rows = {
        name: (operands, meaning)
        for name, operands, meaning in (line.split("\t") for line in lines)
    }
    samples = []
    for line in output_of(build / "bin/list-rows", "aarch64").splitlines():
        name, code, _, values = line.split("|")
        operands, meaning = rows[name]
        if (
            meaning not in ("intrinsic", "(goto a)")
            and f" {STACK_POINTER}:" not in f" {values}"
        ):
            samples.append(
                Sample(
                    name,
                    int.from_bytes(bytes.fromhex(code), "little"),
                    operands.split(),
                    values.split(),
                    meaning,
                )
            )
    return [sample for sample in samples if is_defined(sample)]


def main(folder: Path, build: Path) -> bool:
    samples = list_samples(build)
    entries = [
        f"%sample {{ptr @prepare{index}, ptr @mean{index}, i32 {sample.word}, i32 {int('fma' in sample.meaning)}}}"
        for index, sample in enumerate(samples)
    ]
    (folder / "rows.ll").write_text(
        "%sample = type {ptr, ptr, i32, i32}\n"
        + f"@samples = constant [{len(samples) + 1} x %sample] [{', '.join(entries)}, %sample zeroinitializer]\n"
        + "".join(translate(sample, index) for index, sample in enumerate(samples))
    )
    target = "aarch64-linux-gnu"
    output_of(
        "llc-22",
        "-O0",
        "-global-isel=0",
        f"-mtriple={target}",
        f"-mattr={FEATURES}",
        "-filetype=obj",
        folder / "rows.ll",
        "-o",
        folder / "rows.o",
    )
    output_of(
        "clang-22",
        f"--target={target}",
        "-O2",
        "-static",
        "-fuse-ld=lld",
        HERE / "machine.c",
        folder / "rows.o",
        "-lm",
        "-o",
        folder / "rows",
    )
    failures = {}
    for line in output_of("qemu-aarch64", "-cpu", "max", folder / "rows").splitlines():
        index, _, why = line.partition(" ")
        failures[samples[int(index)].name] = f"{samples[int(index)].values}: {why}"
    for name, why in failures.items():
        print(f"FAIL {name} {why}")
    print(
        f"{len({sample.name for sample in samples}) - len(failures)} passed, {len(failures)} failed"
    )
    return bool(samples) and not failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), Path(sys.argv[1])) else 1)
