; These mnemonics are one instruction only in a function that has Zba or Zbb, whichever assembler takes them.
; RUN: %lathe -O2 -filetype=obj -system-assembler=none %s -o %t.o && llvm-objdump -d %t.o | FileCheck %s
; RUN: %lathe -O2 %s -o %t.s
; RUN: riscv64-linux-gnu-as --fatal-warnings %t.s -o %t.o && llvm-objdump -d %t.o | FileCheck %s
; RUN: llvm-mc -triple=riscv64 -mattr=+d -filetype=obj %t.s -o %t.o && llvm-objdump -d --mattr=+b,+c %t.o | FileCheck %s

target triple = "riscv64-linux-gnu"

; CHECK-LABEL: <without>:
; CHECK: slli a0, a1, 0x38
; CHECK-NEXT: srai a0, a0, 0x38
; CHECK-NEXT: slli a0, a1, 0x30
; CHECK-NEXT: srai a0, a0, 0x30
; CHECK-NEXT: slli a0, a1, 0x30
; CHECK-NEXT: srli a0, a0, 0x30
; CHECK-NEXT: slli a0, a1, 0x20
; CHECK-NEXT: srli a0, a0, 0x20
define void @without() {
  call void asm sideeffect "sext.b a0, a1; sext.h a0, a1; zext.h a0, a1; zext.w a0, a1", "~{a0}"()
  ret void
}

; CHECK-LABEL: <with>:
; CHECK: sext.b a0, a1
; CHECK-NEXT: zext.w a0, a1
define void @with() "target-features"="+zba,+zbb" {
  call void asm sideeffect "sext.b a0, a1; zext.w a0, a1", "~{a0}"()
  ret void
}
