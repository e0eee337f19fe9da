; A list that lies outside the frame still leads to the saved registers within it, so the call must not become a jump.
; RUN: %lathe -O2 -mtriple=riscv64-linux-gnu %s -o - | FileCheck %s
; RUN: %lathe -O2 -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s
; RUN: %lathe -O0 -mtriple=x86_64-w64-mingw32 %s -o - | FileCheck %s
; RUN: %lathe -O2 -mtriple=aarch64-linux-gnu %s -o - | FileCheck %s

; CHECK: {{(callq?|bl)}} consume
define void @f(ptr %list, ...) {
  call void @llvm.va_start(ptr %list)
  tail call void @consume(ptr %list)
  ret void
}
declare void @consume(ptr)
