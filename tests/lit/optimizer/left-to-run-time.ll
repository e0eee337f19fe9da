; RUN: %lathe -mtriple=x86_64-linux-gnu -optimize-ir -stop-after=read %s -o - | FileCheck %s

; The CPU may be set to flush this product to zero.
; CHECK-LABEL: function @subnormal
; CHECK: fmul
define float @subnormal() "denormal-fp-math"="preserve-sign" {
  %half = fmul float 0x3810000000000000, 0.5
  ret float %half
}

@first = global i32 0
@second = global i32 0

; A checked sum of integers may lead from one object to another, so the store may change what is loaded.
; CHECK-LABEL: function @checked_sum
; CHECK: load
define i32 @checked_sum(i64 %distance) {
  %pun = alloca i64
  %pair = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 ptrtoint (ptr @first to i64), i64 %distance)
  %sum = extractvalue { i64, i1 } %pair, 0
  store i64 %sum, ptr %pun
  %address = load ptr, ptr %pun
  store i32 1, ptr @second
  store i32 2, ptr %address
  %result = load i32, ptr @second
  ret i32 %result
}
