; Short ways to constants, parts of registers, and bit instructions.
; RUN: lathe -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: {{^}}zero:
; CHECK: xorl %eax, %eax
define i64 @zero() {
  ret i64 0
}

; CHECK-LABEL: {{^}}zero_between_flags:
; CHECK: cmpl $3, %edi
; CHECK-NOT: xor
; CHECK: cmov
define i32 @zero_between_flags(i32 %a, i32 %x) {
  %c = icmp eq i32 %a, 3
  %r = select i1 %c, i32 %x, i32 0
  ret i32 %r
}

; CHECK-LABEL: {{^}}vector_zero:
; CHECK: xor{{.*}} %xmm0, %xmm0
define <4 x i32> @vector_zero() {
  ret <4 x i32> zeroinitializer
}

; CHECK-LABEL: {{^}}vector_ones:
; CHECK: pcmpeqd %xmm0, %xmm0
define <4 x i32> @vector_ones() {
  ret <4 x i32> splat (i32 -1)
}

; CHECK-LABEL: {{^}}no_false_dependency:
; CHECK: xor{{.*}} %xmm0, %xmm0
; CHECK-NEXT: cvtsi2sdq %rdi, %xmm0
define double @no_false_dependency(i64 %a) {
  %r = sitofp i64 %a to double
  ret double %r
}

; CHECK-LABEL: {{^}}whole_register:
; CHECK: movzbl (%rdi), %eax
define i8 @whole_register(ptr %p) {
  %r = load i8, ptr %p
  ret i8 %r
}

; CHECK-LABEL: {{^}}high_byte:
; CHECK: movzbl %dh, %eax
; CHECK-NEXT: ret
define i32 @high_byte(i32 %a, i32 %b, i32 %c) {
  %s = lshr i32 %c, 8
  %r = and i32 %s, 255
  ret i32 %r
}

; CHECK-LABEL: {{^}}masked_count:
; CHECK-NOT: and
; CHECK: shll %cl, %e
define i32 @masked_count(i32 %a, i32 %n) {
  %m = and i32 %n, 31
  %r = shl i32 %a, %m
  ret i32 %r
}

; CHECK-LABEL: {{^}}and_not:
; CHECK: andnq %rsi, %rdi, %rax
define i64 @and_not(i64 %a, i64 %b) #0 {
  %n = xor i64 %a, -1
  %r = and i64 %n, %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}clear_lowest:
; CHECK: blsrq %rdi, %rax
define i64 @clear_lowest(i64 %a) #0 {
  %m = add i64 %a, -1
  %r = and i64 %m, %a
  ret i64 %r
}

; CHECK-LABEL: {{^}}keep_lowest:
; CHECK: blsil %edi, %eax
define i32 @keep_lowest(i32 %a) #0 {
  %m = sub i32 0, %a
  %r = and i32 %m, %a
  ret i32 %r
}

; CHECK-LABEL: {{^}}low_bits:
; CHECK: bzhil %esi, %edi, %eax
define i32 @low_bits(i32 %a, i32 %n) #0 {
  %s = shl i32 -1, %n
  %m = xor i32 %s, -1
  %r = and i32 %m, %a
  ret i32 %r
}

; CHECK-LABEL: {{^}}free_shift:
; CHECK: shrxq %rsi, %rdi, %rax
define i64 @free_shift(i64 %a, i64 %n) #0 {
  %r = lshr i64 %a, %n
  ret i64 %r
}

; CHECK-LABEL: {{^}}leading:
; CHECK: lzcntl %edi, %eax
define i32 @leading(i32 %a) #0 {
  %r = call i32 @llvm.ctlz.i32(i32 %a, i1 false)
  ret i32 %r
}

; CHECK-LABEL: {{^}}small_one:
; CHECK: xorl %eax, %eax
; CHECK-NEXT: incl %eax
define i32 @small_one() optsize {
  ret i32 1
}

; CHECK-LABEL: {{^}}smallest:
; CHECK: pushq $-9
; CHECK: popq %rax
define i64 @smallest() minsize optsize {
  ret i64 -9
}

attributes #0 = { "target-features"="+bmi,+bmi2,+lzcnt" }
