#!/usr/bin/env python3
"""helpers.py: built code uses and inlines what clang++ has compiled to bitcode. The Python binding must be on the path.

The helpers have a struct by value, exceptions, virtual calls, tables of strings and of labels, and debug information.
"""

import ctypes
import subprocess

import lathe

SOURCE = r"""
extern "C" int snprintf(char *, unsigned long, const char *, ...);
struct Point { float x, y; long n; };
extern "C" Point scale(Point p, int k) { return {p.x * k, p.y * k, p.n * k}; }

__attribute__((noinline)) static long risky(long x) { if (x > 5) throw 7; return x; }
extern "C" long guarded(long x) { try { return risky(x); } catch (char) { return 0; } catch (int e) { return -e; } }

struct Base { virtual long get() const { return 1; } };
struct Derived : Base { long get() const override { return 20; } };
extern "C" long chosen(long x) {
    static const char *const words[] = {"a", "bb", "ccc"};
    char text[20];
    Base base;
    Derived derived;
    Base *volatile object = x ? &derived : &base;
    return snprintf(text, sizeof text, "%s!", words[x]) + object->get();
}

extern "C" long jumping(long x) {
    static void *const labels[] = {&&first, &&second};
    goto *labels[x];
first: return 100;
second: return 200;
}
"""
RESULTS = {"guarded": {3: 3, 9: -7}, "chosen": {0: 3, 2: 24}, "jumping": {0: 100, 1: 200}, "scale": {5: 15}}


def build(context: lathe.Context, helpers: lathe.Module, name: str) -> lathe.Module:
    module = context.module(name)
    number, small, real = module.int_type(64), module.int_type(32), module.float_type(lathe.Float.FLOAT)
    function = module.function("f", number.function([number]))
    function.locate("user.src", 1)
    block, helper, x = function.block(), module.import_from(helpers, name), function.parameter(0)
    if name == "scale":
        point = module.struct_type([real, real, number])
        arguments = [block.insert_value(point.zero(), x, 2), small.integer(3)]
        block.ret(block.extract_value(block.call(helper, arguments, point.c_function([point, small])), 2))
    else:
        block.ret(block.call(helper, [x]))
    return module


def main() -> None:
    ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
    command = "clang++-22 -O2 -g -c -emit-llvm -x c++ - -o -".split()
    with lathe.Context() as context:
        context.set_option("verify-machineinstrs")
        helpers = context.parse("helpers", subprocess.check_output(command, input=SOURCE.encode()), verify=False)
        for level in 0, 2:
            context.set_option("O", level)
            for name, results in RESULTS.items():
                with context.jit() as jit:
                    jit.add(build(context, helpers, name))
                    function = jit.function("f", ctypes.c_int64, [ctypes.c_int64])
                    assert {x: function(x) for x in results} == results, f"{name} is wrong at -O{level}"
        context.set_option("filetype", "asm")
        assert b"scale" not in build(context, helpers, "scale").compile().partition(b".debug_")[0]


if __name__ == "__main__":
    main()
