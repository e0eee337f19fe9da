; The rules that the solver learned are part of the compiler.
; RUN: %lathe -O2 -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s

; CHECK-LABEL: align_up:
; CHECK-NOT: neg
; CHECK: lea{{.*}}15(%rdi)
; CHECK-NEXT: and{{.*}}$-16
; CHECK-NEXT: ret
define i64 @align_up(i64 %x) {
  %negated = sub i64 0, %x
  %padding = and i64 %negated, 15
  %aligned = add i64 %x, %padding
  ret i64 %aligned
}
