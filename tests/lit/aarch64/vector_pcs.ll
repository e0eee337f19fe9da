; The vector convention keeps all of q8 to q23, and its symbols are marked for the linker.
; RUN: %lathe -O2 -mtriple=aarch64-linux-gnu %s -o - | FileCheck %s
; RUN: %lathe -O2 -mtriple=aarch64-linux-gnu -filetype=obj %s -o - | llvm-readelf -s - | FileCheck %s --check-prefix=SYMBOLS
; RUN: %lathe -O2 -mtriple=aarch64-linux-gnu %s -o - | llvm-mc -triple=aarch64 -filetype=obj | llvm-readelf -s - | FileCheck %s --check-prefix=SYMBOLS

; SYMBOLS-DAG: [VARIANT_PCS] {{.*}} keeper
; SYMBOLS-DAG: [VARIANT_PCS] UND sine

declare void @plain()
declare aarch64_vector_pcs <2 x double> @sine(<2 x double>)

; CHECK-LABEL: keeper:
; CHECK: stp q8, q9
; CHECK: stp q22, q23
; CHECK-NOT: q24
; CHECK: bl plain
define aarch64_vector_pcs void @keeper() {
  tail call void @plain()
  ret void
}

define <2 x double> @caller(<2 x double> %x) {
  %y = call aarch64_vector_pcs <2 x double> @sine(<2 x double> %x)
  ret <2 x double> %y
}
