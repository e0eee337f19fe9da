"""compare_flags.py TABLE CLANG...: every flag that `CLANG -cc1 --help` lists has a row, and no spelling has two."""

import collections
import pathlib
import re
import subprocess
import sys

FEWEST_LISTED = 800


def read_spellings(table: pathlib.Path) -> list[str]:
    rows = re.sub(r"/\*.*?\*/", "", table.read_text(), flags=re.DOTALL)
    rows = re.sub(r'OPTION\("[^"]*",\s*("[^"]*"|ITS_VALUE),', "", rows)
    return "".join(text + " " for text in re.findall(r'"([^"]*)"', rows)).split()


def list_flags(clang: str) -> list[str]:
    """In the table's notation. The help puts one space before a separate value, and none before a joined one."""
    listing = subprocess.run([clang, "-cc1", "--help"], capture_output=True, text=True, check=True).stdout
    marks = {"": "", "<": "*", " <": ":"}
    return [name + marks[value] for name, value in re.findall(r"^  (-[^\s<]+)( ?<|)", listing, flags=re.MULTILINE)]


def has_row(flag: str, spellings: set[str]) -> bool:
    if flag in spellings:
        return True
    if flag.endswith(":"):
        return False
    return any(flag[:size] + "*" in spellings for size in range(2, len(flag) + 1))


def main() -> None:
    spellings = read_spellings(pathlib.Path(sys.argv[1]))
    faults = [f"{name} has {count} rows" for name, count in collections.Counter(spellings).items() if count > 1]
    known = set(spellings) | {"-plugin-arg-*"}  # which has two values, and so code of its own
    for clang in sys.argv[2:]:
        flags = list_flags(clang)
        if len(flags) < FEWEST_LISTED:
            faults.append(f"{clang}: only {len(flags)} flags were found in its help")
        faults += [f"{clang}: {flag} has no row" for flag in flags if not has_row(flag, known)]
    if faults:
        sys.exit("\n".join(faults))


main()
