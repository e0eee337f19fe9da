#!/usr/bin/env python3
"""Takes random loops through lathe's optimizer, and runs them beside clang's at -O0; see driver.c."""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from make_loops import make_loops

HERE = Path(__file__).resolve().parent
RUNNERS: dict[str, list[str]] = {"x86_64": [], "aarch64": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]}
LEAST_VECTORIZED_SHARE = 0.15  # below this, the test would say little


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600)
    if done.returncode:
        raise RuntimeError(f"{Path(command[-1]).name}: exit {done.returncode}\n{done.stdout[-2000:]}")
    return done.stdout


def check(options: argparse.Namespace, seed: int, folder: Path) -> int:
    """Returns how many loops have got vectors."""
    loops, table = make_loops(seed, options.loops)
    (folder / "loops.c").write_text(loops)
    (folder / "table.c").write_text(table)
    clang = ["clang-22", f"--target={options.target}-linux-gnu", "-w", "-ffp-contract=off", "-fPIE"]
    form = "ll" if seed % 2 else "bc"
    run(*clang, *shlex.split(options.cflags), "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm",
        "-DNAME(x)=tested_##x", "-S" if form == "ll" else "-c", "-o", folder / f"loops.{form}", folder / "loops.c")
    dump = run(*shlex.split(options.lathe), "-O2", "-optimize-ir", "-verify-machineinstrs", "-relocation-model=pic",
               "-filetype=obj", "-print-after=read", "-o", folder / "tested.o", folder / f"loops.{form}")
    if not (folder / "driver.o").exists():
        run(*clang, "-O2", "-c", "-o", folder / "driver.o", HERE / "driver.c")
    run(*clang, "-DNAME(x)=reference_##x", f"-I{HERE}", "-fuse-ld=lld", folder / "loops.c", folder / "table.c",
        folder / "driver.o", folder / "tested.o", "-o", folder / "program")
    run(*RUNNERS[options.target], folder / "program")
    return sum(bool(re.search(r"<\d+ x ", function)) for function in dump.split("; after read"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lathe")
    parser.add_argument("--target", default="x86_64", choices=RUNNERS)
    parser.add_argument("--cflags", default="", help="more flags for clang, such as a CPU")
    parser.add_argument("--seed", type=int, default=1, help="of the first program")
    parser.add_argument("--count", type=int, default=1, help="of programs")
    parser.add_argument("--loops", type=int, default=200, help="in each")
    parser.add_argument("--keep", type=Path, help="a folder for the last program's files")
    options = parser.parse_args()
    vectorized = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for seed in range(options.seed, options.seed + options.count):
            try:
                vectorized += check(options, seed, folder)
            except RuntimeError as failure:
                print(f"seed {seed}: {failure}")
                return 1
    print(f"{options.count * options.loops} loops agree, and {vectorized} have vectors")
    return 0 if vectorized >= LEAST_VECTORIZED_SHARE * options.count * options.loops else 1


if __name__ == "__main__":
    sys.exit(main())
