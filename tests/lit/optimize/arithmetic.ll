; Rewrites before selection. They are shared, and shown on x86-64.
; RUN: lathe -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

declare i32 @memcmp(ptr, ptr, i64)

; CHECK-LABEL: {{^}}divide:
; CHECK-NOT: div{{[lq]}}
; CHECK: mul
; CHECK-NOT: div{{[lq]}}
; CHECK: ret
define i32 @divide(i32 %a) {
  %r = udiv i32 %a, 10
  ret i32 %r
}

; CHECK-LABEL: {{^}}remainder:
; CHECK-NOT: idiv
; CHECK: imul
; CHECK-NOT: idiv
; CHECK: ret
define i64 @remainder(i64 %a) {
  %r = srem i64 %a, 7
  ret i64 %r
}

; CHECK-LABEL: {{^}}known_bits:
; CHECK: shrl $28
; CHECK-NOT: and
; CHECK: ret
define i32 @known_bits(i32 %a) {
  %s = lshr i32 %a, 28
  %r = and i32 %s, 15
  ret i32 %r
}

; CHECK-LABEL: {{^}}short_comparison:
; CHECK-NOT: call
; CHECK: ret
define i1 @short_comparison(ptr %p, ptr %q) {
  %c = call i32 @memcmp(ptr %p, ptr %q, i64 8)
  %r = icmp eq i32 %c, 0
  ret i1 %r
}

; CHECK-LABEL: {{^}}merged_stores:
; CHECK: movl $197121, (%rdi)
; CHECK-NEXT: ret
define void @merged_stores(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %s = getelementptr i8, ptr %p, i64 2
  store i8 1, ptr %p
  store i8 2, ptr %q
  store i16 3, ptr %s
  ret void
}

; CHECK-LABEL: {{^}}sunk_address:
; CHECK-NOT: lea
; CHECK: movl 20(%rdi), %eax
define i32 @sunk_address(ptr %p, i1 %c) {
  %q = getelementptr i32, ptr %p, i64 5
  br i1 %c, label %yes, label %no
yes:
  %r = load i32, ptr %q
  ret i32 %r
no:
  ret i32 0
}

; CHECK-LABEL: {{^}}reduced_index:
; CHECK-NOT: imul
; CHECK: movl $1, (%rdi)
; CHECK-NEXT: addq $28, %rdi
; CHECK-NEXT: incq
; CHECK-NEXT: jne
define void @reduced_index(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%j, %loop]
  %q = getelementptr [7 x i32], ptr %p, i64 %i
  store i32 1, ptr %q
  %j = add i64 %i, 1
  %c = icmp eq i64 %j, %n
  br i1 %c, label %done, label %loop
done:
  ret void
}
