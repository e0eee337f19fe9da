"""mix.py ROUNDS: everyday work for a Python interpreter. Prints a checksum."""

import binascii
import collections
import json
import re
import sys
from collections.abc import Iterator


class Point:
    def __init__(self, x: float, y: float) -> None:
        self.x, self.y = x, y

    def towards(self, other: "Point") -> "Point":
        return Point((self.x + other.x) / 2, (self.y + other.y) / 2)


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def words(count: int) -> Iterator[str]:
    for i in range(count):
        yield f"w{i * i % 1009:x}"


def work(seed: int) -> str:
    corners = [Point(0, 0), Point(1, 0), Point(0, 1)]
    point = corners[0]
    for i in range(50_000):
        point = point.towards(corners[(i * i // 7 + seed) % 3])
    text = " ".join(sorted(words(50_000)))
    counts = collections.Counter(re.findall(r"w[a-f\d]{2,}", text))
    kept = json.loads(json.dumps([counts] * 20))
    return f"{point.x:.6f} {fibonacci(24)} {kept[-1]} {pow(seed + 3, 20_000) % 1_000_003}"


print(binascii.crc32("".join(map(work, range(int(sys.argv[1])))).encode()))
