"""Runs within gdb. Prints what a user would see, with the addresses taken out."""

import json
import os
import re
from pathlib import Path

import gdb  # type: ignore

MOST_STEPS = 150


def show(command: str) -> None:
    try:
        answer = gdb.execute(command, to_string=True)
    except gdb.error as error:
        answer = str(error)
    answer = re.sub(r"0x[0-9a-f]+( in )?|for Thread.*", "", answer)
    if command.startswith("info scope"):
        answer = " ".join(re.findall(r"Symbol \w+", answer))
    print(f"@ {command}:", "\n@ ".join(answer.splitlines()))


def resume() -> None:
    if "GDB_SOCKET" in os.environ:
        gdb.execute("target remote " + os.environ["GDB_SOCKET"])
    gdb.execute("continue" if "GDB_SOCKET" in os.environ else "run")


def is_running() -> bool:
    return bool(gdb.selected_inferior().threads())


def stop_and_look() -> None:
    """Stops on each marked line. The last stop also runs the source's own commands."""
    source = Path(os.environ["GDB_SOURCE"])
    text = source.read_text()
    stops = [number for number, line in enumerate(text.splitlines(), 1) if "/* stop */" in line]
    for number in stops:
        gdb.Breakpoint(f"{source.name}:{number}")
    resume()
    while is_running():
        for command in ("backtrace", "info args", "info locals"):
            show(command)
        if gdb.selected_frame().find_sal().line == stops[-1]:
            for command in re.findall(r"show: (.*) \*/", text)[0].split("; "):
                show(command if re.match("ptype|whatis|info", command) else f"print {command}")
        gdb.execute("continue")


def step_through() -> None:
    """Lists the lines of the source that stepping passes. Several stops on one line count as one."""
    source = Path(os.environ["GDB_SOURCE"])
    gdb.Breakpoint("enums::main" if source.suffix == ".rs" else "main")
    resume()
    last = None
    for _ in range(MOST_STEPS):
        place = gdb.selected_frame().find_sal() if is_running() else None
        if not place or not any((frame.name() or "").endswith("main") for frame in frames()):
            return
        is_own = place.symtab and place.symtab.filename.endswith(source.name)
        # In a variadic function, llc's prologue ends before the arguments are stored.
        if is_own and place.line not in (last, gdb.selected_frame().function().line):
            last = place.line
            print("@", gdb.selected_frame().name(), place.line)
        gdb.execute("step" if is_own else "finish")


def frames() -> list[gdb.Frame]:
    found = [gdb.newest_frame()]
    while found[-1].older():
        found.append(found[-1].older())
    return found


def flatten(name: str, value: gdb.Value, into: dict[str, str]) -> None:
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        for field in kind.fields():
            flatten(f"{name}.{field.name}", value[field], into)
    elif kind.code != gdb.TYPE_CODE_PTR and not value.is_optimized_out:
        into[name] = str(value)


def record_probes() -> None:
    """At each call of probe, prints the callers with the variables that were declared by then."""
    gdb.Breakpoint("probe")
    resume()
    while is_running():
        for frame in frames()[1:]:
            line, block = frame.find_sal().line, frame.block()
            values: dict[str, str] = {}
            while block:
                for symbol in block:
                    if (symbol.is_variable and symbol.line < line) or symbol.is_argument:
                        flatten(symbol.name, symbol.value(frame), values)
                block = None if block.function else block.superblock
            print("@", json.dumps([frame.name(), line, values]))
            if frame.name().endswith("main"):
                break
        gdb.execute("continue")
