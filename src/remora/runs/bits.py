"""Sets of inputs' numbers, as the bits of an integer."""

from collections.abc import Collection, Iterable
from functools import reduce
from operator import or_


def of(numbers: Collection[int]) -> int:
    data = bytearray(max(numbers, default=0) // 8 + 1)
    for number in numbers:
        data[number >> 3] |= 1 << (number & 7)
    return int.from_bytes(data, "little")


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def numbers(bits: int) -> list[int]:
    return [number for number, digit in enumerate(reversed(f"{bits:b}")) if digit == "1"]
