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

from toolchain import CACHE, HERE, Failure, debian_source, install_packages, run

WAYS = ("clang", "lathe-cc", "plugin")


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


def step(command: str, tree: Path, environment: dict[str, str]) -> float:
    start = time.monotonic()
    with open(tree.with_suffix(".log"), "a") as log:
        done = subprocess.run(
            ["sh", "-c", command], cwd=tree, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    if done.returncode:
        raise Failure(f"see {log.name}")
    return time.monotonic() - start


def try_package(name: str, commands: dict[str, str], way: str, options: argparse.Namespace) -> bool:
    tree = CACHE / "packages" / f"{name.replace('.', '')}-{way}-O{options.O}"
    shutil.rmtree(tree, ignore_errors=True)
    tree.with_suffix(".log").unlink(missing_ok=True)
    shutil.copytree(debian_source(name), tree, symlinks=True)
    environment = os.environ | compilers(way, options.build.resolve()) | flags(options.O, options.harden)
    environment |= {"MAKEFLAGS": f"-j{options.jobs}", "BENCH": str(HERE), "LATHE_FALLBACK": "0"}
    if "other" in commands:
        environment["OTHER"] = str(debian_source(commands["other"]))
    try:
        seconds = step(commands["build"], tree, environment)
        if not options.no_tests:
            step(commands["test"], tree, environment)
    except Failure as failure:
        print(f"{name:18} {way:9} FAILED: {failure}", flush=True)
        return False
    print(f"{name:18} {way:9} built in {seconds:.2f} s", flush=True)
    shutil.rmtree(tree)
    return True


def main() -> int:
    table = tomllib.loads((HERE / "packages.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="lathe's build folder")
    parser.add_argument("-O", default="2", choices="012")
    parser.add_argument("--only", nargs="+", default=table, choices=table)
    parser.add_argument("--ways", nargs="+", default=["lathe-cc"], choices=WAYS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--harden", action="store_true", help="add -g and Debian's hardening flags")
    parser.add_argument("--no-tests", action="store_true")
    options = parser.parse_args()
    install_packages("autoconf", "automake", "libtool", "cmake", "make", "pkg-config", "procps")
    return not all([try_package(name, table[name], way, options) for name in options.only for way in options.ways])


if __name__ == "__main__":
    sys.exit(main())
