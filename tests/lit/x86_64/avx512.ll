; RUN: %lathe -O2 -march=x86-64 -mcpu=x86-64-v4 %s -o - | FileCheck %s

; CHECK-LABEL: masked:
; CHECK: vpcmpd $1, %zmm2, %zmm1, [[MASK:%k[1-7]]]
; CHECK-NEXT: vpaddd %zmm2, %zmm1, %zmm0 {[[MASK]]}{{$}}
; CHECK-NEXT: retq
define <16 x i32> @masked(<16 x i32> %kept, <16 x i32> %x, <16 x i32> %y) {
  %less = icmp slt <16 x i32> %x, %y
  %sum = add <16 x i32> %x, %y
  %result = select <16 x i1> %less, <16 x i32> %sum, <16 x i32> %kept
  ret <16 x i32> %result
}

; CHECK-LABEL: zeroed:
; CHECK: vmulpd %ymm1, %ymm0, %ymm0 {%k{{[1-7]}}} {z}
define <4 x double> @zeroed(<4 x double> %x, <4 x double> %y) {
  %less = fcmp olt <4 x double> %x, %y
  %product = fmul <4 x double> %x, %y
  %result = select <4 x i1> %less, <4 x double> %product, <4 x double> zeroinitializer
  ret <4 x double> %result
}

; CHECK-LABEL: broadcast:
; CHECK: vaddps (%rdi){1to16}, %zmm0, %zmm0
define <16 x float> @broadcast(<16 x float> %x, ptr %p) {
  %one = load float, ptr %p
  %first = insertelement <16 x float> poison, float %one, i32 0
  %all = shufflevector <16 x float> %first, <16 x float> poison, <16 x i32> zeroinitializer
  %sum = fadd <16 x float> %x, %all
  ret <16 x float> %sum
}

; CHECK-LABEL: ternary:
; CHECK: vpternlogq $106, %zmm2, %zmm1, %zmm0
define <8 x i64> @ternary(<8 x i64> %x, <8 x i64> %y, <8 x i64> %z) {
  %both = and <8 x i64> %x, %y
  %result = xor <8 x i64> %both, %z
  ret <8 x i64> %result
}

; CHECK-LABEL: compressed:
; CHECK: vpcompressd %xmm0, (%rdi) {%k{{[1-7]}}}
define void @compressed(<4 x i32> %x, ptr %p) {
  %positive = icmp sgt <4 x i32> %x, zeroinitializer
  call void @llvm.masked.compressstore.v4i32(<4 x i32> %x, ptr %p, <4 x i1> %positive)
  ret void
}

; CHECK-LABEL: prefers_256_bits:
; CHECK-COUNT-2: vpaddd {{.*}}%ymm
define void @prefers_256_bits(ptr %p) "min-legal-vector-width"="0" {
  %x = load <16 x i32>, ptr %p
  %sum = add <16 x i32> %x, splat (i32 3)
  store <16 x i32> %sum, ptr %p
  ret void
}
