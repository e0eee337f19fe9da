; A reserved r19 is neither allocated nor saved, and a global register variable may name it.
; RUN: %lathe -O0 -march=hexagon -mattr=+reserved-r19 %s -o - | FileCheck %s --implicit-check-not=r19
; RUN: %lathe -O2 -march=hexagon -mattr=+reserved-r19 %s -o - | FileCheck %s --implicit-check-not=r19
; RUN: %lathe -O2 -march=hexagon %s -o - | grep r19:18

declare void @other()

; CHECK-LABEL: crowded:
; CHECK: r19 = {{r|mem}}
define i32 @crowded(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) {
  call void @other()
  %ab = mul i32 %a, %b
  %cd = mul i32 %c, %d
  call void @llvm.write_register.i32(metadata !0, i32 %e)
  %sum = add i32 %ab, %cd
  ret i32 %sum
}

!0 = !{!"r19"}
