#!/usr/bin/env python3
"""Runs the test suites of some of Debian's Rust crates, built in release by cargo lathe."""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from toolchain import HERE, Failure, install_packages, run
from workspace import use_build

REGISTRY = Path("/usr/share/cargo/registry")
# Each crate, and those that only its tests need.
CRATES: dict[str, list[str]] = {
    "aho-corasick": [],
    "hashbrown": ["doc-comment", "fnv", "lazy-static", "rand", "rayon", "serde-test"],
    "memchr": ["quickcheck"],
    "rand_chacha": ["serde_json"],
    "regex-syntax": [],
}


def count_passed_tests(name: str, scratch: Path) -> int:
    """Raises a Failure unless all pass. The examples in the documentation are left out."""
    tree = scratch / name
    shutil.copytree(max(REGISTRY.glob(f"{name}-[0-9]*")), tree)
    (tree / "Cargo.lock").unlink(missing_ok=True)
    command: list[str | Path] = ["cargo", "lathe", "test", "--release", "--tests", "--quiet", "--offline"]
    command += ["--config", HERE / "cargo/.cargo/config.toml", "--config", 'build.rustflags=["--cap-lints=allow"]']
    printed = run(name, [*command, "--target-dir", scratch / "target"], tree, seconds=3600).decode()
    passed = sum(map(int, re.findall(r"test result: ok\. (\d+) passed", printed)))
    if not passed:
        raise Failure(f"{name}: no test ran")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="lathe's build folder")
    parser.add_argument("--only", nargs="+", default=CRATES, choices=CRATES)
    options = parser.parse_args()
    needed = [crate for name in options.only for crate in [name, *CRATES[name]]]
    install_packages(*[f"librust-{crate.replace('_', '-')}-dev" for crate in needed])
    use_build(options.build)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            try:
                print(f"{name:14} {count_passed_tests(name, Path(scratch))} tests pass", flush=True)
            except Failure as failure:
                print(f"FAILED {failure}", flush=True)
                failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
