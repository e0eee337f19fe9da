#!/usr/bin/env python3
"""Shrinks a program in IR that lathe gets wrong, and names the step of the optimizer at which it goes wrong.

Unless lathe fails to compile it, the program must have a `main`, and LLVM's builds of it must exit 0. The result is
written beside it, as NAME.reduced.ll.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

sys.dont_write_bytecode = True

import suites  # noqa: E402
from toolchain import TARGET_NAMES, BackEnd, Failure, Target, find_target, install_packages, reference  # noqa: E402

# The passes of llvm-reduce, with those that remove most first. Left out are the ones that make poison or change a
# function's signature or convention, since a program rarely stays defined after them.
REDUCTIONS = """simplify-conditionals-true simplify-conditionals-false unreachable-basic-blocks instructions ir-passes
    functions global-variables simplify-cfg invokes basic-blocks operands-zero operands-one operands-skip
    simplify-instructions metadata named-metadata instruction-flags""".split()
# These go first where lathe fails to compile. A program that must run seldom links after them.
BOLD_REDUCTIONS = ["function-bodies", "functions"]
WRONG_OUTPUT = "run: wrong output"
STEP_NAME = re.compile(r"step \d+ is .*")  # what -optimize-steps says of a step that exists
SYMPTOM_LENGTH = 120  # a long message is cut short, at a place that depends on the paths in it
TIMED_OUT = 124  # the exit code of timeout(1)


@dataclass(frozen=True)
class Subject:
    """The lathe command under test, which is given raw IR."""

    command: str
    target: Target

    @property
    def back_end(self) -> BackEnd:
        return BackEnd(self.command, "O2")

    def with_steps(self, steps: int | str) -> "Subject":
        return replace(self, command=f"{self.command} -optimize-steps={steps}")

    def outcome(self, module: Path) -> bytes | str:
        """What the module's build prints, or the failure that stops it."""
        try:
            return suites.execute(module, self.target, self.back_end, suites.CASE_SECONDS)
        except Failure as failure:
            return str(failure)

    def remarks(self, module: Path) -> str:
        """What the command says while it compiles."""
        arguments = self.back_end.arguments(module, module.with_suffix(".o"))
        return subprocess.run(arguments, capture_output=True, text=True, errors="replace").stderr


def fault_in(outcome: bytes | str, expected: bytes) -> str | None:
    if isinstance(outcome, str):
        return outcome
    return None if outcome == expected else WRONG_OUTPUT


def find_fault(subject: Subject, source: Path) -> str | None:
    """Returns what lathe does wrong, if anything. Fails where LLVM's builds give no answer to hold it to."""
    with tempfile.TemporaryDirectory() as scratch:
        module = suites.front_end(source, subject.target, "raw", Path(scratch))
        expected = suites.expected_output(source, module, subject.target, "raw")
        return fault_in(subject.outcome(module), expected)


def symptom_of(fault: str) -> str:
    """The fault without the paths, names and numbers that change as a program shrinks."""
    return re.sub(r"\S*(/|\.bc)\S*|'[^']*'|\d+", "", fault)[:SYMPTOM_LENGTH]


def is_of_compiling(fault: str) -> bool:
    return fault.startswith("compile")


def compile_fault(subject: Subject, source: Path) -> str | None:
    """Returns how lathe fails to compile a module, if it does. Fails where LLVM does not compile it either."""
    with tempfile.TemporaryDirectory() as scratch:
        module = suites.front_end(source, subject.target, "raw", Path(scratch))
        try:
            subject.back_end.compile(module, Path(scratch))
        except Failure as failure:
            reference(subject.target, "raw", "O0").compile(module, Path(scratch))
            return str(failure)
        return None


def shows(subject: Subject, source: Path, symptom: str) -> bool:
    """Whether lathe still has that symptom, on a program that LLVM still gets right."""
    try:
        fault = compile_fault(subject, source) if is_of_compiling(symptom) else find_fault(subject, source)
    except Failure:
        return False
    return fault is not None and symptom_of(fault) == symptom


def bisect(subject: Subject, source: Path, fault: str) -> str:
    """Names a step of the optimizer such that the program is right before it, and wrong after it."""
    with tempfile.TemporaryDirectory() as scratch:
        module = suites.front_end(source, subject.target, "raw", Path(scratch))
        expected = b"" if is_of_compiling(fault) else suites.expected_output(source, module, subject.target, "raw")

        def is_wrong_after(steps: int) -> bool:
            if is_of_compiling(fault):
                return compile_fault(subject.with_steps(steps), source) is not None
            return fault_in(subject.with_steps(steps).outcome(module), expected) is not None

        if is_wrong_after(0):
            return "it is wrong before the optimizer's first step"
        # A compilation that fails does not say how many steps it has, so the bound is found by doubling.
        right, wrong = 0, 1
        while not is_wrong_after(wrong):
            if not STEP_NAME.search(subject.with_steps(wrong).remarks(module)):
                return "it is right with every step, so the fault comes and goes"
            right, wrong = wrong, 4 * wrong
        while wrong - right > 1:
            middle = (right + wrong) // 2
            if is_wrong_after(middle):
                wrong = middle
            else:
                right = middle
        named = STEP_NAME.search(subject.with_steps(wrong).remarks(module))
        return f"it is wrong from step {wrong} on" + (f"; {named[0]}" if named else "")


def shrink(subject: Subject, source: Path, fault: str, seconds: float) -> Path:
    """Returns the smallest program with the same symptom that llvm-reduce finds in that time."""
    reduced = source.with_suffix(".reduced.ll")
    shutil.copyfile(source, reduced)
    passes = BOLD_REDUCTIONS + REDUCTIONS if is_of_compiling(fault) else REDUCTIONS
    # llvm-reduce saves its work only at the end of a pass, so the test keeps each candidate that it accepts.
    test = [subject.command, f"--target={subject.target.name}", f"--test={symptom_of(fault)}", f"--keep={reduced}"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        command = ["llvm-reduce-22", f"--test={Path(__file__).resolve()}", *(f"--test-arg={word}" for word in test)]
        command += [f"--delta-passes={','.join(passes)}", "--ir-passes=globaldce"]
        command += [f"-o={scratch}/last.ll", str(source)]
        # timeout(1) ends the test that is running too.
        done = subprocess.run(
            ["timeout", str(seconds), *command], env=os.environ | {"TMPDIR": scratch}, capture_output=True, text=True
        )
    if done.returncode not in (0, TIMED_OUT):
        print(f"  llvm-reduce stopped early, with exit {done.returncode}: {done.stderr.strip()[-200:]}")
    return reduced


def investigate(subject: Subject, source: Path, fault: str, seconds: float) -> None:
    """Reduces and bisects a failing program in IR, and prints what that finds."""
    if seconds:
        before = source.read_text().count("\n")
        source = shrink(subject, source, fault, seconds)
        after = source.read_text().count("\n")
        print(f"  reduced from {before} lines to {after}: {source}", flush=True)
    if "-optimize-ir" not in shlex.split(subject.command):
        return
    try:
        print(f"  {bisect(subject, source, fault)}", flush=True)
    except Failure as failure:
        print(f"  not bisected: {failure}", flush=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lathe", help="the command under test, with its flags, as one argument")
    parser.add_argument("--target", choices=TARGET_NAMES, default="x86_64")
    parser.add_argument(
        "--reduce-seconds", type=float, default=600, help="the time to spend on shrinking a failure; 0 for none"
    )


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("program", type=Path, help="IR as text")
    parser.add_argument("--test", metavar="SYMPTOM", help="for llvm-reduce: only say whether the program shows this")
    parser.add_argument("--keep", type=Path, help="for llvm-reduce: where to copy a program that does")
    options = parser.parse_args()
    subject = Subject(options.lathe, find_target(options.target))
    if options.test:
        if not shows(subject, options.program, options.test):
            return False
        copy = options.keep.with_suffix(".partial")
        shutil.copyfile(options.program, copy)
        copy.replace(options.keep)
        return True
    install_packages()
    fault = compile_fault(subject, options.program) or find_fault(subject, options.program)
    if not fault:
        raise Failure(f"{options.program} does not fail")
    print(f"FAIL {options.program}: {fault}", flush=True)
    investigate(subject, options.program, fault, options.reduce_seconds)
    return True


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (Failure, FileNotFoundError) as failure:
        sys.exit(f"reduce: {failure}")
