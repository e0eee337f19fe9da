#!/usr/bin/env python3
"""Builds the packages of packages.toml with each compiler, runs their tests, and prints how long the builds took."""

import argparse
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

from toolchain import CACHE, HERE, Failure, cpu_seconds, debian_source, install_packages, run

WAYS = ("clang", "lathe-cc", "plugin")
TABLE = tomllib.loads((HERE / "packages.toml").read_text())
TOOLS = ("autoconf", "automake", "libtool", "cmake", "make", "pkg-config", "procps")


def compilers(way: str, build: Path) -> dict[str, str]:
    if way == "lathe-cc":
        return {"CC": f"{build}/bin/lathe-cc", "CXX": f"{build}/bin/lathe-c++"}
    plugin = f" -fpass-plugin={build}/lib/lathe-clang.so" if way == "plugin" else ""
    return {"CC": "clang-22" + plugin, "CXX": "clang++-22" + plugin}


def flags(level: str, hardens: bool) -> dict[str, str]:
    """Hardening takes Debian's own flags, with the two that later releases add."""
    names = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
    found = dict.fromkeys(names, "")
    if hardens:
        found = {name: run("flags", ["dpkg-buildflags", "--get", name]).decode().strip() for name in names}
    for name in names[:2]:
        found[name] += f" -O{level}" + (" -fstack-clash-protection -fcf-protection" if hardens else "")
    return found


class Tree:
    """A fresh copy of a package, to be built in one way."""

    def __init__(self, name: str, way: str, build: Path, level: str, hardens: bool, jobs: int) -> None:
        self.commands = TABLE[name]
        install_packages(*TOOLS, *self.commands.get("needs", []))
        self.folder = CACHE / "packages" / f"{name.replace('.', '')}-{way}-O{level}"
        self.log = self.folder.with_suffix(".log")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.log.unlink(missing_ok=True)
        shutil.copytree(debian_source(name), self.folder, symlinks=True)
        self.environment = os.environ | compilers(way, build.resolve()) | flags(level, hardens)
        self.environment |= {"MAKEFLAGS": f"-j{jobs}", "BENCH": str(HERE), "LATHE_FALLBACK": "0"}
        if "other" in self.commands:
            self.environment["OTHER"] = str(debian_source(self.commands["other"]))

    def step(self, name: str) -> float:
        """Runs that command of the package, and returns its CPU seconds."""
        before = cpu_seconds()
        with open(self.log, "a") as log:
            command = ["sh", "-c", self.commands[name]]
            done = subprocess.run(
                command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        if done.returncode:
            raise Failure(f"see {self.log}")
        return cpu_seconds() - before


def try_package(name: str, way: str, options: argparse.Namespace) -> bool:
    tree = Tree(name, way, options.build, options.O, options.harden, options.jobs)
    try:
        start = time.monotonic()
        cpu = tree.step("build")
        seconds = time.monotonic() - start
        if not options.no_tests:
            tree.step("test")
    except Failure as failure:
        print(f"{name:18} {way:9} FAILED: {failure}", flush=True)
        return False
    print(f"{name:18} {way:9} built in {seconds:.2f} s, with {cpu:.2f} s of CPU time", flush=True)
    shutil.rmtree(tree.folder)
    return True


def compare(name: str, build: Path, rounds: int) -> dict[str, float]:
    """The CPU time of lathe-cc's build at -O2, and of its workload, over clang's."""
    trees = [Tree(name, way, build, "2", False, os.cpu_count() or 1) for way in ("lathe-cc", "clang")]
    built = [tree.step("build") for tree in trees]
    ran = [min(column) for column in zip(*([tree.step("work") for tree in trees] for _ in range(rounds)))]
    if len({(tree.folder / "result").read_bytes() for tree in trees}) != 1:
        raise Failure(f"the two builds of {name} give different results")
    for tree in trees:
        shutil.rmtree(tree.folder)
    return {"build": built[0] / built[1], "run": ran[0] / ran[1]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="lathe's build folder")
    parser.add_argument("-O", default="2", choices="012")
    parser.add_argument("--only", nargs="+", default=TABLE, choices=TABLE)
    parser.add_argument("--ways", nargs="+", default=["lathe-cc"], choices=WAYS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--harden", action="store_true", help="add -g and Debian's hardening flags")
    parser.add_argument("--no-tests", action="store_true")
    options = parser.parse_args()
    return not all([try_package(name, way, options) for name in options.only for way in options.ways])


if __name__ == "__main__":
    sys.exit(main())
