; With AVX512-FP16, arithmetic on halves is one instruction. No emulator here runs these, so the operands are spelled out.
; RUN: %lathe -O2 -march=x86-64 -mcpu=sapphirerapids %s -o - | FileCheck %s
; RUN: %lathe -O0 -march=x86-64 -mattr=+avx512fp16 -filetype=obj %s -o %t.o

; CHECK-LABEL: difference:
; CHECK: vsubph %zmm1, %zmm0, %zmm0
define <32 x half> @difference(<32 x half> %x, <32 x half> %y) {
  %r = fsub <32 x half> %x, %y
  ret <32 x half> %r
}

; CHECK-LABEL: masked_quotient:
; CHECK: vdivph %ymm2, %ymm1, %ymm0 {%k{{[1-7]}}}{{$}}
define <16 x half> @masked_quotient(<16 x half> %kept, <16 x half> %x, <16 x half> %y, i16 %bits) {
  %mask = bitcast i16 %bits to <16 x i1>
  %q = fdiv <16 x half> %x, %y
  %r = select <16 x i1> %mask, <16 x half> %q, <16 x half> %kept
  ret <16 x half> %r
}

; CHECK-LABEL: fused:
; CHECK: vfmadd213ph %xmm2, %xmm1, %xmm0
define <8 x half> @fused(<8 x half> %x, <8 x half> %y, <8 x half> %z) {
  %r = call <8 x half> @llvm.fma.v8f16(<8 x half> %x, <8 x half> %y, <8 x half> %z)
  ret <8 x half> %r
}

; CHECK-LABEL: one_lane:
; CHECK: vmulsh %xmm2, %xmm0, [[PRODUCT:%xmm[0-9]+]]
; CHECK-NEXT: vsqrtsh [[PRODUCT]], [[PRODUCT]], [[ROOT:%xmm[0-9]+]]
; CHECK-NEXT: vaddsh %xmm1, [[ROOT]], %xmm0
define half @one_lane(half %x, half %y, half %factor) {
  %product = fmul half %x, %factor
  %root = call half @llvm.sqrt.f16(half %product)
  %r = fadd half %root, %y
  ret half %r
}

; CHECK-LABEL: less:
; CHECK: vcmpph $17, %zmm1, %zmm0, %k
define i32 @less(<32 x half> %x, <32 x half> %y) {
  %mask = fcmp olt <32 x half> %x, %y
  %r = bitcast <32 x i1> %mask to i32
  ret i32 %r
}

; CHECK-LABEL: from_unsigned:
; CHECK: vcvtuqq2ph %zmm0, %xmm0
define <8 x half> @from_unsigned(<8 x i64> %x) {
  %r = uitofp <8 x i64> %x to <8 x half>
  ret <8 x half> %r
}

declare <8 x half> @llvm.fma.v8f16(<8 x half>, <8 x half>, <8 x half>)
declare half @llvm.sqrt.f16(half)
