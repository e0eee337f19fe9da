; Sums and shifts that would need a copy.
; RUN: lathe -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: {{^}}sum:
; CHECK: leal (%rdi,%rsi,1), %eax
; CHECK-NEXT: ret
define i32 @sum(i32 %a, i32 %b) {
  %r = add i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: {{^}}difference:
; CHECK: leaq -7(%rdi), %rax
; CHECK-NEXT: ret
define i64 @difference(i64 %a) {
  %r = sub i64 %a, 7
  ret i64 %r
}

; CHECK-LABEL: {{^}}increment:
; CHECK: leaq 1(%rdi), %rax
; CHECK-NEXT: ret
define i64 @increment(i64 %a) {
  %r = add i64 %a, 1
  ret i64 %r
}

; CHECK-LABEL: {{^}}shift:
; CHECK: leal 0(,%rdi,8), %eax
; CHECK-NEXT: ret
define i32 @shift(i32 %a) {
  %r = shl i32 %a, 3
  ret i32 %r
}

; CHECK-LABEL: {{^}}narrow_sum:
; CHECK: leal (%rdi,%rsi,1), %eax
; CHECK-NEXT: ret
define i8 @narrow_sum(i8 %a, i8 %b) {
  %r = add i8 %a, %b
  ret i8 %r
}

; CHECK-LABEL: {{^}}narrow_shift:
; CHECK: leal (%rdi,%rdi,1), %eax
; CHECK-NEXT: ret
define i16 @narrow_shift(i16 %a) {
  %r = shl i16 %a, 1
  ret i16 %r
}

; CHECK-LABEL: {{^}}times_five:
; CHECK: leal (%rdi,%rdi,4), %eax
; CHECK-NEXT: ret
define i32 @times_five(i32 %a) {
  %r = mul i32 %a, 5
  ret i32 %r
}

; CHECK-LABEL: {{^}}scaled:
; CHECK: leal (%rdi,%rsi,4), %eax
; CHECK-NEXT: ret
define i32 @scaled(i32 %a, i32 %b) {
  %s = shl i32 %b, 2
  %r = add i32 %a, %s
  ret i32 %r
}

; CHECK-LABEL: {{^}}disjoint:
; CHECK: leaq 3(%rdi), %rax
; CHECK-NEXT: ret
define i64 @disjoint(i64 %a) {
  %r = or disjoint i64 %a, 3
  ret i64 %r
}

; CHECK-LABEL: {{^}}known_disjoint:
; CHECK: leaq 3(,%rdi,4), %rax
; CHECK-NEXT: ret
define i64 @known_disjoint(i64 %a) {
  %s = shl i64 %a, 2
  %r = or i64 %s, 3
  ret i64 %r
}
