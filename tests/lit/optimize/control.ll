; Switches, layout and frames. They are shared, and shown on x86-64.
; RUN: lathe -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

declare void @call(ptr)

declare i32 @other(i32)

; CHECK-LABEL: {{^}}table:
; CHECK: jmpq *%r
define void @table(i32 %a, ptr %p) {
  switch i32 %a, label %done [i32 0, label %w i32 1, label %x i32 2, label %y i32 3, label %z]
w:
  store i8 1, ptr %p
  ret void
x:
  store i16 1, ptr %p
  ret void
y:
  store i32 1, ptr %p
  ret void
z:
  store i64 1, ptr %p
  ret void
done:
  ret void
}

; CHECK-LABEL: {{^}}bit_test:
; CHECK-NOT: jmpq
; CHECK: btq
define i32 @bit_test(i32 %a) {
  switch i32 %a, label %no [i32 1, label %yes i32 9, label %yes i32 20, label %yes i32 41, label %yes]
yes:
  ret i32 7
no:
  ret i32 0
}

; CHECK-LABEL: {{^}}heaviest_first:
; CHECK-NOT: cmp
; CHECK: cmpl $70000, %edi
define i32 @heaviest_first(i32 %a) {
  switch i32 %a, label %no [i32 1, label %x i32 900, label %y i32 70000, label %z], !prof !0
x:
  ret i32 1
y:
  ret i32 2
z:
  ret i32 3
no:
  ret i32 0
}

!0 = !{!"branch_weights", i32 1, i32 1, i32 1, i32 1000}

; CHECK-LABEL: {{^}}cold_last:
; CHECK: movl $22
; CHECK: movl $11
define i32 @cold_last(i1 %c) {
  br i1 %c, label %rare, label %usual, !prof !1
rare:
  ret i32 11
usual:
  ret i32 22
}

!1 = !{!"branch_weights", i32 1, i32 1000}

; CHECK-LABEL: {{^}}sibling:
; CHECK-NOT: push
; CHECK: jmp other
define i32 @sibling(i32 %a) {
  %r = tail call i32 @other(i32 %a)
  ret i32 %r
}

; CHECK-LABEL: {{^}}wrapped:
; CHECK-NOT: push
; CHECK: testq %rdi, %rdi
; CHECK-NEXT: je
; CHECK: pushq %rbx
define void @wrapped(ptr %p) {
  %c = icmp eq ptr %p, null
  br i1 %c, label %done, label %work
work:
  call void @call(ptr %p)
  call void @call(ptr %p)
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}shared_slots:
; CHECK: subq $408, %rsp
define void @shared_slots() {
  %a = alloca [400 x i8]
  %b = alloca [400 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @call(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @call(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

; CHECK-LABEL: {{^}}dispatch:
; CHECK: jmpq *
; CHECK: (%rsi)
; CHECK: jmpq *
; CHECK: (%rsi)
; CHECK: jmpq *
define void @dispatch(ptr %p, ptr %q) {
entry:
  br label %next
next:
  %t = load volatile ptr, ptr %p
  indirectbr ptr %t, [label %x, label %y]
x:
  store i8 1, ptr %q
  br label %next
y:
  store i16 2, ptr %q
  br label %next
}

; CHECK-LABEL: {{^}}exchanged:
; CHECK-NOT: (%rsp)
; CHECK: jmp pair
define i64 @exchanged(i64 %a, i64 %b) {
  %r = tail call i64 @pair(i64 %b, i64 %a)
  ret i64 %r
}

declare i64 @pair(i64, i64)

; CHECK-LABEL: {{^}}left_alone:
; CHECK: divl
define i32 @left_alone(i32 %a) noinline optnone {
  %r = udiv i32 %a, 10
  ret i32 %r
}
