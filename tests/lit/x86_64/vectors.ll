; Vectors run in the widest registers that each function's features allow.
; RUN: %lathe -O0 -march=x86-64 %s -o - | FileCheck %s

; CHECK-LABEL: baseline:
; CHECK-COUNT-2: paddd %xmm
define <8 x i32> @baseline(<8 x i32> %x, <8 x i32> %y) {
  %sum = add <8 x i32> %x, %y
  ret <8 x i32> %sum
}

; CHECK-LABEL: wide:
; CHECK: vpaddd (%rdi), %ymm0, %ymm0
; CHECK: vzeroupper
; CHECK-NEXT: retq
define void @wide(<8 x i32> %x, ptr %p) "target-features"="+avx2" {
  %y = load <8 x i32>, ptr %p
  %sum = add <8 x i32> %x, %y
  store <8 x i32> %sum, ptr %p
  ret void
}
