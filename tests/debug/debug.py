#!/usr/bin/env python3
"""debug.py LATHE: holds debug information to the verifier, and to what gdb says of llc's objects."""

import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
LATHE = str(Path(sys.argv[1]).resolve())
LEAST_KNOWN = 0.9  # of the values that llc's optimized code shows
RAW = "raw"  # as a level: the front end's IR for -O2 before any optimizer has run, which lathe then optimizes


@dataclass(frozen=True)
class Case:
    source: str
    target: str = "x86_64"
    level: str = "-O0"
    clang: str = "22"
    version: int = 5
    form: str = "bc"
    assembler: str = ""  # empty where lathe writes the object
    layout: str = ""  # words of LAYOUT_FLAGS


# "single" keeps the split sections in the object, and "packed" has llvm-dwp gather the split files.
LAYOUT_FLAGS = {
    "single": "-split-dwarf-file={object}",
    "split": "-split-dwarf-file={object}.dwo -split-dwarf-output={object}.dwo",
    "packed": "-split-dwarf-file={object}.dwo -split-dwarf-output={object}.dwo",
    "types": "-generate-type-units",
    "zlib": "-compress-debug-sections=zlib",
    "ranges": "-generate-arange-section",
    "system": "-no-integrated-as",
}


Check = tuple[Callable[[Case, Path], None], Case]


class Failure(Exception):
    """A check that does not hold."""


def run(*command: str | Path, **environment: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=os.environ | environment)
    if done.returncode:
        raise Failure(f"{command[0]} exits {done.returncode}: {done.stderr[-600:] or done.stdout[:900]}")
    return done.stdout


def front_end(case: Case, folder: Path, level: str, form: str) -> Path:
    module, source = folder / f"module{level}.{form}", HERE / case.source
    if source.suffix == ".rs":
        kind = "llvm-ir" if form == "ll" else "llvm-bc"
        # Its temporary files have fixed names, so each check needs a folder of its own.
        outputs = [f"--out-dir={folder}", f"--emit={kind}={module}"]
        levels = ["-Copt-level=2", "-Cno-prepopulate-passes"] if level == RAW else [f"-Copt-level={level[2]}"]
        run("rustc", "-g", *levels, "-Ccodegen-units=1", *outputs, source)
        return module
    flags = [f"--target={case.target}-linux-gnu", f"-gdwarf-{case.version}", "-fstandalone-debug", "-fPIE", "-w"]
    if case.target == "hexagon":
        flags += ["--target=hexagon-linux-musl", "-mv68", "-nostdlibinc", "-fforce-enable-int128"]
    flags += ["-std=c++17"] if source.suffix == ".cc" else []
    flags += ["-O2", "-Xclang", "-disable-llvm-passes"] if level == RAW else [level]
    run(f"clang-{case.clang}", *flags, "-emit-llvm", "-S" if form == "ll" else "-c", source, "-o", module)
    return module


def back_end(case: Case, module: Path, compiler: str = LATHE, level: str = "") -> Path:
    output = module.with_name(f"{module.stem}-{Path(compiler).name}.o")
    level = level or case.level
    levels = ["-O2", "-optimize-ir"] if level == RAW else [level]
    command: list[str | Path] = [compiler, *levels, "-relocation-model=pic", module]
    # gdb shows a little less of types in units and of split ones, whoever wrote them, so llc gets the same layout.
    for word in case.layout.split():
        if compiler == LATHE or word not in ("zlib", "ranges", "system"):
            command += [flag.format(object=output) for flag in LAYOUT_FLAGS[word].split()]
    if compiler != LATHE or not case.assembler:
        run(*command, "-filetype=obj", "-o", output)
        return output
    run(*command, "-o", output.with_suffix(".s"))
    llvm = ["llvm-mc-22", "-filetype=obj", f"-triple={case.target}-linux-gnu", f"-dwarf-version={case.version}"]
    assembler = llvm if case.assembler == "llvm" else [f"{case.target}-linux-gnu-as"]
    run(*assembler, output.with_suffix(".s"), "-o", output)
    return output


def link(case: Case, code: Path) -> Path:
    libraries = []
    if case.source.endswith(".rs"):
        folder = Path(run("rustc", "--print=target-libdir").strip())
        libraries = [str(next(folder.glob("libstd-*.so"))), f"-Wl,-rpath,{folder}"]
    run("clang++-22", f"--target={case.target}-linux-gnu", "-fuse-ld=lld", code, *libraries, "-o", code.with_suffix(""))
    if "packed" in case.layout and Path(f"{code}.dwo").exists():
        run("llvm-dwp-22", "-e", code.with_suffix(""), "-o", code.with_suffix(".dwp"))
        Path(f"{code}.dwo").unlink()
    return code.with_suffix("")


def debug(case: Case, code: Path, session: str) -> list[str]:
    program = link(case, code)
    command = ["gdb-multiarch", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off"]
    command += ["-x", str(HERE / "sessions.py")]
    environment = {"GDB_SOURCE": str(HERE / case.source)}
    emulator = None
    if case.target != "x86_64":
        socket = environment["GDB_SOCKET"] = f"{program}.{session}"
        libraries = f"/usr/{case.target}-linux-gnu"
        emulator = subprocess.Popen([f"qemu-{case.target}", "-L", libraries, "-g", socket, program])
        command += ["-ex", f"set sysroot {libraries}"]
        while not os.path.exists(socket) and emulator.poll() is None:
            time.sleep(0.01)
    try:
        output = run(*command, "-ex", f"python {session}()", program, **environment)
    finally:
        if emulator:
            emulator.kill()
            emulator.wait()
    answers = [line[2:] for line in output.splitlines() if line.startswith("@ ")]
    if len(answers) < 10:
        raise Failure(f"{session} shows next to nothing: {output[-600:]}")
    return answers


def require_same(expected: list[str], found: list[str]) -> None:
    if expected != found:
        raise Failure("\n".join(list(difflib.unified_diff(expected, found, lineterm="", n=1))[:60]))


def is_well_formed(case: Case, folder: Path) -> None:
    """The verifier has no complaint, and the code is that of the module without its debug information."""
    code = back_end(case, front_end(case, folder, case.level, case.form))
    run("llvm-dwarfdump-22", "--verify", code)
    entries = Path(f"{code}.dwo") if "split" in case.layout else code
    if entries != code:
        run("llvm-dwarfdump-22", "--verify", entries)
    if "DW_TAG_formal_parameter" not in run("llvm-dwarfdump-22", entries):
        raise Failure("no parameter is described")
    run("opt-22", "-strip-debug", front_end(case, folder, case.level, "bc"), "-o", folder / "plain.bc")
    listings = [run("llvm-objdump-22", "-d", each) for each in (code, back_end(case, folder / "plain.bc"))]
    # Assemblers for RISC-V keep the labels that debug information names.
    require_same(*(re.findall(r"^ +\w+:[^<\n]*", listing, re.MULTILINE) for listing in listings))


def answers_as_llc(case: Case, folder: Path) -> None:
    ours = back_end(case, front_end(case, folder, "-O0", case.form))
    theirs = back_end(case, front_end(case, folder, "-O0", "bc"), "llc-22")
    # For AArch64, llc keeps more jumps to the next block than it does for x86-64, and so has more lines to step to.
    for session in ("stop_and_look", "step_through")[: 2 if case.target == "x86_64" else 1]:
        require_same(debug(case, theirs, session), debug(case, ours, session))


def is_never_wrong(case: Case, folder: Path) -> None:
    """Optimized code has the backtraces of llc's unoptimized code, and each value that it shows is the same."""
    reference = debug(case, back_end(case, front_end(case, folder, "-O0", "bc"), "llc-22", "-O0"), "record_probes")
    ours = debug(case, back_end(case, front_end(case, folder, case.level, case.form)), "record_probes")
    peer = debug(case, back_end(case, front_end(case, folder, "-O2", "bc"), "llc-22", "-O2"), "record_probes")
    for (name, line, truth), (our_name, our_line, values) in zip(map(json.loads, reference), map(json.loads, ours)):
        wrong = {key: value for key, value in values.items() if truth.get(key, value) != value}
        if name != our_name or our_line not in (line, 0) or wrong:
            raise Failure(f"{name}:{line} with {truth} is shown as {our_name}:{our_line} with {wrong}")
    known, total = (sum(len(json.loads(frame)[2]) for frame in frames) for frames in (ours, peer))
    if len(reference) != len(ours) or known < LEAST_KNOWN * total:
        raise Failure(f"{len(ours)} of {len(reference)} frames and {known} of {total} values are shown")


def list_checks() -> list[Check]:
    ways = [("22", 5, "bc", ""), ("22", 4, "ll", "llvm"), ("16", 4, "bc", ""), ("15", 5, "ll", "gnu")]
    checks: list[Check] = []
    for clang, version, form, assembler in ways:
        for target in ("x86_64", "aarch64", "hexagon"):
            way = (clang, version, form, "llvm" if assembler and target == "hexagon" else assembler)
            for source, level in (("records.c", "-O0"), ("classes.cc", "-O2"), ("optimized.c", "-O2")):
                checks.append((is_well_formed, Case(source, target, level, *way)))
            if target == "x86_64" or (target == "aarch64" and not assembler):
                for source in ("records.c", "classes.cc"):
                    checks.append((answers_as_llc, Case(source, target, "-O0", *way)))
                checks.append((is_never_wrong, Case("optimized.c", target, "-O2", *way)))
    checks += [
        (answers_as_llc, Case("records.c", "riscv64")),
        (is_never_wrong, Case("optimized.c", "riscv64", "-O2")),
        (is_well_formed, Case("classes.cc", "riscv64", "-O2")),
        (is_well_formed, Case("optimized.c", "riscv64", "-O2", "22", 4, "ll", "llvm")),
        (is_well_formed, Case("optimized.c", "riscv64", "-O2", "22", 5, "ll", "gnu")),
    ]
    for form in ("bc", "ll"):
        checks += [(is_well_formed, Case("enums.rs", level=level, form=form)) for level in ("-O0", "-O2")]
        checks.append((answers_as_llc, Case("enums.rs", form=form)))
    return checks


def list_raw_checks() -> list[Check]:
    """The optimizer's work hardly depends on the target or on the form of its input, so those are only sampled."""
    stopped = [
        Case("optimized.c", "x86_64", RAW),
        Case("transformed.c", "x86_64", RAW),
        Case("transformed.c", "aarch64", RAW, "16", 4),
        Case("probes.rs", "x86_64", RAW),
    ]
    verified = [
        Case("transformed.c", "hexagon", RAW),
        Case("records.c", "x86_64", RAW, "15", 5, "ll", "gnu"),
        Case("classes.cc", "x86_64", RAW),
        Case("classes.cc", "aarch64", RAW, "22", 4, "ll", "llvm"),
        Case("enums.rs", "x86_64", RAW),
    ]
    checks: list[Check] = [(is_never_wrong, case) for case in stopped]
    checks += [(is_well_formed, case) for case in stopped + verified]
    return checks


def list_layout_checks() -> list[Check]:
    """Each layout is sampled in both versions, and as an object and as assembly."""
    return [
        (answers_as_llc, Case("records.c", layout="split zlib")),
        (answers_as_llc, Case("records.c", version=4, layout="packed ranges")),
        (answers_as_llc, Case("classes.cc", layout="types zlib")),
        (answers_as_llc, Case("classes.cc", version=4, form="ll", assembler="gnu", layout="types")),
        (answers_as_llc, Case("classes.cc", version=4, layout="packed types")),
        (answers_as_llc, Case("classes.cc", layout="split types")),
        (is_never_wrong, Case("optimized.c", level="-O2", layout="single")),
        (is_never_wrong, Case("optimized.c", level="-O2", layout="split system zlib")),
        (is_never_wrong, Case("optimized.c", "aarch64", "-O2", version=4, layout="packed")),
        (is_well_formed, Case("classes.cc", "hexagon", "-O2", layout="split types zlib")),
        (is_well_formed, Case("classes.cc", "aarch64", "-O2", assembler="llvm", layout="single ranges")),
        (is_well_formed, Case("classes.cc", level="-O2", version=4, assembler="llvm", layout="single")),
        (is_well_formed, Case("enums.rs", level="-O2", layout="split types")),
    ]


def attempt(check: Check) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            check[0](check[1], Path(folder))
        except (Failure, subprocess.TimeoutExpired) as failure:
            print(f"FAIL {check[0].__name__} {check[1]}\n{failure}", flush=True)
            return False
    return True


if __name__ == "__main__":
    checks = list_checks() + list_raw_checks() + list_layout_checks()
    chosen = [check for check in checks if all(word in f"{check}" for word in sys.argv[2:])]
    results = list(ThreadPoolExecutor(os.cpu_count()).map(attempt, chosen))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not results or not all(results))
