#!/usr/bin/env python3
"""run.py LATHE TARGET [NAME...]: builds each program here in several ways, runs it, and compares with llc's build.

A program must exit 0. One in a folder belongs to the target of that name. A line with "flags:" gives clang more flags.
One that mentions SIDE is compiled twice, with SIDE as 1 and 2, and each side in turn goes through llc.
Hexagon has no C library but tests/freestanding, so it runs only the programs of its own folder, linked statically.
Windows runs those of its folder and a few others, under Wine and in fewer ways.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNNERS: dict[str, list[str]] = {
    "x86_64": [],
    "windows": ["wine"],
    "aarch64": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
    "hexagon": ["qemu-hexagon", "-cpu", "v67"],
    "riscv64": ["qemu-riscv64", "-L", "/usr/riscv64-linux-gnu"],
}


@dataclass(frozen=True)
class Way:
    clang: str
    level: str
    form: str
    assembler: str  # empty where lathe writes the object
    relocation: str
    linker: str
    flags: tuple[str, ...] = ()
    is_raw: bool = False  # none of LLVM's passes runs on the IR, and lathe optimizes it


WAYS = [
    Way("22", "-O0", "bc", "", "pic", "lld"),
    Way(
        "22", "-O2", "ll", "", "static", "bfd", ("-function-sections", "-data-sections")
    ),
    Way("22", "-O2", "bc", "gnu", "shared", "bfd"),
    Way("19", "-O1", "ll", "llvm", "pic", "lld"),
    Way("19", "-O2", "bc", "", "shared", "lld"),
    Way("16", "-O2", "bc", "", "pic", "bfd"),
    Way("16", "-O0", "ll", "", "pic", "lld"),
    Way("15", "-O2", "ll", "", "pic", "lld"),
    Way("15", "-O0", "bc", "gnu", "static", "lld"),
    Way("22", "-O2", "bc", "", "pic", "lld", is_raw=True),
]
WINDOWS_WAYS = [
    Way("22", "-O0", "bc", "", "pic", "lld"),
    Way("22", "-O2", "ll", "", "pic", "bfd", ("-function-sections", "-data-sections")),
    Way("22", "-O2", "bc", "gnu", "pic", "bfd"),
    Way("19", "-O1", "ll", "llvm", "pic", "lld"),
    Way("22", "-O2", "bc", "", "pic", "lld", is_raw=True),
]
WINDOWS_SHARES = ["aggregates.c", "exceptions.cc"]
MINGW = "/usr/lib/gcc/x86_64-w64-mingw32/12-posix"


class Failure(Exception):
    """A step that went wrong."""


def run(*command: str | Path) -> bytes:
    done = subprocess.run(command, capture_output=True, timeout=120)
    if done.returncode:
        raise Failure(
            f"{Path(command[0]).name} exits {done.returncode}: {done.stderr.decode(errors='replace')[:400]}"
        )
    return done.stdout


def triple_of(target: str) -> str:
    return "x86_64-w64-mingw32" if target == "windows" else f"{target}-linux-gnu"


def clang_flags(target: str, folder: Path) -> list[str]:
    if target == "windows":
        headers = [f"-cxx-isystem{MINGW}/include/c++{below}" for below in ("", "/x86_64-w64-mingw32")]
        return [f"--target={triple_of(target)}", "-nostdinc++", *headers]
    if target != "hexagon":
        return [f"--target={target}-linux-gnu"]
    return (folder.parent / "clang.cfg").read_text().partition(" -nostdlib ")[0].split()


def front_end(source: Path, target: str, way: Way, folder: Path) -> list[Path]:
    if source.suffix == ".ll":
        return [source]
    text = source.read_text()
    flags = [
        flag for line in re.findall(r"flags: (.*) \*/", text) for flag in line.split()
    ]
    flags += ["-Xclang", "-disable-llvm-passes"] if way.is_raw else []
    position = {"static": "-fno-pic", "pic": "-fPIE", "shared": "-fPIC"}[way.relocation]
    modules = [
        folder / f"{side}.{way.form}" for side in range(1, 3 if "SIDE" in text else 2)
    ]
    for module in {*modules, *(module.with_suffix(".bc") for module in modules)}:
        run(
            f"clang-{way.clang}",
            *clang_flags(target, folder),
            way.level,
            position,
            "-emit-llvm",
            "-w",
            f"-DSIDE={module.stem}",
            "-S" if module.suffix == ".ll" else "-c",
            *flags,
            source,
            "-o",
            module,
        )
    return modules


def back_end(compiler: str, module: Path, target: str, way: Way, output: Path) -> Path:
    triple = triple_of(target)
    command = [
        compiler,
        way.level,
        f"-relocation-model={'static' if way.relocation == 'static' else 'pic'}",
        *way.flags,
    ]
    command += [f"-mtriple={triple}"] if module.is_relative_to(HERE) else []
    command += ["-hexagon-small-data-threshold=0"] if target == "hexagon" else []
    features = ["-mattr=+m,+a,+d,+c"] if target == "riscv64" else []
    command += features
    command += ["-verify-machineinstrs"] if compiler != "llc-22" else []
    command += ["-use-ctors"] if compiler == "llc-22" and target == "windows" else []
    command += ["-optimize-ir"] if compiler != "llc-22" and way.is_raw else []
    if compiler == "llc-22" and not module.is_relative_to(HERE):
        module = module.with_suffix(
            ".bc"
        )  # llc reads older bitcode, but not older text
    if compiler == "llc-22" or not way.assembler:
        run(*command, "-filetype=obj", module, "-o", output)
    else:
        run(*command, module, "-o", output.with_suffix(".s"))
        assembler = (
            [f"{triple}-as"]
            if way.assembler == "gnu" and target != "hexagon"
            else ["llvm-mc-22", f"-triple={triple}", "-filetype=obj", *features]
        )
        run(*assembler, output.with_suffix(".s"), "-o", output)
    return output


def execute(
    compilers: list[str], modules: list[Path], target: str, way: Way, folder: Path
) -> bytes:
    objects = [
        back_end(compiler, module, target, way, folder / f"{index}.o")
        for index, (compiler, module) in enumerate(zip(compilers, modules))
    ]
    if target == "hexagon":
        flags = [f"--config={folder.parent}/clang.cfg", "-static", "-fuse-ld=lld"]
        run("clang-22", *flags, *objects, "-o", folder / "program")
        return run(*RUNNERS[target], folder / "program")
    if target == "windows":
        flags = [f"--target={triple_of(target)}", f"-fuse-ld={way.linker}", f"-L{MINGW}", "-static", "-pthread"]
        run("clang++-22", *flags, "-Wl,--gc-sections", *objects, "-lssp", "-o", folder / "program.exe")
        return run(*RUNNERS[target], folder / "program.exe")
    link = [
        "clang++-22",
        f"--target={target}-linux-gnu",
        f"-fuse-ld={way.linker}",
        "-Wl,--fatal-warnings",
    ]
    if way.relocation == "shared":
        run(*link, "-shared", *objects, "-latomic", "-o", folder / "libprogram.so")
        objects = [folder / "libprogram.so"]
    run(
        *link,
        "-no-pie" if way.relocation == "static" else "-pie",
        *objects,
        "-latomic",
        "-o",
        folder / "program",
    )
    return run(*RUNNERS[target], folder / "program")


def check(lathe: str, source: Path, target: str, way: Way, home: str) -> str | None:
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        folder = Path(scratch)
        try:
            modules = front_end(source, target, way, folder)
            expected = execute(["llc-22"] * 2, modules, target, way, folder)
            for compilers in [[lathe, "llc-22"], ["llc-22", lathe]][: len(modules)]:
                if execute(compilers, modules, target, way, folder) != expected:
                    raise Failure("the output is not that of llc's build")
        except Failure as failure:
            return f"FAIL {source.name}, {way}: {failure}"
    return None


def main(lathe: str, target: str, *names: str) -> bool:
    sources = [
        path
        for folder in (HERE, HERE / target)[target == "hexagon" :]
        for path in sorted(folder.glob("*"))
        if path.suffix in (".c", ".cc", ".ll")
        if target != "windows" or folder != HERE or path.name in WINDOWS_SHARES
    ]
    jobs = [
        (source, way)
        for source in sources
        if source.stem in names or not names
        for way in (WINDOWS_WAYS if target == "windows" else WAYS)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool, tempfile.TemporaryDirectory() as home:
        if target == "hexagon":
            run(HERE.parent / "freestanding/build", home)
        failures = [
            why
            for why in pool.map(lambda job: check(lathe, job[0], target, job[1], home), jobs)
            if why
        ]
    print(
        *failures,
        f"{len(jobs) - len(failures)} passed, {len(failures)} failed",
        sep="\n",
    )
    return bool(jobs) and not failures


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1], sys.argv[2], *sys.argv[3:]) else 1)
