; The source that dies gives the result its register.
; RUN: lathe -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

declare void @use(i64, i64)

; CHECK-LABEL: {{^}}plain:
; CHECK-NOT: movaps
; CHECK: addps %xmm1, %xmm0
; CHECK-NEXT: ret
define <4 x float> @plain(<4 x float> %a, <4 x float> %b) {
  %r = fadd <4 x float> %b, %a
  ret <4 x float> %r
}

; CHECK-LABEL: {{^}}funnel:
; CHECK-NOT: mov
; CHECK: shrdq $59, %rdi, %rsi
define void @funnel(i64 %a, i64 %b, ptr %p) {
  %r = call i64 @llvm.fshl.i64(i64 %a, i64 %b, i64 5)
  store volatile i64 %r, ptr %p
  store volatile i64 %a, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}carryless:
; CHECK-NOT: movaps
; CHECK: pclmulqdq $16, %xmm0, %xmm1
define void @carryless(<2 x i64> %a, <2 x i64> %b, ptr %p) "target-features"="+pclmul" {
  %r = call <2 x i64> @llvm.x86.pclmulqdq(<2 x i64> %a, <2 x i64> %b, i8 1)
  store volatile <2 x i64> %r, ptr %p
  store volatile <2 x i64> %a, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}blend:
; CHECK-NOT: movaps
; CHECK: pblendw $246, %xmm0, %xmm1
define void @blend(<8 x i16> %a, <8 x i16> %b, ptr %p) "target-features"="+sse4.1" {
  %r = shufflevector <8 x i16> %a, <8 x i16> %b, <8 x i32> <i32 8, i32 1, i32 2, i32 11, i32 4, i32 5, i32 6, i32 7>
  store volatile <8 x i16> %r, ptr %p
  store volatile <8 x i16> %a, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}compare:
; CHECK-NOT: movaps
; CHECK: cmpps $0, %xmm0, %xmm1
define void @compare(<4 x float> %a, <4 x float> %b, ptr %p) {
  %c = fcmp oeq <4 x float> %a, %b
  %r = sext <4 x i1> %c to <4 x i32>
  store volatile <4 x i32> %r, ptr %p
  store volatile <4 x float> %a, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}accumulate:
; CHECK-NOT: movaps
; CHECK: vfmadd231sd {{.*}}, %xmm0
define double @accumulate(double %sum, double %a, double %b, ptr %p) "target-features"="+fma" {
  %r = call double @llvm.fma.f64(double %a, double %b, double %sum)
  store volatile double %a, ptr %p
  store volatile double %b, ptr %p
  ret double %r
}

; CHECK-LABEL: {{^}}conditional_move:
; CHECK: cmpl $9, %edx
; CHECK-NEXT: cmovge %rdi, %rsi
define void @conditional_move(i64 %a, i64 %b, i32 %c, ptr %p) {
  %t = icmp slt i32 %c, 9
  %r = select i1 %t, i64 %b, i64 %a
  store volatile i64 %r, ptr %p
  store volatile i64 %a, ptr %p
  ret void
}
