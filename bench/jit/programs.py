#!/usr/bin/env python3
"""programs.py [ROUNDS]: how fast built code runs in the JIT at -O2, beside clang -O2 on the same module's text.

The programs are built as a plain front end would: each variable is an alloca, and each helper is a call. Both sides
compile for this CPU. A time is the least CPU time of some rounds. The Python binding must be on the path.
"""

from __future__ import annotations

import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import lathe
from lathe import Binary, Cast, Predicate, Value


class Body:
    """A function from 64-bit integers to one, while it is built. Its parameters are copied to slots."""

    def __init__(self, module: lathe.Module, name: str, count: int) -> None:
        self.module = module
        self.number = module.int_type(64)
        self.function = module.function(name, self.number.function([self.number] * count))
        if name != "run":
            self.function.set("linkage", "internal")
        self.block = self.function.block()
        self.parameters = [self.slot(self.function.parameter(i)) for i in range(count)]

    def value(self, operand: Value | int) -> Value:
        return self.number.integer(operand) if isinstance(operand, int) else operand

    def slot(self, first: Value | int) -> Value:
        slot = self.block.alloca(self.number)
        self.set(slot, first)
        return slot

    def get(self, place: Value) -> Value:
        return self.block.load(self.number, place)

    def set(self, place: Value, value: Value | int) -> None:
        self.block.store(self.value(value), place)

    def op(self, operation: Binary, left: Value | int, right: Value | int) -> Value:
        return self.block.binary(operation, self.value(left), self.value(right))

    def bump(self, place: Value, amount: Value | int) -> None:
        self.set(place, self.op(Binary.ADD, self.get(place), amount))

    def test(self, predicate: Predicate, left: Value, right: Value | int) -> Value:
        return self.block.compare(predicate, left, self.value(right))

    def at(self, array: Value, index: Value | int, element: lathe.Type | None = None) -> Value:
        return self.block.element_address(element or self.number, array, [self.value(index)])

    def array(self, element: lathe.Type, count: int) -> Value:
        array = self.module.global_variable("", element.array(count))
        array.set_initializer(element.array(count).zero())
        return array

    def call(self, callee: Body, *arguments: Value | int) -> Value:
        return self.block.call(callee.function, [self.value(argument) for argument in arguments])

    def give(self, result: Value | int) -> None:
        self.block.ret(self.value(result))
        self.block = self.function.block()

    def end(self, result: Value | int) -> Body:
        self.block.ret(self.value(result))
        return self

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        inside, after = self.function.block(), self.function.block()
        self.block.branch(condition, inside, after)
        self.block = inside
        yield
        self.block.jump(after)
        self.block = after

    @contextmanager
    def count(self, limit: Value) -> Iterator[Value]:
        """A loop from 0 up to what the slot `limit` holds. Gives the counter's slot."""
        counter, test, inside, after = self.slot(0), *(self.function.block() for _ in range(3))
        self.block.jump(test)
        self.block = test
        test.branch(self.test(Predicate.SLT, self.get(counter), self.get(limit)), inside, after)
        self.block = inside
        yield counter
        self.set(counter, self.op(Binary.ADD, self.get(counter), 1).set("flags", "nsw"))
        self.block.jump(test)
        self.block = after


def matrix(module: lathe.Module) -> int:
    f, real, most = Body(module, "run", 1), module.float_type(), 256
    n, (a, b, c) = f.parameters[0], (f.array(real, most * most) for _ in range(3))

    def cell(array: Value, row: Value, column: Value) -> Value:
        return f.at(array, f.op(Binary.ADD, f.op(Binary.MUL, f.get(row), f.get(n)), f.get(column)), real)

    with f.count(n) as i, f.count(n) as j:
        f.block.store(f.block.cast(Cast.SITOFP, f.op(Binary.ADD, f.get(i), f.get(j)), real), cell(a, i, j))
        f.block.store(f.block.cast(Cast.SITOFP, f.op(Binary.XOR, f.get(i), f.get(j)), real), cell(b, i, j))
    total, result = f.block.alloca(real), f.slot(0)
    with f.count(n) as i, f.count(n) as j:
        f.block.store(real.zero(), total)
        with f.count(n) as k:
            product = f.op(Binary.FMUL, f.block.load(real, cell(a, i, k)), f.block.load(real, cell(b, k, j)))
            f.block.store(f.op(Binary.FADD, f.block.load(real, total), product), total)
        f.block.store(f.block.load(real, total), cell(c, i, j))
    with f.count(n) as i, f.count(n) as j:
        f.bump(result, f.block.cast(Cast.FPTOSI, f.block.load(real, cell(c, i, j)), f.number))
    f.end(f.get(result))
    return 250


def query(module: lathe.Module) -> int:
    """select key % 64, sum(price * (100 - discount)) where key between 1000 and 60000 and discount < 12"""
    between = Body(module, "between", 3)
    x, low, high = between.parameters
    with between.when(between.test(Predicate.SLT, between.get(x), between.get(low))):
        between.give(0)
    is_within = between.test(Predicate.SLE, between.get(x), between.get(high))
    between.end(between.block.cast(Cast.ZEXT, is_within, between.number))
    net = Body(module, "net", 2)
    net.end(net.op(Binary.MUL, net.get(net.parameters[0]), net.op(Binary.SUB, 100, net.get(net.parameters[1]))))
    mix = Body(module, "mix", 2)
    scattered = mix.op(Binary.MUL, mix.get(mix.parameters[0]), 0x9E3779B97F4A7C15)
    mix.end(mix.op(Binary.LSHR, scattered, mix.get(mix.parameters[1])))

    f, size = Body(module, "run", 1), 20000
    keys, prices, discounts, groups = (f.array(f.number, size) for _ in range(4))
    rows, result = f.slot(size), f.slot(0)
    with f.count(rows) as i:
        for column, shift in (keys, 48), (prices, 50), (discounts, 60):
            f.set(f.at(column, f.get(i)), f.call(mix, f.op(Binary.ADD, f.get(i), shift), shift))
        f.set(f.at(groups, f.get(i)), 0)
    with f.count(f.parameters[0]), f.count(rows) as i:
        with f.when(f.test(Predicate.NE, f.call(between, f.get(f.at(keys, f.get(i))), 1000, 60000), 0)):
            with f.when(f.test(Predicate.SLT, f.get(f.at(discounts, f.get(i))), 12)):
                amount = f.call(net, f.get(f.at(prices, f.get(i))), f.get(f.at(discounts, f.get(i))))
                f.bump(f.at(groups, f.op(Binary.AND, f.get(f.at(keys, f.get(i))), 63)), amount)
    with f.count(rows) as i:
        f.bump(result, f.get(f.at(groups, f.get(i))))
    f.end(f.get(result))
    return 600


def stack_machine(module: lathe.Module) -> int:
    push, load, store, add, multiply, subtract, jump_if, stop = range(8)
    program = [load, 1, push, 31, multiply, load, 0, add, store, 1, load, 0, push, 1, subtract, store, 0]
    program += [load, 0, jump_if, 0, stop]
    f = Body(module, "run", 1)
    code = module.global_variable("code", f.number.array(len(program)))
    code.set_initializer(f.number.array(len(program)).aggregate([f.value(word) for word in program]))
    stack, cells = f.block.alloca(f.number.array(64)), f.block.alloca(f.number.array(2))
    counter, depth = f.slot(0), f.slot(0)
    f.set(f.at(cells, 0), f.get(f.parameters[0]))
    f.set(f.at(cells, 1), 0)

    def fetch() -> Value:
        word = f.get(f.at(code, f.get(counter)))
        f.bump(counter, 1)
        return word

    def put(value: Value) -> None:
        f.set(f.at(stack, f.get(depth)), value)
        f.bump(depth, 1)

    def pop() -> Value:
        f.bump(depth, -1)
        return f.get(f.at(stack, f.get(depth)))

    dispatch, handlers = f.function.block(), [f.function.block() for _ in range(stop + 1)]
    f.block.jump(dispatch)
    f.block = dispatch
    dispatch.switch(fetch(), handlers[stop], [(f.value(opcode), handlers[opcode]) for opcode in range(stop)])
    for opcode in range(stop):
        f.block = handlers[opcode]
        if opcode in (push, load):
            put(fetch() if opcode == push else f.get(f.at(cells, fetch())))
        elif opcode == store:
            f.set(f.at(cells, fetch()), pop())
        elif opcode == jump_if:
            target = fetch()
            with f.when(f.test(Predicate.NE, pop(), 0)):
                f.set(counter, target)
        else:
            right = pop()
            put(f.op({add: Binary.ADD, multiply: Binary.MUL, subtract: Binary.SUB}[opcode], pop(), right))
        f.block.jump(dispatch)
    f.block = handlers[stop]
    f.end(f.get(f.at(cells, 1)))
    return 1000000


def recursion(module: lathe.Module) -> int:
    f = Body(module, "run", 1)
    n = f.parameters[0]
    with f.when(f.test(Predicate.SLT, f.get(n), 2)):
        f.give(f.get(n))
    f.end(f.op(Binary.ADD, f.call(f, f.op(Binary.SUB, f.get(n), 1)), f.call(f, f.op(Binary.SUB, f.get(n), 2))))
    return 33


def timed(function: Callable[[int], int], argument: int) -> tuple[float, int]:
    start = time.thread_time()
    result = function(argument)
    return time.thread_time() - start, result


def compare(build: Callable[[lathe.Module], int], folder: Path, rounds: int) -> float:
    with lathe.Context() as context:
        module = context.module(build.__name__)
        argument = build(module)
        library = folder / f"{build.__name__}.so"
        command = ["clang-22", "-O2", "-march=native", "-w", "-fPIC", "-shared", "-x", "ir", "-", "-o", str(library)]
        subprocess.run(command, input=str(module), text=True, check=True)
        theirs = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(("run", ctypes.CDLL(str(library))))
        jit = context.jit()
        jit.add(module)
        ours = jit.function("run", ctypes.c_int64, [ctypes.c_int64])
        runs = [(timed(ours, argument), timed(theirs, argument)) for _ in range(rounds)]
    (own, own_result), (other, other_result) = min(run[0] for run in runs), min(run[1] for run in runs)
    if own_result != other_result:
        sys.exit(f"{build.__name__}: lathe's code gives {own_result}, and clang's {other_result}")
    print(f"{build.__name__:14} lathe {own * 1e3:6.1f} ms   clang {other * 1e3:6.1f} ms   {own / other:.2f}")
    return own / other


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 15
    with tempfile.TemporaryDirectory() as folder:
        ratios = [compare(build, Path(folder), rounds) for build in (matrix, query, stack_machine, recursion)]
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
