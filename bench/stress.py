#!/usr/bin/env python3
"""Runs random programs from csmith and generate.py through lathe as raw IR, and reduces those that fail.

A program is skipped unless LLVM's builds of it, at -O0 and at -O2, both exit 0 in two seconds and print the same.
"""

import argparse
import itertools
import math
import os
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True

import reduce  # noqa: E402
import suites  # noqa: E402
from toolchain import Failure, find_target, install_packages  # noqa: E402

VERDICTS = ("passed", "failed", "skipped")


@dataclass(frozen=True)
class Finding:
    program: Path  # in IR
    fault: str


class Campaign:
    """Hands out seeds in order to several threads, and keeps what they find."""

    def __init__(self, subject: reduce.Subject, options: argparse.Namespace) -> None:
        self.subject, self.options = subject, options
        self.deadline = time.monotonic() + (options.seconds or math.inf)
        seeds = itertools.islice(itertools.count(options.seed), options.count)
        self.jobs = ((kind, seed) for seed in seeds for kind in options.kinds)
        self.lock = threading.Lock()
        self.counts: dict[str, Counter[str]] = {kind: Counter() for kind in options.kinds}
        self.findings: list[Finding] = []

    def next_job(self) -> tuple[str, int] | None:
        with self.lock:
            return next(self.jobs, None) if time.monotonic() < self.deadline else None

    def keep(self, kind: str, source: Path) -> Path:
        """Copies a program out of its scratch folder. Returns it as IR."""
        kept = Path(self.options.findings, f"{kind}-{self.subject.target.name}-{source.name}")
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, kept)
        if source.suffix != ".ll":
            module = suites.front_end(source, self.subject.target, "raw", source.parent)
            shutil.copyfile(module.with_suffix(".ll"), kept.with_suffix(".ll"))
        return kept.with_suffix(".ll")

    def try_program(self, kind: str, seed: int) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            source = suites.GENERATORS[kind](seed, self.subject.target, Path(scratch))
            try:
                fault = reduce.find_fault(self.subject, source)
            except Failure:
                return "skipped"
            if not fault:
                return "passed"
            self.findings.append(Finding(self.keep(kind, source), fault))
            print(f"FAIL {kind} {seed}: {fault}", flush=True)
            return "failed"

    def work(self) -> None:
        for kind, seed in iter(self.next_job, None):
            verdict = self.try_program(kind, seed)
            with self.lock:
                self.counts[kind][verdict] += 1

    def run(self) -> None:
        with ThreadPoolExecutor(self.options.jobs) as pool:
            try:
                for worker in [pool.submit(self.work) for _ in range(self.options.jobs)]:
                    worker.result()
            finally:
                # After an interrupt or an error, the other threads must not go on.
                self.deadline = -math.inf


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    reduce.add_arguments(parser)
    parser.add_argument("--seconds", type=float, help="start no program after this time")
    parser.add_argument("--count", type=int, help="try so many seeds of each kind")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--kinds", nargs="+", choices=suites.GENERATORS, default=list(suites.GENERATORS))
    parser.add_argument("--findings", type=Path, default=Path("build/stress"), help="the folder for what fails")
    parser.add_argument("--most-reduced", type=int, default=3, help="reduce only the first so many failures")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if not options.seconds and not options.count:
        parser.error("give --seconds or --count")
    return options


def main() -> bool:
    options = parse_arguments()
    install_packages()
    subject = reduce.Subject(options.lathe, find_target(options.target))
    campaign = Campaign(subject, options)
    campaign.run()
    for kind, counts in campaign.counts.items():
        seeds = f"{counts.total()} seeds from {options.seed}"
        print(f"{kind}, {seeds}:", ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS), flush=True)
    for finding in campaign.findings[: options.most_reduced]:
        print(f"{finding.program}: {finding.fault}", flush=True)
        reduce.investigate(subject, finding.program, finding.fault, options.reduce_seconds)
    return not campaign.findings and any(counts["passed"] for counts in campaign.counts.values())


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (Failure, FileNotFoundError) as failure:
        sys.exit(f"stress: {failure}")
