#!/usr/bin/env python3
"""Generates operations and calls on many types, runs lathe's code for them, and compares the results with llc -O0's.

Where llc -O0 fails on a case, or disagrees with llc -O2, lathe may agree with llc -O2. If it does not, the case is
skipped. skips.txt lists those cases with the reason, and any other skip fails the run.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from calls import call_generators
from case import PLACE_BYTES, ROUNDS, Case
from operations import GENERATORS, Generator
from vector_idioms import IDIOMS
from x86_intrinsics import intrinsic_generators

HERE = Path(__file__).resolve().parent
CASES_IN_BATCH = 120
PORTABLE_KINDS = ("operations", "vector-idioms")
DECLARATIONS = (
    "declare void @spoil_registers()\ndeclare void @take_argument(ptr, i32, ptr)\n"
)


@dataclass(frozen=True)
class Target:
    triple: str
    runner: tuple[str, ...]
    floats: str
    conventions: str
    cpu: str = ""


MINGW_LIBRARIES = "/usr/lib/gcc/x86_64-w64-mingw32/12-posix"
TARGETS = {
    "windows": Target("x86_64-w64-windows-gnu", ("wine",), "x86_fp80 fp128", "win64cc"),
    "x86_64": Target(
        "x86_64-linux-gnu",
        (),
        "x86_fp80 fp128",
        "coldcc preserve_mostcc preserve_allcc preserve_nonecc ghccc win64cc x86_regcallcc x86_thiscallcc",
    ),
    "aarch64": Target(
        "aarch64-linux-gnu",
        ("qemu-aarch64",),
        "fp128",
        "preserve_mostcc preserve_allcc preserve_nonecc win64cc",
    ),
    "hexagon": Target(
        "hexagon-unknown-linux-musl",
        ("qemu-hexagon", "-cpu", "v67"),
        "",
        "coldcc",
        "hexagonv67",
    ),
    "riscv64": Target("riscv64-linux-gnu", ("qemu-riscv64", "-cpu", "rv64,Zfh=true"), "fp128", "", "sifive-u54"),
}
# What tests/freestanding has no functions for.
NEEDS_LIBRARY = """fdiv frem sqrt floor ceil ftrunc rint nearbyint round roundeven fma ldexp frexp minnum maxnum
    minimumnum maximumnum vector.reduce.fmin vector.reduce.fmax""".split()


class Failure(Exception):
    """A tool that failed, or a program that crashed."""


def run(command: list[str | Path]) -> bytes:
    try:
        done = subprocess.run(command, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        raise Failure(f"{Path(command[0]).name} does not end") from None
    if done.returncode:
        raise Failure(
            f"{Path(command[0]).name} exits {done.returncode}: {done.stderr.decode(errors='replace')[:300].strip()}"
        )
    return done.stdout


class Batch:
    """Builds and runs cases in a folder of its own."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.target = TARGETS[options.target]
        self.oracle = Batch(options.oracle, folder) if options.oracle else self
        is_emulated = "avx512" in options.mattr and not options.native
        self.runner = [str(HERE.parent / "emulator/emulate.py")] if is_emulated else self.target.runner
        self.common = [
            f"-mtriple={self.target.triple}",
            f"-mcpu={options.mcpu or self.target.cpu}",
            f"-mattr={options.mattr}",
            "-filetype=obj",
            "-relocation-model=pic",
        ]
        self.lathe = [*shlex.split(options.lathe), "-verify-machineinstrs"]

    def results(
        self, cases: list[Case], caller: list[str], callee: list[str]
    ) -> list[list[int]]:
        table = "".join(f"ptr @{case.name}, " for case in cases)
        modules = [
            (
                f"@cases = constant [{len(cases) + 1} x ptr] [{table}ptr null]\n"
                + "".join(map(Case.text, cases)),
                caller,
            ),
            ("".join(case.callee for case in cases), callee),
        ]
        objects = list(self.options.support)
        for index, (text, compiler) in enumerate(
            module for module in modules if module[0]
        ):
            source = self.folder / f"{index}.ll"
            source.write_text(DECLARATIONS + text)
            objects.append(source.with_suffix(".o"))
            run([*compiler, *self.common, source, "-o", objects[-1]])
        run(
            [
                *self.options.clang,
                "-fuse-ld=lld",
                "-static",
                *objects,
                *([] if self.options.target == "hexagon" else ["-lm", "-latomic"]),
                "-o",
                self.folder / "program.exe",
            ]
        )
        (self.folder / "operands").write_bytes(b"".join(case.data for case in cases))
        printed, found = (
            run(
                [*self.runner, self.folder / "program.exe", self.folder / "operands"]
            ),
            [],
        )
        sizes = [ROUNDS * PLACE_BYTES * len(case.outputs) for case in cases]
        if len(printed) != sum(sizes):
            raise Failure(f"the program prints {len(printed)} bytes, not {sum(sizes)}")
        for case, size in zip(cases, sizes):
            found.append(case.results(printed[:size]))
            printed = printed[size:]
        return found

    def check(self, cases: list[Case]) -> list[str]:
        """One verdict for each case. A case counts only where llc compiles it, and agrees with itself at -O2."""
        llc, optimizing = ["llc-22", "-O0"], ["llc-22", "-O2"]
        has_calls = any(case.callee for case in cases)
        mixed = [(optimizing, llc), (llc, optimizing)][: 1 + has_calls]
        blame = "skipped"
        try:
            expected = self.oracle.results(cases, llc, llc)
            blame = "failed"
            pairs = (
                [(self.lathe, llc), (llc, self.lathe)]
                if has_calls
                else [(self.lathe, self.lathe)]
            )
            runs = [self.results(cases, *pair) for pair in pairs]
        except Failure as failure:
            if len(cases) == 1:
                if blame == "failed" and not self.agrees(cases[0], expected[0], mixed):
                    blame = "skipped: llc -O2 gives another result"
                return [f"{blame}: {failure}"]
            return self.check(cases[: len(cases) // 2]) + self.check(
                cases[len(cases) // 2 :]
            )
        verdicts = []
        for index, case in enumerate(cases):
            wrong = [
                (side, found[index])
                for side, found in enumerate(runs)
                if found[index] != expected[index]
            ]
            if not wrong:
                verdicts.append("passed")
            elif not self.agrees(case, expected[index], mixed):
                verdicts.append("skipped: llc -O2 gives another result")
            elif self.runner != self.target.runner and self.repeats(case, wrong[0][1], optimizing):
                verdicts.append("skipped: the emulator gives llc's code the same wrong result")
            else:
                side = (
                    ["as the caller, ", "as the callee, "][wrong[0][0]]
                    if has_calls
                    else ""
                )
                verdicts.append(
                    f"failed: {side}{case.describe_difference(expected[index], wrong[0][1])}"
                )
        return verdicts

    def matches_optimized(self, case: Case) -> bool:
        llc = ["llc-22", "-O2"]
        pairs = [(self.lathe, llc), (llc, self.lathe)][: 2 if case.callee else 1]
        try:
            expected = self.oracle.results([case], llc, llc)
            return all(self.results([case], *pair) == expected for pair in pairs)
        except Failure:
            return False

    def repeats(self, case: Case, found: list[int], compiler: list[str]) -> bool:
        try:
            return self.results([case], compiler, compiler) == [found]
        except Failure:
            return False

    def agrees(
        self, case: Case, expected: list[int], pairs: list[tuple[list[str], list[str]]]
    ) -> bool:
        try:
            return all(self.oracle.results([case], *pair) == [expected] for pair in pairs)
        except Failure:
            return False


def is_freestanding(options: argparse.Namespace) -> bool:
    return options.target == "hexagon" and not options.sysroot


def generators(options: argparse.Namespace) -> dict[str, Generator]:
    if options.kind == "calls":
        calls = call_generators(TARGETS[options.target].conventions.split())
        if options.target == "riscv64":
            del calls["fastcc"]  # llc has a convention of its own for it, and lathe takes C's
        if "avx512" in options.mattr:
            del calls["preserve_nonecc"]  # llc crashes on some of those calls
        return calls
    if options.kind == "vector-idioms":
        return IDIOMS
    if options.target == "windows" and options.kind == "operations":
        return {name: made for name, made in GENERATORS.items() if name != "roundeven"}  # MinGW lacks it
    if options.target == "hexagon":
        lacking = NEEDS_LIBRARY if is_freestanding(options) else ["roundeven"]
        return {name: made for name, made in GENERATORS.items() if name not in lacking}
    return GENERATORS if options.kind == "operations" else intrinsic_generators(options.kind)


def make_case(options: argparse.Namespace, seed: str) -> Case:
    target, name = TARGETS[options.target], seed.rpartition("-")[0]
    halves = [] if is_freestanding(options) else ["half", "bfloat"]
    if options.target == "hexagon" and options.kind == "calls":
        halves = halves[:1]  # the ABI has no bfloat
    floats = [*halves, "float", "double", *target.floats.split()]
    if options.target == "windows" and options.kind != "calls":
        floats = ["float", "double", "x86_fp80"]  # libgcc takes the others otherwise than llc passes them
    case = Case(seed, floats, "avx512" in options.mattr)
    if "avx512vl" in options.mattr and options.kind in PORTABLE_KINDS and case.random.random() < 0.3:
        case.attributes = ' "min-legal-vector-width"="0" "prefer-vector-width"="256"'
    generators(options)[name](case, name)
    return case


def check_seeds(options: argparse.Namespace, seeds: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        batch, cases = Batch(options, Path(folder)), [make_case(options, seed) for seed in seeds]
        return [
            "passed" if verdict.startswith("skipped") and batch.matches_optimized(case) else verdict
            for case, verdict in zip(cases, batch.check(cases), strict=True)
        ]


def listed_skips(target: str) -> dict[str, str]:
    lines = [line.split(maxsplit=2) for line in (HERE / "skips.txt").read_text().splitlines()]
    return {words[1]: words[2] for words in lines if words[:1] == [target]}


def hold_to_list(verdict: str, reason: str | None) -> str:
    """A case must be skipped if it is listed, and only then."""
    if verdict.startswith("skipped"):
        return f"skipped: {reason}" if reason else f"failed: not in skips.txt, but {verdict}"
    return "failed: it is in skips.txt, but passes" if reason and verdict == "passed" else verdict


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lathe", help="the command to test")
    parser.add_argument("--target", choices=TARGETS, default="x86_64")
    parser.add_argument("--sysroot", help="for Hexagon, one from bench/hexagon-sysroot in place of tests/freestanding")
    parser.add_argument("--mcpu", help="the CPU, for both compilers")
    parser.add_argument("--mattr", default="", help="CPU features, for both compilers")
    parser.add_argument("--native", action="store_true", help="run AVX-512 on this CPU, not under Bochs")
    parser.add_argument(
        "--kind",
        choices=["operations", "vector-idioms", "calls", "x86-intrinsics", "avx512-intrinsics"],
        default="operations",
    )
    parser.add_argument(
        "--only", nargs="+", metavar="NAME", help="these operations or conventions"
    )
    parser.add_argument("--any-skips", action="store_true", help="ignore skips.txt, for seeds that it does not cover")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=4, help="seeds for each operation")
    parser.add_argument(
        "--show", metavar="NAME-SEED", help="print that case's IR, and stop"
    )
    return parser.parse_args()


def prepare(options: argparse.Namespace, folder: Path) -> None:
    """Builds what every program links. Where llc or Bochs gets operations wrong, the plain host is the oracle."""
    options.oracle = None
    options.clang = ["clang-22", f"--target={TARGETS[options.target].triple}", "-w"]
    if options.target == "windows":
        options.clang += [f"-L{MINGW_LIBRARIES}", "-pthread"]
    if is_freestanding(options):
        run([HERE.parent / "freestanding/build", folder])
    if options.target == "hexagon":
        options.clang.append(f"--config={options.sysroot or folder}/clang.cfg")
    if (options.target == "hexagon" or "avx512" in options.mattr) and options.kind in PORTABLE_KINDS:
        options.oracle = argparse.Namespace(target="x86_64", mcpu="", mattr="", lathe="")
        prepare(options.oracle, folder)
    options.support = []
    for source in ("harness.c", "bfloat.ll", *["half.ll"] * (options.target == "riscv64")):
        options.support.append(folder / f"{options.target}-{source}.o")
        run([*options.clang, "-O1", "-c", HERE / source, "-o", options.support[-1]])


def main() -> bool:
    options = parse_arguments()
    if options.show:
        case = make_case(options, options.show)
        print(
            DECLARATIONS + (case.callee + case.text().removeprefix(case.declarations))
        )
        return True
    names = options.only or generators(options)
    seeds = [
        f"{name}-{seed}"
        for seed in range(options.seed, options.seed + options.count)
        for name in names
    ]
    batches = [
        seeds[start : start + CASES_IN_BATCH]
        for start in range(0, len(seeds), CASES_IN_BATCH)
    ]
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(
        os.cpu_count()
    ) as pool:
        prepare(options, Path(folder))
        verdicts = [
            verdict
            for found in pool.map(check_seeds, [options] * len(batches), batches)
            for verdict in found
        ]
    if not options.any_skips:
        listed = listed_skips(options.target)
        verdicts = [hold_to_list(verdict, listed.get(seed)) for seed, verdict in zip(seeds, verdicts)]
    for seed, verdict in zip(seeds, verdicts):
        if verdict != "passed":
            print(seed, verdict.partition("\n")[0])
    passed, failed, skipped = (
        sum(v.startswith(word) for v in verdicts)
        for word in ("passed", "failed", "skipped")
    )
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return passed > 0 and not failed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
