; Code that must be inlined is, whatever guards its entry and its return have. Its caller hardens the loads for it.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s
; RUN: sed 's/speculative_load_hardening/shadowcallstack/' %s | %lathe -O2 -optimize-ir -mtriple=aarch64-linux-gnu | not grep guarded

define internal i32 @guarded(ptr %p, i1 %loads) alwaysinline speculative_load_hardening "zero-call-used-regs"="all" {
  br i1 %loads, label %load, label %skip
load:
  %value = load volatile i32, ptr %p
  ret i32 %value
skip:
  ret i32 0
}

; CHECK-NOT: guarded
; CHECK-LABEL: plain:
; CHECK: lfence
; CHECK-NOT: guarded
define i32 @plain(ptr %p, i1 %loads) {
  %value = call i32 @guarded(ptr %p, i1 %loads)
  ret i32 %value
}

; CHECK-LABEL: unforced:
; CHECK: {{call|jmp}}{{.*}}zeroing
define void @unforced() {
  call void @zeroing()
  ret void
}
define void @zeroing() "zero-call-used-regs"="all" {
  store volatile i32 0, ptr inttoptr (i64 4096 to ptr)
  ret void
}
