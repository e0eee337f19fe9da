; Memory and constants as operands, at -O2.
; RUN: lathe -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

declare void @call()

; CHECK-LABEL: {{^}}load:
; CHECK: imull (%rsi), %e
define i32 @load(i32 %a, ptr %p) {
  %v = load i32, ptr %p
  %r = mul i32 %v, %a
  ret i32 %r
}

; CHECK-LABEL: {{^}}compare_first:
; CHECK: cmpb %sil, (%rdi)
define i1 @compare_first(ptr %p, i8 %a) {
  %v = load i8, ptr %p
  %r = icmp ult i8 %v, %a
  ret i1 %r
}

; CHECK-LABEL: {{^}}store_constant:
; CHECK: movq $-5, (%rdi)
define void @store_constant(ptr %p) {
  store i64 -5, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}in_place:
; CHECK: xorl %esi, (%rdi)
; CHECK-NEXT: ret
define void @in_place(ptr %p, i32 %a) {
  %v = load i32, ptr %p
  %r = xor i32 %v, %a
  store i32 %r, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}count:
; CHECK: incq (%rdi)
; CHECK-NEXT: ret
define void @count(ptr %p) {
  %v = load i64, ptr %p
  %r = add i64 %v, 1
  store i64 %r, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}spill:
; CHECK: movsd %xmm0, [[SLOT:.*]]
; CHECK: call
; CHECK: subsd [[SLOT]], %xmm0
define double @spill(double %a, ptr %p) {
  call void @call()
  %v = load volatile double, ptr %p
  %r = fsub double %v, %a
  ret double %r
}

; CHECK-LABEL: {{^}}broadcast:
; CHECK: vpbroadcastd (%rdi), %ymm0
define <8 x i32> @broadcast(ptr %p) "target-features"="+avx2" {
  %v = load i32, ptr %p
  %i = insertelement <8 x i32> poison, i32 %v, i64 0
  %r = shufflevector <8 x i32> %i, <8 x i32> poison, <8 x i32> zeroinitializer
  ret <8 x i32> %r
}

; CHECK-LABEL: {{^}}constant:
; CHECK: mulsd {{.*}}(%rip), %xmm0
define double @constant(double %a) {
  %r = fmul double %a, 2.5
  ret double %r
}

; CHECK-LABEL: {{^}}hoisted_constant:
; CHECK: movsd {{.*}}(%rip), [[K:%xmm[0-9]+]]
; CHECK: .p2align 4
; CHECK: mulsd [[K]], %xmm0
; CHECK-NEXT: decq %rdi
; CHECK-NEXT: jne
define double @hoisted_constant(double %a, i64 %n) {
entry:
  br label %loop
loop:
  %x = phi double [%a, %entry], [%y, %loop]
  %i = phi i64 [%n, %entry], [%j, %loop]
  %y = fmul double %x, 2.5
  %j = add i64 %i, -1
  %c = icmp ne i64 %j, 0
  br i1 %c, label %loop, label %done
done:
  ret double %y
}

; CHECK-LABEL: {{^}}mask:
; CHECK: andl $4660, %e
define i32 @mask(i32 %a) {
  %r = and i32 %a, 4660
  ret i32 %r
}

; CHECK-LABEL: {{^}}indirect:
; CHECK: callq *(%rdi)
define void @indirect(ptr %p) {
  %f = load ptr, ptr %p
  call void %f()
  call void @call()
  ret void
}
