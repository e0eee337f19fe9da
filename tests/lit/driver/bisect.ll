; Only the first N functions take the optimizing tier, which joins the two sums.
; RUN: %lathe -O2 %s -o %t.all && %lathe -O2 -optimize-first=2 %s -o - | cmp - %t.all
; RUN: %lathe -O2 -optimize-first=1 %s -o - | FileCheck %s
; RUN: not %lathe -optimize-first=some %s -o - 2>&1 | grep optimize-first

; CHECK-LABEL: first:
; CHECK: 1029
; CHECK-LABEL: second:
; CHECK-NOT: 1029
target triple = "x86_64-unknown-linux"

declare void @uncounted()

define i32 @first(i32 %x) {
  %part = add i32 %x, 5
  %whole = add i32 %part, 1024
  ret i32 %whole
}

define i32 @second(i32 %x) {
  %part = add i32 %x, 5
  %whole = add i32 %part, 1024
  ret i32 %whole
}
