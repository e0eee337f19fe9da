; RUN: %lathe -O0 -march=x86-64 %s -o - | FileCheck %s

; CHECK-LABEL: in_place:
; CHECK: addl $5, 8(%rdi,%rsi,4)
define void @in_place(ptr %base, i64 %index) {
  %p = getelementptr [4 x i32], ptr %base, i64 0, i64 %index
  %q = getelementptr i8, ptr %p, i64 8
  %old = load i32, ptr %q
  %new = add i32 %old, 5
  store i32 %new, ptr %q
  ret void
}

; CHECK-LABEL: not_across_a_store:
; CHECK: movl (%rdi),
; CHECK: movl $0, (%rsi)
define i32 @not_across_a_store(ptr %p, ptr %q, i32 %x) {
  %old = load i32, ptr %p
  store i32 0, ptr %q
  %sum = add i32 %x, %old
  ret i32 %sum
}

; CHECK-LABEL: not_volatile:
; CHECK: movl (%rdi),
define i32 @not_volatile(ptr %p, i32 %x) {
  %old = load volatile i32, ptr %p
  %sum = add i32 %x, %old
  ret i32 %sum
}
