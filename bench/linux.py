#!/usr/bin/env python3
"""Builds Debian's Linux 6.1 for x86-64 with each compiler, boots it under qemu, and prints how long the builds took."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from toolchain import CACHE, HERE, Failure, cpu_seconds, install_packages, making, run

PACKAGES = ("linux-source-6.1", "qemu-system-x86", "gcc", "make", "flex", "bison", "bc", "libelf-dev", "cpio")
EXPECTED = ("init: all is well", "crc32: self tests passed", "crc32c: self tests passed", "Total of 2 processors")
COMPLAINT = re.compile(r"WARNING:|BUG:|Oops|Kernel panic|self tests failed")


def kernel_source() -> Path:
    folder = CACHE / "source/linux"
    if not folder.exists():
        with making(folder) as partial:
            run("unpack", ["tar", "xf", "/usr/src/linux-source-6.1.tar.xz"], cwd=partial)
    return folder / "linux-source-6.1"


def build(compiler: str, folder: Path, jobs: int) -> float:
    """Returns the CPU seconds for the kernel and its module, without those for the tools that build them."""
    def make(*targets: str) -> None:
        command = ["make", "-k", f"-j{jobs}", "-C", str(kernel_source()), f"O={folder}", f"CC={compiler}", *targets]
        with open(folder / "build.log", "a") as log:
            done = subprocess.run(
                command, env=os.environ | {"LATHE_FALLBACK": "0"}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        if done.returncode:
            raise Failure(f"see {folder}/build.log")

    if not (folder / ".config").exists():
        make("tinyconfig")
        with open(folder / ".config", "a") as config:
            config.write((HERE / "linux.config").read_text())
        make("olddefconfig")
    make("prepare")
    before = cpu_seconds()
    make("vmlinux", "modules")
    return cpu_seconds() - before


def boot(compiler: str, folder: Path) -> None:
    root = folder / "root"
    (root / "tmp").mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / "lib/crc32test.ko", root)
    run("init", [compiler, "-O2", "-static", HERE / "workloads/init.c", "-o", root / "init"])
    run("cpio", ["sh", "-c", "find . | cpio -o -H newc > ../root.cpio"], cwd=root)
    # Without ACPI, the kernel is told of only one processor in each socket.
    machine = "-nodefaults -nic none -display none -serial file:console.log -no-reboot -smp 2,sockets=2 -m 256".split()
    files = ["-kernel", "vmlinux", "-initrd", "root.cpio", "-append", "console=ttyS0 panic=-1"]
    run("boot", ["qemu-system-x86_64", *machine, *files], cwd=folder, seconds=300)
    console = (folder / "console.log").read_text(errors="replace")
    if COMPLAINT.search(console) or not all(line in console for line in EXPECTED):
        raise Failure(f"see {folder}/console.log")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="lathe's build folder")
    parser.add_argument("--ways", nargs="+", default=["lathe-cc", "clang"], choices=["lathe-cc", "clang"])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--resume", action="store_true", help="keep what the last run has built")
    options = parser.parse_args()
    install_packages(*PACKAGES)
    for way in options.ways:
        compiler = "clang-22" if way == "clang" else str(options.build.resolve() / "bin/lathe-cc")
        folder = CACHE / "linux" / way
        if not options.resume:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            seconds = build(compiler, folder, options.jobs)
            boot(compiler, folder)
        except Failure as failure:
            print(f"{way:9} FAILED: {failure}")
            return 1
        warnings = (folder / "build.log").read_text(errors="replace").count("warning: objtool:")
        print(f"{way:9} built in {seconds:.1f} s of CPU time, and booted; objtool warned {warnings} times", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
