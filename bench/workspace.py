#!/usr/bin/env python3
"""Builds the Rust workspace of cargo/ with cargo and with cargo lathe, and prints each figure as lathe's over cargo's.

Every figure is of CPU time. The workloads must print the same from both builds."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from toolchain import HERE, Failure, cpu_seconds, install_packages, run

CRATES = "indexmap rand rayon regex aho-corasick memchr serde serde-derive serde-json tokio".split()
# The rounds of each workload that take about half a second in a release build.
WORKLOADS = {"numbers": 30, "records": 30, "tasks": 60, "text": 30}
# Each way to build: cargo's flags, and the folder of its results.
PROFILES: dict[str, tuple[list[str], str]] = {
    "release": (["--release"], "release"),
    "debug": ([], "debug"),
    "debug-O1": (["--config", "profile.dev.opt-level=1"], "debug"),
}


def timed(command: list[str | Path], folder: Path) -> tuple[float, bytes]:
    """The CPU seconds of the command and all that it starts, and what it prints."""
    before = cpu_seconds()
    printed = run(" ".join(map(str, command)), command, folder, seconds=3600)
    return cpu_seconds() - before, printed


@dataclass
class Side:
    cargo: list[str]
    target: str
    tree: Path

    def build(self, profile: str) -> float:
        return timed([*self.cargo, "build", "--quiet", "--offline", *PROFILES[profile][0]], self.tree)[0]

    def rebuild(self, profile: str) -> float:
        """After an edit within one function of a library."""
        source = self.tree / "records/src/lib.rs"
        source.write_text(source.read_text().replace("(seed..seed + ", "(seed..seed + 1 + "))
        return self.build(profile)

    def work(self, profile: str, name: str) -> tuple[float, bytes]:
        rounds = WORKLOADS[name] if profile != "debug" else 1
        return timed([self.tree / self.target / PROFILES[profile][1] / "workloads", name, str(rounds)], self.tree)


def compare_workload(sides: list[Side], profile: str, name: str, rounds: int) -> float:
    runs = [[side.work(profile, name) for side in sides] for _ in range(rounds)]
    if len({printed for pair in runs for _, printed in pair}) != 1:
        raise Failure(f"{profile}: the two builds of '{name}' print different results")
    ours, theirs = (min(seconds for seconds, _ in column) for column in zip(*runs))
    return float(ours / theirs)


def measure(profile: str, rounds: int) -> dict[str, float]:
    """The figures of one profile. "run" is the geometric mean of the workloads'."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = [
            Side(["cargo", "lathe"], "target/lathe", Path(scratch, "ours")),
            Side(["cargo"], "target", Path(scratch, "theirs")),
        ]
        for side in sides:
            shutil.copytree(HERE / "cargo", side.tree, ignore=shutil.ignore_patterns("target", "Cargo.lock"))
        ours, theirs = (side.build(profile) for side in sides)
        figures = {"cargo-seconds": theirs, "build": ours / theirs}
        runs = {name: compare_workload(sides, profile, name, rounds) for name in WORKLOADS}
        ours, theirs = (min(side.rebuild(profile) for _ in range(rounds)) for side in sides)
        return figures | {"rebuild": ours / theirs, "run": statistics.geometric_mean(runs.values())} | runs


def use_build(build: Path) -> None:
    """Has "cargo lathe" mean that build's, whatever the user's variables say."""
    os.environ["PATH"] = f"{build.resolve() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"LATHE_FALLBACK": "0", "RUSTC_WRAPPER": ""}
    os.environ.pop("CARGO_TARGET_DIR", None)


def prepare(build: Path) -> None:
    install_packages(*(f"librust-{name}-dev" for name in CRATES))
    use_build(build)
    os.environ["RAYON_NUM_THREADS"] = "1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="lathe's build folder")
    parser.add_argument("--profiles", nargs="+", default=["release", "debug"], choices=PROFILES)
    parser.add_argument("--rounds", type=int, default=3, help="of the workloads and the rebuilds; the least counts")
    options = parser.parse_args()
    prepare(options.build)
    for profile in options.profiles:
        figures = measure(profile, options.rounds)
        print(f"{profile:9}", *(f"{name} {value:.2f} " for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"workspace: {failure}")
