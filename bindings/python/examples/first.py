"""From nothing to a called function."""

import ctypes

import lathe

with lathe.Context() as context:
    module = context.module("first")
    number = module.int_type(32)
    function = module.function("square", number.function([number]))
    body = function.block()
    x = function.parameter(0)
    body.ret(body.binary(lathe.Binary.MUL, x, x))

    jit = context.jit()
    jit.add(module)
    square = jit.function("square", ctypes.c_int, [ctypes.c_int])
    print("12 squared is", square(12))
