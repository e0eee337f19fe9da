; Branch protection, and the note that tells the linker of it.
; RUN: lathe -mtriple=aarch64-linux-gnu %s -o - | FileCheck %s
; RUN: lathe -mtriple=aarch64-linux-gnu -filetype=obj %s -o - | llvm-readelf -n - | FileCheck %s --check-prefix=NOTE
; NOTE: aarch64 feature: BTI, PAC

; CHECK-LABEL: leaf:
; CHECK: bti c
; CHECK: br x0
; CHECK: bti j
define void @leaf(ptr %to) "branch-target-enforcement" "sign-return-address"="non-leaf" {
  indirectbr ptr %to, [label %there]
there:
  ret void
}

; CHECK-LABEL: caller:
; CHECK: paciasp
; CHECK-NEXT: .cfi_negate_ra_state
; CHECK: autiasp
define void @caller(ptr %callee) "branch-target-enforcement" "sign-return-address"="non-leaf" {
  call void %callee()
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"branch-target-enforcement", i32 1}
!1 = !{i32 8, !"sign-return-address", i32 1}
