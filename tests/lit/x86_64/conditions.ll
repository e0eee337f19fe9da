; Flags, and what reads them.
; RUN: lathe -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

declare void @call()

declare i32 @other(i32)

; CHECK-LABEL: {{^}}tested_result:
; CHECK: subl %esi, %edi
; CHECK-NEXT: j{{n?e}}
define void @tested_result(i32 %a, i32 %b, ptr %p) {
  %d = sub i32 %a, %b
  %c = icmp eq i32 %d, 0
  br i1 %c, label %no, label %yes
yes:
  store i32 %d, ptr %p
  ret void
no:
  ret void
}

; CHECK-LABEL: {{^}}compared_twice:
; CHECK: cmpl
; CHECK-NOT: cmpl
; CHECK: ret
define i32 @compared_twice(i32 %a, i32 %b, i32 %x, i32 %y) {
  %c = icmp slt i32 %a, %b
  %u = select i1 %c, i32 %x, i32 %y
  %v = select i1 %c, i32 %y, i32 %x
  %r = sub i32 %u, %v
  ret i32 %r
}

; CHECK-LABEL: {{^}}unpredictable:
; CHECK: cmov
define i32 @unpredictable(i32 %a, i32 %x, i32 %y) {
  %c = icmp eq i32 %a, 3
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}

; CHECK-LABEL: {{^}}predictable:
; CHECK-NOT: cmov
; CHECK: j{{n?e}}
; CHECK-NOT: cmov
define i32 @predictable(i32 %a, i32 %x, i32 %y) {
  %c = icmp eq i32 %a, 3
  %r = select i1 %c, i32 %x, i32 %y, !prof !0
  ret i32 %r
}

!0 = !{!"branch_weights", i32 1, i32 2000}

; CHECK-LABEL: {{^}}set:
; CHECK: xorl %eax, %eax
; CHECK-NEXT: cmpl %esi, %edi
; CHECK-NEXT: setg %al
; CHECK-NEXT: ret
define i32 @set(i32 %a, i32 %b) {
  %c = icmp sgt i32 %a, %b
  %r = zext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}borrow_mask:
; CHECK: cmpl %esi, %edi
; CHECK-NEXT: sbbl %eax, %eax
; CHECK-NEXT: ret
define i32 @borrow_mask(i32 %a, i32 %b) {
  %c = icmp ult i32 %a, %b
  %r = sext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}carry:
; CHECK: cmpq %rdx, %rsi
; CHECK: adcq $0, %r
define i64 @carry(i64 %x, i64 %a, i64 %b) {
  %c = icmp ult i64 %a, %b
  %z = zext i1 %c to i64
  %r = add i64 %x, %z
  ret i64 %r
}

; CHECK-LABEL: {{^}}borrow:
; CHECK: cmpq %rdx, %rsi
; CHECK: sbbq $0, %r
define i64 @borrow(i64 %x, i64 %a, i64 %b) {
  %c = icmp ult i64 %a, %b
  %z = zext i1 %c to i64
  %r = sub i64 %x, %z
  ret i64 %r
}

; CHECK-LABEL: {{^}}bit:
; CHECK: btq %rsi, %rdi
; CHECK-NEXT: setb %al
define i1 @bit(i64 %x, i64 %n) {
  %m = shl i64 1, %n
  %b = and i64 %x, %m
  %r = icmp ne i64 %b, 0
  ret i1 %r
}

; CHECK-LABEL: {{^}}conditional_tail_call:
; CHECK: cmpl $4, %edi
; CHECK-NEXT: jg other
; CHECK-NOT: jmp
define i32 @conditional_tail_call(i32 %a) {
  %c = icmp sgt i32 %a, 4
  br i1 %c, label %yes, label %no
yes:
  %r = tail call i32 @other(i32 %a)
  ret i32 %r
no:
  ret i32 0
}

; CHECK-LABEL: {{^}}least:
; CHECK: minss %xmm1, %xmm0
; CHECK-NEXT: ret
define float @least(float %a, float %b) {
  %c = fcmp olt float %a, %b
  %r = select i1 %c, float %a, float %b
  ret float %r
}
