; Expressions are ranked by count and loop depth, keep their flags, and read back.
; RUN: lathe-solve harvest %s | FileCheck %s
; RUN: llvm-as %s -o - | lathe-solve harvest - | FileCheck %s
; RUN: lathe-solve harvest %s | lathe-solve check - | FileCheck %s --check-prefix=READ
; RUN: printf 'define i32 @f(i32 %%%%x) { %%%%s = alloca i32 \n store i32 3, ptr %%%%s \n %%%%k = load i32, ptr %%%%s \n %%%%r = mul i32 %%%%x, %%%%k \n ret i32 %%%%r }' \
; RUN:   | lathe-solve harvest --optimized - | grep 'mul %%0, 3:i32'
; RUN: lathe-solve harvest --depth=1 --only=twice %s | FileCheck %s --check-prefix=SHALLOW

; CHECK:      count 1, loop depth 1, first in loop
; CHECK-NEXT: %0:i32 = var
; CHECK-NEXT: %1:i32 = addnuw %0, 1:i32
; CHECK-NEXT: infer %1
; CHECK:      %2:i1 = slt 9:i32, %1
; CHECK:      count 2, loop depth 0, first in twice
; CHECK-NEXT: %0:i8 = var
; CHECK-NEXT: %1:i8 = lshrexact %0, 2:i8
; CHECK:      count 2, loop depth 0, first in twice
; CHECK-NEXT: %0:i8 = var
; CHECK-NEXT: %1:i8 = lshrexact %0, 2:i8
; CHECK-NEXT: %2:i8 = mulnw %1, %0
; CHECK:      usub.with.overflow
; CHECK-NEXT: extractvalue
; CHECK:      fshl %0, %0, %1
; CHECK:      sadd.sat
; READ: 0 valid, 0 invalid, 0 unknown, {{[1-9][0-9]*}} without a right side
; SHALLOW-NOT: %3
; SHALLOW: %2:i8 = mulnw %0, %1
; SHALLOW-NOT: loop depth 1

define i8 @twice(i8 %x, i8 %y) {
  %a = lshr exact i8 %x, 2
  %b = mul nuw nsw i8 %a, %x
  %c = lshr exact i8 %y, 2
  %d = mul nuw nsw i8 %c, %y
  %e = xor i8 %b, %d
  ret i8 %e
}

define void @loop() {
entry:
  br label %again
again:
  %i = phi i32 [ 0, %entry ], [ %next, %again ]
  %next = add nuw i32 %i, 1
  %ends = icmp sgt i32 %next, 9
  br i1 %ends, label %done, label %again
done:
  ret void
}

define i128 @intrinsics(i128 %x, i128 %y) {
  %a = call { i128, i1 } @llvm.usub.with.overflow(i128 %x, i128 %y)
  %b = call i128 @llvm.fshl(i128 %x, i128 %x, i128 %y)
  %c = call i128 @llvm.sadd.sat(i128 %x, i128 -5)
  %d = call i128 @llvm.umax(i128 %b, i128 %c)
  ret i128 %d
}
