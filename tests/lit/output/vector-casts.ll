; An initializer may be a bitcast from or to a vector, which LLVM does not fold.
; RUN: llvm-as %s -o - | %lathe -mtriple=x86_64-linux-gnu -filetype=obj -o - | llvm-objdump -s -j .data - | FileCheck %s
; CHECK: 01000000 02000000 03000400 05

@to_vector = global <2 x i32> bitcast (i64 8589934593 to <2 x i32>)
@from_vector = global i32 bitcast (<2 x i16> <i16 3, i16 4> to i32)
@from_bits = global i8 bitcast (<8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0> to i8)
