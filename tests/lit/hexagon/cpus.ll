; What each CPU has in floating point, and what lathe refuses.
; RUN: %lathe -march=hexagon -mcpu=hexagonv65 %s -o - | FileCheck %s --check-prefixes=CALLED-SUM,CALLED-PRODUCT
; RUN: %lathe -march=hexagon -mcpu=hexagonv66 %s -o - | FileCheck %s --check-prefixes=SUM,CALLED-PRODUCT
; RUN: %lathe -march=hexagon -mcpu=hexagonv68 %s -o - | FileCheck %s --check-prefixes=SUM,PRODUCT
; RUN: %lathe -march=hexagon -mcpu=hexagonv66 -filetype=obj %s -o - | llvm-readelf -h - | FileCheck %s --check-prefix=ELF
; RUN: not lathe -march=hexagon -mattr=+hvxv68 %s -o - 2>&1 | FileCheck %s --check-prefix=HVX
; RUN: not lathe -march=hexagon -mcpu=hexagonv4 %s -o - 2>&1 | FileCheck %s --check-prefix=OLD

; CALLED-SUM: call __hexagon_adddf3
; SUM: dfadd(r1:0,r3:2)
; CALLED-PRODUCT: jump __hexagon_muldf3
; PRODUCT: dfmpyhh(
; ELF: Class: ELF32
; ELF: Flags: 0x66
; HVX: error: {{.*}}hvxv68
; OLD: error: {{.*}}hexagonv4
define double @both(double %x, double %y) {
  %sum = fadd double %x, %y
  %product = fmul double %sum, %y
  ret double %product
}
