; RUN: %lathe -filetype=obj -relocation-model=pic %s -o %t.o
; RUN: llvm-objdump -th %t.o | FileCheck %s
; RUN: %lathe -relocation-model=pic %s -o - | llvm-mc -filetype=obj | llvm-objdump -th - | FileCheck %s

; CHECK-DAG: .note.GNU-stack
; CHECK-DAG: g O .data.rel.ro {{0+}}8 address
; CHECK-DAG: g O .rodata {{0+}}4 .hidden number
; CHECK-DAG: w O .bss.shared {{0+}}4 shared
; CHECK-DAG: O .data {{0+}}1 a; b # c
; CHECK-DAG: g {{.*}}.tbss {{0+}}8 own

$shared = comdat any
@address = constant ptr @number
@number = hidden constant i32 1
@shared = linkonce_odr global i32 0, comdat
@"a; b # c" = global i8 1
@own = thread_local global i64 0
